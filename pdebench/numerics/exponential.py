"""Exponential Runge–Kutta steps for y' = λ y + N(t, y) with a diagonal λ: ETDRK4 (Cox and Matthews, 2002).

The linear part is exact, however stiff. Each step takes four values of N and no iteration, which on large grids
is several times cheaper than collocation. Equal steps fill a panel, whose polynomial passes through some of them.
"""

from collections.abc import Callable
from functools import cache
from math import ceil, factorial
from typing import Any

import numpy as np

from pdebench.numerics import weights
from pdebench.numerics.marching import Tolerance
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.symbolic.program import Array

_SERIES_BELOW, _SERIES_TERMS = 0.5, 13  # |z| under which the closed form of φ_3 cancels, and terms for round-off there
_STEP_SHARE = 8.0  # times the tolerance, for a step's estimate: that is of third order, and so overstates the error
_MOST_STRIDE = 64  # steps between two nodes; with more, the panel is shortened instead


class Exponential:
    name = "exponential Runge–Kutta"
    degree = 6  # equally spaced nodes still interpolate well

    def __init__(
        self,
        eigenvalues: Any,
        rest: Callable[[float, Any], Any],
        norm: Callable[[Any], float],
        check: Callable[[], None],
    ) -> None:
        """`rest` is N. `check` is called at each step, and may raise to end the march."""
        self.eigenvalues, self.rest, self.norm, self.check = eigenvalues, rest, norm, check
        self._longest = np.inf  # step that the last estimate allows
        self._weights: tuple[float, tuple[Any, ...]] = 0.0, ()

    def renew(self, eigenvalues: Any) -> None:
        """Go on with another λ, and with what is known of the step."""
        self.eigenvalues, self._weights = eigenvalues, (0.0, ())

    def attempt(self, t: float, y: Any, h: float, tolerance: Tolerance, before: Panel | None) -> Any:
        scales = 1 / (_STEP_SHARE * tolerance(y[None]))
        while (stride := max(1, ceil(abs(h) / self.degree / self._longest))) <= _MOST_STRIDE:
            if states := self._steps(t, y, h / self.degree / stride, stride, scales):
                return _resampling(self.degree) @ np.array(states)
        return None

    def _steps(self, t: float, y: Any, h: float, stride: int, scales: Array) -> list[Any] | None:
        """The states after every `stride` steps; None as soon as one step's error is too large."""
        if self._weights[0] != h:
            self._weights = h, _weights(self.eigenvalues, h, y.dtype)
        whole, half, midway, first, middle, last = self._weights[1]
        states, n, worst = [y], self.rest(t, y), 0.0
        for k in range(1, self.degree * stride + 1):
            self.check()
            decayed, t_half, t_end = half * y, t + (k - 0.5) * h, t + k * h
            a = decayed + midway * n
            n_a = self.rest(t_half, a)
            n_b = self.rest(t_half, decayed + midway * n_a)
            n_c = self.rest(t_end, half * a + midway * (2 * n_b - n))
            y = whole * y + first * n + middle * (n_a + n_b) + last * n_c
            n = self.rest(t_end, y)
            if k % stride == 0 or k == 1:  # with n in the place of n_c, the step is of third order
                excess = self.norm(last * scales * (n - n_c))
                worst = max(worst, excess)
                if not excess <= 1:
                    self._longest = abs(h) * max(0.8 * np.nan_to_num(excess, nan=np.inf) ** -0.25, 0.2)
                    return None
            states += [y] * (k % stride == 0)
        self._longest = abs(h) * 0.9 * max(worst, 1e-4) ** -0.25
        return states


def _weights(eigenvalues: Any, h: float, dtype: Any) -> tuple[Any, ...]:
    phi_1, phi_2, phi_3 = _phi(h * eigenvalues)
    half = np.exp(h / 2 * eigenvalues)
    final = phi_1 - 3 * phi_2 + 4 * phi_3, 2 * phi_2 - 4 * phi_3, 4 * phi_3 - phi_2
    found = half * half, half, h / 2 * _phi(h / 2 * eigenvalues)[0], *(h * weight for weight in final)
    return tuple(weight.astype(dtype) for weight in found)  # a product of unlike types is slower


def _phi(z: Any) -> tuple[Any, Any, Any]:
    """φ_k(z) = Σ_j z^j / (j + k)! for k = 1, 2, 3, which obey φ_k = 1/k! + z φ_(k+1)."""
    small = np.abs(z) < _SERIES_BELOW
    safe = np.where(small, 1, z)
    phi_1 = np.expm1(safe) / safe
    phi_2 = (phi_1 - 1) / safe
    phi_3 = (phi_2 - 1 / 2) / safe
    phi_3[small] = np.polyval([1 / factorial(j + 3) for j in range(_SERIES_TERMS)][::-1], z[small])
    phi_2[small] = 1 / 2 + z[small] * phi_3[small]
    phi_1[small] = 1 + z[small] * phi_2[small]
    return phi_1, phi_2, phi_3


@cache
def _resampling(degree: int) -> Array:
    """From equally spaced nodes to Radau's."""
    nodes, barycentric = weights.uniform(degree + 1)
    return weights.interpolation(degree * radau_nodes(degree).nodes - nodes[:, None], barycentric[:, None]).T

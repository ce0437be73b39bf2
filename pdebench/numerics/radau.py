"""Collocation at s Radau points: order 2s - 1, L-stable, and at home with algebraic rows (Hairer and Wanner, IV.8).

The stage increments Z solve D Z M / h = f(t + c h, y + Z), with D the differentiation matrix of the nodes. With
D = T diag(μ) T⁻¹ and an approximate Jacobian J, each Newton step is one solve with μ_i M / h - J for each μ_i.
If J holds only the stiff linear part, the method is implicit in that and iterates the rest explicitly.
All stages go through f in one call, which divides Python's overhead by s.
"""

from collections.abc import Callable
from functools import cache
from math import exp, inf
from typing import Any, Protocol

import numpy as np
from numpy.polynomial import legendre

from pdebench.errors import SolveError
from pdebench.numerics import weights
from pdebench.numerics.anderson import Anderson
from pdebench.numerics.marching import Tolerance
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.symbolic.program import Array

_ITERATION_SHARE = 0.03  # of the tolerance: unlike the panel's own error, this one adds up from step to step
_LEAST_SHARE = 3e-3  # of that, where errors grow: two or three more iterations, which save a whole march
_E_FOLDINGS = 7.0  # of growth in a step whose error is of order 1
_WATCHED = 200  # e-foldings after which any seed above round-off has shown, even at a fraction of the fastest rate
_MOST_ITERATIONS = 30
_DIVERGED = 4.0  # times the least correction so far; an explicit part converges only after growing for a while
_STALE = 0.1  # the contraction past which a Jacobian is renewed before the next step
_SLOW = 0.3  # the contraction past which iterates are mixed
_INSIDE = 0.3  # the share of the step at whose time J is taken
_NOISE = 1e-7  # of the tolerance: a correction that is nothing, whatever J
_ROUND_OFF = 1e-10  # of a correction: what one solve leaves of it, through T and the factors, with up to 8 stages
_CONDITIONING = 3.7  # of T, and so that round-off, for each further stage
_PREDICTOR = 3  # the degree of the last panel's part that is extrapolated: higher modes would explode


class Semidiscrete(Protocol):
    """M y' = f(t, y) for a real or complex vector y."""

    mass: Any  # M's diagonal: 1, with 0 in the algebraic rows
    exact: bool  # f is affine in y, and `factor` holds its whole, constant Jacobian

    def rates(self, times: Array, states: Any) -> Any:
        """f at each time and its state, of shape (times, n)."""

    def linearise(self, t: float, y: Any) -> bool:
        """Renew J. False if it has not changed."""

    def factor(self, shifts: Any) -> Callable[[Any], Any]:
        """A function that takes complex rows b_i to (shifts_i M - J)⁻¹ b_i. It may raise `LinAlgError`."""

    def norm(self, changes: Any) -> float:
        """As for `Stepper`."""


def stages_for(share: float) -> int:
    """The even number of stages that is fastest for a relative tolerance. More of them also shorten the history."""
    return 6 if share > 1e-6 else 8 if share > 1e-9 else 10


def longest_under_growth(rate: float, elapsed: float, share: float) -> float:
    """The step in which a mode that grows at this rate is followed to a relative error, even while it is too small
    for the control to see. A longer one would damp it."""
    if not rate or rate * elapsed > _WATCHED:
        return inf
    return float(_E_FOLDINGS * share ** (1 / 12) / rate)  # the error of six stages grows with this power


@cache
def tableau(s: int, real: bool) -> tuple[Array, Any, Any, Any]:
    """D, μ, T⁻¹ and T. For real states, one of each conjugate pair serves both."""
    rule = radau_nodes(s)
    matrix = weights.differentiation(rule.nodes, rule.barycentric, 1)[1:, 1:]
    mu, vectors = np.linalg.eig(matrix)
    kept = mu.imag > 0 if real else np.full(s, True)
    return matrix, mu[kept], np.linalg.inv(vectors)[kept], vectors[:, kept] * (1 + real)


class Radau:
    name = "Radau"

    def __init__(
        self, system: Semidiscrete, stages: int, growth: float = 0.0, check: Callable[[], None] = lambda: None
    ) -> None:
        """`growth` is the e-foldings by which the problem may amplify an error.

        `check` is called at each iteration, and may raise to end the march.
        """
        self._check = check
        self._share = _ITERATION_SHARE * max(exp(-growth), _LEAST_SHARE)
        self._round_off = _ROUND_OFF * _CONDITIONING ** max(stages - 8, 0)
        self.system, self.degree, self.norm = system, stages, system.norm
        self._solve: Callable[[Any], Any] | None = None
        self._step = 0.0  # that `_solve` was factored for
        self._is_fresh = False  # J is that of the present attempt, or never changes
        self._is_due = True  # J is to be renewed

    def attempt(self, t: float, y: Any, h: float, tolerance: Tolerance, before: Panel | None) -> Any:
        states = self._collocate(t, y, h, tolerance, before)
        if states is None and not self._is_fresh:
            self._is_due = True
            return self._collocate(t, y, h, tolerance, before)
        return states

    def _factored(self, t: float, y: Any, ahead: Any, h: float, shifts: Any) -> Callable[[Any], Any]:
        """J is taken inside the step, as a coefficient may be singular at its start."""
        self._is_fresh, self._is_due = self._is_due or h != self._step, False
        changed = self._is_fresh and self._linearised(t + _INSIDE * h, y, ahead)
        if changed or h != self._step or self._solve is None:
            self._solve = None  # its memory is free before the next is taken
            self._solve, self._step = self.system.factor(shifts / h), h
        return self._solve

    def _linearised(self, t: float, y: Any, ahead: Any) -> bool:
        """At the state predicted for a middle stage, which is nearer to all the stages than the start is."""
        try:
            return self.system.linearise(t, y + ahead)
        except SolveError:  # the prediction has left the formulas' domain
            return self.system.linearise(t, y)

    def _collocate(self, t: float, y: Any, h: float, tolerance: Tolerance, before: Panel | None) -> Any:
        system, real = self.system, not np.iscomplexobj(y)
        matrix, shifts, to_modes, from_modes = tableau(self.degree, real)
        times, differences = t + h * radau_nodes(self.degree).nodes[1:], matrix / h
        z = predicted(before, times) if before and not system.exact else np.zeros((self.degree, len(y)), y.dtype)
        try:
            solve = self._factored(t, y, z[self.degree // 2], h, shifts)
        except np.linalg.LinAlgError:  # a shift has met an eigenvalue
            return None
        mixer, previous, least, allowed = Anderson(), np.inf, np.inf, None
        for iteration in range(_MOST_ITERATIONS):
            self._check()
            residual = system.rates(times, y + z) - system.mass * (differences @ z)
            delta = from_modes @ solve(to_modes @ residual)
            delta = delta.real if real else delta
            if allowed is None or iteration == 1:
                allowed = tolerance(np.vstack([y, y + z + delta]))
            scaled = delta / allowed
            size = self.norm(scaled)
            rate = size / previous if iteration else 1.0
            if system.exact and size * self._round_off < self._share:
                return np.vstack([y, y + z + delta])
            self._is_due |= iteration == 1 and rate > _STALE
            # An old J that is far too stiff makes every correction small, so only their ratio can be believed.
            is_fast = rate < _SLOW and not mixer.count
            if iteration and not (is_fast or self._is_fresh or size < _NOISE):
                return None
            left = size * rate / (1 - rate) if is_fast else size if self._is_fresh else size * self._share / _NOISE
            is_stuck = iteration > 1 and size < 1 and rate > 1 - _STALE  # at round-off
            if left < self._share or is_stuck:
                return np.vstack([y, y + z + delta])
            if not size < _DIVERGED * least:
                return None
            z = mixer(z + delta, scaled) if mixer.count or (iteration and rate > _SLOW) else z + delta
            previous, least = size, min(least, size)
        return None


def predicted(before: Panel, times: Array) -> Any:
    """The increments from the end of a panel to later times."""
    modes = radau_nodes(before.degree).modes[: _PREDICTOR + 1] @ before.values
    x = 2 * (times - before.start) / (before.end - before.start) - 1
    return (legendre.legvander(x, _PREDICTOR) - 1) @ modes

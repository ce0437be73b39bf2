"""The state that meets the algebraic rows of M y' = f(t, y), while the evolving components stay as they are."""

from itertools import islice
from typing import Any

import numpy as np

from pdebench.numerics.newton import Damping, newton
from pdebench.numerics.radau import Semidiscrete

_INSTANT = 1e30  # a shift so large that a solve with μ M - J moves only the algebraic rows' own components
_SETTLED = 1e-13  # of the state: the last correction
_MOST_STEPS = 60
_DAMPING = Damping([2.0**-k for k in range(16)], reuse=0.1)


def consistent(system: Semidiscrete, t: float, y: Any, shift: float = _INSTANT) -> Any:
    """By Newton steps. With a finite `shift`, rows that bind evolving components project those too.

    Raises `LinAlgError` where the rows leave some components open.
    """
    if np.all(system.mass):
        return y
    rows = _AlgebraicRows(system, t, shift)
    rows.linearise(y)
    if shift < _INSTANT:  # one step meets linear rows; more would only chase the multipliers, which grow with the shift
        return y + rows.correction(y, rows.residual(y))[0]
    for iterate in islice(newton(rows, y, rows.residual(y), _DAMPING), _MOST_STEPS):
        y = iterate.x
    return y


class _AlgebraicRows:
    """As `newton` takes them. The merit is the length of the correction, which no scaling of a row can change."""

    def __init__(self, system: Semidiscrete, t: float, shift: float) -> None:
        self.system, self.times, self.shift = system, np.array([t]), shift

    def residual(self, x: Any) -> Any:
        return np.where(self.system.mass, 0, self.system.rates(self.times, x[None]))

    def linearise(self, x: Any) -> None:
        self.system.linearise(self.times[0], x)
        self._solve = self.system.factor(np.array([self.shift + 0j]))

    def _step(self, f: Any) -> Any:
        delta = self._solve(f.astype(complex))[0]
        return delta if np.iscomplexobj(f) else delta.real

    def correction(self, x: Any, f: Any) -> tuple[Any, bool]:
        delta = self._step(f)
        return delta, self.system.exact or self.system.norm(delta) <= _SETTLED * self.system.norm(x)

    def merit(self, f: Any) -> float:
        return self.system.norm(self._step(f))

"""A rung's error, estimated from its distance to the rungs before, at points that no method has seen."""

from math import inf

import numpy as np

from pdebench.errors import SolveError
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

_NOT_FINITE = "The solution is not finite. Check the equation's data, or give a 'guess'."

_FIRST_RATIO = 1.25  # of successive differences, assumed until there are two: the slowest that is still convergence
_FAST_RATIO = 20  # past this one good step counts alone; slow convergence is uneven too
_LEAST_GAIN = 0.1  # differences that do not shrink leave an error of ten of them
_EPSILON = 4e-16  # of max|u|: no estimate is below the spacing of floats
_NOISY = 1e-8  # of max|u|: below this, a difference that does not fall is round-off
_STALLS = 3  # such rungs in a row


def root_mean_square(values: Array) -> Array:
    """Of each column, with no overflow."""
    return np.asarray(np.hypot.reduce(values, axis=0, initial=0.0) / np.sqrt(len(values)))


class Agreement:
    """Differences d that shrink by q each time leave an error of d / (q - 1). All is kept for each unknown."""

    def __init__(self, points: Array, evenly: int, erratic: bool) -> None:
        """The first `evenly` points give a mean. With `erratic` convergence, two rungs may agree by chance."""
        self.points, self.evenly, self.erratic = points, evenly, erratic
        self.values: Array | None = None
        self.estimate: Array | None = None
        self.in_l2: Array | None = None  # the same estimate, of the root mean square
        self._difference: Array | None = None  # in the norm, and as a root mean square
        self._ratio: Array | float = inf
        self._least: Array | float = inf
        self._stalls = 0

    @property
    def at_round_off(self) -> bool:
        return self._stalls >= _STALLS

    def add(self, rung: Rung, mean: bool) -> Array:
        """Returns the rung's values."""
        values = rung.evaluate(self.points)
        if not np.isfinite(values).all():
            raise SolveError(_NOT_FINITE)
        if self.values is not None:
            gaps, size = np.abs(values - self.values), np.abs(values).max(axis=0)
            difference = gaps[: self.evenly].mean(axis=0) if mean else gaps.max(axis=0)
            both = np.array([difference, root_mean_square(gaps[: self.evenly])])
            in_norm, in_l2 = np.maximum(self._extrapolated(both, rung), _EPSILON * size)
            self.estimate = np.maximum(in_norm, rung.floor)
            self.in_l2 = np.maximum(in_l2, rung.floor if rung.mean_floor is None else rung.mean_floor)
            fell = (difference < self._least) & (difference > _EPSILON * size)
            self._stalls = 0 if fell.any() or (self._least > _NOISY * size).any() else self._stalls + 1
            self._difference, self._least = both, np.minimum(self._least, difference)
        self.values = values
        return values

    def _extrapolated(self, difference: Array, rung: Rung) -> Array:
        before = self._difference
        if before is None:
            return difference / (_FIRST_RATIO - 1) if not self.erratic else np.where(difference > 0, inf, 0)
        q = np.where((before > 0) & (difference > 0), before / difference, _FIRST_RATIO)
        steady = np.where(q > _FAST_RATIO, q, np.minimum(q, self._ratio))
        self._ratio = q
        estimate: Array = difference / np.clip(steady - 1, _LEAST_GAIN, rung.gain)
        return np.maximum(estimate, before) if self.erratic else estimate

"""How far apart the units of a layer stand along one axis."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

import numpy as np

from pdebench.geometry.coordinates import Coordinate
from pdebench.problem.corners import BLIND_RADIUS
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

_GRADING = 0.25  # the most by which a gap exceeds its neighbour: units so graded still fit to 1e-10
_FIRST_UNITS, _FIRST_PERIODIC_UNITS = 4, 12  # an axis with ends gets 10 more units for them
LEAST_GAP = 1e-6  # of the axis: round-off in a flux grows as gap^-1.5, and is about 1e-7 here
LEVEL = 1e-9  # a slope of the gaps at which formulas in log(1 + slope · x) / slope have reached their limits
_SLIVER = 1e-6  # of a cell: round-off, for which none is added
_WORTHWHILE = 1.3  # the least factor by which a gap is cut
_LEAST_CELLS = 2  # in a piece, so that there is a sparser layer to measure it by
_WAVE_SPACING = 0.6  # of the Nyquist spacing π/k: such a wave is held to 1e-6
_JUMP_SPACING = BLIND_RADIUS / 10  # of the axis: the ringing at a jump has died out where errors are judged
_CLOSER = 3  # the most by which given cells are graded: the least gap sets the step of a wave


@dataclass(frozen=True)
class Spacing:
    """A gap h(x) that is linear between the positions x, which run from end to end."""

    coordinate: Coordinate
    x: Array
    h: Array

    @staticmethod
    def for_data(problem: Problem, d: int) -> Spacing:
        """Fine enough to see the data's waves, features and jumps. The march asks for the rest."""
        axis = problem.axes[d]
        gap = axis.length / (_FIRST_PERIODIC_UNITS if axis.periodic else _FIRST_UNITS)
        if wavenumber := np.maximum(problem.wavenumbers, problem.modes.wavenumbers)[d]:
            gap = min(gap, _WAVE_SPACING * np.pi / wavenumber)
        spacing = Spacing(
            axis, np.linspace(axis.lo, axis.hi, _FIRST_PERIODIC_UNITS), np.full(_FIRST_PERIODIC_UNITS, gap)
        )
        return spacing._for_features(problem, d)

    @staticmethod
    def with_cells(problem: Problem, d: int, cells: int) -> Spacing:
        """So many to the axis's length, whatever the data need; but somewhat closer at their features and jumps."""
        axis = problem.axes[d]
        gap = axis.length / cells
        spacing = Spacing(axis, np.linspace(axis.lo, axis.hi, cells + 1), np.full(cells + 1, gap))
        return spacing._for_features(problem, d, gap / _CLOSER)

    def _for_features(self, problem: Problem, d: int, least: float = 0.0) -> Spacing:
        """Graded toward them and the jumps, down to the `least` gap."""
        spacing = self
        for feature in problem.features:
            spacing = spacing.at_most(max(feature.spacing[d], least), feature.lo[d], feature.hi[d])
        for x in jumps(problem, d):
            spacing = spacing.at_most(max(_JUMP_SPACING * self.coordinate.length, least), x, x)
        return spacing

    def __call__(self, x: Array | float) -> Array:
        return np.asarray(np.interp(x, self.x, self.h))

    @property
    def count(self) -> int:
        """Of the units, without those beyond the ends."""
        return len(self.edges(self.coordinate.lo, self.coordinate.hi))

    def at_most(self, gap: float, lo: float, hi: float) -> Spacing:
        """The same object if that changes nothing."""
        lo, hi = np.clip([lo, hi], self.coordinate.lo, self.coordinate.hi)
        gap = max(gap, LEAST_GAP * self.coordinate.length)
        if lo == hi and self(lo) < _WORTHWHILE * gap:
            return self
        x = np.union1d(self.x, [lo, hi])
        return self._graded(x, np.where((lo <= x) & (x <= hi), np.minimum(self(x), gap), self(x)))

    def divided(self, x: Array, factors: Array | float) -> Spacing:
        """By factors at positions that run from end to end, about a gap apart. The same object if no gap can shrink."""
        h = np.maximum(self(x) / factors, LEAST_GAP * self.coordinate.length)
        return self if np.allclose(h, self(x), atol=0) else self._graded(x, h)

    def _graded(self, x: Array, h: Array) -> Spacing:
        """The largest gaps below h whose slope is within the grading: min over y of h(y) + grading · |x - y|."""
        turns = np.array([-1, 0, 1] if self.coordinate.periodic else [0])
        rise = _GRADING * (x - x[0] + self.coordinate.length * turns[:, None]).ravel()
        wanted = np.tile(h, len(turns))
        from_left = np.minimum.accumulate(wanted - rise) + rise
        from_right = np.minimum.accumulate((wanted + rise)[::-1])[::-1] - rise
        return Spacing(self.coordinate, x, np.minimum(from_left, from_right).reshape(len(turns), -1)[len(turns) // 2])

    def edges(self, lo: float, hi: float) -> Array:
        """Of the units' cells in [lo, hi]: equal steps in s = ∫ dx / h, which is a logarithm where h is linear."""
        x = np.union1d(self.x[(lo < self.x) & (self.x < hi)], [lo, hi])
        h = self(x)
        slopes = np.diff(h) / np.diff(x)
        slopes[np.abs(slopes) < LEVEL] = LEVEL
        s = np.concatenate([[0], np.cumsum(np.log1p(slopes * np.diff(x) / h[:-1]) / slopes)])
        steps = np.linspace(0, s[-1], max(_LEAST_CELLS, ceil(s[-1] - _SLIVER)) + 1)[1:-1]
        k = np.searchsorted(s, steps) - 1
        return np.concatenate([[lo], x[k] + h[k] * np.expm1(slopes[k] * (steps - s[k])) / slopes[k], [hi]])


def jumps(problem: Problem, d: int) -> list[float]:
    """The positions on an axis at which the solution jumps at some time."""
    return [clash.position[d] for clash in problem.clashes if clash.jump and d in clash.position]

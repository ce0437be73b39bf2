"""Pieces of the region's outline, short and smooth enough to be the sides of a few patches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdebench.numerics import weights
from pdebench.symbolic.program import Array

Points = NDArray[np.complex128]

SAMPLES = 21
"""Chebyshev nodes on which a segment is a polynomial. Half a quarter circle needs 13 for round-off."""

_MOST_TURNING = 1.6  # radians: a quarter circle, and a little for rounding
_FITTED = 1e-9  # of its length, for a segment's highest modes: those of its halves, which are mapped, are round-off
_ROUND_OFF = 2e-14  # of the coordinates' size
_CENTRAL = 0.25  # a split nearer to an end than this share would make a needlessly short segment
_MOST_STRETCH = 3.0  # between the greatest and the least speed along a segment


def cross(a: Any, b: Any) -> Any:
    """Positive where b points to the left of a."""
    return a.real * b.imag - a.imag * b.real


def dot(a: Any, b: Any) -> Any:
    return a.real * b.real + a.imag * b.imag


@dataclass(frozen=True, eq=False)
class Curve:
    """An analytic arc, with the region on its left."""

    at: Callable[[Array], Points]  # for parameters in [0, 1]
    is_interface: bool = False  # the region lies on its right too


@dataclass(frozen=True, eq=False)
class Segment:
    curve: Curve
    span: tuple[float, float]  # of the curve's parameter
    ends: tuple[int, int]  # vertices, by number

    def _samples(self, start: float, end: float) -> Points:
        return self.curve.at(start + (end - start) * weights.chebyshev(SAMPLES)[0])

    @cached_property
    def points(self) -> Points:
        return self._samples(*self.span)

    @cached_property
    def is_straight(self) -> bool:
        return bool(np.abs(_bulge(self.points)).max() <= _ROUND_OFF * np.abs(self.points).max())

    @cached_property
    def _tangents(self) -> Points:
        """Over the chord, as complex numbers: 1 on a straight segment."""
        if self.is_straight:
            return np.ones(SAMPLES, complex)
        return np.asarray(weights.chebyshev_derivative(SAMPLES, 1) @ self.points / (self.points[-1] - self.points[0]))

    @cached_property
    def swerves(self) -> tuple[float, float]:
        """How far the curve leans to the left of its chord at each end, in radians."""
        return float(np.angle(self._tangents[0])), -float(np.angle(self._tangents[-1]))

    @cached_property
    def turning(self) -> float:
        return float(np.abs(np.angle(self._tangents[1:] / self._tangents[:-1])).sum())

    @property
    def is_simple(self) -> bool:
        """Whether it may be the side of a cell."""
        if self.ends[0] == self.ends[1]:
            return False
        if self.is_straight:
            return True
        tail, speeds = np.abs(weights.chebyshev_modes(SAMPLES)[-3:] @ self.points).max(), np.abs(self._tangents)
        allowed = max(_FITTED * abs(self.points[-1] - self.points[0]), _ROUND_OFF * np.abs(self.points).max())
        return bool(self.turning < _MOST_TURNING and tail <= allowed and speeds.max() < _MOST_STRETCH * speeds.min())

    @cached_property
    def halves(self) -> tuple[complex, Points, Points]:
        """The middle, and each half's distance from its own chord at the Chebyshev nodes, from its outer end."""
        first, second = (self._samples(end, sum(self.span) / 2) for end in self.span)
        return complex(first[-1]), _bulge(first), _bulge(second)

    def facing(self, z: complex, anywhere: bool = False) -> float:
        """The share of the segment at which it comes closest to z; or its middle, if that is near an end.

        With `anywhere`, near is measured against the distance from z, and else against the segment's length.
        """
        starts, steps, shares = self.points[:-1], np.diff(self.points), weights.chebyshev(SAMPLES)[0]
        along = np.clip(((z - starts) / steps).real, 0, 1)
        distances = np.abs(starts + along * steps - z)
        k = int(distances.argmin())
        share = float(shares[k] + along[k] * (shares[k + 1] - shares[k]))
        reach = min(1, 2 * distances[k] / np.abs(steps).sum()) if anywhere else 1
        return share if min(share, 1 - share) > _CENTRAL * reach else 0.5

    def split(self, share: float, vertex: int) -> Sequence[Segment]:
        """At a new vertex of this number."""
        (start, end), (tail, head) = self.span, self.ends
        cut = start + share * (end - start)
        return Segment(self.curve, (start, cut), (tail, vertex)), Segment(self.curve, (cut, end), (vertex, head))


def _bulge(points: Points) -> Points:
    return np.asarray(points - points[0] - (points[-1] - points[0]) * weights.chebyshev(SAMPLES)[0])

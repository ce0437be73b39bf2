"""Maps from the unit square onto curved quadrilaterals, and the way back. Only the sides through (0, 0) are curves:

    z(ξ, η) = bilinear(ξ, η) + (1 - η) c₁(ξ) + (1 - ξ) c₂(η) + ξη (A (1 - ξ) + B (1 - η) + C (1 - ξ)(1 - η)).

This is Gordon and Hall's transfinite interpolation, with three more terms that bend the other sides and the inside.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from pdebench.fdm.patches.quadrilaterals import Enclosures, bilinear, unmapped
from pdebench.fdm.patches.segments import Points, cross
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

CUSP = np.radians(30)
"""A corner of the region that is sharper than this."""

_NEWTON_STEPS, _SETTLED = 20, 1e-8  # a step this short leaves its square
_MARGIN = 0.2  # beyond the unit square, where Newton's iterates are held: the curves' series diverge further out
_ROUND_OFF = 2e-15  # of a point's size: across a cusp, a step to close such a gap would be noise


class Atlas:
    def __init__(self, corners: Points, bends: Points, modes: Points) -> None:
        """By chart: its corners at (0, 0), (1, 0), (0, 1) and (1, 1); A, B and C; and c₁ and c₂ as Chebyshev series."""
        self.corners, self.bends, self.modes = corners, bends, modes
        self._is_curved = np.asarray(modes.any(axis=(1, 2)) | bends.any(axis=1))
        slopes = np.pad(-2 * chebyshev.chebder(modes, axis=2), [(0, 0), (0, 0), (0, 1)])
        self._series = np.stack([modes, slopes], axis=-1).view(float)  # of c and c' in 1 - 2ξ, as real pairs
        self._located: tuple[Points, tuple[Indices, Points]] | None = None

    def __len__(self) -> int:
        return len(self.corners)

    def map(self, charts: Indices, local: Points) -> tuple[Points, Points, Points]:
        """z, ∂z/∂ξ and ∂z/∂η at ξ + iη, which has a row of points for each of these charts."""
        z, along, across = bilinear(self.corners[charts], local)
        if len(curved := np.flatnonzero(self._is_curved[charts])):
            xi, eta = local[curved].real, local[curved].imag
            basis = chebyshev.chebvander(1 - 2 * np.stack([xi, eta], axis=1), self._series.shape[2] - 1)
            (c1, slope1), (c2, slope2) = (basis @ self._series[charts[curved]]).view(complex).transpose(1, 3, 0, 2)
            (a, b, c), left, below = self.bends[charts[curved]].T[..., None], 1 - xi, 1 - eta
            by_xi, by_eta = a + c * below, b + c * left
            bend = by_xi * left + b * below
            z[curved] += below * c1 + left * c2 + xi * eta * bend
            along[curved] += below * slope1 - c2 + eta * (bend - xi * by_xi)
            across[curved] += left * slope2 - c1 + xi * (bend - eta * by_eta)
        return z, along, across

    @cached_property
    def angles(self) -> Array:
        """At each chart's vertex."""
        _, along, across = self.map(np.arange(len(self)), np.zeros((len(self), 1), complex))
        return np.asarray(np.abs(np.angle(across / along))[:, 0])

    @cached_property
    def _enclosures(self) -> Enclosures:
        s = np.linspace(0, 1, 17)
        rims = self.map(np.arange(len(self)), np.tile(np.concatenate([s, 1j * s, s + 1j, 1 + 1j * s]), (len(self), 1)))[
            0
        ]
        sags = np.abs(np.diff(rims.reshape(len(self), 4, -1), 2)).max(axis=(1, 2)) / 4  # between the samples
        return Enclosures(self.corners, rims, sags)

    def locate(self, z: Points) -> tuple[Indices, Points]:
        """Each point's chart, and its ξ + iη there. A point outside the region gets a chart nearby."""
        if self._located is None or not np.array_equal(self._located[0], z):  # rung after rung asks for the same
            self._located = z, self._searched(z)
        return self._located[1]

    def _searched(self, z: Points) -> tuple[Indices, Points]:
        points, charts = self._enclosures.candidates(z)
        local, missed = self._inverted(charts, z[points])
        order = np.lexsort([missed, points])
        best = order[np.flatnonzero(np.diff(points[order], prepend=-1))]
        return charts[best], local[best]

    def _inverted(self, charts: Indices, z: Points) -> tuple[Points, Array]:
        """By Newton's method. Also how far each point lies outside its chart, in units of the square."""
        local = _held(unmapped(self.corners[charts], z))
        # In a curved cusp that guess is far to one side, so the diagonal is taken.
        if len(tips := np.flatnonzero((self._is_curved & (self.angles < CUSP))[charts])):
            origin, right, top, _ = self.corners[charts[tips]].T
            local[tips] = _held((1 + 1j) * np.abs((z[tips] - origin) / (right + top - 2 * origin)))
        moving, left = np.flatnonzero(self._is_curved[charts]), np.zeros(len(z))
        for _ in range(_NEWTON_STEPS):
            if not len(moving):
                break
            image, along, across = (part[:, 0] for part in self.map(charts[moving], local[moving, None]))
            gap = z[moving] - image
            gap[np.abs(gap) < _ROUND_OFF * np.abs(image)] = 0
            with np.errstate(all="ignore"):  # at the tip of a cusp
                step = np.nan_to_num((cross(gap, across) + 1j * cross(along, gap)) / cross(along, across))
            before, local[moving], left[moving] = local[moving], _held(local[moving] + step), np.abs(step)
            moving = moving[np.abs(local[moving] - before) > _SETTLED * np.minimum(1, np.abs(before))]
        outside = np.maximum(np.abs(local.real - 0.5), np.abs(local.imag - 0.5)) - 0.5
        return local, outside + np.where(left > _SETTLED, left, 0)


def _held(local: Points) -> Points:
    return np.asarray(np.clip(np.nan_to_num(local).view(float), -_MARGIN, 1 + _MARGIN).view(complex))


@dataclass(frozen=True, eq=False)
class Placement:
    """Where patches lie: each is a straight quadrilateral in a chart's square."""

    charts: Atlas
    chart: Indices  # by patch
    corners: Points  # in the chart's square, and ordered as a chart's

    def __len__(self) -> int:
        return len(self.chart)

    def map(self, local: Points) -> tuple[Points, Points, Points]:
        """z and its derivatives along the patches' own axes, at the same points a + ib of each."""
        inner, *slopes = bilinear(self.corners, local)
        z, along, across = self.charts.map(self.chart, inner)
        return z, along * slopes[0].real + across * slopes[0].imag, along * slopes[1].real + across * slopes[1].imag

    @cached_property
    def _shared(self) -> list[tuple[int, Indices, Enclosures]]:
        """The charts that hold several patches."""
        members = {int(k): np.flatnonzero(self.chart == k) for k in np.flatnonzero(np.bincount(self.chart) > 1)}
        return [(k, own, Enclosures(self.corners[own], self.corners[own])) for k, own in members.items()]

    def locate(self, charts: Indices, local: Points) -> tuple[Indices, Points]:
        """From points in the charts' squares to their patches, and a + ib there."""
        patches = np.empty(len(self.charts), int)
        patches[self.chart] = np.arange(len(self))
        patches, order = patches[charts], np.argsort(charts)
        firsts = np.searchsorted(charts[order], np.arange(len(self.charts) + 1))
        for chart, members, enclosures in self._shared:
            if len(own := order[firsts[chart] : firsts[chart + 1]]):
                patches[own] = members[enclosures.distances(local[own]).argmin(axis=0)]
        return patches, unmapped(self.corners[patches], local)

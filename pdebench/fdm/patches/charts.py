"""Maps from the unit square onto curved quadrilaterals that tile the region. They stay while the patches are refined.

Each cell of the mesh, a triangle or a pair of them, is cut from its centre to the middles of its sides. That gives one
chart for each of its vertices, which is the image of (0, 0). Only the two sides that meet there can lie on the outline:

    z(ξ, η) = bilinear(ξ, η) + (1 - η) c₁(ξ) + (1 - ξ) c₂(η) + ξη (A (1 - ξ) + B (1 - η) + C (1 - ξ)(1 - η)).

This is Gordon and Hall's transfinite interpolation. A, B and C bend the cuts as a quadratic map of the whole cell
would, without which they would cross a thin curved cell, such as the tip of a crescent.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from pdebench.fdm.patches.quadrilaterals import Enclosures, bilinear, unmapped
from pdebench.fdm.patches.segments import SAMPLES, Curve, Points, Segment, cross
from pdebench.fdm.patches.triangulation import WIDEST, Triangulation
from pdebench.numerics import weights
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

_CHECKED = np.linspace(0, 1, 7)  # where each Jacobian is looked at, along both axes
_LEAST_JACOBIAN = 0.1  # of that of the chart with straight sides
_CUSP = np.radians(30)  # at a sharper corner of the region, a Jacobian need only be positive
_MOST_SKEW = np.radians(60)  # from a right angle, at any corner of a quadrilateral cell
_MOST_ATTEMPTS = 12
_NEWTON_STEPS, _SETTLED = 20, 1e-8  # a step this short leaves its square
_MARGIN = 0.2  # beyond the unit square, where Newton's iterates are held: the curves' series diverge further out
_ROUND_OFF = 2e-15  # of a point's size: across a cusp, a step to close such a gap would be noise
_NEGLIGIBLE = 1e-16  # of the coordinates' size, for a mode of a curve

Cell = Sequence[int]


class Charts:
    """Sides are numbered η = 0, η = 1, ξ = 0, ξ = 1. Each lies on a line, which two charts share inside the region."""

    def __init__(self, curves: Sequence[Curve], twins: Mapping[int, int]) -> None:
        mesh = Triangulation(curves, twins)
        for _ in range(_MOST_ATTEMPTS):
            mesh.refine()
            cells = list(_paired(mesh))
            self._build(mesh, cells, {curve: k for k, curve in enumerate(curves)})
            owners = [cell for cell in cells for _ in cell]
            folded = [owners[k] for k in self._folded()]
            if not folded:
                return
            sides = (mesh.along.get((cell[k - 1], cell[k])) for cell in folded for k in range(len(cell)))
            mesh.split({segment: 0.5 for segment in sides if segment and not segment.is_straight})
        mesh.give_up(mesh.vertices[folded[0][0]])

    def _build(self, mesh: Triangulation, cells: Sequence[Cell], numbers: dict[Curve, int]) -> None:
        lines: dict[tuple[int, ...], int] = {}
        corners, bulges, bends, sides, curves = [], [], [], [], {}
        same: dict[tuple[int, ...], tuple[int, ...]] = {}  # one of two twins stands for both
        for segment, twin in mesh.twins.items():
            if segment.ends < twin.ends:
                same |= {twin.ends: segment.ends[::-1], twin.ends[::-1]: segment.ends}
        for c, cell in enumerate(cells):
            n, z = len(cell), mesh.z[list(cell)]
            edges = [(cell[k], cell[(k + 1) % n]) for k in range(n)]
            middles, ahead, behind = zip(*(_halves(mesh, edge) for edge in edges), strict=True)
            sags = [middle - (z[k] + z[(k + 1) % n]) / 2 for k, middle in enumerate(middles)]
            centre = z.mean() + sum(sags) * (4 / 9 if n == 3 else 1 / 2)
            beside = [sags[k - 1] + sags[(k + 1) % n] for k in range(n)]
            cuts = [(2 * both - sag) / 9 if n == 3 else both / 2 for both, sag in zip(beside, sags, strict=True)]
            for k in range(n):
                corners.append([z[k], middles[k], middles[k - 1], centre])
                bulges.append([ahead[k], behind[k - 1]])
                bends.append([cuts[k - 1], cuts[k], -cuts[k - 2] * (n == 3)])
                keys = edges[k], (-1, c, (k - 1) % n), edges[k - 1][::-1], (-1, c, k)
                sides.append([lines.setdefault(same.get(key, key), len(lines)) for key in keys])
                along = zip(sides[-1][::2], map(mesh.along.get, keys[::2]), strict=True)
                curves.update({line: numbers[segment.curve] for line, segment in along if segment})
        self.corners: Points = np.array(corners)  # at (0, 0), (1, 0), (0, 1) and (1, 1)
        self.lines: Indices = np.array(sides)  # by chart and side. All run as ξ and η do.
        self.curves: Indices = np.array([curves.get(line, -1) for line in range(len(lines))])  # by line; -1 for none
        names = np.arange(len(mesh.z))
        for (i, *_), (j, *_) in same.items():
            names[names == max(names[i], names[j])] = min(names[i], names[j])
        names[mesh.junctions :] = names[mesh.seams] = -1
        self.junction: Indices = names[np.concatenate(cells)]  # at each chart's vertex, or -1. Periodic images are one.
        self.is_periodic = np.isin(self.curves, [numbers[segment.curve] for segment in mesh.twins])  # by line
        self.junctions = mesh.junctions  # their count
        self._bends: Points = np.array(bends)
        modes = np.array(bulges) @ weights.chebyshev_modes(SAMPLES).T
        modes[..., [0, -1]] /= 2
        self._is_curved = modes.any(axis=(1, 2)) | self._bends.any(axis=1)
        used = np.flatnonzero(np.abs(modes).max(axis=(0, 1)) > _NEGLIGIBLE * np.abs(self.corners).max())
        modes = modes[..., : max(used, default=1) + 1]
        slopes = np.pad(-2 * chebyshev.chebder(modes, axis=2), [(0, 0), (0, 0), (0, 1)])
        self._series = np.stack([modes, slopes], axis=-1).view(float)  # of c and c' in 1 - 2ξ, as real pairs

    def __len__(self) -> int:
        return len(self.corners)

    def map(self, charts: Indices, local: Points) -> tuple[Points, Points, Points]:
        """z, ∂z/∂ξ and ∂z/∂η at ξ + iη, which has a row of points for each of these charts."""
        z, along, across = bilinear(self.corners[charts], local)
        if len(curved := np.flatnonzero(self._is_curved[charts])):
            xi, eta = local[curved].real, local[curved].imag
            basis = chebyshev.chebvander(1 - 2 * np.stack([xi, eta], axis=1), self._series.shape[2] - 1)
            (c1, slope1), (c2, slope2) = (basis @ self._series[charts[curved]]).view(complex).transpose(1, 3, 0, 2)
            (a, b, c), left, below = self._bends[charts[curved]].T[..., None], 1 - xi, 1 - eta
            by_xi, by_eta = a + c * below, b + c * left
            bend = by_xi * left + b * below
            z[curved] += below * c1 + left * c2 + xi * eta * bend
            along[curved] += below * slope1 - c2 + eta * (bend - xi * by_xi)
            across[curved] += left * slope2 - c1 + xi * (bend - eta * by_eta)
        return z, along, across

    def _folded(self) -> Indices:
        local = np.tile(np.add.outer(_CHECKED, 1j * _CHECKED).ravel(), (len(self), 1))
        _, along, across = self.map(np.arange(len(self)), local)
        shares = cross(along, across) / np.abs(cross(*bilinear(self.corners, local)[1:]))
        is_cusp = np.abs(np.angle(across[:, 0] / along[:, 0])) < _CUSP
        is_cusp &= (self.curves[self.lines[:, ::2]] >= 0).all(axis=1)
        return np.flatnonzero(~np.where(is_cusp, shares[:, 1:].min(axis=1) > 0, shares.min(axis=1) > _LEAST_JACOBIAN))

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
        points, charts = self._enclosures.candidates(z)
        local, missed = self._inverted(charts, z[points])
        order = np.lexsort([missed, points])
        best = order[np.flatnonzero(np.diff(points[order], prepend=-1))]
        return charts[best], local[best]

    def _inverted(self, charts: Indices, z: Points) -> tuple[Points, Array]:
        """By Newton's method. Also how far each point lies outside its chart, in units of the square."""
        local = _held(unmapped(self.corners[charts], z))
        # In a curved cusp that guess is far to one side, so the diagonal is taken.
        if len(tips := np.flatnonzero((self._is_curved & (self.angles < _CUSP))[charts])):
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


def _halves(mesh: Triangulation, edge: tuple[int, int]) -> tuple[complex, Points, Points]:
    """As `Segment.halves`, for any edge in either direction."""
    segment: Segment | None = mesh.along.get(edge)
    if segment is None or segment.is_straight:
        return complex(mesh.z[edge[0]] + mesh.z[edge[1]]) / 2, np.zeros(SAMPLES, complex), np.zeros(SAMPLES, complex)
    middle, first, second = segment.halves
    return (middle, first, second) if segment.ends == edge else (middle, second, first)


def _paired(mesh: Triangulation) -> Iterator[Cell]:
    """Neighbours that make a good quadrilateral are joined, the squarest first: it takes four charts, not six."""
    triangles, angles = mesh.triangles.tolist(), mesh.angles.tolist()
    holders = {(own[k - 1], own[k]): (t, k) for t, own in enumerate(triangles) for k in range(3)}
    pairs = []
    for (i, j), (t, k) in holders.items():
        if i < j and (j, i) in holders and (i, j) not in mesh.along:
            s, n = holders[j, i]
            joined = [angles[t][k - 1] + angles[s][n], angles[t][k] + angles[s][n - 1]]
            if max(joined) < WIDEST:
                skew = max(abs(angle - np.pi / 2) for angle in (*joined, angles[t][k - 2], angles[s][n - 2]))
                pairs.append((skew, t, s, [i, triangles[s][n - 2], j, triangles[t][k - 2]]))
    taken: set[int] = set()
    for skew, t, s, cell in sorted(pairs):
        if skew < _MOST_SKEW and not {t, s} & taken:
            taken |= {t, s}
            yield cell
    yield from (own for t, own in enumerate(triangles) if t not in taken)

"""Maps from the unit square onto curved quadrilaterals that tile the region. They stay while the patches are refined.

Each cell of the mesh, a triangle or a pair of them, is cut from its centre to the middles of its sides. That gives one
chart for each of its vertices, which is the image of (0, 0). Only the two sides that meet there can lie on the outline.
A, B and C of `Atlas` bend the cuts as a quadratic map of the whole cell would, without which they would cross a thin
curved cell, such as the tip of a crescent.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from pdebench.fdm.patches.atlas import CUSP, Atlas
from pdebench.fdm.patches.quadrilaterals import bilinear
from pdebench.fdm.patches.segments import SAMPLES, Curve, Points, Segment, cross
from pdebench.fdm.patches.triangulation import WIDEST, Triangulation
from pdebench.numerics import weights
from pdebench.numerics.elimination import Indices

_CHECKED = np.linspace(0, 1, 7)  # where each Jacobian is looked at, along both axes
_LEAST_JACOBIAN = 0.1  # of that of the chart with straight sides
_MOST_SKEW = np.radians(60)  # from a right angle, at any corner of a quadrilateral cell
_MOST_ATTEMPTS = 12
_NEGLIGIBLE = 1e-16  # of the coordinates' size, for a mode of a curve

Cell = Sequence[int]


class Charts(Atlas):
    """Sides are numbered η = 0, η = 1, ξ = 0, ξ = 1. Each lies on a line, which two charts share inside the region."""

    def __init__(
        self, curves: Sequence[Curve], twins: Mapping[int, int], check: Callable[[], None] = lambda: None
    ) -> None:
        mesh = Triangulation(curves, twins, check)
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
        self.lines: Indices = np.array(sides)  # by chart and side. All run as ξ and η do.
        self.curves: Indices = np.array([curves.get(line, -1) for line in range(len(lines))])  # by line; -1 for none
        names = np.arange(len(mesh.z))
        for (i, *_), (j, *_) in same.items():
            names[names == max(names[i], names[j])] = min(names[i], names[j])
        names[mesh.junctions :] = names[mesh.seams] = -1
        self.junction: Indices = names[np.concatenate(cells)]  # at each chart's vertex, or -1. Periodic images are one.
        self.is_periodic = np.isin(self.curves, [numbers[segment.curve] for segment in mesh.twins])  # by line
        self.junctions = mesh.junctions  # their count
        modes = np.array(bulges) @ weights.chebyshev_modes(SAMPLES).T
        modes[..., [0, -1]] /= 2
        used = np.flatnonzero(np.abs(modes).max(axis=(0, 1)) > _NEGLIGIBLE * np.abs(corners).max())
        super().__init__(np.array(corners), np.array(bends), modes[..., : max(used, default=1) + 1])

    def _folded(self) -> Indices:
        local = np.tile(np.add.outer(_CHECKED, 1j * _CHECKED).ravel(), (len(self), 1))
        _, along, across = self.map(np.arange(len(self)), local)
        shares = cross(along, across) / np.abs(cross(*bilinear(self.corners, local)[1:]))
        is_cusp = np.abs(np.angle(across[:, 0] / along[:, 0])) < CUSP  # where a Jacobian need only be positive
        is_cusp &= (self.curves[self.lines[:, ::2]] >= 0).all(axis=1)
        return np.flatnonzero(~np.where(is_cusp, shares[:, 1:].min(axis=1) > 0, shares.min(axis=1) > _LEAST_JACOBIAN))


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

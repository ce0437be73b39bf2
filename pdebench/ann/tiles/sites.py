"""Where the constraints are held on a tiling. Between tiles, an unknown and its lower derivatives are matched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.terrain import polynomials
from pdebench.ann.tiles.tiling import NUDGE, Piece, Tile, members
from pdebench.ann.tiles.tree import Numbers
from pdebench.geometry.box import Seam
from pdebench.problem.structure import pure
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array

_POINTS_PER_UNIT = 1.8  # inside a tile: with fewer, its layer swings between them
_SMOOTH = 0.5  # the share of the local units that vary all over a tile, as the plain ones do
_SEAM_STRIDE = 3  # one point of a seam in so many holds the equations too
_SPARE = 2  # times the points that a cut piece would need to have drawn, if they were even
_FACE_DENSITY = 1.2  # points for each polynomial on a face, from each of its two tiles
_LEAST_FILL = 0.02  # of its box: a thinner piece relies on the points beside its boundary
_CLOUD = 4  # points for each local unit
# A residual that the units leave varies about this fast: times the degree over the radius, and over a chart's length.
_PLAIN_WAVE, _LOCAL_WAVE = 0.3, 2.0


@dataclass(frozen=True, eq=False)
class Site:
    points: Array
    owners: Numbers  # the tile of each
    members: dict[int, Numbers]  # by tile: its points
    wavenumbers: Array  # of the points' shape


Sides = Sequence[tuple[Expr, Site]]
"""One constraint: the sum of these formulas is 0, point by point."""


class Sites:
    def __init__(self, layers: Layers, seed: int) -> None:
        self.layers, self.tiling, self.terrain, self.seed = layers, layers.tiling, layers.tiling.terrain, seed
        self.problem, self.shape = self.terrain.problem, self.terrain.materials.shape
        self._rims = {p: self.terrain.rim(p, self.tiling.tree, seed) for p in self.terrain.surfaces}
        self._seams = {d: self._seam(d) for d in self.terrain.space}
        # Each tile also takes some points of its seams: they reach into the cusps that its others miss.
        on_seams = [
            (s.points[k::_SEAM_STRIDE], s.owners[k::_SEAM_STRIDE])
            for pair in self._seams.values()
            for k, s in enumerate(pair)
        ]
        inside = np.concatenate([*self._inside(), *self._beside_rims()])
        self.inner = self.site(*map(np.concatenate, zip((inside, self.tiling.owners(inside)), *on_seams, strict=True)))

    def constraints(self) -> list[Sides]:
        equations: list[Sides] = [[(equation.expanded, self.inner)] for equation in self.problem.equations]
        return [*equations, *self._conditions(), *self._contacts(), *self._wraps(), *self._joins(), *self._pins()]

    def site(self, points: Array, owners: Numbers | None = None) -> Site:
        owners = self.tiling.owners(points) if owners is None else owners
        by_tile, wavenumbers = (
            members(owners),
            _PLAIN_WAVE * self.tiling.degrees[owners, None] / self.tiling.radii[owners],
        )
        for i, own in by_tile.items():
            for chart in self.tiling.tiles[i].charts:
                wavenumbers[own] = np.maximum(wavenumbers[own], _LOCAL_WAVE / chart.lengths(points[own])[:, None])
        return Site(points, owners, by_tile, wavenumbers)

    def _of(self, piece: Piece, points: Array) -> Array:
        """Those that lie in it."""
        points = points[((points >= piece.lo) & (points <= piece.hi))[:, self.terrain.space].all(axis=1)]
        return np.asarray(points[self.shape.inside(points) & (self.terrain.materials.owners(points) == piece.material)])

    def _inside(self) -> Iterator[Array]:
        terrain = self.terrain
        for i, tile in enumerate(self.tiling.tiles):
            width = tile.width
            units = width + _SMOOTH * sum(chart.units(width) for chart in tile.charts)
            for piece in tile.pieces:
                fill = max(piece.volume / (piece.hi - piece.lo)[terrain.space].prod(), _LEAST_FILL)
                wanted = int(_POINTS_PER_UNIT * units * np.sqrt(piece.volume / tile.pieces[0].volume))
                drawn = terrain.in_box(piece.lo, piece.hi, int(_SPARE * wanted / min(fill, 1)), self.seed + i)
                yield self._of(piece, drawn)[:wanted]
                for chart in tile.charts:
                    yield self._of(piece, terrain.cloud(chart, width, self.seed))[: _CLOUD * chart.units(width)]

    def _beside_rims(self) -> Iterator[Array]:
        """The points of a box crowd toward its faces, but not toward a boundary that cuts it."""
        for part, rim in ((part, rim[::2]) for part, rim in self._rims.items() if not part.face):
            depths = 1 / self.site(rim).wavenumbers[:, self.terrain.space].max(axis=1, keepdims=True)
            steps = depths * np.random.default_rng(self.seed).random(depths.shape) ** 3 * part.normals(rim)
            points = np.concatenate([rim - steps, rim + steps][: 1 + part.is_interface])
            yield points[self.shape.inside(points)]

    def _conditions(self) -> Iterator[Sides]:
        for part in self.problem.parts:
            site = self.site(self._rims[part])
            yield from ([(condition.expanded, site)] for condition in self.problem.conditions_on(part))

    @property
    def _nudge(self) -> float:
        return NUDGE * float(np.ptp(self.shape.corners, axis=0)[self.terrain.space].min())

    def _contacts(self) -> Iterator[Sides]:
        for contact in dict.fromkeys(c.region for c in self.problem.contacts):
            sites = [self.site(side.project(self._rims[contact.surface])) for _, side in contact.sides]
            yield from (_jump(c.expanded, sites) for c in self.problem.contacts if c.region is contact)

    def _wraps(self) -> Iterator[Sides]:
        for seam in dict.fromkeys(c.region for c in self.problem.interfaces if c.region.wraps):
            ends = [face for _, face in seam.sides]
            points = np.concatenate([self._rims[part] for part in self.problem.parts if part.face in ends])
            sites = [self.site(face.project(points)) for face in ends]
            yield from (_jump(c.expanded, sites) for c in self.problem.interfaces if c.region == seam)

    def _joins(self) -> Iterator[Sides]:
        variables = fields_in(*(equation.expanded for equation in self.problem.equations))
        for (d, sites), m in product(self._seams.items(), range(self.layers.count)):
            order = max(sum(v.alpha[k] for k in self.terrain.space) for v in variables if v.unknown == m)
            if len(sites[0].points):
                yield from (_jump(pure(m, d, k, len(self.problem.axes)), sites) for k in range(order))

    def _seam(self, d: int) -> list[Site]:
        """Where two tiles of one material meet across axis d: seen from below, and from above."""
        tiling, count = self.tiling, len(self.problem.axes)
        faces = [face for i, tile in enumerate(tiling.tiles) for face in self._on_faces(tile, d, self.seed + i)]
        points, step = np.concatenate([np.empty((0, count)), *faces]), self._nudge * np.eye(count)[d]
        points = points[self.shape.inside(points - step) & self.shape.inside(points + step)]
        below, above = tiling.owners(points - step), tiling.owners(points + step)
        is_seam = (below != above) & (tiling.materials[below] == tiling.materials[above])
        return [self.site(points[is_seam], owners[is_seam]) for owners in (below, above)]

    def _on_faces(self, tile: Tile, d: int, seed: int) -> Iterator[Array]:
        """Of its leaves, across axis d."""
        terrain, tree = self.terrain, self.tiling.tree
        units = tile.width + sum(chart.units(tile.width) for chart in tile.charts)
        count = int(_FACE_DENSITY * polynomials(tile.degree, len(terrain.space) - 1) * units / tile.width)
        for piece, upper in product(tile.pieces, (False, True)):
            position, across = (tree.hi if upper else tree.lo)[piece.leaf, d], np.arange(len(piece.lo)) == d
            if piece.lo[d] <= position <= piece.hi[d]:
                lo, hi = (np.where(across, position, corner) for corner in (piece.lo, piece.hi))
                yield terrain.in_box(lo, hi, count, seed)
                for chart in tile.charts:
                    cloud = terrain.cloud(chart, tile.width, seed)
                    feet = chart.beside(cloud, np.where(across, position, cloud))
                    yield feet[((feet >= lo) & (feet <= hi))[:, terrain.space].all(axis=1)]

    def _pins(self) -> Iterator[Sides]:
        """A floating unknown is 0 at one point. The gauge shifts it later."""
        gauge, seen = self.problem.gauge, self.tiling.tiles[0].pieces[0].seen
        middle = seen[np.linalg.norm(seen - self.tiling.centres[0], axis=1).argmin()]
        for m in gauge.instant if self.problem.evolution else gauge.floating:
            yield [(self.terrain.ansatz.values[m], self.site(middle[None]))]


def _jump(formula: Expr, sites: Sequence[Site]) -> Sides:
    return [(sign * formula, site) for sign, site in zip(Seam.SIGNS, sites, strict=True)]

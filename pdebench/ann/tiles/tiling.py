"""The tiles: what each leaf of a tree holds of each material. A sliver joins its neighbour."""

from dataclasses import dataclass

import numpy as np

from pdebench.ann.shapes.charts import Chart
from pdebench.ann.tiles.numbering import Numbering
from pdebench.ann.tiles.terrain import Terrain, polynomials
from pdebench.ann.tiles.tree import Numbers, Tree
from pdebench.geometry.box import lengths
from pdebench.geometry.points import nearest, tensor
from pdebench.symbolic.program import Array

NUDGE = 1e-10
"""Of the box: the step by which a point on a cut or a boundary is taken to one side of it."""

_PROBES = 9  # along each axis of a leaf
_MARGIN = 0.05  # of a leaf, round the points at which a piece was seen
_SLIVER, _LARGER = 0.2, 3  # a piece with a smaller share of its leaf joins a neighbour that is so many times its size
# Of a tile's size: how near a chart must be to lend it units, if it is the nearest and if not.
_NEAR, _NEARER = 1.0, 0.4


@dataclass(frozen=True)
class Piece:
    leaf: int
    material: int
    seen: Array  # some of its points, out to its rim
    lo: Array  # the corners of a box that holds it
    hi: Array
    volume: float


@dataclass(frozen=True)
class Tile:
    pieces: list[Piece]  # of one material, the largest first
    centre: Array
    radius: Array
    charts: list[Chart]  # whose units it takes
    degree: int
    width: int  # its plain units, for each unknown


class Tiling:
    def __init__(self, terrain: Terrain, tree: Tree) -> None:
        self.terrain, self.tree = terrain, tree
        self.rims = [terrain.rim(part, tree, 0) for part in terrain.surfaces]
        self.tiles = [self._tile(pieces) for pieces in self._joined(self._pieces())]
        self.centres, self.radii = np.array([(tile.centre, tile.radius) for tile in self.tiles]).swapaxes(0, 1)
        self.degrees = np.array([tile.degree for tile in self.tiles])
        self.materials = np.array([tile.pieces[0].material for tile in self.tiles])
        self.key = Numbering(self).key()  # from points to the numbers of their tiles

    def owners(self, points: Array) -> Numbers:
        return np.asarray(np.rint(self.key(points)[:, 0]), int)

    def _pieces(self) -> list[Piece]:
        terrain, tree, shape = self.terrain, self.tree, self.terrain.materials.shape
        line = (np.arange(_PROBES) + 0.5) / _PROBES
        unit = tensor([line if d in terrain.space else np.array([0.5]) for d in range(len(shape.box))])
        probes = np.concatenate([tree.lo[leaf] + (tree.hi - tree.lo)[leaf] * unit for leaf in tree.leaves])
        points = np.concatenate([probes, *self._beside_surfaces()])
        is_inside, is_probe = shape.inside(points), np.arange(len(points)) < len(probes)
        points, is_probe = points[is_inside], is_probe[is_inside]
        keys = tree.locate(points) * len(terrain.materials.shapes) + terrain.materials.owners(points)
        pieces = []
        for key, own in members(keys).items():
            leaf, material = divmod(key, len(terrain.materials.shapes))
            lo, hi, seen = tree.lo[leaf], tree.hi[leaf], points[own]
            margin = (_MARGIN + 0.5 / _PROBES * is_probe[own].any()) * (hi - lo)
            box = np.clip([seen.min(axis=0) - margin, seen.max(axis=0) + margin], lo, hi)
            volume = max(is_probe[own].sum(), 0.5) / len(unit) * (hi - lo)[terrain.space].prod()
            pieces.append(Piece(leaf, material, seen, box[0], box[1], float(volume)))
        return pieces

    def _beside_surfaces(self) -> list[Array]:
        """They show the pieces that are too thin for the probes."""
        found, step = [], NUDGE * lengths(self.terrain.problem.axes)[self.terrain.space].min()
        for part, points in zip(self.terrain.surfaces, self.rims, strict=True):
            found += [points - side * step * part.normals(points) for side in (1, -1)[: 1 + part.is_interface]]
        return found

    def _joined(self, pieces: list[Piece]) -> list[list[Piece]]:
        groups: list[list[Piece]] = []
        for piece in sorted(pieces, key=lambda piece: -piece.volume):
            leaf = (self.tree.hi - self.tree.lo)[piece.leaf, self.terrain.space].prod()
            host = self._host(piece, groups) if piece.volume < _SLIVER * leaf else None
            if host:
                host.append(piece)
            else:
                groups.append([piece])
        return groups

    def _host(self, sliver: Piece, groups: list[list[Piece]]) -> list[Piece] | None:
        """The much larger neighbour that is nearest to most of the sliver."""
        space = self.terrain.space
        hosts = [
            group
            for group in groups
            if group[0].material == sliver.material
            and group[0].volume > _LARGER * sliver.volume
            and ((group[0].lo <= sliver.hi) & (group[0].hi >= sliver.lo))[space].all()
        ]
        if not hosts:
            return None
        owners = np.repeat(np.arange(len(hosts)), [len(group[0].seen) for group in hosts])
        pool = np.concatenate([group[0].seen for group in hosts])
        return hosts[np.bincount(owners[nearest(sliver.seen[:, space], pool[:, space])]).argmax()]

    def _tile(self, pieces: list[Piece]) -> Tile:
        lo, hi = np.min([piece.lo for piece in pieces], axis=0), np.max([piece.hi for piece in pieces], axis=0)
        seen, size = np.concatenate([piece.seen for piece in pieces]), (hi - lo)[self.terrain.space].max()
        gaps = {chart: chart.lengths(seen).min() / size for chart in self.terrain.charts[pieces[0].material]}
        charts = [c for k, c in enumerate(sorted(gaps, key=gaps.__getitem__)) if gaps[c] < (_NEARER if k else _NEAR)]
        degree = int(self.tree.degrees[pieces[0].leaf])
        return Tile(pieces, (lo + hi) / 2, (hi - lo) / 2, charts, degree, polynomials(degree, len(self.terrain.space)))


def members(owners: Numbers) -> dict[int, Numbers]:
    """For each owner, the places at which it stands."""
    order = np.argsort(owners, kind="stable")
    numbers, firsts = np.unique(owners[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, firsts[1:]), strict=False))

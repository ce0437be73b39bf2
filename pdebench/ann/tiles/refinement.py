"""Which tiles are halved: at first for the data's sake, and then where the residual is large."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.terrain import Terrain, polynomials
from pdebench.ann.tiles.tiling import Tile
from pdebench.ann.tiles.tree import Tree
from pdebench.geometry.regions import Flags
from pdebench.symbolic.program import Array

_LONG, _MOST_FOR_ASPECT = 1.9, 12  # a leaf so many times as long as wide is halved, while there are fewer leaves
_MOST_CHARTS, _SMALLEST = 1, 0.05  # in one leaf, unless it is smaller than this share of the region
_GAPS = 1.2  # times the degree: the gaps of a feature's or a wave's spacing that one leaf may span
_MOST_FIRST = {2: 150, 3: 100}  # leaves, by dimension: data that need more are found by the residual
_LEAPS = 15.0, 10, 7, 5, 3.5, 2.5  # by which the worst residual is to fall: the first for which there is time
_MARGIN = 1.5  # below that, for the tiles that change
_GAINS = 1.01, 4.0  # for each degree: the least and the most that are believed
_ORDER, _MINOR = 4, 0.1  # an axis along which a derivative of this order is so much smaller is not cut


class _Degrees(NamedTuple):
    first: int
    stride: int  # the most by which a tile's rises at once: its cost then grows as much as by halving it
    halved: int  # up to which that of a halved tile rises too
    top: int


_DEGREES = {2: _Degrees(9, 4, 12, 18), 3: _Degrees(6, 3, 8, 13)}  # by dimension


def first_tree(terrain: Terrain) -> Tree:
    degree = _DEGREES[len(terrain.space)].first
    tree = Tree.whole(terrain.materials.shape.corners[0], terrain.materials.shape.corners[1], degree)
    while len(tree.leaves) < _MOST_FIRST[len(terrain.space)]:
        wanted = (_for_geometry(terrain, tree) | _for_data(terrain, tree, degree)) & (tree.along < 0)[:, None]
        wanted[:, [d for d in range(wanted.shape[1]) if d not in terrain.space]] = False
        if not wanted.any():
            break
        tree = tree.halved(wanted, terrain.marks)
    return tree


def _for_geometry(terrain: Terrain, tree: Tree) -> Flags:
    """Long leaves, and those with several charts, are cut across their longest axis."""
    sizes, space = tree.hi - tree.lo, terrain.space
    longest, shortest = sizes[:, space].max(axis=1), sizes[:, space].min(axis=1)
    is_long = (longest > _LONG * shortest) & (len(tree.leaves) < _MOST_FOR_ASPECT)
    centres = np.array([chart.centre for own in terrain.charts for chart in own]).reshape(-1, sizes.shape[1])
    held = np.bincount(tree.locate(np.unique(centres, axis=0)), minlength=len(sizes))
    is_crowded = (held > _MOST_CHARTS) & (longest > _SMALLEST * longest[0])
    return np.asarray((is_long | is_crowded)[:, None] & (sizes == longest[:, None]))


def _for_data(terrain: Terrain, tree: Tree, degree: int) -> Flags:
    problem, gaps = terrain.problem, (tree.hi - tree.lo) / (_GAPS * degree)
    wanted = gaps * np.maximum(problem.wavenumbers or 0.0, problem.modes.wavenumbers) > 1
    for feature in problem.features:
        meets = np.asarray(((tree.lo < feature.hi) & (tree.hi > feature.lo))[:, terrain.space].all(axis=1))
        wanted |= meets[:, None] & (gaps > feature.spacing)
    return np.asarray(wanted)


class Refinement:
    """Each tile is to come below the worst residual by a set factor: by a higher degree if that is cheap."""

    def __init__(self) -> None:
        # By leaf and material: the last degree and residual.
        self._raised: dict[tuple[int, int], tuple[int, float]] = {}

    def __call__(self, layers: Layers, theta: Array, residuals: Array, growth: float = np.inf) -> Tree:
        """`residuals` are by tile, and `theta` holds some weights in its rows.

        There is time for `growth` times as many units.
        """
        tiling, worst = layers.tiling, residuals.max()
        failing = np.flatnonzero(residuals >= worst / _LEAPS[0]).tolist()
        gains = {i: self._gain(tiling.tiles[i], residuals[i]) for i in failing}
        for leap in _LEAPS:
            tree = _refined(layers, theta, residuals / (worst / leap), gains)
            if _units(tree, tiling.terrain) <= growth * _units(tiling.tree, tiling.terrain):
                break
        return tree

    def _gain(self, tile: Tile, residual: float) -> float:
        """For each further degree: as the last ones gained, or else as all did since a residual of 1."""
        key = tile.pieces[0].leaf, tile.pieces[0].material
        degree, before = self._raised.get(key, (0, 1.0))
        self._raised[key] = tile.degree, residual
        return float(np.clip(np.nan_to_num((before / residual) ** (1 / max(1, tile.degree - degree))), *_GAINS))


def _units(tree: Tree, terrain: Terrain) -> int:
    return sum(polynomials(degree, len(terrain.space)) for degree in tree.degrees[tree.leaves].tolist())


def _refined(layers: Layers, theta: Array, excess: Array, gains: Mapping[int, float]) -> Tree:
    """So that each tile's residual falls by its `excess`, where a further degree gives its gain."""
    tiling, tree, degrees = layers.tiling, layers.tiling.tree, _DEGREES[len(layers.tiling.terrain.space)]
    wanted, raised = np.zeros(tree.lo.shape, bool), tree.degrees.copy()
    for i in (i for i in gains if excess[i] >= 1):
        tile, leaves = tiling.tiles[i], [piece.leaf for piece in tiling.tiles[i].pieces]
        more = np.ceil(np.log(_MARGIN * excess[i]) / np.log(gains[i]))
        if more <= degrees.stride and tile.degree + more <= degrees.top:
            raised[leaves] = np.maximum(raised[leaves], tile.degree + more)
        else:
            sizes = (tree.hi - tree.lo)[leaves]
            is_large = sizes > np.minimum(tile.radius, sizes.max(axis=0) / 2)  # which one of them always is
            wanted[leaves] |= _rough_axes(layers, theta, i) & is_large
            raised[leaves] = np.maximum(raised[leaves], min(tile.degree + 1, degrees.halved))
    return replace(tree, degrees=raised).halved(wanted, tiling.terrain.marks)


def _rough_axes(layers: Layers, theta: Array, i: int) -> Flags:
    """Along a boundary layer there is no need to cut. Round a chart, tiles stay about square."""
    tile, terrain = layers.tiling.tiles[i], layers.tiling.terrain
    roughness = (tile.radius * layers.in_space) ** _ORDER
    if not tile.charts:
        betas = [tuple(row) for row in (_ORDER * np.eye(len(roughness), dtype=int)).tolist()]
        columns = layers.columns(i, tile.pieces[0].seen[:: 1 + len(tile.pieces[0].seen) // tile.width], betas)
        by_unknown = [
            np.abs(columns[m] @ theta[:, own].T).mean(axis=(1, 2)) / terrain.sizes[m]
            for m, own in enumerate(layers.slices[i])
            if m not in terrain.multipliers
        ]
        roughness *= np.max(by_unknown, axis=0)
    if len(terrain.space) > 2:  # eight tiles for one would cost sixty times as much
        return np.asarray(np.arange(len(roughness)) == roughness.argmax())
    return np.asarray((roughness >= _MINOR * roughness.max()) & layers.in_space)

"""From one tiling to the next."""

import numpy as np

from pdebench.ann.shapes.boxes import as_shape
from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.refinement import Refinement, first_tree
from pdebench.ann.tiles.terrain import Terrain
from pdebench.ann.tiles.tiling import Tiling
from pdebench.ann.tiles.tree import Tree
from tests.helpers import problem

HORNED = "not disc(0.4, -0.4, 0.4)"


def test_a_tile_with_a_long_sliver_is_halved():
    """The hole touches two cuts, and leaves a horn that joins the leaf beside it."""
    plate = problem("{x: [-1, 1], y: [-1, 1]}", "laplace(u) = 1", ["u = 0 on boundary"], region=HORNED)
    terrain, tree = Terrain(plate), Tree.whole(-np.ones(2), np.ones(2), 18)
    for _ in range(2):
        tree = tree.halved(np.ones(tree.lo.shape, bool), terrain.marks)
    layers = Layers(Tiling(terrain, tree), 0)
    is_long = (layers.tiling.radii == 0.5).any(axis=1)
    assert is_long.any()
    refined = Refinement()(layers, np.ones((1, layers.size)), is_long + 1e-9)
    assert len(refined.leaves) > len(tree.leaves)


def test_fewer_tiles_are_refined_where_time_is_short():
    terrain = Terrain(as_shape(problem("{x: [0, 8], y: [0, 1]}", "laplace(u) = 1", ["u = 0 on boundary"])))
    layers = Layers(Tiling(terrain, first_tree(terrain)), 0)
    residuals = np.where(np.arange(len(layers.networks)) == 0, 1e-6, 2e-7)
    free, short = (Refinement()(layers, np.ones((1, layers.size)), residuals, growth) for growth in (np.inf, 1.1))
    assert [np.count_nonzero(tree.degrees > 9) for tree in (free, short)] == [len(residuals), 1]

"""The size of a change of the weights: its values at some points inside."""

import numpy as np

from pdebench.ann.tiles.rows import Rows
from pdebench.ann.tiles.sites import Sites
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_STRIDE = 3  # one point in so many is enough
_DEEP = 40  # a wavenumber times the tile's radius: nearer to a corner, rows count too little to settle the values


class Probes:
    def __init__(self, sites: Sites, goal: Goal) -> None:
        terrain, inner = sites.terrain, sites.inner
        is_clear = (inner.wavenumbers * sites.tiling.radii[inner.owners])[:, terrain.space].max(axis=1) < _DEEP
        site = sites.site(inner.points[is_clear][::_STRIDE], inner.owners[is_clear][::_STRIDE])
        self._rows = Rows(sites.layers, [[(u, site)] for u in terrain.ansatz.values], goal)

    def __call__(self, changes: Array, sizes: Array) -> Array:
        """From weights in rows to shares of each unknown's size, of shape (rows, unknowns, points)."""
        return np.asarray(self._rows.jets(changes).reshape(len(changes), len(sizes), -1) / sizes[:, None])

"""The number of each point's tile, as formulas, so that a saved solution finds it in the same way."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pdebench.forms.combining import Formulas
from pdebench.forms.form import Form
from pdebench.geometry.levels import TOUCH
from pdebench.symbolic.expression import ZERO, Expr, add, call, const, coord, step, substitute, where

if TYPE_CHECKING:
    from pdebench.ann.tiles.tiling import Tiling

_ON_CUT = 3  # points of the boundary: with so many on a cut, it runs along it
_TOUCHING = 1.05  # times the distance of their centres at which two boxes would just meet


class Numbering:
    def __init__(self, tiling: Tiling) -> None:
        self.tiling, self.tree, self.terrain = tiling, tiling.tree, tiling.terrain
        self._numbers = {(p.leaf, p.material): i for i, tile in enumerate(tiling.tiles) for p in tile.pieces}
        self._rim = np.concatenate(tiling.rims)

    def key(self) -> Form:
        numbers = [self._in(0, material) for material in range(len(self.terrain.materials.shapes))]
        return self.terrain.materials.joined([Formulas((ZERO if own is None else own,)) for own in numbers])

    def _in(self, box: int, material: int) -> Expr | None:
        """None if the material does not touch the box."""
        if self.tree.along[box] < 0:
            number = self._numbers.get((box, material))
            return self._beside(box, material) if number is None else const(number)
        below, above = (self._in(int(self.tree.lower[box]) + k, material) for k in (0, 1))
        if below is None or above is None:
            return above if below is None else below
        return where(self._is_above(box, material), above, below)

    def _is_above(self, box: int, material: int) -> Expr:
        """A boundary that runs along the cut belongs to the side on which the material lies."""
        d, shape = int(self.tree.along[box]), self.terrain.materials.shapes[material]
        cut, gap = float(self.tree.hi[self.tree.lower[box], d]), 2 * TOUCH * self.terrain.problem.axes[d].length
        if np.count_nonzero(np.abs(self._rim[:, d] - cut) < gap) < _ON_CUT:
            return step(coord(d) - cut)
        below, above = (substitute(shape.test, {coord(d): const(x)}) for x in (cut - gap, cut + gap))
        return step(coord(d) - cut + gap * (above - below))

    def _beside(self, leaf: int, material: int) -> Expr | None:
        """For a leaf that holds at most a speck of the material: the tile whose box a point is least outside."""
        tiling, space, lo, hi = self.tiling, self.terrain.space, self.tree.lo[leaf], self.tree.hi[leaf]
        touches = np.abs(tiling.centres - (lo + hi) / 2) < _TOUCHING * (tiling.radii + (hi - lo) / 2)
        found, least = None, ZERO
        for i in np.flatnonzero(touches[:, space].all(axis=1) & (tiling.materials == material)).tolist():
            gaps = [call("abs", coord(d) - float(tiling.centres[i, d])) - float(tiling.radii[i, d]) for d in space]
            gap = add(*(own + call("abs", own) for own in gaps))
            if found is None:
                found, least = const(i), gap
            else:
                found, least = where(step(least - gap), const(i), found), where(step(least - gap), gap, least)
        return found

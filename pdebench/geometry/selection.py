"""Selectors: tests that pick points of a boundary.

A test cannot be trusted at the very points where it changes. So a selector looks a short step to either side: it is
a formula in twice the coordinates, those of the point inside and then those of the point outside.
"""

from collections.abc import Sequence

import numpy as np

from pdebench.geometry.box import Face
from pdebench.geometry.figures import any_of
from pdebench.geometry.levels import TOUCH, Levels
from pdebench.geometry.regions import Flags
from pdebench.geometry.shape import compiled, plane_of
from pdebench.symbolic.expression import Expr, coord, step, substitute
from pdebench.symbolic.program import Array


def _outside(test: Expr, dimension: int) -> Expr:
    return substitute(test, {coord(d): coord(dimension + d) for d in range(dimension)})


def rim_of(test: Expr, dimension: int) -> Expr:
    """The boundary that a shape makes: its test changes across it."""
    return (test - _outside(test, dimension)) ** 2


def on_face(face: Face) -> Expr:
    return rim_of(step(plane_of(face)), len(face.box))


def within(test: Expr, dimension: int, closed: bool) -> Expr:
    """The boundary on which a test holds; if `closed`, also that at which it changes."""
    return any_of(test, _outside(test, dimension)) if closed else test * _outside(test, dimension)


def either_side(levels: Levels, points: Array, chosen: int | Sequence[int] | Array = 0) -> tuple[Array, Array]:
    """For points on the chosen levels: those a short step to the negative side, and to the positive side."""
    steps = TOUCH * levels.linearised(points)[1][np.arange(len(points)), np.asarray(chosen, int)] * levels.lengths
    return points - steps, points + steps


def selected(selectors: Sequence[Expr], inner: Array, outer: Array) -> Flags:
    """Of shape (points, selectors)."""
    return np.asarray(compiled(*selectors).at(np.hstack([inner, outer])).T != 0)

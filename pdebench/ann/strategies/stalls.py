"""Telling a layer that singular corners hold back from one that is merely too narrow."""

import numpy as np

from pdebench.ann.strategies.ranges import LayerFit
from pdebench.geometry.box import lengths, space_axes
from pdebench.geometry.points import tensor
from pdebench.geometry.regions import Flags
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

_LEAST_WIDTH = 150  # narrower layers gain unevenly on smooth solutions too
_SPECTRAL = 12  # once a layer holds a smooth solution, each doubling gains more than this
_SPECTRAL_IN_SOLID = 3  # where a doubling adds fewer degrees
_STANDING = 1.5  # on a shape, a gain below this is evidence enough: corners are the rule there
_REACH = 0.1  # of the box, round a corner
_GATHERED, _MOSTLY = 1.9, 0.7  # the share of the squared residual there: times that of the points, or of all


def is_held_at_corners(layer: LayerFit, gain: float) -> bool:
    """`gain` is the factor by which its residual lies below that of the layer before."""
    is_solid = len(space_axes(layer.fresh.ansatz.problem.axes)) > 2
    if layer.width < _LEAST_WIDTH or gain >= (_SPECTRAL_IN_SOLID if is_solid else _SPECTRAL):
        return False
    problem, points = layer.fresh.ansatz.problem, np.concatenate(layer.fresh.points)
    if not problem.is_box and gain < _STANDING:
        return True
    squares = layer.fresh.residual(layer.fit.model)[: len(points)].cpu().numpy() ** 2
    is_near = _near_corners(problem, points)
    return bool(squares[is_near].sum() > min(_GATHERED * is_near.mean(), _MOSTLY) * squares.sum())


def _near_corners(problem: Problem, points: Array) -> Flags:
    """In a solid, near its edges: within reach of two of its surfaces."""
    space, scale = space_axes(problem.axes), lengths(problem.axes)
    if len(space) > 2:
        from pdebench.geometry.shape import Shape  # which smooth problems on boxes never load

        distances = (problem.shape or Shape(problem.axes)).levels.linearised(points)[0]
        return np.asarray((np.abs(distances) < _REACH / 2).sum(axis=1) > 1)
    if problem.outline:
        corners = np.array([corner.point for corner in problem.outline.corners])
    else:
        corners = tensor([np.array([axis.lo, *axis.breaks, axis.hi]) for axis in problem.axes])
    return np.asarray(((np.abs(points[:, None] - corners) / scale)[:, :, space].max(axis=2) < _REACH).any(axis=1))

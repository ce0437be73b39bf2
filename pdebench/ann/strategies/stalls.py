"""Telling a layer that singular corners hold back from one that is merely too narrow."""

import numpy as np

from pdebench.ann.strategies.ranges import LayerFit
from pdebench.geometry.box import lengths, space_axes
from pdebench.geometry.points import tensor

_LEAST_WIDTH = 150  # narrower layers gain unevenly on smooth solutions too
_SPECTRAL = 12  # once a layer holds a smooth solution, each doubling gains more than this
_STANDING = 1.5  # on a shape, a gain below this is evidence enough: corners are the rule there
_REACH = 0.1  # of the box, round a corner
_GATHERED, _MOSTLY = 1.9, 0.7  # the share of the squared residual there: times that of the points, or of all


def is_held_at_corners(layer: LayerFit, gain: float) -> bool:
    """`gain` is the factor by which its residual lies below that of the layer before."""
    if layer.width < _LEAST_WIDTH or gain >= _SPECTRAL:
        return False
    problem, points = layer.fresh.ansatz.problem, np.concatenate(layer.fresh.points)
    if not problem.is_box and gain < _STANDING:
        return True
    if problem.outline:
        corners = np.array([corner.point for corner in problem.outline.corners])
    else:
        corners = tensor([np.array([axis.lo, *axis.breaks, axis.hi]) for axis in problem.axes])
    gaps = (np.abs(points[:, None] - corners) / lengths(problem.axes))[:, :, space_axes(problem.axes)].max(axis=2)
    squares = layer.fresh.residual(layer.fit.model).cpu().numpy() ** 2
    is_near = (gaps < _REACH).any(axis=1)
    return bool(squares[is_near].sum() > min(_GATHERED * is_near.mean(), _MOSTLY) * squares.sum())

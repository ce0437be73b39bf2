"""The coarsest lattice that sees every wall, hole and part of a shape, and every feature of the data."""

from dataclasses import dataclass

import numpy as np

from pdebench.fdm.cut.body import Body, Surface
from pdebench.geometry.box import lengths
from pdebench.geometry.levels import Levels
from pdebench.geometry.survey import THINNEST
from pdebench.problem.pieces import needed_spacing
from pdebench.symbolic.program import Array

_ASPECT = 8  # cells are square in a box up to this oblong. Past it, the axes are likely in unlike units.
_FEWEST, _COARSEST = 10, 4  # intervals along the longest axis: as a rule, and in many dimensions
_FIRST_CELLS = 10_000  # that those may make, so that finer grids can follow
_ACROSS = 3  # intervals across a wall, a hole or a part
_DATA_DENSITY = 2  # times the nodes that just see a feature or a wave
_RAYS = 24  # from each surface, along its normal
_DEPTHS = np.geomspace(THINNEST / 2, 1, 120)  # at which a ray is looked at, 13% apart


@dataclass(frozen=True)
class Need:
    intervals: Array  # by coordinate of space; not rounded
    point: Array  # on the narrowest surface


def need_of(body: Body) -> Need:
    problem, space = body.problem, body.space
    sizes = lengths(problem.axes)
    shares = np.maximum(sizes / sizes[space].max(), 1 / _ASPECT)
    widths = [_width(body, surface, sizes / shares) for surface in body.surfaces]
    spacings = [needed_spacing(problem, d, problem.axes[d].lo, problem.axes[d].hi) for d in space]
    fewest = np.clip(round(_FIRST_CELLS ** (1 / len(space))), _COARSEST, _FEWEST)
    for_shape = max(fewest, _ACROSS / min(widths)) * shares[space]
    narrowest = body.surfaces[int(np.argmin(widths))].part.middle
    return Need(np.maximum(for_shape, _DATA_DENSITY * sizes[space] / spacings), narrowest)


def _width(body: Body, surface: Surface, units: Array) -> float:
    """The least of its own breadth, the region's thickness behind it and, if it curves, that of the hole before it.

    Thicknesses are medians, since they fall to 0 at every corner and cusp.
    """
    part = surface.part
    points, normals, _ = part.sample(_RAYS)
    points = part.project(points)
    breadth = np.sort(np.ptp(np.vstack([part.seen, points]) / units, axis=0)[body.space])[1]
    directions = surface.outward * normals * units
    directions *= units / np.linalg.norm(directions, axis=1, keepdims=True)
    steps = _DEPTHS[:, None, None] * directions
    behind, before = ((points + sign * steps).reshape(-1, len(units)) for sign in (-1, 1))
    ends = [~body.shape.inside(behind)]
    if part.is_interface:
        ends.append(surface.outward * Levels([part.level], part.shape.box).values(behind)[:, 0] > 0)
    elif not np.allclose(normals, normals[0]):  # lines cannot miss a flat slit, however thin
        ends.append(body.shape.inside(before))
    depths = [np.where(end.reshape(len(_DEPTHS), -1), _DEPTHS[:, None], 1).min(axis=0) for end in ends]
    return max(THINNEST, min(float(breadth), *(float(np.median(depth)) for depth in depths)))

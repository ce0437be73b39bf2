"""The blind zones round a solution's jumps. The patches that touch a jump must lie inside, where no error is judged."""

import numpy as np
from numpy.typing import NDArray

from pdebench.fdm.patches.plane import Plane
from pdebench.fdm.patches.segments import Points
from pdebench.fdm.patches.tiling import Tiling
from pdebench.problem.corners import judged

Flags = NDArray[np.bool_]

_CORNERS = np.array([0, 1, 1j, 1 + 1j])
_MOST_RINGS = 8  # they reach far inside a zone from any patch
_MOST_LAYERS = 12  # likewise, each half as thick as the last
_DEPTH = 2  # thicknesses of the first layer that the zone holds: its wiggles then die before they leave it
_MIDDLES = np.array([0.5, 0.5 + 1j, 0.5j, 1 + 0.5j])  # of a patch's sides
_OFF_CENTRE = 0.4821  # of the duration: a time at which data are unlikely to switch


def _judged(plane: Plane, z: Points, time: float | None) -> Flags:
    points = np.stack(np.broadcast_arrays(*plane.layout.coordinates(z.ravel())), axis=1)
    if time is not None:
        points[:, plane.problem.time] = time
    return judged(plane.problem, points).reshape(z.shape)


def _has_jumps(plane: Plane) -> bool:
    return any(clash.jump for clash in plane.problem.clashes)


def are_judged(plane: Plane, tiling: Tiling, time: float | None) -> Flags:
    """By patch: whether any of it lies outside the zones at that time."""
    if not _has_jumps(plane):
        return np.ones(len(tiling), bool)
    return np.asarray(_judged(plane, tiling.map(_CORNERS)[0], time).any(axis=1))


def _junctions_of(tiling: Tiling, patches: Flags) -> Flags:
    return np.isin(np.arange(tiling.charts.junctions), tiling.junction[patches])


def at_jumps(plane: Plane, tiling: Tiling, time: float | None) -> Flags:
    """By junction: whether it lies in a zone."""
    return _junctions_of(tiling, ~_judged(plane, tiling.map(_CORNERS[:1])[0], time)[:, 0])


def graded_toward_jumps(plane: Plane, tiling: Tiling) -> Tiling:
    """With rings round the points at which the data jump at all times, and layers where they jump in an instant."""
    time = plane.problem.time
    some_time = None if time is None else plane.problem.axes[time].lo + _OFF_CENTRE * plane.problem.axes[time].length
    for _ in range(_MOST_RINGS if _has_jumps(plane) else 0):
        rings = at_jumps(plane, tiling, some_time) & _junctions_of(tiling, are_judged(plane, tiling, some_time))
        if not rings.any():
            break
        tiling = tiling.graded(rings.astype(int))
    for instant in plane.jump_times:
        tiling = _layered(plane, tiling, instant)
    return tiling


def _layered(plane: Plane, tiling: Tiling, time: float) -> Tiling:
    """A patch whose side on the boundary is in a zone is halved toward that side, until it lies deep inside."""
    for _ in range(_MOST_LAYERS):
        middles = tiling.map(_MIDDLES)[0]
        beyond = middles + _DEPTH * (middles[:, [1, 0, 3, 2]] - middles)
        is_thick = ~_judged(plane, middles, time) & _judged(plane, beyond, time)
        patches, sides = np.divmod(np.intersect1d(tiling.joints.free, np.flatnonzero(is_thick)), 4)
        if not len(patches):
            break
        marks = np.zeros((2, len(tiling)), bool)
        marks[1 - sides // 2, patches] = True
        tiling = tiling.halved(marks)
    return tiling

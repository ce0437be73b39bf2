"""The grid on which fields are saved and drawn."""

from __future__ import annotations

import numpy as np

from pdebench.geometry.coordinates import END_SLACK, Role
from pdebench.geometry.points import tensor
from pdebench.problem.family import spaced
from pdebench.problem.gauge import Fields
from pdebench.reading.loaded import LoadedProblem
from pdebench.solving.solution import masked
from pdebench.symbolic.program import Array

_VIEW_POINTS = {1: (801,), 2: (129, 129), 3: (65, 65, 3)}  # finer than a panel's eye, yet small on disk
_MANY_AXES, _COARSE_VIEW = 6, (33, 33, 3)  # from so many on, one value of a grid's solution takes up to a millisecond
_STRETCH = 16  # of a shape's view at most, between its counts of points across and up
_MOST_SWITCHES = 6  # that get a snapshot of their own: with the start and the end, two rows of panels
SLICES = _MOST_SWITCHES + 2  # at most, along one coordinate


def switch_times(problem: LoadedProblem) -> list[float]:
    """The times at which data jump or kink; of many, a few that are spread over them."""
    breaks = () if problem.time is None else problem.axes[problem.time].breaks
    return [breaks[round(i)] for i in np.linspace(0, len(breaks) - 1, min(len(breaks), _MOST_SWITCHES))]


def _with_switches(times: Array, switches: list[float]) -> Array:
    """They take the place of a middle snapshot, and of any time that differs from one by round-off."""
    if not switches:
        return times
    times = times if len(times) > SLICES else times[[0, -1]]
    is_apart = np.abs(times[:, None] - switches).min(axis=1) > END_SLACK * np.ptp(times)
    return np.union1d(times[is_apart], switches)


def view_lines(problem: LoadedProblem) -> list[Array]:
    """The grid on which fields are saved and drawn: a curve, a map, or a few slices or snapshots."""
    space, time, parameters = (
        [d for d, axis in enumerate(problem.axes) if axis.role is role]
        for role in (Role.SPACE, Role.TIME, Role.PARAMETER)
    )
    order = [*space[:2], *time, *parameters, *space[2:]]  # after a plane, the third gives the snapshots
    is_coarse = len(space) + len(time) >= _MANY_AXES
    counts = dict(zip(order, _COARSE_VIEW if is_coarse else _VIEW_POINTS[min(len(order), 3)], strict=False))
    if not problem.is_box and len(space) > 1:
        # Twice as fine, and with square cells as far as may be: holes are small, and are drawn to scale.
        stretch = np.clip(problem.axes[order[0]].length / problem.axes[order[1]].length, 1 / _STRETCH, _STRETCH) ** 0.5
        counts |= {d: round(2 * counts[d] * factor) for d, factor in zip(order, (stretch, 1 / stretch), strict=False)}
    lines = []
    for d, axis in enumerate(problem.axes):
        n = counts.get(d, 1)
        inside = n <= SLICES and not axis.is_time  # a slice on a face would show only the conditions
        lines.append(spaced(axis, n + 2)[1:-1] if inside else spaced(axis, n))
        if axis.is_time:
            lines[d] = _with_switches(lines[d], switch_times(problem))
    return lines


def on_view(fields: Fields, problem: LoadedProblem) -> Array:
    """Of shape (unknowns, *grid), and NaN outside the region."""
    lines = view_lines(problem)
    return masked(problem, fields)(tensor(lines)).T.reshape(-1, *map(len, lines))


def named_fields(problem: LoadedProblem, values: Array | None) -> dict[str, Array]:
    """The view's lines, and the values on them."""
    lines = dict(zip(problem.coordinates, view_lines(problem), strict=True))
    return lines if values is None else lines | dict(zip(problem.unknowns, values, strict=True))

"""When the region is cut into tiles: for flow, for marching on a shape, and once one layer has become costly."""

from collections.abc import Iterator

import numpy as np

from pdebench.ann.fitting.elm import width_for
from pdebench.ann.strategies.localising import suits_local_units
from pdebench.ann.strategies.marching import may_be_smooth
from pdebench.ann.strategies.monitor import Monitor
from pdebench.ann.strategies.widening import Detour
from pdebench.errors import ProblemError
from pdebench.geometry.box import lengths, space_axes
from pdebench.problem.evolution import first_order
from pdebench.problem.model import Problem
from pdebench.problem.states import prescribed, start_of
from pdebench.problem.structure import multipliers, pure
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung

_COSTLY = {2: 700, 3: 2000}  # weights, by the dimension of space: one layer with more costs more than tiles do
_UNUSED = ("activation", "slope", "sampling", "device")


def detour(options: AnnOptions, monitor: Monitor) -> Detour | None:
    """None where tiles do not apply."""
    problem = monitor.problem
    space = space_axes(problem.axes)
    if (
        len(space) not in _COSTLY
        or problem.has_fronts
        or max(orders[d] for orders in problem.orders for d in space) < 2
    ):
        return None
    if any(axis.is_parameter for axis in problem.axes):
        return None
    if problem.evolution:
        applies = (not problem.is_box or bool(multipliers(problem))) and _has_initial_state(problem)
    else:
        applies = problem.time is None and (suits_local_units(problem) or bool(multipliers(problem)))
    return Detour(_COSTLY[len(space)], _rungs(options, monitor)) if applies else None


def comes_first(problem: Problem) -> bool:
    """Whether the data already show that one layer would stall."""
    if problem.evolution:
        return not may_be_smooth(problem)
    if not problem.is_box:
        waves = lengths(problem.axes) / 2 * np.maximum(problem.wavenumbers or 0.0, problem.modes.wavenumbers)
        if 2 * width_for(waves) > _COSTLY[len(waves)]:  # then local units and a wider layer to confirm it are too many
            return True
    return bool(multipliers(problem) and (problem.clashes or not problem.is_box))


def _has_initial_state(problem: Problem) -> bool:
    """Given outright; and the state itself, not some momentum, stays continuous where the data switch."""
    t, form = problem.time, first_order(problem)
    if t is None or (form and any(kept.depends_on(t) for kept in form.conserved)):
        return False
    given = prescribed(problem.conditions_on(start_of(problem)))
    state = [pure(m, t, k, len(problem.axes)) for m, orders in enumerate(problem.orders) for k in range(orders[t])]
    return bool(state) and all(u in given and not given[u].has_field for u in state)


def _rungs(options: AnnOptions, monitor: Monitor) -> Iterator[Rung]:
    from pdebench.ann.shapes.boxes import as_shape  # which smooth problems on boxes never load
    from pdebench.ann.tiles.ladder import TileLadder

    try:
        problem = as_shape(monitor.problem)
    except ProblemError:  # the data's curves cannot be traced; a box needs no outline, so its plain layer goes on
        return
    unused = [key for key in _UNUSED if key in options.given()]
    notes = [f"Tiles have no use for: {', '.join(unused)}."] if unused else []
    yield from TileLadder(problem, monitor, options.seed, notes).rungs()

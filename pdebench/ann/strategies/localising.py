"""When the fixed layer gets local units: on shapes, at clashes and features, and once a plain layer has stalled."""

from collections.abc import Callable, Iterator

import torch

from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.strategies.widening import Widening
from pdebench.errors import ProblemError
from pdebench.problem.model import Problem
from pdebench.problem.switches import find_breaks
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung


def plain_ansatz(problem: Problem, options: AnnOptions, scaled: bool, device: torch.device) -> Ansatz:
    """Without local units."""
    if problem.is_box:
        return Ansatz(problem, options.constraints == "exact", scaled, device)
    from pdebench.ann.shapes.ansatz import ShapedAnsatz  # which smooth problems on boxes never load

    return ShapedAnsatz(problem, options.constraints == "exact", scaled, device)


def suits_local_units(problem: Problem) -> bool:
    """Any shape; a box if it is steady, and has at most three axes or a feature."""
    if not problem.is_box:
        return True
    is_steady = not problem.evolution and problem.time is None
    is_elliptic = all(len(set(orders)) == 1 for orders in problem.orders) and max(map(max, problem.orders)) > 1
    is_located = len(problem.axes) <= 3 or bool(problem.features)
    return is_steady and is_elliptic and is_located and not problem.singular_faces


def needs_local_units(problem: Problem) -> bool:
    """Whether the data already show that a plain layer on the box would stall. On one axis, pieces see to all that."""
    if problem.is_box and len(problem.axes) == 1:
        return False
    return bool(
        not problem.is_box or problem.clashes or problem.features or problem.has_curves or _has_junctions(problem)
    )


def _has_junctions(problem: Problem) -> bool:
    """Whether the equations' data switch along several axes, as those of a rectangular inclusion do."""
    formulas = [equation.residual for equation in problem.equations]
    return sum(bool(axis.breaks and find_breaks(formulas, problem.axes, d)) for d, axis in enumerate(problem.axes)) > 1


def with_local_units(
    whole: Problem, device: torch.device, stalled: bool, widen: Callable[[Ansatz], Widening]
) -> Iterator[Rung]:
    """Units at holes and features. Corners may well be harmless, so they wait until a layer has `stalled`."""
    from pdebench.ann.shapes.ansatz import LocalAnsatz
    from pdebench.ann.shapes.boxes import as_shape
    from pdebench.ann.shapes.edges import has_edges

    try:
        problem = as_shape(whole)
    except ProblemError:  # the data's curves cannot be traced; a box needs no outline, so its plain layer goes on
        return
    patient = not whole.is_box  # on a box, the plain layer is waiting
    has_corners = bool(problem.outline and problem.outline.corners) or len(problem.axes) == 1
    is_singular = stalled or (has_corners and (problem.clashes or _has_junctions(problem)))
    has_corners |= has_edges(problem)
    if not (has_corners and is_singular):
        widening = widen(LocalAnsatz(problem, device, corners=False))
        yield from widening.rungs(patient, cornered=has_corners)
        if not widening.is_cornered:
            return
    yield from widen(LocalAnsatz(problem, device, corners=True)).rungs(patient)

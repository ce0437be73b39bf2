"""Fronts that stand still, move at the wrong speed, or should have opened. Rungs can agree on all three."""

import numpy as np

from pdebench.problem.characteristics import is_first_order
from pdebench.problem.conservation import conservation_law
from pdebench.problem.fronts import is_wave, may_have_fronts
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.states import initial_values, start_of
from pdebench.solving.audit.balance import worst_imbalance
from pdebench.solving.audit.entropy import worst_expansion
from pdebench.solving.audit.kruzhkov import kruzhkov_entropies
from pdebench.symbolic.program import Array


def front_fault(problem: Problem, fields: Fields, tolerances: Array) -> str | None:
    """A sentence on why the candidate is not the entropy solution to within mean errors of `tolerances`, or None."""
    # Without announced fronts, only a nonlinear first-order system can form them.
    if not (problem.has_fronts or (not problem.linear and may_have_fronts(problem) and is_first_order(problem))):
        return None
    law, initial = conservation_law(problem), initial_values(problem)
    with np.errstate(all="ignore"):
        if law and initial and (imbalance := worst_imbalance(problem, law, initial, fields, tolerances)):
            which = "The equation" if len(problem.equations) == 1 else f"Equation {imbalance.equation + 1}"
            return (
                f"{which} does not balance near {_named(problem, imbalance.point)}: "
                "a front there is frozen, or moves at the wrong speed."
            )
        entropies = kruzhkov_entropies(problem, law, initial) if law and initial else None
        if entropies and initial:
            forward = -start_of(problem).outward
            if imbalance := worst_imbalance(problem, entropies, initial, fields, tolerances, forward):
                return f"A jump near {_named(problem, imbalance.point)} creates entropy: it should open into a fan."
        if problem.linear or is_wave(problem) or (point := worst_expansion(problem, fields, tolerances)) is None:
            return None
    if is_first_order(problem):
        return f"The characteristics part at {_named(problem, point)}: the front there should open into a fan."
    return f"The jump at {_named(problem, point)} stays sharp, though the equation spreads it."


def _named(problem: Problem, point: Array) -> str:
    """To a hundredth of the box, which is as well as the point is known."""
    rounded = [round(x, 2 - int(np.log10(axis.length) // 1)) + 0.0 for axis, x in zip(problem.axes, point, strict=True)]
    return ", ".join(f"{name} = {x:g}" for name, x in zip(problem.coordinates, rounded, strict=True))

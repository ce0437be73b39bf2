"""Which evolutions on patches are solved in passes."""

from dataclasses import replace

from pdebench.fdm.patches.passes.diffusion import Diffusion
from pdebench.fdm.patches.passes.engine import Passes
from pdebench.fdm.patches.passes.stepping import Stepping
from pdebench.fdm.patches.passes.waves import Waves
from pdebench.fdm.patches.plane import Plane
from pdebench.solving.goal import Goal
from pdebench.symbolic.calculus import differentiate, insert, partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in


def passes(plane: Plane, goal: Goal) -> Passes | None:
    """For waves, flows, and linear diffusion. None for all else."""
    problem, form, rules = plane.problem, plane.form, plane.rules
    if problem.inverse or not form:
        return None
    if not replace(form, floating=(), multipliers=()).is_plain(len(problem.unknowns)):
        return None
    if form.multipliers or form.floating:
        return Stepping(plane, form, goal) if form.multipliers and not plane.velocities else None
    if set(rules.fluxes) <= set(plane.velocities.values()):
        return Waves(plane, form, goal)
    conditions = [condition for own in rules.conditions for condition in own.values()]
    formulas = [*(own.equation for own in form.governing), *rules.fluxes.values(), *conditions]
    is_calm = problem.linear and not (problem.modes.undamped or problem.modes.amplifies or plane.velocities)
    if not is_calm:
        return None
    if all(_is_steady(formula, form.time, len(form.components)) for formula in set(formulas)):
        return Diffusion(plane, form, goal)
    return Stepping(plane, form, goal)


def _is_steady(formula: Expr, time: int, components: int) -> bool:
    """Of a linear one: its coefficients never change, and its data only by jumps that are everywhere at once."""
    if not formula.depends_on(time):
        return True
    data = insert(formula, [ZERO] * components)
    return differentiate(data, time) is ZERO and not any(
        partial(formula, v).depends_on(time) for v in fields_in(formula)
    )

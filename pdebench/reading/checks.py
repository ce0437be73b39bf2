"""Whether a problem is well posed and within what is supported, judged from its structure."""

from collections.abc import Sequence

import numpy as np

from pdebench.errors import MissingCondition, ProblemError, SurplusCondition, located
from pdebench.geometry.box import faces, lengths, sample
from pdebench.geometry.regions import Region
from pdebench.problem.characteristics import is_first_order
from pdebench.problem.conservation import nonconservative_terms
from pdebench.problem.fronts import data_jump
from pdebench.problem.inflow import inflow
from pdebench.problem.model import Condition, Problem
from pdebench.problem.scaling import derivative_sizes
from pdebench.problem.states import initial_values, space_of, time_of
from pdebench.problem.structure import degree, inflow_side, multipliers, order_in
from pdebench.reading.derivatives import check_order
from pdebench.reading.growth import check_growth
from pdebench.reading.jumps import arbitrary_values
from pdebench.reading.statements import Periodic
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.printing import Text
from pdebench.symbolic.program import Array, evaluate


def check_equation_count(count: int, unknowns: Sequence[str], line: int | None) -> None:
    if count != len(unknowns):
        raise ProblemError(
            f"There are {count} equation(s) for {len(unknowns)} unknown(s): {', '.join(unknowns)}.",
            "Give one equation for each name under 'unknowns'.",
            line=line,
        )


def check_equations(problem: Problem) -> None:
    equations = problem.equations
    for equation in equations:
        with located(line=equation.line):
            if not equation.expanded.has_field:
                raise ProblemError(f"The equation '{equation.text}' holds no unknown.", "Check its terms.")
            check_order(max(v.order for v in fields_in(equation.expanded)))
    check_equation_count(len(equations), problem.unknowns, equations[0].line)  # in real parts, this time
    with located(line=equations[0].line):
        if degree(problem, 0) < 0:
            raise ProblemError("The equations do not determine every unknown.", "Let each appear in one of its own.")
        if not any(map(any, problem.orders)):
            raise ProblemError("There is no derivative: algebraic equations are not supported.", "Check the equation.")
        t = problem.time
        if t is not None and len(problem.axes) > 1 and max(orders[t] for orders in problem.orders) > 2:
            name = problem.coordinates[t]
            raise ProblemError(f"PDEs above second order in {name} are not supported.", "Rewrite it as a system.")


def check_conditions(problem: Problem, periodic: Sequence[Periodic], line: int | None) -> None:
    """`line` is that of the key `conditions`."""
    is_scalar = len({unknown.part_of or unknown.name for unknown in problem.dependents}) == 1
    for d, axis in enumerate(problem.axes):
        ends = faces(problem.axes, d)
        given = problem.conditions_on(*ends)
        for face in ends:
            _check_distinct(problem, face)
        if axis.periodic:
            _check_periodic(problem, d, [p for p in periodic if p.coordinate == axis.name], given)
            continue
        if not (problem.is_box or axis.is_time):
            continue  # the parts have been counted
        if _counted_by_waves(problem, d, line):
            continue
        _check_count(problem, d, line)
        if is_scalar and given:
            _check_placement(problem, d, given)
    for part in problem.parts:
        _check_distinct(problem, part)
    if problem.evolution and is_scalar and len(problem.axes) > 1:
        check_growth(problem, problem.evolution)
    if len(problem.unknowns) > 1 and problem.is_box and is_first_order(problem):
        _check_conservation_form(problem)


def _counted_by_waves(problem: Problem, d: int, line: int | None) -> bool:
    """A hyperbolic problem takes a condition for each wave that enters. False leaves the count to the order."""
    ends = faces(problem.axes, d)
    if not problem.evolution or d == problem.evolution.time or len(problem.conditions_on(*ends)) == degree(problem, d):
        return False
    for face in ends:
        if (waves := inflow(problem, face)) is None:
            return False
        given, at = problem.conditions_on(face), f"{face.coordinate.name} = {face.position:g}"
        counts = f"condition(s), one for each wave that enters there, but has {len(given)}."
        if len(given) < waves.least:
            cause = f"Missing condition: {at} takes {waves.least} {counts}"
            raise MissingCondition(cause, f"Add one at {at}.", line=line).on(problem, face)
        if len(given) > waves.most:
            remedy = "Remove one." + " A wall takes only the velocity across it." * (len(problem.unknowns) > 1)
            raise ProblemError(f"Surplus condition: {at} takes {waves.most} {counts}", remedy, line=given[-1].line)
    return True


def _check_conservation_form(problem: Problem) -> None:
    """A system's smooth solutions fit many conservation laws, whose jumps move at different speeds."""
    for equation in problem.equations:
        terms = nonconservative_terms(equation.residual)
        if terms and (initial := initial_values(problem)) and data_jump(problem, initial):
            names, time = problem.coordinates, time_of(problem)
            t, x = names[time], names[space_of(problem)[0]]
            raise ProblemError(
                f"The data jump, but '{equation.text}' is not in conservation form: an unknown multiplies "
                f"{Text(names, problem.unknowns)(terms[0])}, so the speed of the jump is not determined.",
                f"Write each equation as diff(U, {t}) + diff(F, {x}) = S for a conserved quantity U, as in "
                f"diff(h*u, {t}) + diff(h*u^2 + g*h^2/2, {x}) = 0 for the momentum of shallow water.",
                line=equation.line,
            )


def _check_count(problem: Problem, d: int, line: int | None) -> None:
    axis, (lower, upper) = problem.axes[d], faces(problem.axes, d)
    given, needed = problem.conditions_on(lower, upper), degree(problem, d)
    if axis.is_time and len(given) != needed and multipliers(problem):  # a whole velocity is given, though it is bound
        needed = sum(orders[d] for orders in problem.orders)
    counts = f"'{axis.name}' takes {needed} condition(s), the order of the equation in it, but has {len(given)}."
    if any(unknown.part_of for unknown in problem.dependents):
        counts += " A complex one counts as two."
    if len(given) > needed:
        raise SurplusCondition(f"Surplus condition: {counts}", "Remove one.", line=given[-1].line)
    if len(given) < needed:
        face = lower if axis.is_time or 2 * len(problem.conditions_on(lower)) < needed else upper
        remedy = f"Add one at {axis.name} = {face.position:g}."
        raise MissingCondition(f"Missing condition: {counts}", remedy, line=line).on(problem, face)


def _check_distinct(problem: Problem, face: Region) -> None:
    """On a face, no condition may be a combination of those before it."""
    conditions = problem.conditions_on(face)
    if len(conditions) < 2:
        return
    variables = fields_in(*(c.residual for c in conditions))
    values = arbitrary_values(variables, problem)
    sizes = derivative_sizes(variables, np.ones(len(problem.unknowns)), 1 / lengths(problem.axes))
    rows: list[Array] = []
    for c in conditions:
        slopes = evaluate([partial(c.residual, v) for v in variables], sample(problem.axes, 1), values)[0]
        row = np.nan_to_num(slopes * sizes)
        rows.append(row / (np.abs(row).max() or 1))
        if len(rows) > 1 and np.linalg.matrix_rank(np.array(rows)) < len(rows):
            raise ProblemError(
                f"Doubled condition: '{c.text}' fixes what is already fixed on that face.",
                "Remove it, or move it to the face that was meant.",
                line=c.line,
            )


def _check_periodic(problem: Problem, d: int, periodic: Sequence[Periodic], given: Sequence[Condition]) -> None:
    name = problem.axes[d].name
    if given:
        raise ProblemError(
            f"Surplus condition: '{name}' is periodic, and so takes no other such as '{given[0].text}'.",
            "Remove it. An axis that is periodic for some unknowns only is not supported.",
            line=given[0].line,
        )
    stated = {p.variable.unknown for p in periodic if not p.variable.order}
    for m, unknown in enumerate(problem.dependents):
        if m not in stated and problem.orders[m][d]:
            written = unknown.part_of or unknown.name
            raise ProblemError(
                f"Missing condition: '{name}' is periodic, but not stated to be so for the values of {written}.",
                f"Equate {written} at the two ends.",
                line=periodic[0].line,
            )


def _check_placement(problem: Problem, d: int, given: Sequence[Condition]) -> None:
    """For one unknown, whose conditions come in pairs if it is complex."""
    axis, parts = problem.axes[d], len(problem.unknowns)
    order = len(given) // parts
    for c in given:
        if max(order_in(c.residual, m, d) for m in range(parts)) >= order:
            raise ProblemError(
                f"Misplaced condition: '{c.text}' has as high a derivative in '{axis.name}' as the equation.",
                f"Use derivatives below order {order}.",
                line=c.line,
            )
    evolution = problem.evolution
    if len(problem.axes) == 1 or (evolution and evolution.time == d):
        return
    upper = len(problem.conditions_on(faces(problem.axes, d)[1])) // parts
    fewer = 2 * upper < order  # whether the upper end has fewer than the lower
    if axis.is_time:
        remedy = f"Put all at {axis.name} = {axis.lo:g}, or rename the coordinate if it is not time."
    elif abs(2 * upper - order) > 1:
        remedy = f"Share them between {axis.name} = {axis.lo:g} and {axis.name} = {axis.hi:g}."
    elif order % 2 and evolution and inflow_side(problem, d, *evolution) == fewer:
        remedy = f"Move one to where the flow enters, at {axis.name} = {axis.end(fewer):g}."
    else:
        return
    raise ProblemError(
        f"Misplaced condition: those on '{axis.name}' make the problem ill posed.", remedy, line=given[-1].line
    )

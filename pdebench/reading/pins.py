"""Conditions at one point or on a mean, each of which fixes the constant of a floating unknown."""

from collections.abc import Sequence
from dataclasses import replace

from pdebench.errors import NonlocalCondition, ProblemError, located
from pdebench.geometry.box import Point, lengths
from pdebench.problem.model import Constraint, Problem
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.statements import MEASURE, Statement
from pdebench.symbolic.calculus import is_linear, partial
from pdebench.symbolic.expression import ZERO, const, coord, fields_in, substitute
from pdebench.symbolic.printing import equated

_MEASURE_NODES = 64  # across each piece of a shape


def with_pins(problem: LoadedProblem, statements: Sequence[Statement], names: Sequence[str]) -> LoadedProblem:
    """`names` are those of the file's own unknowns."""
    pins, means, floating = [], {}, set(problem.gauge.floating)
    for statement in statements:
        variables, (text, latex) = fields_in(statement.residual), _written(statement, problem, names)
        with located(line=statement.line):
            is_value = len(variables) == 1 and not variables[0].order and is_linear(statement.residual)
            if not (is_value and variables[0].unknown in floating):
                raise _fixes_no_constant(text, statement.point)
            floating.remove(variables[0].unknown)
            if not statement.point:
                means[variables[0].unknown] = _mean(statement, problem)
            elif problem.interior.contains(statement.point.sample(1).points)[0]:
                residual = substitute(
                    statement.residual, {coord(d): const(x) for d, x in statement.point.fixed.items()}
                )
                pins.append(Constraint(residual, statement.point, text, latex, statement.line))
            else:
                raise ProblemError(f"The condition '{text}' is at a point outside the region.", "Move it.")
    return replace(problem, pins=tuple(pins), means=means)


def _written(statement: Statement, problem: Problem, names: Sequence[str]) -> tuple[str, str]:
    fixed = statement.point.fixed if statement.point else {}
    own = [d for d, axis in enumerate(problem.axes) if fixed and not axis.is_parameter]
    at = [const(fixed[d]) if d in fixed else coord(d) for d in own]
    return equated(statement.shown, problem.coordinates, names, at)


def _fixes_no_constant(text: str, point: Point | None) -> ProblemError:
    only = "can only give the value of an unknown whose constant the other conditions leave free."
    if point is None:
        return NonlocalCondition(f"The condition '{text}' is nonlocal, and so {only}", "Remove it.")
    if len(point.position) > 1:
        cause = f"The condition '{text}' is not on one face of the box but at a point, where it {only}"
        return ProblemError(cause, "Remove it, or put it on a face or 'on' a small shape.")
    ((d, x),) = point.fixed.items()
    axis = point.box[d]
    return ProblemError(
        f"The condition '{text}' is at {axis.name} = {x:.12g}, which is not an end of the domain. There it {only}",
        f"Put it at {axis.lo:.12g} or {axis.hi:.12g}, or change the domain.",
    )


def _mean(statement: Statement, problem: Problem) -> float:
    measure = float(lengths(problem.axes).prod())
    if problem.shape:
        from pdebench.geometry.quadrature import over_space  # which boxes never load

        measure = float(over_space(problem.shape, _MEASURE_NODES)[1].sum())
    residual = substitute(statement.residual, {MEASURE: const(measure)})
    (variable,) = fields_in(residual)
    mean = -substitute(residual, {variable: ZERO}) / partial(residual, variable)
    if mean.op != "const" or problem.time is not None:
        raise ProblemError(
            "A mean can be given only as a number, and in a steady problem.",
            "Give the value at a point, or leave the condition out: the mean is then 0.",
        )
    return float(mean.value)

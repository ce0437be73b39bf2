"""Conditions at one point, each of which fixes the constant of a floating unknown."""

from collections.abc import Sequence
from dataclasses import replace

from pdebench.errors import ProblemError
from pdebench.problem.model import Constraint
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.statements import Statement
from pdebench.symbolic.calculus import is_linear
from pdebench.symbolic.expression import const, coord, fields_in, substitute
from pdebench.symbolic.printing import Latex, Text


def with_pins(problem: LoadedProblem, statements: Sequence[Statement], names: Sequence[str]) -> LoadedProblem:
    """`names` are those of the file's own unknowns."""
    pins, floating = [], set(problem.gauge.floating)
    for statement in statements:
        assert statement.point
        point, variables = statement.point, fields_in(statement.residual)
        at = {coord(d): const(x) for d, x in point.fixed.items()}
        arguments, forms = [at.get(coord(d), coord(d)) for d in range(len(problem.axes))], []
        for printer in (Text(problem.coordinates, names), Latex(problem.coordinates, names)):
            write = replace(printer, arguments=f"({', '.join(map(printer, arguments))})")
            forms.append(" = ".join(map(write, statement.shown)))
        if len(variables) > 1 or variables[0].order or not is_linear(statement.residual):
            cause, remedy = "is at one point, where only a value can be given", "Write, for example, p(0, 0) = 0."
        elif not problem.interior.contains(point.sample(1).points)[0]:
            cause, remedy = "is at a point outside the region", "Move it."
        elif variables[0].unknown not in floating:
            cause = "is at one point, which can only fix a constant that the other conditions leave free. There is none"
            remedy = "Remove it, or put it on a face or 'on' a small shape."
        else:
            floating.remove(variables[0].unknown)
            pins.append(Constraint(substitute(statement.residual, at), point, forms[0], forms[1], statement.line))
            continue
        raise ProblemError(f"The condition '{forms[0]}' {cause}.", remedy, line=statement.line)
    return replace(problem, pins=tuple(pins))

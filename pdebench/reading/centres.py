"""The conditions that the centre of polar or spherical coordinates stands for."""

from collections.abc import Collection, Sequence

from pdebench.geometry.box import Box, Face, faces
from pdebench.problem.centres import regularity
from pdebench.problem.model import Problem
from pdebench.problem.structure import governing_equations
from pdebench.reading.parameters import Usage
from pdebench.reading.statements import Statement
from pdebench.symbolic.calculus import expand
from pdebench.symbolic.complex_parts import I
from pdebench.symbolic.expression import ONE, ZERO, Expr, fields_in, substitute


def at_centre(problem: Problem, face: Face) -> list[Statement]:
    """None, unless every unknown of second order has only one bounded solution there."""
    (d,), equations = face.fixed, governing_equations(problem)
    conditions = {m: regularity(equations[m], m, face) for m, orders in enumerate(problem.orders) if orders[d] == 2}
    found = [
        Statement(residual, (Expr("name", (), problem.unknowns[m]), ZERO), Usage(), None, face, is_centre=True)
        for m, residual in conditions.items()
        if residual
    ]
    return found if len(found) == len(conditions) else []


def ends_in_centre(box: Box, d: int, equations: Sequence[Statement], named: Collection[Face]) -> bool:
    """Whether a coordinate with conditions at one end only is a radius, and no time."""
    residuals = [expand(substitute(equation.residual, {I: ONE})) for equation in equations]
    return any(
        regularity(residual, m, face)
        for face in faces(box, d)
        if face not in named
        for residual in residuals
        for m in {v.unknown for v in fields_in(residual)}
    )

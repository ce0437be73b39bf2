"""Conditions on the parts of a region's boundary. Where those are the faces of a box, the problem stays a box's."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pdebench.errors import ProblemError, located
from pdebench.geometry.box import Box, Face, in_words, space_axes
from pdebench.geometry.parts import Part
from pdebench.geometry.survey import survey
from pdebench.problem.contacts import find_contacts, has_curved_flux
from pdebench.problem.model import Constraint, PartCondition
from pdebench.problem.structure import multipliers
from pdebench.reading.conditions import stated_on
from pdebench.reading.derivatives import check_order
from pdebench.reading.jumps import check_differentiated
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.normals import along_normal, with_normal
from pdebench.reading.parameters import Usage
from pdebench.reading.part_checks import check_parts
from pdebench.reading.selectors import REST, named_by, on_boundary, touches_nothing
from pdebench.reading.statements import Statement
from pdebench.symbolic.calculus import expand, insert
from pdebench.symbolic.expression import ONE, Expr, field, fields_in
from pdebench.symbolic.printing import equated


def values_from_exact(problem: LoadedProblem, exact: Sequence[Expr], line: int | None) -> list[Statement]:
    """Values on the whole boundary, and for a fourth order normal derivatives too. A pressure takes none."""
    space, statements = space_axes(problem.axes), []
    for m, orders in enumerate(problem.orders):
        for k in range(0 if m in multipliers(problem) else max(orders[d] for d in space) // 2):
            left = along_normal(field(m, [0] * len(problem.axes)), k, space)
            shown = Expr("name", (), problem.unknowns[m] + "_n" * k), Expr("name", (), "g")
            statements.append(Statement(left - insert(left, exact), shown, Usage(), line, on=(ONE, "boundary")))
    return statements


def with_boundary(
    problem: LoadedProblem,
    region: Expr,
    statements: Sequence[Statement],
    names: Sequence[str],
    lines: Sequence[int | None],
) -> LoadedProblem:
    """`names` are those of the file's own unknowns, and `lines` those of its keys `region` and `conditions`."""
    box = problem.axes
    selectors = [on_boundary(named_by(statement), statements, box) for statement in statements]
    rules = [(selector, s.residual) for selector, s in zip(selectors, statements, strict=True)]
    with located(line=lines[0]):
        shape, parts, outline = survey(box, region, rules, [equation.residual for equation in problem.equations])
    boundary = [part for part in parts if not part.is_interface]
    for k, statement in enumerate(statements):
        if not (statement.is_centre or any(part.selected[k] for part in boundary)):
            raise _touches_nothing(statement)
    named = {part.face for part in boundary}
    if None not in named and len(boundary) == len(shape.faces) and not has_curved_flux(problem):
        conditions = [
            _on_whole_face(statement, part.face, names)
            for k, statement in enumerate(statements)
            for part in boundary
            if part.selected[k] and part.face
        ]
        return replace(problem, conditions=(*problem.conditions, *conditions))
    problem = replace(
        problem,
        shape=shape,
        parts=tuple(boundary),
        outline=outline,
        equations=tuple(replace(equation, region=shape) for equation in problem.equations),
        conditions=tuple(replace(c, region=replace(c.region, within=shape)) for c in problem.conditions),
        part_conditions=tuple(
            _on_part(statement, part, names)
            for k, statement in enumerate(statements)
            for part in boundary
            if part.selected[k]
        ),
    )
    check_parts(problem, lines)
    return replace(problem, contacts=find_contacts(problem, [part for part in parts if part.is_interface]))


def _touches_nothing(statement: Statement) -> ProblemError:
    if face := statement.face:
        error = touches_nothing(f"The face {face.coordinate.name} = {face.position:g}", "condition")
        error.remedy = "The region does not reach it, or its axis is periodic. Put the condition 'on' a shape."
    else:
        error = touches_nothing(f"'{statement.on[1]}'", "condition")
        if statement.on[0] is REST:
            error.remedy = "The other conditions name all of it. Remove this one, or write 'on boundary'."
    return ProblemError(error.cause, error.remedy, line=statement.line)


def _on_whole_face(statement: Statement, face: Face, names: Sequence[str]) -> Constraint[Face]:
    with located(line=statement.line):
        condition = stated_on(face, statement, names)
    if statement.face:
        return condition
    text, latex = _written(statement, face.box, names, f"{face.coordinate.name} = {face.position:.10g}")
    return replace(condition, text=text, latex=latex)


def _on_part(statement: Statement, part: Part, names: Sequence[str]) -> PartCondition:
    box = part.shape.box
    if face := statement.face:
        condition = _on_whole_face(statement, face, names)
        return Constraint(condition.residual, part, condition.text, condition.latex, statement.line)
    text, latex = _written(statement, box, names, statement.on[1])
    with located(line=statement.line):
        check_differentiated(statement.usage.differentiated, box, None)
        residual = with_normal(expand(statement.residual), part.normal)
        if not residual.has_field:
            near = in_words(box, part.middle)
            raise ProblemError(f"The unknown drops out of the condition '{text}' near {near}.", "Check its terms.")
        check_order(max(v.order for v in fields_in(residual)))
    return Constraint(part.face.trace(residual) if part.face else residual, part, text, latex, statement.line)


def _written(statement: Statement, box: Box, names: Sequence[str], where: str) -> tuple[str, str]:
    text, latex = equated(statement.shown, [axis.name for axis in box], names)
    if not re.fullmatch(r"[\w =<>.,()+*/-]*", where):  # a page then shows the text
        return f"{text} on {where}", ""
    words = f"on {where}".replace("_", r"\_").replace(" ", r"\ ")
    return f"{text} on {where}", rf"{latex}\ \mathrm{{{words}}}"

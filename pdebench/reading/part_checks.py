"""Whether the conditions on a shape's parts make a well-posed problem."""

from collections.abc import Sequence

import numpy as np

from pdebench.errors import MissingCondition, ProblemError
from pdebench.geometry.box import faces, in_words, space_axes
from pdebench.geometry.islands import islands
from pdebench.geometry.levels import TOUCH
from pdebench.geometry.parts import Part
from pdebench.problem.characteristics import is_first_order
from pdebench.problem.contacts import has_curved_flux
from pdebench.problem.fronts import has_fronts, may_have_fronts
from pdebench.problem.model import PartCondition
from pdebench.problem.structure import degree
from pdebench.reading.jumps import arbitrary_values
from pdebench.reading.loaded import LoadedProblem
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import evaluate

_SAMPLES = 512  # of a part, at which it is checked


def check_parts(problem: LoadedProblem, lines: Sequence[int | None]) -> None:
    """`lines` are those of the keys `region` and `conditions`."""
    _check_counts(problem, lines[1])
    _check_periodic_ends(problem, lines[0])
    _check_islands(problem, lines[1])
    if has_curved_flux(problem) and max(map(max, problem.orders)) > 2:
        raise ProblemError(
            "Above second order, a coefficient inside a derivative may not jump across a curve.",
            "Write the equation as a system of second order, or smooth the jump with tanh.",
            line=problem.equations[0].line,
        )
    if has_fronts(problem) or (not problem.linear and may_have_fronts(problem) and is_first_order(problem)):
        raise ProblemError(
            "The solution may have shocks or free fronts, which are supported only on a box.",
            "Use a box with conditions on whole faces, or smooth the data and add diffusion.",
            line=problem.equations[0].line,
        )


def _check_periodic_ends(problem: LoadedProblem, line: int | None) -> None:
    for part in (part for part in problem.parts if part.face and part.face.coordinate.periodic):
        assert part.face
        (d,) = part.face.fixed
        opposite = next(face for face in faces(problem.axes, d) if face != part.face)
        points = opposite.project(np.vstack([part.sample(_SAMPLES).points, part.seen]))
        if not (is_met := problem.interior.contains(points)).all():
            raise ProblemError(
                f"'{opposite.coordinate.name}' is periodic, but the region differs at its two ends, near "
                f"{in_words(problem.axes, points[is_met.argmin()])}.",
                "Repeat a shape that crosses one end at the other.",
                line=line,
            )


def _check_islands(problem: LoadedProblem, line: int | None) -> None:
    """The gauge fixes one constant for the whole region, but each separate piece has its own."""
    everywhere = [*(e.expanded for e in problem.equations), *(c.residual for c in problem.conditions)]

    def free_on(*parts: Part) -> list[str]:
        residuals = [*everywhere, *(c.residual for c in problem.conditions_on(*parts))]
        anchored = {v.unknown for v in fields_in(*residuals) if not v.order}
        return [name for m, name in enumerate(problem.unknowns) if m not in anchored]

    groups = islands(problem.parts, problem.outline) if any(map(free_on, problem.parts)) else []
    for point, parts in groups if len(groups) > 1 else ():
        if free := free_on(*parts):
            raise ProblemError(
                f"The region falls into separate pieces, and nothing fixes the constant of {free[0]} on the one at "
                f"{in_words(problem.axes, point)}.",
                "Give it a value on some of that piece's boundary, or solve each piece as a problem of its own.",
                line=line,
            )


def _check_normal_order(problem: LoadedProblem, condition: PartCondition, order: int) -> None:
    """Along the boundary, any derivative will do."""
    highest = [v for v in fields_in(condition.residual) if v.order >= order]
    if not highest:
        return
    points, normals, _ = condition.region.sample(_SAMPLES)
    state = arbitrary_values(fields_in(condition.residual), problem)
    slopes = evaluate([partial(condition.residual, v) for v in highest], points, state)
    across = sum(c * (normals**v.alpha).prod(axis=1) for c, v in zip(slopes.T, highest, strict=True))
    if (np.abs(across) > TOUCH * np.abs(slopes).sum(axis=1)).any():
        raise ProblemError(
            f"Misplaced condition: '{condition.text}' has as high a derivative across the boundary as the equation.",
            f"Use derivatives below order {order}.",
            line=condition.line,
        )


def _check_counts(problem: LoadedProblem, line: int | None) -> None:
    """An elliptic operator of order 2k takes k conditions at each point of the boundary."""
    box, space = problem.axes, space_axes(problem.axes)
    orders = {degree(problem, d) for d in space}
    if len(orders) > 1 or min(orders) % 2 or not min(orders):
        raise ProblemError(
            "On a shape, or with conditions on part of a face, the equations must be of the same even order along "
            "every coordinate of space.",
            "Use a box with conditions on whole faces, or add diffusion.",
            line=problem.equations[0].line,
        )
    needed = min(orders) // 2
    for part in (part for part in problem.parts if not (part.face and part.face.coordinate.periodic)):
        given = problem.conditions_on(part)
        if len(given) == needed:
            for condition in given if len(problem.unknowns) == 1 else ():
                _check_normal_order(problem, condition, 2 * needed)
            continue
        counts = f"the boundary near {in_words(box, part.middle)} takes {needed} condition(s), but has {len(given)}."
        if any(unknown.part_of for unknown in problem.dependents):
            counts += " A complex one counts as two."
        if len(given) < needed:
            remedy = "Add one there, for example 'on rest'."
            raise MissingCondition(f"Missing condition: {counts}", remedy, line=line).on(problem)
        listed = "', '".join(dict.fromkeys(condition.text for condition in given))
        raise ProblemError(f"Surplus condition: {counts}", f"Remove or narrow one of '{listed}'.", line=given[-1].line)

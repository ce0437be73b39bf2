"""Whether what an inverse problem gives can fix what it leaves to be found."""

from collections.abc import Sequence

from pdebench.errors import ProblemError
from pdebench.problem.inverse import Requirement, Sought
from pdebench.problem.model import Problem
from pdebench.problem.quantities import Integral
from pdebench.problem.series import series_in
from pdebench.problem.structure import is_homogeneous
from pdebench.reading.document import Entry
from pdebench.symbolic.expression import walk

_ONLY_ZERO = "The problem is homogeneous: its only answer is 0, or any multiple of a mode."


def surplus(sought: Sequence[Sought], requirements: Sequence[Requirement]) -> int:
    """Of further conditions over the numbers that are sought."""
    wanted = sum(sum(own.faces.values()) or 1 for own in sought)
    return sum(len(requirement.quantity.formulas) for requirement in requirements) - wanted


def check_fit(template: Problem, sought: Sequence[Sought], data: Entry) -> None:
    if not sought:
        remedy = "Name it under 'find'. To score a solution against data, give them as 'reference'."
        raise data.error("With every condition given, there is nothing to fit.", remedy)
    if is_homogeneous(template):
        raise data.error(_ONLY_ZERO, "Leave out a condition, so that the readings fix the solution's size.")


def check_count(
    template: Problem,
    sought: Sequence[Sought],
    requirements: Sequence[Requirement],
    entries: Sequence[Entry],
    refusal: ProblemError | None,
    line: int,
) -> None:
    """Without readings. `entries` are those under `find`, and `refusal` is raised in a file that has no such key."""
    for own, entry in zip(sought, entries, strict=False):
        if own.arguments:
            raise entry.error(f"The function '{own.name}' cannot be found without readings.", "Add the key 'data'.")
    excess = surplus(sought, requirements)
    if excess and refusal:
        raise refusal
    counts = f"Without 'data', each constant takes one more condition: that is {abs(excess)}"
    if excess > 0:
        raise ProblemError(f"Surplus condition: {counts} too many.", "Remove one.", line=requirements[-1].line)
    if excess < 0:
        cause = f"Missing condition: {counts} too few." + f" {_ONLY_ZERO}" * is_homogeneous(template)
        u = template.dependents[0].part_of or template.unknowns[0]
        raise ProblemError(cause, f"Add one at a point, or an integral such as integral({u}^2) = 1.", line=line)


def differentiable(template: Problem, requirements: Sequence[Requirement]) -> Problem | None:
    """None if something sought moves a switch or a boundary: the slope by it is then a delta function."""
    formulas = [c.residual for c in template.constraints]
    formulas += [selector for part in template.parts[:1] for selector in part.selectors]
    tests = [node.args[0] for node in walk(formulas) if node.op == "step" or node.value in ("abs", "sign")]
    if not series_in(*tests, *([template.shape.test] if template.shape else [])):
        return template.blind()
    for requirement in requirements:
        if any(
            isinstance(r.operation, Integral) and r.operation.parts for r in requirement.quantity.reductions.values()
        ):
            raise ProblemError(
                "A condition cannot integrate 'on' a part while something under 'find' moves a switch or a boundary.",
                "Use a value at a point, or an integral over the region.",
                line=requirement.line,
            )
    return None

"""Whether what an inverse problem gives can fix what it leaves to be found."""

from collections.abc import Sequence

from pdebench.errors import ProblemError
from pdebench.problem.inverse import Requirement, Sought
from pdebench.problem.model import Problem
from pdebench.problem.quantities import Integral
from pdebench.problem.series import series_in
from pdebench.problem.structure import is_homogeneous
from pdebench.reading.declarations import Entries, split_key
from pdebench.reading.document import Entry
from pdebench.reading.inverse.sought import formulas_of
from pdebench.symbolic.expression import walk

_ONLY_ZERO = "The problem is homogeneous: its only answer is 0, or any multiple of a mode."


def surplus(sought: Sequence[Sought], requirements: Sequence[Requirement]) -> int:
    """Of further conditions over the numbers that are sought."""
    wanted = sum(sum(own.faces.values()) or 1 for own in sought)
    return sum(len(requirement.quantity.formulas) for requirement in requirements) - wanted


def check_used(template: Problem, requirements: Sequence[Requirement], find: Entries) -> None:
    formulas = formulas_of(template)
    for quantity in (requirement.quantity for requirement in requirements):
        operations = [reduction.operation for reduction in quantity.reductions.values()]
        formulas += [
            *quantity.formulas,
            *(f for own in operations if isinstance(own, Integral) for f in own.integrands),
        ]
    used = {node.value.name for node in series_in(*formulas)}
    for key, entry in find.items():
        if (name := split_key(key)[0]) not in used:
            raise entry.error(
                f"'{name}' is in no equation or condition, so it cannot be found.", "Use it, or remove it."
            )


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
    switches = (node for node in walk(formulas_of(template)) if node.op == "step" or node.value in ("abs", "sign"))
    if not series_in(*switches):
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

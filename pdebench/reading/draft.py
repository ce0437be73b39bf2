"""The statements of a file as they are written, before the problem is judged as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pdebench.errors import ProblemError, located
from pdebench.geometry.coordinates import Coordinate
from pdebench.reading.declarations import Entries, declare, implied_unknowns, read_box
from pdebench.reading.document import Entry
from pdebench.reading.folder import Folder
from pdebench.reading.roles import acting_time, check_laplace, named_time, time_by_name
from pdebench.reading.scope import Scope
from pdebench.reading.statements import Periodic, Statement, read_condition, read_equation
from pdebench.symbolic.expression import Expr

_EXAMPLES = {"domain": "domain: {x: [0, 1]}", "equations": "equation: u_xx = 1", "conditions": "conditions: from exact"}


@dataclass(frozen=True)
class Draft:
    """The statements as they are written, in the file's own unknowns."""

    scope: Scope
    box: tuple[Coordinate, ...]
    equations: list[Statement]
    conditions: list[Statement | Periodic | Entry]  # an entry is `from exact`


def read_draft(
    entries: Entries,
    parameters: Entries,
    folder: Folder,
    bound: Mapping[str, Expr],
    time: int | None = None,
    family: Sequence[Coordinate] = (),
    by_name: bool = False,
) -> Draft:
    """A time that is not named t shows only in the statements, and changes what they mean: they are read again."""
    domain = entries["domain"].mapping(_EXAMPLES["domain"])
    equations = entries["equations"]
    conditions = entries["conditions"]
    shapes = entries.get("shapes", Entry("")).mapping("shapes: {hole: x^2 + y^2 < 1}")
    unknowns = entries.get("unknowns") or implied_unknowns(equations, conditions, [*domain, *parameters, *shapes])
    time = (time_by_name if by_name else named_time)(list(domain)) if time is None else time
    scope = declare(domain, unknowns, parameters, time, shapes, folder, bound, len(family))
    draft = Draft(scope, (*read_box(domain, scope), *family), [], [])
    for item in equations.items():
        with located(line=item.line):
            draft.equations.append(read_equation(item.text("an equation"), item.line, scope))
    for item in conditions.items():
        with located(line=item.line):
            text = item.text("a condition")
            draft.conditions.append(item if is_from_exact(text) else read_condition(text, item.line, scope, draft.box))
    if scope.time is None and len(domain) > 1 and not (family or by_name):
        stated = [condition for condition in draft.conditions if not isinstance(condition, Entry)]
        if (time := acting_time(draft.box, draft.equations, stated, len(scope.unknowns))) is not None:
            return read_draft(entries, parameters, folder, bound, time)
    if len(domain) > 1:
        check_laplace(scope.coordinates, scope.time, draft.equations)
    return draft


def check_keys(entries: Entries, *required: str) -> None:
    for key in required:
        if key not in entries or not entries[key].value:
            raise ProblemError(f"The file has no '{key}'.", f"Add, for example, {_EXAMPLES[key]}", line=1)


def is_from_exact(text: str) -> bool:
    return text.lower().split() == ["from", "exact"]


def exact_for(entry: Entry, exact: Sequence[Expr] | None) -> Sequence[Expr]:
    if not is_from_exact(entry.text("'from exact'")):
        raise entry.error("'source' can only be 'from exact'.", "Write any other source in the equation.")
    if not exact:
        raise entry.error("'from exact' needs an exact solution.", "Add the key 'exact'.")
    return exact

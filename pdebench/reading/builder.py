"""The entries of a file to a `Problem`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from pdebench.errors import ProblemError, located, suggest
from pdebench.geometry.box import Interior, faces, space_axes
from pdebench.geometry.coordinates import Coordinate
from pdebench.problem.analysis import with_data_located, with_singularities_located
from pdebench.problem.contacts import has_curved_flux
from pdebench.problem.model import Condition, Constraint, Equation
from pdebench.problem.structure import degree
from pdebench.reading.checks import check_conditions, check_equation_count, check_equations
from pdebench.reading.conditions import from_exact, stated_on
from pdebench.reading.consistency import check_balance, check_exact, check_finite
from pdebench.reading.declarations import Entries, declare, implied_unknowns, read_box
from pdebench.reading.document import Entry
from pdebench.reading.folder import Folder
from pdebench.reading.jumps import check_differentiated, check_fluxes
from pdebench.reading.loaded import LoadedProblem, Names
from pdebench.reading.roles import acting_time, check_laplace, named_time, time_by_name
from pdebench.reading.scope import Scope
from pdebench.reading.splitting import find_complex, real_data, real_periodic, real_statements, real_unknowns
from pdebench.reading.statements import Periodic, Statement, read_condition, read_equation
from pdebench.symbolic.calculus import insert
from pdebench.symbolic.complex_parts import split
from pdebench.symbolic.expression import ONE, ZERO, Expr
from pdebench.symbolic.printing import Latex, Text

_EXAMPLES = {"domain": "domain: {x: [0, 1]}", "equations": "equation: u_xx = 1", "conditions": "conditions: from exact"}


@dataclass(frozen=True)
class Draft:
    """The statements as they are written, in the file's own unknowns."""

    scope: Scope
    box: tuple[Coordinate, ...]
    equations: list[Statement]
    conditions: list[Statement | Periodic | Entry]  # an entry is `from exact`


def build(name: str, entries: Entries, parameters: Entries, folder: Folder) -> LoadedProblem:
    check_keys(entries, "domain", "equations", "conditions")
    return assemble(name, read_draft(entries, parameters, folder, {}), entries)


def assemble(
    name: str, draft: Draft, entries: Entries, truth: Draft | None = None, checked: bool = True
) -> LoadedProblem:
    """`truth` is the draft that `exact` solves, if it is another. Unless `checked`, no value is judged."""
    scope, box, solved = draft.scope, draft.box, truth or draft
    check_equation_count(len(draft.equations), scope.unknowns, draft.equations[0].line)
    exact = _per_unknown(entries["exact"], solved.scope, complete=True) if "exact" in entries else ()
    guess = _per_unknown(entries["guess"], scope, complete=False) if "guess" in entries else ()
    given = {m for formulas in (exact, guess) for m, formula in enumerate(formulas) if split(formula).im is not ZERO}
    stated = [condition for condition in draft.conditions if isinstance(condition, Statement)]
    complex_unknowns = find_complex(scope.unknowns, box, draft.equations, stated, given)
    exact, guess = real_data(exact, complex_unknowns), real_data(guess, complex_unknowns)
    forced = _from_exact(entries["source"], exact) if "source" in entries else None
    parts, true_parts = (
        [part for equation in own.equations for part in real_statements(equation, complex_unknowns)]
        for own in (draft, solved)
    )
    sources = [insert(part.residual, forced) for part in true_parts] if forced else [None] * len(parts)
    problem = LoadedProblem(
        box,
        real_unknowns(scope.unknowns, complex_unknowns, box),
        tuple(_equation(part, draft, source) for part, source in zip(parts, sources, strict=True)),
        guess=guess or None,
        name=name,
        exact=exact or None,
        names=Names(scope, complex_unknowns, stated),
    )
    if scope.family:  # its members are checked and analysed in its place
        return _with_conditions(problem, draft, complex_unknowns, entries)
    check_equations(problem)
    problem = with_data_located(_with_conditions(problem, draft, complex_unknowns, entries))
    if not checked:
        return problem
    check_finite(problem)
    check_fluxes(problem)
    if exact and not truth:
        check_exact(problem, exact, entries["exact"].line, forced=forced is not None)
    check_balance(problem)
    problem = with_singularities_located(problem)
    if outputs := entries.get("outputs", Entry("")).mapping("outputs: {heat: integral(u)}"):
        from pdebench.reading.outputs import read_outputs  # which other files never load

        assert problem.names
        problem = replace(problem, outputs=read_outputs(outputs, problem, problem.names))
    return problem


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


def _per_unknown(entry: Entry, scope: Scope, complete: bool) -> tuple[Expr, ...]:
    given = entry.value if isinstance(entry.value, dict) else {scope.unknowns[0]: entry}
    formulas = {}
    for name, item in given.items():
        if name not in scope.unknowns:
            raise item.error(
                f"'{name}' is not an unknown.",
                f"{suggest(name, scope.unknowns)} Inside {{}}, quote a formula.",
            )
        with located(line=item.line):
            formulas[name] = scope.data(item.text("a formula"))
            split(formulas[name])  # so that what cannot be split is refused with its line
    if complete and (missing := [name for name in scope.unknowns if name not in formulas]):
        raise entry.error(f"There is no formula for '{missing[0]}'.", "Give one for each unknown: {u: ..., v: ...}.")
    return tuple(formulas.get(name, ZERO) for name in scope.unknowns)


def is_from_exact(text: str) -> bool:
    return text.lower().split() == ["from", "exact"]


def _from_exact(entry: Entry, exact: Sequence[Expr] | None) -> Sequence[Expr]:
    if not is_from_exact(entry.text("'from exact'")):
        raise entry.error("'source' can only be 'from exact'.", "Write any other source in the equation.")
    if not exact:
        raise entry.error("'from exact' needs an exact solution.", "Add the key 'exact'.")
    return exact


def _equation(statement: Statement, draft: Draft, source: Expr | None) -> Equation:
    """`source` is added to the right-hand side."""
    with located(line=statement.line):
        check_differentiated(statement.usage.differentiated, draft.box, face=None)
    residual, (left, right) = statement.residual, statement.shown
    if source:
        residual -= source
        right += Expr("name", (), "f")
    printers = (style([axis.name for axis in draft.box], draft.scope.unknowns) for style in (Text, Latex))
    text, latex = (f"{write(left)} = {write(right)}" for write in printers)
    return Constraint(residual, Interior(draft.box), text, latex, statement.line)


def _with_conditions(
    problem: LoadedProblem, draft: Draft, complex_unknowns: Collection[int], entries: Entries
) -> LoadedProblem:
    """On a box each condition goes straight to its face. Otherwise those in space wait for the boundary's parts."""
    line, names = entries["conditions"].line, draft.scope.unknowns
    placed = any(isinstance(stated, Statement) and stated.on[1] for stated in draft.conditions)
    is_shaped = placed or "region" in entries or has_curved_flux(problem)
    conditions: list[Condition] = []
    periodic: list[Periodic] = []
    waiting: list[Statement] = []
    for stated in draft.conditions:
        with located(line=stated.line):
            if isinstance(stated, Entry):
                given = from_exact(problem, _from_exact(stated, problem.exact), stated.line)
                conditions += [c for c in given if not is_shaped or c.region.coordinate.is_time]
            elif isinstance(stated, Periodic):
                periodic += real_periodic(stated, complex_unknowns)
            elif (face := stated.face) and (not is_shaped or face.coordinate.is_time):
                conditions += [stated_on(face, part, names) for part in real_statements(stated, complex_unknowns)]
            else:
                waiting += real_statements(stated, complex_unknowns)
    axes = tuple(replace(a, periodic=any(p.coordinate == a.name for p in periodic)) for a in problem.axes)
    problem = replace(problem, axes=axes, conditions=tuple(conditions))
    if centres := _centres(problem, waiting, is_shaped):
        assert problem.names
        problem = replace(problem, names=replace(problem.names, conditions=[*problem.names.conditions, *centres]))
        waiting += centres if is_shaped else []
        conditions += [stated_on(centre.face, centre, names) for centre in centres if centre.face and not is_shaped]
        problem = replace(problem, conditions=tuple(conditions))
    if is_shaped:
        problem = _with_shapes(problem, draft, [stated for stated in waiting if not stated.is_gauge], entries)
    if gauges := [stated for stated in waiting if stated.is_gauge]:
        from pdebench.reading.pins import with_pins  # which other files never load

        problem = with_pins(problem, gauges, names)
    if not draft.scope.family:
        check_conditions(problem, periodic, line)
    return problem


def _centres(problem: LoadedProblem, waiting: Sequence[Statement], is_shaped: bool) -> list[Statement]:
    """Looked for only where a condition is missing, or may be."""
    box, named = problem.axes, {*(c.region for c in problem.conditions), *(stated.face for stated in waiting)}
    bare = [
        face
        for d in space_axes(box)
        for face in faces(box, d)
        if face not in named and not box[d].periodic and any(e.expanded.depends_on(d) for e in problem.equations)
        if is_shaped or len(problem.conditions_on(*faces(box, d))) < degree(problem, d)
    ]
    if not bare:
        return []
    from pdebench.reading.centres import at_centre  # which other files never load

    return [statement for face in bare for statement in at_centre(problem, face)]


def _with_shapes(problem: LoadedProblem, draft: Draft, stated: list[Statement], entries: Entries) -> LoadedProblem:
    from pdebench.reading.boundary import values_from_exact, with_boundary  # which boxes never load
    from pdebench.reading.selectors import in_space

    scope, region, entry = draft.scope, ONE, entries.get("region", entries["conditions"])
    if "region" in entries:
        with located(line=entry.line):
            region = in_space(scope.test(scope.parsed(entry.text("a test"))), scope)
    for item in (item for item in draft.conditions if isinstance(item, Entry)):
        stated = [*stated, *values_from_exact(problem, problem.exact or (), item.line)]
    return with_boundary(problem, region, stated, scope.unknowns, (entry.line, entries["conditions"].line))

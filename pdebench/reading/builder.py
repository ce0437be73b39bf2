"""The entries of a file to a `Problem`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pdebench import limits
from pdebench.errors import ProblemError, located, suggest
from pdebench.geometry.box import Interior
from pdebench.geometry.coordinates import Coordinate, Role
from pdebench.problem.analysis import with_data_located, with_singularities_located
from pdebench.problem.model import Condition, Constraint, Equation, Unknown
from pdebench.reading.checks import check_conditions, check_equations
from pdebench.reading.conditions import Periodic, from_exact, read_condition
from pdebench.reading.consistency import check_balance, check_exact, check_finite
from pdebench.reading.document import Entry
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.scope import FUNCTIONS, Scope
from pdebench.reading.spelling import NAME, plain_name
from pdebench.symbolic.calculus import insert
from pdebench.symbolic.expression import ZERO, Expr
from pdebench.symbolic.printing import Latex, Text

Entries = Mapping[str, Entry]


def build(name: str, entries: Entries, parameters: Entries) -> LoadedProblem:
    domain = _required(entries, "domain", "domain: {x: [0, 1]}").mapping("domain: {x: [0, 1]}")
    statements = _required(entries, "equations", "equation: u_xx = 1")
    conditions = _required(entries, "conditions", "conditions: from exact")
    unknowns = entries.get("unknowns") or _implied_unknowns(statements, conditions, [*domain, *parameters])
    scope = _scope(domain, unknowns, parameters)
    box = tuple(_axis(coordinate, entry, scope) for coordinate, entry in domain.items())
    exact = _per_unknown(entries["exact"], scope, complete=True) if "exact" in entries else None
    guess = _per_unknown(entries["guess"], scope, complete=False) if "guess" in entries else None
    manufactured = _from_exact(entries["source"], exact) if "source" in entries else None
    equations = tuple(_equation(entry, scope, Interior(box), manufactured) for entry in statements.items())
    dependents = tuple(Unknown(unknown, tuple(range(len(box)))) for unknown in scope.unknowns)
    problem = LoadedProblem(box, dependents, equations, guess=guess, name=name, exact=exact)
    check_equations(problem)
    problem = _with_conditions(problem, conditions, scope)
    problem = with_data_located(problem)
    check_finite(problem)
    if exact:
        check_exact(problem, exact, entries["exact"].line)
    check_balance(problem)
    return with_singularities_located(problem)


def _implied_unknowns(statements: Entry, conditions: Entry, declared: Sequence[str]) -> Entry:
    """`u`, unless the equations never mention it and the conditions are about something else, such as Ψ."""
    equations, given = (plain_name(str(entry.plain())) for entry in (statements, conditions))
    heads = dict.fromkeys(re.findall(r"\b([^\W\d_]+)(?:_\w+)?'*\s*\(", given))
    names = [n for n in heads if n not in declared and n.lower() not in (*FUNCTIONS, "pi", "e") and n in equations]
    if "u" in heads or not names or re.search(r"\bu(\b|_)", equations):
        return Entry("u")
    return Entry([Entry(name, conditions.line) for name in names], conditions.line)


def _required(entries: Entries, key: str, example: str) -> Entry:
    if key not in entries or not entries[key].value:
        raise ProblemError(f"The file has no '{key}'.", f"Add, for example, {example}", line=1)
    return entries[key]


def _scope(domain: Entries, unknowns: Entry, parameters: Entries) -> Scope:
    limits.enforce(len(domain), limits.AXES, "The number of coordinates", "Use fewer.")
    limits.enforce(len(unknowns.items()), limits.UNKNOWNS, "The number of unknowns", "Use fewer.")
    named = [(plain_name(item.text("a name")), item) for item in unknowns.items()]
    if not (domain and named):
        raise unknowns.error("There is no coordinate or no unknown.", "Write domain: {x: [0, 1]} and unknowns: [u].")
    seen = set()
    for name, entry in [*domain.items(), *named, *parameters.items()]:
        if not re.fullmatch(NAME, name) or re.search("[Δπ]|^(and|or)$", name) or name in FUNCTIONS:
            raise entry.error(
                f"'{name}' cannot be a name.", "Use letters, digits and '_', a letter first; not a function, Δ or π."
            )
        if name in seen:
            raise entry.error(f"The name '{name}' is declared twice.", "Rename one of the two.")
        seen.add(name)
    scope = Scope(list(domain), [name for name, _ in named])
    for name, entry in parameters.items():
        with located(line=entry.line):
            scope.parameters[name] = scope.formula(entry.text("a number or a formula"))
    return scope


def _axis(name: str, entry: Entry, scope: Scope) -> Coordinate:
    if len(entry.items()) != 2:
        raise entry.error(f"'{name}' needs two ends.", f"Write {name}: [0, 1.5], with a point in decimals.")
    with located(line=entry.line):
        lo, hi = (scope.number(end.text("a number")) for end in entry.items())
    if not lo < hi:
        raise entry.error(f"The interval of '{name}' is empty.", "Put the lower end first.")
    if not max(1e-30, 1e-10 * max(abs(lo), abs(hi))) < hi - lo < 1e30:
        raise entry.error(f"The interval of '{name}' is too short or too long for float64.", "Shift or rescale it.")
    return Coordinate(name, lo, hi, Role.TIME if name == "t" else Role.SPACE)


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
    if complete and (missing := [name for name in scope.unknowns if name not in formulas]):
        raise entry.error(f"There is no formula for '{missing[0]}'.", "Give one for each unknown: {u: ..., v: ...}.")
    return tuple(formulas.get(name, ZERO) for name in scope.unknowns)


def _from_exact(entry: Entry, exact: tuple[Expr, ...] | None) -> tuple[Expr, ...]:
    if entry.text("'from exact'").lower().split() != ["from", "exact"]:
        raise entry.error("'source' can only be 'from exact'.", "Write any other source in the equation.")
    if exact is None:
        raise entry.error("'from exact' needs an exact solution.", "Add the key 'exact'.")
    return exact


def _equation(entry: Entry, scope: Scope, interior: Interior, manufactured: tuple[Expr, ...] | None) -> Equation:
    with located(line=entry.line):
        text = entry.text("an equation")
        left, right = scope.sides(text)
        shown = list(replace(scope, display=True).sides(text))
    residual = left - right
    if manufactured:
        residual -= insert(residual, manufactured)
        shown[1] += Expr("name", (), "f")
    forms = (" = ".join(map(style(scope.coordinates, scope.unknowns), shown)) for style in (Text, Latex))
    return Constraint(residual, interior, next(forms), next(forms), entry.line)


def _with_conditions(problem: LoadedProblem, entry: Entry, scope: Scope) -> LoadedProblem:
    stated: list[Condition | Periodic] = []
    for item in entry.items():
        with located(line=item.line):
            if item.text("a condition").lower().split() == ["from", "exact"]:
                stated += from_exact(problem, _from_exact(item, problem.exact), item.line, scope)
            else:
                stated.append(read_condition(item.text("a condition"), item.line, scope, problem.axes))
    periodic = [item for item in stated if isinstance(item, Periodic)]
    problem = replace(
        problem,
        axes=tuple(replace(a, periodic=any(p.axis == d for p in periodic)) for d, a in enumerate(problem.axes)),
        conditions=tuple(item for item in stated if isinstance(item, Constraint)),
    )
    check_conditions(problem, periodic, entry.line)
    return problem

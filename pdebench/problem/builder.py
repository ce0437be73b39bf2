"""The entries of a file to a `Problem`."""

import re
from collections.abc import Mapping
from dataclasses import replace

from pdebench.errors import ProblemError, located, suggest
from pdebench.problem.box import Axis
from pdebench.problem.calculus import insert
from pdebench.problem.conditions import Periodic, from_exact, read_condition
from pdebench.problem.corners import find_clashes
from pdebench.problem.document import Entry
from pdebench.problem.expression import ZERO, Expr
from pdebench.problem.features import find_features
from pdebench.problem.model import Condition, Equation, Problem
from pdebench.problem.pieces import find_breaks
from pdebench.problem.printing import Latex, Text
from pdebench.problem.scope import Scope
from pdebench.problem.syntax import NAME

Entries = Mapping[str, Entry]


def build(name: str, entries: Entries, parameters: Entries) -> Problem:
    domain = _required(entries, "domain", "domain: {x: [0, 1]}").mapping("domain: {x: [0, 1]}")
    scope = _scope(domain, entries.get("unknowns", Entry("u")), parameters)
    box = tuple(_axis(coordinate, entry, scope) for coordinate, entry in domain.items())
    exact = _per_unknown(entries["exact"], scope, complete=True) if "exact" in entries else None
    guess = _per_unknown(entries["guess"], scope, complete=False) if "guess" in entries else None
    manufactured = _from_exact(entries["source"], exact) if "source" in entries else None
    statements = _required(entries, "equations", "equation: u_xx = 1").items()
    equations = tuple(_equation(entry, scope, manufactured) for entry in statements)
    problem = Problem(name, box, tuple(scope.unknowns), equations, (), guess=guess, exact=exact)
    problem = _with_conditions(problem, _required(entries, "conditions", "conditions: [u(0) = 0]"), scope)
    formulas = [equation.residual for equation in equations] + [c.residual for c in problem.conditions]
    box = tuple(replace(axis, breaks=find_breaks(formulas, axis, d)) for d, axis in enumerate(problem.axes))
    problem = replace(problem, axes=box)
    return replace(problem, clashes=find_clashes(problem), features=find_features(formulas, box))


def _required(entries: Entries, key: str, example: str) -> Entry:
    if key not in entries or not entries[key].value:
        raise ProblemError(f"The file has no '{key}'.", f"Add, for example, {example}", line=1)
    return entries[key]


def _scope(domain: Entries, unknowns: Entry, parameters: Entries) -> Scope:
    declared = [
        *domain.items(),
        *((item.text("a name"), item) for item in unknowns.items()),
        *parameters.items(),
    ]
    seen = set()
    for name, entry in declared:
        if not re.fullmatch(NAME, name):
            raise entry.error(f"'{name}' is not a name.", "Use letters, digits and '_', with a letter first.")
        if name in seen:
            raise entry.error(f"The name '{name}' is declared twice.", "Rename one of the two.")
        seen.add(name)
    scope = Scope(list(domain), [item.text("a name") for item in unknowns.items()])
    for name, entry in parameters.items():
        with located(line=entry.line):
            scope.parameters[name] = scope.formula(entry.text("a number or a formula"))
    return scope


def _axis(name: str, entry: Entry, scope: Scope) -> Axis:
    if len(entry.items()) != 2:
        raise entry.error(f"'{name}' needs two ends.", f"Write {name}: [0, 1.5], with a point in decimals.")
    with located(line=entry.line):
        lo, hi = (scope.number(end.text("a number")) for end in entry.items())
    if not lo < hi:
        raise entry.error(f"The interval of '{name}' is empty.", "Put the lower end first.")
    return Axis(name, lo, hi)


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
        raise entry.error(
            f"There is no formula for '{missing[0]}'.", "Give one for each unknown: {u: ..., v: ...}."
        )
    return tuple(formulas.get(name, ZERO) for name in scope.unknowns)


def _from_exact(entry: Entry, exact: tuple[Expr, ...] | None) -> tuple[Expr, ...]:
    if entry.text("'from exact'").lower().split() != ["from", "exact"]:
        raise entry.error("'source' can only be 'from exact'.", "Write any other source in the equation.")
    if exact is None:
        raise entry.error("'from exact' needs an exact solution.", "Add the key 'exact'.")
    return exact


def _equation(entry: Entry, scope: Scope, manufactured: tuple[Expr, ...] | None) -> Equation:
    with located(line=entry.line):
        text = entry.text("an equation")
        left, right = scope.sides(text)
        shown = list(replace(scope, display=True).sides(text))
    residual = left - right
    if manufactured:
        residual -= insert(residual, manufactured)
        shown[1] += Expr("name", (), "f")
    forms = (" = ".join(map(style(scope.coordinates, scope.unknowns), shown)) for style in (Text, Latex))
    return Equation(residual, next(forms), next(forms), entry.line)


def _with_conditions(problem: Problem, entry: Entry, scope: Scope) -> Problem:
    if isinstance(entry.value, str) and entry.value.lower().split() == ["from", "exact"]:
        exact = _from_exact(entry, problem.exact)
        return replace(problem, conditions=tuple(from_exact(problem, exact, entry.line, scope)))
    stated = []
    for item in entry.items():
        with located(line=item.line):
            stated.append(read_condition(item.text("a condition"), item.line, scope, problem.axes))
    periodic = {item.axis for item in stated if isinstance(item, Periodic)}
    return replace(
        problem,
        axes=tuple(replace(axis, periodic=d in periodic) for d, axis in enumerate(problem.axes)),
        conditions=tuple(item for item in stated if isinstance(item, Condition)),
    )

"""The entries of a file to a `Problem`."""

from dataclasses import replace

from pdebench.errors import located, suggest
from pdebench.geometry.box import Interior
from pdebench.problem.analysis import with_data_located, with_singularities_located
from pdebench.problem.model import Constraint, Equation
from pdebench.reading.balance import check_balance
from pdebench.reading.checks import check_equation_count, check_equations
from pdebench.reading.consistency import check_exact, check_finite
from pdebench.reading.declarations import Entries
from pdebench.reading.document import Entry
from pdebench.reading.draft import Draft, check_keys, exact_for, read_draft
from pdebench.reading.folder import Folder
from pdebench.reading.jumps import check_differentiated, check_fluxes
from pdebench.reading.loaded import LoadedProblem, Names
from pdebench.reading.placing import with_conditions
from pdebench.reading.scope import Scope
from pdebench.reading.splitting import find_complex, real_data, real_statements, real_unknowns
from pdebench.reading.statements import Statement
from pdebench.symbolic.calculus import insert
from pdebench.symbolic.complex_parts import split
from pdebench.symbolic.expression import ZERO, Expr
from pdebench.symbolic.printing import equated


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
    forced = exact_for(entries["source"], exact) if "source" in entries else None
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
        return with_conditions(problem, draft, complex_unknowns, entries)
    check_equations(problem)
    problem = with_data_located(with_conditions(problem, draft, complex_unknowns, entries))
    if not checked:
        return problem
    check_finite(problem)
    check_fluxes(problem)
    if exact and not truth:
        check_exact(problem, exact, entries["exact"].line, forced=forced is not None)
    check_balance(problem)
    return with_outputs(with_singularities_located(problem), entries)


def with_outputs(problem: LoadedProblem, entries: Entries) -> LoadedProblem:
    if not (outputs := entries.get("outputs", Entry("")).mapping("outputs: {heat: integral(u)}")):
        return problem
    from pdebench.reading.outputs import read_outputs  # which other files never load

    assert problem.names
    return replace(problem, outputs=read_outputs(outputs, problem, problem.names))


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


def _equation(statement: Statement, draft: Draft, source: Expr | None) -> Equation:
    """`source` is added to the right-hand side."""
    with located(line=statement.line):
        check_differentiated(statement.usage.differentiated, draft.box, face=None)
    residual, (left, right) = statement.residual, statement.shown
    if source:
        residual -= source
        right += Expr("name", (), "f")
    text, latex = equated((left, right), [axis.name for axis in draft.box], draft.scope.unknowns)
    return Constraint(residual, Interior(draft.box), text, latex, statement.line)

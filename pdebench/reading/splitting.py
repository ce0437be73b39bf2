"""Which unknowns are complex, and the real unknowns and equations that stand for them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from pdebench.errors import ProblemError, located
from pdebench.geometry.box import Box, Interior
from pdebench.problem.model import Constraint, Problem, Unknown
from pdebench.problem.structure import governing_equations
from pdebench.reading.statements import Periodic, Statement
from pdebench.symbolic.complex_parts import I, needs_splitting, part_numbers, split
from pdebench.symbolic.expression import ZERO, Expr, const, field, fields_in, transform
from pdebench.symbolic.functions import PROJECTIONS

_STAND_IN = const(0.7310586)  # for i, where only the derivatives in a formula matter: no term cancels against it


def find_complex(
    names: Sequence[str], box: Box, equations: Sequence[Statement], conditions: Sequence[Statement], given: set[int]
) -> set[int]:
    """Starting from `given`, the unknowns whose equation or conditions stay complex when all others are real.

    The others can be real, since every statement that determines them then is.
    """
    if not (given or needs_splitting(statement.residual for statement in (*equations, *conditions))):
        return set()
    stand_ins = tuple(Constraint(transform(e.residual, _made_real), Interior(box)) for e in equations)
    governing = governing_equations(Problem(tuple(box), real_unknowns(names, (), box), stand_ins))
    owners = [
        (equation, {m for m, expanded in enumerate(governing) if expanded is stand_in.expanded})
        for equation, stand_in in zip(equations, stand_ins, strict=True)
    ]
    owners += [(condition, {v.unknown for v in fields_in(condition.residual)}) for condition in conditions]
    found = set(given)
    for _ in names:  # each pass that matters adds one
        for statement, unknowns in owners:
            with located(line=statement.line):
                if not unknowns & found and split(statement.residual, found).im is not ZERO:
                    found |= unknowns
    return found


def _made_real(node: Expr) -> Expr:
    if node.op == "call" and node.value in PROJECTIONS:
        return node.args[0] ** 3  # which, unlike the argument itself, cancels against no other term
    return _STAND_IN if node is I else node


def real_unknowns(names: Sequence[str], complex_unknowns: Collection[int], box: Box) -> tuple[Unknown, ...]:
    everywhere = tuple(range(len(box)))
    unknowns: list[Unknown] = []
    for m, name in enumerate(names):
        if m not in complex_unknowns:
            unknowns.append(Unknown(name, everywhere))
            continue
        parts = [Unknown(f"{name}_{part}", everywhere, part_of=name) for part in ("re", "im")]
        if taken := [part.name for part in parts if part.name in (*names, *(axis.name for axis in box))]:
            raise ProblemError(f"'{taken[0]}' is the name of a part of the complex '{name}'.", "Rename it.")
        unknowns += parts
    return tuple(unknowns)


def real_statements(statement: Statement, complex_unknowns: Collection[int]) -> Iterator[Statement]:
    """Its real and its imaginary part, without one that says 0 = 0."""
    with located(line=statement.line):
        pair = split(statement.residual, complex_unknowns)
        differentiated = []
        for inner, along in statement.usage.differentiated:
            parts = split(inner, complex_unknowns)
            differentiated += [(part, along) for part in (parts.re, parts.im)]
    statement = replace(statement, usage=replace(statement.usage, differentiated=differentiated))
    if pair.im is ZERO or pair.re is ZERO:
        yield replace(statement, residual=pair.re + pair.im)
        return
    for name, residual in (("re", pair.re), ("im", pair.im)):
        left, right = (side if side is ZERO else Expr("call", (side,), name) for side in statement.shown)
        yield replace(statement, residual=residual, shown=(left, right))


def real_periodic(stated: Periodic, complex_unknowns: Collection[int]) -> list[Periodic]:
    numbers = part_numbers(stated.variable.unknown, complex_unknowns)
    return [replace(stated, variable=field(m, stated.variable.alpha)) for m in numbers]


def real_data(formulas: Sequence[Expr], complex_unknowns: Collection[int]) -> tuple[Expr, ...]:
    """From a formula for each unknown, to one for each of `real_unknowns`."""
    pairs = [split(formula) for formula in formulas]
    return tuple(part for m, z in enumerate(pairs) for part in ((z.re, z.im) if m in complex_unknowns else (z.re,)))

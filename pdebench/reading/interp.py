"""interp(T, [300, 400], [14.9, 16.6]) and interp(x, y, "k.csv")."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.reading.grammar import Syntax
from pdebench.reading.sheets.files import DataFile
from pdebench.reading.sheets.tables import read_table
from pdebench.reading.spelling import excerpt, is_plain_number
from pdebench.symbolic import expression as ex
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.tables import Gridded, Lookup, Table

if TYPE_CHECKING:
    from pdebench.reading.scope import Scope

_USAGE = 'Write interp(T, [300, 400], [14.9, 16.6]) with the lists in place, or interp(t, "surface.csv").'
_MOST_ARGUMENTS = 4  # a value takes 16 corners then
_MOST_FORMULAS = 100  # among a table's values: each is a term of its own
_QUOTES = "\"'“”‘’"


def read_interp(parts: Sequence[Syntax], scope: Scope) -> Expr:
    count = next((k for k, part in enumerate(parts) if part.kind == "literal"), 0)
    literals = [part.children[0] for part in parts[count:] if part.kind == "literal"]
    kinds = {literal.startswith("[") for literal in literals}
    if not count or count + len(literals) < len(parts) or len(kinds) > 1:
        raise ProblemError("'interp' takes its arguments, and then lists or a file.", _USAGE)
    limits.enforce(count, _MOST_ARGUMENTS, "The number of a table's arguments", "Use fewer.")
    arguments = [scope.meaning(part) for part in parts[:count]]
    if scope.display:
        return Expr("call", (*arguments, Expr("name", (), "...")), "interp")
    if kinds == {True}:
        return _of_lists(literals, arguments, scope)
    names = [part.children[0] if part.kind == "name" else None for part in parts[:count]]
    return _looked_up(_of_file(literals, (*names, scope.defining), scope), arguments)


def _looked_up(table: Table, arguments: Sequence[Expr]) -> Expr:
    return ex.given(Lookup(table, (0,) * len(arguments)), *arguments)


def _of_file(literals: Sequence[str], names: tuple[str | None, ...], scope: Scope) -> Table:
    name, *chosen = (text[1:-1].strip() if text[0] in _QUOTES else text for text in literals)
    if len(chosen) not in (0, 1, len(names)):
        raise ProblemError(f"After the file, 'interp' takes one heading or {len(names)}.", "The value's comes last.")
    folder, key = scope.folder, (name, names, *chosen)
    if key not in folder.tables:
        folder.tables[key] = read_table(DataFile(folder.path_of(name), folder.read(name, "table")), names, chosen)
    table: Table = folder.tables[key]
    return table


def _of_lists(literals: Sequence[str], arguments: Sequence[Expr], scope: Scope) -> Expr:
    """A value that is a formula, such as a constant to be found, multiplies a table that is 1 at its knot alone."""
    if len(literals) != len(arguments) + 1:
        raise ProblemError("'interp' takes a list for each argument, and then one of the values.", _USAGE)
    knots = [np.array([*map(scope.number, _items(text))]) for text in literals[:-1]]
    items = [literals[-1]]
    for text, x in zip(literals, knots, strict=False):
        if len(x) < 2 or not ((np.diff(x) > 0).all() or (np.diff(x) < 0).all()):
            remedy = "Give two or more, each once and in order. Decimals take a point."
            raise ProblemError(f"The positions {excerpt(text)} neither rise nor fall throughout.", remedy)
        rows = list(map(_items, items))
        for row in (row for row in rows if len(row) != len(x)):
            cause = f"The table has {len(x)} positions in {excerpt(text)}, but {len(row)} values for them."
            raise ProblemError(cause, "Give one for each. Decimals take a point, and two arguments a list of lists.")
        items = [item for row in rows for item in (row if x[1] > x[0] else row[::-1])]
    formulas = [ex.const(float(item)) if is_plain_number(item) else scope.formula(item) for item in items]
    varying = list(dict.fromkeys(formula for formula in formulas if formula.op != "const"))
    limits.enforce(len(varying), _MOST_FORMULAS, "The number of formulas among a table's values", "Give numbers.")

    def term(values: Sequence[float]) -> Expr:
        array = np.reshape(np.array(values, float), list(map(len, knots)))
        return _looked_up(Gridded(scope.defining or "", list(map(np.sort, knots)), array), arguments)

    numbers = term([formula.value if formula.op == "const" else 0 for formula in formulas])
    return ex.add(numbers, *(factor * term([formula is factor for formula in formulas]) for factor in varying))


def _items(text: str) -> list[str]:
    """Of a list, which may end in a comma. Anything else is one item."""
    if not (text.startswith("[") and text.endswith("]")):
        return [text]
    items, depth = [""], 0
    for token in re.split(r"([][(),])", text[1:-1]):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and not depth:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in (items if items[-1].strip() else items[:-1])]

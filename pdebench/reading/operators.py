"""What a syntax tree means: its operators. Its names and calls are left to `names.py`."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.reading.builtins import CONSTANTS
from pdebench.reading.grammar import Syntax
from pdebench.reading.names import laplace, read_call, read_name
from pdebench.symbolic import expression as ex
from pdebench.symbolic.expression import Expr

if TYPE_CHECKING:
    from pdebench.reading.scope import Scope


def read_tree(scope: Scope, tree: Any) -> Expr:
    parts = tree.children
    match tree.kind:
        case "number":
            return ex.const(float(parts[0]))
        case "name":
            return read_name(scope, parts[0])
        case "call":
            return read_call(scope, parts[0], parts[1:])
        case "group" | "positive":
            return scope.meaning(parts[0])
        case "negative":
            return -scope.meaning(parts[0])
        case "laplace":
            return laplace(scope, scope.meaning(parts[0]))
        case "power":
            return _power(scope, *parts)
        case "sum":
            terms = zip(["+", *parts[1::2]], map(scope.meaning, parts[::2]), strict=True)
            return ex.add(*[-term if sign == "-" else term for sign, term in terms])
        case "product":
            return _product(scope, parts)
        case "relation":
            return _relation(scope, parts)
        case "beside":
            return _beside(scope, parts)
        case "negation":
            return 1 - scope.test(parts[0])
        case "literal":
            raise ProblemError("A list or a quoted text stands outside interp(...).", "Group with round brackets.")
        case "vertex":
            raise ProblemError("A comma stands in brackets that call nothing.", "Decimals take a point.")
        case "placed" | "part" | "equality":
            raise ProblemError("'on' or '=' is out of place here.", "Write a test as an inequality, such as x < 1.")
    tests = [scope.meaning(part) if part.kind == "group" else scope.test(part) for part in parts]
    return ex.mul(*tests) if tree.kind == "both" else 1 - ex.mul(*(1 - test for test in tests))


def _power(scope: Scope, written: Syntax, raised: Syntax) -> Expr:
    base, exponent = scope.meaning(written), scope.meaning(raised)
    if base is CONSTANTS["e"]:
        return ex.call("exp", exponent)
    is_whole = exponent.op == "const" and exponent.value > 0 and exponent.value.is_integer()
    is_literal = all(node.kind != "name" for node in raised.subtrees())
    if written.children == ["e"] and not scope.display and not (is_whole and is_literal):  # 1 - e^2 is plain
        raise ProblemError(
            "'e^...' is ambiguous, because the file declares its own 'e'.",
            "Write exp(...) for the exponential, or (e)^(...) for a power of your 'e'.",
        )
    if exponent.op == "const":
        limits.enforce(abs(exponent.value), limits.EXPONENT, "An exponent", "Rescale the problem.")
    return base**exponent


def _beside(scope: Scope, parts: Sequence[Any]) -> Expr:
    for before, after in pairwise(parts):
        follows = (after.children[0] if after.kind == "power" else after).kind
        if follows == "number":
            raise ProblemError("A number follows a factor with no operator.", "Put '*' between, or close the gap.")
        if before.kind != "power" or before.children[0].kind != "name":
            continue
        base = before.children[0].children[0]
        if base == "e" and before.children[1].kind != "group" and after.kind == "name":
            raise ProblemError("An exponent as in e^2x is ambiguous.", "Write exp(2*x) or exp(2)*x.")
        if follows == "group" and base in scope.vocabulary.functions:
            raise ProblemError(f"A power as in {base}^2(x) is ambiguous.", f"Write {base}(x)^2 or {base}^2*(x).")
    return ex.mul(*map(scope.meaning, parts))


def _product(scope: Scope, parts: Sequence[Any]) -> Expr:
    factors = [scope.meaning(parts[0])]
    for sign, part in zip(parts[1::2], parts[2::2], strict=True):
        if sign == "/" and part.kind == "beside":
            raise ProblemError(
                "A division by factors side by side, as in 1/2x, is ambiguous.",
                "Write 1/(2*x) or (1/2)*x.",
            )
        factors.append(scope.meaning(part) ** -1 if sign == "/" else scope.meaning(part))
    return ex.mul(*factors)


def _relation(scope: Scope, parts: Sequence[Any]) -> Expr:
    values = [scope.meaning(part) for part in parts[::2]]
    tests = (
        ex.step(a - b if ">" in sign else b - a, closed="=" in sign)
        for a, sign, b in zip(values, parts[1::2], values[1:], strict=False)
    )
    return reduce(operator.mul, tests)

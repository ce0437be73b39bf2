"""The functions and constants that every formula may use."""

import math
from collections.abc import Callable, Sequence

from pdebench.errors import ProblemError
from pdebench.symbolic import expression as ex
from pdebench.symbolic.complex_parts import I
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.functions import PRIMITIVES, PROJECTIONS

CONSTANTS = {"pi": ex.const(math.pi), "e": ex.const(math.e), "i": I}
_ALIASES = {"ln": "log"} | {f"arc{name[1:]}": name for name in PRIMITIVES if name[1:] in PRIMITIVES}
_DERIVED: dict[str, tuple[int, Callable[..., Expr]]] = {
    "sqrt": (1, lambda z: z**0.5),
    "log10": (1, lambda z: ex.call("log", z) / math.log(10)),
    "log2": (1, lambda z: ex.call("log", z) / math.log(2)),
    "sec": (1, lambda z: ex.call("cos", z) ** -1),
    "csc": (1, lambda z: ex.call("sin", z) ** -1),
    "cot": (1, lambda z: ex.call("cos", z) / ex.call("sin", z)),
    "coth": (1, lambda z: ex.call("tanh", z) ** -1),
    "csch": (1, lambda z: ex.call("sinh", z) ** -1),
    "min": (2, lambda a, b: ex.where(ex.step(b - a), a, b)),
    "max": (2, lambda a, b: ex.where(ex.step(a - b), a, b)),
    "where": (3, ex.where),
}
RESERVED = (*PRIMITIVES, *_ALIASES, *_DERIVED, "diff", "laplace")
"""The functions whose names a file cannot take for its own, as it can `re` for a Reynolds number."""

FUNCTIONS = (*RESERVED, *PROJECTIONS, "interp")
GEOMETRIC = ("disc", "ball", "polygon", "normal", "integral", "mean")
"""These need the coordinates. A file may take their names for its own."""

UNARY = (*PRIMITIVES, *PROJECTIONS, *_ALIASES, *(name for name, (count, _) in _DERIVED.items() if count == 1))


def check_count(name: str, given: int, count: int) -> None:
    if given != count:
        raise ProblemError(
            f"'{name}' takes {count} argument{'s' * (count > 1)}, not {given}.", "Decimals take a point, not a comma."
        )


def apply_function(name: str, arguments: Sequence[Expr]) -> Expr:
    """Any but `diff`, `laplace` and `interp`, in any letter case."""
    function = _ALIASES.get(name.lower(), name.lower())
    count, build = _DERIVED.get(function, (1, lambda z: ex.call(function, z)))
    check_count(name, len(arguments), count)
    value: Expr = build(*arguments)
    return value

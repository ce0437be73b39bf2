"""What a formula means, given the names that its file declares."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as default
from functools import reduce
from itertools import pairwise
from typing import Any

from pdebench import limits
from pdebench.errors import ProblemError, suggest
from pdebench.reading.spelling import Vocabulary
from pdebench.reading.syntax import Syntax, parse
from pdebench.symbolic import expression as ex
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.functions import PRIMITIVES

_CONSTANTS = {"pi": math.pi, "e": math.e}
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
FUNCTIONS = (*PRIMITIVES, *_ALIASES, *_DERIVED, "diff", "laplace")
_UNARY = [*PRIMITIVES, *_ALIASES, *(name for name, (count, _) in _DERIVED.items() if count == 1)]

Place = tuple[Expr, ...]
"""The arguments of an unknown, as in u(0, y)."""


@dataclass(frozen=True)
class Scope:
    """The declared names. With `display`, parameters and `diff` stay as they were written."""

    coordinates: Sequence[str]
    unknowns: Sequence[str] = ()
    parameters: dict[str, Expr] = default(default_factory=dict)
    display: bool = False
    on_trace: Callable[[Expr, Place], Expr] | None = None  # gives u(0, y) its meaning, in a condition

    def formula(self, text: str) -> Expr:
        tree = parse(text, self._vocabulary)
        if tree.data == "equality":
            raise ProblemError(f"'{text[:80]}' holds an '='.", "Write only the right-hand side here.")
        return self._meaning(tree)

    def sides(self, text: str) -> tuple[Expr, Expr]:
        tree = parse(text, self._vocabulary)
        if tree.data != "equality":
            raise ProblemError(f"'{text[:80]}' has no '='.", "Write both sides, as in 'u_xx + u = 0'.")
        left, right = map(self._meaning, tree.children)
        return left, right

    def data(self, text: str) -> Expr:
        """A formula in which no unknown may stand."""
        value = self.formula(text)
        if value.has_field:
            raise ProblemError(f"'{text[:80]}' uses an unknown.", "Use coordinates and parameters only here.")
        return value

    def number(self, text: str) -> float:
        value = self.formula(text)
        if value.op != "const" or not math.isfinite(value.value):
            raise ProblemError(f"'{text[:80]}' is not a finite number.", "Use numbers and constants only here.")
        return float(value.value)

    @property
    def _vocabulary(self) -> Vocabulary:
        factors = {*self.coordinates, *self.parameters, *_CONSTANTS} - {*self.unknowns}
        return Vocabulary(self.coordinates, self.unknowns, sorted(factors), _UNARY)

    def _meaning(self, tree: Any) -> Expr:
        value = self._built(tree)
        limits.enforce(value.size, limits.FORMULA_SIZE, "The size of the formula, written out,", "Simplify it.")
        if not math.isfinite(ex.split_coefficient(value)[0]):
            raise ProblemError("A number in the formula is not finite.", "Check its divisions, roots and powers.")
        return value

    def _built(self, tree: Any) -> Expr:
        parts = tree.children
        match tree.data:
            case "number":
                return ex.const(float(parts[0]))
            case "name":
                return self._name(str(parts[0]))
            case "call":
                return self._call(parts[0][:-1].strip(), parts[1:])
            case "group" | "positive":
                return self._meaning(parts[-1])
            case "negative":
                return -self._meaning(parts[-1])
            case "laplace":
                return self._laplace(self._meaning(parts[0]))
            case "power":
                return self._power(*map(self._meaning, parts))
            case "sum":
                signs = [1] + [-1 if sign == "-" else 1 for sign in parts[1::2]]
                return ex.add(*(s * self._meaning(part) for s, part in zip(signs, parts[::2], strict=True)))
            case "product":
                return self._product(parts)
            case "relation":
                return self._relation(parts)
            case "beside":
                return self._beside(parts)
        if any(part.data not in ("relation", "both", "group") for part in parts):
            raise ProblemError("'and' and 'or' join tests.", "Write, for example, x > 0 and y < 1.")
        tests = [self._meaning(part) for part in parts]
        return ex.mul(*tests) if tree.data == "both" else 1 - ex.mul(*(1 - test for test in tests))

    def _power(self, base: Expr, exponent: Expr) -> Expr:
        if base is ex.const(math.e):
            return ex.call("exp", exponent)
        if exponent.op == "const":
            limits.enforce(abs(exponent.value), limits.EXPONENT, "An exponent", "Rescale the problem.")
        return base**exponent

    def _beside(self, parts: Sequence[Any]) -> Expr:
        for before, after in pairwise(parts):
            if (after.children[0] if after.data == "power" else after).data == "number":
                raise ProblemError("A number follows a factor with no operator.", "Put '*' between, or close the gap.")
            is_exponential = before.data == "power" and before.children[0].children == ["e"]
            if is_exponential and before.children[1].data != "group" and after.data == "name":
                raise ProblemError("An exponent as in e^2x is ambiguous.", "Write exp(2*x) or exp(2)*x.")
        return ex.mul(*map(self._meaning, parts))

    def _product(self, parts: Sequence[Any]) -> Expr:
        factors = [self._meaning(parts[0])]
        for sign, part in zip(parts[1::2], parts[2::2], strict=True):
            if sign == "/" and part.data == "beside":
                raise ProblemError(
                    "A division by factors side by side, as in 1/2x, is ambiguous.",
                    "Write 1/(2*x) or (1/2)*x.",
                )
            factors.append(self._meaning(part) ** (-1 if sign == "/" else 1))
        return ex.mul(*factors)

    def _relation(self, parts: Sequence[Any]) -> Expr:
        values = [self._meaning(part) for part in parts[::2]]
        tests = (
            ex.step(a - b if ">" in sign else b - a, closed="=" in sign)
            for a, sign, b in zip(values, parts[1::2], values[1:], strict=False)
        )
        return reduce(operator.mul, tests)

    def _name(self, name: str) -> Expr:
        if name in self.coordinates:
            return ex.coord(self.coordinates.index(name))
        if name in self.parameters or (name in _CONSTANTS and name not in self.unknowns):
            if self.display:
                return Expr("name", (), name)
            return self.parameters.get(name) or ex.const(_CONSTANTS[name])
        if variable := self._field(name):
            return self.on_trace(variable, ()) if self.on_trace else variable
        if name.lower() == "pi":
            return self._name("pi")
        if name in FUNCTIONS:
            raise ProblemError(f"The function '{name}' has no brackets.", f"Write {name}(...).")
        known = [*self.coordinates, *self.unknowns, *self.parameters, *_CONSTANTS]
        known += [f"{u}_{c * n}" for u in self.unknowns for c in self.coordinates for n in (1, 2) if len(c) == 1]
        raise ProblemError(f"Unknown name '{name}'.", f"{suggest(name, known)} New names go under 'parameters'.")

    def _field(self, name: str) -> Expr | None:
        """An unknown with its derivative suffix or primes."""
        stem = name.rstrip("'")
        primes = len(name) - len(stem)
        unknown, _, suffix = (stem, "", "") if stem in self.unknowns else stem.rpartition("_")
        if unknown not in self.unknowns:
            return None
        if primes and len(self.coordinates) > 1:
            raise ProblemError(
                f"{name} is ambiguous with several coordinates.", f"Write {unknown}_{self.coordinates[0]}."
            )
        along = [suffix] if suffix in self.coordinates else list(suffix)
        if strangers := [letter for letter in along if letter not in self.coordinates]:
            raise ProblemError(
                f"In '{name}', '{strangers[0]}' is not a coordinate.",
                f"Differentiate along {', '.join(self.coordinates)}; a normal's sign is never implied.",
            )
        limits.enforce(
            len(along) + primes, limits.DERIVATIVE_ORDER, "The order of a derivative", "Rewrite it as a system."
        )
        return ex.field(self.unknowns.index(unknown), [along.count(c) + primes for c in self.coordinates])

    def _call(self, name: str, parts: Sequence[Syntax]) -> Expr:
        if variable := self._field(name):
            return self._trace(name, variable, tuple(map(replace(self, on_trace=None)._meaning, parts)))
        function = _ALIASES.get(name.lower(), name.lower())
        if function not in FUNCTIONS:
            raise ProblemError(f"Unknown function '{name}'.", suggest(name, [*self.unknowns, *FUNCTIONS]))
        args = [self._meaning(part) for part in parts]
        if function == "diff":
            return self._diff(args[0], args[1:])
        count, build = _DERIVED.get(function, (1, lambda z: ex.call(function, z)))
        if len(args) != count:
            raise ProblemError(
                f"'{name}' takes {count} argument{'s' * (count > 1)}, not {len(args)}.",
                "Decimals take a point, not a comma.",
            )
        return self._laplace(args[0]) if function == "laplace" else build(*args)

    def _trace(self, name: str, variable: Expr, place: Place) -> Expr:
        if len(place) != len(self.coordinates):
            raise ProblemError(
                f"'{name}' has {len(place)} argument{'s' * (len(place) > 1)} here.",
                f"Give one for each coordinate: {name}({', '.join(self.coordinates)}). Write a product with '*'.",
            )
        if self.on_trace:
            return self.on_trace(variable, place)
        if place != tuple(map(ex.coord, range(len(place)))):
            raise ProblemError(
                f"'{name}' is taken at another point: delay and nonlocal terms are not supported.",
                "Boundary values go under 'conditions'.",
            )
        return variable

    def _diff(self, inner: Expr, along: Sequence[Expr]) -> Expr:
        """diff(f, x), diff(f, x, y) and diff(f, x, 2)."""
        axes: list[int] = []
        for arg in along:
            if arg.op == "coord":
                axes.append(arg.value)
            elif axes and arg.op == "const" and arg.value in range(1, 1000):
                axes += axes[-1:] * (int(arg.value) - 1)
            else:
                axes = []
                break
        if not axes:
            raise ProblemError("'diff' needs a coordinate after its formula.", "Write diff(k*u_x, x).")
        limits.enforce(len(axes), limits.DERIVATIVE_ORDER, "The order of a derivative", "Rewrite it as a system.")
        return reduce(self._differentiate, axes, inner)

    def _differentiate(self, inner: Expr, axis: int) -> Expr:
        if inner.op != "field" and (inner.has_field or self.display):
            return ex.flux(inner, axis)
        return differentiate(inner, axis)

    def _laplace(self, inner: Expr) -> Expr:
        if curved := [name for name in self.coordinates if name in ("r", "rho", "theta", "ρ", "θ")]:
            raise ProblemError(
                f"'laplace' is Cartesian, but a coordinate is named '{curved[0]}'.",
                "Write it out: u_rr + u_r/r + diff(u, theta, theta)/r^2 in polar coordinates, "
                "u_rr + 2*u_r/r with spherical symmetry.",
            )
        space = [axis for axis, name in enumerate(self.coordinates) if name != "t"]
        return ex.add(*(self._differentiate(self._differentiate(inner, axis), axis) for axis in space))

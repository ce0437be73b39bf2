"""Complex formulas as pairs of real ones."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from pdebench.errors import ProblemError
from pdebench.symbolic import expression as ex
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import ONE, ZERO, Expr, call
from pdebench.symbolic.functions import PROJECTIONS

I = Expr("name", (), "i")


def needs_splitting(formulas: Iterable[Expr]) -> bool:
    return any(node is I or (node.op == "call" and node.value in PROJECTIONS) for node in ex.walk(formulas))


@dataclass(frozen=True)
class Pair:
    """re + i im."""

    re: Expr
    im: Expr = ZERO

    def __add__(self, other: "Pair") -> "Pair":
        return Pair(self.re + other.re, self.im + other.im)

    def __sub__(self, other: "Pair") -> "Pair":
        return self + other * Pair(-ONE)

    def __mul__(self, other: "Pair") -> "Pair":
        a, b, c, d = self.re, self.im, other.re, other.im
        return Pair(_times(a, c) + _times(_times(-ONE, b), d), _times(a, d) + _times(b, c))

    def __truediv__(self, other: "Pair") -> "Pair":
        return self * other.conjugate * Pair(other.squared_modulus**-1)

    @property
    def conjugate(self) -> "Pair":
        return Pair(self.re, _times(-ONE, self.im))

    @property
    def squared_modulus(self) -> Expr:
        return self.re**2 + self.im**2


def _times(a: Expr, b: Expr) -> Expr:
    """With the factors in one order and numbers multiplied out, so that Im(z z̄) = ba - ab cancels."""
    for number, other in ((a, b), (b, a)):
        if number.op == "const" and other.op == "add":
            return ex.add(*(number * term for term in other.args))
    factors = [factor for side in (a, b) for factor in (side.args if side.op == "mul" else (side,))]
    return ex.mul(*sorted(factors, key=lambda f: (f.has_field, f.size, f.op, str(f.value))))


_ONE, _I, _HALF = Pair(ONE), Pair(ZERO, ONE), Pair(ex.const(0.5))


def _exp(z: Pair) -> Pair:
    return Pair(call("exp", z.re)) * Pair(call("cos", z.im), call("sin", z.im))


def _log(z: Pair) -> Pair:
    """The principal value. The half-angle formula for the argument is smooth off the negative real axis."""
    if z.re.op == z.im.op == "const":
        angle = ex.const(math.atan2(z.im.value, z.re.value))
    else:
        angle = 2 * call("atan", z.im / (z.squared_modulus**0.5 + z.re))
    return Pair(call("log", z.squared_modulus) / 2, angle)


def _power(z: Pair, w: Pair) -> Pair:
    if w.im is not ZERO or w.re.op != "const" or not w.re.value.is_integer():
        return _exp(w * (Pair(call("log", z.re)) if z.im is ZERO and z.re.op != "const" else _log(z)))
    result = _ONE
    for digit in f"{abs(int(w.re.value)):b}":  # by repeated squaring
        result = result * result * (z if digit == "1" else _ONE)
    return result if w.re.value > 0 else _ONE / result


def _sinh(z: Pair) -> Pair:
    return Pair(call("sinh", z.re) * call("cos", z.im), call("cosh", z.re) * call("sin", z.im))


def _cosh(z: Pair) -> Pair:
    return Pair(call("cosh", z.re) * call("cos", z.im), call("sinh", z.re) * call("sin", z.im))


def _asinh(z: Pair) -> Pair:
    return _log(z + _power(z * z + _ONE, _HALF))


def _atanh(z: Pair) -> Pair:
    return (_log(_ONE + z) - _log(_ONE - z)) * _HALF


def _rotated(hyperbolic: Callable[[Pair], Pair]) -> Callable[[Pair], Pair]:
    """sin z = -i sinh iz, and likewise for tan and their inverses."""
    return lambda z: _I.conjugate * hyperbolic(_I * z)


_FUNCTIONS: dict[str, Callable[[Pair], Pair]] = {
    "re": lambda z: Pair(z.re),
    "im": lambda z: Pair(z.im),
    "conj": lambda z: z.conjugate,
    "abs": lambda z: Pair(z.squared_modulus**0.5),
    "sign": lambda z: z * Pair(z.squared_modulus**-0.5),
    "exp": _exp,
    "log": _log,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": lambda z: _sinh(z) / _cosh(z),
    "sech": lambda z: _ONE / _cosh(z),
    "asinh": _asinh,
    "acosh": lambda z: _log(z + _power(z + _ONE, _HALF) * _power(z - _ONE, _HALF)),
    "atanh": _atanh,
    "sin": _rotated(_sinh),
    "cos": lambda z: _cosh(_I * z),
    "tan": _rotated(lambda z: _sinh(z) / _cosh(z)),
    "asin": _rotated(_asinh),
    "acos": lambda z: Pair(ex.const(math.pi / 2)) - _rotated(_asinh)(z),
    "atan": _rotated(_atanh),
}


def part_numbers(unknown: int, complex_unknowns: Collection[int]) -> range:
    """The real unknowns that stand for one. An imaginary part follows its real part."""
    first = unknown + sum(m < unknown for m in complex_unknowns)
    return range(first, first + 1 + (unknown in complex_unknowns))


def split(root: Expr, complex_unknowns: Collection[int] = ()) -> Pair:
    """The real and the imaginary part, in the unknowns of `part_numbers`. Coordinates are real."""
    if not complex_unknowns and not needs_splitting([root]):
        return Pair(root)
    pairs: dict[Expr, Pair] = {}
    for node in ex.walk([root]):
        if node.op == "field":
            pairs[node] = Pair(*(ex.field(m, node.alpha) for m in part_numbers(node.unknown, complex_unknowns)))
        elif node.args:
            pairs[node] = _operation(node, [pairs[arg] for arg in node.args])
        else:
            pairs[node] = _I if node is I else Pair(node)
    return pairs[root]


def _operation(node: Expr, z: Sequence[Pair]) -> Pair:
    if node.op == "call" and node.value in PROJECTIONS:
        return _FUNCTIONS[node.value](z[0])
    if node.op == "flux":
        return Pair(_flux(z[0].re, node.value), _flux(z[0].im, node.value))
    if node.op == "mul":
        return reduce(Pair.__mul__, _roots_paired(z))
    if node.op == "pow" and z[0].im is z[1].im is ZERO and (square := _radicand(z[0].re)):
        return Pair(square ** (z[1].re / 2))  # |z|² is smooth, though |z| is not
    if all(argument.im is ZERO for argument in z):
        return Pair(ex.rebuild(node, [argument.re for argument in z]))
    if node.op == "add":
        return Pair(ex.add(*(term.re for term in z)), ex.add(*(term.im for term in z)))
    if node.op == "pow":
        return _power(*z)
    if node.op == "where" and z[0].im is ZERO:
        return Pair(ex.where(z[0].re, z[1].re, z[2].re), ex.where(z[0].re, z[1].im, z[2].im))
    if node.op == "given":
        raise ProblemError("A table takes real arguments.", "Give it re(...), im(...) or abs(...).")
    if node.op != "call":
        raise ProblemError(
            "Complex values have no order, so tests, where(...), min and max cannot compare them.",
            "Compare re(...), im(...) or abs(...).",
        )
    if node.value not in _FUNCTIONS:
        raise ProblemError(f"'{node.value}' of a complex argument is not supported.", "Give it a real one.")
    return _FUNCTIONS[node.value](z[0])


def _flux(inner: Expr, axis: int) -> Expr:
    return ex.flux(inner, axis) if inner.has_field and inner.op != "field" else differentiate(inner, axis)


def _radicand(node: Expr) -> Expr | None:
    return node.args[0] if node.op == "pow" and node.args[1] is ex.const(0.5) else None


def _roots_paired(factors: Sequence[Pair]) -> list[Pair]:
    """|z|·|z| as the smooth |z|²."""
    paired: list[Pair] = []
    for factor in factors:
        if factor in paired and factor.im is ZERO and (square := _radicand(factor.re)):
            paired[paired.index(factor)] = Pair(square)
        else:
            paired.append(factor)
    return paired

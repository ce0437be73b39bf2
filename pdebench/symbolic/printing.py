"""Formulas as plain text and as LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import pi

from pdebench.symbolic.expression import ONE, Expr, const, split_coefficient

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega "
    "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_EXPONENT = re.compile(r"e\+?(-?)0*(\d+)")


@dataclass(frozen=True)
class Text:
    """Writes formulas in the syntax of a problem file."""

    coordinates: Sequence[str]
    unknowns: Sequence[str]
    arguments: str = ""  # follows each unknown in a condition, as in u(0, y)

    def __call__(self, node: Expr, binding: int = _SUM) -> str:
        text, strength = self._write(node)
        return text if strength >= binding else self.group(text)

    def _write(self, node: Expr) -> tuple[str, int]:
        args = node.args
        match node.op:
            case "const" if 0 < abs(k := node.value / pi) < 100 and abs(k - round(k, 2)) < 1e-15 * abs(k):
                return self._write(round(k, 2) * Expr("name", (), "pi"))
            case "const":
                return self.number(node.value), _ATOM if 1e-4 <= node.value < 1e10 or not node.value else _SUM
            case "name" | "coord":
                return self.name(node.value if node.op == "name" else self.coordinates[node.value]), _ATOM
            case "field":
                unknown, alpha = node.unknown, node.alpha
                along = [name for name, n in zip(self.coordinates, alpha, strict=True) for _ in range(n)]
                return self.field(self.unknowns[unknown], along) + self.arguments, _ATOM
            case "add":
                return " + ".join(self(arg) for arg in args).replace(" + -", " - "), _SUM
            case "pow" if not _is_divisor(node):
                return self.power(*args), _POWER
            case "mul" | "pow":
                return self._product(node)
            case "step":
                return f"{self(args[0])} {self.relation(node.value)} 0", _SUM
            case "given" if getattr(node.value, "is_constant", False):
                return self.name(str(node.value)), _ATOM
            case "flux":
                return self.flux(args[0], self.coordinates[node.value]), _ATOM
        return self.call(str(node.value or node.op), ", ".join(map(self, args))), _ATOM

    def _product(self, node: Expr) -> tuple[str, int]:
        c, rest = split_coefficient(node)
        factors = rest.args if rest.op == "mul" else (rest,)
        is_unit = self.number(abs(c)) == "1"  # as it is written: a computed 1 may be off by round-off
        above = ([] if is_unit else [const(abs(c))]) + [f for f in factors if not _is_divisor(f)]
        below = [f.args[0] ** -f.args[1].value for f in factors if _is_divisor(f)]
        return "-" * (c < 0) + self.fraction(above or [ONE], below), _SUM if c < 0 else _PRODUCT

    def group(self, text: str) -> str:
        return f"({text})"

    def number(self, value: float) -> str:
        return f"{value:.10g}"

    def name(self, name: str) -> str:
        return name

    def field(self, unknown: str, along: Sequence[str]) -> str:
        if any(len(name) > 1 for name in along):
            return f"diff({unknown}, {', '.join(along)})"
        return f"{unknown}_{''.join(along)}" if along else unknown

    def power(self, base: Expr, exponent: Expr) -> str:
        return f"{self(base, _ATOM)}^{self(exponent, _ATOM)}"

    def fraction(self, above: Sequence[Expr], below: Sequence[Expr]) -> str:
        return "/".join(["*".join(self(f, _PRODUCT) for f in above), *(self(f, _POWER) for f in below)])

    def relation(self, closed: bool) -> str:
        return ">=" if closed else ">"

    def flux(self, inner: Expr, coordinate: str) -> str:
        return f"diff({self(inner)}, {coordinate})"

    def call(self, function: str, arguments: str) -> str:
        return function + self.group(arguments)


class Latex(Text):
    """Writes formulas in the part of LaTeX that matplotlib also typesets."""

    def group(self, text: str) -> str:
        return rf"\left({text}\right)" if r"\frac" in text else f"({text})"

    def number(self, value: float) -> str:
        return _EXPONENT.sub(lambda m: rf"\cdot 10^{{{m[1]}{m[2]}}}", super().number(value))

    def name(self, name: str) -> str:
        if len(name) == 1 and name != "_":
            return name
        head, *subscripts = (
            f"\\{part} " if part in _GREEK.split() else rf"\mathrm{{{part}}}" if len(part) != 1 else part
            for part in name.split("_")
        )
        return f"{{{head}_{{{','.join(subscripts)}}}}}" if subscripts else head

    def field(self, unknown: str, along: Sequence[str]) -> str:
        return self.name(unknown) + (f"_{{{''.join(map(self.name, along))}}}" if along else "")

    def power(self, base: Expr, exponent: Expr) -> str:
        if exponent is const(0.5):
            return rf"\sqrt{{{self(base)}}}"
        return f"{self(base, _ATOM)}^{{{self(exponent)}}}"

    def fraction(self, above: Sequence[Expr], below: Sequence[Expr]) -> str:
        top, bottom = (
            r"\,".join(self(f, _SUM if below and len(side) == 1 else _PRODUCT) for f in side) for side in (above, below)
        )
        return rf"\frac{{{top}}}{{{bottom}}}" if below else top

    def relation(self, closed: bool) -> str:
        return r"\geq" if closed else ">"

    def flux(self, inner: Expr, coordinate: str) -> str:
        return rf"\partial_{{{self.name(coordinate)}}}{self.group(self(inner))}"

    def call(self, function: str, arguments: str) -> str:
        return self.name(function) + self.group(arguments)


def equated(
    sides: Sequence[Expr], coordinates: Sequence[str], unknowns: Sequence[str], at: Sequence[Expr] = ()
) -> tuple[str, str]:
    """An equation as text and as LaTeX. The unknowns are written with the arguments `at`, if there are any."""

    def written(style: type[Text]) -> str:
        arguments = f"({', '.join(map(style(coordinates, unknowns), at))})" if at else ""
        return " = ".join(map(style(coordinates, unknowns, arguments), sides))

    return written(Text), written(Latex)


def _is_divisor(node: Expr) -> bool:
    return node.op == "pow" and node.args[1].op == "const" and node.args[1].value < 0

"""Parameters as functions: with `f: sin(pi*x)` or `f(s): sin(pi*s)`, f(x - t) substitutes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pdebench.errors import ProblemError
from pdebench.reading.builtins import check_count
from pdebench.reading.grammar import Syntax
from pdebench.symbolic.expression import Expr, coord, fields_in, split_coefficient, substitute, walk


@dataclass
class Usage:
    """What a formula's text does, which its value no longer shows: 0*x is 0, and so is the slope of a step."""

    variables: set[Expr] = field(default_factory=set)  # coordinates, unknowns and their derivatives
    differentiated: list[tuple[Expr, Expr]] = field(default_factory=list)  # each formula, and along what
    directions: set[int] = field(default_factory=set)  # of the derivatives that are written out
    laplace: bool = False

    def include(self, other: Usage) -> None:
        self.variables |= other.variables
        self.differentiated = list(dict.fromkeys(self.differentiated + other.differentiated))
        self.directions |= other.directions
        self.laplace |= other.laplace


@dataclass(frozen=True)
class Parameter:
    name: str
    value: Expr
    usage: Usage = field(default_factory=Usage)
    named: tuple[Expr, ...] = ()  # the key's arguments; a new name is a coordinate beyond those of the domain

    @property
    def is_function(self) -> bool:
        return bool(self.named or self.usage.variables)

    @property
    def arguments(self) -> Sequence[Expr]:
        """Unless the key names them: the coordinates in its formula, then the unknowns, as they are declared."""
        return self.named or sorted(self.usage.variables, key=lambda v: (v.has_field, v.value))

    def at(self, given: Sequence[Expr], dimension: int) -> tuple[Expr, Usage]:
        """The value for these arguments, and what that uses beside them."""
        replaced = {old: new for old, new in self._paired(given, dimension).items() if old is not new}
        if replaced and not self._can_replace(replaced):
            raise ProblemError(
                f"'{self.name}' holds an unknown or its derivative, and cannot be taken at other arguments.",
                f"Write it without arguments, or write {self.name}*(...) for a product.",
            )
        replace = _simultaneous(replaced)
        differentiated = [(replace(inner), replace(along)) for inner, along in self.usage.differentiated]
        usage = Usage(self.usage.variables - set(replaced), differentiated, self.usage.directions, self.usage.laplace)
        return replace(self.value), usage

    def _paired(self, given: Sequence[Expr], dimension: int) -> dict[Expr, Expr]:
        own, coordinates = self.arguments, [coord(d) for d in range(dimension)]
        if self.named:
            check_count(self.name, len(given), len(own))
            return dict(zip(own, given, strict=True))
        if len(own) < len(given) == dimension and set(own) < set(coordinates):
            # f(x, t) and f(x, 0) for a formula in x alone, but not f(x - 0,5) with its decimal comma.
            kept = {old for old, new in zip(coordinates, given, strict=True) if old is new}
            if set(own) <= kept or set(coordinates) - set(own) <= kept:
                return dict(zip(coordinates, given, strict=True))
        if len(given) != len(own) or any(new in own and new is not old for old, new in zip(own, given, strict=True)):
            raise ProblemError(
                f"The arguments of '{self.name}' do not match the {len(own)} variable(s) of its formula, in the "
                "order of 'domain' and 'unknowns'.",
                f"Name them in its key, as in '{self.name}(a, b): ...', or write {self.name}*(...) for a product.",
            )
        return dict(zip(own, given, strict=True))

    def _can_replace(self, replaced: Mapping[Expr, Expr]) -> bool:
        """Substitution does not reach the point at which an unknown is taken, nor the unknown in its derivatives."""
        fields = fields_in(self.value)
        if any(node.op == "flux" for node in walk([self.value])):
            return False
        for old in replaced:
            if old.op == "field" and any(v.order and v.unknown == old.unknown for v in fields):
                return False
            if old.op == "coord" and any(old.value < len(v.alpha) and v not in self.arguments for v in fields):
                return False
        return True

    def check_is_call(self, written: Syntax, argument: Expr) -> None:
        """Refuse one argument in brackets that reads as well as a factor. A key that names its arguments settles it."""
        if self.named or argument in self.arguments:
            return
        of_unknowns = any(variable.has_field for variable in self.arguments)
        foreign = any(v.order or not of_unknowns for v in fields_in(argument))  # k(u_xx + u_yy), or r(u) for r(x)
        if foreign or (written.kind == "sum" and not self._is_shift(written, argument)):
            raise ProblemError(
                f"'{self.name}(...)' is ambiguous here: as '{self.name}' varies, it may be a call or a product.",
                f"Write {self.name}*(...) for the product. For the call, name the argument in the key: "
                f"'{self.name}(s): ...'.",
            )

    def _is_shift(self, written: Syntax, argument: Expr) -> bool:
        """Sums such as x - c*t and L - x are arguments. Factors are written 1 + x, x^2 + y^2 or k(k - 1)."""
        if written.children[0].kind == "number" or Syntax("name", [self.name]) in written.subtrees():
            return False
        terms = argument.args if argument.op == "add" else (argument,)
        return argument.op == "const" or any(split_coefficient(term)[1].op in ("coord", "field") for term in terms)


def _simultaneous(replaced: Mapping[Expr, Expr]) -> Callable[[Expr], Expr]:
    """Substitution by way of stand-ins, so that what one argument brings in is not replaced by the next."""
    stand_ins = {old: Expr("name", (), f"#{k}") for k, old in enumerate(replaced)}
    values = {stand_ins[old]: new for old, new in replaced.items()}
    return lambda formula: substitute(substitute(formula, stand_ins), values)

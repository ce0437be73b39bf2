"""Formulas as immutable graphs in which equal subformulas are one node.

`is` therefore tests equality, and a shared subformula is differentiated and evaluated once.
Numbers are floats: nothing here does exact arithmetic, whose cost a file could drive without bound.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import ref

import numpy as np

from pdebench import limits
from pdebench.symbolic.functions import Given, apply
from pdebench.symbolic.tables import ROUNDED, Lookup

Alpha = tuple[int, ...]
"""A derivative's order along each axis."""


class _Entry(ref["Expr"]):
    """Of the table of living nodes. A `WeakValueDictionary` would double the cost of making a node."""

    __slots__ = ("key",)
    key: tuple[Any, ...]


_nodes: dict[tuple[Any, ...], _Entry] = {}


def _forget(entry: _Entry, nodes: dict[tuple[Any, ...], _Entry] = _nodes) -> None:
    """`nodes` is bound early, since at exit nodes outlive the module's names."""
    if nodes.get(entry.key) is entry:
        del nodes[entry.key]


class _Work:
    """That of reading one problem."""

    def __init__(self) -> None:
        self.operands = 0
        self.derivatives: dict[int, dict[Expr, Expr]] = {}


_work: ContextVar[_Work | None] = ContextVar("work", default=None)


@contextmanager
def bounded_work() -> Iterator[None]:
    """Refuse formulas that swell, as derivatives of long products do, before they take time or memory."""
    token = _work.set(_Work())
    try:
        yield
    finally:
        _work.reset(token)


def known_derivatives(axis: int) -> dict[Expr, Expr]:
    """Those taken so far along the axis. They are kept only within `bounded_work`, whose checks ask many times."""
    return work.derivatives.setdefault(axis, {}) if (work := _work.get()) else {}


class Expr:
    """One node. By `op`:

    const, name: `value` is the number, or a parameter's name (names are only for display).
    coord: `value` is the axis.            field: a derivative `alpha` of an `unknown`.
    add, mul, pow: arithmetic on `args`.   call: `value` names a function of `args[0]`.
    step: 1 where `args[0]` > 0 (>= 0 if `value`), else 0.
    where: `args[1]` where `args[0]` is not 0, else `args[2]`.
    flux: the derivative of `args[0]` along axis `value`, left unexpanded.
    given: `value` is a `Given` function of `args`.
    """

    __slots__ = ("__weakref__", "args", "axes", "has_field", "op", "size", "value")
    __array_ufunc__ = None  # so that numpy scalars defer to our operators

    op: str
    args: tuple[Expr, ...]
    value: Any
    axes: int  # bit d is set where coordinate d appears
    has_field: bool
    size: int  # nodes, when written out as a tree

    def __new__(cls, op: str, args: tuple[Expr, ...] = (), value: Any = None) -> Expr:
        if work := _work.get():
            work.operands += 1 + len(args)
            if work.operands > limits.SYMBOLIC_WORK:
                raise limits.refusal(limits.SYMBOLIC_WORK, "The work of reading the formulas", "Simplify them.")
        key = (op, args, value)
        entry = _nodes.get(key)
        if entry is None or (node := entry()) is None:
            node = object.__new__(cls)
            axes, has_field, size = (1 << value if op == "coord" else 0), op == "field", 1
            for arg in args:
                axes, has_field, size = axes | arg.axes, has_field or arg.has_field, size + arg.size
            node.op, node.args, node.value = key
            node.axes, node.has_field, node.size = axes, has_field, size
            entry = _Entry(node, _forget)
            entry.key, _nodes[key] = key, entry
        return node

    def __reduce__(self) -> tuple[Any, ...]:
        """As a flat list, because pickle recurses into nested nodes and a long chain overflows the stack."""
        numbers = {node: number for number, node in enumerate(walk([self]))}
        return _unflatten, ([(node.op, [numbers[arg] for arg in node.args], node.value) for node in numbers],)

    def __repr__(self) -> str:
        return f"<{self.op} {'' if self.value is None else self.value} of {self.size} nodes>"

    @property
    def unknown(self) -> int:
        """Of a field: which unknown it is a derivative of."""
        unknown: int = self.value[0]
        return unknown

    @property
    def alpha(self) -> Alpha:
        """Of a field: the derivative's order along each axis."""
        alpha: Alpha = self.value[1]
        return alpha

    @property
    def order(self) -> int:
        """Of a field: the derivative's total order."""
        return sum(self.alpha)

    def depends_on(self, axis: int) -> bool:
        """Whether the coordinate appears explicitly."""
        return bool(self.axes >> axis & 1)

    def __add__(self, other: Expr | float) -> Expr:
        return add(self, as_expr(other))

    def __mul__(self, other: Expr | float) -> Expr:
        return mul(self, as_expr(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Expr:
        return mul(self, _MINUS_ONE)

    def __sub__(self, other: Expr | float) -> Expr:
        return self + -other

    def __rsub__(self, other: float) -> Expr:
        return add(const(other), -self)

    def __truediv__(self, other: Expr | float) -> Expr:
        return self * as_expr(other) ** -1

    def __pow__(self, other: Expr | float) -> Expr:
        return power(self, as_expr(other))


def _unflatten(rows: Sequence[tuple[str, Sequence[int], Any]]) -> Expr:
    """The last of the nodes, each of which names its arguments by their rows."""
    nodes: list[Expr] = []
    for op, arguments, value in rows:
        nodes.append(Expr(op, tuple(nodes[row] for row in arguments), value))
    return nodes[-1]


def const(value: float) -> Expr:
    return Expr("const", (), float(value) + 0.0)  # the sum turns -0.0 into 0.0


ZERO, ONE, _MINUS_ONE = const(0), const(1), const(-1)


def as_expr(value: Expr | float) -> Expr:
    return value if isinstance(value, Expr) else const(value)


def coord(axis: int) -> Expr:
    return Expr("coord", (), axis)


def field(unknown: int, alpha: Sequence[int]) -> Expr:
    return Expr("field", (), (unknown, tuple(alpha)))


def flux(inner: Expr, axis: int) -> Expr:
    return Expr("flux", (inner,), axis)


def split_coefficient(term: Expr) -> tuple[float, Expr]:
    """(c, rest) with term = c * rest."""
    if term.op == "const":
        return term.value, ONE
    if term.op == "mul" and term.args[0].op == "const":
        rest = term.args[1:]
        return term.args[0].value, rest[0] if len(rest) == 1 else Expr("mul", rest)
    return 1.0, term


def add(*terms: Expr) -> Expr:
    """The sum, flattened, with like terms collected in the order of their first appearance."""
    collected: dict[Expr, tuple[float, Expr | None]] = {}
    for outer in terms:
        for term in outer.args if outer.op == "add" else (outer,):
            c, rest = split_coefficient(term)
            collected[rest] = (collected[rest][0] + c, None) if rest in collected else (c, term)
    args = tuple([term or mul(const(c), rest) for rest, (c, term) in collected.items() if c != 0])
    return Expr("add", args) if len(args) > 1 else args[0] if args else ZERO


def mul(*factors: Expr) -> Expr:
    """The product, flattened, with its number first."""
    c = 1.0
    rest: list[Expr] = []
    for outer in factors:
        for factor in outer.args if outer.op == "mul" else (outer,):
            if factor.op == "const":
                c *= factor.value
            else:
                rest.append(factor)
    if c == 0 or not rest:
        return const(c)
    if c != 1:
        rest.insert(0, const(c))
    return Expr("mul", tuple(rest)) if len(rest) > 1 else rest[0]


def power(base: Expr, exponent: Expr) -> Expr:
    if exponent is ONE:
        return base
    if exponent is ZERO:
        return ONE
    if base.op == exponent.op == "const":
        with np.errstate(all="ignore"):
            return const(np.float64(base.value) ** exponent.value)
    return Expr("pow", (base, exponent))


def call(name: str, argument: Expr) -> Expr:
    if argument.op == "const":
        with np.errstate(all="ignore"):
            value = apply(np, name, argument.value)
        # sin(pi) is 0: what is left is the rounding of pi.
        return ZERO if name in ("sin", "cos") and abs(value) < 3e-16 * abs(argument.value) < 1e-12 else const(value)
    return Expr("call", (argument,), name)


def given(function: Given, *arguments: Expr) -> Expr:
    """A table of numbers is a number, unless they lie outside it: that must still be reported."""
    if isinstance(function, Lookup) and all(argument.op == "const" for argument in arguments):
        z = [argument.value for argument in arguments]
        if function.table.beyond(z) <= ROUNDED:
            return const(function(np, *z))
    return Expr("given", arguments, function)


def step(argument: Expr, closed: bool = False) -> Expr:
    if argument.op == "const":
        return const(argument.value >= 0 if closed else argument.value > 0)
    return Expr("step", (argument,), closed)


def where(test: Expr, yes: Expr, no: Expr) -> Expr:
    if test.op == "const":
        return no if test is ZERO else yes
    return yes if yes is no else Expr("where", (test, yes, no))


def walk(roots: Iterable[Expr], enter: Callable[[Expr], bool] | None = None) -> list[Expr]:
    """Each node once, arguments first. A node for which `enter` is false is listed without its arguments."""
    done: dict[Expr, None] = {}
    entered: list[tuple[Expr, Iterator[Expr]]] = []  # each node, with those beside it that are still to come
    coming = iter(roots)
    while True:
        for node in coming:
            if node not in done:
                if node.args and (enter is None or enter(node)):
                    entered.append((node, coming))
                    coming = iter(node.args)
                    break
                done[node] = None
        else:
            if not entered:
                return list(done)
            node, coming = entered.pop()
            done[node] = None


def fields_in(*roots: Expr) -> list[Expr]:
    """The unknowns' derivatives that appear, inside flux terms too."""
    return [node for node in walk(roots, lambda node: node.has_field) if node.op == "field"]


def rebuild(node: Expr, args: Sequence[Expr]) -> Expr:
    """The same operation on other arguments, simplified."""
    match node.op:
        case "add":
            return add(*args)
        case "mul":
            return mul(*args)
        case "pow":
            return power(*args)
        case "call":
            return call(node.value, args[0])
        case "step":
            return step(args[0], node.value)
        case "where":
            return where(*args)
        case "given":
            return given(node.value, *args)
    return ZERO if args[0].op == "const" else flux(args[0], node.value)


def transform(root: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply `rule` to every node, arguments first."""
    new: dict[Expr, Expr] = {}
    for node in walk([root]):
        args = node.args and tuple([new[arg] for arg in node.args])
        new[node] = rule(node if args == node.args else rebuild(node, args))
    return new[root]


def substitute(root: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Replace leaves: coordinates or fields."""
    new: dict[Expr, Expr] = {}
    for node in walk([root]):  # not by `transform`: a sum may collapse to a new leaf, which must not be replaced again
        args = node.args and tuple([new[arg] for arg in node.args])
        new[node] = replacements.get(node, node) if args == node.args else rebuild(node, args)
    return new[root]

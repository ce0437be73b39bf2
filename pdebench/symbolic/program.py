"""Evaluation of formulas on arrays."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdebench.symbolic.expression import Expr, walk
from pdebench.symbolic.functions import apply

Array = NDArray[np.float64]


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, float) and exponent in (3, 4):  # the library's general power is ten times slower
        return base * base * (base if exponent == 3 else base * base)
    return base**exponent


def _operation(node: Expr, library: ModuleType) -> Callable[..., Any]:
    match node.op:
        case "add":
            return operator.add if len(node.args) == 2 else lambda *terms: reduce(operator.add, terms)
        case "mul":
            return operator.mul if len(node.args) == 2 else lambda *factors: reduce(operator.mul, factors)
        case "pow":
            return _power
        case "call":
            return lambda z: apply(library, node.value, z)
        case "given":
            return lambda *arguments: node.value(library, *arguments)
        case "step":
            return lambda z: library.ones_like(z) * (z >= 0 if node.value else z > 0)
    return lambda test, yes, no: library.where(test != 0, yes * library.ones_like(test), no)


class Program:
    """Formulas compiled once to a list of array operations.

    The inputs are the coordinates, fields and flux terms, or with `data_as_input` the largest parts free of
    unknowns in place of the coordinates.
    Arrays broadcast, so data on a tensor grid cost little when the coordinates are sparse.
    A formula that is a number gives a float.
    """

    def __init__(self, roots: Sequence[Expr], library: ModuleType = np, data_as_input: bool = False) -> None:
        def enter(node: Expr) -> bool:
            return node.op != "flux" and (node.has_field or not data_as_input)

        if data_as_input:
            grouped: dict[Expr, Expr] = {}
            for node in walk(roots, lambda node: node.has_field):
                args = tuple(grouped[arg] for arg in node.args) if node.has_field else node.args
                grouped[node] = _data_grouped(Expr(node.op, args, node.value))
            roots = [grouped[root] for root in roots]
        nodes = walk(roots, enter)
        self.roots = list(roots)
        self.inputs = [node for node in nodes if node.op != "const" and not (node.args and enter(node))]
        self._constants = {node: node.value for node in nodes if node.op == "const"}
        self._steps: list[tuple[Expr, Callable[..., Any], Sequence[Expr], set[Expr]]] = []
        needed = set(roots)  # after a step, going back from the last
        for node in reversed(nodes):
            if node.args and enter(node):
                spent = set(node.args) - needed
                needed |= spent
                self._steps.append((node, _operation(node, library), _small_first(node), spent))
        self._steps.reverse()

    def run(self, inputs: Mapping[Expr, Any]) -> list[Any]:
        """The formulas' values, given a value for each of `self.inputs`."""
        values = {**self._constants, **inputs}
        value_of = values.__getitem__
        for node, operation, args, spent in self._steps:
            values[node] = operation(*map(value_of, args))
            for arg in spent:
                del values[arg]
        return [values[root] for root in self.roots]

    @np.errstate(all="ignore")
    def __call__(self, coordinates: Sequence[Any] | Array, fields: Mapping[Expr, Any] | None = None) -> list[Any]:
        """With numpy: one array per axis, and values for the fields and flux terms. Overflow is silent."""
        given = {node: np.asarray(coordinates[node.value], float)[()] for node in self.inputs if node.op == "coord"}
        return self.run({**given, **(fields or {})})

    def at(self, points: Array, fields: Mapping[Expr, Any] | None = None) -> Array:
        """With numpy: the formulas at points of shape (n, axes), as an array of shape (formulas, n)."""
        values = np.empty((len(self.roots), len(points)))
        for row, value in enumerate(self(np.ascontiguousarray(points.T), fields)):
            values[row] = value
        return values


def _data_grouped(node: Expr) -> Expr:
    """Join the data of a sum or product into one input, which the caller can keep."""
    data = tuple(arg for arg in node.args if not arg.has_field)
    if node.op not in ("add", "mul") or not 1 < len(data) < len(node.args):
        return node
    return Expr(node.op, (Expr(node.op, data), *(arg for arg in node.args if arg.has_field)))


def _small_first(node: Expr) -> Sequence[Expr]:
    """Combine operands of few coordinates before they are broadcast to the full grid."""
    if len(node.args) < 3 or node.op not in ("add", "mul"):
        return node.args
    return sorted(node.args, key=lambda arg: (arg.has_field, arg.axes.bit_count(), arg.axes))


def evaluate(roots: Sequence[Expr], points: Array, fields: Mapping[Expr, Any] | None = None) -> Array:
    """The formulas at points of shape (n, axes), as an array of shape (n, formulas)."""
    return Program(roots).at(points, fields).T

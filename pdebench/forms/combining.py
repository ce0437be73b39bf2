"""Functions made of other functions. All take numpy arrays; with tensors for fields, they take tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from math import prod
from operator import mul
from types import ModuleType
from typing import Any

import numpy as np

from pdebench.forms.form import (
    Form,
    Function,
    check_formulas,
    columns_of,
    derivative_of,
    in_blocks,
    library_of,
    require,
)
from pdebench.numerics.weights import differentiation, interpolation
from pdebench.symbolic.expression import Alpha, Expr, const, coord, field
from pdebench.symbolic.program import Array, Program

_MOST_NODES = 200  # of one polynomial: the products that make its cardinal functions stay within float64
_CHUNK = 2**15  # points whose inner columns and intermediate results are held at once: a network in 5D has dozens


def column(j: int) -> Expr:
    """In `Formulas`: the j-th of the columns of all its functions."""
    return field(j, ())


@dataclass(frozen=True, eq=False, repr=False)
class Formulas(Form):
    """A column for each formula, in the coordinates and in the columns of other functions at the same point."""

    kind = "formulas"
    formulas: tuple[Expr, ...]
    functions: tuple[Function, ...] = ()
    # Two corners, to which the formulas' coordinates are clipped: x log x has no value at 0.
    within: Array | None = None

    def __call__(self, points: Any) -> Any:
        return in_blocks(self._at, points, _CHUNK)

    def _at(self, points: Any) -> Any:
        library = library_of(points)
        inner = [values for function in self.functions for values in function(points).T]
        if self.within is not None:
            clipped = points.clip(self.within[0], self.within[1])
            points = clipped if library is np else points + (clipped - points).detach()  # which keeps the slope
        program = _program(self.formulas, library)
        inputs = {v: points[:, v.value] if v.op == "coord" else inner[v.unknown] for v in program.inputs}
        with np.errstate(all="ignore"):
            return library.stack([values + library.zeros_like(points[:, 0]) for values in program.run(inputs)], 1)

    def columns(self, inputs: int) -> int:
        check_formulas(self.formulas, inputs, sum(columns_of(function, inputs) for function in self.functions))
        require(self.formulas and (self.within is None or self.within.shape == (2, inputs)), "a formula's box")
        return len(self.formulas)


@lru_cache(maxsize=1024)
def _program(formulas: tuple[Expr, ...], library: ModuleType) -> Program:
    return Program(formulas, library)


@dataclass(frozen=True, eq=False, repr=False)
class Composed(Form):
    """outer(inner(x))."""

    kind = "composed"
    outer: Function
    inner: Function

    def __call__(self, points: Any) -> Any:
        return self.outer(self.inner(points))

    def columns(self, inputs: int) -> int:
        return columns_of(self.outer, columns_of(self.inner, inputs))


def at_position(function: Function, position: Mapping[int, float], inputs: int) -> Composed:
    """With these coordinates held."""
    return Composed(function, Formulas(tuple(const(position[d]) if d in position else coord(d) for d in range(inputs))))


@dataclass(frozen=True, eq=False, repr=False)
class Scaled(Form):
    """function((x - centre) / radius)."""

    kind = "scaled"
    function: Function
    centre: Array
    radius: Array

    def __call__(self, points: Any) -> Any:
        return self.function((points - self.centre) / self.radius)

    def columns(self, inputs: int) -> int:
        require(self.centre.shape == self.radius.shape == (inputs,), "a scale")
        return columns_of(self.function, inputs)


@dataclass(frozen=True, eq=False, repr=False)
class Shifted(Form):
    """function(x) + constants."""

    kind = "shifted"
    function: Function
    constants: Array

    def __call__(self, points: Any) -> Any:
        return self.function(points) + self.constants

    def derivative(self, alpha: Alpha) -> Function | None:
        return derivative_of(self.function, alpha)

    def columns(self, inputs: int) -> int:
        require(self.constants.shape == (columns_of(self.function, inputs),), "a shift")
        return len(self.constants)


@dataclass(frozen=True, eq=False, repr=False)
class Pieces(Form):
    """At each point, the piece whose number is the count of the edges that are at most key(x)."""

    kind = "pieces"
    key: Function
    edges: Array
    pieces: tuple[Function, ...]

    def __call__(self, points: Any) -> Any:
        library = library_of(points)
        if len(self.pieces) == 1 or not len(points):
            return self.pieces[0](points)
        owners = library.searchsorted(self.edges, self.key(points)[:, 0], side="right")
        order = library.argsort(owners, stable=True)
        ends = library.bincount(owners).cumsum(0).tolist()
        spans = zip(self.pieces, [0, *ends], ends, strict=False)
        values = library.concatenate([piece(points[order[start:end]]) for piece, start, end in spans if end > start])
        return values[library.argsort(order)]

    def derivative(self, alpha: Alpha) -> Function | None:
        pieces = [found for piece in self.pieces if (found := derivative_of(piece, alpha))]
        return Pieces(self.key, self.edges, tuple(pieces)) if len(pieces) == len(self.pieces) else None

    def columns(self, inputs: int) -> int:
        counts = {columns_of(piece, inputs) for piece in self.pieces}
        require(len(counts) == columns_of(self.key, inputs) == 1, "a piece")
        require(self.edges.shape == (len(self.pieces) - 1,) and (np.diff(self.edges) >= 0).all(), "an edge")
        return counts.pop()


def pieces_along(key: Expr, edges: Sequence[float] | Array, pieces: Sequence[Function]) -> Pieces:
    return Pieces(Formulas((key,)), np.array(edges, float), tuple(pieces))


@dataclass(frozen=True, eq=False, repr=False)
class Polynomial(Form):
    """Lagrange's, in s = (x[along] - start) / (end - start). `values` has all the columns of each node in turn."""

    kind = "polynomial"
    along: int
    start: float
    end: float
    nodes: Array  # of s
    values: Function

    def __call__(self, points: Any) -> Any:
        s = (points[:, self.along] - self.start) / (self.end - self.start)
        values = self.values(points).reshape(len(points), len(self.nodes), -1)
        return (self._cardinals(s)[:, None] @ values)[:, 0]

    def derivative(self, alpha: Alpha) -> Function | None:
        """Where `values` does not depend on the coordinate `along`, as in a march."""
        order, others = alpha[self.along], tuple(n * (d != self.along) for d, n in enumerate(alpha))
        if not (values := derivative_of(self.values, others)):
            return None
        matrix = differentiation(self.nodes, _barycentric(self.nodes), order) / (self.end - self.start) ** order

        def at_nodes(points: Array) -> Array:
            return np.asarray(matrix @ values(points).reshape(len(points), len(matrix), -1))

        return replace(self, values=at_nodes if order else values)

    def _cardinals(self, s: Any) -> Any:
        """Tensors take products of the gaps to the other nodes: the barycentric form has no slope on a node."""
        library, nodes = library_of(s), np.array(self.nodes.tolist())
        barycentric = _barycentric(nodes)
        if library is np:
            return interpolation(s - nodes[:, None], barycentric[:, None]).T
        gaps = [s - node for node in nodes.tolist()]
        before, after = (list(accumulate(own[:-1], mul, initial=library.ones_like(s))) for own in (gaps, gaps[::-1]))
        return library.stack(list(map(mul, before, after[::-1])), 1) * s.new_tensor(barycentric)

    def columns(self, inputs: int) -> int:
        count, left = divmod(columns_of(self.values, inputs), len(self.nodes))
        require(0 <= self.along < inputs and self.nodes.ndim == 1 and len(self.nodes) <= _MOST_NODES, "a polynomial")
        require(not left and self.start != self.end, "a polynomial")
        return count


def _barycentric(nodes: Array) -> Array:
    return np.asarray(1 / (nodes[:, None] - nodes + np.eye(len(nodes))).prod(axis=1))


@dataclass(frozen=True, eq=False, repr=False)
class Products(Form):
    """Σ coefficients[c, j, k, ...] f_j(x) g_k(x) ... in column c, where f, g, ... are the factors' columns."""

    kind = "products"
    trained = ("coefficients",)
    coefficients: Array
    factors: tuple[Function, ...]

    _CHUNK = 2**19  # numbers held at once

    def __call__(self, points: Any) -> Any:
        widest = max(self.coefficients.shape[1:])
        held = max(widest, prod(self.coefficients.shape) // widest)  # for each point
        return in_blocks(self._at, points, max(1, self._CHUNK // held))

    def _at(self, points: Any) -> Any:
        """The widest factor goes first, in one matrix product."""
        library, (_, *widths) = library_of(points), self.coefficients.shape
        widest, factors = widths.index(max(widths)), [factor(points) for factor in self.factors]
        values = library.tensordot(factors.pop(widest), self.coefficients, ([1], [1 + widest]))
        for factor in reversed(factors):
            values = library.einsum("p...j,pj->p...", values, factor)
        return values

    def columns(self, inputs: int) -> int:
        widths = tuple(columns_of(factor, inputs) for factor in self.factors)
        require(widths and self.coefficients.shape[1:] == widths, "a product")
        return len(self.coefficients)

"""Values on a tensor product of lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from pdebench.fdm.grids.grid import GridFunction, shape_of
from pdebench.fdm.grids.lines import Chebyshev, Fourier, Instant, Line, Uniform
from pdebench.forms.form import Form, Function, Integers, NoForm, require
from pdebench.numerics.elimination import Indices
from pdebench.numerics.tensors import along, spread
from pdebench.symbolic.expression import Alpha
from pdebench.symbolic.program import Array

_WIDEST = 32  # nodes of a local polynomial on equal steps, which is useless long before


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Form):
    """Each axis has a rule of interpolation, the edges of its pieces, and each piece's count of nodes."""

    kind = "grid"
    takes_tensors = False
    values: Array  # of shape (columns, nodes on each axis...)
    rules: tuple[str, ...]
    edges: tuple[Array, ...]
    counts: tuple[Integers, ...]
    widths: tuple[int, ...]  # nodes that enter one value

    def __call__(self, points: Array) -> Array:
        return self._function(points)

    def derivative(self, alpha: Alpha) -> Function | None:
        """Only spectral lines have one polynomial across their nodes."""
        values = self.values
        for d in (d for d, order in enumerate(alpha) if order):
            if self.rules[d] not in ("chebyshev", "fourier"):
                return None
            if self.rules[d] == "fourier":
                values = _fourier_derivative(values, d + 1, alpha[d], float(np.ptp(self.edges[d])))
            else:  # less a constant, whose round-off the matrix would magnify
                values = along(self._function.grid[d].matrix(alpha[d]), values - values.take([0], d + 1), d + 1)
        return replace(self, values=np.ascontiguousarray(values))

    @cached_property
    def _function(self) -> GridFunction:
        return GridFunction(list(map(_line, self.rules, self.edges, self.counts, self.widths)), self.values)

    def columns(self, inputs: int) -> int:
        for edges, counts, size in zip(self.edges, self.counts, self.values.shape[1:], strict=True):
            require(edges.shape == (len(counts) + 1,) and 0 < counts.min() <= counts.max() <= size, "a grid's line")
            require(counts.max() * len(counts) <= _WIDEST * self.values.size, "a grid's line")
        require(len(self.rules) == inputs and shape_of(self._function.grid) == self.values.shape[1:], "a grid")
        return len(self.values)


def _fourier_derivative(values: Array, index: int, order: int, period: float) -> Array:
    modes = fft.rfft(values, axis=index)
    symbol = (2j * np.pi / period * np.arange(modes.shape[index])) ** order
    return np.asarray(fft.irfft(modes * spread(symbol, index, modes.ndim), values.shape[index], axis=index))


class _Local(Uniform):
    """With the stored width, whatever the solver's is now."""

    width = 0

    def __init__(self, edges: Sequence[float], counts: Sequence[int], width: int, cyclic: bool) -> None:
        require(0 < width <= min(_WIDEST, *counts), "a stencil's width")
        super().__init__(edges, counts, 0, cyclic)
        self.width = width


class _Linear(Uniform):
    """A node on each edge, and straight lines between them and beyond the ends."""

    width = 2

    def __init__(self, edges: Sequence[float]) -> None:
        super().__init__(edges, [2] * (len(edges) - 1), 0)
        self.size = len(edges)

    def stencils(self, x: Array) -> tuple[Indices, Array]:
        piece, s = self._locate(x)
        return np.broadcast_to(piece, s.shape) + np.array([[0], [1]]), np.array([1 - s, s])


def _line(rule: str, edges: Array, counts: Indices, width: int) -> Line:
    match rule:
        case "chebyshev":
            return Chebyshev(edges.tolist(), counts.tolist())
        case "fourier":
            return Fourier(edges.tolist(), counts.tolist())
        case "uniform" | "cyclic":
            return _Local(edges.tolist(), counts.tolist(), width, rule == "cyclic")
        case "linear":
            return _Linear(edges.tolist())
    require(rule == "constant", "a grid's rule")
    return Instant(float(edges[0]))


def _rule(line: Line) -> str:
    if type(line) is Uniform:
        return "cyclic" if line.cyclic else "uniform"
    rules: dict[type, str] = {Chebyshev: "chebyshev", Fourier: "fourier", Instant: "constant"}
    if type(line) not in rules:
        raise NoForm
    return rules[type(line)]


def grid_form(function: GridFunction) -> Grid:
    lines = function.grid
    edges, counts, widths = zip(*((line.edges, line.counts, line.width) for line in lines), strict=True)
    return Grid(function.values, tuple(map(_rule, lines)), edges, counts, widths)


def multilinear(lines: Sequence[Array], values: NDArray[Any]) -> Grid:
    """`values` has its columns last, and may be of single precision."""
    counts = tuple(np.full(len(line) - 1, 2) for line in lines)
    columns_first = np.ascontiguousarray(np.moveaxis(values, -1, 0))
    return Grid(columns_first, ("linear",) * len(lines), tuple(lines), counts, (2,) * len(lines))

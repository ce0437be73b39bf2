"""The nodes of one axis, with its derivative matrices and its interpolation.

A line is cut into pieces at the breakpoints. No stencil crosses a cut, and both pieces have a node there.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft, linalg, sparse

from pdebench.geometry.coordinates import just_inside, switch_gap
from pdebench.numerics import weights
from pdebench.numerics.elimination import Indices, Matrix
from pdebench.numerics.tensors import along
from pdebench.symbolic.program import Array

FROM_LEFT, FROM_RIGHT = -1, -2
"""These stand for a derivative's order, and select ∂/∂x with its stencil shifted one node upwind."""

_DENSE = 72  # nodes up to which a line's matrices are faster dense
_TAIL_MODES = 3  # symmetry can make two of them vanish
_BEYOND = 0.3  # of the sum of a Fourier series' top quarter: a cautious guess at all the modes that are cut off
_EXTRA_WIDTH = 4  # nodes beyond the order, so that interpolation adds nothing to the error


class Line(ABC):
    cyclic = False  # a periodic line in one piece: it has no node at its upper end
    wraps = False  # a periodic line in pieces: its ends are joined like any cut
    flows_up = True  # where no condition tells: whether an equation of odd order carries toward the upper end

    def __init__(self, edges: Sequence[float], counts: Sequence[int]) -> None:
        self.edges, self.counts = np.array(edges, float), np.array(counts)
        self.lengths = np.diff(self.edges)
        self.starts = np.cumsum([0, *counts])
        self.size = int(self.starts[-1])
        self._matrices: dict[int, Matrix] = {}

    @abstractmethod
    def _unit_nodes(self, n: int) -> Array: ...

    @abstractmethod
    def _piece(self, n: int, length: float, k: int) -> Matrix: ...

    @abstractmethod
    def stencils(self, x: Array) -> tuple[Indices, Array]:
        """The nodes and weights that interpolate at x, each of shape (width, points)."""

    @property
    def width(self) -> int:
        """Of `stencils`."""
        return int(self.counts.max())

    @cached_property
    def nodes(self) -> Array:
        unit = [self._unit_nodes(n) for n in self.counts]
        return np.concatenate([a * (1 - s) + b * s for a, b, s in zip(self.edges, self.edges[1:], unit, strict=False)])

    @cached_property
    def positions(self) -> Array:
        """Where data are evaluated: a node on an end or a cut is moved a few ulps into its own piece."""
        x = np.clip(self.nodes, *just_inside(*self.edges[[0, -1]]))
        nudge = switch_gap(*self.edges[[0, -1]])
        x[self.starts[1:-1] - 1] -= nudge
        x[self.starts[1:-1]] += nudge
        return x

    def matrix(self, k: int) -> Matrix:
        if k not in self._matrices:
            pieces = [self._piece(n, length, k) for n, length in zip(self.counts, self.lengths, strict=True)]
            self._matrices[k] = self._joined(pieces)
        return self._matrices[k]

    def _joined(self, pieces: Sequence[Matrix]) -> Matrix:
        """Along the diagonal. scipy's own functions for this take longer than a small solve."""
        if len(pieces) == 1:
            return pieces[0]
        if sparse.issparse(pieces[0]):
            return sparse.block_diag(pieces, format="csr")
        widths = np.repeat(self.counts, [len(piece) for piece in pieces])
        firsts = np.repeat(self.starts[:-1], [len(piece) for piece in pieces])
        pointers, values = np.concatenate([[0], widths.cumsum()]), np.concatenate([piece.ravel() for piece in pieces])
        columns = np.arange(len(values)) + np.repeat(firsts - pointers[:-1], widths)
        if self.size > _DENSE * 3:  # full blocks stay faster dense for longer
            return sparse.csr_array((values, columns, pointers), shape=(len(widths), self.size))
        matrix = np.zeros((len(widths), self.size))
        matrix[np.repeat(np.arange(len(widths)), widths), columns] = values
        return matrix

    def _locate(self, x: Array) -> tuple[Any, Array]:
        """Each point's piece, and its position in [0, 1] there."""
        piece = np.searchsorted(self.edges[1:-1], x, side="right") if len(self.counts) > 1 else np.zeros(1, int)
        return piece, (x - self.edges[piece]) / self.lengths[piece]


class Uniform(Line):
    """Equal spacing; central differences of an even order, one-sided near the ends."""

    def __init__(self, edges: Sequence[float], counts: Sequence[int], order: int, cyclic: bool = False) -> None:
        super().__init__(edges, counts)
        self.order, self.cyclic = order, cyclic

    def _unit_nodes(self, n: int) -> Array:
        return np.linspace(0, 1, n, endpoint=not self.cyclic)

    def _piece(self, n: int, length: float, k: int) -> Matrix:
        h = length / (n - (not self.cyclic))
        if k < 0:
            return self._upwind(n) / h if k == FROM_LEFT else -self._upwind(n)[::-1][:, ::-1] / h
        return self._banded(n, k, 0) * h**-k

    def _upwind(self, n: int) -> Matrix:
        """Next to the inflow, a stencil is unstable if it reaches more than three nodes downwind. So order 6 is cut."""
        matrix = self._banded(n, 1, -1)
        for i in (1, 2) if self.order > 4 and n > 6 and not self.cyclic else ():
            row = weights.differentiation(*weights.uniform(i + 4), 1)[i]
            matrix[i, :7] = np.pad(row, (0, 3 - i))
        return matrix

    def _banded(self, n: int, k: int, shift: int) -> Matrix:
        width = min(n, self.order + k - (k + 1) % 2 if k else 1)
        rows = np.arange(n)
        first = rows - width // 2 + shift
        central = weights.differentiation(*weights.uniform(width), k)[width // 2 - shift]
        inner = np.full(n, True) if self.cyclic else (first >= 0) & (first + width <= n)
        parts = [(rows[inner], first[inner], np.tile(central, (inner.sum(), 1)))]
        if not inner.all():  # without symmetry, an even derivative takes one more node
            width = min(n, self.order + k)
            first = np.clip(first[~inner], 0, n - width)
            one_sided = weights.differentiation(*weights.uniform(width), k)
            parts.append((rows[~inner], first, one_sided[rows[~inner] - first]))
        i = np.concatenate([np.repeat(r, w.shape[1]) for r, _, w in parts])
        j = np.concatenate([(f[:, None] + np.arange(w.shape[1])).ravel() for _, f, w in parts]) % n
        values = np.concatenate([w.ravel() for _, _, w in parts])
        if self.size <= _DENSE:
            return np.bincount(i * n + j, values, n * n).reshape(n, n)
        return sparse.csr_array((values[values != 0], (i[values != 0], j[values != 0])), shape=(n, n))

    @property
    def width(self) -> int:
        return min(self.order + _EXTRA_WIDTH, int(self.counts.min()))

    def stencils(self, x: Array) -> tuple[Indices, Array]:
        piece, s = self._locate(x)
        n, width = self.counts[piece], self.width
        position = s * (n - (not self.cyclic))
        first = np.floor(position + 1 - width / 2).astype(np.intp)
        if not self.cyclic:
            first = np.clip(first, 0, n - width)
        nodes, w = weights.uniform(width)
        index = first + np.arange(width)[:, None]
        index = index % n if self.cyclic else index + self.starts[piece]
        return index, weights.interpolation(position - first - nodes[:, None], w[:, None])


class Chebyshev(Line):
    """One polynomial on each piece."""

    def _unit_nodes(self, n: int) -> Array:
        return weights.chebyshev(n)[0]

    def _piece(self, n: int, length: float, k: int) -> Matrix:
        return weights.chebyshev_derivative(n, k) / length**k

    @cached_property
    def _padded(self) -> Array:
        """Nodes and barycentric weights, of shape (2, width, pieces); spare rows have weight 0."""
        table = np.zeros((2, self.counts.max(), len(self.counts)))
        table[0] = 2
        for piece, n in enumerate(self.counts):
            table[:, :n, piece] = weights.chebyshev(n)
        return table

    def stencils(self, x: Array) -> tuple[Indices, Array]:
        piece, s = self._locate(x)
        nodes, w = self._padded.take(piece, axis=2)
        index = np.minimum(self.starts[piece] + np.arange(len(w))[:, None], self.size - 1)
        return index, weights.interpolation(s - nodes, w)

    @cached_property
    def _highest_modes(self) -> Matrix:
        return self._joined([weights.chebyshev_modes(n)[-_TAIL_MODES:] for n in self.counts])

    def tails(self, values: Array, axis: int) -> Array:
        """The size of each piece's highest modes, which replaces `axis`."""
        modes = np.abs(along(self._highest_modes, values, axis))
        return np.asarray(modes.reshape(*modes.shape[:axis], -1, _TAIL_MODES, *modes.shape[axis + 1 :]).max(axis + 1))


class Fourier(Line):
    """One trigonometric polynomial."""

    cyclic = True

    def _unit_nodes(self, n: int) -> Array:
        return np.arange(n) / n

    def _piece(self, n: int, length: float, k: int) -> Matrix:
        symbol = (2j * np.pi / length * np.arange(n // 2 + 1)) ** k
        return linalg.circulant(np.fft.irfft(symbol, n)) if k else np.eye(n)

    @cached_property
    def _rotations(self) -> tuple[Array, Array, Array]:
        """The nodes' signs, and what takes (sin a, cos a) to sin(a - b) and to the signed cos(a - b) for their b."""
        signs = np.resize([1.0, -1.0], (self.size, 1))
        angles = np.pi * self._unit_nodes(self.size)
        sine, cosine = np.sin(angles), np.cos(angles)
        return signs, np.column_stack([cosine, -sine]), signs * np.column_stack([sine, cosine])

    def stencils(self, x: Array) -> tuple[Indices, Array]:
        """Barycentric, with ±csc(a - b) for an odd size and ±cot(a - b) for an even one (Henrici, 1979)."""
        angles, (signs, to_sines, to_cosines) = np.pi * (self._locate(x)[1] % 1), self._rotations
        circle = np.array([np.sin(angles), np.cos(angles)])
        w = signs if self.size % 2 else to_cosines @ circle
        return np.arange(self.size)[:, None], weights.interpolation(to_sines @ circle, w)

    def tails(self, values: Array, axis: int) -> Array:
        """From the top quarter of the modes: a solution may have only every n-th. The error lies beyond them all."""
        modes = np.abs(fft.rfft(values, axis=axis, norm="forward"))
        top = modes.take(range(min(3 * self.size // 8 + 1, self.size // 2 - 1), self.size // 2 + 1), axis)
        return np.asarray(top.sum(axis, keepdims=True) * _BEYOND)


class Instant(Line):
    """The axis of time while the other axes are marched: one node, and no derivatives."""

    cyclic = True

    def __init__(self, time: float) -> None:
        super().__init__([time, time], [1])

    def _unit_nodes(self, n: int) -> Array:
        return np.zeros(1)

    def _piece(self, n: int, length: float, k: int) -> Matrix:
        return np.eye(1)

    def stencils(self, x: Array) -> tuple[Indices, Array]:
        return np.zeros((1, 1), np.intp), np.ones((1, len(x)))

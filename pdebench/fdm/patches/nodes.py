"""The patches' nodes by region, and derivatives in x and y there.

An unknown's values have the shape (patches, nodes of one), behind an axis of length 1 for time if there is one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pdebench.fdm.patches.segments import Points, cross, dot
from pdebench.fdm.patches.square import Square
from pdebench.fdm.patches.tiling import Tiling
from pdebench.numerics.elimination import Indices, Matrix
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_NUDGE = 1e-13  # of the coordinates' size: data on a side between patches are taken this far inside each
_NOISE = 1e-100  # between sides of one length, interpolation is the identity but for entries below this


@dataclass(frozen=True)
class Layout:
    """How the plane and the unknowns of a problem sit in arrays."""

    space: tuple[int, int]  # the coordinates that are x and y
    fixed: Sequence[float]  # a value for every coordinate, which serves for time
    lowered: Sequence[bool]  # by unknown

    def coordinates(self, z: Points) -> list[Array]:
        found = [np.array(x) for x in self.fixed]
        found[self.space[0]], found[self.space[1]] = z.real, z.imag
        return found

    def shaped(self, *sizes: int) -> tuple[int, ...]:
        """With an axis for each coordinate, so that times broadcast in front."""
        return (1,) * (len(self.fixed) - len(sizes)) + sizes


class Metric:
    """The chain rule on all patches: with g_i the gradient of local coordinate i, and z_ij the map's derivatives,

    ∇u = Σ g_i u_i,      ∂_d ∂_e u = Σ g_id g_je (u_ij - z_ij · ∇u).
    """

    def __init__(self, tiling: Tiling, square: Square, layout: Layout) -> None:
        self.tiling, self.square, self.layout = tiling, square, layout
        z, *self._tangents = tiling.map(square.grid)
        self.z, along, across = (part[:, square.on_grid] for part in (z, *self._tangents))
        self.gradients = np.array([-1j * across, 1j * along]) / cross(along, across)
        self._factors: dict[tuple[int, ...], Array] = {}

    @cached_property
    def normals(self) -> Points:
        """Outward from each patch, by side and node."""
        rims = self.gradients[:, :, self.square.inner :].reshape(2, -1, 4, self.square.q)
        outward = np.stack([-rims[1, :, 0], rims[1, :, 1], -rims[0, :, 2], rims[0, :, 3]], axis=1)
        return np.asarray(outward / np.abs(outward)).reshape(-1, self.square.q)

    @cached_property
    def weights(self) -> Array:
        """Of Gauss's rule, by patch and node. A node on a side has a small one, so that they make an inner product."""
        inner = np.outer(self.square.weights, self.square.weights).ravel()
        return np.asarray(np.append(inner, np.full(4 * self.square.q, inner[0])) / np.abs(cross(*self.gradients)))

    @cached_property
    def _bends(self) -> Array:
        """z_ij · g_k, for ij = aa, ab, bb."""
        p, slope = self.square.q + 2, self.square.closed.derivative(1)
        along, across = (tangent.reshape(-1, p, p) for tangent in self._tangents)
        seconds = np.array([slope @ along, slope @ across, across @ slope.T]).reshape(3, -1, p * p)
        return np.asarray(dot(seconds[:, None, :, self.square.on_grid], self.gradients))

    def factors(self, variable: Expr) -> tuple[slice, Array]:
        """Which of the square's derivatives make up a variable, and the factor of each on each patch's nodes."""
        axes = tuple(k for k, d in enumerate(self.layout.space) for _ in range(variable.alpha[d]))
        if axes not in self._factors:
            parts = [(self.gradients.real, self.gradients.imag)[k] for k in axes]
            if len(axes) == 2:
                (a, b), (c, d) = parts
                seconds = np.array([a * c, a * d + b * c, b * d])
                parts = [np.concatenate([-np.einsum("ien,iken->ken", seconds, self._bends), seconds])]
            self._factors[axes] = parts[0] if axes else np.ones((1, *self.z.shape))
        return (slice(0, 1), slice(1, 3), slice(1, 6))[len(axes)], self._factors[axes]


@dataclass(frozen=True, eq=False)
class Local:
    """The same nodes of every patch: the inner ones, those on the sides, or all."""

    metric: Metric
    part: slice
    as_stored: bool = False  # a lowered unknown's values on the sides are read, not extrapolated

    @property
    def shape(self) -> tuple[int, ...]:
        return self.metric.layout.shaped(*self.metric.z[:, self.part].shape)

    @property
    def coordinates(self) -> list[Array]:
        return self.metric.layout.coordinates(self.metric.z[:, self.part].reshape(self.shape))

    @property
    def key(self) -> tuple[Any, ...]:
        return ..., self.part

    def derivative(self, variable: Expr) -> "LocalDerivative":
        return LocalDerivative(self, variable)


class LocalDerivative:
    def __init__(self, nodes: Local, variable: Expr) -> None:
        metric, self.part, self.unknown = nodes.metric, nodes.part, variable.unknown
        self.orders, factors = metric.factors(variable)
        self.factors, self.square = factors[:, :, self.part], metric.square
        self.lowered = metric.layout.lowered[self.unknown] and not nodes.as_stored
        self.operators = self.square.derivatives(self.lowered)[self.part, self.orders]
        self.is_plain = not variable.order and (not self.lowered or self.part.stop == self.square.inner)

    def __call__(self, u: Array) -> Array:
        values = u[self.unknown]
        if self.is_plain:
            return np.asarray(values[..., self.part])
        rows = values.reshape(-1, values.shape[-1])
        if self.orders.start:  # on a tiny patch, the round-off of a constant would swamp the derivative
            rows = rows - rows[:, :1]
        parts = (
            (rows @ self.operators[:, k].T).reshape(*values.shape[:-1], -1) * c for k, c in enumerate(self.factors)
        )
        return np.asarray(sum(parts))

    @cached_property
    def matrix(self) -> Matrix:
        """On one unknown's values."""
        return self.rows(np.arange(self.factors[0].size))

    def rows(self, numbers: Indices) -> Matrix:
        """Some of `matrix`."""
        patches, nodes = np.divmod(numbers, self.factors.shape[2])
        is_used = self.operators.any(axis=1)
        columns = np.argsort(~is_used, axis=1, kind="stable")[:, : is_used.sum(axis=1).max()]
        used = np.take_along_axis(self.operators, columns[:, None], axis=2)
        entries = (self.factors[:, patches, nodes].T[:, None] @ used[nodes]).ravel()
        where = (columns[nodes] + self.square.size * patches[:, None]).astype(np.int32).ravel()
        starts = np.arange(len(numbers) + 1, dtype=np.int32) * np.int32(columns.shape[1])
        matrix = sparse.csr_array((entries, where, starts), (len(numbers), self.square.size * self.factors.shape[1]))
        matrix.eliminate_zeros()
        return matrix

    @property
    def entries(self) -> tuple[Indices, Indices, Array]:
        return _entries(self.matrix, self.unknown)


def combined(factors: Array, operators: Array) -> Array:
    """Σ_k factors[k, patch, row] · operators[row, k, column], of shape (patches, rows, columns)."""
    return np.asarray((np.ascontiguousarray(factors.T) @ operators).swapaxes(0, 1))


def _entries(matrix: Matrix, unknown: int) -> tuple[Indices, Indices, Array]:
    entries = matrix.tocoo()
    return entries.row, entries.col + unknown * matrix.shape[1], entries.data


@dataclass(frozen=True, eq=False)
class Sides:
    """The nodes of some sides. A derivative there is that of their own patches, or a combination of other sides'.

    The normal's two components follow the coordinates.
    """

    metric: Metric
    sides: Indices
    sources: tuple[Indices, Indices, Array] | None = (
        None  # terms: one of these sides, by position; a side; a q × q matrix
    )
    inward: int = 0  # data are taken just inside the own patch for 1, and just inside the one opposite for -1
    periods: Array | float = 0.0  # by side: how far along its normal the one opposite lies

    @property
    def shape(self) -> tuple[int, ...]:
        return self.metric.layout.shaped(len(self.sides), self.metric.square.q)

    @cached_property
    def numbers(self) -> Indices:
        """Among the nodes of all sides."""
        return self.sides[:, None] * self.metric.square.q + np.arange(self.metric.square.q)

    @cached_property
    def key(self) -> tuple[Any, ...]:
        patches, nodes = np.divmod(self.numbers, 4 * self.metric.square.q)
        return ..., patches, nodes + self.metric.square.inner

    @property
    def coordinates(self) -> list[Array]:
        z, normals = self.metric.z[self.key].reshape(self.shape), self.metric.normals[self.sides].reshape(self.shape)
        nudge = self.inward * _NUDGE * np.abs(self.metric.tiling.charts.corners).max()
        return [*self.metric.layout.coordinates(z + (self.periods - nudge) * normals), normals.real, normals.imag]

    @cached_property
    def gathered(self) -> tuple[Indices, Indices, Array]:
        """The entries of the matrix from the nodes of all sides to these."""
        q, count = self.metric.square.q, self.numbers.size
        if self.sources is None:
            return np.arange(count), self.numbers.ravel(), np.ones(count)
        own, others, matrices = self.sources
        term, row, column = np.nonzero(np.abs(matrices) > _NOISE)
        return own[term] * q + row, others[term] * q + column, matrices[term, row, column]

    @cached_property
    def gathering(self) -> Matrix:
        own, others, shares = self.gathered
        return sparse.csr_array((shares, (own, others)), (self.numbers.size, self.metric.normals.size))

    def opposite(self, own: Indices, others: Indices, matrices: Array) -> "Sides":
        rims, periods = (
            self.metric.z[:, self.metric.square.inner :: self.metric.square.q].ravel(),
            np.zeros((len(self.sides), 1)),
        )
        gaps = dot(rims[others] - rims[self.sides[own]], self.metric.normals[self.sides[own], 0])
        periods[own, 0] = np.where(self.metric.tiling.are_periodic(others), gaps, 0)
        return replace(self, sources=(own, others, matrices), inward=-self.inward, periods=periods)

    def derivative(self, variable: Expr) -> "SideDerivative":
        return SideDerivative(self, variable)


class SideDerivative:
    def __init__(self, nodes: Sides, variable: Expr) -> None:
        self.nodes, self.local = nodes, Local(nodes.metric, slice(nodes.metric.square.inner, None)).derivative(variable)

    def __call__(self, u: Array) -> Array:
        values = self.local(u)
        rows = values.reshape(-1, self.nodes.gathering.shape[1])
        return np.asarray((self.nodes.gathering @ rows.T).T.reshape(*values.shape[:-2], *self.nodes.shape[-2:]))

    @cached_property
    def entries(self) -> tuple[Indices, Indices, Array]:
        read = np.unique(self.nodes.gathered[1])
        return _entries(self.nodes.gathering[:, read] @ self.local.rows(read), self.local.unknown)

"""The functions of which a family's solution is made: weights that vary with its parameters, and their sum."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdebench.forms.form import Form, Function, Integers, columns_of, in_blocks, library_of, require
from pdebench.numerics.leja import terms
from pdebench.symbolic.program import Array

CHUNK = 2**21
"""Numbers held at once, so that a million points take little memory."""


@dataclass(frozen=True, eq=False, repr=False)
class SparsePolynomial(Form):
    """Σ_ν surpluses[ν] Π_d h_{ν_d}(z_d), with h_k(z) = Π_{j<k} (z - nodes[j]) / heights[k]."""

    kind = "sparse polynomial"
    trained = ("surpluses",)
    nodes: Array
    heights: Array
    degrees: Integers  # of shape (terms, inputs)
    surpluses: Array  # of shape (terms, columns)

    def __call__(self, points: Any) -> Any:
        return in_blocks(self._at, points, max(1, CHUNK // len(self.degrees)))

    def _at(self, z: Any) -> Any:
        return terms(self.degrees, z, self.nodes, self.heights, library_of(z)) @ self.surpluses

    def columns(self, inputs: int) -> int:
        require(self.surpluses.ndim == 2 and self.degrees.shape == (len(self.surpluses), inputs), "a polynomial")
        require(self.nodes.ndim == 1 and self.nodes.shape == self.heights.shape, "a polynomial")
        require(self.degrees.size and 0 <= self.degrees.min() <= self.degrees.max() < len(self.nodes), "a degree")
        return int(self.surpluses.shape[1])


@dataclass(frozen=True, eq=False, repr=False)
class WeightedSum(Form):
    """Σ_k weights(μ)[k] u_k(x) at the point (x, μ). The columns of `members` are all those of each u_k in turn."""

    kind = "weighted sum"
    parameters: int  # the number of coordinates in μ
    weights: Function
    members: tuple[Function, ...]

    def __call__(self, points: Any) -> Any:
        library, own = library_of(points), points[:, : -self.parameters]
        given = points[:, -self.parameters :]
        if library is np and (given == given[0]).all():  # the usual query, whose weights may be costly
            weights = np.repeat(self.weights(given[:1]), len(points), axis=0)
        else:
            weights = self.weights(given)
        values = library.concatenate([member(own) for member in self.members], 1)
        return (weights[:, None] @ values.reshape(*weights.shape, -1))[:, 0]

    def columns(self, inputs: int) -> int:
        require(0 < self.parameters < inputs, "the number of parameters")
        total = sum(columns_of(member, inputs - self.parameters) for member in self.members)
        count, left = divmod(total, columns_of(self.weights, self.parameters))
        require(count and not left, "a weighted sum")
        return count


def triangle(matrices: Array) -> Array:
    """R of each one's QR factors."""
    return np.asarray(np.linalg.qr(matrices, "r"))


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Form):
    """The c that minimises |M (c, 1)|, where M = Σ_q factors(μ)[q] matrices[q]."""

    kind = "least squares"
    takes_tensors = False
    factors: Function
    matrices: Array  # each has at least as many rows as columns

    def __call__(self, points: Array) -> Array:
        return self.solved(points)[0]

    def solved(self, points: Array) -> tuple[Array, Array]:
        """And a measure of each c's error: its residual, over about the least singular value."""
        step, (count, *shape) = max(1, CHUNK // self.matrices[0].size), self.matrices.shape
        weights, errors = np.empty((len(points), shape[1] - 1)), np.empty(len(points))
        for rows in (slice(k, k + step) for k in range(0, len(points), step)):
            r = triangle((self.factors(points[rows]) @ self.matrices.reshape(count, -1)).reshape(-1, *shape))
            pivots = np.abs(r.diagonal(axis1=1, axis2=2))
            weights[rows] = np.linalg.solve(r[:, :-1, :-1], -r[:, :-1, -1:])[..., 0]
            errors[rows] = pivots[:, -1] / pivots[:, :-1].min(axis=1)
        return weights, errors

    def columns(self, inputs: int) -> int:
        require(self.matrices.ndim == 3 and len(self.matrices) == columns_of(self.factors, inputs), "a matrix")
        require(self.matrices.shape[1] >= self.matrices.shape[2] > 1, "a matrix")
        return int(self.matrices.shape[2]) - 1

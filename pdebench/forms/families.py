"""The functions of which a family's solution is made: weights that vary with its parameters, and their sum."""

from dataclasses import dataclass
from typing import Any

from pdebench.forms.form import Form, Function, Integers, columns_of, library_of, require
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
        library, step = library_of(points), max(1, CHUNK // len(self.degrees))
        chunks = (points[k : k + step] for k in range(0, len(points), step))
        return library.concatenate(
            [terms(self.degrees, z, self.nodes, self.heights, library) @ self.surpluses for z in chunks]
        )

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
        weights = self.weights(points[:, -self.parameters :])
        values = library.concatenate([member(own) for member in self.members], 1)
        return (weights[:, None] @ values.reshape(*weights.shape, -1))[:, 0]

    def columns(self, inputs: int) -> int:
        require(0 < self.parameters < inputs, "the number of parameters")
        total = sum(columns_of(member, inputs - self.parameters) for member in self.members)
        count, left = divmod(total, columns_of(self.weights, self.parameters))
        require(count and not left, "a weighted sum")
        return count

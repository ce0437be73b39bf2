"""An array of many axes as a train of small cores, by successive singular value decompositions (Oseledets, 2011).

    A[i, j, ..., c] = Σ G[i, a] H[a, j, b] ... Z[z, c]

The values of a smooth function on a grid have short inner indices, even to round-off.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import qr, svd

from pdebench.symbolic.program import Array

_ROUND_OFF = 2e-14  # of the norm, for what each decomposition drops: a solver's own noise has full rank below this


class Train:
    def __init__(self, values: Array) -> None:
        """`values` has its columns first. Each is held to round-off of its own size."""
        sizes = np.abs(values).reshape(len(values), -1).max(axis=1)
        rest = np.moveaxis(values, 0, -1) / np.where(sizes, sizes, 1)
        allowed, rank = (_ROUND_OFF * np.linalg.norm(rest)) ** 2, 1
        self.cores: list[Array] = []  # each as a matrix, from (inner index, node) to the next inner index
        for nodes in values.shape[1:]:
            rest = rest.reshape(rank * nodes, -1)
            # The triangular factor has the same left singular vectors, and is far smaller.
            left, singular, _ = svd(qr(rest.T, mode="r")[0][: len(rest)].T, full_matrices=False, lapack_driver="gesvd")
            rank = max(1, int((np.cumsum(singular[::-1] ** 2) > allowed).sum()))
            self.cores.append(np.ascontiguousarray(left[:, :rank].T))
            rest = self.cores[-1] @ rest
        self.cores[-1] = (rest * sizes).T @ self.cores[-1]

    @property
    def size(self) -> int:
        """Its numbers, and so the products for each point."""
        return sum(core.size for core in self.cores)

    @property
    def width(self) -> int:
        """The numbers held for each point."""
        return int(max(core.shape[1] for core in self.cores))

    def __call__(self, weights: Sequence[Array]) -> Array:
        """Σ A[i, j, ..., c] v[i, p] w[j, p] ..., of shape (columns, points)."""
        sums = np.ones((1, weights[0].shape[1]))
        for core, w in zip(self.cores, weights, strict=True):
            sums = core @ (sums[:, None] * w).reshape(-1, w.shape[1])
        return sums

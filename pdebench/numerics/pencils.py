"""Solvers for μ_i M - J with several complex shifts μ_i at once, as `Semidiscrete.factor` returns them.

Those that factor a matrix also take several right-hand sides for each shift, in the shape (shifts, sides, n).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from pdebench.numerics.elimination import Indices, sparse_lu
from pdebench.symbolic.program import Array

Solve = Callable[[Any], Any]

_INVERTED = 40  # rows up to which explicit inverses, applied in one product, beat factors
_BANDED = 5  # a band is used if it is narrower than the matrix by this factor, which is when it takes fewer operations
_WIDEST_BAND = 300  # past this, nested dissection fills less
_FILLED = 3000  # rows up to which a dense factorisation is used where a sparse one would fill in


def dense_pencil(matrix: Any, mass: Any, shifts: Any) -> Solve:
    """Rows are equilibrated: an algebraic one may be smaller than the others by many orders."""
    pencils = shifts[:, None, None] * np.diag(np.broadcast_to(mass, len(matrix))) - matrix
    scales = 1 / np.maximum(np.abs(pencils).max(axis=2), np.finfo(float).tiny)
    pencils *= scales[:, :, None]
    if len(matrix) <= _INVERTED:
        inverses = (np.linalg.inv(pencils) * scales[:, None]).mT
        return lambda b: (b.reshape(len(b), -1, len(matrix)) @ inverses).reshape(b.shape)
    factors = [lapack.zgetrf(pencil.T, overwrite_a=True) for pencil in pencils]
    if any(info for _, _, info in factors):
        raise np.linalg.LinAlgError("singular")
    return lambda b: np.array(
        [
            lapack.zgetrs(lu, pivots, (rows * scale).T, trans=1)[0].T
            for (lu, pivots, _), rows, scale in zip(factors, b, scales, strict=True)
        ]
    )


class PatternPencil:
    """For matrices J whose entries keep their positions: dense, banded or sparse LU, whichever is cheapest."""

    def __init__(self, rows: Indices, columns: Indices, mass: Array, order: Indices) -> None:
        """`order` lists the unknowns so that the band is narrow, if it can be. Repeated positions are summed."""
        self.rows, self.columns, self.mass, self.order, self.n = rows, columns, mass, order, len(mass)
        self.position = np.argsort(order)
        self.offsets = self.position[rows] - self.position[columns]
        self.band = int(np.abs(self.offsets).max(initial=0))
        self.banded = self.band < min(self.n / _BANDED, _WIDEST_BAND) and self.n > _INVERTED
        self.dense = not self.banded and self.n <= _FILLED and len(rows) > self.n**1.4

    def __call__(self, values: Array, shifts: Any) -> Solve:
        n = self.n
        if self.dense or n <= _INVERTED:
            matrix = np.bincount(self.rows.astype(np.intp) * n + self.columns, values, n * n).reshape(n, n)
            return dense_pencil(matrix, self.mass, shifts)
        scales = 1 / np.maximum(np.bincount(self.rows, np.abs(values), n) + np.abs(shifts[0]) * self.mass, 1e-300)
        values, diagonal = -values * scales[self.rows], self.mass * scales
        solve = (self._banded if self.banded else self._sparse)(values, np.outer(shifts, diagonal))
        return lambda b: solve(b * scales)

    def _sparse(self, values: Array, diagonals: Any) -> Solve:
        matrix = sparse.csc_array((values, (self.rows, self.columns)), shape=(self.n, self.n))
        factors = [sparse_lu(matrix + sparse.diags_array(diagonal)) for diagonal in diagonals]
        return lambda b: np.array([lu.solve(rows.T).T for lu, rows in zip(factors, b, strict=True)])

    def _banded(self, values: Array, diagonals: Any) -> Solve:
        """The shifted matrices are joined along the diagonal, so that one call serves all."""
        k, height = self.band, 3 * self.band + 1  # LAPACK keeps room for the fill above the band
        packed = np.empty((len(diagonals), self.n, height), complex)
        index = self.position[self.columns] * height + 2 * k + self.offsets
        packed[:] = np.bincount(index, values, self.n * height).reshape(self.n, height)
        packed[:, :, 2 * k] += diagonals[:, self.order]
        lu, pivots, info = lapack.zgbtrf(packed.reshape(-1, height).T, k, k, overwrite_ab=True)
        if info:
            raise np.linalg.LinAlgError("singular")

        def solve(b: Any) -> Any:
            sides = b.swapaxes(0, -2).take(self.order, -1)
            x = lapack.zgbtrs(lu, k, k, sides.reshape(-1, len(pivots)).T, pivots, overwrite_b=True)[0]
            return x.T.reshape(sides.shape).swapaxes(0, -2).take(self.position, -1)

        return solve


def modal_pencil(symbol: Any, mass: Array, shifts: Any) -> Solve:
    """For a J that couples only the m unknowns of each mode: `symbol` has the shape (m, m, modes), and `mass` (m,).

    Gauss–Jordan elimination runs on all modes at once. A zero pivot is the free constant of an algebraic unknown,
    which is then left at 0.
    """
    m = len(symbol)
    diagonal = shifts[:, None, None] * mass[:, None] - np.einsum("iik->ik", symbol)
    if not symbol[~np.eye(m, dtype=bool)].any():
        reciprocals = _reciprocal(diagonal).reshape(len(shifts), -1)
        return lambda b: b * reciprocals
    a = np.repeat(-symbol[None].astype(complex), len(shifts), axis=0)
    a[:, range(m), range(m)] = diagonal
    for k in np.argsort(-mass, kind="stable"):  # an algebraic row may get its pivot only from the others
        pivot, column = _reciprocal(a[:, k, k]), a[:, :, k].copy()
        a[:, :, k], a[:, k, k], column[:, k] = 0, 1, 0
        a[:, k] *= pivot[:, None]
        a -= column[:, :, None] * a[:, k, None]
    return lambda b: (a * b.reshape(len(b), 1, m, -1)).sum(axis=2).reshape(b.shape)


def _reciprocal(values: Any) -> Any:
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)

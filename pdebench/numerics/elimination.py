"""Elimination of constraint rows from a square matrix, dense or sparse."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from pdebench.symbolic.program import Array

Matrix = Any
"""A numpy array where that is faster, else a scipy CSR array."""

Indices = Any
"""An array of integers."""

_DENSE_INVERSE = 500  # rows up to which LAPACK beats a sparse factorisation
_SMALL_BLOCK = 24  # rows: both sides of an interface, for a dozen unknowns
_NEUMANN_TERMS = 8  # corners follow edges, which follow faces: the chain is no longer than the axes are many


class Elimination:
    """With the constraint rows C and their own unknowns o, and the other rows A and unknowns i,

        [A_i A_o] [x_i]   [b_i]        x_o = E x_i + C_o⁻¹ b_o,  with E = -C_o⁻¹ C_i,
        [C_i C_o] [x_o] = [b_o]   =>   (A_i + A_o E) x_i = b_i - A_o C_o⁻¹ b_o.

    >>> step = Elimination(np.array([[1.0, -1, 0]]), inner=[1, 2], outer=[0])  # x0 = x1
    >>> step.schur(np.array([[1.0, -2, 1], [0, 1, -2]])).tolist()
    [[-1.0, 1.0], [1.0, -2.0]]

    Raises `LinAlgError` where the constraints do not fix their own unknowns.
    """

    def __init__(self, constraints: Matrix, inner: Indices, outer: Indices) -> None:
        self.inner, self.outer = inner, outer
        self.inverse = _inverse(constraints[:, outer])
        self.extension = -(self.inverse @ constraints[:, inner])

    def schur(self, rows: Matrix) -> Matrix:
        """A_i + A_o E, which is sparse if A is."""
        extension = sparse.csr_array(self.extension) if sparse.issparse(rows) else self.extension
        return rows[:, self.inner] + rows[:, self.outer] @ extension

    def injection(self, rows: Matrix) -> Matrix:
        """A_o C_o⁻¹."""
        return rows[:, self.outer] @ self.inverse

    def extend(self, x: Array, b_outer: Array) -> Array:
        """The whole vector, from x_i."""
        whole = np.empty(len(self.inner) + len(self.outer))
        whole[self.inner], whole[self.outer] = x, self.extension @ x + self.inverse @ b_outer
        return whole


def as_dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _inverse(matrix: Matrix) -> Matrix:
    """That of conditions is sparse too: the block is mostly diagonal, with corners that follow faces."""
    if isinstance(matrix, np.ndarray):
        return np.linalg.inv(matrix)
    if matrix.diagonal().all():
        diagonal = sparse.diags_array(matrix.diagonal()), sparse.diags_array(1 / matrix.diagonal(), format="csr")
        if (inverse := _neumann_series(matrix, *diagonal)) is not None:
            return inverse
    if matrix.shape[0] < _DENSE_INVERSE:
        return sparse.csr_array(np.linalg.inv(matrix.toarray()))
    if (parts := _small_blocks(matrix)) and (inverse := _neumann_series(matrix, *parts)) is not None:
        return inverse
    factors, identity = sparse_lu(matrix), sparse.eye_array(matrix.shape[0], format="csc")
    blocks = (identity[:, k : k + _DENSE_INVERSE].toarray() for k in range(0, matrix.shape[0], _DENSE_INVERSE))
    return sparse.hstack([sparse.csr_array(factors.solve(block)) for block in blocks], format="csr")


def _neumann_series(matrix: Matrix, part: Matrix, part_inverse: Matrix) -> Matrix | None:
    """The inverse Σ (P⁻¹ (P - A))^k P⁻¹, if that ends soon, as it does when the rest is nilpotent."""
    inverse = term = part_inverse
    off = part_inverse @ (part - matrix)
    for _ in range(_NEUMANN_TERMS):
        if not (term := off @ term).count_nonzero():
            return inverse
        inverse = inverse + term
    return None


def _small_blocks(matrix: Matrix) -> tuple[Matrix, Matrix] | None:
    """The blocks of rows that hold each other, as the two sides of an interface do, and their inverse."""
    from scipy.sparse.csgraph import connected_components  # which boxes seldom need

    labels = connected_components(matrix, connection="strong")[1]
    sizes, order, parts = np.bincount(labels)[labels], np.argsort(labels, kind="stable"), []
    if sizes.max() > _SMALL_BLOCK:
        return None
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        rows, columns = members.repeat(size, axis=1).ravel(), np.tile(members, size).ravel()
        entries = matrix[rows, columns]
        parts.append((rows, columns, entries, np.linalg.inv(entries.reshape(-1, size, size)).ravel()))
    rows, columns, entries, inverses = map(np.concatenate, zip(*parts, strict=True))
    blocks, inverse = (sparse.csr_array((own, (rows, columns)), shape=matrix.shape) for own in (entries, inverses))
    return blocks, inverse


def sparse_lu(matrix: Matrix, is_ordered: bool = False) -> Any:
    """SuperLU, ordered for a nearly symmetric pattern. It reports two unlike troubles as one kind of error."""
    try:
        return splu(matrix.tocsc(), permc_spec="NATURAL" if is_ordered else "MMD_AT_PLUS_A", diag_pivot_thresh=0.01)
    except (RuntimeError, SystemError) as error:
        if "singular" in str(error):
            raise np.linalg.LinAlgError(str(error)) from None
        raise MemoryError("The sparse LU factors do not fit") from None

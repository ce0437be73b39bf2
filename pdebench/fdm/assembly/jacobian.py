"""The linearised discrete equations, as an operator and as a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from pdebench.errors import SolveError
from pdebench.fdm.assembly.system import Block, Derivative, System, Time
from pdebench.fdm.grids.lines import Indices, Matrix
from pdebench.symbolic.program import Array


@dataclass(frozen=True)
class Product:
    """coefficient · derivative, on a block's rows. The coefficient broadcasts over the block."""

    block: Block
    coefficient: Any
    derivative: Derivative


class Jacobian:
    def __init__(
        self, system: System, u: Array | None, time: Time = None, blocks: Sequence[Block] | None = None
    ) -> None:
        self.system = system
        self.products = [
            Product(block, coefficient, derivative)
            for block in (system.blocks if blocks is None else blocks)
            for term in block.terms
            for coefficient, derivative in zip(term.run(term.slopes, u, time), term.derivatives.values(), strict=True)
        ]
        if not all(np.isfinite(p.coefficient).all() for p in self.products):
            raise SolveError("A coefficient is not finite on the grid. Check the formulas, or give a 'guess'.")

    def __call__(self, v: Array) -> Array:
        result = np.zeros(self.system.shape)
        for p in self.products:
            result[p.block.unknown][p.block.key] += p.coefficient * p.derivative(v)
        return result

    def _entries(self) -> tuple[Indices, Indices, Array]:
        parts = []
        for p in self.products:
            rows, columns, values = p.derivative.entries
            c = np.broadcast_to(p.coefficient, p.block.shape).ravel()[rows] if np.ndim(p.coefficient) else p.coefficient
            parts.append((self.system.rows(p.block)[rows], columns, values * c))
        empty = np.zeros(0, np.int32)
        rows, columns, values = map(np.concatenate, zip(*parts, (empty, empty, empty), strict=True))
        return rows, columns, values

    @cached_property
    def sparse(self) -> Matrix:
        rows, columns, values = self._entries()
        return sparse.csr_array((values, (rows, columns)), shape=(self.system.size,) * 2)

    def dense(self) -> Array:
        rows, columns, values = self._entries()
        n = self.system.size
        return np.asarray(np.bincount(rows.astype(np.intp) * n + columns, values, n * n).reshape(n, n), float)


class Condensed:
    """The system on the equations' rows alone, with the constraints eliminated: a Schur complement."""

    def __init__(self, matrix: Matrix, system: System) -> None:
        self.inner, self.outer = np.flatnonzero(system.inner), np.flatnonzero(~system.inner)
        equations, constraints = matrix[self.inner], matrix[self.outer]
        self.inverse = invert(constraints[:, self.outer])
        self.extension = -(self.inverse @ constraints[:, self.inner])
        self.coupling = equations[:, self.outer]
        self.matrix = equations[:, self.inner] + self.coupling @ self.extension

    def restrict(self, b: Array) -> Array:
        return np.asarray(b[self.inner] - self.coupling @ (self.inverse @ b[self.outer]))

    def extend(self, x: Array, b: Array) -> Array:
        full = np.empty_like(b)
        full[self.inner], full[self.outer] = x, self.extension @ x + self.inverse @ b[self.outer]
        return full


def invert(matrix: Matrix) -> Matrix:
    """The inverse of the constraints' own block, which is sparse: mostly diagonal, with corners that follow faces."""
    try:
        if isinstance(matrix, np.ndarray):
            return np.linalg.inv(matrix)
        if matrix.diagonal().all():
            inverse = term = scale = sparse.diags_array(1 / matrix.diagonal(), format="csr")
            off = scale @ (sparse.diags_array(matrix.diagonal()) - matrix)
            for _ in range(8):  # the Neumann series ends if the rest is nilpotent
                if not (term := off @ term).count_nonzero():
                    return inverse
                inverse = inverse + term
        if matrix.shape[0] < 500:
            return sparse.csr_array(np.linalg.inv(matrix.toarray()))
    except np.linalg.LinAlgError:
        raise SolveError("The conditions do not fix the values on the boundary. Check them.") from None
    return sparse.csr_array(spsolve(matrix.tocsc(), sparse.eye_array(matrix.shape[0], format="csc")))

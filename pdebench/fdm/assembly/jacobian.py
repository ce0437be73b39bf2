"""The linearised discrete equations, as an operator and as a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pdebench.errors import SolveError
from pdebench.fdm.assembly.system import Block, System
from pdebench.fdm.assembly.terms import Derivative, Term, Time
from pdebench.numerics.elimination import Elimination, Indices, Matrix
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


@dataclass(frozen=True)
class Product:
    """coefficient · variable, on a block's rows. The coefficient broadcasts over the block."""

    block: Block
    term: Term
    variable: Expr
    coefficient: Any

    @property
    def derivative(self) -> Derivative:
        return self.term.derivatives[self.variable]

    def values(self) -> Array:
        """Of the matrix entries, in the order of the derivative's."""
        rows, _, weights = self.derivative.entries
        c, shape = self.coefficient, self.block.nodes.shape
        if np.ndim(c):
            c = (c if c.shape == shape else np.broadcast_to(c, shape)).ravel()[rows]
        return np.asarray(weights * c)


class Jacobian:
    def __init__(
        self, system: System, u: Array | None, time: Time = None, blocks: Sequence[Block] | None = None
    ) -> None:
        self.system = system
        self.products = [
            Product(block, term, variable, coefficient)
            for block in (system.blocks if blocks is None else blocks)
            for term in block.terms
            for variable, coefficient in zip(term.formula.variables, term.slopes(u, time), strict=True)
        ]
        if not all(np.isfinite(p.coefficient).all() for p in self.products):
            raise SolveError("A coefficient is not finite on the grid. Check the formulas, or give a 'guess'.")

    def __call__(self, v: Array) -> Array:
        """`v` may have an axis of its own after that of the unknowns."""
        result = np.zeros(v.shape, v.dtype)
        for p in self.products:
            result[p.block.unknown][p.block.nodes.key] += p.coefficient * p.derivative(v)
        return result

    def pattern(self) -> tuple[Indices, Indices]:
        """The rows and columns of `values`. They do not depend on u."""
        none = np.zeros(0, np.int32)
        rows = [self.system.rows(p.block)[p.derivative.entries[0]] for p in self.products]
        return np.concatenate([none, *rows]), np.concatenate([none, *(p.derivative.entries[1] for p in self.products)])

    def values(self) -> Array:
        return np.concatenate([np.zeros(0), *(p.values() for p in self.products)])

    @cached_property
    def sparse(self) -> Matrix:
        return sparse.csr_array((self.values(), self.pattern()), shape=(self.system.size,) * 2)

    def dense(self) -> Array:
        (rows, columns), n = self.pattern(), self.system.size
        return np.asarray(np.bincount(rows.astype(np.intp) * n + columns, self.values(), n * n).reshape(n, n), float)

    def elimination(self) -> Elimination:
        """Of the conditions and interfaces."""
        inner, outer = np.flatnonzero(self.system.inner), np.flatnonzero(~self.system.inner)
        try:
            return Elimination(self.sparse[outer], inner, outer)
        except np.linalg.LinAlgError:
            raise SolveError(
                "This solver needs conditions that fix the boundary's nodes. Use 'solver: auto'."
            ) from None


class Condensed:
    """The system on the equations' rows alone, for solvers that need a dominant diagonal."""

    def __init__(self, jacobian: Jacobian) -> None:
        self.elimination = jacobian.elimination()
        equations = jacobian.sparse[self.elimination.inner]
        self.matrix, self._injection = self.elimination.schur(equations), self.elimination.injection(equations)

    def restrict(self, b: Array) -> Array:
        return np.asarray(b.ravel()[self.elimination.inner] - self._injection @ b.ravel()[self.elimination.outer])

    def extend(self, x: Array, b: Array) -> Array:
        return self.elimination.extend(x, b.ravel()[self.elimination.outer]).reshape(b.shape)

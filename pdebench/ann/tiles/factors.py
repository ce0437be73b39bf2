"""Least squares for a matrix of sparse column blocks A = [A_1 ... A_k], whose own columns are nearly dependent.

Each block is made orthonormal by QR with a ridge, A_i = Q_i R_i. What is then left of the ill conditioning is that of
the differential operator, which is mild enough for the normal equations QᵀQ y = -Qᵀr. Their diagonal blocks are 1,
and only tiles that share rows are coupled, so Cholesky's method runs on blocks, in the order of minimum degree.
"""

from collections.abc import Iterable
from itertools import accumulate, combinations_with_replacement, pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import blas, cholesky, qr

from pdebench.ann.budget import Budget
from pdebench.ann.tiles.rows import Block
from pdebench.ann.tiles.tree import Numbers
from pdebench.symbolic.program import Array

_RIDGE = 1e-14  # of a column's norm: just above the round-off of QR
_NEEDLESS = 1e-7  # of an allowed error: a ridge that adds nothing to it
_SHIFT = 1e-13  # on the diagonal of QᵀQ, above the round-off of Cholesky's method. Iteration makes up for it.
_LOOSE = 10 * _SHIFT  # an eigenvalue below this is that of a change which no row sees
_POWER_STEPS = 3  # such an eigenvalue lies far below the next


class Factors:
    def __init__(self, blocks: Iterable[Block], budget: Budget, share: float = 0.0) -> None:
        """`share` is an error of no concern: weights need not grow, and cancel, to lower the residual below it."""
        ridge = max(_RIDGE, _NEEDLESS * share)
        self._rows: list[Numbers] = []
        self._q: list[Array] = []
        self._r: list[Array] = []
        for rows, matrix in blocks:
            norms = np.linalg.norm(matrix, axis=0)
            q, r = qr(
                np.vstack([matrix, np.diag(ridge * np.where(norms, norms, 1))]), mode="economic", check_finite=False
            )
            self._rows.append(rows)
            self._q.append(np.ascontiguousarray(q[: len(rows)]))
            self._r.append(np.asfortranarray(r))
        self._places = [slice(a, b) for a, b in pairwise([0, *accumulate(map(len, self._r))])]
        self.size = self._places[-1].stop
        self._steps: list[tuple[slice, Array, Numbers, Array]] = []
        self._eliminate(self._couplings(), budget)

    def _couplings(self) -> dict[tuple[int, int], Array]:
        """Q_iᵀ Q_j for i < j, where they share rows."""
        counts = list(map(len, self._rows))
        touches = sparse.csr_array((np.ones(sum(counts)), np.concatenate(self._rows), [0, *accumulate(counts)]))
        found = {}
        for i, j in np.transpose(sparse.triu(touches @ touches.T, 1).nonzero()).tolist():
            _, a, b = np.intersect1d(self._rows[i], self._rows[j], assume_unique=True, return_indices=True)
            found[i, j] = self._q[i][a].T @ self._q[j][b]
        return found

    def _order(self, pairs: Iterable[tuple[int, int]]) -> list[tuple[int, list[int]]]:
        """Each block, with those that it is coupled to when its turn comes."""
        linked: dict[int, set[int]] = {i: set() for i in range(len(self._r))}
        for i, j in pairs:
            linked[i].add(j)
            linked[j].add(i)
        order = []
        while linked:
            k = min(linked, key=lambda i: len(linked[i]))
            order.append((k, sorted(others := linked.pop(k))))
            for i in others:
                linked[i] = (linked[i] | others) - {i, k}
        return order

    def _eliminate(self, gram: dict[tuple[int, int], Array], budget: Budget) -> None:
        """G_kk = UᵀU, W_j = U⁻ᵀ G_kj, and G_ij <- G_ij - W_iᵀ W_j for the blocks that are left."""
        order, sizes = self._order(gram), np.array([len(r) for r in self._r])
        fronts = np.array([(sizes[k], sizes[k] + sizes[others].sum()) for k, others in order], float)
        entries, operations = fronts[:, 0] @ fronts[:, 1], fronts[:, 0] @ fronts[:, 1] ** 2
        budget.goal.afford(f"A network of {self.size:,} weights", 2 * 8 * entries, budget.seconds_of(operations))
        gram |= {(i, i): (1 + _SHIFT) * np.eye(n) for i, n in enumerate(sizes)}
        for k, others in order:
            upper = cholesky(gram.pop((k, k)), check_finite=False)
            row = [gram.pop((k, j)) if k < j else gram.pop((j, k)).T for j in others]
            w = blas.dtrsm(1.0, upper, np.hstack(row), trans_a=1) if row else np.empty((sizes[k], 0))
            parts = dict(zip(others, np.split(w, sizes[others].cumsum(), axis=1), strict=False))
            for i, j in combinations_with_replacement(others, 2):
                gram[i, j] = gram.get((i, j), 0) - parts[i].T @ parts[j]
            beyond = [np.arange(self._places[j].start, self._places[j].stop) for j in others]
            self._steps.append((self._places[k], upper, np.concatenate([np.empty(0, int), *beyond]), w))

    def _inverse(self, y: Array) -> Array:
        """(QᵀQ)⁻¹ y, in place."""
        for place, upper, beyond, w in self._steps:
            y[place] = blas.dtrsm(1.0, upper, y[place], trans_a=1)
            y[beyond] -= w.T @ y[place]
        for place, upper, beyond, w in reversed(self._steps):
            y[place] = blas.dtrsm(1.0, upper, y[place] - w @ y[beyond])
        return y

    def solve(self, residuals: Array) -> Array:
        """For each row r, the δ that minimises |r + A δ|."""
        by_row = np.ascontiguousarray(residuals.T)
        y = self._inverse(np.concatenate([q.T @ by_row[rows] for q, rows in zip(self._q, self._rows, strict=True)]))
        return np.concatenate([blas.dtrsm(-1.0, r, y[own]) for r, own in zip(self._r, self._places, strict=True)]).T

    def is_singular(self) -> bool:
        """Whether some change of the weights, of order 1 in its own tiles, leaves all rows alone."""
        y = np.random.default_rng(0).standard_normal((self.size, 1))
        for _ in range(_POWER_STEPS):
            y = self._inverse(y / np.linalg.norm(y))
        return bool(np.linalg.norm(y) > 1 / _LOOSE)

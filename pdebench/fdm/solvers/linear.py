"""Solvers for the linearised system, and the choice among them."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Protocol

import numpy as np
import pyamg
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, gmres, splu

from pdebench.errors import SINGULAR, SolveError, Stagnation, Unsupported
from pdebench.fdm.assembly.jacobian import Condensed, Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.grids.lines import Uniform
from pdebench.fdm.solvers.relaxation import Relaxation
from pdebench.fdm.solvers.separable import Separable
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array


class Solver(Protocol):
    name: str
    exact: bool  # no iteration error
    steps: int

    def solve(self, b: Array, accuracy: float, reduction: float) -> tuple[Array, float]:
        """x and an estimate of its maximum error, which is to be below `accuracy` or `reduction` · max|x|."""

    def approximate(self, b: Array) -> Array:
        """Something cheap that is small when the solution is."""


def lu_cost(system: System) -> tuple[float, float]:
    """Rough bytes and seconds of an LU factorisation, from the size of its largest dense front."""
    sizes = sorted(line.size for line in system.grid)
    reach = [line.order if isinstance(line, Uniform) else int(line.counts.max()) for line in system.grid]
    front = min(system.size, len(system.laws) * prod(sizes[:-1]) * max(reach))
    fill = min(system.size**2, system.size * max(reach) * 3 + 16 * front**2 * sizes[-1] / sizes[-2:][0])
    return 16.0 * fill, 1e-10 * fill * front


class Direct:
    exact, steps = True, 0

    def __init__(self, jacobian: Jacobian, floating: Sequence[int], goal: Goal) -> None:
        system = jacobian.system
        memory, seconds = lu_cost(system)
        if memory > goal.memory:
            raise MemoryError(f"An LU factorisation needs about {memory / 1e9:.1f} GB")
        goal.check_time(seconds / 3)
        banded = any(isinstance(line, Uniform) for line in system.grid)
        dense = not banded and memory > 4 * system.size**2
        self.name = "dense LU" if dense else "sparse LU"
        matrix = jacobian.dense() if dense else jacobian.sparse
        # A floating unknown is pinned at one node, whose column takes up the imbalance of the data instead.
        self.pins = [system.rows(system.equations[m])[0] for m in floating]
        for m, pin in zip(floating, self.pins, strict=True):
            rows = system.rows(system.equations[m])
            matrix = matrix * (np.arange(system.size) != pin)
            matrix = matrix + sparse.csr_array((np.ones(len(rows)), (rows, rows * 0 + pin)), shape=matrix.shape)
        largest = abs(matrix).max(axis=1)
        self.scale = 1 / np.maximum(largest if dense else largest.toarray().ravel(), 1e-300)
        matrix = matrix * self.scale[:, None]
        if dense:
            lu, pivots, info = lapack.dgetrf(matrix.T, overwrite_a=True)
            if info:
                raise SolveError(SINGULAR)
            self._solve: Callable[[Array], Array] = lambda b: lapack.dgetrs(lu, pivots, b, trans=1)[0]
            return
        try:
            self._solve = splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01).solve
        except RuntimeError:
            raise SolveError(SINGULAR) from None

    def approximate(self, b: Array) -> Array:
        x = self._solve(b.ravel() * self.scale)
        x[self.pins] = 0
        return np.asarray(x.reshape(b.shape))

    def solve(self, b: Array, accuracy: float, reduction: float) -> tuple[Array, float]:
        return self.approximate(b), 0.0


class Krylov:
    """GMRES on P J x = P b. With P near the inverse of J, the residual of that system measures the error."""

    def __init__(
        self, jacobian: Jacobian, name: str, inverse: Callable[[Array], Array], exact: bool, goal: Goal
    ) -> None:
        """`inverse` is P, and may overwrite its argument."""
        self.jacobian, self.name, self.inverse, self.exact, self.goal = jacobian, name, inverse, exact, goal
        self.steps = 0
        self.patience = np.inf  # seconds of iteration after which another solver would have been faster

    def approximate(self, b: Array) -> Array:
        return self.inverse(b.copy())

    def _apply(self, v: Array) -> Array:
        self.goal.check_time()
        self.steps += 1
        return self.inverse(self.jacobian(v.reshape(self.jacobian.system.shape))).ravel()

    def solve(self, b: Array, accuracy: float, reduction: float) -> tuple[Array, float]:
        x = self.inverse(b)
        if self.exact:
            return x, 0.0
        rhs, n = x.ravel(), x.size
        crest = 4 / np.sqrt(n)  # from the 2-norm of a smooth error to its maximum
        norm = float(np.linalg.norm(rhs))
        target = max(accuracy / crest, reduction * norm)
        if not norm > target:
            return x, crest * norm
        operator = LinearOperator((n, n), self._apply, dtype=float)
        restart = int(np.clip(self.goal.memory / (24 * n), 5, 60))
        most = int(np.clip(self.patience / (2e-4 + 5e-8 * n), 20, 300))
        solution, missed = gmres(
            operator, rhs, atol=target, rtol=0, restart=min(restart, most), maxiter=max(1, most // restart)
        )
        if missed:
            target = float(np.linalg.norm(rhs - self._apply(solution)))
            if not target < 1e-3 * norm:
                raise Stagnation("The iteration stagnates. Use 'solver: direct'.")
        return solution.reshape(b.shape), crest * target


def _transform(jacobian: Jacobian, floating: Sequence[int], goal: Goal) -> Krylov:
    try:
        parts = [Separable(jacobian, m, m in floating) for m in range(len(jacobian.system.laws))]
    except np.linalg.LinAlgError:
        raise Stagnation("The operator has no stable transform. Use 'solver: auto'.") from None

    def inverse(b: Array) -> Array:
        for part, rows in zip(parts, b, strict=True):
            part.solve(rows)
        return b

    exact, stable = all(part.exact for part in parts), all(part.stable for part in parts)
    name = "sine transform" if stable else "diagonalised"
    return Krylov(jacobian, name if exact else f"GMRES + {name}", inverse, exact and stable, goal)


def _transform_if_faster(jacobian: Jacobian, floating: Sequence[int], goal: Goal) -> Krylov:
    solver = _transform(jacobian, floating, goal)
    solver.patience = 2 * lu_cost(jacobian.system)[1]
    return solver


def _multigrid(jacobian: Jacobian, floating: Sequence[int], goal: Goal) -> Krylov:

    condensed = Condensed(jacobian.sparse, jacobian.system)
    sign = np.sign(condensed.matrix.diagonal())
    matrix = sparse.csr_array(condensed.matrix * sign[:, None])
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    # Classical interpolation prints to standard output when a row is not diagonally dominant.
    cycle = pyamg.ruge_stuben_solver(matrix, interpolation="direct", max_coarse=20).aspreconditioner()

    def inverse(b: Array) -> Array:
        x = condensed.extend(cycle @ (sign * condensed.restrict(b.ravel())), b.ravel()).reshape(b.shape)
        for m in floating:
            x[m] -= x[m].mean()
        return x

    return Krylov(jacobian, "multigrid", inverse, False, goal)


def candidates(name: str, system: System) -> list[str]:
    """The solvers to try in turn."""
    if name != "auto":
        if name in ("gauss-seidel", "sor", "multigrid") and not all(isinstance(g, Uniform) for g in system.grid):
            raise Unsupported(f"'{name}' does not apply to spectral matrices. Use order 2, 4 or 6.")
        return [name]
    if len(system.grid) == 1 or system.size < 200:
        return ["direct"]
    return ["auto", "direct"]


def make_solver(name: str, jacobian: Jacobian, floating: Sequence[int], goal: Goal) -> Solver:
    if name in ("gauss-seidel", "sor"):
        return Relaxation(jacobian, bool(floating), goal, over=name == "sor")
    kinds: dict[str, Callable[[Jacobian, Sequence[int], Goal], Solver]]
    kinds = {"auto": _transform_if_faster, "direct": Direct, "transform": _transform, "multigrid": _multigrid}
    return kinds[name](jacobian, floating, goal)

"""Solvers for the linearised system, and the choice among them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pyamg
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, gmres

from pdebench.errors import SolveError, Stagnation, Unsupported
from pdebench.fdm.assembly.jacobian import Condensed, Jacobian
from pdebench.fdm.discretisation import Cut, Discretisation
from pdebench.fdm.solvers.relaxation import Relaxation, Sweeps
from pdebench.numerics.elimination import Matrix, sparse_lu
from pdebench.problem.gauge import Gauge
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_SMALL = 200  # unknowns below which a factorisation is faster than setting up anything else
_PESSIMISM = 3  # of the predicted time of a factorisation, at most
_FILLED = 4  # bytes for each entry of the whole matrix: a sparse factor that takes more is slower than a dense one
_CREST = 4  # a smooth error's maximum, over its root mean square
_RESTARTS = (5, 60)  # the fewest and the most vectors that GMRES keeps, by memory
_ITERATIONS = (20, 300)  # the fewest and the most that it is given
_STEP_SECONDS = (2e-4, 5e-8)  # of one iteration: its overhead, and for each unknown
_USEFUL = 1e-3  # the least reduction that is worth another pass of the outer iteration


class Singular(SolveError):
    """The discrete system is. Whether the problem is too, only finer grids can tell."""

    def __init__(self) -> None:
        super().__init__("The discrete system is singular. Check the coefficients and the conditions.")


class Solver(Protocol):
    name: str
    exact: bool  # no iteration error
    steps: int

    def solve(self, b: Array, accuracy: float, reduction: float) -> tuple[Array, float]:
        """x and an estimate of its maximum error, which is to be below `accuracy` or `reduction` · max|x|."""

    def approximate(self, b: Array) -> Array:
        """Something cheap that is small when the solution is."""


@dataclass(frozen=True)
class Setting:
    """What every solver is built from, besides the Jacobian."""

    mesh: Discretisation
    gauge: Gauge
    goal: Goal
    sweeps: Sweeps = field(default_factory=Sweeps)


class Direct:
    exact, steps = True, 0

    def __init__(self, jacobian: Jacobian, setting: Setting) -> None:
        system, mesh = jacobian.system, setting.mesh
        memory, seconds = mesh.lu_cost(system.shape[0])
        setting.goal.afford("An LU factorisation", memory, seconds / _PESSIMISM)
        dense = mesh.order is None and memory > _FILLED * system.size**2
        self.name = "dense LU" if dense else "sparse LU"
        matrix = jacobian.dense() if dense else jacobian.sparse
        # A floating unknown is pinned at one node, whose column takes up the imbalance of the data instead.
        self.pins = []
        for rows in (system.rows(system.equations[m]) for m in setting.gauge.floating):
            self.pins.append(pin := rows[0])
            matrix = matrix * (np.arange(system.size) != pin)
            matrix = matrix + sparse.csr_array((np.ones(len(rows)), (rows, rows * 0 + pin)), shape=matrix.shape)
        largest = abs(matrix).max(axis=1)
        self.scale = 1 / np.maximum(largest if dense else largest.toarray().ravel(), np.finfo(float).tiny)
        matrix = matrix * self.scale[:, None]
        try:
            self._solve: Callable[[Array], Array] = _dense_lu(matrix) if dense else sparse_lu(matrix).solve
        except np.linalg.LinAlgError:
            raise Singular from None

    def approximate(self, b: Array) -> Array:
        x = self._solve(b.ravel() * self.scale)
        x[self.pins] = 0
        return np.asarray(x.reshape(b.shape))

    def solve(self, b: Array, accuracy: float, reduction: float) -> tuple[Array, float]:
        return self.approximate(b), 0.0


def _dense_lu(matrix: Array) -> Callable[[Array], Array]:
    lu, pivots, info = lapack.dgetrf(matrix.T, overwrite_a=True)
    if info:
        raise np.linalg.LinAlgError("singular")
    return lambda b: lapack.dgetrs(lu, pivots, b, trans=1)[0]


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
        crest = _CREST / np.sqrt(n)
        norm = float(np.linalg.norm(rhs))
        target = max(accuracy / crest, reduction * norm)
        if not norm > target:
            return x, crest * norm
        operator = LinearOperator((n, n), self._apply, dtype=float)
        restart = int(np.clip(self.goal.memory / (3 * rhs.nbytes), *_RESTARTS))
        most = int(np.clip(self.patience / (_STEP_SECONDS[0] + _STEP_SECONDS[1] * n), *_ITERATIONS))
        solution, missed = gmres(
            operator, rhs, atol=target, rtol=0, restart=min(restart, most), maxiter=max(1, most // restart)
        )
        if missed:
            target = float(np.linalg.norm(rhs - self._apply(solution)))
            if not target < _USEFUL * norm:
                raise Stagnation("The iteration stagnates. Use 'solver: direct'.")
        return solution.reshape(b.shape), crest * target


def _transform(jacobian: Jacobian, setting: Setting) -> Krylov:
    setting.goal.afford("Inverting the operator", *setting.mesh.fast_cost())
    try:
        fast = setting.mesh.fast_inverse(jacobian, setting.gauge.floating)
    except np.linalg.LinAlgError:
        raise Stagnation("The operator has no stable transform. Use 'solver: auto'.") from None

    def inverse(b: Array) -> Array:
        fast.solve(b, 0)
        return b

    name = fast.name if fast.exact else f"GMRES + {fast.name}"
    return Krylov(jacobian, name, inverse, fast.exact and fast.stable, setting.goal)


def _transform_if_faster(jacobian: Jacobian, setting: Setting) -> Krylov:
    solver = _transform(jacobian, setting)
    solver.patience = 2 * setting.mesh.lu_cost(jacobian.system.shape[0])[1]
    return solver


def multigrid_cycle(matrix: Matrix) -> Callable[[Array], Array]:
    sign = np.sign(matrix.diagonal())
    matrix = sparse.csr_array(matrix * sign[:, None])
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    # Classical interpolation prints to standard output when a row is not diagonally dominant.
    cycle = pyamg.ruge_stuben_solver(matrix, interpolation="direct", max_coarse=20).aspreconditioner()
    return lambda b: cycle @ (sign * b)


def _multigrid(jacobian: Jacobian, setting: Setting) -> Krylov:
    if isinstance(setting.mesh, Cut):
        return _transform(jacobian, setting)
    condensed = Condensed(jacobian)
    cycle = multigrid_cycle(condensed.matrix)

    def inverse(b: Array) -> Array:
        return setting.gauge.centre(condensed.extend(cycle(condensed.restrict(b)), b))

    return Krylov(jacobian, "multigrid", inverse, False, setting.goal)


SOLVERS: dict[str, Callable[[Jacobian, Setting], Solver]] = {
    "auto": _transform_if_faster,
    "direct": Direct,
    "transform": _transform,
    "multigrid": _multigrid,
    "gauss-seidel": lambda jacobian, s: Relaxation(jacobian, s.mesh, s.gauge, s.goal, s.sweeps, over=False),
    "sor": lambda jacobian, s: Relaxation(jacobian, s.mesh, s.gauge, s.goal, s.sweeps, over=True),
}


def candidates(name: str, mesh: Discretisation, unknowns: int) -> list[str]:
    """The solvers to try in turn."""
    if name in ("gauss-seidel", "sor", "multigrid") and mesh.order is None:
        raise Unsupported(f"'{name}' does not apply to spectral matrices. Use order 2, 4 or 6.")
    if name != "auto":
        return [name]
    return ["direct"] if mesh.dimension == 1 or unknowns * mesh.nodes < _SMALL else ["auto", "direct"]

"""The span of a few members on one mesh, and the best solution within it for any value of the parameters.

With F(u; μ) = Σ_j λ_j(μ) F(u; μ_j), the residual of u = V c is a sum of matrices that do not depend on μ. It is
multiplied by the inverse P of one typical operator, which makes it about as large as the error. Then one QR
factorisation shrinks P F to a few rows, and a query minimises that over c, at a cost that no mesh enters.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from pdebench.errors import Stagnation
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.solvers.linear import SOLVERS, Setting, candidates
from pdebench.fdm.solvers.roots import Root, find_root
from pdebench.forms.combining import Formulas
from pdebench.forms.families import LeastSquares, triangle
from pdebench.problem.affine import Affine
from pdebench.problem.governing import governing
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_ROWS = 3000  # of P F that are kept: it is as smooth as an error, so a sample tells its size
_CHEAP = 0.5  # seconds of a factorisation, which then serves as P
_DEPENDENT = 1e-13  # of a member: with less outside the span, it adds only round-off
_AFFINE = 1e-9  # of the sum of its terms' sizes: how closely the residual must be that sum
_COPIES = 3  # of the basis: members, orthonormal vectors, and those of the rung before


class Space:
    def __init__(
        self, mesh: Discretisation, affine: Affine, anchors: Sequence[Problem], typical: Problem, goal: Goal
    ) -> None:
        """`anchors` are the members at the values of `affine`."""
        self.mesh, self.affine, self.goal, self.gauge = mesh, affine, goal, typical.gauge
        self._systems = [self._system(anchor) for anchor in anchors]
        self._operators = [Jacobian(system, None) for system in self._systems]
        self._inverse = self._preconditioner(typical)
        self.shape, size = self._systems[0].shape, self._systems[0].size
        self._rows = np.sort(np.random.default_rng(0).permutation(size)[:_ROWS])
        self.units = np.ones(self.shape[0])  # of each unknown, in which the vectors are orthonormal
        self.vectors = np.empty((0, *self.shape))
        self._columns = [self._sampled([system.residual(None) for system in self._systems])]

    def _system(self, member: Problem) -> System:
        return self.mesh.posed(member).system(governing(member), None)

    def _setting(self, member: Problem) -> Setting:
        return Setting(self.mesh.posed(member), member.gauge, self.goal)

    def _preconditioner(self, typical: Problem) -> Callable[[Array], Array]:
        jacobian, setting = Jacobian(self._system(typical), None), self._setting(typical)
        count = len(typical.unknowns)
        with suppress(Stagnation):
            solver = SOLVERS[candidates("auto", self.mesh, count)[0]](jacobian, setting)
            if solver.exact or self.mesh.lu_cost(count)[1] > _CHEAP:
                return solver.approximate
        return SOLVERS["direct"](jacobian, setting).approximate

    def _sampled(self, residuals: Sequence[Array]) -> Array:
        return np.array([self.gauge.centre(self._inverse(f)).ravel()[self._rows] for f in residuals])

    def is_exact(self, member: Problem, values: Array) -> bool:
        """Whether the discrete rows are the sum too. A scheme may scale them by their coefficients."""
        u, shares = np.random.default_rng(1).random(self.shape), Formulas(self.affine.thetas)(values[None])[0]
        weights = shares @ self.affine.inverse
        for at in (None, u):
            parts = np.array([system.residual(at) for system in self._systems])
            gap = np.tensordot(weights, parts, 1) - self._system(member).residual(at)
            sizes = np.tensordot(np.abs(weights), np.abs(parts), 1)
            if not (np.abs(gap) <= _AFFINE * (sizes + np.median(sizes) + _AFFINE * sizes.max())).all():
                return False
        return True

    def solve(self, member: Problem) -> Root:
        self.goal.afford("The basis", _COPIES * 8.0 * (len(self.vectors) + 1) * self._systems[0].size, 0)
        return find_root(self._system(member), True, None, 0.0, "auto", self._setting(member))

    def add(self, values: Array) -> None:
        """By Gram and Schmidt's method, twice over."""
        flat, scale = self.vectors.reshape(len(self.vectors), values.size), self._scale
        v = values.ravel()
        for _ in range(2):
            v = v - (flat @ (v * scale**2)) @ flat
        if (length := np.linalg.norm(v * scale)) > _DEPENDENT * np.linalg.norm(values.ravel() * scale):
            vector = v.reshape(self.shape) / length
            self.vectors = np.concatenate([self.vectors, vector[None]])
            self._columns.insert(-1, self._sampled([operator(vector) for operator in self._operators]))

    @property
    def _scale(self) -> Array:
        return np.repeat(1 / self.units, self._systems[0].size // len(self.units))

    def weights(self) -> LeastSquares:
        """From the parameters to c."""
        columns = np.stack(self._columns, axis=-1) * self._scale[self._rows, None]  # by anchor, row and column
        count, rows, width = columns.shape
        r = triangle(np.hstack(list(columns)))
        r = np.pad(r, [(0, max(0, width - rows)), (0, 0)]).reshape(-1, count, width)
        return LeastSquares(Formulas(self.affine.thetas), np.einsum("qj,mjc->qmc", self.affine.inverse, r, order="C"))

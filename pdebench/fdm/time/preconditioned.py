"""The method of lines on a tensor grid whose diffusion is too far from separable for the semi-implicit iteration."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.nodal import Factor, Nodal
from pdebench.numerics.pencils import Solve
from pdebench.problem.evolution import FirstOrder
from pdebench.symbolic.program import Array

_REDUCTION = 0.01  # for each of Newton's steps
_MOST_ITERATIONS = 60  # enough for a coefficient that varies some hundredfold; beyond, the step is shortened


class Preconditioned(Nodal):
    """GMRES on all of a step's shifted systems at once, with the separable part's inverse."""

    def __init__(
        self, mesh: Discretisation, form: FirstOrder, clock: Clock, u: Array, check: Callable[[], None]
    ) -> None:
        super().__init__(mesh, form, clock, u)
        self.exact, self._check = False, check

    def _pencil_of(self, jacobian: Jacobian) -> Factor:
        inverse = self.mesh.fast_inverse(jacobian, (), principal=True)

        def factor(shifts: Any) -> Solve:
            def apply(v: Any) -> Any:
                self._check()
                v = v.reshape(len(shifts), -1)
                product = jacobian(self.values(v).swapaxes(0, 1)).swapaxes(0, 1).reshape(v.shape)
                return self._solved(inverse, shifts, shifts[:, None] * self.mass * v - product).ravel()

            def solve(b: Any) -> Any:
                operator = LinearOperator((b.size, b.size), apply, dtype=complex)
                rough = self._solved(inverse, shifts, b).ravel()
                x, missed = gmres(operator, rough, rtol=_REDUCTION, restart=_MOST_ITERATIONS, maxiter=1)
                return x.reshape(b.shape) * (np.nan if missed else 1)  # it could pass for a small correction

            return solve

        return factor

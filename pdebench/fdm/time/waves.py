"""The method of lines for u_tt = L u + f, where the mesh can diagonalise L.

With v = u_t, an implicit step solves s u - v = a and s v - L u = b. That is (s² - L) u = b + s a, and v = s u - a.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.nodal import Factor, Nodal
from pdebench.numerics.elimination import Elimination
from pdebench.problem.evolution import FirstOrder
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array


def is_undamped(form: FirstOrder) -> bool:
    """Whether there is one unknown, of second order in time, and its velocity enters no equation or condition."""
    if list(form.components) != [(0, 0), (0, 1)]:
        return False
    own, velocity = form.governing
    formulas = [velocity.equation, *(c.residual for row in own.conditions for c in row)]
    return not any(v.unknown for v in fields_in(*formulas))


class Waves(Nodal):
    """It serves only if `exact` holds after the first `linearise`."""

    def __init__(self, mesh: Discretisation, form: FirstOrder, clock: Clock, u: Array) -> None:
        super().__init__(mesh, form, clock, u)
        own, velocity = form.governing
        self._elastic = mesh.system([replace(own, equation=velocity.equation)], u[:1])

    def _pencil_of(self, jacobian: Jacobian) -> Factor:
        inverse = self.mesh.fast_inverse(Jacobian(self._elastic, None, None), (), principal=True)
        self.exact = self.exact and inverse.exact
        (outer, matrix), inner = self.constraint_rows, np.flatnonzero(self.system.inner)
        boundary = Elimination(matrix, inner, outer)

        def solve(shifts: Any, sides: Any) -> Any:
            (a, b), s = np.split(sides, 2, axis=1), shifts[:, None]
            u = -np.where(self._elastic.inner, b + s * a, a)
            inverse.solve(u.reshape(len(u), *self._elastic.shape).swapaxes(0, 1), shifts**2)
            x = np.hstack([u, s * u - a])
            x[:, outer] = (boundary.extension @ x[:, inner].T - boundary.inverse @ sides[:, outer].T).T
            return x

        return lambda shifts: lambda sides: solve(shifts, sides)

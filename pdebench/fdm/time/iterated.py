"""The method of lines on a cut grid in three dimensions or more, where a factorisation would fill in."""

from collections.abc import Callable

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.cut.multigrid import multigrid_pencil
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.nodal import Factor, Nodal
from pdebench.problem.evolution import FirstOrder
from pdebench.symbolic.program import Array


class Iterated(Nodal):
    def __init__(
        self, mesh: Discretisation, form: FirstOrder, clock: Clock, u: Array, check: Callable[[], None]
    ) -> None:
        super().__init__(mesh, form, clock, u)
        self.exact, self._check = False, check  # each solve leaves a remainder, which Newton's steps take up

    def _pencil_of(self, jacobian: Jacobian) -> Factor:
        return multigrid_pencil(jacobian, self.mass, self._check)

"""The method of lines on a mesh that factors its own Jacobian."""

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.discretisation import Condensing
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.nodal import Factor, Nodal
from pdebench.problem.evolution import FirstOrder
from pdebench.symbolic.program import Array


class Condensed(Nodal):
    mesh: Condensing

    def __init__(self, mesh: Condensing, form: FirstOrder, clock: Clock, u: Array) -> None:
        super().__init__(mesh, form, clock, u)
        self._form = form

    def _pencil_of(self, jacobian: Jacobian) -> Factor:
        return self.mesh.pencil(jacobian, 1.0 - np.array(self._form.algebraic), self._form.floating)

    def rates(self, times: Array, states: Array) -> Array:
        """A step of a linear problem asks for one state at all its times, whose derivatives are taken once."""
        if not self.exact or self._form.floating or (states != states[0]).any():
            return super().rates(times, states)
        f, u = np.empty_like(states), self.values(states[:1]).swapaxes(0, 1)
        self.system.fill(self.values(f).swapaxes(0, 1), self.system.blocks, u, self.clock.stages(times))
        return f

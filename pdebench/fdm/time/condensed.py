"""The method of lines on a mesh that factors its own Jacobian, perhaps with multipliers such as a pressure.

A multiplier makes the system one of index 2. No step depends on its value at the start, and no constraint gives that
value. So it is left out of the control of the steps, and on each panel it is the polynomial through the stages alone.
"""

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.discretisation import Condensing
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.nodal import Nodal
from pdebench.numerics.panels import radau_nodes
from pdebench.problem.evolution import FirstOrder
from pdebench.symbolic.program import Array

_PROJECTION = 1e8  # over the span's length: the shift that projects on the constraint. Multipliers grow with it.


class Condensed(Nodal):
    mesh: Condensing

    def __init__(self, mesh: Condensing, form: FirstOrder, clock: Clock, u: Array) -> None:
        super().__init__(mesh, form, clock, u)
        self._form, self._bound = form, list(mesh.multipliers)
        self.is_multiplier = np.repeat(np.isin(range(len(u)), self._bound), u[0].size)
        self.instant = _PROJECTION / (clock.end - clock.start) if self._bound else None

    def spread(self, by_component: Array) -> Array:
        return np.where(self.is_multiplier, np.inf, super().spread(by_component))

    def on_panel(self, times: Array, states: Array) -> Array:
        values = self.values(states)
        if len(times) > 1 and self._bound:
            values, barycentric = values.copy(), radau_nodes(len(times) - 1).barycentric
            # The highest coefficient of the polynomial through all nodes is Σ w_i p_i, and is to vanish.
            values[0, self._bound] = np.tensordot(-barycentric[1:] / barycentric[0], values[1:, self._bound], 1)
        return values

    def linearise(self, t: float, y: Array) -> bool:
        if self._factor and self._constant:
            return False
        jacobian = Jacobian(self.system, self.values(y), self.clock.instant(t))
        self._factor = self.mesh.pencil(jacobian, 1.0 - np.array(self._form.algebraic), self._form.floating)
        return True

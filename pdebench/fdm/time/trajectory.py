"""A marched solution as a function of space and time."""

import numpy as np

from pdebench.fdm.discretisation import Discretisation
from pdebench.forms.form import Form, in_blocks
from pdebench.numerics.panels import History, Panel
from pdebench.symbolic.program import Array

_SHARED_TIME = 20_000  # operations saved, past which points of one time are worth interpolating on their own
_BLOCK = 2**15  # points at once, each of which holds a value for every node of its panel


class Trajectory:
    """Panels of the unknowns' values, each on the mesh that was current."""

    def __init__(self, time: int) -> None:
        self.time, self.history = time, History()
        self._meshes: list[Discretisation] = []

    def add(self, panel: Panel, mesh: Discretisation) -> None:
        if self._meshes and mesh is not self._meshes[-1]:
            self.history.restart()
        self.history.add(panel)
        self._meshes[len(self.history.panels) - 1 :] = [mesh]

    def check_memory(self, allowed: float) -> None:
        if 2 * self.history.nbytes > allowed:  # the march before is still held
            raise MemoryError("The solution's history does not fit")

    def __call__(self, points: Array) -> Array:
        panels = self.history.panels
        result = np.empty((len(points), panels[0].values.shape[1]))
        for i, members in self.history.by_panel(points[:, self.time]):
            result[members] = self._on_panel(panels[i], self._meshes[i], points[members])
        return result

    def form(self) -> Form:
        from pdebench.forms.marches import marched  # which solving never loads

        panels = self.history.panels
        columns = (panel.values.reshape(-1, *panel.values.shape[2:]) for panel in panels)
        in_space = [mesh.interpolant(values) for mesh, values in zip(self._meshes, columns, strict=True)]
        return marched(self.time, panels, in_space).form()

    def _on_panel(self, panel: Panel, mesh: Discretisation, points: Array) -> Array:
        times, values = points[:, self.time], panel.values
        if not mesh.dimension:
            return np.asarray(panel.weights(times) @ values.reshape(len(values), -1))
        if len(points) * values.size > _SHARED_TIME:
            distinct, owner = np.unique(times, return_inverse=True)
            if len(points) > 4 * len(distinct) and len(points) * values.size > 50 * _SHARED_TIME * len(distinct):
                result = np.empty((len(points), values.shape[1]))
                for k in range(len(distinct)):
                    result[owner == k] = mesh.interpolant(panel(distinct[k : k + 1])[0])(points[owner == k])
                return result
        in_space = mesh.interpolant(values.reshape(-1, *values.shape[2:]))

        def at(some: Array) -> Array:
            at_nodes = in_space(some).reshape(len(some), len(values), -1)
            return np.asarray((panel.weights(some[:, self.time])[:, None] @ at_nodes)[:, 0])

        return np.asarray(in_blocks(at, points, _BLOCK))

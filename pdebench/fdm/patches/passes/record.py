"""What a pass leaves: its solution, and the highest modes that it had at any time."""

import numpy as np

from pdebench.fdm.patches import refinement, zones
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.square import square
from pdebench.fdm.time.trajectory import Trajectory
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.symbolic.program import Array


class Record:
    """All leaves out the blind zones."""

    def __init__(self, mesh: Patches, time: int) -> None:
        count, self.mesh, self.steps = len(mesh.plane.problem.unknowns), mesh, 0
        self.trajectory = _OnOneMesh(time, mesh)
        self.tails = refinement.Tails(*np.zeros((2, count, 2, len(mesh.tiling))))  # each when it was largest
        self.in_time = np.zeros(count)  # by unknown: the largest of the panels' highest modes
        self.squares = np.zeros(count)  # by unknown: the mean square in space of either kind, integrated in time
        self.bounds = np.tile([np.inf, -np.inf], (count, 1))  # by unknown

    def begin(self, values: Array, time: float) -> None:
        """At the start, and at each switch of the data."""
        self.trajectory.history.restart()
        self._see(values, time)

    def add(self, panel: Panel) -> None:
        self.trajectory.add(panel, self.mesh)
        self.steps += 1
        is_judged, in_space = self._see(panel.values[-1], panel.end)
        highest = np.abs(np.tensordot(radau_nodes(panel.degree).modes[-1], panel.values, 1))[:, 0] * is_judged[:, None]
        self.in_time = np.maximum(self.in_time, highest.max(axis=(1, 2)))
        shares = self.mesh.metric.weights / self.mesh.metric.weights.sum()
        self.squares += abs(panel.end - panel.start) * ((highest**2 + in_space[..., None] ** 2) * shares).sum(
            axis=(1, 2)
        )

    def _see(self, values: Array, time: float) -> tuple[zones.Flags, Array]:
        """Returns which patches are judged, and their tails by unknown."""
        mesh, rows = self.mesh, values.reshape(len(values), -1)
        is_judged = zones.are_judged(mesh.plane, mesh.tiling, time)
        sizes, decays = refinement.tails(square(mesh.degree), values)
        is_larger = sizes * is_judged > self.tails.sizes
        self.tails = refinement.Tails(*np.where(is_larger, (sizes, decays), self.tails))
        seen = np.column_stack([self.bounds, rows.min(axis=1), rows.max(axis=1)])
        self.bounds = np.column_stack([seen[:, ::2].min(axis=1), seen[:, 1::2].max(axis=1)])
        return is_judged, (sizes * is_judged).max(axis=1)


class _OnOneMesh(Trajectory):
    """Points are located once for all panels."""

    def __init__(self, time: int, mesh: Patches) -> None:
        super().__init__(time)
        self.mesh = mesh

    def __call__(self, points: Array) -> Array:
        mesh, panels, times = self.mesh, self.history.panels, points[:, self.time]
        patches, local = mesh.tiling.locate(*mesh.plane.charts.locate(mesh.plane.flat(points)))
        result = np.empty((len(points), panels[0].values.shape[1]))
        for i, own in self.history.by_panel(times):
            values, (instants, when) = panels[i].values, np.unique(times[own], return_inverse=True)
            held, where = np.unique(patches[own], return_inverse=True)
            if len(instants) < len(values):  # as in a snapshot: time is interpolated first
                values = np.tensordot(panels[i].weights(instants), values[..., held, :], 1)
                by_instant = np.moveaxis(values, 0, -3)  # so that each instant has patches of its own
                result[own] = mesh.interpolant(by_instant).within(when * len(held) + where, local[own])
            else:
                in_space = mesh.interpolant(values[..., held, :].reshape(-1, len(held), values.shape[-1]))
                found = in_space.within(where, local[own]).reshape(len(own), len(values), -1)
                result[own] = (panels[i].weights(times[own])[:, None] @ found)[:, 0]
        return result

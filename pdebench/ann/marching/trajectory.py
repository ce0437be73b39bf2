"""The marched network as a function of space and time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench.ann.marching.galerkin import Galerkin
from pdebench.ann.marching.layer import GradedLayer
from pdebench.forms.form import Form
from pdebench.numerics.panels import History, Panel
from pdebench.numerics.tensors import along
from pdebench.symbolic.program import Array

_CHUNK_ENTRIES = 2**19  # of the arrays in which points are evaluated


class Trajectory:
    """Panels of output weights, each for the layers that were current.

    Along the widest layer they are the units' own weights, which saves a product for each point. Along the others
    they stay those of the modes, because the cancellation among units would multiply from axis to axis.
    """

    def __init__(self, time: int, count: int) -> None:
        self.time, self.count, self.history = time, count, History()
        self.layers: list[Sequence[GradedLayer]] = []

    def add(self, panel: Panel, system: Galerkin) -> None:
        self.add_modes(panel, system.mapped(panel.values, lambda k, basis: basis.to_modes, self.count), system.layers)

    def add_modes(self, panel: Panel, modes: Array, layers: Sequence[GradedLayer]) -> None:
        """`modes` are the weights of the layers' modes, of shape (nodes, columns, *layers)."""
        k = widest(layers)
        if self.layers and self.layers[-1] is not layers:
            self.history.restart()
        self.history.add(replace(panel, values=along(layers[k].modes, modes, 2 + k)))
        del self.layers[len(self.history.panels) - 1 :]
        self.layers.append(layers)

    def __call__(self, points: Array) -> Array:
        values, times = np.empty((len(points), self.count)), points[:, self.time]
        positions = np.delete(points, self.time, axis=1)
        for i, members in self.history.by_panel(times):
            panel, layers = self.history.panels[i], self.layers[i]
            width = layers[widest(layers)].width
            step = max(1, _CHUNK_ENTRIES // max(width, panel.values.size // width))
            for chunk in np.split(members, range(step, len(members), step)):
                at_nodes = _in_space(panel.values, layers, positions[chunk])
                values[chunk] = np.einsum("pn,pnc->pc", panel.weights(times[chunk]), at_nodes)
        return values

    def form(self) -> Form:
        from pdebench.ann.marching.form import marched_form  # which solving never loads

        return marched_form(self.time, self.history.panels, self.layers)


def widest(layers: Sequence[GradedLayer]) -> int:
    return max(range(len(layers)), key=lambda k: layers[k].width)


def _in_space(weights: Array, layers: Sequence[GradedLayer], positions: Array) -> Array:
    """From weights of shape (nodes, unknowns, *layers), to values of shape (points, nodes, unknowns)."""
    first = widest(layers)
    values = np.tensordot(layers[first].units(positions[:, first]), weights, (1, 2 + first))
    for k in (k for k in reversed(range(len(layers))) if k != first):
        values = np.einsum("p...j,pj->p...", values, layers[k].at(positions[:, k]))
    return values

"""The states that are kept for output, and the solution between them."""

import numpy as np

from pdebench.fdm.fronts.cells import GHOSTS, Cells
from pdebench.fdm.storing.grids import multilinear
from pdebench.forms.combining import Composed, Formulas, Shifted
from pdebench.problem.gauge import Fields
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import call, coord
from pdebench.symbolic.program import Array

_TRAVEL = 1.0  # cells that the fronts may move between two kept states: less than the scheme spreads them over
_SHARE = 0.25  # of the tolerance: a mean change that needs no state of its own. A third of it is lost between states.
_SLIGHT = 0.1  # of the range over the cells along an axis: the same, against the grid's own error
_GROWTH = 1.5
_MEMORY_SHARE = 0.4  # the rung before is held too


class History:
    """A state is kept once the solution has moved, so their number follows the accuracy and not the steps.

    They are single-precision changes from the first state's mean, with the values on the faces.
    """

    def __init__(self, cells: Cells, outputs: int, goal: Goal) -> None:
        """Only the first `outputs` unknowns are kept."""
        self.cells, self.goal = cells, goal
        self._window = (slice(outputs), *(slice(GHOSTS - 1, 1 - GHOSTS) for _ in cells.axes))
        self._times: list[float] = []
        self._kept = np.empty((0, *(count + 2 for count in cells.counts), outputs), np.float32)
        self._last, self._offset, self._threshold = np.empty(0), np.zeros(outputs), np.zeros(outputs)
        self._mean_range = np.zeros(outputs)  # over the whole duration, of which the rest counts as flat

    def is_due(self, u: Array) -> bool:
        inner = u[: len(self._offset)][self.cells.inner]
        return bool((_mean(np.abs(inner - self._last)) > self._threshold).any())

    def keep(self, u: Array, elapsed: float) -> None:
        """The ghost cells of `u` hold the values on the faces."""
        window, count = u[self._window], len(self._times)
        if not count:
            self._offset = _mean(window)
        if count == len(self._kept):
            shape = (int(_GROWTH * count) + 2, *self._kept.shape[1:])
            if (needed := np.prod(shape, dtype=float) * self._kept.itemsize) > _MEMORY_SHARE * self.goal.memory:
                raise MemoryError(f"The solution's history on the next grid needs over {needed / 1e9:.3g} GB")
            self._kept.resize(shape, refcheck=False)
        self._kept[count] = np.moveaxis(window, 0, -1) - self._offset
        self._last = u[: len(window)][self.cells.inner].copy()
        self._threshold = self._least_change(elapsed - self._times[-1] if count else 0.0)
        self._times.append(elapsed)

    def _least_change(self, interval: float) -> Array:
        """That calls for the next state. A brief peak must not widen the range that this is a share of."""
        last, flat = self._last, self._last.reshape(len(self._last), -1)
        least, now = flat.min(axis=1), np.ptp(flat, axis=1)
        self._mean_range += now * interval / self.cells.system.start.coordinate.length
        ranges = np.maximum(now, self._mean_range)
        tolerances = self.goal.tolerances(np.column_stack([least, least + ranges]))
        # Moving everything by one cell changes the mean by the mean difference between neighbours.
        shift = np.max([_mean(np.abs(np.diff(last, axis=k))) for k in range(1, last.ndim)], axis=0)
        slight = _SLIGHT * ranges / max(self.cells.counts)
        return np.asarray(np.max([_TRAVEL * shift, slight, _SHARE * tolerances], axis=0))

    def fields(self) -> Fields:
        """Linear between cells and between states, so it cannot ring."""
        cells, system, offset = self.cells, self.cells.system, self._offset
        self._kept.resize((len(self._times), *self._kept.shape[1:]), refcheck=False)
        lines = [np.array(self._times)]
        for axis, width, count in zip(cells.axes, cells.widths, cells.counts, strict=True):
            centres = axis.lo + width * (np.arange(-1, count + 1) + 0.5)
            lines.append(centres if axis.periodic else np.clip(centres, axis.lo, axis.hi))
        elapsed = call("abs", coord(system.time) - system.start.position)
        arguments = Formulas((elapsed, *map(coord, system.space)))
        return Shifted(Composed(multilinear(lines, self._kept), arguments), offset)


def _mean(array: Array) -> Array:
    """Of each unknown."""
    return np.asarray(array.reshape(len(array), -1).mean(axis=1))

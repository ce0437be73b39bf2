"""The conserved densities, which are marched, and the unknowns, which follow from them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdebench.fdm.fronts.boundary import Boundary
from pdebench.fdm.fronts.cells import Cells
from pdebench.fdm.fronts.inversion import Inversion
from pdebench.symbolic.calculus import insert
from pdebench.symbolic.program import Array

_SLACK = 1e-12  # of an unknown's scale: past its bound by this much, it has only been rounded


class State(NamedTuple):
    """Of the densities only the inner cells count. Whoever reads the unknowns' ghost cells fills them first."""

    densities: Array
    unknowns: Array


class States:
    def __init__(self, cells: Cells) -> None:
        self.cells, self.boundary, system = cells, Boundary(cells), cells.system
        self._conserved = system.stand_ins()
        residuals = [density - given for density, given in zip(system.densities, self._conserved, strict=True)]
        self._invert = Inversion(residuals, system.values, system.scales, system.elimination, cells.compile)
        self._limits = [
            (m, least, most, _SLACK * system.scales[m])
            for m, (least, most) in enumerate(system.bounds.T)
            if np.isfinite([least, most]).any()
        ]
        self._ghosts = np.ones(cells.shape, bool)
        self._ghosts[cells.inner[1:]] = False
        self._ghost_index = np.flatnonzero(self._ghosts)
        self._filler = np.empty(0)

    def initial(self) -> State:
        cells, system = self.cells, self.cells.system
        densities = cells.at_start([insert(density, system.initial) for density in system.densities])
        self._filler = densities.reshape(len(densities), -1)[:, self._ghost_index]
        return self.recover(densities, cells.at_start(system.initial), 0.0)[0]

    def recover(self, densities: Array, guess: Array, elapsed: float) -> tuple[State, NDArray[np.bool_] | None]:
        """The state with these densities, and the cells, if any, whose unknowns had to be cut back to a bound."""
        densities.reshape(len(densities), -1)[:, self._ghost_index] = self._filler  # what was there means nothing
        unknowns = self.cells.stacked(self._invert(dict(zip(self._conserved, densities, strict=True)), guess, elapsed))
        cut = None
        for m, least, most, slack in self._limits:
            u = unknowns[m]
            if not (least - slack <= u.min() and u.max() <= most + slack):
                outside = ~((least - slack <= u) & (u <= most + slack) | self._ghosts)
                cut = outside if cut is None else cut | outside
            np.clip(u, least, most, out=u)
        return State(densities, unknowns), cut

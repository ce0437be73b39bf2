"""Explicit steps on one grid: Ketcheson's (2008) Runge–Kutta method of order 4 in ten stages.

Each stage is an Euler step of h/6, so it is one pass over the grid. The method is stable to hλ = -13.9, which is twice
as far for each stage as the classical one. Other weights of the same stages give order 3, and so an estimate. Where
stability limits the step, that estimate finds the limit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdebench.fdm.grids.grid import shape_of
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.uniform.ghosts import Ghosts, Wall
from pdebench.fdm.uniform.instructions import Instructions
from pdebench.fdm.uniform.kernels import REACH, blend, euler_step
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array, Program

_TIMES = np.array([0, 1, 2, 3, 4, 2, 3, 4, 5, 6]) / 6
_THIRD_ORDER = (0, 2 / 9, 0, 0, 5 / 18, 1 / 3, 0, 0, 0, 1 / 6)
_SAMPLED = 4  # every such node on each axis is looked at for the greatest speed
_DAMPED = 0.5  # of that speed: enough for a front that the grid barely holds
_PADDING = ((0, 0), (REACH, REACH), (REACH, REACH))


class Steps:
    def __init__(
        self, mesh: Mesh, code: Instructions, walls: Sequence[Wall], clock: Clock, u: Array, precision: Any
    ) -> None:
        self._table, self._numbers, self._clock = code.table, Program(code.numbers), clock
        self._shape, self._precision = shape_of(mesh.grid), precision
        self._plane = [self._shape[d] for d in mesh.space]
        self._mesh, self._code, self._speeds = mesh, code, Program(list(code.speeds.values()))
        self._ghosts = Ghosts(mesh, walls)
        self._spacings = np.array([np.diff(mesh.grid[d].nodes[:2])[0] for d in mesh.space])
        data = self._padded(mesh.tabulate(code.data) if code.data else np.zeros((1, *self._shape)))
        self._data = data.reshape(len(data), -1)
        self._u = self._padded(u)
        self._next, self._spare, self._midway, self._tally = (self._u.copy() for _ in range(4))
        cyclic = [mesh.grid[d].cyclic for d in mesh.space]
        self._inner: Any = (..., *(slice(REACH, -REACH) if own else slice(REACH + 1, -REACH - 1) for own in cyclic))
        self._stored = (..., *(slice(REACH, -REACH) if own else slice(None) for own in cyclic))

    def _padded(self, values: Array) -> Array:
        return np.pad(values.reshape(-1, *self._plane), _PADDING, "edge").astype(self._precision)

    def start(self, t: float) -> None:
        """At the beginning of a span, where the conditions may have switched."""
        self._ghosts.fill(self._u, float(self._clock.inside(t)))

    def renew_damping(self, t: float) -> None:
        """It is the same at all nodes, so that it conserves what the equation does."""
        some = (slice(None, None, _SAMPLED),) * len(self._shape)
        t = float(self._clock.inside(t))
        coordinates = [t if d == self._clock.time else x[some] for d, x in enumerate(self._mesh.coordinates)]
        fields = {
            v: np.expand_dims(self.plane[v.unknown], self._clock.time)[some] for v in fields_in(*self._speeds.roots)
        }
        self._damping = [
            _DAMPED * np.nan_to_num(np.abs(speed), posinf=0).max() for speed in self._speeds(coordinates, fields)
        ]

    @property
    def plane(self) -> Array:
        """The values at the mesh's nodes, as a view that holds until the next step is accepted."""
        return self._u[:, REACH:-REACH, REACH:-REACH]

    @property
    def with_ghosts(self) -> Array:
        """The same for the mesh that goes on past the walls, and in its shape."""
        return np.expand_dims(self._u[self._stored], 1 + self._clock.time)

    def attempt(self, t: float, h: float) -> Array:
        """The estimated error of a step, by unknown."""
        u, new, spare, midway, tally = self._u, self._next, self._spare, self._midway, self._tally
        times = self._clock.inside(t + h * _TIMES)
        numbers = self._numbers.at(np.repeat(times[:, None], len(self._shape), axis=1)).T.copy()
        numbers[:, list(self._code.speeds)] = self._damping

        def euler(stage: int, source: Array, out: Array) -> None:
            if stage:
                self._ghosts.fill(source, times[stage])
            weight = h * _THIRD_ORDER[stage]
            euler_step(self._table, numbers[stage], self._data, self._spacings, source, h / 6, out, tally, weight)

        tally[...] = u
        for stage, (source, out) in enumerate([(u, new), (new, spare), (spare, new), (new, spare), (spare, midway)]):
            euler(stage, source, out)
        blend(new.ravel(), u.ravel(), 2 / 5, midway.ravel(), 0.0, midway.ravel())
        for stage in range(5, 10):
            euler(stage, *((new, spare) if stage % 2 else (spare, new)))
        blend(new.ravel(), u.ravel(), 9 / 25, midway.ravel(), 3 / 5, spare.ravel())
        self._ghosts.fill(new, times[-1])
        tally -= new
        return np.asarray(np.abs(tally, out=tally)[self._inner].max(axis=(1, 2)), float)

    def accept(self) -> None:
        self._u, self._next = self._next, self._u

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
from pdebench.fdm.uniform.ghosts import Ghosts, Wall, degree_for
from pdebench.fdm.uniform.instructions import Instructions
from pdebench.fdm.uniform.kernels import REACH, blend, euler_step
from pdebench.geometry.box import sample
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array, Program

_TIMES = np.array([0, 1, 2, 3, 4, 2, 3, 4, 5, 6]) / 6
_THIRD_ORDER = (0, 2 / 9, 0, 0, 5 / 18, 1 / 3, 0, 0, 0, 1 / 6)
_SAMPLED = 4  # every such node on each axis is looked at for the greatest speed
_DAMPED = 0.5  # of that speed: enough for a front that the grid barely holds
_MODERATE = 1e9  # products of a few numbers beyond this, or its inverse, would leave the range of single precision
_PADDING = ((0, 0), (REACH, REACH), (REACH, REACH))


class Steps:
    def __init__(
        self, mesh: Mesh, code: Instructions, walls: Sequence[Wall], clock: Clock, u: Array, is_loose: bool
    ) -> None:
        """With `is_loose`, single precision is accurate enough."""
        self._mesh, self._code, self._walls, self._clock = mesh, code, walls, clock
        self._shape, self._numbers = shape_of(mesh.grid), Program(code.numbers)
        self._coefficients = Program([c for flow in code.flows for c in (flow.diffusivity, flow.speed)])
        self._spacings = np.array([np.diff(mesh.grid[d].nodes[:2])[0] for d in mesh.space])
        data = mesh.tabulate(code.data) if code.data else np.zeros((1, *self._shape))
        operands = [*u, *data, *self._spacings, *self._numbers.at(sample(mesh.problem.axes, len(_TIMES)))]
        precision: Any = np.float32 if is_loose and all(map(_is_moderate, operands)) else np.float64
        self._u, padded = (np.pad(a.squeeze(1 + clock.time), _PADDING, "edge").astype(precision) for a in (u, data))
        self._data = padded.reshape(len(data), -1)
        self._next, self._spare, self._midway, self._tally = (self._u.copy() for _ in range(4))
        cyclic = [mesh.grid[d].cyclic for d in mesh.space]
        self._inner: Any = (..., *(slice(REACH, -REACH) if own else slice(REACH + 1, -REACH - 1) for own in cyclic))
        self._stored = (..., *(slice(REACH, -REACH) if own else slice(None) for own in cyclic))
        self._ghosts = Ghosts(mesh, walls, degree_for(0))

    def start(self, t: float) -> None:
        """At the beginning of a span, where the conditions may have switched."""
        self.follow_speeds(t)
        self._ghosts.fill(self._u, float(self._clock.inside(t)))

    def follow_speeds(self, t: float) -> None:
        """Renew what keeps a flow stable. The damping is the same at all nodes, or it would not conserve u."""
        time, some = self._clock.time, (slice(None, None, _SAMPLED),) * len(self._shape)
        coordinates = [self._clock.inside(t) if d == time else x[some] for d, x in enumerate(self._mesh.coordinates)]
        fields = {v: np.expand_dims(self.plane[v.unknown], time)[some] for v in fields_in(*self._coefficients.roots)}
        sizes = [np.nan_to_num(np.abs(c), posinf=0).max() for c in self._coefficients(coordinates, fields)]
        diffusivities, speeds = np.reshape(sizes, (-1, 2)).T
        self._damping = _DAMPED * speeds
        peclet = speeds * self._spacings[[flow.direction for flow in self._code.flows]] / diffusivities
        degree = degree_for(max(peclet[speeds > 0], default=0))
        if degree < self._ghosts.degree:
            self._ghosts = Ghosts(self._mesh, self._walls, degree)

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
        numbers[:, [flow.number for flow in self._code.flows]] = self._damping

        def euler(stage: int, source: Array, out: Array) -> None:
            if stage:
                self._ghosts.fill(source, times[stage])
            weight = h * _THIRD_ORDER[stage]
            euler_step(self._code.table, numbers[stage], self._data, self._spacings, source, h / 6, out, tally, weight)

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


def _is_moderate(values: Array) -> bool:
    size = np.abs(values).max()
    return bool(size == 0 or 1 / _MODERATE < size < _MODERATE)

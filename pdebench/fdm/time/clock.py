"""The times at which data are taken."""

import numpy as np

from pdebench.fdm.assembly.terms import Time
from pdebench.geometry.coordinates import just_inside, switch_gap
from pdebench.symbolic.program import Array


class Clock:
    """Data are taken just inside the present span: on the right side of a switch, and off a singular start."""

    def __init__(self, time: int, dimension: int) -> None:
        self.time, self._dimension = time, dimension
        self.start = self.end = 0.0  # of the span
        self._span = (-np.inf, np.inf)
        self._stages: tuple[Array, Time] | None = None

    def enter(self, start: float, end: float, gap: float) -> None:
        """`gap` is how well the switches are known."""
        self.start, self.end = start, end
        lo, hi = sorted((start, end))
        inside, gaps = just_inside(lo, hi), [gap if x else switch_gap(x, x) for x in (lo, hi)]
        self._span, self._stages = (max(inside[0], lo + gaps[0]), min(inside[1], hi - gaps[1])), None

    def inside(self, times: Array | float) -> Array:
        return np.asarray(np.clip(times, *self._span))

    def instant(self, t: float) -> Time:
        return self.time, np.array(min(max(t, self._span[0]), self._span[1]))

    def stages(self, times: Array) -> Time:
        """The same object for the same array, by which terms know that their data still hold."""
        if self._stages is None or self._stages[0] is not times:
            self._stages = times, (self.time, self.inside(times).reshape(-1, *[1] * self._dimension))
        return self._stages[1]

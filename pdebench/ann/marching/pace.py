"""How fast a march gets on, and how long the rest of it will take."""

from bisect import bisect_left
from collections.abc import Iterator
from math import inf, log2

import numpy as np

from pdebench.solving.goal import Goal

_EXPONENTIAL = 2.0  # a higher power means that steps lengthen with the time that is done


class Pace:
    """The share of the duration that was done after so many seconds of a march's own work."""

    def __init__(self, goal: Goal) -> None:
        self.goal, self.times, self.shares = goal, [0.0], [0.0]
        self._since = goal.elapsed()

    def note(self, share: float) -> None:
        now = self.goal.elapsed()
        self.times.append(self.seconds + now - self._since)
        self.shares.append(share)
        self._since = now

    def timed(self, shares: Iterator[float]) -> Iterator[float]:
        """Notes each, and leaves out the time between them that is spent elsewhere."""
        for share in shares:
            self.note(share)
            yield share
            self._since = self.goal.elapsed()

    @property
    def seconds(self) -> float:
        return self.times[-1]

    def seconds_at(self, share: float) -> float:
        return float(np.interp(share, self.shares, self.times))

    def left_if_steady(self) -> float:
        """The seconds to the end, at the pace of the later half of those so far."""
        done = self.shares[-1] - self._halfway()
        return self.seconds / 2 * (1 - self.shares[-1]) / done if done > 0 else inf

    def left_if_quickening(self) -> float:
        """The same if the share goes on growing as it has: as a power of the seconds, or exponentially."""
        if not self.shares[-1]:
            return inf
        power = log2(self.shares[-1] / self._halfway()) if self._halfway() else inf
        if power > _EXPONENTIAL:
            return self.seconds / 2 * -log2(self.shares[-1]) / power
        return self.seconds * float(self.shares[-1] ** (-1 / power) - 1) if power > 1 else self.left_if_steady()

    def between(self, start: float, end: float) -> "Pace":
        """Of the part that has been done between these shares, as if it were a march of its own."""
        first, part = bisect_left(self.shares, start), Pace(self.goal)
        part.times = [time - self.times[first] for time in self.times[first:]]
        part.shares = [(share - start) / (end - start) for share in self.shares[first:]]
        return part

    def _halfway(self) -> float:
        return float(np.interp(self.seconds / 2, self.times, self.shares))

"""What a solve aims at: an accuracy for each unknown, within a time and a memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from time import perf_counter

import numpy as np

from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.solving.resources import available_memory, gigabytes
from pdebench.symbolic.program import Array

ROUND_OFF = 1e-13
"""Of max|u|: the least tolerance that a share of the range can ask for. A constant has range 0."""

DEFAULT_ACCURACY = 1e-6
"""The default `tol`, as a share of each unknown's range."""

CLASH_ACCURACY = 1e-4
"""The same where data clash at a corner, so that no method converges quickly."""

FRONT_ACCURACY = 1e-3
"""The default share of the range for the mean error at shocks and free fronts, where all methods are of first order."""

_CANCELLED = 1e-7
"""An unknown that varies by less than this share of what drives it is constant: its range is noise, and no scale."""


def default_accuracy(problem: Problem, fronts: bool = False) -> float:
    """With `fronts`, shocks have formed that the data did not announce."""
    return FRONT_ACCURACY if problem.has_fronts or fronts else CLASH_ACCURACY if problem.clashes else DEFAULT_ACCURACY


class OutOfTime(Exception):
    """Raised by a method to abandon a rung. The rung before it stands."""

    def __init__(self, needed: float = 0.0) -> None:
        super().__init__(needed)
        self.needed = needed  # seconds that the next piece of work was predicted to take


@dataclass
class Goal:
    """Methods look at `remaining()` inside long loops."""

    tol: float | Array | None = None  # absolute: for all unknowns, or for each, with NaN where none was given
    relative: float | None = None  # a share of each unknown's range, where there is no `tol`
    time_limit: float = inf
    memory: float = field(default_factory=available_memory)  # bytes that a rung may take
    report: Callable[[str], None] = lambda text: None  # takes a few words on progress
    # From each unknown's mean and range, to the range that the others would drive it to if nothing cancelled.
    driven: Callable[[Array, Array], Array] = lambda means, ranges: np.zeros_like(ranges)
    names: Sequence[str] = ()  # of the unknowns; the two parts of a complex one share a name, and so a range
    is_default: bool = False  # whether `relative` was left to the problem
    start: Fields | None = None  # a solution nearby, whose branch is the one wanted
    started: float = field(default_factory=perf_counter)

    @property
    def refines(self) -> bool:
        """False for a fixed size with no tolerance, which takes one rung."""
        return self.tol is not None or self.relative is not None

    def tolerances(self, values: Array) -> Array:
        """The absolute error aimed at in each unknown, given a sample `values[unknown]` of it; 0 with no target."""
        rows = values.reshape(len(values), -1)
        least, most = rows.min(axis=1), rows.max(axis=1)
        given = np.broadcast_to(np.nan if self.tol is None else self.tol, least.shape)
        if self.relative is None or not np.isnan(given).any():
            return np.where(np.isnan(given), 0.0, given)
        ranges, driven = most - least, self.driven((most + least) / 2, most - least)
        if len(set(self.names)) < len(self.names):
            ranges = (ranges * np.equal.outer(self.names, self.names)).max(axis=1)
        shares = np.where(ranges < _CANCELLED * driven, min(self.relative, _CANCELLED) * driven, self.relative * ranges)
        floor = min(self.relative, ROUND_OFF) * np.maximum(most, -least)
        return np.where(np.isnan(given), np.maximum(shares, floor), given)

    def tolerance(self, size: float) -> float:
        """The same as one number, for a solution whose range is `size`."""
        return float(np.nanmin(self.tol)) if self.tol is not None else (self.relative or 0.0) * size

    def allow_for_fronts(self) -> None:
        """Shocks have formed that the data did not announce."""
        if self.is_default and self.relative:
            self.relative = FRONT_ACCURACY

    def elapsed(self) -> float:
        return perf_counter() - self.started

    def remaining(self) -> float:
        return self.time_limit - self.elapsed()

    def check_time(self, needed: float = 0.0) -> None:
        """Abandon the rung unless more than `needed` seconds are left."""
        if self.remaining() <= needed:
            raise OutOfTime(needed)

    def afford(self, what: str, memory: float, seconds: float = -inf) -> None:
        """Before work that cannot be interrupted: abandon the rung unless its bytes and seconds are there."""
        if memory > self.memory:
            raise MemoryError(f"{what} needs about {gigabytes(memory)}")
        self.check_time(seconds)

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.started += perf_counter() - start

"""The error that one march may make in each component."""

import numpy as np

from pdebench.problem.evolution import FirstOrder
from pdebench.solving.goal import Goal
from pdebench.solving.ranges import Ranges
from pdebench.symbolic.program import Array

_LEAP = 300  # by which the share falls from march to march, until the tolerance takes over
_NEAR = 0.3  # of the tolerance: the first march that is meant to meet it
_STEP = 15  # the least by which a march tightens, so that its distance from the last one measures that one's error
_LOOSE_CONTROL = 3  # times the tolerance: what is controlled is the error of a sparser layer and of a lower degree
_LOOSE_RATES = 100  # on a time derivative: its errors show in its unknown, and it may jump where that has a kink
_NOISE = 3e-12  # of max|u|: the round-off of a layer

FIRST_SHARE = 1e-3
"""Of the range: the first march is cheap, and tells the later ones the solution's size."""

FINEST = 1e-9
"""Of the range: no number of graded units fits better."""


class Accuracy:
    def __init__(self, form: FirstOrder, count: int, duration: float, goal: Goal, share: float = FIRST_SHARE) -> None:
        self.form, self.count, self.duration, self.goal = form, count, duration, goal
        self.share, self.is_first = share, True
        self._bounds = Ranges(form, duration)
        self._floors = np.zeros(len(form.components))  # absolute errors that are small enough for this march

    def observe(self, values: Array) -> None:
        """Of shape (times, components, *points)."""
        self._bounds.observe(values)

    def expect(self, ranges: Array) -> None:
        """Before the first march, whose solution may start at rest."""
        self._bounds.expected = np.maximum(ranges, self._bounds.seen)
        self._floors = _NEAR * self._tolerances(self._bounds.expected)

    def _tolerances(self, ranges: Array) -> Array:
        """By component; 0 for one that is no unknown."""
        least = self._bounds.least
        own = self.goal.tolerances(np.column_stack([least, least + ranges])[: self.count])
        return np.pad(own, (0, len(ranges) - self.count))

    def ranges(self) -> Array:
        """By component, as seen or expected so far. None is 0."""
        return self._bounds.known()

    def allowed(self) -> Array:
        """By component. A time derivative goes by its own range, or by what adds up to its unknown's."""
        ranges, owners, levels = self.ranges(), *np.transpose(self.form.components)
        shares = np.maximum(self.share, self._floors / ranges)
        shares[self.count :] = shares[: self.count].min()  # a momentum goes with the unknowns
        own = shares * ranges
        rates = np.maximum(ranges / ranges[owners], self.duration ** -levels.astype(float))
        allowed = own[owners] * np.where(levels, _LOOSE_RATES * rates, 1)
        return np.asarray(np.maximum(allowed, _NOISE * self._bounds.magnitudes))

    def tighten(self) -> bool:
        """After a march, for the next one. False if round-off allows no more."""
        before, count = self.allowed(), self.count
        seen = self._bounds.expected = self._bounds.seen
        self.is_first = False
        near = np.where(seen > 0, _NEAR * self._tolerances(seen), np.inf)  # a constant asks nothing
        self._floors = np.minimum(near, before / _STEP)
        self.share = max(min(self.share / _LEAP, float((before / self.ranges())[:count].min()) / _STEP), FINEST)
        return bool((self.allowed() < before / 2)[:count].any())

    def meets_goal(self, excess: float) -> bool:
        """Whether so many times this march's allowed errors are within the tolerance, or within round-off."""
        tolerances = np.maximum(self._tolerances(self._bounds.seen), FINEST * self.ranges())
        is_met = (excess * self.allowed() <= _LOOSE_CONTROL * tolerances) | (self._bounds.seen == 0)
        return bool(is_met[: self.count].all())

    @property
    def growth(self) -> float:
        """Of the unknowns' largest range, over the largest that was expected."""
        return float(self.ranges()[: self.count].max() / (self._bounds.expected[: self.count].max() or np.inf))

    @property
    def relative(self) -> float:
        """The least share of a range that is allowed."""
        return float((self.allowed() / self.ranges()).min())

"""A box of parameter values, with a sparse grid that grows where its surpluses are largest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pdebench.numerics import leja
from pdebench.problem.family import Scale
from pdebench.solving.families.members import Member
from pdebench.symbolic.program import Array

Index = tuple[int, ...]

_INHERITED = 1 / 30  # the least that a surplus is taken to be of the one before: it may vanish by chance, or only here
_WINDOW, _LEAST_FALL = 8, 10  # surpluses that fall by less over so many degrees would need over 48 for six digits
_GENERATIONS, _SHRINKS = 16, 4  # so many halvings shrink the surplus of any continuous function by more than that


class Piece:
    """Terms whose successors have not all been added are open. Their surpluses measure the error."""

    def __init__(self, scale: Scale, inner: Array, mean: bool) -> None:
        """Members lie within the two corners `inner`. With `mean`, a surplus is measured by its mean, not its most."""
        self.scale, self.inner, self.mean = scale, inner, mean
        self.history: Sequence[float] = ()  # the largest surplus of each ancestor when it was halved, in tolerances
        self.rows: dict[Index, int] = {}
        self.members: list[Member] = []
        self.surpluses: list[Array] = []
        self.sizes: dict[Index, Array] = {}  # of the surpluses, by unknown
        self.open: dict[Index, Array] = {}  # likewise, as much as they count
        self.degrees = np.empty((0, len(scale.lo)), int)
        self.extremes = np.empty((0, 0))  # the least and the largest value of each unknown

    def values(self, index: Index) -> Array:
        return np.asarray(np.clip(self.scale.from_unit(leja.point(index)), *self.inner))

    def along(self, d: int, degree: int) -> Index:
        return tuple(degree * (k == d) for k in range(self.degrees.shape[1]))

    def add(self, index: Index, member: Member) -> None:
        self.rows[index] = len(self.members)
        self.degrees = np.vstack([self.degrees, index])
        self.members.append(member)
        self.surpluses.append(self._surplus(len(self.surpluses)))
        self._measure(index)
        self.open[index] = self._weight(index)
        siblings = (
            _moved(_moved(index, d, -1), k, 1) for d in np.flatnonzero(index).tolist() for k in range(len(index))
        )
        self.open |= {sibling: self._weight(sibling) for sibling in siblings if sibling in self.open}
        values = np.vstack([member.snapshot, *self.extremes])
        self.extremes = np.array([values.min(axis=0), values.max(axis=0)])

    def _surplus(self, row: int) -> Array:
        """Only the terms of lower degree along every axis are not 0 at its point."""
        below = np.flatnonzero((self.degrees[:row] <= self.degrees[row]).all(axis=1))
        if not len(below):
            return self.members[row].snapshot
        weights = leja.terms(self.degrees[below], leja.point(tuple(self.degrees[row]))[None], *leja.sequence())[0]
        return np.asarray(self.members[row].snapshot - np.tensordot(weights, [self.surpluses[k] for k in below], 1))

    def _measure(self, index: Index) -> None:
        sizes = np.abs(self.surpluses[self.rows[index]])
        self.sizes[index] = sizes.mean(axis=0) if self.mean else sizes.max(axis=0)

    def _weight(self, index: Index) -> Array:
        """A small term can bar the way to a large one, as where a parameter matters only once another is large.

        So it counts as much as its successors would, if they grew as those of the terms below it did.
        """
        own = weight = self.sizes[index]
        for below in (_moved(index, d, -1) for d in np.flatnonzero(index).tolist()):
            if np.count_nonzero(index) == 1:
                weight = np.maximum(weight, _INHERITED * self.sizes[below])
            for beside in (_moved(below, d, 1) for d in range(len(index))):
                if beside in self.sizes and any(below):
                    ratio = own / np.maximum(self.sizes[below], own + np.finfo(float).tiny)
                    weight = np.maximum(weight, np.maximum(ratio, _INHERITED) * self.sizes[beside])
        return weight

    def renew(self, solve: Callable[[Array], Member]) -> None:
        """With better members in the same places."""
        self.members = [solve(member.values) for member in self.members]
        for index, row in self.rows.items():
            self.surpluses[row] = self._surplus(row)
            self._measure(index)
        self.open = {index: self._weight(index) for index in self.open}

    def largest(self, tolerances: Array) -> tuple[float, Index]:
        """The open term with the largest surplus, and that in tolerances."""
        shares = (np.array(list(self.open.values())) / tolerances).max(axis=1)
        return float(shares.max()), list(self.open)[shares.argmax()]

    def successors(self, index: Index) -> Iterator[Index]:
        """Those that can be added once `index` is closed: all terms just below them are closed too."""
        for d in range(len(index)):
            above = _moved(index, d, 1)
            below = (_moved(above, k, -1) for k in range(len(index)) if above[k] and k != d)
            if above not in self.rows and all(term in self.rows and term not in self.open for term in below):
                yield above

    def slow_axis(self, index: Index, tolerances: Array) -> int | None:
        """The axis along which halving the piece gains more than raising the degree past this term's."""
        d, degree = int(np.argmax(index)), max(index)
        if degree < 2 * _WINDOW:
            return None
        sizes = [(self.sizes[_moved(index, d, -k)] / tolerances).max() for k in range(_WINDOW * 3 // 2)]
        is_slow = _LEAST_FALL * max(sizes[: _WINDOW // 2]) > max(sizes[_WINDOW:])
        return d if is_slow or degree >= leja.MOST_DEGREE else None

    def is_singular(self, share: float) -> bool:
        """Whether halving has stopped paying, as at a jump or a pole. `share` is its largest surplus."""
        return len(self.history) >= _GENERATIONS and _SHRINKS * share > min(self.history[: 1 - _GENERATIONS])

    def halves(self, d: int, share: float | None = None) -> list[Piece]:
        """Cut at the first point, so that its member serves again.

        With the `share` that it could not lower, they keep its range, and so its tolerance.
        """
        cut = np.where(np.arange(len(self.scale.lo)) == d, self.values(self.along(d, 0)), np.nan)
        scales = (
            replace(self.scale, hi=np.fmin(self.scale.hi, cut)),
            replace(self.scale, lo=np.fmax(self.scale.lo, cut)),
        )
        halves = [Piece(scale, self.inner, self.mean) for scale in scales]
        for half in halves:
            if share is not None:
                half.history, half.extremes = [*self.history, share], self.extremes
        return halves


def _moved(index: Index, d: int, step: int) -> Index:
    return (*index[:d], index[d] + step, *index[d + 1 :])

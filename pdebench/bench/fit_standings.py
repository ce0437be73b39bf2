"""Contenders on an inverse problem. They rank by the error of what they found, and at equal errors by time."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from statistics import median

import numpy as np

from pdebench.bench.manifest import TruthSummary
from pdebench.bench.records import Record, Step
from pdebench.bench.standings import Standing, Timing
from pdebench.bench.verdicts import Decision, by_time
from pdebench.symbolic.program import Array

EQUAL = 2
"""Errors within this factor of each other are equal: seeds differ by as much, and noise by two standard errors."""

_LATE = 1.5  # budgets: a last step may overrun, but an answer that came later than this does not count


def is_late(record: Record) -> bool:
    return bool((record.seconds or 0) > _LATE * record.options.get("time_limit", inf))


def found_errors(record: Record, truth: TruthSummary) -> Array:
    """Relative ones, by name; infinite where nothing was found."""
    errors = [record.found[name].error if name in record.found else None for name in truth.found]
    return np.array([inf if e is None else e / true.size for e, true in zip(errors, truth.found.values(), strict=True)])


@dataclass(frozen=True, eq=False)
class FitStanding(Standing):
    """Each sample has run to its own end, with no referee."""

    def share(self, scored: Record | Step) -> float:
        """The worst relative error of what was found. If only the solution is sought, that of the solution."""
        if isinstance(scored, Record) and is_late(scored):
            return inf
        if isinstance(scored, Record) and self.targets.truth.found:
            return float(found_errors(scored, self.targets.truth).max())
        return super().share(scored) if self.targets.measurable else inf

    def timing(self, target: float = 0.0) -> Timing:
        times = [record.seconds if record.seconds and record.size is not None else inf for record in self.samples]
        return Timing(median(times), min(times), max(times))


@dataclass(frozen=True)
class Ranking:
    """Among all contenders of one problem."""

    field: Sequence[Standing]
    truth: TruthSummary
    accuracy: float  # that all were asked for

    @property
    def floors(self) -> Array:
        """By name, the relative error below which none is better: what was asked for, or what the noise allows.

        The least standard error of a converged fit stands for the noise, so that no vague fit can excuse itself.
        """
        converged = [r for s in self.field for r in s.samples if r.status == "converged" and r.found]
        floors = []
        for name, true in self.truth.found.items():
            noise = min((r.found[name].uncertainty or 0 for r in converged if r.misfit), default=0)
            floors.append(max(self.accuracy, noise / true.size, true.error / true.size))
        return np.array(floors or [self.accuracy])

    def excess(self, standing: Standing) -> float:
        """How many times its typical error lies above the floor; at least 1."""
        share = standing.share(standing.typical)
        errors = found_errors(standing.typical, self.truth) if self.truth.found and share < inf else np.array([share])
        return float(max((errors / self.floors).max(), 1))

    def best(self, side: Sequence[Standing]) -> Standing:
        """The fastest of those whose errors equal the least."""
        least = min(map(self.excess, side))
        return min((s for s in side if self.excess(s) <= EQUAL * least), key=lambda s: s.timing(0).median)

    def order(self) -> list[Standing]:
        """Best first, of those that found anything."""
        left, order = [s for s in self.field if self.excess(s) < inf], []
        while left:
            order.append(self.best(left))
            left.remove(order[-1])
        return order

    def decide(self, sides: Sequence[Sequence[Standing]]) -> Decision:
        champions = [self.best(entered) for side in sides if (entered := [s for s in side if s.first.applies])]
        if not (self.truth.found or self.truth.tolerances):
            return Decision(self.accuracy, "unmeasured")
        if any(record.lost for side in sides for standing in side for record in standing.samples):
            return Decision(self.accuracy, "lost")
        if not champions or self.excess(leader := self.best(champions)) == inf:
            return Decision(self.accuracy, "unreached")
        if not (others := [s for s in champions if s is not leader]):
            return Decision(self.accuracy, "unopposed", leader)
        rival = self.best(others)
        if self.excess(rival) == inf:
            return Decision(self.accuracy, "alone", leader, rival)
        if self.excess(rival) > EQUAL * min(map(self.excess, champions)):
            ratio = self.excess(rival) / self.excess(leader)
            return Decision(self.accuracy, "closer", leader, rival, (ratio, ratio, ratio))
        if leader.typical.out_of_time and rival.typical.out_of_time:  # their times are the budget's, not their own
            return Decision(self.accuracy, "tie", leader, rival)
        return by_time(self.accuracy, leader, rival)

"""What n queries of a family cost, set-up + n · query, and the n at which one method overtakes another."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, inf
from statistics import median

from pdebench.bench.standings import Standing

_ALIKE = 1.1  # times for a query that differ by less are the same: their gap is noise, and so would be its inverse


@dataclass(frozen=True)
class Cost:
    """Of one contender at one target, in seconds."""

    standing: Standing
    setup: float
    query: float

    def overtakes(self, other: "Cost") -> float:
        """The least n from which on it is the cheaper; infinite if it does not stay so."""
        if self.query * _ALIKE < other.query:
            return max(1, floor((self.setup - other.setup) / (other.query - self.query)) + 1)
        return 1 if self.setup < other.setup and self.query < _ALIKE * other.query else inf


def costs(field: Sequence[Standing], target: float) -> list[Cost]:
    """Of those whose median sample meets the target."""
    found = []
    for standing in field:
        steps = (standing.targets.first_to(record.rungs, target) for record in standing.samples)
        queries = [step.query_seconds for step in steps if step and step.query_seconds]
        if queries and (setup := standing.timing(target).median) < inf:
            found.append(Cost(standing, setup, median(queries)))
    return found


def side_overtakes(side: Sequence[Cost], others: Sequence[Cost]) -> float:
    """The least n from which on each of the others is beaten by one of the side."""
    return max(min(own.overtakes(other) for own in side) for other in others)


def cheapest(entered: Sequence[Cost]) -> list[tuple[float, Cost]]:
    """Each that is ever the cheapest, with the n from which it is: the lower envelope of the lines."""
    spans: list[tuple[float, Cost]] = [(1, min(entered, key=lambda cost: cost.setup + cost.query))]
    while quicker := [cost for cost in entered if cost.query * _ALIKE < spans[-1][1].query]:
        last = spans[-1][1]
        n, successor = min(((cost.overtakes(last), cost) for cost in quicker), key=lambda p: (p[0], p[1].query))
        spans = [span for span in spans if span[0] < n] + [(n, successor)]
    return spans

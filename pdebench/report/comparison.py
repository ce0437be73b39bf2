"""The tables of `pdebench compare`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from pdebench.bench.records import Case, Record
from pdebench.bench.verdicts import TARGETS, Decision, Standing, decide, measurable, power, sentence, standings, times
from pdebench.report.runs import measured_against
from pdebench.report.table import DASH, Cell, Number, Table, duration, scientific, whole

_SHORT = {"finite differences": "FDM", "the network": "network"}
_WORDS = {"tie": "too close", "lift": "lift alone", "unreached": "not reached", "unmeasured": "no reference"}


@dataclass(frozen=True)
class Comparison:
    case: Case
    field: Sequence[Standing]
    decisions: Sequence[Decision]
    budget: float

    @staticmethod
    def of(case: Case, records: Sequence[Record], budget: float) -> "Comparison":
        field = standings(case, records)
        return Comparison(case, field, [decide(case, field, target, budget) for target in TARGETS], budget)

    @property
    def verdict(self) -> str:
        return sentence(self.case, self.decisions, self.budget)

    def table(self) -> Table:
        size = self.case.truth.size or 1.0
        rows: list[list[Cell]] = []
        for standing in self.field:
            best, order = standing.best, standing.order
            rows.append(
                [
                    standing.first.label,
                    *(self._time(standing, target) for target in TARGETS),
                    scientific(best.max_error / size, best.error_is_bound)
                    if best and best.max_error is not None
                    else DASH,
                    DASH if order is None else Number(f"{order:.1f}", order),
                    whole(best.size if best else None),
                    duration(best.evaluation_seconds * 1000) if best and best.evaluation_seconds else DASH,
                ]
            )
        notes = [self.verdict, *(f"{s.first.label} {s.fault}" for s in self.field if s.fault)]
        if self.case.truth.lift_error is not None:
            notes.append(f"{measured_against(self.case)} The lift alone: {self.case.truth.lift_error / size:.1e}.")
        columns = ["contender", *(f"time to {power(t)}" for t in TARGETS), "best error", "order", "size", "1000 values"]
        return Table(self.case.name, columns, rows, notes)

    def _time(self, standing: Standing, target: float) -> Cell:
        timing = standing.timing(target)
        if target not in measurable(self.case.truth):
            return DASH
        if timing.median < inf:
            spread = "–".join(str(duration(t)) if t < inf else "∞" for t in (timing.least, timing.most))
            return Number(str(duration(timing.median)), timing.median, re.sub(r" (\w+)(–.* \1)$", r"\2", spread))
        if fault := standing.fault:
            return fault.partition(":")[0]
        return f"not reached in {self.budget:g} s" if any(r.out_of_time for r in standing.samples) else "stalled"

    def summary(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "problem": self.case.name,
            "verdict": self.verdict,
            "reference": self.case.truth.model_dump(mode="json", exclude={"format"}),
            "targets": [
                {
                    "target": d.target,
                    "outcome": d.outcome,
                    "winner": d.leader.first.label if d.leader and d.winner else None,
                    "ratio": d.ratio and d.ratio[0],
                    "seconds": {
                        s.first.label: t if (t := s.timing(d.target).median) < inf else None for s in self.field
                    },
                }
                for d in self.decisions
            ],
        }


def outcome_text(decision: Decision) -> str:
    if decision.winner is None:
        return _WORDS[decision.outcome]
    name = _SHORT.get(decision.winner, decision.winner)
    if decision.ratio is None or decision.rival is None:
        return name
    if decision.outcome == "budget":
        return f"{name} >{times(decision.ratio[0])} †"
    return name if decision.rival.timing(decision.target).median == inf else f"{name} {times(decision.ratio[0])}"


def summary_table(comparisons: Sequence[Comparison], budget: float) -> Table:
    rows = [[c.case.name, *map(outcome_text, c.decisions)] for c in comparisons]
    samples = [record for c in comparisons for standing in c.field for record in standing.samples]
    tally = Counter(d.winner or _WORDS[d.outcome] for c in comparisons for d in c.decisions)
    notes = [
        f"Of {tally.total()} contests: " + ", ".join(f"{name} {n}" for name, n in tally.most_common()) + ".",
        f"Each contender had {budget:g} s for each climb, on {max((r.threads for r in samples), default=1)} thread(s). "
        "Targets and best errors are maximum errors as a share of max|u|. Times are the median (and range) over seeds "
        "or repeats, earlier rungs included. A ratio is against the best contender of another kind.",
    ]
    if any(d.outcome == "budget" for c in comparisons for d in c.decisions):
        notes.append("† The budget decided: the other kind ran out of time, so the ratio is a lower bound.")
    if any(record.parallel for record in samples):
        notes.append("These runs were timed in parallel, so their times disturb each other.")
    return Table(
        "Who is faster at equal accuracy", ["problem", *(f"at {power(t)}" for t in TARGETS)], rows, notes, "summary"
    )

"""The tables of `pdebench compare`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from pdebench.bench.records import TARGETS, Case, Record
from pdebench.bench.standings import Standing, standings
from pdebench.bench.targets import Targets, power
from pdebench.bench.verdicts import Decision, decide, sentence, times
from pdebench.report.runs import MEAN_NOTE, errors_table, measured_against
from pdebench.report.table import DASH, Cell, Number, Table, duration, scientific, whole

_SHORT = {"finite differences": "FDM", "the network": "network"}
_WORDS = {
    "tie": "too close",
    "lift": "lift alone",
    "unreached": "not reached",
    "unmeasured": "no reference",
    "lost": "task lost",
}
_VALUES = 1000  # the points for which the time of evaluation is stated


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

    @property
    def targets(self) -> Targets:
        return Targets(self.case.truth)

    def tables(self) -> list[Table]:
        by_unknown = errors_table(self.case, {s.first.label: best for s in self.field if (best := s.best)})
        return [self._table(), by_unknown] if by_unknown else [self._table()]

    def _table(self) -> Table:
        rows: list[list[Cell]] = []
        for standing in self.field:
            best, order = standing.best, standing.order
            rows.append(
                [
                    standing.first.label,
                    *(self._time(standing, target) for target in TARGETS),
                    self._error(best) if best else DASH,
                    DASH if order is None else Number(f"{order:.1f}", order),
                    whole(best.size if best else None),
                    duration(best.evaluation_seconds * _VALUES) if best and best.evaluation_seconds else DASH,
                ]
            )
        notes = [self.verdict, *(f"{s.first.label} {s.fault}" for s in self.field if s.fault)]
        if ran := [f"{s.first.label}: {s.best.scheme}" for s in self.field if s.best and s.best.scheme]:
            notes.append(f"What ran at best. {'. '.join(ran)}.")
        if self.case.truth.kind != "none":
            lift = self.targets.lift
            alone = "" if lift is None else f" The lift alone: {self.targets.share(lift):.1e}."
            notes += [measured_against(self.case) + alone, *[MEAN_NOTE] * (self.case.truth.norm == "mean")]
        timed = [f"time to {power(target)}" for target in TARGETS]
        return Table(
            self.case.name, ["contender", *timed, "best error", "order", "size", f"{_VALUES} values"], rows, notes
        )

    def _error(self, record: Record) -> Cell:
        """That of the worst unknown, as a share of its range."""
        shares = self.targets.shares(record.judged_errors)
        is_bound = list(record.errors)[shares.argmax()] in record.bounded if record.errors else record.error_is_bound
        return scientific(float(shares.max()), is_bound)

    def _time(self, standing: Standing, target: float) -> Cell:
        timing = standing.timing(target)
        if target not in self.targets.measurable:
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
            "scale": self.targets.scale_name,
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
    old = any(not c.case.truth.by_unknown for c in comparisons)
    norm = "maximum errors" + " (means, where there are fronts)" * any(c.case.truth.norm == "mean" for c in comparisons)
    scale = "max|u|" if old else "each unknown's range"
    notes = [
        f"Of {tally.total()} contests: " + ", ".join(f"{name} {n}" for name, n in tally.most_common()) + ".",
        f"Each contender had {budget:g} s for each climb, on {max((r.threads for r in samples), default=1)} thread(s). "
        f"Targets and best errors are {norm} as a share of {scale}. Times are the median (and range) over seeds "
        "or repeats, earlier rungs included. A ratio is against the best contender of another kind.",
    ]
    if any(d.outcome == "budget" for c in comparisons for d in c.decisions):
        notes.append("† The budget decided: the other kind ran out of time, so the ratio is a lower bound.")
    if any(record.parallel for record in samples):
        notes.append("These runs were timed in parallel, so their times disturb each other.")
    return Table(
        "Who is faster at equal accuracy", ["problem", *(f"at {power(t)}" for t in TARGETS)], rows, notes, "summary"
    )

"""One problem's race: its decisions, its sentences, and what JSON holds of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

from matplotlib.figure import Figure

from pdebench.bench.kinds import NETWORKS, SPECTRAL, STENCILS
from pdebench.bench.manifest import Case
from pdebench.bench.records import Record, finite
from pdebench.bench.standings import Standing, standings
from pdebench.bench.targets import Targets
from pdebench.bench.verdicts import Decision, decide, pairings
from pdebench.report.curves import work_precision_figure
from pdebench.report.runs import errors_table
from pdebench.report.table import Table
from pdebench.report.verdict_tables import details_table, outputs_table, plugin_table, times_table
from pdebench.report.verdict_words import no_verdict, pairing_name, sentence

SECOND_ORDER = "Second-order stencils against networks"
LEADING = pairing_name((STENCILS, NETWORKS)), SECOND_ORDER, pairing_name((SPECTRAL, NETWORKS))
"""The contests that a report leads with."""


@dataclass(frozen=True)
class Comparison:
    case: Case
    field: Sequence[Standing]
    budget: float

    @staticmethod
    def of(case: Case, records: Sequence[Record], budget: float) -> "Comparison":
        return Comparison(case, standings(case, records), budget)

    @property
    def targets(self) -> Targets:
        return Targets(self.case.truth)

    @property
    def entered(self) -> Sequence[Standing]:
        """Also those that take part in no contest."""
        return self.field

    def _of_kind(self, kind: str) -> list[Standing]:
        return [standing for standing in self.field if standing.kind == kind]

    def _between(self, sides: Sequence[Sequence[Standing]]) -> list[Decision]:
        return [decide(self.case, sides, target, self.budget) for target in self.targets.values]

    @cached_property
    def decisions(self) -> list[Decision]:
        """Among all kinds, for each target."""
        return self._between([self._of_kind(kind) for kind in dict.fromkeys(s.kind for s in self.field)])

    @cached_property
    def contests(self) -> dict[str, list[Decision]]:
        """By name, each pairing of kinds. The second order gets one of its own, since higher ones would hide it."""
        ran = [s for s in self.field if s.first.applies and not (s.is_plugin and s.ending == "failure")]
        contests = {}
        for pair in pairings(ran):
            first, second = map(self._of_kind, pair)
            contests[pairing_name(pair)] = self._between([first, second])
            low = [standing for standing in first if standing.first.options.get("order") == "2"]
            if pair == (STENCILS, NETWORKS) and 0 < len(low) < len(first):
                contests[SECOND_ORDER] = self._between([low, second])
        return contests

    @cached_property
    def sentences(self) -> list[str]:
        """One for each contest of a built-in kind with networks; and one for all kinds, where those leave one out."""
        if cause := self._no_verdict():
            return [cause]
        leading = [name for name in LEADING if name in self.contests]
        said: dict[str, str] = {}  # a contest that went just as an earlier one needs no sentence
        for name in leading:
            said.setdefault(self._sentence(self.contests[name]), name)
        found = [f"{name}. {text}" for text, name in said.items()]
        of_all = "Of all kinds. " * bool(leading) + self._sentence(self.decisions)
        return found if leading and not any(s.is_plugin for s in self.field) else [*found, of_all]

    def _no_verdict(self) -> str | None:
        return no_verdict(self.case, self.field, self.decisions, self.budget)

    def _sentence(self, decisions: Sequence[Decision]) -> str:
        return sentence(self.case, decisions, self.budget)

    @property
    def verdict(self) -> str:
        return " ".join(self.sentences)

    def tables(self) -> list[Table]:
        case, field = self.case, self.field
        plugins = dict.fromkeys(standing.kind for standing in field if standing.is_plugin)
        tables = [
            times_table(case, self.entered, self.budget, self.sentences),
            *(plugin_table(case, field, kind, self.budget) for kind in plugins),
            details_table(case, field),
            errors_table(case, {s.label: s.typical for s in field if s.typical.is_scored}),
            outputs_table(case, field),
        ]
        return list(filter(None, tables))

    def figures(self) -> dict[str, Figure]:
        """By name. The first tells most."""
        is_drawn = self.targets.measurable and any(standing.curve for standing in self.field)
        return {"work-precision": work_precision_figure(self)} if is_drawn else {}

    def summary(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "problem": self.case.name,
            "verdict": self.verdict,
            "scale": self.targets.scale_name,
            "reference": self.case.truth.model_dump(mode="json", exclude={"format"}),
            "contenders": [
                {"label": s.label, "kind": s.kind, "median_error": finite(s.share(s.typical)), "ended_by": s.ending}
                for s in self.entered
            ],
            "targets": [_decided(d) | {"seconds": self.seconds(d.target)} for d in self.decisions],
            "contests": {name: list(map(_decided, decisions)) for name, decisions in self.contests.items()},
        }

    def seconds(self, target: float) -> dict[str, float | None]:
        """The median times, by contender."""
        is_measured = target in self.targets.measurable
        return {s.label: finite(s.timing(target).median if is_measured else inf) for s in self.entered}


def _decided(d: Decision) -> dict[str, Any]:
    return {
        "target": d.target,
        "outcome": d.outcome,
        "winner": d.winner and d.winner.label,
        "kind": d.winner and d.winner.kind,
        "ratio": d.ratio and d.ratio[0],
    }

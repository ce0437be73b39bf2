"""The race on an inverse problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

from matplotlib.figure import Figure

from pdebench.bench.fit_standings import EQUAL, Ranking
from pdebench.bench.records import finite
from pdebench.bench.standings import Standing
from pdebench.bench.targets import Targets
from pdebench.bench.verdicts import Decision, times
from pdebench.report.comparison import Comparison
from pdebench.report.fitting import found_table, misfit_table
from pdebench.report.fitting_figures import error_time_figure
from pdebench.report.table import DASH, Cell, Table, scientific, whole
from pdebench.report.verdict_tables import details_table, outputs_table, row_remarks, timing_cell
from pdebench.report.verdict_words import leader_name


@dataclass(frozen=True)
class FitComparison(Comparison):
    """It has one decision for each contest, at the accuracy that all were asked for."""

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.field, self.case.truth, Targets(self.case.truth).fit_accuracy)

    def _between(self, sides: Sequence[Sequence[Standing]]) -> list[Decision]:
        return [self.ranking.decide(sides)]

    def _no_verdict(self) -> str | None:
        return {
            "unmeasured": "No verdict: nothing tells the true values. Give them under 'exact', or a larger --budget.",
            "unreached": f"No verdict: no contender had an answer in {self.budget:g} s. Try a larger --budget.",
            "lost": "No verdict: a contender's task was lost. Repeat the command with --resume.",
        }.get(self.decisions[0].outcome)

    def _sentence(self, decisions: Sequence[Decision]) -> str:
        (d,) = decisions
        if d.leader is None:
            return f"Neither had an answer in {self.budget:g} s."
        leader, error = leader_name(d.leader), scientific(d.leader.share(d.leader.typical))
        if d.rival is None or d.outcome == "alone":
            return f"Only {leader} had an answer in {self.budget:g} s, with an error of {error}."
        errors = f"{error}, against {scientific(d.rival.share(d.rival.typical))} by {d.rival.label}"
        if d.outcome == "closer":
            return (
                f"The error of {leader} is less: {errors}{', which the budget ended' * (d.rival.ending == 'budget')}."
            )
        if d.ratio is None:
            return f"It is too close to call: the error of {leader} is {errors}, in about the same time."
        return f"At an equal error, {leader} won by {times(d.ratio[0])} in time: {errors}."

    def tables(self) -> list[Table]:
        case, order = self.case, self.ranking.order()
        rows: list[list[Cell]] = [
            [
                s.label,
                s.kind,
                whole(order.index(s) + 1 if s in order else None),
                self._error(s),
                DASH if s.timing(0).median == inf else timing_cell(s.timing(0)),
                "converged" if s.ending == "target" else s.ending,
            ]
            for s in self.field
        ]
        columns = ["contender", "kind", "rank", "median error", "time", "ended by"]
        notes = [*self.sentences, *row_remarks(self.field), *[self._rule()] * bool(order)]
        typical = {s.label: s.typical for s in self.field}
        tables = [Table(case.name, columns, rows, notes, "fits"), found_table(case, typical)]
        tables += [misfit_table(case, typical), details_table(case, self.field), outputs_table(case, self.field)]
        return list(filter(None, tables))

    def _error(self, standing: Standing) -> Cell:
        record, true = standing.typical, self.case.truth.found
        is_bound = bool(true) and all(n in record.found and record.found[n].error == true[n].error > 0 for n in true)
        return scientific(finite(standing.share(record)), is_bound)

    def _rule(self) -> str:
        truth, floor = self.case.truth, float(self.ranking.floors.max())
        what = f"the worst relative one of what was found, against {truth.found_against}"
        why = "the noise allows" if floor > self.ranking.accuracy else "was asked for"
        return (
            f"The error is {what if truth.found else f'that of the solution, against {truth.description}'}. "
            f"Errors within {EQUAL}x of each other, or of the {floor:.1e} that {why}, are equal, and time decides."
        )

    def seconds(self, target: float) -> dict[str, float | None]:
        return {s.label: finite(s.timing(target).median) for s in self.field}

    def summary(self) -> dict[str, Any]:
        summary, order = super().summary(), self.ranking.order()
        for entry, standing in zip(summary["contenders"], self.field, strict=True):
            entry["rank"] = order.index(standing) + 1 if standing in order else None
        return summary

    def figures(self) -> dict[str, Figure]:
        return {"work-precision": error_time_figure(self.case, self.ranking)} if self.ranking.order() else {}

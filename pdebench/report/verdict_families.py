"""The race on a family: set-up, the time of a query, and where one method overtakes another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pdebench.bench.kinds import AFRESH, NETWORKS, SPECTRAL, STENCILS
from pdebench.bench.manifest import Case
from pdebench.bench.queries import Cost, cheapest, costs, side_overtakes
from pdebench.bench.records import Record, finite
from pdebench.bench.standings import Standing, standings
from pdebench.bench.targets import power
from pdebench.report.canvas import entitle, legend, panels
from pdebench.report.colours import line_styles
from pdebench.report.comparison import Comparison
from pdebench.report.fitting import QUERY_NOTE
from pdebench.report.table import DASH, Cell, Number, Table, duration
from pdebench.report.ticks import logarithmic
from pdebench.report.verdict_tables import time_cell
from pdebench.report.verdict_words import kind_name, listed

_SIDES = {"FDM": (STENCILS, SPECTRAL), "networks": (NETWORKS,), "afresh": (AFRESH,)}
OVERTAKINGS = [("FDM", "afresh"), ("networks", "afresh"), ("networks", "FDM"), ("FDM", "networks")]
"""Who overtakes whom. FDM interpolates between members."""

_LEAST_QUERIES, _PAST_THE_LAST = 1e4, 30  # the figure's axis reaches so far, and so many times past the last crossing


@dataclass(frozen=True)
class FamilyComparison(Comparison):
    """Its contests are about the time of set-up, in which solving afresh has no part."""

    afresh: Sequence[Standing] = ()

    @staticmethod
    def of(case: Case, records: Sequence[Record], budget: float) -> "FamilyComparison":
        every = standings(case, records)
        return FamilyComparison(
            case, [s for s in every if s.kind != AFRESH], budget, [s for s in every if s.kind == AFRESH]
        )

    @property
    def entered(self) -> list[Standing]:
        return [*self.field, *self.afresh]

    @cached_property
    def costs(self) -> dict[float, list[Cost]]:
        """By each target that someone meets."""
        return {t: found for t in self.targets.measurable if (found := costs(self.entered, t))}

    def overtaking(self, target: float, first: str, second: str) -> Cell:
        """From how many queries on the first side is the cheaper."""
        side, others = (
            [c for c in self.costs.get(target, []) if c.standing.kind in _SIDES[s]] for s in (first, second)
        )
        if not others:
            return Number("alone", inf) if side else DASH
        if side:
            return count_cell(side_overtakes(side, others))
        if any(s.kind in _SIDES[first] and s.ending == "budget" for s in self.field):
            # Its set-up takes over a budget, in which the others answer this many.
            return Number(f">{count_cell(max(1, *((self.budget - c.setup) / c.query for c in others)))} †", inf)
        return Number("missed", inf)

    @cached_property
    def sentences(self) -> list[str]:
        said: dict[str, list[str]] = {}
        for target, entered in self.costs.items():
            said.setdefault(self._cheapest(entered), []).append(power(target))
        found = [f"At {listed(targets)} of {self.targets.scale_name}, {text}" for text, targets in said.items()]
        return found or [self._no_verdict() or "No verdict."]

    def _cheapest(self, entered: Sequence[Cost]) -> str:
        arrived = {cost.standing.kind for cost in entered}
        late = list(
            dict.fromkeys(kind_name(s.kind) for s in self.field if s.ending == "budget" and s.kind not in arrived)
        )
        caveat = (
            f" The set-up of {listed(late)} took over {self.budget:g} s: a larger --budget may change this."
            * bool(late)
        )
        (_, first), *later = cheapest(entered)
        if len(entered) == 1:
            return f"only {first.standing.label} got there.{caveat}"
        spans = [f"the cheapest for {'the first' if later else 'any number of'} queries is {first.standing.label}"]
        spans += [f"from {count_cell(n)} on it is {cost.standing.label}" for n, cost in later]
        return f"{'; '.join(spans)}.{caveat}"

    def tables(self) -> list[Table]:
        first, *others = super().tables()
        columns = [name.replace("time to", "set-up to") for name in first.columns]
        return [replace(first, columns=columns, sheet="families"), *filter(None, [self._queries()]), *others]

    def _queries(self) -> Table | None:
        rows: list[list[Cell]] = []
        for target, entered in self.costs.items():
            afresh, spans = [c for c in entered if c.standing.kind == AFRESH], cheapest(entered)
            for cost in entered:
                setup = time_cell(cost.standing, target, self.budget)
                beats = count_cell(side_overtakes([cost], afresh) if afresh and cost not in afresh else None)
                best = count_cell(next((n for n, own in spans if own is cost), None))
                rows.append(
                    [cost.standing.label, Number(power(target), target), setup, duration(cost.query), beats, best]
                )
        columns = ["contender", "target", "set-up", "each query", "beats afresh from", "cheapest from"]
        notes = [QUERY_NOTE, "The last two columns count queries."]
        return Table(f"{self.case.name}: queries", columns, rows, notes, "queries") if rows else None

    def summary(self) -> dict[str, Any]:
        queries = [
            {
                "target": target,
                "contender": cost.standing.label,
                "setup_seconds": cost.setup,
                "query_seconds": cost.query,
                "overtakes": {c.standing.label: finite(cost.overtakes(c)) for c in entered if c is not cost},
            }
            for target, entered in self.costs.items()
            for cost in entered
        ]
        return super().summary() | {"queries": queries}

    def figures(self) -> dict[str, Figure]:
        return ({"queries": self._queries_figure()} if self.costs else {}) | super().figures()

    def _queries_figure(self) -> Figure:
        """For each target, the time of n queries against n."""
        figure, (axes,) = panels(1, len(self.costs), (3.2, 3.2))
        styles = dict(zip(self.entered, line_styles(s.first for s in self.entered), strict=True))
        last = max(n for entered in self.costs.values() for n, _ in cheapest(entered))
        counts, handles = np.geomspace(1, max(_LEAST_QUERIES, _PAST_THE_LAST * last)), {}
        for ax, (target, entered) in zip(axes, self.costs.items(), strict=True):
            for cost in entered:
                style, label = styles[cost.standing] | {"marker": None}, cost.standing.label
                (handles[label],) = ax.plot(counts, cost.setup + counts * cost.query, **style, label=label)
            ax.set(title=f"at {power(target)}", xlabel="queries", ylabel="time, set-up included (s)")
            logarithmic(ax, "xy")
        legend(axes[-1], list(handles.values()))
        entitle(figure, self.case.name)
        return figure


def count_cell(count: float | None) -> Cell:
    """To two digits, which is all that the times bear."""
    if count is None:
        return DASH
    return Number("never" if count == inf else f"{float(f'{count:.2g}'):,.0f}", count)

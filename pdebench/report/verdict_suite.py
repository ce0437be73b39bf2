"""A suite's results beside the published ones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from math import inf
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pdebench.bench.fit_standings import FitStanding, is_late
from pdebench.bench.manifest import Published, Suite
from pdebench.bench.records import Record, Step, finite
from pdebench.bench.standings import Standing
from pdebench.report.canvas import LABELS, entitle, legend, panels, plain
from pdebench.report.colours import MARKERS, colour_of
from pdebench.report.comparison import Comparison
from pdebench.report.fields import LEAST_SHARE
from pdebench.report.fitting import found_table
from pdebench.report.runs import run_table
from pdebench.report.table import DASH, Cell, Table, duration, scientific
from pdebench.report.ticks import logarithmic
from pdebench.report.verdict_summary import IN_PARALLEL, SUMMARY, limits_of
from pdebench.report.verdict_words import listed

_MARGINS = 1, 10, 100  # by which the published error is beaten
_WHAT_RAN = re.compile(", (spectral|high order|auto)")  # in the labels of the back ends with no options
_ADAPTED = " *"
_ROW_INCHES, _NAME_INCHES = 0.19, 1.1  # of each case in the figure


@dataclass(frozen=True, eq=False)
class SuiteStanding(FitStanding):
    def share(self, scored: Record | Step) -> float:
        """The relative L2 error of all unknowns together; for an inverse problem, that of what was found."""
        if isinstance(scored, Record) and not (self.targets.truth.found or is_late(scored)):
            return inf if scored.relative_l2 is None else scored.relative_l2
        return super().share(scored)


@dataclass(frozen=True)
class SuiteComparison(Comparison):
    """Each contender has run to its own end. None is set against another: all are set against what was published."""

    published: Published

    @cached_property
    def columns(self) -> dict[str, Standing]:
        """By a name that is the same in every case, whatever ran."""
        return {_WHAT_RAN.sub("", standing.label): standing for standing in self.field}

    @property
    def title(self) -> str:
        return self.case.name + _ADAPTED * bool(self.published.adapted)

    @cached_property
    def sentences(self) -> list[str]:
        own = self.published
        found = [f"The best published error is {scientific(own.best)}, by {own.by}. {own.remark}".strip()]
        return found + [f"Adapted: {own.adapted[:1].lower()}{own.adapted[1:]}."] * bool(own.adapted)

    def tables(self) -> list[Table]:
        table = run_table(self.case, [standing.typical for standing in self.field])
        return list(
            filter(None, [table, found_table(self.case, {name: s.typical for name, s in self.columns.items()})])
        )

    def figures(self) -> dict[str, Figure]:
        return {}

    def summary(self) -> dict[str, Any]:
        contenders = [
            {
                "label": s.label,
                "relative_l2": finite(s.share(s.typical)),
                "seconds": finite(s.timing(0).median),
                "status": s.typical.status,
            }
            for s in self.field
        ]
        reference = self.case.truth.model_dump(mode="json", exclude={"format"})
        published = self.published.model_dump()
        return {"problem": self.case.name, "published": published, "reference": reference, "contenders": contenders}


def suite_table(suite: Suite, comparisons: Sequence[SuiteComparison]) -> Table:
    names = _contenders(comparisons)
    rows: list[list[Cell]] = [
        [
            c.title,
            scientific(c.published.best),
            *(cell for name in names for cell in _cells(c.columns.get(name))),
        ]
        for c in comparisons
    ]
    columns = ["case", "best published", *(f"{name} {what}" for name in names for what in ("error", "time", "status"))]
    samples = [record for c in comparisons for standing in c.field for record in standing.samples]
    notes = [
        *(tally for name in names for tally in _tallies(name, comparisons)),
        "Errors are relative L2 errors, over all unknowns or of what was found. < marks the reference's own error, and "
        f"{DASH} a row with no answer or no reference. No case has options of its own. "
        f"Each solve had {limits_of(samples, comparisons[0].budget)}.",
        *[IN_PARALLEL] * any(record.parallel for record in samples),
        *[f"{_ADAPTED.strip()} Adapted, and so not like for like."] * any(c.published.adapted for c in comparisons),
        *(f"{c.case.name}: {c.published.remark}" for c in comparisons if c.published.remark),
        suite.source,
    ]
    return Table(f"{suite.title}: against the published errors", columns, rows, notes, SUMMARY)


def suite_figure(suite: Suite, comparisons: Sequence[SuiteComparison]) -> Figure:
    """A row for each case. An open marker is an upper bound."""
    count = len(comparisons)
    figure, ((ax,),) = panels(1, 1, (4.8, LABELS[1] + _ROW_INCHES * (count + 1)))
    ax.get_gridspec().update(left=_NAME_INCHES / figure.get_figwidth())
    ax.set_position(ax.get_subplotspec().get_position(figure))
    published = [c.published.best for c in comparisons]
    handles = ax.plot(published, range(count), "k|", markersize=9, markeredgewidth=1.5, label="best published")
    names = _contenders(comparisons)
    for name, marker, offset in zip(names, cycle(MARKERS), np.linspace(-0.5, 0.5, len(names) + 2)[1:]):
        own = {row: c.columns[name] for row, c in enumerate(comparisons) if name in c.columns}
        style = {
            "color": colour_of(next(iter(own.values())).first),
            "marker": marker,
            "linestyle": "",
            "markersize": 4.5,
        }
        handles += ax.plot([], [], **style, label=plain(name))
        for row, standing in own.items():
            error = max(standing.share(standing.typical), LEAST_SHARE)
            ax.plot(error, row + offset, **style, fillstyle="none" if _is_bound(standing) else "full")
    handles += ax.plot([], [], "ko", fillstyle="none", markersize=5, label="upper bound")
    ax.set_yticks(range(count), [plain(c.title, 16) for c in comparisons], fontsize=7)
    ax.set(xlabel="relative L2 error", ylim=(count, -1))
    ax.grid(axis="y", color="0.92", linewidth=0.6)
    logarithmic(ax, "x")
    legend(ax, handles)
    entitle(figure, f"{suite.title}, with {comparisons[0].budget:g} s for each solve")
    return figure


def _contenders(comparisons: Sequence[SuiteComparison]) -> list[str]:
    return list(dict.fromkeys(name for c in comparisons for name in c.columns))


def _is_bound(standing: Standing) -> bool:
    return standing.typical.l2_is_bound and not standing.targets.truth.found


def _cells(standing: Standing | None) -> list[Cell]:
    if standing is None or not standing.first.applies:
        return [DASH, DASH, DASH if standing is None else "skipped"]
    record = standing.typical
    seconds = finite(standing.timing(0).median) or record.seconds
    return [scientific(finite(standing.share(record)), _is_bound(standing)), duration(seconds), record.status]


def _tallies(name: str, comparisons: Sequence[SuiteComparison]) -> Iterator[str]:
    for is_adapted, words in ((False, "like-for-like"), (True, "adapted")):
        cases = [c for c in comparisons if bool(c.published.adapted) == is_adapted]
        errors = [
            (own.share(own.typical) if (own := c.columns.get(name)) and c.published.counts else inf, c.published.best)
            for c in cases
        ]
        first, *others = (sum(margin * error < best for error, best in errors) for margin in _MARGINS)
        margins = listed([f"by {margin}x on {n}" for margin, n in zip(_MARGINS[1:], others, strict=True)])
        if cases:
            yield f"{name} beats the published error on {first} of {len(cases)} {words} cases: {margins}."

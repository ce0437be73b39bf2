"""A suite's results beside the published ones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

from matplotlib.figure import Figure

from pdebench.bench.fit_standings import FitStanding, is_late
from pdebench.bench.manifest import Published, Suite
from pdebench.bench.records import Record, Step, finite
from pdebench.bench.standings import Standing
from pdebench.report.comparison import Comparison
from pdebench.report.fitting import found_table
from pdebench.report.runs import run_table
from pdebench.report.table import DASH, Cell, Table, duration, scientific
from pdebench.report.verdict_summary import IN_PARALLEL, SUMMARY, limits_of
from pdebench.report.verdict_words import listed

_MARGINS = 1, 10, 100  # by which the published error is beaten
_WHAT_RAN = re.compile(", (spectral|high order|auto)")  # in the labels of the back ends with no options
_ADAPTED = " *"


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
    names = list(dict.fromkeys(name for c in comparisons for name in c.columns))
    rows: list[list[Cell]] = [
        [
            c.case.name + _ADAPTED * bool(c.published.adapted),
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


def _cells(standing: Standing | None) -> list[Cell]:
    if standing is None or not standing.first.applies:
        return [DASH, DASH, DASH if standing is None else "skipped"]
    record = standing.typical
    is_bound = record.l2_is_bound and not standing.targets.truth.found
    seconds = finite(standing.timing(0).median) or record.seconds
    return [scientific(finite(standing.share(record)), is_bound), duration(seconds), record.status]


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

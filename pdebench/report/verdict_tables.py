"""The tables of one problem's race."""

import re
from collections.abc import Sequence
from math import inf

from pdebench.bench.kinds import SPECTRAL
from pdebench.bench.manifest import Case
from pdebench.bench.records import Reading, Record
from pdebench.bench.standings import Standing, Timing
from pdebench.bench.targets import Targets, power
from pdebench.bench.verdicts import decide, times
from pdebench.report.runs import MEAN_NOTE, measured_against
from pdebench.report.table import DASH, Cell, Number, Table, decimal, duration, scientific, whole
from pdebench.report.values import value_cell
from pdebench.report.verdict_words import MARKS, duel_cell, listed

_VALUES = 1000  # the points for which the time of evaluation is stated


def times_table(case: Case, field: Sequence[Standing], budget: float, sentences: Sequence[str]) -> Table:
    targets = Targets(case.truth)
    rows: list[list[Cell]] = [
        [s.label, s.kind, *(time_cell(s, target, budget) for target in targets.values), error_cell(s), s.ending]
        for s in field
    ]
    columns = ["contender", "kind", *(f"time to {power(t)}" for t in targets.values), "median error", "ended by"]
    return Table(case.name, columns, rows, [*sentences, *row_remarks(field), *_measure(case)])


def row_remarks(field: Sequence[Standing]) -> list[str]:
    causes: dict[str, list[str]] = {}
    for s in field:
        cause = s.fault or f"stopped: {s.typical.message}" * (s.ending in ("memory", "stall"))
        causes.setdefault(_for_a_race(cause), []).append(s.label)
    notes = [f"{'; '.join(labels)} {cause}" for cause, labels in causes.items() if cause]
    for s in field:
        if s.kind == SPECTRAL and s.typical.shape == "adaptive":
            notes.append(f"{s.label} needs no grid here: it is an adaptive integrator, counted as a spectral method.")
    return notes


def _measure(case: Case) -> list[str]:
    """What the errors are measured against."""
    targets = Targets(case.truth)
    alone = "" if targets.lift is None else f" The lift alone: {targets.share(targets.lift):.1e}."
    return [measured_against(case) + alone, *[MEAN_NOTE] * (case.truth.norm == "mean")] * (case.truth.kind != "none")


def _for_a_race(message: str) -> str:
    """Without the remedies that are for `run`, where a user gives tolerances and sizes."""
    message = message.replace("Ask for a smaller size, or allow more memory.", "--memory allows more.")
    return re.sub(r" Raise '(tol|hidden|points|time_limit)'[^.]*\.", "", message)


def time_cell(standing: Standing, target: float, budget: float) -> Cell:
    timing = standing.timing(target)
    if target not in standing.targets.measurable or standing.ending == "skipped":
        return DASH
    if timing.median == inf:
        return Number(f">{budget:g} s" if standing.ending == "budget" else "missed", inf)
    return timing_cell(timing) if timing.median else Number("none", 0.0)  # solving afresh needs no set-up


def timing_cell(timing: Timing) -> Cell:
    spread = "–".join(str(duration(t)) if t < inf else "∞" for t in (timing.least, timing.most))
    spread = re.sub(r" (\w+)(–.* \1)$", r"\2", spread) if timing.least < timing.most else ""
    return Number(str(duration(timing.median)), timing.median, spread)


def error_cell(standing: Standing) -> Cell:
    """That of the typical sample's worst unknown, as a share of its range."""
    if not (record := standing.typical).is_scored:
        return DASH
    shares = standing.targets.shares(record.judged_errors)
    is_bound = list(record.errors)[shares.argmax()] in record.bounded if record.errors else record.error_is_bound
    return scientific(float(shares.max()), is_bound)


def details_table(case: Case, field: Sequence[Standing]) -> Table | None:
    rows: list[list[Cell]] = []
    for standing in (s for s in field if s.typical.size is not None):
        record, order = standing.typical, standing.order
        evaluation = duration(record.evaluation_seconds and record.evaluation_seconds * _VALUES)
        rows.append([standing.label, record.scheme or DASH, whole(record.size), decimal(order, 1), evaluation])
    columns = ["contender", "best rung", "size", "order", f"{_VALUES} values"]
    table = Table(f"{case.name}: what ran", columns, rows, sheet="details")
    return table.without_empty("best rung", "order") if rows else None


def plugin_table(case: Case, field: Sequence[Standing], kind: str, budget: float) -> Table | None:
    """A plug-in against each other contender. Of a sweep, the variant that got furthest, and of those the fastest."""
    targets = Targets(case.truth)
    ranked = sorted((s for s in field if s.first.applies), key=_merit)
    variants = [s for s in ranked if s.kind == kind and s.typical.is_scored]
    if not variants or len(ranked) < 2:
        return None
    own, rows = variants[0], []
    for other in (s for s in field if s.first.applies and s is not own):
        decisions = [decide(case, [[own], [other]], target, budget) for target in targets.values]
        rows.append([other.label, *(duel_cell(d, own) for d in decisions), _error_ratio(own, other)])
    places = [
        f"{_place(sum(s.timing(t).median < own.timing(t).median for s in ranked))} at {power(t)}"
        for t in targets.measurable
        if own.timing(t).median < inf
    ]
    errors = f"{_place(sum(s.share(s.typical) < own.share(own.typical) for s in ranked))} by its median error"
    has_arrived = own.ending == "target"  # all climbs end there, so their errors rank nothing
    notes = [f"Of {len(ranked)} contenders, it is {listed(places if has_arrived else [*places, errors])}."]
    notes += [f"It is the best of its {len(variants)} variants, which flatters it."] * (len(variants) > 1)
    notes += mark_notes(rows)
    columns = ["against", *(f"at {power(t)}" for t in targets.values), "its error"]
    return Table(f"{case.name}: {own.label} against each contender", columns, rows, notes, "plugins")


def mark_notes(rows: Sequence[Sequence[str]]) -> list[str]:
    return [
        f"{mark} {meaning}" for mark, meaning in MARKS.items() if any(c.endswith(mark) for r in rows for c in r[1:])
    ]


def _place(ahead: int) -> str:
    """1st, 2nd, 11th, 21st."""
    n = ahead + 1
    return f"{n}{'th' if n % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


def _merit(standing: Standing) -> tuple[float, ...]:
    """Least for the best."""
    tightest_first = standing.targets.measurable[::-1]
    return *(standing.timing(target).median for target in tightest_first), standing.share(standing.typical)


def _error_ratio(own: Standing, other: Standing) -> str:
    mine, theirs = own.share(own.typical), other.share(other.typical)
    if own.ending == other.ending == "target" or theirs == inf:
        return DASH
    least, most = sorted([mine, theirs])
    ratio = times(most / least if least else inf if most else 1)
    return "the same" if ratio == times(1) else f"{ratio} {'smaller' if mine < theirs else 'larger'}"


def outputs_table(case: Case, field: Sequence[Standing]) -> Table | None:
    """Each output of each typical sample, with the digits that the reference bears out. Of a curve, its worst point."""
    rows: list[list[Cell]] = []
    for name in dict.fromkeys(name for s in field for name in s.typical.outputs):
        true = case.truth.outputs.get(name)
        if true and len(true) == 1:
            rows.append([name, "reference", value_cell(true[0].value, true[0].error), DASH])
        for s in (s for s in field if name in s.typical.outputs):
            rows.append([name, s.label, *_output_cells(s.typical, name, true)])
    columns = ["output", "contender", "value", "error"]
    return (
        Table(f"{case.name}: outputs", columns, rows, sheet="outputs").without_empty("value", "error") if rows else None
    )


def _output_cells(record: Record, name: str, true: Sequence[Reading] | None) -> list[Cell]:
    readings, error, own = record.outputs[name], None, 0.0
    pairs = zip(readings, true, strict=True) if true else ()
    if gaps := [abs(a.value - b.value) for a, b in pairs if a.value is not None and b.value is not None]:
        own = max(reading.error or 0.0 for reading in true or ())
        error = max(*gaps, own)
    return [value_cell(readings[0].value, error) if len(readings) == 1 else DASH, scientific(error, error == own > 0)]

"""Measured values beside the published ones."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from math import inf
from statistics import median

from pdebench.bench.records import Record
from pdebench.bench.verdicts import times
from pdebench.paper.experiments import Findings
from pdebench.report.table import DASH, Cell, Number, Table, duration, scientific

TABLES = {
    "table1": ("Table 1: example 1, Lagaris's problem 8", "best8"),
    "table2": ("Table 2: example 2, Lagaris's problem 5", "best5"),
    "table3": ("Table 3: example 3, steady Burgers (adapted)", "best3"),
}
"""Each with its title, and the experiment that holds this project's best methods."""

LONGEST, LONGEST_BURGERS = 50, 100
"""The most training steps T that the paper takes in examples 1 and 2, and in example 3."""

_NOTABLE = 2  # a gain over a published error is stated from this factor up; less is within the seeds' spread

_COLUMNS = ["no.", "method", "parameters", "nodes", "time", "published time", "error", "published error", "error mark"]
_COLUMNS += ["max Δw", "published Δw", "Δw mark"]


def or_infinite(value: float | None) -> float:
    """A run that failed has no figure. A figure of 0 is the best there is."""
    return inf if value is None else value


def quotient(a: float, b: float) -> float:
    """Of two errors, either of which may be 0 or infinite."""
    return 1.0 if a == b else a / b if b else inf


def middle(values: Iterable[float | None]) -> float:
    """The median, in which a failed run counts as infinite."""
    return median(map(or_infinite, values))


def mark(measured: float, published: str | None) -> str:
    """A single published number stands for all that rounds to it."""
    if published is None:
        return DASH
    if "–" in published:
        lo, hi = map(float, published.split("–"))
    else:
        half = 0.5 * 10.0 ** int(Decimal(published).as_tuple().exponent)
        lo, hi = float(published) - half, float(published) + half
    return "better" if measured < lo else "within" if measured <= hi else "worse"


def _spread(values: Sequence[float | None]) -> Cell:
    if all(value is None for value in values):
        return DASH
    numbers = list(map(or_infinite, values))
    spread = f"{scientific(min(numbers))}–{scientific(max(numbers))}" * (len(numbers) > 1)
    return Number(str(scientific(middle(numbers))), middle(numbers), spread)


def _line(
    number: str, method: str, parameters: str, runs: Sequence[Record], published: Mapping[str, str]
) -> list[Cell]:
    errors, steps, first = [r.max_error for r in runs], [r.max_dw for r in runs], runs[0]
    points = "x".join(map(str, first.nodes)) if first.nodes else first.shape
    return [
        *(number, method, parameters, points, duration(middle(r.seconds for r in runs)), published.get("time", DASH)),
        *(_spread(errors), published.get("error", DASH), mark(middle(errors), published.get("error"))),
        *(_spread(steps), published.get("dw", DASH), mark(middle(steps), published.get("dw"))),
    ]


def paper_table(findings: Findings, name: str) -> Table:
    title, best = TABLES[name]
    published, summary = findings.published["paper"][name], findings.case(name).truth
    rows: list[list[Cell]] = []
    for i, runs in enumerate(findings.rows(name)):
        number, values = (str(i + 1), published[i]) if i < len(published) else ("+", {})
        if runs[0].method == "fdm":
            rows.append(_line(number, "FDM", runs[0].scheme, runs, values))
            continue
        slopes = sorted({r.options.get("slope", 1) for r in runs})
        slope = f"a = {slopes[0]:g}" + f" to {slopes[-1]:g}" * (len(slopes) > 1)
        for start in ("stated", "random"):
            chosen = [r for r in runs if r.options["start"] == start]
            rows.append(
                _line(number, f"ANN, T = {runs[0].options['steps']}", f"{slope}, {start} start", chosen, values)
            )
    rows.append(["", "lift alone", "N = 0", *[DASH] * 3, scientific(summary.lift_error), *[DASH] * 5])
    for label, (record,) in zip(("best network", "best FDM"), findings.rows(best), strict=True):
        rows.append(_line("", label, record.scheme, [record], {}))
    seeds = len(findings.trained(name, 1))
    notes = [
        f"Errors are maxima off the training points. Where a row has several runs ({seeds} seeds for a random start, "
        "and each slope a), it gives their median and range, and the mark is for the median. Published times are from "
        f"other hardware, and get no mark. Published values: {findings.published['paper']['source']}"
    ]
    if name == "table3":
        notes.append(
            "Adapted: as printed, the example is one equation for two unknowns, and its φ does not solve it. Here "
            "u(u_x + u_y) = μΔu + f has the solution φ at t = 0, with μ = 0.07 and Dirichlet data. The lift alone "
            "reproduces this φ, so all of a network's error is its own. The paper has no FDM row."
        )
    return Table(title, _COLUMNS, rows, notes)


def narrow(table: Table) -> Table:
    """For a terminal: what is published stands under what is measured."""
    if table.sheet:
        return table
    rows: list[list[Cell]] = []
    for (
        number,
        method,
        parameters,
        nodes,
        time,
        old_time,
        error,
        old_error,
        error_mark,
        dw,
        old_dw,
        dw_mark,
    ) in table.rows:
        what = f"{method}, {parameters}".replace(" start", "").replace(" = ", "=")
        marked = [
            f"{getattr(v, 'text', v)} {m}".removesuffix(f" {DASH}") for v, m in ((error, error_mark), (dw, dw_mark))
        ]
        rows.append([number, what, nodes, time, *marked])
        if old_time != DASH and "stated" not in str(parameters):
            rows.append(["", "  published", "", old_time, old_error, old_dw])
    return Table(table.title, ["no.", "method", "nodes", "time", "error", "max Δw"], rows, table.notes)


def lagaris_table(findings: Findings) -> Table:
    published = findings.published["lagaris"]
    rows: list[list[Cell]] = []
    for number, value in published["network"].items():
        for runs in [*findings.rows(f"lagaris{number}"), findings.rows(f"best{number}")[0]]:
            errors, first = [r.max_error for r in runs], runs[0]
            ratio = quotient(float(value), middle(errors))
            verdict = mark(middle(errors), value) + f" ({times(ratio)})" * (ratio > _NOTABLE)
            on_grid = _spread([r.nodal_error for r in runs])
            seconds = duration(middle(r.seconds for r in runs))
            rows.append([number, f"{first.scheme}, {first.shape}", seconds, on_grid, _spread(errors), value, verdict])
    columns = ["problem", "network", "time", "on the points", "off the points", "published", "mark"]
    note = (
        "Maximum errors: the median and range over seeds, with 10x10 training points. The last row of each problem is "
        f"this project's best network. The mark is for the error off the points. Published: {published['source']}"
    )
    return Table("Lagaris's Table 1", columns, rows, [note], "lagaris")


def tutorial_table(findings: Findings) -> Table:
    published, (record,) = findings.published["tutorial"], findings.runs("tutorial")
    error, old = middle([record.mean_squared_error]), published["mean_squared_error"]
    row: list[Cell] = [f"{record.scheme}, {record.shape}, {record.steps} steps", duration(record.seconds)]
    row += [published["time"], scientific(record.max_error), scientific(error), old, mark(error, old)]
    columns = ["network", "time", "published time", "max error", "mean squared error", "published", "mark"]
    note = f"Errors are off the training points. Published: {published['source']}"
    return Table("The Poisson tutorial", columns, [row], [note], "tutorial")

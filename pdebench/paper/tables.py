"""Measured values beside the published ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import product
from math import inf, isclose
from statistics import median

from pdebench.bench.records import Record
from pdebench.bench.verdicts import times
from pdebench.paper.experiments import Findings
from pdebench.report.table import DASH, Cell, Number, Table, duration, scientific
from pdebench.solving.options import PAPER_DECAY

TABLES = {
    "table1": ("Table 1: example 1, Lagaris's problem 8", "best8"),
    "table2": ("Table 2: example 2, Lagaris's problem 5", "best5"),
    "table3": ("Table 3: example 3, steady Burgers (adapted)", "best3"),
}
"""Each with its title, and the experiment that holds this project's best methods."""

SCALED = {"table3unit": "unit factor", "table3square": "unit square"}
"""The experiments that read Table 3 with its factor scaled to the unit square, with their labels."""

LONGEST, LONGEST_BURGERS = 50, 100
"""The most training steps T that the paper takes in examples 1 and 2, and in example 3."""

_NOTABLE = 2  # a gain over a published error is stated from this factor up; less is within the seeds' spread

_CUT = 1e-6  # a step that was cut to the bound equals it to this share, or far better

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


def band(published: str) -> tuple[float, float]:
    """A single published number stands for all that rounds to it."""
    lo, _, hi = published.partition("–")
    half = 0 if hi else 0.5 * 10.0 ** int(Decimal(lo).as_tuple().exponent)
    return float(lo) - half, float(hi or lo) + half


def mark(measured: float, published: str | None) -> str:
    if published is None:
        return DASH
    lo, hi = band(published)
    return "better" if measured < lo else "within" if measured <= hi else "worse"


def is_the_bound(run: Record) -> bool:
    """Whether the last step was cut to the bound, so that its size is our choice and no result."""
    bound = run.options.get("decay", PAPER_DECAY) ** (run.steps or 0)
    return run.options.get("optimizer") == "paper" and isclose(or_infinite(run.max_dw), bound, rel_tol=_CUT)


def _step_mark(runs: Sequence[Record], published: str | None) -> str:
    median_run = sorted(runs, key=lambda run: or_infinite(run.max_dw))[len(runs) // 2]
    return "bound" if is_the_bound(median_run) else mark(middle(run.max_dw for run in runs), published)


def _seconds(published: str | None) -> Cell:
    return Number(published, float(published.removesuffix(" s"))) if published else DASH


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
        *(
            number,
            method,
            parameters,
            points,
            duration(middle(r.seconds for r in runs)),
            _seconds(published.get("time")),
        ),
        *(_spread(errors), published.get("error", DASH), mark(middle(errors), published.get("error"))),
        *(_spread(steps), published.get("dw", DASH), _step_mark(runs, published.get("dw"))),
    ]


def paper_table(findings: Findings, name: str) -> Table:
    title, best = TABLES[name]
    published, summary = findings.published["paper"][name], findings.case(name).truth
    scaled = {other: label for other, label in SCALED.items() if name == "table3" and findings.rows(other)}
    rows: list[list[Cell]] = []
    for i, runs in enumerate(findings.rows(name)):
        number, values = (str(i + 1), published[i]) if i < len(published) else ("+", {})
        if runs[0].method == "fdm":
            rows.append(_line(number, "FDM", runs[0].scheme, runs, values))
            continue
        slopes = sorted({r.options.get("slope", 1) for r in runs})
        slope = f"a = {slopes[0]:g}" + f" to {slopes[-1]:g}" * (len(slopes) > 1)
        steps = runs[0].options["steps"]
        readings = {"": runs} | {f", {label}": findings.runs(other, steps=steps) for other, label in scaled.items()}
        for (factor, own), start in product(readings.items(), ("stated", "random")):
            if chosen := [r for r in own if r.options["start"] == start]:
                rows.append(_line(number, f"ANN, T = {steps}", f"{slope}, {start} start{factor}", chosen, values))
    rows.append(["", "lift alone", "N = 0", *[DASH] * 3, scientific(summary.lift_error), *[DASH] * 5])
    for label, (record,) in zip(("best network", "best FDM"), findings.rows(best), strict=True):
        rows.append(_line("", label, record.scheme, [record], {}))
    seeds = len(findings.trained(name, 1))
    notes = [
        f"Errors are maxima off the training points. Where a row has several runs ({seeds} seeds for a random start, "
        "and each slope a), it gives their median and range, and the mark is for the median. A Δw marked 'bound' was "
        f"cut to ε_T = {PAPER_DECAY}^T, which is our choice and no result. Published times are from other hardware, "
        f"and get no mark. Published values: {findings.published['paper']['source']}"
    ]
    if name == "table3":
        notes.append(
            "Adapted: as printed, the example is one equation for two unknowns, and its φ does not solve it. Here "
            "u(u_x + u_y) = μΔu + f has the solution φ at t = 0, with μ = 0.07 and Dirichlet data. The lift alone "
            "reproduces this φ, so all of a network's error is its own. The paper has no FDM row."
        )
    if scaled:
        notes.append(
            "The main reading takes the factor x(2π − x)y(2π − y) as printed. It reaches 97, and magnifies the network "
            "as much. 'unit factor' scales it to the unit square, where it reaches 1/16 as in examples 1 and 2. "
            "'unit square' scales the network's inputs too."
        )
    return Table(title, _COLUMNS, rows, notes)


def narrow(table: Table) -> Table:
    """For a terminal or a printed page: what is published stands under what is measured."""
    if table.sheet:
        return table
    rows: list[list[Cell]] = []
    for row, following in zip(table.rows, [*table.rows[1:], None], strict=True):
        cell = dict(zip(_COLUMNS, row, strict=True))
        details = cell["parameters"] if str(cell["method"]).startswith("ANN") else cell["nodes"]
        what = re.sub(f" start|a = 1, |, {DASH}$", "", f"{cell['method']}, {details}").replace(" = ", "=")
        rows.append([cell["no."], what, *(cell[key] for key in ("time", "error", "error mark", "max Δw", "Δw mark"))])
        if cell["published time"] != DASH and not (following and following[0] == cell["no."]):
            time, error, dw = (cell[f"published {key}"] for key in ("time", "error", "Δw"))
            rows.append(["", "  published", time, error, "", dw, ""])
    return Table(table.title, ["no.", "method", "time", "error", "mark", "max Δw", "mark"], rows, table.notes)


def lagaris_table(findings: Findings) -> Table:
    published = findings.published["lagaris"]
    rows: list[list[Cell]] = []
    for number, value in published["network"].items():
        alike = findings.rows(f"lagaris{number}")
        for runs in [*alike, findings.rows(f"best{number}")[0]]:
            errors, first = [r.max_error for r in runs], runs[0]
            ratio = quotient(float(value), middle(errors))
            verdict = mark(middle(errors), value) + f" ({times(ratio)})" * (ratio > _NOTABLE)
            if (first.size or 0) > (alike[0][0].size or 0):
                verdict = "larger network"
            on_grid = _spread([r.nodal_error for r in runs])
            seconds = duration(middle(r.seconds for r in runs))
            network = f"{first.scheme.split()[0]}, {first.shape}"
            rows.append([number, network, seconds, on_grid, _spread(errors), value, verdict])
    columns = ["problem", "network", "time", "on the points", "off the points", "published", "mark"]
    note = (
        "Maximum errors: the median and range over seeds, with 10x10 training points. The last row of each problem is "
        "this project's best network, which trains only its output layer, on its own points. One with more weights "
        f"than Lagaris's gets no mark. The mark is for the error off the points. Published: {published['source']}"
    )
    return Table("Lagaris's Table 1", columns, rows, [note], "lagaris")


def tutorial_table(findings: Findings) -> Table:
    published, (record,) = findings.published["tutorial"], findings.runs("tutorial")
    error, old = middle([record.mean_squared_error]), published["mean_squared_error"]
    row: list[Cell] = [f"{record.scheme}, {record.shape}, {record.steps} steps", duration(record.seconds)]
    row += [_seconds(published["time"]), scientific(record.max_error), scientific(error), old, mark(error, old)]
    columns = ["network", "time", "published time", "max error", "mean squared error", "published", "mark"]
    note = f"Errors are off the training points. Published: {published['source']}"
    return Table("The Poisson tutorial", columns, [row], [note], "tutorial")

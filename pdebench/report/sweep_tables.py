"""The tables of sweeps."""

from collections.abc import Sequence
from math import inf

from pdebench.bench.manifest import Case
from pdebench.report.labels import setting
from pdebench.report.runs import worst_is_bound
from pdebench.report.sweeps import Point, Run, Sweep
from pdebench.report.table import DASH, Cell, Number, Table, decimal, scientific, whole


def title_of(cases: Sequence[Case]) -> str:
    """Without the values of swept parameters."""
    return cases[0].name.rpartition(" (")[0] or cases[0].name if len(cases) > 1 else cases[0].name


def value_text(sweep: Sweep, point: Point) -> str:
    return setting(sweep.name, point.value).removeprefix(f"{sweep.name}=")


def error_name(sweep: Sweep) -> str:
    norms = {point.median.record.norm for curve in sweep.curves for point in curve.points}
    return f"{norms.pop()} error" if len(norms) == 1 else "error"


def sweep_count(run: Run) -> int | None:
    return run.record.steps if run.record.omega else None


def sweep_table(cases: Sequence[Case], sweep: Sweep) -> Table | None:
    """None for words, which the table of the rows shows as well."""
    if not sweep.is_numeric or sweep.key == "seed":
        return None
    is_derived = sweep.abscissa in ("h", "h / side", "weights") and sweep.is_size
    rows: list[list[Cell]] = []
    for curve in sweep.curves:
        before = None
        for point, order in zip(curve.points, sweep.orders(curve), strict=True):
            run, text = point.median, value_text(sweep, point)
            count, x = sweep_count(run), point.x or 0.0
            given: list[Cell] = [Number(text, int(x) if text.isdigit() else x)]
            if is_derived:
                given = [whole(point.value) if isinstance(point.value, int) else text, Number(f"{x:.4g}", x)]
            error = scientific(run.error if run.error < inf else None, worst_is_bound(run.record))
            growth = decimal(count / before) if count and before and sweep.is_size else DASH
            omega = DASH if sweep.key == "omega" else decimal(run.record.omega, 3)
            rows.append([curve.label, *given, error, decimal(order), whole(count), growth, omega])
            before = count
    figures = [error_name(sweep), "observed order", "sweeps", "ratio", "ω"]
    notes = []
    if any(row[-4] != DASH for row in rows):
        law = "h^order" if sweep.abscissa.startswith("h") else f"1 / {sweep.abscissa}^order"
        notes.append(f"The order is that from the row before: the error goes as {law}.")
    if any(len(point.runs) > 1 for curve in sweep.curves for point in curve.points):
        notes.append("Each row is the median of its seeds.")
    columns = ["method", sweep.name, *[sweep.abscissa] * is_derived, *figures]
    return Table(f"{title_of(cases)}: sweep of {sweep.name}", columns, rows, notes, "study").without_empty(*figures)

"""The table of `--at`: values with only the digits that hold."""

from collections.abc import Sequence
from decimal import Decimal
from math import ceil, log10

from pdebench.bench.manifest import Case
from pdebench.bench.records import Record
from pdebench.problem.corners import BLIND_RADIUS
from pdebench.report.labels import who
from pdebench.report.table import DASH, Cell, Number, Table

FITTED_NOTE = "the digits hold for the model as it was fitted. Noise in the readings makes fewer hold for the true one."

_MOST_DIGITS = 10
_MOST_SHOWN = 200  # rows: more than typed points give, while a file of points may give thousands
_ROUGH_DIGITS = 3  # of a value that nothing vouches for, which is marked

_BLIND, _FRONTS, _UNCHECKED, _DISPUTED = "near a jump", "mean error only", "unchecked", "disputed"
_FITTED = "fitted"
_MEANINGS = {
    _FITTED: FITTED_NOTE,
    _BLIND: f"the point lies within {BLIND_RADIUS:.1%} of the box from a jump, where no digit is promised.",
    _FRONTS: "the digits are those that hold on average. At a shock or a front, none may.",
    _UNCHECKED: "the error is neither estimated nor measured, so no digit is promised. Give 'tol' or 'accuracy'.",
    _DISPUTED: "audited solutions of this problem contradict each other, so no digit is promised.",
}


def rounded(value: float, error: float) -> str:
    """To the last digit whose half unit covers the error, so that what is printed is off by less than one unit."""
    if not error or (value and 2 * error <= 10.0 ** (Decimal(value).adjusted() + 1 - _MOST_DIGITS)):
        return f"{value:.{_MOST_DIGITS}g}"
    last = ceil(log10(2 * error))
    digits = Decimal(value).quantize(Decimal(1).scaleb(last))
    return f"{digits:g}" if digits else f"0 ± 1e{last}"


def uncertainty(record: Record, unknown: str) -> float | None:
    """The larger of what the row claims and what was measured. Format 1 has one figure for all unknowns."""
    claimed = record.estimates.get(unknown, record.estimate)
    if claimed is None and record.status == "converged":
        claimed = record.tols.get(unknown, record.tol)
    measured = record.errors.get(unknown, record.max_error)
    is_bound = unknown in record.bounded if record.errors else record.error_is_bound
    if claimed is None or measured is None:
        return measured if claimed is None else claimed
    return claimed if is_bound else max(claimed, measured)


def value_cell(value: float | None, error: float | None) -> Cell:
    if value is None:
        return DASH
    return Number(f"{value:.{_ROUGH_DIGITS}g}" if error is None else rounded(value, error), value)


def values_table(case: Case, records: Sequence[Record]) -> Table | None:
    rows: list[list[Cell]] = []
    for i, record in enumerate(records, 1):
        errors = {name: uncertainty(record, name) for name in case.unknowns}
        caveat = _UNCHECKED if None in errors.values() else _FRONTS if record.norm == "mean" else DASH
        if case.readings and caveat == DASH:
            caveat = _FITTED
        if case.truth.withdrawn:
            errors, caveat = dict.fromkeys(errors), _DISPUTED
        near_jumps = set(record.blind)
        for j, point in enumerate(record.at):
            blind = j in near_jumps
            position = [value_cell(point.get(name), 0.0) for name in case.coordinates]
            values = [value_cell(point.get(name), None if blind else error) for name, error in errors.items()]
            rows.append([str(i), who(record), *position, *values, _BLIND if blind else caveat])
    if not rows:
        return None
    notes = [f"{caveat}: {text}" for caveat, text in _MEANINGS.items() if any(row[-1] == caveat for row in rows)]
    columns = ["#", "method", *case.coordinates, *case.unknowns, "take care"]
    if len(rows) > _MOST_SHOWN:
        notes.append(f"These are the first {_MOST_SHOWN} of {len(rows):,} rows. results-values.csv has them all.")
    table = Table(f"{case.name}: values", columns, rows, notes, "values", most_shown=_MOST_SHOWN)
    return table.without_empty("take care")

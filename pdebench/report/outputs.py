"""The table of a problem's outputs."""

from collections.abc import Sequence

from pdebench.bench.manifest import Case
from pdebench.bench.records import Record
from pdebench.report.labels import who
from pdebench.report.table import DASH, Cell, Table, scientific
from pdebench.report.values import FITTED_NOTE, value_cell

_LISTED = 5  # points of a curve in the table; the record has them all


def outputs_table(case: Case, records: Sequence[Record]) -> Table | None:
    rows: list[list[Cell]] = []
    for i, record in enumerate(records, 1):
        for name, readings in record.outputs.items():
            for reading in readings[:: max(1, (len(readings) - 1) // (_LISTED - 1))]:
                at = ", ".join(f"{axis} = {x:.6g}" for axis, x in reading.at.items())
                error = None if case.truth.withdrawn else reading.error
                rows.append(
                    [str(i), who(record), name, at or DASH, value_cell(reading.value, error), scientific(error)]
                )
    unchecked = any(row[-1] == DASH != row[-2] for row in rows)
    notes = ["With no estimate, no digit is promised. Give 'tol' or 'accuracy' that the method can meet."] * unchecked
    notes += [f"The estimates are numerical: {FITTED_NOTE}"] * bool(case.readings)
    columns = ["#", "method", "output", "at", "value", "estimated error"]
    return Table(f"{case.name}: outputs", columns, rows, notes, "outputs").without_empty("at") if rows else None

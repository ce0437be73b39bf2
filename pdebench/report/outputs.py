"""The table and the figure of a problem's outputs."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from pdebench.bench.manifest import Case
from pdebench.bench.records import Record
from pdebench.report.canvas import entitle, legend, panels, plain
from pdebench.report.colours import line_styles
from pdebench.report.fields import MOST_PANELS
from pdebench.report.labels import who
from pdebench.report.table import DASH, Cell, Table, scientific
from pdebench.report.values import FITTED_NOTE, value_cell

_LISTED = 5  # points of a curve in the table; the record has them all
_ACROSS = 3  # panels in a row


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


def curves_figure(case: Case, named: Mapping[str, Record]) -> Figure | None:
    """One panel for each output that is a curve, with a band for each row's estimated error."""
    curves = list(dict.fromkeys(name for r in named.values() for name, own in r.outputs.items() if len(own) > 1))
    if not curves:
        return None
    curves = curves[:MOST_PANELS]
    columns = min(len(curves), _ACROSS)
    figure, axes = panels(-(-len(curves) // columns), columns, (3.6, 3))
    shown, handles = dict(list(named.items())[:MOST_PANELS]), {}
    for ax, name in zip(axes.ravel(), curves, strict=False):
        for (label, record), style in zip(shown.items(), line_styles(shown.values()), strict=True):
            if readings := record.outputs.get(name):
                x, y, error = np.array([[*r.at.values(), r.value, r.error] for r in readings], float).T
                (handles[label],) = ax.plot(x, y, **style | {"marker": None}, label=label, linewidth=1)
                ax.fill_between(x, y - error, y + error, color=style["color"], alpha=0.2, linewidth=0)
                ax.set(xlabel=plain(next(iter(readings[0].at))), title=plain(name))
                if x[0] > 0 and not np.allclose(np.diff(x), x[1] - x[0], atol=0):  # a parameter over decades
                    ax.set_xscale("log")
    legend(axes[0, -1], list(handles.values()))
    for ax in axes.ravel()[len(curves) :]:
        ax.remove()
    entitle(figure, f"{case.name}: outputs")
    return figure

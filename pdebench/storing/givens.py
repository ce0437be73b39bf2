"""The operations of a stored formula that hold numbers: measured tables, Kirchhoff's potentials, and series."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pdebench.forms.form import NoForm, require
from pdebench.limits import DERIVATIVE_ORDER
from pdebench.problem.series import Series
from pdebench.storing.archive import Archive
from pdebench.symbolic.functions import Given
from pdebench.symbolic.potential import Conductivity, Potential
from pdebench.symbolic.program import Array
from pdebench.symbolic.scattered import Scattered
from pdebench.symbolic.tables import Gridded, Lookup

_MOST_TERMS = 2000  # along one argument of a series, whose derivative takes a square matrix


def given_entry(function: Given, number: Callable[[Array], int]) -> tuple[str, dict[str, Any]]:
    """The operation's name and value. `number` stores an array."""
    match function:
        case Lookup(Gridded() as table, orders):
            return "table", {"orders": orders, "knots": list(map(number, table.knots)), "values": number(table.values)}
        case Lookup(Scattered() as table, orders):
            return "scatter", {"orders": orders, "points": number(table.points), "values": number(table.values)}
        case Potential(k, inverse, order):
            arrays = {"knots": number(k.knots), "values": number(k.values), "slopes": number(k.slopes)}
            return "potential", arrays | {"origin": int(k.origin), "inverse": inverse, "order": order}
        case Series():
            return "series", series_entry(function, number) | {"along": function.along}
    raise NoForm


def series_entry(series: Series, number: Callable[[Array], int]) -> dict[str, Any]:
    return {"intervals": np.array(series.intervals).tolist(), "coefficients": number(np.asarray(series.coefficients))}


def read_series(entry: Any, archive: Archive, name: str) -> Series:
    coefficients = archive.array(entry["coefficients"], "f")
    intervals = tuple((float(lo), float(hi)) for lo, hi in entry["intervals"])
    require(coefficients.ndim == len(intervals) and 0 < max(coefficients.shape, default=1) <= _MOST_TERMS, "a series")
    return Series(name, intervals, coefficients)


def _series(entry: Any, arguments: int, archive: Archive) -> Given:
    series, along = read_series(entry, archive, "series"), tuple(entry["along"])
    require(arguments == max(1, len(series.intervals)) and set(along) <= set(range(arguments)), "a series")
    return replace(series, along=along)


def _table(entry: Any, arguments: int, archive: Archive) -> Given:
    knots, values = [archive.array(number, "f") for number in entry["knots"]], archive.array(entry["values"], "f")
    require([line.shape for line in knots] == [(n,) for n in values.shape] and len(knots) == arguments, "a table")
    return Lookup(Gridded("table", knots, values), _orders(entry, arguments))


def _scatter(entry: Any, arguments: int, archive: Archive) -> Given:
    points, values = archive.array(entry["points"], "f"), archive.array(entry["values"], "f")
    require(points.shape == (*values.shape, 2) == (len(values), arguments), "a table")
    return Lookup(Scattered("table", points, values), _orders(entry, arguments))


def _orders(entry: Any, arguments: int) -> tuple[int, ...]:
    require(len(entry["orders"]) == arguments and set(entry["orders"]) <= {0, 1}, "a table's derivative")
    return tuple(entry["orders"])


def _potential(entry: Any, arguments: int, archive: Archive) -> Given:
    knots, values, slopes = (archive.array(entry[name], "f") for name in ("knots", "values", "slopes"))
    require(knots.shape == values.shape == (len(slopes) - 1,) and slopes.ndim == arguments == 1, "a potential")
    require(entry["origin"] in range(len(knots)) and entry["order"] in range(DERIVATIVE_ORDER + 1), "a potential")
    return Potential(Conductivity(knots, values, slopes, entry["origin"]), bool(entry["inverse"]), entry["order"])


READERS = {"table": _table, "scatter": _scatter, "potential": _potential, "series": _series}
"""By operation: from its value and its number of arguments, to the function."""

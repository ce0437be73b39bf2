"""The operations of a stored formula that hold numbers: measured tables, and Kirchhoff's potentials."""

from collections.abc import Callable
from typing import Any

from pdebench.forms.form import NoForm, require
from pdebench.limits import DERIVATIVE_ORDER
from pdebench.storing.archive import Archive
from pdebench.symbolic.functions import Given
from pdebench.symbolic.potential import Conductivity, Potential
from pdebench.symbolic.program import Array
from pdebench.symbolic.scattered import Scattered
from pdebench.symbolic.tables import Gridded, Lookup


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
    raise NoForm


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


READERS = {"table": _table, "scatter": _scatter, "potential": _potential}
"""By operation: from its value and its number of arguments, to the function."""

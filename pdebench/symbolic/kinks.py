"""The tables in a formula, and the knots at which they kink."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from pdebench.symbolic.expression import Expr, add, const, step, transform, walk, where
from pdebench.symbolic.tables import Array, Gridded, Lookup

FEW = 64
"""Kinks of one table that can each have a piece of the domain, with its own nodes and its own network."""

OUTLIER = 30
"""Times the typical kink: noise has none so deep."""

_OVERSHOOT = 1e-3  # of a table's span: a solution that ends on its last row may pass it by its own error
_STRAIGHT = 1e-13  # of the largest value: a knot this close to the chord of its neighbours is on it
_FAINT = 4e-7  # of the range: such a kink is within 1e-7 of a smooth curve, a tenth of the default accuracy
_OUTLINE = 1e-4  # of the range: the most by which a table strays from the chords between its marked kinks


class Kinks(NamedTuple):
    """Of a gridded table along one argument. The flags have an entry for each of `knots`."""

    knots: Array
    depths: Array  # from the chord of its neighbours, as a share of the table's range
    marked: Any  # without these, the table is as good as smooth
    sharp: Any  # far deeper than most


def lookups(formulas: Iterable[Expr]) -> list[Expr]:
    return [node for node in walk(formulas) if isinstance(node.value, Lookup)]


def is_jump(node: Expr) -> bool:
    """Whether the node's value jumps somewhere: a test, a sign, or a table's slope."""
    return node.op == "step" or node.value == "sign" or (isinstance(node.value, Lookup) and node.value.jumps)


def bends(table: Gridded, k: int, ends: Literal["constant", "edge"] = "constant") -> Array:
    """For each value, its distance along argument k from the chord of its neighbours. The ends have 0, or the next."""
    x, values = table.knots[k], table.values.swapaxes(k, -1)
    shares = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    depths = np.abs(values[..., :-2] + shares * (values[..., 2:] - values[..., :-2]) - values[..., 1:-1])
    depths = np.pad(depths, [(0, 0)] * (values.ndim - 1) + [(1, 1)], ends if len(shares) else "constant")
    return np.where(depths > _STRAIGHT * np.abs(values).max(), depths, 0).swapaxes(k, -1)


@lru_cache(maxsize=32)
def kinks_of(table: Gridded, k: int) -> Kinks:
    x, span = table.knots[k], np.ptp(table.values) or 1.0
    depths = np.moveaxis(bends(table, k), k, 0).reshape(len(x), -1).max(axis=1) / span
    rows = np.moveaxis(table.values, k, 0).reshape(len(x), -1) / span
    marked = (depths > _FAINT) | _outline(x, rows)
    sharp = depths > OUTLIER * np.median(depths)
    return Kinks(*(array[depths > 0] for array in (x, depths, marked, sharp)))


def _outline(x: Array, rows: Array) -> Any:
    """Intervals are halved until their chords follow the rows, so that a finely sampled bump is not passed over."""
    kept = np.isin(np.arange(len(x)), [0, len(x) - 1])
    while True:
        ends = np.flatnonzero(kept)
        owner = np.minimum(np.cumsum(kept), len(ends) - 1)
        a, b = ends[owner - 1], ends[owner]
        chords = rows[a] + ((x - x[a]) / (x[b] - x[a]))[:, None] * (rows[b] - rows[a])
        strays = (np.abs(rows - chords).max(axis=1) > _OUTLINE) & ~kept
        if not strays.any():
            return kept
        kept[(a + b)[strays] // 2] = True


def written_out(formula: Expr) -> Expr:
    """With tests in place of each table of one argument that has few kinks and holds no unknown."""
    return transform(formula, _as_tests) if lookups([formula]) else formula


def _as_tests(node: Expr) -> Expr:
    if not isinstance(node.value, Lookup) or node.has_field or len(node.args) > 1:
        return node
    table, (z,) = node.value.table, node.args
    assert isinstance(table, Gridded)
    if len(inner := kinks_of(table, 0).knots) > FEW:
        return node
    x = np.concatenate([table.lo, inner, table.hi])
    y = table.at((0,), [x])
    slopes = (np.diff(y) / np.diff(x)).tolist()
    pieces = [
        const(s) if node.value.jumps else s * (z - float(a)) + float(b) for s, a, b in zip(slopes, x, y, strict=False)
    ]
    result = pieces[-1]
    for knot, piece in zip(inner[::-1].tolist(), pieces[-2::-1], strict=True):
        result = where(step(knot - z), piece, result)
    return result


def only_inside(formula: Expr, checked: Iterable[Expr]) -> Expr:
    """NaN where a table is left. That is reported otherwise for the tables of the `checked` formulas."""
    if not (own := lookups([formula])):
        return formula
    others = {node.value.table for node in own} - {node.value.table for node in lookups(checked)}

    def guarded(node: Expr) -> Expr:
        if not (isinstance(node.value, Lookup) and (table := node.value.table) in others):
            return node
        margins = _OVERSHOOT * (table.hi - table.lo)
        ends = zip(node.args, (table.lo - margins).tolist(), (table.hi + margins).tolist(), strict=True)
        return where(add(*(step(lo - z) + step(z - hi) for z, lo, hi in ends)), const(np.nan), node)

    return transform(formula, guarded)

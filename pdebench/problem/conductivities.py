"""The coefficients of fluxes that kink in their own unknown, such as a conductivity k(T) from a table."""

from collections.abc import Iterator

import numpy as np

from pdebench.geometry.box import space_axes
from pdebench.problem.model import Problem
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import expand, partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, mul, substitute, walk
from pdebench.symbolic.potential import Conductivity
from pdebench.symbolic.program import Array, evaluate
from pdebench.symbolic.tables import Gridded, Lookup

_BESIDE = 1e-9  # of a knot's size, or of the gap to the next: where the slope on one side of it is taken
_STRAIGHT = 1e-13  # relative: a change of slope that is only round-off
_LEAST = 1e-3  # of its last value: where a conductivity that falls toward 0 is held


def kinked_coefficients(problem: Problem) -> dict[int, Expr]:
    """By unknown: the first k in diff(k*u_x, x) that kinks in u, and holds no other unknown and no derivative."""
    found: dict[int, Expr] = {}
    count = len(problem.axes)
    for node in walk(equation.residual for equation in problem.equations):
        if node.op == "flux" and node.value in space_axes(problem.axes):
            inner = expand(node.args[0])
            for m in range(len(problem.unknowns)):
                k, u = partial(inner, pure(m, node.value, 1, count)), pure(m, 0, 0, count)
                if fields_in(k) == [u] and len(kinks_in(k, u)):
                    found.setdefault(m, k)
    return found


def kinks_in(formula: Expr, u: Expr) -> Array:
    """The values of u at which a test or a table switches, where its argument is linear in u."""
    found = [np.empty(0)]
    for z, levels in _switches(formula):
        slope, start = partial(z, u), substitute(z, {u: ZERO})
        if slope.op == start.op == "const" and slope.value:
            found.append((levels - start.value) / slope.value)
    knots = np.unique(np.concatenate(found))
    return np.asarray(knots[np.diff(knots, prepend=-np.inf) > 2 * _BESIDE * np.abs(knots)])


def is_piecewise_linear(formula: Expr, u: Expr) -> bool:
    """With no other kinks in u than those of `kinks_in`."""
    is_located = all(partial(z, u).op == "const" and not z.axes for z, _ in _switches(formula) if z.has_field)
    return is_located and partial(partial(formula, u), u) is ZERO


def _switches(formula: Expr) -> Iterator[tuple[Expr, Array]]:
    for node in walk([formula]):
        if node.op == "step" or node.value in ("abs", "sign"):
            yield node.args[0], np.zeros(1)
        elif isinstance(node.value, Lookup) and isinstance(node.value.table, Gridded):
            yield from zip(node.args, node.value.table.continued, strict=True)


def conductivity_like(k: Expr, u: Expr, point: Array) -> Conductivity | None:
    """The piecewise linear g for which k/g has no kinks at this point: [g']/g = [k']/k at each of them.

    Where the factors that kink are piecewise linear, g is a multiple of them. It is 1 at the middle knot, so that the
    potential is of the unknown's own size.
    """
    k = mul(*(factor for factor in (k.args if k.op == "mul" else [k]) if len(kinks_in(factor, u))))
    if not len(knots := kinks_in(k, u)):
        return None
    gaps = np.minimum(_BESIDE * np.maximum(np.abs(knots), 1), np.diff(knots).min(initial=np.inf) / 4)
    states = {u: np.concatenate([knots - gaps, knots, knots + gaps])}
    values, slopes = evaluate([k, partial(k, u)], np.tile(point, (3 * len(knots), 1)), states).T.reshape(2, 3, -1)
    before, _, after = slopes / values[1]
    changes, middle = np.where(np.abs(after - before) > _STRAIGHT * np.abs(before), after - before, 0), len(knots) // 2
    if not (changes.any() and np.isfinite(changes[middle] + before[middle])):
        return None
    above = _outward(knots[middle:], changes[middle:], before[middle] + changes[middle])
    below = _outward(-knots[middle::-1], changes[middle::-1], -before[middle])[::-1] * [-1, 1, -1]
    knots, g = np.concatenate([below[:-1, :2], above[:, :2]]).T
    return Conductivity(knots, g, np.append(below[:, 2], above[:, 2]), origin=len(below) - 1)


def _outward(knots: Array, changes: Array, slope: float) -> Array:
    """Rows of a knot, g there and its slope beyond, from g = 1. Before g would reach 0, it is held."""
    rows = [(float(knots[0]), 1.0, float(slope))]
    for knot, change in zip([*knots[1:].tolist(), np.inf], [*changes[1:].tolist(), np.nan], strict=True):
        last, g, slope = rows[-1]
        if slope < 0 and (end := last - (1 - _LEAST) * g / slope) < knot:
            return np.array([*rows, (end, _LEAST * g, 0)])
        if not np.isfinite(change):
            break
        g += slope * (knot - last)
        rows.append((knot, g, slope + g * change))
    return np.array(rows)

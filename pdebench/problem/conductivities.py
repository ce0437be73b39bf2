"""The coefficients of fluxes that kink in their own unknown, such as a conductivity k(T) from a table."""

from collections.abc import Iterator

import numpy as np

from pdebench.geometry.box import space_axes
from pdebench.problem.model import Problem
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import expand, partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, substitute, walk
from pdebench.symbolic.potential import Conductivity
from pdebench.symbolic.program import Array, evaluate
from pdebench.symbolic.tables import Gridded, Lookup

_BESIDE = 1e-9  # of a knot's size, or of the gap to the next: where the slope on one side of it is taken
_STRAIGHT = 1e-13  # relative: a change of slope that is only round-off
_LEAST = 1e-3  # of its last value: where a conductivity that falls beyond its last kink is held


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

    If k is piecewise linear, g is a multiple of it. None where k has no kink, or either changes sign.
    """
    knots = kinks_in(k, u)
    if not len(knots):
        return None
    gaps = _BESIDE * np.minimum(np.maximum(np.abs(knots), 1), np.diff(knots, append=np.inf) / _BESIDE / 4)
    states = {u: np.concatenate([knots - gaps, knots, knots + gaps])}
    values, slopes = evaluate([k, partial(k, u)], np.tile(point, (3 * len(knots), 1)), states).T.reshape(2, 3, -1)
    before, _, after = slopes / values[1]
    changes = np.where(np.abs(after - before) > _STRAIGHT * np.abs(before), after - before, 0)
    g, rises = [1.0], [before[0], before[0] + changes[0]]
    for gap, change in zip(np.diff(knots).tolist(), changes[1:].tolist(), strict=True):
        g.append(g[-1] + rises[-1] * gap)
        rises.append(rises[-1] + g[-1] * change)
    if not (changes.any() and np.isfinite(rises).all() and min(g) > 0 and np.ptp(np.sign(values)) == 0):
        return None
    return _held_positive(knots.tolist(), g, rises)


def _held_positive(knots: list[float], g: list[float], rises: list[float]) -> Conductivity:
    """Scaled to 1 at the middle knot, so that the potential is of the unknown's own size."""
    origin = len(knots) // 2
    scale = g[origin]
    if rises[-1] < 0:
        knots, g, rises = [*knots, knots[-1] - (1 - _LEAST) * g[-1] / rises[-1]], [*g, _LEAST * g[-1]], [*rises, 0]
    if rises[0] > 0:
        knots, g, rises = [knots[0] - (1 - _LEAST) * g[0] / rises[0], *knots], [_LEAST * g[0], *g], [0, *rises]
        origin += 1
    return Conductivity(np.array(knots), np.array(g) / scale, np.array(rises) / scale, origin)

"""Points on the surfaces at which piecewise formulas switch, whatever their shape."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pdebench.geometry.points import bisected, quasi_random
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import Expr, walk
from pdebench.symbolic.kinks import kinks_of
from pdebench.symbolic.program import Array, Program
from pdebench.symbolic.tables import Gridded, Lookup

_KINKS = 2
_STARTS = 64
_NEWTON_STEPS = 24  # toward a round surface each cuts the distance by 4, so they reach any that float64 can hold
_OVERSHOOT = 1.5  # plain Newton would approach a convex surface from outside, and never cross it
_BISECTIONS = 54  # the digits of float64
_GAP = 1e-11  # of the box: close enough that smooth data differ by round-off across the surface
_GAP_ULPS = 32  # and far enough from it that rounding cannot put a point on the wrong side


class Crossing(NamedTuple):
    points: Array
    normals: Array  # the gradient of the switch's argument
    steps: Array  # the least move that surely leaves the surface

    def sides(self, reach: float = 1) -> tuple[Array, Array]:
        return self.points - reach * self.steps, self.points + reach * self.steps


def switch_arguments(formulas: Iterable[Expr]) -> list[Expr]:
    """The formulas at whose changes of sign something jumps or kinks."""
    found: list[Expr] = []
    for node in walk(formulas):
        if node.op == "step" or (node.op == "call" and node.value in ("abs", "sign")):
            found.append(node.args[0])
        elif node.op == "call" and node.value == "atan":  # atan(y/z) jumps by π
            factors = node.args[0].args if node.args[0].op == "mul" else node.args
            found += [factor.args[0] for factor in factors if _exponent(factor) < 0]
        elif not _exponent(node).is_integer() and _exponent(node.args[0]) == 2:  # sqrt(z^2) is abs(z)
            found.append(node.args[0].args[0])
        elif isinstance(node.value, Lookup):
            found += _deepest_kinks(node)
    return list(dict.fromkeys(found))


def _deepest_kinks(node: Expr) -> list[Expr]:
    """A table's slope jumps at every kink, so a few stand for all. Those of a scattered table lie anywhere."""
    table, found = node.value.table, []
    for k, z in enumerate(node.args if isinstance(table, Gridded) else ()):
        kinks = kinks_of(table, k)
        found += [z - float(knot) for knot in kinks.knots[np.argsort(-kinks.depths)[:_KINKS]]]
    return found


def _exponent(node: Expr) -> float:
    return float(node.args[1].value) if node.op == "pow" and node.args[1].op == "const" else 1.0


def find_crossing(argument: Expr, lo: Array, hi: Array) -> Crossing:
    """Where `argument` changes sign strictly inside the bounds. An axis with infinite ones is searched from [0, 1]."""
    bounded = np.isfinite(lo)
    origin, lengths = np.where(bounded, lo, 0), np.where(bounded, hi - lo, 1)
    g = Program([argument])
    gradient = Program([differentiate(argument, d) for d in range(len(lo))])
    x = origin + lengths * quasi_random(_STARTS, len(lo))
    below, above = np.full_like(x, np.nan), np.full_like(x, np.nan)
    for _ in range(_NEWTON_STEPS):
        values, slopes = g.at(x)[0], gradient.at(x).T * lengths
        below[values <= 0], above[values > 0] = x[values <= 0], x[values > 0]
        steps = (values / (slopes**2).sum(axis=1))[:, None] * slopes * lengths
        x = np.clip(x - _OVERSHOOT * np.nan_to_num(steps, posinf=0, neginf=0), lo, hi)
    above, _ = bisected(lambda points: g.at(points)[0] > 0, _filled(above), _filled(below), _BISECTIONS)
    normals = gradient.at(above).T
    direction = normals * lengths / np.abs(normals * lengths).max(axis=1, keepdims=True)
    gap = max(_GAP, (_GAP_ULPS * np.spacing(np.abs(origin) + lengths) / lengths).max())
    steps = gap * direction * np.where(bounded, lengths, np.maximum(1, np.abs(above)))
    inside = ((lo < above - np.abs(steps)) & (above + np.abs(steps) < hi)).all(axis=1)
    return Crossing(above[inside], normals[inside], steps[inside])


def _filled(points: Array) -> Array:
    """A start that never reached this side borrows from those that did."""
    reached = np.isfinite(points.sum(axis=1))
    if not reached.any():
        return points
    return np.where(reached[:, None], points, np.resize(points[reached], points.shape))

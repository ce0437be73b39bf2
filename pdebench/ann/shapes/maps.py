"""The maps from the offset of a point to a chart's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pdebench.ann.networks.local import InputMap
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import Expr, add, call, const, coord, step, where
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.ann.shapes.charts import Chart

TINY = 1e-18  # of the reach: the distance at which a point is taken if it is the corner itself


def linear(matrix: Array) -> list[Expr]:
    return [add(*(c * coord(d) for d, c in enumerate(row))) for row in matrix.tolist()]


def formula_map(formulas: Sequence[Expr], dimension: int) -> InputMap:
    gradients = [[differentiate(y, d) for d in range(dimension)] for y in formulas]
    return InputMap(formulas, gradients)


def inverted_map(chart: Chart, softening: float = 0.0) -> InputMap:
    """X / s, and log s or 1 / √s, for s = |X|² + softening."""
    x = linear(chart.frame)
    square = add(*(component**2 for component in x)) + softening
    radial = call("log", square) / 4 if len(x) <= 2 else square**-0.5
    return formula_map([*(c / square for c in x), radial, *linear(chart.plain)], len(chart.centre))


def polar_map(chart: Chart, scale: float, pole: float | None = None) -> InputMap:
    """log(|ζ| / scale) and arg ζ, for ζ = X + iY, or with a pole ζ / (ζ + pole), whose cut ends there."""
    (x, y), (along, across) = linear(chart.frame), chart.frame.T.reshape(-1, 2).T.tolist()
    centres = [(1.0, x), *([(-1.0, x + pole)] if pole else [])]
    radial, angular = [], []
    for a, b in zip(along, across, strict=True):
        radial.append(add(*(sign * (a * own + b * y) / (own**2 + y**2) for sign, own in centres)))
        angular.append(add(*(sign * (b * own - a * y) / (own**2 + y**2) for sign, own in centres)))

    x = where(step(x**2 + y**2), x, const(TINY * chart.reach))
    square = (x**2 + y**2) / ((x + pole) ** 2 + y**2 if pole else 1)
    angle = _angle(x * (x + pole) + y**2, y * pole) if pole else _angle(x, y)
    plain = linear(chart.plain)
    others = formula_map(plain, len(chart.centre)).gradients if plain else []
    return InputMap([call("log", square / scale**2) / 2, angle, *plain], [radial, angular, *others])


def _angle(x: Expr, y: Expr) -> Expr:
    """arg(x + iy). Neither branch divides by 0, which would spoil a gradient through the other."""
    is_steep, turn = step(call("abs", y) - call("abs", x)), np.pi * (2 * step(y, closed=True) - 1)
    slope = call("atan", where(is_steep, -x, y) / where(is_steep, y, x))
    return slope + turn * where(is_steep, const(0.5), step(-x))

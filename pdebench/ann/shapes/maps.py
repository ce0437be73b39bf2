"""The maps from the offset of a point to a chart's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pdebench.ann.networks.local import InputMap
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import Expr, add, call, coord
from pdebench.symbolic.program import Array, Program

if TYPE_CHECKING:
    from pdebench.ann.shapes.charts import Chart

TINY = 1e-18  # of the reach: the distance at which a point is taken if it is the corner itself


def linear(matrix: Array) -> list[Expr]:
    return [add(*(c * coord(d) for d, c in enumerate(row))) for row in matrix.tolist()]


def formula_map(formulas: Sequence[Expr], dimension: int) -> InputMap:
    program = Program(formulas)
    gradients = [[differentiate(y, d) for d in range(dimension)] for y in formulas]
    return InputMap(lambda offsets: program.at(offsets).T, gradients)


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

    def values(offsets: Array) -> Array:
        z = offsets @ chart.frame.T @ [1, 1j]
        z[z == 0] = TINY * chart.reach
        logarithm = np.log((z / (z + pole) if pole else z) / scale)
        return np.column_stack([logarithm.real, logarithm.imag, offsets @ chart.plain.T])

    others = formula_map(linear(chart.plain), len(chart.centre)).gradients if len(chart.plain) else []
    return InputMap(values, [radial, angular, *others])

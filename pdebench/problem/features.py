"""Narrow bumps and fronts in the data, found from the formulas' structure.

Sampling cannot find a bump 1% wide in five dimensions. But exp(-r²/w²) is narrow only through its outer
function, and its argument is smooth: a line search on the argument leads to the bump from anywhere.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from pdebench.geometry.box import Box, Face, faces, from_unit, sample_face
from pdebench.geometry.points import quasi_random
from pdebench.problem.model import Feature, Problem
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, substitute, walk
from pdebench.symbolic.program import Array, Program, evaluate

NARROW = 0.08
"""A feature is listed if it is narrower than this share of the box."""

_MOST_CANDIDATES = 200
_LINE = np.linspace(0, 1, 513)
_OFFSETS = np.geomspace(1e-6, NARROW / 2, 48)


def find_features(formulas: Sequence[Expr], box: Box) -> tuple[Feature, ...]:
    candidates = [(node, d) for node in walk(formulas) if (d := _distance(node)) is not None]
    found = (_measure(node, distance, box) for node, distance in candidates[:_MOST_CANDIDATES])
    return tuple(dict.fromkeys(feature for feature in found if feature))


def _distance(node: Expr) -> Expr | None:
    """A formula that is least where `node` peaks or switches."""
    if node.has_field or not node.args:
        return None
    z = node.args[0]
    if node.op == "call" and node.value == "exp":
        return -z
    if node.op == "call" and node.value in ("tanh", "sech", "cosh", "atan", "erf", "erfc"):
        return z**2
    if node.op == "step" and node.axes.bit_count() > 1:
        return z**2
    if node.op == "pow" and node.args[1].op == "const":
        exponent = node.args[1].value
        return z**2 if exponent < 0 else -(z**2) if exponent >= 12 else None
    return None


def _along(program: Program, box: Box, unit: Array, d: int, line: Array) -> Array:
    coordinates = list(from_unit(box, unit))
    coordinates[d] = box[d].lo + box[d].length * line
    return np.asarray(program(coordinates)[0])


def _measure(node: Expr, distance: Expr, box: Box) -> Feature | None:
    axes = [d for d in range(len(box)) if node.depends_on(d)]
    cost, value = Program([distance]), Program([node**-1 if node.value == "cosh" else node])
    starts = quasi_random(256, len(box))
    centre = starts[np.argmin(np.nan_to_num(cost(from_unit(box, starts).T)[0], nan=np.inf))]
    for zoom in (None, None, 1 / 256) if len(axes) > 1 else (None, 1 / 256):
        for d in axes:
            line = _LINE if zoom is None else np.clip(centre[d] + zoom * (_LINE - 0.5), 0, 1)
            centre[d] = line[np.argmin(np.nan_to_num(_along(cost, box, centre, d, line), nan=np.inf))]
    widths = [np.inf] * len(box)
    for d in axes:
        # The width is twice the distance within which the node covers half of its range on this line.
        line = np.clip(centre[d] + np.concatenate([[0], -_OFFSETS, _OFFSETS, 2 * _LINE - 1]), 0, 1)
        change = np.abs((values := _along(value, box, centre, d, line)) - values[0])
        if not np.isfinite(change).all():
            return None  # a singularity has no width
        near = change[1 : 1 + 2 * len(_OFFSETS)].reshape(2, -1).max(axis=0) > change.max() / 2
        if near.any() and change.max() > 1e-6 * abs(values[0]):
            widths[d] = float(2 * _OFFSETS[near.argmax()] * box[d].length)
    if min(w / axis.length for w, axis in zip(widths, box, strict=True)) < 1e-5 or min(widths) == np.inf:
        return None
    return Feature(tuple(from_unit(box, centre).tolist()), tuple(widths))


def around(features: Sequence[Feature], box: Box, count: int, seed: int = 0) -> Array:
    """About `count` points in all, within a few widths of the features."""
    clouds = [np.empty((0, len(box)))]
    for feature in features:
        centre, reach = np.array(feature.centre), 2.5 * np.array(feature.widths)
        lo = np.maximum(centre - reach, [a.lo for a in box])
        hi = np.minimum(centre + reach, [a.hi for a in box])
        if (lo < hi).all():
            clouds.append(lo + (hi - lo) * quasi_random(max(8, count // len(features)), len(box), seed))
    return np.concatenate(clouds)


def find_singular_faces(problem: Problem) -> tuple[Face, ...]:
    """The faces toward which a source, over the equation's highest coefficient, keeps growing as 1/x or log x do."""
    box, ratios = problem.axes, []
    for equation in problem.equations:
        variables = fields_in(equation.expanded)
        leading = partial(equation.expanded, max(variables, key=lambda v: v.order))
        ratios.append(substitute(equation.expanded / leading, dict.fromkeys(variables, ZERO)))
    unit, ends = quasi_random(8, len(box)), list(product(range(len(box)), (0, 1)))
    near = np.tile(unit, (len(ends), 3, 1, 1))
    for i, (d, side) in enumerate(ends):
        near[i, :, :, d] = np.abs(side - np.array([[1e-5], [1e-8], [1e-11]]))
    values = np.abs(evaluate(ratios, from_unit(box, near.reshape(-1, len(box))))).reshape(len(ends), 3, -1).max(axis=2)
    growing = (values[:, 1] > 1.2 * values[:, 0]) & (values[:, 2] > 1.2 * values[:, 1])
    return tuple(faces(box, d)[side] for (d, side), grows in zip(ends, growing, strict=True) if grows)


def find_layers(problem: Problem) -> tuple[Feature, ...]:
    """Where steady a u_xx + b u_x + c u has a mode that decays from a face within 0.5% of the box."""
    if len(problem.unknowns) > 1 or problem.evolution:
        return ()
    box, layers = problem.axes, []
    for d, side in product(range(len(box)), (0, 1)):
        slopes = [partial(problem.equations[0].expanded, pure(0, d, k, len(box))) for k in (2, 1, 0)]
        if problem.orders[0][d] != 2 or box[d].periodic or any(slope.has_field for slope in slopes):
            continue
        point = sample_face(box, {d: box[d].end(side) + 0.05 * box[d].length * (1 - 2 * side)}, 1)
        coefficients = np.nan_to_num(evaluate(slopes, point)[0], posinf=0, neginf=0)
        coefficients[np.abs(coefficients) < 1e-100 * np.abs(coefficients).max()] = 0
        rate = max(np.roots(coefficients).real * (2 * side - 1), default=0)
        if 200 < rate * box[d].length < 1e9:
            point[0, d] = box[d].end(side)
            layers.append(Feature(tuple(point[0]), tuple(2 / rate if j == d else np.inf for j in range(len(box)))))
    return tuple(layers)

"""Integration over shapes and their parts, with points that lie inside them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from pdebench.geometry.box import space_axes
from pdebench.geometry.curves import velocity
from pdebench.geometry.levels import TOUCH, Levels, levels_in
from pdebench.geometry.outline import outline
from pdebench.geometry.parts import Part
from pdebench.geometry.points import quasi_random
from pdebench.geometry.roots import crossings, segments
from pdebench.geometry.shape import Shape
from pdebench.symbolic.expression import Expr, coord
from pdebench.symbolic.program import Array

Rule = tuple[Array, Array]
"""Points, and weights that sum to the measure."""

_LINE_SAMPLES = 33  # at which a line is searched for levels
_LEAST_NODES = 4


@cache
def gauss(n: int) -> Rule:
    """On [0, 1], in the variable u of x = sin²(πu/2): a square root at either end, as at a tangent, is then smooth."""
    u, weights = np.polynomial.legendre.leggauss(n)
    return np.sin(np.pi / 4 * (u + 1)) ** 2, weights * np.pi / 4 * np.sin(np.pi / 2 * (u + 1))


def along(shape: Shape, points: Array, d: int, n: int, data: Sequence[Expr] = ()) -> tuple[Array, Array, Any]:
    """On the line along axis d through each point: n nodes on each chord of the region between switches of the data.

    Returns the nodes, their weights, and the number of the point whose line each lies on.
    """
    axis, starts, stops = shape.box[d], points.copy(), points.copy()
    starts[:, d], stops[:, d] = axis.lo, axis.hi
    paths, count = segments(starts, stops), len(points)
    cutting = [z for z in dict.fromkeys([*shape.levels.formulas, *levels_in(data, shape.box)]) if z.depends_on(d)]
    cutting += [coord(d) - x for x in (axis.lo, *axis.breaks, axis.hi)]
    line, _, s = crossings(Levels(cutting, shape.box), paths, count, _LINE_SAMPLES)
    order = np.lexsort([s, line])
    line, s = line[order], s[order]
    is_chord = (line[1:] == line[:-1]) & (np.diff(s) > TOUCH / 100)
    line, start, width = line[1:][is_chord], s[:-1][is_chord], np.diff(s)[is_chord]
    kept = shape.contains(paths(line, start + width / 2))
    (nodes, weights), line = gauss(n), np.repeat(line[kept], n)
    s = (start[kept, None] + width[kept, None] * nodes).ravel()
    return paths(line, s), np.outer(width[kept] * axis.length, weights).ravel(), line


@lru_cache(maxsize=8)
def _strips(shape: Shape, data: tuple[Expr, ...]) -> Array:
    """The positions on the plane's first axis between which the chords along the second vary smoothly."""
    d, found = shape.space[0], []
    for arc in outline(shape, data=data).arcs:
        found += arc.ends[:, d].tolist()
        if not arc.is_straight:
            slope = Levels([arc.normal[shape.space[1]]], shape.box)
            turns = crossings(slope, lambda path, s, arc=arc: arc.at(s), 1, 8 * _LINE_SAMPLES).s  # type: ignore[misc]
            found += arc.at(turns)[:, d].tolist()
    x = np.sort(found)
    return np.asarray(x[np.append(True, np.diff(x) > TOUCH * shape.box[d].length)])


def over_space(shape: Shape, n: int, data: Sequence[Expr] = ()) -> Rule:
    """At the lower end of time, with n nodes across each smooth piece. Beyond the plane, lines are quasi-random."""
    space, (lo, hi) = shape.space, shape.corners
    if len(space) == 2:
        edges, (nodes, shares) = _strips(shape, tuple(data)), gauss(n)
        weights = np.outer(np.diff(edges), shares).ravel()
        points = np.tile(lo, (len(weights), 1))
        points[:, space[0]] = (edges[:-1, None] + np.outer(np.diff(edges), nodes)).ravel()
    else:
        count = (2 * n) ** 2 if len(space) > 1 else 1
        points, weights = np.tile(lo, (count, 1)), np.full(count, (hi - lo)[space[:-1]].prod() / count)
        points[:, space] += (hi - lo)[space] * quasi_random(count, len(space), seed=n)
    nodes, chords, line = along(shape, points, space[-1], n, data)
    return nodes, chords * weights[line]


def over_region(shape: Shape, budget: int) -> Rule:
    """Over space and time, with roughly `budget` points."""
    n = max(_LEAST_NODES, round((budget / 4) ** (1 / min(len(shape.box), 4))))
    points, weights = over_space(shape, min(n, budget // 200 + _LEAST_NODES))
    for d in set(range(len(shape.box))) - set(space_axes(shape.box)):
        (nodes, shares), axis = gauss(n), shape.box[d]
        points, weights = np.repeat(points, n, axis=0), np.outer(weights, shares * axis.length).ravel()
        points[:, d] = np.resize(axis.lo + axis.length * nodes, len(points))
    return points, weights


def over_part(part: Part, n: int) -> Rule:
    """At the lower end of time."""
    if not part.curves:
        points, weights = part.cut_by_lines((4 * n) ** 2, seed=n)
        for d in set(range(points.shape[1])) - set(part.shape.space):
            points[:, d], weights = part.shape.box[d].lo, weights / part.shape.box[d].length
        return points, weights
    nodes, shares = gauss(n)
    speeds = [np.linalg.norm(velocity(curve, nodes), axis=1) * shares for curve in part.curves]
    return np.concatenate([curve.at(nodes) for curve in part.curves]), np.concatenate(speeds)

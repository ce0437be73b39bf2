"""Integration over shapes and their parts, with points that lie inside them.

A region is integrated along lines, the lines across a plane, and the planes across space. Each of these integrands is
smooth between the positions at which levels meet or turn (Saye, 2015), and takes a Gauss rule there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from pdebench.geometry.box import Box
from pdebench.geometry.curves import Curve, Guided, velocity
from pdebench.geometry.events import events
from pdebench.geometry.levels import TOUCH, Levels, levels_in
from pdebench.geometry.outline import outline
from pdebench.geometry.parts import Part
from pdebench.geometry.points import quasi_random
from pdebench.geometry.roots import crossings, segments
from pdebench.geometry.shape import Shape
from pdebench.symbolic.expression import Expr, coord, step
from pdebench.symbolic.intervals import Bounds
from pdebench.symbolic.program import Array

Rule = tuple[Array, Array]
"""Points, and weights that sum to the measure."""

_LINE_SAMPLES = 33  # at which a line is searched for levels
_LEAST_NODES = 3
_DEGREES_A_PANEL = 6  # of a traced curve's guide, whose degree tells how much it winds
_MOST_LEVELS = 24  # in space: more would meet in too many points, and lines are then spread quasi-randomly


@cache
def gauss(n: int, roots: bool) -> Rule:
    """On [0, 1]. With `roots`, in the variable u of x = sin²(πu/2), in which a square root at either end is smooth."""
    u, weights = np.polynomial.legendre.leggauss(n)
    if not roots:
        return (u + 1) / 2, weights / 2
    weights = weights * np.sin(np.pi / 2 * (u + 1))
    return np.sin(np.pi / 4 * (u + 1)) ** 2, weights / weights.sum()


def _between(line: Any, s: Array) -> tuple[Any, Array, Array]:
    """From cuts of several lines, to the pieces between them: each one's line, start and width."""
    order = np.lexsort([s, line])
    line, s = line[order], s[order]
    is_last = np.diff(line, append=-1) != 0
    distinct = (np.diff(line, prepend=-1) != 0) | (np.diff(s, prepend=0) > TOUCH)
    end = s[is_last][is_last.cumsum() - is_last]  # cuts that coincide become the first of them, or the line's end
    s = np.where(end - s <= TOUCH, end, s)
    line, s = line[distinct], s[distinct]
    is_piece = (line[1:] == line[:-1]) & (np.diff(s) > 0)
    return line[1:][is_piece], s[:-1][is_piece], np.diff(s)[is_piece]


def _gauss_on(line: Any, start: Array, width: Array, n: int, roots: bool = True) -> tuple[Any, Array, Array]:
    nodes, weights = gauss(n, roots)
    return np.repeat(line, n), (start[:, None] + width[:, None] * nodes).ravel(), np.outer(width, weights).ravel()


def _cutting(shape: Shape, data: Sequence[Expr]) -> list[Expr]:
    """The levels of the shape, of the data and of the box's breakpoints."""
    breaks = [coord(d) - x for d, axis in enumerate(shape.box) for x in axis.breaks]
    return list(dict.fromkeys([*shape.levels.formulas, *levels_in(data, shape.box), *breaks]))


def along(
    shape: Shape, points: Array, d: int, n: int, data: Sequence[Expr] = (), roots: bool = False
) -> tuple[Array, Array, Any]:
    """On the line along axis d through each point: n nodes on each chord of the region between switches of the data.

    Returns the nodes, their weights, and the number of the point whose line each lies on.
    """
    axis, starts, stops = shape.box[d], points.copy(), points.copy()
    starts[:, d], stops[:, d] = axis.lo, axis.hi
    paths = segments(starts, stops)
    cutting = [z for z in _cutting(shape, data) if z.depends_on(d)] + [coord(d) - axis.lo, coord(d) - axis.hi]
    line, _, s = crossings(Levels(cutting, shape.box), paths, len(points), _LINE_SAMPLES)
    line, start, width = _between(line, s)
    kept = shape.contains(paths(line, start + width / 2))
    line, s, weights = _gauss_on(line[kept], start[kept], width[kept], n, roots)
    return paths(line, s), weights * axis.length, line


def _on_curves(curves: Sequence[Curve], levels: Levels, n: int) -> Rule:
    """By arc length, between the levels that cross them."""
    points, weights = [], []
    for curve in curves:
        s = np.append(crossings(levels, _as_paths(curve), 1, 4 * _LINE_SAMPLES).s, _panels(curve))
        _, s, shares = _gauss_on(*_between(np.zeros(len(s)), s), n)
        points.append(curve.at(s))
        weights.append(shares * np.linalg.norm(velocity(curve, s), axis=1))
    return np.concatenate(points), np.concatenate(weights)


def _panels(curve: Curve) -> Array:
    return np.linspace(0, 1, 2 + (len(curve.coefficients) // _DEGREES_A_PANEL if isinstance(curve, Guided) else 0))


def _as_paths(curve: Curve) -> Any:
    return lambda path, s: curve.at(s)


@lru_cache(maxsize=8)
def _strips(shape: Shape, data: tuple[Expr, ...]) -> Array:
    """The positions on the plane's first axis between which the chords along the second vary smoothly."""
    d, found = shape.space[0], list(shape.box[shape.space[0]].breaks)
    across = Levels([coord(shape.space[1]) - x for x in shape.box[shape.space[1]].breaks], shape.box)
    for arc in outline(shape, data=data).arcs:
        turning = [] if arc.is_straight else [arc.normal[shape.space[1]]]
        turns = crossings(Levels([*turning, *across.formulas], shape.box), _as_paths(arc.curve), 1, 8 * _LINE_SAMPLES)
        found += arc.at(np.append(turns.s, _panels(arc.curve)))[:, d].tolist()
    return np.array(found)


def _lines(shape: Shape, levels: Sequence[Expr], last: int, n: int) -> Rule:
    """A point of each line along axis `last`, with the share of the cross-section that it stands for."""
    (lo, hi), across = shape.corners, [d for d in shape.space if d != last]
    points, weights = lo[None].copy(), np.ones(1)
    is_tensor = all(z.axes.bit_count() == 1 for z in levels)
    if len(across) > 2 + is_tensor or (len(levels) > _MOST_LEVELS and not is_tensor):
        points = np.tile(lo, ((4 * n) ** 2, 1))
        points[:, across] += (hi - lo)[across] * quasi_random(len(points), len(across), seed=n)
        return points, np.full(len(points), (hi - lo)[across].prod() / len(points))
    for k, d in enumerate(across):
        if is_tensor:
            points, shares, line = along(Shape(shape.box), points, d, n, list(map(step, levels)))
        else:
            line, s = events(levels, shape.box, points, d, [*across[k + 1 :], last])
            line, s, shares = _gauss_on(*_between(line, s), n)
            points, shares = points[line], shares * shape.box[d].length
            points[:, d] = shape.box[d].lo + s * shape.box[d].length
        weights = weights[line] * shares
    return points, weights


def over_space(shape: Shape, n: int, data: Sequence[Expr] = ()) -> Rule:
    """At the lower end of time, with n nodes across each smooth piece; in three dimensions, with half as many."""
    space = shape.space
    if len(space) == 2:
        edges = _strips(shape, tuple(data))
        _, x, weights = _gauss_on(*_between(np.zeros(len(edges)), edges / shape.box[space[0]].length), n)
        points, weights = np.tile(shape.corners[0], (len(x), 1)), weights * shape.box[space[0]].length
        points[:, space[0]] = x * shape.box[space[0]].length
    else:
        n = max(_LEAST_NODES, n // 2) if len(space) > 2 else n
        points, weights = _lines(shape, _cutting(shape, data), space[-1], n)
    nodes, chords, line = along(shape, points, space[-1], n, data)
    return nodes, chords * weights[line]


def over_region(shape: Shape, budget: int) -> Rule:
    """Over space and time, with roughly `budget` points."""
    n = max(_LEAST_NODES, round((budget / 4) ** (1 / min(len(shape.box), 4))))
    points, weights = over_space(shape, min(n, budget // 200 + _LEAST_NODES))
    for d in (d for d, axis in enumerate(shape.box) if axis.is_time):
        points, shares, line = along(Shape(shape.box), points, d, n)
        weights = weights[line] * shares
    return points, weights


def over_part(part: Part, n: int, box: Box) -> Rule:
    """At the lower end of time. The box's breakpoints cut it too."""
    shape = replace(part.shape, box=box, window=None)
    levels = _cutting(shape, part.selectors)
    least, most = Bounds(levels)(part.window[:1], part.window[1:])[..., 0].T
    levels = [z for z, reaches in zip(levels, (least <= 0) & (most >= 0), strict=True) if reaches]
    if part.curves:
        return _on_curves(part.curves, Levels(levels, box), n)
    # Lines along axis d take the share n_d² of the area, which vanishes where they graze it. A plane needs one axis.
    normals, found = np.abs(part.normals(part.seen)), []
    is_flat = all(n.op == "const" for n in part.normal)
    for d in [int(normals[0].argmax())] if is_flat else [d for d in shape.space if part.level.depends_on(d)]:
        starts, weights = _lines(shape, levels, d, max(_LEAST_NODES, n // 2))
        stops = starts.copy()
        starts[:, d], stops[:, d] = part.window[:, d]
        paths = segments(starts, stops)
        line, _, s = crossings(Levels([part.level], box), paths, len(starts), _LINE_SAMPLES)
        points = paths(line, s)
        kept, slant = part.holds(points), np.abs(part.normals(points)[:, d])
        found.append((points[kept], (weights[line] * (1 / slant if is_flat else slant))[kept]))
    points, weights = map(np.concatenate, zip(*found, strict=True))
    return points, weights


def turning_points(shape: Shape, d: int, data: Sequence[Expr] = ()) -> Array:
    """The positions on axis d between which the cross-sections of a plane or a solid vary smoothly."""
    axis, others = shape.box[d], [k for k in shape.space if k != d]
    if len(others) not in (1, 2):
        return np.zeros(0)
    return axis.lo + axis.length * np.unique(events(_cutting(shape, data), shape.box, shape.corners[:1], d, others)[1])

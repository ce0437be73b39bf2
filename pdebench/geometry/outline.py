"""The outline of a plane region: its boundary and interfaces as smooth arcs, and the corners between them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pdebench.geometry.box import Face
from pdebench.geometry.curves import Curve, Ellipse, Segment, curves_of, velocity
from pdebench.geometry.levels import TOUCH, Levels, frozen, levels_in, unit_normal
from pdebench.geometry.roots import crossings
from pdebench.geometry.selection import either_side, selected
from pdebench.geometry.shape import Shape
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.geometry.parts import Part

SAME_VERTEX = 20 * TOUCH
"""Of the box: ends of arcs that are closer than this meet."""

_SAMPLES = {True: 49, False: 513}  # along a curve: where all levels are conics, which turn twice at most, and else
_CHUNK = 2**16  # samples of levels that are held at once
_LOOK_AT = 0.4567  # the share of a stretch at which it is classed: symmetry puts special points in the middle
_CHORD = 1e-3  # of the shortest arc at a vertex: chords this long tell the order of arcs that are tangent there


@dataclass(frozen=True, eq=False)
class Arc:
    """A smooth stretch along which nothing changes. A boundary arc has the region on its left."""

    curve: Curve
    level: Expr  # 0 on the arc, and negative on its left
    is_interface: bool  # the region lies on both sides, and the equations' data switch across it
    selected: tuple[bool, ...] = ()  # by selector
    part: Part | Face | None = None  # of the boundary: `problem.conditions_on(arc.part)` hold on the arc

    def at(self, s: Array) -> Array:
        """Points of shape (n, axes) for s in [0, 1]: analytic in s, and on the level to round-off."""
        return self.curve.at(np.asarray(s, float))

    def velocity(self, s: Array) -> Array:
        return velocity(self.curve, np.asarray(s, float))

    @cached_property
    def ends(self) -> Array:
        return self.at(np.array([0.0, 1.0]))

    @property
    def is_straight(self) -> bool:
        return isinstance(self.curve, Segment)

    @property
    def normal(self) -> list[Expr]:
        """The unit normal to the right, which is outward on the boundary: a formula for each coordinate."""
        return unit_normal(self.level, self.ends.shape[1])


class Corner(NamedTuple):
    """A wedge of the region at a point where arcs end. It opens anticlockwise from `first` to `second`."""

    point: Array
    angle: float  # from 0 at a cusp, through π where only the conditions change, to 2π
    first: int  # the arc's number. On the boundary this one starts at the point,
    second: int  # and this one ends there.
    direction: float  # the polar angle at which `first` leaves the point


class Outline(NamedTuple):
    arcs: list[Arc]  # one that closes on itself, such as a whole circle, has no corner
    corners: list[Corner]


class _Stretch(NamedTuple):
    start: float
    stop: float
    ends: Array
    kind: Hashable  # None off the outline; stretches of one kind may be joined
    arc: Arc  # on the whole curve, which may run the wrong way


def outline(shape: Shape, rules: Sequence[tuple[Expr, Expr]] = (), data: Sequence[Expr] = ()) -> Outline:
    """Each rule is a selector with the formula that holds on it. Where one of the `data` switches is an interface."""
    box = shape.box
    own = list(dict.fromkeys([*shape.levels.formulas, *levels_in(data, box)]))
    levels = Levels(list(dict.fromkeys([*own, *levels_in((f for rule in rules for f in rule), box)])), box)
    curves = [(k, curve) for k, z in enumerate(levels.formulas) for curve in curves_of(z, box)]
    samples = _SAMPLES[all(isinstance(curve, Segment | Ellipse) for _, curve in curves)]
    curves = [(k, curve) for k, curve in curves if k < len(own)]
    met = _crossings([curve for _, curve in curves], levels, samples)
    cuts = [_cuts(curve, s, levels.lengths) for (_, curve), s in zip(curves, met, strict=True)]
    classified = _Classifier(shape, levels, rules, data)(curves, cuts)
    by_curve = [(curve, list(islice(classified, len(s) - 1))) for (_, curve), s in zip(curves, cuts, strict=True)]
    ends = [(id(c), end) for c, stretches in by_curve for s in stretches if s.kind for end in s.ends]
    found = []
    for curve, stretches in by_curve:
        junctions = np.reshape([end for owner, end in ends if owner != id(curve)], (-1, len(box)))
        found += [_arc(joined, levels, shape.space) for joined in _joined(stretches, curve, junctions, levels.lengths)]
    return Outline(found, list(_corners(found, shape)))


def _crossings(curves: Sequence[Curve], levels: Levels, samples: int) -> Iterator[Array]:
    """For each curve, the positions at which other levels meet it. Many are searched at once, to spare calls."""
    size = max(1, _CHUNK // (samples * len(levels)))
    for some in (curves[start : start + size] for start in range(0, len(curves), size)):
        path, _, s = crossings(levels, partial(_along, some, len(levels.box)), len(some), samples)
        yield from (s[path == k] for k in range(len(some)))


def _along(curves: Sequence[Curve], dimension: int, path: Array, s: Array) -> Array:
    points = np.empty((len(s), dimension))
    for k in set(path.tolist()):
        points[path == k] = curves[k].at(s[path == k])
    return points


def _cuts(curve: Curve, s: Array, lengths: Array) -> Array:
    """Those positions without repeats, and with the curve's ends. A closed one starts at the first."""
    s = np.sort(s % 1 if curve.closed else np.append(s, [0.0, 1.0]))
    if curve.closed:
        s = np.append(s, s[0] + 1) if len(s) else np.array([0.0, 1.0])
    middles = curve.at((s[1:] + s[:-1]) / 2)
    is_long = np.abs((middles - curve.at(s[:-1])) / lengths).max(axis=1) > TOUCH
    starts = s[:-1][is_long]
    return np.append(starts, starts[:1] + 1 if curve.closed else 1.0)


@dataclass(frozen=True)
class _Classifier:
    shape: Shape
    levels: Levels
    rules: Sequence[tuple[Expr, Expr]]
    data: Sequence[Expr]

    def __call__(self, curves: Sequence[tuple[int, Curve]], cuts: Sequence[Array]) -> Iterator[_Stretch]:
        """For each curve, with its level's number, in turn. Where levels coincide, the first has the stretch."""
        box, points, spans = self.shape.box, [], []
        for (k, curve), own in zip(curves, cuts, strict=True):
            points.append(curve.at(own[:-1] + _LOOK_AT * np.diff(own)))
            ends = curve.at(own)
            spans += [(k, curve, own[i : i + 2], ends[i : i + 2]) for i in range(len(own) - 1)]
        below, above = either_side(self.levels, np.concatenate(points), [k for k, *_ in spans])
        is_crossed = (self.levels.values(below) > 0) != (self.levels.values(above) > 0)
        in_below, in_above = self.shape.inside(below), self.shape.inside(above)
        chosen = selected([selector for selector, _ in self.rules], below, above)
        for i, (k, curve, (start, stop), ends) in enumerate(spans):
            level, is_first = self.levels.formulas[k], not is_crossed[i, :k].any()
            kind, arc = None, Arc(curve, level, True)
            if is_first and in_below[i] != in_above[i]:
                inner = below[i] if in_below[i] else above[i]
                arc = Arc(curve, level if in_below[i] else -level, False, tuple(chosen[i].tolist()))
                holding = [formula for (_, formula), holds in zip(self.rules, chosen[i], strict=True) if holds]
                kind = (arc.level, arc.selected, *(frozen(formula, inner, box) for formula in holding))
            elif is_first and in_below[i]:
                left, right = (tuple(frozen(f, side[i], box) for f in self.data) for side in (below, above))
                kind = (left, right) if left != right else None
            yield _Stretch(start, stop, ends, kind, arc)


def _joined(stretches: list[_Stretch], curve: Curve, junctions: Array, lengths: Array) -> list[_Stretch]:
    """Neighbours of one kind become one, unless an arc of another curve ends between them."""

    def continues(before: _Stretch, after: _Stretch) -> bool:
        is_met = (np.abs(junctions - after.ends[0]) < SAME_VERTEX * lengths).all(axis=1).any()
        return before.kind == after.kind and not is_met

    joined = stretches[:1]
    for stretch in stretches[1:]:
        if continues(joined[-1], stretch):
            joined[-1] = joined[-1]._replace(stop=stretch.stop)
        else:
            joined.append(stretch)
    if curve.closed and len(joined) > 1 and continues(joined[-1], joined[0]):
        joined[-1] = joined[-1]._replace(stop=joined.pop(0).stop + 1)
    return [stretch for stretch in joined if stretch.kind]


def _arc(stretch: _Stretch, levels: Levels, space: list[int]) -> Arc:
    """Turned so that its level is negative on the left."""
    arc, middle = stretch.arc, np.array([(stretch.start + stretch.stop) / 2])
    (dx, dy), point = velocity(arc.curve, middle)[0, space], arc.at(middle)
    gx, gy = Levels([arc.level], levels.box).gradients(point)[0, 0, space]
    ends = (stretch.start, stretch.stop) if gx * dy - gy * dx > 0 else (stretch.stop, stretch.start)
    return replace(arc, curve=arc.curve.between(*ends))


def vertices(arcs: Sequence[Arc], lengths: Array) -> list[list[tuple[int, int]]]:
    """For each point at which arcs end: their numbers, each with 0 for its start or 1 for its end."""
    ends = np.reshape([arc.ends for arc in arcs], (-1, len(lengths))) / lengths
    labels = [int((np.abs(ends - end).max(axis=1) < SAME_VERTEX).argmax()) for end in ends]
    order = sorted(range(len(ends)), key=labels.__getitem__)
    return [[divmod(i, 2) for i in group] for _, group in groupby(order, labels.__getitem__)]


def _corners(arcs: Sequence[Arc], shape: Shape) -> Iterator[Corner]:
    for rays in vertices(arcs, shape.levels.lengths):
        if len(rays) == 2 and rays[0][0] == rays[1][0]:
            continue
        point = arcs[rays[0][0]].ends[rays[0][1]]
        tangents = [(1 - 2 * end) * arcs[i].velocity(np.array([end]))[0, shape.space] @ [1, 1j] for i, end in rays]
        reach = _CHORD * min(map(abs, tangents))
        chords = [
            (arcs[i].at(np.array([abs(end - reach / abs(tangent))]))[0] - arcs[i].ends[end])[shape.space] @ [1, 1j]
            for (i, end), tangent in zip(rays, tangents, strict=True)
        ]
        order = np.argsort(np.angle(chords)).tolist()
        for a, b in zip(order, [*order[1:], order[0]], strict=True):
            if rays[a][1] == 0 or arcs[rays[a][0]].is_interface:
                rough = np.angle(chords[b] / chords[a]) % (2 * np.pi)
                angle = rough + np.angle(tangents[b] / tangents[a] * np.exp(-1j * rough))
                yield Corner(point, max(float(angle), 0.0), rays[a][0], rays[b][0], float(np.angle(tangents[a])))

"""The zeros of a level in the plane, as curves s ↦ point: lines and ellipses in closed form, and others traced."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.polynomial import chebyshev

from pdebench.errors import ProblemError
from pdebench.geometry.box import Box, from_unit, in_words, lengths, sample, space_axes
from pdebench.geometry.levels import Levels, is_quadric
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, evaluate

_GRID = 400  # lines each way on which a curve is traced
_MARGIN = 0.02  # of the box: tracing reaches past it, so that a curve which touches a face stays whole
_SEEDS, _SEED_LINES = 256, 40  # Newton's starts toward loops too small for that grid, and the lines across each
_DEGREES = (1, 2, 4, 8, 16, 32, 64, 128, 256)  # of the polynomials that are tried as a guide along a traced curve
_GUIDED = 0.01  # radians: a guide whose direction is this close to the curve's projects onto it smoothly
_FIT_POINTS = 600
_PARALLEL = 0.9  # the cosine between all normals of a loop that never turns: the grid has cut it out of a thin strip
_MOST_SLIVERS = 8  # such loops; a few may lie in the tips of cusps
_HUGE = 1e4  # boxes across: a larger ellipse would lose digits to its far centre, and is traced
_NUDGE = 1e-4  # of s, for a tangent by central differences of order 4


class Curve(Protocol):
    @property
    def closed(self) -> bool:
        """If so, s has period 1."""

    def at(self, s: Array) -> Array:
        """Points of shape (n, axes), on the level to round-off. Time, if there is one, is at its lower end."""

    def between(self, start: float, stop: float) -> Curve:
        """This stretch, either way round, with s in [0, 1] again and analytic in it."""


def velocity(curve: Curve, s: Array) -> Array:
    """d point / ds."""
    if isinstance(curve, Segment | Ellipse):
        return curve.velocity(s)
    h = min(_NUDGE, len(curve.coefficients) ** -2.0 / 10) if isinstance(curve, Guided) else _NUDGE  # Markov's bound
    near, far = (curve.at(s + k * h) - curve.at(s - k * h) for k in (1, 2))
    return np.asarray((8 * near - far) / (12 * h))


@dataclass(frozen=True, eq=False)
class Segment:
    start: Array
    stop: Array
    closed = False

    def at(self, s: Array) -> Array:
        return np.asarray(self.start + np.multiply.outer(s, self.stop - self.start))

    def velocity(self, s: Array) -> Array:
        return np.tile(self.stop - self.start, (len(s), 1))

    def between(self, start: float, stop: float) -> Segment:
        return Segment(*self.at(np.array([start, stop])))


@dataclass(frozen=True, eq=False)
class Ellipse:
    """centre + (cos θ, sin θ) @ radii, for θ from `angle` to `angle + sweep`."""

    centre: Array
    radii: Array
    angle: float = 0.0
    sweep: float = 2 * np.pi

    @property
    def closed(self) -> bool:
        return abs(self.sweep) >= 2 * np.pi

    def at(self, s: Array) -> Array:
        theta = self.angle + self.sweep * s
        return np.asarray(self.centre + np.stack([np.cos(theta), np.sin(theta)], axis=-1) @ self.radii)

    def velocity(self, s: Array) -> Array:
        theta = self.angle + self.sweep * s
        return np.asarray(self.sweep * np.stack([-np.sin(theta), np.cos(theta)], axis=-1) @ self.radii)

    def between(self, start: float, stop: float) -> Ellipse:
        return Ellipse(self.centre, self.radii, self.angle + self.sweep * start, self.sweep * (stop - start))


@dataclass(frozen=True, eq=False)
class Guided:
    """The feet on a level of a polynomial that runs close beside it. Newton's limit is analytic, as its start is."""

    level: Levels
    coefficients: Array  # Chebyshev's, on [0, 1]
    closed: bool = False

    def at(self, s: Array) -> Array:
        return self.level.onto(np.asarray(chebyshev.chebval(2 * s - 1, self.coefficients), float).T)

    def between(self, start: float, stop: float) -> Guided:
        return _guided(self, self.level, start, stop)


@dataclass(frozen=True, eq=False)
class _Traced:
    """The feet on a level of a polygon's points, by its length."""

    level: Levels
    vertices: Array
    closed: bool

    def at(self, s: Array) -> Array:
        along = _by_length(self.vertices)
        s = s % 1 if self.closed else s
        return self.level.onto(np.array([np.interp(s, along, x) for x in self.vertices.T]).T)

    def between(self, start: float, stop: float) -> Guided:
        return _guided(self, self.level, start, stop)


def _by_length(points: Array) -> Array:
    along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    return np.asarray(along / along[-1])


def _guided(curve: Curve, level: Levels, start: float, stop: float) -> Guided:
    """By the polynomial of least degree that has the stretch's ends and follows its direction."""
    points = curve.at(start + (stop - start) * np.sin(np.linspace(0, np.pi / 2, _FIT_POINTS)) ** 2)
    x, normals = 2 * _by_length(points) - 1, level.linearised(points)[1][:, 0]
    for degree in _DEGREES:
        coefficients = chebyshev.chebfit(x, points - points[0], degree, full=True)[0]  # so, a poor fit does not warn
        first, last = points[[0, -1]] - chebyshev.chebval([-1, 1], coefficients).T
        coefficients[:2] += (last + first) / 2, (last - first) / 2
        directions = chebyshev.chebval(x, chebyshev.chebder(coefficients)).T / level.lengths
        # Strictly less: a loop's guide of degree 1 is a point, which has no direction.
        if (np.abs((directions * normals).sum(axis=1)) < _GUIDED * np.linalg.norm(directions, axis=1)).all():
            return Guided(level, coefficients, curve.closed and abs(stop - start) == 1)
    raise ProblemError(
        "A curve of the outline has a corner, or bends too sharply to be meshed.",
        "Build the shape from smooth inequalities, joined by 'and' and 'or'.",
    )


def curves_of(formula: Expr, box: Box) -> list[Curve]:
    """They cover the formula's zeros in the box, and may reach beyond it."""
    space, middle = space_axes(box), from_unit(box, np.array([0.5 * a.is_space for a in box]))
    gradient = [differentiate(formula, d) for d in space]
    if not is_quadric(formula, len(box)):
        return _traced(Levels([formula], box))
    hessian = [differentiate(g, d) for g in gradient for d in space]
    frame = np.diag(lengths(box))[space]  # from the unit square to points
    value, *slopes = evaluate([formula, *gradient], middle[None])[0]
    g, h = frame[:, space] @ slopes, frame[:, space] @ np.reshape([h.value for h in hessian], (2, 2)) @ frame[:, space]
    if not h.any():
        return [_line(middle, frame, value, g)] if g.any() else []
    curvatures, directions = np.linalg.eigh(h)
    if curvatures.prod() > 0:
        centre = middle - np.linalg.solve(h, g) @ frame
        squares = -2 * evaluate([formula], centre[None])[0, 0] / curvatures
        if squares.max() < _HUGE**2:
            return [Ellipse(centre, np.sqrt(squares)[:, None] * directions.T @ frame)] if squares.min() > 0 else []
    return _traced(Levels([formula], box))


def _line(middle: Array, frame: Array, value: float, gradient: Array) -> Segment:
    foot, direction = -value * gradient / (gradient @ gradient), gradient[::-1] * [-1, 1] / np.linalg.norm(gradient)
    return Segment(middle + (foot - direction) @ frame, middle + (foot + direction) @ frame)


def _traced(level: Levels) -> list[Curve]:
    from contourpy import contour_generator  # only curves without a closed form need it

    box, space = level.box, space_axes(level.box)
    feet = level.onto(sample(box, _SEEDS))
    feet = feet[np.abs(level.linearised(feet)[0][:, 0]) < 1 / _GRID**2]
    x, y = (_grid_line(box[d].lo, box[d].hi, feet[:, d]) for d in space)
    points = np.tile([a.lo for a in box], (len(y), len(x), 1))
    points[..., space[0]], points[..., space[1]] = np.meshgrid(x, y)
    values = level.values(points.reshape(-1, len(box))).reshape(len(y), len(x))
    curves: list[Curve] = []
    slivers = 0
    for line in contour_generator(x, y, values, line_type="Separate").lines(0.0):
        vertices = np.tile(points[0, 0], (len(line), 1))
        vertices[:, space] = line
        moved = np.abs((level.onto(vertices) - vertices) / level.lengths).max(axis=1)
        distances, normals = (part[:, 0] for part in level.linearised(vertices))
        is_zero = (moved < 1 / _GRID) & (np.abs(distances) < 1 / _GRID)  # and not a pole
        slivers += bool(np.array_equal(vertices[0], vertices[-1]) and np.abs(normals @ normals[0]).min() > _PARALLEL)
        if slivers > _MOST_SLIVERS:
            raise ProblemError(
                f"The shape is too thin to mesh near {in_words(box, vertices[0])}: a strip is narrower than "
                f"1/{_GRID} of the domain.",
                "Widen it, or write its two sides as separate inequalities.",
            )
        for run in np.split(np.arange(len(line)), np.flatnonzero(np.diff(is_zero)) + 1):
            if is_zero[run[0]] and np.ptp(vertices[run], axis=0).any():
                curves.append(_Traced(level, vertices[run], bool((vertices[run[0]] == vertices[run[-1]]).all())))
    return curves


def _grid_line(lo: float, hi: float, feet: Array) -> Array:
    """Even, with more positions across each small cluster of zeros."""
    width, feet = (hi - lo) / _GRID, np.sort(feet[(feet > lo) & (feet < hi)])
    margin = np.linspace(0, _MARGIN * (hi - lo), round(_MARGIN * _GRID) + 1)
    lines = [np.linspace(lo, hi, _GRID), lo - margin, hi + margin]
    for cluster in np.split(feet, np.flatnonzero(np.diff(feet) > _SEED_LINES * width) + 1):
        if len(cluster) > 1 and (hi - lo) * 1e-8 < (size := np.ptp(cluster)) < _SEED_LINES * width:
            lines.append(np.linspace(cluster[0] - size / 2, cluster[-1] + size / 2, 2 * _SEED_LINES))
    return np.unique(np.concatenate(lines))

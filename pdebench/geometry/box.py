"""A box, with its interior, its faces and the seams across it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from pdebench.geometry.coordinates import END_SLACK, Coordinate, just_inside, switch_gap
from pdebench.geometry.points import quasi_random, tensor
from pdebench.geometry.regions import Flags, Region, Sample
from pdebench.symbolic.expression import Expr, const, coord, substitute, walk
from pdebench.symbolic.program import Array

Box = Sequence[Coordinate]

_SEAM_GAP = 1e-13  # of the length: the least distance from a seam at which a side's values are taken
_DIGITS = 4  # of the box's size, to which a message names a position
_GAUSS_POINTS = 20_000  # in all: enough for smooth data in up to five dimensions


def lengths(box: Box) -> Array:
    return np.array([a.length for a in box])


def space_axes(box: Box) -> list[int]:
    return [d for d, axis in enumerate(box) if axis.is_space]


def in_words(box: Box, point: Array) -> str:
    """A point of space, for a message."""
    digits = [_DIGITS - int(np.log10(axis.length) // 1) for axis in box]
    return ", ".join(f"{box[d].name} = {round(point[d], digits[d]) + 0:.10g}" for d in space_axes(box))


def from_unit(box: Box, unit: Array) -> Array:
    """Map points of [0, 1]^n to the box, ends exactly onto ends."""
    return np.asarray([a.lo for a in box] * (1 - unit) + [a.hi for a in box] * unit)


def to_unit(box: Box, points: Array) -> Array:
    return np.asarray((points - [a.lo for a in box]) / lengths(box))


def sample(box: Box, count: int, seed: int = 0) -> Array:
    return from_unit(box, quasi_random(count, len(box), seed))


def sample_face(box: Box, fixed: Mapping[int, float], count: int, seed: int = 0) -> Array:
    """Points of the face, edge or corner on which the given axes have the given positions."""
    points = sample(box, count if len(fixed) < len(box) else 1, seed)
    points[:, list(fixed)] = list(fixed.values())
    return points


@dataclass(frozen=True)
class Interior:
    box: Box = field(compare=False)

    def sample(self, count: int, seed: int = 0) -> Sample:
        points = sample(self.box, count, seed)
        return Sample(points, np.zeros_like(points), np.full(count, lengths(self.box).prod() / count))

    def project(self, points: Array) -> Array:
        return np.asarray(np.clip(points, [a.lo for a in self.box], [a.hi for a in self.box]))

    def contains(self, points: Array) -> Flags:
        return np.asarray((np.abs(to_unit(self.box, points) - 0.5) <= 0.5 + END_SLACK).all(axis=1))

    @property
    def sides(self) -> Sequence[tuple[float, Region]]:
        return ((1.0, self),)

    def quadrature(self, budget: int = _GAUSS_POINTS) -> tuple[Array, Array]:
        """About `budget` Gauss points between the breakpoints, and weights that sum to 1."""
        per_axis = (budget / prod(len(a.intervals) for a in self.box)) ** (1 / len(self.box))
        most = budget / 200  # on one piece: the rule's own cost grows with the square
        nodes, weights = np.polynomial.legendre.leggauss(int(np.clip(per_axis, 2, most)))
        lines = [np.concatenate([lo + (hi - lo) * (nodes + 1) / 2 for lo, hi in a.intervals]) for a in self.box]
        shares = [np.concatenate([weights * (hi - lo) / 2 / a.length for lo, hi in a.intervals]) for a in self.box]
        return tensor(lines), tensor(shares).prod(axis=1)


@dataclass(frozen=True)
class Face:
    """Where coordinate `axis` equals `position`, with the region below it (`side` 1) or above it (0).

    A face equals the same face of a smaller box, so a piece of the domain recognises its conditions.
    """

    box: Box = field(compare=False, repr=False)
    axis: int
    side: int
    position: float
    within: Region | None = field(default=None, compare=False, repr=False)  # on a shape: what is left of the face

    def sample(self, count: int, seed: int = 0) -> Sample:
        if self.within:
            points, _, weights = self.within.sample(count, seed)
            points[:, self.axis] = self.position
            weights = weights / (self.coordinate.length if self.coordinate.is_time else 1)
        else:
            points = sample_face(self.box, self.fixed, count, seed)
            weights = np.full(len(points), lengths(self.box).prod() / self.coordinate.length / len(points))
        normals = np.zeros_like(points)
        normals[:, self.axis] = self.outward
        return Sample(points, normals, weights)

    def project(self, points: Array) -> Array:
        points = self.within.project(points) if self.within else points
        return np.where(np.arange(len(self.box)) == self.axis, self.position, points)

    def contains(self, points: Array) -> Flags:
        return np.asarray((self.distance(points) <= END_SLACK) & (self.within or Interior(self.box)).contains(points))

    @property
    def sides(self) -> Sequence[tuple[float, Region]]:
        return ((1.0, self),)

    @property
    def coordinate(self) -> Coordinate:
        """The one that is constant on the face."""
        return self.box[self.axis]

    @property
    def fixed(self) -> dict[int, float]:
        """That coordinate's number, with its position."""
        return {self.axis: self.position}

    @property
    def outward(self) -> int:
        """The sign of the outward normal along that coordinate."""
        return 2 * self.side - 1

    def order(self, variable: Expr) -> int:
        """How often a derivative of an unknown is taken across the face."""
        return variable.alpha[self.axis]

    def distance(self, points: Array) -> Array:
        """As a share of the box."""
        return np.asarray(np.abs(points[:, self.axis] - self.position) / self.coordinate.length)

    def trace(self, formula: Expr) -> Expr:
        """The formula on the face. Where it is 0/0 or 0·∞ there, as x log x is, this is its limit from inside."""
        value = substitute(formula, {coord(self.axis): const(self.position)})
        if any(node.op == "const" and np.isnan(node.value) for node in walk([value])):
            inside = just_inside(self.coordinate.lo, self.coordinate.hi)[self.side]
            return substitute(formula, {coord(self.axis): const(inside)})
        return value


@dataclass(frozen=True)
class Seam:
    """Two faces that touch: either side of a cut, or the two ends of a periodic axis. Its residuals are jumps."""

    SIGNS = (1.0, -1.0)  # of what lies before it and after it

    before: Face
    after: Face

    def sample(self, count: int, seed: int = 0) -> Sample:
        return self.before.sample(count, seed)

    def project(self, points: Array) -> Array:
        return self.before.project(points)

    def contains(self, points: Array) -> Flags:
        return self.before.contains(points)

    @property
    def sides(self) -> Sequence[tuple[float, Face]]:
        return list(zip(self.SIGNS, (self.before, self.after), strict=True))

    @property
    def wraps(self) -> bool:
        """Whether it joins the ends of a periodic axis."""
        return self.before.position > self.after.position


@dataclass(frozen=True)
class Point:
    """One point of space, at all times."""

    box: Box = field(compare=False, repr=False)
    position: tuple[float, ...]  # by coordinate of space

    def sample(self, count: int, seed: int = 0) -> Sample:
        points = sample_face(self.box, self.fixed, count, seed)
        duration = np.delete(lengths(self.box), list(self.fixed)).prod()
        return Sample(points, np.zeros_like(points), np.full(len(points), duration / len(points)))

    def project(self, points: Array) -> Array:
        moved = points.copy()
        moved[:, list(self.fixed)] = self.position
        return moved

    def contains(self, points: Array) -> Flags:
        return np.asarray((np.abs(self.project(points) - points) <= END_SLACK * lengths(self.box)).all(axis=1))

    @property
    def sides(self) -> Sequence[tuple[float, Region]]:
        return ((1.0, self),)

    @property
    def fixed(self) -> dict[int, float]:
        return dict(zip(space_axes(self.box), self.position, strict=True))


def faces(box: Box, axis: int) -> tuple[Face, Face]:
    """The lower and the upper one."""
    return Face(box, axis, 0, box[axis].lo), Face(box, axis, 1, box[axis].hi)


def seams(box: Box, axis: int) -> list[Seam]:
    """At each breakpoint, with each side just off it so that data are its own; and at the ends if periodic."""
    a, (lower, upper) = box[axis], faces(box, axis)
    gap = max(_SEAM_GAP * a.length, switch_gap(a.lo, a.hi))
    inner = [Seam(Face(box, axis, 1, x - gap), Face(box, axis, 0, x + gap)) for x in a.breaks]
    return inner + [Seam(upper, lower)] * a.periodic

"""Parts of a shape's boundary, and the two sides of an interface, in any dimension."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from pdebench.geometry.box import Face, Seam, from_unit, lengths
from pdebench.geometry.curves import Curve, velocity
from pdebench.geometry.levels import TOUCH, Levels, unit_normal
from pdebench.geometry.points import quasi_random
from pdebench.geometry.regions import Flags, Region, Sample
from pdebench.geometry.roots import crossings, segments
from pdebench.geometry.selection import either_side, selected
from pdebench.geometry.shape import Shape, snapped
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_POOL = 1000  # points, the nearest of which stands in where a projection leaves the part
_LINE_SAMPLES = 9  # along a line through a window that the part fills
_MOST_LINES = 200_000  # along each axis
_RIM = 8 * TOUCH  # the steps along a level by which its rim is found to belong to it
_SIDE_GAP = 1e-13  # of the box: the distance from an interface at which a side's values are taken
BESIDE = 1e-6  # of the box: how far from an edge its two sides are looked at
_WINDOW_MARGIN = 0.2  # of its size, round the points at which a part was seen


@dataclass(frozen=True, eq=False)
class Part:
    """The points of one smooth surface of the boundary that the same selectors pick. Parts do not overlap."""

    shape: Shape = field(repr=False)
    level: Expr  # 0 on the part, and positive just outside the region
    selectors: tuple[Expr, ...] = field(repr=False)
    selected: tuple[bool, ...]
    seen: Array = field(repr=False)  # some of its points, out to its rim
    curves: tuple[Curve, ...] = ()  # in the plane: all of it
    is_interface: bool = False  # the region lies on both sides
    offset: float = 0.0  # along the normal, as a share of the box: for a side of an interface

    @cached_property
    def _level(self) -> Levels:
        return Levels([self.level], self.shape.box)

    @cached_property
    def normal(self) -> list[Expr]:
        """The outward unit normal: a formula for each coordinate."""
        return unit_normal(self.level, len(self.shape.box))

    @cached_property
    def face(self) -> Face | None:
        """That of the box, if the part lies on one."""
        return dict(zip(self.shape.levels.formulas, self.shape.faces, strict=False)).get(self.level)

    @cached_property
    def window(self) -> Array:
        """The two corners of a box that holds it."""
        box, (lo, hi) = self.shape.box, (self.seen.min(axis=0), self.seen.max(axis=0))
        margin = _WINDOW_MARGIN * (hi - lo) + BESIDE * lengths(box)
        whole = from_unit(box, np.array([[-BESIDE], [1 + BESIDE]]))
        window = np.clip([lo - margin, hi + margin], *whole)
        return np.where([not a.is_space for a in box], from_unit(box, np.array([[0.0], [1.0]])), window)

    @property
    def middle(self) -> Array:
        """A point well within it, by which a message or a figure can name it."""
        return np.asarray(self.curves[0].at(np.array([0.5]))[0] if self.curves else self.seen[0])

    @property
    def sides(self) -> Sequence[tuple[float, Region]]:
        return ((1.0, self),)

    def normals(self, points: Array) -> Array:
        gradients = self._level.gradients(points)[:, 0]
        return np.asarray(gradients / np.linalg.norm(gradients, axis=1, keepdims=True))

    def holds(self, points: Array) -> Flags:
        """For points on its level. On its rim this may go either way."""
        inner, outer = either_side(self._level, points)
        is_picked = (selected(self.selectors, inner, outer) == self.selected).all(axis=1)
        return np.asarray(is_picked & self.shape.inside(inner) & (self.shape.inside(outer) == self.is_interface))

    def contains(self, points: Array) -> Flags:
        result = np.abs(self._level.linearised(points)[0][:, 0]) < TOUCH
        near, steps = points[result], _RIM * np.diag(lengths(self.shape.box))[self.shape.space]
        shifts = [0, *steps, *-steps, *(a + b for a, b in combinations([*steps, *-steps], 2))]
        feet = self._level.onto(np.concatenate([near + shift for shift in shifts]))
        result[result] = self.holds(feet).reshape(len(shifts), -1).any(axis=0)
        return result

    def project(self, points: Array) -> Array:
        feet = self._level.onto(points)
        lost = ~((np.abs(self._level.linearised(feet)[0][:, 0]) < TOUCH) & self.holds(feet))
        lost[lost] = ~self.contains(feet[lost])
        if lost.any():
            feet[lost] = snapped(points[lost], self.sample(_POOL).points, self.shape.box)
        return self._placed(feet)

    def _placed(self, points: Array) -> Array:
        if self.offset:
            return self._level.onto(points, offsets=self.offset)
        return self.face.project(points) if self.face else points

    def sample(self, count: int, seed: int = 0) -> Sample:
        points, weights = self._along_curves(count, seed) if self.curves else self._on_lines(count, seed)
        points = self._placed(points)
        return Sample(points, self.normals(points), weights)

    def _along_curves(self, count: int, seed: int) -> tuple[Array, Array]:
        box, unit = self.shape.box, quasi_random(count, 1 + len(self.shape.box) - len(self.shape.space), seed)
        coarse = np.linspace(0, 1, _LINE_SAMPLES)
        sizes = np.array([np.linalg.norm(velocity(curve, coarse), axis=1).mean() for curve in self.curves])
        position = np.interp(unit[:, 0], np.append(0, sizes.cumsum()) / sizes.sum(), np.arange(len(sizes) + 1))
        points, weights = np.empty((count, len(box))), np.empty(count)
        for k, curve in enumerate(self.curves):
            own = np.minimum(position.astype(int), len(sizes) - 1) == k
            points[own] = curve.at(position[own] - k)
            weights[own] = np.linalg.norm(velocity(curve, position[own] - k), axis=1) * sizes.sum() / sizes[k] / count
        for k, d in enumerate((d for d, axis in enumerate(box) if not axis.is_space), 1):
            points[:, d], weights = box[d].lo + box[d].length * unit[:, k], weights * box[d].length
        return points, weights

    def _on_lines(self, count: int, seed: int) -> tuple[Array, Array]:
        lines = count
        while len((cut := self.cut_by_lines(lines, seed))[0]) < count and lines < _MOST_LINES:
            if len(self.shape.box) == 1:
                break
            lines = min(_MOST_LINES, int(1.2 * lines * count / max(len(cut[0]), 1)) + 1)
        points, weights = cut
        if not len(points):  # it is too small a share of its window
            return self.seen[:count].copy(), np.zeros(len(self.seen[:count]))
        return points[:count], weights[:count] * weights.sum() / weights[:count].sum()

    def cut_by_lines(self, count: int, seed: int = 0) -> tuple[Array, Array]:
        """Where `count` lines along each axis meet the part, with weights. Any first few are evenly spread.

        Lines along axis d that share a cross-section A meet an area dS about count |n_d| dS / A times (Crofton).
        """
        (lo, hi), found = self.window, []
        normals = np.abs(self.normals(self.seen)).max(axis=0)
        axes = [d for d in self.shape.space if normals[d] > TOUCH]
        for d in axes:
            starts = np.insert(quasi_random(count, len(lo) - 1, seed) if len(lo) > 1 else np.empty((1, 0)), d, 0, 1)
            paths = segments(lo + (hi - lo) * starts, lo + (hi - lo) * (starts + np.eye(len(lo))[d]))
            line, _, s = crossings(self._level, paths, len(starts), _LINE_SAMPLES)
            points = paths(line, s)
            kept = self.holds(points)
            found.append((line[kept], points[kept]))
        line, points = map(np.concatenate, zip(*found, strict=True))
        points = points[np.argsort(line, kind="stable")]
        densities = len(starts) * (hi - lo)[axes] / (hi - lo).prod()
        return points, 1 / (np.abs(self.normals(points))[:, axes] @ densities)


@dataclass(frozen=True, eq=False)
class Contact:
    """An interface of any shape. Its residuals are jumps: the value on the negative side less that on the other."""

    surface: Part

    def sample(self, count: int, seed: int = 0) -> Sample:
        return self.surface.sample(count, seed)

    def project(self, points: Array) -> Array:
        return self.surface.project(points)

    def contains(self, points: Array) -> Flags:
        return self.surface.contains(points)

    @cached_property
    def sides(self) -> Sequence[tuple[float, Part]]:
        gap = max(_SIDE_GAP, 16 * (np.spacing(np.abs(self.surface.window)) / lengths(self.surface.shape.box)).max())
        return [(sign, replace(self.surface, offset=-sign * gap)) for sign in Seam.SIGNS]

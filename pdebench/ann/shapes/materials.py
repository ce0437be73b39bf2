"""A shape divided at its interfaces. Each material has smooth data, and networks of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pdebench.ann.forms import on_materials
from pdebench.forms.form import Form
from pdebench.geometry.box import Box
from pdebench.geometry.levels import Levels, frozen
from pdebench.geometry.regions import Flags, Region, Sample
from pdebench.geometry.shape import Shape
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import ONE, add, mul, step
from pdebench.symbolic.program import Array

SEEN = 256
"""Points on each part, from which the materials that it touches are known."""

_INNER = 2000  # points of the region, for the same purpose
_MARGIN = 0.02  # of its size, round the points at which a material was seen


class Materials:
    """The interfaces' levels have a pattern of signs at each point. Neighbouring patterns with the same data join."""

    def __init__(self, problem: Problem) -> None:
        assert problem.shape
        self.shape = shape = problem.shape
        contacts = list(dict.fromkeys(c.region for c in problem.contacts))
        self._levels = Levels(list(dict.fromkeys(contact.surface.level for contact in contacts)), shape.box)
        rims = [part.sample(SEEN) for part in problem.parts]
        for sign, side in (pair for contact in contacts for pair in contact.sides):
            points, normals, weights = side.sample(SEEN)
            rims.append(Sample(points, sign * normals, weights))
        self.rims = rims  # of each part and each side of an interface, with normals that leave the material
        self._patterns, self._labels = np.zeros((1, 0), bool), np.zeros(1, int)
        self.shapes = [Shape(_within(shape.box, *shape.corners), shape.test)]
        if contacts:
            points = np.concatenate([shape.sample(_INNER).points, *(rim.points for rim in rims)])
            self._label(problem, points)
            self.shapes = [self._shape(k, points[self.owners(points) == k]) for k in range(self._labels.max() + 1)]

    def owners(self, points: Array) -> NDArray[np.int_]:
        if not len(self._levels):
            return np.zeros(len(points), int)
        differences = ((self._levels.values(points) > 0)[:, None] != self._patterns).sum(axis=2)
        return np.asarray(self._labels[differences.argmin(axis=1)])

    def joined(self, forms: Sequence[Form]) -> Form:
        """Each material's function, on the points that it owns."""
        return on_materials(self._levels.formulas, self._patterns.tolist(), self._labels.tolist(), forms)

    def _label(self, problem: Problem, points: Array) -> None:
        self._patterns, first = np.unique(self._levels.values(points) > 0, axis=0, return_index=True)
        data = [[frozen(e.residual, points[i], problem.axes) for e in problem.equations] for i in first]
        labels = np.arange(len(first))
        for a, b in combinations(range(len(first)), 2):
            if data[a] == data[b] and (self._patterns[a] != self._patterns[b]).sum() == 1:
                labels[labels == labels[b]] = labels[a]
        self._labels = np.unique(labels, return_inverse=True)[1]

    def _shape(self, k: int, seen: Array) -> Shape:
        tests = [
            mul(ONE, *(step(z) if sign else 1 - step(z) for z, sign in zip(self._levels.formulas, signs, strict=True)))
            for signs in self._patterns[self._labels == k]
        ]
        margin = _MARGIN * np.ptp(seen, axis=0)
        lo, hi = np.clip([seen.min(axis=0) - margin, seen.max(axis=0) + margin], *self.shape.corners)
        return Shape(_within(self.shape.box, lo, hi), self.shape.test * add(*tests))

    def stretches(self, region: Region) -> list["Stretch"]:
        """The region, split by the materials on its sides."""
        points = region.sample(SEEN).points
        whole = Stretch(self, region, ())
        return [replace(whole, owners=tuple(row)) for row in np.unique(whole.owners_at(points), axis=0).tolist()]


def _within(box: Box, lo: Array, hi: Array) -> Box:
    return tuple(
        replace(a, lo=start if a.is_space else a.lo, hi=end if a.is_space else a.hi, periodic=False, breaks=())
        for a, start, end in zip(box, lo.tolist(), hi.tolist(), strict=True)
    )


@dataclass(frozen=True, eq=False)
class Stretch:
    """The points of a part, an interface or a seam that have the given materials on its sides; seen from one side."""

    materials: Materials
    whole: Region
    owners: tuple[int, ...]
    facing: int = 0  # the number of that side

    def owners_at(self, points: Array) -> NDArray[np.int_]:
        """Of shape (points, sides)."""
        sides = self.whole.sides
        if len(sides) == 1 or len(self.materials.shapes) == 1:
            return np.tile(self.materials.owners(points)[:, None], len(sides))
        return np.stack([self.materials.owners(side.project(points)) for _, side in sides], axis=1)

    def holds(self, points: Array) -> Flags:
        """For points of the whole."""
        return np.asarray((self.owners_at(points) == self.owners).all(axis=1))

    def sample(self, count: int, seed: int = 0) -> Sample:
        """Its share of so many points of the whole, and never none."""
        points, normals, weights = self.whole.sample(count, seed)
        if not (kept := self.holds(points)).any():
            return self.sample(SEEN)
        return Sample(self.project(points[kept]), normals[kept], weights[kept])

    def project(self, points: Array) -> Array:
        """For points of the whole."""
        return self.whole.sides[self.facing][1].project(points) if len(self.owners) > 1 else points

    def contains(self, points: Array) -> Flags:
        return self.whole.contains(points) & self.holds(points)

    @property
    def sides(self) -> Sequence[tuple[float, Region]]:
        return ((1.0, self),)

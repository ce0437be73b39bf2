"""The centre and the widths of each narrow feature, inside the region or on its boundary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from pdebench.geometry.box import lengths
from pdebench.geometry.points import quasi_random
from pdebench.geometry.shape import Shape
from pdebench.problem.features import find_peaks
from pdebench.problem.model import Constraint, Feature, Problem
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import ONE, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_NARROW = 0.5  # of an axis: along it, the plain layer follows a feature that is longer
_NARROW_IN_SOLID = 0.9  # the same where a layer holds far fewer degrees
_WIDTHS = 6.0  # of a Gaussian, from its centre to the rim of its feature
_POINTS = 2000  # for a centroid
_MOST_FEATURES = 48  # more would leave too few units for each
_BEHIND = 3.0  # widths: the harmonic function with a Gaussian's values is a short series about a pole this far out


@dataclass(frozen=True, eq=False)
class Peak:
    centre: Array
    widths: Array  # infinite along the axes on which it is not narrow

    def is_like(self, other: "Peak") -> bool:
        """Within a width of it, and as wide within a factor of 2."""
        is_close = np.linalg.norm((self.centre - other.centre) / self.widths) < 1
        return bool(
            is_close and (np.maximum(self.widths, other.widths) <= 2 * np.minimum(self.widths, other.widths)).all()
        )

    def reaches(self, point: Array) -> bool:
        return bool(np.linalg.norm((point - self.centre) / self.widths) < _WIDTHS)


def inner_peaks(problem: Problem, shape: Shape) -> list[Peak]:
    """Of the equations and the initial state; one for a peak and its derivatives."""
    constraints: list[Constraint[Any]] = [*problem.equations, *problem.conditions]
    peaks: list[Peak] = []
    for feature in _features(problem, constraints):
        points = feature.lo + (feature.hi - feature.lo) * quasi_random(_POINTS, len(shape.box))
        peak = _peak(feature, constraints, points[shape.inside(points)], shape)
        if peak and not any(peak.is_like(other) for other in peaks):
            peaks.append(peak)
    return peaks


def poles_behind(problem: Problem, shape: Shape, inner: Sequence[Peak]) -> Iterator[Array]:
    """A point outside the region for each peak in a condition's data, unless that is the tail of an inner one."""
    for condition in problem.part_conditions:
        for feature in _features(problem, [condition]):
            points = condition.region.sample(_POINTS).points
            peak = _peak(
                feature, [condition], points[((points >= feature.lo) & (points <= feature.hi)).all(axis=1)], shape
            )
            if peak and np.isfinite(width := peak.widths[shape.space].min()):
                foot = condition.region.project(peak.centre[None])
                if not any(other.reaches(other.centre.clip(feature.lo, feature.hi)) for other in inner):
                    yield (foot + _BEHIND * width * condition.region.normals(foot))[0]


def _features(problem: Problem, constraints: Sequence[Constraint[Any]]) -> Iterator[Feature]:
    formulas = [constraint.residual for constraint in constraints] if problem.features else []
    return islice(find_peaks(formulas, problem.axes), _MOST_FEATURES if formulas else 0)


def _peak(feature: Feature, constraints: Sequence[Constraint[Any]], points: Array, shape: Shape) -> Peak | None:
    """Centred among the points by the squares of the data's second derivatives, in which a smooth part is faint."""
    extent = feature.hi - feature.lo
    is_narrow = extent < (_NARROW_IN_SOLID if len(shape.space) > 2 else _NARROW) * lengths(shape.box)
    data = [substitute(c.expanded, dict.fromkeys(fields_in(c.expanded), ONE)) for c in constraints]
    bends = [differentiate(f, d, 2) * float(extent[d]) ** 2 for f in data for d in np.flatnonzero(is_narrow).tolist()]
    weights = np.nan_to_num(evaluate(bends, points) ** 2, posinf=0).sum(axis=1)
    if not weights.any():
        return None
    centre = weights @ points / weights.sum()
    return Peak(centre, np.where(is_narrow, np.maximum(centre - feature.lo, feature.hi - centre) / _WIDTHS, np.inf))

"""The equations' weak residuals on small boxes, which prove an error where they are too large.

For an error e = ũ - u and a test function φ that vanishes on the patch's rim,

    |∫ φ r(ũ)| = |∫ e L*φ| <= max|e| ∫ |L*φ|,

so the residual bounds the error from below. A candidate within its tolerance passes, however rough its derivatives.
The highest modes of ũ and of φ r(ũ) tell how far the quadrature can be trusted, and where smaller patches are needed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np

from pdebench.geometry.box import lengths
from pdebench.geometry.coordinates import switch_gap
from pdebench.geometry.points import quasi_random, tensor
from pdebench.numerics.tensors import along
from pdebench.problem.cells import Cells, spread_over
from pdebench.problem.corners import judged
from pdebench.problem.gauge import Fields
from pdebench.problem.kinks import jumps_anywhere
from pdebench.problem.model import Equation, Problem
from pdebench.problem.scaling import term_size
from pdebench.solving.audit.stencils import lobatto
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, Program

NODES = {1: 20, 2: 16, 3: 10, 4: 8}
"""On each axis of a patch, by dimension. With more axes a patch would cost more than the solve."""

_VALUES = 2500  # of the candidate in one round of patches, which keeps a round to milliseconds
_TEST_MODES = 3  # on each axis: φ is a bump times a polynomial below this degree
_TAIL_MODES = 2  # an even and an odd one
_DISTRUST = 5  # times the highest modes, for all that lies beyond them
_RESOLVED = 1e-4  # of the range: with smaller modes than this, smaller patches would show nothing gross
_ZOOM, _ROUNDS = 5, 4  # each round's patches are this much smaller, down to 1% of the box
_BETWEEN = 400  # points at which a patch that would prove an error is first checked to hold the candidate
_FEATURE_WIDTH = 4  # of a patch on a feature, in the feature's spacings


@dataclass(frozen=True)
class Finding:
    """A constraint that is missed at a point by `excess` times what an error of the tolerance could explain."""

    text: str
    point: Array
    excess: float


class WeakResiduals:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.dimension = problem, len(problem.axes)
        self.rule = lobatto(NODES[self.dimension])
        self.most = max(2, min(16, _VALUES // len(self.rule.nodes) ** self.dimension))
        self.unit, self.tests, self.norms = _reference_patch(self.dimension, max(2, *map(max, problem.orders)))
        # The modes of a residual that jumps inside a patch are noise, and any two of them may be small by chance.
        self.noisy_modes = len(self.rule.nodes) // 3 if jumps_anywhere(problem) else _TAIL_MODES
        self.programs = [_with_slopes(equation) for equation in problem.equations]

    def findings(self, fields: Fields, tolerances: Array, ranges: Array) -> Iterator[Finding]:
        patches = self._first_patches()
        for seed in range(_ROUNDS if len(patches) else 0):
            points = self._points(patches)
            u = np.moveaxis(fields(points.reshape(-1, self.dimension)).reshape(*points.shape[:-1], -1), -1, 0)
            tails = np.array([self._tails(self._transformed(self.rule.moments, values)) for values in u])
            usable = self._sees_data(patches) & _all(judged(self.problem, points.reshape(-1, self.dimension)), patches)
            errors = tolerances[:, None] + _DISTRUST * tails.max(axis=2)
            for equation, program in zip(self.problem.equations, self.programs, strict=True):
                excess = np.where(usable, self._excess(equation, program, patches, points, u, errors), 0)
                for k in np.argsort(-excess)[: np.count_nonzero(excess > 1)]:
                    own = slice(k, k + 1)
                    missed = np.maximum(errors[:, own], 2 * self._missed(fields, patches[own], u[:, own]))
                    excess[k] = self._excess(equation, program, patches[own], points[own], u[:, own], missed)[0]
                    if excess[k] > 1:
                        break
                yield Finding(equation.text, patches.centres[excess.argmax()], float(excess.max()))
            unresolved = (tails > np.maximum(_RESOLVED * ranges, tolerances)[:, None, None]).any(axis=0)
            if not unresolved.any():
                return
            patches = self._smaller(patches, unresolved, np.random.default_rng(seed))

    def _missed(self, fields: Fields, patch: Cells, u: Array) -> Array:
        """By unknown: how far the candidate is from its polynomial. A narrow wave can pass between all the nodes."""
        unit = quasi_random(_BETWEEN, self.dimension, 0)
        between = u[:, 0, ..., None]
        for x in unit.T[::-1]:
            between = (between * self.rule.interpolation(x)).sum(axis=-2)
        return np.asarray(np.abs(fields(patch.lo + patch.widths * unit).T - between).max(axis=1, keepdims=True))

    def _first_patches(self) -> Cells:
        """The pieces between breakpoints, and boxes round the features' landmarks."""
        box = self.problem.axes
        centres = [tensor([np.mean(a.intervals, axis=1) for a in box])]
        if not self.problem.is_box:
            centres = [self.problem.interior.sample(self.most, seed=3).points]
        reaches = [np.tile(lengths(box), (len(centres[0]), 1))]
        for feature in self.problem.features:
            centres.append(feature.landmarks[spread_over(len(feature.landmarks), 4)])
            reaches.append(np.tile(_FEATURE_WIDTH / 2 * feature.spacing, (len(centres[-1]), 1)))
        chosen = spread_over(sum(map(len, centres)), 4 * self.most)
        centre, reach = np.concatenate(centres)[chosen], np.concatenate(reaches)[chosen]
        reach = np.minimum(reach, len(self.rule.nodes) / 2 / np.array(self.problem.wavenumbers))  # or waves would alias
        pieces = pieces_at(self.problem, centre)
        cells = Cells(np.maximum(centre - reach, pieces.lo), np.minimum(centre + reach, pieces.hi))
        if self.problem.is_box:
            return cells
        from pdebench.solving.audit.shapes import fitted  # which boxes never load

        return fitted(self.problem, centre, cells)

    def _smaller(self, patches: Cells, unresolved: Any, rng: np.random.Generator) -> Cells:
        """Inside those that do not resolve the candidate, and shorter along the axes on which they do not."""
        parents = np.resize(rng.permutation(np.flatnonzero(unresolved.any(axis=1))), self.most)
        old = patches[parents]
        widths = old.widths / np.where(unresolved[parents], _ZOOM, 1)
        lo = old.lo + (old.widths - widths) * quasi_random(len(old), self.dimension, int(rng.integers(2**31)))
        return Cells(lo, lo + widths)

    def _points(self, patches: Cells) -> Array:
        """Of shape (patches, nodes, ..., nodes, axes)."""
        points = patches.lo[:, None] + patches.widths[:, None] * self.unit
        return points.reshape(len(patches), *[len(self.rule.nodes)] * self.dimension, self.dimension)

    def _sees_data(self, patches: Cells) -> Any:
        """A patch whose nodes miss a source would blame the candidate for responding to it."""
        seen = np.ones(len(patches), bool)
        for feature in self.problem.features:
            overlaps = ((patches.lo < feature.hi) & (patches.hi > feature.lo)).all(axis=1)
            seen &= ~overlaps | (patches.widths < len(self.rule.nodes) * feature.spacing).all(axis=1)
        return seen

    def _transformed(self, matrix: Array, values: Array) -> Array:
        return np.abs(reduce(lambda v, d: along(matrix, v, d + 1), range(self.dimension), values))

    def _tails(self, modes: Array, count: int = _TAIL_MODES) -> Array:
        """The largest of the highest modes, by patch and axis."""
        axes = tuple(range(1, modes.ndim))
        return np.array([modes.swapaxes(1, d)[:, -count:].max(axis=axes) for d in axes]).T

    def _excess(
        self, equation: Equation, program: Program, patches: Cells, points: Array, u: Array, errors: Array
    ) -> Array:
        """On each patch: the largest |∫ φ r|, over what `errors` of each unknown could make of it."""
        variables = fields_in(equation.expanded)
        column = (-1, *[1] * self.dimension)
        scales = {v: (patches.widths ** -np.array(v.alpha)).prod(axis=1).reshape(column) for v in variables}
        values: Mapping[Expr, Array] = {v: self._derivative(u[v.unknown], v) * scales[v] for v in variables}
        inside = (slice(None), *[slice(1, -1)] * self.dimension)  # data may be singular on the rim, where φ is 0
        r, *slopes = (np.broadcast_to(a, u[0].shape)[inside] for a in program(np.moveaxis(points, -1, 0), values))
        moments = self._transformed(self.tests[:, 1:-1], r)
        coefficients = [np.abs(c).reshape(len(c), -1).max(axis=1).reshape(column) for c in slopes]
        changes = [
            errors[v.unknown].reshape(column) * scales[v] * reduce(np.multiply.outer, [self.norms[k] for k in v.alpha])
            for v in variables
        ]
        allowed = term_size(coefficients, changes) + _DISTRUST * self._tails(moments, self.noisy_modes).max(
            axis=1
        ).reshape(column)
        ratios = moments[(slice(None), *[slice(_TEST_MODES)] * self.dimension)] / allowed
        return np.asarray(np.fmax(ratios, 0).reshape(len(patches), -1).max(axis=1))

    def _derivative(self, values: Array, variable: Expr) -> Array:
        for d, k in enumerate(variable.alpha):
            values = along(self.rule.derivatives[k], values, d + 1) if k else values
        return values


@cache
def _reference_patch(dimension: int, order: int) -> tuple[Array, Array, list[Array]]:
    """The unit cube's nodes; the weights of each ∫ φ · on an axis; and ∫ |∂^k φ|, by k and then by mode."""
    rule = lobatto(NODES[dimension])
    tests = rule.moments * (4 * rule.nodes * (1 - rule.nodes)) ** order
    norms = [np.abs(tests[:_TEST_MODES] @ matrix).sum(axis=1) for matrix in rule.derivatives]
    return tensor([rule.nodes] * dimension), tests, norms


def _with_slopes(equation: Equation) -> Program:
    return Program([equation.expanded, *(partial(equation.expanded, v) for v in fields_in(equation.expanded))])


def _all(flags: Any, patches: Cells) -> Any:
    return flags.reshape(len(patches), -1).all(axis=1)


def pieces_at(problem: Problem, points: Array) -> Cells:
    """For each point, the box between breakpoints that holds it, drawn in so that its data are its own."""
    lo, hi = np.empty_like(points), np.empty_like(points)
    for d, axis in enumerate(problem.axes):
        gap, breaks = switch_gap(axis.lo, axis.hi), np.array(axis.breaks)
        piece = np.searchsorted(breaks, points[:, d])
        lo[:, d], hi[:, d] = np.append(axis.lo, breaks + gap)[piece], np.append(breaks - gap, axis.hi)[piece]
    return Cells(lo, hi)

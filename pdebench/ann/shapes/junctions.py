"""Where materials meet in the plane: the exponents g of the solution's terms r^g Φ(θ), and units that have them.

In each wedge such a term is Re c ζ^g, where ζ = x + μ y makes the second derivatives Laplace's operator. The leading
terms of what holds along the wedges' sides are linear equations for the c, whose determinant vanishes at each exponent.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pdebench.ann.shapes.charts import Wedge, Weights, sine_and_cosine
from pdebench.geometry.box import lengths, space_axes
from pdebench.geometry.outline import SAME_VERTEX, Outline
from pdebench.geometry.parts import BESIDE
from pdebench.problem.contacts import transmitted
from pdebench.problem.model import Problem
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, field, fields_in
from pdebench.symbolic.program import Array, evaluate

_STEP = 0.002  # of the scan: a chequerboard with a contrast of 1e5 has twice this exponent
_SCAN = np.arange(_STEP, 6, _STEP)
_ZOOMS, _ZOOM = 9, np.linspace(-1, 1, 21)  # each gains a digit
_WHOLE = 1e-5  # so near a whole number, data can drive r^g log r, for which r^(g + this) stands beside r^g
_EXACT_SHARE = 0.7  # of a junction's units
_DEPTH = 1e-4  # of the reach. Much nearer, the gap between an interface's two sides would show as a jump.


@dataclass(frozen=True, eq=False)
class Junction(Wedge):
    """The other units follow what data, curved sides and lower derivatives add, which is a power of r higher."""

    exponents: Sequence[float]

    @property
    def least(self) -> float:
        return min(self.exponents[0], 1.0) + 1

    @property
    def core(self) -> float:
        return self.reach * _DEPTH

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        ((weights, phases),) = super().weights(count, seed, lowered)
        own = np.repeat(self.exponents[: int(_EXACT_SHARE * count) // 2], 2)
        weights[:2, : len(own)], phases[: len(own)] = [own, 1j * own], sine_and_cosine(len(own))
        return [(weights, phases)]


class Exponents:
    def __init__(self, problem: Problem, outline: Outline) -> None:
        self.problem, self.arcs, self.corners = problem, outline.arcs, outline.corners
        self.space, self.scale = space_axes(problem.axes), lengths(problem.axes)
        self._slopes, self._held, self._roots = cache(self._slopes_of), cache(self._held_on), cache(self._roots_of)
        self._points = np.array([corner.point for corner in self.corners])

    def at(self, point: Array) -> list[float]:
        """In rising order. None are known but for one unknown of second order, with one condition on each side."""
        if [[own[d] for d in self.space] for own in self.problem.orders] != [[2, 2]]:
            return []
        is_met = np.abs((self._points - point) / self.scale).max(axis=1) < SAME_VERTEX
        return self._roots(tuple(np.flatnonzero(is_met).tolist()))

    def _roots_of(self, met: Sequence[int]) -> list[float]:
        """For the wedges with these numbers."""
        terms = [(column, *term) for column, k in enumerate(met) for term in self._terms(k)]
        rows = list(dict.fromkeys(row for _, row, _, _ in terms))
        if len(rows) != 2 * len(met):
            return []

        def determinants(g: Array) -> Array:
            matrix = np.zeros((*g.shape, len(rows), len(met)), complex)
            for column, row, factor, logarithm in terms:
                matrix[..., rows.index(row), column] += factor * np.exp(g * logarithm)
            return np.asarray(np.abs(np.linalg.det(matrix.view(float))))

        scanned = determinants(_SCAN)
        roots = _SCAN[1:-1][(scanned[1:-1] < scanned[:-2]) & (scanned[1:-1] <= scanned[2:])]
        for zoom in range(_ZOOMS):  # a double root changes no sign
            near = roots[:, None] + _STEP * 0.1**zoom * _ZOOM
            roots = near[np.arange(len(near)), determinants(near).argmin(axis=1)]
        whole = roots.round()[np.abs(roots - roots.round()) < _WHOLE]
        return sorted([*roots[np.abs(roots - roots.round()) >= _WHOLE].tolist(), *whole, *(whole + _WHOLE)])

    def _terms(self, k: int) -> Iterator[tuple[Hashable, complex, complex]]:
        """What ζ^g in wedge k gives each row, at r = 1: a factor, and log ζ. A factor g is left out of a slope."""
        corner = self.corners[k]
        xx, xy, yy = self._slopes(self.problem.equations[0].expanded, ((2, 0), (1, 1), (0, 2)))[k]
        mu = -xy / (2 * yy) + 1j * np.sqrt(xx / yy - (xy / (2 * yy)) ** 2)
        angles = corner.direction + np.array([0, corner.angle])
        zeta = np.cos(angles) + mu * np.sin(angles)
        logarithms = np.log(np.abs(zeta)) + 1j * (np.angle(zeta[0]) + np.angle(zeta / zeta[0]) % (2 * np.pi))
        for sign, arc, own, logarithm in zip((1, -1), (corner.first, corner.second), zeta, logarithms, strict=True):
            for number, formula in enumerate(self._held(arc)):
                value, x, y = self._slopes(formula, ((0, 0), (1, 0), (0, 1)))[k]
                yield (arc, number), sign * ((x + mu * y) / own if x or y else value), logarithm

    def _held_on(self, number: int) -> list[Expr]:
        arc = self.arcs[number]
        if arc.is_interface:
            return transmitted(self.problem, arc.normal)
        return [condition.expanded for condition in self.problem.conditions_on(arc.part)] if arc.part else []

    def _slopes_of(self, formula: Expr, orders: Sequence[tuple[int, int]]) -> Array:
        """By these derivatives of the unknown, just inside each wedge. One that depends on it leaves no roots."""
        plane = np.eye(len(self.scale), dtype=int)[self.space]
        middles = np.array([corner.direction + corner.angle / 2 for corner in self.corners])
        steps = BESIDE * self.scale[self.space].min() * np.column_stack([np.cos(middles), np.sin(middles)]) @ plane
        slopes = [partial(formula, field(0, (own @ plane).tolist())) for own in np.array(orders)]
        return evaluate(slopes, self._points + steps, dict.fromkeys(fields_in(formula), np.float64(np.nan)))

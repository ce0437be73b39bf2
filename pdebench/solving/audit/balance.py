"""The weak form of a conservation law, which holds across jumps too and there is that of Rankine and Hugoniot.

For a test function φ that vanishes on the boundary and at the end, a solution makes

    R(φ) = ∫ ((U − U_start) ∂_t φ + Σ_d F_d ∂_d φ + S φ)

zero. A candidate with error e has |R(φ)| ≤ max |L*φ| ∫ |e|, where L* is the adjoint of the linearised law. So R
bounds the mean error from below, and a candidate within its tolerance is never rejected, however it is smeared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import ceil, log2

import numpy as np

from pdebench.geometry.box import from_unit, lengths
from pdebench.geometry.points import tensor
from pdebench.problem.conservation import ConservationLaw
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.states import on_data, prescribed, start_of, time_of
from pdebench.solving.audit.jets import jets
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_CELLS = 12_000  # with two random points in each, whose differences measure the error of the quadrature
_GROUPS = 32  # of cells. Each gives one sample of that error.
_DEVIATIONS = 5.5  # standard errors that a residual must exceed, since hundreds are tested
_STEP = 0.005  # of the box, for the gradient. What changes when it is doubled is not counted either.
_MOST_BUMPS = 256  # over space, each of which takes an array of the points' size
_LEVELS = ((2, 1), (4, 1), (8, 1), (4, 4), (16, 1), (8, 4))  # bumps along each coordinate of space, and along time


@dataclass(frozen=True)
class Imbalance:
    equation: int
    point: Array
    excess: float  # the least mean error that explains it, in tolerances


def worst_imbalance(
    problem: Problem, law: ConservationLaw, initial: Sequence[Expr], fields: Fields, tolerances: Array, sign: int = 0
) -> Imbalance | None:
    """The equation and the point at which the weak form fails most, if by more than the tolerances explain.

    With a `sign` the law is an inequality, which residuals of that sign satisfy.
    """
    form = _WeakForm(problem, law, initial, fields)
    levels = [level for level in _LEVELS if level[0] ** (len(problem.axes) - 1) <= _MOST_BUMPS]
    found = [form.imbalance(i, level, tolerances, sign) for i in range(len(law.sources)) for level in levels]
    return max((one for one in found if one and one.excess > 1), key=lambda one: one.excess, default=None)


class _WeakForm:
    """A candidate's fluxes at stratified points, in coordinates that map the box to the unit cube."""

    def __init__(self, problem: Problem, law: ConservationLaw, initial: Sequence[Expr], fields: Fields) -> None:
        self.problem, self.law, self.time = problem, law, time_of(problem)
        box, start = problem.axes, start_of(problem)
        self.unit = _stratified(len(box))
        self.points = from_unit(box, self.unit)
        # terms[i]: the fluxes of equation i along each coordinate, then its source.
        self.terms = [
            [*(along[i] / axis.length for along, axis in zip(law.fluxes, box, strict=True)), source]
            for i, source in enumerate(law.sources)
        ]
        variables = fields_in(*(term for terms in self.terms for term in terms))
        steps = (_STEP, 2 * _STEP) if any(v.order for v in variables) else (_STEP,)
        self.jets = [jets(problem, fields, self.points, variables, step) for step in steps]
        self.values = [[evaluate(terms, self.points, jet) for jet in self.jets] for terms in self.terms]
        given = prescribed(problem.conditions_on(start))  # a wave's initial velocity too
        densities = [substitute(terms[self.time], given) for terms in self.terms]
        starts = on_data(densities, initial, start.project(self.points))
        for values, at_start in zip(self.values, starts.T, strict=True):
            for by_step in values:
                by_step[:, self.time] -= at_start

    def imbalance(self, i: int, level: tuple[int, int], tolerances: Array, sign: int) -> Imbalance | None:
        """Test equation i with the sum of a level's bumps, each signed as its residual if that is significant."""
        axes = range(len(self.problem.axes))
        bumps = [self._bumps(d, level[d == self.time]) for d in axes]
        residuals = [self._residuals(i, values, bumps) for values in self.values[i]]
        mean, coarse = (parts.sum(axis=(0, 1)) for parts in (residuals[0], residuals[-1]))
        noise = _DEVIATIONS * np.linalg.norm(residuals[0][0] - residuals[0][1], axis=0)
        certain = np.maximum(np.abs(mean) - noise - np.abs(coarse - mean), 0) * (sign * mean <= 0)
        if not certain.sum() > 0:
            return None
        signs = np.sign(mean) * (certain > certain.max() / 10)  # slight ones would cost more in slope than they add
        allowed = self._sensitivities(i, signs, bumps) @ tolerances
        peak = np.unravel_index(certain.argmax(), certain.shape)
        centre = np.array([self.unit[bumps[d][0][:, peak[d]].argmax(), d] for d in axes])
        if level[1] == 1:
            centre[self.time] = 0.5
        with np.errstate(divide="ignore"):
            return Imbalance(i, from_unit(self.problem.axes, centre), float((certain * np.abs(signs)).sum() / allowed))

    def _bumps(self, d: int, count: int) -> Array:
        """Bumps cos²(π s / 2), |s| < 1, that sum to 1 inside: their derivatives 0 to 2, as (3, points, bumps)."""
        axis, x = self.problem.axes[d], self.unit[:, d, None]
        centres = np.arange(1, count) / count
        if axis.periodic or d == self.time:
            centres = np.append(centres, float(d == self.time and start_of(self.problem).outward > 0))
        s = count * ((x - centres + 0.5) % 1 - 0.5 if axis.periodic else x - centres)
        angle, rate, inside = np.pi * s, np.pi * count, np.abs(s) < 1
        cosine = np.cos(angle)
        return np.asarray(inside * np.stack([1 + cosine, -rate * np.sin(angle), -(rate**2) * cosine]) / 2)

    def _residuals(self, i: int, values: Array, bumps: Sequence[Array]) -> Array:
        """R(φ) for each product of bumps, in parts: (2 points of a cell, groups, bumps along each coordinate…)."""
        plain = [along[0] for along in bumps]
        total = _moments(values[:, -1], plain)
        for d, along in enumerate(bumps):
            total += _moments(values[:, d], [*plain[:d], along[1], *plain[d + 1 :]])
        return total

    def _sensitivities(self, i: int, signs: Array, bumps: Sequence[Array]) -> Array:
        """max |L*φ| by unknown, for φ = Σ signs · bumps. A flux's derivative is moved onto φ by parts."""
        axes = range(len(bumps))

        def test_function(*along: int) -> Array:
            factors = [bumps[d][along.count(d)] for d in axes]
            partial_sums = _outer(factors[:-1]) @ signs.reshape(-1, signs.shape[-1])
            return np.asarray(np.abs((partial_sums * factors[-1]).sum(axis=1)))

        def slope(term: Expr, variable: Expr) -> Array:
            values = np.abs(evaluate([partial(term, variable)], self.points, self.jets[0])[:, 0])
            return np.nan_to_num(values, posinf=0)

        bounds = np.zeros((len(self.problem.unknowns), len(self.points)))
        for d, term in enumerate(self.terms[i]):
            along = (d,) if d in axes else ()
            for v in fields_in(term):
                if not v.order:
                    # Between a candidate and the solution the slope may be any that the term takes.
                    bounds[v.unknown] += slope(term, v).max() * test_function(*along)
                    continue
                k = v.alpha.index(1)
                moved = test_function(*along, k) if along else test_function() / _STEP
                bounds[v.unknown] += slope(term, v) * moved / lengths(self.problem.axes)[k]
        return np.asarray(bounds.max(axis=1))


def _outer(factors: Sequence[Array]) -> Array:
    """Row by row, all products of one column from each."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), factors)


def _moments(values: Array, factors: Sequence[Array]) -> Array:
    """The mean of `values` times each product of the factors' columns, in parts: (2, groups, columns…)."""
    left = _outer([values[:, None], *factors[:-1]]).reshape(2 * _GROUPS, len(values) // (2 * _GROUPS), -1)
    sums = left.transpose(0, 2, 1) @ factors[-1].reshape(*left.shape[:2], -1)
    return np.asarray(sums.reshape(2, _GROUPS, *(factor.shape[1] for factor in factors)) / len(values))


def _stratified(dimension: int) -> Array:
    """A random point in each cell of a grid on the unit cube, with the cells in random order; then a second one."""
    multiple = 2 ** ceil(log2(_GROUPS) / dimension)  # so that the groups are of one size
    side = multiple * max(1, round(_CELLS ** (1 / dimension) / multiple))
    random = np.random.default_rng(0)
    corners = np.tile(random.permutation(tensor([np.arange(float(side))] * dimension)), (2, 1))
    return np.asarray((corners + random.random(corners.shape)) / side)

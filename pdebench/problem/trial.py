"""Lagaris's trial function u = A + T[N], derived from the conditions, axis after axis.

On one axis, with conditions C_i[u] = g_i, take polynomials p_i with C_i[p_j] = δ_ij, and a factor w that
vanishes at the Dirichlet ends. Then

    A <- A + Σ p_i (g_i - C_i[A]),    N <- w N - Σ p_i C_i[w N]

meets those conditions whatever N is. This holds on all axes at once only if the axes' operators commute, so
only conditions with constant coefficients whose data agree at the corners are carried.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb, perm, prod

import numpy as np
from numpy.polynomial import polynomial as poly

from pdebench.geometry.box import Box, faces, sample
from pdebench.geometry.coordinates import Coordinate
from pdebench.problem.corners import robin_form
from pdebench.problem.kinks import can_be_lifted
from pdebench.problem.model import Condition, Problem
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import ZERO, Expr, add, const, coord
from pdebench.symbolic.program import Array, evaluate

MOST_LIFT_TERMS = 3**7
"""The lift has a term for each face, edge and corner. Axes past this count take penalties."""

_INDEPENDENT = 1e-3  # the least singular value with which a monomial is taken for the p_i
_ROUND_OFF = 1e-15  # of a polynomial's largest coefficient
_MET, _CHECKS = 1e-7, 8  # how closely, and at how many points, a lift must meet a condition that it carries

End = int | None
"""Where N is taken on an axis: at an end (0 or 1), or at the point itself (None)."""


@dataclass(frozen=True)
class Functional:
    """Σ weights[side, k] ∂^k u(end of that side) = data."""

    weights: Mapping[tuple[int, int], float]
    data: Expr
    condition: Condition | None = None  # None for periodicity


@dataclass(frozen=True)
class AxisForm:
    """The trial function's ingredients on one axis. Polynomials are coefficients in s = (x - lo) / length."""

    coordinate: Coordinate
    functionals: Sequence[Functional]
    cardinals: Sequence[Array]  # the p_i
    zeros: tuple[int, int]  # w = s^a (1 - s)^b

    @staticmethod
    def of(axis: Coordinate, functionals: Sequence[Functional]) -> AxisForm:
        degrees = range(2 * len(functionals) + 4)
        matrix = np.array([[_on_monomial(f, n, axis.length) for n in degrees] for f in functionals])
        sizes = np.abs(matrix).max(axis=1, keepdims=True) if functionals else 1
        cardinals = np.zeros((len(degrees), len(functionals)))
        chosen: list[int] = []
        for n in degrees:  # the lowest degrees that keep the system well conditioned
            if (
                len(chosen) < len(functionals)
                and np.linalg.svdvals((matrix / sizes)[:, [*chosen, n]])[-1] > _INDEPENDENT
            ):
                chosen.append(n)
        if functionals:
            cardinals[chosen] = np.linalg.pinv(matrix[:, chosen] / sizes) / np.transpose(sizes)
        alone = {next(iter(f.weights)) for f in functionals if len(f.weights) == 1}
        a, b = (next(k for k in degrees if (side, k) not in alone) for side in (0, 1))
        return AxisForm(axis, functionals, [np.asarray(poly.polytrim(p), float) for p in cardinals.T], (a, b))

    @cached_property
    def w(self) -> Array:
        return np.asarray(poly.polyfromroots([0] * self.zeros[0] + [1] * self.zeros[1]) * (-1) ** self.zeros[1])

    def _slope(self, p: Array, k: int) -> Array:
        return np.array([perm(n, k) * p[n] / self.coordinate.length**k for n in range(k, len(p))] or [0.0])

    def terms(self, k: int) -> dict[tuple[End, int], Array]:
        """∂^k of the network part, as a polynomial factor for each (end, derivative of N)."""
        found: dict[tuple[End, int], Array] = {(None, j): comb(k, j) * self._slope(self.w, k - j) for j in range(k + 1)}
        for functional, p in zip(self.functionals, self.cardinals, strict=True):
            for (side, n), weight in functional.weights.items():
                for j in range(n + 1 - self.zeros[side]):
                    c = weight * comb(n, j) * poly.polyval(side, self._slope(self.w, n - j))
                    found[side, j] = np.asarray(poly.polysub(found.get((side, j), [0.0]), c * self._slope(p, k)), float)
        return {key: p for key, p in found.items() if p.any()}

    def formula(self, p: Array, d: int) -> Expr:
        s = (coord(d) - self.coordinate.lo) / self.coordinate.length
        return add(*(float(c) * s**n for n, c in enumerate(p) if abs(c) > _ROUND_OFF * abs(p).max()))


def _on_monomial(functional: Functional, n: int, length: float) -> float:
    return sum(c * perm(n, k) * side ** (n - k) / length**k for (side, k), c in functional.weights.items() if k <= n)


@dataclass(frozen=True)
class Trial:
    """One unknown's trial function."""

    forms: Sequence[AxisForm]
    lift: Expr

    @property
    def carried(self) -> list[Condition]:
        return [f.condition for form in self.forms for f in form.functionals if f.condition]


@np.errstate(all="ignore")  # a lift that overflows fails its verification
def trial_functions(problem: Problem, exact: bool = True) -> list[Trial]:
    """One for each unknown. Without `exact`, only u = N."""
    clashing = [problem.conditions[i] for clash in problem.clashes for i in clash.conditions]
    usable = [c for c in problem.conditions if exact and c not in clashing and can_be_lifted(c.residual, problem)]
    return [_verified(problem, m, usable, exact) for m in range(len(problem.unknowns))]


def starting_guess(problem: Problem) -> Sequence[Expr]:
    """The user's guess, or else a lift that is close to all the data, clashing or not."""
    return problem.guess or [_trial(problem, m, problem.conditions, False).lift for m in range(len(problem.unknowns))]


def _trial(problem: Problem, m: int, conditions: Sequence[Condition], periodic: bool) -> Trial:
    box = problem.axes
    plain = [(c, form) for c in conditions if (form := robin_form(c)) and form.unknown == m]
    forms: list[AxisForm] = []
    lift = ZERO
    for d, axis in enumerate(box):
        functionals = [
            Functional(
                {(int(c.region.outward > 0), k): weight for k, weight in form.coefficients.items()}, form.data, c
            )
            for c, form in plain
            if form.along == d
        ]
        if axis.periodic and periodic:
            functionals = [Functional({(1, k): 1.0, (0, k): -1.0}, ZERO) for k in range(problem.orders[m][d])]
        if prod(1 + len(form.functionals) for form in forms) * (1 + len(functionals)) > MOST_LIFT_TERMS:
            functionals = []
        forms.append(AxisForm.of(axis, functionals))
        gaps = [f.data - add(*_applied(f, lift, box, d)) for f in functionals]
        lift += add(*(forms[d].formula(p, d) * gap for p, gap in zip(forms[d].cardinals, gaps, strict=True)))
    return Trial(forms, lift)


def _applied(functional: Functional, formula: Expr, box: Box, d: int) -> list[Expr]:
    return [
        const(c) * faces(box, d)[side].trace(differentiate(formula, d, k))
        for (side, k), c in functional.weights.items()
    ]


def _verified(problem: Problem, m: int, conditions: Sequence[Condition], periodic: bool) -> Trial:
    """Drop the conditions that the finished lift misses, as it does where data are singular at a corner."""
    box = problem.axes
    trial = _trial(problem, m, conditions, periodic)
    size = np.abs(evaluate([trial.lift], sample(box, 2 * _CHECKS))).max()
    if not np.isfinite(size):
        return _trial(problem, m, [], periodic)
    missed = []
    for d, form in enumerate(trial.forms[:-1]):  # the last axis is met by construction
        for f in form.functionals:
            if f.condition is None:
                continue
            sides = [c * differentiate(trial.lift, d, k) for (_, k), c in f.weights.items()]
            values = evaluate([-f.data, *sides], f.condition.region.project(sample(box, _CHECKS)))
            reach = size * sum(abs(c) / box[d].length ** k for (_, k), c in f.weights.items())
            if not np.abs(values.sum(axis=1)).max() <= _MET * (np.abs(values).max() + reach):
                missed.append(f.condition)
    return _verified(problem, m, [c for c in conditions if c not in missed], periodic) if missed else trial

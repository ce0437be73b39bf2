"""Hadamard's test with frozen coefficients: in an evolution, short waves must not grow ever faster."""

from collections.abc import Sequence

import numpy as np

from pdebench.errors import ProblemError
from pdebench.geometry.box import lengths
from pdebench.problem.model import Evolution, Problem
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, field, fields_in
from pdebench.symbolic.program import Array, evaluate

_SAMPLES = 4  # points at which the coefficients are frozen
_WAVENUMBERS = 1e3, 1e5  # per box length: both so short that the highest derivatives decide
_UNBOUNDED = 30  # between those two, a rate proportional to k grows by 100, and one that levels off by about 1
_HARMLESS = 100  # a rate, per length of time: below it even the shortest wave's growth is bounded in float64
_NEUTRAL = 1e-6  # of a root's size: a real part below this is the round-off of a pure oscillation


def check_growth(problem: Problem, evolution: Evolution) -> None:
    """For one equation in one unknown, real or complex. Its rates s solve Σ c_α (ik)^α s^(α_t) = 0."""
    box, t = problem.axes, evolution.time
    residuals = [equation.expanded for equation in problem.equations]
    variables = list(dict.fromkeys(field(0, v.alpha) for v in fields_in(*residuals)))
    top = max(v.order for v in variables)
    # Of a complex equation, the slopes by the unknown's real part are the parts of its coefficients.
    slopes = {v: [partial(residual, v) for residual in residuals] for v in variables}
    if any(slope.has_field for v in variables if v.order == top for slope in slopes[v]):
        return
    variables = [v for v in variables if not any(slope.has_field for slope in slopes[v])]
    if problem.orders[0][t] not in (v.alpha[t] for v in variables):
        return
    if len(residuals) > 1 and not all(_is_complex_linear(residuals, v) for v in variables if v.order):
        return
    points = problem.interior.sample(_SAMPLES).points
    parts = np.nan_to_num([evaluate(slopes[v], points) for v in variables], posinf=0, neginf=0)
    for coefficients in (parts @ np.array([1, 1j])[: len(residuals)]).T:
        low, high = (_rate(variables, coefficients, k, lengths(box), evolution) for k in _WAVENUMBERS)
        if high > max(_HARMLESS, _UNBOUNDED * low):
            name, start = box[t].name, box[t].end(evolution.backward)
            raise ProblemError(
                f"The problem is ill posed from {name} = {start:g}: short waves grow without bound.",
                f"Check the sign of the highest derivative, and at which end of '{name}' the conditions stand.",
                line=problem.equations[0].line,
            )


def _is_complex_linear(residuals: Sequence[Expr], variable: Expr) -> bool:
    """The Cauchy–Riemann equations: the derivative enters without its conjugate."""
    (a, b), (c, d) = ([partial(r, field(m, variable.alpha)) for m in (0, 1)] for r in residuals)
    return a is d and b + c is ZERO


def _rate(variables: Sequence[Expr], coefficients: Array, k: float, sizes: Array, evolution: Evolution) -> float:
    t = evolution.time
    polynomial = np.zeros(max(v.alpha[t] for v in variables) + 1, complex)
    for v, c in zip(variables, coefficients, strict=True):
        polynomial[-1 - v.alpha[t]] += c * (1j * k) ** (v.order - v.alpha[t]) / np.prod(sizes**v.alpha)
    roots = np.roots(np.nan_to_num(polynomial, posinf=0, neginf=0)) * evolution.direction
    return max((root.real for root in roots if root.real > _NEUTRAL * abs(root)), default=0)

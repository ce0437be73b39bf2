"""Whether the linearised operator can turn a small residual into a large error, and at which wavenumbers.

With coefficients frozen at a point, a wave e^(ikx + λt) turns the operator into a matrix S(k, λ), its symbol.
A steady operator can resonate where the signs of S's eigenvalues change with k. In an evolution, the roots λ of
det S are the rates at which waves grow. Where neither happens, the inverse is bounded as that of a Laplacian is.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pdebench.geometry.box import lengths
from pdebench.problem.corners import robin_form
from pdebench.problem.model import Modes, Problem
from pdebench.problem.structure import governing_equations, multipliers
from pdebench.symbolic.calculus import derivative, partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in
from pdebench.symbolic.program import Array, evaluate

HARMLESS_GROWTH = 3.0
"""E-foldings: a disturbance that grows 20-fold still shows in the difference between rungs."""

# Wavenumbers, times the axis's length: from the quarter wave that is the lowest mode of a box, to the finest grids.
_WAVES = np.geomspace(np.pi / 2, 2e4, 56)
_SHIFT = 0.7371  # a rate, times the duration, that is no root in practice; the roots are found relative to it
_FASTEST = 1e6  # e-foldings: larger roots stand for the equations that hold no time derivative
_SAMPLES = 16  # points at which the coefficients are frozen
_TURNS = 20  # radians for each e-folding, past which a wave counts as undamped
_ROUND_OFF = 1e-6  # of a root's size: a real part below this belongs to an undamped wave


def modes_at_start(problem: Problem) -> Modes:
    """About the guess, or else the values that the conditions prescribe, the initial ones before others.

    Curvature is left out: coefficients seldom hold it, and it can be costly to derive.
    """
    points = problem.interior.sample(_SAMPLES).points
    if problem.linear:
        return modes_about(problem, points, {})
    forms = [form for c in problem.conditions if (form := robin_form(c)) and form.is_value]
    forms.sort(key=lambda form: problem.evolution is not None and form.along == problem.evolution.time)
    data = {form.unknown: form.data for form in forms}
    state = problem.guess or [data.get(m, ZERO) for m in range(len(problem.unknowns))]
    variables = fields_in(*problem.residuals)
    values = evaluate([derivative(state[v.unknown], v.alpha) if v.order < 2 else ZERO for v in variables], points).T
    return modes_about(problem, points, dict(zip(variables, values, strict=True)))


@np.errstate(all="ignore")
def modes_about(problem: Problem, points: Array, state: Mapping[Expr, Array]) -> Modes:
    """`state` gives the variables of nonlinear equations at the points."""
    entries = [(i, v, partial(e, v)) for i, e in enumerate(governing_equations(problem)) for v in fields_in(e)]
    slopes = evaluate([slope for _, _, slope in entries], points, state)
    slopes = np.unique(slopes[np.isfinite(slopes).all(axis=1)], axis=0)
    n, count, extents = len(problem.axes), len(problem.unknowns), lengths(problem.axes)
    time = problem.evolution.time if problem.evolution else None
    space = [d for d in range(n) if d != time]
    # One row of waves along each axis, and a last one for the uniform disturbance.
    waves = np.zeros((len(space) + 1, len(_WAVES) if space else 1, n), complex)
    for row, d in enumerate(space):
        waves[row, :, d] = 1j * _WAVES / extents[d]
    degree = 0 if problem.evolution is None else max(orders[problem.evolution.time] for orders in problem.orders)
    if problem.evolution:
        waves[..., time] = problem.evolution.direction / extents[time]  # λ counts e-foldings
    symbol = np.zeros((degree + 1, len(slopes), *waves.shape[:2], count, count), complex)
    is_flow, principal = time is None and bool(multipliers(problem)), np.zeros_like(symbol[0])
    for (i, v, _), c in zip(entries, slopes.T, strict=True):
        term = c[:, None, None] * (waves**v.alpha).prod(-1)
        symbol[0 if time is None else v.alpha[time], ..., i, v.unknown] += term
        if is_flow and _lack(problem, v) == min(_lack(problem, other) for j, other, _ in entries if j == i):
            principal[..., i, v.unknown] += term
    wavenumbers = np.zeros(n)
    if not len(slopes):
        return Modes(True, wavenumbers)
    if is_flow:  # convection can amplify a residual greatly, though no wave resonates
        wavenumbers[space] = _constrained_resonances(symbol[0, :, :-1], principal[:, :-1])
        return Modes(bool(wavenumbers.any()) or not problem.linear, wavenumbers / extents)
    if time is None:
        amplifies, wavenumbers[space] = _resonances(symbol[0, :, :-1])
        return Modes(amplifies, wavenumbers / extents)
    roots = _roots(symbol)
    growth, wavenumbers[space] = _growth(roots)
    return Modes(growth > HARMLESS_GROWTH, wavenumbers / extents, growth, _is_undamped(roots))


def _eigenvalues(matrices: Any) -> Any:
    return matrices[..., 0] if matrices.shape[-1] == 1 else np.linalg.eigvals(matrices)


def _resonances(symbol: Any) -> tuple[bool, Array]:
    """From S of shape (points, axes, waves, m, m): whether it is indefinite, and up to which wave on each axis."""
    values = _eigenvalues(symbol)
    inertia = (np.sign(values.real) * (np.abs(values.real) > _ROUND_OFF * np.abs(values))).sum(axis=-1)
    shortest = inertia[..., -1:]
    turned = (inertia * shortest < shortest**2) & (inertia != 0) if symbol.shape[-1] == 1 else inertia != shortest
    is_hyperbolic = (shortest.min(axis=1) * shortest.max(axis=1) < 0).any()
    reach = _reach(turned)
    return bool(reach.any() or is_hyperbolic), reach


def _reach(turned: Any) -> Array:
    """On each axis, the wave after the last one that has turned at any point."""
    return np.asarray((turned.any(axis=0)[:, :-1] * _WAVES[1:]).max(axis=1))


def _lack(problem: Problem, variable: Expr) -> int:
    """The orders by which a derivative falls short of its unknown's highest. A row's principal terms lack least."""
    return max(problem.orders[variable.unknown]) - variable.order


def _constrained_resonances(symbol: Any, principal: Any) -> Array:
    """With a constraint, the eigenvalues of S change with the units of the rows and unknowns. Those of P⁻¹ S do not,
    where P is the principal part. They are 1 for short waves, and pass through 0 at a resonance."""
    regular, identity = np.isfinite(np.linalg.slogdet(principal)[1])[..., None, None], np.eye(symbol.shape[-1])
    values = np.linalg.eigvals(np.linalg.solve(*(np.where(regular, part, identity) for part in (principal, symbol))))
    return _reach((values.real < -np.abs(values.imag)).any(axis=-1))


def _roots(coefficients: Any) -> Any:
    """Of det Σ_j coefficients[j] λ^j, of shape (points, axes, waves, roots); 0 for those that are not finite.

    The companion pencil A + λB has the roots λ = σ - 1/μ, for the eigenvalues μ of (A + σB)⁻¹ B.
    """
    *lower, highest = coefficients
    m = highest.shape[-1]
    size = m * len(lower)
    a = np.zeros((*highest.shape[:-2], size, size), complex) - np.eye(size, k=m)
    b = np.zeros_like(a) + np.eye(size)
    a[..., -m:, :], b[..., -m:, -m:] = np.concatenate(lower, axis=-1), highest
    shifted = a + _SHIFT * b
    regular = (np.abs(np.linalg.slogdet(shifted)[1]) < np.inf)[..., None, None]  # a constraint leaves k = 0 open
    roots = _SHIFT - 1 / _eigenvalues(np.linalg.solve(np.where(regular, shifted, np.eye(size)), b * regular))
    return np.where(np.abs(roots) < _FASTEST, roots, 0)


def _is_undamped(roots: Any) -> bool:
    """Whether the fastest root that is in range turns many times for each e-folding of its decay."""
    fastest = roots.flat[np.abs(roots).argmax()]
    return bool(roots.shape[2] > 1 and abs(fastest.imag) > _TURNS * max(abs(fastest.real), 1))


def _growth(roots: Any) -> tuple[float, Array]:
    """The largest real part of a root, and the wave at which each axis has it."""
    rates = np.where(roots.real > _ROUND_OFF * np.abs(roots), roots.real, 0).max(axis=(0, -1))
    by_axis, uniform = rates[:-1], rates[-1, 0]
    # Only a band of waves that outgrows the long ones can hide from a coarse grid.
    banded = (by_axis.max(axis=1) > uniform + 1) & (by_axis[:, -1] < by_axis.max(axis=1) / 2)
    margin = 1.5  # the band reaches beyond its fastest wave
    return float(rates.max()), np.where(banded, margin * _WAVES[by_axis.argmax(axis=1)], 0)

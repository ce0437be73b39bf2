"""The modes of a `Subspace`, as a system for the shared integrator: a' = λ a + (γ - λ) s(t) for each one's amplitude.

That is y = S (γ y - y') + S f in the eigenvectors of S, whose eigenvalues are 1 / (γ - λ).
"""

from typing import Any

import numpy as np
from scipy.special import factorial

from pdebench.ann.budget import Budget
from pdebench.ann.tiles.rows import Rows
from pdebench.ann.tiles.stepper import has_waves
from pdebench.ann.tiles.subspace import Subspace, shift_for
from pdebench.numerics.pencils import Solve
from pdebench.problem.model import Problem
from pdebench.problem.pieces import needed_spacing
from pdebench.problem.states import time_of
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

_EIGENVECTORS = 40  # their cost, in QR factorisations
_NOTABLE = 0.5  # e-foldings: less growth is left alone, as a drift in time is the difference of two such modes
_DOUBTED = 30.0  # times its residual: the share of a mode's rate that may be an error
_FAST, _UNHELD = 2.0, 0.03  # times γ, and a residual: a mode beyond both is no wave of the problem
_FASTEST = 6.0  # times γ: nor is any beyond this, whose rows near a corner may count too little to show it
_SLOW, _FOLLOWS = 0.3, 2.0  # times γ and the data's frequency: a faster mode follows the data
_TERMS, _WINDOW = 7, 2.0  # of the series for that, and the span of time, times γ, from which they are found
_CHUNK = 64  # modes whose residuals are found at once


def has_modes(rows: Rows) -> bool:
    """Waves, whose steps cost most, under linear rows with time only in their data.

    Data on the boundary must change slowly enough for the modes that carry them to follow.
    """
    problem, time = rows.terrain.problem, rows.time
    if not (problem.linear and has_waves(problem)) or len({orders[time] for orders in problem.orders}) > 1:
        return False
    residuals = [constraint.expanded for constraint in problem.constraints]
    if any(partial(r, v).depends_on(time) for r in residuals for v in fields_in(r)):
        return False
    is_driven = any(condition.expanded.depends_on(time) for condition in problem.part_conditions)
    return not is_driven or _FOLLOWS * _frequency(problem) < _FAST * shift_for(rows)


def _frequency(problem: Problem) -> float:
    """The highest of the data."""
    axis = problem.axes[time_of(problem)]
    return np.pi / needed_spacing(problem, time_of(problem), axis.lo, axis.hi)


class Modes:
    """A `Semidiscrete` system. For each mode, `errors` holds its residual at fresh points, and `leaks` the share of
    its image under S that lies outside the subspace."""

    exact = True

    def __init__(self, space: Subspace, fresh: Rows) -> None:
        self.space, self.basis, goal = space, space.basis[: space.count], space.rows.goal
        goal.check_time(_EIGENVECTORS * Budget(goal).seconds(space.count, space.count))
        inside, outside = np.split(space.projection, [space.count])
        values, self.vectors = (part.astype(complex) for part in np.linalg.eig(inside))
        self.mass, self.leaks = np.ones(space.count), np.linalg.norm(outside @ self.vectors / values, axis=0)
        exponents = space.rate - 1 / values
        self.errors = self._residuals(exponents, fresh)
        self.exponents = self._tamed(exponents)
        amplitudes = np.linalg.solve(self.vectors, self.basis @ np.vstack([space.start, space.responses]).T).T
        self.start, self._forced = amplitudes[0], self._forcing(amplitudes[1:], exponents)
        self.span = -np.inf, np.inf  # to which the times of the data are clipped

    def _residuals(self, exponents: Any, fresh: Rows) -> Array:
        """A mode's conjugate follows it, and has the same."""
        instant, rest = self.space.instant, np.zeros((self.space.order + 1, 1, fresh.size))
        fresh.weigh(instant, rest, self.space.rate)
        squares, data = np.zeros(len(exponents)), fresh.residual(instant, rest)
        firsts = np.flatnonzero(exponents.imag >= 0)
        for own in (firsts[k : k + _CHUNK] for k in range(0, len(firsts), _CHUNK)):
            for part in (1, 1j):
                amplitudes = part * np.equal.outer(own, range(len(exponents)))
                jets = fresh.jets(self.levels(amplitudes, amplitudes * exponents))
                squares[own] += ((fresh.residual(instant.repeat(len(own)), jets) - data) ** 2).mean(axis=1)
        return np.sqrt(np.where(exponents.imag >= 0, squares, np.roll(squares, 1)))

    def _tamed(self, exponents: Any) -> Any:
        """Least squares keep no energy, so modes that the units hardly hold may grow. Those decay as fast instead.

        Growth is believed where a mode meets its rows too well for that to be an error. Each mode also fades by the
        square of its residual, about as fast as its phase is lost; and one that is no wave only decays.
        """
        rows, rate, speeds = self.space.rows, abs(self.space.rate), np.abs(exponents)
        direction, duration = np.sign(self.space.rate), rows.terrain.problem.axes[rows.time].length
        growth = direction * exponents.real
        is_false = (_NOTABLE / duration < growth) & (growth < _DOUBTED * self.errors * np.maximum(speeds, rate))
        growth = np.where(is_false, -growth, growth) - self.errors**2 * speeds
        is_noise = speeds > rate * np.where((self.errors > _UNHELD) | (growth > _NOTABLE / duration), _FAST, _FASTEST)
        return np.where(is_noise, -direction * speeds, direction * growth + 1j * exponents.imag)

    def _forcing(self, responses: Any, exponents: Any) -> Any:
        """By derivative of the data, pattern and mode: what drives the tamed modes.

        Fast ones carry the boundary's values: under a forcing b they follow p = -Σ_k b^(k) / λ^(k+1). Adding
        (λ - tamed λ) p to b keeps that as it was, so only their own oscillation is tamed.
        """
        space = self.space
        follows = np.abs(exponents) > max(_SLOW * abs(space.rate), _FOLLOWS * _frequency(space.rows.terrain.problem))
        series = np.where(follows, (self.exponents - exponents) / exponents ** np.arange(1, _TERMS + 1)[:, None], 0)
        series[0] += 1
        return series[:, None] * responses * (space.rate - exponents)

    def _data(self, times: Array) -> Array:
        """Each pattern's share and its derivatives, from a polynomial through times nearby in the span."""
        lo, hi = self.span
        width = min(_WINDOW / abs(self.space.rate), hi - lo)
        starts, nodes = (times - width / 2).clip(lo, hi - width), np.linspace(0, 1, _TERMS)
        values = self.space.data((starts[:, None] + width * nodes).ravel()) @ self.space.patterns.T
        powers = (nodes - (times - starts)[:, None] / width)[..., None] ** np.arange(_TERMS)
        taylor = np.linalg.solve(powers, values.reshape(len(times), _TERMS, -1))
        taylor[:, 0] = self.space.data(times) @ self.space.patterns.T
        return np.asarray(taylor * (factorial(np.arange(_TERMS)) / width ** np.arange(_TERMS))[:, None])

    def coefficients(self, amplitudes: Any) -> Array:
        """Of the subspace's basis."""
        return np.asarray((amplitudes @ self.vectors.T).real)

    def weights(self, amplitudes: Any) -> Array:
        """Of the shape (rows, derivatives in time, weights)."""
        return self.space.weights(self.coefficients(amplitudes) @ self.basis)

    def levels(self, amplitudes: Any, rates: Any) -> Array:
        """The weights of the unknowns and of all their derivatives in time, as `Rows.jets` takes them."""
        return np.concatenate([self.weights(amplitudes), self.weights(rates)[:, -1:]], axis=1).swapaxes(0, 1)

    def rates(self, times: Array, states: Any) -> Any:
        self.space.rows.goal.check_time()
        if not len(self.space.patterns):
            return self.exponents * states
        return self.exponents * states + np.tensordot(self._data(times.clip(*self.span)), self._forced)

    def linearise(self, t: float, y: Any) -> bool:
        return False

    def factor(self, shifts: Any) -> Solve:
        return lambda b: b / (shifts[:, None] - self.exponents)

    def norm(self, changes: Any) -> float:
        return float(np.linalg.norm(self.coefficients(changes), axis=-1).max())

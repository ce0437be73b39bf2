"""Radau collocation in time, with least squares in space.

The state holds the weights of the unknowns and of their time derivatives below the highest. The stage increments Z
have the time derivative D Z / h, and the Jacobian A has Γ in place of D / h. The correction is
δZ = -2 (1 + D Γ⁻¹ / h)⁻¹ A⁺ r. Even for a scalar Γ it shrinks the error of any mode that does not grow, by tan(φ/2) or
more, where φ is the largest angle of D's eigenvalues. Anderson's mixing speeds that up.

The rows are met only in the least squares, so the conditions, a constraint and its multiplier need no treatment.
"""

import numpy as np

from pdebench.ann.tiles.inverses import AllStages, StageByStage
from pdebench.ann.tiles.probes import Probes
from pdebench.ann.tiles.rows import Rows
from pdebench.numerics.anderson import Anderson
from pdebench.numerics.marching import Tolerance
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.numerics.radau import predicted, tableau
from pdebench.problem.model import Problem
from pdebench.problem.states import time_of
from pdebench.symbolic.program import Array

_STAGES = 6  # more would slow the iteration by as much as they lengthen the steps
_ROUGH, _ROUGH_STAGES = 1e-3, 4  # waves that may err by more take fewer, as their factors cost the cube
_YIELDING = 0.1  # on the rows with a time derivative: in a short step they would hold the state against its conditions
_NOISE = 10.0  # times the residual: the highest mode of a panel that the error in space alone can cause
_LEVEL = 0.8  # a shorter step that keeps this share of the highest mode starts with a jump
_ITERATION_SHARE = 0.1  # of the allowed error or the residual
_MOST_ITERATIONS, _SLOW = 40, 20  # after the second number, less will do, and the next step renews its Jacobian
_DIVERGED = 10.0  # times the least correction so far
_INSIDE = 0.3  # the share of the step at whose time the Jacobian is taken


def has_waves(problem: Problem) -> bool:
    return max(orders[time_of(problem)] for orders in problem.orders) > 1 or problem.modes.undamped


class Stepper:
    """After an attempt, `residual` is that of its worst tile, and `levels` are the derivatives in time at its end."""

    name = "Radau"

    def __init__(self, rows: Rows, probes: Probes, share: float) -> None:
        """`share` is the error allowed in a step, as a share of each unknown's size."""
        self.rows, self.probes, self.share, self.size = rows, probes, share, rows.layers.size
        problem = rows.terrain.problem
        orders = [own[rows.time] for own in problem.orders]
        self.has_waves = has_waves(problem)
        self.degree = _ROUGH_STAGES if self.has_waves and share > _ROUGH else _STAGES
        self.span = -np.inf, np.inf  # to which the times of the data are clipped
        self.rate, self.residual, self._is_due = 0.0, 0.0, True
        self._jump, self._last = 0.0, (np.nan, 0.0)  # the last attempt's start and highest mode
        self.inverse: StageByStage | AllStages | None = None
        self._algebraic = np.zeros(self.size, bool)
        for own in (place for places in rows.layers.slices for place, n in zip(places, orders, strict=True) if not n):
            self._algebraic[own] = True

    def tolerance(self, states: Array) -> Array:
        """Short steps gain nothing beside a larger error in space, and would only follow its noise."""
        return np.array(max(self.share, _NOISE * self.residual, self._jump))

    def norm(self, changes: Array) -> float:
        """A multiplier jumps with every small jump of the others, and is as good as they are."""
        values = self.probes(changes[:, : self.size], self.rows.sizes)
        return float(np.abs(np.delete(values, self.rows.terrain.multipliers, axis=1)).max())

    def attempt(self, t: float, y: Array, h: float, tolerance: Tolerance, before: Panel | None) -> Array | None:
        matrix, shifts, _, _ = tableau(self.degree, True)
        times, rate = t + h * radau_nodes(self.degree).nodes[1:], float(np.abs(shifts).mean()) / h
        z = predicted(before, times) if before else np.zeros((self.degree, len(y)))
        is_kept = self.inverse and not self._is_due and 1 / self.inverse.slack < self.rate / rate < self.inverse.slack
        increments = self._iterated(times, y, z, matrix / h) if is_kept else None
        if increments is None:
            self._renew(t + _INSIDE * h, y + z[self.degree // 3], matrix / h, rate)
            increments = self._iterated(times, y, z, matrix / h)
        if increments is None:
            return None
        # A state that misses its conditions jumps onto them, however short the step.
        mode, (start, longer) = self.norm(radau_nodes(self.degree).modes[-1:, 1:] @ increments), self._last
        self._jump, self._last = 2 * mode if t == start and mode > _LEVEL * longer else 0.0, (t, mode)
        return self._states(y, increments)

    def _renew(self, t: float, y: Array, differences: Array, rate: float) -> None:
        rows, times, levels = self.rows, np.clip([t], *self.span), y.reshape(-1, 1, self.size)
        jets = rows.jets(np.concatenate([levels, 0 * levels[:1]]))
        rows.weigh(times, jets, rate)
        for side in (side for side in rows.sides if any(order for order, _ in side.places)):
            rows.weights[side.rows] *= _YIELDING
        self.inverse = None  # its memory is free before the next is taken
        self.inverse = (AllStages if self.has_waves else StageByStage)(rows, times, jets, differences, rate, self.share)
        self.rate, self._is_due = rate, False

    def _iterated(self, times: Array, y: Array, z: Array, differences: Array) -> Array | None:
        assert self.inverse
        rates, count, mixer, least = self.inverse.rates, len(y) // self.size, Anderson(), np.inf
        mixing = 2 * np.linalg.inv(np.eye(self.degree) + differences @ np.linalg.inv(rates))
        for iteration in range(_MOST_ITERATIONS):
            # The rows that say u_t = v are eliminated: what they lack is passed on to the next derivative.
            states, levels = np.split(y + z, count, axis=1), [(y + z)[:, : self.size]]
            for state, increment in zip(states, np.split(z, count, axis=1), strict=True):
                levels.append(differences @ increment + rates @ (levels[-1] - state))
            residual = self.rows.residual(times.clip(*self.span), self.rows.jets(np.array(levels)))
            step, deltas = self.inverse.solve(residual), []
            for level, state in zip(levels, states, strict=False):
                deltas.append(mixing @ (level - state + step))
                step = rates @ step
            changes = self.probes(np.vstack([delta / self.rate**k for k, delta in enumerate(deltas)]), self.rows.sizes)
            size, self.residual = float(np.abs(changes).max()), float(self.rows.by_tile(residual[-1]).max())
            if size < (_ITERATION_SHARE if iteration < _SLOW else 1) * max(self.share, self.residual):
                self._is_due, self.levels = iteration >= _SLOW, np.array(levels)[:, -1:]
                return np.asarray(z + np.hstack(deltas))
            if not size < _DIVERGED * least:
                break
            z, least = mixer(z + np.hstack(deltas), changes), min(least, size)
        return None

    def _states(self, y: Array, increments: Array) -> Array:
        """An unknown without a time derivative owes nothing to the step before: its start follows from the stages."""
        states, top = np.vstack([y, y + increments]), radau_nodes(self.degree).modes[-1]
        own = np.flatnonzero(self._algebraic)
        states[0, own] = -top[1:] @ states[1:, own] / top[0]
        return states

"""Gauss–Newton steps within a trust region, on the coefficients of all that is sought."""

import numpy as np

from pdebench.problem.inverse import Values
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.leading import Leading
from pdebench.solving.inverse.linearised import Linearised
from pdebench.solving.inverse.predictions import Predictor, Sensitivities, State
from pdebench.symbolic.program import Array

SOLVER_ERROR = 3
"""Times the accuracy that is asked of a forward solve."""

_MOST_STEPS, _MOST_REJECTIONS = 60, 10
_FIRST_PRECISION = 1e-2  # of the sensitivities: far from the minimum, the curvature spoils a step by more
_FIRST_RADIUS = 10  # times the residual: a longer step counts on its parts to cancel
_POOR, _GOOD, _RESIZE = 0.25, 0.75, 4  # the usual shares of the promised fall at which the radius changes, and by what
_HALVINGS = 30  # of a step, for the leading coefficients
_STALE = 2e-3  # relative: sensitivities are kept until the sought have moved by this much, or by their own error
_SETTLED = 0.03  # of its standard error: a step that is not worth a solve
_FACTORING = 5e-9  # seconds for a linearisation's dense algebra, over the cube of the coefficients
_NEARLY = 30  # times such a step may be left when no shorter one lowers the merit


class Descent:
    state: State
    linearised: Linearised  # about `state`, once `run` has ended

    def __init__(self, predictor: Predictor, weights: Array) -> None:
        """`weights` are 1 over each reading's noise, up to a common factor if that is not stated."""
        self.predictor, self.goal, self.readings = predictor, predictor.goal, predictor.readings
        self.expansion, self.leading = Expansion(predictor.inverse.sought), Leading(predictor.problem)
        self.precision = _FIRST_PRECISION  # that is asked of the sensitivities
        self.sensitivities: Sensitivities | None = None
        self.losses: list[float] = []  # the merit after each step
        self._moved = 0.0  # since the sensitivities were taken
        self.reweigh(weights)

    def reweigh(self, weights: Array) -> None:
        """A weight of 0 leaves a reading out."""
        self.weights, self._smoothing = weights, [0.0] * len(self.expansion.functions)

    def begin(self, values: Values, near: State | None = None) -> None:
        values = self.expansion.values(self.expansion.vector(values))
        self.state, self.sensitivities = self.predictor.state(values, near), None

    def sharpen(self, accuracy: float, precision: float) -> None:
        kept = self.sensitivities
        self.predictor.accuracy, self.precision = accuracy, precision
        self.state = self.predictor.state(self.state.values, self.state, anew=True)
        self.sensitivities = kept if kept and kept.precision <= SOLVER_ERROR * precision else None

    @property
    def unit(self) -> float:
        """The solution's range, as a weighted reading."""
        ranges = self.state.simulation.ranges[self.predictor.cells[1]]
        return float(np.sqrt(np.mean((self.weights * ranges) ** 2))) if self.readings else 0.0

    @property
    def floor(self) -> float:
        """The solver's own error, likewise."""
        return SOLVER_ERROR * self.predictor.accuracy * self.unit

    @property
    def deviation(self) -> float:
        """Of the weighted readings: 1 if their noise is stated. The solver's own error counts as noise."""
        if self.readings and self.readings.noise is not None:
            return max(1.0, self.floor)
        free = max(np.count_nonzero(self.weights) - self.linearised.freedom, 1)
        return max(float(np.linalg.norm(self.weights * self.state.errors) / np.sqrt(free)), self.floor)

    def linearise(self) -> Linearised:
        """About the present state, with the sensitivities in hand if there are any."""
        state, kept = self.state, self.weights > 0
        if self.sensitivities is None:
            self.sensitivities, self._moved = self.predictor.sensitivities(state, self.expansion, self.precision), 0.0
        readings = (self.weights[:, None] * self.sensitivities.errors)[kept], (self.weights * state.errors)[kept]
        return self.linearise_with(readings, self.sensitivities.gaps)

    def linearise_with(self, readings: tuple[Array, Array], gap_slopes: Array) -> Linearised:
        """`readings` are A and r, as `Linearised` takes them."""
        state = self.state
        self.goal.check_time(_FACTORING * self.expansion.size**3)
        conditions, y = (gap_slopes, state.gaps), self.expansion.vector(state.values)
        sizes = self.expansion.sizes(y, state.simulation.ranges.max())
        self.linearised = Linearised(self.expansion, y, readings, conditions, self._smoothing, self.floor, sizes)
        self._smoothing = self.linearised.weights
        return self.linearised

    def are_small(self, step: Array, share: float, of_error: float) -> Array:
        """For each of the sought: whether it moves by less than a share of itself, or of its standard error."""
        errors = self.deviation * self.expansion.changes(self.linearised.spread) if self.readings else 0
        return np.asarray(self.expansion.changes(step) <= np.maximum(share * self._sizes(), of_error * errors))

    def _is_settled(self, step: Array, promised: float, times: float = 1) -> bool:
        """The root of the promised fall is the step's length in standard errors, along the direction that it takes."""
        is_lost_in_noise = bool(self.readings) and promised <= (times * _SETTLED * self.deviation) ** 2
        return is_lost_in_noise or bool(self.are_small(step, times * SOLVER_ERROR * self.predictor.accuracy, 0).all())

    def _sizes(self) -> Array:
        return self.expansion.sizes(self.linearised.y, self.state.simulation.ranges.max())

    def _merit(self, state: State) -> float:
        return self.linearised.merit(self.expansion.vector(state.values), self.weights * state.errors, state.gaps)

    def _blur(self, merit: float) -> float:
        """By how much the solver's own error moves the merit: its square, and its product with the noise."""
        error = self.floor / SOLVER_ERROR * np.sqrt(len(self.weights))
        return float(error * (error + 2 * np.sqrt(merit / max(len(self.weights), 1))))

    def _step(self, radius: float) -> tuple[Array, float]:
        linear, state = self.linearised, self.state
        step, promised = linear.step(radius)
        for _ in range(_HALVINGS):
            if self.leading.allows(state.values, self.expansion.values(linear.y + step), state.simulation.fields):
                break
            step, promised = linear.step(linear.length(step) / 2)
        return step, promised

    def run(self) -> bool:
        """To the nearest minimum. False if the steps have not settled."""
        linear = self.linearise()
        radius, rejections, last = _FIRST_RADIUS * np.sqrt(self._merit(self.state)), 0, np.inf
        for _ in range(_MOST_STEPS):
            if self._is_settled(*linear.step()):
                return True
            self.goal.check_time()
            step, promised = self._step(radius)
            if rejections > _MOST_REJECTIONS or (rejections and self._is_settled(step, promised)):
                return self._is_settled(*linear.step(), _NEARLY)
            trial, before = (
                self.predictor.tried(self.expansion.values(linear.y + step), self.state),
                self._merit(self.state),
            )
            fall, length = before - self._merit(trial) if trial else -np.inf, linear.length(step)
            # Where the merit can tell no better, steps are taken for as long as they shrink.
            is_blurred = max(promised, -fall) < self._blur(before)
            is_poor = fall < _POOR * promised and not is_blurred
            if trial and (fall > 0 or is_blurred):
                self._moved += float((self.expansion.changes(step) / self._sizes()).max())
                self.state, rejections = trial, 0
                self.losses.append(before - fall)
                self.goal.report(f"step {len(self.losses)} of the fit")
            else:
                rejections += 1
            if self._moved > (0 if is_poor else max(_STALE, SOLVER_ERROR * self.precision)):
                self.sensitivities = None
            if not (rejections and self.sensitivities):
                linear = self.linearise()
            if is_blurred and length > last / 2:
                return True
            last = length if is_blurred else np.inf
            if is_poor:
                radius = length / _RESIZE
            elif is_blurred or fall > _GOOD * promised:
                radius = max(radius, _RESIZE * length)
        return False

"""Extreme learning machines: a fixed random hidden layer, and the output layer by least squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import factorial, isfinite

import numpy as np
from torch import Tensor

from pdebench.ann.fitting.ridge import Ridge
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Model
from pdebench.ann.networks.shallow import FixedLayer
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.geometry.points import quasi_random
from pdebench.numerics.newton import Damping, Iterate, newton
from pdebench.symbolic.program import Array

RIDGE = 3e-15
"""Of a column's norm: just above the round-off of QR."""

_MOST_STEPS = 25  # Gauss–Newton needs about 6 where it converges

# Factors are kept while each step lowers the loss twentyfold, because a solve costs far less than they do.
_DAMPING = Damping(shares=[3.0**-k for k in range(6)], reuse=0.05)
_STALLED = 0.8  # of the loss is left by a step from fresh factors: this is the layer's minimum
_LEVEL = 0.5, 2.0  # the same for old factors, which are to be trusted only ...
_NEARLY_LINEAR = 1e-8  # ... below this loss, where the Jacobian hardly changes

# The natural range for polynomial degree p, as lines fitted to the ranges that gave the least errors.
_SINE_RANGE = 0.18  # p
_WIDE_SINE_RANGE, _SPARE_DEGREES = 0.8, 12  # (p - spare): a wave of frequency k takes k / 0.8 degrees, and some more
_STEP_RANGE = {"tanh": 0.08, "sigmoid": 0.16}  # p; the sigmoid is tanh at half the slope


@dataclass(frozen=True)
class Fit:
    model: Model
    ridge: Ridge
    loss: Sequence[float]
    dw: Sequence[float]


def natural_range(width: int, dimension: int, activation: Activation) -> float:
    """The largest input weight at which the units are just independent in float64.

    So many units span about the polynomials of total degree p. Below that range they are lost to round-off, and
    above it they leave gaps in the spectrum.
    """
    p = float((factorial(dimension) * width) ** (1 / dimension) - (dimension + 1) / 2)
    if activation.name == "sin":
        return max(_SINE_RANGE * p, _WIDE_SINE_RANGE * (p - _SPARE_DEGREES))
    return _STEP_RANGE[activation.name] * p


def width_for(waves: Array) -> int:
    """The sine units that hold waves with these input weights, one along each axis."""
    return int(np.prod(waves / _WIDE_SINE_RANGE + _SPARE_DEGREES) / factorial(len(waves)))


def hidden_layer(width: int, ranges: Array, activation: Activation, seed: int) -> Array:
    """Rows b and W, evenly spread: weights within ± `ranges`, and biases that put each unit's bend in the box."""
    unit = 2 * quasi_random(width, len(ranges) + 1, seed).T - 1
    weights = unit[1:] * ranges[:, None]
    reach = np.pi if activation.name == "sin" else np.abs(weights).sum(axis=0)
    return np.vstack([unit[0] * reach, weights]) / activation.slope


def fixed_model(ansatz: Ansatz, width: int, ranges: Array, activation: Activation, seed: int) -> Model:
    """The same plain layer for each cell and unknown, beside any local units, with output 0."""
    network = FixedLayer(ansatz.tensor(hidden_layer(width, ranges, activation, seed)), activation)
    return Model(ansatz.layers(network, seed), ansatz.tensor(np.zeros(ansatz.weights(width))))


class _OutputWeights:
    """The least-squares problem for the output weights, as `newton` takes it."""

    def __init__(self, collocation: Collocation, model: Model, ridge: Ridge, strength: float) -> None:
        self.collocation, self.model, self.ridge, self.strength = collocation, model, ridge, strength

    def _at(self, theta: Tensor) -> Model:
        """The same object for the same weights, by which the collocation knows its passes."""
        if theta is not self.model.theta:
            self.model = self.model.moved(theta)
        return self.model

    def residual(self, x: Tensor) -> Tensor:
        return self.collocation.residual(self._at(x))

    def linearise(self, x: Tensor) -> None:
        self.ridge = Ridge(self.collocation.jacobian(self._at(x), spare=len(x))[1], self.strength)

    def correction(self, x: Tensor, f: Tensor) -> tuple[Tensor, bool]:
        return self.ridge.solve(f), False

    def merit(self, f: Tensor) -> float:
        return float(f @ f)


def fit_outputs(
    collocation: Collocation, model: Model, start: Model | None, steps: int | None = None, strength: float = RIDGE
) -> Fit:
    """Gauss–Newton from output 0: v <- v - J⁺ r. The first step is linearised about `start`, or else the guess."""
    goal, n = collocation.budget.goal, len(model.theta)
    seconds = collocation.factoring_seconds(model)
    goal.check_time(seconds)
    r, matrix = collocation.jacobian(model, start or True, spare=n)
    ridge = Ridge(matrix, strength)
    theta = ridge.solve(r)
    equations = _OutputWeights(collocation, model, ridge, strength)
    r = r.addmv(matrix[:-n], theta) if collocation.linear else equations.residual(theta)
    loss, dw = [equations.merit(r)], [float(theta.abs().max())]
    del matrix, ridge  # they would stay in memory beside their successors
    limit = 1 if collocation.linear else steps or _MOST_STEPS
    for step in newton(equations, theta, r, _DAMPING, fresh=False) if limit > 1 else ():
        if step.share:
            theta = step.x
            loss.append(step.after)
            dw.append(float(step.step.abs().max()))
        if len(loss) >= limit or _at_minimum(step) or not isfinite(loss[-1]) or goal.remaining() <= seconds:
            break
    return Fit(model.moved(theta), equations.ridge, loss, dw)


def _at_minimum(step: Iterate) -> bool:
    if step.fresh:
        return not step.after <= _STALLED * step.before
    is_level = _LEVEL[0] * step.before < step.after < _LEVEL[1] * step.before
    return is_level and min(step.before, step.after) < _NEARLY_LINEAR

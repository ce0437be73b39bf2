"""Extreme learning machines: a fixed random hidden layer, and the output layer by least squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import factorial

import numpy as np
import torch

from pdebench.ann.fitting.ridge import Ridge
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Model
from pdebench.ann.networks.shallow import FixedLayer
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.geometry.points import quasi_random
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_RIDGE = 3e-15
_MOST_STEPS = 25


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
    p = (factorial(dimension) * width) ** (1 / dimension) - (dimension + 1) / 2
    frequency = max(0.18 * p, 0.8 * (p - 12))
    return float(frequency if activation.name == "sin" else (0.08 * p) * (2 if activation.name == "sigmoid" else 1))


def hidden_layer(width: int, ranges: Array, activation: Activation, seed: int) -> Array:
    """Rows b and W, evenly spread: weights within ± `ranges`, and biases that put each unit's bend in the box."""
    unit = 2 * quasi_random(width, len(ranges) + 1, seed).T - 1
    weights = unit[1:] * ranges[:, None]
    reach = np.pi if activation.name == "sin" else np.abs(weights).sum(axis=0)
    return np.vstack([unit[0] * reach, weights]) / activation.slope


def fixed_model(ansatz: Ansatz, width: int, ranges: Array, activation: Activation, seed: int) -> Model:
    network = FixedLayer(ansatz.tensor(hidden_layer(width, ranges, activation, seed)), activation)
    return Model([network] * ansatz.count, ansatz.tensor(np.zeros(width * ansatz.count)))


def fit_outputs(
    collocation: Collocation,
    model: Model,
    start: Model | None,
    goal: Goal,
    steps: int | None = None,
    strength: float = _RIDGE,
) -> Fit:
    """Gauss–Newton from output 0. The first step is taken from `start`, or else from the guess."""
    n = len(model.theta)
    r, matrix = collocation.jacobian(model, start or True, spare=n)
    ridge = Ridge(matrix, strength)
    delta = ridge.solve(r)
    model = model.moved(delta)
    r = r.addmv(matrix[:-n], delta) if collocation.linear else collocation.residual(model)
    loss, dw = [float(r @ r)], [float(delta.abs().max())]
    fresh = collocation.linear  # whether the factors are those of the present weights
    while not collocation.linear and len(loss) < (steps or _MOST_STEPS) and goal.remaining() > 0:
        delta = ridge.solve(r)
        for _ in range(6 if fresh else 1):
            trial = model.moved(model.theta + delta)
            r_trial = collocation.residual(trial)
            if (value := float(r_trial @ r_trial)) < loss[-1]:
                break
            delta = delta / 3
        gain = value / loss[-1] if value < loss[-1] else 1.0
        if gain < 1:
            model, r = trial, r_trial
            loss.append(value)
            dw.append(float(delta.abs().max()))
        if gain < 0.05:  # the old factors still serve
            fresh = False
        elif (
            gain > (0.8 if fresh else 0.5) and (fresh or (loss[-1] < 1e-8 and value < 2 * loss[-1]))
        ) or not torch.isfinite(r).all():
            break
        else:
            r, matrix = collocation.jacobian(model, spare=n)
            ridge, fresh = Ridge(matrix, strength), True
    return Fit(model, ridge, loss, dw)

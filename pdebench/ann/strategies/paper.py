"""The trainer of Yin, Wei and Wang (2020), in the problem's own units. docs/paper.md explains each choice."""

from itertools import count

import numpy as np
import torch

from pdebench.ann.fitting.initial import initial_model
from pdebench.ann.fitting.optimisers import Steps
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Model
from pdebench.ann.networks.shallow import Shallow
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.sampling import Sampler, nodes_per_axis
from pdebench.ann.strategies.deepening import ending_text
from pdebench.ann.strategies.localising import plain_ansatz
from pdebench.ann.strategies.monitor import Monitor, Rungs
from pdebench.ann.strategies.trainers import FirstOrder
from pdebench.solving.options import AnnOptions

_RATE = 3e-3
_UNITS, _STEPS, _NODES = 10, 50, 10  # the paper's network, its longest usual run, and its even points on each axis
_MOST_GRID_AXES = 4  # beyond, such a grid has 100,000 points or more
_LEAST_BOUND = 1e-200  # decay^t would underflow soon after


class _BoundedDescent(FirstOrder):
    penalty = 1.0

    def sampler(self, count: int) -> Sampler:
        options, coordinates = self.options, self.ansatz.problem.coordinates
        default = _NODES if len(coordinates) <= _MOST_GRID_AXES else nodes_per_axis(count, len(coordinates))
        grid = [n or default for n in options.points_along(coordinates)]
        return Sampler(count, options.sampling or "uniform", options.seed, grid)

    def start(self) -> Model:
        return self.model

    def steps(self, limit: int | None) -> Steps:
        """The paper's Table 4: Δw = -rate · gradient, with |Δw_i| <= ε_t = decay^t, and then w <- w + Δw / 2."""
        model, rate, bound = self.model, self.options.learning_rate or _RATE, self.options.bound
        rows = self.collocation.count if self.options.loss == "mean" else 1
        _, gradient = self.collocation.gradient(model)
        for t in count(1):
            dw = -rate / rows * gradient
            excess = float(dw.abs().max()) / max(self.options.decay**t, _LEAST_BOUND)
            if excess > 1 and bound == "stop":
                return
            model = model.moved(model.theta + dw / (2 * excess if excess > 1 and bound == "scale" else 2))
            loss, gradient = self.collocation.gradient(model)
            yield model, loss / rows

    def change(self, model: Model) -> float:
        """The paper's Δw is the one before the half step."""
        return 2 * super().change(model)

    def is_solved(self) -> bool:
        return False  # it ends on its bound or its steps, never at a minimum


def rungs(options: AnnOptions, monitor: Monitor, device: torch.device) -> Rungs:
    ansatz = plain_ansatz(monitor.problem, options, False, device)
    if options.factor == "unit":  # s(1 - s) with s = x / length, in place of x(length - x)
        ansatz.sizes = np.ones_like(ansatz.sizes)
    layers, activation = options.layers or (_UNITS,), Activation(options.activation_or("sigmoid"), options.slope)
    if len(layers) > 1:
        model = initial_model(ansatz, layers, activation, options.seed)
    else:
        model = _starting_model(ansatz, layers[0], activation, options)
    training = _BoundedDescent(ansatz, options, "paper", monitor, model, activation.label(layers))
    yield from training.rungs(_STEPS if options.steps is None else options.steps, last=True)
    return (
        ending_text(training) or "A step exceeded its bound, which ends the paper's procedure. 'bound: scale' goes on."
    )


def _starting_model(ansatz: Ansatz, width: int, activation: Activation, options: AnnOptions) -> Model:
    inputs = len(ansatz.problem.axes)
    weights = np.random.default_rng(options.seed).standard_normal((ansatz.count, inputs + 2, width))
    if options.start == "stated":  # the first weight of each neuron is 1, and the others are 0
        weights[:] = 0
        weights[:, 0, 0] = weights[:, 2] = 1
    return Model([Shallow(inputs, width, activation)] * ansatz.count, ansatz.tensor(weights.ravel()))

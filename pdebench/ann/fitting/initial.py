"""Starting weights."""

from collections.abc import Sequence

import numpy as np
import torch

from pdebench.ann.fitting.elm import fit_outputs, hidden_layer, natural_range
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.deep import Deep
from pdebench.ann.networks.network import Model
from pdebench.ann.networks.shallow import FixedLayer, Shallow
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.solving.goal import Goal
from pdebench.solving.options import AnnOptions


def initial_model(ansatz: Ansatz, layers: Sequence[int], activation: Activation, options: AnnOptions) -> Model:
    inputs, rng = len(ansatz.problem.axes), np.random.default_rng(options.seed)
    if len(layers) > 1:
        deep = Deep(inputs, layers, activation)
        parts = []
        for rows, columns in deep.shapes * ansatz.count:
            matrix = rng.standard_normal((rows, columns)) / np.sqrt(rows - 1)
            matrix[0] *= 0.5
            parts.append(matrix.ravel() * (0.1 if columns == 1 else 1))
        return Model([deep] * ansatz.count, ansatz.tensor(np.concatenate(parts)))
    shallow = Shallow(inputs, layers[0], activation)
    weights = rng.standard_normal((ansatz.count, inputs + 2, layers[0]))
    if options.optimizer != "paper":
        reach = max(1.6 if activation.name == "sigmoid" else 0.8, 0.7 * natural_range(layers[0], inputs, activation))
        weights[:, 0] *= (1.0 if activation.name == "sigmoid" else 0.3) / np.sqrt(layers[0])
        weights[:, 1:] = hidden_layer(layers[0], np.full(inputs, reach), activation, options.seed)
    elif options.start == "stated":  # the first weight of each neuron is 1, and the others are 0
        weights[:] = 0
        weights[:, 0, 0] = weights[:, 2] = 1
    return Model([shallow] * ansatz.count, ansatz.tensor(weights.ravel()))


def widened(old: Model, new: Model) -> Model:
    """`new` with the function of `old`, where both are deep alike: the added units start with no output."""
    narrow, wide = old.networks[0], new.networks[0]
    if not (isinstance(narrow, Deep) and isinstance(wide, Deep) and len(narrow.shapes) == len(wide.shapes)):
        return new
    theta = new.theta.clone()
    for before, after in zip(old.slices, new.slices, strict=True):
        for small, large in zip(narrow.layers(old.theta[before]), wide.layers(theta[after]), strict=True):
            large[:, : small.shape[1]] = 0
            large[: len(small), : small.shape[1]] = small
    return new.moved(theta)


def projected(collocation: Collocation, model: Model, goal: Goal) -> Model | None:
    """A shallow model with its output layer fitted by least squares, if that already comes close.

    Otherwise the large output weights of such a fit would hold the training of the hidden layer back.
    """
    network = model.networks[0]
    if not isinstance(network, Shallow):
        return None
    weights = model.theta.view(len(model.networks), -1, network.width).clone()
    layers = Model([FixedLayer(w[1:], network.activation) for w in weights], torch.zeros_like(weights[:, 0]).ravel())
    result = fit_outputs(collocation, layers, None, goal, strength=1e-10)
    weights[:, 0] = result.model.theta.view(len(weights), -1)
    return model.moved(weights.ravel()) if result.loss[-1] < 1e-9 else None

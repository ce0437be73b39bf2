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

_BIAS_SPREAD = 0.5  # of the weights', which keep each unit's input of order 1 (LeCun)
_DEEP_OUTPUT = 0.1  # a deep network starts near the lift
_LEAST_RANGE, _NATURAL_SHARE = 0.8, 0.7  # of one layer's input weights; smaller ones start as a straight line
_OUTPUT_SPREAD, _SIGMOID_OUTPUT_SPREAD = 0.3, 1.0  # the sigmoid varies less
_TRAINABLE_RIDGE = 1e-10  # keeps the output weights small enough for the hidden layer to move
_CLOSE = 1e-9  # a loss


def initial_model(ansatz: Ansatz, layers: Sequence[int], activation: Activation, seed: int) -> Model:
    inputs, rng = len(ansatz.problem.axes), np.random.default_rng(seed)
    if len(layers) > 1:
        deep = Deep(inputs, layers, activation)
        parts = []
        for rows, columns in deep.shapes * ansatz.count:
            matrix = rng.standard_normal((rows, columns)) / np.sqrt(rows - 1)
            matrix[0] *= _BIAS_SPREAD
            parts.append(matrix.ravel() * (_DEEP_OUTPUT if columns == 1 else 1))
        return Model([deep] * ansatz.count, ansatz.tensor(np.concatenate(parts)))
    width, is_sigmoid = layers[0], activation.name == "sigmoid"  # which is tanh at half the slope
    reach = max(_LEAST_RANGE * (1 + is_sigmoid), _NATURAL_SHARE * natural_range(width, inputs, activation))
    weights = rng.standard_normal((ansatz.count, inputs + 2, width))
    weights[:, 0] *= (_SIGMOID_OUTPUT_SPREAD if is_sigmoid else _OUTPUT_SPREAD) / np.sqrt(width)
    weights[:, 1:] = hidden_layer(width, np.full(inputs, reach), activation, seed)
    return Model([Shallow(inputs, width, activation)] * ansatz.count, ansatz.tensor(weights.ravel()))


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


def projected(collocation: Collocation, model: Model) -> Model | None:
    """A shallow model with its output layer fitted by least squares, if that already comes close.

    Otherwise the large output weights of such a fit would hold the training of the hidden layer back.
    """
    network = model.networks[0]
    if not isinstance(network, Shallow):
        return None
    weights = model.theta.view(len(model.networks), -1, network.width).clone()
    layers = Model([FixedLayer(w[1:], network.activation) for w in weights], torch.zeros_like(weights[:, 0]).ravel())
    result = fit_outputs(collocation, layers, None, strength=_TRAINABLE_RIDGE)
    weights[:, 0] = result.model.theta.view(len(weights), -1)
    return model.moved(weights.ravel()) if result.loss[-1] < _CLOSE else None

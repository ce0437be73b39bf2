"""Starting weights."""

from collections.abc import Sequence

import numpy as np

from pdebench.ann.activation import Activation
from pdebench.ann.ansatz import Ansatz
from pdebench.ann.deep import Deep
from pdebench.ann.elm import hidden_layer
from pdebench.ann.network import Model
from pdebench.ann.shallow import Shallow
from pdebench.problem.options import AnnOptions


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
        reach = 2.0 if activation.name == "sigmoid" else 1.0
        weights[:, 0] *= 0.1 / np.sqrt(layers[0])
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

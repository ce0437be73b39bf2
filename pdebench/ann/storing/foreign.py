"""A plug-in's torch network as plain data, where it is dense layers with one of the known activations."""

import numpy as np
from torch import nn

from pdebench.ann.storing.units import Layers
from pdebench.forms.form import Form, NoForm
from pdebench.symbolic.program import Array

_ACTIVATIONS: dict[type, str] = {nn.Tanh: "tanh", nn.Sigmoid: "sigmoid"}


def sequential_form(network: nn.Module) -> Form:
    if type(network) is not nn.Sequential or len(network) % 2 == 0:
        raise NoForm
    layers = [layer for layer in list(network)[::2] if type(layer) is nn.Linear]
    activations = {_ACTIVATIONS.get(type(layer)) for layer in list(network)[1::2]}
    if 2 * len(layers) != len(network) + 1 or len(activations) != 1 or not (activation := activations.pop()):
        raise NoForm
    return Layers(tuple(map(_matrix, layers)), activation, 1.0, ((0,) * layers[0].in_features,))


def _matrix(layer: nn.Linear) -> Array:
    weights = layer.weight.detach().cpu().double().numpy()
    bias = np.zeros(len(weights)) if layer.bias is None else layer.bias.detach().cpu().double().numpy()
    return np.vstack([bias, weights.T])

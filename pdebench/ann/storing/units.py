"""The kinds of hidden units. Each takes numpy arrays; with tensors for fields, it takes tensors."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pdebench import limits
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.deep import Deep
from pdebench.ann.networks.local import wave_blocks
from pdebench.ann.networks.network import Batch, row_blocks
from pdebench.ann.networks.shallow import FixedLayer
from pdebench.ann.networks.steps import step_units
from pdebench.forms.form import Form, require
from pdebench.symbolic.expression import Alpha
from pdebench.symbolic.program import Array

_HIGHEST_ORDER = 3 * limits.DERIVATIVE_ORDER  # in all directions together: at a corner, the faces' orders add up
_MOST_IMAGES = 1000


def _tensor(array: Any) -> Tensor:
    """A copy in torch's own memory: BLAS rounds by how its operands are aligned, and cancelling weights show that."""
    return array if isinstance(array, Tensor) else torch.tensor(np.ascontiguousarray(array))


class _Units(Form):
    def __call__(self, points: Any) -> Any:
        values = self._on_tensors(_tensor(points))
        return values if isinstance(points, Tensor) else values.numpy()

    @abstractmethod
    def _on_tensors(self, x: Tensor) -> Tensor: ...


@dataclass(frozen=True, eq=False, repr=False)
class Layers(_Units):
    """Dense layers h <- σ(slope · (b + h W)), and a last one without σ. Each matrix is b on top of W.

    Its columns are the derivatives of these orders, each of all the outputs.
    """

    kind = "layers"
    trained = ("weights",)
    weights: tuple[Array, ...]
    activation: str
    slope: float
    orders: tuple[Alpha, ...]

    def _on_tensors(self, x: Tensor) -> Tensor:
        *hidden, last = map(_tensor, self.weights)
        activation = Activation(self.activation, self.slope)
        if len(hidden) > 1 or last.shape[1] > 1:
            blocks = row_blocks(x, max(layer.shape[1] for layer in hidden))
            return torch.cat([self._dense(x[rows], hidden, last, activation) for rows in blocks])
        jets = FixedLayer(hidden[0], activation).at(last[1:, 0], Batch(x, self.orders)).jets
        return jets.T + last[0] * x.new_tensor([not any(beta) for beta in self.orders])

    def gradients(self, x: Tensor) -> Tensor:
        """For one output. Of shape (points, columns, 1 + inputs): the value, then its slopes."""
        raised = np.array(self.orders)[:, None] + np.eye(1 + x.shape[1], x.shape[1], -1, dtype=int)
        orders, places = np.unique(raised.reshape(-1, x.shape[1]), axis=0, return_inverse=True)
        jets = replace(self, orders=tuple(map(tuple, orders.tolist())))._on_tensors(x)
        return jets[:, places.reshape(raised.shape[:2]).tolist()]

    def _dense(self, x: Tensor, hidden: list[Tensor], last: Tensor, activation: Activation) -> Tensor:
        if not any(map(any, self.orders)):
            for layer in hidden:
                x = activation.derivatives(torch.addmm(layer[0], x, layer[1:]), 0)[0]
            return torch.addmm(last[0], x, last[1:]).repeat(1, len(self.orders))
        network = Deep(x.shape[1], [layer.shape[1] for layer in hidden], activation)
        jets: Tensor = network.at(torch.cat([layer.flatten() for layer in (*hidden, last)]), Batch(x, self.orders)).jets
        return jets.T

    def columns(self, inputs: int) -> int:
        widths = [inputs, *(layer.shape[-1] for layer in self.weights)]
        require([layer.shape for layer in self.weights] == [(a + 1, b) for a, b in pairwise(widths)], "a layer")
        require(len(widths) > 2 and min(widths) and self.activation in ("sigmoid", "tanh", "sin"), "a network")
        require(self.orders and all(len(beta) == inputs and min(beta) >= 0 for beta in self.orders), "an order")
        top = max(map(sum, self.orders))
        require(top <= _HIGHEST_ORDER and (widths[-1] == 1 or not top), "an order")
        return len(self.orders) * widths[-1]


@dataclass(frozen=True, eq=False, repr=False)
class Waves(_Units):
    """One column: Σ_j weights_j exp(x · growths_j) sin(x · frequencies_j + phases_j)."""

    kind = "waves"
    trained = ("growths", "frequencies", "phases", "weights")
    growths: Array  # of shape (inputs, units)
    frequencies: Array
    phases: Array
    weights: Array

    def _on_tensors(self, x: Tensor) -> Tensor:
        growths, frequencies, phases, weights = (_tensor(getattr(self, name)) for name in self.trained)
        blocks = wave_blocks(x, growths, frequencies, phases)
        return torch.cat([weights[None] @ (angle.sin() * envelope).T for _, envelope, angle in blocks], 1).T

    def gradients(self, x: Tensor) -> Tensor:
        """As those of `Layers`."""
        growths, frequencies, phases, weights = (_tensor(getattr(self, name)) for name in self.trained)
        of_sine = torch.vstack([weights, weights * growths])
        of_cosine = torch.vstack([0 * weights, weights * frequencies])
        blocks = [
            of_sine @ angle.sin().mul_(envelope).T + of_cosine @ angle.cos_().mul_(envelope).T
            for _, envelope, angle in wave_blocks(x, growths, frequencies, phases)
        ]
        return torch.cat(blocks, 1).T[:, None]

    def columns(self, inputs: int) -> int:
        require(self.growths.shape == self.frequencies.shape == (inputs, len(self.weights)), "a wave")
        require(self.phases.shape == self.weights.shape == (len(self.weights),) and len(self.weights), "a wave")
        return 1


@dataclass(frozen=True, eq=False, repr=False)
class Steps(_Units):
    """Units of x[along]. Each piece has its own `step_units`, from its lower edge, which are 0 off it.

    The columns are the units, or their product with `mixing`.
    """

    kind = "steps"
    trained = ("centres", "slopes", "mixing")
    along: int
    edges: Array
    centres: tuple[Array, ...]
    slopes: tuple[Array, ...]
    images: int
    mixing: Array | None

    @property
    def _width(self) -> int:
        return sum(len(own) + 1 + (self.images < 0) for own in self.centres)

    def _on_tensors(self, x: Tensor) -> Tensor:
        return torch.cat([self._at(x[rows, self.along]) for rows in row_blocks(x, self._width)])

    def _at(self, position: Tensor) -> Tensor:
        edges = self.edges.tolist()
        pieces = [
            step_units(position - lo, _tensor(centres), _tensor(slopes), hi - lo, self.images)
            for (lo, hi), centres, slopes in zip(pairwise(edges), self.centres, self.slopes, strict=True)
        ]
        if len(pieces) > 1:
            owners = (position[:, None] >= position.new_tensor(edges[1:-1])).sum(1, keepdim=True)
            pieces = [own * (owners == k) for k, own in enumerate(pieces)]
        units = torch.cat(pieces, 1)
        return units if self.mixing is None else units @ _tensor(self.mixing)

    def columns(self, inputs: int) -> int:
        require(0 <= self.along < inputs and self.images <= _MOST_IMAGES and np.all(np.diff(self.edges) > 0), "a layer")
        require(self.centres and self.edges.shape == (len(self.centres) + 1,), "a layer")
        require(
            all(c.ndim == 1 and c.shape == a.shape for c, a in zip(self.centres, self.slopes, strict=True)), "a unit"
        )
        require(self.mixing is None or (self.mixing.ndim == 2 and len(self.mixing) == self._width), "a layer")
        return self._width if self.mixing is None else self.mixing.shape[1]

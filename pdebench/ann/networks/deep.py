"""Several hidden layers. Derivatives go forward by Faà di Bruno's formula, and gradients back by Leibniz's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import pairwise, product
from math import comb, prod

import torch
from torch import Tensor

from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Batch
from pdebench.symbolic.expression import Alpha


class _Plan:
    """The wanted derivatives and all below them, by index, the value first."""

    def __init__(self, betas: Sequence[Alpha]) -> None:
        self.all = sorted({low for beta in betas for low in product(*(range(n + 1) for n in beta))}, key=sum)
        index = {beta: i for i, beta in enumerate(self.all)}
        self.wanted = [index[beta] for beta in betas]
        # ∂^β σ(z) = Σ count · σ^(number of parts)(z) · Π ∂^part z
        self.partitions = [
            [([index[part] for part in parts], count) for parts, count in _partitions(beta).items()]
            for beta in self.all
        ]
        # ∂(∂^β σ(z)) / ∂(∂^γ z) = C(β, γ) · ∂^(β - γ) σ'(z)
        self.products = [
            [
                (index[beta], index[rest], prod(map(comb, beta, gamma)))
                for beta in self.all
                if (rest := tuple(b - g for b, g in zip(beta, gamma, strict=True))) in index
            ]
            for gamma in self.all
        ]


_plan = cache(_Plan)


def _partitions(beta: Alpha) -> Counter[tuple[Alpha, ...]]:
    found: Counter[tuple[Alpha, ...]] = Counter({(): 1})
    for d in (d for d, n in enumerate(beta) for _ in range(n)):
        grown: Counter[tuple[Alpha, ...]] = Counter()
        for parts, count in found.items():
            for i, part in enumerate([*parts, (0,) * len(beta)]):
                raised = tuple(n + (axis == d) for axis, n in enumerate(part))
                grown[tuple(sorted([*parts[:i], raised, *parts[i + 1 :]]))] += count
        found = grown
    return found


class Deep:
    """Each layer's weights form a matrix whose first row is the bias."""

    def __init__(self, inputs: int, widths: Sequence[int], activation: Activation) -> None:
        self.shapes = [(before + 1, after) for before, after in pairwise([inputs, *widths, 1])]
        self.activation, self.size = activation, sum(map(prod, self.shapes))

    def layers(self, theta: Tensor) -> list[Tensor]:
        parts = theta.split_with_sizes([prod(shape) for shape in self.shapes])
        return [part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def at(self, theta: Tensor, batch: Batch) -> "_DeepPass":
        return _DeepPass(self.layers(theta), self.activation, batch)


class _DeepPass:
    def __init__(self, layers: Sequence[Tensor], activation: Activation, batch: Batch) -> None:
        self.layers, self.plan = layers, _plan(batch.betas)
        if "deep" not in batch.cache:
            slopes = batch.x.new_tensor([[n * (sum(beta) == 1) for n in beta] for beta in self.plan.all])
            batch.cache["deep"] = torch.cat([batch.x[None], slopes[1:, None].expand(-1, *batch.x.shape)])
        self.inputs = [batch.cache["deep"]]  # of each layer: (derivatives, points, units)
        self.states = []
        for layer in layers:
            z = self.inputs[-1] @ layer[1:]
            z[0] += layer[0]
            if layer is not layers[-1]:
                s = activation.derivatives(z[0], batch.top + 1)
                bell = [
                    [(len(parts), reduce(torch.mul, [z[i] for i in parts]), count) for parts, count in partitions]
                    for partitions in self.plan.partitions[1:]
                ]
                self.states.append((s, bell))
                self.inputs.append(_composed(s, bell))
        self.jets = z[self.plan.wanted, :, 0]

    def _backward(self, c: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """For each layer from the last: its input, and the gradient with respect to its output."""
        bar = c.new_zeros(len(self.plan.all), c.shape[1], 1)
        bar[self.plan.wanted, :, 0] = c
        for i in reversed(range(len(self.layers))):
            yield self.inputs[i], bar
            if i:
                s, bell = self.states[i - 1]
                above, slope = bar @ self.layers[i][1:].T, _composed(s[1:], bell)
                bar = above * slope[0]
                for row, products in zip(bar, self.plan.products, strict=True):
                    for beta, rest, count in products[1:]:
                        row.addcmul_(above[beta], slope[rest], value=count)

    def add_jacobian(self, c: Tensor, out: Tensor) -> None:
        end = out.shape[1]
        for h, bar in self._backward(c):
            start = end - (h.shape[2] + 1) * bar.shape[2]
            block = out[:, start:end].view(len(out), -1, bar.shape[2])
            block[:, 0] += bar[0]
            for inputs, outputs in zip(h, bar, strict=True):
                block[:, 1:].addcmul_(inputs[:, :, None], outputs[:, None])
            end = start

    def gradient(self, c: Tensor) -> Tensor:
        parts = [(bar[0].sum(0), (h.flatten(0, 1).T @ bar.flatten(0, 1)).ravel()) for h, bar in self._backward(c)]
        return torch.cat([part for pair in parts[::-1] for part in pair])


def _composed(s: Sequence[Tensor], bell: Sequence[Sequence[tuple[int, Tensor, int]]]) -> Tensor:
    """All derivatives of f(z), given those of f at z."""
    jets = s[0].new_zeros(1 + len(bell), *s[0].shape)
    jets[0] = s[0]
    for i, terms in enumerate(bell, 1):  # rows by index: autograd lets no row of an iterated tensor change
        for k, monomial, count in terms:
            jets[i].addcmul_(s[k], monomial, value=count)
    return jets

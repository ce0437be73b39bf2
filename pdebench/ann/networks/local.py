"""Fixed units of mapped inputs: φ_j = Im exp(W_j · y(x) + i b_j), with complex weights W.

With y = (log r, θ) and W = (g, i w) this is r^g sin(w θ + b); with y = (r², x) it is a wave in a Gaussian envelope.
By Faà di Bruno's formula, ∂^β φ = Im exp(...) Σ_μ P_βμ(x) W^μ, where the P depend on the map alone.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import cast

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.networks.network import Batch, FixedPass, Network, row_blocks, slices_of
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import ONE, ZERO, Alpha, Expr
from pdebench.symbolic.program import Array, Program

_FAINTEST = -100.0  # the exponent of an envelope: far smaller numbers underflow in products, which is slow


class InputMap:
    """y as a function of the offset from an origin. Offsets keep their digits however close to it a point lies."""

    def __init__(self, formulas: Sequence[Expr], gradients: Sequence[Sequence[Expr]]) -> None:
        """`gradients[k][d]` is ∂y_k along axis d."""
        self.formulas, self.gradients, self._values = formulas, gradients, Program(formulas)
        self._programs: dict[Sequence[Alpha], tuple[list[Alpha], Program]] = {}
        self._known: dict[Alpha, dict[Alpha, Expr]] = {(0,) * len(gradients[0]): {(0,) * len(gradients): ONE}}

    def values(self, offsets: Array) -> Array:
        """Of shape (points, inputs)."""
        return np.ascontiguousarray(self._values.at(offsets).T)

    def factors(self, betas: Sequence[Alpha], offsets: Array) -> tuple[list[Alpha], Array]:
        """The powers μ, and P of shape (betas, powers, points)."""
        if betas not in self._programs:
            terms = [self._terms(beta) for beta in betas]
            powers = list(dict.fromkeys(mu for own in terms for mu in own))
            self._programs[betas] = powers, Program([own.get(mu, ZERO) for own in terms for mu in powers])
        powers, program = self._programs[betas]
        return powers, program.at(offsets).reshape(len(betas), len(powers), len(offsets))

    def _terms(self, beta: Alpha) -> dict[Alpha, Expr]:
        """∂ (P W^μ e) = (∂P W^μ + Σ_k P ∂y_k W^μ W_k) e."""
        if beta not in self._known:
            d = int(np.flatnonzero(beta)[0])
            terms: dict[Alpha, Expr] = {}
            for mu, factor in self._terms(_stepped(beta, d, -1)).items():
                terms[mu] = terms.get(mu, ZERO) + differentiate(factor, d)
                for k, gradient in enumerate(self.gradients):
                    raised = _stepped(mu, k, 1)
                    terms[raised] = terms.get(raised, ZERO) + factor * gradient[d]
            self._known[beta] = {mu: factor for mu, factor in terms.items() if factor is not ZERO} or {mu: ZERO}
        return self._known[beta]


def _stepped(index: Alpha, k: int, step: int) -> Alpha:
    return tuple(n + step * (i == k) for i, n in enumerate(index))


def wave_blocks(
    y: Tensor, growths: Tensor, frequencies: Tensor, phases: Tensor
) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Block by block: the modulus and the argument of exp(W · y + i b), where W = growths + i frequencies."""
    for rows in row_blocks(y, 2 * len(phases)):
        yield rows, (y[rows] @ growths).clamp(min=_FAINTEST).exp_(), torch.addmm(phases, y[rows], frequencies)


class LocalUnits:
    def __init__(self, inputs: InputMap, origin: Array, radius: Array, weights: Tensor, phases: Tensor) -> None:
        """The network's input x lies at the offset (x - origin) radius. `weights` has shape (inputs, units)."""
        self.inputs, self.origin, self.radius = inputs, origin, radius
        self.weights, self.phases, self.size = weights, phases, len(phases)

    def at(self, theta: Tensor, batch: Batch) -> "_LocalPass":
        return _LocalPass(self, theta, batch)

    def tables(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """y, the powers μ, and P for derivatives by the network's inputs."""
        key = f"map {id(self.inputs)}"
        if key not in batch.cache:
            offsets = (batch.x.cpu().numpy() - self.origin) * self.radius
            powers, factors = self.inputs.factors(batch.betas, offsets)
            factors *= np.prod(self.radius ** np.array(batch.betas), axis=1)[:, None, None]
            batch.cache[key] = tuple(map(batch.x.new_tensor, (self.inputs.values(offsets), powers, factors)))
        tables: tuple[Tensor, Tensor, Tensor] = batch.cache[key]
        return tables


class _LocalPass(FixedPass):
    def __init__(self, units: LocalUnits, v: Tensor, batch: Batch) -> None:
        self.units, self.v, self.size = units, v, units.size
        self.y, exponents, self.factors = units.tables(batch)
        powers = units.weights.new_ones(len(exponents), units.size)
        for k in range(int(exponents.max())):  # torch's complex power is inexact, and 0^0 is NaN
            powers *= torch.where(exponents[:, :, None] > k, units.weights, 1).prod(1)
        self.real, self.imaginary = powers.real.contiguous(), powers.imag.contiguous()

    def _blocks(self) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """The imaginary and the real part of exp(W · y + i b)."""
        weights = self.units.weights
        for rows, envelope, angle in wave_blocks(self.y, weights.real, weights.imag, self.units.phases):
            yield rows, angle.sin().mul_(envelope), angle.cos_().mul_(envelope)

    @cached_property
    def jets(self) -> Tensor:
        real, imaginary = self.real * self.v, self.imaginary * self.v
        sums = torch.cat([real @ sine.T + imaginary @ cosine.T for _, sine, cosine in self._blocks()], 1)
        return (self.factors * sums).sum(1)

    def add_jacobian(self, c: Tensor, out: Tensor) -> None:
        coefficients = (c[:, None] * self.factors).sum(0).T
        for rows, sine, cosine in self._blocks():
            out[rows].addcmul_(coefficients[rows] @ self.real, sine)
            out[rows].addcmul_(coefficients[rows] @ self.imaginary, cosine)

    def columns(self) -> Tensor:
        factors = self.factors.mT
        blocks = [
            (factors[:, rows] @ self.real) * s + (factors[:, rows] @ self.imaginary) * c
            for rows, s, c in self._blocks()
        ]
        return torch.cat(blocks, 1)


class Joined:
    """The sum of several fixed layers."""

    def __init__(self, layers: Sequence[Network]) -> None:
        self.layers, self.size = layers, sum(layer.size for layer in layers)
        self.slices = slices_of(layers)

    def at(self, theta: Tensor, batch: Batch) -> "_JoinedPass":
        return _JoinedPass(self, theta, batch)


class _JoinedPass(FixedPass):
    def __init__(self, network: Joined, theta: Tensor, batch: Batch) -> None:
        pairs = zip(network.layers, network.slices, strict=True)
        self.size = network.size
        self.passes = [(layer.at(theta[own], batch), own) for layer, own in pairs]

    @cached_property
    def jets(self) -> Tensor:
        return torch.stack([one.jets for one, _ in self.passes]).sum(0)

    def add_jacobian(self, c: Tensor, out: Tensor) -> None:
        for one, own in self.passes:
            one.add_jacobian(c, out[:, own])

    def columns(self) -> Tensor:
        return torch.cat([cast(FixedPass, one).columns() for one, _ in self.passes], 2)

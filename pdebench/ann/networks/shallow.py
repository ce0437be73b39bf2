"""One hidden layer: N = Σ_j v_j σ(z_j) with z = W x + b, so that ∂^β N = Σ_j v_j W_j^β σ^(|β|)(z_j)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Batch, FixedPass, row_blocks


@dataclass(frozen=True)
class _Tables:
    exponents: Tensor  # of W in W^β and in its derivative by each input weight: (betas, 1 + axes, axes, 1)
    factors: Tensor  # (betas, 1 + axes, 1)
    orders: Tensor  # 1 where |β| = k: (top + 1, betas, 1)
    inputs: Tensor  # 1 and x: (points, 1 + axes)


def _tables(batch: Batch) -> _Tables:
    if "shallow" not in batch.cache:
        beta = np.array(batch.betas)
        lowered = np.vstack([np.zeros(beta.shape[1]), np.eye(beta.shape[1])])
        arrays = (
            np.maximum(beta[:, None] - lowered, 0),
            np.column_stack([np.ones(len(beta)), beta]),
            np.arange(batch.top + 1)[:, None] == beta.sum(axis=1),
        )
        exponents, factors, orders = (batch.x.new_tensor(array[..., None]) for array in arrays)
        inputs = torch.nn.functional.pad(batch.x, (1, 0), value=1.0)
        batch.cache["shallow"] = _Tables(exponents, factors, orders, inputs)
    tables: _Tables = batch.cache["shallow"]
    return tables


class Shallow:
    """All weights are trained. They form a matrix whose rows are v, b and W."""

    def __init__(self, inputs: int, width: int, activation: Activation) -> None:
        self.width, self.activation, self.size = width, activation, (inputs + 2) * width

    def at(self, theta: Tensor, batch: Batch) -> "_ShallowPass":
        return _ShallowPass(theta.view(-1, self.width), self.activation, batch)


class _ShallowPass:
    def __init__(self, weights: Tensor, activation: Activation, batch: Batch) -> None:
        self.tables = tables = _tables(batch)
        self.v = weights[0]
        self.s = torch.stack(activation.derivatives(tables.inputs @ weights[1:], batch.top + 1))
        self.powers = (weights[2:] ** tables.exponents).prod(2)

    @property
    def jets(self) -> Tensor:
        return (((self.powers[:, 0] * self.v) @ self.s[:-1].mT) * self.tables.orders).sum(0)

    def _rows(self, c: Tensor) -> Tensor:
        tables = self.tables
        g = (c * tables.orders).mT @ (self.powers * tables.factors).flatten(1)
        g = g.view(len(g), c.shape[1], -1, len(self.v))
        direct = (g * self.s[:-1, :, None]).sum(0)  # through v, and through the powers of W
        rows = tables.inputs[:, :, None] * (g[:, :, 0] * self.s[1:]).sum(0)[:, None]  # through z
        rows[:, 1:] += direct[:, 1:]
        return torch.cat([direct[:, :1], rows * self.v], 1).flatten(1)

    def add_jacobian(self, c: Tensor, out: Tensor) -> None:
        out += self._rows(c)

    def gradient(self, c: Tensor) -> Tensor:
        return self._rows(c).sum(0)


class FixedLayer:
    """An extreme learning machine: b and W, the rows of `hidden`, are fixed, and only v is trained."""

    def __init__(self, hidden: Tensor, activation: Activation) -> None:
        self.hidden, self.activation, self.size = hidden, activation, hidden.shape[1]

    def at(self, theta: Tensor, batch: Batch) -> "_PlainPass":
        return _PlainPass(self, theta, batch)


class _PlainPass(FixedPass):
    def __init__(self, network: FixedLayer, v: Tensor, batch: Batch) -> None:
        self.network, self.v, self.batch, self.tables = network, v, batch, _tables(batch)
        self.powers = (network.hidden[1:] ** self.tables.exponents[:, 0]).prod(1)
        self.size = network.size
        # sin'' = -sin, so two arrays serve all orders.
        period = 2 if network.activation.name == "sin" else batch.top + 1
        self.groups: dict[int, list[int]] = {}
        for i, beta in enumerate(batch.betas):
            self.groups.setdefault(sum(beta) % period, []).append(i)
        if period <= batch.top:
            self.powers *= v.new_tensor([[(-(network.activation.slope**2)) ** (sum(b) // 2)] for b in batch.betas])

    def _blocks(self) -> Iterator[tuple[slice, list[Tensor]]]:
        for rows in row_blocks(self.batch.x, self.size):
            z = self.tables.inputs[rows] @ self.network.hidden
            yield rows, self.network.activation.derivatives(z, max(self.groups))

    @cached_property
    def jets(self) -> Tensor:
        weights = {k: self.powers[members] * self.v for k, members in self.groups.items()}
        blocks = [torch.cat([own @ s[k].T for k, own in weights.items()]) for _, s in self._blocks()]
        places = [i for members in self.groups.values() for i in members]
        return torch.cat(blocks, 1)[np.argsort(places).tolist()]  # nothing is done in place, so that vmap applies

    def add_jacobian(self, c: Tensor, out: Tensor) -> None:
        parts = {k: (c[members].T, self.powers[members]) for k, members in self.groups.items()}
        for rows, s in self._blocks():
            for k, (coefficients, powers) in parts.items():
                out[rows].addcmul_(coefficients[rows] @ powers, s[k])

    def columns(self) -> Tensor:
        table = self.v.new_empty(len(self.powers), len(self.batch.x), self.size)
        for rows, s in self._blocks():
            for k, members in self.groups.items():
                table[members, rows] = self.powers[members, None] * s[k]
        return table

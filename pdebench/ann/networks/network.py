"""What the rest of the back end needs of a network: its derivatives at points, and their weight gradients."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

from torch import Tensor

from pdebench.symbolic.expression import Alpha


class Batch:
    """Points, in the network's own inputs, and the derivatives ∂^β N wanted there."""

    def __init__(self, x: Tensor, betas: Sequence[Alpha]) -> None:
        self.x, self.betas = x, tuple(betas)
        self.top = max(map(sum, betas))
        self.cache: dict[str, Any] = {}  # for what a kind of network derives from the above


class Pass(Protocol):
    """A network evaluated at a batch. `c` has the shape of `jets`."""

    @property
    def jets(self) -> Tensor:
        """∂^β N, of shape (betas, points)."""

    def add_jacobian(self, c: Tensor, out: Tensor) -> None:
        """Add to each row of `out` the weight gradient of Σ_β c_β ∂^β N at that point."""

    def gradient(self, c: Tensor) -> Tensor:
        """The sum of those rows."""


class Network(Protocol):
    size: int  # trained weights

    def at(self, theta: Tensor, batch: Batch) -> Pass: ...


@dataclass(frozen=True)
class Model:
    """One network for each cell and unknown, and all their weights in one vector."""

    networks: Sequence[Network]
    theta: Tensor

    @cached_property
    def slices(self) -> list[slice]:
        size = self.networks[0].size
        return [slice(i * size, (i + 1) * size) for i in range(len(self.networks))]

    def at(self, index: int, batch: Batch) -> Pass:
        return self.networks[index].at(self.theta[self.slices[index]] if len(self.networks) > 1 else self.theta, batch)

    def moved(self, theta: Tensor) -> Model:
        return replace(self, theta=theta)

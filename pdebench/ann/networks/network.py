"""What the rest of the back end needs of a network: its derivatives at points, and their weight gradients."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Protocol

from torch import Tensor

from pdebench.symbolic.expression import Alpha

_BLOCK = 2**16  # numbers in one block of unit outputs, so that it stays in cache
_LEAST_ROWS = 16  # of a block: thinner products are slow


def row_blocks(x: Tensor, width: int) -> Iterator[slice]:
    """The points at which so many units are evaluated at once. A GPU takes them all."""
    step = max(_LEAST_ROWS, len(x) if x.is_cuda else _BLOCK // width)
    return (slice(start, start + step) for start in range(0, max(len(x), 1), step))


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


class FixedPass(ABC):
    """Of a layer whose output weights alone are fitted."""

    size: int

    @abstractmethod
    def add_jacobian(self, c: Tensor, out: Tensor) -> None: ...

    @abstractmethod
    def columns(self) -> Tensor:
        """∂^β of each unit, of shape (betas, points, units)."""

    def gradient(self, c: Tensor) -> Tensor:
        rows = c.new_zeros(c.shape[1], self.size)
        self.add_jacobian(c, rows)
        return rows.sum(0)


class Network(Protocol):
    size: int  # trained weights

    def at(self, theta: Tensor, batch: Batch) -> Pass: ...


def slices_of(networks: Sequence[Network]) -> list[slice]:
    """Of each one's weights in a vector of all."""
    return [slice(a, b) for a, b in pairwise([0, *accumulate(network.size for network in networks)])]


@dataclass(frozen=True)
class Model:
    """One network for each cell and unknown, and all their weights in one vector."""

    networks: Sequence[Network]
    theta: Tensor

    @cached_property
    def slices(self) -> list[slice]:
        return slices_of(self.networks)

    def at(self, index: int, batch: Batch) -> Pass:
        return self.networks[index].at(self.theta[self.slices[index]] if len(self.networks) > 1 else self.theta, batch)

    def moved(self, theta: Tensor) -> Model:
        return replace(self, theta=theta)

"""The discrete equations F(u) = 0: one row for each node and unknown, in blocks that share a constraint."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod

import numpy as np
from numpy.typing import NDArray

from pdebench.fdm.assembly.terms import Nodes, Term, Time
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array


@dataclass(frozen=True, eq=False)
class Block:
    """The rows that belong to one unknown at some nodes. They are a sum of terms, which may lie at other nodes."""

    unknown: int
    nodes: Nodes
    terms: Sequence[Term]
    is_equation: bool = False  # else a condition or an interface


class System:
    def __init__(self, shape: tuple[int, ...], blocks: Sequence[Block]) -> None:
        """`shape` is that of the values, with the unknowns first."""
        self.shape, self.size, self.blocks = shape, prod(shape), blocks
        self.equations = [block for block in blocks if block.is_equation]
        self.constraints = [block for block in blocks if not block.is_equation]
        self._rows: dict[Block, Indices] = {}

    def residual(self, u: Array | None) -> Array:
        """None stands for u = 0."""
        result = np.zeros(self.shape)
        self.fill(result, self.blocks, u, None)
        return result

    def fill(self, result: Array, blocks: Sequence[Block], u: Array | None, time: Time) -> None:
        """Write these blocks' rows of F(u) into `result`."""
        for block in blocks:
            result[block.unknown][block.nodes.key] = reduce(np.add, [term.value(u, time) for term in block.terms])

    def rows(self, block: Block) -> Indices:
        """The block's rows in the whole system."""
        if block not in self._rows:
            self._rows[block] = self._numbers[block.unknown][block.nodes.key].ravel()
        return self._rows[block]

    @cached_property
    def _numbers(self) -> Indices:
        return np.arange(self.size, dtype=np.int32).reshape(self.shape)

    @cached_property
    def inner(self) -> NDArray[np.bool_]:
        """Which rows, flattened, belong to an equation."""
        mask = np.zeros(self.shape, bool)
        for block in self.equations:
            mask[block.unknown][block.nodes.key] = True
        return mask.ravel()

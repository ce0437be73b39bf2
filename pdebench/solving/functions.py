"""A formula of a solution, as the user calls it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdebench.problem.model import Problem
from pdebench.problem.summary import brief
from pdebench.symbolic.program import Array


@dataclass(frozen=True, repr=False)
class Function:
    """Of coordinates, by name or in their order. The arrays broadcast."""

    name: str
    problem: Problem
    free: Sequence[int]  # the coordinates on which it depends; others may be given too
    at: Callable[[Array], Any]

    @property
    def _needed(self) -> list[str]:
        return [self.problem.coordinates[d] for d in self.free]

    def __repr__(self) -> str:
        return f"<function {brief(self.name)} of {', '.join(self._needed) or 'nothing'}>"

    def __call__(self, /, *positional: ArrayLike, **named: ArrayLike) -> NDArray[Any]:
        coordinates, needed = self.problem.coordinates, self._needed
        order = coordinates if len(positional) > len(needed) else needed
        given = dict(zip(order, positional, strict=False)) | named
        if not set(needed) <= set(given) <= set(coordinates) or len(positional) + len(named) != len(given):
            raise TypeError(f"Give each coordinate once: {self.name}({', '.join(f'{c}=...' for c in needed)}).")
        arrays = np.broadcast_arrays(*(np.asarray(given.get(a.name, a.lo), float) for a in self.problem.axes))
        return np.reshape(self.at(np.stack([array.ravel() for array in arrays]).T), arrays[0].shape)

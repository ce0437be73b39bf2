"""Unknowns that appear only in derivatives. They are fixed up to a constant, and the one with zero mean is meant."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pdebench.geometry.box import Interior
from pdebench.symbolic.program import Array

Fields = Callable[[Array], Array]
"""Points of shape (n, axes) to the unknowns' values, of shape (n, unknowns)."""

Values = TypeVar("Values")


@dataclass(frozen=True)
class Gauge:
    floating: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.floating)

    def centre(self, values: Values) -> Values:
        """Take each floating unknown's plain mean off `values[unknown]`, in place. For arrays and tensors."""
        for m in self.floating:
            values[m] -= values[m].mean()  # type: ignore[index]
        return values

    def fixed(self, fields: Fields, region: Interior) -> Fields:
        """The same functions, with the floating ones shifted to zero mean over the region."""
        if not self:
            return fields
        points, weights = region.quadrature()
        means = weights @ fields(points)
        shift = np.where(np.isin(range(len(means)), self.floating), means, 0)
        return lambda points: fields(points) - shift

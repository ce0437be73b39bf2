"""Unknowns that appear only in derivatives. They are fixed up to a constant: by a pin, or else by a zero mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from pdebench.geometry.box import Interior, Point
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, evaluate

Fields = Callable[[Array], Array]
"""Points of shape (n, axes) to the unknowns' values, of shape (n, unknowns)."""

Values = TypeVar("Values")


@dataclass(frozen=True)
class Gauge:
    floating: tuple[int, ...] = ()
    pins: Mapping[int, tuple[Point, Expr]] = field(default_factory=dict)  # by unknown: a residual that is 0 at a point
    means: Mapping[int, float] = field(default_factory=dict)  # by unknown, in place of 0

    def __bool__(self) -> bool:
        return bool(self.floating)

    @property
    def by_default(self) -> list[int]:
        """The floating unknowns of which the problem says nothing, and which get zero mean."""
        return [m for m in self.floating if m not in self.pins and m not in self.means]

    def centre(self, values: Values) -> Values:
        """Take each floating unknown's plain mean off `values[unknown]`, in place. For arrays and tensors."""
        for m in self.floating:
            values[m] -= values[m].mean()  # type: ignore[index]
        return values

    def fixed(self, fields: Fields, region: Interior) -> Fields:
        """The same functions, with the floating ones shifted onto their pins, or to their means over the region."""
        if unpinned := [m for m in self.floating if m not in self.pins]:
            points, weights = region.quadrature()
            means = weights @ fields(points)
            means[list(self.means)] -= list(self.means.values())
            fields = _less(fields, np.where(np.isin(range(len(means)), unpinned), means, 0))
        for point, residual in self.pins.values():
            fields = _pinned(fields, point, residual)
        return fields


def _less(fields: Fields, shift: Array) -> Fields:
    return lambda points: fields(points) - shift


def _pinned(fields: Fields, point: Point, residual: Expr) -> Fields:
    """In an evolution the constant is another at each time."""
    (variable,) = fields_in(residual)

    def pinned(points: Array) -> Array:
        at, rows = np.unique(point.project(points), axis=0, return_inverse=True)
        values = np.array(fields(np.vstack([points, at])))
        there = {variable: values[len(points) :, variable.unknown]}
        shifts = evaluate([residual / partial(residual, variable)], at, there)[:, 0]
        values[: len(points), variable.unknown] -= shifts[rows.ravel()]
        return values[: len(points)]

    return pinned

"""Kirchhoff's potential U = K(T), with K' = g, of a conductivity g that is positive and piecewise linear.

From a knot T_i with slope s, U - U_i = (T - T_i)(g_i + g)/2 and g² = g_i² + 2s (U - U_i): both ways are closed forms.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from types import ModuleType
from typing import Any

import numpy as np

from pdebench.symbolic.tables import Array, digest


class Conductivity:
    """`slopes` has one more entry than `knots`: the first and the last hold beyond them."""

    def __init__(self, knots: Array, values: Array, slopes: Array, origin: int) -> None:
        """At the knot `origin`, U = T."""
        self.knots, self.values, self.slopes, self.origin = knots, values, slopes, origin
        self._key = digest(knots, values, slopes), origin

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Conductivity) and self._key == other._key

    @cached_property
    def potentials(self) -> Array:
        """At the knots. They are summed outward, as a far knot would cost the near ones their digits."""
        gains = np.diff(self.knots) * (self.values[1:] + self.values[:-1]) / 2
        below, above = np.cumsum(gains[: self.origin][::-1])[::-1], np.cumsum(gains[self.origin :])
        return np.asarray(self.knots[self.origin] + np.concatenate([-below, [0], above]))

    def piece(self, z: Any, inverse: bool) -> list[Any]:
        """T_i, U_i, g_i and s for each T, or with `inverse` for each U. The knot is the one nearer to the origin."""
        number = (self.potentials if inverse else self.knots).searchsorted(z, side="right")
        knot = number - (number > self.origin)
        return [self.knots[knot], self.potentials[knot], self.values[knot], self.slopes[number]]


@dataclass(frozen=True)
class Potential:
    """A derivative of K or of its inverse, as a `Given` function."""

    conductivity: Conductivity
    inverse: bool
    order: int = 0

    def __str__(self) -> str:
        return ("temperature" if self.inverse else "potential") + "'" * self.order

    def slope(self, k: int) -> Potential | None:
        return replace(self, order=self.order + 1) if self.inverse or self.order < 2 else None

    def __call__(self, library: ModuleType, *arguments: Any) -> Any:
        (z,), n = arguments, self.order
        if library is np or isinstance(z, float):
            knot, potential, value, s = self.conductivity.piece(z, self.inverse)
        else:
            knot, potential, value, s = map(
                z.new_tensor, self.conductivity.piece(z.detach().cpu().numpy(), self.inverse)
            )
        if not self.inverse:
            g = value + s * (z - knot)
            return potential + (z - knot) * (value + g) / 2 if n == 0 else g if n == 1 else s
        g = (value**2 + 2 * s * (z - potential)) ** 0.5
        if n == 0:
            return knot + 2 * (z - potential) / (value + g)
        return 1 / g if n == 1 else prod(range(1, 2 * n - 2, 2)) * (-s) ** (n - 1) / g ** (2 * n - 1)

    def bounds(self, *intervals: tuple[Any, Any]) -> tuple[Any, Any]:
        """Both rise. Nothing searches their slopes, as the problem has been analysed by then."""
        ((lo, hi),) = intervals
        return (-np.inf, np.inf) if self.order else (self(np, lo), self(np, hi))

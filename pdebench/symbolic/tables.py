"""Measured tables, interpolated linearly. However many rows a table has, it is one node of a formula."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from hashlib import sha256
from itertools import product
from operator import mul
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Orders = tuple[int, ...]
"""Of a derivative, by argument: 0 or 1."""

ROUNDED = 1e-5
"""Of a table's span: what lies no further beyond its end is inside, as an end such as 2π comes rounded."""


def digest(*arrays: Array) -> bytes:
    return sha256(b"".join(array.tobytes() for array in arrays)).digest()


class Table(ABC):
    """Tables of the same name and numbers are equal, so that a formula stays the same after pickling."""

    highest_order: int  # of a derivative that is not 0 between the kinks

    def __init__(self, name: str, positions: Sequence[Array], values: Array) -> None:
        self.name, self.values = name, values
        self.lo, self.hi = np.array([(x.min(), x.max()) for x in positions]).T
        self._key = name, digest(*positions, values)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self._key == other._key

    @abstractmethod
    def at(self, orders: Orders, z: Sequence[Any]) -> Any:
        """A derivative at numpy arrays, which broadcast. It is finite beyond the table too, where iterations stray."""

    @abstractmethod
    def cell_ranges(self, orders: Orders) -> tuple[Sequence[Array], Array, Array]:
        """A grid, and the derivative's least and greatest value on each cell. The outer cells reach to infinity."""

    def beyond(self, z: Sequence[Any]) -> Any:
        """How far the arguments lie outside the table, as a share of its span."""
        shares = [np.maximum(a - x, x - b) / (b - a) for a, x, b in zip(self.lo, z, self.hi, strict=True)]
        return np.maximum(reduce(np.maximum, shares), 0)

    @cached_property
    def _pyramids(self) -> dict[Orders, _Pyramid]:
        return {}

    def enclosure(self, orders: Orders, lo: Sequence[Array], hi: Sequence[Array]) -> tuple[Array, Array]:
        if orders not in self._pyramids:
            self._pyramids[orders] = _Pyramid(*self.cell_ranges(orders))
        return self._pyramids[orders](lo, hi)


class Gridded(Table):
    """Values on the product of some knots, multilinear between them."""

    def __init__(self, name: str, knots: Sequence[Array], values: Array) -> None:
        super().__init__(name, knots, values)
        self.knots, self.highest_order = knots, len(knots)
        self.continued, self._values = list(knots), values
        for k in range(len(knots)):
            self.continued[k], self._values = _continued(knots[k], self._values, k)
        self._derivatives: dict[Orders, Array] = {}

    def _derivative(self, orders: Orders) -> Array:
        """Along an argument of order 1 it has an entry for each interval, and a 0 for each side beyond them."""
        if orders not in self._derivatives:
            values = self._values
            for k in np.flatnonzero(orders):
                slopes = np.diff(values.swapaxes(k, -1)) / np.diff(self.continued[k])
                values = np.pad(slopes, [(0, 0)] * (values.ndim - 1) + [(1, 1)]).swapaxes(k, -1)
            self._derivatives[orders] = values
        return self._derivatives[orders]

    def at(self, orders: Orders, z: Sequence[Any]) -> Any:
        if orders == (0,):
            return np.interp(z[0], self.continued[0], self._values)
        terms: list[list[tuple[Any, Any]]] = []  # by argument: the entries that count, with their weights
        for order, knots, x in zip(orders, self.continued, z, strict=True):
            i = knots.searchsorted(x, side="right")
            if order:
                terms.append([(i, 1.0)])
            else:
                i = np.clip(i, 1, len(knots) - 1)
                share = np.clip((x - knots[i - 1]) / (knots[i] - knots[i - 1]), 0, 1)
                terms.append([(i - 1, 1 - share), (i, share)])
        values = self._derivative(orders)
        return sum(values[tuple(i for i, _ in term)] * reduce(mul, (w for _, w in term)) for term in product(*terms))

    def cell_ranges(self, orders: Orders) -> tuple[Sequence[Array], Array, Array]:
        """A multilinear function has its extremes at the corners."""
        least = most = np.pad(self._derivative(orders), [(0, 0) if order else (1, 1) for order in orders], "edge")
        for k in (k for k, order in enumerate(orders) if not order):
            least = np.minimum(np.delete(least, 0, k), np.delete(least, -1, k))
            most = np.maximum(np.delete(most, 0, k), np.delete(most, -1, k))
        return self.continued, least, most


def _continued(knots: Array, values: Array, k: int) -> tuple[Array, Array]:
    """With one more knot at each end of argument k, in line with the last two.

    A solution often lies on an end of its table, and a kink there would trouble every step. The line goes on for one
    span, or until a table of one sign has halved: a conductivity must not pass through 0.
    """
    values, ends = np.moveaxis(values, k, 0), []
    for last, before in ((0, 1), (-1, -2)):
        step, change = knots[last] - knots[before], values[last] - values[before]
        count = np.ptp(knots) / abs(step)
        if values.min() > 0 or values.max() < 0:
            count /= max(1.0, 2 * count * np.max(-change / values[last]))
        count = max(count, 4 * np.spacing(abs(knots[last])) / abs(step))  # a knot of its own
        ends.append(([knots[last] + count * step], [values[last] + count * change]))
    (first, lower), (final, upper) = ends
    return np.concatenate([first, knots, final]), np.moveaxis(np.concatenate([lower, values, upper]), 0, k)


class _Pyramid:
    """Extremes over blocks of 1, 2, 4, ... cells. Any run of cells lies in two blocks of about its own length."""

    def __init__(self, knots: Sequence[Array], least: Array, most: Array) -> None:
        self.knots, self.levels = knots, [np.array([least, -most])]
        while max(self.levels[-1].shape[1:]) > 2:
            coarser = self.levels[-1]
            for k in range(1, coarser.ndim):
                coarser = np.minimum.reduceat(coarser, np.arange(0, coarser.shape[k], 2), axis=k)
            self.levels.append(coarser)

    def __call__(self, lo: Sequence[Array], hi: Sequence[Array]) -> tuple[Array, Array]:
        first, last = (
            np.array([knots.searchsorted(x, side="right") for knots, x in zip(self.knots, z, strict=True)])
            for z in (lo, hi)
        )
        level = np.ceil(np.log2(np.maximum((last - first).max(axis=0), 1))).astype(int)
        level = np.minimum(level, len(self.levels) - 1)
        found = np.empty((2, len(level)))
        for n in np.unique(level):
            blocks = product(*zip(first[:, level == n] >> n, last[:, level == n] >> n, strict=True))
            found[:, level == n] = reduce(np.minimum, (self.levels[n][:, *block] for block in blocks))
        return found[0], -found[1]


@dataclass(frozen=True)
class Lookup:
    """A table or one of its derivatives, as a `Given` function."""

    table: Table
    orders: Orders

    def __str__(self) -> str:
        return "interp" + "'" * sum(self.orders)

    @property
    def jumps(self) -> bool:
        return any(self.orders)

    def slope(self, k: int) -> Lookup | None:
        if self.orders[k] or sum(self.orders) == self.table.highest_order:
            return None
        return replace(self, orders=tuple(order + (j == k) for j, order in enumerate(self.orders)))

    def __call__(self, library: ModuleType, *arguments: Any) -> Any:
        """Tensors take the Taylor series about their own values, which ends, and carries every gradient."""
        tensors = [x for x in arguments if not isinstance(x, float)]
        if library is np or not tensors:
            return self.table.at(self.orders, arguments)
        z = [x if isinstance(x, float) else x.detach().cpu().numpy() for x in arguments]
        terms: list[tuple[Lookup, Any]] = [(self, 1.0)]
        for k, x in enumerate(arguments):
            if getattr(x, "requires_grad", False):
                terms += [(slope, factor * (x - x.detach())) for f, factor in terms if (slope := f.slope(k))]
        return sum(tensors[0].new_tensor(f.table.at(f.orders, z)) * factor for f, factor in terms)

    def bounds(self, *intervals: tuple[Any, Any]) -> tuple[Any, Any]:
        """Those of the cells that the box meets. The mean value form tightens them, so that they close on a point."""
        ends = np.array(np.broadcast_arrays(*(end for interval in intervals for end in interval)), float)
        shape, ends = ends.shape[1:], ends.reshape(len(ends), -1)
        lo, hi = np.where(np.isnan(ends[::2]), -np.inf, ends[::2]), np.where(np.isnan(ends[1::2]), np.inf, ends[1::2])
        least, most = self.table.enclosure(self.orders, [*lo], [*hi])
        if not self.jumps:
            slopes = [self.table.enclosure(f.orders, [*lo], [*hi]) for f in map(self.slope, range(len(lo))) if f]
            reach = (np.abs(slopes).max(axis=1) * (hi - lo) / 2).sum(axis=0)
            centre = self.table.at(self.orders, [*(lo + hi) / 2])
            least, most = np.fmax(least, centre - reach), np.fmin(most, centre + reach)
        return least.reshape(shape), most.reshape(shape)

"""A sought function as a sum of products of Legendre polynomials. With no arguments it is a constant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from math import prod
from types import ModuleType
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from pdebench.geometry.coordinates import END_SLACK
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, const, substitute, transform, walk
from pdebench.symbolic.expression import field as variable
from pdebench.symbolic.program import Array

_PERTURBATION = variable(-1, ())  # no unknown has this number


@dataclass(frozen=True, eq=False)
class Series:
    """A `Given` function. Beyond an interval it goes on along its tangent."""

    name: str
    intervals: tuple[tuple[float, float], ...]
    coefficients: Array  # with an axis for each argument
    along: tuple[int, ...] = ()  # the arguments by which it has been differentiated
    _slopes: dict[tuple[int, ...], Series] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        return self.name + "'" * len(self.along)

    @property
    def is_constant(self) -> bool:
        return not self.intervals

    def slope(self, k: int) -> Series:
        along = tuple(sorted([*self.along, k]))
        if along not in self._slopes:
            self._slopes[along] = replace(self, along=along)
        return self._slopes[along]

    def derivative_matrix(self, k: int, order: int) -> Array:
        """From coefficients along argument k to those of a derivative."""
        count, (lo, hi) = self.coefficients.shape[k], self.intervals[k]
        lowered = legendre.legder(np.eye(count), order, 2 / (hi - lo))
        return np.pad(lowered, ((0, count - len(lowered)), (0, 0)))

    @cached_property
    def _derived(self) -> Array:
        """The coefficients of the derivative."""
        result = self.coefficients
        for k in self.along:
            result = np.moveaxis(np.tensordot(self.derivative_matrix(k, 1), result, (1, k)), 0, k)
        return result

    def _polynomials(self, library: ModuleType, k: int, x: Any) -> Any:
        """By Bonnet's recurrence, along a last axis."""
        lo, hi = self.intervals[k]
        given = (2 * x - lo - hi) / (hi - lo)
        z, order = library.clip(given, -1, 1), self.along.count(k)
        p = [1 + 0 * z, z]
        for n in range(1, self.coefficients.shape[k] - 1):
            p.append((2 * n + 1) / (n + 1) * z * p[n] - n / (n + 1) * p[n - 1])
        if not order and (given != z).any():  # P_n'(±1) = (±1)^(n+1) n (n + 1) / 2
            p = [own * (1 + n * (n + 1) / 2 * z * (given - z)) for n, own in enumerate(p)]
        elif order > 1:
            p = [own * (abs(given) < 1 + END_SLACK) for own in p]
        return library.stack(p[: self.coefficients.shape[k]], -1)

    def __call__(self, library: ModuleType, *arguments: Any) -> Any:
        if self.is_constant:
            return float(self.coefficients)
        total: Any = self._derived.reshape(len(self._derived), -1)
        if library is np:
            arguments = tuple(map(np.asarray, arguments))
        else:
            model = next((x for x in arguments if isinstance(x, library.Tensor)), library.zeros(0, dtype=float))
            total, arguments = model.new_tensor(total), tuple(x + model.new_zeros(()) for x in arguments)
        total = self._polynomials(library, 0, arguments[0]) @ total
        for k, x in enumerate(arguments[1:], 1):
            total = total.reshape(*total.shape[:-1], self.coefficients.shape[k], prod(self.coefficients.shape[k + 1 :]))
            total = (self._polynomials(library, k, x)[..., None, :] @ total)[..., 0, :]
        return total[..., 0]

    def columns(self, degrees: Any, arguments: Sequence[Any]) -> Any:
        """Its slopes by some coefficients, along a last axis. `degrees` has a row for each."""
        factors = [
            (self._polynomials(np, k, np.asarray(x)) @ self.derivative_matrix(k, self.along.count(k)))[..., own]
            for k, (x, own) in enumerate(zip(arguments, degrees.T, strict=False))
        ]
        return reduce(np.multiply, factors, np.ones(len(degrees)))

    def bounds(self, *intervals: tuple[Any, Any]) -> tuple[Any, Any]:
        """By the mean value theorem, and since no Legendre polynomial exceeds 1."""
        if self.is_constant:
            return float(self.coefficients), float(self.coefficients)
        ends = [
            np.clip(np.broadcast_arrays(*own), *whole) for own, whole in zip(intervals, self.intervals, strict=True)
        ]
        middle = self(np, *((lo + hi) / 2 for lo, hi in ends))
        steepest = (np.abs(replace(self, along=(*self.along, k))._derived).sum() for k in range(len(ends)))
        reach = sum(slope * (hi - lo) / 2 for slope, (lo, hi) in zip(steepest, ends, strict=True))
        mean = self._derived.flat[0]
        spread = np.abs(self._derived).sum() - abs(mean)
        return np.maximum(middle - reach, mean - spread), np.minimum(middle + reach, mean + spread)


def series_in(*formulas: Expr) -> list[Expr]:
    """The nodes at which sought constants and functions, or their derivatives, are used."""
    return [node for node in walk(formulas) if isinstance(node.value, Series)]


def slope_by(formula: Expr, node: Expr) -> Expr:
    """∂formula/∂node, for a formula without flux terms."""
    perturbed = transform(formula, lambda other: other + _PERTURBATION if other is node else other)
    return substitute(partial(perturbed, _PERTURBATION), {_PERTURBATION: ZERO})


def with_series(formula: Expr, values: Sequence[Series]) -> Expr:
    """With other coefficients in its series."""
    by_name = {series.name: series for series in values}

    def renewed(node: Expr) -> Expr:
        if not isinstance(node.value, Series):
            return node
        return Expr("given", node.args, reduce(Series.slope, node.value.along, by_name[node.value.name]))

    return transform(formula, renewed)


def with_numbers(formula: Expr) -> Expr:
    """With each sought constant as a plain number."""

    def number(node: Expr) -> Expr:
        is_constant = isinstance(node.value, Series) and node.value.is_constant
        return const(float(node.value.coefficients)) if is_constant else node

    return transform(formula, number)

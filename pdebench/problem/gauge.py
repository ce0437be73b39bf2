"""Unknowns that appear only in derivatives. They are fixed up to a constant: by a pin, or else by a zero mean."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.polynomial import Chebyshev

from pdebench.forms.combining import Shifted
from pdebench.forms.form import Storable
from pdebench.forms.gauges import less_at_point, less_curves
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
    instant: tuple[int, ...] = ()  # those of an evolution that have no time derivative, and float anew at each time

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
        if instant := [m for m in self.instant if m not in self.pins]:
            fields = _centred_at_each_time(fields, instant, region)
        if unpinned := [m for m in self.floating if m not in self.pins and m not in self.instant]:
            points, weights = region.quadrature()
            means = weights @ fields(points)
            means[list(self.means)] -= list(self.means.values())
            fields = Shifted(fields, np.where(np.isin(range(len(means)), unpinned), -means, 0))
        for point, residual in self.pins.values():
            fields = _pinned(fields, point, residual)
        return fields


def rule_in_space(region: Interior) -> tuple[Array, Array]:
    """The points and weights of the mean at one time. A march takes it off each panel, as a solver's own constant may
    drift faster than the curves of `Gauge.fixed` can follow."""
    nodes, weights = region.quadrature()
    times = nodes[:, [axis.is_time for axis in region.box]]
    is_first = (times == times[0]).all(axis=1)
    return nodes[is_first], weights[is_first] / weights[is_first].sum()


def _centred_at_each_time(fields: Fields, unknowns: Sequence[int], region: Interior) -> Fields:
    """The means are taken at the quadrature's times, and interpolated between the breakpoints of time."""
    ((time, axis),) = [(d, axis) for d, axis in enumerate(region.box) if axis.is_time]
    nodes, weights = region.quadrature()
    times, rows = np.unique(nodes[:, time], return_inverse=True)
    pieces, at_nodes = [(times > lo) & (times < hi) for lo, hi in axis.intervals], fields(nodes)
    means = {m: np.bincount(rows, weights * at_nodes[:, m]) / np.bincount(rows, weights) for m in unknowns}
    curves = {m: [Chebyshev.fit(times[own], means[m][own], own.sum() - 1) for own in pieces] for m in unknowns}

    def centred(points: Array) -> Array:
        values, t = np.array(fields(points)), points[:, time]
        owners = np.searchsorted(axis.breaks, t, side="right")
        for m in unknowns:
            for k, curve in enumerate(curves[m]):
                values[owners == k, m] -= curve(t[owners == k])
        return values

    return Storable(centred, lambda: less_curves(fields, curves, region.box))


def _pinned(fields: Fields, point: Point, residual: Expr) -> Fields:
    """In an evolution the constant is another at each time."""
    (variable,) = fields_in(residual)
    shift = residual / partial(residual, variable)

    def pinned(points: Array) -> Array:
        at, rows = np.unique(point.project(points), axis=0, return_inverse=True)
        values = np.array(fields(np.vstack([points, at])))
        there = {variable: values[len(points) :, variable.unknown]}
        shifts = evaluate([shift], at, there)[:, 0]
        values[: len(points), variable.unknown] -= shifts[rows.ravel()]
        return values[: len(points)]

    return Storable(pinned, lambda: less_at_point(fields, shift, point))

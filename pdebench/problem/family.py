"""A family: one problem for each value of some parameters, which are its last coordinates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pdebench.geometry.coordinates import Coordinate
from pdebench.geometry.points import quasi_random, toward_faces
from pdebench.problem.gauge import Fields
from pdebench.symbolic.expression import Expr, call, coord
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.problem.model import Feature, Problem

_DECADE = 10  # a range of one sign whose ends differ by this factor is spread by its logarithm
_OFF_CENTRE = 0.05  # of each range
_NUDGE = 3e-16  # of a value: one or two floats further
_ON_PEAK = 4  # values
_MOST_CORNERS = 8  # among the values at which a family is judged: all those of three parameters


def spans_decades(axis: Coordinate) -> bool:
    least, most = sorted(map(abs, (axis.lo, axis.hi)))
    return axis.lo * axis.hi > 0 and most >= _DECADE * least


def spaced(axis: Coordinate, count: int) -> Array:
    """Evenly from end to end; for a parameter over decades, evenly in its logarithm."""
    return (np.geomspace if axis.is_parameter and spans_decades(axis) else np.linspace)(axis.lo, axis.hi, count)


@dataclass(frozen=True)
class Scale:
    """Between a box of parameter values and the unit cube. Arrays have a column for each parameter."""

    lo: Array
    hi: Array
    logarithmic: Array  # by parameter, as truth values

    def _straight(self, values: Array) -> Array:
        return np.where(self.logarithmic, np.log(np.abs(np.where(self.logarithmic, values, 1))), values)

    @cached_property
    def _ends(self) -> Array:
        return self._straight(np.array([self.lo, self.hi]))

    def to_unit(self, values: Array) -> Array:
        return np.asarray((self._straight(values) - self._ends[0]) / (self._ends[1] - self._ends[0]))

    def formulas(self, first: int = 0) -> tuple[Expr, ...]:
        """`to_unit`, of the coordinates from `first` on."""
        straight = (
            call("log", call("abs", coord(d))) if is_log else coord(d)
            for d, is_log in enumerate(self.logarithmic, first)
        )
        return tuple((z - lo) / (hi - lo) for z, (lo, hi) in zip(straight, self._ends.T.tolist(), strict=True))

    def from_unit(self, unit: Array) -> Array:
        """Ends go exactly onto ends."""
        straight = self._ends[0] * (1 - unit) + self._ends[1] * unit
        values = np.where(self.logarithmic, np.sign(self.lo) * np.exp(straight * self.logarithmic), straight)
        return np.where(unit <= 0, self.lo, np.where(unit >= 1, self.hi, np.clip(values, self.lo, self.hi)))

    def judged(self, count: int, seed: int, corners: int = _MOST_CORNERS) -> Array:
        """Values to judge at: corners of the box, then `count` that lie on no grid and crowd toward its faces."""
        n, rng = len(self.lo), np.random.default_rng(seed)
        numbers = np.array([0, 2**n - 1, *(1 + rng.permutation(2**n - 2))][:corners], int)
        inside = quasi_random(count, n, seed)
        inside[::2] = toward_faces(inside[::2])
        return self.from_unit(np.vstack([numbers[:, None] >> np.arange(n) & 1, inside]))


@dataclass(frozen=True, eq=False)
class Family:
    axes: tuple[Coordinate, ...]  # of the parameters
    member: Callable[[Sequence[float] | Array], Problem]  # read, checked and analysed as any other problem
    # Of the data, within narrow ranges of values. They have entries for the parameters alone.
    peaks: tuple[Feature, ...] = ()

    @cached_property
    def scale(self) -> Scale:
        lo, hi = np.array([(axis.lo, axis.hi) for axis in self.axes]).T
        return Scale(lo, hi, np.array([spans_decades(axis) for axis in self.axes]))

    @property
    def centre(self) -> Array:
        return self.scale.from_unit(np.full(len(self.axes), 0.5))

    @property
    def typical(self) -> Array:
        """Near the centre, but with no two values alike and none at which a coefficient would vanish."""
        return self.scale.from_unit(0.5 + _OFF_CENTRE * (2 * quasi_random(1, len(self.axes))[0] - 1))

    def judged(self, count: int, seed: int, corners: int = _MOST_CORNERS) -> Array:
        """Those of `Scale.judged`, and values on each peak, which those would miss."""
        rng = np.random.default_rng(seed)
        on_peaks = [peak.landmarks[rng.permutation(len(peak.landmarks))[:_ON_PEAK]] for peak in self.peaks]
        return np.vstack([self.scale.judged(count, seed, corners), *on_peaks])

    def apart(self, values: Array) -> Array:
        """Moved inward by round-off, so that none is 0 or equals another number, and no term or switch drops out."""
        sizes = np.where(values == 0, _NUDGE * (self.scale.hi - self.scale.lo), np.abs(values))
        steps = _NUDGE * sizes * np.arange(1, len(values) + 1)
        return np.where(values + steps < self.scale.hi, values + steps, values - steps)

    def split(self, points: Array) -> tuple[Array, Array]:
        """The members' own coordinates, and the parameters."""
        return points[:, : -len(self.axes)], points[:, -len(self.axes) :]

    def spread(self, points: Array) -> Array:
        """Points that are even in the box, moved so that each decade of a parameter has its share."""
        own, values = self.split(points)
        return np.hstack([own, self.scale.from_unit((values - self.scale.lo) / (self.scale.hi - self.scale.lo))])

    def in_words(self, values: Sequence[float] | Array, digits: int = 6) -> str:
        return ", ".join(f"{axis.name} = {value:.{digits}g}" for axis, value in zip(self.axes, values, strict=True))


def at_values(points: Array, values: Array) -> Array:
    """A member's points as those of its family."""
    return np.hstack([points, np.broadcast_to(values, (len(points), len(values)))])


def of_member(fields: Fields, values: Array) -> Fields:
    """A family's functions at one value of its parameters."""
    return lambda points: fields(at_values(points, values))

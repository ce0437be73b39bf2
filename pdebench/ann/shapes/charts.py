"""Local coordinates round a corner, a hole or a narrow feature, and the units that are written in them.

Each unit is Im exp(W · y + i b) for the chart's inputs y, and is at most 1 in the region.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pdebench.ann.networks.local import InputMap
from pdebench.ann.shapes.maps import TINY, formula_map, inverted_map, linear, polar_map
from pdebench.geometry.points import quasi_random, toward_faces
from pdebench.symbolic.expression import add, call, const, coord, step, where
from pdebench.symbolic.program import Array

Weights = NDArray[np.complex128]
"""Of shape (inputs, units)."""

_DEEPEST, _JUMP_DEPTH = 1e-13, 1e-5  # of the reach: round-off, and well inside the blind zone of a jump
NEGLIGIBLE = 1e-7  # points approach a corner until its slowest unit is this small
_TOP_EXPONENT = 5.0  # higher powers of r are smooth enough for the plain layer
_SLOWEST = 0.9  # of the least exponent of Laplace's equation in the wedge, for the variation of other operators
_STRAIGHT = 0.99 * np.pi  # the angle at which only the conditions change, less round-off
_JUNCTION = 0.3  # the least exponent where materials meet: a chequerboard with a contrast of 17 has it
_HOLE_RANGE = 0.2  # times the cube root of the units: fitted to the ranges that gave the least errors
_PLAIN_RANGE = 0.4  # the same along the axes on which nothing is local
_PLANE_UNITS, _PLANE_POWER, _SOLID_SHARE = 1.2, 0.75, 0.4  # of the plain width: neither kind of unit then lags
_SKEW = 1.5  # a power of even numbers, which gives more of the small exponents and of the large radii
_SOFTENING = 2.0  # squared widths, by which the far field is kept smooth in the feature
_RADIAL = 4  # one unit of a bump in so many has no wave
_BUMP_SHARES, _BUMP_WIDTHS = (0, 0.2, 0.65, 1), (0.55, 0.85, 1.15, 3.0)  # quantiles of the envelopes' widths
_BUMP_CORE, _IN_CORE = 3.6, 0.6  # in widths, and the share of the points within that
_BESIDE = 0.4  # of a point's distance from a chart: a surface that is nearer gets its foot


@dataclass(frozen=True, eq=False)
class Chart(ABC):
    """`frame` takes an offset from `centre` to the local coordinates X, and `plain` to the inputs along other axes."""

    centre: Array
    frame: Array
    plain: Array
    reach: float  # the largest |X| in the region

    share = 1.0  # of the usual number of units

    @abstractmethod
    def maps(self) -> Sequence[InputMap]: ...

    @abstractmethod
    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        """With their phases, for each map. A `lowered` unknown is as singular as the others' derivatives."""

    @abstractmethod
    def cloud(self, unit: Array) -> Array:
        """Points X at which its units vary, from points of the unit cube with one more dimension."""

    @property
    def core(self) -> float:
        """The |X| below which its units are smooth, or of no concern."""
        return 1.0

    def units(self, width: int) -> int:
        """Beside a plain layer of this width. They follow one dimension fewer, or little more."""
        in_plane = _PLANE_UNITS * width**_PLANE_POWER
        return int(self.share * (in_plane if len(self.centre) < 3 else _SOLID_SHARE * width))

    def points(self, count: int, seed: int) -> Array:
        """Its cloud, in the problem's coordinates."""
        local = len(self.frame) + 1
        unit = quasi_random(count, local + len(self.plain), seed)
        cloud = self.cloud(unit[:, :local])
        coordinates = np.hstack([cloud, 2 * toward_faces(unit[: len(cloud), local:]) - 1])
        return np.asarray(self.centre + np.linalg.solve(np.vstack([self.frame, self.plain]), coordinates.T).T)

    def beside(self, cloud: Array, feet: Array) -> Array:
        """Of the feet of its points on some surface, those that lie near them."""
        return np.asarray(feet[np.linalg.norm(feet - cloud, axis=1) < _BESIDE * self.lengths(cloud)])

    def lengths(self, points: Array) -> Array:
        """Over which its units vary at the points."""
        distances = np.linalg.norm((points - self.centre) @ self.frame.T, axis=1)
        return np.asarray(np.maximum(distances, self.core) / self._stretch)

    @cached_property
    def _stretch(self) -> float:
        return float(np.linalg.norm(self.frame, 2))

    @cached_property
    def inputs(self) -> Sequence[InputMap]:
        return self.maps()

    def _sines(self, count: int, seed: int) -> tuple[Weights, Array]:
        """For the inverted map."""
        local = len(self.frame) + 1
        unit = quasi_random(count, 1 + local + len(self.plain), seed)
        sines = 1j * _HOLE_RANGE * count ** (1 / 3) * (2 * unit[:, 1 : 1 + local].T - 1)
        return np.vstack([sines, self._others(unit)]), 2 * np.pi * unit[:, 0]

    def _others(self, unit: Array) -> Weights:
        """Frequencies along the other axes, from the last columns of points of the unit cube."""
        columns = unit[:, unit.shape[1] - len(self.plain) :].T
        return np.asarray(1j * _PLAIN_RANGE * len(unit) ** (1 / 3) * (2 * columns - 1))


def sine_and_cosine(count: int) -> Array:
    """Phases that give them in turn."""
    return np.resize([0, np.pi / 2], count)


def directions(unit: Array) -> Array:
    """Unit vectors with as many components as there are columns."""
    if unit.shape[1] == 2:
        return np.column_stack([np.cos(2 * np.pi * unit[:, 0]), np.sin(2 * np.pi * unit[:, 0])])
    return np.asarray((unit - 0.5) / np.linalg.norm(unit - 0.5, axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Wedge(Chart):
    """r^g sin(w θ + b), with θ from the bisector. No exponent need be known: they are spread over a range."""

    angle: float
    is_jump: bool  # in the solution, so that exponents start from 0
    is_junction: bool  # of materials, whose contrast lowers the exponents
    pole: float | None  # where the cut would enter the region again, it ends at X = -pole
    scale: float  # the largest |ζ| in the region

    @property
    def least(self) -> float:
        """A held side that meets a free one gives π / (2 angle)."""
        if self.is_jump:
            return 0.0
        return _JUNCTION if self.is_junction else _SLOWEST * min(1.0, np.pi / 2 / self.angle)

    @property
    def has_unbounded_slope(self) -> bool:
        """Under any conditions: at a jump, and where the boundary does not turn outward."""
        return self.is_jump or self.angle > _STRAIGHT

    @property
    def core(self) -> float:
        return self.reach * (_JUMP_DEPTH if self.is_jump else max(_DEEPEST, NEGLIGIBLE ** (1 / self.least)))

    def maps(self) -> Sequence[InputMap]:
        return [polar_map(self, self.scale, self.pole)]

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        """Harmonic units have w = g, and biharmonic ones w = g - 2. The rest serve any other operator or data."""
        unit, kind = quasi_random(count, 3 + len(self.plain), seed), np.arange(count) % 4
        g = self.least + (_TOP_EXPONENT - self.least) * unit[:, 0] ** _SKEW
        free = unit[:, 1] * (_TOP_EXPONENT / 2 + np.sqrt(count) / self.angle)
        w, phases = np.select([kind == 0, kind == 1], [g, g - 2], free), 2 * np.pi * unit[:, 2]
        # Laplace's own exponents for held and free sides, each as sine and as cosine.
        own = np.arange(not self.is_jump, _TOP_EXPONENT * 2 * self.angle / np.pi) * np.pi / 2 / self.angle
        own = own.repeat(2)[: count // 4]
        g[: len(own)], phases[: len(own)] = own, sine_and_cosine(len(own))
        w[: len(own)] = np.where(own > 0, own, NEGLIGIBLE)  # sin(εθ) stands for θ
        if self.is_jump:  # the leading terms of a biharmonic function's slopes have g = 0 and w = 2
            g[-2:], w[-2:], phases[-2:] = 0, 2, sine_and_cosine(2)
        return [(np.vstack([g, 1j * w, self._others(unit)]), phases)]

    def cloud(self, unit: Array) -> Array:
        r = self.reach * (self.core / self.reach) ** (unit[:, 0] ** _SKEW)
        theta = self.angle * (toward_faces(unit[:, 1]) - 0.5)
        return np.column_stack([r * np.cos(theta), r * np.sin(theta)])


class End(Chart):
    """r^g at the end of an interval, with X = r."""

    @property
    def core(self) -> float:
        return self.reach * _DEEPEST

    def units(self, width: int) -> int:
        return int(4 * np.sqrt(width))

    def maps(self) -> Sequence[InputMap]:
        r = call("abs", linear(self.frame)[0]) / self.reach
        return [InputMap([call("log", where(step(r - TINY), r, const(TINY)))], [[coord(0) ** -1]])]

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        return [(np.geomspace(_SLOWEST / 2, _TOP_EXPONENT, count)[None].astype(complex), np.full(count, np.pi / 2))]

    def cloud(self, unit: Array) -> Array:
        return np.asarray(self.reach * _DEEPEST ** (unit[:, :1] ** _SKEW))


class Hole(Chart):
    """Sines of the point inverted in the sphere |X| = 1, and of log r or 1/r. In the plane, r^-n sin(n θ + b) too."""

    def maps(self) -> Sequence[InputMap]:
        return [inverted_map(self), polar_map(self, 1.0)] if len(self.frame) == 2 else [inverted_map(self)]

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        harmonic = 2 * min(int(2 * np.sqrt(count)), count // 4) * (len(self.frame) == 2)
        groups = [self._sines(count - harmonic, seed)]
        if harmonic:
            n = 1.0 + np.arange(harmonic) // 2
            weights = np.vstack([-n, 1j * n, np.zeros((len(self.plain), harmonic))])
            groups.append((weights, sine_and_cosine(harmonic)))
        return groups

    def cloud(self, unit: Array) -> Array:
        return np.asarray(self.reach ** (unit[:, :1] ** 2) * directions(unit[:, 1:]))


class Bump(Chart):
    """exp(-a r²) sin(w · X + b), about as wide as the feature, |X| = 1. Its far field takes a softened hole's units."""

    share = 2.5

    def maps(self) -> Sequence[InputMap]:
        x = linear(self.frame)
        near = formula_map([add(*(c**2 for c in x)), *x, *linear(self.plain)], len(self.centre))
        return [near, inverted_map(self, _SOFTENING)]

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        far, local = count // 3, len(self.frame)
        unit = quasi_random(count - far, 2 + local + len(self.plain), seed)
        widths = np.exp(np.interp(unit[:, 0], _BUMP_SHARES, np.log(_BUMP_WIDTHS)))
        waves = 1j * _HOLE_RANGE * count ** (1 / 3) * (2 * unit[:, 2 : 2 + local].T - 1) / widths
        waves[:, ::_RADIAL] = 0
        weights, phases = self._sines(far, seed)
        weights[:local, ::_RADIAL] = 0
        return [(np.vstack([-(widths**-2), waves, self._others(unit)]), 2 * np.pi * unit[:, 1]), (weights, phases)]

    def cloud(self, unit: Array) -> Array:
        beyond = np.exp(np.interp(unit[:, 0], [_IN_CORE, 1], np.log([_BUMP_CORE, self.reach])))
        r = np.where(unit[:, 0] < _IN_CORE, unit[:, 0] / _IN_CORE * _BUMP_CORE, beyond)
        return np.asarray(r[:, None] * directions(unit[:, 1:]))

"""Harmonic units in three dimensions: exp(W · X) with W · W = 0.

A degree p takes p² of them, and p³/6 plain units. So they serve where the boundary alone drives the solution.
"""

from collections.abc import Sequence

import numpy as np

from pdebench.ann.networks.local import InputMap
from pdebench.ann.shapes.charts import Chart, Hole, Weights
from pdebench.ann.shapes.maps import formula_map, inverted_map, linear
from pdebench.geometry.box import space_axes
from pdebench.geometry.points import quasi_random
from pdebench.problem.model import Problem
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, add, call, fields_in, substitute
from pdebench.symbolic.program import Array

_RANGE = 0.3  # of the degree that the units hold: the largest |Re W|
_LEAST = 0.3  # of that: the smallest
_MOST_UNITS = 400  # they hold the degree 19, beyond which such units are lost to round-off
_PLAIN_SHARE = 4  # one unit of a hole in so many is not harmonic


def is_laplace(problem: Problem) -> bool:
    """Whether the one equation is c Δu = f in three dimensions, with constants c and f."""
    residual, seconds = problem.equations[0].expanded, [pure(0, d, 2, 3) for d in range(3)]
    if len(problem.equations) > 1 or len(space_axes(problem.axes)) < 3 or set(fields_in(residual)) != set(seconds):
        return False
    slopes, rest = {partial(residual, v) for v in seconds}, substitute(residual, dict.fromkeys(seconds, ZERO))
    return len(slopes) == 1 and slopes.pop().op == rest.op == "const"


def _null_vectors(count: int, seed: int) -> tuple[Weights, Array]:
    """W = k (a + i b) for unit vectors a ⊥ b, evenly spread, and phases."""
    height, turn, twist, size, phase = quasi_random(count, 5, seed).T
    z, turn, twist = 2 * height - 1, 2 * np.pi * turn, 2 * np.pi * twist
    ring = np.sqrt(1 - z**2)
    a, east = np.array([ring * np.cos(turn), ring * np.sin(turn), z]), np.array([-np.sin(turn), np.cos(turn), 0 * z])
    b = np.cos(twist) * east + np.sin(twist) * np.cross(a, east, axis=0)
    return _RANGE * np.sqrt(count) * (_LEAST + (1 - _LEAST) * size) * (a + 1j * b), 2 * np.pi * phase


class Harmonics(Chart):
    """Over the whole material, which lies in |X| <= 1."""

    share = 1.5

    def units(self, width: int) -> int:
        return min(super().units(width), _MOST_UNITS)

    def maps(self) -> Sequence[InputMap]:
        return [formula_map(linear(self.frame), len(self.centre))]

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        return [_null_vectors(count, seed)]

    def cloud(self, unit: Array) -> Array:
        """None: only the boundary's points tell anything of these units."""
        return unit[:0, 1:]


class HarmonicHole(Hole):
    """Kelvin's transform of such units, exp(W · X / r²) / r, beside some of a plain hole's."""

    share = 1.5

    def maps(self) -> Sequence[InputMap]:
        x = linear(self.frame)
        square = add(*(component**2 for component in x))
        return [inverted_map(self), formula_map([*(c / square for c in x), call("log", square)], len(self.centre))]

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        harmonic = min(count - count // _PLAIN_SHARE, _MOST_UNITS)
        weights, phases = _null_vectors(harmonic, seed)
        return [self._sines(count - harmonic, seed), (np.vstack([weights, np.full(harmonic, -0.5)]), phases)]

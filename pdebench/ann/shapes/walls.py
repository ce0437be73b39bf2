"""Units of the depth below a curved wall. In many dimensions, plain ones could follow it only in great numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdebench.ann.networks.local import InputMap
from pdebench.ann.shapes.charts import Chart, Weights, directions
from pdebench.ann.shapes.maps import formula_map, linear
from pdebench.geometry.points import quasi_random
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_RANGE = 0.5  # times the cube root of the units: the largest frequency in depth and in time
_ALONG = 0.15  # of that, along each axis of space: the plain units hold the rest


@dataclass(frozen=True, eq=False)
class Wall(Chart):
    """Sines of the depth and of time. Every other one varies slowly in space too."""

    depth: Expr  # in the offset from the centre: 0 on the wall, and about 1 at most

    def maps(self) -> Sequence[InputMap]:
        return [formula_map([2 * self.depth, *linear(self.frame), *linear(self.plain)], len(self.centre))]

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        unit = quasi_random(count, 2 + len(self.centre), seed).T
        frequencies, in_space = _RANGE * count ** (1 / 3) * (2 * unit[1:] - 1), slice(1, 1 + len(self.frame))
        frequencies[in_space] *= _ALONG * (np.arange(count) % 2)
        return [(1j * frequencies, 2 * np.pi * unit[0])]

    def cloud(self, unit: Array) -> Array:
        """Evenly in the radius: even points of many dimensions all lie near the wall."""
        return np.asarray(unit[:, :1] * directions(unit[:, 1:]))

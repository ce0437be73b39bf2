"""Polynomials on curved quadrilaterals. A point of the plane is a pair of numbers in the last index."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdebench.fdm.patches.atlas import Atlas, Placement
from pdebench.fdm.patches.interpolation import Interpolant
from pdebench.fdm.patches.segments import Points
from pdebench.forms.form import Form, Function, Integers, require
from pdebench.symbolic.expression import Alpha
from pdebench.symbolic.program import Array

_MOST_NODES = 200  # along a side of a patch, and modes of a curve


@dataclass(frozen=True, eq=False, repr=False)
class CurvedPatches(Form):
    """Charts map the unit square into the plane, as `Atlas` says. Each patch is a straight quadrilateral in a chart."""

    kind = "patches"
    takes_tensors = False
    space: tuple[int, ...]  # the plane's two coordinates
    chart_corners: Array
    chart_bends: Array
    chart_curves: Array
    charts: Integers  # by patch
    corners: Array
    values: Array  # of shape (patches, nodes, columns, nodes), at 0, the Gauss points and 1

    def __call__(self, points: Array) -> Array:
        return self._interpolant(points)

    def derivative(self, alpha: Alpha) -> Function:
        columns = range(self.values.shape[2])
        return lambda points: np.column_stack([self._interpolant.derivative(m, alpha, points) for m in columns])

    @cached_property
    def _interpolant(self) -> Interpolant:
        atlas = Atlas(*map(_complex, (self.chart_corners, self.chart_bends, self.chart_curves)))
        return Interpolant(self.space, Placement(atlas, self.charts, _complex(self.corners)), self.values)

    def columns(self, inputs: int) -> int:
        (patches, nodes, count, across), (charts, _, modes, _) = self.values.shape, self.chart_curves.shape
        require(len(self.space) == 2 and set(self.space) <= set(range(inputs)), "a plane")
        shapes = self.chart_corners.shape, self.chart_bends.shape, self.chart_curves.shape
        require(
            shapes == ((charts, 4, 2), (charts, 3, 2), (charts, 2, modes, 2)) and 1 < modes < _MOST_NODES, "a chart"
        )
        require(self.corners.shape == (patches, 4, 2) and 2 < nodes == across < _MOST_NODES, "a patch")
        require(self.charts.shape == (patches,) and np.array_equal(np.unique(self.charts), range(charts)), "a patch")
        return int(count)


def patches_form(interpolant: Interpolant) -> CurvedPatches:
    patches, atlas = interpolant.patches, interpolant.patches.charts
    corners, bends, curves = map(_pairs, (atlas.corners, atlas.bends, atlas.modes))
    return CurvedPatches(
        tuple(interpolant.space), corners, bends, curves, patches.chart, _pairs(patches.corners), interpolant.grids
    )


def _pairs(z: Points) -> Array:
    return np.stack([z.real, z.imag], axis=-1)


def _complex(pairs: Array) -> Points:
    return np.asarray(np.ascontiguousarray(pairs, float).view(complex)[..., 0])

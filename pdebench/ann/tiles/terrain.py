"""What all tilings of one problem share: its materials, its charts, and points on its boundary."""

from math import comb

import numpy as np
import torch

from pdebench.ann.shapes.ansatz import LocalAnsatz
from pdebench.ann.shapes.charts import Bump, Chart, Wedge
from pdebench.ann.shapes.harmonics import Harmonics
from pdebench.ann.shapes.scatter import TRACE_STEPS, on_part, spread
from pdebench.ann.tiles.tree import Tree
from pdebench.geometry.curves import Curve
from pdebench.geometry.levels import Levels
from pdebench.geometry.parts import Part
from pdebench.geometry.points import quasi_random, toward_faces
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

_TRACE = np.union1d(TRACE_STEPS, np.linspace(0, 1, 2000))  # along a curve, fine enough for any tile and any chart
_OUTLINE = 100  # points of a trace so many apart show which charts are near it
_RIM_DENSITY = 2.0  # points across a tile, for each polynomial on its face
_BLUNT = 0.02  # added to 1 - ξ² in Chebyshev's density, which would be infinite along a tile's own faces
_PER_E_FOLD = 0.15  # points along a curve for each local unit, while the distance from its chart grows by e
_CLOUD = 9  # points for each local unit, of which one tile gets a part


def polynomials(degree: int, dimension: int) -> int:
    """The number of those with this total degree. So many units hold about the same functions."""
    return comb(degree + dimension, dimension)


class Terrain:
    def __init__(self, problem: Problem) -> None:
        """`problem` is a shape."""
        self.problem, self.multipliers = problem, multipliers(problem)
        self.ansatz = LocalAnsatz(problem, torch.device("cpu"), corners=True)
        self.materials, self.space = self.ansatz.materials, self.ansatz.materials.shape.space
        self.charts = [[chart for chart in own if self._is_wanted(chart)] for own in self.ansatz.charts]
        self.surfaces = [*problem.parts, *dict.fromkeys(c.region.surface for c in problem.contacts)]
        corners = [corner.point for corner in problem.outline.corners] if problem.outline else []
        self.marks = [np.array([*axis.breaks, *(x[d] for x in corners)]) for d, axis in enumerate(problem.axes)]
        self.sizes = self._sizes()
        self._traces: dict[Curve, Array] = {}

    def _is_wanted(self, chart: Chart) -> bool:
        """Small tiles follow a bump. At a mild corner, rows that count little would leave a pressure loose."""
        is_mild = isinstance(chart, Wedge) and not chart.has_unbounded_slope
        return not (isinstance(chart, Bump | Harmonics) or (is_mild and self.multipliers))

    def _sizes(self) -> Array:
        """Of the unknowns. Those that a constraint binds, as the components of a velocity, share theirs."""
        sizes = self.ansatz.sizes.copy()
        for equation in self.problem.equations if self.multipliers else ():
            variables = fields_in(equation.expanded)
            if all(v.order == 1 for v in variables):
                bound = [v.unknown for v in variables]
                sizes[bound] = sizes[bound].max()
        return sizes

    def rim(self, part: Part, tree: Tree, seed: int) -> Array:
        """Points of a part or an interface, as dense as the leaves that it crosses need them."""
        if part.curves:
            found = [self._along(curve, tree, seed) for curve in part.curves]
        else:
            found = [self._feet(part, tree, seed)]
        points = np.concatenate([*found, part.middle[None]])
        return part.face.project(points) if part.face else points

    def _along(self, curve: Curve, tree: Tree, seed: int) -> Array:
        """With Chebyshev's density in each leaf, and graded toward the charts."""
        if curve not in self._traces:
            self._traces[curve] = curve.at(_TRACE)
        trace = self._traces[curve]
        middles, steps = (trace[1:] + trace[:-1]) / 2, np.diff(trace, axis=0)
        leaves = tree.locate(middles)
        radii = (tree.hi - tree.lo)[leaves] / 2
        inner = ((middles - tree.lo[leaves]) / radii - 1).clip(-1, 1)
        angles = np.linalg.norm((steps / radii / np.sqrt(1 + _BLUNT - inner**2))[:, self.space], axis=1)
        degree = int(tree.degrees[leaves].max())
        counts, near = _RIM_DENSITY * (degree + 1) * angles / np.pi, np.zeros(len(steps))
        reach, outline = radii[:, self.space].max(axis=1), trace[::_OUTLINE]
        slack = np.linalg.norm(np.diff(outline, axis=0), axis=1).max() + reach.max()
        for chart in (chart for own in self.charts for chart in own if chart.lengths(outline).min() < slack):
            lengths = chart.lengths(middles)
            density = _PER_E_FOLD * chart.units(polynomials(degree, 2)) / lengths
            near = np.maximum(near, density * (lengths < reach))
        total = np.append(0, (counts + near * np.linalg.norm(steps, axis=1)).cumsum())
        return curve.at(np.interp(total[-1] * spread(max(int(total[-1]), degree), seed), total, _TRACE))

    def _feet(self, part: Part, tree: Tree, seed: int) -> Array:
        """Of points in the leaves and round the charts."""
        leaves, (lo, hi) = tree.leaves, part.window
        leaves = leaves[((tree.lo[leaves] <= hi) & (tree.hi[leaves] >= lo)).all(axis=1)]
        degree = int(tree.degrees[leaves].max())
        count = int(_RIM_DENSITY * polynomials(degree, len(self.space) - 1)) * (1 if part.face else 2)
        boxes = [self.in_box(tree.lo[leaf], tree.hi[leaf], count, seed + leaf) for leaf in leaves.tolist()]
        level, found = Levels([part.level], self.problem.axes), []
        feet = level.onto(np.concatenate(boxes))
        reach = (tree.hi - tree.lo)[leaves].repeat(count, axis=0)
        found.append(feet[(np.abs(feet - np.concatenate(boxes)) <= reach).all(axis=1)])
        for chart in (chart for own in self.charts for chart in own if isinstance(chart, Wedge)):
            cloud = self.cloud(chart, polynomials(degree, len(self.space)), seed)
            found.append(chart.beside(cloud, level.onto(cloud)))
        return on_part(part, np.concatenate(found))

    def in_box(self, lo: Array, hi: Array, count: int, seed: int) -> Array:
        """With Chebyshev's density along the axes of space on which the box has a length."""
        free = [d for d in self.space if hi[d] > lo[d]]
        points = np.tile((lo + hi) / 2, (count, 1))
        unit = spread(count, seed)[:, None] if len(free) == 1 else quasi_random(count, len(free), seed)
        points[:, free] = lo[free] + (hi - lo)[free] * toward_faces(unit)
        return points

    def cloud(self, chart: Chart, width: int, seed: int) -> Array:
        return chart.points(_CLOUD * chart.units(width), seed)

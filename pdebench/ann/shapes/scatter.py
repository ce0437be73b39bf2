"""Collocation points on a shape, and how much each counts. They crowd toward the boundary and round each chart."""

from collections.abc import Iterator, Sequence

import numpy as np

from pdebench.ann.residuals.statements import Statement
from pdebench.ann.shapes.charts import Chart, Wedge
from pdebench.ann.shapes.materials import Materials, Stretch
from pdebench.geometry.box import Face, from_unit, lengths
from pdebench.geometry.curves import Curve
from pdebench.geometry.levels import TOUCH, Levels
from pdebench.geometry.parts import Contact, Part
from pdebench.geometry.points import quasi_random, tensor, toward_faces
from pdebench.problem.features import around
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

_POINTS_PER_UNIT = 2.2  # of the plain layer, as on a box
_CLOUD = 2.0  # points for each local unit
_RIM_SHARE, _RIM_DEPTH = 0.25, 0.08  # of the inner points, and of the size: those beside the boundary
_RIM_DENSITY = 2.0  # times the interior's along the boundary, because an error there enters the solution whole
_SHORTEST = 0.5  # of the size: a shorter curve still gets the points of one this long
_SPAN, _ALONG = 10.0, 0.6  # a curve gets (∫ ds / length) / span points for each local unit, and at most so many
_LOCAL = 0.3  # of the size: rows count less where local units vary over a shorter length

_HALF = np.union1d(np.geomspace(1e-14, 0.5, 140), np.linspace(0, 0.5, 200))
TRACE_STEPS = np.union1d(_HALF, 1 - _HALF)  # along a curve, fine enough to follow any chart


class Scatter:
    def __init__(self, problem: Problem, materials: Materials, charts: Sequence[Sequence[Chart]]) -> None:
        """`charts` are by material."""
        self.problem, self.materials, self.charts = problem, materials, charts
        self.space = materials.shape.space
        self._sizes = [lengths(shape.box)[self.space] for shape in materials.shapes]
        self._rim = np.concatenate([rim.points for rim in materials.rims])
        self._normals = np.concatenate([rim.normals for rim in materials.rims])
        self._rim_owners = materials.owners(self._rim)
        self._traces: dict[Curve, Array] = {}

    def points(self, statement: Statement, count: int, seed: int, nodes: Sequence[Array] | None) -> Array:
        """For `count` points in each material. With `nodes`, the equations are held on their grid."""
        region, k = statement.region, statement.formulas[0].cell
        if not isinstance(region, Stretch):
            grid = tensor(nodes) if nodes else np.empty((0, len(self.problem.axes)))
            grid = grid[self.materials.shapes[k].inside(grid)]
            return grid if len(grid) else self._inner(k, count, count, seed)
        dimension = len(self.problem.axes)
        on_rim = int(_RIM_DENSITY * count ** (1 - 1 / dimension)) + 1
        part = region.whole.surface if isinstance(region.whole, Contact) else region.whole
        if isinstance(part, Face):  # the start
            return part.project(self._inner(k, 2 * on_rim, count // 2, seed))
        if not (isinstance(part, Part) and part.curves):
            even = region.sample(on_rim * (1 if isinstance(part, Part) and part.face else 3), seed).points
            return np.concatenate([even, *self._toward_edges(region, k, count, seed)])
        points = np.concatenate([self._along(curve, region.owners, on_rim, count, seed) for curve in part.curves])
        points = self._timed(part.face.project(points) if part.face else points, seed)
        return np.concatenate([points[region.holds(points)], region.sample(1).points])

    def _toward_edges(self, region: Stretch, k: int, count: int, seed: int) -> Iterator[Array]:
        for wedge in (chart for chart in self.charts[k] if isinstance(chart, Wedge)):
            if isinstance(region.whole, Part):
                cloud = wedge.points(int(_CLOUD * wedge.units(int(count / _POINTS_PER_UNIT))), seed + 1)
                feet = on_part(
                    region.whole, wedge.beside(cloud, Levels([region.whole.level], self.problem.axes).onto(cloud))
                )
                yield feet[region.holds(feet)]

    def emphasis(self, statement: Statement, points: Array) -> Array:
        """A derivative of order n of a unit that varies over a length l is l^-n, and its row is scaled back."""
        weights = np.ones(len(points))
        for formula in statement.formulas:
            order = max(sum(v.alpha[d] for d in self.space) for v in formula.variables)
            for chart in self.charts[formula.cell]:
                weights = np.minimum(
                    weights, (chart.lengths(points) / _LOCAL / self._sizes[formula.cell].min()) ** order
                )
        return weights

    def _inner(self, k: int, count: int, nominal: int, seed: int) -> Array:
        """`nominal` is the count by which the charts' clouds are sized."""
        shape, rng = self.materials.shapes[k], np.random.default_rng(seed)
        even = shape.sample(count // 2 + 1, seed)
        filled = even.weights.sum() / lengths(shape.box).prod()
        crowded = from_unit(
            shape.box, toward_faces(quasi_random(int(count / 2 / max(filled, 0.1)), len(shape.box), seed + 1))
        )
        chosen = rng.choice(np.flatnonzero(self._rim_owners == k), int(_RIM_SHARE * count))
        depths = _RIM_DEPTH * self._sizes[k].min() * rng.random((len(chosen), 1)) ** 2
        clouds = [even.points, crowded, self._rim[chosen] - depths * self._normals[chosen]]
        clouds = [self._timed(cloud, seed + i) for i, cloud in enumerate(clouds)]
        clouds += [c.points(int(_CLOUD * c.units(int(nominal / _POINTS_PER_UNIT))), seed) for c in self.charts[k]]
        points = np.concatenate([*clouds, around(self.problem.features, shape.box, count // 4, seed)])
        return np.asarray(points[shape.inside(points)])

    def _timed(self, points: Array, seed: int) -> Array:
        """With times, and values of a family's parameters, of Chebyshev's density."""
        if others := [d for d in range(points.shape[1]) if d not in self.space]:
            unit = quasi_random(len(points), len(others), seed)
            points[:, others] = from_unit([self.problem.axes[d] for d in others], toward_faces(unit))
        return points

    def _along(self, curve: Curve, owners: Sequence[int], on_rim: int, count: int, seed: int) -> Array:
        if curve not in self._traces:
            self._traces[curve] = curve.at(TRACE_STEPS)
        trace = self._traces[curve]
        steps = np.linalg.norm(np.diff(trace, axis=0), axis=1)
        share = max(steps.sum() / min(self._sizes[k].max() for k in owners), _SHORTEST)
        even = spread(int(on_rim * share) + 1, seed)
        found = [even if curve.closed else toward_faces(even)]
        for chart in (chart for k in owners for chart in self.charts[k]):
            span = np.append(0, (steps / chart.lengths((trace[1:] + trace[:-1]) / 2)).cumsum())
            number = int(chart.units(int(count / _POINTS_PER_UNIT)) * min(_ALONG, span[-1] / _SPAN))
            found.append(np.interp(span[-1] * spread(number, seed), span, TRACE_STEPS))
        return curve.at(np.concatenate(found))


def on_part(part: Part, feet: Array) -> Array:
    """Of some points that were projected on its level, those that have arrived on the part."""
    distances = Levels([part.level], part.shape.box).linearised(feet)[0][:, 0]
    feet = feet[(np.abs(distances) < TOUCH) & part.holds(feet)]
    return part.face.project(feet) if part.face else feet


def spread(count: int, seed: int) -> Array:
    """Equal steps in (0, 1), from a random start."""
    return np.asarray((np.arange(count) + np.random.default_rng(seed).uniform(0.1, 0.9)) / max(count, 1))

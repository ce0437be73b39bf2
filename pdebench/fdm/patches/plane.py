"""What all the patches of one solve share: the charts of the region, and the rules of the equations."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache, cached_property

import numpy as np

from pdebench.errors import ProblemError, Unsupported
from pdebench.fdm.assembly.terms import Formula
from pdebench.fdm.patches.charts import Charts
from pdebench.fdm.patches.nodes import Layout
from pdebench.fdm.patches.rules import find_rules
from pdebench.fdm.patches.segments import Curve, Points
from pdebench.geometry.box import lengths, space_axes
from pdebench.geometry.outline import SAME_VERTEX, Arc
from pdebench.problem.evolution import first_order
from pdebench.problem.model import Problem
from pdebench.problem.outline import outline_of
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

_EXPONENTS = (0.4, 2.0)  # the least and the most that grading counts on


class Plane:
    def __init__(self, problem: Problem, check: Callable[[], None] = lambda: None) -> None:
        """`check` is called now and then while the first mesh is made, and may raise to end that."""
        self.check = check
        try:
            arcs = outline_of(problem).arcs
        except ProblemError as error:  # a box is read without its outline, and has other grids
            raise Unsupported(str(error)) from None
        twins = self._pose(problem, arcs)
        self.charts = Charts([self._curve(arc) for arc in arcs], twins, check)

    def posed(self, problem: Problem) -> "Plane":
        """The same charts, for a problem that differs only in its formulas."""
        plane = copy(self)
        plane._pose(problem, outline_of(problem).arcs)
        return plane

    def _pose(self, problem: Problem, arcs: Sequence[Arc]) -> dict[int, int]:
        """Returns the arcs' twins."""
        form = None if problem.time is None else first_order(problem)
        if problem.time is not None and form is None:
            raise Unsupported("On a shape, 'fdm' needs equations that give the time derivatives. Use 'ann'.")
        self.problem, self.form, self.compiled = problem, form, cache(Formula)
        x, y = self.space = space_axes(problem.axes)
        conditions = [[c.residual for c in problem.conditions_on(arc.part)] if arc.part else [] for arc in arcs]
        twins = self._twins(arcs)
        if any(not (conditions[k] or arc.is_interface or k in (*twins, *twins.values())) for k, arc in enumerate(arcs)):
            raise Unsupported(
                "On a shape or with a pressure, 'fdm' needs conditions on the whole boundary, "
                "or periodic ends that look alike. Use 'ann'."
            )
        self.rules = find_rules(problem, form, self.space, conditions)
        self.layout = Layout(
            (x, y), [axis.end(bool(form and form.backward)) for axis in problem.axes], self.rules.lowered
        )
        return twins

    def _twins(self, arcs: Sequence[Arc]) -> dict[int, int]:
        """For each arc on the lower end of a periodic axis, the one on the upper end."""
        box, ends, twins = self.problem.axes, np.array([arc.ends for arc in arcs]), dict[int, int]()
        for d in (d for d in self.space if box[d].periodic):
            gaps = (ends[:, None] + box[d].length * np.eye(len(box))[d] - ends[:, ::-1]) / lengths(box)
            pairs = np.argwhere(np.abs(gaps).max(axis=(2, 3)) < SAME_VERTEX).tolist()
            twins |= {i: j for i, j in pairs if arcs[i].is_straight and arcs[j].is_straight}
        return twins

    def _curve(self, arc: Arc) -> Curve:
        return Curve(lambda s: self.flat(arc.at(s)), arc.is_interface)

    def flat(self, points: Array) -> Points:
        return np.asarray(points[:, self.space[0]] + 1j * points[:, self.space[1]])

    @property
    def velocities(self) -> dict[int, int]:
        """Each component that is an unknown's rate, and that unknown. None where there are higher rates too."""
        components = self.form.components if self.form else []
        return {} if any(j > 1 for _, j in components) else {i: m for i, (m, j) in enumerate(components) if j}

    @property
    def blocks(self) -> int:
        """The components that are factored together."""
        return len(self.rules.lowered) - len(self.velocities)

    @cached_property
    def jump_times(self) -> list[float]:
        """At which the solution jumps along a stretch of the boundary."""
        time = self.problem.time
        return sorted(
            {c.position[time] for c in self.problem.clashes if c.jump and time is not None and time in c.position}
        )

    @cached_property
    def exponents(self) -> Array:
        """By junction, as for Laplace's equation in a wedge: π over the angle, and half that between unlike conditions.

        A wrong one costs only a rung, or some needless rings.
        """
        charts, found = self.charts, []
        kinds = [{m: max(v.order for v in fields_in(c)) for m, c in own.items()} for own in self.rules.conditions]
        for junction in range(charts.junctions):
            own = charts.junction == junction
            met = [kinds[curve] for curve in charts.curves[charts.lines[own, ::2]].ravel() if curve >= 0]
            found.append(np.pi / max(charts.angles[own].sum(), 1) / (1 if all(kind == met[0] for kind in met) else 2))
        return np.asarray(np.clip(found, *_EXPONENTS))

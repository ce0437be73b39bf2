"""Sensitivities of a marched layer: M S' = J(t) S + ∂f/∂y for its output weights, on the layers of the march."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.marching.dynamics import Dynamics
from pdebench.ann.marching.galerkin import Galerkin
from pdebench.ann.marching.sides import Side, transformed
from pdebench.ann.marching.trajectory import Trajectory, widest
from pdebench.numerics.consistency import consistent
from pdebench.numerics.marching import March
from pdebench.numerics.panels import Panel
from pdebench.numerics.radau import stages_for
from pdebench.problem.evolution import first_order
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.problem.series import series_in, slope_by
from pdebench.solving.goal import Goal
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.sizing import Sizing
from pdebench.solving.ladder import Columns
from pdebench.solving.protocol import Rung
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_DIFFERENCE = 1e-5  # of a panel, for a velocity: the weights are polynomials in time, so round-off is all


def slopes(rung: Rung, problem: Problem, expansion: Expansion, precision: float, goal: Goal) -> Fields | None:
    """As `predictions.Slopes`. None unless the rung was marched, and its state holds just unknowns and velocities."""
    forward, form = rung.evaluate.fields if isinstance(rung.evaluate, Columns) else None, first_order(problem)
    if not (isinstance(forward, Trajectory) and form and form.is_plain(len(problem.unknowns))):
        return None
    stops = cuts(problem, form.time, clashes=False)
    found, before, march = Trajectory(form.time, expansion.size * forward.count), None, None
    for layers, stretch in groupby(zip(forward.layers, forward.history.panels, strict=True), lambda pair: pair[0]):
        panels = [panel for _, panel in stretch]
        tangent = _Tangent(Galerkin(problem, form, layers, forward.history.panels[0].start), expansion, panels[0], goal)
        stepper = Sizing(tangent, stages_for(precision), precision)
        if before and march:
            stepper.largest, tangent.units = before[1].largest, before[0].units
            y = np.concatenate([tangent.system.transferred(before[0].system, own) for own in before[0].split(march.y)])
        else:
            y = tangent.initial()
        step = march.step if march else panels[0].end - panels[0].start
        march, before = March(stepper, stepper.allowed, panels[0].start, y, step), (tangent, stepper)
        for panel in panels:
            tangent.enter(panel)
            if panel is panels[0] or panel.start in stops:
                march.restart(panel.start, consistent(tangent, panel.start, march.y))
                found.history.restart()
            while march.t != panel.end:
                own = march.advance(panel.end)
                modes = tangent.system.mapped(own.values, lambda k, basis: basis.to_modes, forward.count)
                found.add_modes(own, modes.reshape(len(own.values), -1, *modes.shape[2:]), layers)
                goal.afford("Holding the sensitivities", found.history.nbytes)
    return found


class _Forcing:
    """A formula's slopes by the coefficients, on a side's points."""

    def __init__(self, system: Galerkin, formula: Expr, side: Side, expansion: Expansion) -> None:
        self.expansion, self.lines = expansion, side.lines
        self.terms = [
            (node, [Side(f, side.fixed, system.lines, side.time) for f in (slope_by(formula, node), *node.args)])
            for node in series_in(formula)
        ]
        for own in (own for _, sides in self.terms for own in sides):
            own.bind(system.bases)

    def __call__(self, times: Array, weights: Array) -> Array:
        """Of shape (times, coefficients, *points)."""
        result = np.zeros((len(times), self.expansion.size, *map(len, self.lines)))
        for node, sides in self.terms:
            slope, *arguments = (side.value(times, side.fields(weights))[0] for side in sides)
            part, columns = self.expansion.columns(node, arguments)
            result[:, part] += np.moveaxis(slope[..., None] * columns, -1, 1)
        return result


class _Tangent:
    """A `sizing.Tangent` system, about one panel of the march at a time."""

    def __init__(self, system: Galerkin, expansion: Expansion, panel: Panel, goal: Goal) -> None:
        self.system, self.expansion, self.columns = system, expansion, expansion.size
        self.dynamics, self.exact = Dynamics(system, Budget(goal)), False
        self.mass, self.units = np.tile(system.mass, self.columns), np.zeros(system.shape[0])
        self.forcings = {s: _Forcing(system, s.formula, s, expansion) for block in system.blocks for s in block.sides}
        layers, k = system.layers, widest(system.layers)
        inside = [layer.units(layer.points) if layer is layers[k] else layer.inside(0) for layer in layers]
        self._inside: Sequence[Array] = inside  # from a panel's weights to values at the quadrature points
        self.enter(panel)

    def enter(self, panel: Panel) -> None:
        """The forward weights at its nodes, for each component."""
        system, values = self.system, transformed(self._inside, panel.values)
        levels, gap = [values], _DIFFERENCE * (panel.end - panel.start)
        if any(j for _, j in system.form.components):
            difference = (panel.weights(panel.times + gap) - panel.weights(panel.times - gap)) / (2 * gap)
            levels.append(np.tensordot(difference, values, 1))
        own = [levels[j][:, m] for m, j in system.form.components]
        self.units = np.maximum(self.units, [np.abs(component).max() for component in own])
        self.panel = Panel(panel.start, panel.end, np.stack([system.projected(i, u) for i, u in enumerate(own)], 1))
        self.dynamics.enter(panel.start, panel.end)
        self._frozen: tuple[Array, dict[Side, tuple[list[Array], Array]]] | None = None

    def split(self, y: Array) -> list[Array]:
        return np.split(y, self.columns)

    def initial(self) -> Array:
        system, start = self.system, np.array([self.panel.start])
        side = system.equations[0].sides[0]
        changes = [_Forcing(system, f, side, self.expansion)(start, self.panel(start))[0] for f in system.form.initial]
        return np.stack([system.projected(i, own) for i, own in enumerate(changes)], 1).ravel()

    def sizes(self, states: Array) -> Array:
        values = np.abs(self.system.at_edges(states)).reshape(len(states), self.columns, len(self.units), -1)
        return np.asarray(values.max(axis=(0, 3)))

    def norm(self, changes: Any) -> float:
        return self.dynamics.norm(changes)

    def rates(self, times: Array, states: Array) -> Array:
        system = self.system
        self.dynamics.budget.goal.check_time()
        if self._frozen is None or self._frozen[0] is not times:
            weights, inside = self.panel(times), times.clip(*self.dynamics.span)
            terms = {s: (s.slopes(inside, s.fields(weights)), f(inside, weights)) for s, f in self.forcings.items()}
            self._frozen = times, terms
        changes = states.reshape(len(times), self.columns, *system.shape)
        f = np.empty_like(changes)
        for block in system.blocks:
            total: Any = 0
            for side in block.sides:
                by_variable, forcing = self._frozen[1][side]
                total = total + forcing
                for v, slope in zip(side.variables, by_variable, strict=True):
                    total = total + slope[:, None] * transformed(side.matrices[v], changes[:, :, v.unknown])
            f[:, :, block.component][(slice(None), slice(None), *block.rows)] = transformed(block.tests, total)
        return f.reshape(states.shape)

    def linearise(self, t: float, y: Array) -> bool:
        return self.dynamics.linearise(t, self.panel(np.array([t])).ravel())

    def factor(self, shifts: Any) -> Callable[[Any], Any]:
        solve = self.dynamics.factor(shifts)
        return lambda b: np.hstack([solve(np.ascontiguousarray(own)) for own in np.split(b, self.columns, axis=1)])

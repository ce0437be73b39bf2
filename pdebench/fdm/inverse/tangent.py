"""Sensitivities in time: M S' = J(t) S + ∂f/∂y along a marched solution. All coefficients share the factors."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian, Product
from pdebench.fdm.assembly.system import Block
from pdebench.fdm.assembly.terms import Formula, Term
from pdebench.fdm.discretisation import Discretisation, points_of
from pdebench.fdm.inverse.coarsening import coarsened
from pdebench.fdm.inverse.forcing import Forcing
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.nodal import Nodal
from pdebench.fdm.time.schemes import choose
from pdebench.fdm.time.trajectory import Trajectory
from pdebench.geometry.coordinates import switch_gap
from pdebench.numerics.consistency import consistent
from pdebench.numerics.marching import March
from pdebench.numerics.panels import Panel
from pdebench.numerics.radau import Radau, stages_for
from pdebench.problem.evolution import FirstOrder, first_order
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.solving.goal import Goal
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.sizing import Sizing
from pdebench.symbolic.program import Array

_FIRST_STEP = 0.25  # of the first span. Even if it is rejected, it tells the sensitivities' sizes.
_DIFFERENCE = 1e-6  # of the duration, for a velocity: the solution is a polynomial in time, so round-off is all
_ROUGH, _FEW_STAGES = 2e-3, 4  # at a looser precision, so few stages are faster
_MOST_FACTORED = 1.0  # seconds for one factorisation, past which the forward scheme's quotients are faster
_ITERATED = 2e-6  # seconds for each value of the sensitivities in a step, if a fast inverse is iterated
_LOOKS = 5  # times at which the solution's roughness is looked at


def marched(
    mesh: Discretisation, fields: Fields, problem: Problem, expansion: Expansion, precision: float, goal: Goal
) -> Fields | None:
    """None where the state holds more than the unknowns and their velocities, or jumps when the data switch."""
    form, count = first_order(problem), len(problem.unknowns)
    if form is None or not form.is_plain(count):
        return None
    axis, stops = problem.axes[form.time], cuts(problem, form.time, clashes=False)[:: -1 if form.backward else 1]
    gap, looks = _DIFFERENCE * axis.length, np.linspace(axis.lo, axis.hi, _LOOKS)
    mesh = coarsened(mesh, lambda coarse: _states(coarse, form, fields, gap, looks), expansion, precision)
    clock = Clock(form.time, len(mesh.all_nodes().shape))
    clock.enter(stops[0], stops[1], switch_gap(axis.lo, axis.hi))
    states = partial(_states, mesh, form, fields, gap)
    u = states(np.array(stops[:1]))[:, 0]
    stages = _FEW_STAGES if precision > _ROUGH else stages_for(precision)
    nodal = getattr(choose(mesh, form, clock, u, partial(Radau, stages=stages), goal).stepper, "system", None)
    factoring, iterating = mesh.lu_cost(len(u))[1], _ITERATED * u.size * expansion.size
    if not isinstance(nodal, Nodal) or (nodal.fast and not nodal.exact and stages * factoring < iterating):
        if factoring > max(_MOST_FACTORED, iterating):
            return None
        nodal = Nodal(mesh, form, clock, u)
    system = _Tangent(nodal, states, expansion)
    start = [Block(i, mesh.all_nodes(), [Term(Formula(f), mesh.all_nodes())]) for i, f in enumerate(form.initial)]
    y = Forcing(start, expansion)(u).swapaxes(0, 1).ravel()
    stepper = Sizing(system, stages, precision)
    march, trajectory = (
        March(stepper, stepper.allowed, stops[0], y, _FIRST_STEP * (stops[1] - stops[0])),
        Trajectory(form.time),
    )
    march.check = goal.check_time
    for begin, end in pairwise(stops):
        clock.enter(begin, end, switch_gap(axis.lo, axis.hi))
        trajectory.history.restart()
        march.restart(begin, consistent(system, begin, march.y))
        while march.t != end:
            panel = march.advance(end)
            values = system.shaped(panel.values)[:, :, :count].reshape(len(panel.values), -1, *u.shape[1:])
            trajectory.add(Panel(panel.start, panel.end, values, panel.excess), mesh)
            goal.afford("Holding the sensitivities", trajectory.history.nbytes)
    return trajectory


def _states(mesh: Discretisation, form: FirstOrder, fields: Fields, gap: float, times: Array) -> Array:
    """The forward solution on the mesh, of shape (components, times, *nodes)."""
    nodes = points_of(mesh)

    def at(shift: float) -> Array:
        points = np.tile(nodes, (len(times), 1))
        points[:, form.time] = np.repeat(times + shift, len(nodes))
        return fields(points).T.reshape(-1, len(times), *mesh.all_nodes().shape)

    levels = [at(0)]
    if any(j for _, j in form.components):
        levels.append((at(gap) - at(-gap)) / (2 * gap))
    return np.array([levels[j][m] for m, j in form.components])


class _Tangent:
    """A `Semidiscrete` system whose state holds the nodes' values for one coefficient after another."""

    def __init__(self, nodal: Nodal, states: Callable[[Array], Array], expansion: Expansion) -> None:
        self.nodal, self.states, self.columns = nodal, states, expansion.size
        self.mass, self.exact, self.norm = np.tile(nodal.mass, self.columns), nodal.exact, nodal.norm
        self.forcing = Forcing(nodal.system.blocks, expansion)
        self.units = np.zeros(nodal.system.shape[0])  # the largest value of each component so far
        self._frozen: tuple[Array, list[Product], Array] | None = None

    def shaped(self, states: Array) -> Array:
        return states.reshape(len(states), self.columns, *self.nodal.system.shape)

    def sizes(self, states: Array) -> Array:
        return np.asarray(np.abs(states).max(axis=0).reshape(self.columns, len(self.units), -1).max(axis=2))

    def rates(self, times: Array, states: Array) -> Array:
        if self._frozen is None or self._frozen[0] is not times:
            time, u = self.nodal.clock.stages(times), self.states(times)
            self.units = np.maximum(self.units, np.abs(u).reshape(len(u), -1).max(axis=1))
            self._frozen = times, Jacobian(self.nodal.system, u, time).products, self.forcing(u, time)
        _, products, forcing = self._frozen
        f, s = forcing.copy(), self.shaped(states).swapaxes(0, 2)
        batch = s.reshape(len(s), -1, *s.shape[3:])
        for p in products:
            derivative = p.derivative(batch).reshape(*s.shape[1:3], *p.block.nodes.shape)
            f[p.block.unknown][p.block.nodes.key] += p.coefficient * derivative
        return f.swapaxes(0, 2).reshape(states.shape)

    def linearise(self, t: float, y: Array) -> bool:
        return self.nodal.linearise(t, self.states(np.array([t])).ravel())

    def factor(self, shifts: Any) -> Callable[[Any], Any]:
        if self.nodal.fast:  # it takes any number of shifts at once
            solve = self.nodal.factor(np.repeat(shifts, self.columns))
            return lambda b: solve(b.reshape(len(b) * self.columns, -1)).reshape(b.shape)
        solve = self.nodal.factor(shifts)
        if type(self.nodal) is Nodal:  # its pencils take all columns at once
            return lambda b: solve(b.reshape(len(b), self.columns, -1)).reshape(b.shape)
        return lambda b: np.hstack([solve(np.ascontiguousarray(own)) for own in np.split(b, self.columns, axis=1)])

"""Solving by marching in time. A spectral mesh is refined on the way, as the highest modes rise."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from pdebench.errors import IllPosed, SolveError
from pdebench.fdm.assembly.terms import Formula, Term
from pdebench.fdm.discretisation import Condensing, Discretisation
from pdebench.fdm.stage import Stage
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.control import Control
from pdebench.fdm.time.schemes import Scheme, choose
from pdebench.fdm.time.trajectory import Trajectory
from pdebench.geometry.coordinates import switch_gap
from pdebench.numerics.marching import Breakdown, March, Relative, Tolerance
from pdebench.numerics.panels import Panel
from pdebench.numerics.radau import Radau, longest_under_growth, stages_for
from pdebench.problem.characteristics import is_first_order
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.gauge import rule_in_space
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_BYTES = 2500  # for each value: the stages, their iterates and the factors
_FIRST_STEP = 0.25  # of the first span
_SHIFT = 0.7  # of the last march's first panel, for the next one's: it is likely to pass, and no two marches coincide
DEAR_KEEP = 3.0  # the least growth of a step for which patches are factored again: that costs as much as five steps
_REDONE = 5  # a step whose tail is this many times too large is taken again on the finer mesh
# A march does not refine past a budget of nodes, but accepts a larger error: so there is always a result in hand.
_FIRST_BUDGET = 20_000  # nodes: a second's work or less
# The same for waves on Chebyshev nodes: on one axis the matrices are full, and on more the steps shrink with n².
_WAVE_BUDGET = {False: 200, True: 2000}
_BUDGET_GROWTH = 1.6  # on each axis, from march to march; twice the nodes at least
_CONFIRMATION = 1.12  # the least growth of a spectral mesh: two marches on one mesh would share its error
_ROUGH = 0.03  # of the range: a first-order equation whose tails grow to this on a full budget is forming a shock
_MARGIN = 1.1  # above a tail that has to be accepted
_BLOW_UP = 1e6  # times the largest earlier size
_JUMP_PASSES = 30  # for the state after a switch; one is enough where what is conserved is linear


class Unresolved(SolveError):
    """A spectral mesh cannot follow the solution, though another scheme may."""


class ZeroMeans:
    """Copies a panel's values, so that an algebraic unknown with a free constant has zero mean at each time."""

    def __init__(self, problem: Problem, form: FirstOrder) -> None:
        free = [m for m in form.floating if m not in problem.gauge.pins]
        self._rules = dict.fromkeys(free, rule_in_space(problem.interior)) if free else {}

    def __call__(self, values: Array, mesh: Discretisation) -> Array:
        values = values.copy()
        for m, (points, weights) in self._rules.items():
            means = weights @ mesh.interpolant(values[:, m])(points)
            values[:, m] -= means.reshape(-1, *[1] * (values.ndim - 2))
        return values


class Marching:
    def __init__(self, problem: Problem, form: FirstOrder, goal: Goal) -> None:
        self.problem, self.form, self.goal = problem, form, goal
        self.control, self.gauged = Control(problem, form, goal), ZeroMeans(problem, form)
        self.deadline = inf  # seconds by which a first march is given up
        self.when_outgrown: Callable[[Discretisation], None] = lambda mesh: None  # it may raise to end the march
        self._fixed = False
        self._last: Discretisation | None = None
        self.budget = 0.0  # nodes
        self.first_step = 0.0  # that the last march suggests
        self.opening = 1.0  # the most of a span that an ODE's first panel after a switch may take

    def bytes_needed(self, mesh: Discretisation) -> float:
        return float(mesh.nodes * len(self.form.components) * _BYTES)

    def prepare(self, mesh: Discretisation) -> None:
        self._fixed = True

    def stage(self, mesh: Discretisation) -> Stage:
        self.control.begin(mesh, self._fixed)
        is_dear = self.problem.modes.undamped and not mesh.waves()
        least = _WAVE_BUDGET[mesh.dimension > 1] if is_dear else _FIRST_BUDGET
        self.budget = max(least * self.control.is_first, max(2, _BUDGET_GROWTH**mesh.dimension) * mesh.nodes)
        if isinstance(mesh, Condensing) and self.control.is_first:  # its dense blocks grow with the unknowns' square
            self.budget = max(least / len(self.problem.unknowns) ** 2, mesh.nodes)
        run = _Run(self, mesh, adaptive=not (self._fixed or mesh.order))
        run.march()
        self._last, self.first_step, self.opening = run.mesh, _SHIFT * run.first_step, _SHIFT * self.opening
        floor = self.control.finish()
        if mesh.order:  # what a cut grid does not resolve at its boundary
            floor = np.maximum(floor, [mesh.tail(values[None]) for values in run.u[: run.count]])
        return Stage(run.mesh, run.trajectory, run.scheme.name, run.steps, floor=floor)

    def next_mesh(self) -> Discretisation | None:
        if self._last is None or not self.control.tighten():
            return None
        resolved = 0 * self._last.tabulate(self.form.initial[:1])
        mesh = self._last.finer(resolved)
        lack = _CONFIRMATION * (self._last.nodes / mesh.nodes) ** (1 / max(mesh.dimension, 1))
        return mesh.scaled(lack) if lack > 1 else mesh


class _Run:
    """One march over the whole duration."""

    scheme: Scheme
    u: Array  # the values at the present time

    def __init__(self, engine: Marching, mesh: Discretisation, adaptive: bool) -> None:
        self.engine, self.mesh, self.adaptive = engine, mesh, adaptive and mesh.dimension > 0
        self.problem, self.form, self.goal, self.control = engine.problem, engine.form, engine.goal, engine.control
        self.time, self.count = self.problem.axes[self.form.time], len(self.problem.unknowns)
        self.stops = cuts(self.problem, self.form.time, clashes=False)[:: -1 if self.form.backward else 1]
        self.clock = Clock(self.form.time, len(mesh.all_nodes().shape))
        self.first_step, self.reached = 0.0, self.stops[0]
        self.trajectory, self.steps = Trajectory(self.form.time), 0

    def march(self) -> None:
        self._enter(*self.stops[:2])
        state = self._start()
        self.size = float(np.abs(self.u).max())
        first = self.engine.first_step or self.scheme.boldness * _FIRST_STEP * abs(self.stops[1] - self.stops[0])
        first = self._opening(first, self.stops[0], state)
        march = March(self.scheme.stepper, self._tolerance(), self.stops[0], state, first)
        march.check = self._check
        if isinstance(self.mesh, Condensing):
            march.keep = DEAR_KEEP
        for start, end in pairwise(self.stops):
            if start != self.stops[0]:
                self._cross(march, start, end)
            while march.t != end:
                try:
                    self._advance(march, end)
                except Breakdown as error:
                    raise self._explained(error) from None

    def _opening(self, step: float, t: float, state: Any) -> float:
        """No longer than a value takes to cross its range: beside clashing data that is shorter by many orders."""
        if not self.scheme.rates:
            return step
        pace = self.control.share * np.abs(self.scheme.rates(t, state) / self._allowed).max()
        return float(step / max(1, step * np.nan_to_num(pace, posinf=0)))

    def _enter(self, start: float, end: float) -> None:
        self.clock.enter(start, end, switch_gap(self.time.lo, self.time.hi))

    def _start(self) -> Any:
        """The first state, on a mesh that resolves the initial data, and what the conditions make of them."""
        t = self.stops[0]
        while True:
            if self.mesh.nodes > _FIRST_BUDGET:
                self.engine.when_outgrown(self.mesh)
            self.u = np.nan_to_num(self.mesh.tabulate(self.form.initial), posinf=0, neginf=0)
            self.control.observe(self.u[None])
            self.control.aim()
            if self._tail(self.u, t) <= 1:
                state = self._new_scheme(t)
                consistent = self.scheme.values(np.array([t]), state[None])[0]
                if self._tail(consistent, t) <= 1:
                    return state
                self.mesh, self.u = self.mesh.graded(), consistent
            if not self._refine(self.u, t):
                self.control.loosen(self._tail(self.u, t) * _MARGIN)

    def _tail(self, u: Array, t: float) -> float:
        """In units of the error that is allowed."""
        return self.mesh.tail(self._scaled(u), t) if self.adaptive else 0.0

    def _new_scheme(self, t: float) -> Any:
        """Returns the state for the present values."""
        stages, growth = stages_for(self.control.share), self.problem.modes.growth
        implicit = partial(Radau, stages=stages, growth=growth, check=self.goal.check_time)
        self.scheme = choose(self.mesh, self.form, self.clock, self.u, implicit, self.goal)
        return self._consistent(t)

    def _consistent(self, t: float) -> Any:
        state = self.scheme.state(t, self.u)
        self.control.observe(self.scheme.values(np.array([t]), state[None]))
        self._allowed = self.scheme.spread(self.control.allowed())
        return state

    def _tolerance(self) -> Tolerance:
        control = self.control
        if self.mesh.dimension:
            return lambda states: self._allowed
        return Relative(control.share, control.ranges, inf if control.is_first else control.ranges)

    def _scaled(self, u: Array) -> Array:
        """The unknowns, in units of the error that is allowed."""
        return np.asarray((u[: self.count].T / self.control.allowed()[: self.count]).T)

    def _advance(self, march: March, end: float) -> None:
        """One panel; or none, if it shows that the mesh must be refined first."""
        panel = march.advance(end, self._longest(march.t))
        values = self.scheme.values(panel.times, panel.values)
        self.control.observe(values)
        tail, coarse = self._tail(values[-1], panel.end), self.mesh
        refined = (
            tail > 1 and not (panel.end == self.stops[-1] and tail <= _REDONE) and self._refine(values[-1], panel.end)
        )
        t = panel.start
        if not refined or tail <= _REDONE:
            self.control.loosen(1 if refined else max(tail, 1))
            self._keep(replace(panel, values=self.engine.gauged(values[:, : self.count], coarse)), coarse)
            t, self.u = panel.end, values[-1]
        if refined:
            self.u = coarse.transferred(self.u, self.mesh)
            state = self._start() if t == self.stops[0] else self._new_scheme(t)
            march.restart(t, state, self.scheme.stepper)
        elif self.mesh.dimension:
            self._allowed = self.scheme.spread(self.control.allowed())

    def _longest(self, t: float) -> float:
        rate = self.problem.modes.growth / self.time.length
        return longest_under_growth(rate, abs(t - self.stops[0]), self.control.share)

    def _keep(self, panel: Panel, mesh: Discretisation) -> None:
        self.trajectory.add(panel, mesh)
        self.reached = panel.end
        self.steps, self.first_step = self.steps + 1, self.first_step or abs(panel.end - panel.start)
        self.goal.report(f"{self.mesh.shape} nodes, time {panel.end:.4g}")
        self.trajectory.check_memory(self.goal.memory)

    def _refine(self, u: Array, t: float) -> bool:
        """Where these values need it. False if the budget does not allow it."""
        mesh = self.mesh.finer(self._scaled(u), t)
        if self.mesh.nodes < mesh.nodes <= _MARGIN * self.engine.budget:
            self.goal.afford(f"A grid of {mesh.shape} nodes", self.engine.bytes_needed(mesh))
            self.mesh = mesh
            return True
        self.engine.when_outgrown(self.mesh)
        if is_first_order(self.problem) and self.control.share * self._tail(u, t) > _ROUGH:
            raise Unresolved(f"Near {self.time.name} = {t:.4g} the solution is too steep for a spectral grid.")
        return False

    def _check(self) -> None:
        self.goal.check_time()
        elapsed, done = self.goal.elapsed(), abs(self.reached - self.stops[0]) / self.time.length
        if elapsed > self.engine.deadline and elapsed > done * self.goal.time_limit:  # at this pace it would not end
            self.engine.when_outgrown(self.mesh)
            raise Unresolved("A spectral grid is too slow on this solution.")

    def _cross(self, march: March, t: float, end: float) -> None:
        """Go on past a switch of the data. What the equations conserve there keeps its value, by Newton steps."""
        varying = {i: Formula(q) for i, q in enumerate(self.form.conserved) if q.depends_on(self.form.time)}
        terms = {i: Term(formula, self.mesh.all_nodes()) for i, formula in varying.items()}
        before = {i: term.value(self.u, self.clock.instant(t)) for i, term in terms.items()}
        self._enter(t, end)
        self.u, now = self.u.copy(), self.clock.instant(t)
        for i, term in [*terms.items()] * _JUMP_PASSES:
            slopes = dict(zip(term.formula.variables, term.slopes(self.u, now), strict=True))
            own = sum(slope for v, slope in slopes.items() if v.unknown == i and not v.order)
            self.u[i] += (before[i] - term.value(self.u, now)) / own
        self.trajectory.history.restart()
        march.restart(t, self._consistent(t))
        march.step = self._opening(march.step, t, march.y)
        if not self.mesh.dimension:  # it has no mesh by which to differ from the march before
            march.step = min(march.step, self.engine.opening * abs(end - t))

    def _explained(self, error: Breakdown) -> SolveError:
        when = f"{self.time.name} = {error.time:.6g}"
        if np.abs(self.u).max() > _BLOW_UP * (self.size or 1) and not self.mesh.dimension:
            return IllPosed(
                f"The solution grows without bound toward {when}. Shorten the interval, or check the signs."
            )
        return Unresolved(
            f"No step is short enough to get past {when}: the solution or its equation is singular there."
        )

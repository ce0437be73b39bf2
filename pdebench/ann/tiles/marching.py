"""One march of the output weights of all tiles, over the whole duration."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.marching.pace import Pace
from pdebench.ann.marching.steps import longest_step
from pdebench.ann.tiles.factors import Factors
from pdebench.ann.tiles.forms import marched_form
from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.modes import Modes, has_modes
from pdebench.ann.tiles.probes import Probes
from pdebench.ann.tiles.rows import Rows
from pdebench.ann.tiles.sites import Sites
from pdebench.ann.tiles.stepper import Stepper
from pdebench.ann.tiles.subspace import Subspace
from pdebench.forms.form import Storable
from pdebench.geometry.coordinates import switch_gap
from pdebench.numerics.marching import March
from pdebench.numerics.panels import History, Panel
from pdebench.numerics.radau import Radau
from pdebench.problem.pieces import cuts
from pdebench.problem.states import prescribed, start_of, time_of
from pdebench.problem.structure import pure
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.symbolic.expression import ZERO
from pdebench.symbolic.program import Array

_FIRST_STEP = 0.03  # of the duration
_AFTER_JUMP = 5.0  # the same, over the allowed error: the first march starts well within the blind zone
_KEEP = 1.8  # a step that could grow by less stays as it is: factors cost as much as many steps
_MODES_PER_WEIGHT, _LEAST_MODES = 0.1, 200  # more are only the noise of the units
_FEW_MODES = 0.25  # of those, which are tried first
_MODAL_STAGES = 10  # a step of modes costs nearly nothing, and long panels shorten the history
_MEASURED = 12  # panels of modes whose residual is looked at
_TRIAL, _HOPELESS = 0.25, 1.5  # times the seconds that are left: when a pace is believed, and what is too slow
_SNAPSHOTS = 6  # states from which the roughness of a tile is judged


@dataclass(frozen=True)
class MarchedFit:
    layers: Layers
    history: History
    residuals: Array  # by tile, at fresh points: the largest of any step
    steps: int
    opening: float  # the first step, as it would be for an allowed error of 1
    is_singular: bool
    share: float  # of each unknown's size: the error that a step was allowed
    seconds: float

    @property
    def snapshots(self) -> Array:
        panels = self.history.panels
        return np.array([panel.values[-1] for panel in panels[:: 1 + len(panels) // _SNAPSHOTS]])

    @property
    def fields(self) -> Storable:
        time = time_of(self.layers.tiling.terrain.problem)
        return Storable(self._values, lambda: marched_form(self.layers, time, self.history.panels))

    def _values(self, points: Array) -> Array:
        layers, panels = self.layers, self.history.panels
        times, values = points[:, time_of(layers.tiling.terrain.problem)], np.empty((len(points), layers.count))
        for chunk, places, columns in layers.by_tile(points, [(0,) * points.shape[1]]):
            for k, own in self.history.by_panel(times[chunk]):
                weights = panels[k].weights(times[chunk[own]])
                for m, place in enumerate(places):
                    values[chunk[own], m] = (columns[m][0, own] @ panels[k].values[:, place].T * weights).sum(axis=1)
        return values


class _Run:
    def __init__(self, layers: Layers, share: float, goal: Goal, seed: int) -> None:
        self.layers, self.share, self.goal, self.problem = layers, share, goal, layers.tiling.terrain.problem
        self.time, self.pace = time_of(self.problem), Pace(goal)
        self.sites, self.fresh_sites = Sites(layers, seed), Sites(layers, seed + 1)
        self.rows = Rows(layers, self.sites.constraints(), goal)
        self.fresh = Rows(layers, self.fresh_sites.constraints(), goal)
        self.history, self.residuals, self.steps = History(), np.zeros(len(layers.networks)), 0
        self.jumps = [c.position[self.time] for c in self.problem.clashes if c.jump and self.time in c.position]
        self.stops = cuts(self.problem, self.time, clashes=False)[:: -start_of(self.problem).outward]
        self.length = self.problem.axes[self.time].length

    def by_steps(self, opening: float | None, may_give_up: bool) -> MarchedFit:
        stepper, first = Stepper(self.rows, Probes(self.sites, self.goal), self.share), 0.0
        unit = self.share ** (1 / stepper.degree)
        step = opening * unit if opening else _FIRST_STEP * self.length
        march = March(stepper, stepper.tolerance, self.stops[0], self._initial(), step)
        march.keep = _KEEP
        if may_give_up:
            march.check = lambda: self._watch(march.t)
        for panel in self._panels(march, stepper):
            self._keep(replace(panel, values=panel.values[:, : self.layers.size].copy()))
            first = first or abs(panel.end - panel.start) / unit
            if panel.start not in self.jumps:
                self._measure(np.clip([panel.end], *stepper.span), stepper.levels, stepper.rate)
        assert stepper.inverse
        return self._fit(first, stepper.inverse.factors)

    def by_modes(self) -> MarchedFit:
        """A few of them, if they leak nothing that matters; else as many as the units hold."""
        space = Subspace(self.rows, self.sites, self._initial().reshape(-1, self.layers.size), self.share)
        most, allowed = max(_LEAST_MODES, _MODES_PER_WEIGHT * self.layers.size), np.array(self.share)
        for count in (_FEW_MODES * most, most):
            self.goal.report(f"{len(self.residuals)} tiles, {count:.0f} modes")
            space.grow(int(count))
            modes = Modes(space, self.fresh)
            march = March(Radau(modes, _MODAL_STAGES), lambda _: allowed, self.stops[0], modes.start, 1 / space.rate)
            panels = list(self._panels(march, modes))
            peaks = np.abs([modes.start, *(panel.values[-1] for panel in panels)]).max(axis=0)
            if space.is_whole or peaks @ modes.leaks < self.share:
                break
        for panel in panels:
            self._keep(replace(panel, values=modes.weights(panel.values)[:, 0]))
        for panel in panels[:: 1 + len(panels) // _MEASURED]:
            times, state = panel.times[_MODAL_STAGES // 2, None], panel.values[_MODAL_STAGES // 2, None]
            modes.span = min(panel.times[1], panel.times[-2]), max(panel.times[1], panel.times[-2])
            self._measure(times, modes.levels(state, modes.rates(times, state)), space.rate)
        return self._fit(0.0, space.factors)

    def _panels(self, march: March, system: Stepper | Modes) -> Iterator[Panel]:
        axis = self.problem.axes[self.time]
        for span in pairwise(self.stops):
            gap = switch_gap(axis.lo, axis.hi)  # data are taken on the span's own side of their switches
            system.span = min(span) + gap, max(span) - gap
            march.restart(march.t, march.y)
            if span[0] in self.jumps:  # no error control can see into a jump, so each march looks closer
                march.step = _AFTER_JUMP * self.share * axis.length
            while march.t != span[1]:
                yield march.advance(span[1], longest_step(self.problem, march, span, self.share))

    def _initial(self) -> Array:
        """The least-squares fit of each tile to the initial values, and to their derivatives in time."""
        problem, terrain, start = self.problem, self.layers.tiling.terrain, start_of(self.problem)
        given, times = prescribed(problem.conditions_on(start)), np.array([start.position])
        guess, state = problem.guess or [ZERO] * self.layers.count, []
        for level in range(max(orders[self.time] for orders in problem.orders)):
            data = [
                given.get(pure(m, self.time, level, len(problem.axes)), ZERO if level else own)
                for m, own in enumerate(guess)
            ]
            misfits = [
                (u - own) / float(size) for u, own, size in zip(terrain.ansatz.values, data, terrain.sizes, strict=True)
            ]
            rows, fresh = (
                Rows(self.layers, [[(misfit, sites.inner)] for misfit in misfits], self.goal)
                for sites in (self.sites, self.fresh_sites)
            )
            rest = np.zeros((1, 1, rows.size))
            factors = Factors(rows.blocks(rows.slopes(times, rest)), Budget(self.goal), self.share)
            state.append(factors.solve(np.nan_to_num(rows.residual(times, rest), posinf=0, neginf=0))[0])
            if not level and start.position not in self.jumps:
                self.residuals = fresh.by_tile(fresh.residual(times, fresh.jets(state[0][None, None]))[0])
        return np.concatenate(state)

    def _watch(self, t: float) -> None:
        """Give up a march that cannot end in time, while there is time for a coarser one."""
        self.pace.note(abs(t - self.stops[0]) / self.length)
        left, needed = self.goal.remaining(), self.pace.left_if_quickening()
        if self.pace.seconds > _TRIAL * left and _HOPELESS * left < needed < np.inf:
            raise OutOfTime(self.pace.seconds + needed)

    def _keep(self, panel: Panel) -> None:
        if panel.start in self.stops:
            self.history.restart()
        self.history.add(panel)
        self.steps += 1
        self.goal.report(f"{len(self.residuals)} tiles, time {panel.end:.4g}")
        if self.history.nbytes > self.goal.memory / 2:  # the march before is still held
            raise MemoryError("The history of the output weights does not fit")

    def _measure(self, times: Array, levels: Array, rate: float) -> None:
        """The residual of one state at fresh points."""
        fresh, jets = self.fresh, self.fresh.jets(levels)
        fresh.weigh(times, jets, rate)
        self.residuals = np.maximum(self.residuals, fresh.by_tile(fresh.residual(times, jets)[0]))

    def _fit(self, opening: float, factors: Factors) -> MarchedFit:
        is_singular = factors.is_singular()
        self.pace.note(1.0)
        return MarchedFit(
            self.layers, self.history, self.residuals, self.steps, opening, is_singular, self.share, self.pace.seconds
        )


def fit_marched(
    layers: Layers, share: float, opening: float | None, goal: Goal, seed: int, may_give_up: bool = False
) -> MarchedFit:
    """`share` is the error allowed in a step, as a share of each unknown's size. Raises `Breakdown`.

    If it `may_give_up`, it raises `OutOfTime` as soon as its pace is hopeless.
    """
    run = _Run(layers, share, goal, seed)
    return run.by_modes() if has_modes(run.rows) else run.by_steps(opening, may_give_up)

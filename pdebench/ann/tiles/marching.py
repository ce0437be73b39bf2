"""One march of the output weights of all tiles, over the whole duration."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.marching.steps import longest_step
from pdebench.ann.tiles.factors import Factors
from pdebench.ann.tiles.forms import marched_form
from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.probes import Probes
from pdebench.ann.tiles.rows import Rows
from pdebench.ann.tiles.sites import Sites
from pdebench.ann.tiles.stepper import Stepper
from pdebench.forms.form import Storable
from pdebench.geometry.coordinates import switch_gap
from pdebench.numerics.marching import March
from pdebench.numerics.panels import History, Panel
from pdebench.problem.pieces import cuts
from pdebench.problem.states import prescribed, start_of, time_of
from pdebench.problem.structure import pure
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import ZERO
from pdebench.symbolic.program import Array

_FIRST_STEP = 0.03  # of the duration
_AFTER_JUMP = 5.0  # the same, over the allowed error: the first march starts well within the blind zone
_KEEP = 1.8  # a step that could grow by less stays as it is: factors cost as much as many steps
_SNAPSHOTS = 6  # states from which the roughness of a tile is judged


@dataclass(frozen=True)
class MarchedFit:
    layers: Layers
    history: History
    residuals: Array  # by tile, at fresh points: the largest of any step
    steps: int
    opening: float  # the first step, as it would be for an allowed error of 1
    is_singular: bool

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
        self.layers, self.goal, self.problem = layers, goal, layers.tiling.terrain.problem
        self.time = time_of(self.problem)
        self.sites, self.fresh_sites = Sites(layers, seed), Sites(layers, seed + 1)
        self.stepper = Stepper(Rows(layers, self.sites.constraints(), goal), Probes(self.sites, goal), share)
        self.fresh = Rows(layers, self.fresh_sites.constraints(), goal)
        self.history, self.residuals, self.steps = History(), np.zeros(len(layers.networks)), 0
        self.opening = 0.0
        self.jumps = [c.position[self.time] for c in self.problem.clashes if c.jump and self.time in c.position]

    def march(self, opening: float | None) -> None:
        problem, axis = self.problem, self.problem.axes[self.time]
        stops = cuts(problem, self.time, clashes=False)[:: -start_of(problem).outward]
        step = opening * self.stepper.share ** (1 / self.stepper.degree) if opening else _FIRST_STEP * axis.length
        march = March(self.stepper, self.stepper.tolerance, stops[0], self._initial(), step)
        march.keep = _KEEP
        for span in pairwise(stops):
            gap = switch_gap(axis.lo, axis.hi)  # data are taken on the span's own side of their switches
            self.stepper.span = min(span) + gap, max(span) - gap
            self.history.restart()
            march.restart(march.t, march.y)
            if span[0] in self.jumps:  # no error control can see into a jump, so each march looks closer
                march.step = _AFTER_JUMP * self.stepper.share * axis.length
            while march.t != span[1]:
                self._keep(march.advance(span[1], longest_step(problem, march, span, self.stepper.share)))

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
            factors = Factors(rows.blocks(rows.slopes(times, rest)), Budget(self.goal), self.stepper.share)
            state.append(factors.solve(np.nan_to_num(rows.residual(times, rest), posinf=0, neginf=0))[0])
            if not level and start.position not in self.jumps:
                self.residuals = fresh.by_tile(fresh.residual(times, fresh.jets(state[0][None, None]))[0])
        return np.concatenate(state)

    def _keep(self, panel: Panel) -> None:
        fresh, stepper = self.fresh, self.stepper
        self.history.add(replace(panel, values=panel.values[:, : self.layers.size].copy()))
        self.steps += 1
        self.goal.report(f"{len(self.residuals)} tiles, time {panel.end:.4g}")
        if self.history.nbytes > self.goal.memory / 2:  # the march before is still held
            raise MemoryError("The history of the output weights does not fit")
        self.opening = self.opening or abs(panel.end - panel.start) / stepper.share ** (1 / stepper.degree)
        if panel.start not in self.jumps:
            times, jets = np.clip([panel.end], *stepper.span), fresh.jets(stepper.levels)
            fresh.weigh(times, jets, stepper.rate)
            self.residuals = np.maximum(self.residuals, fresh.by_tile(fresh.residual(times, jets)[0]))


def fit_marched(layers: Layers, share: float, opening: float | None, goal: Goal, seed: int) -> MarchedFit:
    """`share` is the error allowed in a step, as a share of each unknown's size. Raises `Breakdown`."""
    run = _Run(layers, share, goal, seed)
    run.march(opening)
    assert run.stepper.inverse
    return MarchedFit(
        layers, run.history, run.residuals, run.steps, run.opening, run.stepper.inverse.factors.is_singular()
    )

"""The ladder of tilings: each has units of a higher degree, and smaller tiles where the residual was large."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np

from pdebench.ann.strategies.monitor import Checkpoint, Monitor
from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.marching import MarchedFit, fit_marched
from pdebench.ann.tiles.refinement import Refinement, first_tree
from pdebench.ann.tiles.steady import SteadyFit, fit_steady
from pdebench.ann.tiles.terrain import Terrain
from pdebench.ann.tiles.tiling import Tiling
from pdebench.ann.tiles.tree import Tree
from pdebench.numerics.marching import Breakdown
from pdebench.problem.model import Problem
from pdebench.solving.goal import OutOfTime
from pdebench.solving.protocol import Rung

_AS_ONE_LAYER = 20.0  # times the worst tile's residual: that of one layer with the same error, and its penalties
_SMOOTHING = 3.0  # see Checkpoint: a tile that is left as it was shows its error in no difference
_GAINING, _PATIENCE = 1.3, 3  # the ladder ends after so many tilings in a row that gain less
_TIME_SHARE = 0.85  # of what is left: the most that a fit is planned to take
_FIRST_SHARE = 3e-4  # of an unknown's size: the error in a step of the first march
_LEAST_LEAP, _MOST_LEAP = 3, 100  # by which that falls from march to march
_AHEAD = 20  # times below the last residual, so that the steps are as good as the next tiles
_UNSTABLE = 3.0  # times the least residual: below this, a finer march is the better, and has only begun to see detail

_FIRST_TIME = 0.6  # of what is left: the first march leaves enough for a rough one
_ROUGH_DEGREE, _ROUGH_SHARE = 2 / 3, 1e-2  # of that one: its degree over the usual, and its error in a step
_LEAST_DEGREE = 4  # lower ones hardly have second derivatives
_WORTH_RETRYING = 2.0  # times the last march's seconds, that must be left

_STEADY, _MARCHED = "elm on tiles (output layer only)", "fixed layers on tiles, output weights marched"
_FIXED = "The hidden layers are fixed, not trained. Their output weights are integrated in time, by Radau's method."


class TileLadder:
    def __init__(self, problem: Problem, monitor: Monitor, seed: int, notes: list[str]) -> None:
        """`problem` is a shape."""
        self.terrain, self.monitor, self.seed, self.notes = Terrain(problem), monitor, seed, notes
        self.goal = monitor.goal

    def rungs(self) -> Iterator[Rung]:
        fits = self._marches() if self.terrain.problem.evolution else self._steady()
        best, slow = np.inf, 0
        try:
            for fit, residual in fits:
                yield from self._offered(fit, residual)
                slow, best = 0 if residual < best / _GAINING else slow + 1, min(best, residual)
                if slow >= _PATIENCE:
                    return
                self.seed += 2  # a fit and its fresh points take one each
        except (Breakdown, np.linalg.LinAlgError):
            return

    def _layers(self, tree: Tree) -> Layers:
        self.goal.check_time()
        layers = Layers(Tiling(self.terrain, tree), self.seed)
        self.goal.report(f"{len(layers.networks)} tiles")
        return layers

    def _growth(self, seconds: float) -> float:
        """Of the units, for which there is time after a fit that took so long: its cost is about their square."""
        self.goal.check_time(seconds)
        return float(np.sqrt(_TIME_SHARE * self.goal.remaining() / seconds))

    def _steady(self) -> Iterator[tuple[SteadyFit, float]]:
        """With the worst residual of each."""
        tree, refinement, start = first_tree(self.terrain), Refinement(), self.terrain.ansatz.guess
        while True:
            begun = self.goal.elapsed()
            fit = fit_steady(self._layers(tree), start, self.goal, self.seed)
            seconds = self.goal.elapsed() - begun
            self.monitor.loss += fit.loss
            self.monitor.dw += fit.dw
            yield fit, float(fit.residuals.max())
            tree, start = refinement(fit.layers, fit.snapshots, fit.residuals, self._growth(seconds)), fit.derivatives

    def _marches(self) -> Iterator[tuple[MarchedFit, float]]:
        fit, refinement = self._first_march(), Refinement()
        while True:
            yield fit, max(float(fit.residuals.max()), fit.share)
            fit, refinement = self._next_march(fit, refinement)

    def _first_march(self) -> MarchedFit:
        """While it is too costly, a rougher one takes its place."""
        goal, tree, share = self.goal, first_tree(self.terrain), _FIRST_SHARE
        while tree.degrees.max() > _LEAST_DEGREE:
            own = replace(goal, time_limit=goal.elapsed() + _FIRST_TIME * goal.remaining())
            try:
                return fit_marched(self._layers(tree), share, None, own, self.seed, may_give_up=True)
            except (OutOfTime, MemoryError):
                tree, share = replace(tree, degrees=np.rint(_ROUGH_DEGREE * tree.degrees).astype(int)), _ROUGH_SHARE
        return fit_marched(self._layers(tree), share, None, goal, self.seed)

    def _next_march(self, last: MarchedFit, refinement: Refinement) -> tuple[MarchedFit, Refinement]:
        """If it proves too costly, one with fewer units and steps no shorter than the last takes its place."""
        share = float(np.clip(last.residuals.max() / _AHEAD, last.share / _MOST_LEAP, last.share / _LEAST_LEAP))
        spare = deepcopy(refinement)  # which learns from each call
        layers = self._layers(refinement(last.layers, last.snapshots, last.residuals, self._growth(last.seconds)))
        try:
            return fit_marched(layers, share, last.opening, self.goal, self.seed, may_give_up=True), refinement
        except (OutOfTime, MemoryError):
            if self.goal.remaining() < _WORTH_RETRYING * last.seconds:
                raise
            growth = np.sqrt(layers.size / last.layers.size)
        layers = self._layers(spare(last.layers, last.snapshots, last.residuals, growth))
        return fit_marched(layers, last.share, last.opening, self.goal, self.seed), spare

    def _offered(self, fit: SteadyFit | MarchedFit, residual: float) -> Iterator[Rung]:
        layers, is_steady = fit.layers, isinstance(fit, SteadyFit)
        notes = [f"A layer on each of {len(layers.networks)} tiles. Conditions and continuity are held by penalty."]
        checkpoint = Checkpoint(
            fit.fields,
            _AS_ONE_LAYER * residual,
            self.terrain.sizes,
            lambda: 1.0,  # the rows are scaled tile by tile, and `is_singular` stands in for their gain
            layers.size,
            _STEADY if is_steady else _MARCHED,
            layers.label,
            [*notes, *[_FIXED] * (not is_steady), *self.notes],
            smoothing=_SMOOTHING,
        )
        is_as_good = not is_steady and checkpoint.unscaled < _UNSTABLE * self.monitor.best
        for rung in self.monitor.offer(checkpoint, always=is_as_good):
            rung = replace(rung, doubt=partial(_doubt, fit, rung))
            if isinstance(fit, SteadyFit):
                yield replace(rung, derivative=fit.derivative)
            else:
                yield replace(rung, steps=fit.steps)


def _doubt(fit: SteadyFit | MarchedFit, rung: Rung, tol: float) -> str | None:
    if fit.is_singular:
        return "Some change of the solution leaves the residual alone, as it does at a resonance or a free constant."
    if isinstance(fit, SteadyFit) and not fit.is_settled:
        return "The networks agree, but Gauss–Newton has not settled on them. Give a 'guess'."
    return rung.doubt(tol) if rung.doubt else None

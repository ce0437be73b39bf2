"""The ladder of tilings: each has units of a higher degree, and smaller tiles where the residual was large."""

from collections.abc import Iterator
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
from pdebench.numerics.marching import Breakdown
from pdebench.problem.model import Problem
from pdebench.solving.protocol import Rung

_AS_ONE_LAYER = 20.0  # times the worst tile's residual: that of one layer with the same error, and its penalties
_SMOOTHING = 3.0  # see Checkpoint: a tile that is left as it was shows its error in no difference
_GAINING, _PATIENCE = 1.3, 3  # the ladder ends after so many tilings in a row that gain less
_FIRST_SHARE = 3e-4  # of an unknown's size: the error in a step of the first march
_LEAST_LEAP, _MOST_LEAP = 3, 100  # by which that falls from march to march
_AHEAD = 20  # times below the last residual, so that the steps are as good as the next tiles

_STEADY, _MARCHED = "elm on tiles (output layer only)", "fixed layers on tiles, output weights marched"
_FIXED = "The hidden layers are fixed, not trained. Their output weights are integrated in time, by Radau's method."


class TileLadder:
    def __init__(self, problem: Problem, monitor: Monitor, seed: int, notes: list[str]) -> None:
        """`problem` is a shape."""
        self.terrain, self.monitor, self.seed, self.notes = Terrain(problem), monitor, seed, notes
        self.share = _FIRST_SHARE if problem.evolution else 0.0
        self.opening: float | None = None
        self.start = self.terrain.ansatz.guess

    def rungs(self) -> Iterator[Rung]:
        tree, refinement, best, slow = first_tree(self.terrain), Refinement(), np.inf, 0
        while slow < _PATIENCE:
            self.monitor.goal.check_time()
            layers = Layers(Tiling(self.terrain, tree), self.seed)
            try:
                fit = self._fitted(layers)
            except (Breakdown, np.linalg.LinAlgError):
                return
            residual = max(float(fit.residuals.max()), self.share)
            yield from self._offered(fit, residual)
            slow, best = 0 if residual < best / _GAINING else slow + 1, min(best, residual)
            tree = refinement(layers, fit.snapshots, fit.residuals)
            self.share = float(np.clip(residual / _AHEAD, self.share / _MOST_LEAP, self.share / _LEAST_LEAP))
            self.seed += 2  # a fit and its fresh points take one each

    def _fitted(self, layers: Layers) -> SteadyFit | MarchedFit:
        monitor = self.monitor
        monitor.goal.report(f"{len(layers.networks)} tiles")
        if self.terrain.problem.evolution:
            marched = fit_marched(layers, self.share, self.opening, monitor.goal, self.seed)
            self.opening = marched.opening
            return marched
        fit = fit_steady(layers, self.start, monitor.goal, self.seed)
        monitor.loss += fit.loss
        monitor.dw += fit.dw
        self.start = fit.derivatives
        return fit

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
        for rung in self.monitor.offer(checkpoint):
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

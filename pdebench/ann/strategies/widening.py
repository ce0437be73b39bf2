"""The `elm` ladder: wider and wider layers, with the range of their weights chosen by the residual."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from math import log

import numpy as np

from pdebench.ann.fitting.elm import width_for
from pdebench.ann.fitting.ridge import amplification
from pdebench.ann.marching.accuracy import FINEST
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.sampling import sampler_for
from pdebench.ann.strategies.monitor import ROUND_OFF, Checkpoint, Monitor
from pdebench.ann.strategies.ranges import LARGE, LayerFit, RangeSearch
from pdebench.ann.strategies.stalls import is_held_at_corners
from pdebench.errors import Unsupported
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung, below_given_size
from pdebench.symbolic.program import Array

SCHEME = "elm (output layer only)"

_FIRST_WIDTHS = {1: 12, 2: 28, 3: 60}  # by dimension: about the polynomials of degree 11, 6 and 5
_FIRST_WIDTH_BEYOND = 120
_FIRST_RANGE = 0.7  # of the natural one: smooth solutions want less than all
_MOST_WEIGHTS = 8000  # their factors take a minute
_UNITS_PER_POINT = 0.4  # where only the points are given

# A layer's range is searched for unless its residual is this small (the first), or has fallen this far (the others).
_FIRST_RESIDUAL = 1e-4
_FALL, _LARGE_FALL = 30, 8

_SLOW = 4  # a doubling that lowers the residual by less than this is slow
_NEAR_ROUND_OFF = 100 * ROUND_OFF
_PATIENT_WEIGHTS, _HASTY_WEIGHTS = 3000, 1500  # one slow doubling ends the ladder past these
_HASTY_WIDTH = 350  # and two in a row past this width, if another strategy is waiting
_MET = 100  # times the residual that is enough for certain: about where the error passes the tolerance
_MARCH_WEIGHTS = 300  # for each axis of space: a fit with more costs about as much as a march

_SHAPED_GROWTH, _DOUBLED_WEIGHTS = 1.5, 300  # on a shape, past so many weights: the last layer only confirms

# Waves in the data, as input weights.
_SLOW_WAVE = 5.0  # the first layers hold these
_FAST_WAVE = 25.0  # 8 periods: the ladder finds slower ones by itself
_WAVE_GROWTH = 1.35  # of the width: a layer that holds the waves lacks only a few degrees beside them
_WAVE_MARGIN, _BESIDE_WAVES = 1.05, 3.0  # the range holds the wave, and the smooth factor that goes with it


def _waves(ansatz: Ansatz) -> Array:
    """The input weights that the problem's waves take in the largest cell; 0 if all are slow, or beyond any layer."""
    problem, radii = ansatz.problem, np.max([cell.radius for cell in ansatz.cells], axis=0)
    own = radii * problem.modes.wavenumbers
    waves = np.maximum(radii * (problem.wavenumbers or 0.0), own)
    # A resonant mode shows in no residual, so the ladder would never widen for it, and would miss the singularity.
    matters = waves.max() > _FAST_WAVE or (own.max() > _SLOW_WAVE and problem.linear and not problem.evolution)
    return np.asarray(waves * (matters and width_for(waves) * ansatz.count <= _MOST_WEIGHTS / _WAVE_GROWTH))


def first_width(dimension: int) -> int:
    return _FIRST_WIDTHS.get(dimension, _FIRST_WIDTH_BEYOND)


@dataclass(frozen=True)
class Detour:
    """Rungs of another kind, which cost less than a layer with more than so many weights. They are taken once."""

    weights: int
    rungs: Iterator[Rung]


class Widening:
    def __init__(self, ansatz: Ansatz, options: AnnOptions, monitor: Monitor, detour: Detour | None = None) -> None:
        self.detour = detour
        self.ansatz, self.options, self.monitor, self.goal = ansatz, options, monitor, monitor.goal
        self.search = RangeSearch(ansatz, options, self.goal)
        self.is_given = bool(options.layers or options.points)
        self.best: LayerFit | None = None
        self.is_cornered = False
        self._waves = _waves(ansatz)
        self._least_gain = _SHAPED_GROWTH if ansatz.scatter else _SLOW
        self._widths, self._slow, self._gain = self._ladder(), 0, 1.0

    def rungs(self, patient: bool, yielding: bool = False, cornered: bool = False) -> Iterator[Rung]:
        """Ends once widening no longer pays; sooner unless `patient`.

        If `yielding`, it pauses as soon as a march would be cheaper, and a second call goes on from there.
        If `cornered`, it pauses when it converges as slowly as a singular corner would make it.
        """
        while self._widths:
            width, before = self._widths.pop(0), self.best
            if self.detour and self.ansatz.weights(width) > self.detour.weights and not self._is_nearly_there():
                yield from self.detour.rungs
            layer = self._fitted(width, before)
            self.monitor.loss += layer.fit.loss
            self.monitor.dw += layer.fit.dw
            for rung in self.monitor.offer(self._checkpoint(layer), always=self.is_given):
                yield replace(rung, doubt=below_given_size) if self.is_given and self._widths else rung
            gain = before.residual / max(layer.residual, ROUND_OFF**2) if before else np.inf
            self._gain, self._slow = gain, 0 if gain >= self._least_gain else self._slow + 1
            self.best = best = layer if before is None or gain > 1 else before
            if not self.is_given and self._is_spent(best, width, patient):
                self._widths = []
            if yielding and self._is_outrun(best, width, gain):
                return
            self.is_cornered = cornered and best.residual > _NEAR_ROUND_OFF and is_held_at_corners(layer, gain)
            if self.is_cornered:
                return

    def _is_nearly_there(self) -> bool:
        """Whether, at the present rate, the next layer will meet the tolerance, so that one more confirms it."""
        gain = self._gain if np.isfinite(self._gain) else 1.0
        return bool(self.best and self.best.residual / max(gain, 1) < _MET * self.monitor.enough(self.ansatz.sizes))

    def _is_outrun(self, best: LayerFit, width: int, gain: float) -> bool:
        """Whether the next layer is costly, and at the present rate would still not be enough.

        For a tolerance that no march reaches, layers are widened for as long as they gain.
        """
        is_costly = 2 * self.ansatz.weights(width) > _MARCH_WEIGHTS * (self.search.dimension - 1)
        enough = self.monitor.enough(self.ansatz.sizes)
        return is_costly and best.residual / max(gain, 1) > enough and (enough > FINEST or self._slow > 0)

    def _is_spent(self, best: LayerFit, width: int, patient: bool) -> bool:
        if best.residual < _NEAR_ROUND_OFF:  # at a front, the ladder gains nothing from a confirmation
            return self._slow > 0 or self.ansatz.problem.has_fronts
        is_costly = self.ansatz.weights(width) > (_PATIENT_WEIGHTS if patient else _HASTY_WEIGHTS)
        return (self._slow > 0 and is_costly) or (self._slow > 1 and not patient and width > _HASTY_WIDTH)

    def _ladder(self) -> list[int]:
        count = self.ansatz.count
        if self.options.layers:
            width = self.options.layers[0]
        elif self.options.points:
            points = sampler_for(self.options, self.ansatz, 0, 0).total
            width = min(max(4, int(_UNITS_PER_POINT * points)), _MOST_WEIGHTS // 4 // count)
        else:
            first = first_width(self.search.dimension)
            if first * count > _MOST_WEIGHTS:
                raise Unsupported(f"The data's pieces need {count} networks, too many for one fit. Use 'fdm'.")
            most, growth = _MOST_WEIGHTS // count, 2.0
            if self._waves.any():
                first, growth = max(first, width_for(self._waves)), _WAVE_GROWTH
            elif self.ansatz.scatter:
                return self._shaped_ladder(first)
            return [int(first * growth**k) for k in range(1 + int(log(most / first, growth)))]
        # Two narrower layers measure the error of the given one.
        return sorted({max(1, width // 3), max(1, 2 * width // 3), width}) if self.goal.refines else [width]

    def _shaped_ladder(self, width: int) -> list[int]:
        widths: list[int] = []
        while (weights := self.ansatz.weights(width)) <= _MOST_WEIGHTS:
            widths.append(width)
            width = int(width * (2 if weights < _DOUBLED_WEIGHTS else _SHAPED_GROWTH))
        return widths

    def _fitted(self, width: int, best: LayerFit | None) -> LayerFit:
        search = self.search
        if best:
            ranges = search.grown(best, width)
            wanted = best.residual / (_FALL if self.ansatz.weights(width) < LARGE else _LARGE_FALL)
            wanted *= _SHAPED_GROWTH**2 if self.ansatz.scatter else 1  # its layers grow by less
        else:
            ranges, wanted = search.aspect * (_FIRST_RANGE * search.natural(width)), _FIRST_RESIDUAL
            if self._waves.any() and search.activation.name == "sin":
                ranges = _WAVE_MARGIN * self._waves + _BESIDE_WAVES
        enough = max(self.monitor.enough(self.ansatz.sizes), wanted) if self.goal.refines else ROUND_OFF
        return search.best_layer(width, ranges, best.fit.model if best else None, enough)

    def _checkpoint(self, layer: LayerFit) -> Checkpoint:
        ansatz, model, collocation, ridge = self.ansatz, layer.fit.model, layer.collocation, layer.fit.ridge
        local = len(model.theta) - layer.width * ansatz.count
        return Checkpoint(
            ansatz.fields(model),
            layer.residual,
            ansatz.sizes,
            cache(lambda: amplification(collocation, model, ridge)),
            len(model.theta),
            SCHEME,
            f"{layer.width} {self.search.activation.name}" + f" + {local} local" * bool(local),
            ansatz.notes,
            collocation.sampler.lines(ansatz),
        )

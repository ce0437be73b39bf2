"""Marching over windows of time. Over a long interval, one network can have a tiny loss and a wrong solution."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from math import inf, ulp

import numpy as np
import torch

from pdebench.ann.fitting.ridge import amplification
from pdebench.ann.residuals.ansatz import Ansatz, Handover, Window
from pdebench.ann.residuals.cells import part
from pdebench.ann.strategies.monitor import ROUND_OFF, Checkpoint, Monitor
from pdebench.ann.strategies.ranges import LayerFit, RangeSearch
from pdebench.ann.strategies.widening import SCHEME, first_width
from pdebench.errors import SolveError
from pdebench.geometry.box import sample
from pdebench.problem.model import Evolution
from pdebench.problem.pieces import cuts
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

_ODE_WIDTH, _ODE_RANGE = 22, 0.5  # units, and their share of the natural range: two periods to round-off
_WIDEST = 1000
_FIRST_TARGET = 1e-4  # for each window's residual, relative to the solution there
_ODE_TIGHTENING, _PDE_TIGHTENING = 300, 20  # from march to march
_NEAR_ROUND_OFF = 100 * ROUND_OFF
_MOST_GAIN = 300.0  # of an error within one window, past which the residual says little
_LEAST_CHANGE = 1e-2  # of the solution: a window over which less happens is held to the same residual
_SIZE_POINTS = 32

_STRETCH = 1.2  # a window takes in a stop this near, rather than leave a sliver
_EASY, _VERY_EASY = (10, 1.3), (1e3, 2.0)  # a residual so far below the target lengthens the next window so much
_HOPELESS = 1e-2  # a residual at which the window is far too long, and is cut by ...
_DEEP_CUT = 4
_SHORTEST_ULPS = 1e5  # of the time: a window's points are then rounded by 1e-5 of its length
_SHORTEST_SHARE = 1e-30  # of the whole interval, for windows that start at time 0
_BLOWN_UP = 1e3  # times the size in the first window


@dataclass(frozen=True)
class _Attempt:
    window: Window
    layer: LayerFit
    sizes: Array  # max|u| of each unknown
    residual: float  # relative to them


class TimeWindows:
    def __init__(self, options: AnnOptions, monitor: Monitor, device: torch.device, evolution: Evolution) -> None:
        self.options, self.monitor, self.device, self.evolution = options, monitor, device, evolution
        self.problem, self.time = monitor.problem, monitor.problem.axes[evolution.time]
        self.is_ode = len(self.problem.axes) == 1
        self.width = _ODE_WIDTH if self.is_ode else 4 * first_width(len(self.problem.axes))
        self.ranges: Array | None = None
        self.length = self.time.length / (1 if self.is_ode else 4)  # of the first window

    def rungs(self) -> Generator[Rung, None, str]:
        """Each march meets a smaller residual in every window than the one before."""
        target = _FIRST_TARGET
        while attempts := self._march(target):
            checkpoint = self._checkpoint(attempts)
            yield from self.monitor.offer(checkpoint, always=self.is_ode)
            if target <= ROUND_OFF:
                break
            tightening = _ODE_TIGHTENING if self.is_ode else _PDE_TIGHTENING
            target = max(min(target, checkpoint.residual) / tightening, ROUND_OFF)
        return "Shorter windows no longer lower the residual. Raise 'tol'."

    def _march(self, target: float) -> list[_Attempt]:
        """Empty if the target cannot be met."""
        direction = self.evolution.direction
        now, *stops = cuts(self.problem, self.evolution.time)[::direction]
        done: list[_Attempt] = []
        length, missed = self.length, inf  # the residual of the last attempt, if that failed
        while stops:
            end = stops[0] if abs(stops[0] - now) < _STRETCH * length else now + direction * length
            attempt = self._attempt(now, end, done[-1].window if done else None, target)
            residual, taken = attempt.residual, abs(end - now)
            is_stuck = residual > missed / 2
            if residual <= target or (is_stuck and residual < _NEAR_ROUND_OFF):
                self._accept(attempt, done, end)
                self.length = self.length if len(done) > 1 else taken
                length = max(length, taken * (1 if missed < inf else _growth(residual, target)))
                now, stops, missed = end, stops[end == stops[0] :], inf
            elif is_stuck and not self.is_ode:  # shorter windows do not help, so space is what is unresolved
                ansatz = attempt.window.ansatz
                if 2 * self.width * ansatz.count > _WIDEST:
                    return []
                self.width, missed = 2 * self.width, inf
                self.ranges = RangeSearch(ansatz, self.options, self.monitor.goal).grown(attempt.layer, self.width)
            elif taken < max(_SHORTEST_ULPS * ulp(now), _SHORTEST_SHARE * self.time.length):
                if self.monitor.best < inf:
                    return []
                raise SolveError(_impasse(done, now))
            else:
                length, missed = taken / (2 if residual < _HOPELESS else _DEEP_CUT), residual
        return done

    def _accept(self, attempt: _Attempt, done: list[_Attempt], end: float) -> None:
        done.append(attempt)
        self.monitor.loss.append(attempt.layer.fit.loss[-1])
        self.monitor.dw.append(attempt.layer.fit.dw[-1])
        self.monitor.goal.report(f"time {end:.4g}")

    def _attempt(self, now: float, end: float, earlier: Window | None, target: float) -> _Attempt:
        intervals = [(a.lo, a.hi) for a in self.problem.axes]
        intervals[self.evolution.time] = min(now, end), max(now, end)
        handover = Handover(earlier, *self.evolution, at_break=now in self.time.breaks) if earlier else None
        exact = self.options.constraints == "exact"
        ansatz = Ansatz(part(self.problem, intervals), exact, True, self.device, handover)
        search = RangeSearch(ansatz, self.options, self.monitor.goal)
        if self.ranges is None:
            self.ranges = np.full(search.dimension, (_ODE_RANGE if self.is_ode else 1) * search.natural(self.width))
        layer = search.best_layer(self.width, self.ranges, None, inf if self.is_ode else target)
        model, self.ranges = layer.fit.model, layer.ranges
        sizes = np.abs(ansatz.fields(model)(sample(ansatz.problem.axes, _SIZE_POINTS))).max(axis=0)
        change = np.max(ansatz.sizes / np.where(sizes > 0, sizes, ansatz.sizes))
        residual = float(np.nan_to_num(layer.residual * max(change, _LEAST_CHANGE), nan=inf))
        if self.is_ode and residual <= target and amplification(layer.collocation, model, layer.fit.ridge) > _MOST_GAIN:
            residual = inf
        return _Attempt(Window(ansatz, model), layer, sizes, residual)

    def _checkpoint(self, attempts: Sequence[_Attempt]) -> Checkpoint:
        time, count = self.evolution.time, len(attempts)
        windows = [attempt.window for attempt in attempts[:: self.evolution.direction]]
        edges = [window.ansatz.problem.axes[time].hi for window in windows[:-1]]

        def evaluate(points: Array) -> Array:
            owners = np.searchsorted(edges, points[:, time], side="right")
            values = np.empty((len(points), len(self.problem.unknowns)))
            for i in np.unique(owners):
                values[owners == i] = windows[i].ansatz.fields(windows[i].model)(points[owners == i])
            return values

        notes = attempts[0].window.ansatz.notes
        if count > 1:
            notes.append(f"Marched over {count} windows; each later one takes its start by penalty.")
        sizes = np.max([attempt.sizes for attempt in attempts], axis=0)
        return Checkpoint(
            evaluate,
            max(attempt.residual for attempt in attempts),
            np.where(sizes > 0, sizes, 1.0),
            lambda: 1.0,  # growth from window to window shows in the difference between marches
            sum(len(window.model.theta) for window in windows),
            SCHEME,
            f"{count}*" * (count > 1) + f"{self.width} {self.options.activation_or('sin')}",
            notes,
        )


def _growth(residual: float, target: float) -> float:
    return next((factor for margin, factor in (_VERY_EASY, _EASY) if residual < target / margin), 1.0)


def _impasse(done: Sequence[_Attempt], now: float) -> str:
    if done and done[-1].sizes.max() > _BLOWN_UP * done[0].sizes.max():
        return f"The solution grows without bound toward time {now:.6g}. End the interval before that."
    return f"No window gets past time {now:.6g}: the equation or its data are singular or not finite there."

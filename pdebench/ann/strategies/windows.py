"""Marching over windows of time. Over a long interval, one network can have a tiny loss and a wrong solution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdebench.ann.fitting.ridge import amplification
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.cells import part
from pdebench.ann.strategies.monitor import ROUND_OFF, Checkpoint, Monitor
from pdebench.ann.strategies.widening import LayerFit, Widening
from pdebench.errors import SolveError
from pdebench.geometry.box import sample
from pdebench.problem.pieces import cuts
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

_WIDEST = 1000
_STEADY_GROWTH = 300.0  # of an error within one window, past which the residual says little


@dataclass(frozen=True)
class _Window:
    ansatz: Ansatz
    model: Model


class TimeWindows:
    def __init__(self, whole: Ansatz, options: AnnOptions, monitor: Monitor, axis: int, side: int) -> None:
        self.whole, self.options, self.monitor, self.axis, self.side = whole, options, monitor, axis, side
        self.is_ode = len(whole.problem.axes) == 1
        widening = Widening(whole, options, monitor.goal)
        self.width = 22 if self.is_ode else 4 * widening.first_width()
        self.ranges = np.full(widening.dimension, (0.5 if self.is_ode else 1) * widening.natural(self.width))
        self.length = whole.problem.axes[axis].length / (1 if self.is_ode else 4)  # of the first window

    def rungs(self) -> Iterator[Rung]:
        """Each march meets a smaller residual in every window than the one before."""
        target = 1e-4
        while target > ROUND_OFF / 3 and (marched := self._march(target)):
            windows, worst = marched
            yield from self.monitor.offer(self._checkpoint(windows, worst), always=self.is_ode)
            target = max(min(target, worst) / (300 if self.is_ode else 20), ROUND_OFF if target > ROUND_OFF else 0)

    def _march(self, target: float) -> tuple[list[_Window], float] | None:
        problem, sign = self.whole.problem, -1 if self.side else 1
        now, *stops = cuts(problem, self.axis)[::sign]
        windows: list[_Window] = []
        length, worst, missed = self.length, 0.0, np.inf
        while stops:
            self.monitor.goal.check_time()
            end = stops[0] if abs(stops[0] - now) < 1.2 * length else now + sign * length
            window, layer, residual = self._attempt(now, end, windows[-1] if windows else None, target)
            length = abs(end - now)
            stuck = residual > missed / 2
            if residual <= target or (stuck and residual < 100 * ROUND_OFF):
                self.length = self.length if windows else length
                windows.append(window)
                self.monitor.loss.append(layer.fit.loss[-1])
                self.monitor.dw.append(layer.fit.dw[-1])
                self.monitor.goal.report(f"time {end:.4g}")
                now, stops = end, stops[end == stops[0] :]
                length *= (
                    1 if missed < np.inf else 2 if residual < target / 1e3 else 1.3 if residual < target / 10 else 1
                )
                worst, missed = max(worst, residual), np.inf
            elif stuck and not self.is_ode:  # shorter windows do not help, so space is what is unresolved
                if 2 * self.width * window.ansatz.count > _WIDEST:
                    return None
                self.width, missed = 2 * self.width, np.inf
                self.ranges = Widening(window.ansatz, self.options, self.monitor.goal).grown(layer, self.width)
            elif length < 1e-9 * problem.axes[self.axis].length:
                if self.monitor.best < np.inf:
                    return None
                raise SolveError(
                    f"No window gets past time {now:.6g}: the solution may blow up there. Check the signs."
                )
            else:
                length, missed = length / 2, residual
        return windows, worst

    def _attempt(
        self, now: float, end: float, before: _Window | None, target: float
    ) -> tuple[_Window, LayerFit, float]:
        """A window's fit, and its residual relative to the solution there."""
        whole = self.whole
        intervals = [(a.lo, a.hi) for a in whole.problem.axes]
        intervals[self.axis] = min(now, end), max(now, end)
        ansatz = Ansatz(part(whole.problem, intervals), whole.exact, True, whole.device)
        if before:
            ansatz.continue_from(partial(before.ansatz.derivatives, before.model), self.axis, self.side)
        widening = Widening(ansatz, self.options, self.monitor.goal)
        layer = widening.layer(self.width, self.ranges, None, np.inf if self.is_ode else target)
        model, self.ranges = layer.fit.model, layer.ranges
        size = np.abs(ansatz.fields(model)(sample(ansatz.problem.axes, 32))).max()
        residual = layer.residual * max(ansatz.sizes.max() / size, 1e-2) if size else layer.residual
        if residual <= target and amplification(layer.collocation, model, layer.fit.ridge) > _STEADY_GROWTH:
            residual = np.inf if self.is_ode else residual
        return _Window(ansatz, model), layer, float(np.nan_to_num(residual, nan=np.inf))

    def _checkpoint(self, windows: Sequence[_Window], worst: float) -> Checkpoint:
        ordered = windows[::-1] if self.side else windows
        edges = [window.ansatz.problem.axes[self.axis].hi for window in ordered[:-1]]

        def evaluate(points: Array) -> Array:
            owner = np.searchsorted(edges, points[:, self.axis], side="right")
            order = np.argsort(owner, kind="stable")
            values = np.empty((len(points), len(self.whole.values)))
            for window, members in zip(ordered, np.split(order, np.bincount(owner).cumsum()), strict=False):
                values[members] = window.ansatz.fields(window.model)(points[members])
            return values

        notes = [*windows[0].ansatz.notes]
        if len(windows) > 1:
            notes.append(f"Marched over {len(windows)} windows; each later one takes its start by penalty.")
        return Checkpoint(
            evaluate,
            worst,
            float(np.abs(evaluate(sample(self.whole.problem.axes, 64))).max()),
            lambda: 1.0,  # growth from window to window shows in the difference between marches
            sum(len(window.model.theta) for window in windows),
            "elm (output layer only)",
            f"{len(windows)}*" * (len(windows) > 1) + f"{self.width} {self.options.activation_or('sin')}",
            notes,
        )

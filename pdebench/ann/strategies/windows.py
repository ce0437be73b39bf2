"""ODEs over windows of time. Over a long interval, one network can have a tiny loss and a wrong solution."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from math import inf, ulp

import numpy as np
import torch

from pdebench.ann.fitting.elm import Fit
from pdebench.ann.fitting.ridge import amplification
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.cells import part
from pdebench.ann.strategies.monitor import ROUND_OFF, Checkpoint, Monitor
from pdebench.ann.strategies.ranges import RangeSearch
from pdebench.ann.strategies.widening import SCHEME
from pdebench.errors import SolveError
from pdebench.forms.combining import pieces_along
from pdebench.geometry.box import Face, Seam, faces, sample
from pdebench.problem.model import Constraint, Evolution, Problem
from pdebench.problem.pieces import cuts
from pdebench.problem.structure import matching
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung
from pdebench.symbolic.calculus import variables_in
from pdebench.symbolic.expression import Expr, const, coord, field, fields_in
from pdebench.symbolic.program import Array, evaluate

_WIDTH, _RANGE = 22, 0.5  # units, and their share of the natural range: one period to round-off
_FIRST_TARGET = 1e-4  # for each window's residual, relative to the solution there
_TIGHTENING = 300  # from march to march: far enough for their difference to measure the coarser one's error
_NEAR_ROUND_OFF = 100 * ROUND_OFF
_HARMLESS_GAIN = 300.0  # of an error within one window: a wiggly residual is smoothed about as much
_MOST_GAIN = 1e5  # a mode that grows more may outrun what the units can show
_LEAST_CHANGE = 1e-2  # of the solution: a window over which less happens is held to the same residual
_EXTINCT = 1e-60  # of an unknown's peak: a decay is followed this far, in case growth comes after it
_SIZE_POINTS = 32

_STRETCH = 1.2  # a window takes in a stop this near, rather than leave a sliver
_EASY, _VERY_EASY = (10, 1.3), (1e3, 2.0)  # a residual so far below the target lengthens the next window so much
_HOPELESS = 1e-2  # a residual at which the window is far too long, and is cut by ...
_DEEP_CUT = 4
_SHORTEST_ULPS = 1e5  # of the time: a window's points are then rounded by 1e-5 of its length
_SHORTEST_SHARE = 1e-30  # of the whole interval, for windows that start at time 0
_BLOWN_UP = 1e3  # times the size in the first window


@dataclass(frozen=True)
class _Window:
    ansatz: Ansatz
    fit: Fit
    sizes: Array  # max|u| of each unknown
    residual: float  # relative to them


class TimeWindows:
    def __init__(self, options: AnnOptions, monitor: Monitor, device: torch.device, evolution: Evolution) -> None:
        self.options, self.monitor, self.device, self.evolution = options, monitor, device, evolution
        self.problem, self.time = monitor.problem, monitor.problem.axes[evolution.time]
        self.first_length = self.time.length
        self.has_flux = any(v.op == "flux" for e in self.problem.equations for v in variables_in(e.residual))

    def rungs(self) -> Generator[Rung, None, str]:
        """Each march meets a smaller residual in every window than the one before."""
        target = _FIRST_TARGET
        while windows := self._march(target):
            checkpoint = self._checkpoint(windows)
            yield from self.monitor.offer(checkpoint, always=True)
            if target <= ROUND_OFF:
                break
            target = max(min(target, checkpoint.residual) / _TIGHTENING, ROUND_OFF)
        return "Shorter windows no longer lower the residual. Raise 'tol'."

    def _march(self, target: float) -> list[_Window]:
        """Empty if the target cannot be met."""
        direction = self.evolution.direction
        now, *stops = cuts(self.problem, self.evolution.time)[::direction]
        done: list[_Window] = []
        length, missed = self.first_length, inf  # the residual of the last attempt, if that failed
        peaks = np.zeros(len(self.problem.unknowns))
        while stops:
            end = stops[0] if abs(stops[0] - now) < _STRETCH * length else now + direction * length
            window = self._fitted(self._between(now, end, done[-1] if done else None), not done, target, peaks)
            residual, taken = window.residual, abs(end - now)
            is_at_round_off = missed / 2 < residual < _NEAR_ROUND_OFF
            if residual <= target or is_at_round_off:
                self.first_length = self.first_length if done else taken
                done.append(window)
                self._record(window, end)
                growth = _DEEP_CUT if is_at_round_off else 1 if missed < inf else _growth(residual, target)
                length, peaks = max(length, taken * growth), np.maximum(peaks, window.sizes)
                now, stops, missed = end, stops[end == stops[0] :], inf
            elif taken > max(_SHORTEST_ULPS * ulp(now), _SHORTEST_SHARE * self.time.length):
                length, missed = taken / (2 if residual < _HOPELESS else _DEEP_CUT), residual
            elif self.monitor.best < inf:
                return []
            else:
                raise SolveError(_impasse(done, now))
        return done

    def _record(self, window: _Window, end: float) -> None:
        self.monitor.loss.append(window.fit.loss[-1])
        self.monitor.dw.append(window.fit.dw[-1])
        self.monitor.goal.report(f"time {end:.4g}")

    def _between(self, now: float, end: float, earlier: _Window | None) -> Problem:
        """The problem on one window. Its initial conditions, and its guess, are what the earlier one ended with."""
        problem = part(self.problem, [(min(now, end), max(now, end))])
        if earlier is None:
            return problem
        start, point = faces(problem.axes, self.evolution.time)[self.evolution.backward], np.array([[now]])
        old, new = (self._continuous(p, start) for p in (earlier.ansatz.problem, problem))
        variables = fields_in(*earlier.ansatz.values, *old)
        state = dict(zip(variables, earlier.ansatz.derivatives(earlier.fit.model, variables, point), strict=True))
        given = zip(new, evaluate(old, point, state)[0], strict=True)
        conditions = tuple(Constraint(start.trace(quantity) - value, start) for quantity, value in given)
        return replace(problem, conditions=conditions, guess=tuple(const(state[u][0]) for u in earlier.ansatz.values))

    def _continuous(self, problem: Problem, face: Face) -> list[Expr]:
        """The unknowns' derivatives below the highest; but m u' and not u' where the m of (m u')' may jump."""
        time, unknowns = self.evolution.time, range(len(problem.unknowns))
        if self.has_flux and face.position in self.time.breaks:
            return [c.residual for m in unknowns for c in matching(problem, m, time, Seam(face, face))]
        return [field(m, [k]) for m in unknowns for k in range(self.problem.orders[m][time])]

    def _fitted(self, problem: Problem, is_first: bool, target: float, peaks: Array) -> _Window:
        # A later start is held by penalty. Held exactly, its small error would set off the stiff modes each time.
        exact = self.options.constraints == "exact" and is_first
        ansatz = Ansatz(problem, exact, True, self.device)
        search = RangeSearch(ansatz, self.options, self.monitor.goal)
        layer = search.best_layer(_WIDTH, np.array([_RANGE * search.natural(_WIDTH)]), None, inf)
        fit = layer.fit
        sizes = np.abs(ansatz.fields(fit.model)(sample(problem.axes, _SIZE_POINTS))).max(axis=0)
        scales = np.maximum(sizes, _EXTINCT * peaks)
        change = float(np.max(np.maximum(ansatz.sizes, _LEAST_CHANGE * sizes) / np.where(scales, scales, ansatz.sizes)))
        if layer.residual < _NEAR_ROUND_OFF:  # an unknown may be smaller than the noise of those that drive it
            change = min(change, 1.0)
        residual = float(np.nan_to_num(layer.residual * change, nan=inf))
        if residual <= target:
            gain = amplification(layer.collocation, fit.model, fit.ridge)
            if gain > _MOST_GAIN or (gain > _HARMLESS_GAIN and gain * residual > target):
                residual = inf
        return _Window(ansatz, fit, sizes, residual)

    def _checkpoint(self, windows: Sequence[_Window]) -> Checkpoint:
        time, count = self.evolution.time, len(windows)
        ordered = windows[:: self.evolution.direction]
        edges = [window.ansatz.problem.axes[time].hi for window in ordered[:-1]]
        fields = pieces_along(coord(time), edges, [window.ansatz.fields(window.fit.model) for window in ordered])
        notes = windows[0].ansatz.notes
        if count > 1:
            notes.append(f"Marched over {count} windows; each later one takes its start by penalty.")
        sizes = np.max([window.sizes for window in windows], axis=0)
        return Checkpoint(
            fields,
            max(window.residual for window in windows),
            np.where(sizes > 0, sizes, 1.0),
            lambda: 1.0,  # growth from window to window shows in the difference between marches
            sum(len(window.fit.model.theta) for window in windows),
            SCHEME,
            f"{count}*" * (count > 1) + f"{_WIDTH} {self.options.activation_or('sin')}",
            notes,
        )


def _growth(residual: float, target: float) -> float:
    return next((factor for margin, factor in (_VERY_EASY, _EASY) if residual < target / margin), 1.0)


def _impasse(done: Sequence[_Window], now: float) -> str:
    if done and done[-1].sizes.max() > _BLOWN_UP * done[0].sizes.max():
        return f"The solution grows without bound toward time {now:.6g}. End the interval before that."
    return f"No window gets past time {now:.6g}: the equation or its data are singular or not finite there."

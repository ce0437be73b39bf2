"""Marches that are held to a time, for solutions that no march could resolve within the limit.

Each has more units than the last, and the final one as many as the time that is left allows. None adds units on the
way, and one that falls behind sheds some, so each reaches the end.
"""

from collections.abc import Iterator
from math import inf, log, prod

import numpy as np

from pdebench.ann.marching.accuracy import Accuracy
from pdebench.ann.marching.pace import Pace
from pdebench.ann.marching.run import MOST_UNITS, Run
from pdebench.ann.marching.spacing import Spacing
from pdebench.ann.marching.split import Split, can_split
from pdebench.errors import SolveError
from pdebench.numerics.marching import March, Stepper
from pdebench.numerics.tensors import along
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_FIRST_CELLS = {1: 64, 2: 32, 3: 8}  # along each axis, by their number: a step then costs little more than its calls
_LEAST_CELLS = 4
_FINE = 0.75  # the fineness from which a mode's share of the solution stands for the error in space
_STEP_SHARE = 0.1  # of the last march's error in space: what a step may add
_LOOSEST, _TIGHTEST = 1e-3, 1e-7  # the same as a share of the range; the second is single precision's round-off
_MINOR = 0.1  # of the worst axis's error: an axis with less gets no more units

_GROWTH, _MOST_GROWTH, _LEAST_GROWTH = 2.0, 2.6, 1.15  # of the cells: as a rule, for the last march, and to be worth it
_AIM, _DEADLINE = 0.75, 0.93  # of the seconds that are left: what the last march is sized for, and what any may take
_FIRST_DEADLINE = 0.35  # the first is only to make sure of an answer
_TRIAL = 0.15  # of its seconds, after which a march's pace is believed
_HISTORY_SHARE = 0.4  # of the memory
_BREAKDOWNS = 2  # marches that may break down for want of units, before the problem itself is blamed

# The cost grows as a power of the cells along an axis. It rises from march to march, as calls give way to products.
_FIRST_POWER, _RISE = 1.5, 0.75
_BESIDE_WEIGHTS = 1.5  # what it reaches, less the number of axes: 1 for the steps, and the rest for the products


class PacedRun(Run):
    def __init__(
        self, problem: Problem, form: FirstOrder, goal: Goal, cells: Array, share: float, before: Pace | None
    ) -> None:
        """`share` of a range is the error allowed in a step. `before` tells which times cost most."""
        accuracy = Accuracy(form, len(problem.unknowns), problem.axes[form.time].length, goal, share)
        super().__init__(problem, form, accuracy, goal)
        self.cells, self.before, self.pace = cells, before, Pace(goal)
        self.allowance = (_DEADLINE if before else _FIRST_DEADLINE) * goal.remaining()
        self._resized = 0.0, 0.0  # the share of the duration and the seconds, when the layers last changed
        self._squares = np.zeros(len(cells))  # of each axis's error, integrated over the shares

    def complete(self) -> None:
        for _ in self.pace.timed(self.march(self._spacings())):
            pass

    @property
    def errors(self) -> Array:
        """By axis: the root mean square of the finest modes over space and time, as a share of the range."""
        return np.sqrt(self._squares)

    def _spacings(self) -> list[Spacing]:
        space = [d for d in range(len(self.problem.axes)) if d != self.form.time]
        return [Spacing.with_cells(self.problem, d, round(n)) for d, n in zip(space, self.cells, strict=True)]

    def _stepper(self) -> Stepper:
        return Split(self.dynamics) if can_split(self.system) else super()._stepper()

    def _tolerance(self, states: Array) -> Array:
        return np.repeat(self.accuracy.allowed(), prod(self.system.shape[1:]))

    def _advance(self, march: March) -> None:
        if (cells := self._affordable()) is not None:
            self.cells, self._resized = cells, (self.pace.shares[-1], self.pace.seconds)
            self._move(march, self._spacings(), march.t, march.y)
        panel = self._panel(march)
        self.accuracy.observe(self.system.at_edges(panel.values[-1]))
        self._keep(panel)
        self._squares += self._finest(panel.values[-1]) * abs(panel.end - panel.start) / self.time.length

    def _finest(self, y: Array) -> Array:
        """By axis, the mean square of those modes."""
        system, squares = self.system, np.zeros(len(self.layers))
        for i, size in enumerate(self.accuracy.ranges()[: len(self.problem.unknowns)]):
            for k, basis in enumerate(system.bases[i]):
                weights = y.reshape(system.shape)[i]
                rough = (weights - along(basis.lift, weights, k)) * system.free[i]
                fine = np.compress(basis.fineness > _FINE, rough, axis=k)
                squares[k] = max(squares[k], (fine**2).sum() / system.volume / size**2)
        return squares

    def _affordable(self) -> Array | None:
        """Fewer cells, if the march would not end in time with these."""
        (start, started), share, seconds = self._resized, self.pace.shares[-1], self.pace.seconds
        left = self.allowance - seconds
        if seconds - started < _TRIAL * (self.allowance - started) or left <= 0 or self.cells.max() <= _LEAST_CELLS:
            return None
        needed = self.pace.left_if_quickening()
        if self.before:
            then, now, end = map(self.before.seconds_at, (start, share, 1.0))
            needed = (seconds - started) * (end - now) / (now - then) if now > then else inf
        if needed < left:
            return None
        factor = np.clip(
            (_AIM * left / needed) ** (1 / (len(self.cells) + _BESIDE_WEIGHTS)), 1 / _GROWTH, 1 / _LEAST_GROWTH
        )
        return np.asarray(np.maximum(self.cells * factor, _LEAST_CELLS))


def paced_runs(problem: Problem, form: FirstOrder, goal: Goal) -> Iterator[PacedRun]:
    """Ever better ones. Ends when no finer one fits the time or the memory, or would gain."""
    axes, breakdowns = len(problem.axes) - 1, 0
    cells, share, last = np.full(axes, float(_FIRST_CELLS[axes])), _LOOSEST, None
    while breakdowns < _BREAKDOWNS:
        run = PacedRun(problem, form, goal, cells, share, last.pace if last else None)
        try:
            run.complete()
        except SolveError:
            cells, breakdowns = _GROWTH * cells, breakdowns + 1
            continue
        if last and run.cells.prod() <= last.cells.prod() and run.errors.max() > last.errors.max():
            return  # it has shed all that it was given
        yield run
        growth, errors = _growth(run, last), run.errors
        if growth < _LEAST_GROWTH or errors.max() < _TIGHTEST:
            return
        cells = run.cells * np.where(errors < _MINOR * errors.max(), 1, growth)
        share, last = float(np.clip(_STEP_SHARE * errors.max(), _TIGHTEST, share)), run


def _growth(run: PacedRun, last: PacedRun | None) -> float:
    """Of the cells. Two more marches are planned for as long as the second would still be much the finer."""
    goal, axes, power = run.goal, len(run.cells), _FIRST_POWER
    if last and (grown := (run.cells / last.cells).max()) > 1:
        seen = log(run.pace.seconds / last.pace.seconds, grown)
        power = min(max(seen + _RISE, power), axes + _BESIDE_WEIGHTS)
    by_time = (_AIM * max(goal.remaining(), 0) / run.pace.seconds) ** (1 / power)
    by_memory = (_HISTORY_SHARE * goal.memory / run.trajectory.history.nbytes) ** (1 / (axes + 1))
    most = min(by_time, by_memory, MOST_UNITS / _LEAST_GROWTH / max(layer.width for layer in run.layers))
    return float(most if most < _MOST_GROWTH else min(_GROWTH, most / _GROWTH))

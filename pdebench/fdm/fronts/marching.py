"""One grid from the start to the end: the length of each step, and its parts in turn."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.fronts.cells import Cells
from pdebench.fdm.fronts.diffusion import MOST_STAGES, Diffusion
from pdebench.fdm.fronts.history import History
from pdebench.fdm.fronts.state import State, States
from pdebench.fdm.fronts.transport import HamiltonJacobi, Transport
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import ZERO
from pdebench.symbolic.program import Array

_COURANT = 0.7  # cells that the fastest wave crosses in a step. Up to 1, the first-order flux keeps every bound.
_REACTION = 0.5  # of the sources' shortest time scale
_RESOLVED = 10  # cells that a wave must cross in that time
_OVERRUN = 1.5  # a step is redone if, by the state that it reached, it was longer than allowed by this factor
_LEAST_STEPS = 0.25  # for each cell along an axis: data that change in time are followed ever more closely too
_DIFFUSED = 0.2  # of its range: the most that diffusion changes an unknown in a step, so a front keeps its shape
_GROWTH = 1.5  # from one step to the next
_INSIDE = 1e-9  # of a step: at a breakpoint, data are taken this far inside it
_SHORTEST = 1e-13  # of the duration: a step that must be shorter meets a singularity
_DISTINCT = 1e-11  # of the duration, between two times at which the data change


class _Pace(NamedTuple):
    """What limits the step from a state."""

    speeds: Array
    convection: float  # cells crossed in unit time
    reaction: float
    stiffness: float

    @property
    def rate(self) -> float:
        """One over the longest stable step."""
        return max(self.convection / _COURANT, self.reaction / _REACTION, 2 * self.stiffness / MOST_STAGES**2)


class FrontStepper:
    def __init__(self, cells: Cells, outputs: int, goal: Goal) -> None:
        self.cells, self.system, self.goal = cells, cells.system, goal
        self.states, self.history = States(cells), History(cells, outputs, goal)
        system = self.system
        self.transport = (Transport if system.hamiltonian is None else HamiltonJacobi)(self.states)
        self.transports = system.convects or any(source is not ZERO for source in system.sources)
        self.diffusion = Diffusion(self.states, goal) if system.diffuses else None
        self.duration = system.start.coordinate.length
        self.steps = 0
        self.is_stiff = False  # sources may have held a front back

    def run(self) -> History:
        state = self.states.initial()
        self._keep(state, 0.0)
        for elapsed, stop, longest in self._stretches():
            state = self._march(state, elapsed, stop, longest)
        return self.history

    def _stretches(self) -> Iterator[tuple[float, float, float]]:
        """The times between which the data do not switch, with the longest step that misses nothing in them."""
        start, time = self.system.start, self.system.time
        narrow = [feature for feature in self.system.problem.features if np.isfinite(feature.spacing[time])]
        spans = np.array([[feature.lo[time], feature.hi[time]] for feature in narrow]).reshape(-1, 2)
        spans, spacings = np.sort(np.abs(spans - start.position)), np.array([f.spacing[time] for f in narrow])
        stops = np.concatenate([np.abs(np.array(start.coordinate.breaks) - start.position), spans.ravel()])
        stops = np.unique(stops[stops < (1 - _DISTINCT) * self.duration])
        stops = stops[np.diff(stops, prepend=0.0) > _DISTINCT * self.duration]
        usual = self.duration / (_LEAST_STEPS * max(self.cells.counts))
        for elapsed, stop in pairwise([0.0, *stops.tolist(), self.duration]):
            within = (spans[:, 0] < (elapsed + stop) / 2) & ((elapsed + stop) / 2 < spans[:, 1])
            yield elapsed, stop, float(spacings[within].min(initial=usual))

    def _march(self, state: State, elapsed: float, stop: float, longest: float) -> State:
        pace = self._pace(state, elapsed + _INSIDE * longest)
        wanted = 2 / pace.stiffness if pace.stiffness else longest  # a jump diffuses fastest at first
        while elapsed < stop:
            dt = min(wanted, longest, 1 / pace.rate if pace.rate else np.inf)
            if not dt > _SHORTEST * self.duration:
                raise SolveError(
                    f"The solution blows up at {self.system.start.coordinate.name} = {self.system.clock(elapsed):.6g}, "
                    "or reaches a state for which the equations are not defined."
                )
            dt = (stop - elapsed) / np.ceil((stop - elapsed) / dt)
            reached = stop if dt >= stop - elapsed else elapsed + dt
            times = elapsed + _INSIDE * dt, reached - _INSIDE * dt
            following, diffused = self._step(state, times, pace)
            after = self._pace(following, times[1])
            overrun = max(dt * after.rate, diffused / _DIFFUSED, _stiffening(pace, after, dt))
            if not (overrun <= _OVERRUN and np.isfinite(following.unknowns[self.cells.inner].sum())):
                wanted = dt / 2
                self.goal.check_time()
                continue
            self.is_stiff |= self._may_pin(pace)
            state, pace, elapsed, self.steps = following, after, reached, self.steps + 1
            wanted = dt * min(_GROWTH, _DIFFUSED / diffused if diffused else np.inf)
            if elapsed == stop or self.history.is_due(state.unknowns):
                self._keep(state, elapsed)
            self.goal.check_time()
        return state

    def _may_pin(self, pace: _Pace) -> bool:
        """A fast nonlinear source drives the states in a smeared jump to its equilibria, and so moves it wrongly.

        Grids then agree by chance (LeVeque and Yee). Diffusion gives the front a width of its own.
        """
        is_fast = pace.reaction * self.duration > _RESOLVED and self.system.reaction_rate.has_field
        return is_fast and pace.convection > 0 and _RESOLVED * pace.reaction > pace.convection + pace.stiffness

    def _step(self, state: State, times: tuple[float, float], pace: _Pace) -> tuple[State, float]:
        """The next state, and the largest share of its range by which diffusion changed an unknown.

        Transport and diffusion take turns at going first, which makes two steps one of Strang's splitting.
        """
        if self.diffusion is None:
            return self.transport.step(state, times, pace.speeds), 0.0
        leads = self.steps % 2 == 0
        before = self.transport.step(state, times, pace.speeds) if self.transports and leads else state
        after = self.diffusion.step(before, times, pace.stiffness)
        old, new = (each.unknowns[self.cells.inner].reshape(len(state.unknowns), -1) for each in (before, after))
        diffused = np.abs(new - old).max(axis=1) / np.maximum(self.system.scales, np.ptp(old, axis=1))
        if self.transports and not leads:
            after = self.transport.step(after, times, pace.speeds)
        return after, float(diffused.max())

    def _pace(self, state: State, elapsed: float) -> _Pace:
        speeds, reaction = self.transport.speeds(state, elapsed)
        stiffness = self.diffusion.stiffness(state, elapsed) if self.diffusion else 0.0
        return _Pace(speeds, float((speeds / self.cells.widths).sum()), reaction, stiffness)

    def _keep(self, state: State, elapsed: float) -> None:
        self.states.boundary.close(state.unknowns, elapsed)
        self.history.keep(state.unknowns, elapsed)


def _stiffening(before: _Pace, after: _Pace, dt: float) -> float:
    """By what factor the stiffness outgrew the stages that were chosen for it. Two stages are stable up to 2/dt."""
    return after.stiffness / max(before.stiffness, 2 / dt)

"""One march on one uniform grid."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.control import Control
from pdebench.fdm.time.marching import Unresolved
from pdebench.fdm.time.trajectory import Trajectory
from pdebench.fdm.uniform.ghosts import Wall, with_ghosts
from pdebench.fdm.uniform.instructions import Instructions
from pdebench.fdm.uniform.kernels import REACH
from pdebench.fdm.uniform.recording import WIDTH, Recorder
from pdebench.fdm.uniform.steps import Steps
from pdebench.geometry.coordinates import switch_gap
from pdebench.problem.pieces import cuts
from pdebench.symbolic.program import Array

SINGLE = 1e-4
"""Of the values' size: where so much error is allowed, steps are in single precision, which is twice as fast."""

_LOOK = 8  # steps between two looks at the solution
_LINES = 4  # every such line of the grid is looked at
_STEP_SHARE = 0.5  # of the allowed error, for each step's estimate, which is of a lower order than the step
_FIRST_STEP, _SHORTEST = 1e-4, 1e-13  # of the duration, and of what is left of a span
_GROWTH, _SHRINK = 1.25, 0.3  # the most from one attempt to the next. Uneven steps would interpolate badly.
_REJECTED = 2.0  # times the error that is aimed at
_PRESENT, _PAST = -0.12, 0.08  # powers of the last two errors: a PI control does not rock at the limit of stability
_SETTLED = 0.05  # of the most steps, after which the present one tells how many there will be
_HOPELESS = 4  # times the most steps, at that length


class March:
    def __init__(self, mesh: Mesh, code: Instructions, walls: Sequence[Wall], control: Control, most: float) -> None:
        """It is given up, with `Unresolved`, as soon as it promises to take over `most` steps."""
        self.mesh, self.control, self.most = mesh, control, most
        self.form, self.goal, self.time = control.form, control.goal, mesh.problem.axes[control.form.time]
        self.clock, self.trajectory = Clock(self.form.time, 0), Trajectory(self.form.time)
        u = np.nan_to_num(mesh.tabulate(self.form.initial), posinf=0, neginf=0)
        control.observe(u[None])
        self.steps = Steps(mesh, code, walls, self.clock, u, self._is_loose())
        self.count = 0  # of the steps
        self.started = 0.0  # seconds after the first of them, which loads or compiles the loops
        self.roughness = np.zeros(2)  # by axis: the worst so far, as a share of the range
        self.mean_squares = np.zeros(len(u))  # by unknown: of what the trajectory leaves out
        self._h, self._excess = _FIRST_STEP * self.time.length, 1.0

    def _is_loose(self) -> bool:
        """Never for a march that could meet the goal: single precision may lose a seed that grows."""
        control = self.control
        hides_round_off = (control.allowed() > SINGLE * control.bounds.magnitudes).all()
        return bool(hides_round_off and control.share > max(SINGLE, control.wanted()))

    def run(self) -> None:
        stops = cuts(self.mesh.problem, self.form.time, clashes=False)[:: -1 if self.form.backward else 1]
        for start, end in pairwise(stops):
            self.clock.enter(start, end, switch_gap(self.time.lo, self.time.hi))
            self.trajectory.history.restart()
            self._span(start, end, with_ghosts(self.mesh))

    def _span(self, t: float, end: float, stored: Mesh) -> None:
        steps, longest = self.steps, abs(end - t) / WIDTH
        steps.start(t)
        allowed = self._look(t)
        recorder = Recorder(self.trajectory, stored, t, steps.with_ghosts, allowed)
        while t != end:
            self._h = min(self._h, longest)
            t = self._step(t, end, _STEP_SHARE * allowed)
            self.count, self.started = self.count + 1, self.started or self.goal.elapsed()
            if not self.count % _LOOK:
                allowed = self._look(t)
            recorder.add(t, steps.with_ghosts, allowed, t == end)
        self.mean_squares += recorder.squares / self.time.length

    def _step(self, t: float, end: float, allowed: Array) -> float:
        """Returns the time after it."""
        left = end - t
        while self._h > _SHORTEST * abs(left) and self.count < self.most:
            self.goal.check_time()
            h = left / np.ceil(abs(left) / self._h)  # which leaves no sliver
            excess = max(float((self.steps.attempt(t, h) / allowed).max()), 1e-8)
            if excess <= _REJECTED:
                self.steps.accept()
                self._h = abs(h) * min(_GROWTH, excess**_PRESENT * self._excess**_PAST)
                self._excess = excess
                is_settled = self.count > _SETTLED * self.most and self._h < _GROWTH * abs(h)
                if is_settled and abs(left / h) > _HOPELESS * self.most:
                    break
                return end if h == left else float(t + h)
            self._h = abs(h) * float(np.fmax(excess**-0.25, _SHRINK))
        raise Unresolved(f"Explicit steps are too short near {self.time.name} = {t:.6g}.")

    def _look(self, t: float) -> Array:
        """Returns the allowed errors, which follow the ranges."""
        u, control = self.steps.plane, self.control
        control.observe(u[None])
        self.steps.follow_speeds(t)
        for k, lines in enumerate((u[:, :, ::_LINES], u[:, ::_LINES].mT)):
            # The highest difference, scaled so that the shortest wave keeps its amplitude.
            highest = np.abs(np.diff(lines, 2 * REACH, axis=1)).max(axis=(1, 2)) / 4**REACH
            self.roughness[k] = max(self.roughness[k], (highest / control.ranges).max())
        self.goal.report(f"{self.mesh.shape} nodes, time {t:.4g}")
        self.trajectory.check_memory(self.goal.memory)
        return control.allowed()

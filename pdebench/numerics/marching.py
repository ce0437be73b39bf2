"""Adaptive marching of M y' = f(t, y), one polynomial panel at a time, for both back ends.

    march = March(Radau(system, stages), tolerance, t, y, first_step)
    while march.t != end:
        history.add(march.advance(end))

The panel's highest Legendre mode measures the error everywhere on it, not only at its end.
"""

from collections.abc import Callable
from math import inf
from typing import Any, Protocol

import numpy as np

from pdebench.errors import SolveError
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.symbolic.program import Array

Tolerance = Callable[[Any], Array]
"""From states on a panel, of shape (nodes, n), to the absolute error allowed in each component."""

_SAFETY = 0.5  # the share of the tolerance that the next step aims at
_MOST_GROWTH, _MOST_SHRINK = 6.0, 0.1  # of the step from one attempt to the next
_KEEP = 1.4  # a step that could grow by less stays as it is, and so do its factorisations
_STRETCH = 1.1  # of a last step, rather than leave a sliver
_RECOVERY = 1.25  # for each step, of the ceiling that a failed attempt has set
_SECOND_MODE = 0.03  # its weight beside the highest, which may vanish by symmetry
_SHORTEST = 32  # ulps of t, below which the nodes of a panel merge


class Breakdown(SolveError):
    """No step is short enough."""

    def __init__(self, time: float) -> None:
        super().__init__(f"No step is short enough to get past time {time:.6g}.")
        self.time = time


class Stepper(Protocol):
    name: str
    degree: int

    def attempt(self, t: float, y: Any, h: float, tolerance: Tolerance, before: Panel | None) -> Any:
        """The states at the Radau nodes of [t, t + h], or None if the step is too long to be computed."""

    def norm(self, changes: Any) -> float:
        """The size of some changes of the state, which have been divided by the tolerance."""


class Relative:
    """For ODEs: errors relative to each component itself, so that small values survive later growth.

    A component that is noise, or starts like √t, can never meet that. So each rejected attempt raises the floor under
    the tolerance, and each accepted one lowers it again.
    """

    _DEEPEST, _SHALLOWEST, _FACTOR = 1e-30, 1e-2, 300.0  # of the floor, as a share of a component's scale
    _ROUND_OFF = 2e-14  # of a value: the highest mode of a constant is not much smaller

    def __init__(self, share: float, scales: Array, ranges: Array | float = inf) -> None:
        """`scales` are rough sizes of the components. Known `ranges` tighten the control of small variations."""
        self.share, self.scales, self.ranges, self.depth = share, scales, ranges, self._DEEPEST

    def __call__(self, states: Any) -> Array:
        sizes = np.abs(states).max(axis=0)
        allowed = self.share * np.maximum(np.minimum(sizes, self.ranges), self.depth * self.scales)
        return np.asarray(np.maximum(allowed, self._ROUND_OFF * sizes))

    def adapt(self, accepted: bool) -> None:
        self.depth = min(max(self.depth * self._FACTOR ** (-1 if accepted else 1), self._DEEPEST), self._SHALLOWEST)


class March:
    """`stepper` and `y` may be replaced between steps, by `restart`."""

    def __init__(self, stepper: Stepper, tolerance: Tolerance, t: float, y: Any, step: float) -> None:
        self.stepper, self.tolerance, self.t, self.y, self.step = stepper, tolerance, t, y, abs(step)
        self.check: Callable[[], None] = lambda: None  # called before each attempt; it may raise to end the march
        self.keep = _KEEP
        self._before: Panel | None = None
        self._ceiling = inf

    def restart(self, t: float, y: Any, stepper: Stepper | None = None) -> None:
        self.t, self.y, self.stepper, self._before = t, y, stepper or self.stepper, None

    def advance(self, end: float, longest: float = inf) -> Panel:
        """One accepted panel toward `end`, which is reached exactly. Raises `Breakdown`."""
        stepper, left = self.stepper, end - self.t
        modes = radau_nodes(stepper.degree).modes[-2:] * [[_SECOND_MODE], [1]]
        while True:
            self.check()
            wanted = min(self.step, longest)
            h = left if abs(left) <= _STRETCH * wanted else float(np.copysign(wanted, left))
            if h != left and wanted < max(_SHORTEST * np.spacing(abs(self.t)), 1e-100 * abs(left)):
                raise Breakdown(self.t)
            states = stepper.attempt(self.t, self.y, h, self.tolerance, self._before)
            excess = np.nan if states is None else stepper.norm(modes @ (states - self.y) / self.tolerance(states))
            if isinstance(self.tolerance, Relative):
                self.tolerance.adapt(excess <= 1)
            if not np.isfinite(excess):
                self.step = self._ceiling = abs(h) / 2
                continue
            factor = min(max((_SAFETY / max(excess, 1e-30)) ** (1 / stepper.degree), _MOST_SHRINK), _MOST_GROWTH)
            if excess > 1:
                self.step = abs(h) * factor**2  # a rejection often means a kink, at which the order is lower
                continue
            self._ceiling *= _RECOVERY
            proposed = min(abs(h) * factor, self._ceiling)
            if h != left or proposed > self.step:
                self.step = abs(h) if 1 / _STRETCH < proposed / abs(h) < self.keep else proposed
            self._before = Panel(self.t, end if h == left else self.t + h, states, max(excess, 1e-9))
            self.t, self.y = self._before.end, states[-1]
            return self._before

"""Short steps as few polynomials in time. They are fitted afterwards, so no step is taken again for their sake."""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial import legendre

from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.time.trajectory import Trajectory
from pdebench.numerics import weights
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.symbolic.program import Array

WIDTH = 8
"""Successive states through which a polynomial gives the values between two of them."""

HELD = 32 + WIDTH
"""States at once: those of the next fit, and the last ones of the fit before."""

_SINGLE = 1e-6  # of the values' size: where so much error is allowed, they are kept in single precision
_DECADES = 25  # on either side of 1, within which an allowed error is well inside the range of that precision
_HIGHEST = 16  # degree of a panel, with which the cost of a value grows
_SLOW, _SLOW_SHARE = 6, 1e-3  # a panel whose modes from this degree on are so small is left for `History` to merge
_SAMPLED = 7  # every such node enters a mean
_UNMERGED = 1.0  # as a panel's excess


class Recorder:
    """For the steps on one mesh. `allowed` is the error of each unknown."""

    def __init__(self, trajectory: Trajectory, mesh: Mesh, t: float, u: Array, allowed: Array) -> None:
        is_loose = (allowed > _SINGLE * np.abs(u).reshape(len(u), -1).max(axis=1)).all()
        is_loose = is_loose and (np.abs(np.log10(allowed)) < _DECADES).all()
        self._states = np.empty((HELD, *u.shape), np.float32 if is_loose else float)
        self._trajectory, self._mesh, self._times, self._states[0] = trajectory, mesh, [t], u
        self._first = 0  # the state at which the next panel starts
        self.squares = np.zeros(len(u))  # by unknown: the mean square of what the fits leave out, integrated in time

    def add(self, t: float, u: Array, allowed: Array, is_last: bool) -> None:
        self._states[len(self._times)] = u
        self._times.append(t)
        if is_last or len(self._times) == HELD:
            last = len(self._times) - (1 if is_last else WIDTH // 2)  # the rest wait for their later neighbours
            for panel in self._fitted(self._first, last, allowed):
                self._trajectory.add(panel, self._mesh)
            self._times, self._states[:WIDTH], self._first = self._times[-WIDTH:], self._states[-WIDTH:], WIDTH // 2

    def _fitted(self, first: int, last: int, allowed: Array) -> Iterator[Panel]:
        """Between two states: the shortest Legendre series that will do, or else one for each half."""
        start, end, rule = self._times[first], self._times[last], radau_nodes(_HIGHEST + 2)
        to_modes = rule.modes @ _between(np.array(self._times), start + (end - start) * rule.nodes)
        states = self._states[: len(self._times)].reshape(len(self._times), -1)
        modes = to_modes.astype(states.dtype) @ states
        by_unknown = modes.reshape(len(modes), len(allowed), -1)
        sizes = (np.maximum(by_unknown.max(axis=2), -by_unknown.min(axis=2)) / allowed).max(axis=1)
        tails = np.hypot.accumulate(sizes[::-1])[::-1]  # of the modes from each degree on
        degree, excess = max(1, int((tails > 1).sum()) - 1), _UNMERGED
        if degree > _HIGHEST and last - first > WIDTH:
            yield from self._fitted(first, (first + last) // 2, allowed)
            yield from self._fitted((first + last) // 2, last, allowed)
            return
        if tails[_SLOW] < _SLOW_SHARE:
            degree, excess = _SLOW, float(tails[_SLOW])
        left_out = np.square(by_unknown[degree + 1 :, :, ::_SAMPLED], dtype=float).mean(axis=2)
        self.squares += abs(end - start) / (2 * np.arange(degree + 1, len(modes)) + 1) @ left_out
        at_nodes = legendre.legvander(2 * radau_nodes(degree).nodes - 1, degree).astype(states.dtype)
        yield Panel(start, end, (at_nodes @ modes[: degree + 1]).reshape(-1, *self._states.shape[1:]), excess)


def _between(times: Array, wanted: Array) -> Array:
    """The matrix from the states at these times to those at the wanted ones, by local polynomials."""
    times, wanted = ((t - times[0]) / (times[-1] - times[0]) for t in (times, wanted))
    width, matrix = min(WIDTH, len(times)), np.zeros((len(wanted), len(times)))
    for row, t in zip(matrix, wanted, strict=True):
        first = np.clip(np.searchsorted(times, t) - width // 2, 0, len(times) - width)
        near = times[first : first + width, None]
        row[first : first + width] = weights.interpolation(t - near, weights.barycentric(near[:, 0])[:, None])[:, 0]
    return matrix

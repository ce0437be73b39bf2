"""A solution in time as polynomials on panels. Memory follows what the solution does, not the steps it took."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from pdebench.numerics import weights
from pdebench.symbolic.program import Array

_MERGED_SHARE = 0.3  # of the tolerance that a merged panel may use: merging again and again adds errors up


@dataclass(frozen=True)
class RadauNodes:
    """0, and the s points of (0, 1] at which P_s = P_(s-1) for Legendre's polynomials on that interval."""

    nodes: Array
    barycentric: Array
    modes: Array  # from values at the nodes to Legendre coefficients

    def interpolation(self, x: Array) -> Array:
        """The matrix from values at the nodes to values at x."""
        return weights.interpolation(x - self.nodes[:, None], self.barycentric[:, None]).T


@cache
def radau_nodes(s: int) -> RadauNodes:
    inner = np.real(legendre.legroots([0] * (s - 1) + [-1, 1]))[:-1]
    nodes = np.concatenate([[0], (inner + 1) / 2, [1]])
    return RadauNodes(nodes, weights.barycentric(nodes), np.linalg.inv(legendre.legvander(2 * nodes - 1, s)))


@dataclass(frozen=True)
class Panel:
    start: float
    end: float  # below `start` in a backward march
    values: Any  # at the Radau nodes, along the first axis
    excess: float = 0.0  # the highest mode, over the tolerance

    @property
    def degree(self) -> int:
        return len(self.values) - 1

    @property
    def times(self) -> Array:
        return self.start + (self.end - self.start) * radau_nodes(self.degree).nodes

    def weights(self, times: Array) -> Array:
        """The matrix from `values` to those at the times."""
        return radau_nodes(self.degree).interpolation((times - self.start) / (self.end - self.start))

    def __call__(self, times: Array) -> Any:
        return np.tensordot(self.weights(times), self.values, 1)


class History:
    """Panels in the order of the march. Neighbours are merged where one polynomial serves for both."""

    def __init__(self) -> None:
        self.panels: list[Panel] = []
        self.nbytes = 0
        self._closed = 0  # panels before the last restart

    def restart(self) -> None:
        """The next panel does not continue the last: data switch there, or the values change their meaning."""
        self._closed = len(self.panels)

    def add(self, panel: Panel) -> None:
        """The values may be any linear image of those whose `excess` was measured."""
        self.nbytes += panel.values.nbytes
        while len(self.panels) > self._closed and (merged := _merged(self.panels[-1], panel)):
            self.nbytes -= self.panels.pop().values.nbytes
            panel = merged
        self.panels.append(panel)

    def by_panel(self, times: Array) -> Iterator[tuple[int, Any]]:
        """Each panel that holds some of the times, by its number, with the indices of those times."""
        sign = np.sign(self.panels[0].end - self.panels[0].start)
        owner = np.searchsorted([sign * panel.end for panel in self.panels[:-1]], sign * times)
        counts = np.bincount(owner)
        numbers = np.flatnonzero(counts)
        members = np.split(np.argsort(owner, kind="stable"), np.cumsum(counts[numbers])[:-1])
        return zip(numbers.tolist(), members, strict=False)


def _merged(first: Panel, second: Panel) -> Panel | None:
    """The highest mode of a polynomial of degree s grows with the s-th power of the panel's length."""
    length = second.end - first.start
    excess = max(p.excess * min(length / (p.end - p.start), 1e3) ** p.degree for p in (first, second))
    if not excess < _MERGED_SHARE or first.degree != second.degree:
        return None
    times = first.start + length * radau_nodes(first.degree).nodes
    early = (times - first.end) * length < 0
    return Panel(first.start, second.end, np.concatenate([first(times[early]), second(times[~early])]), excess)

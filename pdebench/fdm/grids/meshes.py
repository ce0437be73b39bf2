"""The sequence of grids that a ladder climbs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, prod

import numpy as np

from pdebench.fdm.grids.grid import Grid, GridFunction
from pdebench.fdm.grids.lines import Chebyshev, Fourier, Instant, Line, Uniform
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts

_WIDEST_PANEL = 40  # nodes, past which a Chebyshev piece is halved instead of enriched


def highest_modes(function: GridFunction, without: int | None = None) -> float:
    """The largest tail over the spectral lines, apart from one axis."""
    lines = [(d, line) for d, line in enumerate(function.grid) if d != without]
    tails = (max(line.tails(function.values, d + 1)) for d, line in lines if isinstance(line, Chebyshev | Fourier))
    return max(tails, default=0.0)


@dataclass(frozen=True)
class Mesh:
    """Pieces and node counts by axis, ends included. `order` None is spectral; axis `time` has no nodes."""

    problem: Problem
    order: int | None
    time: int | None
    edges: Sequence[Sequence[float]]
    counts: Sequence[Sequence[int]]

    @staticmethod
    def first(problem: Problem, order: int | None, time: int | None, points: Sequence[int | None]) -> Mesh:
        """Axes with `points` have that many nodes; the others the fewest that see every feature of the data."""
        edges, counts = [], []
        for d, (axis, total) in enumerate(zip(problem.axes, points, strict=True)):
            top = max(orders[d] for orders in problem.orders)
            free = order is None and total is None and not (axis.periodic and not axis.breaks)
            edges.append(cuts(problem, d) if free else [axis.lo, *axis.breaks, axis.hi])
            shares = np.diff(edges[-1]) / axis.length
            if total is not None:
                intervals = np.diff(np.round(np.cumsum([0, *shares]) * (total - 1)))
                counts.append([max(int(n) + 1, (top + 1) * (len(shares) > 1)) for n in intervals])
            elif free:
                counts.append([max(top + 4, 9 if len(points) < 4 else 6)] * len(shares))
            else:
                narrowest = min((feature.widths[d] for feature in problem.features), default=np.inf)
                n = 2 ** ceil(np.log2(max(8 if len(points) < 4 else 4, axis.length / narrowest)))
                counts.append([1 + max(round(n * share), top + (order or 6) - 1) for share in shares])
        return Mesh(problem, order, time, edges, counts)

    @property
    def space(self) -> list[int]:
        return [d for d in range(len(self.counts)) if d != self.time]

    @property
    def nodes(self) -> int:
        return prod(sum(self.counts[d]) for d in self.space)

    @property
    def shape(self) -> str:
        sizes = [str(sum(self.counts[d]) - len(self.counts[d]) + 1) for d in self.space]
        return f"{sizes[0]}^{len(sizes)}" if len(sizes) > 2 and len(set(sizes)) == 1 else "x".join(sizes)

    @property
    def spacing(self) -> float | None:
        """The mesh width of a finite order, as a share of the box."""
        return max((1 / sum(n - 1 for n in self.counts[d]) for d in self.space if self.order), default=None)

    def grid(self) -> Grid:
        return [self._line(d) for d in range(len(self.counts))]

    def _line(self, d: int) -> Line:
        edges, counts = self.edges[d], self.counts[d]
        if d == self.time:
            return Instant(edges[-1] if self.problem.evolution == (d, 1) else edges[0])
        if self.problem.axes[d].periodic and len(counts) == 1:
            return Uniform(edges, [counts[0] - 1], self.order, True) if self.order else Fourier(edges, [counts[0] - 1])
        return Uniform(edges, counts, self.order) if self.order else Chebyshev(edges, counts)

    def scaled(self, factor: float) -> Mesh:
        """The same pieces with `factor` times the intervals."""
        least = 1 + max(max(orders) for orders in self.problem.orders)
        return replace(self, counts=[[max(least, 3, 1 + round((n - 1) * factor)) for n in row] for row in self.counts])

    def finer(self, solution: GridFunction | None, negligible: float) -> Mesh:
        """Uniform lines are halved. A spectral piece grows by half, or is split, unless its tail is negligible."""
        if self.order:
            return self.scaled(2 if len(self.space) < 4 else 1.5)
        edges, counts = list(self.edges), list(self.counts)
        for d in self.space:
            line = solution.grid[d] if solution else None
            known = solution and isinstance(line, Chebyshev | Fourier) and line.tails(solution.values, d + 1)
            whole = self.problem.axes[d].periodic and len(counts[d]) == 1
            pieces = []
            for (a, b), n, tail in zip(pairwise(edges[d]), counts[d], known or [np.inf] * len(counts[d]), strict=True):
                if tail <= negligible:
                    pieces.append((a, n + (2 if len(self.space) < 4 else 1) * (tail > negligible / 100 or n < 24)))
                elif n < _WIDEST_PANEL / 1.5 or whole:
                    pieces.append((a, n + max(2, n // (2 if len(self.space) < 4 else 3))))
                else:
                    pieces += [(a, n), ((a + b) / 2, n)]  # with fewer nodes, a singularity would gain nothing
            edges[d], counts[d] = [*(a for a, _ in pieces), edges[d][-1]], [n for _, n in pieces]
        return replace(self, edges=edges, counts=counts)

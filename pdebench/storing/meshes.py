"""A mesh on which a solution is exported: a grid that follows its layers, clipped to the region."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np

from pdebench.geometry.box import sample
from pdebench.geometry.points import bisected, tensor
from pdebench.problem.features import around
from pdebench.solving.solution import Solution
from pdebench.symbolic.program import Array

_FIRST_NODES = {1: 201, 2: 101, 3: 41}  # along each axis, by their number
_MOST_NODES = {1: 40_000, 2: 700, 3: 80}  # half a million in all, or four for each hour of a year
_STRAIGHT = 1e-3  # of the range: what a viewer's linear interpolation may miss, which no eye sees
_HALVINGS = 10  # of an interval: a jump would go on for ever
_LINES = 24  # along an axis, on which that is measured
_APART = 1e-9  # of the axis: a breakpoint this close to a node is that node
_BISECTIONS = 24  # of an edge that leaves the region, to 1e-9 of the box
_FLAT = 1e-13  # of the largest cell: a piece this small is what the boundary leaves where it passes through a node
_CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])  # VTK's


@dataclass(frozen=True)
class Mesh:
    points: Array  # with all of the problem's coordinates
    cells: Any  # for each, the numbers of its corners: of a box, or on a shape of a simplex


def mesh_of(solution: Solution, axes: Sequence[int], fixed: Mapping[int, float]) -> Mesh:
    """Along one to three axes. Those that are not `fixed` either, such as time, are all looked at for layers."""
    problem = solution.problem
    lines = {d: _line(solution, d, len(axes), fixed) for d in axes}
    points = tensor([lines.get(d, np.array([fixed.get(d, axis.lo)])) for d, axis in enumerate(problem.axes)])
    numbers = np.arange(len(points)).reshape([len(line) for line in lines.values()])
    first = numbers[(slice(-1),) * len(axes)].reshape(-1, 1)
    strides = np.array(numbers.strides) // numbers.itemsize
    if problem.is_box or (inside := problem.interior.contains(points)).all():
        return Mesh(points, first + _CORNERS[: 2 ** len(axes), : len(axes)] @ strides)
    # Kuhn's triangulation: a simplex for each order in which the axes are stepped along.
    simplices = np.concatenate([first + np.cumsum([0, *order]) for order in permutations(strides)])
    return _oriented(_clipped(Mesh(points, simplices), inside, problem.interior.contains), axes)


def _line(solution: Solution, d: int, dimension: int, fixed: Mapping[int, float]) -> Array:
    """Even nodes and the breakpoints. Intervals across which the solution is far from straight are halved."""
    problem, axis = solution.problem, solution.problem.axes[d]
    x = np.linspace(axis.lo, axis.hi, _FIRST_NODES[dimension])
    x = np.union1d(x, [b for b in axis.breaks if np.abs(x - b).min() > _APART * axis.length])
    ends = [[a.lo for a in problem.axes], [a.hi for a in problem.axes]]
    through = np.concatenate([sample(problem.axes, _LINES), ends, around(problem.features, problem.axes, _LINES)])
    through[:, list(fixed)] = list(fixed.values())
    through[:, d] = 0
    through = np.unique(through, axis=0)

    def values(positions: Array) -> Array:
        points = np.tile(through, (len(positions), 1))
        points[:, d] = np.repeat(positions, len(through))
        return solution.evaluate(points).reshape(len(positions), len(through), -1)

    lo, hi = x[:-1], x[1:]
    ranges = np.ptp(np.ma.masked_invalid(values(x)), axis=(0, 1)).filled(np.inf)
    for _ in range(_HALVINGS):
        middle = (lo + hi) / 2
        gaps = np.nan_to_num(np.abs((values(lo) + values(hi)) / 2 - values(middle)) / ranges).max(axis=(1, 2))
        worst = np.argsort(-gaps)[: max(0, min((gaps > _STRAIGHT).sum(), _MOST_NODES[dimension] - len(x)))]
        if not len(worst):
            break
        x = np.union1d(x, middle[worst])
        lo, hi = np.append(lo[worst], middle[worst]), np.append(middle[worst], hi[worst])
    return x


def _clipped(mesh: Mesh, inside: Any, contains: Callable[[Array], Any]) -> Mesh:
    """What is left of a simplex has a corner for each pair of an inner corner and an outer one or itself.

    That is a product of two simplices, which the staircases through those pairs cut into simplices again.
    """
    count, corners = len(mesh.points), mesh.cells.shape[1]
    cells = np.take_along_axis(mesh.cells, np.argsort(~inside[mesh.cells], axis=1, kind="stable"), axis=1)
    held, pairs = inside[cells].sum(axis=1), []
    for k in range(1, corners + 1):
        own = cells[held == k]
        for inward in combinations(range(1, corners), k - 1):
            inner = np.cumsum(np.isin(range(corners), inward))
            outer = np.arange(corners) - inner
            pairs.append(own[:, inner] * count + own[:, np.where(outer, k - 1 + outer, inner)])
    edges, numbers = np.unique(np.concatenate(pairs), return_inverse=True)
    points, beyond = (mesh.points[ends] for ends in np.divmod(edges, count))
    leaving = np.flatnonzero((points != beyond).any(axis=1))
    points[leaving], _ = bisected(contains, points[leaving], beyond[leaving], _BISECTIONS)
    return Mesh(points, numbers.reshape(-1, corners))


def _oriented(mesh: Mesh, axes: Sequence[int]) -> Mesh:
    """With positive volumes, and without flat cells and the points that only they use."""
    corners = mesh.points[:, axes][mesh.cells]
    volumes = np.linalg.det(corners[:, 1:] - corners[:, :1])
    cells = mesh.cells.copy()
    cells[volumes < 0, :2] = cells[volumes < 0, 1::-1]
    used, numbers = np.unique(cells[np.abs(volumes) > _FLAT * np.abs(volumes).max(initial=0)], return_inverse=True)
    return Mesh(mesh.points[used], numbers.reshape(-1, cells.shape[1]))

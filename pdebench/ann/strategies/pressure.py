"""A pressure that no condition fixes is free by any function of time. Of all those, one has zero mean at each time."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev

from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers
from pdebench.symbolic.program import Array


def free_in_time(problem: Problem) -> list[int]:
    if problem.time is None:
        return []
    return [m for m in problem.gauge.floating if m not in problem.gauge.pins and m in multipliers(problem)]


def centring(problem: Problem) -> Callable[[Fields], Fields]:
    """The means are taken at the quadrature's times, and interpolated between the breakpoints of time."""
    time, free = problem.time, free_in_time(problem)
    assert time is not None
    nodes, weights = problem.interior.quadrature()
    times, rows = np.unique(nodes[:, time], return_inverse=True)
    axis = problem.axes[time]
    pieces = [(times > lo) & (times < hi) for lo, hi in axis.intervals]

    def centred(fields: Fields) -> Fields:
        at_nodes = fields(nodes)
        means = {m: np.bincount(rows, weights * at_nodes[:, m]) / np.bincount(rows, weights) for m in free}
        curves = {m: [Chebyshev.fit(times[own], means[m][own], own.sum() - 1) for own in pieces] for m in free}

        def evaluate(points: Array) -> Array:
            values, t = fields(points), points[:, time]
            owners = np.searchsorted(axis.breaks, t, side="right")
            for m in free:
                for k, curve in enumerate(curves[m]):
                    values[owners == k, m] -= curve(t[owners == k])
            return values

        return evaluate

    return centred

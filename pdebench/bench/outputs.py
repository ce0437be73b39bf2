"""A solution's outputs, as records hold them."""

from collections.abc import Iterator, Sequence

import numpy as np

from pdebench.bench.records import Reading, finite
from pdebench.problem.family import spaced
from pdebench.problem.model import Problem
from pdebench.solving.solution import Solution
from pdebench.symbolic.program import Array

_CURVE_POINTS = 41  # of an output that is a curve


def output_readings(solution: Solution) -> dict[str, list[Reading]]:
    problem, readings = solution.problem, {}
    for name, quantity in problem.outputs.items():
        for where, along, points in _curves(problem, quantity.free(len(problem.axes))):
            values, errors = solution.estimator(quantity, points, True)
            parts = {"_re": values.real, "_im": values.imag} if np.iscomplexobj(values) else {"": values}
            for suffix, part in parts.items():
                readings[name + suffix + where] = [
                    Reading(at={problem.coordinates[d]: x[d] for d in along}, value=finite(value), error=finite(error))
                    for x, value, error in zip(points.tolist(), part, errors, strict=True)
                ]
    return readings


def _curves(problem: Problem, free: Sequence[int]) -> Iterator[tuple[str, list[int], Array]]:
    """Words for where it is taken, the coordinate that varies, and the points. A number has one point.

    What varies with several, as in a family, gives a curve along each. Time is held at its end, and the others at
    their middle.
    """
    held = problem.interior.sample(1).points
    held[0, free] = [axis.hi if axis.is_time else (axis.lo + axis.hi) / 2 for axis in (problem.axes[d] for d in free)]
    if problem.family:
        held[0, -len(problem.family.axes) :] = problem.family.centre
    if not free:
        yield "", [], held
    for d in free:
        points = held.repeat(_CURVE_POINTS, axis=0)
        points[:, d] = spaced(problem.axes[d], _CURVE_POINTS)
        others = [f"{problem.coordinates[k]} = {held[0, k]:.3g}" for k in free if k != d]
        where = f" at {others[0]}" if len(others) == 1 else f" along {problem.coordinates[d]}" * bool(others)
        yield where, [d], points

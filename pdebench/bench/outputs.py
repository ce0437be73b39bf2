"""A solution's outputs, as records hold them."""

import numpy as np

from pdebench.bench.records import Reading, finite
from pdebench.solving.solution import Solution

_CURVE_POINTS = 41  # of an output that is a curve


def output_readings(solution: Solution) -> dict[str, list[Reading]]:
    problem, readings = solution.problem, {}
    for name, quantity in problem.outputs.items():
        free = quantity.free(len(problem.axes))
        points = problem.interior.sample(1).points.repeat(_CURVE_POINTS if free else 1, axis=0)
        for d in free:
            points[:, d] = np.linspace(problem.axes[d].lo, problem.axes[d].hi, _CURVE_POINTS)
        values, errors = solution.estimator(quantity, points, True)
        parts = {f"{name}_re": values.real, f"{name}_im": values.imag} if np.iscomplexobj(values) else {name: values}
        for key, part in parts.items():
            readings[key] = [
                Reading(at={problem.coordinates[d]: point[d] for d in free}, value=finite(value), error=finite(error))
                for point, value, error in zip(points.tolist(), part, errors, strict=True)
            ]
    return readings

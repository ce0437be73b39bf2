"""Off-grid points at which solutions are compared and scored."""

import numpy as np

from pdebench.geometry.box import from_unit
from pdebench.geometry.points import quasi_random, toward_faces
from pdebench.problem.corners import judged
from pdebench.problem.features import around
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array


def probe_points(problem: Problem, count: int, seed: int) -> Array:
    """About `count` points where a maximum error may lie: inside, near and on the faces, and on narrow features."""
    box = problem.axes
    unit = quasi_random(count, len(box), seed)
    unit[count // 2 :] = toward_faces(unit[count // 2 :])
    on_faces = np.arange(count - count // 8, count)
    unit[on_faces, on_faces // 2 % len(box)] = on_faces % 2
    corners = np.arange(2 ** min(len(box), 6))[:, None] >> np.arange(len(box)) & 1
    # Singularities sit at corners, so these are approached at every scale: along the diagonal, and along each edge.
    depths = 10.0 ** (-1.5 - 4.5 * quasi_random(24, 1, seed))
    directions = np.vstack([np.ones(len(box)), np.eye(len(box))])[np.arange(24) % (len(box) + 1)]
    near = np.abs(corners[:4, None] - depths * directions).reshape(-1, len(box))
    points = np.concatenate(
        [from_unit(box, np.vstack([unit, corners, near])), around(problem.features, box, count // 2, seed)]
    )
    return points[judged(problem, points)]

"""Problems on shapes, and a method whose error is known."""

import numpy as np

from pdebench import Rung
from pdebench.geometry.box import to_unit
from pdebench.symbolic.program import evaluate
from tests.helpers import problem

PLANE = "{x: [-1, 1], y: [-1, 1]}"
SOLID = "{x: [-1, 1], y: [-1, 1], z: [-1, 1]}"
IN_TIME = "{x: [-1, 1], y: [-1, 1], t: [0, 1]}"


def shaped(region, conditions=("u = 0 on boundary",), domain=PLANE, equation="laplace(u) = 1", **keys):
    conditions = conditions if isinstance(conditions, str) else list(conditions)
    return problem(domain, equation, conditions, **keys, **({"region": region} if region else {}))


class Known:
    """The exact solution, plus ripples that shrink from rung to rung, plus a `mistake` that all rungs share.

    It gives NaN outside the region, and claims that no second discretisation is needed.
    """

    def __init__(self, loaded, mistake=lambda points: 0, exact=None):
        self.exact, self.mistake = exact or (lambda points: evaluate(loaded.exact, points)), mistake

    def rungs(self, problem, options, goal):
        for digits in range(4, 12):

            def fields(points, digits=digits):
                ripples = 10.0**-digits * np.sin(7 * to_unit(problem.axes, points).sum(axis=1, keepdims=True))
                values = self.exact(points) + ripples + np.reshape(self.mistake(points), (-1, 1))
                return np.where(problem.interior.contains(points)[:, None], values, np.nan)

            yield Rung(fields, digits, holds=lambda wavenumbers: True)

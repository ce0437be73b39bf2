"""Unknowns that the problem fixes only up to a constant."""

import numpy as np
import pytest

import pdebench
from pdebench.bench.truth import establish
from pdebench.reading.loader import loads

POTENTIAL = """
domain: {x: [0, 1], t: [0, 1]}
unknowns: [c, v]
equations:
  - c_t = c_xx/10
  - -v_xx = c
conditions:
  - c_x(0, t) = 0
  - c_x(1, t) = 0
  - v_x(0, t) = 0
  - v_x(1, t) = 0
  - c(x, 0) = cos(pi*x)
exact:
  c: exp(-pi^2*t/10)*cos(pi*x)
  v: exp(-pi^2*t/10)*cos(pi*x)/pi^2 + sin(3*t)
"""


@pytest.mark.parametrize("method", ["fdm", "ann"])
def test_a_potential_that_floats_at_each_time_is_scored_without_its_drift(method):
    problem = loads(POTENTIAL)[0]
    solution, truth = pdebench.solve(problem, method, tol=1e-6), establish(problem, 1)
    assert solution.status == "converged"
    assert np.abs(solution.evaluate(truth.points) - truth.values).max() < 3e-6

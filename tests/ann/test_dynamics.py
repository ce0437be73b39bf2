"""Standard hard evolutions, against Fourier solutions that share no code with the back end."""

import pytest

import pdebench
from benchmarks import truths


@pytest.mark.slow
@pytest.mark.parametrize(
    "truth", [truths.kuramoto_sivashinsky, truths.korteweg_de_vries, truths.schrodinger, truths.allen_cahn]
)
def test_relative_l2_error_is_within_1e_4(truth):
    case = truth()
    solution = pdebench.solve(case.problem, "ann", accuracy=1e-4, time_limit=600)
    assert solution.status == "converged"
    assert case.errors(solution.evaluate(case.points))[1] <= 1e-4

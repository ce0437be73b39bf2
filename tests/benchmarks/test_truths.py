"""The benchmarks' own truths and the solver, which share no code, must agree."""

import pytest

import pdebench
from benchmarks import truths


def shock():
    return truths.from_formula(pdebench.load("burgers-shock"), truths.burgers_shock, 256)


@pytest.mark.parametrize("truth", [truths.korteweg_de_vries, truths.allen_cahn, truths.multiscale_heat, shock])
def test_a_march_meets_an_independent_truth(truth):
    case = truth()
    solution = pdebench.solve(case.problem, tol=1e-5)
    assert solution.status == "converged"
    assert case.errors(solution.evaluate(case.points))[0] < 1e-5

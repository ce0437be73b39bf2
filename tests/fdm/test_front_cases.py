"""Problems with fronts through `solve`: the ladder, the audit and the scheme together."""

import numpy as np
import pytest

import pdebench
from tests.fronts import barenblatt, broken_sine, channel, gas, gas_solution, hopf_lax, mean_error, ray, stoker
from tests.helpers import assert_stated_values, case, problem


def dam(x, t):
    depth, velocity = stoker(x - 5, t * 9.81**0.5, 0.005, 0.001)
    return depth, velocity * 9.81**0.5


SOLUTIONS = {
    "shock": lambda x, t: x < t / 2,
    "traffic": lambda x, t: np.clip((1 - ray(x, t)) / 2, 0, 1),
    "dam": dam,
    "porous": barenblatt,
    "kink": hopf_lax,
}


@pytest.mark.parametrize("name", SOLUTIONS)
def test_the_default_accuracy_is_met_in_the_mean(name):
    posed = case(f"fronts/{name}")
    solution = pdebench.solve(posed, "fdm")
    assert (solution.status, solution.norm) == ("converged", "mean")
    assert mean_error(posed, solution.evaluate, SOLUTIONS[name]) < 1.5e-3
    assert_stated_values(solution, f"fronts/{name}")


def test_a_given_size_is_kept():
    solution = pdebench.solve(case("fronts/shock"), "fdm", points=101)
    assert (solution.status, solution.rung.shape) == ("converged", "101")
    assert pdebench.solve(case("fronts/shock"), "fdm", points=101, tol=1e-4).status == "stopped"


def test_a_sine_breaks_into_a_standing_shock():
    conditions = ["u(-1, t) = u(1, t)", "u(x, 0) = -sin(pi*x)"]
    posed = problem("{x: [-1, 1], t: [0, 1]}", "u_t + u*u_x = 0", conditions)
    solution = pdebench.solve(posed, "fdm")
    assert solution.status == "converged"
    assert mean_error(posed, solution.evaluate, broken_sine) < 1.5e-3


@pytest.mark.slow
def test_sods_tube_between_walls():
    start = (1, 0, 1), (0.125, 0, 0.1)
    solution = pdebench.solve(gas(start), "fdm")
    assert solution.status == "converged"
    assert mean_error(solution.problem, solution.evaluate, lambda x, t: gas_solution(start, x, t)) < 1.5e-3
    assert solution["p"](x=0.75, t=0.2) == pytest.approx(0.30313, abs=1e-3)


@pytest.mark.slow
def test_a_shock_that_was_not_foreseen_changes_the_scheme():
    """A simple wave, in which u − 2√h is constant, is Burgers's equation in u + √h until it breaks."""
    speed = "(1 - 0.9*sin(pi*x))"
    posed = channel(f"((2 + {speed})/3)^2", f"2*({speed} - 1)/3", ends=["h(-1, t) = h(1, t)", "u(-1, t) = u(1, t)"])
    solution = pdebench.solve(posed, "fdm")
    assert not posed.has_fronts
    assert (solution.status, solution.norm) == ("converged", "mean")
    x = np.linspace(-0.6, 1, 50)
    assert solution["u"](x=x, t=0.25) == pytest.approx(0.6 * broken_sine(x - 0.25, 0.225), abs=2e-3)

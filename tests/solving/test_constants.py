"""Constants that one more condition fixes: eigenvalues, densities and shooting, by finite differences."""

import numpy as np
import pytest
from scipy import special

import pdebench
from tests.helpers import SQUARE, assert_stated_values, case, problem

slow = pytest.mark.slow
LIMIT = 300  # seconds, which no test comes near
UNIT, ENDS, NORMAL = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"], "integral(u^2) = 1"


def converged(*arguments, **keys):
    solution = pdebench.solve(problem(*arguments, **keys), time_limit=LIMIT)
    assert solution.status == "converged", solution.message
    return solution


@pytest.mark.parametrize("name", ["beam", "density", "well", pytest.param("l-membrane", marks=slow)])
def test_the_right_values(name):
    solution = pdebench.solve(case(f"fitting/{name}"), time_limit=LIMIT)
    assert solution.status == "converged"
    assert_stated_values(solution, f"fitting/{name}")


@pytest.mark.parametrize(
    ("start", "guess", "mode"),
    [(1, None, 1), (80, None, 3), (1, "sin(7*pi*x)", 7), (500, "1", 1), (10, "0.5 - x", 2), (np.pi**2, None, 1)],
)
def test_the_guess_picks_the_mode_and_without_one_the_start(start, guess, mode):
    keys = {"guess": guess} if guess else {}
    solution = converged(UNIT, "u'' + k*u = 0", [*ENDS, NORMAL], find=f"{{k: {start!r}}}", **keys)
    assert solution.found["k"] == pytest.approx((mode * np.pi) ** 2, rel=1e-7)
    assert solution["u"](x=0.3) == pytest.approx(np.sqrt(2) * np.sin(0.3 * mode * np.pi), abs=1e-5)


@pytest.mark.parametrize("conditions", [[*ENDS, "u'(0) = pi"], ["u(0.5) = 1", *ENDS], [*ENDS, "mean(u) = 2/pi"]])
def test_any_condition_may_normalise_a_frequency(conditions):
    solution = converged(UNIT, "u'' + w^2*u = 0", conditions, find="{w: 3}")
    assert (solution.found["w"], solution["u"](x=0.5)) == pytest.approx((np.pi, 1), rel=1e-6)


def test_a_cantilever_in_si_units():
    conditions = ["u(0) = 0", "u'(0) = 0", "u''(0.3) = 0", "u'''(0.3) = 0", "u(0.3) = 1e-3"]
    solution = converged("{x: [0, 0.3]}", "35*u'''' = 0.8*w^2*u", conditions, find="{w: 200}")
    assert solution.found["w"] == pytest.approx(1.8751040687119611**2 * np.sqrt(35 / 0.8) / 0.09, rel=1e-6)


def test_a_double_eigenvalue_gives_the_mode_nearest_the_guess():
    solution = converged(SQUARE, "-laplace(u) = k*u", ["u = 0 on boundary", NORMAL], find="{k: 45}", guess="0.5 - x")
    assert solution.found["k"] == pytest.approx(5 * np.pi**2, rel=1e-7)
    assert solution["u"](x=0.25, y=0.5) == pytest.approx(2, abs=1e-5)


@slow
def test_a_drum():
    keys = {"region": "disc(0, 0, 1)", "find": "{k: 5}"}
    solution = converged("{x: [-1, 1], y: [-1, 1]}", "-laplace(u) = k*u", ["u = 0 on boundary", "u(0, 0) = 1"], **keys)
    assert solution.found["k"] == pytest.approx(special.jn_zeros(0, 1)[0] ** 2, rel=1e-7)


def test_mathieu_on_a_periodic_axis():
    conditions = ["u(0) = u(pi)", "u'(0) = u'(pi)", NORMAL]
    solution = converged("{x: [0, pi]}", "u'' + (a - 10*cos(2*x))*u = 0", conditions, find="{a: -5}", guess="1")
    assert solution.found["a"] == pytest.approx(special.mathieu_a(0, 5), rel=1e-7)


def test_a_nonlinear_eigenvalue():
    """u = sqrt(2) b sech(b x), with mu = b² and a mass of 2 b on this side."""
    conditions = ["u'(0) = 0", "u(15) = 0", "integral(u^2) = 3"]
    solution = converged("{x: [0, 15]}", "u'' + u^3 = mu*u", conditions, find="{mu: 2}", guess="2*exp(-x^2)")
    assert solution.found["mu"] == pytest.approx(2.25, rel=1e-6)


def test_a_density_with_no_flux_all_round():
    conditions = ["u_x + u = 0 on x = 0 or x = 1", "u_y + 2*u = 0 on y = 0 or y = 1", "integral(u) = 1"]
    solution = converged(SQUARE, "diff(u_x + u, x) + diff(u_y + 2*u, y) = 0", conditions)
    assert solution["u"](x=0, y=0) == pytest.approx(2 / (1 - np.exp(-1)) / (1 - np.exp(-2)), rel=3e-6)


def test_a_value_later_in_time_fixes_a_rate():
    assert converged("{t: [0, 2]}", "u' = -k*u", ["u(2) = 0.25", "u(0) = 1"], find="{k: 1}").found[
        "k"
    ] == pytest.approx(np.log(2), rel=1e-6)
    conditions = ["u = 0 on boundary", "u(x, 0) = sin(pi*x)", "u(0.5, 1) = exp(-1)"]
    solution = converged("{x: [0, 1], t: [0, 1]}", "u_t = D*u_xx", conditions, find="{D: 0.3}")
    assert solution.found["D"] == pytest.approx(np.pi**-2, rel=2e-6)


def test_a_homogeneous_problem_says_that_its_answer_is_zero():
    assert "only answer is 0" in converged(UNIT, "u'' + u = 0", ENDS).message
    solution = pdebench.solve(problem(UNIT, "u'' + u = 0", [*ENDS, NORMAL]))
    assert solution.status == "failed"
    assert "only answer is 0" in solution.message


def test_constants_that_the_conditions_cannot_part_are_named():
    conditions = [*ENDS, "u(0.5) = 1", "u(0.25) = 0.75"]
    solution = pdebench.solve(problem(UNIT, "u'' = a + b", conditions, find="{a: 1, b: 2}"))
    assert solution.status == "failed"
    assert "cannot tell a and b apart" in solution.message

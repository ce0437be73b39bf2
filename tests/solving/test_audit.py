"""Rungs that agree with each other, and are right or wrong in known ways."""

import re

import numpy as np
import pytest

import pdebench
from pdebench.geometry.points import tensor
from pdebench.problem.corners import judged
from tests.helpers import SQUARE, case, error, manufactured, problem

LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]
SIDES = ["u(0, y) = 0", "u(1, y) = 0", "u(x, 0) = 0", "u(x, 1) = 0"]
RING, ROUND = "{x: [0, 2*pi]}", ["u(0) = u(2*pi)"]
POISSON = problem(SQUARE, "-laplace(u) = 2*pi^2*sin(pi*x)*sin(pi*y)", SIDES)


class Repeating:
    """With a `doubt` of its own it is trusted as the built-in methods are, so that only its residuals are checked."""

    def __init__(self, function, doubt):
        self.function, self.doubt = function, doubt

    def rungs(self, problem, options, goal):
        for size in (1, 2, 3):
            yield pdebench.Rung(lambda points: self.function(*points.T), size, doubt=self.doubt)


def audited(p, function, by_residuals=True, **options):
    return pdebench.solve(p, Repeating(function, (lambda tol: None) if by_residuals else None), **options)


def mode(x, y):
    return np.sin(np.pi * x) * np.sin(np.pi * y)


def bump(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2))


WRONG = {
    "a smooth error of 30 tolerances": (POISSON, lambda x, y: (1 + 3e-5) * mode(x, y), "laplace|u_xx"),
    "a harmonic error": (POISSON, lambda x, y: mode(x, y) + 1e-5 * x * y, r"u\(1, y\) = 0"),
    "an aliased source": (problem(RING, "u - u'' = cos(9*x)", ROUND), lambda x: np.cos(x) / 2, "cos"),
    "not periodic": (problem(RING, "u - u'' = cos(x)", ROUND), lambda x: np.cos(x) / 2 + 1e-4 * np.exp(-x), "periodic"),
    "a missed slope": (problem(LINE, "u'' = 0", ["u(0) = 0", "u'(1) = 1"]), lambda x: 1.01 * x, r"\(1\) = 1"),
    "a missed round source": (
        problem(SQUARE, "-laplace(u) = exp(-((x - 0.31)^2 + (y - 0.77)^2)/1e-4^2)", SIDES),
        lambda x, y: 0 * x,
        "near x = 0.3",
    ),
    "a missed pulse": (
        problem("{t: [0, 1e4]}", "u' = 1e-4 + where(abs(t - 70) < 1e-3, 1, 0)", ["u(0) = 0"]),
        lambda t: 1e-4 * t,
        "near t = 70",
    ),
    "a dropped interface": (
        problem(LINE, "diff(where(x < 0.5, 1, 9)*u', x) = 0", ["u(0) = 0", "u(1) = 1"]),
        lambda x: x,
        "continuity",
    ),
    "a missed source in 6D": (
        problem(
            "{" + ", ".join(f"x{i}: [0, 1]" for i in range(6)) + "}",
            "laplace(u) = 1",
            [
                f"u({', '.join(str(end) if j == i else f'x{j}' for j in range(6))}) = x0"
                for i in range(6)
                for end in (0, 1)
            ],
        ),
        lambda *x: x[0],
        "= 1",
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_residuals_name_what_is_missed(name):
    p, function, where = WRONG[name]
    solution = audited(p, function)
    assert (solution.status, solution.estimate) == ("stopped", None)
    assert re.search(f"does not satisfy.*({where})", solution.message)


def test_a_rough_candidate_within_its_tolerance_passes():
    def noisy(x, y):
        return mode(x, y) + 0.9e-6 * np.sign(np.sin(1e5 * x + 3e4 * y))

    assert audited(POISSON, noisy).status == "converged"
    nodes = np.linspace(0, 1, 2001)
    line = problem(LINE, "u'' = -pi^2*sin(pi*x)", ENDS)
    assert audited(line, lambda x: np.interp(x, nodes, np.sin(np.pi * nodes))).status == "converged"


def test_a_boundary_layer_below_every_stencil_is_no_fault():
    p = problem(LINE, "1e-6*u'' + u' = 1", ["u'(0) = 0", "u(1) = 1"])
    assert audited(p, lambda x: x + 1e-6 * np.exp(-1e6 * x)).status == "converged"


def test_a_seed_that_grows_takes_a_second_discretisation():
    conditions = ["u(0, t) = u(2*pi, t)", "u(x, 0) = 1e-10*cos(10*x) + sin(20*x)"]
    p = problem("{x: [0, 2*pi], t: [0, 20]}", "u_t = -u_xx/50 - u_xxxx/1e4", conditions)

    def decaying(x, t):
        return np.exp(-8 * t) * np.sin(20 * x)

    assert "second discretisation" in audited(p, decaying, tol=1e-4).message
    assert audited(p, lambda x, t: decaying(x, t) + 1e-10 * np.exp(t) * np.cos(10 * x), tol=1e-4).status == "converged"


def test_a_plugin_is_held_to_its_tolerance_by_a_second_discretisation():
    p = problem(LINE, "u'' = 0", ["u(0) = 0", "u'(1) = 1"])
    assert audited(p, lambda x: (1 + 4e-6) * x, by_residuals=False).status == "stopped"
    close = audited(p, lambda x: (1 + 5e-7) * x, by_residuals=False)
    assert (close.status, close.estimate) == ("converged", pytest.approx(5e-7, rel=0.01))


def test_one_of_many_solutions_is_not_the_solution():
    assert "resonant" in audited(case("truth/high-resonance"), lambda x: x).message


def test_zero_is_converged_only_where_it_is_the_solution():
    assert audited(problem(SQUARE, "laplace(u) = 0", SIDES), lambda x, y: 0 * x).status == "converged"
    assert audited(problem(SQUARE, "laplace(u) = 1e-30", SIDES), lambda x, y: 0 * x).status == "stopped"


@pytest.mark.parametrize("k", range(2, 100, 7))
def test_no_frequency_is_aliased(k):
    solution = pdebench.solve(problem(RING, f"u - u'' = cos({k}*x)", ROUND))
    assert (solution.status, solution["u"](0)) == ("converged", pytest.approx(1 / (1 + k * k), rel=1e-6))


def test_a_fixed_size_that_aliases_is_not_converged():
    assert pdebench.solve(problem(RING, "u - u'' = cos(9*x)", ROUND), points=9).status == "stopped"


@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-6])
def test_a_thin_source_has_its_whole_strength(width):
    p = problem(LINE, f"-u'' = exp(-((x - 0.3692)/{width})^2)/({width}*sqrt(pi))", ENDS)
    solution = pdebench.solve(p)
    assert (solution.status, solution["u"](0.9)) == ("converged", pytest.approx(0.03692, abs=3 * solution.tol))


def test_each_unknown_has_its_own_tolerance():
    p = case("truth/two-scales")
    assert pdebench.solve(p).tols == pytest.approx({"p": 1e-6 * 1e5 * (1 - np.exp(-0.1)), "c": 2e-12}, rel=0.01)
    assert pdebench.solve(p, tol={"c": 1e-15}, accuracy=1e-3).tols == pytest.approx({"p": 9.5, "c": 1e-15}, rel=0.01)
    with pytest.raises(pdebench.ProblemError, match="not an unknown"):
        pdebench.solve(p, tol={"q": 1})


@pytest.mark.parametrize("method", ["fdm", "ann"])
def test_an_unknown_that_is_constant_has_no_range_to_be_judged_by(method):
    equations = ["laplace(u) = 0", "laplace(v) = u_xx + u_yy + u_x - u"]
    p = manufactured(SQUARE, equations, "{u: exp(x)*sin(y), v: 0}", unknowns="[u, v]")
    solution = pdebench.solve(p, method)
    assert solution.status == "converged"
    assert abs(solution["v"](0.4, 0.6)) <= 3 * solution.tols["v"] < 1e-5


def test_only_a_jump_has_a_blind_zone():
    points = tensor([np.array([0.004, 0.006])] * 2)
    assert judged(case("hot-edge"), points).tolist() == [False, True, True, True]
    assert judged(case("cooling-slab"), 1 - points * [1, -1] - [0, 1]).all()


def test_values_hold_just_outside_the_blind_zone():
    solution, n = pdebench.solve(case("hot-edge")), np.arange(1, 20001, 2)
    x, y = 0.0051, 0.002
    decay = np.exp(-n * np.pi * x) * (1 - np.exp(-2 * n * np.pi * (1 - x))) / (1 - np.exp(-2 * n * np.pi))
    assert solution.status == "converged"
    assert solution["u"](x, y) == pytest.approx((4 / np.pi / n * np.sin(n * np.pi * y)) @ decay, abs=solution.tol)


def test_a_wave_that_passes_between_the_audits_nodes_is_not_blamed():
    conditions = ["u(-15, t) = u(15, t)", "u(x, 0) = 2*sech(2*x)"]
    keys = {"exact": "2*sech(2*x)*exp(4*i*t)"}
    soliton = problem("{x: [-15, 15], t: [0, 0.5]}", "i*u_t + u_xx + 2*abs(u)^2*u = 0", conditions, **keys)
    solution = pdebench.solve(soliton, accuracy=1e-4)
    assert solution.status == "converged"
    assert error(solution) < 3 * solution.tol

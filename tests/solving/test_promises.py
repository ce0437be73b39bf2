"""`converged` is true on both back ends, and what has no solution never gets it."""

import numpy as np
import pytest

import pdebench
from benchmarks.manufactured import KINDS, generate
from pdebench.reading.loader import loads
from tests.helpers import SQUARE, TESTS, case, error, manufactured, problem

pytestmark = pytest.mark.parametrize("method", ["fdm", "ann"])
LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]
SIDES = ["u(0, y) = 0", "u(1, y) = 0", "u(x, 0) = 0", "u(x, 1) = 0"]
TOLERANCES = {
    **{f"problem{n}": 1e-9 for n in (1, 2, 3, "3-bvp", 4, 5, 7, 8)},
    "problem6": 1e-7,
    "wave": 1e-6,
    "convection": 1e-6,
    "heat-robin": 1e-8,
    "poisson3d": 1e-8,
    "poisson5d": 1e-8,
}


def assert_meets(p, method, tol):
    solution = pdebench.solve(p, method, tol=tol)
    assert solution.status == "converged", solution.message
    assert error(solution) <= tol


@pytest.mark.parametrize("name", TOLERANCES)
def test_bundled_problems(name, method):
    assert_meets(pdebench.load(name), method, TOLERANCES[name])


@pytest.mark.parametrize("seed", [s for s in range(200, 200 + len(KINDS)) if generate(s).smooth])
def test_manufactured_problems(seed, method):
    assert_meets(loads(generate(seed).text)[0], method, 1e-6)


def test_six_dimensions(method):
    names = [f"x{i}" for i in range(6)]
    domain = "{" + ", ".join(f"{name}: [0, 1]" for name in names) + "}"
    assert_meets(manufactured(domain, "laplace(u) = 0", f"sin(({' + '.join(names)})/3)"), method, 1e-6)


def test_a_source_that_is_singular_on_the_boundary(method):
    assert_meets(problem(LINE, "u'' = 1/x", ENDS, exact="x*log(x)"), method, 1e-4)


def test_a_thin_boundary_layer(method):
    assert_meets(problem(LINE, "1e-4*u'' + u' = 1", ENDS, exact="x - 1 + exp(-1e4*x)"), method, 1e-6)


def test_all_conditions_on_one_unknown(method):
    exact = "{u: x^2*(1 - x)^2/24, v: (1 - 6*x + 6*x^2)/12}"
    clamped = problem(LINE, ["u'' = v", "v'' = 1"], [*ENDS, "u'(0) = 0", "u'(1) = 0"], unknowns="[u, v]", exact=exact)
    assert_meets(clamped, method, 1e-9)


def test_growth_from_a_tiny_start(method):
    assert_meets(problem("{t: [0, 1]}", "u' = 20*u", ["u(0) = 1e-8"], exact="1e-8*exp(20*t)"), method, 1e-6)


def test_a_stiff_start(method):
    assert_meets(manufactured("{t: [0, 1]}", "u' + 1e4*u = 0", "cos(t) - exp(-1e4*t)"), method, 1e-6)


def test_a_singular_start(method):
    lane_emden = problem("{x: [0, 3]}", "u'' + 2*u'/x + u^5 = 0", ["u(0) = 1", "u'(0) = 0"], exact="(1 + x^2/3)^-0.5")
    assert_meets(lane_emden, method, 1e-7)


def test_a_narrow_bump_is_not_missed(method):
    assert_meets(manufactured(LINE, "u'' = 0", "x + 1e-3*exp(-((x - 0.437)/0.002)^2)"), method, 1e-6)


def test_the_boundary_layer_with_its_sign_mended(method):
    assert_meets(loads((TESTS / "cases/wrong-source.yaml").read_text().replace("+ 1e4", "- 1e4"))[0], method, 1e-5)


@pytest.mark.parametrize(
    ("equation", "conditions"),
    [("u_xx + u*u_x = 1", ENDS), ("-1e9 = -1e9*(u_xx + u*u_x)", ENDS[::-1]), ("1e-9*(u_xx + u*u_x - 1) = 0", ENDS)],
)
def test_scaling_and_order_change_nothing(equation, conditions, method):
    solution = pdebench.solve(problem(LINE, equation, conditions), method, tol=1e-9)
    millimetres = problem("{x: [0, 1e-3]}", "u_xx + 1e3*u*u_x = 1e6", ["u(0) = 0", "u(1e-3) = 0"])
    assert solution["u"](x=0.3) == pytest.approx(pdebench.solve(millimetres, method, tol=1e-9)["u"](x=3e-4), abs=2e-9)


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        ("euler-cauchy", [0.3], [0.3 + 1 / 0.3]),
        ("struck-string", [0.5, 0.5], [1 / 3]),
        ("competition", [10], [17.444998, 2.785150]),
        ("two-materials", [0.3, 1], [365.86377]),
    ],
)
def test_smooth_cases(name, point, expected, method):
    solution = pdebench.solve(case(name), method)
    assert solution.status == "converged"
    assert solution.evaluate(np.array([point], float))[0] == pytest.approx(expected, abs=1e-5 * max(expected))
    if name == "competition":
        assert solution["v"](t=200) == pytest.approx(11.600928, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        ("hot-edge", [0.5, 0.5], 0.25),
        ("cooling-slab", [0, 1], 0.3695557),
        ("plate", [0.5, 0.5], 0.001015588),
    ],
)
def test_cases_with_corners(name, point, expected, method):
    solution = pdebench.solve(case(name), method)
    assert solution.status == "converged"
    assert solution["u"](*point) == pytest.approx(expected, abs=3 * solution.tol)


def test_radiation_that_clashes_with_the_initial_state(method):
    conditions = ["u_x(0, t) = 0", "u_x(1, t) = -u(1, t)^4", "u(x, 0) = 1"]
    p = problem("{x: [0, 1], t: [0, 1]}", "u_t = u_xx", conditions)
    assert [clash.conditions for clash in p.clashes] == [(1, 2)]
    solution = pdebench.solve(p, method)
    assert solution.status == "converged"
    u = solution["u"]
    s, weights = np.polynomial.legendre.leggauss(60)
    s, weights = (s + 1) / 2, weights / 2
    lost = 1 - weights @ u(x=s, t=1)  # the heat that has gone is the heat that was radiated
    assert lost == pytest.approx(weights @ (2 * s * u(x=1, t=s**2) ** 4), abs=1e-4)


def test_a_guess_picks_the_branch(method):
    assert pdebench.solve(case("bratu-no-solution", **{"lambda": 1}), method)["u"](0.5) == pytest.approx(
        0.140539, rel=1e-5
    )
    upper = problem(LINE, "u'' + exp(u) = 0", ENDS, guess="4*sin(pi*x)")
    assert pdebench.solve(upper, method)["u"](0.5) == pytest.approx(4.091467, rel=1e-5)


def test_black_scholes_call(method):
    p = problem(
        "{S: [0, 400], t: [0, 1]}",
        "V_t + 0.02*S^2*V_SS + 0.05*S*V_S - 0.05*V = 0",
        ["V(0, t) = 0", "V(400, t) = 400 - 100*exp(-0.05*(1 - t))", "V(S, 1) = max(S - 100, 0)"],
    )
    solution = pdebench.solve(p, method, tol=1e-3)
    assert solution.status == "converged"
    assert solution["V"](S=100, t=0) == pytest.approx(10.450584, abs=3e-3)


HOPELESS = {
    "resonance": case("resonance"),
    "past the fold": case("bratu-no-solution"),
    "not unique": problem(LINE, "u'' + pi^2*u = 0", ENDS),
    "not unique in 2D": problem(SQUARE, "laplace(u) + 2*pi^2*u = sin(2*pi*x)*sin(pi*y)", SIDES),
    "blow-up": problem("{t: [0, 2]}", "u' = u^2", ["u(0) = 1"]),
    "unbalanced": problem(LINE, "u'' + u' = 1", ["u'(0) = 0", "u'(1) = 0"]),
    "not a number": problem(LINE, "u'' = sqrt(u - 2)", ENDS),
}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("resonance", "singular or resonant"),
        ("not unique", "singular or resonant"),
        ("not unique in 2D", "singular or resonant"),
        ("blow-up", "grows without bound"),
        ("unbalanced", "do not balance"),
    ],
)
def test_no_unique_solution_fails_with_its_cause(name, cause, method):
    solution = pdebench.solve(HOPELESS[name], method, tol=1e-3)
    assert (solution.status, solution.out_of_time) == ("failed", False)
    assert cause in solution.message


@pytest.mark.parametrize("name", ["past the fold", "not a number"])
def test_no_root_is_not_converged_however_long_it_is_given(name, method):
    solution = pdebench.solve(
        HOPELESS[name], method, tol=1e-3, **({"optimizer": "elm", "hidden": 48} if method == "ann" else {})
    )
    assert solution.status != "converged"
    assert not solution.out_of_time


def test_a_fixed_size_does_not_pass_off_a_minimum_as_a_solution(method):
    options = {"points": 33} if method == "fdm" else {"optimizer": "elm", "hidden": 12}
    assert pdebench.solve(HOPELESS["past the fold"], method, **options).status != "converged"


def test_limits_end_as_stopped_with_the_best_so_far(method):
    p = pdebench.load("problem6")
    small = pdebench.solve(p, method, tol=1e-9, **({"points": 17} if method == "fdm" else {"hidden": 70}))
    assert (small.status, small.rung.size) == ("stopped", 289 if method == "fdm" else 70)
    impossible = pdebench.solve(pdebench.load("problem5"), method, tol=1e-19)
    assert impossible.status == "stopped"
    assert error(impossible) < 1e-12
    assert pdebench.solve(p, method, tol=1e-9, time_limit=1e-6).out_of_time


def test_a_given_size_is_kept_under_a_loose_tolerance(method):
    solution = pdebench.solve(
        pdebench.load("problem5"), method, tol=0.01, **{"points" if method == "fdm" else "hidden": 65}
    )
    assert (solution.status, solution.rung.size) == ("converged", 65**2 if method == "fdm" else 65)


def test_evaluation_broadcasts_and_stays_in_the_box(method):
    u = pdebench.solve(pdebench.load("problem5"), method)["u"]
    x, y = np.linspace(0, 1, 4)[:, None], np.linspace(0, 1, 3)
    assert u(x=x, y=y) == pytest.approx(np.exp(-x) * (x + y**3), abs=1e-6)
    assert (u(x=0, y=1).shape, u(x=[], y=0).shape, u(x=0, y=1).dtype) == ((), (0,), np.float64)
    with pytest.raises(pdebench.ProblemError, match="outside the domain"):
        u(x=1.1, y=0)

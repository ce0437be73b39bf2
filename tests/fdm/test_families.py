"""Families by finite differences, against closed forms at values that no method saw."""

import numpy as np
import pytest
from scipy.optimize import brentq

import pdebench
from pdebench.fdm.families.joining import Together
from pdebench.numerics import leja
from pdebench.solving.families.afresh import Afresh, gauged_by_member, unseen_points
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, case, error, problem

LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]
PARABOLA = "x*(x - 1)/2"
INTERPOLATED = {"solver": "direct", "order": "spectral"}  # options that rule out the reduced basis


def solve(family, method="fdm", **options):
    return pdebench.solve(family, method, time_limit=3000, **options)


def assert_kept(solution):
    assert solution.status == "converged", solution.message
    assert max(error(solution), error(solution, unseen_points(solution.problem, 500, seed=9)[0])) < 3 * solution.tol


def test_each_leja_term_is_1_at_its_own_point_and_0_at_earlier_ones():
    nodes, heights = leja.sequence()
    degrees = np.arange(leja.MOST_DEGREE + 1)[:, None]
    table = leja.terms(degrees, nodes[degrees], nodes, heights)
    assert np.triu(table) == pytest.approx(np.eye(len(table)))
    assert np.abs(table).max() < 1 + 1e-9


def test_heat_for_any_diffusivity():
    solution = solve(case("fitting/family"))
    x, t, mu = np.linspace(0, 1, 7)[:, None, None], np.array([0, 0.3, 1])[:, None], np.array([0.1, 0.37, 1])
    decay = np.exp(-mu * np.pi**2 * t)
    assert solution.status == "converged"
    assert solution["u"](x=0.5, t=0.3, mu=0.37) == pytest.approx(0.3343636557886, abs=1e-6)
    assert solution["u"](x=x, t=t, mu=mu) == pytest.approx(decay * np.sin(np.pi * x), abs=1e-6)
    assert solution["integral(u)"](t=t, mu=mu) == pytest.approx(2 / np.pi * decay, abs=1e-6)
    assert solution["mu*u_x(0, t)"](t=t, mu=mu) == pytest.approx(np.pi * mu * decay, abs=1e-4)
    assert isinstance(solution.rung.evaluate.fields.basis, Together)
    with pytest.raises(pdebench.ProblemError, match="Keep mu within"):
        solution["u"](x=0.5, t=0.3, mu=2)


def test_bratu_up_to_near_its_fold():
    solution = solve(pdebench.load("family-bratu"))
    assert solution.status == "converged"
    for rate in (0.7, 2.9, 3.37):
        theta = brentq(lambda s, rate=rate: s - np.sqrt(2 * rate) * np.cosh(s / 4), 0, 4.7)
        assert solution.outputs["peak"](rate) == pytest.approx(2 * np.log(np.cosh(theta / 4)), abs=3e-6)


def test_five_conductivities_of_two_decades_need_few_members():
    ranges = ", ".join(f"k{i}: [0.1, 10]" for i in range(5))
    k = "where(x < 0.2, k0, where(x < 0.4, k1, where(x < 0.6, k2, where(x < 0.8, k3, k4))))"
    solution = solve(problem(LINE, f"diff({k}*u_x, x) = 0", ["u(0) = 0", "u(1) = 1"], family=f"{{{ranges}}}"))
    resistances = 10 ** np.random.default_rng(0).uniform(-1, 1, (5, 50))
    assert solution.status == "converged"
    assert solution.rung.evaluate.fields.count <= 5
    assert solution["u"](0.4, *1 / resistances) == pytest.approx(resistances[:2].sum(0) / resistances.sum(0), abs=1e-6)


@pytest.mark.parametrize("options", [{}, pytest.param(INTERPOLATED, marks=pytest.mark.slow)])
def test_small_members_keep_their_digits_over_six_decades(options):
    solution = solve(problem(LINE, "-k*u'' + u = sin(pi*x)", ENDS, family="{k: [1e-3, 1e3]}"), **options)
    k = np.geomspace(1e-3, 1e3, 23)
    assert solution["u"](0.5, k) == pytest.approx(1 / (1 + np.pi**2 * k), rel=1e-5)


@pytest.mark.parametrize("options", [{}, INTERPOLATED])
@pytest.mark.parametrize("source", ["abs(a - 0.3) + where(a > 0.5, 1, 0)", "1 + exp(-((a - 0.33)/0.002)^2)"])
def test_data_that_switch_or_peak_along_a_parameter(source, options):
    family = problem(LINE, f"u'' = {source}", ENDS, family="{a: [0, 1]}", exact=f"({source})*{PARABOLA}")
    assert_kept(solution := solve(family, **options))
    assert error(solution, np.array([[0.5, 0.5], [0.5, 0.5 + 1e-15], [0.5, 0.33], [0.5, 0.331]])) < 3 * solution.tol


@pytest.mark.parametrize("options", [{}, INTERPOLATED])
def test_a_product_of_parameters_that_vanishes_at_the_centre(options):
    exact = f"a*b*c*{PARABOLA}"
    family = problem(LINE, "u'' = a*b*c", ENDS, family="{a: [-1, 1], b: [-1, 1], c: [-1, 1]}", exact=exact)
    assert_kept(solve(family, **options))


@pytest.mark.slow
def test_a_damped_sweep_through_six_resonances():
    wave = "sqrt(k^2 + 0.3*i)"
    family = problem(LINE, f"u'' + {wave}^2*u = 1", ENDS, family="{k: [1, 20]}")
    solution, k = solve(family), np.linspace(1, 20, 400)
    root = np.sqrt(k**2 + 0.3j)
    assert solution.status == "converged"
    assert solution["u"](0.5, k) == pytest.approx((1 - 1 / np.cos(root / 2)) / root**2, abs=3 * solution.tol)


@pytest.mark.slow
def test_a_pinned_constant_follows_its_parameter():
    conditions = ["u_n = 0 on boundary", "u(0, 0) = b"]
    exact = "(1 - cos(pi*x))/(pi^2*a) + b"
    assert_kept(
        solve(problem(SQUARE, "a*laplace(u) = cos(pi*x)", conditions, family="{a: [1, 2], b: [0, 1]}", exact=exact))
    )


@pytest.mark.slow
def test_a_pipe_for_any_biot_number():
    family = problem(
        "{x: [-1, 1], y: [-1, 1]}",
        "laplace(u) = 0",
        ["u = 1 on bore", "u_n + h*u = 0 on rest"],
        family="{h: [0.1, 100]}",
        shapes='{bore: "disc(0, 0, 0.3)"}',
        region="disc(0, 0, 1) and not bore",
        exact="1 - log(sqrt(x^2 + y^2)/0.3)/(1/h - log(0.3))",
        outputs="{loss: integral(u_n on bore)}",
    )
    assert_kept(solution := solve(family))
    assert solution.outputs["loss"](h=2) == pytest.approx(2 * np.pi / (1 / 2 - np.log(0.3)), rel=1e-5)


@pytest.mark.slow
def test_an_oscillator_for_any_damping_and_frequency():
    exact = "exp(-z*w*t)*(cos(w*sqrt(1 - z^2)*t) + z/sqrt(1 - z^2)*sin(w*sqrt(1 - z^2)*t))"
    conditions, ranges = ["u(0) = 1", "u'(0) = 0"], "{z: [0, 0.5], w: [1, 2]}"
    assert_kept(solve(problem("{t: [0, 5]}", "u'' + 2*z*w*u' + w^2*u = 0", conditions, family=ranges, exact=exact)))


@pytest.mark.slow
def test_stencils_are_interpolated_too():
    family = problem(LINE, "u'' = a^2*u", "from exact", family="{a: [1, 3]}", exact="exp(-a*x)")
    coarse, fine = (error(solve(family, points=n)) for n in (17, 33))
    assert coarse / fine == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize(
    ("domain", "equation", "conditions", "ranges", "words"),
    [
        (LINE, "u'' + a^2*u = 1", ENDS, "[1, 4]", "singular near a = 3.14"),
        (LINE, "u'' + a^2*u = sin(2*pi*x)", ENDS, "[1, 4]", "singular near a = 3.14"),  # which no data excite
        (SQUARE, "laplace(u) + a^2*u = sin(pi*x)*sin(pi*y)", "u = 0 on boundary", "[5, 8]", "near a = 7.02"),  # double
        (LINE, "u'' = 1", ["u(0) = 0", "u'(1) + a*u(1) = 0"], "[-2, 1]", "singular near a = -1"),
        (LINE, "u'' + a*u - u^3 = 0.3*sin(2*pi*x)", ENDS, "[8, 12]", "singular near a = 9.87"),  # a pitchfork
        (LINE, "u'' + a*exp(u) = 0", ENDS, "[0, 4]", "With a = 4: Newton"),
    ],
)
def test_a_resonance_or_a_fold_is_never_converged(domain, equation, conditions, ranges, words):
    solution = solve(problem(domain, equation, conditions, family=f"{{a: {ranges}}}"))
    assert solution.status == "failed"
    assert words in solution.message


@pytest.mark.slow
def test_a_free_constant_is_no_resonance():
    equation, conditions = "diff((a + u_x^2)*u_x, x) = cos(pi*x)", ["u'(0) = 0", "u'(1) = 0"]
    assert solve(problem(LINE, equation, conditions, family="{a: [1, 2]}"), accuracy=1e-4).status == "converged"


@pytest.mark.slow
def test_kovasznay_flow_for_any_reynolds_number():
    flow = problem(
        "{x: [-0.5, 1], y: [-0.5, 0.5]}",
        ["u*u_x + v*u_y + p_x = laplace(u)/Re", "u*v_x + v*v_y + p_y = laplace(v)/Re", "u_x + v_y = 0"],
        family="{Re: [10, 40]}",
        unknowns="[u, v, p]",
        parameters="{l: Re/2 - sqrt(Re^2/4 + 4*pi^2)}",
        exact="{u: 1 - exp(l*x)*cos(2*pi*y), v: l/(2*pi)*exp(l*x)*sin(2*pi*y), p: (1 - exp(2*l*x))/2}",
    )
    solution, points = solve(flow, accuracy=1e-3), unseen_points(flow, 300, seed=9)[0]
    right = gauged_by_member(flow, lambda x: evaluate(flow.exact, x))(points)
    assert solution.status == "converged", solution.message
    assert (np.abs(solution.evaluate(points) - right) < 3 * np.array(list(solution.tols.values()))).all()


@pytest.mark.slow
def test_a_jump_between_branches_is_never_converged():
    """The solution tends to 1 or to -1 as it starts above or below 0."""
    solution = solve(problem("{t: [0, 40]}", "u' = u - u^3", "u(0) = a", family="{a: [-0.5, 0.7]}"), accuracy=1e-3)
    assert solution.status == "stopped"


class _WrongAtACorner:
    """Its rungs agree, and are right except near the largest a."""

    def rungs(self, problem, options, goal):
        for size in range(3):
            yield Rung(lambda p: p[:, 1] * p[:, 0] * (p[:, 0] - 1) / 2 * (1 + 1e-4 * (p[:, 1] > 1.999)), size)


def test_the_audit_looks_at_the_corners_of_the_range():
    solution = solve(problem(LINE, "u'' = a", ENDS, family="{a: [1, 2]}"), _WrongAtACorner())
    assert solution.status == "stopped"
    assert solution.message.startswith("With a = 2: ")


def test_each_member_has_its_own_zero_mean():
    family = problem(LINE, "u'' = 2*a", ["u'(0) = 0", "u'(1) = 2*a"], family="{a: [1, 2]}", exact="a*x^2")
    points = family.interior.sample(9).points
    right = points[:, 1:] * (points[:, :1] ** 2 - 1 / 3)
    assert gauged_by_member(family, lambda x: evaluate(family.exact, x))(points) == pytest.approx(right)
    assert solve(family).evaluate(points) == pytest.approx(right, abs=1e-6)


def test_members_solved_afresh():
    family = problem(LINE, "u'' = a", ENDS, family="{a: [1, 2]}", exact=f"a*{PARABOLA}")
    afresh, (points, _) = Afresh(family), unseen_points(family, 100, seed=1)
    assert afresh(points) == pytest.approx(evaluate(family.exact, points), abs=1e-12)
    assert len(afresh.seconds) == len(np.unique(points[:, 1]))

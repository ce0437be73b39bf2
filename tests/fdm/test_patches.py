"""Equations and flows on curved patches through `solve`, against known solutions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import pdebench
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.plane import Plane
from pdebench.solving.probes import probe_points
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, assert_stated_values, case, manufactured, problem, stated

PIPE = "disc(0.45, 0.55, 0.2)"
HOLE, DISC, CENTRED = f"not {PIPE}", "disc(0, 0, 1)", "{x: [-1, 1], y: [-1, 1]}"
IN_TIME = "{x: [0, 1], y: [0, 1], t: [0, 0.5]}"
SMOOTH, SLOPE = "sin(2*x)*exp(y) + x*y^2", "diff(w, x)*normal(x) + diff(w, y)*normal(y)"
VORTICES = '{u: "sin(x)*cos(y)*exp(-0.2*t)", v: "-cos(x)*sin(y)*exp(-0.2*t)", p: "(cos(2*x) + cos(2*y))/4*exp(-0.4*t)"}'
slow = pytest.mark.slow


def conduction(k):
    return f"diff({k}*u_x, x) + diff({k}*u_y, y) = 0"


def flow(mu, rho=1, in_time=False):
    return [
        f"{rho}*({f'{w}_t + ' * in_time}u*{w}_x + v*{w}_y) + p_{x} = {mu}*laplace({w})" for w, x in ("ux", "vy")
    ] + ["u_x + v_y = 0"]


def assert_right(posed, **options):
    """Each unknown is within its own tolerance at new points. A floating one may be off by a constant."""
    solution = pdebench.solve(posed, "fdm", **options)
    assert solution.status == "converged", solution.message
    points = probe_points(posed, 1000, seed=77)
    errors = solution.evaluate(points) - evaluate(posed.exact, points)
    for m in set(posed.gauge.floating) - set(posed.gauge.pins):
        errors[:, m] -= np.median(errors[:, m])
    assert (np.abs(errors).max(axis=0) < list(solution.tols.values())).all()
    return solution


@pytest.mark.parametrize(
    "name",
    [
        *["l-shape", "pipe-in-plate", "round-source", "channel", "nafems-t4", "torsion", "polar-disc"],
        *(pytest.param(name, marks=slow) for name in ("hot-patch", "cavity", "cylinder")),
    ],
)
def test_the_stated_values_are_met(name):
    name = f"shapes/{name}"
    solution = pdebench.solve(case(name), "fdm", **stated(name)["options"])
    assert solution.status == "converged"
    assert_stated_values(solution, name)


@pytest.mark.parametrize(
    ("equation", "exact", "conditions"),
    [
        ("(2 + x)*u_xx + u_xy + (1 + y^2)*u_yy + 3*u_x - u = 0", SMOOTH, "from exact"),
        ("laplace(u) = 0", SMOOTH, [f"u_n + 2*u = {SLOPE} + 2*w on boundary"]),
        ("laplace(u) = 0", SMOOTH, [f"u_n = {SLOPE} on boundary"]),
        ("laplace(u) = 0", SMOOTH, [f"u_n = {SLOPE} on boundary", "u(0, 0) = 0"]),
        (conduction("(1 + u^2)"), f"2 + {SMOOTH}", [f"u_n + u^4 = {SLOPE} + w^4 on boundary"]),
        (conduction("u"), f"300 + 50*({SMOOTH})", "from exact"),
        ("laplace(u) + 400*u = 0", "sin(12*x + 16*y)", "from exact"),
        ("0.01*laplace(u) = u_x", "exp(100*(x - 1))*cos(y) + y", "from exact"),
        (
            conduction("where(x < 0.5, 1, 4)"),
            "where(x < 0.5, 4, 1)*sin(2*pi*x)*exp(y)",
            ["u(0, y) = u(1, y)", "u = w on rest"],
        ),
    ],
    ids=["mixed", "Robin", "floating", "pinned", "radiation", "degenerate at 0", "waves", "layer", "periodic"],
)
def test_equations_round_a_hole(equation, exact, conditions):
    assert "patches" in assert_right(manufactured(SQUARE, equation, exact, conditions, region=HOLE)).rung.scheme


@pytest.mark.parametrize(
    "region",
    [
        "not disc(0.3, 0.5, 0.2) and not disc(0.65001, 0.5, 0.15)",
        "not disc(0.5, 0.5, 0.5)",
        "disc(0.5, 0.5, 0.5) and not disc(0.7, 0.5, 0.3)",
        "polygon((0, 0), (1, 0.1), (0.7, 0.1))",
    ],
)
def test_thin_regions(region):
    assert_right(manufactured(SQUARE, "laplace(u) = 0", SMOOTH, region=region))


def test_a_system_in_unlike_units():
    equations = ["3*u_xx + u_yy + 2e-5*v_xy = 0", "v_xx + 3*v_yy + 2e5*u_xy = u*v"]
    exact = '{u: "sin(x + 2*y)", v: "1e5*exp(x*y)"}'
    assert_right(manufactured(SQUARE, equations, exact, unknowns="[u, v]", region=HOLE))


def test_the_flux_is_matched_round_an_inclusion():
    inside = "x^2 + y^2 < 0.25"
    field = f"where({inside}, 2/101*x, x - 99/404*x/(x^2 + y^2))"  # Maxwell's, for a cylinder in a uniform field
    assert_right(problem(CENTRED, conduction(f"where({inside}, 100, 1)"), exact=field))


def test_grading_finds_a_square_root_where_the_conditions_change():
    root = "sqrt(abs(sqrt(x^2 + y^2) + x)/2)"
    conditions = ["u_n = 0 on y = 0 and x > 0", "u = 0 on y = 0 and x < 0", f"u = {root} on rest"]
    solution = pdebench.solve(problem("{x: [-1, 1], y: [0, 1]}", "laplace(u) = 0", conditions), "fdm")
    z = np.geomspace(1e-10, 0.9, 40) * np.exp(1j * np.linspace(0.1, 3, 40))
    assert solution.status == "converged"
    assert solution["u"](x=z.real, y=z.imag) == pytest.approx(np.sqrt(z).real, abs=2e-6)


def test_a_narrow_source_is_seen_by_the_first_mesh():
    bump = "exp(-((x - 0.3)^2 + (y + 0.2)^2)/0.01^2)"
    assert_right(manufactured(CENTRED, "laplace(u) = 0", bump, ["u = 0 on boundary"], region=DISC), accuracy=1e-3)


@pytest.mark.parametrize(
    ("equation", "conditions", "cause"),
    [
        (f"laplace(u) + {special.jn_zeros(0, 1)[0] ** 2:.16g}*u = 1", ["u = 0 on boundary"], "resonant"),
        (flow(1), ["u = x on boundary", "v = 0 on boundary"], "do not balance"),
    ],
)
def test_no_solution_is_reported(equation, conditions, cause):
    keys = {"unknowns": "[u, v, p]"} if isinstance(equation, list) else {}
    solution = pdebench.solve(problem(CENTRED, equation, conditions, region=DISC, **keys), "fdm")
    assert solution.status == "failed"
    assert cause in solution.message


@pytest.mark.parametrize(
    ("equation", "exact"),
    [
        ("u_t = laplace(u)", "sin(2*x + t)*exp(y - t)"),
        ("u_t = 0.1*laplace(u) + u - u^3", "sin(2*x + 3*t)*exp(y - t)"),
        ("u_tt = laplace(u)", "sin(1.5*x + 2*y - 2.5*t)"),
    ],
)
def test_marching_round_a_hole(equation, exact):
    assert_right(manufactured(IN_TIME, equation, exact, region=HOLE), accuracy=1e-4)


@slow
def test_a_quenched_disc_is_right_up_to_its_blind_zone():
    conditions = ["u = 0 on boundary", "u(x, y, 0) = 1"]
    posed = problem("{x: [-1, 1], y: [-1, 1], t: [0, 0.5]}", "u_t = laplace(u)", conditions, region=DISC)
    solution, zeros = pdebench.solve(posed, "fdm", time_limit=600), special.jn_zeros(0, 2000)
    assert solution.status == "converged"
    r = 1 - np.geomspace(0.01, 1, 30)
    for t in np.geomspace(1e-6, 0.5, 12):
        series = special.j0(np.outer(r, zeros)) @ (2 * np.exp(-(zeros**2) * t) / zeros / special.j1(zeros))
        assert solution["u"](x=0.6 * r, y=0.8 * r, t=t) == pytest.approx(series, abs=1e-4)


def test_kovasznays_flow_on_a_box():
    k = 20 - np.sqrt(400 + 4 * np.pi**2)
    exact = f'{{u: "1 - exp({k}*x)*cos(2*pi*y)", v: "{k}/(2*pi)*exp({k}*x)*sin(2*pi*y)", p: "-exp(2*{k}*x)/2"}}'
    assert_right(problem("{x: [-0.5, 1], y: [0, 1]}", flow(0.025), exact=exact, unknowns="[u, v, p]"))


def test_a_flow_is_recognised_under_any_names_order_and_units():
    equations = ["a_x + b_y = 0", "1e21*laplace(b) = q_y", "q_x = 1e21*laplace(a)"]
    exact = '{q: "1e6*exp(1e-12*x*y)", b: "-1e-9*cos(2e-6*x)*sin(2e-6*y)", a: "1e-9*sin(2e-6*x)*cos(2e-6*y)"}'
    domain, region = "{x: [0, 1e6], y: [0, 1e6]}", "not disc(5e5, 4e5, 2e5)"
    assert_right(manufactured(domain, equations, exact, unknowns="[q, b, a]", region=region))


def test_flow_between_turning_cylinders():
    turning = "(1/(x^2 + y^2) - 1)/3"
    exact = f'{{u: "-y*{turning}", v: "x*{turning}", p: "((x^2 + y^2)/2 - log(x^2 + y^2) - 0.5/(x^2 + y^2))/9"}}'
    posed = problem(CENTRED, flow(1), exact=exact, unknowns="[u, v, p]", region=f"{DISC} and not disc(0, 0, 0.5)")
    assert_right(posed, accuracy=1e-4)


@pytest.mark.parametrize("periodic", [False, True])
def test_decaying_vortices(periodic):
    end = "2*pi" if periodic else "1"
    wrapped = [f"{w}({a}, t) = {w}({b}, t)" for w in "uvp" for a, b in (("0, y", "2*pi, y"), ("x, 0", "x, 2*pi"))]
    conditions = [*wrapped, "u(x, y, 0) = sin(x)*cos(y)", "v(x, y, 0) = -cos(x)*sin(y)"] if periodic else "from exact"
    domain = f"{{x: [0, {end}], y: [0, {end}], t: [0, 1]}}"
    solution = pdebench.solve(
        problem(domain, flow(0.1, in_time=True), conditions, exact=VORTICES, unknowns="[u, v, p]"), "fdm"
    )
    assert solution.status == "converged"
    x = np.linspace(0, 1, 9)
    for t in (0, 1e-6, 0.4, 1):
        assert solution["u"](x=x, y=0.3, t=t) == pytest.approx(np.sin(x) * np.cos(0.3) * np.exp(-0.2 * t), abs=1e-6)
        pressures = solution["p"](x=x, y=0.3, t=t)
        assert pressures - pressures[0] == pytest.approx((np.cos(2 * x) - 1) / 4 * np.exp(-0.4 * t), abs=1e-6)


@slow
def test_convection_in_a_heated_cavity():
    """At Rayleigh number 1e4 and Prandtl number 0.71, de Vahl Davis's mean Nusselt number is 2.24."""
    across, up, mass = flow(0.71)
    equations = [across, f"{up} + 7100*T", mass, "u*T_x + v*T_y = laplace(T)"]
    walls = ["u = 0 on boundary", "v = 0 on boundary", "T(0, y) = 1", "T(1, y) = 0", "T_y(x, 0) = 0", "T_y(x, 1) = 0"]
    posed = problem(SQUARE, equations, walls, unknowns="[u, v, p, T]", outputs="{heat: integral(T_n on x = 0)}")
    assert pdebench.solve(posed, "fdm", accuracy=1e-4).outputs["heat"] == pytest.approx(2.24, abs=0.006)


def step():
    inflow = ["u = 16*(y - 0.5)*(1 - y) on x = 0", "v = 0 on x = 0", "p = 0 on x = 4", "v = 0 on x = 4"]
    conditions = [*inflow, "u = 0 on rest", "v = 0 on rest"]
    return problem("{x: [0, 4], y: [0, 1]}", flow(0.1), conditions, unknowns="[u, v, p]", region="x > 1 or y > 0.5")


@slow
def test_flow_round_an_inner_corner():
    solution = pdebench.solve(step(), "fdm", time_limit=600)
    assert solution.status == "converged"
    assert solution["u"](x=3.9, y=0.5) == pytest.approx(0.5, abs=1e-4)  # Poiseuille's profile, at half the speed


@slow
def test_a_pressure_without_bound_is_never_converged_outside_a_blind_zone():
    solution = pdebench.solve(replace(step(), clashes=()), "fdm", accuracy=1e-4)
    assert (solution.status, "p has no bound" in solution.message) == ("stopped", True)


def test_an_absorbing_condition_is_declined():
    conditions = ["u_t + u_n = 0 on boundary", "u(x, y, 0) = exp(-x^2)", "u_t(x, y, 0) = 0"]
    solution = pdebench.solve(problem(IN_TIME, "u_tt = laplace(u)", conditions, region=HOLE), "fdm")
    assert (solution.status, solution.applies) == ("failed", False)


def test_a_fluid_at_rest_has_the_hydrostatic_pressure():
    across, up, mass = flow(1)
    walls, exact = ["u = 0 on boundary", "v = 0 on boundary"], '{u: "0", v: "0", p: "-y"}'
    assert_right(
        problem(SQUARE, [across, f"{up} - 1", mass], walls, exact=exact, unknowns="[u, v, p]", region=HOLE), tol=1e-6
    )


def test_higher_orders_are_declined():
    posed = problem(CENTRED, "laplace(laplace(u)) = 1", ["u = 0 on boundary", "u_n = 0 on boundary"], region=DISC)
    solution = pdebench.solve(posed, "fdm", order="spectral")
    assert (solution.status, solution.applies) == ("failed", False)


@slow
def test_a_flow_that_starts_from_rest():
    """A pressure drop of t drives the core of a channel at t²/2, until the layers at its walls arrive."""
    ends = ["p = t on x = 0", "p = 0 on x = 1", "v = 0 on boundary", "u = 0 on y = 0 or y = 1"]
    conditions = [*ends, "u(x, y, 0) = 0", "v(x, y, 0) = 0"]
    posed = problem(IN_TIME, flow(0.01, in_time=True), conditions, unknowns="[u, v, p]")
    solution = pdebench.solve(posed, "fdm", tol=1e-3)
    assert solution.status == "converged"
    assert solution["u"](x=0.3, y=0.5, t=0.5) == pytest.approx(0.125, abs=1e-5)
    assert solution["p"](x=0.25, y=0.4, t=0.4) == pytest.approx(0.3, abs=1e-5)


@pytest.mark.parametrize("region", [HOLE, "not disc(0.2, 0.5, 0.2)"], ids=["hole", "cusps"])
def test_patches_offer_their_own_derivatives(region):
    posed = problem(SQUARE, "laplace(u) = 0", "from exact", exact="sin(2*x)*exp(2*y)", region=region)
    rung, points = pdebench.solve(posed, "fdm", tol=1e-9).rung, probe_points(posed, 300, seed=5)
    x, y = points.T
    assert rung.derivative(0, (1, 0), points) == pytest.approx(2 * np.cos(2 * x) * np.exp(2 * y), abs=1e-5)
    x, y = (points := posed.interior.sample(300).points).T
    assert rung.derivative(0, (1, 1), points) == pytest.approx(4 * np.cos(2 * x) * np.exp(2 * y), abs=1e-5)


@pytest.mark.parametrize(
    ("equation", "conditions"),
    [
        ("laplace(u) = where(abs(x - y/3) < 0.001, 1, 0)", ["u = 0 on boundary"]),
        (conduction("where(cos(3*x)*cos(2*y) + x/3 > 0.4, 12, 1)"), ["u = x on boundary"]),
    ],
    ids=["thin strip", "wavy interface"],
)
def test_curves_that_the_outline_follows_do_not_refine_the_first_mesh(equation, conditions):
    plane = Plane(problem(CENTRED, equation, conditions, region=DISC))
    assert len(Patches.first(plane).tiling) == len(plane.charts)


@slow
def test_a_thin_ring_of_sources():
    """A source of 1000 between the radii a and b, in the unit disc."""
    a, b = 0.5, 0.502
    equation = f"-laplace(u) = where(disc(0, 0, {b}) and not disc(0, 0, {a}), 1000, 0)"
    solution = pdebench.solve(problem(CENTRED, equation, ["u = 0 on boundary"], region=DISC), "fdm", time_limit=600)
    assert solution.status == "converged"
    at_centre = 1000 * ((b**2 - a**2) / 4 - (b**2 * np.log(b) - a**2 * np.log(a)) / 2)
    assert solution["u"](x=0, y=0) == pytest.approx(at_centre, abs=solution.tol)

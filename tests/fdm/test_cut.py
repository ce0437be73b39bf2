"""Stencils on cut grids, against manufactured and classical solutions."""

import numpy as np
import pytest

from benchmarks.shapes import make
from pdebench import load_solution, solve
from pdebench.reading.loader import loads
from pdebench.solving.probes import probe_points
from tests.helpers import case, error, manufactured, problem

PLANE, SOLID = "{x: [-1, 1], y: [-1, 1]}", "{x: [-1, 1], y: [-1, 1], z: [-1, 1]}"
IN_TIME = "{x: [-1, 1], y: [-1, 1], t: [0, 1]}"
WAVY = "exp(x/2)*sin(2*y + 0.3) + cos(2*x)"
DISC, RING = "disc(0.03, 0.02, 0.9)", "disc(0.03, 0.02, 0.9) and not disc(0.1, 0, 0.3)"


def slope_of_w(axes="xy"):
    return " + ".join(f"normal({d})*diff(w, {d})" for d in axes)


def conditions(kind, axes="xy"):
    slope = slope_of_w(axes)
    forms = {"dirichlet": "u = w", "neumann": f"u_n = {slope}", "robin": f"u_n + u = {slope} + w"}
    return [f"{forms[kind]} on boundary"]


def poisson(region, kind="dirichlet"):
    return manufactured(PLANE, "laplace(u) = 0", WAVY, conditions(kind), region=region)


def fitted_order(posed, sizes, **options):
    points = probe_points(posed, 200, seed=77)
    errors = [error(solve(posed, points=n, **options), points) for n in sizes]
    return -np.polyfit(np.log(np.array(sizes) - 1), np.log(errors), 1)[0]


@pytest.mark.parametrize("order", [2, 4])
@pytest.mark.parametrize("kind", ["dirichlet", "robin"])
def test_order_on_a_circle(kind, order):
    assert fitted_order(poisson(DISC, kind), (21, 31, 45, 65), order=order) == pytest.approx(order, abs=0.4)


@pytest.mark.parametrize("kind", ["dirichlet", "robin"])
def test_order_six_on_a_circle(kind):
    assert fitted_order(poisson(DISC, kind), (21, 41), order=6) > 5.5


@pytest.mark.parametrize("order", [2, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["dirichlet", "robin"])
def test_order_on_a_sphere(kind, order):
    exact, region = "exp(x/2)*sin(2*y + 0.3) + cos(2*x + z)", "ball(0.03, 0.02, 0, 0.9)"
    posed = manufactured(SOLID, "laplace(u) = 0", exact, conditions(kind, "xyz"), region=region)
    assert order - 0.4 < fitted_order(posed, (13, 25), order=order) < order + 1


def test_order_of_a_nonlinear_problem_with_mixed_derivatives():
    radiating = [f"u_n + u^3 = {slope_of_w()} + w^3 on boundary"]
    posed = manufactured(PLANE, "u_xx + u_xy + 2*u_yy + 3*u_x = u^3", WAVY, radiating, region=DISC)
    assert fitted_order(posed, (21, 41), order=4) > 3.5


def test_the_five_point_stencil_is_exact_for_a_quadratic():
    torsion = problem(
        PLANE, "laplace(u) = -4", ["u = 0 on boundary"], region="disc(0, 0, 0.9)", exact="0.81 - x^2 - y^2"
    )
    solution = solve(torsion, points=17, solver="direct")
    assert solution.rung.scheme == "five-point, sparse LU"
    assert error(solution) < 1e-12


@pytest.mark.parametrize("solver", ["gauss-seidel", "sor", "multigrid", "auto"])
@pytest.mark.parametrize("kind", ["dirichlet", "robin"])
def test_iterations_reach_the_direct_solution(kind, solver):
    posed = poisson(RING, kind)
    direct, iterated = (solve(posed, points=29, solver=name) for name in ("direct", solver))
    points = probe_points(posed, 100, seed=1)
    assert iterated.status == "converged"
    assert np.abs(iterated.evaluate(points) - direct.evaluate(points)).max() < 0.01 * error(direct, points)


def test_multigrid_takes_no_more_steps_on_a_finer_grid():
    coarse, fine = (solve(poisson(RING), points=n, solver="multigrid").rung.steps for n in (33, 129))
    assert fine <= coarse + 2


@pytest.mark.parametrize("kind", ["dirichlet", "robin"])
def test_nodes_next_to_the_boundary_do_no_harm(kind):
    """The circle passes through twelve points of the lattice, and then just beside them."""
    for gap in (0, 1e-12, 1e-8, 1e-5, 1e-3, -1e-8):
        solution = solve(poisson(f"disc(0, 0, {0.625 + gap!r})", kind), points=33, order=4)
        assert error(solution) < 1e-4


def test_a_point_condition_fixes_a_floating_constant():
    pinned = [*conditions("neumann"), "u(0.5, 0) = exp(0.25)*sin(0.3) + cos(1)"]
    solution = solve(manufactured(PLANE, "laplace(u) = 0", WAVY, pinned, region=DISC), order=4, tol=1e-4)
    assert solution.status == "converged"
    assert error(solution) < 1e-4


def test_a_system_with_conditions_on_parts_of_a_face():
    given = [
        "u = sin(x + y) on y = -1 and x < 0.23",
        "v = x*exp(y) on y = -1 and x < 0.23",
        "u_n + u - v = (normal(x) + normal(y))*cos(x + y) + sin(x + y) - x*exp(y) on rest",
        "v_n = (normal(x) + x*normal(y))*exp(y) on rest",
    ]
    equations = ["laplace(u) = u + u*v/4", "laplace(v) = u_x"]
    posed = manufactured(
        PLANE, equations, "{u: sin(x + y), v: x*exp(y)}", given, region="not disc(0, 0.2, 0.4)", unknowns="[u, v]"
    )
    solution = solve(posed, order=4, tol=1e-4)
    assert solution.status == "converged"
    assert error(solution) < 1e-4


@pytest.mark.parametrize(("rate", "kind"), [("u_t", "robin"), ("u_tt", "dirichlet")])
def test_order_in_time(rate, kind):
    start = ["u(x, y, 0) = exp(x/2)*sin(2*y)", "u_t(x, y, 0) = exp(x/2)*cos(2*y)"][: len(rate) - 2]
    posed = manufactured(
        IN_TIME, f"{rate} = laplace(u)", "exp(x/2)*sin(2*y + t)", conditions(kind) + start, region=DISC
    )
    assert fitted_order(posed, (15, 29), order=4) > 3.5


@pytest.mark.parametrize("order", [pytest.param(2, marks=pytest.mark.slow), 4])
def test_order_across_a_curved_interface(order):
    """A round inclusion, ten times as conductive, in a uniform field."""
    exact, k = "where(x^2 + y^2 < 0.25, 2*x/11, x*(1 - 9/44/(x^2 + y^2)))", "where(x^2 + y^2 < 0.25, 10, 1)"
    posed = problem(PLANE, f"diff({k}*u_x, x) + diff({k}*u_y, y) = 0", exact=exact, region="disc(0, 0, 0.95)")
    assert fitted_order(posed, (41, 61, 91, 131), order=order) > order - 0.5
    assert error(solve(posed, points=41, order=order)) < {2: 5e-3, 4: 5e-4}[order]  # lines touch the circle


def test_no_fit_reaches_across_an_interface_where_it_meets_a_curved_wall():
    exact, k = "where(x < 0.13, x - 0.13, (x - 0.13)/10)*(1 + y)", "where(x < 0.13, 1, 10)"
    posed = problem(PLANE, f"diff({k}*u_x, x) + diff({k}*u_y, y) = 0", exact=exact, region=DISC)
    solution = solve(posed, points=21, order=4)
    assert error(solution, probe_points(posed, 500, seed=1)) < 1e-6
    x = 0.13 + np.array([-0.4, -1e-5, 1e-5, 0.4])
    assert solution["u_x"](x, 0.2) == pytest.approx([1.2, 1.2, 0.12, 0.12], rel=1e-5)


def test_slopes_are_right_where_two_polynomials_meet():
    """Along a line close to the wall, the interpolant jumps from one anchor's fit to the next."""
    solution, x = solve(poisson(DISC, "robin"), points=41, order=4), np.linspace(-0.2, 0.2, 4001)
    truth = np.exp(x / 2) * np.sin(2 * 0.88 + 0.3) / 2 - 2 * np.sin(2 * x)
    assert np.abs(solution["u_x"](x, 0.88) - truth).max() < 1e-3


def test_the_last_grid_is_sized_to_the_memory():
    """Doubling the intervals would end on one and the same grid."""
    less, more = (solve(poisson(DISC), order=2, tol=1e-9, memory=memory) for memory in (4e6, 6e6))
    assert less.out_of_memory
    assert 1.3 < more.rung.size / less.rung.size < 1.8
    assert error(more) < error(less) < less.estimate


def test_no_stencil_reaches_across_a_slit():
    """The slit is a thirtieth of a cell wide, and parts two solutions."""
    given = ["u = 1 + x*y on y > 0.3*x + 0.01", "u = x^2 - y^2 on rest"]
    posed = problem(PLANE, "laplace(u) = 0", given, region="abs(y - 0.3*x - 0.01) > 0.001")
    x = np.linspace(-0.9, 0.9, 50)
    points = np.vstack([np.column_stack([x, 0.3 * x + 0.01 + gap]) for gap in (-0.02, -0.0011, 0.0011, 0.02)])
    x, y = points.T
    truth = np.where(y > 0.3 * x + 0.01, 1 + x * y, x**2 - y**2)
    assert np.abs(solve(posed, points=33, order=4).evaluate(points)[:, 0] - truth).max() < 1e-9


def test_the_first_grid_sees_a_small_hole():
    exact = "log((x - 0.337)^2 + (y - 0.171)^2)"
    posed = problem(PLANE, "laplace(u) = 0", exact=exact, region="not disc(0.337, 0.171, 0.04)")
    solution = solve(posed, order=4, tol=0.03)
    assert solution.status == "converged"
    assert error(solution) < 0.03
    assert "Raise 'points'" in solve(posed, points=17).message


def test_a_reentrant_corner_is_not_taken_for_converged():
    exact = "(x^2 + y^2)^(1/3)*cos(2/3*acos(-(x + y)/sqrt(2*x^2 + 2*y^2 + 1e-30)))"
    posed = problem(PLANE, "laplace(u) = 0", exact=exact, region="x < 0 or y < 0")
    assert solve(posed, order=4, tol=3e-3, memory=3e7).status == "stopped"


@pytest.mark.parametrize(
    ("equation", "region", "options", "words"),
    [
        ("laplace(u) = 1", "disc(0, 0, 0.9) and not disc(0, 0, 0.8999)", {"order": 4}, "too thin"),
        ("laplace(u) = 1", DISC, {"solver": "transform"}, "no 'transform'"),
    ],
)
def test_refusals(equation, region, options, words):
    solution = solve(problem(PLANE, equation, ["u = 0 on boundary"], region=region), **options)
    assert (solution.status, solution.applies) == ("failed", False)
    assert words in solution.message


def test_a_pressure_is_refused():
    stokes = ["laplace(u) = p_x", "laplace(v) = p_y", "u_x + v_y = 0"]
    solution = solve(
        problem(PLANE, stokes, ["u = y on boundary", "v = 0 on boundary"], region=DISC, unknowns="[u, v, p]"), order=2
    )
    assert not solution.applies
    assert "pressure" in solution.message


def test_the_hollow_cube():
    solution = solve(case("shapes/hollow-cube"), accuracy=1e-3)
    assert solution.status == "converged"
    assert error(solution) < solution.tol
    assert solution.evaluate(np.array([[0.5, 0.1, 0.1]]))[0, 0] == pytest.approx(1.1573805850898, abs=solution.tol)


def test_a_gap_narrower_than_a_cell_is_not_taken_for_closed():
    """All the flux passes between two insulated discs. Every coarse grid finds none, and they agree on it."""
    given = ["u(-1, y) = 0", "u(1, y) = 1", "u_n = 0 on rest"]
    region = "not disc(0.03, 0.7137, 0.5999) and not disc(0.03, -0.4863, 0.6)"
    assert (
        solve(problem(PLANE, "laplace(u) = 0", given, region=region), accuracy=0.01, order=2, memory=2e7).status
        == "stopped"
    )


@pytest.mark.slow
def test_a_fit_that_swings_between_the_nodes_of_a_gap_is_not_taken_for_converged():
    """At 385 points the nodes are right to 2e-7 and two grids agree at the probes, but the error is 5e-6."""
    solution = solve(loads(make(7024).text)[0], order=4, tol=1e-6, points=385, time_limit=600)
    assert error(solution, probe_points(solution.problem, 3000, seed=2020)) > 3e-6
    assert solution.status == "stopped"


@pytest.mark.slow
@pytest.mark.parametrize("equation", ["u_t = laplace(u)", "u_t + 5*u_x = laplace(u) - u^3"])
def test_diffusion_in_a_solid_needs_no_factorisation(equation):
    given = [*conditions("robin", "xyz"), "u(x, y, z, 0) = w"]
    domain, exact = SOLID.replace("}", ", t: [0, 0.5]}"), "sin(x + t)*cos(y)*exp(z/2 - t)"
    solution = solve(
        manufactured(domain, equation, exact, given, region="ball(0, 0, 0, 0.9)"), tol=1e-3, time_limit=600
    )
    assert (solution.status, "multigrid" in solution.rung.scheme) == ("converged", True)
    assert error(solution) < 1e-3


def ball(dimension, equation, exact, given, time=""):
    names = [f"x{d}" for d in range(dimension)]
    domain = "{" + ", ".join(f"{x}: [-1, 1]" for x in names) + time + "}"
    return manufactured(domain, equation, exact, given(names), region=" + ".join(f"{x}^2" for x in names) + " < 0.9")


def test_a_ball_in_five_dimensions(tmp_path):
    """Stencils and fits of order 2 are exact for a quadratic."""
    posed = ball(5, "laplace(u) = 0", "x0*x4 + x1^2 - 2*x2^2 + x3", lambda names: conditions("robin", names))
    solution, points = solve(posed, points=5), probe_points(posed, 50, seed=1)
    assert error(solution, points) < 1e-3
    solution.save(tmp_path / "u.npz")
    assert load_solution(tmp_path / "u.npz").evaluate(points) == pytest.approx(solution.evaluate(points))


@pytest.mark.slow
def test_heat_in_a_ball_in_five_dimensions():
    def given(names):
        return [*conditions("neumann", names), f"u({', '.join(names)}, 0) = w"]

    posed = ball(5, "u_t = laplace(u)", "exp(x0/2 - t)*cos(x1 + x2/2) + x3*x4", given, time=", t: [0, 0.5]")
    solution = solve(posed, tol=0.1, time_limit=600)
    assert (solution.status, solution.rung.scheme) == ("converged", "order 2, GMRES + multigrid, Radau")
    assert error(solution) < solution.estimate


def test_too_many_dimensions_are_refused():
    solution = solve(ball(8, "laplace(u) = 0", "x0", lambda names: conditions("dirichlet", names)), order=6)
    assert not solution.applies
    assert "In 8 dimensions" in solution.message

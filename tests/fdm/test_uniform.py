"""Wide stencils on uniform grids, in compiled explicit steps."""

import numpy as np
import pytest

import pdebench
from pdebench.errors import Unsupported
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.time import marching
from pdebench.fdm.uniform.engine import UniformGrids
from pdebench.problem.evolution import first_order
from pdebench.solving.goal import Goal
from pdebench.solving.probes import probe_points
from pdebench.symbolic.program import evaluate
from tests.helpers import error, manufactured, problem

BOX = "{x: [0, 1], y: [0, 1], t: [0, 1]}"
PERIODIC = ["u(0, y, t) = u(1, y, t)", "u(x, 0, t) = u(x, 1, t)"]
# Nagumo's front, of width 0.02, which crosses the square obliquely.
FRONT = ("u_t = 0.004*laplace(u) + 5*u*(1 - u)*(u + 0.5)", "1/(1 + exp(25*(0.6*x + 0.8*y - 0.2*t - 0.5)))")


def engine_for(posed):
    return UniformGrids(posed, first_order(posed), Goal(relative=1e-6))


def march_error(posed, points, share):
    engine = engine_for(posed)
    engine.control.share = share
    stage = engine.stage(Mesh.first(posed, 10, posed.time, [points, points + 3, points]))
    probes = probe_points(posed, 400, seed=5)
    return np.abs(stage.fields(probes) - evaluate(posed.exact, probes)).max()


@pytest.mark.parametrize(
    "equation",
    [
        "u_t + u^2*u_x + (1 + t)*u_y = 0.01*diff((1 + u^2)*u_x, x) + 0.02*u_yy",
        "u_t = 0.01*laplace(u) + sin(9*u)/u^3 + cos(u)*sqrt(u) + 0.1*(exp(-u)*log(u) + tanh(u)*u^1.5)",
    ],
)
def test_every_instruction_computes_its_formula(equation):
    exact = "2 + 0.3*sin(2*pi*(x - t))*cos(2*pi*y)"
    assert march_error(manufactured(BOX, equation, exact, [*PERIODIC, "u(x, y, 0) = w"]), 41, 1e-6) < 1e-5


def test_walls_follow_data_that_move_with_time_on_the_first_axis():
    walls = ["u = w on x = 0", "u_x = diff(w, x) on x = 1", "u_y - 2*u = diff(w, y) - 2*w on y = 0", "u = w on y = 1"]
    domain, exact = "{t: [0, 1], x: [0, 1], y: [0, 1]}", "exp(x)*sin(2*y + 3*x - 2*t)"
    posed = manufactured(domain, "u_t + 0.2*u_y = 0.02*laplace(u)", exact, [*walls, "u(0, x, y) = w"])
    assert march_error(posed, 25, 1e-7) < 3e-6


def test_a_wall_is_a_mirror_only_where_the_image_solves_the_equation():
    conditions = ["u = 0 on x = 0", "u = 0 on x = 1", "u_n = 0 on rest", "u(x, y, 0) = sin(5*pi*x)*cos(4*pi*y)"]
    heat = problem(BOX, "u_t = 0.002*laplace(u)", conditions, exact="sin(5*pi*x)*cos(4*pi*y)*exp(-0.082*pi^2*t)")
    assert march_error(heat, 33, 1e-7) < 2e-6  # polynomials at the walls leave 1e-3
    for more, parities in {"u^3": [-1, -1, 1, 1], "u^2": [0, 0, 1, 1], "y*u": [-1, -1, 0, 0]}.items():
        walls = engine_for(problem(BOX, f"u_t = laplace(u) - {more}", conditions)).walls
        assert [wall.parity for wall in walls] == parities


def test_a_march_stops_at_a_switch_in_time():
    equation, start = "u_t = 0.001*laplace(u) + where(t < 0.3, 1, -2)", "u(x, y, 0) = sin(2*pi*x)"
    exact = "sin(2*pi*x)*exp(-0.004*pi^2*t) + where(t < 0.3, t, 0.9 - 2*t)"
    assert march_error(problem(BOX, equation, [*PERIODIC, start], exact=exact), 25, 1e-8) < 1e-7


def test_a_march_runs_backward_from_final_values():
    exact = "sin(2*pi*(x + y))*exp(0.08*pi^2*(t - 1))"
    posed = problem(BOX, "u_t + 0.01*laplace(u) = 0", [*PERIODIC, "u(x, y, 1) = sin(2*pi*(x + y))"], exact=exact)
    assert march_error(posed, 25, 1e-7) < 1e-6


@pytest.mark.slow
def test_a_shock_within_one_cell_moves_at_its_speed():
    """The mean of u is conserved, and a shock at the wrong speed would change it."""
    start = "u(x, y, 0) = 0.5 + sin(2*pi*x)"
    posed = problem(BOX, "u_t + u*u_x = 1e-4*laplace(u)", [*PERIODIC, start])
    stage = engine_for(posed).stage(Mesh.first(posed, 10, 2, [65, 21, None]))
    nodes = np.column_stack([np.arange(64) / 64, np.full(64, 0.5), np.ones(64)])
    assert stage.fields(nodes).mean() == pytest.approx(0.5, abs=1e-4)


@pytest.mark.slow
def test_a_front_that_the_grid_barely_holds_leaves_through_a_wall():
    posed = problem(BOX, "u_t + u*u_x + u*u_y = 0.005*laplace(u)", exact="1/(1 + exp(100*(x + y - t - 0.5)))")
    assert march_error(posed, 49, 1e-3) < 0.2


@pytest.mark.slow
def test_a_loose_march_holds_numbers_beyond_single_precision():
    equation, exact = "u_t = 0.01*laplace(u) - 1e-46*u^3", "1e23*(2 + sin(2*pi*x)*cos(t))"
    assert march_error(manufactured(BOX, equation, exact, [*PERIODIC, "u(x, y, 0) = w"]), 25, 1e-3) < 1e21


@pytest.mark.parametrize("term", ["u_xy", "where(u_x > 0, 1, 0)", "atan(u)"])
def test_what_has_no_instruction_is_refused(term):
    with pytest.raises(Unsupported):
        engine_for(problem(BOX, f"u_t = laplace(u) + {term}", [*PERIODIC, "u(x, y, 0) = sin(2*pi*x)"]))


@pytest.mark.slow
def test_a_front_that_outgrows_the_spectral_mesh_converges_and_is_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(marching, "_FIRST_BUDGET", 500)
    solution = pdebench.solve(problem(BOX, FRONT[0], exact=FRONT[1]), "fdm", accuracy=1e-5, time_limit=600)
    assert (solution.status, solution.rung.scheme) == ("converged", "order 10, explicit Runge–Kutta")
    assert error(solution) < solution.estimate
    solution.save(tmp_path / "front.npz")
    points = probe_points(solution.problem, 200, seed=2)
    assert pdebench.load_solution(tmp_path / "front.npz").evaluate(points) == pytest.approx(solution.evaluate(points))


@pytest.mark.slow
def test_a_stiff_equation_stays_with_the_spectral_march(monkeypatch):
    monkeypatch.setattr(marching, "_FIRST_BUDGET", 300)
    posed = manufactured(BOX, "u_t = 1000*laplace(u)", "sin(20*x + t)*cos(17*y)")
    solution = pdebench.solve(posed, "fdm", accuracy=1e-3, time_limit=600)
    assert solution.status == "converged" and solution.rung.scheme.startswith("spectral")
    assert error(solution) < 3 * solution.tol


def test_the_mean_floor_is_what_the_trajectory_leaves_out():
    """Diffusion keeps the steps so short that the fit makes the only error."""
    posed = manufactured(BOX, "u_t = 0.3*laplace(u)", "sin(2*pi*x - 9*t)", [*PERIODIC, "u(x, y, 0) = w"])
    engine = engine_for(posed)
    engine.control.share = 5e-5
    stage, points = engine.stage(Mesh.first(posed, 10, 2, [33, 33, None])), posed.interior.sample(2000).points
    errors = stage.fields(points) - evaluate(posed.exact, points)
    assert 0.3 < np.sqrt(np.mean(errors**2)) / stage.mean_floor[0] < 3

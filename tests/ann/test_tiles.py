"""A small layer on each of many tiles: flow, and marching on shapes."""

import numpy as np
import pytest
import torch
from scipy.special import j0, j1, jn_zeros

import pdebench
from pdebench.ann.budget import Budget
from pdebench.ann.shapes.boxes import as_shape
from pdebench.ann.strategies.monitor import Monitor
from pdebench.ann.tiles.factors import Factors
from pdebench.ann.tiles.ladder import TileLadder
from pdebench.ann.tiles.refinement import first_tree
from pdebench.ann.tiles.terrain import Terrain
from pdebench.ann.tiles.tiling import Tiling
from pdebench.solving.probes import probe_points
from pdebench.symbolic.program import evaluate
from tests.ann.test_shapes import VORTEX, flow
from tests.helpers import SQUARE, case, error, manufactured, problem

slow = pytest.mark.slow
DISC = {"region": "disc(0, 0, 1)"}
LID = ["u(x, 1) = 1", "v(x, 1) = 0", "u = 0 on rest", "v = 0 on rest"]


def until(count):
    """An observer that ends the climb at that rung."""
    numbers = iter(range(1, count + 1))
    return lambda rung, seconds: next(numbers) == count


def on_tiles(loaded, count):
    """The largest error of that rung, whether or not one layer would have served."""
    rungs = TileLadder(as_shape(loaded), Monitor(loaded, pdebench.Goal(relative=1e-12)), 0, []).rungs()
    with np.errstate(all="ignore"):
        *_, fields = (next(rungs).evaluate for _ in range(count))
    points = probe_points(loaded, 500, seed=3)
    fields, exact = (loaded.gauge.fixed(f, loaded.interior) for f in (fields, lambda x: evaluate(loaded.exact, x)))
    return np.abs(fields(points) - exact(points)).max()


def test_the_factors_solve_least_squares_with_dependent_columns():
    rng, dense, blocks = np.random.default_rng(0), np.zeros((120, 36)), []
    for i in range(6):  # a ring, which fills in
        rows, matrix = np.sort((20 * i + np.arange(30)) % 120), rng.standard_normal((30, 5))
        matrix = np.column_stack([matrix, matrix.sum(axis=1)])
        dense[rows, 6 * i : 6 * i + 6] = matrix
        blocks.append((rows, matrix))
    r, factors = dense @ rng.standard_normal(36), Factors(blocks, Budget(pdebench.Goal()))
    assert dense @ factors.solve(r[None])[0] == pytest.approx(-r, abs=1e-10)
    assert not factors.is_singular()
    assert Factors([blocks[0], blocks[0]], Budget(pdebench.Goal())).is_singular()


def test_a_wall_along_a_cut_belongs_to_the_tile_beside_it():
    step = problem("{x: [0, 4], y: [0, 2]}", "laplace(u) = 1", ["u = 0 on boundary"], region="x > 2 or y < 1")
    terrain = Terrain(step)
    tiling = Tiling(terrain, first_tree(terrain))
    wall, beside = tiling.owners(np.array([[2, 1.01], [2.001, 1.01]]))
    assert wall == beside != tiling.owners(np.array([[1.999, 0.99]]))[0]


def test_the_driven_cavity():
    """At Re = 100, the least u on the middle line. Spectral patches give the same value."""
    solution = pdebench.solve(case("shapes/cavity", nu=0.01), "ann", observe=until(2), time_limit=600)
    assert "tiles" in solution.rung.scheme
    assert solution["u"](0.5, 0.4581) == pytest.approx(-0.2140424, abs=3e-4)


@slow
def test_flow_past_a_cylinder():
    solution = pdebench.solve(case("shapes/cylinder"), "ann", accuracy=1e-3, time_limit=600)
    assert solution.status == "converged"
    assert solution.outputs["drag"] == pytest.approx(5.57953523384, abs=2e-3)
    assert solution.outputs["gap"] == pytest.approx(0.11752016697, abs=1e-4)


def test_materials_on_a_periodic_axis():
    """Flux sin(2πx) enters the lower of two layers, whose conductivities are 1 and 3."""
    k = "where(y < 0.4, 1, 3)"
    upper = "sin(2*pi*x)*(sinh(0.8*pi)*cosh(2*pi*(y - 0.4)) + cosh(0.8*pi)*sinh(2*pi*(y - 0.4))/3)/100"
    layered = problem(
        SQUARE,
        f"diff({k}*u_x, x) + diff({k}*u_y, y) = 0",
        ["u(0, y) = u(1, y)", "u(x, 0) = 0", f"u = {upper} on y = 1"],
        exact=f"where(y < 0.4, sin(2*pi*x)*sinh(2*pi*y)/100, {upper})",
    )
    assert on_tiles(layered, 2) < 1e-5


def test_a_long_interval_on_a_disc():
    domain = "{x: [-1, 1], y: [-1, 1], t: [0, 25]}"
    heat = manufactured(domain, "u_t = 0.1*laplace(u) - u^3", "sin(x + y/2 - 2*t)", **DISC)
    solution = pdebench.solve(heat, "ann", observe=until(1), time_limit=600)
    assert "tiles" in solution.rung.scheme
    assert error(solution) < 3e-4


@pytest.mark.parametrize("in_time", [False, True])
def test_tiles_are_saved_and_become_a_module(tmp_path, in_time):
    if in_time:
        domain, conditions = "{x: [0, 1], y: [0, 1], t: [0, 0.01]}", ["u = 0 on boundary", "u(x, y, 0) = 1"]
        loaded = problem(domain, "u_t = laplace(u)", conditions, region="x + y < 1")
    else:
        loaded = case("shapes/cavity", nu=1)
    solution = pdebench.solve(loaded, "ann", observe=until(1), time_limit=600)
    assert "tiles" in solution.rung.scheme
    solution.save(tmp_path / "u.npz")
    points = probe_points(loaded, 100, seed=1)
    values = solution.evaluate(points)
    within = (2e-7 if in_time else 1e-8) * np.abs(values).max()  # weights of 1e8 cancel at an unresolved jump
    assert pdebench.load_solution(tmp_path / "u.npz").evaluate(points) == pytest.approx(values, abs=within)
    assert solution.module()(torch.tensor(points)).detach().numpy() == pytest.approx(values, abs=within)


@slow
def test_waves_on_a_drum_do_not_grow():
    domain = "{x: [-1, 1], y: [-1, 1], t: [0, 40]}"
    drum = manufactured(domain, "u_tt = laplace(u)", "sin(3*x + 1)*cos(4*y)*cos(5*t)", **DISC)
    solution = pdebench.solve(drum, "ann", tol=1e-3, time_limit=600)
    assert solution.status == "converged"
    assert error(solution) < 1e-3


@slow
def test_a_quenched_disc():
    conditions = ["u = 0 on boundary", "u(x, y, 0) = 1"]
    disc = problem("{x: [-1, 1], y: [-1, 1], t: [0, 1]}", "u_t = laplace(u)", conditions, **DISC)
    solution, zeros = pdebench.solve(disc, "ann", observe=until(3), time_limit=600), jn_zeros(0, 20)
    right = (2 / (zeros * j1(zeros)) * j0(0.5 * zeros) * np.exp(-0.1 * zeros**2)).sum()
    assert solution["u"](x=0.3, y=0.4, t=0.1) == pytest.approx(right, abs=1e-3)


@slow
def test_a_vortex_decays_round_a_hole():
    assert on_tiles(flow("{x: [0, 2], y: [0, 2], t: [0, 5]}", VORTEX, 0.1, region="not disc(1, 0.8, 0.3)"), 2) < 1e-4


def test_modes_follow_a_driven_boundary():
    domain = "{x: [-1, 1], y: [-1, 1], t: [0, 40]}"
    assert on_tiles(manufactured(domain, "u_tt = laplace(u)", "sin(3*x + 1)*cos(4*y)*cos(5*t)", **DISC), 2) < 2e-3


@pytest.mark.parametrize("exact", ["0*t", "cos(x + t) + x*y*exp(-((t - 0.7)/0.05)^2)"])
def test_waves_at_rest_or_driven_faster_than_their_modes(exact):
    assert on_tiles(manufactured("{x: [-1, 1], y: [-1, 1], t: [0, 2]}", "u_tt = laplace(u)", exact, **DISC), 1) < 5e-3


@slow
def test_modes_keep_true_growth():
    exact = "exp(0.2*t)*cos(sqrt(2*pi^2 - 0.04)*t)*sin(pi*x)*sin(pi*y)"
    growing = manufactured("{x: [0, 1], y: [0, 1], t: [0, 10]}", "u_tt - 0.4*u_t = laplace(u)", exact)
    assert on_tiles(growing, 2) < 2e-3


def test_a_rough_march_stands_in_for_a_first_one_that_is_too_costly(monkeypatch):
    monkeypatch.setattr("pdebench.ann.tiles.ladder._FIRST_TIME", -1.0)
    domain = "{x: [-1, 1], y: [-1, 1], t: [0, 2]}"
    swinging = manufactured(domain, "u_tt + u^3 = laplace(u)", "sin(x + t)*cos(y)", **DISC)
    rung = next(TileLadder(swinging, Monitor(swinging, pdebench.Goal()), 0, []).rungs())
    points = probe_points(swinging, 200, seed=3)
    assert rung.shape == "1 tiles, 15 sin"
    assert rung.evaluate(points) == pytest.approx(evaluate(swinging.exact, points), abs=0.05)

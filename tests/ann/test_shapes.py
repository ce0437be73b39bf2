"""Networks on shapes, and their local units."""

import numpy as np
import pytest
import torch

import pdebench
from benchmarks import reliability, shapes
from pdebench.ann.budget import Budget
from pdebench.ann.fitting.elm import fixed_model
from pdebench.ann.networks.activation import Activation
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler
from pdebench.ann.shapes.ansatz import LocalAnsatz, ShapedAnsatz
from pdebench.reading.loader import loads
from pdebench.symbolic.expression import field
from tests.helpers import SQUARE, error, manufactured, problem

CPU = torch.device("cpu")
slow = pytest.mark.slow
DISC = {"region": "disc(0.5, 0.5, 0.5)"}


def walls(bottom):
    return [f"u(x, 0) = {bottom}", "u(0, y) = 0", "u(1, y) = 0", "u(x, 1) = 0"]


def test_local_units_have_the_derivatives_of_their_values():
    region = "not disc(0.3, 0.3, 0.1) and not polygon((0.6, 0.2), (0.8, 0.2), (0.7, 0.4))"
    equation = "2*u_xx + u_xy + u_yy = exp(-((x - 0.4)^2 + (y - 0.7)^2)/0.02^2)"
    ansatz = LocalAnsatz(problem(SQUARE, equation, ["u = 0 on boundary"], region=region), CPU, corners=True)
    assert {type(chart).__name__ for chart in ansatz.charts[0]} == {"Bump", "Hole", "Wedge"}
    model = fixed_model(ansatz, 80, np.ones(2), Activation("sin"), 0)
    model = model.moved(torch.from_numpy(np.random.default_rng(0).standard_normal(len(model.theta))))
    points, step = np.array([[0.41, 0.69], [0.55, 0.15], [0.3, 0.45], [0.9, 0.9]]), 1e-6
    for alpha in [(0, 0), (1, 0), (0, 1), (2, 1)]:
        for d, shift in enumerate(np.eye(2, dtype=int)):
            ahead, behind = (ansatz.derivatives(model, [field(0, alpha)], points + s * step * shift) for s in (1, -1))
            exact = ansatz.derivatives(model, [field(0, (alpha + shift).tolist())], points)
            assert (ahead - behind) / (2 * step) == pytest.approx(exact, rel=1e-5), (alpha, d)
    collocation = Collocation(ansatz, Sampler(30), 3.0, Budget(pdebench.Goal()))
    r, jacobian = collocation.jacobian(model)
    torch.testing.assert_close(jacobian @ model.theta, r - collocation.residual(model.moved(0 * model.theta)))


T4 = ["u(x, 0) = 100", "u_x(0, y) = 0", "-52*u_x(0.6, y) = 750*u(0.6, y)", "-52*u_y(x, 1) = 750*u(x, 1)"]
CASES = {
    "torsion": (lambda: problem(SQUARE, "-laplace(u) = 1", walls(0)), {}, (0.5, 0.5), 0.0736713532815, 3e-7),
    "nafems-t4": (
        lambda: problem("{x: [0, 0.6], y: [0, 1]}", "laplace(u) = 0", T4),
        {"accuracy": 1e-6},
        (0.6, 0.2),
        18.2537565,
        3e-4,
    ),
    "hot-patch": (
        lambda: problem(SQUARE, "laplace(u) = 0", walls("where(0.48 < x < 0.52, 1, 0)")),
        {"accuracy": 1e-6},
        (0.485, 0.005),
        0.70472322407322,
        3e-6,
    ),
    "pipe-in-plate": (
        lambda: problem(
            SQUARE,
            "laplace(u) = 0",
            ["u = 1 on pipe", "u = 0 on rest"],
            shapes='{pipe: "disc(0.5, 0.5, 0.1)"}',
            region="not pipe",
        ),
        {},
        (0.7, 0.5),
        0.58756705,
        3e-6,
    ),
    "l-shape": (
        lambda: problem("{x: [0, 2], y: [0, 2]}", "laplace(u) = 0", ["u = x^2 on boundary"], region="x < 1 or y < 1"),
        {"tol": 1e-8},
        (0.99, 0.99),
        1.0267919261073,
        3e-8,
    ),
}


@pytest.mark.parametrize("name", [pytest.param(name, marks=[slow] * (name == "l-shape")) for name in CASES])
def test_published_values(name):
    make, options, point, right, within = CASES[name]
    solution = pdebench.solve(make(), "ann", **options)
    assert solution.status == "converged"
    assert "local" in solution.rung.shape
    assert solution["u"](*point) == pytest.approx(right, abs=within)


def test_a_small_round_source_gets_its_own_network():
    equation = "laplace(u) = -where((x - 0.37)^2 + (y - 0.61)^2 < 0.03^2, 1, 0)"
    solution = pdebench.solve(problem(SQUARE, equation, walls(0)), "ann", observe=lambda rung, _: rung.size > 500)
    assert "each of 2 materials" in solution.rung.notes[1]
    assert solution["u"](0.37, 0.61) == pytest.approx(0.00148008, abs=1e-8)


@slow
def test_a_hollow_cube():
    exact = "0.4/sqrt((x - 0.1)^2 + y^2 + z^2) + sin(2*x)*cos(y)*cosh(sqrt(5)*z)/4"
    cube = manufactured(
        "{x: [-1, 1], y: [-1, 1], z: [-1, 1]}", "laplace(u) = 0", exact, region="not ball(0, 0, 0, 0.4)"
    )
    solution = pdebench.solve(cube, "ann", tol=1e-6)
    assert solution.status == "converged"
    assert error(solution) < 1e-6


@pytest.mark.parametrize(
    ("generator", "seed"),
    [(shapes, 1014), (shapes, 1016), (shapes, 1033), (shapes, 1034), *((reliability, s) for s in (1006, 1093, 1136))],
)
def test_generated_shapes_bumps_and_rough_solutions(generator, seed):
    case = generator.make(seed)
    solution = pdebench.solve(loads(case.text)[0], "ann", **case.options)
    assert solution.status == "converged"
    assert reliability.excess(solution, case) < 1


@pytest.mark.parametrize(
    ("options", "bound"),
    [
        ({"optimizer": "elm", "hidden": 100, "points": 20}, 1e-7),
        ({"optimizer": "lm", "hidden": 12, "steps": 40}, 1e-3),
        ({"optimizer": "lm", "hidden": "6x6", "steps": 40}, 3e-3),
        ({"optimizer": "lbfgs", "steps": 150}, 2e-2),
        ({"optimizer": "adam", "steps": 300, "learning_rate": 0.01}, 0.1),
    ],
)
def test_each_optimiser_learns_on_a_disc(options, bound):
    solution = pdebench.solve(manufactured(SQUARE, "laplace(u) = 0", "sin(2*x + y)", **DISC), "ann", **options)
    assert error(solution) < bound


def test_a_smooth_box_takes_no_local_units():
    solution = pdebench.solve(manufactured(SQUARE, "laplace(u) = 0", "sin(9*x*y)"), "ann", tol=1e-10)
    assert solution.status == "converged"
    assert "local" not in solution.rung.shape


def test_a_distance_factor_carries_the_values_for_any_weights():
    conditions, pipe = ["u = 3 on pipe", "u = -1 on rest"], '{pipe: "disc(0.4, 0.5, 0.1)"}'
    plate = problem(SQUARE, "laplace(u) = 0", conditions, shapes=pipe, region="not pipe")
    ansatz = ShapedAnsatz(plate, True, True, CPU)
    model = fixed_model(ansatz, 9, np.ones(2), Activation("sin"), 0)
    fields = ansatz.fields(model.moved(torch.ones_like(model.theta)))
    assert ansatz.notes == []
    for part in plate.parts:
        assert fields(part.sample(9).points) == pytest.approx(-1 if part.face else 3, abs=1e-12)


def test_a_distance_factor_solves_torsion_of_a_triangle():
    corners = "polygon((0, 0), (1, 0), (0.5, sqrt(3)/2))"
    triangle = problem(SQUARE, "-laplace(u) = 1", ["u = 0 on boundary"], region=corners)
    solution = pdebench.solve(triangle, "ann", optimizer="elm", hidden=20)
    assert not solution.rung.notes
    assert solution["u"](0.5, 3**0.5 / 6) == pytest.approx(1 / 36, abs=1e-7)  # y (h - y)² / 4h, for the height h


@pytest.mark.parametrize(("region", "value"), [("x < 0.5 or y < 0.5", "0"), (DISC["region"], "x*y")])
def test_other_data_are_held_by_penalty(region, value):
    shaped = problem(SQUARE, "laplace(u) = 1", [f"u = {value} on boundary"], region=region)
    assert ShapedAnsatz(shaped, True, True, CPU).notes[0].startswith("Held by penalty")


def flow(domain, exact, viscosity, **keys):
    rate = "{0}_t + " * ("t:" in domain)
    momentum = [
        (rate + "u*{0}_x + v*{0}_y + p_{1} = {2}*laplace({0})").format(*pair, viscosity) for pair in ("ux", "vy")
    ]
    return problem(domain, [*momentum, "u_x + v_y = 0"], unknowns="[u, v, p]", exact=exact, **keys)


KOVASZNAY = "{u: 1 - exp(k*x)*cos(2*pi*y), v: k/(2*pi)*exp(k*x)*sin(2*pi*y), p: (1 - exp(2*k*x))/2}"
VORTEX = "{u: -cos(x)*sin(y)*exp(-0.2*t), v: sin(x)*cos(y)*exp(-0.2*t), p: -(cos(2*x) + cos(2*y))/4*exp(-0.4*t)}"


@pytest.mark.parametrize("keys", [{}, pytest.param({"region": "not disc(0.2, 0.4, 0.2)"}, marks=slow)])
def test_kovasznay_flow(keys):
    steady = flow("{x: [-0.5, 1], y: [-0.5, 1.5]}", KOVASZNAY, 0.025, parameters="{k: 20 - sqrt(400 + 4*pi^2)}", **keys)
    solution = pdebench.solve(steady, "ann", tol=1e-4)
    assert solution.status == "converged"
    assert reliability.excess(solution, reliability.Case("flow", True, "", {})) < 1


@slow
def test_a_free_pressure_has_zero_mean_at_each_time():
    solution = pdebench.solve(flow("{x: [0, 2], y: [0, 2], t: [0, 1]}", VORTEX, 0.1), "ann", tol=1e-4)
    assert solution.status == "converged"
    t = np.linspace(0, 1, 5)
    right = -(np.cos(0.6) + np.cos(2.4) - np.sin(4) / 2) / 4 * np.exp(-0.4 * t)
    assert solution["p"](x=0.3, y=1.2, t=t) == pytest.approx(right, abs=1e-4)


def test_a_round_inclusion_in_a_uniform_field():
    """Inside, the gradient is 2 / (1 + k) of that far away."""
    square = "(x - 0.5)^2 + (y - 0.5)^2"
    outside, k = f"(x - 0.5)*(1 - 0.8*0.04/({square}))", f"where({square} < 0.04, 9, 1)"
    plate = problem(SQUARE, f"diff({k}*u_x, x) + diff({k}*u_y, y) = 0", [f"u = {outside} on boundary"])
    solution = pdebench.solve(plate, "ann", observe=lambda rung, _: rung.size > 200)
    assert solution["u"](0.6, 0.55) == pytest.approx(0.02, abs=1e-6)


def test_a_narrow_peak_in_the_boundary_data():
    solution = pdebench.solve(problem(SQUARE, "laplace(u) = 0", walls("exp(-(x - 0.4)^2/0.02^2)")), "ann")
    k = np.pi * np.arange(1, 200)
    amplitudes = 0.04 * np.sqrt(np.pi) * np.exp(-((0.01 * k) ** 2)) * np.sin(0.4 * k)
    right = amplitudes @ (np.sin(0.41 * k) * np.sinh(0.99 * k) / np.sinh(k))
    assert solution.status == "converged"
    assert solution["u"](0.41, 0.01) == pytest.approx(right, abs=1e-6)


def test_a_box_whose_data_switch_on_an_untraceable_curve_still_gets_a_row():
    strip = loads(reliability.make(1615).text)[0]
    assert pdebench.solve(strip, "ann", time_limit=1).status in ("stopped", "failed")


def test_a_jump_along_two_edges_of_a_cube():
    cube = problem("{x: [0, 1], y: [0, 1], z: [0, 1]}", "laplace(u) = 0", ["u(x, y, 0) = sin(pi*y)", "u = 0 on rest"])
    solution = pdebench.solve(cube, "ann", observe=lambda rung, _: rung.size > 500, time_limit=600)
    n = np.arange(1, 600, 2)
    k = np.pi * np.hypot(n, 1)
    right = 4 / np.pi / n * np.sin(0.02 * np.pi * n) @ (np.exp(-0.02 * k) * np.expm1(-1.96 * k) / np.expm1(-2 * k))
    assert solution["u"](0.02, 0.5, 0.02) == pytest.approx(right, abs=1e-4)

"""The ladder and the audit on shapes, and outputs with their errors."""

from dataclasses import replace

import numpy as np
import pytest

import pdebench
from benchmarks.shapes import KINDS, kind_of, make
from pdebench.reading.loader import loads
from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, problem
from tests.shapes import IN_TIME, SOLID, Known, shaped

PI, E = np.pi, np.e
RING = {
    "region": "disc(0, 0, 1) and not hole",
    "conditions": ["u_n = -1/0.3 on hole", "u = 0 on rest"],
    "shapes": '{hole: "disc(0, 0, 0.3)"}',
    "equation": "laplace(u) = 0",
    "exact": "log(x^2 + y^2)/2",
}


def radius(points):
    return np.hypot(points[:, 0], points[:, 1])


@pytest.mark.parametrize("kind", KINDS)
def test_on_generated_shapes_a_right_answer_passes_and_a_shared_mistake_does_not(kind):
    loaded = loads(make(next(seed for seed in range(100) if kind_of(seed) == kind)).text)[0]
    assert pdebench.solve(loaded, Known(loaded), tol=1e-6).status == "converged"
    assert pdebench.solve(loaded, Known(loaded, lambda points: 5e-6), tol=1e-6).status == "stopped"


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        (lambda points: 1e-3 * np.log(radius(points)), "u_n"),  # harmonic, and 0 where values are given
        (lambda points: 1e-2 * ((1 - radius(points)) * (radius(points) - 0.3)) ** 2, "u_xx"),  # meets both conditions
    ],
)
def test_the_audit_names_what_is_missed(mistake, text):
    loaded = shaped(**RING)
    solution = pdebench.solve(loaded, Known(loaded, mistake), tol=1e-8)
    assert solution.status == "stopped"
    assert f"does not satisfy '{text}" in solution.message


def test_a_solution_that_ignores_a_curved_interface_is_refused():
    equation = "diff(where(disc(0, 0, 0.5), 3, 1)*u_x, x) + diff(where(disc(0, 0, 0.5), 3, 1)*u_y, y) = 0"
    loaded = shaped(None, ["u = x on boundary"], equation=equation)
    solution = pdebench.solve(loaded, Known(loaded, exact=lambda points: points[:, :1]))
    assert "continuity across an interface" in solution.message


def test_a_floating_unknown_has_zero_mean_over_the_region():
    loaded = shaped("x < 0 or y < 0", ["u_n = normal(x) on boundary"], equation="laplace(u) = 0", exact="x")
    assert pdebench.solve(loaded, Known(loaded))["u"](0, 0) == pytest.approx(1 / 6, abs=1e-6)


def holds(solution, right, useful):
    """Each output is within its estimate, and the estimate is small."""
    for name, value in right.items():
        got, estimate = solution.outputs[name], solution.output_errors[name]
        got, estimate = (got(0.5), estimate(0.5)) if callable(got) else (got, estimate)
        assert abs(got - value) <= estimate < useful, name


def test_outputs_on_a_ring():
    outputs = {
        "area": ("integral(1)", 0.91 * PI),
        "inner": ("integral(u_n on hole)", -2 * PI),
        "balance": ("inner + integral(u_n on rest)", 0),
        "upper": ("mean(y on hole and y > 0)", 0.6 / PI),
        "energy": ("integral(u_x^2 + u_y^2)", -2 * PI * np.log(0.3)),
        "points": ("u(0.5, 0) + u_xx(1, 0)", np.log(0.5) - 1),
        "line": ("integral(u_x(x, 0)^2, x)", 2 * (1 / 0.3 - 1)),
        "chord": ("integral(1, x)", np.sqrt(3)),
        "sector": ("integral(x > 0 and y > x)", 0.91 * PI / 8),
    }
    loaded = shaped(**RING, outputs=str({name: formula for name, (formula, _) in outputs.items()}))
    solution = pdebench.solve(loaded, Known(loaded), tol=1e-8)
    holds(solution, {name: value for name, (_, value) in outputs.items()}, 1e-5)
    assert solution["u"](x=[0, 0.3], y=0) == pytest.approx([np.nan, np.log(0.3)], nan_ok=True)
    assert solution["x*u_x"](x=[0, 0.3, 0.5], y=0) == pytest.approx([np.nan, 1, 1], nan_ok=True)
    assert solution["2*area"]() == pytest.approx(1.82 * PI)
    with pytest.raises(KeyError, match="is not a coordinate"):
        solution["u_x_"]


def test_outputs_in_time_are_curves():
    outputs = '{heat: integral(u), total: "integral(integral(u_n on boundary), t)", probe: "u_t(0.2, 0.1, t)"}'
    region = "polygon((0, 0), (1, 0), (0, 1))"
    loaded = shaped(region, "from exact", IN_TIME, "u_t = laplace(u)", exact="exp(x + t)", outputs=outputs)
    solution = pdebench.solve(loaded, Known(loaded), tol=1e-7)
    holds(solution, {"heat": (E - 2) * E**0.5, "total": (E - 2) * (E - 1), "probe": E**0.7}, 1e-5)
    assert solution.outputs["heat"](t=np.zeros((2, 3))).shape == (2, 3)
    with pytest.raises(KeyError, match="cannot be taken at other arguments"):
        solution["heat(0.5)"]  # which must not read as a product


@pytest.mark.slow
def test_gauss_law_in_a_solid():
    outputs = "{flux: integral(u_n on hole), volume: integral(1)}"
    keys = {"shapes": '{hole: "ball(0, 0, 0, 0.4)"}', "exact": "((x - 0.1)^2 + y^2 + z^2)^-0.5", "outputs": outputs}
    loaded = shaped("not hole", "from exact", SOLID, "laplace(u) = 0", **keys)
    holds(pdebench.solve(loaded, Known(loaded), tol=1e-7), {"flux": 4 * PI, "volume": 8 - PI * 0.256 / 3}, 1e-4)


@pytest.mark.parametrize(
    ("method", "options"), [("fdm", {}), ("fdm", {"order": "2", "accuracy": 1e-3}), ("ann", {"accuracy": 1e-4})]
)
def test_outputs_on_a_box_are_within_their_estimates(method, options):
    outputs = '{level: mean(u), flux: integral(u_n on x = 1), bend: "u_xy(1, 0.3)", spread: mean((u - level)^2)}'
    loaded = problem(SQUARE, "laplace(u) = 0", exact="exp(2*x)*sin(2*y)", outputs=outputs)
    level = (E**2 - 1) * (1 - np.cos(2)) / 4
    square = (E**4 - 1) / 4 * (0.5 - np.sin(4) / 8)
    right = {
        "level": level,
        "flux": E**2 * (1 - np.cos(2)),
        "bend": 4 * E**2 * np.cos(0.6),
        "spread": square - level**2,
    }
    holds(pdebench.solve(loaded, method, **options), right, 2 if options else 1e-2)


def test_a_derivative_keeps_to_its_side_of_an_interface():
    loaded = problem("{x: [0, 1]}", "diff(where(x < 0.5, 1, 3)*u_x, x) = 0", ["u(0) = 0", "u(1) = 2"])
    assert pdebench.solve(loaded)["u'"]([0, 0.4999, 0.5001, 1]) == pytest.approx([3, 3, 1, 1])


def test_a_narrow_weight_in_an_output_is_found():
    outputs = "{spot: integral(u*exp(-((x - 0.377)/1e-4)^2))}"
    solution = pdebench.solve(problem("{x: [0, 1]}", "u'' = 0", exact="x", outputs=outputs))
    holds(solution, {"spot": 0.377e-4 * np.sqrt(PI)}, 1e-12)


def test_outputs_of_an_initial_value_problem():
    outputs = '{area: "integral(u, t)", rate: du/dt(1), twice: 2*u}'
    solution = pdebench.solve(problem("{t: [0, 1]}", "u' = u", ["u(0) = 1"], outputs=outputs))
    holds(solution, {"area": E - 1, "rate": E, "twice": 2 * E**0.5}, 1e-3)


def test_a_pin_holds_at_every_time():
    equations = ["u_t + p_x = laplace(u)", "v_t + p_y = laplace(v)", "u_x + v_y = 0"]
    conditions = ["u = t on boundary", "v = 0 on boundary", "u(x, y, 0) = 0", "v(x, y, 0) = 0", "p(0, 0, t) = t^2"]
    loaded = shaped("disc(0, 0, 1)", conditions, IN_TIME, equations, unknowns="[u, v, p]")
    drifting = Known(loaded, exact=lambda x: np.stack([x[:, 2], 0 * x[:, 2], np.cos(x[:, 2]) - x[:, 0]], axis=1))
    assert pdebench.solve(loaded, drifting, tol=1e-6)["p"](1, 0, [0, 0.5]) == pytest.approx([-1, -0.75], abs=1e-5)


def test_the_flux_through_a_singular_corner():
    outputs = "{net: integral(u_n on boundary)}"
    holds(pdebench.solve(shaped("x < 0 or y < 0", outputs=outputs)), {"net": 3}, 2e-3)


def test_complex_outputs():
    outputs = '{charge: integral(abs(psi)^2), moment: integral(psi), end: "im(psi(1))"}'
    loaded = problem("{x: [0, 1]}", "psi'' = -psi", exact="exp(i*x)", unknowns="[psi]", outputs=outputs)
    holds(pdebench.solve(loaded), {"charge": 1, "moment": (np.exp(1j) - 1) / 1j, "end": np.sin(1)}, 1e-5)


def test_a_rung_may_give_exact_derivatives_and_a_fixed_size_has_no_estimate():
    loaded = problem(SQUARE, "laplace(u) = 0", exact="exp(x)*sin(y)")
    solution = pdebench.solve(loaded, points=9)
    assert np.isnan(solution.error("u_x")(0.5, 0.5))
    rung = replace(
        solution.rung, derivative=lambda m, alpha, x: evaluate([derivative(loaded.exact[m], alpha)], x)[:, 0]
    )
    assert replace(solution, rung=rung)["u_xxxx"](0.5, 0.5) == np.exp(0.5) * np.sin(0.5)

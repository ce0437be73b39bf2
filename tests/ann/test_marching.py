"""The fixed layer in space whose output weights are marched, against closed forms and series."""

import numpy as np
import pytest
from scipy.special import erf, erfc

import pdebench
from pdebench.ann.marching.galerkin import Galerkin
from pdebench.ann.marching.jacobians import Dense
from pdebench.ann.marching.layer import GradedLayer
from pdebench.ann.marching.spacing import Spacing
from pdebench.ann.strategies import marching
from pdebench.geometry.coordinates import Coordinate
from pdebench.problem.evolution import first_order
from pdebench.solving.probes import probe_points
from tests.helpers import error, problem

pi, sin, cos, exp = np.pi, np.sin, np.cos, np.exp
STRIP = "{x: [0, 1], t: [0, 1]}"
ENDS = ["u(0, t) = 0", "u(1, t) = 0"]
SIDES = ["u(0, y, t) = 0", "u(1, y, t) = 0", "u(x, 0, t) = 0", "u(x, 1, t) = 0"]


@pytest.fixture
def always_march(monkeypatch):
    monkeypatch.setattr(marching, "may_be_smooth", lambda problem: False)


def assert_marches_to(exact, p, **options):
    """Converged, and within the promised three times each unknown's tolerance."""
    solution, points = pdebench.solve(p, "ann", **options), probe_points(p, 1000, seed=77)
    assert (solution.status, solution.rung.scheme) == ("converged", marching.SCHEME), solution.message
    errors = np.abs(solution.evaluate(points).T - exact(*points.T)).max(axis=1)
    assert (errors <= 3 * np.array(list(solution.tols.values()))).all()


def graded(periodic, breaks=()):
    axis = Coordinate("x", 0, 1, periodic=periodic, breaks=breaks)
    return Spacing(axis, np.linspace(0, 1, 9), np.full(9, 1 / 24)).at_most(1e-3, 0.3, 0.3)


@pytest.mark.parametrize(("periodic", "breaks"), [(False, ()), (True, ()), (False, (0.6,))])
def test_a_layer_holds_a_wave_and_its_derivatives(periodic, breaks):
    layer, x = GradedLayer(graded(periodic, breaks)), np.linspace(0, 1, 301)
    weights = layer.projector @ sin(2 * pi * layer.points + 1)
    for order, within in enumerate([1e-8, 1e-6, 1e-4]):
        derivative = layer.at(x, order) @ weights / (2 * pi) ** order
        assert derivative == pytest.approx(sin(2 * pi * x + 1 + order * pi / 2), abs=within)


def test_gaps_follow_the_spacing_and_change_slowly():
    edges = graded(False).edges(0, 1)
    gaps = np.diff(edges)
    assert gaps.max() <= 1 / 24
    assert gaps[np.searchsorted(edges, 0.3) - 1] < 1.3e-3
    assert np.abs(np.diff(np.log(gaps))).max() <= 0.25


def test_the_jacobian_matches_difference_quotients():
    conditions = ["u(0, y, t) = t", "u_x(1, y, t) = -u(1, y, t)^3", "u_y(x, 0, t) = 0", "u(x, 1, t) = 0"]
    domain = "{x: [0, 1], y: [0, 1], t: [0, 1]}"
    p = problem(domain, "u_t = diff((1 + u^2)*u_x, x) + u_yy + x*u*u_y", [*conditions, "u(x, y, 0) = 0"])
    layers = [GradedLayer(Spacing(axis, np.array([0.0, 1]), np.full(2, 0.5))) for axis in p.axes[:2]]
    system, times = Galerkin(p, first_order(p), layers, 0.0), np.full(2, 0.5)
    y, v = 1e-3 * np.random.default_rng(0).standard_normal((2, len(system.mass)))
    ahead, behind = system.rates(times, np.array([y + 1e-4 * v, y - 1e-4 * v]))
    assert Dense(system, 0.5, y).matrix @ v == pytest.approx((ahead - behind) / 2e-4, rel=1e-5, abs=1e-6)


def test_a_boundary_pulse_is_seen_up_to_its_blind_zone():
    def step(x, t):
        return np.where(t > 0, erfc(x / np.sqrt(0.04 * np.maximum(t, 1e-300))), 0)

    conditions = ["u(0, t) = where(0.5 < t < 0.55, 1, 0)", "u(1, t) = 0", "u(x, 0) = 0"]
    assert_marches_to(lambda x, t: step(x, t - 0.5) - step(x, t - 0.55), problem(STRIP, "u_t = u_xx/100", conditions))


def test_a_flux_that_switches_on():
    def exact(x, t):
        depth = np.sqrt(0.04 * np.maximum(t - 0.3, 1e-300))
        return depth / np.sqrt(pi) * exp(-((x / depth) ** 2)) - x * erfc(x / depth)

    conditions = ["u_x(0, t) = where(t > 0.3, -1, 0)", "u_x(1, t) = 0", "u(x, 0) = 0"]
    assert_marches_to(exact, problem(STRIP, "u_t = u_xx/100", conditions))


def test_two_materials_in_contact():
    """The contact keeps the mean of the two temperatures, weighted by √k."""

    def exact(x, t):
        depth = np.sqrt(np.where(x < 0, 16, 4) * np.maximum(t, 1e-300))
        return 2 / 3 - np.where(x < 0, 1 / 3, 2 / 3) * erf(x / depth)

    conditions = ["u(-20, t) = 1", "u(20, t) = 0", "u(x, 0) = where(x < 0, 1, 0)"]
    assert_marches_to(exact, problem("{x: [-20, 20], t: [0, 1]}", "u_t = diff(where(x < 0, 4, 1)*u_x, x)", conditions))


def test_what_is_conserved_survives_a_switch():
    p = problem(STRIP, "diff(where(t < 0.5, 1, 2)*u, t) = u_xx/pi^2", [*ENDS, "u(x, 0) = sin(pi*x)"])
    assert_marches_to(lambda x, t: sin(pi * x) * np.where(t < 0.5, exp(-t), exp(-0.25 - t / 2) / 2), p)


def test_a_nonlinear_condition(always_march):
    conditions = ["u_x(0, t) = u(0, t)^2", "u(1, t) = 1/(2 + t)", "u(x, 0) = 1/(3 - x)"]
    p = problem(STRIP, "u_t = u_xx - 2*u^3 - u^2", conditions)
    assert_marches_to(lambda x, t: 1 / (3 + t - x), p)


def test_a_soliton_goes_round(always_march):
    p = problem(
        "{x: [-12, 12], t: [0, 6]}", "u_t + 6*u*u_x + u_xxx = 0", ["u(-12, t) = u(12, t)", "u(x, 0) = 2*sech(x)^2"]
    )
    assert_marches_to(lambda x, t: 2 / np.cosh((x - 4 * t + 12) % 24 - 12) ** 2, p, accuracy=1e-4)


def test_a_string_over_many_periods():
    p = problem("{x: [0, 1], t: [0, 20]}", "u_tt = u_xx", [*ENDS, "u(x, 0) = 0", "u_t(x, 0) = 3*pi*sin(3*pi*x)"])
    assert_marches_to(lambda x, t: sin(3 * pi * x) * sin(3 * pi * t), p)


def test_a_potential_without_a_time_derivative_or_a_fixed_constant():
    conditions = ["u(0, t) = u(2*pi, t)", "p(0, t) = p(2*pi, t)", "u(x, 0) = sin(10*x)"]
    p = problem("{x: [0, 2*pi], t: [0, 1]}", ["u_t = u_xx/100 + 100*p_x", "p_xx = u"], conditions, unknowns="[u, p]")
    assert_marches_to(lambda x, t: np.outer([1, -0.01], exp(-t) * sin(10 * (x - t))), p)


def test_two_scales_in_a_plane():
    domain, start = "{x: [0, 1], y: [0, 1], t: [0, 5]}", "u(x, y, 0) = sin(20*pi*x)*sin(pi*y)"
    p = problem(domain, "u_t = u_xx/(500*pi)^2 + u_yy/pi^2", [*SIDES, start])
    assert_marches_to(lambda x, y, t: sin(20 * pi * x) * sin(pi * y) * exp(-1.0016 * t), p)


def test_a_membrane(always_march):
    starts = ["u(x, y, 0) = sin(3*pi*x)*sin(4*pi*y)", "u_t(x, y, 0) = 0"]
    p = problem("{x: [0, 1], y: [0, 1], t: [0, 1]}", "u_tt = laplace(u)", SIDES + starts)
    assert_marches_to(lambda x, y, t: sin(3 * pi * x) * sin(4 * pi * y) * cos(5 * pi * t), p, accuracy=1e-4)


def test_three_axes_of_space(always_march):
    domain = "{x: [0, 1], y: [0, 1], z: [0, 1], t: [0, 0.1]}"
    p = problem(domain, "u_t = laplace(u)", exact="exp(-14*t)*sin(3*x + 1)*cos(2*y)*sin(z + 1)")
    assert_marches_to(lambda x, y, z, t: exp(-14 * t) * sin(3 * x + 1) * cos(2 * y) * sin(z + 1), p, accuracy=1e-4)


def test_backward_in_time(always_march):
    p = problem(STRIP, "u_t + u_xx/pi^2 = 0", [*ENDS, "u(x, 1) = sin(pi*x)"])
    assert_marches_to(lambda x, t: sin(pi * x) * exp(t - 1), p)


def test_a_viscous_shock_gets_its_units_on_the_way():
    p = problem("{x: [-1, 1], t: [0, 1]}", "u_t + u*u_x = u_xx/100", exact="0.5 - tanh(50*(x - t/2))")
    assert_marches_to(lambda x, t: 0.5 - np.tanh(50 * (x - t / 2)), p, accuracy=1e-4)


def test_blow_up_is_named(always_march):
    p = problem(STRIP, "u_t = u_xx + u^2", ["u_x(0, t) = 0", "u_x(1, t) = 0", "u(x, 0) = 2"])
    solution = pdebench.solve(p, "ann")
    assert solution.status == "failed"
    assert "without bound toward t = 0.5" in solution.message


def test_a_mixed_derivative_is_marched_as_a_momentum(always_march):
    p = problem("{x: [0, 2*pi], t: [0, 5]}", "u_t + u_x = u_xxt", ["u(0, t) = u(2*pi, t)", "u(x, 0) = sin(2*x)"])
    assert_marches_to(lambda x, t: sin(2 * x - 0.4 * t), p)


def test_an_unknown_at_rest_beside_one_that_jumps():
    conditions = ["u(0, t) = 1", "u(1, t) = 0", "u(x, 0) = 0", "v(0, t) = 0", "v(1, t) = 0", "v(x, 0) = 0"]
    p = problem(STRIP, ["u_t = u_xx/100", "v_t = v_xx"], conditions, unknowns="[u, v]")
    assert_marches_to(lambda x, t: [erfc(x / np.sqrt(0.04 * t + 1e-300)), 0 * x], p)


def test_a_tolerance_beyond_any_march_stays_with_one_layer():
    solution = pdebench.solve(pdebench.load("heat-robin"), "ann", tol=1e-19)
    assert solution.status == "stopped"
    assert error(solution) < 1e-12

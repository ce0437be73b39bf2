import ctypes

import numpy as np
import pytest

import pdebench
from benchmarks.truths import burgers_shock
from pdebench.geometry.points import tensor
from tests.helpers import SQUARE, error, manufactured, nodal_error, problem

SOLVERS = ["gauss-seidel", "sor", "direct", "multigrid", "transform", "auto"]
W = "exp(x)*sin(3*x + 2*y + 1)"
WT = "exp(x)*sin(3*x + 2*t + 1)"
STRIP = "{x: [0, 1], t: [0, 1]}"
THREE_SIDES = ["u(0, y) = w", "u(x, 0) = w", "u(x, 1) = w"]
ROBIN = "u_x(1, y) + (2 + y)*u(1, y) = diff(w, x) + (2 + y)*w"
STEADY = {
    "Dirichlet": manufactured(SQUARE, "laplace(u) = 0", W),
    "Neumann": manufactured(SQUARE, "laplace(u) = 0", W, [*THREE_SIDES, "u_x(1, y) = diff(w, x)"]),
    "Robin": manufactured(SQUARE, "diff((1 + x*y)*u_x, x) + u_yy = 0", W, [*THREE_SIDES, ROBIN]),
    "nonlinear": manufactured(SQUARE, "laplace(u) + u*u_y = u^3", W),
}
S = "where(x < 0.5, x, 0.5 + (x - 0.5)/4)"
KINDS = {
    "cross term": manufactured(SQUARE, "laplace(u) + u_xy/2 = 0", W),
    "oblique": manufactured(
        SQUARE, "laplace(u) = 0", W, [*THREE_SIDES, "u_x(1, y) + u_y(1, y)/4 = diff(w, x) + diff(w, y)/4"]
    ),
    "radiation": manufactured(
        SQUARE, "laplace(u) = 0", f"3 + {W}", [*THREE_SIDES, "u_x(1, y) + u(1, y)^4 = diff(w, x) + w^4"]
    ),
    "initial value ODE": manufactured("{x: [0, 1]}", "u'' + u*u' = 0", "sin(3*x)", ["u(0) = 0", "u'(0) = 3"]),
    "first-order ODE": manufactured("{x: [0, 1]}", "u' + u = 0", "sin(3*x)"),
    "system": manufactured(
        SQUARE, ["laplace(u) = v", "laplace(v) = u*v"], f"{{u: {W}, v: cos(x*y)}}", unknowns="[u, v]"
    ),
    "periodic": manufactured(SQUARE, "laplace(u) = 0", "exp(y + sin(2*pi*x))", ["u(0, y) = u(1, y)", *THREE_SIDES[1:]]),
    "fourth order": manufactured("{x: [0, 1]}", "u'''' + u = 0", "exp(x)*sin(3*x)"),
    "jump": manufactured(SQUARE, "diff(where(x < 0.5, 1, 4)*u_x, x) + u_yy = 0", f"sin(3*{S} + y)"),
    "heat": manufactured(STRIP, "u_t = u_xx", WT),
    "wave": manufactured(STRIP, "u_tt = u_xx", WT),
    "transport": manufactured(STRIP, "u_t + u_x = 0", WT),
    "terminal": manufactured(STRIP, "u_t + u_xx = 0", WT, ["u(0, t) = w", "u(1, t) = w", "u(x, 1) = w"]),
    "mixed time derivative": manufactured(STRIP, "u_t - u_xxt = u_xx", WT),
    "heat in 2D": manufactured("{x: [0, 1], y: [0, 1], t: [0, 0.2]}", "u_t = laplace(u)", f"{W}*cos(t)"),
    "3D": manufactured("{x: [0, 1], y: [0, 1], z: [0, 1]}", "laplace(u) = 0", f"{W}*cos(z)"),
}


def slope(p, order, sizes):
    errors = [nodal_error(pdebench.solve(p, "fdm", order=order, points=n)) for n in sizes]
    return -np.polyfit(np.log(np.array(sizes) - 1), np.log(errors), 1)[0]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("points", "expected"), [(10, 1.59e-4), (65, 3.21e-6)])
def test_five_point_error_on_problem_5(solver, points, expected):
    solution = pdebench.solve(pdebench.load("problem5"), "fdm", solver=solver, points=points)
    assert solution.status == "converged"
    assert nodal_error(solution) == pytest.approx(expected, rel=3e-3)
    assert error(solution) < 1.1 * expected


@pytest.mark.parametrize("kind", STEADY)
@pytest.mark.parametrize(("order", "sizes", "slack"), [(2, [65, 129], 0.1), (4, [129, 193], 0.3), (6, [49, 65], 0.3)])
def test_each_order_has_its_slope(kind, order, sizes, slack):
    # The one-sided stencils at a Dirichlet side converge faster than the rest, and lead on coarse grids.
    assert order - slack < slope(STEADY[kind], order, sizes) < order + slack


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_second_order(kind):
    assert slope(KINDS[kind], 2, [33, 65] if len(KINDS[kind].axes) > 2 else [65, 129]) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", [4, 6, "spectral"])
def test_each_kind_meets_a_tolerance_at_high_order(kind, order):
    solution = pdebench.solve(KINDS[kind], "fdm", order=order, tol=1e-5)
    assert solution.status == "converged"
    assert error(solution) < 1e-5


@pytest.mark.parametrize("kind", STEADY)
def test_spectral_error_falls_faster_than_any_power(kind):
    coarse, fine = (error(pdebench.solve(STEADY[kind], "fdm", order="spectral", points=n)) for n in (9, 17))
    assert fine < coarse / 2**20


@pytest.mark.parametrize("solver", ["gauss-seidel", "sor", "multigrid", "transform"])
@pytest.mark.parametrize(("kind", "order"), [*((kind, 2) for kind in STEADY), ("Dirichlet", 4)])
def test_iteration_error_is_a_thousandth_of_the_discretisation_error(solver, kind, order):
    iterated, direct = (
        pdebench.solve(STEADY[kind], "fdm", solver=s, order=order, points=41) for s in (solver, "direct")
    )
    nodes = tensor(direct.rung.nodes)
    assert np.abs(iterated.evaluate(nodes) - direct.evaluate(nodes)).max() < 1e-3 * nodal_error(direct)


@pytest.mark.parametrize("solver", SOLVERS)
def test_balanced_neumann_data_give_the_zero_mean_solution(solver):
    sides = ["u_x(0, y) = 0", "u_x(1, y) = 2", "u_y(x, 0) = 0", "u_y(x, 1) = 0"]
    p = problem(SQUARE, "laplace(u) = 2 - pi^2*cos(pi*y)", sides)
    solution = pdebench.solve(p, "fdm", solver=solver, points=41)
    assert solution["u"](x=0.5, y=0.25) == pytest.approx(0.25 - 1 / 3 + np.cos(np.pi / 4), abs=2e-3)
    assert "zero-mean" in solution.message


def test_strong_convection_does_not_oscillate():
    p = problem("{x: [0, 1]}", "u' = 1e-3*u''", ["u(0) = 0", "u(1) = 1"])
    solution = pdebench.solve(p, "fdm", points=21)
    assert np.diff(solution["u"](x=solution.rung.nodes[0])).min() > -1e-12


@pytest.mark.parametrize("order", [2, 4, 6])
def test_pure_transport_stays_bounded_for_long(order):
    p = manufactured("{x: [0, 1], t: [0, 20]}", "u_t + u_x = 0", "sin(2*(x - t))")
    assert error(pdebench.solve(p, "fdm", order=order, points=33)) < 0.01


def test_burgers_shock_matches_cole_hopf():
    solution = pdebench.solve(pdebench.load("burgers-shock"), "fdm", tol=1e-5)
    x, t = np.meshgrid(np.linspace(-1, 1, 201), [0.2, 0.5, 1])
    exact = burgers_shock(x, t)
    assert np.linalg.norm(solution["u"](x=x, t=t) - exact) < 1e-6 * np.linalg.norm(exact)


def test_multigrid_prints_nothing(capfd):
    pdebench.solve(KINDS["initial value ODE"], "fdm", solver="multigrid", points=65)
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == ""


def test_failures_name_their_cause():
    indefinite = manufactured(SQUARE, "laplace(u) + 30*u = 0", W)
    assert "diverges" in pdebench.solve(indefinite, "fdm", solver="gauss-seidel", points=17).message
    assert "memory" in pdebench.solve(indefinite, "fdm", points=1025, memory=1e6).message
    assert not pdebench.solve(KINDS["heat"], "fdm", solver="gauss-seidel").applies

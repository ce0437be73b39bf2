"""Problems with tables, against Kirchhoff's transform, Duhamel's series, a travelling wave and plain quadrature."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid, solve_ivp
from scipy.optimize import brentq

import pdebench
from pdebench.reading.loader import loads
from tests.helpers import SQUARE, case, problem, text

BOTH = ["fdm", "ann"]
SLOW_ANN = ["fdm", pytest.param("ann", marks=pytest.mark.slow)]
STEEL = [300, 400, 500, 600, 800, 1000], [52, 49, 40, 41, 27, 31]
BRICK = [300, 550, 1000], [1.0, 1.6, 1.7]
WALL, FACES = "{x: [0, 0.1]}", ["T(0) = 1000", "T(0.1) = 300"]
X = np.linspace(0, 0.1, 101)


def interp(table):
    return f"interp(T, {table[0]}, {table[1]})"


def solved(made, method="fdm", **options):
    solution = pdebench.solve(made, method, time_limit=600, **options)
    assert solution.status == "converged", solution.message
    return solution


def with_rows(statements, *columns):
    rows = "".join(",".join(map(str, row)) + "\n" for row in np.column_stack([np.ravel(c) for c in columns]))
    return loads(statements, files={"f.csv": rows.encode()})[0]


def kirchhoff(k):
    """∫ k dT from 300, and its inverse."""
    temperatures = np.linspace(300, 1000, 70_001)
    potentials = cumulative_trapezoid(
        k(temperatures) if callable(k) else np.interp(temperatures, *k), dx=0.01, initial=0
    )
    return lambda T: np.interp(T, temperatures, potentials), lambda U: np.interp(U, potentials, temperatures)


def duhamel(times, surface, diffusivity, depth, z, t):
    """A slab that starts at the surface's first value, and keeps it at its far side."""
    n = np.arange(1, 4001) * np.pi
    rates, modes = diffusivity * (n / depth) ** 2, np.zeros(len(n))
    for start, end, slope in zip(times, times[1:], np.diff(surface) / np.diff(times), strict=False):
        modes -= slope * (np.exp(-rates * max(t - end, 0)) - np.exp(-rates * max(t - start, 0))) / rates
    lift = (np.interp(t, times, surface) - surface[0]) * (1 - z / depth)
    return surface[0] + lift + np.sin(np.outer(z, n / depth)) @ (2 * modes / n)


@pytest.mark.parametrize("method", BOTH)
def test_a_wall_has_the_flux_of_its_mean_conductivity(method):
    solution = solved(case("work/wall"), method)
    assert solution.outputs["flux"] == pytest.approx(52150, abs=0.01)
    assert solution["T"](x=0.069798657718) == pytest.approx(400, abs=1e-5)


@pytest.mark.parametrize("method", SLOW_ANN)
def test_soil_follows_its_surface(method):
    solution, z = solved(case("work/soil"), method), np.linspace(0, 0.5, 26)
    for t in (5, 12, 20):
        truth = duhamel([0, 6, 12, 18, 24], [10, 7, 21, 16, 11], 0.004, 0.5, z, t)
        assert solution["T"](z=z, t=t) == pytest.approx(truth, abs=3 * solution.tol)


@pytest.mark.parametrize("method", BOTH)
def test_each_material_has_its_own_table(method):
    (steel, in_steel), (brick, in_brick) = kirchhoff(STEEL), kirchhoff(BRICK)
    joint = brentq(lambda T: (steel(1000) - steel(T)) / 0.09 - brick(T) / 0.01, 300, 1000)
    first, second = in_steel(np.interp(X, [0, 0.09], steel([1000, joint]))), in_brick(brick(joint) * (0.1 - X) / 0.01)
    made = problem(WALL, f"diff(where(x < 0.09, {interp(STEEL)}, {interp(BRICK)})*T_x, x) = 0", FACES)
    assert solved(made, method)["T"](x=X) == pytest.approx(np.where(X < 0.09, first, second), abs=1e-5)


def test_a_piecewise_formula_with_a_radiating_face():
    potential, inverse = kirchhoff(lambda T: np.maximum(54 - T / 30, 27) + 1e-8 * T**3)
    outer = brentq(lambda T: (potential(1000) - potential(T)) / 0.1 - 5e-7 * (T**4 - 300**4), 300, 1000)
    conditions = ["T(0) = 1000", "-k*T_x(0.1) = 5e-7*(T(0.1)^4 - 300^4)"]
    solution = solved(
        problem(WALL, "diff(k*T_x, x) = 0", conditions, parameters="\n  k: max(54 - T/30, 27) + 1e-8*T^3")
    )
    truth = inverse(np.interp(X, [0, 0.1], potential([1000, outer])))
    assert solution["T"](x=X) == pytest.approx(truth, abs=3 * solution.tol)


def test_a_heated_pipe_wall():
    shape = {"shapes": "\n  bore: disc(0, 0, 0.3)", "region": "disc(0, 0, 1) and not bore"}
    conditions, equation = ["k*T_n = 5e4 on bore", "T = 300 on rest"], "diff(k*T_x, x) + diff(k*T_y, y) = 0"
    made = problem("{x: [-1, 1], y: [-1, 1]}", equation, conditions, parameters=f"\n  k: {interp(STEEL)}", **shape)
    r = np.linspace(0.3, 1, 50)
    assert solved(made)["T"](x=0.6 * r, y=0.8 * r) == pytest.approx(kirchhoff(STEEL)[1](-1.5e4 * np.log(r)), abs=1e-4)


@pytest.mark.slow
def test_two_materials_warm_up_to_their_steady_state():
    k = f"\n  k: where(x < 0.09, {interp(STEEL)}, {interp(BRICK)})"
    steady = solved(problem(WALL, "diff(k*T_x, x) = 0", ["T(0) = 700", "T(0.1) = 300"], parameters=k))
    conditions = ["T(x, 0) = 300", "T(0, t) = 700 - 400*exp(-t)", "T(0.1, t) = 300"]
    warming = problem("{x: [0, 0.1], t: [0, 30]}", "1e3*T_t = diff(k*T_x, x)", conditions, parameters=k)
    assert solved(warming, accuracy=1e-3)["T"](x=X, t=30) == pytest.approx(steady["T"](x=X), abs=0.01)


@pytest.mark.parametrize("method", BOTH)
def test_a_solution_beyond_its_table_is_not_converged(method):
    made = problem(WALL, "diff(k*T_x, x) = -4e7", ["T(0) = 300", "T(0.1) = 300"], parameters=f"\n  k: {interp(STEEL)}")
    solution = pdebench.solve(made, method, time_limit=600)
    assert solution.status == "stopped"
    assert "The table 'k' is needed at 1" in solution.message
    assert "outside its range, 300 to 1000" in solution.message


def test_a_formula_of_the_solution_has_no_value_beyond_its_table():
    solution = solved(problem("{x: [0, 1]}", "u' = 2", ["u(0) = 0"]))
    np.testing.assert_allclose(solution["interp(u, [0, 1], [5, 7])"](x=[0.25, 0.5, 0.75]), [6, 7, np.nan], rtol=1e-5)


ROWS = np.linspace(0, 1, 2000)
SOURCES = {
    "noise": np.random.default_rng(0).normal(1, 1, len(ROWS)),
    "one high row": 1 + 50 * (np.arange(len(ROWS)) == 741),
    "a low bump": np.sin(5 * ROWS) + 0.05 * np.exp(-(((ROWS - 0.371) / 2e-3) ** 2)),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("options", [{}, pytest.param({"order": 4, "accuracy": 1e-5}, marks=pytest.mark.slow)])
def test_nothing_in_a_long_table_is_missed(name, options):
    made = with_rows(text("{x: [0, 1]}", "u'' = interp(x, 'f.csv')", ["u(0) = 0", "u(1) = 0"]), ROWS, SOURCES[name])
    x = np.linspace(0, 1, 50 * 1999 + 1)
    twice = cumulative_trapezoid(cumulative_trapezoid(np.interp(x, ROWS, SOURCES[name]), x, initial=0), x, initial=0)
    solution = solved(made, **options)
    assert solution["u"](x=x[::97]) == pytest.approx((twice - x * twice[-1])[::97], abs=3 * solution.tol)


def test_stencils_keep_their_order_on_a_measured_field():
    """With k = a(x) b(y) and no flux across y, u is the integral of 1/a."""
    x = np.linspace(0, 1, 100)
    a = np.exp(np.sin(20 * x) / 2)
    conditions = ["u(0, y) = 0", "u(1, y) = 1", "u_y(x, 0) = 0", "u_y(x, 1) = 0"]
    statements = text(
        SQUARE, "diff(k*u_x, x) + diff(k*u_y, y) = 0", conditions, parameters="\n  k: interp(x, y, 'f.csv')"
    )
    made = with_rows(statements, *np.meshgrid(x, x, indexing="ij"), np.outer(a, 1 + x**2))
    resistance = np.append(0, np.cumsum(np.diff(np.log(a)) / np.diff(a)))
    solution = solved(made, accuracy=1e-3)
    assert "five-point" in solution.rung.scheme
    assert solution["u"](x=x, y=0.3) == pytest.approx(resistance / resistance[-1], abs=2e-4)


@pytest.mark.parametrize("method", SLOW_ANN)
def test_a_march_stops_at_each_row_of_a_long_record(method):
    times = 3600.0 * np.arange(201)
    air = np.round(283 + np.random.default_rng(0).normal(size=len(times)), 1)
    made = with_rows(text("{t: [0, 720000]}", "5e4*T' = interp(t, 'f.csv') - T", ["T(0) = 283"]), times, air)
    truth, decay = [283.0], np.exp(-3600 / 5e4)
    for before, after in pairwise(air):
        lag = (after - before) / 3600 * 5e4
        truth.append(after - lag + (truth[-1] - before + lag) * decay)
    solution = solved(made, method, accuracy=1e-4)
    assert solution["T"](t=times) == pytest.approx(truth, abs=3 * solution.tol)


@pytest.mark.slow
def test_an_enthalpy_table_carries_a_melting_front_at_its_speed():
    """A wave T(x - t) has H(T) + T_x = 0, whatever the table."""
    table = [0, 1, 1.5, 6], [0, 1, 3, 7.5]
    s = np.linspace(0, 1.5, 3001)
    wave = solve_ivp(lambda _, T: np.interp(T, *table), (0, 1.5), [0.6], t_eval=s, rtol=1e-11, atol=1e-12).y[0]
    conditions = ["T(x, 0) = w(1 - x)", "T(0, t) = w(1 + t)", "T(1, t) = w(t)"]
    parameters = f"\n  H: {interp(table)}\n  w(s): interp(s, 'f.csv')"
    made = with_rows(text("{x: [0, 1], t: [0, 0.5]}", "diff(H, t) = T_xx", conditions, parameters=parameters), s, wave)
    solution, x = solved(made, accuracy=1e-3), np.linspace(0, 1, 201)
    assert solution["T"](x=x, t=0.4) == pytest.approx(np.interp(1.4 - x, s, wave), abs=solution.tol)


def test_a_network_does_not_carry_a_long_table_inward():
    """A lift of it has no second derivative between the rows, and so no residual."""
    x = np.linspace(0, 1, 200)
    conditions = ["u(x, 0) = interp(x, 'f.csv')", "u(0, t) = 0", "u(1, t) = 0"]
    made = with_rows(text("{x: [0, 1], t: [0, 0.1]}", "u_t = u_xx", conditions), x, np.sin(np.pi * x))
    assert solved(made, "ann", accuracy=1e-3)["u"](x=0.5, t=0.1) == pytest.approx(np.exp(-0.1 * np.pi**2), abs=1e-3)


def test_a_kink_that_the_solution_barely_passes_is_not_blamed():
    made = problem("{x: [0, 1]}", "diff(interp(u, [0, 0.1, 1], [1, 2, 1])*u_x, x) = -1.29999", ["u(0) = 0", "u(1) = 0"])
    rise = 1.29999 / 8 - 0.15  # of the potential above the kink, where k = 2 - (u - 0.1)/0.9
    assert solved(made)["u"](x=0.5) == pytest.approx(0.1 + 0.9 * (2 - np.sqrt(4 - 2 * rise / 0.9)))

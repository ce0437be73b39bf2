"""Fitting to readings, by finite differences."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

import pdebench
from benchmarks.fitting import burgers
from benchmarks.truths import VISCOSITY
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.predictions import Predictor
from pdebench.solving.inverse.smoothing import Reduced, smoothing_weights
from pdebench.solving.options import FdmOptions
from pdebench.solving.plugins import find_method
from pdebench.symbolic.program import evaluate
from tests.fitting import csv, with_readings
from tests.helpers import SQUARE, problem

slow = pytest.mark.slow
LIMIT = 300  # seconds, which no test comes near
ROD = "{x: [0, 1], t: [0, 1]}"
COOLING = ["u = 0 on boundary", "u(x, 0) = sin(pi*x)"]


def decay(points, rate):
    return np.exp(-rate * np.pi**2 * points[1]) * np.sin(np.pi * points[0])


def rod(noise=0.0, count=150, equation="u_t = D*u_xx", conditions=COOLING, find="{D: 1}", **keys):
    rng = np.random.default_rng(1)
    x, t = rng.random((2, count))
    u = decay((x, t), 0.1) + noise * rng.standard_normal(count)
    return with_readings(csv(x=x, t=t, u=u), ROD, equation, conditions, find=find, **keys)


def converged(posed, **options):
    solution = pdebench.solve(posed, "fdm", time_limit=LIMIT, **options)
    assert solution.status == "converged", solution.message
    return solution


def function_error(solution, name):
    (own,) = (own for own in solution.problem.inverse.sought if own.name == name)
    truth = evaluate([solution.problem.true_values[name]], own.points)[:, 0]
    return np.linalg.norm(solution.found[name](*own.points.T) - truth) / np.linalg.norm(truth)


def test_exact_readings_give_the_constant_and_all_that_depends_on_it():
    solution = converged(rod(outputs='{flux: "D*u_x(0, 1)"}'))
    assert solution.found["D"] == pytest.approx(0.1, rel=1e-6)
    assert abs(solution.found["D"] - 0.1) < 5 * solution.uncertainty["D"] < 1e-6
    assert solution.outputs["flux"] == pytest.approx(0.1 * np.pi * np.exp(-0.1 * np.pi**2), rel=1e-5)
    assert solution["D*u"](x=0.5, t=0) == pytest.approx(0.1, rel=1e-5)


@pytest.mark.parametrize("stated", [False, True])
def test_estimate_and_standard_error_are_those_of_the_closed_form(stated):
    posed = rod(0.02, data="{file: readings.csv, noise: 0.02}" if stated else "readings.csv")
    readings, solution = posed.inverse.readings, converged(posed)
    sigma = {"sigma": np.full(150, 0.02), "absolute_sigma": True} if stated else {}
    (best,), ((variance,),) = curve_fit(decay, readings.points.T, readings.values[:, 0], [0.1], **sigma)
    assert solution.found["D"] == pytest.approx(best, abs=0.05 * np.sqrt(variance))
    assert solution.uncertainty["D"] == pytest.approx(np.sqrt(variance), rel=0.02)
    assert solution.fit.noise["u"] == pytest.approx(0.02, rel=0.2)


@pytest.mark.parametrize("options", [{"order": 4}, {"points": 41, "order": 4}], ids=str)
def test_stencils_fit_too(options):
    assert converged(rod(), **options).found["D"] == pytest.approx(0.1, rel=2e-5)


@slow
def test_burgers_from_cole_hopf():
    assert converged(burgers()).found == pytest.approx({"a": 1, "nu": VISCOSITY}, rel=1e-6)


@slow
def test_burgers_without_any_condition():
    assert converged(burgers(conditions=False)).found == pytest.approx({"a": 1, "nu": VISCOSITY}, rel=1e-6)


@pytest.mark.parametrize(
    "conditions", [COOLING[:1], pytest.param(COOLING[1:], marks=slow), pytest.param([], marks=slow)]
)
def test_conditions_may_be_left_out(conditions):
    solution = converged(rod(1e-3, conditions=conditions))
    assert abs(solution.found["D"] - 0.1) < 3 * solution.uncertainty["D"] < 2e-3
    assert list(solution.found) == ["D"]


def test_a_system_with_one_unknown_unread_and_empty_cells():
    def rates(t, y):
        return [-0.5 * y[0] * y[1], 0.5 * y[0] * y[1] - 0.12 * y[1], 0.12 * y[1]]

    t = np.linspace(0, 60, 41)
    _, infected, removed = solve_ivp(rates, (0, 60), [0.999, 1e-3, 0], t_eval=t, rtol=1e-11, atol=1e-14).y
    removed[::2], infected[1::4] = np.nan, np.nan
    equations = ["S' = -b*S*J", "J' = b*S*J - g*J", "R' = g*J"]
    start = ["S(0) = 0.999", "J(0) = 0.001", "R(0) = 0"]
    readings, keys = csv(t=t, J=infected, R=removed), {"unknowns": "[S, J, R]", "find": "{b: 0.3, g: 0.2}"}
    solution = converged(with_readings(readings, "{t: [0, 60]}", equations, start, **keys))
    assert solution.found == pytest.approx({"b": 0.5, "g": 0.12}, rel=1e-6)


@slow
def test_a_poor_start_does_not_lock_onto_the_wrong_swing():
    t = np.linspace(0, 40, 201)
    readings = csv(t=t, y=np.cos(3 * t) + 0.01 * np.random.default_rng(0).standard_normal(201))
    start = ["y(0) = 1", "y'(0) = 0"]
    solution = converged(with_readings(readings, "{t: [0, 40]}", "y'' + k*y = 0", start, find="{k: 6}"))
    assert abs(solution.found["k"] - 9) < 3 * solution.uncertainty["k"] < 2e-3


def test_si_units_with_an_offset_and_a_constant_in_a_condition():
    x, k, h, q = np.linspace(0, 0.02, 9), 15.0, 2500.0, 3e7
    readings = csv(x=x, T=300 + q * 0.02 / h + q * (0.02**2 - x**2) / (2 * k))
    conditions = ["T'(0) = 0", "k*T'(0.02) + h*(T(0.02) - 300) = 0"]
    posed = with_readings(readings, "{x: [0, 0.02]}", "k*T'' + 3e7 = 0", conditions, find="{k: 50, h: 100}")
    assert converged(posed).found == pytest.approx({"k": k, "h": h}, rel=1e-6)


def test_a_constant_that_moves_an_interface():
    x = np.linspace(0, 1, 20)
    readings = csv(x=x, u=np.where(x < 0.3, x, 0.3 + (x - 0.3) / 5) / 0.44)
    keys = {"find": "{s: 0.6}", "parameters": '{k: "where(x < s, 1, 5)"}'}
    posed = with_readings(readings, "{x: [0, 1]}", "diff(k*u_x, x) = 0", ["u(0) = 0", "u(1) = 1"], **keys)
    assert converged(posed).found["s"] == pytest.approx(0.3, rel=1e-6)


def test_readings_fix_a_constant_that_the_conditions_leave_free():
    x = np.linspace(0, 1, 12)
    readings, conditions = csv(x=x, u=5 + 0.3 * np.cos(np.pi * x)), ["u'(0) = 0", "u'(1) = 0"]
    solution = converged(with_readings(readings, "{x: [0, 1]}", "u'' = -a*cos(pi*x)", conditions, find="{a: 1}"))
    assert (solution.found["a"], solution["u"](x=0)) == pytest.approx((0.3 * np.pi**2, 5.3), rel=1e-6)


@slow
def test_a_conductivity_that_jumps_under_noise():
    x = np.linspace(0, 1, 100)
    u = np.where(x < 0.5, x, 0.5 + (x - 0.5) / 3) + 1e-3 * np.random.default_rng(3).standard_normal(100)
    conditions = ["u(0) = 0", "k*u_x(1) = 1"]
    posed = with_readings(csv(x=x, u=u), "{x: [0, 1]}", "diff(k*u_x, x) = 0", conditions, find='{"k(x)": 1}')
    assert converged(posed).found["k"]([0.2, 0.8]) == pytest.approx([1, 3], rel=0.15)


@slow
def test_a_reaction_as_a_function_of_the_unknown():
    keys = {"exact": "{u: (1 + exp(x/sqrt(6) - 5*t/6))^-2, f: u*(1 - u)}", "data": "{from: exact, noise: 0.001}"}
    posed = problem("{x: [-10, 10], t: [0, 4]}", "u_t = u_xx + f(u)", find='{"f(u)": 0}', **keys)
    assert converged(posed).found["f"]([0.1, 0.5, 0.9]) == pytest.approx([0.09, 0.25, 0.09], abs=1e-3)


def ring(count=30):
    rng = np.random.default_rng(2)
    r, angle = rng.uniform(0.55, 0.95, count), rng.uniform(0, 7, count)
    return r, {"x": r * np.cos(angle), "y": r * np.sin(angle)}


@pytest.mark.parametrize("options", [{}, pytest.param({"order": 4, "accuracy": 1e-4}, marks=slow)], ids=str)
def test_a_transfer_coefficient_on_a_shape(options):
    (r, points), h = ring(), 3.0
    readings = csv(**points, T=np.log(r) / (np.log(0.5) - 2 / h))
    keys = {"shapes": '{hole: "disc(0, 0, 0.5)"}', "region": "disc(0, 0, 1) and not hole", "find": "{h: 1}"}
    conditions = ["T_n + h*(T - 1) = 0 on hole", "T = 0 on rest"]
    posed = with_readings(readings, "{x: [-1, 1], y: [-1, 1]}", "laplace(T) = 0", conditions, **keys)
    assert converged(posed, **options).found["h"] == pytest.approx(h, rel=5e-4 if options else 3e-6)


@slow
def test_the_radius_of_a_hole():
    r, points = ring()
    keys = {"shapes": '{hole: "disc(0, 0, a)"}', "region": "disc(0, 0, 1) and not hole", "find": "{a: 0.3}"}
    readings, conditions = csv(**points, T=np.log(r) / np.log(0.4)), ["T = 1 on hole", "T = 0 on rest"]
    posed = with_readings(readings, "{x: [-1, 1], y: [-1, 1]}", "laplace(T) = 0", conditions, **keys)
    assert converged(posed).found["a"] == pytest.approx(0.4, rel=1e-5)


def source(noise):
    exact = '{u: sin(2*pi*x)*exp(x), f: "-diff(sin(2*pi*x)*exp(x), x, 2)"}'
    data = f"{{from: exact, points: 200, noise: {noise}}}"
    return problem("{x: [0, 1]}", "-u'' = f", find='{"f(x)": 0}', exact=exact, data=data)


@pytest.mark.parametrize(("noise", "within"), [(0, 1e-5), (1e-3, 0.01), (0.03, 0.1)])
def test_a_source_is_smoothed_as_its_noise_asks(noise, within):
    solution, x = converged(source(noise)), np.linspace(0, 1, 50)
    assert function_error(solution, "f") < within
    errors = solution["f"](x=x) - evaluate([solution.problem.true_values["f"]], x[:, None])[:, 0]
    assert np.mean(np.abs(errors) < 2 * solution.uncertainty["f"](x)) > 0.85
    assert np.isnan(solution.found["f"](x=1.5))


def wall(*more):
    exact = "{T: 600 - 3000*x + 1e4*x*(0.1 - x), k: 10 + 0.016*T + 2*sin(T/100)}"
    keys = {"find": '{"k(T)": 10}', "exact": exact, "source": "from exact", "data": "{from: exact, points: 60}"}
    return problem("{x: [0, 0.1]}", "diff(k*T_x, x) = 0", ["T(0) = 600", "T(0.1) = 300", *more], **keys)


@slow
def test_a_function_of_the_unknown_needs_one_value():
    assert "do not fix k" in pdebench.solve(wall(), time_limit=LIMIT).message
    assert function_error(converged(wall("k(300) = 14.8 + 2*sin(3)")), "k") < 1e-4


@slow
def test_a_conductivity_in_the_plane():
    assert function_error(converged(pdebench.load("find-conductivity")), "k") < 1e-4


def plate():
    """A diffusivity under much noise, with no condition on u."""
    k, u = "1 + exp(-3*(x - 0.3)^2 - 2*(y + 0.2)^2)", "(1 + t)/(1 + x^2 + 2*(y - 0.2)^2) + t^2*x*y/3"
    keys = {"exact": f'{{u: "{u}", k: "{k}"}}', "source": "from exact", "find": '{"k(x, y)": 1}'}
    domain, equation = "{x: [-1, 1], y: [-1, 1], t: [0, 1]}", "u_t = diff(k*u_x, x) + diff(k*u_y, y)"
    return problem(domain, equation, [f"k = {k} on boundary"], data="{from: exact, points: 2500, noise: 0.05}", **keys)


@slow
def test_a_diffusivity_in_the_plane_with_no_condition_lies_within_its_errors():
    solution = converged(posed := plate())
    points = posed.inverse.sought[0].points
    errors = solution.found["k"](*points.T) - evaluate([posed.true_values["k"]], points)[:, 0]
    assert function_error(solution, "k") < 0.06
    assert np.mean(np.abs(errors) < 2 * solution.uncertainty["k"](*points.T)) > 0.85


def test_each_of_two_smoothing_weights_minimises_the_cross_validation_score():
    rng = np.random.default_rng(0)
    matrix, held = rng.standard_normal((60, 12)), (1e3 * rng.standard_normal((1, 12)), np.array([0.0]))
    target = matrix @ (1 / (1 + np.arange(12) % 6) ** 2) + 0.5 * rng.standard_normal(60)
    penalties = [np.eye(12)[first + 1 : first + 6] * np.arange(2, 7)[:, None] ** 2 for first in (0, 6)]

    def score(weights):
        rows = np.vstack([matrix, held[0], *(np.sqrt(w) * L for w, L in zip(weights, penalties, strict=True))])
        hat = matrix @ np.linalg.pinv(rows)[:, :60]
        return np.sum((hat @ target - target) ** 2) / (60 - 1.4 * np.trace(hat)) ** 2

    found = np.array(smoothing_weights(Reduced.of(matrix, target), held, penalties, [0, 0], 0))
    others = [score(found * factor**own) for own in np.eye(2) for factor in np.logspace(-4, 4, 17)]
    assert score(found) < (1 + 1 / 60) * min(others) < 0.9 * max(others)


@slow
def test_a_flux_in_time():
    conditions = ["-u_x(0, t) = q", "u(1, t) = exp(-1)*cos(2*t - 1)", "u(x, 0) = exp(-x)*cos(x)"]
    keys = {"exact": "{u: exp(-x)*cos(2*t - x), q: cos(2*t) - sin(2*t)}", "data": "{from: exact, noise: 0.001}"}
    assert function_error(converged(problem(ROD, "u_t = u_xx", conditions, find='{"q(t)": 0}', **keys)), "q") < 0.01


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"equation": "u_t = a*b*u_xx", "find": "{a: 1, b: 2}"}, "cannot tell a and b apart"),
        ({"equation": "u_t = D*u_xx - c*u", "find": "{D: 1, c: 1}"}, "cannot tell D and c apart"),
        ({"equation": "u_t = D*u_xx - c*u", "find": "{D: 1, c: 1}", "noise": 0.01}, "cannot tell D and c apart"),
        ({"equation": "u_t = D*u_xx + c*(t > 2)", "find": "{D: 1, c: 1}"}, "do not fix c"),
        ({"equation": "u_t = 0.1*u_xx + c*u_x + 0.05", "find": "{c: 0}"}, "does not fit"),
        ({"equation": "u_t = D*u_xx + 0.3", "noise": 0.003}, "is not like noise"),
        ({"noise": 0.02, "data": "{file: readings.csv, noise: 0.005}"}, "against a noise of 0.005"),
    ],
)
def test_what_cannot_be_found_is_named_and_never_converged(keys, message):
    solution = pdebench.solve(rod(**keys), time_limit=LIMIT)
    assert solution.status == "stopped"
    assert message in solution.message


@pytest.mark.parametrize(
    ("domain", "equation", "conditions", "find"),
    [
        (SQUARE, "diff(k*u_x, x) + u_yy = a*u^2", ["u = b + x*y on boundary"], '{"k(x, y)": 1, a: 1, b: 0.5}'),
        (ROD, "u_t = diff(k*u_x, x)", ["u_x(0, t) = a*t", "u(1, t) = 1", "u(x, 0) = 1"], '{"k(x)": 1, a: 1}'),
        (ROD, "u_tt + a*u_t = u_xx", ["u = 0 on boundary", "u(x, 0) = b*sin(pi*x)", "u_t(x, 0) = 0"], "{a: 1, b: 2}"),
    ],
)
def test_sensitivities_agree_with_difference_quotients(domain, equation, conditions, find):
    first, second = np.random.default_rng(0).random((2, 12))
    readings = csv(x=first, **{domain[12]: second}, u=first)
    quotients, slopes = along_a_step(with_readings(readings, domain, equation, conditions, find=find), 1e-6, 1e-6)
    assert quotients == pytest.approx(slopes, abs=2e-3 * np.abs(slopes).max())


def test_rough_sensitivities_of_a_function_keep_their_precision_on_a_coarser_grid():
    x, y, t = np.random.default_rng(0).random((3, 30))
    domain, equation = "{x: [0, 1], y: [0, 1], t: [0, 1]}", "10*u_t = diff(k*u_x, x) + diff(k*u_y, y)"
    conditions, find = ["u = 0 on boundary", "u(x, y, 0) = sin(pi*x)*sin(2*pi*y)"], '{"k(x, y)": 1 + x*y}'
    posed = with_readings(csv(x=x, y=y, t=t, u=x), domain, equation, conditions, find=find)
    quotients, slopes = along_a_step(posed, 1e-4, 1e-2, length=1e-2)
    assert quotients == pytest.approx(slopes, abs=1e-2 * np.abs(slopes).max())


def along_a_step(posed, accuracy, precision, length=1e-3):
    """How the predicted readings change: by difference quotients, and by the sensitivities."""
    posed, method, goal = posed.blind(), find_method("fdm"), pdebench.Goal(relative=accuracy)
    expansion = Expansion(posed.inverse.sought)
    predictor = Predictor(posed, lambda p, own: method.rungs(p, FdmOptions(), own), method.slopes, goal, accuracy)
    y = expansion.vector(posed.inverse.start)
    step = length * np.random.default_rng(1).standard_normal(len(y)) / (1 + np.arange(len(y)))
    found = [predictor.state(expansion.values(y + sign * step)) for sign in (1, 0, -1)]
    slopes = predictor.sensitivities(found[1], expansion, precision).errors @ step
    return (found[0].errors - found[2].errors) / 2, slopes

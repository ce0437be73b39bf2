"""Inverse problems by networks."""

import numpy as np
import pytest
import torch
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit
from scipy.special import ellipk, jn_zeros

import pdebench
from benchmarks.fitting import burgers
from benchmarks.truths import VISCOSITY
from pdebench.ann.budget import Budget
from pdebench.ann.fitting.initial import initial_model
from pdebench.ann.inverse.joint import JointModel
from pdebench.ann.inverse.readings import ReadingsTask
from pdebench.ann.inverse.rows import Coupled, CoupledBatches
from pdebench.ann.inverse.tangent import slopes
from pdebench.ann.networks.activation import Activation
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.sampling import Sampler
from pdebench.ann.strategies.marching import Marches
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.simulation import Simulation
from pdebench.solving.options import AnnOptions
from tests.solving.test_inverse import COOLING, LIMIT, decay, function_error, rod

slow = pytest.mark.slow
LINE, SQUARE = {"x": [0, 1]}, {"x": [0, 1], "y": [0, 1]}
ENDS = ["u(0) = 0", "u(1) = 0"]


def posed(domain, equation, conditions, find, **keys):
    return pdebench.load({"domain": domain, "equation": equation, "conditions": conditions, "find": find, **keys})


def made(points, noise=0.0):
    return {"from": "exact", "points": points, "noise": noise}


def solved(problem, **options):
    return pdebench.solve(problem, "ann", time_limit=LIMIT, **options)


def converged(problem, **options):
    solution = solved(problem, **options)
    assert solution.status == "converged", solution.message
    return solution


def source(noise):
    exact = {"u": "sin(2*pi*x)*exp(x)", "f": "-diff(sin(2*pi*x)*exp(x), x, 2)"}
    return posed(LINE, "-u'' = f", ENDS, {"f(x)": 0}, exact=exact, data=made(200, noise))


def well():
    return posed(LINE, "u''/2 + E*u = 0", [*ENDS, "integral(u^2) = 1"], {"E": 4}, guess="x*(1 - x)")


@pytest.mark.parametrize("kind", [Coupled, CoupledBatches])
def test_jacobian_and_gradient_are_those_of_the_residual(kind):
    conditions = ["-k*T_x(0) = q", "T(1) = 1", "integral(T*k) = 2"]
    data = {"x": np.linspace(0, 1, 9), "T": np.linspace(2, 1, 9)}
    problem = posed(LINE, "diff(k*T_x, x) = 0", conditions, {"k(T)": 1, "q": 1}, data=data)
    task = ReadingsTask(problem, None, Goal())
    ansatz, rng = Ansatz(task.problem, False, True, torch.device("cpu")), np.random.default_rng(0)
    task.take(ansatz, is_trained=True)
    expansion = Expansion(problem.inverse.sought)
    task.evidence.smoothing = 1e-3 * expansion.penalties[0]
    collocation = kind(task.evidence, task.present, ansatz, Sampler(12), 2.0, Budget(Goal()))
    model = initial_model(ansatz, (4, 4), Activation("tanh"), 0)
    model.theta[-5] = 1  # the last bias: T is then where k(T) is sought
    model = JointModel.of(model, expansion, 0.1 * rng.random(expansion.size), 1 + rng.random(expansion.size))
    r, jacobian = collocation.jacobian(model)
    steps = 1e-6 * torch.eye(len(model.theta), dtype=torch.float64)
    moved = [[collocation.residual(model.moved(model.theta + sign * step)) for step in steps] for sign in (1, -1)]
    assert pytest.approx((torch.stack(moved[0]) - torch.stack(moved[1])) / 2e-6, rel=1e-6, abs=1e-7) == jacobian.T
    loss, gradient = collocation.gradient(model)
    assert (loss, *gradient.tolist()) == pytest.approx((float(r @ r), *(2 * r @ jacobian).tolist()))


def test_exact_readings_give_the_constant_and_the_solution_reloads(tmp_path):
    solution = converged(rod())
    assert solution.found["D"] == pytest.approx(0.1, rel=1e-6)
    assert solution.rung.scheme == "elm (output layer and what is sought)"
    solution.save(tmp_path / "u.npz")
    again = pdebench.load_solution(tmp_path / "u.npz")
    assert again.found == solution.found
    assert again["u"](x=0.3, t=0.6) == pytest.approx(decay((0.3, 0.6), 0.1), abs=1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"hidden": 80}, pytest.param({"optimizer": "lm", "accuracy": 1e-3}, marks=slow)], ids=str
)
def test_estimate_and_standard_error_are_those_of_the_closed_form(options):
    problem = rod(0.02, find="{D: 3}")
    readings, solution = problem.inverse.readings, converged(problem, **options)
    (best,), ((variance,),) = curve_fit(decay, readings.points.T, readings.values[:, 0], [0.1])
    assert solution.found["D"] == pytest.approx(best, abs=0.1 * np.sqrt(variance))
    assert solution.uncertainty["D"] == pytest.approx(np.sqrt(variance), rel=0.1)


@pytest.mark.parametrize(("noise", "error"), [(0, 1e-6), (1e-3, 1e-2)])
def test_a_source_is_found(noise, error):
    assert function_error(converged(source(noise)), "f") < error


def test_a_layer_that_the_time_limit_cuts_short_gives_its_last_descent(monkeypatch):
    def late(task, weights):
        raise OutOfTime

    monkeypatch.setattr(ReadingsTask, "widen", late)
    exact = {"u": "x*(1 - x^2)", "f": "6*x"}
    solution = solved(posed(LINE, "-u'' = f", ENDS, {"f(x)": 0}, exact=exact, data=made(50, 1e-4)))
    assert (solution.status, solution.out_of_time) == ("stopped", True)
    assert function_error(solution, "f") < 0.01


def test_a_conductivity_of_the_temperature_is_found_in_si_units():
    exact = {"T": "sqrt(300^2 + 4e6*(0.1 - x))", "k": "0.05*T"}
    conditions = ["-k*T_x(0) = 1e5", "T(0.1) = 300"]
    problem = posed({"x": [0, 0.1]}, "diff(k*T_x, x) = 0", conditions, {"k(T)": 10}, exact=exact, data=made(100, 0.1))
    assert function_error(converged(problem), "k") < 1e-3


def test_conditions_may_be_left_out():
    assert converged(rod(conditions=[])).found["D"] == pytest.approx(0.1, rel=1e-6)


def test_constants_that_cannot_be_told_apart_are_named():
    solution = solved(rod(equation="u_t = a*b*u_xx", find="{a: 1, b: 2}"))
    assert solution.status == "stopped"
    assert solution.message.count("cannot tell a and b apart") == 1


def test_a_wrong_model_is_not_converged():
    x = np.linspace(0, 1, 80)
    solution = solved(posed(LINE, "-u'' = c", ENDS, {"c": 1}, data={"x": x, "u": np.sin(np.pi * x) * x}))
    assert solution.status == "stopped"
    assert "does not fit" in solution.message


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"hidden": "6x6", "steps": 40}, 1e-3),
        pytest.param({"optimizer": "adam+lbfgs", "constraints": "penalty", "steps": 1500}, 3e-2, marks=slow),
        pytest.param({"optimizer": "adam", "learning_rate": 0.01, "steps": 2000}, 3e-2, marks=slow),
    ],
    ids=str,
)
def test_each_optimiser_trains_the_constant_with_all_weights(options, error):
    solution = solved(rod(), **options)
    assert solution.found["D"] == pytest.approx(0.1, rel=error)
    assert solution.rung.scheme.startswith(options.get("optimizer", "lm"))
    assert solution.rung.scheme.endswith("(all weights and what is sought)")
    assert solution.rung.steps == options["steps"]


def test_what_cannot_be_trained_is_refused():
    data = {"x": [0.2, 0.4, 0.8], "u": [0.45, 0.73, 0.91]}
    moving = posed(LINE, "diff(where(x < s, 1, 5)*u_x, x) = 0", ["u(0) = 0", "u(1) = 1"], {"s": 0.5}, data=data)
    for problem, optimizer, words in [(moving, "lm", "moves a boundary or a jump"), (rod(), "paper", "fits no")]:
        solution = solved(problem, optimizer=optimizer)
        assert (solution.status, solution.applies) == ("failed", False)
        assert words in solution.message


@pytest.mark.parametrize(
    ("equation", "conditions", "derivative"),
    [
        ("u_t = c*u_xx", COOLING, lambda x, t: -(np.pi**2) * t * decay((x, t), 0.3)),
        ("u_t = u_xx", ["u = 0 on boundary", "u(x, 0) = c*sin(pi*x)"], lambda x, t: decay((x, t), 1)),
        ("u_t = u_xx", ["u_x(0, t) = 0", "u(1, t) = c*(1 + 2*t)", "u(x, 0) = c*x^2"], lambda x, t: x**2 + 2 * t),
        (
            "u_tt = c^2*u_xx",
            [*COOLING, "u_t(x, 0) = 0"],
            lambda x, t: -np.pi * t * np.sin(np.pi * x) * np.sin(0.3 * np.pi * t),
        ),
    ],
)
def test_a_marched_layer_has_exact_sensitivities(equation, conditions, derivative):
    inverse, goal = rod(equation=equation, conditions=conditions, find="{c: 0.3}").inverse, Goal(relative=1e-5)
    member, points = inverse.member(inverse.start), inverse.readings.points
    march = Simulation(lambda p, g: Marches(p, AnnOptions(), g).rungs(), member, goal, 1e-5, None, np.inf)
    found = slopes(march.rungs[-1], inverse.symbolic(inverse.start, member), Expansion(inverse.sought), 1e-5, goal)
    assert found(points)[:, 0] == pytest.approx(derivative(*points.T), abs=1e-4)


def test_a_constant_in_a_condition_is_fixed_by_one_more():
    conditions = ["u(0) = 0", "u'(0) = C", "u''(1) = 0", "u'''(1) = 0", "u(1) = 0.075"]
    assert converged(posed(LINE, "u'''' + 1 = 0", conditions, {"C": 0})).found["C"] == pytest.approx(0.2, abs=1e-7)


@pytest.mark.parametrize("options", [{}, {"optimizer": "lm", "accuracy": 1e-5}], ids=str)
def test_the_guess_picks_the_mode(options):
    solution = converged(well(), **options)
    assert solution.found["E"] == pytest.approx(np.pi**2 / 2, rel=1e-5)
    assert solution["u"](x=0.5) == pytest.approx(np.sqrt(2), rel=1e-5)


def test_without_a_guess_the_start_picks_the_mode():
    problem = posed(LINE, "-u'' = k*u", [*ENDS, "u'(0) = 1"], {"k": 2500})
    assert converged(problem).found["k"] == pytest.approx((16 * np.pi) ** 2, rel=1e-8)


def test_a_nonlinear_eigenvalue_is_that_of_the_elastica():
    problem = posed(LINE, "u'' + P*sin(u) = 0", ["u'(0) = 0", "u'(1) = 0", "u(0) = 1"], {"P": 10}, guess="cos(pi*x)")
    assert converged(problem).found["P"] == pytest.approx(4 * ellipk(np.sin(0.5) ** 2) ** 2, rel=1e-6)


def test_a_density_is_normalised():
    problem = pdebench.load({"domain": LINE, "equation": "u' = -2*u", "conditions": ["integral(u) = 1"]})
    assert converged(problem)["u"](x=0) == pytest.approx(2 / (1 - np.exp(-2)), rel=1e-6)


@slow
def test_a_double_eigenvalue_gives_the_guess_s_part():
    conditions = ["u = 0 on boundary", "integral(u^2) = 1"]
    solution = converged(posed(SQUARE, "-laplace(u) = k*u", conditions, {"k": 45}, guess="sin(2*pi*x)*y*(1 - y)"))
    assert (solution.found["k"], solution["u"](x=0.25, y=0.5)) == pytest.approx((5 * np.pi**2, 2), rel=1e-5)


@slow
@pytest.mark.parametrize(
    ("region", "start", "value"), [("x^2 + y^2 < 1", 5, jn_zeros(0, 1)[0] ** 2), ("x < 0 or y < 0", 9, 9.6397238440219)]
)
def test_a_membrane_has_its_first_mode_though_a_higher_one_is_smoother(region, start, value):
    domain, conditions = {"x": [-1, 1], "y": [-1, 1]}, ["u = 0 on boundary", "integral(u^2) = 1"]
    problem = posed(domain, "-laplace(u) = k*u", conditions, {"k": start}, region=region, guess=1)
    assert converged(problem, accuracy=1e-4).found["k"] == pytest.approx(value, rel=1e-5)


@slow
def test_predator_and_prey_are_fitted_to_the_prey_alone():
    t = np.linspace(0, 20, 100)
    rates = lambda t, u: [1.2 * u[0] - u[0] * u[1], 0.7 * u[0] * u[1] - 0.9 * u[1]]  # noqa: E731
    x = solve_ivp(rates, (0, 20), [2, 0.5], t_eval=t, rtol=1e-10, atol=1e-10).y[0]
    data, find = {"t": t, "x": x + 0.05 * np.random.default_rng(0).standard_normal(100)}, dict.fromkeys("abc", 0.5)
    equations = ["x' = a*x - x*y", "y' = b*x*y - c*y"]
    solution = converged(posed({"t": [0, 20]}, equations, ["x(0) = 2", "y(0) = 0.5"], find, data=data))
    for name, value in {"a": 1.2, "b": 0.7, "c": 0.9}.items():
        assert abs(solution.found[name] - value) < 3 * solution.uncertainty[name] < 0.03


@slow
def test_a_shape_s_constants_are_those_that_differences_find():
    """The truth is smooth but its neighbours are not, which a plain layer would take for knowledge."""
    problem = posed(
        {"x": [-1, 1], "y": [-1, 1]},
        "laplace(T) = q",
        ["T_n + h*(T - 0.89) = 0 on hole", "T = 1 + x^2 + y^2 on rest"],
        {"h": 1, "q": 0},
        shapes={"hole": "disc(0, 0, 0.3)"},
        region="not hole",
        exact={"T": "1 + x^2 + y^2", "h": 3, "q": 4},
        data=made(50, 1e-3),
    )
    network, grid = converged(problem), pdebench.solve(problem, "fdm", time_limit=LIMIT)
    for name, error in grid.uncertainty.items():
        assert network.found[name] == pytest.approx(grid.found[name], abs=0.2 * error)
        assert network.uncertainty[name] == pytest.approx(error, rel=0.1)


@slow
def test_a_conductivity_in_the_plane_is_found_under_heavy_noise():
    a = "1/(1 + x^2 + y^2 + (x - 1)^2 + (y - 1)^2)"
    keys = {"source": "from exact", "exact": {"u": "sin(pi*x)*sin(pi*y)", "a": a}, "data": made(2500, 0.1)}
    problem = posed(SQUARE, "-diff(a*u_x, x) - diff(a*u_y, y) = 0", [f"a = {a} on boundary"], {"a(x, y)": 1}, **keys)
    assert function_error(converged(problem), "a") < 0.015


@slow
def test_burgers_from_cole_hopf():
    assert solved(burgers(), accuracy=1e-4).found == pytest.approx({"a": 1, "nu": VISCOSITY}, rel=1e-4)

"""ODEs over windows of time, against closed forms."""

import numpy as np
import pytest

import pdebench
from tests.helpers import problem


def solved(end, equation, conditions, **keys):
    solution = pdebench.solve(problem(f"{{t: [0, {end}]}}", equation, conditions, **keys), "ann")
    assert solution.status == "converged", solution.message
    return solution


def test_momentum_is_kept_when_the_mass_jumps():
    u = solved(2, "diff(where(t < 1, 1, 4)*u', t) = 0", ["u(0) = 0", "u'(0) = 1"])["u"]
    assert u(t=[1, 2]) == pytest.approx([1, 1.25], abs=1e-9)


def test_a_trace_beside_a_pressure_has_its_own_scale():
    equations = ["p' = -0.01*p", "c' = 1e-5*cos(10*t)"]
    solution, t = solved(3, equations, ["p(0) = 1e5", "c(0) = 0"], unknowns="[p, c]"), np.linspace(0, 3, 50)
    assert solution["c"](t=t) == pytest.approx(1e-6 * np.sin(10 * t), abs=2e-12)


def test_early_values_survive_later_growth():
    t = np.array([0.1, 1, 10, 40])
    assert solved(40, "u' = u", ["u(0) = 1"])["u"](t=t) == pytest.approx(np.exp(t), rel=1e-6)


def test_growth_survives_an_earlier_decay():
    assert solved(20, "u' = (t - 10)*u", ["u(0) = 1"])["u"](t=20) == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize(("equation", "exact"), [("u' = 1 - u^2", np.tanh), ("u' = 1 - u", lambda t: -np.expm1(-t))])
def test_a_fast_transient_in_a_long_interval(equation, exact):
    t = np.geomspace(1e-2, 1e8, 40)
    assert solved("1e8", equation, ["u(0) = 0"])["u"](t=t) == pytest.approx(exact(t), abs=1e-6)


def test_a_system_comes_to_rest():
    solution = solved("1e6", ["u' = v", "v' = 2 - 2*u - 3*v"], ["u(0) = 0", "v(0) = 0"], unknowns="[u, v]")
    t = np.geomspace(1e-2, 1e6, 40)
    assert solution["u"](t=t) == pytest.approx(np.expm1(-t) ** 2, abs=1e-6)


def test_a_train_of_pulses():
    u = solved(40, "u' = where(sin(2*pi*t) > 0.99, 1, 0)", ["u(0) = 0"])["u"]
    assert u(t=40) == pytest.approx(40 * np.arccos(0.99) / np.pi, rel=1e-8)


def test_blow_up_is_named_only_where_the_solution_grows():
    def message(equation):
        return pdebench.solve(problem("{t: [0, 2]}", equation, ["u(0) = 1"]), "ann").message

    assert "grows without bound toward time 1" in message("u' = u^2")
    assert "not finite there" in message("u' = -1 - sqrt(u)")

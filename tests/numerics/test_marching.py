import doctest

import numpy as np
import pytest

from pdebench.numerics import elimination
from pdebench.numerics.explicit import Explicit
from pdebench.numerics.exponential import Exponential
from pdebench.numerics.marching import Breakdown, March, Relative
from pdebench.numerics.panels import History
from pdebench.numerics.pencils import PatternPencil, dense_pencil, modal_pencil
from pdebench.numerics.radau import Radau

SHIFTS = np.array([3 + 2j, 1 + 5j])


class Ode:
    exact = False

    def __init__(self, rate, jacobian, mass=1.0):
        self.rate, self.jacobian, self.mass = rate, jacobian, mass

    def rates(self, times, states):
        return np.array([self.rate(t, y) for t, y in zip(times, states, strict=True)])

    def linearise(self, t, y):
        self.matrix = np.array(self.jacobian(t, y), float)
        return True

    def factor(self, shifts):
        return dense_pencil(self.matrix, self.mass, shifts)

    def norm(self, changes):
        return np.abs(changes).max()


def marched(stepper, tolerance, y, end):
    march, history = March(stepper, tolerance, 0.0, np.array(y, float), end / 4), History()
    while march.t != end:
        history.add(march.advance(end))
    times = np.linspace(0, end, 101)
    values = np.empty((101, len(y)))
    for i, members in history.by_panel(times):
        values[members] = history.panels[i](times[members])
    return times, values, history


def logistic(t, y):
    return y - y * y


STEPPERS = {
    "Radau": lambda: Radau(Ode(logistic, lambda t, y: [1 - 2 * y]), 6),
    "explicit": lambda: Explicit(logistic, lambda: None),
    "exponential": lambda: Exponential(np.ones(1), lambda t, y: -y * y, lambda x: 100 * np.abs(x).max(), lambda: None),
}


@pytest.mark.parametrize("name", STEPPERS)
@pytest.mark.parametrize("tol", [1e-5, 1e-9])
@pytest.mark.parametrize("end", [6, -6])
def test_the_error_follows_the_tolerance_between_the_steps_too(name, tol, end):
    times, values, _ = marched(STEPPERS[name](), lambda states: np.array([tol]), [0.5], end)
    assert np.abs(values[:, 0] - 1 / (1 + np.exp(-times))).max() < tol


@pytest.mark.parametrize("stages", [2, 4])
def test_radau_has_order_two_s_minus_one(stages):
    def error(h):
        stepper = Radau(Ode(lambda t, y: y, lambda t, y: [[1]]), stages)
        return abs(stepper.attempt(0.0, np.ones(1), h, lambda states: np.array([1e-13]), None)[-1, 0] - np.exp(h))

    assert np.log2(error(0.4) / error(0.2)) == pytest.approx(2 * stages, abs=0.4)


def test_an_algebraic_row_beside_a_stiff_one():
    system = Ode(
        lambda t, y: np.array([-1e8 * (y[0] - y[1]) + np.cos(t), y[1] - np.sin(t)]),
        lambda t, y: [[-1e8, 1e8], [0, 1]],
        np.array([1.0, 0]),
    )
    times, values, history = marched(Radau(system, 8), lambda states: np.full(2, 1e-9), [0, 0], 10)
    assert np.abs(values - np.sin(times)[:, None]).max() < 1e-9
    assert len(history.panels) < 30


def test_relative_control_keeps_a_value_that_dips_and_returns():
    system = Ode(lambda t, y: -40 * np.cos(t) * y, lambda t, y: [[-40 * np.cos(t)]])
    times, values, _ = marched(Radau(system, 8), Relative(1e-7, np.ones(1)), [1], np.pi)
    assert values[:, 0] == pytest.approx(np.exp(-40 * np.sin(times)), rel=1e-6, abs=0)


def test_short_steps_are_merged_so_that_memory_follows_the_solution():
    def panels(longest):
        march, history = March(STEPPERS["Radau"](), lambda states: np.array([1e-6]), 0.0, np.array([0.5]), 1), History()
        while march.t != 6:
            history.add(march.advance(6, longest))
        return len(history.panels)

    assert panels(0.01) <= 8 * panels(1) < 100


def test_a_pole_is_a_breakdown_at_its_time():
    with pytest.raises(Breakdown) as error:
        marched(Radau(Ode(lambda t, y: y * y, lambda t, y: [2 * y]), 6), Relative(1e-6, np.ones(1)), [1], 2)
    assert error.value.time == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("n", "band"), [(12, 11), (60, 59), (200, 3), (400, 0)])
def test_each_factorisation_solves_the_pencil(n, band):
    rng = np.random.default_rng(n)
    near = np.abs(np.subtract.outer(range(n), range(n))) <= band
    rows, columns = np.nonzero(near | (rng.random((n, n)) < 0.002) * (band == 0))
    values, mass, b = rng.normal(size=len(rows)), 1.0 * (rng.random(n) < 0.8), rng.normal(size=(2, n)) + 0j
    matrix = np.zeros((n, n))
    matrix[rows, columns] = values
    x = PatternPencil(rows, columns, mass, np.arange(n))(values, SHIFTS)(b)
    assert SHIFTS[:, None] * mass * x - x @ matrix.T == pytest.approx(b, abs=1e-8)


def test_coupled_modes():
    rng = np.random.default_rng(0)
    symbol, mass, b = rng.normal(size=(3, 3, 5)), np.array([1.0, 0, 1]), rng.normal(size=(2, 15)) + 0j
    x = modal_pencil(symbol, mass, SHIFTS)(b).reshape(2, 3, 5)
    product = SHIFTS[:, None, None] * mass[:, None] * x - np.einsum("ijk,sjk->sik", symbol, x)
    assert product.reshape(2, 15) == pytest.approx(b)


def test_the_example_of_elimination():
    assert doctest.testmod(elimination) == (0, 2)

"""Marches that are held to a time. Their clock here counts its own readings."""

from itertools import count

import numpy as np
import pytest

import pdebench
from pdebench.ann.marching.pace import Pace
from pdebench.ann.marching.paced import PacedRun
from pdebench.ann.marching.split import can_split
from pdebench.ann.strategies import marching
from pdebench.problem.evolution import first_order
from pdebench.solving.probes import probe_points
from pdebench.symbolic.program import evaluate
from tests.helpers import manufactured, problem

STRIP = "{x: [0, 1], t: [0, 1]}"
SHOCK = "{x: [-1, 1], t: [0, 1]}", "u_t + u*u_x = 1e-4*u_xx", ["u(-1, t) = u(1, t)", "u(x, 0) = -sin(pi*x)"]


@pytest.fixture
def counting_clock(monkeypatch):
    readings = count()
    monkeypatch.setattr(pdebench.Goal, "elapsed", lambda goal: next(readings))


def paced(loaded, cells, share, time_limit=np.inf):
    goal = pdebench.Goal(relative=1e-9, time_limit=time_limit)
    run = PacedRun(loaded, first_order(loaded), goal, np.full(len(loaded.axes) - 1, cells), share, None)
    run.complete()
    return run


def mean_error_of_shock(fields):
    """Against the characteristics, which run into a shock that stands at x = 0."""
    feet, t = np.random.default_rng(0).uniform([0, 0], [1, 1], (2000, 2)).T
    x = feet - t * np.sin(np.pi * feet)
    return np.abs(fields(np.column_stack([x, t]))[:, 0] + np.sin(np.pi * feet))[x > 0].mean()


@pytest.mark.parametrize(
    ("equation", "conditions", "splits"),
    [
        ("u_t + u*u_x = 0.1*u_xx", ["u(0, t) = w", "u_x(1, t) + 2*u(1, t) = diff(w, x) + 2*w", "u(x, 0) = w"], True),
        ("u_tt + u^3 = (1 + x)*u_xx", "from exact", True),
        ("u_t = (1 + u^2)*u_xx", "from exact", False),
    ],
)
def test_given_units_follow_a_smooth_solution(equation, conditions, splits):
    loaded = manufactured(STRIP, equation, "sin(2*x + 3*t)", conditions)
    run, points = paced(loaded, 12, 1e-8), probe_points(loaded, 200, seed=1)
    assert can_split(run.system) == splits
    assert run.trajectory(points) == pytest.approx(evaluate(loaded.exact, points), abs=1e-4)


def test_too_few_units_smear_a_shock_and_stay_stable():
    coarse, fine = (mean_error_of_shock(paced(problem(*SHOCK), cells, 1e-3).trajectory) for cells in (32, 96))
    assert fine < coarse / 2 < 0.03


def test_a_march_that_falls_behind_sheds_units_and_ends(counting_clock):
    run = paced(problem(*SHOCK), 128, 1e-3, time_limit=250)
    assert run.cells[0] < 128
    assert mean_error_of_shock(run.trajectory) < 0.05


@pytest.mark.slow
def test_a_solution_too_steep_for_the_limit_still_gets_an_answer(counting_clock, monkeypatch):
    monkeypatch.setattr(marching, "may_be_smooth", lambda problem: False)
    solution = pdebench.solve(problem(*SHOCK), "ann", time_limit=1000)
    assert (solution.status, solution.out_of_time) == ("stopped", True)
    assert mean_error_of_shock(solution.evaluate) < 0.02


def test_steps_that_lengthen_after_a_jump_are_not_taken_for_slowness():
    pace = Pace(pdebench.Goal())
    pace.times, pace.shares = [0, 1, 2], [0, 1e-4, 1e-2]
    assert pace.left_if_quickening() == pytest.approx(1)
    assert pace.left_if_steady() == pytest.approx(100)


def test_the_short_steps_after_a_late_switch_are_not_taken_for_slowness(counting_clock):
    conditions = ["u(0, t) = where(0.49 < t < 0.5, 1, 0)", "u(1, t) = 0", "u(x, 0) = 0"]
    pulse = problem(STRIP, "u_t = u_xx", conditions)
    readings = pdebench.solve(pulse, "ann", accuracy=1e-2, time_limit=1e9).seconds
    limit = readings + 2 * readings  # the clock counts on
    assert pdebench.solve(pulse, "ann", accuracy=1e-2, time_limit=limit).status == "converged"

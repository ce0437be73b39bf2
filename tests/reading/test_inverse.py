"""The keys `find` and `data`, and what is refused."""

import pickle

import numpy as np
import pytest

import pdebench
from pdebench import ProblemError
from tests.fitting import with_readings
from tests.helpers import problem

UNIT, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]
READINGS = "x,u\n0.25,0.75\n0.5,1\n"


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        ("x,u\n0.25,1\n1.5,1\n", r"line 3: The point x = 1.5 lies outside"),
        ("x,u\n0.25,1\n\n0.5,n.d.\n", r"line 4: "),
        ("x,u\n0.25,1\n,1\n", r"line 3: The cell of 'x' is empty"),
        ("x,v\n0.25,1\n", "headings x, u"),
        ("x,u\n0.25,\n", "No unknown has a value"),
    ],
)
def test_a_bad_reading_is_named_with_its_line(readings, message):
    with pytest.raises(ProblemError, match=message):
        with_readings(readings, UNIT, "u'' = a", ENDS, find="{a: 1}")


@pytest.mark.parametrize(
    ("equation", "conditions", "keys", "message"),
    [
        ("u'' + a*u = 0", ENDS, {"find": "{a: 1}"}, "1 too few.*only answer is 0"),
        ("u'' = a", [*ENDS, "u(0.5) = 1", "mean(u) = 1"], {"find": "{a: 1}"}, "1 too many"),
        ("u'' = f", ENDS, {"find": '{"f(x)": 1}'}, "without readings"),
        ("u'' = 1", [*ENDS, "u(0.5) = 1"], {"find": "{a: 1}"}, "'a' is in no equation"),
        ("u'' = a", [*ENDS, "u(0.5) = 1"], {"find": "{a: x}"}, "name its arguments"),
        ("u'' = a", [*ENDS, "u(0.5) = 1"], {"find": "{a: 1}", "parameters": "{a: 2}"}, "both a parameter"),
        ("u'' = a", [*ENDS, "u(0.5) = 1"], {"find": "{a: 1}", "exact": "4*x*(1 - x)"}, "lacks the true 'a'"),
        ("u'' = a", [*ENDS, "u(0.5) = 1"], {"find": "{a: 1}", "exact": "{u: 4*x*(1 - x), a: 8}"}, "does not satisfy"),
        ("u'' = a", [*ENDS, "u(0.5) = b"], {"find": "{a: 1}"}, "Unknown name 'b'"),
        ("a*u'' = 1", [*ENDS, "u(0.5) = 1"], {"find": "{a: 0}"}, "At the starting values"),
        ("u'' = a", ENDS, {"find": "{a: 1}", "data": "{from: exact}"}, "needs an exact solution"),
        ("u'' = 1", [*ENDS, "integral(u) = 1"], {}, "is nonlocal"),
    ],
)
def test_refused(equation, conditions, keys, message):
    with pytest.raises(ProblemError, match=message):
        problem(UNIT, equation, conditions, **keys)


@pytest.mark.parametrize(
    ("equation", "keys", "message"),
    [
        ("u'' = -8", {}, "nothing to fit"),
        ("u'' + a*u = 0", {"find": "{a: 1}"}, "Leave out a condition"),
        ("u'' = a", {"find": "{a: 1}", "data": "{file: readings.csv, noise: -1}"}, "must be positive"),
        ("u'' = f(u_x)", {"find": '{"f(s)": 1}'}, "range of 's'"),
    ],
)
def test_refused_with_readings(equation, keys, message):
    with pytest.raises(ProblemError, match=message):
        with_readings(READINGS, UNIT, equation, ENDS, **keys)


def test_made_readings_follow_the_seed_and_methods_see_no_truth():
    def made(seed):
        data = f"{{from: exact, points: 500, noise: 0.1, seed: {seed}}}"
        return problem(UNIT, "u'' = a", ENDS, find="{a: 1}", exact="{u: a*x*(x - 1)/2, a: -8.125}", data=data)

    first, again, other = (made(seed).inverse.readings for seed in (0, 0, 1))
    assert np.array_equal(first.values, again.values)
    assert not np.array_equal(first.values, other.values)
    assert np.std(first.values + 8.125 * first.points * (first.points - 1) / 2) == pytest.approx(0.1, rel=0.1)
    assert b"8.125" not in pickle.dumps(made(0).blind())


def test_a_loaded_problem_travels_to_another_process():
    copy = pickle.loads(pickle.dumps(with_readings(READINGS, UNIT, "u'' = a", ENDS[:1], find="{a: 1}")))
    assert pdebench.solve(copy).found["a"] == pytest.approx(-8)

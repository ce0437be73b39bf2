import pickle

import numpy as np
import pytest

import pdebench
from pdebench import ProblemError
from pdebench.reading.folder import Folder
from pdebench.reading.loader import loads
from pdebench.reading.scope import Scope
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, problem, text

LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]
FILES = {"on [2], x².csv": b"x,f\n0,1\n1,3\n", "k.csv": b"Y,X,k\n0,0,0\n1,0,10\n0,1,1\n1,1,11\n"}


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("interp(x, [0, 1], [1, 3])", 1.5),
        ("2 Interp([x + y]/2, [1, 0,], [3, 1])", 3.5),
        ("interp(x, [0, pi/4], [−1, max(1, 2)])", 3 / np.pi - 1),
        ("interp(x, [0, 0.5, 1], [y, 2*y, 7])", 0.75),
        ("interp(interp(x, [0, 1], [0, 2]), [0, 1], [0, 6]) + interp(y, [0, 1], [0, 1])", 3.5),
        ("interp(x, y, [0, 1], [1, 0], [[10, 0], [11, 1]])", 5.25),
        ('interp(x, "on [2], x².csv")', 1.5),
        ("interp(x, y, “k.csv”) - interp(y, x, k.csv)", 0),
        ("diff(interp(x^2, [0, 1], [1, 3]), x)", 1),
    ],
)
def test_spellings(formula, value):
    read = Scope(["x", "y"], folder=Folder(stored=FILES)).formula(formula)
    assert evaluate([read], np.array([[0.25, 0.5]]))[0, 0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("interp(x, [0, 1], [1, 2, 3])", "2 positions .* but 3 values"),
        ("interp(x, [0,5, 1,5], [1,5, 2,5])", "neither rise nor fall"),
        ("interp(x, 0, 1)", "lists or a file"),
        ("interp(x, [0, 1])", "a list for each argument"),
        ("interp(x, 'none.csv')", "line 2: There is no table file"),
        ("interp(i*x, [0, 1], [1, 2])", "real arguments"),
        ("interp(x, [0, 0.9], [1, 2])", r"line 2: A table is needed at 1, outside its range, 0 to 0.9 \(where x = 1\)"),
        ("interp(sin(pi*x), [0, 0.99], [1, 2])", "outside its range"),
        ("interp(2, [0, 1], [1, 2])", "needed at 2"),
        ("diff(interp(x, [0, 0.5, 1], [0, 1, 0]), x, 2)", "delta function"),
        ("diff(diff(interp(u, [-1, 0, 1], [0, 1, 3]), x), x)", "those that an unknown sets"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(ProblemError, match=message):
        problem(LINE, f"u'' = {source}", ENDS)


@pytest.mark.parametrize(
    "source", ["where(x < 0.5, f, 0)", "(x < 0.5)*f", "g(min(x, 0.5))", "g(x/2) + interp(pi*x, [0, 3.14159], [0, 1])"]
)
def test_a_table_need_reach_only_where_it_counts(source):
    parameters = "\n  g(s): interp(s, [0, 0.25, 0.5], [1, 2, 1])\n  f: g(x)"
    assert problem(LINE, f"u'' = {source}", ENDS, parameters=parameters).axes[0].breaks


def test_a_file_may_keep_the_name_for_itself():
    assert problem(LINE, "u'' = interp(1 + x)", ENDS, parameters="{interp: 2}").linear


def test_a_scattered_table_covers_a_disc_from_points_on_its_rim_but_not_the_box():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    rows = "0.5,0.5,1\n" + "".join(f"{0.5 + np.cos(a) / 2},{0.5 + np.sin(a) / 2},2\n" for a in angles)
    statements = SQUARE, "laplace(u) = interp(x, y, 'f.csv')", ["u = 0 on boundary"]
    assert loads(text(*statements, region="disc(0.5, 0.5, 0.5)"), files={"f.csv": rows.encode()})
    with pytest.raises(ProblemError, match="outside the hull"):
        loads(text(*statements), files={"f.csv": rows.encode()})


def test_a_table_travels_with_its_problem_and_its_solution(tmp_path):
    (tmp_path / "k.csv").write_text("T,k\n0,1\n0.5,2\n1,1\n")
    equation = "diff(interp(T, 'k.csv')*T_x, x) = 0"
    (tmp_path / "p.yaml").write_text(text(LINE, equation, ["T(0) = 0", "T(1) = interp(0, 'k.csv')"]))
    packed = pickle.dumps(pdebench.load(tmp_path / "p.yaml"))
    (tmp_path / "k.csv").unlink()
    pdebench.solve(pickle.loads(packed)).save(tmp_path / "T.npz")
    flux = pdebench.load_solution(tmp_path / "T.npz")["interp(T, 'k.csv')*T_x"]
    assert flux(x=[0.2, 0.9]) == pytest.approx(1.5)


def test_a_long_table_is_one_node():
    x = np.linspace(0, 1, 10_000)
    rows = "".join(f"{a},{np.sin(9 * a)}\n" for a in x).encode()
    (long,) = loads(text(LINE, "u'' = interp(x, 'f.csv')", ENDS), files={"f.csv": rows})
    assert long.equations[0].expanded.size < 10
    assert not (long.axes[0].breaks or long.features)

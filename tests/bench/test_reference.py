import json

import numpy as np
import pytest

import pdebench
from pdebench.bench.tasks import Task, perform
from pdebench.bench.truth import establish
from pdebench.reading.loader import bundled, loads
from tests.helpers import error, text

ROWS = "x,u\n0.25,-0.1875\n0.5,-0.25\n"


def load_with(folder, name):
    (folder / "p.yaml").write_text(text("{x: [0, 1]}", "u'' = 2", ["u(0) = 0", "u(1) = 0"], reference=name))
    return pdebench.load(folder / "p.yaml")


@pytest.mark.parametrize(
    "content",
    [
        ROWS.encode(),
        ROWS.encode("utf-8-sig"),
        ROWS.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ROWS.replace(",", ";").replace(".", ",").encode(),
        'Mesures, été\n\n"X", "U",\n"0,25","-0,1875",\n,,\n5E-01,-0.25,\n'.replace("-0.25", "-25e-2").encode("cp1252"),
        "x (m),u [K]\nm,K\n# a remark\n０.25,(0.1875)\n0.5,0.25-\n".encode(),
        b"# u note x\n-0.1875 a 0.25\n-0.25 b 0.5\n",
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, content):
    (tmp_path / "d.csv").write_bytes(content)
    reference = load_with(tmp_path, "d.csv").reference
    assert (reference.points.tolist(), reference.values.tolist()) == ([[0.25], [0.5]], [[-0.1875], [-0.25]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n0,0\n", "headings x, u"),
        ("x,u\n0,5,1,5\n", "line 2: This row has 4 cells"),
        ("x;u\n0.5;1,250\n", "line 2: .*decimals or thousands"),
        ("x,u\n0.5,#N/A\n", "line 2: '#N/A' is not a number"),
        ("x,u\n#REF!,1\n0.5,1\n", "line 2: '#REF!' is not a number"),
        ("x,u\n2,0\n", "outside the domain"),
        ("x,u\n", "empty"),
    ],
)
def test_bad_csv_names_the_cause(tmp_path, content, message):
    (tmp_path / "d.csv").write_text(content)
    with pytest.raises(pdebench.ProblemError, match=rf"d\.csv.*{message}"):
        load_with(tmp_path, "d.csv")


def test_npz_data_score_a_run(tmp_path, command):
    x = np.linspace(0, 1, 7)
    np.savez(tmp_path / "d.npz", x=x, u=x * (x - 1) + 1e-3 * np.pi)
    load_with(tmp_path, "d.npz")
    runs = json.loads(command("run", "p.yaml", "--json").out)["runs"]
    assert [run["max_error"] for run in runs] == pytest.approx([1e-3 * np.pi] * 2, rel=1e-3)


@pytest.mark.parametrize("number", [5, 7, 8])
@pytest.mark.parametrize("options", [{"points": 17}, {"order": 6, "points": 33}, {"tol": 1e-13}])
def test_a_refined_reference_gives_the_true_error(number, options):
    known = pdebench.load(f"problem{number}")
    lines = bundled()[f"problem{number}"].read_text().splitlines()
    (unknown,) = loads("\n".join(line for line in lines if not line.startswith("exact")))
    truth = establish(unknown, seconds=20)
    record = perform(Task(unknown, truth, "fdm", options)).record
    true = error(pdebench.solve(known, "fdm", **options))
    if "tol" in options:  # nothing is claimed beyond the reference
        assert record.error_is_bound
        assert true < record.max_error == truth.summary.error
    else:
        assert true / 2 < record.max_error < 2 * true


def test_the_l2_error_of_a_reference_is_told_apart_from_that_in_its_thin_layer(monkeypatch):
    (problem,) = loads(text("{x: [0, 1]}", "0.0001*u'' = u - 1", ["u(0) = 0", "u(1) = 1"]))
    coarse = pdebench.solve(problem, "fdm", order=2, tol=1e-3)
    monkeypatch.setattr("pdebench.bench.truth.finest", lambda *_: coarse)
    truth = establish(problem, seconds=20)
    exact = 1 - np.exp(-100 * truth.points)
    largest, l2 = truth.errors(exact)
    assert largest < truth.summary.error
    assert l2 < truth.summary.relative_l2 < truth.summary.error / 3
    record = perform(Task(problem, truth, "fdm", {"order": 2, "tol": 1e-3})).record
    assert (record.l2_is_bound, record.relative_l2) == (True, truth.summary.relative_l2)


def test_a_reference_survives_a_tight_climb_that_finishes_nothing(monkeypatch):
    def hurried(problem, method, time_limit, **options):
        return pdebench.solve(problem, method, time_limit=1e-9 if "accuracy" in options else time_limit, **options)

    monkeypatch.setattr("pdebench.bench.references.solve", hurried)
    (problem,) = loads(text("{x: [0, 1]}", "u'' = u", ["u(0) = 0", "u(1) = 1"]))
    truth = establish(problem, seconds=1000)
    assert truth.errors(np.sinh(truth.points) / np.sinh(1))[0] <= truth.summary.error < 1e-5

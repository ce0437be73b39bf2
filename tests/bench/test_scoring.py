"""Errors by unknown, mean errors, and references that are in dispute."""

import json
from dataclasses import replace

import numpy as np
import pytest

import pdebench
from pdebench.bench.targets import Targets
from pdebench.bench.tasks import Task, perform
from pdebench.bench.truth import establish
from tests.helpers import problem, text

LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]
SCALES = {
    "domain": LINE,
    "equation": ["p'' = 2", "c'' = -9e-6*sin(3*x)"],
    "exact": "{p: 1e5 + x^2, c: 1e-6*sin(3*x)}",
    "unknowns": "[p, c]",
}
ADVECTED_STEP = {
    "domain": "{x: [0, 1], t: [0, 0.5]}",
    "equation": "u_t + u_x = 0",
    "conditions": ["u(x, 0) = 0", "u(0, t) = 1"],
}


def words(printed):
    return " ".join(printed.split())


def test_each_unknown_is_judged_against_its_own_range():
    targets = Targets(establish(problem(**SCALES), 0).summary)
    assert targets.allowed(1e-3) == pytest.approx([1e-3, 1e-9], rel=1e-3)
    assert targets.allowed(1e-9) == pytest.approx([1e-8, 1e-15], rel=1e-3, abs=0)  # p is held up by its round-off
    assert not targets.meets([0, 3e-5], 1e-3)
    assert targets.share([1e-4, 3e-5]) == pytest.approx(30, rel=1e-3)
    assert targets.share([9e-9, 0]) == 1e-9


def test_an_unknown_that_is_zero_gets_the_tolerance_that_solve_gives_it():
    posed = problem(LINE, ["u'' = 2", "v'' = u - x^2"], exact="{u: x^2, v: 0}", unknowns="[u, v]")
    allowed = establish(posed, 0).summary.tolerances[1e-6]
    assert allowed["v"] > 0
    assert allowed == pytest.approx(dict(pdebench.solve(posed, accuracy=1e-6).tols), rel=0.01)


def test_a_race_goes_on_until_the_small_unknown_is_right():
    posed = problem(**SCALES)
    truth = establish(posed, 0)
    record = perform(Task(posed, truth, "fdm", {"order": 2, "time_limit": 20}, target=1e-3)).record
    assert record.rungs[0].errors["p"] < 1e-3
    assert record.rungs[0].errors["c"] > 1e-9 >= record.errors["c"]


def test_tables_and_records_hold_each_unknowns_error(command, tmp_path):
    (tmp_path / "p.yaml").write_text(text(**SCALES, methods=["fdm: {order: 2, points: 5}"]))
    finished = command("run", "p.yaml", "--out", "o")
    (record,) = json.loads(command("report", "o", "--json").out)["runs"]
    fields = np.load(tmp_path / f"o/fields/{record['key']}.npz")
    true = np.abs(fields["c"] - 1e-6 * np.sin(3 * fields["x"])).max()
    assert record["errors"]["c"] == pytest.approx(true, rel=0.01)
    assert f"c {record['errors']['c']:.2e}".replace("e-0", "e-") in words(finished.out)
    assert (tmp_path / "o/results-errors.csv").exists()


def test_the_free_constant_of_uneven_data_is_no_error(command, tmp_path):
    x = np.linspace(0, 1, 30) ** 4
    np.savez(tmp_path / "d.npz", x=x, u=np.cos(np.pi * x) + 7)
    insulated = text(LINE, "u'' = -pi^2*cos(pi*x)", ["u'(0) = 0", "u'(1) = 0"], reference="d.npz", methods=["fdm"])
    (tmp_path / "p.yaml").write_text(insulated)
    assert json.loads(command("run", "p.yaml", "--json").out)["runs"][0]["max_error"] < 2e-6
    resumed = command("run", "p.yaml", "--json", "--resume", "--set", "fdm.tol=1e-9")
    assert json.loads(resumed.out)["runs"][0]["max_error"] < 1e-9


def test_a_front_is_scored_by_the_mean_error(command, tmp_path):
    x, t = np.random.default_rng(0).random((2, 5000)) * [[1], [0.5]]
    np.savez(tmp_path / "d.npz", x=x, t=t, u=1.0 * (x < t))
    (tmp_path / "p.yaml").write_text(text(**ADVECTED_STEP, reference="d.npz", methods=["fdm: {order: 2, points: 33}"]))
    posed = pdebench.load(tmp_path / "p.yaml")
    truth = establish(posed, 0)
    late = 1.0 * (truth.points[:, :1] < truth.points[:, 1:] - 0.02)
    assert truth.by_unknown(late, truth.summary.norm) == pytest.approx(0.02, rel=0.2)
    assert truth.by_unknown(late, "max") == 1
    printed = words(command("run", "p.yaml", "--out", "o").out)
    assert ("mean absolute" in printed, "max error" in printed) == (True, False)
    (step,) = perform(Task(posed, truth, "tests.plugins:Loose", {"time_limit": 20}, target=1e-3)).record.rungs
    assert (step.max_error, step.errors["u"]) == (1, pytest.approx(0.25, rel=0.1))  # u = 0 misses a quarter of the box


@pytest.fixture
def faulty_reference(monkeypatch):
    """Its solve claims to be audited, and is off by 0.01."""

    def solve(*arguments, **options):
        solution = pdebench.solve(*arguments, **options)
        rung = replace(solution.rung, evaluate=lambda points: solution.evaluate(points) + 0.01)
        return replace(solution, rung=rung)

    monkeypatch.setattr("pdebench.bench.references.solve", solve)


def test_a_reference_without_an_audited_estimate_is_not_used(monkeypatch):
    unaudited = {"status": "stopped", "estimate": None, "estimates": {}}
    monkeypatch.setattr(
        "pdebench.bench.references.solve", lambda *a, **k: replace(pdebench.solve(*a, **k), **unaudited)
    )
    assert establish(problem(LINE, "u'' = exp(x)", ENDS), 5).summary.kind == "none"


@pytest.mark.parametrize("arguments", [["run"], ["compare", "--only", "high-order", "--seeds", "1"]])
def test_a_reference_that_is_not_confirmed_names_no_error_and_no_winner(command, tmp_path, faulty_reference, arguments):
    (tmp_path / "p.yaml").write_text(text(LINE, "u'' = exp(x)", ENDS, methods=["fdm"]))
    for more in ([], ["--resume"]):
        document = json.loads(command(*arguments, "p.yaml", "--json", "--out", "o", *more).out)
        (summary,) = document["problems"]
        assert "order 4 stencils does not confirm" in summary["reference"]["description"]
        assert not any(target["winner"] for target in summary.get("targets", []))
        stored = [json.loads(path.read_bytes()) for path in tmp_path.glob("o/records/*")]
        assert {(row["max_error"], *row["errors"]) for row in stored + document["runs"]} == {(None,)}
    assert not (tmp_path / "o/figures/error.png").exists()


def test_values_of_a_disputed_problem_are_marked(command, tmp_path, faulty_reference):
    (tmp_path / "p.yaml").write_text(text(LINE, "u'' = exp(x)", ENDS, methods=["fdm"]))
    assert "0.5 -0.21 disputed" in words(command("run", "p.yaml", "--at", "x=0.5").out)


def test_a_reference_that_is_confirmed_stands(command, tmp_path):
    (tmp_path / "p.yaml").write_text(text(LINE, "u'' + exp(u) = 0", ENDS, methods=["fdm"]))
    printed = words(command("run", "p.yaml", "--method", "tests.plugins:UpperBranch").out)
    assert "order 4 stencils confirms it" in printed
    assert "Row 2 converged, but 4 away" in printed


@pytest.mark.parametrize("arguments", [["run"], ["compare", "--only", "high-order", "--seeds", "1"]])
def test_data_that_contradict_audited_rows_are_named(command, tmp_path, arguments):
    x = np.linspace(0, 1, 7)
    np.savez(tmp_path / "d.npz", x=x, u=np.pi * np.sin(np.pi * x))
    (tmp_path / "p.yaml").write_text(text(LINE, "u'' = -pi^2*sin(pi*x)", ENDS, reference="d.npz", methods=["fdm"]))
    assert "The data contradict what passed the audit" in words(command(*arguments, "p.yaml").out)

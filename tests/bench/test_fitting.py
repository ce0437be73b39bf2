"""Inverse problems and families, as `run` and `compare` score them."""

import json

import numpy as np
import pytest

import pdebench
from pdebench.bench.fit_standings import FitStanding
from pdebench.bench.queries import Cost, cheapest, side_overtakes
from pdebench.bench.records import Finding, Step, TrueValues
from pdebench.bench.standings import standings
from pdebench.bench.tasks import Task, perform
from pdebench.bench.truth import establish
from pdebench.report.fitting import found_table
from pdebench.report.fitting_verdict import FitComparison
from pdebench.report.verdict_families import FamilyComparison
from pdebench.report.verdict_words import fit_cell
from tests.bench.test_verdicts import case, record
from tests.helpers import problem, text

LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]
LOAD = {"domain": LINE, "equation": "u'' = -q", "conditions": ENDS, "find": "{q: 1}"}
NOISY = {"data": "{from: exact, points: 50, noise: 0.01}", "exact": "{u: 1.5*x*(1 - x), q: 3}"}
AMPLE = 60  # seconds that no solve here comes near


def least_squares(x, u, noise):
    """For u = q x (1 - x) / 2: the estimate of q, and its standard error."""
    slope = x * (1 - x) / 2
    return slope @ u / (slope @ slope), noise / np.linalg.norm(slope)


def test_run_records_what_was_found_and_blames_no_row_for_the_noise(command, tmp_path):
    (tmp_path / "p.yaml").write_text(text(**LOAD, **NOISY, methods=["fdm"]))
    document = json.loads(command("run", "p.yaml", "--json", "--out", "o").out)
    (run,) = document["runs"]
    fields = np.load(tmp_path / f"o/fields/{run['key']}.npz")
    x, u = fields["readings.points"][:, 0], fields["readings.values"][:, 0]
    q, deviation = least_squares(x, u, 0.01)
    assert run["found"]["q"] == pytest.approx({"value": q, "uncertainty": deviation, "error": abs(q - 3)}, rel=1e-3)
    assert run["misfit"]["u"] == pytest.approx(np.sqrt(np.mean((u - q * x * (1 - x) / 2) ** 2)), rel=1e-3)
    assert fields["readings.fit"][:, 0] == pytest.approx(q * x * (1 - x) / 2, abs=1e-5)
    assert not any("away from" in note for note in document["notes"])


def test_a_function_is_scored_against_the_true_one():
    sought = {"find": "{f(x): 0}", "data": "{from: exact, points: 40}", "exact": "{u: x - x^3, f: 6*x}"}
    posed = problem(LINE, "u'' = -f", ENDS, **sought)
    truth = establish(posed, 0)
    assert truth.summary.found["f"].size == pytest.approx(np.sqrt(12), rel=0.01)
    outcome = perform(Task(posed, truth, "fdm", {}))
    assert outcome.record.found["f"].error < 1e-4
    assert outcome.arrays["found.f"] == pytest.approx(6 * outcome.arrays["found.f.at.x"], abs=1e-3)


def test_a_race_on_readings_with_no_truth_is_judged_by_a_reference_fit(tmp_path, monkeypatch):
    x = np.linspace(0.05, 0.95, 30)
    u = x * (1 - x) + 0.01 * np.random.default_rng(1).standard_normal(30)
    monkeypatch.chdir(tmp_path)
    np.savetxt("d.csv", np.column_stack([x, u]), delimiter=",", header="x,u", comments="")
    verdict = pdebench.compare(problem(**LOAD, data="{file: d.csv, noise: 0.01}"), AMPLE, seeds=1, only="order-4")
    assert verdict.comparison.case.truth.found["q"].values == pytest.approx([least_squares(x, u, 0.01)[0]], rel=1e-4)
    assert "for want of the truth" in " ".join(str(verdict).split())
    assert verdict.plot().axes


def fit(method, error, seconds, uncertainty=0.01, status="converged", **keys):
    found = {"k": Finding(value=2 + error, uncertainty=uncertainty, error=error)}
    return record(method, status=status, seconds=seconds, size=1, found=found, misfit={"u": 1.0}, **keys)


@pytest.mark.parametrize(
    ("fdm", "ann", "expected"),
    [
        (fit("fdm", 0.1, 1), fit("ann", 0.02, 9), "networks 5.0x closer"),
        (fit("fdm", 0.015, 1), fit("ann", 1e-5, 4), "spectral 4.0x faster"),  # a lucky hit within the noise
        (fit("fdm", 0.01, 4), fit("ann", 0.5, 1, uncertainty=1), "spectral 50x closer"),  # vagueness is no excuse
        (fit("fdm", 0.01, 1), record("ann", status="failed", out_of_time=True), "spectral only †"),
        (fit("fdm", 0.01, 2, out_of_time=True), fit("ann", 0.01, 1.9, out_of_time=True), "too close"),
        (fit("fdm", 0.01, 9).model_copy(update={"options": {"time_limit": 2}}), fit("ann", 0.5, 1), "networks only"),
    ],
)
def test_fits_rank_by_error_and_then_by_time(fdm, ann, expected):
    posed = case(found={"k": TrueValues(values=[2], size=2)})
    (decision,) = FitComparison(posed, standings(posed, [fdm, ann], FitStanding), 2.0).decisions
    assert fit_cell(decision) == expected


def test_a_constant_is_shown_to_the_second_digit_of_its_error():
    rows = {"a": fit("fdm", 0.123456, 1, uncertainty=0.0079), "b": fit("fdm", 0.1, 1, uncertainty=0.0079)}
    table = found_table(case().model_copy(update={"sought": {"k": []}}), rows)
    assert [row[2] for row in table.texts] == ["2.1235", "2.1000"]


def test_overtaking_follows_from_the_lines_of_cost():
    afresh, grid, network, dear = (Cost(None, *c) for c in [(0, 1), (9.5, 0.05), (100, 0.01), (200, 0.0101)])
    assert [grid.overtakes(afresh), afresh.overtakes(grid)] == [11, np.inf]
    assert network.overtakes(grid) == 2263  # 90.5 / 0.04 = 2262.5
    assert (dear.overtakes(network), network.overtakes(dear)) == (np.inf, 1)
    assert cheapest([dear, network, grid, afresh]) == [(1, afresh), (11, grid), (2263, network)]
    assert side_overtakes([network, dear], [grid, afresh]) == 2263


def test_a_set_up_that_the_budget_ended_is_not_said_to_lose_for_ever():
    step = Step(seconds=0.0, size=1, max_error=1e-12, query_seconds=0.1)
    rows = [
        record("fdm", kind="afresh", status="converged", rungs=[step]),
        record("ann", status="stopped", out_of_time=True),
    ]
    comparison = FamilyComparison.of(case(), rows, 2.0)
    assert "only fdm got there. The set-up of networks took over 2 s" in comparison.verdict
    assert str(comparison.overtaking(1e-3, "networks", "afresh")) == ">20 †"


def test_a_member_that_cannot_be_read_is_named():
    posed = problem(LINE, "u'' = log(cos(2*pi*k) + 0.5)", ENDS, family="{k: [-1, 1]}")
    with pytest.raises(pdebench.ProblemError, match=r"With k = -?0\.[3-6].*not finite"):
        establish(posed, AMPLE)


def test_a_family_is_judged_at_unseen_values_and_set_against_solving_afresh():
    keys = {"family": "{k: [1, 2]}", "outputs": "{half: u(0.5)}"}
    posed = problem(LINE, "u'' = k^2*u", ["u(0) = 0", "u(1) = 1"], **keys)
    truth = establish(posed, AMPLE)
    x, k = truth.points.T
    assert truth.values[:, 0] == pytest.approx(np.sinh(k * x) / np.sinh(k), abs=1e-10)
    verdict = pdebench.compare(posed, AMPLE, seeds=1, only=["high-order", "afresh"], targets=1e-6)
    interpolated, afresh = verdict.comparison.summary()["queries"]
    assert (afresh["contender"], afresh["setup_seconds"]) == ("FDM, afresh", 0)
    assert interpolated["setup_seconds"] > 0 < interpolated["query_seconds"]
    assert all(0 < error <= 1e-6 for error in verdict.errors.values())
    at, half = np.array([(r.at["k"], r.value) for r in verdict.runs[0].outputs["half"]]).T
    assert half == pytest.approx(np.sinh(at / 2) / np.sinh(at), abs=1e-6)
    assert verdict.plot().axes[0].get_xlabel() == "queries"

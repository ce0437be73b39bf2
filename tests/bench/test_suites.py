"""Bundled suites, and their table against the published errors."""

import json

import numpy as np
import pytest

import pdebench
from pdebench.bench.manifest import Published
from pdebench.bench.standings import standings
from pdebench.bench.suites import case_files, read_suite
from pdebench.report.verdict_suite import SuiteComparison, SuiteStanding, suite_figure, suite_table
from tests.bench.test_verdicts import case, record

PINNACLE = read_suite("pinnacle")


@pytest.mark.slow
@pytest.mark.parametrize("path", case_files(PINNACLE, []), ids=lambda path: path.stem)
def test_each_case_is_a_plain_file_that_says_if_it_is_adapted(path):
    problem = pdebench.load(path)
    assert problem.name.lower() == path.stem
    assert not any(spec.options for spec in problem.methods)
    assert ("Adapted" in problem.text) == bool(PINNACLE.cases[path.stem].adapted)


def test_wins_are_counted_apart_and_never_without_a_reference():
    def comparison(error, **published):
        row = record("fdm", status="converged", seconds=1.0, size=1, relative_l2=error)
        return SuiteComparison(
            case(), standings(case(), [row], SuiteStanding), 60, Published(best=0.1, by="", **published)
        )

    rows = [
        *map(comparison, (1e-4, 5e-3, 0.2, None)),
        comparison(0.0, counts=False),
        comparison(0.05, adapted="Changed"),
    ]
    table = suite_table(PINNACLE, rows)
    assert table.notes[:2] == [
        "fdm beats the published error on 2 of 5 like-for-like cases: by 10x on 2 and by 100x on 1.",
        "fdm beats the published error on 1 of 1 adapted cases: by 10x on 0 and by 100x on 0.",
    ]
    assert [row[0].endswith("*") for row in table.rows] == [False] * 5 + [True]
    published, _, *drawn, _ = suite_figure(PINNACLE, rows).axes[0].lines
    assert list(published.get_xdata()) == [0.1] * 6
    assert [line.get_xdata()[0] for line in drawn[:4]] == [1e-4, 5e-3, 0.2, np.inf]


@pytest.mark.slow
def test_a_suite_gives_the_relative_l2_error_and_resumes(command, tmp_path):
    arguments = (
        "compare",
        "--suite",
        "pinnacle",
        "pinnacle/wave1d-c",
        "--only",
        "five-point",
        "--targets",
        "0.01",
        "--json",
    )
    document = json.loads(command(*arguments).out)
    fields = np.load(tmp_path / f"results/pinnacle/fields/{document['runs'][0]['key']}.npz")
    x, t = np.pi * fields["x"][:, None], np.pi * fields["t"]
    exact = np.sin(x) * np.cos(2 * t) + 0.5 * np.sin(4 * x) * np.cos(8 * t)
    (row,) = document["problems"][0]["contenders"]
    assert row["relative_l2"] == pytest.approx(np.linalg.norm(fields["u"] - exact) / np.linalg.norm(exact), rel=0.1)
    assert "Reused" in command(*arguments, "--resume").err

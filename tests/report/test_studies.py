"""Sweeps of options and parameters in `run`."""

import csv

import numpy as np
import pytest

from tests.helpers import text


@pytest.fixture
def study(command, tmp_path, monkeypatch):
    """The rows of results-study.csv, and the figures by name. Nothing is drawn."""
    figures = {}
    monkeypatch.setattr("pdebench.report.render._files", lambda name, made: figures.update({name: made}) or {})

    def run(methods, **keys):
        keys |= {"exact": "exp(a*x)", "source": "from exact", "methods": methods}
        (tmp_path / "p.yaml").write_text(text("{x: [0, 2]}", "u'' = u", **{"parameters": "{a: 2}"} | keys))
        command("run", "p.yaml", "--out", "o")
        lines = (tmp_path / "o/results-study.csv").read_text("utf-8-sig").splitlines()
        return list(csv.DictReader(lines)), figures["figures/study.png"]

    return run


def labels(ax):
    return [label.get_text() for label in ax.get_legend().get_texts()]


def test_a_study_of_points_has_h_and_each_stencils_order(study):
    rows, figure = study(["fdm: {order: [2, 4, spectral], points: [161, 41, 81]}"])
    assert [float(row["h"]) for row in rows] == [0.05, 0.025, 0.0125] * 3
    orders = [row["observed order"] for row in rows]
    assert [float(orders[2]), float(orders[5])] == pytest.approx([2, 4], abs=0.3)
    assert [orders[0], orders[3], *orders[6:]] == [""] * 5
    (ax,) = figure.axes
    assert [label.partition(":")[0] for label in labels(ax)] == ["fdm order=2", "fdm order=4", "fdm order=spectral"]
    assert (labels(ax)[0].endswith("order 2.0"), ax.get_xlabel(), ax.get_xscale()) == (True, "h", "log")
    assert list(ax.lines[0].get_ydata()) == [float(row["max error"]) for row in rows[:3]]


def test_a_parameter_is_swept_across_problems(study):
    rows, figure = study(["fdm: {points: [9, 17]}"], parameters="{a: [1, 2, 3]}")
    assert [ax.get_xlabel() for ax in figure.axes] == ["h", "a"]
    assert labels(figure.axes[1]) == ["fdm points=9", "fdm points=17"]
    assert [row["a"] for row in rows if row["a"]] == ["1", "2", "3"] * 2


def test_the_curve_of_several_seeds_is_their_median(study, tmp_path):
    rows, figure = study(["ann: {optimizer: paper, start: random, steps: 2, hidden: [2, 4], seed: [0, 1, 2]}"])
    table = csv.DictReader((tmp_path / "o/results.csv").read_text("utf-8-sig").splitlines())
    errors = np.reshape([float(row["max error"]) for row in table][:6], (2, 3))
    assert len(np.unique(errors)) == 6
    assert [float(row["max error"]) for row in rows] == list(np.median(errors, axis=1))
    assert figure.axes[0].get_xlabel() == "units"


def test_the_steps_of_an_optimiser_have_no_order(study):
    rows, figure = study(["ann: {optimizer: paper, start: random, steps: [1, 3]}"])
    assert [list(row) for row in rows] == [["table", "method", "steps", "max error"]] * 2
    assert labels(figure.axes[0]) == ["ann paper"]

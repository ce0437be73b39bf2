import csv
import json
import shutil

import numpy as np
import pytest
import yaml

import pdebench
from pdebench.paper import experiments
from pdebench.paper.tables import mark, quotient
from pdebench.reading.document import read
from pdebench.reading.loader import configs
from tests.helpers import TESTS


def test_the_committed_tables_follow_from_their_records(command, tmp_path):
    committed = TESTS.parent / "results/paper"
    shutil.copytree(committed, tmp_path / "paper", ignore=shutil.ignore_patterns("tables*"))
    finished = command("report", "paper")
    assert max(map(len, finished.out.splitlines())) <= 80
    tables = [(folder / "tables.md").read_text("utf-8") for folder in (committed, tmp_path / "paper")]
    assert tables[0] == tables[1]


@pytest.mark.parametrize(
    ("measured", "published", "expected"),
    [(0.25, "0.2–0.3", "within"), (0.1, "0.2–0.3", "better"), (0.0014, "0.001", "within"), (0.88, "0.87", "worse")],
)
def test_marks(measured, published, expected):
    assert mark(measured, published) == expected


def test_an_error_of_zero_has_a_quotient():
    assert (quotient(1e-7, 0.0), quotient(0.0, 0.0)) == (np.inf, 1.0)


def trained(problem="burgers-scalar", **options):
    return pdebench.solve(pdebench.load(problem), "ann", optimizer="paper", start="random", **options)


def test_the_unit_factor_is_the_printed_one_over_its_sides():
    """With a step too small to matter, the error is the factor times the starting network."""
    point = np.array([[2.0, 3.5]])
    exact = pdebench.solve(pdebench.load("burgers-scalar"), "ann", tol=1e-9).evaluate(point)
    printed, unit = (trained(steps=1, learning_rate=1e-30, factor=f).evaluate(point) for f in ("printed", "unit"))
    assert (printed - exact) / (unit - exact) == pytest.approx((2 * np.pi) ** 4, rel=1e-6)


def test_the_unit_square_holds_the_same_solution():
    square = pdebench.load(configs() / "paper/burgers-unit-square.yaml")
    points = np.array([[0.03, 0.5], [0.96, 0.02]])
    values = pdebench.solve(square, "fdm", tol=1e-4).evaluate(points)
    x = 2 * np.pi * points
    assert values[:, 0] == pytest.approx((np.exp(-(x**2) / 0.28) + np.exp(-((x - 2 * np.pi) ** 2) / 0.28)).sum(1), 1e-3)


def test_the_bound_and_the_loss_are_what_the_options_say():
    assert trained(steps=6, decay=0.5).rung.dw == pytest.approx(0.5 ** np.arange(1, 7))
    mean = trained("problem5", steps=3, loss="mean", learning_rate=0.1).rung
    summed = trained("problem5", steps=3, learning_rate=0.1 / 100).rung
    assert mean.dw == pytest.approx(summed.dw)
    assert 100 * np.array(mean.loss) == pytest.approx(summed.loss)


def test_the_main_reading_is_a_point_of_the_declared_grid():
    grid = experiments.config("readings").plain()["grid"][1]["ann"]
    chosen = {key: grid[key][i] for key, i in (("hidden", 1), ("learning_rate", 0), ("loss", 0), ("decay", 1))}
    assert trained("problem8", steps=10, **chosen).rung.loss == trained("problem8", steps=10).rung.loss


def sheet(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_tables_end_to_end_with_shortened_training(command, tmp_path, monkeypatch):
    plan = experiments.config("experiments").plain()
    plan["seeds"] = 1
    plan["experiments"]["tutorial"]["rows"] = [{"ann": {"optimizer": "adam", "steps": 20}}]
    plan["experiments"]["table3"]["rows"][-1] = {"fdm": {"order": 4, "points": 65}}
    for number in "5678":
        for row in plan["experiments"][f"lagaris{number}"]["rows"]:
            row["ann"] |= {"steps": 10, "seed": 0}
    original = experiments.config
    readings = original("readings").plain()
    readings["grid"] = [
        {"fdm": {"solver": "sor", "points": [5, 10]}},
        {"ann": {"optimizer": "paper", "hidden": [5, 10]}},
    ]
    files = {"experiments": plan, "readings": readings}
    monkeypatch.setattr(
        experiments, "config", lambda n: read(yaml.dump(files[n], sort_keys=False))[0] if n in files else original(n)
    )
    runs = json.loads(command("tables", "--json", "--compact").out)["runs"]
    assert {run["options"].get("start") for run in runs} == {None, "stated", "random"}
    best = {run["label"]: run["max_error"] for run in runs if run["label"].startswith("best")}
    published = original("published").plain()["lagaris"]["network"]
    assert all(best[f"best{number}.0"] < float(value) / 1000 for number, value in published.items())
    folder = tmp_path / "results/tables"
    assert len(list(folder.glob("figures/*.png"))) == len(list(folder.glob("figures/*.pdf"))) == 7
    assert (folder / "tables.tex").read_text("utf-8").count(r"\toprule") == 7

    marked = [
        row for row in sheet(folder / "tables.csv") if row["method"].startswith("ANN") and "a = 1," in row["parameters"]
    ]
    cut = [float(row["max Δw"]) == pytest.approx(0.95 ** int(row["method"].split()[-1])) for row in marked]
    assert [row["Δw mark"] == "bound" for row in marked] == cut
    assert set(cut) == {True, False}
    assert [float(row["error"]) < 0.2 for row in marked if "unit" in row["parameters"]] == [True] * 12
    assert {row["mark"] for row in sheet(folder / "tables-lagaris.csv") if "elm" in row["network"]} == {
        "larger network"
    }
    errors = [r["max_error"] for r in runs if r["label"] == "readings-table2.0" and r["method"] == "fdm"]
    (row,) = (row for row in sheet(folder / "tables-readings.csv") if "2: FDM" in row.values())
    assert float(row["within"]) == np.mean([0.0005 <= error <= 0.0015 for error in errors]) == 0.5
    assert [path.name for path in folder.rglob("*") if path.suffix in (".json", ".gz", ".npz")] == ["study.json.gz"]
    tables = (folder / "tables.md").read_bytes()
    (folder / "tables.md").unlink()
    assert json.loads(command("report", folder, "--json").out)["runs"] == runs
    assert (folder / "tables.md").read_bytes() == tables

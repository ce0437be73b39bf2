import csv
import json
import subprocess
import sys

import matplotlib
import numpy as np
import pytest

import pdebench
from pdebench.reading.loader import bundled
from pdebench.report.values import rounded
from tests.helpers import TESTS, text

ENDS = ["u(0) = 0", "u(1) = 0"]


def write(folder, methods, equation="u'' = -pi^2*sin(pi*x)", **keys):
    (folder / "p.yaml").write_text(text("{x: [0, 1]}", equation, ENDS, methods=methods, **keys), encoding="utf-8")
    return "p.yaml"


def test_run_prints_a_table_and_saves_everything(command, tmp_path):
    finished = command("run", "problem5", "--at", "x=1/2,y=0.5")
    assert finished.status == 0
    assert max(map(len, finished.out.splitlines())) <= 80
    assert "lift alone" in finished.out
    assert f"{np.exp(-0.5) * 0.625:.10g}" in finished.out
    assert "Sweep: 8 rows" in finished.err
    assert "\x1b" not in finished.out + finished.err
    folder = tmp_path / "results/problem5"
    assert {path.stem for path in folder.glob("figures/*.png")} == {
        "solution",
        "error",
        "loss",
        "dw",
        "study",
        "residual",
    }
    records = [json.loads(path.read_text(encoding="utf-8")) for path in folder.glob("records/*.json")]
    assert len(records) == 8
    for record in records:
        assert record["format"] == 1
        assert record["machine"]["cpu"] is not None
        fields = np.load(folder / f"fields/{record['key']}.npz")
        x, y = fields["x"][:, None], fields["y"]
        assert np.abs(fields["u"] - np.exp(-x) * (x + y**3)).max() == pytest.approx(record["max_error"], 0.5, 1e-14)


def test_json_and_overrides(command, tmp_path):
    file = write(tmp_path, ["fdm: {}", "ann: {hidden: 4}"], "u'' = a", parameters="{a: 1}")
    settings = ["--set", "parameters.a=[2, 4]", "--set", "fdm.points=5", "--set", "ann.steps=2"]
    finished = command("run", file, "--json", "--at", "x=0,5", *settings)
    runs = json.loads(finished.out)["runs"]
    assert [(r["method"], r["status"], r["max_dw"] is None) for r in runs] == [
        *[("fdm", "converged", True), ("ann", "stopped", False)] * 2
    ]
    assert [r["at"][0]["u"] for r in runs[::2]] == pytest.approx([-0.25, -0.5])
    assert finished.status == 0


@pytest.mark.parametrize(
    ("method", "equation", "status"),
    [
        ("fdm: {points: 9, tol: 1e-9}", "u'' = exp(x)", 1),
        ("fdm: {points: 9, accuracy: 1e-9}", "u'' = exp(x)", 1),
        ("fdm: {}", "u'' + 4*exp(u) = 0", 1),
        ("fdm", "u'' = 1", 0),
    ],
)
def test_exit_status_and_failed_rows(command, tmp_path, method, equation, status):
    finished = command("run", write(tmp_path, [method], equation), "--json")
    assert (finished.status, len(json.loads(finished.out)["runs"])) == (status, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "problm5"], "Did you mean 'problem5'"),
        (["run", "problem5", "--set", "fdm.point=3"], "Did you mean 'points'"),
        (["run", "problem5", "--set", "fdm.points"], "no '='"),
        (["run", "problem5", "--at", "x=0.5"], "--at x=0.5,y=0.5"),
        (["run", "problem5", "--at", "points.csv"], "no such file"),
        (["run", "problem5", "--export", "u.xls"], "Take .csv"),
        (["run", "problem5", "--export", "u.vtu", "--export-at", "z=1"], "must be a coordinate"),
        (["run", "problem5", "--at", "x=2,y=0"], "outside the domain"),
        (["run", "problem5", "--method", "nowhere:Solver"], "no module 'nowhere'"),
        (["run", "problem5", "--out", f"{__file__}/below"], "Cannot write to this folder"),
        (["compare"], "nothing to compare"),
        (["compare", "problem5", "--budget", "0"], "positive"),
        (["compare", "problem5", "--set", "fdm.order=4"], "sets 'order' itself"),
        (["compare", "problem5", "--set", "fdm.accuracy=0.1"], "sets 'accuracy' itself"),
        (["compare", "problem5", "--only", "order4"], "Did you mean 'order-4'"),
        (["compare", "problem5", "--targets", "0,1"], "with decimal points"),
        (["compare", "problem5", "--targets", "nan"], "targets cannot be"),
        (["compare", "problem5", "--norm", "h1"], "max or l2"),
        (["compare", "problem5", "--memory", "8"], "with a unit"),
        (["run", "problem5", "--memory", "lots"], "with a unit"),
        (["run", "problem5", "--method", "tests.plugins:Slow", "--set", "Slw.n=1"], "Did you mean 'Slow'"),
        (["run", "problem5", "--method", "tests.plugins:Slow", "--set", "Slow.seed=-1"], "'seed' cannot be"),
        (["run", "problem5", "--method", "tests.plugins:Slow", "--set", "Slow.threads=2"], "choose another"),
        (["compare", "problem5", "--method", "tests.plugins:Slow", "--set", "Slow.seed=1"], "--seeds"),
        (["compare", "--suite", "pinacle"], "Did you mean 'pinnacle'"),
        (["compare", "--suite", "pinnacle", "wave1d"], "Did you mean 'wave1d-c'"),
        (["report", "."], "no results here"),
        (["new", __file__], "exists"),
    ],
)
def test_wrong_arguments(command, arguments, message):
    finished = command(*arguments)
    assert finished.status == 2
    assert message in finished.err


def test_new_check_and_list(command):
    assert command("new", "mine.yaml").status == 0
    assert "diff(k*u_x, x)" in command("check", "mine.yaml").out
    assert "y*N1(x, y) - y*N1(x, 1) - y*N1_y(x, 1)" in command("check", "problem8").out
    hot_edge = " ".join(command("check", TESTS / "cases/hot-edge.yaml").out.split())
    assert "by penalty" in hot_edge
    assert "the solution jumps, and errors are not judged within 0.5% of the box" in hot_edge
    listing = command("list").out
    assert all(name in listing for name in bundled())


def test_different_solutions_are_reported(command, tmp_path):
    upper = "-2*log(cosh((x - 0.5)*10.938702772122106/2)/cosh(10.938702772122106/4))"
    finished = command("run", write(tmp_path, ["fdm"], "u'' + exp(u) = 0", exact=upper))
    assert "Row 1 converged, but 4 away from the exact solution" in finished.out
    raced = command("compare", "p.yaml", "--only", "high-order", "--only", "elm", "--seeds", "1")
    assert "FDM, spectral; network, elm differs: it converged to another solution" in raced.out


@pytest.mark.parametrize(
    ("value", "error", "printed"),
    [
        (0.123456789, 4e-4, "0.123"),
        (0.123456789, 6e-4, "0.12"),
        (0.5, 1e-5, "0.5000"),
        (-123456.7, 30, "-1.235e+5"),
        (3e-17, 2e-9, "0 ± 1e-8"),
        (0.0, 2e-12, "0 ± 1e-11"),
        (1 / 3, 1e-15, "0.3333333333"),
        (1 / 3, 0.0, "0.3333333333"),
    ],
)
def test_only_digits_that_hold_are_printed(value, error, printed):
    assert rounded(value, error) == printed


def test_at_rounds_for_the_eye_and_keeps_the_whole_value(command, tmp_path):
    file = write(tmp_path, ["fdm: {order: 2, points: 17}"], exact="sin(pi*x)")
    printed = command("run", file, "--at", "x=0.25", "--out", "o").out
    assert printed.split()[-1] == "0.71"  # the error is 3e-3
    value = json.loads(command("report", "o", "--json").out)["runs"][0]["at"][0]["u"]
    assert value == pytest.approx(np.sin(np.pi / 4) * (np.pi / 32 / np.sin(np.pi / 32)) ** 2, abs=1e-12)
    assert repr(value) in (tmp_path / "o/results-values.csv").read_text("utf-8")


def test_at_reads_a_spreadsheets_points_and_a_study_keeps_its_tables(command, tmp_path):
    (tmp_path / "load.csv").write_text("x,q\n0,2\n1,2\n")
    (tmp_path / "at=.csv").write_text("\ufeffprobe;x\r\nA;0,25\r\nB;0,5\r\n", encoding="utf-8")
    file = write(tmp_path, ["fdm"], "u'' = -interp(x, \"load.csv\")")
    assert command("run", file, "--at", "at=.csv", "--at", "x=1", "--out", "o").status == 0
    rows = list(csv.DictReader((tmp_path / "o/results-values.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["u"]) for row in rows] == pytest.approx([0.1875, 0.25, 0], abs=1e-9)
    (case,) = json.loads((tmp_path / "o/study.json").read_bytes())["cases"]
    assert (tmp_path / "o" / case["files"]["load.csv"]).read_bytes() == (tmp_path / "load.csv").read_bytes()
    assert "not replaced" in command("run", file, "--at", "at=.csv", "--export", "./at=.csv", "--overwrite").err
    (tmp_path / "at=.csv").write_text("x\n0.5\n7\n")
    assert "at=.csv, line 3: The point x = 7 lies outside" in command("run", file, "--at", "at=.csv").err


def test_export_writes_the_best_row_and_replaces_no_file_unasked(command, tmp_path):
    file = write(tmp_path, ["fdm: {points: 5}", "fdm: {}", "fdm: {points: 9}"], exact="sin(pi*x)")
    assert "row 2" in command("run", file, "--export", "new/u.csv", "--export", "u.npz").err
    x, u = np.loadtxt(tmp_path / "new/u.csv", delimiter=",", skiprows=1).T
    assert u == pytest.approx(np.sin(np.pi * x), abs=1e-6)
    assert pdebench.load_solution("u.npz")["u"](x) == pytest.approx(u, abs=1e-12)
    refused = command("run", file, "--export", "u.npz", "--out", "o")
    assert (refused.status, "--overwrite" in refused.err, (tmp_path / "o").exists()) == (2, True, False)


def test_at_marks_a_point_in_the_blind_zone(command, tmp_path, monkeypatch):
    monkeypatch.setattr("pdebench.cli.studies.REFERENCE_SECONDS", 0.01)
    (tmp_path / "p.yaml").write_text((TESTS / "cases/hot-edge.yaml").read_text() + "methods: [fdm: {points: 9}]")
    lines = command("run", "p.yaml", "--at", "x=0.001,y=0.001", "--at", "x=0.5,y=0.5").out.splitlines()
    near, far = (line for line in lines if line.split()[:3] in (["1", "fdm", "0.001"], ["1", "fdm", "0.5"]))
    assert ("near a jump" in near, "near a jump" in far) == (True, False)


def test_any_names_and_any_matplotlibrc(command, tmp_path):
    conditions = ["file(0) = 0", "file(1) = 1"]
    (tmp_path / "p.yaml").write_text(
        text("{allow_pickle: [0, 1]}", "file'' = 0", conditions, unknowns="[file]", methods=["fdm"])
    )
    command("run", "p.yaml", "--out", "o")
    fields = np.load(next(tmp_path.glob("o/fields/truth-*")))
    assert fields["file"] == pytest.approx(fields["allow_pickle"])
    plain = (tmp_path / "o/figures/solution.png").read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "axes.facecolor": "black"}):
        assert command("report", "o").status == 0
    assert (tmp_path / "o/figures/solution.png").read_bytes() == plain


def test_users_text_stays_text(command, tmp_path):
    name = r"=cmd|[red]<script>$\x{ &_%../../日本"
    file = write(tmp_path, ["fdm"], name=f"'{name}'")
    finished = command("compare", file, "--only", "high-order", "--seeds", "1", "--out", "out")
    assert name in finished.out
    out = tmp_path / "out"
    assert "<script>" not in (out / "report.html").read_text("utf-8") + (out / "report.md").read_text("utf-8")
    assert r"\$\textbackslash{}x\{ \&\_\%../../(U+65E5)" in (out / "report.tex").read_text("utf-8")
    assert "'" + name in list(csv.reader((out / "report.csv").read_text("utf-8-sig").splitlines()))[1]
    assert {path.name for path in tmp_path.iterdir()} == {"p.yaml", "out"}


@pytest.mark.parametrize(
    ("arguments", "absent"), [(["--help"], "numpy"), (["run", "p.yaml"], "torch"), (["check", "p.yaml"], "torch")]
)
def test_only_what_is_needed_is_imported(tmp_path, arguments, absent):
    write(tmp_path, ["fdm"])
    command = [sys.executable, "-X", "importtime", "-m", "pdebench", *arguments]
    imported = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert " typer\n" in imported
    assert f" {absent}\n" not in imported


@pytest.mark.parametrize("name", ["problem4", "heat-robin", "poisson5d", "burgers-unsteady"])
def test_each_kind_gets_its_figures(command, tmp_path, name):
    assert (
        command(
            "run", name, "--set", "fdm.tol=0.1", "--set", "ann.hidden=5", "--set", "ann.steps=2", "--out", "o"
        ).status
        == 0
    )
    assert len(list(tmp_path.glob("o/figures/*.png"))) == 4

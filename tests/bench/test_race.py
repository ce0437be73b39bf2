"""Races from start to end: targets and norms, memory, plug-ins' options, and `pdebench.compare`."""

import json
import sys
from functools import partial

import numpy as np
import pytest

import pdebench
from pdebench.bench.manifest import Rules
from pdebench.bench.rules import read_rules
from pdebench.bench.targets import Targets
from pdebench.bench.truth import establish
from tests.helpers import problem, text

LINE = "{x: [0, 1]}"
SINE = {"domain": LINE, "equation": "u'' = -pi^2*sin(pi*x)", "exact": "2 + sin(pi*x)"}
AMPLE = 60  # seconds that no climb here comes near

PLUGINS = """
import numpy as np
from pdebench import Rung

class Near:
    label = "My net"

    def rungs(self, problem, options, goal):
        gap = options.model_extra.get("gap", 0.5) * (1 + options.seed)
        note = repr(sorted(options.model_extra.items())) + f" {goal.time_limit:g}"
        yield Rung(lambda points: 2 + np.sin(np.pi * points[:, 0]) + gap, 1, notes=[note])

class Broken(Near):
    def rungs(self, problem, options, goal):
        yield np.ones(2) @ np.ones(3)

class Late(Near):
    def rungs(self, problem, options, goal):
        yield from super().rungs(problem, options, goal)
        goal.check_time(needed=1e9)
"""


class Offset:
    def __init__(self, gap):
        self.gap = gap

    def rungs(self, problem, options, goal):
        yield pdebench.Rung(lambda points: 2 + np.sin(np.pi * points[:, 0]) + self.gap, 1)


@pytest.fixture
def command(command):
    """Plug-ins too run in this process."""
    return partial(command, isolated=False)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "p.yaml").write_text(text(**SINE, methods=["fdm"]))
    (tmp_path / "nets.py").write_text(PLUGINS)
    yield tmp_path
    sys.modules.pop("nets", None)


@pytest.mark.parametrize(
    ("typed", "expected"), [("8GB", 8e9), ("8 gb", 8e9), ("1,5G", 1.5e9), ("512MiB", 2**29), ("2e9", 2e9), (3e9, 3e9)]
)
def test_memory_as_people_type_it(typed, expected):
    assert read_rules(memory=typed).memory == expected


@pytest.mark.parametrize("typed", ["1e-2,0.1", "[0.1, 0.01]", "1e−1; 1e-2; 0.1", [0.01, 0.1]])
def test_targets_as_people_type_them(typed):
    assert read_rules(typed).targets == (0.1, 0.01)


def test_l2_is_the_relative_l2_error():
    truth = establish(problem(**SINE), 0, Rules(targets=(0.1,), norm="l2"))
    errors = truth.by_unknown(truth.values + truth.points, "l2")
    assert Targets(truth.summary).share(errors) == pytest.approx(np.sqrt(1 / 3 / (4.5 + 8 / np.pi)), rel=2e-3)


def test_targets_and_norm_decide_the_race_and_are_never_mixed_on_resuming(command, folder):
    arguments = "compare", "p.yaml", "--only", "five-point", "--seeds", "1", "--budget", AMPLE, "--json", "--resume"
    for flags, allowed in ((["--targets", "0.1,2.5e-4"], 2.5e-4), (["--targets", "2.5e-4", "--norm", "l2"], 6.6e-4)):
        finished = command(*arguments, *flags)
        assert "Reused" not in finished.err
        before, last = (step["errors"]["u"] for step in json.loads(finished.out)["runs"][0]["rungs"][-2:])
        assert last <= allowed < before
    assert "time to 2.5e-4" in (folder / "results/compare/run-2/report.md").read_text("utf-8")


def test_memory_ends_a_climb_and_is_named(command, folder):
    flags = "--memory", "5MB", "--json"
    document = json.loads(
        command("compare", "problem5", "--only", "five-point", "--seeds", "1", "--budget", AMPLE, *flags).out
    )
    assert document["problems"][0]["contenders"][0]["ended_by"] == "memory"
    assert "0.005 GB are allowed. --memory allows more" in (folder / "results/compare/report.md").read_text("utf-8")
    (row,) = json.loads(command("run", "p.yaml", "--set", "fdm.points=1e6", *flags).out)["runs"]
    assert (row["status"], row["out_of_memory"]) == ("failed", True)


def test_run_gives_a_plugin_typed_options_seeds_and_a_limit(command, folder):
    given = [
        "near.seed=[0, 1]",
        "nets:Near.time-limit=7",
        "Near.gap=1e-2",
        "Near.steps=1e4",
        "Near.net=[[8, tanh, true]]",
    ]
    runs = json.loads(command("run", "p.yaml", "--method", "nets:Near", "--json", *(f"--set={s}" for s in given)).out)
    _, first, second = runs["runs"]
    assert [row["max_error"] for row in (first, second)] == pytest.approx([0.01, 0.02])
    assert first["label"] == "My net"
    assert first["notes"] == ["[('gap', 0.01), ('net', [8, 'tanh', True]), ('steps', 10000)] 7"]


def test_plugins_race_under_their_labels_and_a_crash_gives_its_line(command, folder):
    methods = "--method=nets:Near", "--method=Other=nets:Near", "--method=nets:Broken"
    settings = "--set=Other.gap=[0.1, 0.2]", "--only=Near", "--budget", AMPLE
    document = json.loads(command("compare", "p.yaml", *methods, *settings, "--json").out)
    rows = {row["label"]: row["median_error"] for row in document["problems"][0]["contenders"]}
    assert rows.pop("Broken") is None
    assert rows == pytest.approx({"My net": 1, "Other, gap 0.1": 0.2, "Other, gap 0.2": 0.4}, rel=1e-3)
    (broken,) = [run for run in document["runs"] if run["status"] == "failed"]
    assert "at nets.py, line 15 (`yield np.ones(2) @ np.ones(3)`): ValueError" in broken["message"]


@pytest.mark.parametrize(("flags", "samples"), [([], [1, 3]), (["--seeds=2"], [2, 2])])
def test_all_spends_no_more_seeds_on_a_hopeless_contender(command, folder, monkeypatch, flags, samples):
    monkeypatch.setattr("pdebench.cli.studies.bundled", lambda: {"p": folder / "p.yaml"})
    monkeypatch.setattr("pdebench.report.verdict_files._figures", lambda *given: {})
    sweep = "--method=nets:Late", "--only=Late", "--set=Late.gap=[0.5, 2e-3]", f"--budget={AMPLE}"
    finished = command("compare", "--all", *sweep, *flags)
    labels = [json.loads(path.read_bytes())["label"] for path in folder.glob("results/compare/records/*")]
    assert [labels.count(f"Late, gap {gap}") for gap in (0.5, 0.002)] == samples
    assert ("one seed only" in " ".join(finished.out.split())) == (not flags)


def test_a_syntax_error_in_a_plugin_gives_its_line(command, folder):
    (folder / "nets.py").write_text("import os\nclass Near\n")
    assert "nets.py, line 2 (`class Near`)" in command("run", "p.yaml", "--method=nets:Near", "--json").out


def test_a_rung_of_the_wrong_shape_is_named():
    class Rows:
        def rungs(self, problem, options, goal):
            yield pdebench.Rung(lambda points: np.zeros((2, len(points))), 1)

    assert "It must give (" in pdebench.solve(pdebench.load("problem4"), Rows()).message


def test_compare_from_python_takes_objects_and_records_outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posed = problem(**SINE, outputs="{area: integral(u)}")
    verdict = pdebench.compare(
        posed, AMPLE, seeds=1, only="order-4", methods={"<mine>": Offset(0.01)}, targets=[0.1, 1e-6]
    )
    assert verdict.seconds["<mine>"][0.1] > 0
    assert verdict.seconds["<mine>"][1e-6] is None
    assert verdict.errors["<mine>"] == pytest.approx(0.01, rel=1e-3)
    areas = {run.label: run.outputs["area"][0].value for run in verdict.runs}
    assert areas == pytest.approx({"FDM, fourth order": 2 + 2 / np.pi, "<mine>": 2.01 + 2 / np.pi}, rel=1e-6)
    assert "area <mine> 2.6 1.00e-2" in " ".join(str(verdict).split())
    assert repr(verdict) == "<Verdict on problem: 2 contenders, FDM, fourth order first at 1e-6>"
    assert ("&lt;mine&gt;" in verdict._repr_html_(), "<mine>" in verdict._repr_html_()) == (True, False)
    assert verdict.plot().axes
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_default_is_called_spectral_only_where_it_was():
    jump = problem("{x: [0, 1], t: [0, 0.5]}", "u_t + u_x = 0", ["u(x, 0) = 0", "u(0, t) = 1"], exact="x < t")
    for posed, expected in ((jump, ("FDM, high order", "stencils")), (problem(**SINE), ("FDM, spectral", "spectral"))):
        verdict = pdebench.compare(posed, AMPLE, seeds=1, only="high-order", targets=0.1)
        assert {(run.label, run.kind) for run in verdict.runs} == {expected}

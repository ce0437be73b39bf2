"""Storage, resuming, workers and plug-ins."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

import pdebench
from pdebench.bench.executors import runner
from pdebench.bench.tasks import Task
from pdebench.bench.truth import establish
from tests.helpers import TESTS, text

SWEEP = text("{x: [0, 1]}", "u'' = exp(x)", exact="exp(x)", methods=["fdm: {points: [5, 9, 17]}"])


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "p.yaml").write_text(SWEEP)
    return "run", "p.yaml", "--out", "out", "--json"


def records(folder):
    return {path.name: path.read_bytes() for path in folder.glob("records/*")}


def test_earlier_results_are_kept_unless_asked(command, sweep, tmp_path):
    out = tmp_path / "out"
    command(*sweep)
    first = records(out)
    assert "run-2" in command(*sweep).err
    assert records(out) == first
    assert records(out / "run-2").keys() == first.keys()
    (out / "notes.txt").write_text("mine")
    command(*sweep, "--overwrite")
    assert records(out) != first
    assert (out / "notes.txt").exists()


def test_the_users_own_files_are_not_overwritten(command, sweep, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.csv").write_text("mine")
    assert "run-2" in command(*sweep, "--overwrite").err
    assert (tmp_path / "out/results.csv").read_text() == "mine"
    assert "Reused 3" in command(*sweep, "--resume").err


def test_resume_does_only_what_is_missing(command, sweep, tmp_path):
    out = tmp_path / "out"
    command(*sweep)
    first = records(out)
    lost = next(iter(first))
    (out / "records" / lost).unlink()
    assert "Reused 2" in command(*sweep, "--resume").err
    assert [name for name, content in records(out).items() if content != first[name]] == [lost]


@pytest.mark.parametrize("change", ["text", "versions", "machine"])
def test_resume_never_reuses_what_differs(command, sweep, tmp_path, monkeypatch, change):
    command(*sweep)
    if change == "text":
        (tmp_path / "p.yaml").write_text(SWEEP.replace("[0, 1]", "[0, 2]"))
    else:
        monkeypatch.setattr(f"pdebench.bench.tasks.{change}", lambda: {"something": "else"})
    finished = command(*sweep, "--resume")
    assert "Reused" not in finished.err
    assert (len(json.loads(finished.out)["runs"]), len(records(tmp_path / "out"))) == (3, 6)


def test_a_full_disk_loses_nothing_finished(command, sweep, tmp_path, monkeypatch):
    def fsync(descriptor):
        if len(list(tmp_path.glob("out/records/*.json"))) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        finished = command(*sweep)
    assert finished.status == 1
    assert "No space left" in finished.err
    assert not list(tmp_path.rglob("*.part"))
    assert "Reused 2" in command(*sweep, "--resume").err


def start(tmp_path, *arguments):
    command = [sys.executable, "-m", "pdebench", *arguments]
    return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_study_resumes(command, sweep, tmp_path, ending):
    arguments = *sweep, "--set", "fdm.points=17", "--set", f"fdm.seed={list(range(150))}"
    process = start(tmp_path, *arguments)
    while process.poll() is None and not list(tmp_path.glob("out/records/*.json")):
        time.sleep(0.005)
    process.send_signal(ending)
    assert "Traceback" not in process.communicate()[1]
    done = [json.loads(path.read_bytes()) for path in tmp_path.glob("out/records/*.json")]
    finished = command(*arguments, "--resume")
    assert f"Reused {len(done)} " in finished.err
    assert len(json.loads(finished.out)["runs"]) == 150


def test_two_runs_into_one_folder(sweep, tmp_path):
    for process in [start(tmp_path, *sweep) for _ in range(2)]:
        assert len(json.loads(process.communicate()[0])["runs"]) == 3
    assert len(records(tmp_path / "out")) == len(records(tmp_path / "out/run-2")) == 3


@pytest.mark.parametrize("kind", ["run", "compare"])
def test_format_1_opens_without_solving(command, tmp_path, monkeypatch, kind):
    shutil.copytree(TESTS / "format1" / kind, tmp_path / "old")
    monkeypatch.setattr("pdebench.solving.solve.climb", None)
    runs = json.loads(command("report", "old", "--json").out)["runs"]
    stored = {r["key"]: r for r in map(json.loads, records(tmp_path / "old").values())}
    assert len(runs) == len(stored) > 1
    assert all(run.items() >= stored[run["key"]].items() for run in runs)
    assert (tmp_path / "old/figures/error.png").exists()


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("records/*", b'{"format": 1, "ke', "damaged"),
        ("records/*", b'{"format": 2}', "Upgrade"),
        ("fields/*", b"PK", "damaged"),
    ],
)
def test_damaged_and_newer_files_are_named(command, tmp_path, pattern, content, message):
    shutil.copytree(TESTS / "format1/run", tmp_path / "old")
    path = next((tmp_path / "old").glob(pattern))
    path.write_bytes(content)
    finished = command("report", "old")
    assert finished.status == 2
    assert path.name in finished.err
    assert message in finished.err


def test_bad_plugins_show_as_such_and_the_others_survive(command, tmp_path):
    plugins = [f"--method=tests.plugins:{name}" for name in ("Wrong", "Raising", "Dying", "Hanging")]
    finished = command(
        "compare", "problem5", "--only", "high-order", "--budget", "1", "--seeds", "1", "--json", *plugins
    )
    (summary,) = json.loads(finished.out)["problems"]
    assert {target["winner"] for target in summary["targets"]} == {"FDM, high order"}
    page = (tmp_path / "results/compare/report.html").read_text("utf-8")
    for words in ("Wrong wrong", "RuntimeError: out of ideas", "ended with status 7", "The method hung"):
        assert words in page


def test_parallel_timings_are_marked(command, sweep):
    assert all(run["parallel"] for run in json.loads(command(*sweep, "--jobs", "2").out)["runs"])
    assert not any(run["parallel"] for run in json.loads(command(*sweep).out)["runs"])


def test_a_dask_cluster_survives_a_killed_worker():
    from distributed import LocalCluster

    problem = pdebench.load("problem5")
    truth = establish(problem, 0)
    tasks = [Task(problem, truth, "tests.plugins:Slow", {}, sample=i) for i in range(5)]
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        victim, outcomes = cluster.workers[0].pid, []
        with runner(scheduler=cluster.scheduler_address) as where:
            for outcome in where.outcomes(tasks, print):
                outcomes.append(outcome)
                if len(outcomes) == 1:
                    threading.Timer(0.3, os.kill, (victim, signal.SIGKILL)).start()
        assert cluster.workers[0].pid != victim
    assert {outcome.record.key for outcome in outcomes} == {task.key for task in tasks}
    assert all(outcome.record.max_error and outcome.record.parallel for outcome in outcomes)

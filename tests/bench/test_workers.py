"""Worker processes, local and on a Dask cluster."""

import json
import os
import pickle
import signal
import threading
from concurrent.futures import Future

import pytest
from distributed import LocalCluster

import pdebench
from pdebench.bench.executors import runner
from pdebench.bench.tasks import Task
from pdebench.bench.truth import establish
from pdebench.bench.workers import Workers
from tests.helpers import problem, text

SOLVER = """
import numpy as np
from pdebench import Rung

class Solver:
    def rungs(self, problem, options, goal):
        yield Rung(lambda points: np.zeros(len(points)), 1, scheme="%s")
"""


@pytest.fixture
def run(command, tmp_path):
    (tmp_path / "p.yaml").write_text(text("{x: [0, 1]}", "u'' = exp(x)", exact="exp(x)", methods=["fdm"]))
    return lambda *arguments: command("run", "p.yaml", "--json", *arguments)


def cluster_of(workers):
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def task_of(method, **settings):
    posed = pdebench.load("problem5")
    return Task(posed, establish(posed, 0), method, {}, **settings)


def chained(count):
    links = ", ".join(f"p{i}: sin(p{i - 1}) + x" for i in range(1, count))
    return {"parameters": f"{{p0: x, {links}}}", "equation": f"u' = p{count - 1}", "conditions": ["u(0) = 0"]}


def test_a_long_chain_of_parameters_pickles_to_the_same_nodes():
    original = problem("{x: [0, 1]}", **chained(400))
    assert pickle.loads(pickle.dumps(original)).equations[0].residual is original.equations[0].residual


def test_bad_plugins_show_as_such_and_the_others_survive(command, tmp_path, monkeypatch):
    monkeypatch.setattr(Task, "patience", property(lambda task: 1.0 if "Hanging" in task.method else 60.0))
    plugins = [
        f"--method=tests.plugins:{name}" for name in ("Wrong", "Raising", "Exiting", "Loose", "Dying", "Hanging")
    ]
    finished = command(
        "compare", "problem5", "--only", "high-order", "--budget", "1", "--seeds", "1", "--json", *plugins
    )
    (summary,) = json.loads(finished.out)["problems"]
    assert {target["winner"] for target in summary["targets"]} == {"FDM, spectral"}
    page = (tmp_path / "results/compare/report.html").read_text("utf-8")
    for words in ("Wrong wrong", "RuntimeError: out of ideas", "no licence", "ended with status 7", "The method hung"):
        assert words in page
    (loose,) = [run for run in json.loads(finished.out)["runs"] if "Loose" in run["method"]]
    shown = [loose[key] for key in ("shape", "scheme", "size", "steps", "notes", "loss")]
    assert shown == ["5x13", "", 65, 3, ["one note"], 0.5]
    assert loose["max_error"] > 0


def test_workers_start_despite_noise_and_modules_in_the_working_folder(run, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("print('a banner', flush=True)")
    (tmp_path / "signal.py").write_text("raise SystemExit(3)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    (row,) = json.loads(run("--jobs", "2").out)["runs"]
    assert (row["status"], row["parallel"]) == ("converged", True)
    assert not json.loads(run().out)["runs"][0]["parallel"]


@pytest.mark.parametrize(("losses", "status"), [(2, "converged"), (3, "failed")])
def test_a_lost_task_is_sent_again_and_never_counts_as_finished(run, monkeypatch, losses, status):
    left = iter(range(losses))

    def submit(self, task, source):
        future = Future()
        if next(left, None) is None:
            future.set_result(pdebench.bench.tasks.perform(task))
        else:
            future.set_exception(ConnectionError("the worker went away"))
        return future

    monkeypatch.setattr(Workers, "submit", submit)
    (row,) = json.loads(run("--jobs", "2").out)["runs"]
    assert (row["status"], row["lost"]) == (status, status == "failed")
    resumed = run("--jobs", "2", "--resume")
    assert ("Reused" in resumed.err) == (status == "converged")
    assert json.loads(resumed.out)["runs"][0]["status"] == "converged"


def test_a_worker_refuses_a_task_that_was_planned_with_other_code():
    stale = task_of("tests.plugins:Slow")
    vars(stale)["code"] = "of another file"
    with runner(isolated=True) as where:
        with pytest.raises(pdebench.ProblemError, match=r"other code for .*Slow"):
            list(where.outcomes([stale], print))
        with pytest.raises(pdebench.ProblemError, match="other pdebench code"):
            where.workers.submit(task_of("fdm"), "another source").result()


def test_a_cluster_runs_fresh_plugin_code_without_the_nannys_trimming(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    with cluster_of(1) as cluster:
        arguments = ["--scheduler", cluster.scheduler_address, "--method=mine:Solver"]
        for version in ("first", "and second"):
            (tmp_path / "mine.py").write_text(SOLVER % version)
            rows = json.loads(run(*arguments, "--method=tests.plugins:Environment").out)["runs"]
            assert (rows[1]["scheme"], rows[2]["notes"]) == (version, ["unset"])
        monkeypatch.setitem(pdebench.bench.machine.versions(), "source", "edited")
        finished = run(*arguments)
        assert (finished.status, "other pdebench code" in finished.err) == (2, True)


def test_a_cluster_without_workers_is_named(run, monkeypatch):
    monkeypatch.setattr("pdebench.bench.cluster.WORKER_WAIT_SECONDS", 0.0)
    monkeypatch.setattr("pdebench.bench.executors._WATCH_SECONDS", 0.05)
    with cluster_of(0) as cluster:
        finished = run("--scheduler", cluster.scheduler_address)
    assert finished.status == 2
    assert "Waiting" in finished.err
    assert "has no workers. Start some" in finished.err


@pytest.mark.slow
def test_a_cluster_survives_a_killed_worker():
    tasks = [task_of("tests.plugins:Slow", sample=i) for i in range(8)]
    with cluster_of(2) as cluster:
        victim, outcomes = cluster.workers[0].pid, []
        with runner(scheduler=cluster.scheduler_address) as where:
            for outcome in where.outcomes(tasks, print):
                outcomes.append(outcome)
                if len(outcomes) == 1:
                    threading.Timer(0.2, os.kill, (victim, signal.SIGKILL)).start()
        assert cluster.workers[0].pid != victim
    assert {outcome.record.key for outcome in outcomes} == {task.key for task in tasks}
    assert all(outcome.record.max_error and outcome.record.parallel for outcome in outcomes)

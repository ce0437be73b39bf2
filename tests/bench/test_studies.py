"""Storage, resuming, workers and plug-ins."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from pdebench.bench.folders import InUse, locked
from tests.helpers import TESTS, text

SWEEP = text("{x: [0, 1]}", "u'' = exp(x)", exact="exp(x)", methods=["fdm: {points: [5, 9, 17]}"])


@pytest.fixture
def sweep(tmp_path, undrawn):
    (tmp_path / "p.yaml").write_text(SWEEP)
    return "run", "p.yaml", "--out", "out", "--json"


def records(folder):
    return {path.name: path.read_bytes() for path in folder.glob("records/*")}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    return dict.fromkeys(names, b"mine").items()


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


def test_overwrite_removes_what_the_study_wrote_and_nothing_else(command, sweep, tmp_path):
    out = tmp_path / "out"
    command(*sweep)
    both = {f"figures/{name}.{form}" for name in ("error", "solution") for form in ("png", "pdf")}
    written = set(contents(out)) - {"study.json", ".pdebench.lock", *both}
    mine = plant(out, "figures/my-edit.svg", "figures/loss.png", "report.md", "records/a.json", "fields/b.npz")
    (tmp_path / "p.yaml").write_text(SWEEP.replace("[0, 1]", "[0, 2]"))
    raced = command("compare", "p.yaml", "--only", "high-order", "--seeds", "1", "--out", "out", "--overwrite")
    assert "The study's own is report-2.md" in raced.err
    assert command("report", "out").status == 0
    assert contents(out).items() >= mine
    assert not written & set(contents(out))
    assert [path.name for path in out.glob("report-*.md")] == ["report-2.md"]


@pytest.mark.parametrize("reported", [False, True])
def test_in_format_1_only_what_is_shown_to_be_the_studys_is_replaced(command, sweep, tmp_path, reported):
    out = shutil.copytree(TESTS / "format1/run", tmp_path / "out")
    written = set(contents(out)) - {"study.json"}
    mine = plant(out, "report.md", "figures/work-precision.png", "records/0123456789abcdef.json")
    others = plant(out, "results.csv", "results-values.csv", "figures/loss.png")
    if reported:
        (out / "results.md").write_text("Made on 2027-01-02 with: pdebench run decay.yaml")
    assert command(*sweep, "--overwrite").status == 0
    assert contents(out).items() >= mine
    assert not written & set(contents(out))
    assert contents(out).items() & others == (set() if reported else set(others))


def test_a_manifest_cannot_have_files_outside_its_folder_deleted(command, sweep, tmp_path):
    command(*sweep)
    manifest = tmp_path / "out/study.json"
    manifest.write_text(manifest.read_text("utf-8").replace("results.md", "../p.yaml"), "utf-8")
    assert "damaged" in command(*sweep, "--overwrite").err
    assert (tmp_path / "p.yaml").exists()


def test_a_folder_in_use_is_left_alone(command, sweep, tmp_path):
    command(*sweep)
    with locked(tmp_path / "out"):
        (tmp_path / "out/results.md").unlink()
        before = contents(tmp_path / "out")
        for flag in ("--overwrite", "--resume"):
            finished = command(*sweep, flag)
            assert (finished.status, "is using this folder" in finished.err) == (2, True)
        assert "lift alone" in command("report", "out").out
        assert contents(tmp_path / "out") == before


def test_the_lock_is_held_until_the_last_figure_is_written(command, sweep, tmp_path, monkeypatch):
    def encode(figure, form):
        with pytest.raises(InUse), locked(tmp_path / "out"):
            pass
        return b"checked"

    monkeypatch.setattr("pdebench.report.render.encode", encode)
    command(*sweep)
    assert (tmp_path / "out/figures/error.png").read_bytes() == b"checked"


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
    before = contents(tmp_path / "out")
    if change == "text":
        (tmp_path / "p.yaml").write_text(SWEEP.replace("[0, 1]", "[0, 2]"))
    else:
        monkeypatch.setattr(f"pdebench.bench.tasks.{change}", lambda: {"something": "else"})
    finished = command(*sweep, "--resume")
    assert "Reused" not in finished.err
    assert len(json.loads(finished.out)["runs"]) == len(records(tmp_path / "out/run-2")) == 3
    assert contents(tmp_path / "out").items() >= before.items()


def test_resume_extends_a_study_in_its_folder_and_never_drops_a_row(command, sweep, tmp_path):
    command(*sweep)
    extended = command(*sweep, "--resume", "--set", "fdm.points=[5,7,9,17]")
    assert "Reused 3" in extended.err
    assert [run["size"] for run in json.loads(extended.out)["runs"]] == [5, 7, 9, 17]
    before = contents(tmp_path / "out")
    assert "Reused 1" in command(*sweep, "--resume", "--set", "fdm.points=[5,11]").err
    assert contents(tmp_path / "out").items() >= before.items()
    assert len(records(tmp_path / "out/run-2")) == len(list(tmp_path.glob("out/run-2/fields/*"))) - 1 == 2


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


def test_closed_pipes_lose_nothing(sweep, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [sys.executable, "-m", "pdebench", *sweep[:-1], "--method", "tests.plugins:Wrong"]
    environment = os.environ | {"PYTHONPATH": str(TESTS.parent), "PYTHONUNBUFFERED": "1"}
    finished = subprocess.run(arguments, cwd=tmp_path, stdout=writer, stderr=writer, env=environment)
    os.close(writer)
    rows = list(map(json.loads, records(tmp_path / "out").values()))
    assert (finished.returncode, len(rows)) == (0, 4)
    assert all(row["max_error"] for row in rows)
    assert (tmp_path / "out/figures/error.png").exists()


def test_two_runs_into_one_folder(sweep, tmp_path):
    for process in [start(tmp_path, *sweep) for _ in range(2)]:
        assert len(json.loads(process.communicate()[0])["runs"]) == 3
    assert len(records(tmp_path / "out")) == len(records(tmp_path / "out/run-2")) == 3


@pytest.mark.parametrize("kind", ["run", "compare"])
def test_format_1_opens_without_solving(command, tmp_path, monkeypatch, kind):
    shutil.copytree(TESTS / "format1" / kind, tmp_path / "old")
    monkeypatch.setattr("pdebench.solving.solve.climb", None)
    runs = json.loads(command("report", "old", "--json").out)["runs"]
    for step in (step for run in runs for step in run["rungs"]):
        assert step.pop("errors") == {}
    assert ("as a share of max|u|" in command("report", "old").out.replace("\n", "")) == (kind == "compare")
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


def test_a_damaged_compressed_npz_is_named(command, tmp_path):
    shutil.copytree(TESTS / "format1/run", tmp_path / "old")
    path = next(tmp_path.glob("old/fields/truth-*"))
    np.savez_compressed(path, u=np.arange(1000.0))
    content = path.read_bytes()
    path.write_bytes(content[:55] + b"\xff" * 20 + content[75:])
    finished = command("report", "old")
    assert (finished.status, f"{path.name}: This file is damaged" in finished.err) == (2, True)

import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from pdebench import cli
from pdebench.bench.executors import runner
from pdebench.report.canvas import encode

settings.register_profile("quick", max_examples=150, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "path", list(sys.path))
    # Each figure is drawn once: its PDF would take as long again, and has a test of its own.
    monkeypatch.setattr("pdebench.report.render.encode", lambda figure, form: encode(figure) if form == "png" else b"")
    monkeypatch.setattr("pdebench.report.painter._cores", lambda: 1)  # a second process would not see what tests patch

    def run(*arguments, isolated=None):
        """A worker takes seconds to start. So by default only plug-ins get one, and the others race in this process."""
        words = list(map(str, arguments))
        is_allowed = any(word.startswith("--method") for word in words) if isolated is None else isolated

        def where(jobs, scheduler, wanted, *more):
            return runner(jobs, scheduler, wanted and is_allowed, *more)

        monkeypatch.setattr("pdebench.cli.studies.runner", where)
        monkeypatch.setattr(sys, "argv", ["pdebench", *words])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return Finished(ending.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def undrawn(command, monkeypatch):
    """For tests of what is stored: each figure's file is written, but holds no picture."""
    monkeypatch.setattr("pdebench.report.render.encode", lambda figure, form: b"")

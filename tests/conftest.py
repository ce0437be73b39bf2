import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from pdebench import cli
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

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pdebench", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return Finished(ending.value.code or 0, *capsys.readouterr())

    return run

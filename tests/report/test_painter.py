from contextlib import closing

import pytest

from pdebench.bench.store import Store
from pdebench.bench.study import Results
from pdebench.report import render
from pdebench.report.documents import run_report
from pdebench.report.painter import Painter

_FILE = "{domain: {x: [0, 1]}, equation: u'' = u, exact: exp(x), conditions: from exact, methods: [fdm]}"


@pytest.fixture
def results(command, tmp_path):
    (tmp_path / "p.yaml").write_text(_FILE)
    command("run", "p.yaml", "--out", "o")
    return Results.read(Store.open(tmp_path / "o"))


def pictures(folder):
    return {f"figures/{path.name}": path.read_bytes() for path in folder.glob("figures/*.png")}


def test_the_painter_draws_the_same_files_as_the_command(results, monkeypatch):
    monkeypatch.setattr("pdebench.report.painter._share", lambda *_: {})  # here only, so that the painter does all
    with closing(Painter()) as painter:
        with painter.starting():
            painter.begin(results)
        painted = painter.paint(results)
    files = {name: content for own in painted.values() for name, content in own.items()}
    expected = pictures(results.store.folder)
    assert len(expected) == 2 and {name: files[name] for name in expected} == expected
    assert files["figures/error.pdf"].startswith(b"%PDF")


def test_what_a_killed_painter_had_taken_is_still_drawn(results):
    expected = pictures(results.store.folder)
    for name in expected:
        (results.store.folder / name).unlink()
    with closing(Painter()) as painter:
        with painter.starting():
            painter.close()
        painter._taken.value = 1
        painter.begin(results)
        render.write_run(results, run_report(results), painter.paint)
    assert pictures(results.store.folder) == expected

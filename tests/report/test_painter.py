from contextlib import closing

import pytest

from pdebench.bench.store import Store
from pdebench.bench.study import Results
from pdebench.report.painter import Painter

_FILE = "{domain: {x: [0, 1]}, equation: u'' = u, exact: exp(x), conditions: from exact, methods: [fdm]}"


@pytest.fixture
def results(command, tmp_path):
    (tmp_path / "p.yaml").write_text(_FILE)
    command("run", "p.yaml", "--out", "o")
    return Results.read(Store.open(tmp_path / "o"))


def pictures(folder):
    return {f"figures/{path.name}": path.read_bytes() for path in folder.glob("figures/*.png")}


def drawn(painter, results):
    painter.begin(results)
    return {name: content for files in painter.files(results) for name, content in files.items()}


def test_the_painter_draws_the_same_files_as_the_command(results, monkeypatch):
    monkeypatch.setattr("pdebench.report.render.paint", None)  # here only, so that the painter must do all
    with closing(Painter()) as painter:
        with painter.starting(2):
            pass
        files = drawn(painter, results)
    expected = pictures(results.store.folder)
    assert len(expected) == 2 and {name: files[name] for name in expected} == expected
    assert files["figures/error.pdf"].startswith(b"%PDF")


def test_what_a_killed_painter_had_taken_is_still_drawn(results):
    with closing(Painter()) as painter:
        with painter.starting(2):
            painter._process.kill()
        painter._taken.value = 1
        files = drawn(painter, results)
    expected = pictures(results.store.folder)
    assert {name: files[name] for name in expected} == expected

"""A stored study, shown on the terminal and written beside its records."""

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path

from rich.console import Console

from pdebench.bench.folders import InUse, locked
from pdebench.bench.store import Store
from pdebench.bench.study import Results
from pdebench.errors import printable
from pdebench.importing import importing
from pdebench.report.documents import Report, run_report, write_tables
from pdebench.report.painter import Painter


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def report(folder: Path, as_json: bool) -> None:
    """A folder that is in use, or cannot be written to, can still be looked at."""
    store = Store.open(folder)
    with ExitStack() as lock, closing(Painter()) as painter:
        try:
            lock.enter_context(locked(folder))
        except InUse:
            present(store, as_json, painter, saving=False)
            say(f"Another pdebench command is using {folder}, so nothing was written there.")
            return
        except OSError:
            present(store, as_json, painter, saving=False)
            raise
        present(Store.open(folder), as_json, painter)


def present(store: Store, as_json: bool, painter: Painter, saving: bool = True) -> None:
    results = Results.read(store)
    if saving and results.manifest.kind == "run":
        painter.begin(results)
    if results.missing:
        say(f"{results.missing} record(s) are missing: repeat the command with --resume to complete the study.")
    with importing():
        build, write = _renderers(results.manifest.kind, painter)
    built = build(results)
    try:  # the tables come first, so that they can be read while the figures are drawn
        if as_json:
            print(json.dumps(built.document, allow_nan=False), flush=True)
        for table in built.tables if not as_json else ():
            Console().print(table.terminal())
    finally:
        if saving:
            with Console(stderr=True).status("Drawing figures") if sys.stderr.isatty() else nullcontext():
                write(results, built)
    for name, other in store.diverted.items():
        say(f"{name} is not this study's, and is kept. The study's own is {other}.")
    if saving:
        page = store.diverted.get("report.html", "report.html")
        say(f"Saved in {store.folder}" + f": open {page}" * (results.manifest.kind == "compare"))


def _renderers(kind: str, painter: Painter) -> tuple[Callable[[Results], Report], Callable[[Results, Report], None]]:
    """Imported late: matplotlib and scipy.stats are slow to load, and wrong input should be refused at once."""
    if kind == "tables":
        from pdebench.paper.render import paper_report, write_paper

        return paper_report, write_paper
    if kind == "compare":
        from pdebench.report.verdict_files import compare_report, write_compare

        return compare_report, write_compare
    return run_report, partial(_write_run, painter)


def _write_run(painter: Painter, results: Results, report: Report) -> None:
    write_tables(results, report.tables)
    for files in painter.files(results):
        for name, content in files.items():
            results.store.publish(name, content)

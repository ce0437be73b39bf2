"""The commands that solve and report: run, compare, tables and report."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from pdebench.bench.executors import runner
from pdebench.bench.race import contenders, race
from pdebench.bench.records import Manifest
from pdebench.bench.store import Store, slug
from pdebench.bench.study import Results, Study, new_manifest
from pdebench.bench.tasks import Task
from pdebench.cli.arguments import overrides, point
from pdebench.errors import ProblemError, printable
from pdebench.reading.loaded import MethodSpec
from pdebench.reading.loader import bundled, load_sweep
from pdebench.solving.plugins import source_of

REFERENCE_SECONDS = 6.0


@dataclass(frozen=True)
class Place:
    """Where a study runs and goes."""

    out: Path | None
    json: bool = False
    resume: bool = False
    overwrite: bool = False
    jobs: int = 1
    scheduler: str | None = None


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _command() -> str:
    return shlex.join(["pdebench", *sys.argv[1:]]).encode(errors="replace").decode()


@contextmanager
def _study(manifest: Manifest, place: Place, default: str, isolated: bool) -> Iterator[Study]:
    if place.resume and place.overwrite:
        raise ProblemError("--resume and --overwrite contradict each other.", "Give one of them.")
    columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty(), refresh_per_second=4
    )
    with runner(place.jobs, place.scheduler, isolated) as where:
        store = Store.claim(place.out or Path("results", default), manifest, place.resume, place.overwrite)
        line = bar.add_task("", total=None)

        def progress(done: int, total: int, text: str) -> None:
            bar.update(line, completed=done, total=total or None, description=text[:44])

        study = Study(store, manifest, where, progress)
        try:
            with bar:
                yield study
        except KeyboardInterrupt:
            _say(f"Interrupted. Finished records are in {store.folder}: add --resume to do the rest.")
            sys.exit(130)
    if study.reused and place.resume:
        _say(f"Reused {study.reused} finished record(s).")


def run(
    file: str, settings: Sequence[str], at: Sequence[str], plugins: Sequence[str], threads: int, place: Place
) -> int:
    problems = load_sweep(file, overrides(settings))
    points = [tuple(point(text, problem) for text in at) for problem in problems]
    for name in plugins:
        source_of(name)
    specs = [*problems[0].methods, *(MethodSpec(name, {}) for name in plugins)]
    if len(problems) > 1 or any(spec.swept for spec in specs):
        _say(
            f"Sweep: {len(problems) * len(specs)} rows" + f" over {len(problems)} problems" * (len(problems) > 1) + "."
        )
    with _study(new_manifest("run", _command()), place, slug(Path(file).stem), isolated=bool(plugins)) as study:
        tasks = []
        for problem, where in zip(problems, points, strict=True):
            truth = study.add(problem, REFERENCE_SECONDS)
            tasks += [Task(problem, truth, spec.method, spec.options, threads=threads, at=where) for spec in specs]
        records = study.perform(tasks)
    _present(study.store, place.json)
    return int(any(r.status == "failed" or (r.status == "stopped" and "tol" in r.options) for r in records))


def compare(
    files: Sequence[str],
    every: bool,
    budget: float | None,
    seeds: int,
    only: Sequence[str],
    settings: Sequence[str],
    plugins: Sequence[str],
    threads: int,
    place: Place,
) -> None:
    if not (files or every):
        raise ProblemError("There is nothing to compare.", "Name a problem file, or give --all.")
    budget = (1.0 if every else 2.0) if budget is None else budget
    if not 0 < budget < 1e7:
        raise ProblemError(f"--budget cannot be {budget:g}.", "Give a positive number of seconds.")
    sources = [*files, *(bundled().values() if every else ())]
    problems = [problem for source in sources for problem in load_sweep(source, overrides(settings))]
    for name in plugins:
        source_of(name)
    entries = [(problem, contenders(problem, only, plugins)) for problem in problems]
    _say(f"{len(problems)} problem(s), {len(entries[0][1])} contenders, {seeds} seed(s), {budget:g} s for each climb.")
    with _study(new_manifest("compare", _command(), budget), place, "compare", isolated=True) as study:
        race(study, entries, budget, seeds, threads)
    _present(study.store, place.json)


def tables(place: Place) -> None:
    from pdebench.paper.experiments import reproduce

    with _study(new_manifest("tables", _command()), place, "tables", isolated=False) as study:
        reproduce(study)
    _present(study.store, place.json)


def report(folder: Path, as_json: bool) -> None:
    _present(Store(folder), as_json)


def _present(store: Store, as_json: bool) -> None:
    from pdebench.paper.render import paper_report, write_paper
    from pdebench.report.render import compare_report, run_report, write_compare, write_run

    results = Results.read(store)
    if results.missing:
        _say(f"{results.missing} record(s) are missing: repeat the command with --resume to complete the study.")
    build, write = {
        "run": (run_report, write_run),
        "compare": (compare_report, write_compare),
        "tables": (paper_report, write_paper),
    }[results.manifest.kind]
    built = build(results)
    try:
        with Console(stderr=True).status("Drawing figures") if sys.stderr.isatty() else nullcontext():
            write(results, built)  # first, so that a closed pipe loses nothing
    finally:
        if as_json:
            print(json.dumps(built.document, allow_nan=False))
        for table in built.tables if not as_json else ():
            Console().print(table.terminal())
    _say(f"Saved in {store.folder}" + ": open report.html" * (results.manifest.kind == "compare"))

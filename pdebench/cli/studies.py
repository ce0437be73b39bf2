"""The commands that solve and report: run, compare and tables."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from pdebench import limits
from pdebench.bench.contenders import contenders
from pdebench.bench.disputes import settle
from pdebench.bench.entrants import plugin_of, with_settings
from pdebench.bench.executors import runner
from pdebench.bench.findings import is_fit
from pdebench.bench.folders import claim
from pdebench.bench.manifest import Manifest, Rules
from pdebench.bench.names import slug
from pdebench.bench.race import Race
from pdebench.bench.records import Record
from pdebench.bench.study import Study, new_manifest
from pdebench.bench.suites import CONTENDERS, case_files, read_suite
from pdebench.bench.tasks import Task, code_of, solve_key
from pdebench.cli.arguments import overrides, points
from pdebench.cli.presenting import present, say
from pdebench.errors import ProblemError
from pdebench.problem.model import Problem
from pdebench.reading.loaded import MethodSpec
from pdebench.reading.loader import bundled, load_sweep
from pdebench.report.painter import Painter
from pdebench.solving.options import BUILT_IN
from pdebench.solving.resources import available_memory, gigabytes
from pdebench.solving.solve import DEFAULT_TIME_LIMIT

if TYPE_CHECKING:
    from pdebench.cli.exporting import Export

REFERENCE_SECONDS = 6.0  # for `run`: smooth problems need far less, and a user will wait this long for a hard one
_BUDGET, _BUDGET_FOR_ALL = 2.0, 1.0  # seconds: a race then takes about a minute, and that of all problems a few
_BUDGET_FOR_FITTING = 5.0  # a fit or a family takes tens of solves
_SEEDS = 3  # the fewest that have a median
_PROGRESS_TEXT = 44  # characters that fit beside the bar on 80 columns
_INTERRUPTED = 130  # the shell's exit status for Ctrl-C


@dataclass(frozen=True)
class Setup:
    """Where a study runs, and where its results go."""

    out: Path | None
    json: bool = False
    resume: bool = False
    overwrite: bool = False
    jobs: int = 1
    scheduler: str | None = None
    rules: Rules = field(default_factory=Rules)
    compact: bool = False


def _command() -> str:
    return shlex.join(["pdebench", *sys.argv[1:]]).encode(errors="replace").decode()


@contextmanager
def _study(manifest: Manifest, setup: Setup, default: str, isolated: bool) -> Iterator[Study]:
    """The block does the work. The results are then shown and written, while the folder is still locked."""
    if setup.resume and setup.overwrite:
        raise ProblemError("--resume and --overwrite contradict each other.", "Give one of them.")
    columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty(), refresh_per_second=4
    )
    folder, memory = setup.out or Path("results", default), setup.rules.memory
    if memory and not setup.scheduler and (most := available_memory(memory)) < memory:
        say(f"This machine has no {gigabytes(memory)} to give, so a rung may take {gigabytes(most)}.")
    with (
        runner(setup.jobs, setup.scheduler, isolated, say, memory) as where,
        claim(folder, manifest, setup.resume, setup.overwrite) as (store, earlier),
        closing(Painter()) as painter,
    ):
        line = bar.add_task("", total=None)

        def progress(done: int, total: int, text: str) -> None:
            bar.update(line, completed=done, total=total or None, description=text[:_PROGRESS_TEXT])
            if manifest.suite and bar.disable and (not total or done < total):  # a log would be silent for an hour
                say(f"[{done + 1}/{total}] " * bool(total) + text.strip())

        if earlier and earlier is not store:
            say(f"The study in {earlier.folder} is another one, and is kept. This one goes to {store.folder}.")
        study = Study(store, where, earlier, progress)
        if manifest.kind == "run":
            study.prepare = painter.prepare
        try:
            with bar:
                yield study
        except KeyboardInterrupt:
            say(f"Interrupted. Finished records are in {store.folder}: add --resume to do the rest.")
            sys.exit(_INTERRUPTED)
        if study.reused and setup.resume:
            say(f"Reused {study.reused} finished record(s).")
        present(store, setup.json, painter)
        if setup.compact:
            store.compact()


def run(
    file: str,
    settings: Sequence[str],
    at: Sequence[str],
    methods: Sequence[str],
    exported: Sequence[Path],
    exported_at: str | None,
    threads: int,
    setup: Setup,
) -> int:
    plugins, others = with_settings(map(plugin_of, methods), overrides(settings))
    problems = load_sweep(file, others)
    places = [points(at, problem) for problem in problems]
    if read := [path for path in exported if os.path.realpath(path) in map(os.path.realpath, at)]:
        raise ProblemError("--at reads this file, so it is not replaced.", "Export to another.", str(read[0]))
    exports = _exports(exported, exported_at, problems, setup.overwrite)
    specs = [("", spec) for spec in problems[0].methods]  # each with its label
    for plugin in plugins:
        variants = plugin.variants(problems[0], limits.SWEEP_ROWS // len(problems))
        label = "" if plugin.label in BUILT_IN else plugin.label
        specs += [(label, MethodSpec(plugin.method, options, len(variants) > 1)) for options in variants]
    plan = [
        solve_key(problem, spec.method, code_of(spec.method), spec.options, label, threads, where)
        for problem, where in zip(problems, places, strict=True)
        for label, spec in specs
    ]
    if len(problems) > 1 or any(spec.swept for _, spec in specs):
        say(f"Sweep: {len(problems) * len(specs)} rows" + f" over {len(problems)} problems" * (len(problems) > 1) + ".")
    manifest = new_manifest("run", _command(), plan, rules=setup.rules)
    with _study(manifest, setup, slug(Path(file).stem), isolated=bool(plugins)) as study:
        tasks = []
        for problem, where in zip(problems, places, strict=True):
            truth = study.add(problem, REFERENCE_SECONDS)
            study.store.keep_inputs(problem.files)
            for label, spec in specs:
                task = Task(problem, truth, spec.method, spec.options, label, kind=label)
                tasks.append(replace(task, threads=threads, at=where, memory=study.runner.memory))
        records = study.perform(tasks)
        by_problem = [slice(first, first + len(specs)) for first in range(0, len(tasks), len(specs))]
        for rows in by_problem:
            settle(study, tasks[rows.start].problem, tasks[rows.start].truth, records[rows], REFERENCE_SECONDS)
    for export, rows in zip(exports, by_problem, strict=False):
        export.write(tasks[rows], records[rows])
    return int(any(map(_disappoints, records)))


def _exports(files: Sequence[Path], at: str | None, problems: Sequence[Problem], overwrite: bool) -> list["Export"]:
    """One for each problem, if any is asked for."""
    if not files:
        if at:
            raise ProblemError("--export-at has no file to apply to.", "Add --export u.vtu, say.")
        return []
    from pdebench.cli.exporting import Export  # which most runs never load

    numbers = [f"-{n}" * (len(problems) > 1) for n in range(1, len(problems) + 1)]
    return [Export.planned(files, at, problem, n, overwrite) for problem, n in zip(problems, numbers, strict=True)]


def _disappoints(record: Record) -> bool:
    """It failed, or missed a tolerance that the user gave."""
    return record.status == "failed" or (record.status == "stopped" and bool({"tol", "accuracy"} & set(record.options)))


def compare(
    files: Sequence[str],
    every: bool,
    suite_name: str | None,
    budget: float | None,
    seeds: int | None,
    only: Sequence[str],
    settings: Sequence[str],
    methods: Sequence[str],
    threads: int,
    setup: Setup,
) -> None:
    if not (files or every or suite_name):
        raise ProblemError("There is nothing to compare.", "Name a problem file, or give --all or --suite.")
    if every and suite_name:
        raise ProblemError("--all and --suite are races under different rules.", "Give one of them.")
    suite = read_suite(suite_name) if suite_name else None
    plugins, others = with_settings(map(plugin_of, methods), overrides(settings))
    sources = case_files(suite, files) if suite else [*files, *(bundled().values() if every else ())]
    problems = [problem for source in sources for problem in load_sweep(source, others)]
    if suite:
        budget, seeds, only = DEFAULT_TIME_LIMIT if budget is None else budget, seeds or 1, only or CONTENDERS
    elif budget is None:
        is_fitting = any(is_fit(problem) or problem.family for problem in problems)
        budget = _BUDGET_FOR_ALL if every else _BUDGET_FOR_FITTING if is_fitting else _BUDGET
    entries = [(problem, contenders(problem, only, plugins)) for problem in problems]
    race = Race(entries, budget, seeds or _SEEDS, threads, is_suite=bool(suite), is_brisk=every and not seeds)
    manifest = new_manifest("compare", _command(), race.plan, budget, setup.rules)
    manifest.suite = suite
    count = max(len(entered) for _, entered in race.entries)
    say(f"{len(problems)} problem(s), {count} contenders, {race.seeds} seed(s), {budget:g} s for each climb.")
    with _study(manifest, setup, suite.name if suite else "compare", isolated=True) as study:
        race.run(study)


def tables(setup: Setup) -> None:
    from pdebench.paper.experiments import Experiments

    experiments = Experiments()
    with _study(new_manifest("tables", _command(), experiments.plan), setup, "tables", isolated=False) as study:
        experiments.perform(study)

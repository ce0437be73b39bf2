"""`pdebench.compare`: the race from Python, and the object that it returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from html import escape
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from rich.console import Console

from pdebench.bench.contenders import contenders
from pdebench.bench.entrants import Plugin, plugin_of, with_settings
from pdebench.bench.executors import Runner
from pdebench.bench.folders import claim
from pdebench.bench.race import Race
from pdebench.bench.records import Record
from pdebench.bench.rules import read_rules
from pdebench.bench.study import Results, Study, new_manifest
from pdebench.bench.targets import power
from pdebench.errors import ProblemError
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import Source, load
from pdebench.report.canvas import styled
from pdebench.report.comparison import Comparison
from pdebench.report.table import Table
from pdebench.report.verdict_files import compare_report, comparisons_of, write_compare
from pdebench.report.verdict_summary import summary_tables
from pdebench.solving.protocol import Method

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Entrant = str | Method | type[Method]


@dataclass(frozen=True, repr=False)
class Verdict:
    """A race's result. `print` gives its tables as text, and a notebook shows them."""

    comparison: Comparison
    folder: Path | None = None  # where its records and report.html were saved

    @property
    def sentences(self) -> list[str]:
        return self.comparison.sentences

    @property
    def tables(self) -> list[Table]:
        return [*self.comparison.tables(), *summary_tables([self.comparison])]

    @property
    def seconds(self) -> dict[str, dict[float, float | None]]:
        """By contender and target, the median time; None where it was not reached."""
        by_target = {d.target: self.comparison.seconds(d.target) for d in self.comparison.decisions}
        return {
            s.label: {target: found[s.label] for target, found in by_target.items()} for s in self.comparison.entered
        }

    @property
    def errors(self) -> dict[str, float]:
        """By contender, the median error, on the scale of the targets."""
        return {s.label: s.share(s.typical) for s in self.comparison.entered}

    @property
    def runs(self) -> list[Record]:
        return [record for standing in self.comparison.entered for record in standing.samples]

    def plot(self) -> Figure | None:
        """Error against time, or for a family time against queries; None where no error could be measured."""
        with styled():
            return next(iter(self.comparison.figures().values()), None)

    def __repr__(self) -> str:
        wins = [f"{d.winner.label} first at {power(d.target)}" for d in self.comparison.decisions if d.winner]
        result = wins[-1] if wins else "no winner"
        return f"<Verdict on {self.comparison.case.name}: {len(self.comparison.entered)} contenders, {result}>"

    def __str__(self) -> str:
        text = StringIO()
        for table in self.tables:
            Console(file=text, force_jupyter=False).print(table.terminal())
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        return "\n".join(map(_html, self.tables))


def _html(table: Table) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in table.columns)
    body = "".join("<tr>" + "".join(f"<td>{escape(text)}</td>" for text in row) + "</tr>" for row in table.texts)
    notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in table.notes)
    content = f"<h4>{escape(table.title)}</h4><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{notes}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'  # a name with two $ is no formula


def compare(
    problem: LoadedProblem | Source,
    budget: float = 2.0,
    *,
    seeds: int = 3,
    only: str | Sequence[str] = (),
    methods: Entrant | Sequence[Entrant] | Mapping[str, Entrant] = (),
    targets: str | float | Iterable[float] | None = None,
    norm: str = "max",
    memory: str | float | None = None,
    threads: int = 1,
    overrides: Mapping[str, object] | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Verdict:
    """Time the built-in methods and your own `methods` at equal accuracy, in this process.

    The keywords are the flags of `pdebench compare`, and `overrides` is `--set`. Files are kept only in `out`.
    """
    plugins, others = with_settings(_plugins(methods), overrides or {})
    loaded = _with_overrides(problem, others) if isinstance(problem, LoadedProblem) else load(problem, others)
    entered = contenders(loaded, [only] if isinstance(only, str) else only, plugins)
    race, rules = Race([(loaded, entered)], budget, seeds, threads), read_rules(targets, norm, memory)
    manifest = new_manifest("compare", "pdebench.compare()", race.plan, budget, rules)
    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(TemporaryDirectory()))
        store, _ = stack.enter_context(claim(folder, manifest, resume=False, overwrite=False))
        race.run(Study(store, Runner(memory=rules.memory)))
        results = Results.read(store)
        if out:
            write_compare(results, compare_report(results))
    return Verdict(comparisons_of(results)[0], store.folder if out else None)


def _plugins(methods: Entrant | Sequence[Entrant] | Mapping[str, Entrant]) -> list[Plugin]:
    if isinstance(methods, Mapping):
        return [plugin_of(method, label) for label, method in methods.items()]
    return list(
        map(plugin_of, methods if isinstance(methods, Sequence) and not isinstance(methods, str) else [methods])
    )


def _with_overrides(problem: LoadedProblem, overrides: Mapping[str, object]) -> LoadedProblem:
    if late := [key for key in overrides if key.lower().startswith("parameters.")]:
        raise ProblemError(f"'{late[0]}' cannot change in a loaded problem.", "Give it to 'load', or pass the file.")
    return replace(problem, overrides={**problem.overrides, **{key: str(value) for key, value in overrides.items()}})

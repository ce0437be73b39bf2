"""A command's work from plan to records: each is saved as it finishes, and only what is missing is done."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np

from pdebench.bench.executors import Runner
from pdebench.bench.machine import machine, versions
from pdebench.bench.records import Case, Manifest, Record, TruthSummary
from pdebench.bench.store import MANIFEST, Store
from pdebench.bench.tasks import RACE_MEMORY, Task, named_fields, problem_key
from pdebench.bench.truth import Truth, establish, view_lines
from pdebench.reading.loaded import LoadedProblem

Progress = Callable[[int, int, str], None]
"""Takes the tasks done, the tasks known, and a few words."""


def new_manifest(kind: Literal["run", "compare", "tables"], command: str, budget: float | None = None) -> Manifest:
    today = date.today().isoformat()
    return Manifest(kind=kind, command=command, date=today, machine=machine(), versions=versions(), budget=budget)


@dataclass
class Study:
    store: Store
    manifest: Manifest
    runner: Runner
    progress: Progress = lambda done, total, text: None
    reused: int = 0
    _done: int = 0
    _cases: dict[str, Case] = field(default_factory=dict)

    def add(self, problem: LoadedProblem, seconds: float) -> Truth:
        """Enter a problem, and find what it is scored against. A reference gets `seconds`."""
        key = problem_key(problem)
        self.progress(self._done, 0, f"{problem.name}: reference")
        truth = self._stored_truth(key, problem) or self._new_truth(key, problem, seconds)
        if key not in self._cases:
            self._cases[key] = Case(
                key=key,
                name=problem.name,
                coordinates=problem.coordinates,
                unknowns=list(problem.unknowns),
                domain=[(axis.lo, axis.hi) for axis in problem.axes],
                statements=[(e.text, e.latex) for e in problem.equations]
                + [(c.text, c.latex) for c in problem.conditions]
                + [(f"periodic in {axis.name}", "") for axis in problem.axes if axis.periodic],
                parameters=dict(problem.parameters),
                text=problem.text,
                truth=truth.summary,
            )
            self.manifest.cases.append(self._cases[key])
        return truth

    def _new_truth(self, key: str, problem: LoadedProblem, seconds: float) -> Truth:
        truth = establish(problem, seconds, RACE_MEMORY)
        arrays = named_fields(problem, view_lines(problem), truth.view)
        if truth.values is not None:
            arrays |= {"test.points": truth.points, "test.values": truth.values, "test.evenly": np.array(truth.evenly)}
        self.store.save_arrays(f"truth-{key}", arrays)
        return truth

    def _stored_truth(self, key: str, problem: LoadedProblem) -> Truth | None:
        """A resumed study keeps its reference, so that all its records are scored alike."""
        if not (arrays := self.store.arrays(f"truth-{key}")) or "test.values" not in arrays:
            return None
        summaries: list[TruthSummary] = [case.truth for case in self.store.manifest().cases if case.key == key]
        if not summaries:
            return None
        view = np.array([arrays[name] for name in problem.unknowns]) if problem.unknowns[0] in arrays else None
        return Truth(summaries[0], arrays["test.points"], arrays["test.values"], int(arrays["test.evenly"]), view)

    def perform(self, tasks: Sequence[Task]) -> list[Record]:
        """The tasks' records, in order."""
        unique = {task.key: task for task in tasks}
        listed = {key for case in self._cases.values() for key in case.runs}
        for key in (key for key in unique if key not in listed):
            self._cases[problem_key(unique[key].problem)].runs.append(key)
        self.store.save(MANIFEST, self.manifest)
        records = {key: self.store.record(key) for key in unique if self.store.has(key)}
        missing = [task for key, task in unique.items() if key not in records]
        self.reused += len(records)
        total = self._done + len(missing)

        def report(text: str = "") -> None:
            task = missing[min(len(missing) - 1, self._done + len(missing) - total)]
            self.progress(self._done, total, f"{task.problem.name}: {task.label or task.method} {text}")

        if missing:
            report()
        for outcome in self.runner.outcomes(missing, report):
            record = records[outcome.record.key] = outcome.record
            if outcome.arrays:  # before the record, whose presence says that the task is done
                self.store.save_arrays(record.key, outcome.arrays)
            self.store.save(f"records/{record.key}.json", record)
            self._done += 1
            report()
        return [records[task.key] for task in tasks]


@dataclass(frozen=True)
class Results:
    """A study as it was stored, which is all that a report sees."""

    store: Store
    manifest: Manifest
    records: dict[str, list[Record]]  # by case

    @staticmethod
    def read(store: Store) -> Results:
        manifest = store.manifest()
        records = {case.key: [store.record(key) for key in case.runs if store.has(key)] for case in manifest.cases}
        return Results(store, manifest, records)

    @property
    def missing(self) -> int:
        return sum(len(case.runs) - len(self.records[case.key]) for case in self.manifest.cases)

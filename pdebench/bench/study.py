"""A command's work from plan to records: each is saved as it finishes, and only what is missing is done."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal

from pdebench.bench.executors import Runner
from pdebench.bench.machine import digest, machine, versions
from pdebench.bench.manifest import Case, Manifest, Rules, TruthSummary
from pdebench.bench.records import Record
from pdebench.bench.store import Store
from pdebench.bench.tasks import Task, problem_key
from pdebench.bench.truth import Truth, establish, no_truth
from pdebench.bench.views import case_of
from pdebench.reading.loaded import LoadedProblem

Progress = Callable[[int, int, str], None]
"""Takes the tasks done, the tasks known, and a few words."""


def new_manifest(
    kind: Literal["run", "compare", "tables"],
    command: str,
    plan: list[str],
    budget: float | None = None,
    rules: Rules | None = None,
) -> Manifest:
    rules = rules or Rules()
    made: dict[str, Any] = {"date": date.today().isoformat(), "machine": machine(), "versions": versions()}
    plan = [digest(rules.model_dump_json().encode()), *plan]  # under other rules it is another study
    return Manifest(kind=kind, command=command, plan=plan, budget=budget, rules=rules, files=[], **made)


@dataclass
class Study:
    store: Store
    runner: Runner
    earlier: Store | None = None  # whose finished work may be taken over; it may be `store` itself
    progress: Progress = lambda done, total, text: None
    prepare: Callable[[Sequence[Task]], None] = lambda tasks: None  # before tasks that run in this process
    reused: int = 0
    _done: int = 0
    _truths: dict[str, Truth] = field(default_factory=dict)  # by case
    _inherited: set[str] = field(default_factory=set)  # the cases whose truth is that of the earlier study

    def add(self, problem: LoadedProblem, seconds: float) -> Truth:
        """Enter a problem, and find what it is scored against. A reference gets `seconds`."""
        key = problem_key(problem)
        if key in self._truths:
            return self._truths[key]
        self.progress(self._done, 0, f"{problem.name}: reference")
        if truth := self._earlier_truth(problem):
            self._inherited.add(key)
        manifest = self.store.manifest
        self._truths[key] = truth = truth or establish(problem, seconds, manifest.rules, manifest.kind == "compare")
        if _find(self.store, problem) is None:
            manifest.cases.append(case_of(problem, truth.summary))
        case = self._case(problem)
        case.truth = truth.summary
        self.store.save_manifest()  # first, so that it lists every file
        if truth.values is not None:
            self.store.save_arrays(case.truth_key, truth.arrays(problem))
        return truth

    def _case(self, problem: LoadedProblem) -> Case:
        case = _find(self.store, problem)
        assert case, "a problem is added before its tasks"
        return case

    def _earlier_truth(self, problem: LoadedProblem) -> Truth | None:
        """A resumed study keeps its reference, so that all its records are scored alike."""
        if not (self.earlier and (case := _find(self.earlier, problem))):
            return None
        if self.earlier.manifest.rules != self.store.manifest.rules:
            return None
        if case.truth.kind == "none":
            return replace(no_truth(problem, ""), summary=case.truth) if self.earlier is self.store else None
        return Truth.restored(problem, case.truth, self.earlier.arrays(case.truth_key))

    def perform(self, tasks: Sequence[Task]) -> list[Record]:
        """The tasks' records, in order."""
        unique = {task.key: task for task in tasks}
        for case in self.store.manifest.cases:
            planned = [key for key, task in unique.items() if problem_key(task.problem) == case.key]
            case.runs = [key for key in case.runs if key not in unique] + planned
        self.store.save_manifest()
        records = {key: record for key, task in unique.items() if (record := self._finished(task))}
        missing = [task for key, task in unique.items() if key not in records]
        self.reused += len(records)
        total = self._done + len(missing)

        def report(text: str = "") -> None:
            task = missing[min(len(missing) - 1, self._done + len(missing) - total)]
            self.progress(self._done, total, f"{task.problem.name}: {task.label or task.method} {text}")

        if missing:
            report()
        if self.runner.workers is None:
            self.prepare(missing)
        for outcome in self.runner.outcomes(missing, report):
            records[outcome.record.key] = outcome.record
            self.store.save_record(outcome.record, outcome.arrays)
            self._done += 1
            report()
        return [records[task.key] for task in tasks]

    def _finished(self, task: Task) -> Record | None:
        source = self.earlier if problem_key(task.problem) in self._inherited else None
        if self.store.has(task.key):
            source = self.store
        if not (source and source.has(task.key)) or (record := source.record(task.key)).lost:
            return None
        if source is not self.store:
            self.store.save_record(record, source.arrays(task.key))
        return record

    def remark(self, problem: LoadedProblem, text: str) -> None:
        """Say something of the problem's reference."""
        self._case(problem).truth.remark = text
        self.store.save_manifest()

    def withdraw(self, problem: LoadedProblem, cause: str) -> None:
        """Give up the problem's reference, and every figure that was measured against it."""
        case = self._case(problem)
        case.truth = TruthSummary(kind="none", description=cause, withdrawn=True, targets=case.truth.targets)
        self.store.save_manifest()
        for key in filter(self.store.has, case.runs):
            self.store.save_record(_unscored(self.store.record(key)))


def _find(store: Store, problem: LoadedProblem) -> Case | None:
    key = problem_key(problem)
    return next((case for case in store.manifest.cases if case.key == key), None)


def _unscored(record: Record) -> Record:
    blank = record.model_copy(update=dict.fromkeys(["max_error", "relative_l2", "mean_squared_error", "below"]))
    blank.errors, blank.bounded, blank.error_is_bound, blank.l2_is_bound = {}, [], False, False
    blank.rungs = [step.model_copy(update={"max_error": None, "errors": {}}) for step in record.rungs]
    if record.rungs and record.status == "converged":  # in a race, that was the reference's word
        blank.status, blank.message = "stopped", "The climb ended at a reference that was then withdrawn."
    return blank


@dataclass(frozen=True)
class Results:
    """A study as it was stored, which is all that a report sees."""

    store: Store
    manifest: Manifest
    records: dict[str, list[Record]]  # by case

    @staticmethod
    def read(store: Store) -> Results:
        manifest = store.manifest
        records = {case.key: [store.record(key) for key in case.runs if store.has(key)] for case in manifest.cases}
        return Results(store, manifest, records)

    @property
    def missing(self) -> int:
        """The records that `--resume` would make."""
        finished = sum(not record.lost for records in self.records.values() for record in records)
        return sum(len(case.runs) for case in self.manifest.cases) - finished

"""`run --export`: the best row's solution, for other programs."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from math import inf
from pathlib import Path

from pdebench.bench.records import Record
from pdebench.bench.targets import Targets
from pdebench.bench.tasks import Task
from pdebench.cli.arguments import coordinates
from pdebench.cli.presenting import say
from pdebench.errors import ProblemError, located
from pdebench.problem.model import Problem
from pdebench.solving.solve import solve
from pdebench.storing.export import ENDINGS, check_not_input

_SAVED = ".npz"


@dataclass(frozen=True)
class Export:
    """Of one problem."""

    paths: Sequence[Path]
    at: Mapping[str, float]  # the coordinates that are fixed
    overwrite: bool

    @staticmethod
    def planned(files: Sequence[Path], at: str | None, problem: Problem, suffix: str, overwrite: bool) -> "Export":
        """All that can be refused is refused before any solve. `suffix` tells apart the problems of a sweep."""
        for file in files:
            if file.suffix.lower() not in (endings := [*ENDINGS, *[_SAVED] * (not at)]):
                cause = "With --export-at, the" if at else "The"
                raise ProblemError(
                    f"{cause} format cannot be '{file.suffix}'.", f"Take {', '.join(endings)}.", str(file)
                )
        with located(file=f"--export-at {at}"):
            fixed = coordinates(at, problem) if at else {}
        export = Export([file.expanduser().with_stem(file.stem + suffix) for file in files], fixed, overwrite)
        export._check_free(problem)
        return export

    def _check_free(self, problem: Problem) -> None:
        for path in self.paths:
            check_not_input(problem, path)
            if os.path.lexists(path) and not self.overwrite:
                raise ProblemError("This file exists.", "Give another name, or add --overwrite.", str(path))

    def write(self, tasks: Sequence[Task], records: Sequence[Record]) -> None:
        """A row's solution stayed in the process that made it, so the best row is solved again."""
        rows = [i for i, record in enumerate(records) if record.status != "failed"]
        if not rows:
            say(f"No row has a solution, so {self.paths[0]} was not written.")
            return
        best = min(rows, key=lambda i: _flaws(tasks[i], records[i]))
        task = tasks[best]
        say(f"Solving row {best + 1} again, to export it.")
        with redirect_stdout(sys.stderr):  # what a plug-in prints must not mix with JSON
            solution = solve(task.problem, task.method, threads=task.threads, memory=task.memory, **task.options)
        self._check_free(task.problem)  # the study has written its own files since
        for path in self.paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            solution.save(path, **self.at)
            say(f"Wrote {path}.")
        if solution.status != "converged":
            say(f"That solution has not converged. {solution.message}")


def _flaws(task: Task, record: Record) -> tuple[float, float, bool, int]:
    """Least for the best: by true error, by estimated error, by status, and by size."""
    error = Targets(task.truth.summary).share(record.judged_errors) if record.is_scored else inf
    return error, inf if record.estimate is None else record.estimate, record.status != "converged", -(record.size or 0)

"""The experiments of configs/paper, as tasks and as the records that they left."""

from collections.abc import Iterator, Mapping
from typing import Any

from pdebench.bench.executors import runner
from pdebench.bench.manifest import Case
from pdebench.bench.records import Record
from pdebench.bench.study import Results, Study
from pdebench.bench.tasks import Task, solve_key
from pdebench.bench.truth import Truth
from pdebench.errors import ProblemError
from pdebench.reading.document import Entry, read
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import configs, load
from pdebench.reading.methods import read_methods
from pdebench.solving.resources import cores

READINGS = "readings-"
"""Before a table's name, for the runs of readings.yaml."""

_RUNS_PER_JOB = 300  # fewer would not repay the start of a worker
_MOST_JOBS = 4  # each takes 0.3 GB


def config(name: str) -> Entry:
    return read((configs() / "paper" / f"{name}.yaml").read_bytes())[0]


class Experiments:
    """The runs of experiments.yaml and readings.yaml."""

    def __init__(self) -> None:
        file, self._readings = config("experiments"), config("readings")
        self._seeds = int(file.mapping("")["seeds"].text("a number"))
        self._entries = {name: entry.mapping("") for name, entry in file.mapping("")["experiments"].mapping("").items()}
        names = dict.fromkeys(entry["problem"].text("a name") for entry in self._entries.values())
        self._problems = {name: load(configs() / f"{name}.yaml") for name in names}
        asked = file.plain(), self._readings.plain()
        self.plan = [solve_key(problem, "", "", *asked) for problem in self._problems.values()]

    def perform(self, study: Study) -> None:
        """No table gives the times of the other readings, so those share the cores."""
        study.perform(list(self._main_reading(study)))
        others = list(self._other_readings(study))
        with runner(min(cores(), _MOST_JOBS, len(others) // _RUNS_PER_JOB)) as study.runner:
            study.perform(others)

    def _posed(self, study: Study, experiment: str) -> tuple[LoadedProblem, Truth]:
        problem = self._problems[self._entries[experiment]["problem"].text("a name")]
        return problem, study.add(problem, seconds=0)  # each has an exact solution, so none needs time for a reference

    def _main_reading(self, study: Study) -> Iterator[Task]:
        for name, entry in self._entries.items():
            problem, truth = self._posed(study, name)
            rows = entry["rows"].items() if "rows" in entry else []
            for number, specs in enumerate([read_methods(row, {}, problem) for row in rows] or [problem.methods]):
                for spec in specs:
                    for options in _starts(spec.options, self._seeds):
                        drawn = not spec.swept and not options.get("seed")
                        yield Task(problem, truth, spec.method, options, f"{name}.{number}", keep_fields=drawn)

    def _other_readings(self, study: Study) -> Iterator[Task]:
        file = self._readings.mapping("")
        for name, entry in file["tables"].mapping("").items():
            problem, truth = self._posed(study, name)
            added = {method: options.mapping("") for method, options in entry.mapping("").items()}
            for spec in read_methods(file["grid"], added, problem):
                if spec.method in added:
                    yield Task(problem, truth, spec.method, spec.options, f"{READINGS}{name}.0", keep_fields=False)


def _starts(options: Mapping[str, Any], seeds: int) -> Iterator[Mapping[str, Any]]:
    if options.get("optimizer") != "paper":
        yield options
        return
    yield {**options, "start": "stated"}
    yield from ({**options, "start": "random", "seed": seed} for seed in range(seeds))


class Findings:
    """The records by experiment and row."""

    def __init__(self, results: Results) -> None:
        if results.missing or not results.manifest.cases:
            raise ProblemError("The study is not complete.", "Run pdebench tables --resume.", str(results.store.folder))
        self.results = results
        self.published: dict[str, Any] = config("published").plain()
        self._rows: dict[str, dict[str, list[Record]]] = {}
        self._cases: dict[str, Case] = {}
        for case in results.manifest.cases:
            for record in results.records[case.key]:
                name, _, number = record.label.partition(".")
                self._rows.setdefault(name, {}).setdefault(number, []).append(record)
                self._cases[name] = case

    def case(self, experiment: str) -> Case:
        return self._cases[experiment]

    def rows(self, experiment: str) -> list[list[Record]]:
        """Empty for an experiment that was added after the study was made."""
        return list(self._rows.get(experiment, {}).values())

    def runs(self, experiment: str, **options: Any) -> list[Record]:
        """Those with the given options; None stands for an option that was not given."""
        records = (record for row in self.rows(experiment) for record in row)
        return [r for r in records if all(r.options.get(key) == value for key, value in options.items())]

    def trained(self, experiment: str, steps: int) -> list[Record]:
        """The paper's trainer from each random start, with slope 1."""
        return self.runs(experiment, steps=steps, start="random", slope=None)

    def fdm(self, experiment: str) -> Record:
        return next(record for record in self.runs(experiment) if record.method == "fdm")

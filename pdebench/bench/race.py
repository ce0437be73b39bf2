"""`compare`: each contender climbs its ladder under the same budget, in interleaved rounds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pdebench.bench.contenders import Contender
from pdebench.bench.disputes import audited, settle
from pdebench.bench.findings import is_fit
from pdebench.bench.manifest import TARGETS
from pdebench.bench.records import Record
from pdebench.bench.standings import Standing, seconds_to
from pdebench.bench.study import Study
from pdebench.bench.targets import Targets
from pdebench.bench.tasks import Task, code_of, solve_key
from pdebench.bench.truth import Truth
from pdebench.bench.verdicts import contradictions, data_remark
from pdebench.errors import ProblemError
from pdebench.reading.loaded import LoadedProblem

_SHORT = 0.1  # of the budget: such runs are noisy, and cheap to repeat
_EXTRA_SAMPLES = 2  # for those
_REFERENCE_BUDGETS, _LEAST_REFERENCE_SECONDS = 4, 5.0  # a reference must get further than any contender
_SUITE_REFERENCE_BUDGETS = 2  # its budgets are long, and each hard case uses up all that it gets
_FAR = 3  # times the loosest target: seeds seldom differ by more
_LONGEST_BUDGET = 1e7  # seconds, or four months: more must be a slip
_MOST_SEEDS = 100


@dataclass(frozen=True)
class Race:
    entries: Sequence[tuple[LoadedProblem, Sequence[Contender]]]
    budget: float
    seeds: int
    threads: int
    is_suite: bool = False  # then each contender runs to its own end, as it would for a user
    is_brisk: bool = False  # then a contender whose first sample was hopeless gets no other

    def __post_init__(self) -> None:
        if not 0 < self.budget < _LONGEST_BUDGET:
            raise ProblemError(f"The budget cannot be {self.budget:g}.", "Give a positive number of seconds.")
        if self.seeds not in range(1, _MOST_SEEDS + 1):
            raise ProblemError(f"There cannot be {self.seeds} seeds.", f"Give a whole number from 1 to {_MOST_SEEDS}.")

    @property
    def plan(self) -> list[str]:
        return ["suite"] * self.is_suite + [
            solve_key(
                problem, c.method, code_of(c.method, c.solver), c.options, c.label, self.budget, self.threads, seed
            )
            for problem, entered in self.entries
            for c in entered
            for seed in range(self.seeds)
        ]

    def run(self, study: Study) -> None:
        budgets = _SUITE_REFERENCE_BUDGETS if self.is_suite else _REFERENCE_BUDGETS
        reference_seconds = max(_LEAST_REFERENCE_SECONDS, budgets * self.budget)
        heats = []  # the lanes, by problem
        for problem, entered in self.entries:
            truth = study.add(problem, reference_seconds)
            study.store.keep_inputs(problem.files)
            if entered and (not self._has_referee(problem) or Targets(truth.summary).measurable):
                heats.append([_Lane(self._first_task(study, problem, truth, c), []) for c in entered])
        lanes = [lane for heat in heats for lane in heat]
        for sample in range(self.seeds + _EXTRA_SAMPLES):
            lanes = [lane for lane in lanes if not (self.is_brisk and lane.is_hopeless)]
            planned = [(lane, task) for lane in lanes if (task := lane.next_task(sample, sample < self.seeds))]
            for (lane, _), record in zip(planned, study.perform([task for _, task in planned]), strict=True):
                lane.samples.append(record)
        for heat in heats:
            task = heat[0].task
            if task.target is None:  # these were audited as they ran
                settle(study, task.problem, task.truth, [lane.samples[0] for lane in heat], reference_seconds)
            elif task.truth.summary.kind != "exact":
                _hear_objections(study, heat, reference_seconds)

    def _has_referee(self, problem: LoadedProblem) -> bool:
        """A fit runs to its own end: under noise, the rung that is nearest to the truth is so only by luck."""
        return not (self.is_suite or is_fit(problem))

    def _first_task(self, study: Study, problem: LoadedProblem, truth: Truth, c: Contender) -> Task:
        options, targets = {**c.options, "time_limit": self.budget, "seed": 0}, Targets(truth.summary)
        target = targets.measurable[-1] if self._has_referee(problem) else None
        if target is None and targets.values != TARGETS:
            options["accuracy"] = targets.fit_accuracy
        task = Task(problem, truth, c.method, options, c.label, threads=self.threads, kind=c.kind, solver=c.solver)
        return replace(task, target=target, memory=study.runner.memory)


@dataclass(frozen=True)
class _Lane:
    """One contender on one problem."""

    task: Task  # the first
    samples: list[Record]

    @property
    def targets(self) -> Targets:
        return Targets(self.task.truth.summary)

    @property
    def is_hopeless(self) -> bool:
        """Whether its first sample ran out of time: in a fit, or else so far from each target that no seed would do."""
        if not (self.samples and (first := self.samples[0]).out_of_time):
            return False
        return self.task.target is None or self.targets.share(first.judged_errors) > _FAR * self.targets.values[0]

    def next_task(self, sample: int, due: bool) -> Task | None:
        """None if there is no need for one. It goes by the name that the first sample has given itself."""
        if not self.samples:
            return self.task
        if any(record.seconds is None or not record.applies for record in self.samples):  # crashed, hung or skipped
            return None
        first, targets, target = self.samples[0], self.targets, self.task.target
        budget = self.task.options["time_limit"]
        if first.method == "fdm":  # it has no seed, so a repeat only times again what was reached
            reached = [t for t in targets.measurable if seconds_to(first, targets, t) <= budget]
            has_nothing_to_time = not reached if target else first.out_of_time
            if has_nothing_to_time:
                return None
            target = target and reached[-1]
        times = [seconds_to(record, targets, target) if target else record.seconds or 0 for record in self.samples]
        if not due and max(times) > _SHORT * budget:
            return None
        task = replace(self.task, label=first.label, kind=first.kind, keep_fields=False, target=target)
        return replace(task, sample=sample, options={**task.options, "seed": sample})


def _hear_objections(study: Study, heat: Sequence[_Lane], seconds: float) -> None:
    """A contender that settles away from the reference may be the one that is right.

    A race's climbs are not audited, so it solves again, off the clock, with the audit.
    """
    problem, truth = heat[0].task.problem, heat[0].task.truth
    objections = {}
    for lane in heat:
        standing = Standing(lane.samples, lane.targets, lane.samples[0].label)
        if gaps := standing.settled_gaps:
            record = audited(study, lane.task, gaps, seconds)
            if contradictions(record, truth.summary):
                objections[standing.label] = record
    if objections and truth.summary.kind == "data":
        study.remark(problem, data_remark(objections, truth.summary))
    settle(study, problem, truth, list(objections.values()), seconds)

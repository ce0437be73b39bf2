"""`compare`: each contender climbs its ladder under the same budget, in interleaved rounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pdebench.bench.disputes import audited, settle
from pdebench.bench.records import Record
from pdebench.bench.standings import Standing, seconds_to
from pdebench.bench.study import Study
from pdebench.bench.targets import Targets
from pdebench.bench.tasks import Task, code_of, solve_key
from pdebench.bench.truth import Truth
from pdebench.bench.verdicts import contradictions, data_remark
from pdebench.errors import ProblemError, suggest
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import option_overrides
from pdebench.reading.methods import sweep
from pdebench.solving.options import BUILT_IN, validate

_SHORT = 0.1  # of the budget: such runs are noisy, and cheap to repeat
_EXTRA_SAMPLES = 2  # for those
_MOST_VARIANTS = 100  # of one contender: more would fit no table or figure
_REFERENCE_BUDGETS, _LEAST_REFERENCE_SECONDS = 4, 5.0  # a reference must get further than any contender


@dataclass(frozen=True)
class Contender:
    name: str
    label: str
    method: str
    options: Mapping[str, Any]


CONTENDERS = [
    Contender("gauss-seidel", "FDM, Gauss–Seidel", "fdm", {"order": "2", "solver": "gauss-seidel"}),
    Contender("five-point", "FDM, second order", "fdm", {"order": "2"}),
    Contender("high-order", "FDM, high order", "fdm", {}),
    Contender("lm", "network, lm", "ann", {"optimizer": "lm"}),
    Contender("elm", "network, elm", "ann", {"optimizer": "elm"}),
    Contender("pinn", "plain PINN", "ann", {"optimizer": "adam+lbfgs", "constraints": "penalty"}),
]
_RESERVED = {"order", "solver", "omega", "optimizer", "constraints", "tol", "accuracy", "time_limit", "seed"}


def contenders(problem: LoadedProblem, only: Sequence[str], plugins: Sequence[str]) -> list[Contender]:
    """The built-in ones, each with every combination of the overridden options, and then the plug-ins."""
    names = [contender.name for contender in CONTENDERS]
    if unknown := [name for name in only if name not in names]:
        raise ProblemError(f"Unknown contender '{unknown[0]}'.", suggest(unknown[0], names))
    overrides = option_overrides(problem)
    if clash := [key for given in overrides.values() for key in given if key in _RESERVED]:
        raise ProblemError(f"'compare' sets '{clash[0]}' itself.", "Use --only, --budget and --seeds, or 'run'.")
    found = []
    for c in CONTENDERS:
        for extra in sweep(overrides.get(c.method, {}), _MOST_VARIANTS) if c.name in (only or names) else ():
            options = validate(BUILT_IN[c.method], {**c.options, **extra}, problem).given()
            label = ", ".join([c.label, *(f"{key} {value}" for key, value in extra.items())])
            found.append(Contender(c.name, label, c.method, options))
    return found + [Contender(name, name, name, {}) for name in plugins]


Entries = Sequence[tuple[LoadedProblem, Sequence[Contender]]]


def race_plan(entries: Entries, budget: float, seeds: int, threads: int) -> list[str]:
    return [
        solve_key(problem, c.method, code_of(c.method), c.options, c.label, budget, threads, seed)
        for problem, entered in entries
        for c in entered
        for seed in range(seeds)
    ]


@dataclass(frozen=True)
class _Lane:
    """One contender on one problem."""

    problem: LoadedProblem
    truth: Truth
    contender: Contender
    samples: list[Record]

    @property
    def targets(self) -> Targets:
        return Targets(self.truth.summary)


def race(study: Study, entries: Entries, budget: float, seeds: int, threads: int) -> None:
    reference_seconds = max(_LEAST_REFERENCE_SECONDS, _REFERENCE_BUDGETS * budget)
    heats = []  # the lanes, by problem
    for problem, entered in entries:
        truth = study.add(problem, reference_seconds)
        if entered and Targets(truth.summary).measurable:
            heats.append([_Lane(problem, truth, contender, []) for contender in entered])
    for sample in range(seeds + _EXTRA_SAMPLES):
        planned = []
        for lane in (lane for heat in heats for lane in heat):
            if target := _next_target(lane, sample < seeds, budget):
                c = lane.contender
                options = {**c.options, "time_limit": budget, "seed": sample}
                task = Task(lane.problem, lane.truth, c.method, options, c.label, sample, threads)
                planned.append((lane, replace(task, keep_fields=sample == 0, target=target)))
        for (lane, _), record in zip(planned, study.perform([task for _, task in planned]), strict=True):
            lane.samples.append(record)
    for heat in heats:
        if heat[0].truth.summary.kind != "exact":
            _hear_objections(study, heat, reference_seconds)


def _next_target(lane: _Lane, due: bool, budget: float) -> float | None:
    """Where the next sample may stop; None if there is no need for one."""
    earlier, targets = lane.samples, lane.targets
    target: float | None = targets.measurable[-1]
    if not earlier:
        return target
    if any(record.seconds is None or not record.applies for record in earlier):  # crashed, hung or skipped
        return None
    if lane.contender.method == "fdm":  # it has no seed, so a repeat only times again what was reached
        target = min((t for t in targets.measurable if seconds_to(earlier[0], targets, t) <= budget), default=None)
    short = target and all(seconds_to(record, targets, target) <= _SHORT * budget for record in earlier)
    return target if due or short else None


def _hear_objections(study: Study, heat: Sequence[_Lane], seconds: float) -> None:
    """A contender that settles away from the reference may be the one that is right.

    A race's climbs are not audited, so it solves again, off the clock, with the audit.
    """
    problem, truth = heat[0].problem, heat[0].truth
    objections = {}
    for lane in heat:
        c = lane.contender
        if gaps := Standing(lane.samples, lane.targets).settled_gaps:
            record = audited(study, problem, truth, c.method, c.options, gaps, seconds)
            if contradictions(record, truth.summary):
                objections[c.label] = record
    if objections and truth.summary.kind == "data":
        study.remark(problem, data_remark(objections, truth.summary))
    settle(study, problem, truth, list(objections.values()), seconds)

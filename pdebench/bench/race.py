"""`compare`: each contender climbs its ladder under the same budget, in interleaved rounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pdebench.bench.records import Record
from pdebench.bench.study import Study
from pdebench.bench.tasks import Task
from pdebench.bench.verdicts import TARGETS, measurable, seconds_to
from pdebench.errors import ProblemError, suggest
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import option_overrides
from pdebench.reading.methods import sweep
from pdebench.solving.options import BUILT_IN, validate

_SHORT = 0.1  # of the budget: runs this short get two more samples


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
_RESERVED = {"order", "solver", "optimizer", "constraints", "tol", "time_limit", "seed"}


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
        for extra in sweep(overrides.get(c.method, {}), 100) if c.name in (only or names) else ():
            options = validate(BUILT_IN[c.method], {**c.options, **extra}, problem).given()
            label = ", ".join([c.label, *(f"{key} {value}" for key, value in extra.items())])
            found.append(Contender(c.name, label, c.method, options))
    return found + [Contender(name, name, name, {}) for name in plugins]


def race(
    study: Study, entries: Sequence[tuple[LoadedProblem, Sequence[Contender]]], budget: float, seeds: int, threads: int
) -> None:
    lanes = []
    for problem, entered in entries:
        truth = study.add(problem, max(5.0, 4 * budget))
        if targets := measurable(truth.summary):
            lanes += [(problem, truth, contender, targets) for contender in entered]
    samples: list[list[Record]] = [[] for _ in lanes]
    for sample in range(seeds + 2):
        planned = []
        for (problem, truth, contender, targets), earlier in zip(lanes, samples, strict=True):
            size = truth.summary.size or 0.0
            if target := _next_target(contender, earlier, targets, size, sample < seeds, budget):
                options = {**contender.options, "time_limit": budget, "seed": sample}
                task = Task(
                    problem,
                    truth,
                    contender.method,
                    options,
                    contender.label,
                    sample,
                    threads,
                    keep_fields=sample == 0,
                    accuracy=TARGETS[-1],
                    enough=target * size,
                )
                planned.append((earlier, task))
        for (earlier, _), record in zip(planned, study.perform([task for _, task in planned]), strict=True):
            earlier.append(record)
    study.perform([])  # lists the problems that could not be raced


def _next_target(
    contender: Contender, earlier: Sequence[Record], targets: Sequence[float], size: float, due: bool, budget: float
) -> float | None:
    """Where the next sample may stop; None if there is no need for one."""
    if not earlier:
        return targets[-1]
    if any(record.seconds is None or not record.applies for record in earlier):  # crashed, hung or skipped
        return None
    target: float | None = targets[-1]
    if contender.method == "fdm":  # it has no seed, so a repeat only times again what was reached
        target = min((t for t in targets if seconds_to(earlier[0], t * size) <= budget), default=None)
    short = target and all(seconds_to(record, target * size) <= _SHORT * budget for record in earlier)
    return target if due or short else None

"""Watching one climb of a race."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf

from pdebench.bench.records import Step, finite, named
from pdebench.bench.scoring import Tested, as_count, as_number, tested
from pdebench.bench.targets import Targets
from pdebench.bench.truth import Truth
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution

_L2_AIM = 0.1  # of the last target: a method aims at a share of the range, which may exceed the root mean square


@dataclass
class Referee:
    """Scores each rung off the clock, and keeps the best one within the budget."""

    truth: Truth
    unknowns: tuple[str, ...]
    target: float  # the climb ends once its true errors meet this
    budget: float
    query: Callable[[Rung], float] | None = None  # of a family: the seconds that a rung takes to answer one
    steps: list[Step] = field(default_factory=list)
    test: Tested | None = None  # of the best rung
    _best: Rung | None = None
    _least: float = inf
    _has_arrived: bool = False
    _is_late: bool = False

    @property
    def accuracy(self) -> float:
        """What the method is told to aim at, in every sample alike."""
        return self.truth.summary.targets[-1] * (_L2_AIM if self.truth.summary.norm == "l2" else 1)

    def __call__(self, rung: Rung, seconds: float) -> bool:
        """Whether the climb is over."""
        self._is_late = seconds > self.budget
        if self._is_late:
            return True
        truth, targets = self.truth, Targets(self.truth.summary)
        values, _ = test = tested(rung, truth)
        errors = truth.by_unknown(values, truth.summary.norm)
        step = Step(seconds=seconds, size=as_count(rung.size) or 0, spacing=as_number(rung.spacing))
        step.max_error, step.errors = finite(truth.by_unknown(values, "max").max()), named(self.unknowns, errors)
        self.steps.append(step)
        if self.query and any(targets.first_to(self.steps, target) is step for target in targets.values):
            step.query_seconds = self.query(rung)
        if self._best is None or targets.share(errors) < self._least:
            self._best, self.test, self._least = rung, test, targets.share(errors)
        self._has_arrived = targets.meets(errors, self.target)
        return self._has_arrived

    def ruling(self, solution: Solution) -> Solution:
        """The climb's end as the race sees it."""
        solution = replace(solution, rung=self._best)
        if self._has_arrived:
            return replace(solution, status="converged", message="The last target was reached.")
        if self._is_late:
            return replace(solution, message="The last rung ended after the budget.", out_of_time=True)
        return solution

"""How one contender fared on one problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isclose
from statistics import median

import numpy as np

from pdebench.bench.records import TARGETS, Case, Record, Step
from pdebench.bench.targets import MARGIN, Targets
from pdebench.solving.goal import ROUND_OFF

_FAMILIES = {"fdm": "finite differences", "ann": "the network"}

_ORDER_RUNGS = 3  # the last ones: earlier grids are too coarse to show the order
_SETTLED = 0.1  # an error that changes by less than this share from one size to the next has stopped falling
_IDENTICAL = 1e-5  # by less than this, and the rungs have converged beyond doubt, though to something else


def seconds_to(record: Record, targets: Targets, target: float) -> float:
    return next((step.seconds for step in record.rungs if targets.meets(step.judged_errors, target)), inf)


@dataclass(frozen=True)
class Timing:
    """Over the samples; one that missed the target counts as infinite."""

    median: float
    least: float
    most: float


@dataclass(frozen=True)
class Standing:
    samples: Sequence[Record]
    targets: Targets

    @property
    def first(self) -> Record:
        return self.samples[0]

    @property
    def family(self) -> str:
        return _FAMILIES.get(self.first.method, self.first.method)

    def timing(self, target: float) -> Timing:
        times = [seconds_to(record, self.targets, target) for record in self.samples]
        return Timing(median(times), min(times), max(times))

    def share(self, scored: Record | Step) -> float:
        return self.targets.share(scored.judged_errors)

    @property
    def best(self) -> Record | None:
        return min((record for record in self.samples if record.is_scored), key=self.share, default=None)

    @property
    def order(self) -> float | None:
        """The slope of error against mesh width."""
        pairs = [(step.spacing, self.share(step)) for step in self.first.rungs if step.spacing and step.spacing > 0]
        pairs = [(h, error) for h, error in pairs if error < inf][-_ORDER_RUNGS:]
        if len({h for h, _ in pairs}) < 2 or min(error for _, error in pairs) < ROUND_OFF:
            return None
        log_h, log_error = np.log(pairs).T
        return float(np.polyfit(log_h, log_error, 1)[0])

    @property
    def _last_two_sizes(self) -> list[Step]:
        steps = list({step.size: step for step in self.first.rungs}.values())[-2:]
        return steps if len(steps) == 2 and all(step.is_scored for step in steps) else []

    @property
    def settled_gaps(self) -> dict[str, float]:
        """The errors, by unknown, that have stopped falling well short of the last target."""
        if not (steps := self._last_two_sizes):
            return {}
        allowed = self.targets.allowed(self.targets.measurable[-1])
        rows = zip(steps[1].errors, steps[0].judged_errors, steps[1].judged_errors, allowed, strict=True)
        return {name: b for name, a, b, tol in rows if b > MARGIN * tol and isclose(a, b, rel_tol=_SETTLED)}

    @property
    def fault(self) -> str | None:
        """Why a row has no times, if the cause is not the budget."""
        if not self.first.applies:
            return f"skipped: {self.first.message}"
        if broken := [record for record in self.samples if record.status == "failed" and not record.out_of_time]:
            return f"failed: {broken[0].message}"
        if not self.targets.measurable:
            return None
        scale, against_data = self.targets.scale_name, self.targets.truth.kind == "data"
        shares = [self.share(step) for step in self.first.rungs]
        is_plugin = self.first.method not in _FAMILIES
        data_in_doubt = against_data and self.targets.truth.remark
        if is_plugin and not data_in_doubt and shares and min(shares) > max(TARGETS[0], shares[0] / 2):
            return f"wrong: its error stays at {min(shares):.2g} of {scale} and does not fall with work."
        last = [self.share(step) for step in self._last_two_sizes]
        if not (last and last[1] > TARGETS[0] and isclose(*last, rel_tol=_IDENTICAL)):
            return None
        if against_data:
            return f"differs: it converged {last[1]:.2g} of {scale} away from the data."
        return (
            f"differs: it converged to another solution, {last[1]:.2g} of {scale} away. "
            "A nonlinear problem can have several: pick one with 'guess'."
        )


def standings(case: Case, records: Sequence[Record]) -> list[Standing]:
    labels = dict.fromkeys(record.label for record in records)
    return [Standing([r for r in records if r.label == label], Targets(case.truth)) for label in labels]

"""How one contender fared on one problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import inf, isclose
from statistics import median
from typing import Literal

import numpy as np

from pdebench.bench.kinds import kind_of
from pdebench.bench.manifest import TARGETS, Case
from pdebench.bench.records import Record, Step
from pdebench.bench.targets import MARGIN, Targets
from pdebench.solving.goal import ROUND_OFF
from pdebench.solving.options import BUILT_IN

_ORDER_RUNGS = 3  # the last ones: earlier grids are too coarse to show the order
_SETTLED = 0.1  # an error that changes by less than this share from one size to the next has stopped falling
_IDENTICAL = 1e-5  # by less than this, and the rungs have converged beyond doubt, though to something else

Ending = Literal["target", "budget", "memory", "stall", "failure", "skipped"]


def seconds_to(record: Record, targets: Targets, target: float) -> float:
    return step.seconds if (step := targets.first_to(record.rungs, target)) else inf


@dataclass(frozen=True)
class Timing:
    """Over the samples; one that missed the target counts as infinite."""

    median: float
    least: float
    most: float


@dataclass(frozen=True, eq=False)
class Standing:
    samples: Sequence[Record]
    targets: Targets
    label: str  # no other standing of the problem has it

    @property
    def first(self) -> Record:
        return self.samples[0]

    @property
    def kind(self) -> str:
        return self.first.kind or kind_of(self.first)  # earlier studies hold none

    @property
    def is_plugin(self) -> bool:
        return self.first.method not in BUILT_IN

    def timing(self, target: float) -> Timing:
        times = [seconds_to(record, self.targets, target) for record in self.samples]
        return Timing(median(times), min(times), max(times))

    def share(self, scored: Record | Step) -> float:
        return self.targets.share(scored.judged_errors)

    @property
    def typical(self) -> Record:
        """The sample of median error; of two in the middle, the worse. Finite differences have no seed."""
        if self.first.method == "fdm":
            return self.first
        return sorted(self.samples, key=self.share)[len(self.samples) // 2]

    @property
    def curve(self) -> list[tuple[float, float]]:
        """For each error that the typical sample falls to: the median time that the samples take to it, and that error.

        A sample that was ended at its target says nothing about smaller errors.
        """
        climbs = [
            ([(step.seconds, self.share(step)) for step in r.rungs], r.status == "converged") for r in self.samples
        ]
        points = []
        for level in dict.fromkeys(accumulate(map(self.share, self.typical.rungs), min)):
            times = [(next((t for t, error in steps if error <= level), inf), ended) for steps, ended in climbs]
            points.append((median(t for t, ended in times if t < inf or not ended), level))
        return [point for point in points if max(point) < inf]

    @property
    def ending(self) -> Ending:
        """What ended the typical climb."""
        record = self.typical
        if record.out_of_time or record.out_of_memory:
            return "budget" if record.out_of_time else "memory"
        if record.status == "failed":
            return "failure" if record.applies else "skipped"
        return "target" if record.status == "converged" else "stall"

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
        """Why a row has no times, if the cause is not the budget or the memory."""
        if not self.first.applies:
            return f"skipped: {self.first.message}"
        if broken := [r for r in self.samples if r.status == "failed" and not (r.out_of_time or r.out_of_memory)]:
            return f"failed: {broken[0].message}"
        if not self.targets.measurable:
            return None
        scale, against_data = self.targets.scale_name, self.targets.truth.kind == "data"
        shares = [self.share(step) for step in self.first.rungs]
        far = max(self.targets.values[0], TARGETS[0])
        data_in_doubt = against_data and self.targets.truth.remark
        if self.is_plugin and not data_in_doubt and len(shares) > 1 and min(shares) > max(far, shares[0] / 2):
            return f"wrong: its error stays at {min(shares):.2g} of {scale} and does not fall with work."
        last = [self.share(step) for step in self._last_two_sizes]
        if not (last and last[1] > far and isclose(*last, rel_tol=_IDENTICAL)):
            return None
        if against_data:
            return f"differs: it converged {last[1]:.2g} of {scale} away from the data."
        return (
            f"differs: it converged to another solution, {last[1]:.2g} of {scale} away. "
            "A nonlinear problem can have several: pick one with 'guess'."
        )


def standings(case: Case, records: Sequence[Record], kind: type[Standing] = Standing) -> list[Standing]:
    """Two plug-ins may give themselves one label: then the later is told apart by its class."""
    samples: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        samples.setdefault((record.label, record.method), []).append(record)
    field: dict[str, Standing] = {}
    for (label, method), own in samples.items():
        unique = f"{label} ({method})" if label in field else label
        field[unique] = kind(own, Targets(case.truth), unique)
    return list(field.values())

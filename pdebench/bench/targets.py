"""What an error must be to meet a race's target. Each unknown is judged against its own range."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdebench.bench.manifest import TARGETS, TruthSummary
from pdebench.bench.records import Step
from pdebench.solving.goal import DEFAULT_ACCURACY
from pdebench.symbolic.program import Array

MARGIN = 3
"""Error estimates are good to about this factor, so only a gap this many times as large is taken as real."""

_NORM_NAMES = {"max": "maximum", "mean": "mean", "l2": "L2"}


def power(target: float) -> str:
    """1e-3, or 2.5e-3."""
    return np.format_float_scientific(target, trim="-", exp_digits=1)


@dataclass(frozen=True)
class Targets:
    """For one problem. Errors come as one for each unknown; in format 1, as one for all, judged against max|u|."""

    truth: TruthSummary

    @property
    def values(self) -> tuple[float, ...]:
        """Loosest first."""
        return self.truth.targets

    @property
    def fit_accuracy(self) -> float:
        """What a race asks of a fit: the tightest target that was given, or else the default of `solve`."""
        return DEFAULT_ACCURACY if self.values == TARGETS else self.values[-1]

    @property
    def norm_name(self) -> str:
        return _NORM_NAMES[self.truth.norm]

    @property
    def scale_name(self) -> str:
        if self.truth.norm == "l2":
            return "the L2 norm"
        return "the range" if self.truth.by_unknown else "max|u|"

    @property
    def own_errors(self) -> Array:
        """The reference's."""
        return np.array(list(self.truth.errors.values()) or [self.truth.error])

    @property
    def scales(self) -> Array:
        """The ranges, or in L2 the root mean squares; for a constant unknown, what stands in for one."""
        return self.allowed(self.values[0]) / self.values[0]

    def allowed(self, target: float) -> Array:
        """The absolute errors that meet the target."""
        if self.truth.tolerances:
            return np.array(list(self.truth.tolerances[target].values()))
        return np.array([target * (self.truth.size or 0.0)])

    def meets(self, errors: Sequence[float] | Array, target: float) -> bool:
        return bool(np.all(np.asarray(errors) <= self.allowed(target)))

    def first_to(self, steps: Sequence[Step], target: float) -> Step | None:
        return next((step for step in steps if self.meets(step.judged_errors, target)), None)

    @property
    def measurable(self) -> list[float]:
        """The targets that lie well above the reference's own error."""
        return [t for t in self.values if self.allowed(t).any() and self.meets(MARGIN * self.own_errors, t)]

    def shares(self, errors: Sequence[float] | Array) -> Array:
        """Errors over ranges. Where round-off sets the tolerance, an error that meets a target counts as no more."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            shares = np.asarray(errors) / self.scales
        for target in self.values:
            shares = np.where(np.asarray(errors) <= self.allowed(target), np.fmin(shares, target), shares)
        return np.where(np.asarray(errors) == 0, 0.0, shares)

    def share(self, errors: Sequence[float] | Array) -> float:
        """That of the worst unknown."""
        return float(self.shares(errors).max())

    @property
    def lift(self) -> list[float] | None:
        """The errors of the trial function with no network; None where they are unknown or infinite."""
        errors = list(self.truth.lift_errors.values()) or [self.truth.lift_error]
        known = [error for error in errors if error is not None]
        return known if len(known) == len(errors) else None

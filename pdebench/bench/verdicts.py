"""From records to who wins, at what accuracy, and by how much."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf
from statistics import median

import numpy as np

from pdebench.bench.records import Case, Record, TruthSummary

TARGETS = (1e-3, 1e-6, 1e-9)
"""Maximum errors, as shares of max|u|."""

_FAMILIES = {"fdm": "finite differences", "ann": "the network"}


def power(target: float) -> str:
    return f"{target:.0e}".replace("e-0", "e-")


def measurable(summary: TruthSummary) -> list[float]:
    """The targets that lie well above the reference's own error."""
    return [t for t in TARGETS if summary.size and t * summary.size >= 3 * summary.error]


def seconds_to(record: Record, error: float) -> float:
    return next((s.seconds for s in record.rungs if s.max_error is not None and s.max_error <= error), inf)


@dataclass(frozen=True)
class Timing:
    """Over the samples; one that missed the target counts as infinite."""

    median: float
    least: float
    most: float


@dataclass(frozen=True)
class Standing:
    """One contender on one problem."""

    samples: Sequence[Record]
    size: float

    @property
    def first(self) -> Record:
        return self.samples[0]

    @property
    def family(self) -> str:
        return _FAMILIES.get(self.first.method, self.first.method)

    def timing(self, target: float) -> Timing:
        times = [seconds_to(record, target * self.size) for record in self.samples]
        return Timing(median(times), min(times), max(times))

    @property
    def best(self) -> Record | None:
        scored = [record for record in self.samples if record.max_error is not None]
        return min(scored, key=lambda record: record.max_error or 0.0, default=None)

    @property
    def order(self) -> float | None:
        """The slope of error against mesh width over the last three rungs."""
        pairs = [(s.spacing, s.max_error) for s in self.first.rungs if s.spacing and s.max_error][-3:]
        if len({h for h, _ in pairs}) < 2 or pairs[-1][1] < 1e-13 * self.size:
            return None
        log_h, log_error = np.log(pairs).T
        return float(np.polyfit(log_h, log_error, 1)[0])

    @property
    def fault(self) -> str | None:
        """Why a row has no times, if the cause is not the budget."""
        if not self.first.applies:
            return f"skipped: {self.first.message}"
        if broken := [record for record in self.samples if record.status == "failed" and not record.out_of_time]:
            return f"failed: {broken[0].message}"
        errors = [s.max_error or inf for s in self.first.rungs]
        is_plugin = self.first.method not in _FAMILIES
        if is_plugin and errors and min(errors) > max(TARGETS[0] * self.size, errors[0] / 2):
            return f"wrong: its error stays at {min(errors) / self.size:.2g} of max|u| and does not fall with work."
        by_size = list({s.size: s.max_error or inf for s in self.first.rungs}.values())[-2:]
        if len(by_size) == 2 and TARGETS[0] * self.size < by_size[1] < inf and abs(by_size[0] / by_size[1] - 1) < 1e-5:
            return (
                f"differs: it converged to another solution, {by_size[1] / self.size:.2g} of max|u| away. "
                "A nonlinear problem can have several: pick one with 'guess'."
            )
        return None


def standings(case: Case, records: Sequence[Record]) -> list[Standing]:
    labels = dict.fromkeys(record.label for record in records)
    return [Standing([r for r in records if r.label == label], case.truth.size or 0.0) for label in labels]


@dataclass(frozen=True)
class Decision:
    """The result at one target. `rival` is the best contender of another family than the leader's."""

    target: float
    outcome: str  # won, budget, tie, lift, unreached or unmeasured
    leader: Standing | None = None
    rival: Standing | None = None
    ratio: tuple[float, float, float] | None = None  # of the medians, and its least and greatest

    @property
    def winner(self) -> str | None:
        return self.leader.family if self.leader and self.outcome in ("won", "budget") else None


def decide(case: Case, field: Sequence[Standing], target: float, budget: float) -> Decision:
    summary = case.truth
    if target not in measurable(summary):
        return Decision(target, "unmeasured")
    if summary.lift_error is not None and summary.lift_error <= target * (summary.size or 0):
        return Decision(target, "lift")
    ranked = sorted(field, key=lambda standing: standing.timing(target).median)
    if not ranked or ranked[0].timing(target).median == inf:
        return Decision(target, "unreached")
    leader, lead = ranked[0], ranked[0].timing(target)
    others = [s for s in ranked if s.family != leader.family]
    if not others:
        return Decision(target, "won", leader)
    rival, chase = others[0], others[0].timing(target)
    overlap = min(min(s.timing(target).least for s in others), budget) <= lead.most
    if chase.median == inf:
        cut_off = any(record.out_of_time for s in others for record in s.samples)
        outcome = "tie" if overlap else "budget" if cut_off else "won"
        return Decision(target, outcome, leader, rival, (budget / lead.median, budget / lead.most, inf))
    ratio = chase.median / lead.median, chase.least / lead.most, chase.most / lead.least
    return Decision(target, "tie" if overlap else "won", leader, rival, ratio)


def times(ratio: float) -> str:
    if ratio >= 1e6:
        return "∞" if ratio == inf else f"{ratio:.0e}x".replace("e+0", "e").replace("e+", "e")
    return f"{ratio:.1f}x" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}x"


def sentence(case: Case, decisions: Sequence[Decision], budget: float) -> str:
    """About the tightest target that anyone reached."""
    if not measurable(case.truth):
        cause = case.truth.description if case.truth.kind == "none" else "The reference is too coarse, or zero."
        return f"No verdict. {cause}"
    d = next((d for d in decisions[::-1] if d.leader or d.outcome == "lift"), None)
    if d is None:
        return f"No verdict: no contender reached {power(TARGETS[0])} in {budget:g} s. A larger --budget may decide it."
    at = f"At {power(d.target)} of max|u|"
    if d.leader is None:
        return f"{at}, the lift alone is enough, so there is no winner."
    leader = f"{d.leader.family} ({d.leader.first.label})".replace(f" ({d.leader.family})", "")
    if d.rival is None or d.ratio is None:
        return f"{at}, {leader} came first, with no other kind of method in the race."
    if d.outcome == "tie":
        return f"{at}, it is too close to call between {d.leader.first.label} and {d.rival.first.label}."
    if d.outcome == "budget":
        return (
            f"{at}, {leader} won by more than {times(d.ratio[0])}: no other kind of method got there in "
            f"{budget:g} s, so the budget decided this verdict."
        )
    if d.rival.timing(d.target).median == inf:
        return f"{at}, {leader} won: every other kind of method stalled or failed before it."
    spread = f"{times(d.ratio[1])} to {times(d.ratio[2])}"
    return f"{at}, {leader} won by {times(d.ratio[0])} ({spread}) over {d.rival.first.label}."


def disagreements(case: Case, records: Sequence[Record]) -> list[str]:
    """Solves that each claim their tolerance, and yet differ from the truth or from each other."""
    claims = [(i, r, r.tol) for i, r in enumerate(records, 1) if r.status == "converged" and r.tol is not None]
    found = []
    for (i, a, tol_a), (j, b, tol_b) in combinations(claims[:50], 2):
        gap = np.abs(np.array(a.probe, float) - np.array(b.probe, float)).max(initial=0)
        if gap > 3 * (tol_a + tol_b) and a.method != b.method:
            found.append(
                f"Rows {i} and {j} converged to different solutions, {gap:.2g} apart. "
                "A nonlinear problem can have several: pick one with 'guess'."
            )
            break
    for i, record, tol in claims:
        if record.max_error and record.max_error > 3 * (tol + case.truth.error):
            found.append(f"Row {i} converged, but {record.max_error:.2g} away from {case.truth.description}.")
    return found

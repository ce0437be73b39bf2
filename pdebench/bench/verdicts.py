"""From records to who wins, at what accuracy, and by how much."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf

import numpy as np

from pdebench.bench.records import TARGETS, Case, Record, TruthSummary
from pdebench.bench.standings import Standing
from pdebench.bench.targets import MARGIN, Targets, power
from pdebench.symbolic.program import Array

_MOST_PAIRED = 50  # rows that are compared with each other, since the work grows with the square


@dataclass(frozen=True)
class Decision:
    """The result at one target. `rival` is the best contender of another family than the leader's."""

    target: float
    outcome: str  # won, budget, tie, lift, lost, unreached or unmeasured
    leader: Standing | None = None
    rival: Standing | None = None
    ratio: tuple[float, float, float] | None = None  # of the medians, and its least and greatest

    @property
    def winner(self) -> str | None:
        return self.leader.family if self.leader and self.outcome in ("won", "budget") else None


def decide(case: Case, field: Sequence[Standing], target: float, budget: float) -> Decision:
    targets = Targets(case.truth)
    if target not in targets.measurable:
        return Decision(target, "unmeasured")
    if targets.lift is not None and targets.meets(targets.lift, target):
        return Decision(target, "lift")
    if any(record.lost for standing in field for record in standing.samples):
        return Decision(target, "lost")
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
    """A ratio to two digits."""
    if ratio >= 1e6:
        return "∞" if ratio == inf else f"{ratio:.0e}x".replace("e+0", "e").replace("e+", "e")
    return f"{ratio:.1f}x" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}x"


def sentence(case: Case, decisions: Sequence[Decision], budget: float) -> str:
    """About the tightest target that anyone reached."""
    targets = Targets(case.truth)
    if not targets.measurable:
        cause = case.truth.description if case.truth.kind == "none" else "The reference is too coarse, or zero."
        remedy = " A larger --budget also gives the reference more time." * (case.truth.kind == "refinement")
        return f"No verdict. {cause}{remedy}"
    if any(d.outcome == "lost" for d in decisions):
        return "No verdict: a contender's task was lost. Repeat the command with --resume."
    d = next((d for d in decisions[::-1] if d.leader or d.outcome == "lift"), None)
    if d is None and case.truth.kind == "data" and case.truth.remark:
        return "No verdict: the data contradict audited solutions."
    if d is None:
        return f"No verdict: no contender reached {power(TARGETS[0])} in {budget:g} s. A larger --budget may decide it."
    at = f"At {power(d.target)} of {targets.scale_name}"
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


def _tolerances(record: Record) -> Array | None:
    """What a converged row claims, by unknown; in format 1, for all at once."""
    if record.status != "converged" or record.tol is None:
        return None
    return np.array(list(record.tols.values()) or [record.tol], float)


def contradictions(record: Record, truth: TruthSummary) -> dict[str, float]:
    """The errors, by unknown, that neither the row's tolerance nor the reference's own error explains."""
    if (tolerances := _tolerances(record)) is None or not record.is_scored:
        return {}
    explained = MARGIN * (tolerances + Targets(truth).own_errors)
    rows = zip(list(record.errors) or [""], record.judged_errors, explained, strict=True)
    return {name: error for name, error, bound in rows if error > bound}


def data_remark(rows: Mapping[str, Record], truth: TruthSummary) -> str:
    gap = max(error for row in rows.values() for error in contradictions(row, truth).values())
    return (
        f"The data contradict what passed the audit ({'; '.join(rows)}) by up to {gap:.2g}, so the errors shown may be "
        "the data's own. Check their units, columns and accuracy, and that they belong to this problem."
    )


def disagreements(case: Case, records: Sequence[Record]) -> list[str]:
    """Solves that each claim their tolerance, and yet differ from the truth or from each other."""
    found = _between_rows(records)[:1]
    apart = {i: row for i, row in enumerate(records, 1) if contradictions(row, case.truth)}
    if apart and case.truth.kind == "data" and case.truth.by_unknown:  # the rows of format 1 had no audit
        return [*found, data_remark({f"row {i}": row for i, row in apart.items()}, case.truth)]
    for i, row in apart.items():
        name, gap = max(contradictions(row, case.truth).items(), key=lambda pair: pair[1])
        which = f" in {name}" if name and len(case.unknowns) > 1 else ""
        found.append(f"Row {i} converged, but {gap:.2g} away from {case.truth.description}{which}.")
    return found


def _between_rows(records: Sequence[Record]) -> list[str]:
    """By their probes, which are too few to give a mean error."""
    claims = [
        (i, r, tols) for i, r in enumerate(records, 1) if (tols := _tolerances(r)) is not None and r.norm == "max"
    ]
    found = []
    for (i, a, tols_a), (j, b, tols_b) in combinations(claims[:_MOST_PAIRED], 2):
        gaps = np.abs(np.array(a.probe, float) - np.array(b.probe, float)).reshape(-1, len(tols_a))
        unexplained = gaps[gaps > MARGIN * (tols_a + tols_b)]
        if unexplained.size and a.method != b.method:
            found.append(
                f"Rows {i} and {j} converged to different solutions, {unexplained.max():.2g} apart. "
                "A nonlinear problem can have several: pick one with 'guess'."
            )
    return found

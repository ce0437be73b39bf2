"""From records to who wins, at what accuracy, and by how much."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import inf
from typing import Literal

import numpy as np

from pdebench.bench.kinds import KINDS, NETWORKS
from pdebench.bench.manifest import Case, TruthSummary
from pdebench.bench.records import Record
from pdebench.bench.standings import Standing
from pdebench.bench.targets import MARGIN, Targets
from pdebench.symbolic.program import Array

_MOST_PAIRED = 50  # rows that are compared with each other, since the work grows with the square

Outcome = Literal[
    "won", "closer", "alone", "budget", "memory", "tie", "lift", "lost", "unreached", "unmeasured", "unopposed"
]
"""A side has `won` by a ratio, or arrived `alone`; `budget` or `memory` where one of those stopped the others.

A fit may also come `closer` to the truth.
"""


@dataclass(frozen=True)
class Decision:
    """The result at one target. `rival` is the best contender of another side than the leader's."""

    target: float
    outcome: Outcome
    leader: Standing | None = None
    rival: Standing | None = None
    ratio: tuple[float, float, float] | None = None  # of the medians, and its least and greatest

    @property
    def winner(self) -> Standing | None:
        return None if self.outcome == "tie" else self.leader


def decide(case: Case, sides: Sequence[Sequence[Standing]], target: float, budget: float) -> Decision:
    targets = Targets(case.truth)
    sides = [entered for side in sides if (entered := [s for s in side if s.first.applies])]
    field = [standing for side in sides for standing in side]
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
    (allies,) = (side for side in sides if leader in side)
    others = [standing for standing in ranked if standing not in allies]
    if not others:
        return Decision(target, "unopposed", leader)
    rival, chase = others[0], others[0].timing(target)
    if min(min(s.timing(target).least for s in others), budget) <= lead.most:
        return Decision(target, "tie", leader, rival)
    if chase.median < inf:
        return by_time(target, leader, rival)
    if any(record.out_of_memory for s in others for record in s.samples):
        return Decision(target, "memory", leader, rival)
    if any(record.out_of_time for s in others for record in s.samples):
        return Decision(target, "budget", leader, rival, (budget / lead.median, budget / lead.most, inf))
    return Decision(target, "alone", leader, rival)


def by_time(target: float, leader: Standing, rival: Standing) -> Decision:
    """Between two that both got there."""
    lead, chase = leader.timing(target), rival.timing(target)
    if chase.least <= lead.most:
        return Decision(target, "tie", leader, rival)
    ratio = chase.median / lead.median, chase.least / lead.most, chase.most / lead.least
    return Decision(target, "won", leader, rival, ratio)


def pairings(field: Sequence[Standing]) -> list[tuple[str, str]]:
    """The kinds that are set against each other: stencils against networks first, and each plug-in against each."""
    kinds = dict.fromkeys(standing.kind for standing in field)
    own, plugins = [kind for kind in KINDS if kind in kinds], [kind for kind in kinds if kind not in KINDS]
    pairs = sorted(combinations(own, 2), key=lambda pair: NETWORKS not in pair)
    return [*pairs, *(product(plugins, own) if own else combinations(plugins, 2))]


def times(ratio: float) -> str:
    """A ratio to two digits."""
    if ratio >= 1e6:
        return "∞" if ratio == inf else f"{ratio:.0e}x".replace("e+0", "e").replace("e+", "e")
    return f"{ratio:.1f}x" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}x"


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
    if case.readings:  # the noise in those moves a fit by far more than its tolerance
        return []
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

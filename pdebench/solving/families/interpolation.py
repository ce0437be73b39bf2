"""Rungs for a family: one method's members at more and more values of the parameters, and polynomials between."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

import numpy as np

from pdebench.errors import Unsupported
from pdebench.problem.posing import Posing
from pdebench.solving.families.audit import judged_values
from pdebench.solving.families.members import Member, Members, SlowMember
from pdebench.solving.families.reduced import Apart, Basis, Reduced, in_terms_of, polynomials, skeleton
from pdebench.solving.families.sampling import Sampling
from pdebench.solving.goal import DEFAULT_ACCURACY, Goal, OutOfTime
from pdebench.solving.options import Options
from pdebench.solving.probes import probe_points
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

Joining = Callable[[Sequence[Member], Array, Array], Basis | None]
"""From members, the probes and the error allowed in each unknown, to one form for them all; None if there is none."""

_PROBES = 400  # for each of a member's axes: many more than a basis has members
_PROBED_MEMBERS = 4  # inside the range, beside its two extreme corners, whose narrow features get probes
_FALL, _GROWTH = 4, 1.1  # of the largest surplus, and of the number of members, from rung to rung at least
_ABOVE_NOISE = 2  # times the members' errors: smaller surpluses may be those errors
_DROPPED = 1 / 100  # of the largest surplus: the root mean square of what the basis may leave out
_JOINED = 1 / 10  # of that surplus or of the tolerance: the largest error that one form for all members may add
_COMPARED = 64  # values inside each piece at which rungs are compared, beside its corners
_GAIN = 2.0  # a fall of 4 leaves a third of the difference
_SETTLED = 1e-3  # of the tolerance: no more members are solved below this surplus
_AUDIT_SECONDS = 1.5  # times a member's, that are kept back for each one of the audit
_MOST_KEPT_BACK = 0.3  # of the time limit
_BROKEN = "The solution is not continuous in its parameters."


class Interpolation:
    def __init__(self, posing: Posing, method: str, options: Options, goal: Goal, join: Joining | None) -> None:
        self.family, self.goal, self.join = posing.family, goal, join
        if isinstance(options.points, dict) and {axis.name for axis in self.family.axes} & set(options.points):
            raise Unsupported(
                "The values of a family's parameters are chosen by the method. Leave them out of 'points'."
            )
        self.members = Members(posing, method, options, goal, _probes(posing))
        self.members.before_each = self._check_time
        # At a fixed size the members are what they are, and it is they that are interpolated.
        aim = goal if goal.refines else replace(goal, relative=DEFAULT_ACCURACY)
        self.sampling = Sampling(posing.problem, self.family, self.members, aim)
        self._audited = len(judged_values(self.family))
        self._last: tuple[Reduced, Array] | None = None  # and its basis at the probes

    def _check_time(self) -> None:
        """Once there is a rung, time is kept back for its audit."""
        kept = min(_AUDIT_SECONDS * self._audited * self.members.seconds, _MOST_KEPT_BACK * self.goal.time_limit)
        if self.goal.remaining() <= (kept if self._last else 0):
            raise OutOfTime

    def rungs(self) -> Generator[Rung, None, str]:
        try:
            return (yield from self._refined())
        except SlowMember as slow:
            self.goal.check_time()
            return slow.cause

    def _refined(self) -> Generator[Rung, None, str]:
        sampling, was_settled = self.sampling, False
        sampling.start()
        while True:
            yield self._rung()
            error, count = sampling.error(), self._count()
            if error < (_SETTLED if self.goal.refines else 1) and (was_settled or not self.goal.refines):
                return "More members no longer change the solution."
            was_settled, wanted = error < _SETTLED, max(error / _FALL, _SETTLED / _FALL)
            if self.goal.refines and max(wanted, _SETTLED) < _ABOVE_NOISE * sampling.noise() and not sampling.tighten():
                shortfalls = (member.shortfall for piece in sampling.pieces for member in piece.members)
                return next(filter(None, shortfalls), "The members cannot be solved more accurately. Raise 'tol'.")
            try:
                while sampling.singular is None and (sampling.error() > wanted or self._count() < _GROWTH * count):
                    sampling.refine()
            except OutOfTime:
                if sampling.error() < error and self._count() > count:
                    yield replace(self._rung(), partial=True)
                raise
            if sampling.singular is not None:
                yield self._rung()
                return (
                    f"The solution jumps or has no bound near {self.family.in_words(sampling.singular)}, as at a fold "
                    "or a resonance. Split the range there."
                )

    def _count(self) -> int:
        return sum(len(piece.members) for piece in self.sampling.pieces)

    def _rung(self) -> Rung:
        sampling, units = self.sampling, self.sampling.tolerances()
        level = max(sampling.error(), _SETTLED)
        members = [member for piece in sampling.pieces for member in piece.members]
        emphases = [(units / sampling.tolerances(p)).max() for p in sampling.pieces for _ in p.members]
        scaled = np.array([(member.snapshot / units).ravel() for member in members])
        chosen = skeleton(scaled * np.array(emphases)[:, None], _DROPPED * level)
        surpluses = [np.array(piece.surpluses) / units for piece in sampling.pieces]
        weights = [
            (piece.scale, piece.degrees, in_terms_of(scaled[chosen], own.reshape(len(own), -1)))
            for piece, own in zip(sampling.pieces, surpluses, strict=True)
        ]
        basis = [members[k] for k in chosen]
        allowed = _JOINED * max(level, 1) * units / np.array(emphases)[chosen, None]
        joined = self.join(basis, self.members.probes, allowed) if self.join else None
        reduced = Reduced(
            len(self.family.axes),
            polynomials(weights, self.family.scale),
            joined or Apart(tuple(member.rung.evaluate for member in basis)),
            len(basis),
        )
        pieces = f", on {len(weights)} pieces of the range" * (len(weights) > 1)
        largest = max(basis, key=lambda member: member.rung.size).rung
        return Rung(
            reduced,
            size=sum(member.rung.size for member in members),
            scheme=largest.scheme,
            shape=f"{largest.shape}, {len(members)} members",
            notes=[f"{len(basis)} of the members make the basis{pieces}."],
            gain=_GAIN,
            floor=self._floor(reduced, np.array([member.snapshot for member in basis]), members),
            solved=all(member.rung.solved for member in members),
            fronts=any(member.rung.fronts for member in members),
            doubt=None if sampling.singular is None else lambda tol: _BROKEN,
        )

    def _floor(self, reduced: Reduced, snapshots: Array, members: Sequence[Member]) -> Array:
        """The members' errors, and the change since the last rung at all probes for many values.

        The ladder's own points have one probe for each value, and so seldom meet the worst of both.
        """
        last, self._last = self._last, (reduced, snapshots)
        floor = np.max([member.errors for member in members], axis=0)
        for piece in self.sampling.pieces:
            floor = np.max([floor, *piece.open.values()], axis=0)
            if last is None:
                continue
            values = piece.scale.judged(_COMPARED, seed=2, corners=_COMPARED)
            new, old = (np.tensordot(form.weights(values), basis, 1) for form, basis in (self._last, last))
            changes = np.abs(new - old).mean(axis=1) if piece.mean else np.abs(new - old).max(axis=1)
            floor = np.maximum(floor, changes.max(axis=0) / _GAIN)
        return np.asarray(floor)


def _probes(posing: Posing) -> Array:
    """Points of a member at which all are compared. Where narrow features move, those of several."""
    typical = posing.typical
    count = _PROBES * len(typical.axes)
    clouds = [probe_points(typical, count, seed=3)]
    if typical.features or typical.boundary_layers:
        others = map(posing.analysed, posing.family.scale.judged(_PROBED_MEMBERS, seed=3, corners=2))
        clouds += [probe_points(member, count // _PROBED_MEMBERS, seed=4 + k) for k, member in enumerate(others)]
    return np.concatenate(clouds)

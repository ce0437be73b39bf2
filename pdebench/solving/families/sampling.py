"""Choosing the values at which members are solved: pieces of the range, each with a sparse grid."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, product

import numpy as np

from pdebench.geometry.coordinates import switch_gap
from pdebench.geometry.levels import is_switch
from pdebench.problem.family import Family, Scale, at_values
from pdebench.problem.model import Problem
from pdebench.solving.families.members import Members
from pdebench.solving.families.pieces import Piece
from pdebench.solving.goal import FRONT_ACCURACY, ROUND_OFF, Goal
from pdebench.symbolic.expression import walk
from pdebench.symbolic.program import Array, evaluate

_FIRST_ACCURACY = 3e-5  # of the first members, as a share of their range: enough for three digits in between
_TIGHTENING = 1000  # from one accuracy of the members to the next
_FINAL = 1 / 30  # of the tolerance, for the members: interpolation magnifies their errors about tenfold
_BEYOND = 30  # the tightening past that, if it was not enough
_STRAIGHT = 0.05  # a parameter keeps its own scale if that leaves this share of the error of the logarithmic one
_CONTRAST = 300  # members whose ranges differ by more get pieces, and so tolerances, of their own ...
_FEW_PARAMETERS = 2  # ... unless there are more parameters than this, as pieces multiply ...
_FAINT = 1e-6  # ... or their tolerance is this share of the family's already


class Sampling:
    """Errors are counted in tolerances, those of each piece."""

    def __init__(self, problem: Problem, family: Family, members: Members, goal: Goal) -> None:
        self.problem, self.family, self.members, self.goal = problem, family, members, goal
        self._first = FRONT_ACCURACY if problem.has_fronts else _FIRST_ACCURACY
        self.pieces: list[Piece] = []
        self.fineness: float | None = None  # the error that members may have; None until a tolerance is known
        self.singular: Array | None = None  # values at which the solution jumps or has no bound
        self._extremes = np.empty((0, len(problem.unknowns)))
        self._largest: dict[Piece, tuple[float, tuple[int, ...]]] = {}

    def start(self) -> None:
        scale = self._scale()
        pieces = [
            Piece(own, inner, self.problem.has_fronts) for own, inner in _between_cuts(self.problem, self.family, scale)
        ]
        self.pieces = [part for piece in pieces for part in self._opened(piece)]
        ranges = np.ptp(self._extremes, axis=0)
        self.fineness = max(_FINAL, float((self._first * ranges / self.tolerances()).max()))

    def _scale(self) -> Scale:
        """Logarithmic over decades, unless the solution is nearly linear in the parameter, as in a load."""
        scale, logarithmic = self.family.scale, self.family.scale.logarithmic.copy()
        piece = Piece(scale, np.array([scale.lo, scale.hi]), False)
        for d in np.flatnonzero(logarithmic).tolist():
            middle, one, other = (self.members(piece.values(piece.along(d, k)), self._first) for k in range(3))
            errors = []
            for warp in (np.positive, np.log):
                m, a, b = (warp(abs(member.values[d])) for member in (middle, one, other))
                between = one.snapshot + (m - a) / (b - a) * (other.snapshot - one.snapshot)
                errors.append(np.abs(middle.snapshot - between).max(axis=0))
            logarithmic[d] = not (errors[0] <= _STRAIGHT * errors[1]).all()
        return replace(scale, logarithmic=logarithmic)

    def tolerances(self, piece: Piece | None = None) -> Array:
        """Of the whole family, or the tighter ones of a piece with smaller values."""
        whole = np.maximum(self.goal.tolerances(self._extremes.T), np.finfo(float).tiny)
        if piece is None or len(self.pieces) == 1:
            return whole
        return np.asarray(np.clip(self.goal.tolerances(piece.extremes.T), _FAINT * whole, whole))

    def _aim(self, piece: Piece) -> Array | float:
        if self.fineness is None or not piece.members:
            return self._first if self.fineness is None else self._floored(self.tolerances())
        return self._floored(self.tolerances(piece))

    def _floored(self, tolerances: Array) -> Array:
        return np.asarray(np.maximum((self.fineness or 1) * tolerances, ROUND_OFF * np.abs(self._extremes).max(axis=0)))

    def _add(self, piece: Piece, index: tuple[int, ...]) -> None:
        piece.add(index, self.members(piece.values(index), self._aim(piece)))
        values = np.vstack([self._extremes, piece.extremes])
        self._extremes = np.array([values.min(axis=0), values.max(axis=0)])
        self._largest.pop(piece, None)

    def _opened(self, piece: Piece) -> Iterator[Piece]:
        """With a member inside it, and one at each end of each axis. In halves if those differ too much in size."""
        count = len(self.family.axes)
        for index in dict.fromkeys(piece.along(d, k) for d in range(count) for k in range(3)):
            self._add(piece, index)
        for index in [piece.along(d, k) for d in range(count) for k in range(2)]:
            piece.open.pop(index, None)
        for index in [_pair(count, d, e) for d in range(count) for e in range(d)]:
            self._add(piece, index)
        for d in np.flatnonzero(piece.scale.logarithmic).tolist() if count <= _FEW_PARAMETERS else ():
            ends = (piece.members[piece.rows[piece.along(d, k)]].snapshot.T for k in (1, 2))
            least, most = np.sort([self.goal.tolerances(snapshot) for snapshot in ends], axis=0)
            is_wide = max(piece.scale.hi[d] / piece.scale.lo[d], piece.scale.lo[d] / piece.scale.hi[d]) > _CONTRAST
            if is_wide and (most > _CONTRAST * np.maximum(least, _FAINT * self.tolerances())).any():
                yield from (part for half in piece.halves(d) for part in self._opened(half))
                return
        yield piece

    def error(self) -> float:
        """The largest surplus of an open term."""
        for piece in self.pieces:
            if piece not in self._largest:
                self._largest[piece] = piece.largest(self.tolerances(piece))
        return max(self._largest[piece][0] for piece in self.pieces)

    def noise(self) -> float:
        """The largest error of a member."""
        return max(float((np.array([m.errors for m in p.members]) / self.tolerances(p)).max()) for p in self.pieces)

    def refine(self) -> None:
        """Close the term with the largest surplus, or halve its piece."""
        self.error()
        piece = max(self.pieces, key=lambda piece: self._largest[piece][0])
        share, index = self._largest[piece]
        if (d := piece.slow_axis(index, self.tolerances(piece))) is None:
            for above in list(piece.successors(index)):
                self._add(piece, above)
            del piece.open[index]
            self._largest.pop(piece, None)
        elif piece.is_singular(share):
            self.singular = piece.values(index)
        else:
            halves = [part for half in piece.halves(d, share) for part in self._opened(half)]
            self.pieces = [*(other for other in self.pieces if other is not piece), *halves]

    def tighten(self) -> bool:
        """Solve the members again, more accurately. False if that gained nothing."""
        assert self.fineness
        before, wanted = self.noise(), self.fineness / _TIGHTENING
        if wanted < 2 * _FINAL:  # too close to the last step to be one of its own
            wanted = _FINAL if self.fineness > _FINAL else self.fineness / _BEYOND
        self.fineness = min(wanted, before / 4)
        for piece in self.pieces:
            piece.renew(partial(self.members, aim=self._aim(piece)))
        self._largest.clear()
        return self.noise() < before / 2


def _pair(count: int, d: int, e: int) -> tuple[int, ...]:
    return tuple(int(k in (d, e)) for k in range(count))


def _between_cuts(problem: Problem, family: Family, scale: Scale) -> Iterator[tuple[Scale, Array]]:
    """The boxes between switches and round peaks of the data. In each, two corners that are surely on its side."""
    switches = [node for node in walk(c.residual for c in problem.constraints) if is_switch(node)]
    own, rows = len(problem.axes) - len(scale.lo), []
    for d, axis in enumerate(problem.axes[own:]):
        gap, edges = switch_gap(axis.lo, axis.hi), [(axis.lo, axis.lo)]
        rims = {x for peak in family.peaks for x in (peak.lo[d], peak.hi[d]) if axis.lo + gap < x < axis.hi - gap}
        for x in sorted({*axis.breaks, *rims}):
            values = np.where(np.arange(len(scale.lo)) == d, [[x - gap], [x]], scale.lo)
            points = np.vstack([at_values(np.zeros((1, own)), row) for row in values])
            steps = evaluate([s for s in switches if s.op == "step" and s.axes == 1 << (own + d)], points)
            last = x if (steps[0] == steps[1]).all() else np.nextafter(x, -np.inf)  # x itself lies on one side
            edges += [(last, x - gap), (np.nextafter(last, np.inf), x + gap)]
        rows.append(list(pairwise([*edges, (axis.hi, axis.hi)]))[::2])
    for intervals in product(*rows):
        (lo, hi), inner = np.array(intervals).T
        yield replace(scale, lo=lo, hi=hi), inner

"""Where a layer needs more units: where a sparser one would miss the solution by more than is allowed."""

from collections.abc import Sequence
from functools import partial
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from pdebench.ann.marching.basis import Basis
from pdebench.ann.marching.galerkin import Galerkin
from pdebench.ann.marching.layer import GradedLayer
from pdebench.ann.marching.spacing import LEAST_GAP, Spacing, jumps
from pdebench.geometry.points import tensor
from pdebench.problem.corners import BLIND_RADIUS, judged
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

_AIM = 30  # times below what is allowed: the solution is given room to steepen and to move
_PER_DECADE = 0.25  # more units, for each factor of 10 on the error
_MOST_DECADES = 5  # at once: far from resolution, the error says little
_REACH_DECADES = 1.5  # below the worst error, down to which gaps shrink: a smaller error may be the ringing of that
_RINGING_GAPS = 3  # from its cause, within which an error peaks
_RINGING = 60  # of a jump, beside its blind zone, over the gap at the jump as a share of the axis
_BLIND_REACH = 3 * BLIND_RADIUS
_POINT_AIM, _MOST_POINT_FACTOR = 3, 16  # an error at a singularity falls about in proportion to the gap
_SPECTRAL_GAIN = 4  # the least by which a refinement lowers the error of a smooth function
_ALONG = 0.3  # of the allowed error: a layer that is this near is refined along with another
_MOST_GROWTH = 2.5  # of a layer over the last march's: an error that falls slowly must not cost the next rung
_BETWEEN_MARCHES = 1.08  # on all gaps, so that no two marches share their units
_AT_JUMPS = 2  # the same there, since what goes wrong in a blind zone is seen only by its effect outside


def excesses(system: Galerkin, t: float, y: Array, allowed: Array) -> list[Array]:
    """For each axis, at its cells' edges: what a sparser layer misses, over each unknown's allowed error, at worst."""
    problem, lines, found = system.problem, [layer.edges for layer in system.layers], []
    count, seen = len(problem.unknowns), np.array(True)
    if any(clash.jump for clash in problem.clashes):
        seen = judged(problem, np.insert(tensor(lines), system.form.time, t, axis=1)).reshape(*map(len, lines))
    for d in range(len(lines)):
        missed = system.mapped(y, partial(_missed_along, d), count)[0]
        worst = (np.abs(missed).T / allowed[:count]).max(axis=-1).T * seen
        found.append(np.moveaxis(worst, d, 0).reshape(worst.shape[d], -1).max(axis=1))
    return found


def _missed_along(d: int, k: int, basis: Basis) -> Array:
    return np.asarray(basis.missed_at_edges if k == d else basis.at_edges)


class Refinement:
    """Chooses the spacings of one solve, and learns on the way where its solution is singular."""

    def __init__(self, problem: Problem, form: FirstOrder) -> None:
        self.problem, self.time, self._is_local = problem, form.time, _diffuses(form)
        self._most = np.inf  # weights in this march
        self.space = [d for d in range(len(problem.axes)) if d != form.time]
        self._singular = {d: {c.position[d] for c in problem.clashes if d in c.position} for d in self.space}
        self._last: dict[int, tuple[float, float]] = {}  # by axis: the time and the excess of the last refinement

    def first(self) -> list[Spacing]:
        return [Spacing.for_data(self.problem, d) for d in self.space]

    def within_march(
        self, layers: Sequence[GradedLayer], found: Sequence[Array], t: float, share: float
    ) -> list[Spacing] | None:
        """`share` of a range is an excess of 1. None if this march is to go on as it is."""
        if prod(layer.size for layer in layers) > self._most:
            return None
        spacings = [
            self._refined(d, layer, excess, t, share) if excess.max() > _ALONG else layer.spacing
            for d, layer, excess in zip(self.space, layers, found, strict=True)
        ]
        changes = zip(spacings, layers, found, strict=True)
        is_finer = (new is not old.spacing and excess.max() > 1 for new, old, excess in changes)
        return spacings if any(is_finer) else None

    def for_next_march(self, layers: Sequence[GradedLayer]) -> list[Spacing]:
        self._last.clear()
        self._most = _MOST_GROWTH ** len(layers) * prod(layer.size for layer in layers)
        spacings = []
        for d, layer in zip(self.space, layers, strict=True):
            spacing = layer.spacing.divided(layer.edges, _BETWEEN_MARCHES)
            for x in set(jumps(self.problem, d)):
                spacing = spacing.at_most(float(layer.spacing(x)) / _AT_JUMPS, x, x)
            spacings.append(spacing)
        return spacings

    def _refined(self, d: int, layer: GradedLayer, excess: Array, t: float, share: float) -> Spacing:
        """At a singularity only the gap there is cut: the ringing round it goes with that, and with no other."""
        decades = min(np.log10(_AIM * excess.max()), _MOST_DECADES)
        if not self._is_local:
            return layer.spacing.divided(layer.edges, 1 + _PER_DECADE * decades)
        self._learn(d, layer, excess, t)
        nearby = {x: excess[self._near(d, layer, x, t)].max() for x in self._singular[d]}
        spacing = layer.spacing
        if excess.max() in nearby.values():
            for x in (x for x, own in nearby.items() if own > min(1, excess.max() / 2)):
                factor = np.clip(_POINT_AIM * nearby[x], _AT_JUMPS, _MOST_POINT_FACTOR)
                spacing = spacing.at_most(float(layer.spacing(x) / factor), x, x)
            # Once the gap there is the least, more units elsewhere help only against more than ringing.
            if spacing is not layer.spacing or excess.max() * share < _RINGING * LEAST_GAP:
                return spacing
            for x, own in nearby.items():  # the cause lies in the blind zone, as a front that has just set out
                excess = np.where(self._near(d, layer, x, t), own, excess)
        envelope = maximum_filter1d(excess, 2 * _RINGING_GAPS + 1, mode="wrap" if layer.wraps else "nearest")
        shares = np.clip(1 + np.log10(envelope / excess.max()) / _REACH_DECADES, 0, 1)
        return spacing.divided(layer.edges, 1 + _PER_DECADE * decades * shares)

    def _learn(self, d: int, layer: GradedLayer, excess: Array, t: float) -> None:
        """An error at an end or a breakpoint, which more units have hardly lowered, comes from a singularity."""
        axis, (then, before) = self.problem.axes[d], self._last.get(d, (np.nan, 0.0))
        if t == then and before / _SPECTRAL_GAIN < excess.max() < before:
            ends = [axis.lo, *axis.breaks, axis.hi]
            self._singular[d] |= {x for x in ends if excess[self._near(d, layer, x, t)].max() == excess.max()}
        self._last[d] = t, excess.max()

    def _near(self, d: int, layer: GradedLayer, x: float, t: float) -> NDArray[np.bool_]:
        """The edges at which a singularity at x shows: the next few, and those just outside its blind zone."""
        axes, reach = self.problem.axes, _RINGING_GAPS * float(layer.spacing(x))
        for clash in (clash for clash in self.problem.clashes if clash.jump and clash.position.get(d) == x):
            if abs(clash.position.get(self.time, t) - t) < BLIND_RADIUS * axes[self.time].length:
                reach = max(reach, _BLIND_REACH * axes[d].length)
        distances = np.abs(layer.edges - x)
        return np.minimum(distances, axes[d].length - distances if axes[d].periodic else np.inf) <= reach


def _diffuses(form: FirstOrder) -> bool:
    """Then steep parts stay where they arise. Waves carry them everywhere, and are reflected where gaps widen."""
    for i in (i for i, is_algebraic in enumerate(form.algebraic) if not is_algebraic):
        variables = fields_in(form.governing[i].equation)
        top = max((v.order for v in variables), default=0)
        if top and top % 2 == 0 and any(v.unknown == i and v.order == top for v in variables):
            return True
    return False

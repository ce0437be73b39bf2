"""Whether to raise the degree, and where to halve and to grade, from the decay of each patch's Legendre modes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdebench.fdm.patches.square import Square
from pdebench.fdm.patches.tiling import GRADING, Tiling
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

MARCHED_RINGS = 2
"""The most that are added at once in time: a thin layer looks like a singularity too."""

_DECAYS = (0.1, 0.85)  # the least and the most that one mode is believed to be of the one before
_MOST_RISE = 4  # of the degree in one step: a decay holds no further
_HIGHEST_BLOCK = 600  # inner values of a patch: past this, halving is cheaper than a higher degree
_HIGHEST_DEGREE = 18
_FAR_OFF = 100  # a tail this many times too large is so far from the goal that the degree need not rise yet
_COST = (1 / 150, 1, 20)  # a patch's work, as measured: a polynomial in the count of its inner values
_SINGULAR = 0.45  # modes that decay more slowly in a patch at a junction are those of a singularity
_SPILLED = 0.5  # of a neighbour's tail: a smaller one that decays as slowly is only that neighbour's error
_MOST_RINGS = 8  # added in one step
_MOST_LAYERS = 4  # likewise
_SMALLEST = 1e-13  # of a chart: in a smaller patch, the nodes' coordinates run together
_SHORTEST = 1e-9  # likewise, for halving


class Tails(NamedTuple):
    """Each by unknown, axis and patch."""

    sizes: Array  # of the sum of all the modes that are left out
    decays: Array


def tails(square: Square, values: Array) -> Tails:
    """Modes are taken in pairs, as symmetry may silence every other one."""
    inner = values[..., : square.inner].reshape(len(values), -1, square.q, square.q)
    modes = np.abs([square.modes[-4:] @ inner, square.modes[-4:] @ inner.mT]).max(axis=-1).swapaxes(0, 1)
    ratios = modes[..., 2:].sum(axis=-1) / np.maximum(modes[..., :2].sum(axis=-1), np.finfo(float).tiny)
    decays = np.clip(np.sqrt(ratios), *_DECAYS)
    return Tails(np.maximum(modes[..., 3], decays * modes[..., 2]) * decays / (1 - decays), decays)


class Plan(NamedTuple):
    rise: int
    halved: NDArray[np.bool_]  # by axis and patch
    rings: Indices  # by junction


def plan(tiling: Tiling, q: int, found: Tails, exponents: Array, must_rise: bool, unknowns: int) -> Plan:
    """The cheapest that is expected to bring all tails below 1. The solution goes as r^exponent at each junction."""
    at_junction, found = tiling.junction >= 0, _own(tiling, found)
    is_singular = at_junction & (found.decays > _SINGULAR)
    least = int(must_rise and found.sizes.max() < _FAR_OFF)
    highest, options = min(_HIGHEST_DEGREE, int(np.sqrt(_HIGHEST_BLOCK / unknowns))), []
    for rise in range(least, max(least, min(_MOST_RISE, highest - q)) + 1):
        left = found.sizes * np.where(is_singular, 1, found.decays**rise)
        rings = _rings(tiling, (left * is_singular).max(axis=(0, 1)), exponents)
        own_rings = np.append(rings, 0)[tiling.junction]
        halvings = np.ceil(np.log2(np.maximum(left.max(axis=0), 1)) / _halving_gain(q + rise)) * (own_rings == 0)
        patches = (2 * own_rings + 2 ** halvings.sum(axis=0)).sum()
        cost = patches * np.polyval(_COST, unknowns * (q + rise) ** 2)
        options.append((cost, Plan(rise, (halvings > 0) & _can_halve(tiling), rings)))
    return min(options, key=lambda option: option[0])[1]


def layered(tiling: Tiling, found: Tails, finer: Tiling) -> Tiling:
    """`finer`, halved again and again toward the curves along which `tiling` had a layer far thinner than its patches.

    A flux that sets in at once makes one, whose error falls only as fast as the patches get thinner.
    """
    found = _own(tiling, found)
    gains = np.clip((found.sizes * (found.decays > _SINGULAR)).max(axis=0), 1, 2**_MOST_LAYERS)
    widest = np.where(gains > 2, np.sqrt(2) * tiling.lengths() / gains, np.inf)
    for _ in range(_MOST_LAYERS):
        ends_on_curve = (finer.curves(np.arange(4 * len(finer))) >= 0).reshape(-1, 2, 2).any(axis=2).T[::-1]
        marks = ends_on_curve & (finer.lengths() > widest[:, tiling.holders(finer)]) & _can_halve(finer)
        if not marks.any():
            break
        finer = finer.halved(marks)
    return finer


def _own(tiling: Tiling, found: Tails) -> Tails:
    """Without what has spilled over from a neighbour, and will go when that one is refined."""
    largest, beside = found.sizes.max(axis=(0, 1)), np.zeros(len(tiling))
    short, long = tiling.joints.short // 4, tiling.joints.long // 4
    np.maximum.at(beside, np.r_[short, long], largest[np.r_[long, short]])
    return Tails(np.where((found.decays > _SINGULAR) & (found.sizes < _SPILLED * beside), 0, found.sizes), found.decays)


def _halving_gain(q: int) -> float:
    """In binary digits. It would be q in the limit, but a singularity nearby moves off only slowly."""
    return q / 2


def _can_halve(tiling: Tiling) -> NDArray[np.bool_]:
    corners = tiling.corners.T
    return np.asarray(np.abs(corners[1:3] - corners[0]) > _SHORTEST)


def _rings(tiling: Tiling, left: Array, exponents: Array) -> Indices:
    own = np.flatnonzero(tiling.junction >= 0)
    wanted = np.ceil(np.log(np.maximum(left[own], 1)) / -np.log(GRADING) / exponents[tiling.junction[own]])
    room = np.floor(np.log(_SMALLEST / tiling.corners[own, 1].real) / np.log(GRADING))
    rings = np.zeros(len(exponents), int)
    np.maximum.at(rings, tiling.junction[own], np.minimum(wanted, np.minimum(room, _MOST_RINGS)).astype(int))
    return rings

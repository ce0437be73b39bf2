"""The pieces and node counts of one axis: the first ones, and how they follow a solution."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, log2

import numpy as np
from scipy.fft import next_fast_len

from pdebench.geometry.box import faces
from pdebench.problem.model import Problem
from pdebench.problem.pieces import GRADING, cuts, needed_spacing

CHEBYSHEV_DENSITY = np.pi / 2
"""Nodes for each of a uniform grid's, for the same spacing in the middle of a piece."""

FOURIER_DENSITY = 1.4
"""The same for a Fourier series, so that the wanted modes lie below the top quarter, which measures the error."""

_STENCIL_DENSITY = 1.5  # likewise, so that the first stencils do not alias
_MOST_FOURIER = 1024  # nodes at the start; narrower features are cheaper with pieces of their own
_MANY_AXES = 4  # from here on, every node on an axis is dear
_FIRST_NODES = {False: 9, True: 6}  # of a piece, by whether there are that many
_SAFETY_NODES = 4  # beyond what the order or the data need: the tail is measured on three modes
_WIDEST = {False: 26, True: 14}  # a piece with more nodes is halved, not enriched: sooner where a band is factored
_LARGE, _GENTLE = 32, 5  # past so many nodes, a march on several axes adds only a fifth: its steps outweigh a remesh
_MODE_DENSITY, _MODE_NODES = 1.25, 9  # more nodes for a mode that may resonate: its eigenvalue must be right to 1e-7
_SHORTEST = 1e-11  # of the axis: no shorter piece is split, as its nodes would merge


@dataclass(frozen=True)
class Partition:
    edges: Sequence[float]
    counts: Sequence[int]  # of each piece, ends included
    singular: Sequence[float] = ()  # edges toward which pieces are graded
    jumps: Sequence[float] = ()  # those of them at which the solution jumps, so that no piece ever resolves it
    divisible: bool = True  # short pieces pay only where diffusion keeps what is narrow in its place
    cyclic: bool = False

    def scaled(self, factor: float, least: int) -> Partition:
        return replace(self, counts=[max(least, 1 + round((n - 1) * factor)) for n in self.counts])

    def finer(self, tails: Sequence[float], next_rung: bool, axes: int, banded: bool) -> Partition:
        """A piece whose tail is above 1 is graded toward a singular end, or else enriched by half, or else halved."""
        pieces = [
            part
            for (a, b), n, tail in zip(pairwise(self.edges), self.counts, tails, strict=True)
            for part in self._finer(a, b, n, tail, next_rung, axes, banded)
        ]
        counts = [fast_count(n) if self.cyclic else n for _, n in pieces]
        return replace(self, edges=[*(a for a, _ in pieces), self.edges[-1]], counts=counts)

    def _finer(
        self, a: float, b: float, n: int, tail: float, next_rung: bool, axes: int, banded: bool
    ) -> Iterator[tuple[float, int]]:
        """The start and count of each new piece."""
        unresolved, dear = not tail <= 1, axes >= _MANY_AXES
        divisible = self.divisible and not self.cyclic and b - a > _SHORTEST * (self.edges[-1] - self.edges[0])
        toward = self.singular if unresolved else self.jumps if next_rung else ()
        at_a, at_b = (any(abs(x - end) < (b - a) * 1e-3 for x in toward) for end in (a, b))
        if divisible and (at_a or at_b):
            share = 0.5 if at_a and at_b else 1 / GRADING if at_a else 1 - 1 / GRADING
            yield from ((a, n + 2 * at_b), (a + (b - a) * share, n + 2 * at_a))
        elif not unresolved:
            # A small tail on a short piece can still be a large error in the flux, which only a change would show.
            yield a, n + next_rung * (1 if dear else max(2, n // 8))
        elif n <= _WIDEST[banded] or not divisible:
            is_large = axes > 1 and n > _LARGE and not next_rung
            yield a, n + max(2, n // (_GENTLE if is_large else 3 if dear else 2))
        else:
            yield from ((a, n), ((a + b) / 2, n))  # with fewer nodes, a singularity would gain nothing


def fast_count(n: int) -> int:
    """At least n, with an even number of intervals that the FFT likes."""
    return int(2 * next_fast_len(n // 2, real=True) + 1)


def given(problem: Problem, d: int, total: int) -> Partition:
    """`total` nodes, shared among the pieces between breakpoints."""
    axis, top = problem.axes[d], max(orders[d] for orders in problem.orders)
    edges = [axis.lo, *axis.breaks, axis.hi]
    intervals = np.diff(np.round((np.array(edges) - axis.lo) / axis.length * (total - 1)))
    counts = [max(int(n) + 1, (top + 1) * bool(axis.breaks)) for n in intervals]
    return Partition(edges, counts, cyclic=axis.periodic and not axis.breaks)


def first_uniform(problem: Problem, d: int, order: int) -> Partition:
    """The fewest intervals, a power of 2, that see all of the data."""
    axis, top = problem.axes[d], max(orders[d] for orders in problem.orders)
    needed = _STENCIL_DENSITY * axis.length / needed_spacing(problem, d, axis.lo, axis.hi)
    n = 2 ** ceil(log2(max(8 if len(problem.axes) < _MANY_AXES else 4, needed)))
    counts = [1 + max(round(n * (b - a) / axis.length), top + order - 1) for a, b in axis.intervals]
    return Partition([axis.lo, *axis.breaks, axis.hi], counts, cyclic=axis.periodic and not axis.breaks)


def first_spectral(problem: Problem, d: int) -> Partition:
    """A Fourier series on a smooth periodic axis; else pieces that are graded toward all that is narrow."""
    axis, top = problem.axes[d], max(orders[d] for orders in problem.orders)
    least = max(top + _SAFETY_NODES, _FIRST_NODES[len(problem.axes) >= _MANY_AXES])
    clashes = [(clash.position[d], clash.jump) for clash in problem.clashes if d in clash.position]
    needed = FOURIER_DENSITY * axis.length / needed_spacing(problem, d, axis.lo, axis.hi)
    is_space = problem.evolution is not None and problem.evolution.time != d
    divisible = not (is_space and (top == 1 or problem.modes.undamped))
    smooth = not axis.breaks and not (clashes and divisible)
    if axis.periodic and smooth and (needed < _MOST_FOURIER or not problem.features or not divisible):
        return Partition([axis.lo, axis.hi], [fast_count(max(least, ceil(needed) + _SAFETY_NODES))], cyclic=True)
    edges, counts, mode = [axis.lo], [], np.broadcast_to(problem.modes.wavenumbers, len(problem.axes))[d]
    for a, b in pairwise(cuts(problem, d, features=divisible)):
        needed = CHEBYSHEV_DENSITY * (b - a) / needed_spacing(problem, d, a, b)
        parts = ceil(needed / (1.5 * _WIDEST[False])) if divisible and needed else 1
        edges += [*np.linspace(a, b, parts + 1)[1:-1].tolist(), b]
        for_data = ceil(needed / parts) + _SAFETY_NODES * (needed > least)
        for_modes = ceil(_MODE_DENSITY * mode * (b - a) / parts / 2) + _MODE_NODES if mode else 0
        counts += [max(least, for_data, for_modes)] * parts
    ends = [face.position for face in faces(problem.axes, d) if face in problem.singular_faces]
    return Partition(edges, counts, [*ends, *(x for x, _ in clashes)], [x for x, jump in clashes if jump], divisible)

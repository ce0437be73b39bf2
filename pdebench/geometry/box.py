"""The domain, and point sets on it. Points are arrays of shape (n, axes)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np

from pdebench.errors import ProblemError
from pdebench.symbolic.program import Array


def just_inside(lo: float, hi: float) -> tuple[float, float]:
    """An interval's ends moved in by no more than round-off, where data such as x log x have their limits."""
    tiny = 1e-70 * (hi - lo)
    return max(float(np.nextafter(lo, hi)), lo + tiny), min(float(np.nextafter(hi, lo)), hi - tiny)


@dataclass(frozen=True)
class Axis:
    name: str
    lo: float
    hi: float
    periodic: bool = False
    breaks: tuple[float, ...] = ()  # inner positions at which data jump or kink, ascending

    @property
    def length(self) -> float:
        return self.hi - self.lo

    @property
    def intervals(self) -> list[tuple[float, float]]:
        return list(pairwise((self.lo, *self.breaks, self.hi)))

    @property
    def seams(self) -> list[tuple[float, float]]:
        """Positions that touch: just left and right of each breakpoint, and the two ends if periodic."""
        gap = max(1e-13 * self.length, 8 * float(np.spacing(max(abs(self.lo), abs(self.hi)))))
        return [(x - gap, x + gap) for x in self.breaks] + [(self.hi, self.lo)] * self.periodic

    def check_inside(self, least: float, most: float) -> None:
        slack = 1e-9 * self.length
        if not (self.lo - slack <= least and most <= self.hi + slack):
            raise ProblemError(
                f"A point lies outside the domain in '{self.name}'.",
                f"Keep {self.name} within [{self.lo:.12g}, {self.hi:.12g}].",
            )

    def end(self, side: int) -> float:
        return self.hi if side else self.lo


Box = Sequence[Axis]


def from_unit(box: Box, unit: Array) -> Array:
    """Map points of [0, 1]^n to the box, ends exactly onto ends."""
    return np.asarray([a.lo for a in box] * (1 - unit) + [a.hi for a in box] * unit)


def to_unit(box: Box, points: Array) -> Array:
    return np.asarray((points - [a.lo for a in box]) / [a.length for a in box])


def tensor(lines: Sequence[Array]) -> Array:
    """Every combination of the given positions; the last axis runs fastest."""
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(lines))


def quasi_random(count: int, dimension: int, seed: int = 0) -> Array:
    """Evenly spread points of the open unit cube that lie on no grid: a shifted Kronecker sequence."""
    phi = 2.0
    for _ in range(40):  # the generalised golden ratio solves phi^(d+1) = phi + 1
        phi = (1 + phi) ** (1 / (dimension + 1))
    shift = np.random.default_rng(seed).random(dimension)
    return np.asarray((shift + np.arange(count)[:, None] * phi ** -np.arange(1.0, dimension + 1)) % 1)


def toward_faces(unit: Array) -> Array:
    """Turn a uniform density on the unit cube into Chebyshev's."""
    return np.asarray(np.sin(np.pi / 2 * unit) ** 2)


def sample(box: Box, count: int, seed: int = 0) -> Array:
    return from_unit(box, quasi_random(count, len(box), seed))


def sample_face(box: Box, fixed: dict[int, float], count: int, seed: int = 0) -> Array:
    """Points of the face, edge or corner on which the given axes have the given positions."""
    points = sample(box, count if len(fixed) < len(box) else 1, seed)
    points[:, list(fixed)] = list(fixed.values())
    return points


def quadrature(box: Box, budget: int = 20_000) -> tuple[Array, Array]:
    """Gauss points between the breakpoints, and weights that sum to 1."""
    per_axis = (budget / prod(len(a.intervals) for a in box)) ** (1 / len(box))
    nodes, weights = np.polynomial.legendre.leggauss(int(np.clip(per_axis, 2, budget / 200)))
    lines = [np.concatenate([lo + (hi - lo) * (nodes + 1) / 2 for lo, hi in a.intervals]) for a in box]
    shares = [np.concatenate([weights * (hi - lo) / 2 / a.length for lo, hi in a.intervals]) for a in box]
    return tensor(lines), tensor(shares).prod(axis=1)

"""The box cut where data jump. Each cell has smooth formulas, trial functions and networks of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np

from pdebench.errors import Unsupported
from pdebench.geometry.box import faces
from pdebench.geometry.coordinates import Coordinate, just_inside, switch_gap
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.switches import restrict
from pdebench.problem.trial import Trial, trial_functions
from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.expression import ONE, Alpha, Expr, field
from pdebench.symbolic.program import Array, Program

Anchor = int | None
"""Where N is taken along an axis: at its lower or upper end (0 or 1), or at the point itself (None)."""

MOST_CELLS = 256  # the networks of all cells are fitted in one dense system
_MOST_PROJECTIONS = 3**5  # with more, penalties reach any accuracy sooner
_BESIDE_BREAK = 1e-12  # of the length: a clash at a breakpoint is recorded just off it, and belongs to both sides


@dataclass(frozen=True)
class Projection:
    """Part of some derivatives of u: coefficients, of shape (variables, betas, points), times ∂^β N at `x`."""

    unknown: int
    x: Array
    betas: Sequence[Alpha]
    coefficients: Array


class Cell:
    def __init__(self, problem: Problem, exact: bool, scaled: bool) -> None:
        """With `scaled`, the network's inputs span [-1, 1]; without, they are the coordinates."""
        self.problem, self.box = problem, problem.axes
        self.trials = trial_functions(problem, exact)
        if max(map(_projections, self.trials)) > _MOST_PROJECTIONS:
            self.trials = trial_functions(problem, False)
        self.values = [field(m, [0] * len(self.box)) for m in range(len(problem.unknowns))]
        self.centre = np.array([(a.lo + a.hi) / 2 * scaled for a in self.box])
        self.radius = np.array([a.length / 2 if scaled else 1.0 for a in self.box])
        carried = [c for trial in self.trials for c in trial.carried]
        self.penalised = [c for c in problem.conditions if c not in carried]
        self._interior = np.array([just_inside(a.lo, a.hi) for a in self.box]).T
        self._lifts: dict[tuple[Expr, ...], Program] = {}
        self._terms: dict[tuple[int, int, int], dict[tuple[Anchor, int], Array]] = {}

    def lift(self, variables: Sequence[Expr], points: Array) -> Array:
        """The given derivatives of the unknowns where N = 0, of shape (variables, points)."""
        key = tuple(variables)
        if key not in self._lifts:
            self._lifts[key] = Program([derivative(self.trials[v.unknown].lift, v.alpha) for v in variables])
        return self._lifts[key].at(np.clip(points, self._interior[0], self._interior[1]))

    def distance_factor(self, m: int) -> Expr:
        """By which unknown m's network is multiplied, besides the polynomials of its trial function."""
        return ONE

    def projections(self, variables: Sequence[Expr], points: Array) -> Iterator[Projection]:
        """The network's share of the same derivatives: N at the points and at their projections on the faces."""
        unit = [(x - a.lo) / a.length for x, a in zip(points.T, self.box, strict=True)]
        factors: dict[tuple[int, int, int], list[tuple[Anchor, int, Array]]] = {}
        found: dict[tuple[int, tuple[Anchor, ...]], dict[Alpha, dict[int, Array]]] = {}
        for i, variable in enumerate(variables):
            m, alpha = variable.unknown, variable.alpha
            keys = [(m, d, k) for d, k in enumerate(alpha)]
            for key in keys:
                if key not in factors:
                    factors[key] = self._factors(key, unit[key[1]])
            for chosen in product(*(factors[key] for key in keys)):
                anchors, beta, values = zip(*chosen, strict=True)
                found.setdefault((m, anchors), {}).setdefault(beta, {})[i] = reduce(np.multiply, values)
        for (m, anchors), by_beta in found.items():
            coefficients = np.zeros((len(variables), len(by_beta), len(points)))
            for j, by_variable in enumerate(by_beta.values()):
                for i, coefficient in by_variable.items():
                    coefficients[i, j] = coefficient
            x = points.copy()
            for d, upper in enumerate(anchors):
                if upper is not None:
                    x[:, d] = self.box[d].end(upper)
            yield Projection(m, (x - self.centre) / self.radius, list(by_beta), coefficients)

    def _factors(self, key: tuple[int, int, int], s: Array) -> list[tuple[Anchor, int, Array]]:
        """For unknown m, axis d and order k: each derivative of N that enters, with its factor by Horner's rule."""
        m, d, k = key
        if key not in self._terms:
            self._terms[key] = self.trials[m].forms[d].terms(k)
        return [
            (anchor, j, reduce(lambda value, c: value * s + c, p[::-1] / self.radius[d] ** j))
            for (anchor, j), p in self._terms[key].items()
        ]


def _projections(trial: Trial) -> int:
    """The points at which N is taken for one value: a condition on a derivative takes it on its face too."""
    return prod(len({anchor for anchor, _ in form.terms(0)}) for form in trial.forms)


def subdivide(problem: Problem, edges: Sequence[Sequence[float]]) -> list[Problem]:
    """The problem on each cell between the edges, last axis fastest, with the conditions of its outer faces."""
    count = prod(len(row) - 1 for row in edges)
    if count > MOST_CELLS:
        raise Unsupported(f"The data cut the box into {count} pieces, and a network takes {MOST_CELLS}. Use 'fdm'.")
    return [part(problem, intervals) for intervals in product(*map(pairwise, edges))]


def part(problem: Problem, intervals: Sequence[tuple[float, float]]) -> Problem:
    """The problem on a smaller box. Between breakpoints, its data lose their switches."""
    if all((a.lo, a.hi) == interval for a, interval in zip(problem.axes, intervals, strict=True)):
        return problem
    box = tuple(
        replace(
            a,
            lo=lo,
            hi=hi,
            periodic=a.periodic and (lo, hi) == (a.lo, a.hi),
            breaks=tuple(x for x in a.breaks if lo < x < hi),
        )
        for a, (lo, hi) in zip(problem.axes, intervals, strict=True)
    )
    outer = problem.conditions_on(*(face for d in range(len(box)) for face in faces(box, d)))
    clashes = [
        replace(clash, conditions=tuple(outer.index(problem.conditions[i]) for i in clash.conditions))
        for clash in problem.clashes
        if all(problem.conditions[i] in outer for i in clash.conditions)
        and all(_touches(box[d], problem.axes[d], x) for d, x in clash.position.items())
    ]
    is_smooth = any(a.breaks for a in problem.axes) and not any(a.breaks for a in box)

    def moved(constraint: Constraint[Any]) -> Constraint[Any]:
        residual = restrict(constraint.residual, box) if is_smooth else constraint.residual
        return replace(constraint, residual=residual, region=replace(constraint.region, box=box))

    return replace(
        problem,
        axes=box,
        equations=tuple(map(moved, problem.equations)),
        conditions=tuple(map(moved, outer)),
        interfaces=(),
        clashes=tuple(clashes),
        singular_faces=(),
    )


def _touches(piece: Coordinate, whole: Coordinate, x: float) -> bool:
    gap = _BESIDE_BREAK * whole.length + 2 * switch_gap(whole.lo, whole.hi)
    return piece.lo - gap <= x <= piece.hi + gap

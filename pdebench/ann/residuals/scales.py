"""The size of each unknown and of each residual, so that outputs and losses are of order 1 in any units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pdebench.ann.residuals.cells import Cell
from pdebench.ann.residuals.statements import Formula, Statement
from pdebench.geometry.box import Interior, lengths
from pdebench.problem.scaling import derivative_sizes, term_size
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

Jets = Callable[[Sequence[Expr], Array], Array]
"""Some function's given derivatives at points, of shape (variables, points)."""

_POINTS = 64  # a size need only be right within a factor of a few
_LEAST_LINEAR = 1e-3  # of the median: where all coefficients vanish together, a row must not weigh without bound
_LEAST_SIZE = 1e-4  # of the lift: where that is the whole answer, its residual is round-off and no scale


def stiffness(formula: Formula, points: Array, values: Array, sizes: Array, wavenumbers: Array) -> Array:
    """The residual that changes of the given sizes and wavenumbers would leave at each point. It is positive."""
    changes = derivative_sizes(formula.variables, sizes, wavenumbers)
    if isinstance(formula.region, Interior):
        # What a residual does to a derivative adds up across its cell, and so is small in a narrow one.
        narrowness = np.pi / lengths(formula.region.box) / wavenumbers
        changes *= [narrowness[np.flatnonzero(v.alpha)].prod() for v in formula.variables]
    total = changes @ np.abs(formula.at(points, values)[1:])
    if not formula.linear and not 0 < total.max() < np.inf:  # a degenerate guess, such as 0
        total = term_size(formula.at(points, values + changes[:, None])[1:], changes)
    usable = np.isfinite(total) & (total > 0)
    typical = np.median(total[usable]) if usable.any() else 1.0
    # The slopes of a nonlinear formula change with the solution, so a small one at the guess means little.
    return np.where(usable, np.maximum(total, (_LEAST_LINEAR if formula.linear else 1) * typical), typical)


@dataclass(frozen=True)
class _Tangent:
    """A formula at sample points, linearised about the guess."""

    formula: Formula
    points: Array
    about: Array
    slopes: Array
    at_lift: Array


class _Misfit:
    """What the lift leaves of one statement."""

    def __init__(self, statement: Statement, cells: Sequence[Cell], guess: Jets, wavenumbers: Array) -> None:
        self.unknown, self.wavenumbers, self.tangents = statement.unknown, wavenumbers, []
        for formula in statement.formulas:
            points = formula.region.sample(_POINTS).points
            lift = cells[formula.cell].lift(formula.variables, points)
            about = lift if formula.linear else guess(formula.variables, points)
            table = formula.at(points, about)
            at_lift = table[0] + (table[1:] * (lift - about)).sum(axis=0)
            self.tangents.append(_Tangent(formula, points, about, table[1:], at_lift))
        self.residual: Array = np.sum([tangent.at_lift for tangent in self.tangents], axis=0)
        self.lift = np.abs(cells[formula.cell].lift(cells[0].values[self.unknown :][:1], points)).max()

    def stiffness(self, sizes: Array) -> Array:
        sides = (stiffness(t.formula, t.points, t.about, sizes, self.wavenumbers) for t in self.tangents)
        return np.asarray(sum(sides))

    def driven(self, sizes: Array) -> Array:
        """The residual that the other unknowns leave when they change by their sizes."""
        others = np.where(np.arange(len(sizes)) == self.unknown, 0, sizes)
        total = np.zeros_like(self.residual)
        for tangent in self.tangents:
            total += term_size(tangent.slopes, derivative_sizes(tangent.formula.variables, others, self.wavenumbers))
        return total


def _response(residual: Array, stiffness: Array) -> float:
    """The root mean square of the change that cancels a residual."""
    changes = residual / stiffness
    return float(np.sqrt(np.mean(np.where(np.isfinite(changes), changes, 0) ** 2)))


def unknown_sizes(statements: Sequence[Statement], cells: Sequence[Cell], guess: Jets, wavenumbers: Array) -> Array:
    """About how far each unknown lies from its lift."""
    misfits = [_Misfit(statement, cells, guess, wavenumbers) for statement in statements]
    lifts = np.zeros(len(cells[0].values))
    np.fmax.at(lifts, [misfit.unknown for misfit in misfits], [misfit.lift for misfit in misfits])
    ratios = _proportions(misfits, lifts) if len(lifts) > 1 else np.ones(1)
    factor = max(_response(misfit.residual, misfit.stiffness(ratios)) for misfit in misfits)
    return ratios * (max(factor, (_LEAST_SIZE * lifts / ratios).max()) or 1.0)


def _proportions(misfits: Sequence[_Misfit], lifts: Array) -> Array:
    """Of a system's unknowns, the largest being 1: each answers its own misfit, and the unknowns that drive it."""
    own = [misfit.stiffness(np.eye(len(lifts))[misfit.unknown]) for misfit in misfits]
    sizes = _LEAST_SIZE * lifts
    for misfit, scale in zip(misfits, own, strict=True):
        sizes[misfit.unknown] = max(sizes[misfit.unknown], _response(misfit.residual, scale))
    for round_number in range(len(lifts)):
        # Later rounds only reach along a chain of unknowns at rest: round a loop, sizes would grow without end.
        known, sizes = sizes, sizes.copy()
        for misfit, scale in zip(misfits, own, strict=True):
            if not (round_number and known[misfit.unknown]):
                sizes[misfit.unknown] = max(sizes[misfit.unknown], _response(misfit.driven(known), scale))
    return np.where(sizes > 0, sizes / (sizes.max() or 1.0), 1.0)

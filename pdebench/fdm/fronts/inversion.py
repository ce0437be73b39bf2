"""Small systems of equations that are solved in every cell at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pdebench.errors import Unsupported
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, call, fields_in, substitute, walk
from pdebench.symbolic.program import Array

Formulas = Callable[[Mapping[Expr, Any], float], list[Any]]
"""Compiled formulas on some cells: from the fields' values and the time, to their own values."""

_VANISHED = 1e-7  # of a pivot's typical size, such as the depth that a discharge is divided by: below it, a bed is dry
_SETTLED = 1e-6  # of an unknown's scale: after a Newton step this small, the error is round-off
_NEWTON_STEPS = 50


class Elimination:
    """Gauss–Jordan elimination on formulas. `typical` gives the size that a formula takes on the data."""

    def __init__(self, typical: Callable[[Expr], float]) -> None:
        self.typical = typical

    def reciprocal(self, pivot: Expr) -> Expr:
        """p / max(p², ε²): 1/p, but going to 0 with p, so that a dry bed has no velocity."""
        if not pivot.has_field:
            return pivot**-1
        square, least = pivot * pivot, max(_VANISHED * self.typical(pivot), 1e-100) ** 2
        return 2 * pivot / (square + least + call("abs", square - least))

    def solve(self, matrix: Sequence[Sequence[Expr]], right: Sequence[Sequence[Expr]]) -> list[list[Expr]]:
        """X with matrix · X = right. The sparsest row goes first, so a triangular matrix is only substituted in."""
        size = len(matrix)
        rows = [[*left, *rest] for left, rest in zip(matrix, right, strict=True)]
        row_of: dict[int, int] = {}
        for _ in range(size):
            pivots = [(i, j) for i in range(size) for j in range(size) if i not in row_of.values()]
            pivots = [(i, j) for i, j in pivots if rows[i][j] is not ZERO]
            if not pivots:
                raise Unsupported("The time derivatives do not determine every unknown. Give each its own equation.")
            i, j = min(pivots, key=lambda p: (size - rows[p[0]][:size].count(ZERO), rows[p[0]][p[1]].size))
            inverse, row_of[j] = self.reciprocal(rows[i][j]), i
            rows[i] = [ZERO if k == j else entry * inverse for k, entry in enumerate(rows[i])]
            for row in (row for k, row in enumerate(rows) if k != i and row[j] is not ZERO):
                factor, row[j] = row[j], ZERO
                row[:] = [entry - factor * above for entry, above in zip(row, rows[i], strict=True)]
        return [rows[row_of[j]][size:] for j in range(size)]

    def closed_form(self, residuals: Sequence[Expr], targets: Sequence[Expr], strict: bool) -> list[Expr] | None:
        """The targets, if each residual is linear in one more of them, as ρ, ρu and E are in ρ, u and p."""
        known: dict[Expr, Expr] = {}
        for residual in [*residuals] * len(residuals):
            unsolved = [v for v in fields_in(residual) if v in targets and v not in known]
            if len(unsolved) == 1 and not _is_nonlinear(residual, unsolved[0]):
                rest, slope = substitute(residual, {unsolved[0]: ZERO}), partial(residual, unsolved[0])
                known[unsolved[0]] = substitute(-rest * (slope**-1 if strict else self.reciprocal(slope)), known)
        return [known[target] for target in targets] if len(known) == len(targets) else None


def _is_nonlinear(residual: Expr, target: Expr) -> bool:
    switches = [node for node in walk([residual]) if node.op in ("step", "call", "given")]
    return target in fields_in(partial(residual, target), *switches)


class Inversion:
    """Solves residuals = 0 for the targets: in closed form where there is one, and else by Newton's method."""

    def __init__(
        self,
        residuals: Sequence[Expr],
        targets: Sequence[Expr],
        scales: Array,
        elimination: Elimination,
        compiled: Callable[[Sequence[Expr]], Formulas],
        strict: bool = False,
    ) -> None:
        """With `strict`, a target that drops out of its residual is not finite. Otherwise it is 0."""
        self.targets, self.scales = targets, scales
        formulas = elimination.closed_form(residuals, targets, strict)
        self.is_explicit = formulas is not None
        if formulas is None:
            jacobian = [[partial(residual, target) for target in targets] for residual in residuals]
            formulas = [step for (step,) in elimination.solve(jacobian, [[-residual] for residual in residuals])]
        self._formulas = compiled(formulas)

    def __call__(self, given: Mapping[Expr, Any], guess: Sequence[Array] | Array, time: float) -> list[Any]:
        """NaN where Newton's method does not settle."""
        if self.is_explicit:
            return self._formulas(given, time)
        # Just off the guess, since a flux such as u u_x has no slope at a dry state.
        values = [start + _SETTLED * scale for start, scale in zip(guess, self.scales, strict=True)]
        for _ in range(_NEWTON_STEPS):
            steps = self._formulas({**given, **dict(zip(self.targets, values, strict=True))}, time)
            reach = [scale + np.abs(value) for scale, value in zip(self.scales, values, strict=True)]
            values = [value + np.clip(step, -r, r) for value, step, r in zip(values, steps, reach, strict=True)]
            settled = np.all([np.abs(step) <= _SETTLED * r for step, r in zip(steps, reach, strict=True)], axis=0)
            if settled.all():
                break
        return [np.where(settled, value, np.nan) for value in values]

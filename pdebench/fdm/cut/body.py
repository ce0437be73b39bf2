"""What all the cut grids of one solve share: the surfaces that cut them, and what holds on each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from pdebench.errors import Unsupported
from pdebench.fdm.assembly.terms import Formula
from pdebench.geometry.levels import Levels
from pdebench.geometry.parts import Part
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.problem.structure import governing_equations, multipliers
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import Expr, fields_in

_ELSEWHERE = "In the plane, leave out 'order', 'points' and 'solver'; else use 'ann'."
_SECOND_ORDER = (
    "A cut grid takes equations of second order in space, with one condition for each on the whole boundary. "
    "Write the problem as such a system, or use 'ann'."
)


@dataclass(frozen=True)
class Surface:
    """A part of the boundary, or one side of an interface."""

    part: Part
    rows: dict[int, Expr]  # by unknown: its condition. On an interface, what equals its own value on the other side.
    outward: int = 1  # the sign of the part's level beyond the surface

    @property
    def gives_values(self) -> bool:
        return not self.part.is_interface and not any(v.order for v in fields_in(*self.rows.values()))


class Body:
    """An unknown is a component of the state while marching. The full ones are differentiated twice in space."""

    def __init__(self, problem: Problem, form: FirstOrder | None, goal: Goal) -> None:
        assert problem.shape
        self.problem, self.form, self.goal, self.compiled = problem, form, goal, cache(Formula)
        self.shape, self.space = problem.shape, problem.shape.space
        self._check_kind()
        variables = fields_in(*([own.equation for own in form.governing] if form else governing_equations(problem)))
        self.full = sorted({v.unknown for v in variables if v.order == 2})
        if any(v.order > 2 * (v.unknown in self.full) for v in variables):
            raise Unsupported(_SECOND_ORDER)
        self.surfaces = [
            Surface(part, self._owned([c.residual for c in problem.conditions_on(part)])) for part in problem.parts
        ]
        for contact in dict.fromkeys(constraint.region for constraint in problem.contacts):
            quantities, count = [c.residual for c in problem.contacts if c.region is contact], len(self.full)
            for (sign, side), own in zip(contact.sides, (quantities[:count], quantities[count:]), strict=True):
                self.surfaces.append(Surface(side, self._owned(own), int(sign)))
        # The faces of the box are planes of the lattice, so only the other levels cut its lines.
        cutting = [surface.part.level for surface in self.surfaces if not surface.part.face]
        self.levels = Levels(list(dict.fromkeys(cutting)), problem.axes)
        self.origin = np.array([axis.end(axis.is_time and bool(form and form.backward)) for axis in problem.axes])

    def _check_kind(self) -> None:
        problem = self.problem
        if len(self.space) < 2:
            raise Unsupported("On a shape, 'fdm' takes two or more coordinates of space. Use 'ann'.")
        if problem.time is not None and self.form is None:
            raise Unsupported("On a shape, 'fdm' needs equations that give the time derivatives. Use 'ann'.")
        if bound := multipliers(problem):
            name = problem.unknowns[bound[0]]
            raise Unsupported(f"{name} acts as a pressure does, and has spurious modes on a cut grid. {_ELSEWHERE}")
        if any(problem.axes[d].periodic for d in self.space):
            raise Unsupported(f"A cut grid has no periodic axes. {_ELSEWHERE}")

    def _owned(self, residuals: Sequence[Expr]) -> dict[int, Expr]:
        """Each takes the rows of a full unknown: one that it holds if it can, and otherwise in their order."""
        if len(residuals) != len(self.full):
            raise Unsupported(_SECOND_ORDER)
        formulas = [self.form.reduced(r) if self.form else r for r in residuals]
        absent = [[all(v.unknown != m for v in fields_in(formula)) for m in self.full] for formula in formulas]
        costs = (len(formulas) + 1) * np.array(absent) - np.eye(len(formulas))
        return {self.full[j]: formulas[i] for i, j in zip(*linear_sum_assignment(costs), strict=True)}

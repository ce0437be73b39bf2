"""What a problem leaves to be found, and what tells it: readings, or more conditions than the equations take."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdebench.problem.model import CONSTRAINT_KINDS, Problem
from pdebench.problem.quantities import Quantity
from pdebench.problem.series import Series, series_in, with_numbers, with_series
from pdebench.problem.structure import multipliers
from pdebench.symbolic.expression import ONE, ZERO, Expr, const, coord, given, substitute, walk
from pdebench.symbolic.program import Array, evaluate

Values = Sequence[Series]
"""One for each of `Inverse.sought`."""


@dataclass(frozen=True, eq=False)
class Sought:
    """A constant; or a function, base + factor · series."""

    name: str
    start: float = 0.0  # of a constant
    arguments: tuple[str, ...] = ()
    variables: tuple[Expr, ...] = ()  # the arguments in formulas: coordinates, unknowns, or names of its own
    intervals: tuple[tuple[float, float], ...] = ()
    points: Array = field(default_factory=lambda: np.zeros((1, 0)), repr=False)  # where the problem uses it
    base: Expr = ZERO
    factor: Expr = ONE
    is_implied: bool = False  # the file does not name it: it stands for conditions that were left out
    # If it matters only on faces: by the coordinate that they cut, their number. Higher degrees in it add nothing.
    faces: Mapping[int, int] = field(default_factory=dict)

    @property
    def first(self) -> Series:
        return Series(self.name, self.intervals, np.full((1,) * len(self.intervals), self.start))

    def formula(self, series: Series, symbolic: bool = False) -> Expr:
        """A constant is a plain number, unless it is to stay `symbolic` so that it can be differentiated by."""
        if self.arguments:
            return self.base + self.factor * given(series, *self.variables)
        return given(series, ZERO) if symbolic else const(float(series.coefficients))

    @cached_property
    def base_values(self) -> Array:
        """At `points`."""
        return evaluate([self.in_own_arguments(self.base)], self.points)[:, 0]

    def in_own_arguments(self, formula: Expr) -> Expr:
        """With its arguments as the coordinates 0, 1, ..."""
        return substitute(formula, {variable: coord(k) for k, variable in enumerate(self.variables)})


@dataclass(frozen=True, eq=False)
class Readings:
    name: str
    points: Array = field(repr=False)
    values: Array = field(repr=False)  # with a column for each unknown, and NaN where it was not read
    noise: Array | None = None  # the stated standard deviation, by unknown

    @cached_property
    def cells(self) -> tuple[Any, Any]:
        """The point and the unknown of each number that was read."""
        rows, unknowns = np.nonzero(~np.isnan(self.values))
        return rows, unknowns


@dataclass(frozen=True, eq=False)
class Requirement:
    """A condition beyond those of the forward problem: `quantity` is 0 at the points. Its sought are symbolic."""

    quantity: Quantity
    points: Array
    text: str
    line: int | None = None


@dataclass(frozen=True, eq=False)
class Inverse:
    sought: tuple[Sought, ...]
    readings: Readings | None
    requirements: tuple[Requirement, ...]
    # The forward problem, with constants symbolic. None where one moves a switch or a boundary.
    template: Problem | None
    recipe: Callable[[Mapping[str, Expr]], Problem] = field(repr=False)
    imbalance: str | None = None  # a constant source that makes room for one more condition, and must come out as 0

    @property
    def start(self) -> Values:
        return [sought.first for sought in self.sought]

    @property
    def is_square(self) -> bool:
        """Whether unknowns and constants are to be solved for at once. The forward problem alone may be singular."""
        template = self.template
        if self.readings or template is None or (template.evolution and template.time is not None):
            return False
        return set(template.gauge.floating) <= set(multipliers(template))  # else a condition may depend on the gauge

    def bound(self, values: Values, symbolic: bool = False) -> dict[str, Expr]:
        return {own.name: own.formula(series, symbolic) for own, series in zip(self.sought, values, strict=True)}

    def member(self, values: Values, like: Problem | None = None) -> Problem:
        """The forward problem for these values, checked and analysed. Raises `ProblemError` if it is ill posed.

        With `like`, a member nearby, it may take over that one's analysis, which costs more than a coarse solve.
        """
        if like and self._are_factors:
            member = self._filled(like, lambda formula: with_numbers(with_series(formula, values)))
        else:
            member = self.recipe(self.bound(values)).blind()
        waves = np.array(member.wavenumbers)  # a grid must hold each polynomial, for its slopes if not yet for itself
        for own, series in zip(self.sought, values, strict=True):
            for variable, count in zip(own.variables, series.coefficients.shape, strict=True):
                if variable.op == "coord" and (d := variable.value) < len(waves):
                    waves[d] = max(waves[d], 2 * count / member.axes[d].length)
        return replace(member, wavenumbers=tuple(waves.tolist()))

    def symbolic(self, values: Values, like: Problem) -> Problem:
        """The same with the constants symbolic, and with the analysis of `like`."""
        return self._filled(like, lambda formula: with_series(formula, values))

    def _filled(self, like: Problem, fill: Callable[[Expr], Expr]) -> Problem:
        assert self.template
        formulas = self.template.mapped(fill)
        kinds = (*CONSTRAINT_KINDS, "parts", "outline")
        return replace(like.blind(), inverse=None, **{kind: getattr(formulas, kind) for kind in kinds})

    @cached_property
    def _are_factors(self) -> bool:
        """Whether the sought move no peak or wave of the data, and make no corner clash."""
        template = self.template
        if template is None or series_in(*(c.residual for c in (*template.all_conditions, *template.pins))):
            return False
        nodes = walk(equation.residual for equation in template.equations)
        return not series_in(*(node for node in nodes if node.op in ("call", "pow") and node.axes))

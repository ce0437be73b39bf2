"""Formulas of a solution: in its values and derivatives, its values elsewhere, and its integrals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pdebench.symbolic.expression import Expr, fields_in

if TYPE_CHECKING:
    from pdebench.geometry.parts import Part


@dataclass(frozen=True)
class Value:
    """A derivative of an unknown at other arguments, as in u_x(0, y)."""

    variable: Expr
    arguments: tuple[Expr, ...]


@dataclass(frozen=True)
class Integral:
    """Over space, along one coordinate, or on parts of the boundary."""

    integrands: tuple[Expr, ...]  # one; or one for each part, with its normal written out
    is_mean: bool
    along: int | None = None  # the coordinate
    parts: tuple[Part, ...] = ()
    # The region cuts that line, which passes through these coordinates. None if space is integrated out.
    through: Mapping[int, float] | None = None


@dataclass(frozen=True)
class Reduction:
    operation: Value | Integral
    free: frozenset[int]  # the coordinates on which the result depends


@dataclass(frozen=True)
class Quantity:
    """Each reduction stands in the formulas as one more unknown, numbered on from the problem's own."""

    formulas: tuple[Expr, ...]  # the real part, and an imaginary part if there is one
    reductions: Mapping[int, Reduction] = field(default_factory=dict)
    text: str = ""

    def __repr__(self) -> str:
        return f"<Quantity {self.text}>"

    def free(self, dimension: int) -> list[int]:
        return sorted(frozenset().union(*(free_in(f, self.reductions, dimension) for f in self.formulas)))


def free_in(formula: Expr, reductions: Mapping[int, Reduction], dimension: int) -> frozenset[int]:
    """The coordinates on which a formula depends."""
    every = frozenset(range(dimension))
    inner = (reductions[v.unknown].free if v.unknown in reductions else every for v in fields_in(formula))
    return frozenset(d for d in every if formula.depends_on(d)).union(*inner)

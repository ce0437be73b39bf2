"""The validated, immutable problem that every method receives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdebench.geometry.box import Axis
from pdebench.symbolic.calculus import expand, is_linear
from pdebench.symbolic.expression import Alpha, Expr, fields_in
from pdebench.symbolic.program import Array, evaluate


@dataclass(frozen=True)
class Equation:
    """`residual` = 0 in the box. Flux terms are unexpanded."""

    residual: Expr
    text: str
    latex: str
    line: int | None

    @cached_property
    def expanded(self) -> Expr:
        return expand(self.residual)


@dataclass(frozen=True)
class Condition:
    """`residual` = 0 on the face where `axis` is at its lower (`side` 0) or upper (1) end.

    The face's own coordinate has been replaced by its value, and there are no flux terms.
    """

    residual: Expr
    text: str
    latex: str
    line: int | None
    axis: int
    side: int


@dataclass(frozen=True)
class Clash:
    """A corner or edge at which data contradict each other, or at which one condition's data jump or kink."""

    conditions: tuple[int, ...]  # by index
    place: Mapping[int, float]  # the position on two axes
    jump: bool  # in the solution's value, not only in a derivative


@dataclass(frozen=True)
class Feature:
    """A narrow bump or front in the data. A width is infinite along an axis on which nothing is narrow."""

    centre: tuple[float, ...]
    widths: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Reference:
    """The user's own data to score against."""

    name: str
    points: Array
    values: Array


@dataclass(frozen=True)
class MethodSpec:
    """One row of a run: a method's name and the options given to it."""

    method: str
    options: Mapping[str, Any]
    swept: bool = False  # one of several rows from a list


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    axes: tuple[Axis, ...]
    unknowns: tuple[str, ...]
    equations: tuple[Equation, ...]
    conditions: tuple[Condition, ...]  # periodicity is a property of the axis instead
    guess: tuple[Expr, ...] | None = None
    clashes: tuple[Clash, ...] = ()
    features: tuple[Feature, ...] = ()
    layers: tuple[Feature, ...] = ()  # at faces where the operator allows a thin boundary layer
    singular_faces: tuple[tuple[int, int], ...] = ()  # (axis, side) toward which a source grows without bound
    # What follows is for scoring and reporting. `blind` removes it.
    exact: tuple[Expr, ...] | None = None
    reference: Reference | None = None
    methods: tuple[MethodSpec, ...] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)  # as typed, after overrides
    text: str = ""  # of the file
    overrides: Mapping[str, str] = field(default_factory=dict)

    def blind(self) -> Problem:
        """The problem as a solver may see it: no exact solution, no name, no file."""
        return replace(self, name="", exact=None, reference=None, methods=(), parameters={}, text="", overrides={})

    def residual(self, derivative: Callable[[int, Alpha, Array], Array], points: Array) -> Array:
        """For plug-ins: the equations at the points, then each condition at their projections on its face.

        `derivative(unknown, alpha, points)` gives that derivative of a candidate solution.
        """
        places = [points] * len(self.equations) + [
            np.where(np.arange(len(self.axes)) == c.axis, self.axes[c.axis].end(c.side), points)
            for c in self.conditions
        ]
        return np.concatenate(
            [
                evaluate([r], x, {v: derivative(v.value[0], v.value[1], x) for v in fields_in(r)})[:, 0]
                for r, x in zip(self.residuals, places, strict=True)
            ]
        )

    @property
    def coordinates(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @cached_property
    def orders(self) -> list[list[int]]:
        """orders[m][d]: the highest derivative of unknown m along axis d in the equations."""
        orders = [[0] * len(self.axes) for _ in self.unknowns]
        for node in fields_in(*(equation.expanded for equation in self.equations)):
            m, alpha = node.value
            orders[m] = list(map(max, orders[m], alpha))
        return orders

    @cached_property
    def residuals(self) -> list[Expr]:
        """Of the expanded equations, then of the conditions."""
        return [e.expanded for e in self.equations] + [c.residual for c in self.conditions]

    @cached_property
    def linear(self) -> bool:
        return all(map(is_linear, self.residuals))

    @cached_property
    def floating(self) -> list[int]:
        """Unknowns that appear only in derivatives, and so are fixed up to a constant: their mean is made 0."""
        anchored = {node.value[0] for node in fields_in(*self.residuals) if not any(node.value[1])}
        return [m for m in range(len(self.unknowns)) if m not in anchored]

    @cached_property
    def evolution(self) -> tuple[int, int] | None:
        """(axis, side) from which the solution is marched: `t`, or the only axis with all conditions at one end."""
        starts = {}
        for d, axis in enumerate(self.axes):
            sides = {condition.side for condition in self.conditions if condition.axis == d}
            if len(sides) == 1 and not axis.periodic:
                starts[axis.name] = (d, sides.pop())
        if "t" in self.coordinates:
            return starts.get("t")
        return starts.popitem()[1] if len(starts) == 1 else None

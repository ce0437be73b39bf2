"""The mathematics of a problem, validated and immutable. This is all that a method sees."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from pdebench.errors import ProblemError
from pdebench.geometry.box import Face, Interior, Point, Seam, faces
from pdebench.geometry.coordinates import Coordinate
from pdebench.geometry.regions import Region
from pdebench.problem.candidates import Candidate, distinct, joined, residual_on
from pdebench.problem.gauge import Gauge
from pdebench.problem.summary import brief, summary
from pdebench.symbolic.calculus import expand, is_linear
from pdebench.symbolic.expression import Alpha, Expr, fields_in
from pdebench.symbolic.program import Array

if TYPE_CHECKING:  # boxes never load these
    from pdebench.geometry.levels import Levels
    from pdebench.geometry.outline import Outline
    from pdebench.geometry.parts import Contact, Part
    from pdebench.geometry.shape import Shape
    from pdebench.problem.family import Family
    from pdebench.problem.inverse import Inverse, Values
    from pdebench.problem.quantities import Quantity

Where = TypeVar("Where", bound=Region, covariant=True)
Some = TypeVar("Some", bound=Region)

Derivatives = Callable[[int, Alpha, Array], Array]
"""A candidate solution: from an unknown, the order along each axis and points, to that derivative there."""

CONSTRAINT_KINDS = "equations", "conditions", "interfaces", "part_conditions", "contacts", "pins"
"""The fields of a `Problem` that hold constraints."""


@dataclass(frozen=True)
class Unknown:
    name: str
    depends_on: tuple[int, ...]  # coordinates, by their number
    part_of: str | None = None  # a complex unknown's name, which its real and then its imaginary part share


@dataclass(frozen=True)
class Constraint(Generic[Where]):
    """`residual` = 0 on `region`: an equation, a boundary or initial condition, or continuity across a seam.

    Only equations hold flux terms. On a face, the face's own coordinate has been replaced by its value.
    """

    residual: Expr
    region: Where
    text: str = ""
    latex: str = ""
    line: int | None = None
    name: str = field(default="", compare=False)  # in `Problem.constraints`: the text, numbered where it repeats

    def __repr__(self) -> str:
        return f"<Constraint {brief(self.name or self.text)}>"

    @cached_property
    def expanded(self) -> Expr:
        return expand(self.residual)

    def at(self, derivative: Candidate, points: Any) -> Any:
        """A candidate's residual at the points' projections on the region. For numpy arrays and torch tensors."""
        return residual_on(self.region, self.expanded, derivative, points)

    def sample(self, count: int, seed: int = 0) -> Array:
        """Evenly spread points of the region. A region that is one point gives only that."""
        return self.region.sample(count, seed).points

    # A condition as plug-ins know it.
    @property
    def axis(self: Constraint[Face]) -> int:
        return self.region.axis

    @property
    def side(self: Constraint[Face]) -> int:
        return self.region.side


Equation = Constraint[Interior]
Condition = Constraint[Face]
Interface = Constraint[Seam]
PartCondition = Constraint["Part"]


class Evolution(NamedTuple):
    """The direction in which a solution is marched."""

    time: int  # the coordinate's number
    backward: bool  # from the upper end

    @property
    def direction(self) -> int:
        return -1 if self.backward else 1


@dataclass(frozen=True, eq=False)
class Edge:
    """A stretch of a shape's boundary: the common zeros of some levels, as far as these points reach."""

    levels: Levels
    points: Array


@dataclass(frozen=True)
class Clash:
    """A corner or edge at which data contradict each other, or at which one condition's data jump or kink."""

    conditions: tuple[int, ...]  # by index; none on a shape
    position: Mapping[int, float]  # on two axes, or fewer with an edge
    jump: bool  # in the solution's value, not only in a derivative
    edge: Edge | None = None


@dataclass(frozen=True, eq=False)
class Feature:
    """A narrow peak, front or shape in the data. Each array has an entry for each axis."""

    lo: Array  # the corners of a box that holds it
    hi: Array
    spacing: Array  # of nodes that see it; infinite along an axis on which nothing is narrow
    landmarks: Array  # points that lie on it


@dataclass(frozen=True, eq=False)
class Modes:
    """What the linearised operator does to waves."""

    amplifies: bool = False  # it can turn a small residual into a large error, by resonance or by growth
    wavenumbers: Array | float = 0.0  # by axis, of the waves that resonate or grow fastest: a grid must hold them
    growth: float = 0.0  # of the fastest wave, in e-foldings over the whole evolution
    undamped: bool = False  # short waves travel on, so that a kink in the data does not stay where it is


@dataclass(frozen=True, eq=False)
class Problem:
    axes: tuple[Coordinate, ...]
    dependents: tuple[Unknown, ...]
    equations: tuple[Equation, ...]
    conditions: tuple[Condition, ...] = ()  # on whole faces; on a shape, only those in time
    interfaces: tuple[Interface, ...] = ()  # across breakpoints, and between the ends of periodic axes
    guess: tuple[Expr, ...] | None = None
    pins: tuple[Constraint[Point], ...] = ()  # each fixes a floating constant. The gauge sees to them.
    means: Mapping[int, float] = field(default_factory=dict)  # by floating unknown, where 0 is not the one meant
    # Unless the region is the box, with conditions on whole faces and interfaces that follow the axes:
    shape: Shape | None = None
    parts: tuple[Part, ...] = ()  # they cover the boundary once, the ends of periodic axes too
    part_conditions: tuple[PartCondition, ...] = ()  # with the normal written out in the coordinates
    contacts: tuple[Constraint[Contact], ...] = ()  # across the interfaces in space, in place of seams
    outline: Outline | None = None  # in the plane; see `outline_of`
    outputs: Mapping[str, Quantity] = field(default_factory=dict)
    family: Family | None = None  # its parameters are the last of the axes
    inverse: Inverse | None = None  # what is to be found. The formulas above hold its starting values.
    # What analysis has found.
    clashes: tuple[Clash, ...] = ()
    features: tuple[Feature, ...] = ()
    wavenumbers: tuple[float, ...] = ()  # by axis: the highest angular frequency of the data
    has_curves: bool = False  # data jump or kink across curves that follow no axis
    boundary_layers: tuple[Feature, ...] = ()  # at faces where the operator allows a thin one
    modes: Modes = Modes()  # about the guess or the initial state
    singular_faces: tuple[Face, ...] = ()  # toward which a source grows without bound
    has_fronts: bool = False  # shocks or free fronts, at which no method has a small maximum error

    def __repr__(self) -> str:
        return summary(self)

    def blind(self) -> Problem:
        """The mathematics alone, without what a file adds to it: no exact solution, no name, no text."""
        return Problem(**{part.name: getattr(self, part.name) for part in fields(Problem)})

    def with_found(self, values: Values) -> Problem:
        """An inverse problem with these values in its formulas."""
        assert self.inverse
        return replace(self.inverse.member(values), inverse=self.inverse)

    def mapped(self, change: Callable[[Expr], Expr]) -> Problem:
        """With each constraint's residual changed."""
        changed: dict[str, Any] = {}
        for kind in CONSTRAINT_KINDS:
            changed[kind] = tuple(replace(c, residual=change(c.residual)) for c in getattr(self, kind))
        return replace(self, **changed)

    def quantity(self, text: str) -> Quantity:
        """A formula of the solution, in the names that the problem's file declares."""
        raise ProblemError("Only a loaded problem can read formulas.", f"Known: {', '.join(self.unknowns)}.")

    @cached_property
    def constraints(self) -> tuple[Constraint[Region], ...]:
        every: list[Constraint[Region]] = [*self.equations, *self.all_conditions]
        every += [*self.interfaces, *self.contacts, *self.pins]
        return tuple(replace(c, name=name) for c, name in zip(every, distinct(c.text for c in every), strict=True))

    @property
    def all_conditions(self) -> tuple[Constraint[Any], ...]:
        """On faces and on parts."""
        return (*self.conditions, *self.part_conditions)

    def residual(self, derivative: Candidate, points: Any) -> Any:
        """For plug-ins: the equations at the points, then every other constraint at their projections on it."""
        return joined([constraint.at(derivative, points) for constraint in self.constraints])

    @property
    def interior(self) -> Interior:
        return self.shape or Interior(self.axes)

    @property
    def is_box(self) -> bool:
        return self.shape is None

    def conditions_on(self, *parts: Some) -> list[Constraint[Some]]:
        return [condition for condition in self.all_conditions if condition.region in parts]

    @property
    def coordinates(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @cached_property
    def unknowns(self) -> tuple[str, ...]:
        return tuple(unknown.name for unknown in self.dependents)

    @cached_property
    def time(self) -> int | None:
        """The coordinate that has the role of time."""
        return next((d for d, axis in enumerate(self.axes) if axis.is_time), None)

    @cached_property
    def orders(self) -> list[list[int]]:
        """orders[m][d]: the highest derivative of unknown m along axis d in the equations."""
        orders = [[0] * len(self.axes) for _ in self.unknowns]
        for v in fields_in(*(equation.expanded for equation in self.equations)):
            orders[v.unknown] = list(map(max, orders[v.unknown], v.alpha))
        return orders

    @cached_property
    def residuals(self) -> list[Expr]:
        """Of the expanded equations, then of the conditions."""
        return [e.expanded for e in self.equations] + [c.residual for c in self.all_conditions]

    @cached_property
    def linear(self) -> bool:
        return all(map(is_linear, self.residuals))

    @cached_property
    def gauge(self) -> Gauge:
        variables, t = fields_in(*self.residuals), self.time
        anchored = {v.unknown for v in variables if not v.order}
        floating = tuple(m for m in range(len(self.unknowns)) if m not in anchored)
        pins = {fields_in(pin.residual)[0].unknown: (pin.region, pin.residual) for pin in self.pins}
        changing = {v.unknown for v in variables if t is None or v.alpha[t]}
        return Gauge(floating, pins, self.means, tuple(m for m in floating if m not in changing))

    @cached_property
    def evolution(self) -> Evolution | None:
        """Along time; without such a coordinate, along the only one that has all its conditions at one end."""
        found = []
        for d in range(len(self.axes)) if self.time is None else [self.time]:
            at_lower, at_upper = (bool(self.conditions_on(face)) for face in faces(self.axes, d))
            if at_lower != at_upper and not self.axes[d].periodic:
                found.append(Evolution(d, at_upper))
        return found[0] if len(found) == 1 else None

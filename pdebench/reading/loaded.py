"""A problem together with all else that its file says."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from pdebench.problem.model import Problem
from pdebench.problem.summary import summary
from pdebench.reading.scope import Scope
from pdebench.reading.statements import Statement
from pdebench.symbolic.expression import Expr, bounded_work
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.problem.inverse import Values
    from pdebench.problem.quantities import Quantity


@dataclass(frozen=True)
class Names:
    """What it takes to read one more formula as the file's own were read."""

    scope: Scope
    complex_unknowns: Collection[int]
    conditions: Sequence[Statement]  # which tell what `rest` is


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
class LoadedProblem(Problem):
    """What is added here is for running, scoring and reporting. `blind` removes it."""

    name: str = ""
    exact: tuple[Expr, ...] | None = None
    reference: Reference | None = None
    methods: tuple[MethodSpec, ...] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)  # as typed, after overrides
    text: str = ""  # of the file
    overrides: Mapping[str, str] = field(default_factory=dict)
    names: Names | None = None
    true_values: Mapping[str, Expr] = field(default_factory=dict)  # of `find`; a function's arguments are coordinates
    with_outputs: Callable[[Mapping[str, Expr]], LoadedProblem] | None = None  # `Inverse.recipe`, for the whole file

    def with_found(self, values: Values) -> LoadedProblem:
        assert self.inverse and self.with_outputs
        member = self.with_outputs(self.inverse.bound(values))
        mathematics = {part.name: getattr(member, part.name) for part in fields(Problem) if part.name != "inverse"}
        return replace(self, **mathematics, names=member.names)

    def __repr__(self) -> str:
        return summary(self, self.name)

    @property
    def files(self) -> Mapping[str, bytes]:
        """Its tables and readings, by their names in `text`."""
        return self.names.scope.folder.contents if self.names else {}

    def quantity(self, text: str) -> Quantity:
        from pdebench.reading.outputs import read_quantity  # which plain values never load

        assert self.names
        with bounded_work():
            return read_quantity(text, self, self.names)

"""A problem together with all else that its file says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pdebench.problem.model import Problem
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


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

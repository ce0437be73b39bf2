"""What is stored as JSON of each solve. docs/results.md describes each field."""

from collections.abc import Iterable
from math import inf, isfinite
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

FORMAT = 1
"""Of a record. Fields have been added, and none has changed its meaning."""

Norm = Literal["max", "mean", "l2"]
"""Of the absolute error; `l2` is its root mean square. The mean stands in for the maximum at shocks and free fronts."""


def finite(value: float | None) -> float | None:
    """JSON has no other numbers."""
    return float(value) if value is not None and isfinite(value) else None


def named(names: Iterable[str], values: Iterable[float]) -> dict[str, float | None]:
    return dict(zip(names, map(finite, values), strict=True))


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: int = FORMAT


class Scored(BaseModel):
    """An approximate solution's errors. None stands for one that is infinite, or was not measured."""

    model_config = ConfigDict(defer_build=True)

    max_error: float | None = None  # over all unknowns
    errors: dict[str, float | None] = {}  # by unknown, in the norm that is judged; format 1 has none

    @property
    def judged_errors(self) -> list[float]:
        return [inf if error is None else error for error in list(self.errors.values()) or [self.max_error]]

    @property
    def is_scored(self) -> bool:
        return max(self.judged_errors) < inf


class Step(Scored):
    """One rung of a race."""

    seconds: float
    size: int
    spacing: float | None = None
    query_seconds: float | None = None  # of a family, where this rung is the first to meet a target

    @model_serializer(mode="wrap")
    def _without_absent_query(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Few of the many rungs have one."""
        return {key: value for key, value in serialise(self).items() if key != "query_seconds" or value is not None}


class Reading(BaseModel):
    """An output's value; of a curve, at one position."""

    model_config = ConfigDict(defer_build=True)

    at: dict[str, float] = {}
    value: float | None = None
    error: float | None = None  # estimated


class Finding(BaseModel):
    """One name under `find`. A function's errors are root mean squares over its arguments."""

    model_config = ConfigDict(defer_build=True)

    value: float | None = None  # of a constant
    uncertainty: float | None = None  # the standard error; without readings, the estimated numerical error
    error: float | None = None  # absolute, against the true values


class TrueValues(BaseModel):
    """Of one name under `find`."""

    model_config = ConfigDict(defer_build=True)

    values: list[float]  # one for a constant, and for a function those at a sample of its arguments
    size: float  # what makes an error relative; 1 for a truth of 0
    error: float = 0.0  # their own, where they are a reference's


class Record(Scored, Stored):
    """One solve. A figure that does not apply is None."""

    key: str
    problem: str
    method: str
    options: dict[str, Any]
    status: Literal["converged", "stopped", "failed"]
    message: str
    seconds: float | None = None
    norm: Norm = "max"  # of `errors`
    bounded: list[str] = []  # the unknowns whose entry in `errors` is the reference's own error
    relative_l2: float | None = None
    max_dw: float | None = None
    error_is_bound: bool = False  # `max_error` is the reference's own, below which nothing can be measured
    l2_is_bound: bool = False  # likewise `relative_l2`
    mean_squared_error: float | None = None
    nodal_error: float | None = None
    below: float | None = None  # the share of test points at which the solution lies under the truth
    label: str = ""  # of a contender or a plug-in
    kind: str = ""  # a plug-in's name; or in a race, stencils, spectral or networks
    scheme: str = ""
    shape: str = ""
    nodes: list[int] = []  # of the grid or the training points, by axis
    size: int | None = None
    steps: int | None = None
    spacing: float | None = None  # the mesh width of a stencil, as a share of the box
    omega: float | None = None  # the factor of a relaxation
    loss: float | None = None
    tol: float | None = None
    estimate: float | None = None
    tols: dict[str, float | None] = {}  # by unknown; `tol` is the largest
    estimates: dict[str, float | None] = {}  # likewise
    notes: list[str] = []
    applies: bool = True
    out_of_time: bool = False
    out_of_memory: bool = False
    lost: bool = False  # the workers gave no answer, which says nothing about the method: --resume tries again
    evaluation_seconds: float | None = None  # for each point
    query_seconds: float | None = None  # of a family: for one new value of the parameters
    at: list[dict[str, float | None]] = []
    blind: list[int] = []  # the entries of `at` that lie so near a jump that no error is judged there
    outputs: dict[str, list[Reading]] = {}  # by name; a complex one has two, as an unknown has
    found: dict[str, Finding] = {}
    misfit: dict[str, float | None] = {}  # by unknown that was read: the root mean square
    noise: dict[str, float | None] = {}  # likewise: as it was stated, or else estimated
    probe: list[float | None] = []  # the first test points' values, by which solutions are told apart
    rungs: list[Step] = []
    seed: int = 0
    threads: int = 1
    memory: float | None = None  # bytes that a rung was allowed
    parallel: bool = False
    versions: dict[str, str] = {}
    machine: dict[str, str] = {}

    @model_validator(mode="after")
    def _flags_of_earlier_records(self) -> Self:
        """There, only the message told of memory, and one flag stood for both norms."""
        if "l2_is_bound" not in self.model_fields_set:
            self.l2_is_bound = self.error_is_bound
        if "out_of_memory" not in self.model_fields_set:
            self.out_of_memory = ": too much memory." in self.message
        return self

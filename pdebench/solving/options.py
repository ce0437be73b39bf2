"""The options of the built-in methods. `None` leaves the choice to the method."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import prod
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from pdebench import limits
from pdebench.errors import ProblemError, suggest
from pdebench.numerals import decimal_point
from pdebench.problem.model import Problem

PAPER_DECAY = 0.95
"""The paper's bound is ε_t = PAPER_DECAY^t (docs/paper.md). It stands here so that reports need no torch."""

_LEAST_MEMORY = 1e6  # bytes: less must be a number that lacks its unit


def _word(value: Any) -> str:
    return re.sub("[ _–]", "-", str(value).strip().lower())


def _decimal(value: Any) -> Any:
    return decimal_point(value.replace("−", "-")) if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    """Let 3e4 stand for a whole number."""
    return float(value) if isinstance(value, str) and "e" in value.lower() else value


Word = BeforeValidator(_word)
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_decimal)]
Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_whole)]
Nodes = Annotated[int, Field(ge=3, lt=2**63), BeforeValidator(_whole)]


class Options(BaseModel):
    """What every method takes. A plug-in's own options are in `model_extra`, as they were typed."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    tol: Positive | dict[str, Positive] | None = None
    accuracy: Positive | None = None
    time_limit: Positive | None = None
    points: Nodes | dict[str, Nodes] | None = None
    seed: Whole = 0

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude_none=True)

    def points_along(self, coordinates: Sequence[str]) -> list[int | None]:
        return [self.points.get(c) if isinstance(self.points, dict) else self.points for c in coordinates]


class FdmOptions(Options):
    model_config = ConfigDict(extra="forbid")

    order: Annotated[Literal["2", "4", "6", "spectral"], Word] | None = None
    solver: Annotated[Literal["auto", "gauss-seidel", "sor", "direct", "multigrid", "transform"], Word] | None = None
    omega: Annotated[Positive, Field(lt=2)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _omega_asks_for_sor(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {**given, "solver": "sor"} if given.get("omega") and not given.get("solver") else given


class AnnOptions(Options):
    model_config = ConfigDict(extra="forbid")

    optimizer: Annotated[Literal["auto", "lm", "elm", "paper", "bfgs", "lbfgs", "adam", "adam+lbfgs"], Word] = "auto"
    hidden: Annotated[str, Field(pattern=r"^[1-9][0-9]{0,11}(x[1-9][0-9]{0,11}){0,49}$")] | None = None
    activation: Annotated[Literal["sigmoid", "tanh", "sin"], Word] | None = None
    slope: Positive = 1.0
    constraints: Annotated[Literal["exact", "penalty"], Word] = "exact"
    bound: Annotated[Literal["scale", "stop", "none"], Word] = "scale"
    start: Annotated[Literal["stated", "random"], Word] = "stated"
    decay: Annotated[Positive, Field(lt=1)] = PAPER_DECAY
    loss: Annotated[Literal["sum", "mean"], Word] = "sum"
    factor: Annotated[Literal["printed", "unit"], Word] = "printed"
    sampling: Annotated[Literal["uniform", "chebyshev", "random"], Word] | None = None
    steps: Whole | None = None
    learning_rate: Positive | None = None
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:(0|[1-9][0-9]?))?)$"), Word] = "cpu"

    @field_validator("hidden", mode="before")
    @classmethod
    def _layers(cls, value: Any) -> Any:
        return None if value is None else re.sub(r"\s*[x×*]\s*", "x", str(value).strip().lower())

    def activation_or(self, default: str) -> str:
        """A `slope` alone asks for the sigmoid that it belongs to."""
        return self.activation or ("sigmoid" if "slope" in self.model_fields_set else default)

    @property
    def layers(self) -> tuple[int, ...] | None:
        return tuple(map(int, self.hidden.split("x"))) if self.hidden else None


BUILT_IN: dict[str, type[Options]] = {"fdm": FdmOptions, "ann": AnnOptions}
_FORMS = {
    "hidden": "Give units as 10, or layers as 20x20x20.",
    "tol": "Give a positive number, or one for each unknown as {u: 1e-6, v: 1e-9}.",
    "omega": "SOR converges only between 0 and 2. Leave it out for the best value.",
    "device": "Give cpu, cuda, or one of several GPUs as cuda:1.",
    "points": "Give a whole number from 3 up, or one for each coordinate as {x: 20, y: 10}.",
}
Model = TypeVar("Model", bound=Options)


def validate(model: type[Model], given: Mapping[str, Any], problem: Problem) -> Model:
    """Raises `ProblemError` for the first option that is wrong."""
    coordinates = problem.coordinates
    values = {_word(key).replace("-", "_"): value for key, value in given.items()}
    try:
        options = model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            raise ProblemError(f"Unknown option '{key}'.", suggest(key, model.model_fields)) from None
        words = _choices(model.model_fields[key].annotation)
        remedy = suggest(str(values[key]), words) if words else _FORMS.get(key, f"{first['msg']}.")
        if key == "hidden" and isinstance(values[key], list | tuple):
            remedy = f"Write layers as {'x'.join(map(str, values[key]))}."
        raise ProblemError(f"'{key}' cannot be '{values[key]}'.", remedy) from None
    if isinstance(options, AnnOptions) and options.optimizer == "elm" and len(options.layers or ()) > 1:
        raise ProblemError("'elm' has one hidden layer.", "Give 'hidden' as one number, or use 'optimizer: lm'.")
    for name in options.points if isinstance(options.points, dict) else ():
        if name not in coordinates:
            raise ProblemError(f"'points' names '{name}', which is not a coordinate.", suggest(name, coordinates))
    for name in options.tol if isinstance(options.tol, dict) else ():
        if not any(name in (unknown.name, unknown.part_of) for unknown in problem.dependents):
            raise ProblemError(f"'tol' names '{name}', which is not an unknown.", suggest(name, problem.unknowns))
    _check_size(options, problem)
    return options


def _check_size(options: Options, problem: Problem) -> None:
    coordinates = problem.coordinates
    counts = [n or 1 for n in options.points_along(coordinates)]
    if isinstance(options, AnnOptions):
        weights = sum((a + 1) * b for a, b in pairwise([len(coordinates), *(options.layers or ())]))
        limits.enforce(weights, limits.NETWORK_WEIGHTS, "The number of weights, and so the memory,", "Lower 'hidden'.")
        limit = limits.NETWORK_POINTS
    else:
        if problem.time is not None:
            limits.enforce(counts[problem.time], limits.NETWORK_POINTS, "The number of times", "Lower 'points'.")
        counts = [n for n, axis in zip(counts, problem.axes, strict=True) if axis.is_space]
        limit = limits.GRID_NODES
    limits.enforce(prod(counts), limit, "The number of nodes, and so the memory,", "Lower 'points'.")


def in_bytes(given: str | float) -> float:
    """An amount of memory as people type it, such as 8GB."""
    text = decimal_point(given) if isinstance(given, str) else given
    try:
        count = float(text)
    except ValueError:
        try:
            count = TypeAdapter(ByteSize).validate_python(text)
        except ValidationError:
            count = 0
    if not _LEAST_MEMORY <= count < float("inf"):
        raise ProblemError(f"The memory cannot be '{given}'.", "Give it with a unit, such as 8GB or 500MB.")
    return float(count)


def _choices(annotation: Any) -> list[str]:
    return [word for arg in get_args(annotation) for word in ([arg] if isinstance(arg, str) else _choices(arg))]

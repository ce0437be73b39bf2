"""What is stored as JSON. docs/results.md describes each field."""

from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

FORMAT = 1


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: int = FORMAT


class Step(BaseModel):
    """One rung of a race."""

    seconds: float
    max_error: float | None
    size: int
    spacing: float | None = None


class Record(Stored):
    """One solve. A figure that does not apply is None."""

    key: str
    problem: str
    method: str
    options: dict[str, Any]
    status: Literal["converged", "stopped", "failed"]
    message: str
    seconds: float | None = None
    max_error: float | None = None
    relative_l2: float | None = None
    max_dw: float | None = None
    error_is_bound: bool = False  # the errors are the reference's own, below which nothing can be measured
    mean_squared_error: float | None = None
    nodal_error: float | None = None
    below: float | None = None  # the share of test points at which the solution lies under the truth
    label: str = ""
    scheme: str = ""
    shape: str = ""
    nodes: list[int] = []  # of the grid or the training points, by axis
    size: int | None = None
    steps: int | None = None
    loss: float | None = None
    tol: float | None = None
    estimate: float | None = None
    notes: list[str] = []
    applies: bool = True
    out_of_time: bool = False
    evaluation_seconds: float | None = None  # for each point
    at: list[dict[str, float | None]] = []
    probe: list[float | None] = []  # the first test points' values, by which solutions are told apart
    rungs: list[Step] = []
    seed: int = 0
    threads: int = 1
    parallel: bool = False
    versions: dict[str, str] = {}
    machine: dict[str, str] = {}


class TruthSummary(Stored):
    """What a problem's errors are measured against."""

    kind: Literal["exact", "data", "refinement", "none"]
    description: str
    size: float | None = None  # max|u|
    error: float = 0.0  # its own
    lift_error: float | None = None
    lift_l2: float | None = None


class Case(BaseModel):
    """A problem as a report needs it."""

    key: str
    name: str
    coordinates: list[str]
    unknowns: list[str]
    domain: list[tuple[float, float]]
    statements: list[tuple[str, str]]  # equations and conditions, as text and as LaTeX
    parameters: dict[str, str]
    text: str
    truth: TruthSummary = Field(validation_alias=AliasChoices("yardstick", "truth"), serialization_alias="yardstick")
    runs: list[str] = []  # the keys of its records


class Manifest(Stored):
    """One command's plan, which is written before its records."""

    kind: Literal["run", "compare", "tables"]
    command: str
    date: str
    machine: dict[str, str]
    versions: dict[str, str]
    budget: float | None = None
    cases: list[Case] = []

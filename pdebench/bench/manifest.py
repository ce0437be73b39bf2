"""What a study stores beside its records: its problems, their truths and its rules. See docs/results.md."""

from typing import Annotated, Literal, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from pdebench.bench.records import Norm, Reading, Record, Stored, TrueValues

STUDY_FORMAT = 2
"""Of a manifest. In format 1 it lists no files, and targets are shares of max|u| over all unknowns."""

OwnFile = Annotated[str, StringConstraints(pattern=r"^(figures/)?[a-z0-9][a-z0-9.-]*$")]
"""A listed file may be deleted, so no name may lead out of the folder."""

TARGETS = (1e-3, 1e-6, 1e-9)
"""The default errors to race to, as shares of each unknown's range."""

_FORMAT_1_TIME = "t"


class TruthSummary(Stored):
    """What a problem's errors are measured against."""

    kind: Literal["exact", "data", "refinement", "none"]
    description: str
    size: float | None = None  # max|u|
    error: float = 0.0  # its own maximum error, or at fronts the mean one, of the worst unknown
    relative_l2: float = 0.0  # its own
    lift_error: float | None = None
    lift_l2: float | None = None
    norm: Norm = "max"
    errors: dict[str, float] = {}  # its own, by unknown and in `norm`
    lift_errors: dict[str, float | None] = {}
    targets: tuple[float, ...] = TARGETS  # loosest first
    outputs: dict[str, list[Reading]] = {}  # the true ones, in a race
    found: dict[str, TrueValues] = {}  # of an inverse problem
    found_against: str = ""  # where those come from
    tolerances: dict[float, dict[str, float]] = {}  # the error that each target allows in each unknown
    remark: str = ""  # what audited solutions have said of it
    withdrawn: bool = False  # there was a reference, until an audited solution contradicted it

    @property
    def by_unknown(self) -> bool:
        """False in format 1."""
        return bool(self.tolerances) or self.size is None


class Case(BaseModel):
    """A problem as a report needs it."""

    key: str
    name: str
    coordinates: list[str]
    time: str | None = None  # the coordinate that has this role
    family: list[str] = []  # the coordinates that are parameters
    switches: list[float] = []  # the times at which data jump or kink
    unknowns: list[str]
    domain: list[tuple[float, float]]
    statements: list[tuple[str, str]]  # equations and conditions, as text and as LaTeX
    parameters: dict[str, str]
    text: str
    files: dict[str, str] = {}  # the copies of those that the text names
    truth: TruthSummary = Field(validation_alias=AliasChoices("yardstick", "truth"), serialization_alias="yardstick")
    sought: dict[str, list[str]] = {}  # the names under `find`, with the arguments of functions
    readings: str = ""  # in words
    is_shaped: bool = False  # not a box with conditions on whole faces
    loops: list[list[tuple[float, float]]] = []  # of a plane shape's boundary, with the region on their left
    velocity: dict[str, str] = {}  # of a flow: the unknown that is its component along each coordinate
    runs: list[str] = []  # the keys of its records

    @model_validator(mode="after")
    def _time_of_format_1(self) -> Self:
        """There, the name gave the role."""
        if "time" not in self.model_fields_set and _FORMAT_1_TIME in self.coordinates:
            self.time = _FORMAT_1_TIME
        return self

    @property
    def is_fit(self) -> bool:
        return bool(self.sought or self.readings)

    @property
    def truth_key(self) -> str:
        """Of the fields that hold the truth."""
        return f"truth-{self.key}"


class Rules(BaseModel):
    """What holds for all solves of a study alike."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    targets: tuple[float, ...] = TARGETS  # loosest first
    norm: Norm = "max"
    memory: float | None = None  # bytes for one rung; None leaves it to the machine


class Published(BaseModel):
    """What others reached on a case of a suite."""

    model_config = ConfigDict(defer_build=True)

    best: float  # the least relative L2 error
    by: str
    adapted: str = ""  # how the case differs from theirs
    remark: str = ""
    counts: bool = True  # False where a small error is no merit of a method


class Suite(BaseModel):
    model_config = ConfigDict(defer_build=True)

    name: str
    title: str
    source: str
    cases: dict[str, Published]  # by the problem's name in lower case, which is also its file's

    def published(self, case: Case) -> Published:
        """A sweep adds its values to the name."""
        return self.cases[case.name.partition(" ")[0].lower()]


class Manifest(Stored):
    """One command's plan, which is written before its records."""

    format: int = STUDY_FORMAT
    kind: Literal["run", "compare", "tables"]
    command: str
    date: str
    machine: dict[str, str]
    versions: dict[str, str]
    budget: float | None = None
    rules: Rules = Field(default_factory=Rules)
    suite: Suite | None = None
    cases: list[Case] = []
    plan: list[str] = []  # a digest of each thing asked for; a command that asks for all of them may resume the study
    files: list[OwnFile] | None = None  # the tables and figures written so far
    records: dict[str, Record] = {}  # by key, in a compact study only

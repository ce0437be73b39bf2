"""What solving on one mesh gives, steady or marched, and what the ladder of meshes needs of either."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from pdebench.fdm.discretisation import Discretisation
from pdebench.problem.gauge import Fields
from pdebench.solving.protocol import Rung
from pdebench.symbolic.expression import Alpha
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.solving.inverse.fit import Fit

OUTPUT_TIMES = 11
"""Of a marched solution, unless `points` gives their number."""

TOO_FEW_POINTS = "The given 'points' cannot meet 'tol'. Raise 'points' or leave it out."


@runtime_checkable
class Differentiable(Protocol):
    """Fields that know their own derivatives."""

    def derivative(self, unknown: int, alpha: Alpha, points: Array) -> Array: ...


@dataclass(frozen=True)
class Stage:
    mesh: Discretisation  # the last, if it was refined on the way
    fields: Fields
    solver: str
    steps: int | None
    solved: bool = True
    floor: Array | float = 0.0  # by unknown: errors that a comparison with another stage might not show
    mean_floor: Array | None = None  # their root mean squares, where those are known
    gain: float = 0.0  # a rung's, where the mesh's growth is not the usual one
    doubt: Callable[[], str | None] = lambda: None
    end: str | None = None  # why no further stage could meet the goal
    omega: float | None = None  # these are a rung's
    residuals: Sequence[tuple[int, float]] = ()
    fit: Fit | None = None


@dataclass(frozen=True, repr=False)
class GridRung(Rung):
    """It keeps its mesh, on which a fit takes its sensitivities."""

    mesh: Discretisation | None = None
    is_marched: bool = False


class Engine(Protocol):
    def bytes_needed(self, mesh: Discretisation) -> float: ...

    def prepare(self, mesh: Discretisation) -> None:
        """Before a stage on a mesh whose size the user gave."""

    def stage(self, mesh: Discretisation) -> Stage: ...

    def next_mesh(self) -> Discretisation | None:
        """After the last stage. None if no further one could differ from it."""

"""What solving on one mesh gives, steady or marched."""

from collections.abc import Callable
from dataclasses import dataclass

from pdebench.fdm.grids.grid import GridFunction


@dataclass(frozen=True)
class Stage:
    function: GridFunction
    solver: str
    steps: int | None
    solved: bool = True
    doubt: Callable[[float], str | None] | None = None
    last: bool = False  # a further stage would be the same
    noise: float = 0.0  # errors that a finer mesh would not remove

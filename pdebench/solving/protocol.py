"""The protocol between the ladder and a method, built in or plugged in."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from pdebench.problem.gauge import Fields
from pdebench.problem.model import Derivatives, Problem
from pdebench.solving.goal import Goal
from pdebench.solving.snapshots import Snapshot, is_network
from pdebench.symbolic.program import Array

if TYPE_CHECKING:  # forward problems never load it
    from pdebench.solving.inverse.fit import Fit


@dataclass(frozen=True)
class Rung:
    """One approximate solution. A method yields better and better ones."""

    evaluate: Fields
    size: int  # unknowns or trained weights
    scheme: str = ""  # what really ran, such as "five-point, sparse LU"
    shape: str = ""  # grid or layers, such as "65x65"
    steps: int | None = None  # sweeps, iterations or training steps
    spacing: float | None = None  # mesh width as a share of the box, from which an order is observed
    nodes: Sequence[Array] | None = None  # the grid's or the training points' positions on each axis
    loss: Sequence[float] = ()  # at each step
    dw: Sequence[float] = ()  # max Δw at each step
    notes: Sequence[str] = ()  # choices that the user should see
    gain: float = 1.0  # a safe lower bound on (difference from the last rung) / (this rung's error)
    floor: Array | float = 0.0  # by unknown: errors that it may share with the last rung, as an integrator's
    mean_floor: Array | None = field(default=None, kw_only=True)  # their root mean squares, where those are known
    partial: bool = False  # too close to the last rung for their difference to measure an error
    solved: bool = True  # False where steps or time ran out on this rung
    fronts: bool = False  # shocks have formed, so that its mean error is judged
    fit: Fit | None = None  # of an inverse problem: what has been found, and the forward problem that this rung solves
    # Called with the tolerance once rungs agree. Returns a reason not to trust them, or None.
    doubt: Callable[[float], str | None] | None = None
    derivative: Derivatives | None = None  # exact ones, of order 1 and up. Without it, values are differenced.
    # Only for the audit's own second discretisation: whether its grid holds waves of these wavenumbers.
    holds: Callable[[Array | float], bool] | None = None
    omega: float | None = None  # the factor of a relaxation
    residuals: Sequence[tuple[int, float]] = ()  # of a relaxation: (sweeps so far, the residual's norm)

    def __post_init__(self) -> None:
        if is_network(self.evaluate):
            object.__setattr__(self, "evaluate", Snapshot(self.evaluate))

    def __repr__(self) -> str:
        return f"<Rung: {self.in_words}>"

    @property
    def in_words(self) -> str:
        return ", ".join(str(part) for part in (self.scheme, self.shape, f"size {self.size}") if part)


def each_changed(rungs: Iterator[Rung], change: Callable[[Rung], Rung]) -> Generator[Rung, None, Any]:
    """As `map`, which would lose the cause that a method returns when it runs out of rungs."""
    while True:
        try:
            rung = next(rungs)
        except StopIteration as end:
            return end.value
        yield change(rung)


def below_given_size(tol: float) -> str:
    """The doubt of a rung that only serves to measure the error at the size that the user gave."""
    return "The given size was not reached."


class Method(Protocol):
    """A solver. It may also define `is_fixed(problem, options) -> bool`, for options that fix its size or steps."""

    def rungs(self, problem: Problem, options: Any, goal: Goal) -> Iterator[Rung]:
        """Yield solutions of growing cost. The ladder stops asking once `goal` is met.

        Raise `Unsupported` where the method does not apply, and `SolveError` where it breaks down.
        On running out of rungs, return the cause and a remedy as text.
        """
        ...

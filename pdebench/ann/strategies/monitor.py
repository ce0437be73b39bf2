"""Which trained models become rungs, and whether their agreement can be trusted. Loss is not error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf

from pdebench.errors import SINGULAR, SolveError
from pdebench.problem.gauge import Fields
from pdebench.solving.goal import Goal
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

ROUND_OFF = 1e-13
"""A scaled residual below which no further fall can be expected."""

_SOLVED = 1e-4  # a larger scaled loss is only a minimum, as it is where there is no solution
_FALL = 3.0  # the error is linear in the residual, so two models this far apart measure it


@dataclass(frozen=True)
class Checkpoint:
    evaluate: Fields
    residual: float  # scaled root mean square, at points that were not trained on
    unit: float  # what 1 in `residual` is in the solution's units
    amplification: Callable[[], float]  # max |δu| / |δr|; costly, and asked for only when rungs agree
    size: int
    scheme: str
    shape: str
    notes: Sequence[str]
    nodes: Sequence[Array] | None = None
    solved: bool = True
    # Iterates of one network share their smooth errors, which then do not show in a difference. Their residual
    # must bound the error too, up to this factor for the part of it that oscillates and does little harm.
    smoothing: float = inf


@dataclass
class Monitor:
    goal: Goal
    magnitude: float = 0.0  # max|u|, roughly
    loss: list[float] = field(default_factory=list)
    dw: list[float] = field(default_factory=list)
    best: float = inf  # the least residual so far, in the solution's units
    _firm: Checkpoint | None = None

    @property
    def tolerance(self) -> float:
        return self.goal.tolerance(self.magnitude)

    def offer(self, checkpoint: Checkpoint, always: bool = False) -> list[Rung]:
        """A rung if the checkpoint is the best so far, or `always`."""
        residual = checkpoint.residual * checkpoint.unit
        settled = checkpoint.residual < ROUND_OFF or residual < self.tolerance / 10
        if not (residual < self.best or settled or always):
            return []
        earlier = self._firm
        firm = earlier is None or settled or residual < earlier.residual * earlier.unit / _FALL
        self.best, self._firm = min(self.best, residual), checkpoint if firm else earlier
        return [
            Rung(
                checkpoint.evaluate,
                checkpoint.size,
                checkpoint.scheme,
                checkpoint.shape,
                steps=len(self.loss),
                nodes=checkpoint.nodes,
                loss=tuple(self.loss),
                dw=tuple(self.dw),
                notes=checkpoint.notes,
                partial=not firm,
                solved=checkpoint.solved and min(self.loss[-1:], default=inf) < _SOLVED,
                doubt=lambda tol: _doubt(checkpoint, earlier, tol),
            )
        ]


def _doubt(checkpoint: Checkpoint, earlier: Checkpoint | None, tol: float) -> str | None:
    if checkpoint.residual > 0.03:
        return "The networks agree, but none meets the equation: the problem may have no solution."
    gain = checkpoint.amplification()
    if gain > 1e9:
        raise SolveError(SINGULAR)
    if gain > 100 and earlier and gain > 3 * earlier.amplification():
        return "The operator looks singular: a wider network finds larger changes that leave the residual alone."
    if gain > 20 and gain * checkpoint.residual * checkpoint.unit > 300 * tol:
        return f"The loss is small, but this problem turns a residual into an error up to {gain:.0e} times as large."
    if gain * checkpoint.residual * checkpoint.unit > checkpoint.smoothing * tol:
        return "Successive networks agree, but the residual at fresh points is too large to confirm 'tol'."
    return None

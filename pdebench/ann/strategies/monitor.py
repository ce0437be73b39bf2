"""Which trained models become rungs, and whether their agreement can be trusted. Loss is not error."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from pdebench.ann.budget import memory_errors
from pdebench.errors import SINGULAR, SolveError
from pdebench.problem.features import around
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

Rungs = Generator[Rung, None, str]
"""Returns why there are no more."""

ROUND_OFF = 1e-13
"""A scaled residual below which no further fall can be expected."""

_MARGIN = 10  # a residual this far below the tolerance need not fall further
_SOLVED = 1e-4  # a larger scaled loss is only a minimum, as it is where there is no solution
_FALL = 3.0  # the error is linear in the residual, so two models this far apart measure it
_RANGE_POINTS = 32  # a range that is found too small only asks for a smaller residual
_RANGE_KNOWN = 1e-3  # a scaled residual at which the unknowns' ranges no longer change

_UNMET = 0.03  # a scaled residual at which a network is no solution at all
# Amplifications, max |δu| / |δr|. A well-posed problem's is about 1.
_NOTABLE_GAIN = 20
_SUSPECT_GAIN = 100
_SINGULAR_GAIN = 1e9  # what round-off leaves of a null vector
_GAIN_GROWTH = 3  # between two networks: the gain of a regular operator levels off
_GAIN_SLACK = 300  # the bound gain · residual is reached only by a residual along the weakest mode


@dataclass(frozen=True)
class Checkpoint:
    """A trained model, as far as it is judged and reported."""

    evaluate: Fields
    residual: float  # scaled root mean square, at points that were not trained on
    sizes: Array  # what 1 in `residual` is in each unknown's units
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

    @property
    def unscaled(self) -> float:
        """The residual in the units of the largest unknown, which compares across scalings."""
        return self.residual * float(self.sizes.max())


class Monitor:
    """Follows one solve through all its networks."""

    def __init__(self, problem: Problem, goal: Goal) -> None:
        self.problem, self.goal = problem, goal
        self.loss: list[float] = []
        self.dw: list[float] = []
        self.best = inf  # the least unscaled residual so far
        self._tolerances = goal.tolerances(np.zeros((len(problem.unknowns), 1)))
        self._ranges_wanted = goal.relative is not None and not self._tolerances.all()
        self._firm: Checkpoint | None = None

    def enough(self, sizes: Array) -> float:
        """The scaled residual that is well within every unknown's own tolerance."""
        return max(float((self._tolerances / _MARGIN / sizes).min()), ROUND_OFF)

    def offer(self, checkpoint: Checkpoint, always: bool = False) -> list[Rung]:
        """A rung if the checkpoint is the best so far, or `always`."""
        self._measure_ranges(checkpoint)
        settled = checkpoint.residual < self.enough(checkpoint.sizes)
        if not (checkpoint.unscaled < self.best or settled or always):
            return []
        earlier = self._firm
        firm = earlier is None or settled or checkpoint.unscaled < earlier.unscaled / _FALL
        self.best, self._firm = min(self.best, checkpoint.unscaled), checkpoint if firm else earlier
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
                doubt=partial(self._doubt, checkpoint, earlier),
            )
        ]

    def _measure_ranges(self, checkpoint: Checkpoint) -> None:
        if self._ranges_wanted and checkpoint.unscaled < self.best:
            problem, region = self.problem, self.problem.interior
            on_features = around(problem.features, problem.axes, _RANGE_POINTS)
            points = np.concatenate([region.sample(_RANGE_POINTS).points, on_features[region.contains(on_features)]])
            self._tolerances = self.goal.tolerances(np.nan_to_num(checkpoint.evaluate(points).T))
            self._ranges_wanted = checkpoint.residual > _RANGE_KNOWN

    @memory_errors()
    def _doubt(self, checkpoint: Checkpoint, earlier: Checkpoint | None, least_tolerance: float) -> str | None:
        if checkpoint.residual > _UNMET:
            return "The networks agree, but none meets the equation: its solution is too fine for them, or has none."
        gain = checkpoint.amplification()
        if not self.problem.evolution:  # an initial value problem may amplify, but cannot resonate
            if gain > _SINGULAR_GAIN:
                raise SolveError(SINGULAR)
            if gain > _SUSPECT_GAIN and earlier and gain > _GAIN_GROWTH * earlier.amplification():
                return "Wider networks find ever larger changes that leave the residual alone, as near a resonance."
        errors, tolerances = gain * checkpoint.residual * checkpoint.sizes, self._tolerances.clip(least_tolerance)
        if gain > _NOTABLE_GAIN and (errors > _GAIN_SLACK * tolerances).any():
            return (
                f"The loss is small, but this problem turns a residual into an error up to {gain:.0e} times as large."
            )
        if (errors > checkpoint.smoothing * tolerances).any():
            return "Successive networks agree, but the residual at fresh points is too large to confirm 'tol'."
        return None

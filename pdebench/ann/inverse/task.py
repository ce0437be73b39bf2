"""What the networks' ladders need of an inverse problem, with readings or without."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from math import inf

from pdebench.ann.fitting.elm import Fit
from pdebench.ann.inverse.evidence import Evidence
from pdebench.ann.inverse.joint import JointModel, Present
from pdebench.ann.inverse.rows import Coupled
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.strategies.monitor import Checkpoint, Monitor
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.inverse.fit import Fit as Found
from pdebench.solving.protocol import Rung

_RESOLVED = 1e-4


class Finished(Exception):
    """No further network would change the answer. It holds the reason."""

    def __init__(self, reason: str, is_misfit: bool) -> None:
        super().__init__(reason)
        self.is_misfit = is_misfit


class Task(Monitor, ABC):
    """Its `problem` is the forward one, with what is sought symbolic."""

    has_readings: bool
    may_widen = False  # a wider layer follows the present one
    needs_corners = False  # units at a shape's corners at once, without waiting for a layer to stall
    evidence: Evidence
    present: Present  # the best coefficients so far

    def __init__(self, problem: Problem, goal: Goal) -> None:
        super().__init__(problem, goal)
        self.is_trained, self.unmet = False, inf  # the constraints' residual at fresh points, as a share of the range
        self.fault: str | None = None  # why the last fit cannot be trusted

    def offer(self, checkpoint: Checkpoint, always: bool = False) -> list[Rung]:
        """A larger residual may come with better values, and the tolerance follows the noise."""
        self._ranges_wanted = self.goal.relative is not None
        if self.has_readings and not self.is_trained:
            self.best = inf
        if not self.has_readings:
            self.unmet = min(self.unmet, checkpoint.residual)
        return super().offer(checkpoint, always)

    @property
    def is_resolved(self) -> bool:
        """Whether the last layer holds the solution so well that no deep network would improve on it in good time."""
        return self.unmet < _RESOLVED

    @property
    def is_lost(self) -> bool:
        """Whether what the last layer found is no start for the next."""
        return False

    @abstractmethod
    def take(self, ansatz: Ansatz, is_trained: bool) -> None:
        """Set the sizes of its unknowns, and the evidence for it."""

    @abstractmethod
    def before_layer(self) -> bool:
        """Whether the next layer starts from the one before."""

    @abstractmethod
    def fit(self, collocation: Coupled, model: Model, start: Model | None, steps: int | None) -> Fit:
        """Of a fixed layer that is on trial."""

    @abstractmethod
    def settle(self, collocation: Coupled, fresh: Coupled, fit: Fit) -> Fit:
        """The output weights and the coefficients together, for the layer that was chosen."""

    @abstractmethod
    def assess(self, collocation: Coupled, fresh: Coupled, model: JointModel) -> None:
        """Of a model whose weights are all trained."""

    @abstractmethod
    def tune(self) -> None:
        """After that: renew the weights of the evidence."""

    @abstractmethod
    def found(self, rung: Rung, model: JointModel) -> Iterator[Rung]:
        """The rung with its fit. Raises `Finished` after the last one that is worth making."""

    def widen(self, weights: int) -> bool:
        """Take more coefficients if they are wanted, but no more than the network has weights."""
        return False

    def _judged(self, rung: Rung, found: Found, doubt: str | None, is_solved: bool) -> Rung:
        def doubts(tol: float) -> str | None:
            self.fault = None  # the ladder now tells it
            return doubt or (rung.doubt(tol) if rung.doubt else None)

        return replace(rung, fit=found, doubt=doubts, solved=rung.solved and is_solved)

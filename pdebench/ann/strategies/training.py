"""Training all weights of one network until it stalls, with rungs along the way."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import islice
from math import inf

from pdebench.ann.budget import Budget
from pdebench.ann.fitting.optimisers import LevenbergMarquardt, Steps
from pdebench.ann.fitting.ridge import amplification
from pdebench.ann.networks.deep import Deep
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler, sampler_for
from pdebench.ann.strategies.monitor import ROUND_OFF, Checkpoint, Monitor
from pdebench.errors import SolveError
from pdebench.solving.goal import OutOfTime
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung

_POINTS_PER_WEIGHT, _DEEP_POINTS_PER_WEIGHT = 2, 4  # a deep network can hide a front between fewer
_MORE_POINTS = 40
_MORE_FRESH_POINTS = 100  # beside two for each trained one
_DIVERGED = 1e10  # times the first loss
_WORTH_A_LOOK = 12  # a fall of the loss by this lowers the residual enough for a new rung
_SPARE_STEPS = 3  # training ends so many steps early, so that the last model is handed over within the time limit
_GUESS_STEPS, _GUESS_LOSS = 30, 1e-5  # a guess need only be matched well enough to pick its branch


class Ending(Enum):
    STALLED = auto()
    STEPS_DONE = auto()
    LATE = auto()


@dataclass(frozen=True)
class Patience:
    """The residual at fresh points is looked at every `period` steps, and must shrink by `fall` in `looks`."""

    period: int
    looks: int
    fall: float

    def is_spent(self, residuals: Sequence[float]) -> bool:
        if residuals[-1] < ROUND_OFF:
            return True
        return len(residuals) > self.looks and residuals[-1] > residuals[-1 - self.looks] / self.fall


class Training(ABC):
    """A subclass brings the optimiser. After `rungs`, `model`, `ending` and `residual` tell how it went."""

    penalty: float  # on conditions, against equations
    smoothing: float  # see Checkpoint

    def __init__(
        self, ansatz: Ansatz, options: AnnOptions, optimizer: str, monitor: Monitor, model: Model, shape: str
    ) -> None:
        self.ansatz, self.options, self.optimizer, self.monitor = ansatz, options, optimizer, monitor
        self.model, self.shape, self.goal = model, shape, monitor.goal
        self.ending, self.residual = Ending.LATE, inf
        self.deep = isinstance(model.networks[0], Deep)
        count, budget = self.point_count(), Budget(self.goal, model.networks[0].size)
        sampler = self.sampler(count)
        budget.reserve(sampler.total * ansatz.count, len(model.theta), square=optimizer in ("lm", "bfgs"))
        self.collocation = self.collocate(sampler, budget)
        fresh = Sampler(2 * count + _MORE_FRESH_POINTS, seed=options.seed + 1)
        self.fresh = self.collocate(fresh, budget) if self.goal.refines else None
        self.model = self.start()

    @abstractmethod
    def steps(self, limit: int | None) -> Steps:
        """From the present model, on the present points."""

    @abstractmethod
    def patience(self, last: bool) -> Patience:
        """The `last` network is given longer than those with a successor."""

    def point_count(self) -> int:
        per_weight = _DEEP_POINTS_PER_WEIGHT if self.deep else _POINTS_PER_WEIGHT
        return self.model.networks[0].size * per_weight + _MORE_POINTS

    def sampler(self, count: int) -> Sampler:
        return sampler_for(self.options, self.ansatz, count, self.options.seed, "random" if self.deep else "chebyshev")

    def collocate(self, sampler: Sampler, budget: Budget) -> Collocation:
        return Collocation(self.ansatz, sampler, self.penalty, budget)

    def start(self) -> Model:
        """Fit the network to the user's guess first, so that training starts on the wanted branch."""
        model, own = self.model, self.collocation
        if self.ansatz.problem.guess:
            matching = Collocation(self.ansatz.matching_guess(), own.sampler, 1.0, own.budget)
            for moved, loss in islice(LevenbergMarquardt()(matching, model), _GUESS_STEPS):
                model = moved
                if loss < _GUESS_LOSS:
                    break
        return model

    def redraw(self) -> bool:
        """After each look: whether the points have been replaced."""
        return False

    def change(self, model: Model) -> float:
        """max Δw of the step to `model`."""
        return float((model.theta - self.model.theta).abs().max())

    def is_solved(self) -> bool:
        return self.ending is Ending.STALLED

    def rungs(self, limit: int | None, last: bool) -> Iterator[Rung]:
        """`limit` bounds the steps of the whole solve."""
        try:
            yield from self._train(limit, self.patience(last))
        except OutOfTime:
            if not self.monitor.loss:
                raise
        yield from self.monitor.offer(self._checkpoint(), always=not self.fresh or self.ending is Ending.STEPS_DONE)

    def _train(self, limit: int | None, patience: Patience) -> Iterator[Rung]:
        monitor, goal = self.monitor, self.goal
        steps, taken, last_looked, begun = self.steps(limit), 0, inf, goal.elapsed()
        ceiling = _DIVERGED * max(1.0, self.collocation.norm(self.model) ** 2)
        residuals: list[float] = []
        while goal.remaining() > _SPARE_STEPS * (goal.elapsed() - begun) / (taken or inf):
            if limit is not None and len(monitor.loss) >= limit:
                self.ending = Ending.STEPS_DONE
                return
            if (step := next(steps, None)) is None:
                self.ending = Ending.STALLED
                return
            loss, taken = self._record(*step, ceiling), taken + 1
            is_due = taken % patience.period == 0
            if self.fresh and (is_due or loss < last_looked / _WORTH_A_LOOK):
                last_looked = loss
                yield from monitor.offer(self._checkpoint())
            if is_due:
                goal.report(f"step {len(monitor.loss):,}, loss {loss:.1e}")
                residuals.append(self.residual)
                if self.fresh and self.options.steps is None and patience.is_spent(residuals):
                    self.ending = Ending.STALLED
                    return
                if self.redraw():
                    steps = self.steps(limit)

    def _record(self, model: Model, loss: float, ceiling: float) -> float:
        self.monitor.dw.append(self.change(model))
        self.monitor.loss.append(loss)
        if not loss < ceiling:
            raise SolveError(f"Training diverged at step {len(self.monitor.loss)}. Lower 'learning_rate', or bound it.")
        self.model = model
        return loss

    def _checkpoint(self) -> Checkpoint:
        ansatz, collocation, model = self.ansatz, self.collocation, self.model
        residual = self.fresh.norm(model) if self.fresh else 0.0
        self.residual = min(self.residual, residual)
        return Checkpoint(
            ansatz.fields(model),
            residual,
            ansatz.sizes,
            cache(lambda: amplification(collocation, model)),
            len(model.theta),
            self.optimizer + ", penalty" * (not ansatz.exact),
            self.shape,
            ansatz.notes,
            collocation.sampler.lines(ansatz),
            solved=self.is_solved(),
            smoothing=self.smoothing,
        )

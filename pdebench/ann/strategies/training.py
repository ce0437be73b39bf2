"""Training all weights of one network until it stalls, with rungs along the way."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import islice
from math import inf

from pdebench.ann.fitting import optimisers
from pdebench.ann.fitting.initial import projected
from pdebench.ann.fitting.optimisers import Steps
from pdebench.ann.fitting.ridge import amplification
from pdebench.ann.networks.deep import Deep
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.redrawing import redrawn
from pdebench.ann.residuals.sampling import Sampler, sampler_for
from pdebench.ann.strategies.monitor import ROUND_OFF, Checkpoint, Monitor
from pdebench.errors import SolveError
from pdebench.solving.options import PAPER_RATE, AnnOptions
from pdebench.solving.protocol import Rung

_ADAM_STEPS = 500  # before L-BFGS


class Ending(Enum):
    STALLED = auto()
    STEPS_DONE = auto()
    LATE = auto()


class Training:
    """After `rungs`, `model`, `ending` and `residual` tell how it went."""

    def __init__(
        self, ansatz: Ansatz, options: AnnOptions, optimizer: str, monitor: Monitor, model: Model, shape: str
    ) -> None:
        self.ansatz, self.options, self.optimizer, self.monitor = ansatz, options, optimizer, monitor
        self.model, self.shape, self.goal = model, shape, monitor.goal
        self.ending, self.residual = Ending.LATE, inf
        self.is_lm, self.deep = optimizer == "lm", isinstance(model.networks[0], Deep)
        count = model.networks[0].size * (4 if self.deep else 2) + 40
        count = count if self.is_lm else min(count, 300 * len(ansatz.problem.axes))
        sampler = sampler_for(options, ansatz, count, options.seed, "random" if self.deep else "chebyshev")
        weights = len(model.theta)
        needed = 24.0 * weights * (weights * (optimizer in ("lm", "bfgs")) + sampler.total * ansatz.count)
        if needed > self.goal.memory:
            raise MemoryError(f"{weights} weights need about {needed / 1e9:.1f} GB")
        penalty = {"lm": 10.0, "paper": 1.0}.get(optimizer, 3.0)
        self.collocation = Collocation(ansatz, sampler, penalty)
        self.fresh = (
            Collocation(ansatz, Sampler(2 * count + 100, seed=options.seed + 1), penalty) if self.goal.refines else None
        )
        start = projected(self.collocation, model, self.goal) if self.is_lm else None
        self._lm = optimisers.LevenbergMarquardt(1e-10 if start else 1e-4)
        self.model = start or self._toward_guess()

    def rungs(self, limit: int | None, last: bool) -> Iterator[Rung]:
        """`limit` bounds the monitor's steps. The `last` network is given longer than those with a successor."""
        monitor, goal = self.monitor, self.goal
        # The residual at fresh points is looked at every `period` steps, and must shrink by `fall` in `looks`.
        period = 100 if not self.is_lm else 25 if self.deep or last else 8
        looks, fall = (10 if self.is_lm else 25, 1.1) if last else (1, 2.0) if period == 8 else (4, 1.5)
        steps, taken, looked, begun = self._steps(limit), 0, inf, goal.elapsed()
        ceiling = 1e10 * max(1.0, self.collocation.norm(self.model) ** 2)
        history: list[float] = []
        # Training ends a few steps early, so that the last model is handed over within the time limit.
        while goal.remaining() > 3 * (goal.elapsed() - begun) / (taken or inf):
            if limit is not None and len(monitor.loss) >= limit:
                self.ending = Ending.STEPS_DONE
                break
            if (step := next(steps, None)) is None:
                self.ending = Ending.STALLED
                break
            loss, taken = self._record(*step, ceiling), taken + 1
            if self.fresh and (taken % period == 0 or loss < looked / 12):
                looked = loss
                yield from monitor.offer(self._checkpoint())
            if taken % period:
                continue
            goal.report(f"step {len(monitor.loss):,}, loss {loss:.1e}")
            history.append(self.residual)
            if self.fresh and self.options.steps is None and _stalled(history, looks, fall):
                self.ending = Ending.STALLED
                break
            if self.deep and self.is_lm and self.collocation.sampler.grid is None:
                self.collocation = redrawn(self.collocation, self.model, self.options.seed + 2 + len(monitor.loss))
                steps = self._steps(limit)
        yield from monitor.offer(self._checkpoint(), always=not self.fresh or self.ending is Ending.STEPS_DONE)

    def _record(self, model: Model, loss: float, ceiling: float) -> float:
        dw = float((model.theta - self.model.theta).abs().max())
        self.monitor.dw.append(2 * dw if self.optimizer == "paper" else dw)  # the paper's Δw is before its half step
        self.monitor.loss.append(loss)
        if not loss < ceiling:
            raise SolveError(f"Training diverged at step {len(self.monitor.loss)}. Lower 'learning_rate', or bound it.")
        self.model = model
        return loss

    def _steps(self, limit: int | None) -> Steps:
        collocation, rate = self.collocation, self.options.learning_rate
        match self.optimizer:
            case "lm":
                yield from self._lm(collocation, self.model)
            case "paper":
                yield from optimisers.paper(collocation, self.model, rate or PAPER_RATE, self.options.bound)
            case "adam":
                yield from optimisers.adam(collocation, self.model, rate or 1e-3)
            case "bfgs":
                yield from optimisers.bfgs(collocation, self.model)
            case "lbfgs":
                yield from optimisers.lbfgs(collocation, self.model)
            case "adam+lbfgs":
                first = _ADAM_STEPS if limit is None else min(_ADAM_STEPS, limit // 5)
                yield from islice(optimisers.adam(collocation, self.model, rate or 3e-3), first)
                yield from optimisers.lbfgs(collocation, self.model)

    def _checkpoint(self) -> Checkpoint:
        ansatz, collocation, model = self.ansatz, self.collocation, self.model
        residual = self.fresh.norm(model) if self.fresh else 0.0
        self.residual = min(self.residual, residual)
        return Checkpoint(
            ansatz.fields(model),
            residual,
            float(ansatz.sizes.max()),
            cache(lambda: amplification(collocation, model)),
            len(model.theta),
            self.optimizer + ", penalty" * (not ansatz.exact),
            self.shape,
            ansatz.notes,
            collocation.sampler.lines(ansatz),
            solved=self.ending is Ending.STALLED and self.optimizer != "paper",
            smoothing=30 if self.is_lm else 3,
        )

    def _toward_guess(self) -> Model:
        """Fit the network to the user's guess first, so that training starts on the wanted branch."""
        model = self.model
        if self.ansatz.problem.guess and self.optimizer != "paper":
            matching = Collocation(self.ansatz.matching_guess(), self.collocation.sampler, 1.0)
            for moved, loss in islice(optimisers.LevenbergMarquardt()(matching, model), 30):
                model = moved
                if loss < 1e-5:
                    break
        return model


def _stalled(history: Sequence[float], looks: int, fall: float) -> bool:
    return history[-1] < ROUND_OFF or (len(history) > looks and history[-1] > history[-1 - looks] / fall)

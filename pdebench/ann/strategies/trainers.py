"""How each optimiser is run: its points, its start and how long it is given."""

from collections.abc import Iterator
from itertools import cycle, islice, repeat

from pdebench.ann.budget import Budget
from pdebench.ann.fitting import optimisers
from pdebench.ann.fitting.initial import projected
from pdebench.ann.fitting.optimisers import LevenbergMarquardt, Steps
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.batches import JointCollocation
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.redrawing import redrawn
from pdebench.ann.residuals.sampling import Sampler
from pdebench.ann.strategies.training import Patience, Training

_POINTS_PER_AXIS = 300  # a gradient step costs in proportion to the points, and gains nothing from more
_ADAM_RATE = 1e-3  # Kingma and Ba's
_WARM_UP_RATE, _WARM_UP_STEPS = 3e-3, 500  # Adam before L-BFGS only has to leave the start
_WARM_UP_PARTS = 5  # and takes one part in so many of the given steps, at most
_BATCH = 128  # points inside for a step
_BATCHES = 64  # in an epoch: 8 points for each weight of 20x20x20


class SecondOrder(Training):
    """Levenberg–Marquardt."""

    penalty, smoothing = 10.0, 30.0

    def start(self) -> Model:
        close = projected(self.collocation, self.model)
        self._optimiser = LevenbergMarquardt(near=close is not None)
        return close or super().start()

    def steps(self, limit: int | None) -> Steps:
        return self._optimiser(self.collocation, self.model)

    def patience(self, last: bool) -> Patience:
        if last:
            return Patience(period=25, looks=10, fall=1.1)
        # One layer converges fast or not at all. A deep network crosses plateaus.
        return Patience(period=25, looks=4, fall=1.5) if self.deep else Patience(period=8, looks=1, fall=2.0)

    def redraw(self) -> bool:
        if not self.deep or self.collocation.sampler.grid:
            return False
        seed = self.options.seed + 2 + len(self.monitor.loss)  # the first two drew the first and the fresh points
        self.collocation = redrawn(self.collocation, self.model, seed)
        return True


class FirstOrder(Training):
    """Optimisers that see only the gradient. A large penalty slows them, and their residuals stay smooth."""

    penalty, smoothing = 3.0, 3.0

    def point_count(self) -> int:
        return min(super().point_count(), _POINTS_PER_AXIS * len(self.ansatz.problem.axes))

    def patience(self, last: bool) -> Patience:
        return Patience(period=100, looks=25, fall=1.1) if last else Patience(period=100, looks=4, fall=1.5)

    def batches(self) -> Iterator[Collocation]:
        """The points of each of Adam's steps."""
        return repeat(self.collocation)

    def steps(self, limit: int | None) -> Steps:
        collocation, rate = self.collocation, self.options.learning_rate
        match self.optimizer:
            case "adam":
                yield from optimisers.adam(self.batches(), self.model, rate or _ADAM_RATE)
            case "bfgs":
                yield from optimisers.bfgs(collocation, self.model)
            case "lbfgs":
                yield from optimisers.lbfgs(collocation, self.model)
            case "adam+lbfgs":
                first = _WARM_UP_STEPS if limit is None else min(_WARM_UP_STEPS, limit // _WARM_UP_PARTS)
                yield from islice(optimisers.adam(self.batches(), self.model, rate or _WARM_UP_RATE), first)
                yield from optimisers.lbfgs(collocation, self.model)


class PlainPinn(FirstOrder):
    """All conditions are penalties, and Adam takes mini-batches."""

    def collocate(self, sampler: Sampler, budget: Budget) -> Collocation:
        """On a unit box of d axes, Poisson's residual is scaled by dπ², so this is a boundary weight of π⁴ = 97."""
        return JointCollocation(self.ansatz, sampler, 1 / len(self.ansatz.problem.axes), budget)

    def batches(self) -> Iterator[Collocation]:
        own = self.collocation
        first = _BATCHES * self.options.seed + 2  # the seeds before drew the fixed and the fresh points
        seeds = range(first, first + _BATCHES)
        return cycle(self.collocate(Sampler(_BATCH, own.sampler.kind, seed), own.budget) for seed in seeds)

"""Training all weights: networks of growing size, each until it stalls, with rungs along the way."""

from collections.abc import Generator, Sequence
from functools import cache
from itertools import islice
from math import inf

from pdebench.ann import optimisers
from pdebench.ann.activation import Activation
from pdebench.ann.ansatz import Ansatz
from pdebench.ann.collocation import Collocation
from pdebench.ann.initial import initial_model, projected, widened
from pdebench.ann.ledger import ROUND_OFF, Candidate, Ledger
from pdebench.ann.network import Model
from pdebench.ann.optimisers import Steps
from pdebench.ann.redrawing import redrawn
from pdebench.ann.ridge import amplification
from pdebench.ann.sampling import Sampler, sampler_for
from pdebench.errors import SolveError
from pdebench.method import Rung
from pdebench.problem.options import PAPER_RATE, AnnOptions

DEFAULT_STEPS = {"lm": 500, "paper": 50, "bfgs": 3000, "lbfgs": 5000, "adam": 10_000, "adam+lbfgs": 5000}
"""For a fixed size with neither `steps` nor `tol`."""

DEEP = [(8, 8, 8), (13, 13, 13), (20, 20, 20)]
_ADAM_STEPS = 500  # before L-BFGS


class Trainer:
    def __init__(self, ansatz: Ansatz, options: AnnOptions, optimizer: str, ledger: Ledger) -> None:
        self.ansatz, self.options, self.optimizer, self.ledger = ansatz, options, optimizer, ledger
        self.goal = ledger.goal
        self.penalty = 10.0 if optimizer == "lm" else 1.0 if optimizer == "paper" else 3.0
        self.limit = options.steps
        if self.limit is None and (optimizer == "paper" or not self.goal.refines):
            self.limit = DEFAULT_STEPS[optimizer]
        self._reached = inf  # the fresh residual of the latest network
        self._lm = optimisers.LevenbergMarquardt()

    def architectures(self) -> list[Sequence[int]]:
        dimension = len(self.ansatz.problem.axes)
        if self.options.layers or self.optimizer == "paper":
            return [self.options.layers or (10,)]
        if not self.ansatz.exact and self.optimizer != "lm":
            return [DEEP[-1]]
        if not self.goal.refines:
            return [(10 * dimension,)]
        return [(14 * dimension,), (28 * dimension,), *DEEP[1:]]

    def rungs(self, architectures: Sequence[Sequence[int]]) -> Generator[Rung, None, str | None]:
        """Returns why training ended, unless it ran out of time."""
        model: Model | None = None
        for layers in architectures:
            default = "sigmoid" if self.optimizer == "paper" else "tanh" if len(layers) > 1 or layers[0] < 20 else "sin"
            activation = Activation(self.options.activation_or(default), self.options.slope)
            fresh = initial_model(self.ansatz, layers, activation, self.options)
            model = widened(model, fresh) if model else fresh
            shape = f"{'x'.join(map(str, layers))} {activation.name}"
            before = self._reached
            model = yield from self._train(model, shape, len(layers) > 1, last=layers is architectures[-1])
            if self._finished():
                return "The steps are done. For more accuracy, raise 'steps'."
            self.goal.check_time()
            # A larger deep network is tried only while this kind is gaining, and keeps up with the best so far.
            behind = self._reached * self.ansatz.sizes.max() > 10 * self.ledger.best
            if len(layers) > 1 and before < inf and (behind or self._reached > before / 1.2):
                break
        if self.optimizer == "paper":
            return "A step exceeded its bound, which ends the paper's procedure. 'bound: scale' goes on."
        return "Training has stalled. Raise 'tol', or try a larger 'hidden' or another 'seed'."

    def _finished(self) -> bool:
        return self.limit is not None and len(self.ledger.loss) >= self.limit

    def _steps(self, collocation: Collocation, model: Model) -> Steps:
        rate = self.options.learning_rate
        match self.optimizer:
            case "lm":
                yield from self._lm(collocation, model)
            case "paper":
                yield from optimisers.paper(collocation, model, rate or PAPER_RATE, self.options.bound)
            case "adam":
                yield from optimisers.adam(collocation, model, rate or 1e-3)
            case "bfgs":
                yield from optimisers.bfgs(collocation, model)
            case _:
                warm_up = min(_ADAM_STEPS, (self.limit or 10**9) // 5) * (self.optimizer == "adam+lbfgs")
                for step in islice(optimisers.adam(collocation, model, rate or 3e-3), warm_up):
                    model = step[0]
                    yield step
                yield from optimisers.lbfgs(collocation, model)

    def _train(self, model: Model, shape: str, deep: bool, last: bool) -> Generator[Rung, None, Model]:
        ansatz, options, ledger, goal = self.ansatz, self.options, self.ledger, self.goal
        weights = len(model.theta)
        count = model.networks[0].size * (4 if deep else 2) + 40
        count = count if self.optimizer == "lm" else min(count, 300 * len(ansatz.problem.axes))
        sampler = sampler_for(options, ansatz, count, options.seed, "random" if deep else "chebyshev")
        needed = 24.0 * weights * (weights * (self.optimizer in ("lm", "bfgs")) + sampler.total * ansatz.count)
        if needed > goal.memory:
            raise MemoryError(f"{weights} weights need about {needed / 1e9:.1f} GB")
        collocation = Collocation(ansatz, sampler, self.penalty)
        fresh = (
            Collocation(ansatz, Sampler(2 * count + 100, seed=options.seed + 1), self.penalty) if goal.refines else None
        )
        redraws = deep and self.optimizer == "lm" and sampler.grid is None

        def candidate(model: Model, collocation: Collocation, solved: bool) -> Candidate:
            return Candidate(
                ansatz.fields(model),
                fresh.norm(model) if fresh else 0.0,
                float(ansatz.sizes.max()),
                cache(lambda: amplification(collocation, model)),
                weights,
                self.optimizer + ", penalty" * (not ansatz.exact),
                shape,
                ansatz.notes,
                sampler.lines(ansatz),
                solved,
            )

        start = projected(collocation, model, goal) if self.optimizer == "lm" else None
        self._lm = optimisers.LevenbergMarquardt(1e-10 if start else 1e-4)
        model = start or self._toward_guess(model, sampler)
        period = 250 if self.optimizer != "lm" else 25 if deep or last else 8  # steps between looks at fresh points
        steps, taken, looked, stuck = self._steps(collocation, model), 0, inf, False
        history: list[float] = []
        ceiling = 1e10 * max(1.0, collocation.norm(model) ** 2)
        while not self._finished() and goal.remaining() > 0 and not stuck:
            if (step := next(steps, None)) is None:
                stuck = True
                break
            moved, loss = step
            ledger.loss.append(loss)
            ledger.dw.append(float((moved.theta - model.theta).abs().max()) * (2 if self.optimizer == "paper" else 1))
            if not loss < ceiling:
                raise SolveError(f"Training diverged at step {len(ledger.loss)}. Lower 'learning_rate', or bound it.")
            model, taken = moved, taken + 1
            due = taken % period == 0
            if due:
                goal.report(f"step {len(ledger.loss):,}, loss {loss:.1e}")
            if fresh and (due or loss < looked / 12):
                looked, latest = loss, candidate(model, collocation, False)
                yield from ledger.offer(latest)
                if due:
                    history.append(min([latest.residual, *history[-1:]]))
                    stuck = options.steps is None and _stalled(history, deep, last)
            if due and redraws:
                collocation = redrawn(collocation, model, options.seed + 2 + len(ledger.loss))
                steps = self._steps(collocation, model)
        self._reached = history[-1] if history else self._reached
        solved = stuck and self.optimizer != "paper"
        yield from ledger.offer(candidate(model, collocation, solved), always=not fresh or self._finished())
        return model

    def _toward_guess(self, model: Model, sampler: Sampler) -> Model:
        """Fit the network to the user's guess first, so that training starts on the wanted branch."""
        if not self.ansatz.problem.guess or self.optimizer == "paper":
            return model
        matching = Collocation(self.ansatz.matching_guess(), sampler, 1.0)
        for moved, loss in islice(optimisers.LevenbergMarquardt()(matching, model), 30):
            model = moved
            if loss < 1e-5:
                break
        return model


def _stalled(history: Sequence[float], deep: bool, last: bool) -> bool:
    """From the least fresh residual at each look. The last network is given longer than those with a successor."""
    looks, fall = (10, 1.1) if last else (4, 1.5) if deep else (2, 3.0)
    return history[-1] < ROUND_OFF or (len(history) > looks and history[-1] > history[-1 - looks] / fall)

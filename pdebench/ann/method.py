"""The `ann` method: which training runs, and what `auto` tries next when one stalls."""

from collections.abc import Generator

import numpy as np
import torch

from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.strategies.deepening import DEEP, architectures, train
from pdebench.ann.strategies.monitor import Monitor
from pdebench.ann.strategies.widening import Widening
from pdebench.ann.strategies.windows import TimeWindows
from pdebench.errors import ProblemError
from pdebench.geometry.box import sample
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung

_USED_BY = {"bound": ["paper"], "start": ["paper"], "learning_rate": ["paper", "adam", "adam+lbfgs"]}
_SMALL = 60  # units up to which `auto` trains a given layer whole
_BEYOND_TRAINING = 1e-7  # a scaled residual that no deep network would improve on


class NeuralNetwork:
    def is_fixed(self, problem: Problem, options: AnnOptions) -> bool:
        return options.optimizer == "paper" or any(
            v is not None for v in (options.hidden, options.points, options.steps)
        )

    @torch.inference_mode()  # all derivatives are in closed form
    def rungs(self, problem: Problem, options: AnnOptions, goal: Goal) -> Generator[Rung, None, str | None]:
        optimizer = _optimizer(options)
        ansatz = Ansatz(problem, options.constraints == "exact", optimizer != "paper", _device(options.device))
        if unused := [
            key for key, users in _USED_BY.items() if key in options.model_fields_set and optimizer not in users
        ]:
            ansatz.remarks.append(f"This optimiser has no use for: {', '.join(unused)}.")
        lift = np.abs(ansatz.guess(ansatz.values, sample(problem.axes, 32))).max()
        monitor = Monitor(goal, max(lift, ansatz.sizes.max()))
        if optimizer in ("auto", "elm"):
            return (yield from self._least_squares(ansatz, options, monitor, escalate=optimizer == "auto"))
        sizes = architectures(ansatz, options, optimizer, goal.refines)
        return (yield from train(ansatz, options, optimizer, monitor, sizes))

    def _least_squares(
        self, ansatz: Ansatz, options: AnnOptions, monitor: Monitor, escalate: bool
    ) -> Generator[Rung, None, str | None]:
        """One wide layer; then windows if time is what it cannot resolve; then a deep network."""
        problem, stalled = ansatz.problem, "Wider layers no longer lower the residual. Raise 'tol'."
        if self.is_fixed(problem, options):
            yield from Widening(ansatz, options, monitor.goal).rungs(monitor, patient=True)
            return "The given size leaves too large a residual. Raise 'hidden' and 'points', or leave them out."
        if problem.evolution and len(problem.axes) == 1:
            yield from TimeWindows(ansatz, options, monitor, *problem.evolution).rungs()
            return "Shorter windows no longer lower the residual. Raise 'tol'."
        layer = yield from Widening(ansatz, options, monitor.goal).rungs(monitor, patient=not escalate)
        march = problem.evolution if layer and layer.residual > 1e-10 and not problem.clashes else None
        if layer and march and layer.ranges[march[0]] >= 0.6 * layer.ranges.max():
            yield from TimeWindows(ansatz, options, monitor, *march).rungs()
        if not escalate or monitor.best < _BEYOND_TRAINING * ansatz.sizes.max():
            return stalled
        return (yield from train(ansatz, options, "lm", monitor, DEEP))


def _optimizer(options: AnnOptions) -> str:
    layers = options.layers or ()
    if options.optimizer != "auto":
        return options.optimizer
    if options.learning_rate:
        return "adam"
    return "lm" if options.steps is not None or len(layers) > 1 or (layers and layers[0] <= _SMALL) else "auto"


def _device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ProblemError(
            f"'device: {name}' was asked for, but torch finds no such GPU.",
            "Use 'device: cpu', or install a CUDA build of torch on a machine with one.",
        )
    return device

"""The `elm` ladder: wider and wider layers, with the range of their weights chosen by the residual."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pdebench.ann.fitting.elm import Fit, fit_outputs, fixed_model, natural_range
from pdebench.ann.fitting.ridge import amplification
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler, sampler_for
from pdebench.ann.strategies.monitor import ROUND_OFF, Checkpoint, Monitor
from pdebench.solving.goal import Goal
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung, below_given_size
from pdebench.symbolic.program import Array

PENALTY = 30.0
"""An error on the boundary enters the solution whole, while a wiggly residual is smoothed some 30-fold."""

_MOST_WEIGHTS = 8000


@dataclass(frozen=True)
class LayerFit:
    """A fitted layer, and its residual at other points than those it was fitted to."""

    fit: Fit
    collocation: Collocation
    ranges: Array
    residual: float

    @property
    def width(self) -> int:
        return self.fit.model.networks[0].size


class Widening:
    def __init__(self, ansatz: Ansatz, options: AnnOptions, goal: Goal) -> None:
        self.ansatz, self.options, self.goal = ansatz, options, goal
        self.activation = Activation(options.activation_or("sin"), options.slope)
        self.dimension = len(ansatz.problem.axes)

    def natural(self, width: int) -> float:
        return natural_range(width, self.dimension, self.activation)

    def layer(self, width: int, ranges: Array, start: Model | None, good_enough: float) -> LayerFit:
        """Fit at `ranges`. Unless the residual is then `good_enough`, search for better ones."""
        ansatz, seed = self.ansatz, self.options.seed + width
        collocation = Collocation(ansatz, sampler_for(self.options, ansatz, int(2.2 * width) + 20, seed), PENALTY)
        fresh = Collocation(ansatz, Sampler(width + 100, seed=seed + 1), PENALTY)

        def attempt(ranges: Array, start: Model | None, steps: int | None) -> LayerFit:
            self.goal.report(f"{width} units")
            model = fixed_model(ansatz, width, ranges, self.activation, seed)
            result = fit_outputs(collocation, model, start, self.goal, steps)
            return LayerFit(result, collocation, ranges, fresh.norm(result.model))

        weights = width * ansatz.count
        best = attempt(ranges, start, self.options.steps)
        budget = 0 if weights > 2000 else 2 if weights > 600 else 4 + 2 * self.dimension
        crowded = np.exp(np.log(ranges).mean()) > 1.2 * self.natural(width)  # then smaller ones are tried first
        for move in (1 / move if crowded else move for move in self._moves(weights)):
            for direction in (move, 1 / move):
                improved = False
                while budget and best.residual > good_enough and self.goal.remaining() > 0:
                    wanted = best.ranges * direction
                    if np.exp(np.log(wanted).mean()) > 2.2 * self.natural(width):
                        break
                    budget -= 1
                    trial = attempt(wanted, best.fit.model, min(3, self.options.steps or 3))
                    if not trial.residual < 0.95 * best.residual:
                        break
                    joined = replace(
                        trial.fit, loss=[*best.fit.loss, *trial.fit.loss], dw=[*best.fit.dw, *trial.fit.dw]
                    )
                    best, improved = replace(trial, fit=joined), True
                if improved:
                    break
        return best

    def _moves(self, weights: int) -> Iterator[Array]:
        yield np.full(self.dimension, 1.6 if weights < 300 else 1.3)
        for d in range(self.dimension if self.dimension > 2 else self.dimension - 1):
            yield 1.5 ** (
                (np.arange(self.dimension) == d) * self.dimension / (self.dimension - 1) - 1 / (self.dimension - 1)
            )

    def grown(self, layer: LayerFit, width: int) -> Array:
        """A smooth solution keeps its range as the layer widens; one that is not yet resolved takes all it can."""
        share = np.exp(np.log(layer.ranges).mean()) / self.natural(layer.width)
        exponent = 0.4 if layer.residual < 1e-5 else np.clip(share, 0.5, 1)
        return np.asarray(layer.ranges * (self.natural(width) / self.natural(layer.width)) ** exponent)

    def checkpoint(self, layer: LayerFit) -> Checkpoint:
        ansatz, model, collocation, ridge = self.ansatz, layer.fit.model, layer.collocation, layer.fit.ridge
        return Checkpoint(
            ansatz.fields(model),
            layer.residual,
            float(ansatz.sizes.max()),
            cache(lambda: amplification(collocation, model, ridge)),
            len(model.theta),
            "elm (output layer only)",
            f"{layer.width} {self.activation.name}",
            ansatz.notes,
            collocation.sampler.lines(ansatz),
        )

    def first_width(self) -> int:
        return {1: 12, 2: 28, 3: 60}.get(self.dimension, 120)

    def _widths(self) -> list[int]:
        if self.options.layers:
            width = self.options.layers[0]
        elif self.options.points:
            width = max(4, sampler_for(self.options, self.ansatz, 0, 0).total * 2 // 5)
            width = min(width, _MOST_WEIGHTS // 4 // self.ansatz.count)
        else:
            widths = (self.first_width() * 2**k for k in range(12))
            return [width for width in widths if width * self.ansatz.count <= _MOST_WEIGHTS]
        return sorted({max(1, width // 3), max(1, 2 * width // 3), width}) if self.goal.refines else [width]

    def rungs(self, monitor: Monitor, patient: bool) -> Generator[Rung, None, LayerFit | None]:
        """Returns the best layer once widening no longer pays; sooner unless `patient`."""
        best: LayerFit | None = None
        widths, slow, seconds = self._widths(), 0, 0.0
        fixed = bool(self.options.layers or self.options.points)
        for width in widths:
            weights = width * self.ansatz.count
            if 90.0 * weights**2 > self.goal.memory:
                raise MemoryError(f"{weights} output weights need about {90e-9 * weights**2:.1f} GB")
            self.goal.check_time(seconds)
            started = self.goal.elapsed()
            ranges = self.grown(best, width) if best else np.full(self.dimension, 0.7 * self.natural(width))
            fall = 30 if weights < 600 else 8  # past which a search is not worth its cost
            wanted = max(
                monitor.tolerance / 10 / self.ansatz.sizes.max(), ROUND_OFF, best.residual / fall if best else 1e-4
            )
            layer = self.layer(
                width, ranges, best.fit.model if best else None, wanted if self.goal.refines else ROUND_OFF
            )
            seconds = 2 * (self.goal.elapsed() - started)
            monitor.loss += layer.fit.loss
            monitor.dw += layer.fit.dw
            for rung in monitor.offer(self.checkpoint(layer), always=fixed):
                yield replace(rung, doubt=below_given_size) if fixed and width < widths[-1] else rung
            gain = best.residual / max(layer.residual, 1e-300) if best else np.inf
            best = layer if gain > 1 or best is None else best
            slow = slow + 1 if gain < 4 else 0
            if not fixed and slow and (best.residual < 100 * ROUND_OFF or weights > (3000 if patient else 1500)):
                break
            if not fixed and not patient and slow > 1 and width > 350:
                break
        return best

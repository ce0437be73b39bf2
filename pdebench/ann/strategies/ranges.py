"""Fitting a fixed layer of a given width, with a search for the range of its input weights along each axis."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.fitting.elm import Fit, fit_outputs, fixed_model, natural_range
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler, sampler_for
from pdebench.geometry.box import space_axes
from pdebench.problem.structure import multipliers
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.options import AnnOptions
from pdebench.symbolic.program import Array

_PENALTY = 30.0  # an error on the boundary enters the solution whole, while a wiggly residual is smoothed so much
_POINTS_PER_UNIT, _MORE_POINTS = 2.2, 20  # with fewer than 2, a layer swings between the points
_MORE_FRESH_POINTS = 100  # beside one for each unit

# Output weights. The cost of a fit grows with their cube, so larger layers get fewer and smaller trials.
_SMALL, LARGE, _HUGE = 300, 600, 2000
_BOLD_FACTOR, _CAREFUL_FACTOR = 1.6, 1.3  # on all ranges, below and above _SMALL
_STRETCH = 1.5  # on one axis's range, at the cost of the others
_TRIAL_STEPS = 3  # of Gauss–Newton, which starts from the best fit so far
_BETTER = 0.95  # of the residual: a smaller gain is the noise of the points

# Shares of the natural range, for the geometric mean of the ranges.
_CROWDED = 1.2  # above it, smaller ranges are tried first
_SPARSE = 2.2  # above it, the units leave gaps in the spectrum
# For a solution that is not yet resolved, where the range is searched little.
_LEAST_SHARE, _MOST_STRETCH = 1.0, 4.0

_RESOLVED = 1e-5  # a residual at which the layer has reached the solution's frequencies
_RESOLVED_GROWTH, _LEAST_GROWTH = 0.4, 0.5  # powers of the natural range's growth, by which the ranges follow it


@dataclass(frozen=True)
class LayerFit:
    """A fitted layer, and its residual at other points than those it was fitted to."""

    fit: Fit
    collocation: Collocation
    ranges: Array
    residual: float
    width: int  # without local units
    fresh: Collocation  # those other points

    def after(self, earlier: "LayerFit") -> "LayerFit":
        """With the steps that led to it in its history."""
        loss, dw = [*earlier.fit.loss, *self.fit.loss], [*earlier.fit.dw, *self.fit.dw]
        return replace(self, fit=replace(self.fit, loss=loss, dw=dw))


Attempt = Callable[[Array, Model | None, int | None], LayerFit]
"""From the ranges, a model to start from and the most steps, to a fit."""


def geometric_mean(ranges: Array) -> float:
    return float(np.exp(np.log(ranges).mean()))


class RangeSearch:
    def __init__(self, ansatz: Ansatz, options: AnnOptions, goal: Goal) -> None:
        self.ansatz, self.options, self.goal = ansatz, options, goal
        self.activation = Activation(options.activation_or("sin"), options.slope)
        self.dimension = len(ansatz.problem.axes)
        # With local units or a pressure, narrow layers already have many weights, and so few trials to find a range.
        self._is_searched_little = bool(ansatz.scatter or multipliers(ansatz.problem))
        self.aspect = np.ones(self.dimension)  # of the first ranges: a long shape has room for more waves
        if ansatz.scatter:
            space, radius = space_axes(ansatz.problem.axes), np.max([cell.radius for cell in ansatz.cells], axis=0)
            self.aspect[space] = np.sqrt(radius[space] / geometric_mean(radius[space]))

    def natural(self, width: int) -> float:
        return natural_range(width, self.dimension, self.activation)

    def grown(self, layer: LayerFit, width: int) -> Array:
        """A smooth solution keeps its range as the layer widens; one that is not yet resolved takes all it can."""
        share = geometric_mean(layer.ranges) / self.natural(layer.width)
        power = _RESOLVED_GROWTH if layer.residual < _RESOLVED else np.clip(share, _LEAST_GROWTH, 1)
        ranges: Array = layer.ranges * (self.natural(width) / self.natural(layer.width)) ** power
        if self._is_searched_little and layer.residual > _RESOLVED:
            ranges = np.maximum(ranges, ranges.max() / _MOST_STRETCH / self.aspect.max() * self.aspect)
            ranges *= max(1, _LEAST_SHARE * self.natural(width) / geometric_mean(ranges))
        return ranges

    def best_layer(self, width: int, ranges: Array, start: Model | None, enough: float) -> LayerFit:
        """Fit at `ranges`. While the residual is above `enough`, follow each move for as long as it gains."""
        attempt, weights = self._attempts(width), self.ansatz.weights(width)
        best = attempt(ranges, start, self.options.steps)
        trials = 0 if weights > _HUGE else 2 if weights > LARGE else 4 + 2 * self.dimension
        if weights > 2 * width * self.ansatz.count:  # the local units then decide the residual, and cost the most
            trials = min(trials, 2) if weights > LARGE else 0
        if self.ansatz.scatter and self.dimension > 2 and weights > _SMALL:  # narrow layers have found the range
            trials = min(trials, 2)
        steps, widest = min(_TRIAL_STEPS, self.options.steps or _TRIAL_STEPS), _SPARSE * self.natural(width)
        for move in self._moves(weights, shrink=geometric_mean(ranges) > _CROWDED * self.natural(width)):
            before = best
            for factors in (move, 1 / move):
                while trials and best.residual > enough and geometric_mean(best.ranges * factors) <= widest:
                    trials -= 1
                    try:
                        trial = attempt(best.ranges * factors, best.fit.model, steps)
                    except OutOfTime:
                        return best
                    if not trial.residual < _BETTER * best.residual:
                        break
                    best = trial.after(best)
                if best is not before:  # then the opposite move would lose
                    break
        return best

    def collocate(self, sampler: Sampler, penalty: float, budget: Budget) -> Collocation:
        return Collocation(self.ansatz, sampler, penalty, budget)

    def fit(self, collocation: Collocation, model: Model, start: Model | None, steps: int | None) -> Fit:
        return fit_outputs(collocation, model, start, steps)

    def _attempts(self, width: int) -> Attempt:
        """Fits of one width, which share their points."""
        ansatz, seed, budget = self.ansatz, self.options.seed + width, Budget(self.goal, width)
        sampler = sampler_for(self.options, ansatz, int(_POINTS_PER_UNIT * width) + _MORE_POINTS, seed)
        budget.reserve(sampler.total * ansatz.count, ansatz.weights(width), square=True)
        collocation = self.collocate(sampler, _PENALTY, budget)
        fresh = self.collocate(Sampler(width + _MORE_FRESH_POINTS, seed=seed + 1), _PENALTY, budget)

        def attempt(ranges: Array, start: Model | None, steps: int | None) -> LayerFit:
            self.goal.report(f"{width} units")
            fit = self.fit(collocation, fixed_model(ansatz, width, ranges, self.activation, seed), start, steps)
            return LayerFit(fit, collocation, ranges, fresh.norm(fit.model), width, fresh)

        return attempt

    def _moves(self, weights: int, shrink: bool) -> Iterator[Array]:
        """Factors on the ranges: all alike, then each axis against the others, with the geometric mean kept."""
        n = self.dimension
        moves = [np.full(n, _BOLD_FACTOR if weights < _SMALL else _CAREFUL_FACTOR)]
        for d in range(n if n > 2 else n - 1):  # of two axes, the second's move is the opposite of the first's
            moves.append(_STRETCH ** np.where(np.arange(n) == d, 1, -1 / (n - 1)))
        return (1 / move if shrink else move for move in moves)

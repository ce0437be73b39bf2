"""Constants that further conditions fix: Gauss–Newton on the weights and the constants at once."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import torch

from pdebench.ann.fitting.elm import RIDGE, Fit, fit_outputs
from pdebench.ann.fitting.ridge import Ridge
from pdebench.ann.inverse.evidence import Evidence
from pdebench.ann.inverse.joint import JointModel, Present
from pdebench.ann.inverse.rows import Coupled
from pdebench.ann.inverse.task import Task
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.errors import SolveError
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.inverse.constants import LINEAR, SAMPLES, Constants
from pdebench.solving.protocol import Rung
from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, evaluate

_TELLING = 1e-3  # a residual below which a layer tells the eigenvalue, and how fine a rule its integrals need
_RESCALINGS = 4  # each squares the error of a mode's amplitude, which starts at a few per cent
_CERTAIN = 0.5  # of the guess's square: no other mode can hold more
_EDGES = (
    "A layer misses the modes that are singular at an edge, so this may not be the one wanted. Give a closer 'guess'."
)


class SquareTask(Task):
    has_readings = False

    def __init__(self, problem: Problem, goal: Goal) -> None:
        self.constants = constants = Constants(problem, goal)
        self.present, guess = Present(constants.expansion, constants.y), constants.guess
        if constants.is_homogeneous:  # only the conditions tell its size

            def jets(variable: Expr, points: Array) -> Array:
                return np.nan_to_num(evaluate([derivative(guess[variable.unknown], variable.alpha)] * 2, points))

            factor = constants.amplitude(constants.y, jets)
            guess = tuple(factor * own for own in guess)
        super().__init__(replace(constants.posed(constants.y), guess=guess or None), goal)
        self.needs_corners = constants.has_modes
        self._points = problem.interior.sample(SAMPLES).points
        self._scales: Array | None = None
        self._collocation: Coupled | None = None  # the last one

    def take(self, ansatz: Ansatz, is_trained: bool) -> None:
        if self.constants.is_homogeneous:
            sizes = np.abs(ansatz.guess(ansatz.values, self._points)).max(axis=1)
            ansatz.sizes = np.where(sizes > 0, sizes, sizes.max() or 1)
        self.evidence, self.is_trained = Evidence(ansatz, None, self.constants.functionals), is_trained
        self.evidence.is_judged = True  # or 0 might seem the best solution

    def before_layer(self) -> bool:
        self.evidence.held = None
        return True

    def fit(self, collocation: Coupled, model: Model, start: Model | None, steps: int | None) -> Fit:
        """A linear problem's mode is sought anew on each layer, since a narrow one may not hold it. It takes no
        Newton steps, which would slide to any mode that the layer holds better."""
        expansion, y = self.present.expansion, start.y if isinstance(start, JointModel) else self.present.y
        is_new, self._collocation = collocation is not self._collocation, collocation
        if self.constants.has_modes and (self.problem.linear or not (start or self.constants.problem.guess)):
            is_near = not is_new or self.unmet < _TELLING
            mode = self._mode(collocation, JointModel.of(model, expansion, y if is_near else self.constants.start))
            if self.problem.linear:
                return mode
            start, y = mode.model, cast(JointModel, mode.model).y
        if self._scales is None:
            self._scales = collocation.scales(JointModel.of(model, expansion, y), start or True)
        collocation.linear = False
        return fit_outputs(collocation, JointModel.of(model, expansion, y, self._scales), start, steps)

    def _mode(self, collocation: Coupled, blank: JointModel) -> Fit:
        """Arnoldi's vectors are the rows B v, since the output weights of a mode cancel, and measure nothing."""
        ansatz, constants = collocation.ansatz, self.constants
        basis = np.vstack([self.evidence.trace(u, self._points).jacobian(blank) for u in ansatz.values])
        guessed, factors = ansatz.guess(ansatz.values, self._points).ravel(), list[Ridge]()

        def weights(rows: Array) -> Array:
            return factors[0].solve(ansatz.tensor(rows)).cpu().numpy()

        def shifted(shift: float) -> Callable[[Array], Array]:
            model = replace(blank, origin=np.array([shift]))
            self.goal.check_time(collocation.factoring_seconds(model))
            factors[:] = [Ridge(collocation.jacobian(model, spare=model.weights)[1], RIDGE)]

            def apply(rows: Array) -> Array:
                theta = weights(rows)
                scale = LINEAR / np.abs(basis @ theta / ansatz.sizes.max()).max()
                collocation.residual(model.moved(ansatz.tensor(scale * theta)))
                return np.asarray(collocation.forcing()[:, 0].cpu().numpy() / scale)

            return apply

        def sampled(rows: Array) -> Array:
            return np.array([basis @ weights(own) for own in rows])

        collocation.jacobian(blank, True)
        rows, value = constants.mode(blank.y[0], shifted, collocation.forcing()[:, 0].cpu().numpy(), sampled, guessed)
        theta = weights(rows)
        theta *= np.copysign(np.linalg.norm(guessed) / np.linalg.norm(basis @ theta), basis @ theta @ guessed)
        model = replace(blank, theta=ansatz.tensor(theta), origin=np.array([value]))
        for _ in range(_RESCALINGS):
            model = replace(model, theta=constants.amplitude(model.y, self.evidence.jets(model, 2)) * model.theta)
        return Fit(model, factors[0], [collocation.unmet(model) ** 2], [float(model.theta.abs().max())])

    def settle(self, collocation: Coupled, fresh: Coupled, fit: Fit) -> Fit:
        while fit.loss[-1] < _TELLING**2 and self._sharpened(cast(JointModel, fit.model)):
            blank = fit.model.moved(torch.zeros_like(fit.model.theta))
            fit = self.fit(collocation, blank, fit.model, None)
        self.present = Present(self.present.expansion, cast(JointModel, fit.model).y)
        return fit

    def _sharpened(self, model: JointModel) -> bool:
        is_finer = self.constants.sharpened(model.y, self.evidence.jets(model, 2))
        self.evidence.functionals = self.constants.functionals
        return is_finer

    def assess(self, collocation: Coupled, fresh: Coupled, model: JointModel) -> None:
        self.present, self._collocation = Present(model.expansion, model.y), collocation

    def tune(self) -> None:
        """Nothing is weighed against noise."""

    def found(self, rung: Rung, model: JointModel) -> Iterator[Rung]:
        collocation, constants = self._collocation, self.constants
        assert collocation
        if self.is_trained:
            self._sharpened(model)
        try:
            fit, unsettled = constants.found(model.y, lambda: float(model.scales[-1]))
        except SolveError:  # a network that has not met the equation says nothing of the constants
            if rung.solved:
                raise
            return

        def doubt(tol: float) -> str | None:
            if len(model.y) > 1:  # raises if the last rows of R, which are the constants', leave one open
                r = Ridge(collocation.jacobian(model, spare=len(model.theta))[1], RIDGE).r.triu().cpu().numpy()
                constants.step(r[model.weights :, model.weights :], model.y)
            return (rung.doubt and rung.doubt(tol)) or unsettled()

        yield self._judged(replace(rung, doubt=doubt), fit, _EDGES if self._may_miss_modes(rung) else None, True)

    def _may_miss_modes(self, rung: Rung) -> bool:
        """Local units serve only the corners of a plane region, and only in a layer of no given size."""
        problem = self.problem
        has_edges = not problem.is_box and len(problem.parts) > 1 and (not problem.outline or problem.outline.corners)
        if not (self.constants.has_modes and has_edges) or getattr(self.evidence.ansatz, "corners", False):
            return False
        u, guess = rung.evaluate(self._points).ravel(), evaluate(problem.guess or (), self._points).ravel()
        return not (self.constants.problem.guess and (u @ guess) ** 2 > _CERTAIN * (u @ u) * (guess @ guess))

"""Gauss–Newton on the coefficients, with the weights eliminated (variable projection: Golub and Pereyra, 1973).

The rows r(θ, y) are the constraints' and the readings'. With J_θ = Q R, and Q₂ the complement of its range, the
least squares over θ leave |Q₂ᵀ (r + J_y δy)|², and move the weights by -R⁻¹ Q₁ᵀ (r + J_y δy) (Kaufman, 1975).
"""

from dataclasses import dataclass, replace

import numpy as np
import torch

from pdebench.ann.fitting.elm import RIDGE, Fit, fit_outputs
from pdebench.ann.fitting.ridge import Ridge
from pdebench.ann.inverse.evidence import Evidence
from pdebench.ann.inverse.joint import JointModel
from pdebench.ann.inverse.rows import Coupled
from pdebench.errors import SolveError
from pdebench.problem.inverse import Values
from pdebench.solving.inverse.descent import Descent
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.linearised import Linearised
from pdebench.solving.inverse.predictions import Predictor, Sensitivities, State
from pdebench.solving.inverse.simulation import Simulation
from pdebench.symbolic.program import Array

STIFF = 10.0
"""The least P with which a layer's fit ends."""

_LEVERAGE = 1e-3  # degrees of freedom that the readings may give the network itself
_LEAST_GROWTH, _MOST_GROWTH = 2.0, 10.0  # of P: less is not worth a descent, and more may lose the minimum
_TRAINED_RIDGE = 1e-10  # of a column's norm; a trained network is linear only for short steps
_PROBES = 8  # random vectors, which give a trace to a few tens of per cent (Hutchinson, 1989)
_STEPS = 4  # of the weights for each trial of the coefficients: they start near their minimum


@dataclass(frozen=True, kw_only=True)
class JointState(State):
    model: JointModel
    rows: Array
    ridge: Ridge | None  # the factors of J_θ, if they are those of this model


class Refitting(Predictor):
    """Its forward solve is a fit of the output weights, on which the readings pull a little."""

    collocation: Coupled
    expansion: Expansion

    def at(self, model: JointModel, simulation: Simulation, ridge: Ridge | None = None) -> JointState:
        evidence, rows = self.collocation.evidence, self.collocation.residual(model).cpu().numpy()
        errors, gaps = evidence.errors(model).cpu().numpy(), evidence.gaps(model)
        if not (np.isfinite(rows).all() and np.isfinite(gaps).all()):
            raise SolveError("The equations are not finite at these values. Try other starting values.")
        return JointState(model.values, simulation, errors, gaps, model=model, rows=rows, ridge=ridge)

    def after(self, fit: Fit, simulation: Simulation) -> JointState:
        assert isinstance(fit.model, JointModel)
        return self.at(fit.model, simulation, fit.ridge if self.collocation.linear else None)

    def refitted(self, values: Values, near: State) -> JointState:
        assert isinstance(near, JointState)
        blank = near.model.moved(torch.zeros_like(near.model.theta))
        model = JointModel.of(blank, self.expansion, self.expansion.vector(values))
        return self.after(fit_outputs(self.collocation, model, near.model, _STEPS), near.simulation)

    def tried(self, values: Values, near: State) -> State | None:
        try:
            return self.refitted(values, near)
        except SolveError:
            return None


class Projection(Descent):
    predictor: Refitting
    state: JointState

    stiffness = 1.0  # P: the constraints' weight beside the readings', if both are mean squares
    scale = 1.0  # of the rows, in weighted readings
    leverage = 0.0  # the readings' degrees of freedom that the weights take up: 0 if the constraints hold exactly
    is_trained = False
    _reduced: tuple[Array, Array, Array, Array] | None = None  # the rows that these belong to; then A, r and C

    def restart(self, expansion: Expansion, stiffness: float) -> None:
        self.expansion = self.predictor.expansion = expansion
        self.stiffness = stiffness
        self.reweigh(self.weights)

    def pull(self, evidence: Evidence) -> bool:
        """Give the readings their weights in the network's loss. False if they had those already."""
        self.scale = self.stiffness * float(
            np.linalg.norm(self.weights * evidence.ansatz.sizes[self.predictor.cells[1]])
        )
        before, evidence.pull = evidence.pull, evidence.ansatz.tensor(self.weights / self.scale)
        return not torch.equal(before, evidence.pull)

    @property
    def misfit(self) -> float:
        """In the units of the constraints' residual."""
        return float(np.linalg.norm(self.weights * self.state.errors)) * self.stiffness / self.scale

    def stiffen(self, least: float, residual: float) -> bool:
        """Raise P, but not past `least` if the network's own residual would then count for more than the misfit.

        Where that residual pulls on the coefficients, it may count only for as much as the noise that they take up.
        """
        share = np.sqrt(min(self.linearised.freedom / len(self.weights), 1)) if self._has_open_corners else 1
        needed = self.stiffness * np.sqrt(self.leverage / _LEVERAGE)
        wanted = min(max(least, min(needed, share * self.misfit / residual)), _MOST_GROWTH * self.stiffness)
        if is_raised := bool(wanted > _LEAST_GROWTH * self.stiffness):
            self.stiffness = wanted
        return is_raised

    def run(self) -> bool:
        if self.pull(self.predictor.collocation.evidence):
            self.state = self.predictor.refitted(self.state.values, self.state)
        return super().run()

    @property
    def is_cascade(self) -> bool:
        """Whether the coefficients minimise the readings' rows alone (Ramsay et al., 2007), as they do for any method.

        With the constraints' rows they would favour what the layer holds best. That is wanted only at first, and for
        the implied data of an evolution, which would otherwise clash where the start meets the boundary.
        """
        return not self._has_open_corners and not self.is_trained and self.stiffness >= STIFF

    @property
    def _has_open_corners(self) -> bool:
        """Whether an evolution has implied data."""
        is_open = any(self.expansion.sought[j].is_implied for j in self.expansion.functions)
        return is_open and bool(self.predictor.problem.evolution)

    def is_misled(self, before: "Projection") -> bool:
        """Whether more coefficients have gone to make up for the layer's error: the readings then fit no better."""
        is_wider = self.expansion.size > before.expansion.size
        return is_wider and self._has_open_corners and self.misfit >= before.misfit

    def _merit(self, state: State) -> float:
        assert isinstance(state, JointState)
        if self.is_cascade:
            return super()._merit(state)
        return self.linearised.merit(state.model.y, self.scale * state.rows, state.gaps)

    def linearise(self) -> Linearised:
        state = self.state
        if self._reduced is None or self._reduced[0] is not state.rows:
            self._reduced = state.rows, *self._eliminated()
        _, slopes, r, held = self._reduced
        self.sensitivities = Sensitivities(slopes, held, self.predictor.accuracy)
        return self.linearise_with((self.scale * slopes, self.scale * r), held)

    def _eliminated(self) -> tuple[Array, Array, Array]:
        """A and r, with no fewer rows than readings, as cross-validation counts them; and the conditions' slopes."""
        collocation, model, ridge = self.predictor.collocation, self.state.model, self.state.ridge
        evidence, n, size = collocation.evidence, model.weights, model.expansion.size
        if ridge is None:
            self.goal.check_time(collocation.factoring_seconds(model))
            ridge = Ridge(collocation.jacobian(model, spare=n)[1], _TRAINED_RIDGE if self.is_trained else RIDGE)
            self.state = replace(self.state, ridge=ridge)
        r, count = collocation.residual(model), len(evidence.targets)
        columns = r.new_zeros(len(r) + n, size + 1 + _PROBES)
        columns[: collocation.count, :size], columns[: len(r), size] = collocation.forcing(), r
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (count, _PROBES))
        columns[collocation.read, size + 1 :] = collocation.ansatz.tensor(signs)
        rotated = torch.ormqr(ridge.factors, ridge.tau, columns, transpose=True)
        self.leverage = float(rotated[:n, size + 1 :].square().sum()) / _PROBES
        if self.is_cascade:
            rest = torch.nn.functional.pad(rotated[n:, : size + 1], (0, 0, n, 0))
            left = torch.ormqr(ridge.factors, ridge.tau, rest)[collocation.read].cpu().numpy()
        else:
            left = torch.linalg.qr(rotated[n:, : size + 1], mode="r")[1].cpu().numpy()
        left = np.pad(left, ((0, max(count - len(left), 0)), (0, 0)))
        _, by_weights, by_y = evidence.slopes(model)
        if by_weights.any():
            moves = torch.linalg.solve_triangular(ridge.r, rotated[:n, :size], upper=True)
            by_y = by_y - by_weights @ moves.cpu().numpy()
        return left[:, :size], left[:, size], by_y

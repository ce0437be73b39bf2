"""Optimisers that train all weights. Each yields the model and its loss after every step, and ends if it is stuck."""

from collections.abc import Callable, Iterator
from math import isfinite

import torch
from torch import Tensor

from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.collocation import Collocation

Steps = Iterator[tuple[Model, float]]

# Levenberg–Marquardt's damping, as a share of the mean of diag JᵀJ.
_USUAL_DAMPING, _NEAR_DAMPING, _LEAST_DAMPING = 1e-4, 1e-10, 1e-18
_RAISE, _LOWER, _LOWER_FAST = 4, 2, 10  # after a failed step, a step that gains, and one that ...
_GOOD_STEP = 0.3  # ... leaves less than this share of the loss
_MOST_RAISES = 30  # they take the least damping to 1
_PROBE = 0.1  # the step h of the difference quotient for r_vv, as Transtrum and Sethna advise
_GRAM_BLOCK = 96  # columns: thinner products fall below the speed of BLAS

_MEAN_RATE, _SQUARE_RATE, _EPSILON = 0.1, 0.001, 1e-8  # Adam's 1 - β₁, 1 - β₂ and ε, from Kingma and Ba (2015)

_MEMORY = 50  # steps that L-BFGS keeps; ill-conditioned losses gain from more than the usual 10
_ARMIJO, _CURVATURE = 1e-4, 0.9  # Wolfe's conditions, as in Nocedal and Wright (2006)
_MOST_TRIALS = 40  # halvings that bring a step to round-off
_EXTEND, _MOST_CUT = 4, 10  # on a step that is too short, and on one that is too long


class LevenbergMarquardt:
    """δ = v + a/2, with (JᵀJ + λ) v = -Jᵀr and the acceleration (JᵀJ + λ) a = -Jᵀ r_vv (Transtrum and Sethna, 2012).

    The damping λ carries over to new points. It starts small for a model that is `near` its minimum.
    """

    def __init__(self, near: bool = False) -> None:
        self.damping = _NEAR_DAMPING if near else _USUAL_DAMPING

    def __call__(self, collocation: Collocation, model: Model) -> Steps:
        goal, seconds = collocation.budget.goal, collocation.factoring_seconds(model)
        while True:
            goal.check_time(seconds)
            r, jacobian = collocation.jacobian(model)
            loss, gram, gradient = float(r @ r), _gram(jacobian), (r @ jacobian)[:, None]
            diagonal = gram.diagonal().clone()
            scale = float(diagonal.mean())
            for _ in range(_MOST_RAISES):
                torch.add(diagonal, self.damping * scale, out=gram.diagonal())
                factor, info = torch.linalg.cholesky_ex(gram)
                if not info:
                    v = -torch.cholesky_solve(gradient, factor)[:, 0]
                    ahead = collocation.residual(model.moved(model.theta.add(v, alpha=_PROBE)))
                    curvature = (ahead - r).addmv_(jacobian, v, alpha=-_PROBE)  # h²/2 times r_vv
                    bend = torch.cholesky_solve((curvature @ jacobian)[:, None], factor)[:, 0]
                    trial = model.moved((model.theta + v).add_(bend, alpha=-((1 / _PROBE) ** 2)))
                    r_trial = collocation.residual(trial)
                    if (value := float(r_trial @ r_trial)) < loss:
                        break
                self.damping *= _RAISE
                goal.check_time()
            else:
                self.damping = _USUAL_DAMPING
                return
            self.damping = max(self.damping / (_LOWER_FAST if value < _GOOD_STEP * loss else _LOWER), _LEAST_DAMPING)
            model = trial
            yield model, value


def _gram(jacobian: Tensor) -> Tensor:
    """The lower triangle of JᵀJ, which is all that Cholesky's method reads."""
    n, block = jacobian.shape[1], _GRAM_BLOCK
    if n < 2 * block or jacobian.is_cuda:
        return jacobian.T @ jacobian
    gram = jacobian.new_zeros(n, n)
    for start in range(0, n, block):
        gram[start:, start : start + block] = jacobian[:, start:].T @ jacobian[:, start : start + block]
    return gram


def adam(batches: Iterator[Collocation], model: Model, rate: float) -> Steps:
    """w <- w - rate · m / (√s + ε), with m and s the running means of the gradient and of its square, unbiased."""
    mean, square = torch.zeros_like(model.theta), torch.zeros_like(model.theta)
    _, gradient = next(batches).gradient(model)
    for t, collocation in enumerate(batches, 1):
        mean.lerp_(gradient, _MEAN_RATE)
        square.lerp_(gradient * gradient, _SQUARE_RATE)
        spread = (square / (1 - (1 - _SQUARE_RATE) ** t)).sqrt_().add_(_EPSILON)
        model = model.moved(torch.addcdiv(model.theta, mean, spread, value=-rate / (1 - (1 - _MEAN_RATE) ** t)))
        loss, gradient = collocation.gradient(model)
        yield model, loss


Update = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From the last step, the change of the gradient and the new gradient, to the next direction."""


def bfgs(collocation: Collocation, model: Model) -> Steps:
    """H <- (1 - s yᵀ/sᵀy) H (1 - y sᵀ/sᵀy) + s sᵀ/sᵀy for the inverse Hessian, as two updates of rank one."""
    inverse: Tensor | None = None
    budget = collocation.budget
    budget.goal.check_time(budget.passing_seconds(len(model.theta) ** 2, model.theta.device))

    def update(s: Tensor, y: Tensor, gradient: Tensor) -> Tensor:
        nonlocal inverse
        sy = float(s @ y)
        if inverse is None:
            inverse = torch.diag(torch.full_like(s, max(1.0, sy / float(y @ y))))
        hy = inverse @ y
        u = s * ((1 + float(y @ hy) / sy) / 2) - hy
        inverse.addr_(s, u, alpha=1 / sy).addr_(u, s, alpha=1 / sy)
        return -(inverse @ gradient)

    return _quasi_newton(collocation, model, update)


def lbfgs(collocation: Collocation, model: Model) -> Steps:
    """In the compact form of Byrd, Nocedal and Schnabel (1994), and with no absolute threshold to end it early."""
    steps, changes = model.theta.new_empty(2, 0, len(model.theta))

    def update(s: Tensor, y: Tensor, gradient: Tensor) -> Tensor:
        nonlocal steps, changes
        steps, changes = torch.cat([steps[1 - _MEMORY :], s[None]]), torch.cat([changes[1 - _MEMORY :], y[None]])
        products = steps @ changes.T
        alpha = torch.linalg.solve_triangular(products, (steps @ gradient)[:, None], upper=True)[:, 0]
        z = (gradient - alpha @ changes) * (products[-1, -1] / (y @ y))
        rest = products.diagonal() * alpha - changes @ z
        direction: Tensor = z + torch.linalg.solve_triangular(products.T, rest[:, None], upper=False)[:, 0] @ steps
        return -direction

    return _quasi_newton(collocation, model, update)


def _quasi_newton(collocation: Collocation, model: Model, update: Update) -> Steps:
    """Each step meets Wolfe's conditions, so that the update stays positive definite."""
    loss, gradient = collocation.gradient(model)
    direction = -gradient / max(1.0, float(gradient.norm()))
    while (slope := float(gradient @ direction)) < 0:
        t, lo, hi = 1.0, 0.0, torch.inf
        for _ in range(_MOST_TRIALS):
            trial = model.moved(model.theta.add(direction, alpha=t))
            value, g = collocation.gradient(trial)
            if not value <= loss + _ARMIJO * t * slope:
                hi = t
            elif float(g @ direction) < _CURVATURE * slope:
                lo = t
            else:
                break
            if hi == torch.inf:
                t *= _EXTEND
            elif lo:
                t = (lo + hi) / 2
            else:  # to the least value of the parabola through what is known
                vertex = -slope * t * t / (2 * (value - loss - slope * t)) if isfinite(value) else 0
                t = max(vertex, t / _MOST_CUT)
        else:
            return
        direction = update(t * direction, g - gradient, g)
        model, loss, gradient = trial, value, g
        yield model, loss

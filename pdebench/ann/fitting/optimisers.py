"""Optimisers that train all weights. Each yields the model and its loss after every step, and ends if it is stuck."""

from collections.abc import Callable, Iterator
from itertools import count
from math import isfinite

import torch
from torch import Tensor

from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.collocation import Collocation
from pdebench.solving.options import PAPER_DECAY

Steps = Iterator[tuple[Model, float]]

_MEMORY = 50


class LevenbergMarquardt:
    """With the geodesic acceleration of Transtrum and Sethna (2012). The damping carries over to new points."""

    def __init__(self, damping: float = 1e-4) -> None:
        self.damping = damping

    def __call__(self, collocation: Collocation, model: Model) -> Steps:
        while True:
            r, jacobian = collocation.jacobian(model)
            loss, gram, gradient = float(r @ r), _gram(jacobian), (r @ jacobian)[:, None]
            diagonal = gram.diagonal().clone()
            scale = float(diagonal.mean())
            for _ in range(30):
                torch.add(diagonal, self.damping * scale, out=gram.diagonal())
                factor, info = torch.linalg.cholesky_ex(gram)
                if not info:
                    v = -torch.cholesky_solve(gradient, factor)[:, 0]
                    ahead = collocation.residual(model.moved(model.theta.add(v, alpha=0.1)))
                    curvature = (ahead - r).addmv_(jacobian, v, alpha=-0.1)  # h²/2 times r_vv, for h = 0.1
                    a = torch.cholesky_solve((curvature @ jacobian)[:, None], factor)[:, 0]
                    trial = model.moved((model.theta + v).add_(a, alpha=-100))
                    r_trial = collocation.residual(trial)
                    if (value := float(r_trial @ r_trial)) < loss:
                        break
                self.damping *= 4
            else:
                self.damping = 1e-4
                return
            self.damping = max(self.damping / (10 if value < 0.3 * loss else 2), 1e-18)
            model = trial
            yield model, value


def _gram(jacobian: Tensor) -> Tensor:
    """The lower triangle of JᵀJ, which is all that Cholesky's method reads."""
    n, block = jacobian.shape[1], 96
    if n < 2 * block or jacobian.is_cuda:
        return jacobian.T @ jacobian
    gram = jacobian.new_zeros(n, n)
    for start in range(0, n, block):
        gram[start:, start : start + block] = jacobian[:, start:].T @ jacobian[:, start : start + block]
    return gram


def adam(collocation: Collocation, model: Model, rate: float) -> Steps:
    mean, square = torch.zeros_like(model.theta), torch.zeros_like(model.theta)
    _, gradient = collocation.gradient(model)
    for t in count(1):
        mean.lerp_(gradient, 0.1)
        square.lerp_(gradient * gradient, 0.001)
        spread = (square / (1 - 0.999**t)).sqrt_().add_(1e-8)
        model = model.moved(torch.addcdiv(model.theta, mean, spread, value=-rate / (1 - 0.9**t)))
        loss, gradient = collocation.gradient(model)
        yield model, loss


def paper(collocation: Collocation, model: Model, rate: float, bound: str) -> Steps:
    """Table 4 of Yin, Wei and Wang (2020): steepest descent, |Δw_i| <= ε_t, and the half step."""
    _, gradient = collocation.gradient(model)
    for t in count(1):
        dw = -rate * gradient
        excess = float(dw.abs().max()) / PAPER_DECAY**t if t < 10_000 else torch.inf
        if excess > 1 and bound == "stop":
            return
        model = model.moved(model.theta + dw / (2 * excess if excess > 1 and bound == "scale" else 2))
        loss, gradient = collocation.gradient(model)
        yield model, loss


Update = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From the last step, the change of the gradient and the new gradient, to the next direction."""


def bfgs(collocation: Collocation, model: Model) -> Steps:
    inverse: Tensor | None = None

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
        for _ in range(40):
            trial = model.moved(model.theta.add(direction, alpha=t))
            value, g = collocation.gradient(trial)
            if not value <= loss + 1e-4 * t * slope:
                hi = t
            elif float(g @ direction) < 0.9 * slope:
                lo = t
            else:
                break
            parabola = (
                -slope * t * t / (2 * (value - loss - slope * t)) if isfinite(value) and not lo and hi == t else 0
            )
            t = 4 * t if hi == torch.inf else (lo + hi) / 2 if lo else max(parabola, t / 10)
        else:
            return
        direction = update(t * direction, g - gradient, g)
        model, loss, gradient = trial, value, g
        yield model, loss

"""DeepXDE as a contender: pdebench compare problem5 --method benchmarks.deepxde_adapter:DeepXDE

It gets the settings that serve it best: float64, inputs scaled to [-1, 1], Chebyshev points, conditions built into
the network, and L-BFGS on a loss scaled by 1e10 so that torch does not drop small updates.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from copy import deepcopy
from itertools import count, pairwise
from typing import Any

os.environ.setdefault("DDE_BACKEND", "pytorch")

import deepxde as dde
import numpy as np
import torch

from pdebench import Goal, Problem, Rung, Unsupported
from pdebench.geometry.box import from_unit
from pdebench.geometry.points import tensor, toward_faces
from pdebench.problem.trial import AxisForm, Trial, trial_functions
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Program

Function = Callable[[torch.Tensor], torch.Tensor]


def _constrained(inner: Function, form: AxisForm, d: int) -> Function:
    """One axis of Lagaris's trial function, with derivatives on the faces by autograd."""

    terms = form.terms(0)

    def outer(x: torch.Tensor) -> torch.Tensor:
        s, parts = (x[:, d] - form.coordinate.lo) / form.coordinate.length, []
        for side in dict.fromkeys(side for side, _ in terms):
            on_axis = torch.arange(x.shape[1]) == d
            at = x if side is None else torch.where(on_axis, form.coordinate.end(side), x)
            value = inner(at)
            for k in range(1 + max(k for site, k in terms if site == side)):
                value = torch.autograd.grad(value.sum(), at, create_graph=True)[0][:, d] if k else value
                if (side, k) in terms:
                    *lower, factor = terms[side, k].tolist()
                    for c in lower[::-1]:
                        factor = factor * s + c if c else factor * s
                    parts.append(factor * value)
        return sum(parts[1:], parts[0])

    return outer


def _coordinates(program: Program, x: torch.Tensor) -> dict[Expr, torch.Tensor]:
    return {node: x[:, node.value] for node in program.inputs if node.op == "coord"}


class _Network(dde.nn.FNN):
    def __init__(self, problem: Problem, trial: Trial, layers: list[int], activation: str) -> None:
        super().__init__([len(problem.axes), *layers, 1], activation, "Glorot normal")
        lo, length = torch.tensor([[a.lo, a.length] for a in problem.axes]).T
        self.apply_feature_transform(lambda x: 2 * (x - lo) / length - 1)
        self.lift, self.part = Program([trial.lift], torch), lambda x: dde.nn.FNN.forward(self, x)[:, 0]
        for d, form in enumerate(trial.forms):
            self.part = _constrained(self.part, form, d) if form.functionals else self.part

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.lift.run(_coordinates(self.lift, x))[0] + self.part(x))[:, None]


class DeepXDE:
    """Options: hidden, activation, side (points on each axis) or scattered, adam (first steps), stride."""

    def rungs(self, problem: Problem, options: Any, goal: Goal) -> Iterator[Rung]:
        trial, *others = trial_functions(problem)
        if others or len(trial.carried) < len(problem.conditions) or any(a.breaks for a in problem.axes):
            raise Unsupported("This adapter takes one unknown, smooth data and conditions that can be built in.")
        given, n = options.model_extra, len(problem.axes)
        layers = [int(width) for width in str(given.get("hidden", "12x12")).split("x")]
        side = given.get("side", max(4, round(150 ** (1 / n))))
        anchors = from_unit(problem.axes, tensor([toward_faces((np.arange(side) + 0.5) / side)] * n))
        points = {"num_domain": given["scattered"]} if "scattered" in given else {"anchors": anchors}
        residual = Program([problem.equations[0].expanded], torch)

        def equation(x: torch.Tensor, u: torch.Tensor) -> torch.Tensor:
            values = _coordinates(residual, x)
            for node in (node for node in residual.inputs if node.op == "field"):
                value = u
                for d in (d for d, k in enumerate(node.alpha) for _ in range(k)):
                    value = dde.grad.jacobian(value, x, j=d)
                values[node] = value[:, 0]
            return residual.run(values)[0][:, None]

        stride = given.get("stride", 25)
        with redirect_stdout(None):
            dde.config.set_default_float("float64")
            dde.config.set_random_seed(options.seed)
            dde.optimizers.set_LBFGS_options(maxiter=stride, ftol=0, gtol=0, maxfun=10 * stride)
            dde.optimizers.config.LBFGS_options.update(iter_per_step=stride, fun_per_step=10 * stride)
            lo, hi = ([axis.end(end) for axis in problem.axes] for end in (0, 1))
            geometry = dde.geometry.Hypercube(lo, hi) if n > 1 else dde.geometry.Interval(lo[0], hi[0])
            network = _Network(problem, trial, layers, given.get("activation", "tanh"))
            model = dde.Model(dde.data.PDE(geometry, equation, [], **points), network)
            if steps := given.get("adam", 0):
                model.compile("adam", lr=3e-3, verbose=0)
                model.train(iterations=steps, verbose=0)
            model.compile("L-BFGS", loss_weights=[1e10], verbose=0)
        size = sum((a + 1) * b for a, b in pairwise([n, *layers, 1]))
        for done in count(steps + stride, stride):
            model.train(verbose=0)
            yield Rung(_frozen(network), size, "Adam, L-BFGS" if steps else "L-BFGS", steps=done, doubt=_unproven)


def _frozen(network: _Network) -> Callable[[np.ndarray], np.ndarray]:
    state = deepcopy(network.state_dict())
    return lambda points: (
        torch.func.functional_call(network, state, torch.tensor(points, requires_grad=True)).detach().numpy()
    )


def _unproven(tol: float) -> str:
    return "Successive iterates of one network do not measure its error."

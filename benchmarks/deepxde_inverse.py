"""DeepXDE's side of `inverse_peers`, as in its inverse examples, with the settings that serve it best.

Those are float64, inputs scaled to [-1, 1], conditions built into the network, few points, and L-BFGS from the start
on a loss scaled by 1e10, so that torch does not drop small updates.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from math import inf, pi
from time import perf_counter
from typing import Any

os.environ.setdefault("DDE_BACKEND", "pytorch")

import deepxde as dde
import numpy as np
import torch

from pdebench.geometry.points import tensor, toward_faces
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import evaluate

_STRIDE = 10  # steps between two looks at the error
_SCALE = 1e10
_READINGS = {"constant": 1, "function": 100}  # their weight beside the equation: the better of these two for each
_LAYERS, _SIDE = (12, 12), 10  # units, which do better than one layer of 16; and points along each axis

Setting = tuple[Any, list[Any], Callable[[], float]]
"""DeepXDE's model, its further variables, and the present relative error."""


def _model(given: Mapping[str, Any], equation: Any, network: Any, auxiliary: Any = None) -> Any:
    readings = dde.icbc.PointSetBC(given["points"], given["u"].reshape(-1, 1), component=0)
    anchors = tensor([toward_faces((np.arange(_SIDE) + 0.5) / _SIDE)] * 2)
    square = dde.geometry.Rectangle([0, 0], [1, 1])
    network.apply_feature_transform(lambda x: 2 * x - 1)
    return dde.Model(
        dde.data.PDE(square, equation, [readings], anchors=anchors, auxiliary_var_function=auxiliary), network
    )


def constant(given: Mapping[str, Any], source: Expr | None) -> Setting:
    rate = dde.Variable(float(given["start"]))

    def equation(x: torch.Tensor, u: torch.Tensor) -> torch.Tensor:
        return dde.grad.jacobian(u, x, j=1) - rate * dde.grad.hessian(u, x, i=0, j=0)

    network = dde.nn.FNN([2, *_LAYERS, 1], "tanh", "Glorot normal")
    network.apply_output_transform(lambda x, n: torch.sin(pi * x[:, :1]) + 4 * x[:, :1] * (1 - x[:, :1]) * x[:, 1:] * n)
    return _model(given, equation, network), [rate], lambda: abs(rate.item() / given["truth"] - 1)


def function(given: Mapping[str, Any], source: Expr | None) -> Setting:
    def equation(x: torch.Tensor, y: torch.Tensor, f: torch.Tensor) -> torch.Tensor:
        fluxes = (y[:, 1:] * dde.grad.jacobian(y, x, i=0, j=d) for d in (0, 1))
        return f + sum(dde.grad.jacobian(flux, x, j=d) for d, flux in enumerate(fluxes))

    network = dde.nn.PFNN([2, *([n, n] for n in _LAYERS), 2], "tanh", "Glorot normal")
    lift = torch.tensor([0.0, 1.0])
    network.apply_output_transform(lambda x, n: lift + 16 * (x * (1 - x)).prod(1, keepdim=True) * n)
    model, truth = _model(given, equation, network, lambda x: evaluate([source], x)), given["truth"].ravel()
    return model, [], lambda: float(np.linalg.norm(model.predict(given["nodes"])[:, 1] - truth) / np.linalg.norm(truth))


def time_to(wanted: float, case: str, given: Mapping[str, Any], source: Expr | None, seed: int, limit: float) -> float:
    """Seconds until what is found first has this relative error. Looking at it is off the clock."""
    begun = perf_counter()
    with redirect_stdout(None):
        dde.config.set_default_float("float64")
        dde.config.set_random_seed(seed)
        dde.optimizers.set_LBFGS_options(maxiter=_STRIDE, ftol=0, gtol=0, maxfun=10 * _STRIDE)
        dde.optimizers.config.LBFGS_options.update(iter_per_step=_STRIDE, fun_per_step=10 * _STRIDE)
        model, variables, error = {"constant": constant, "function": function}[case](given, source)
        weights = [_SCALE, _SCALE * _READINGS[case]]
        model.compile("L-BFGS", loss_weights=weights, external_trainable_variables=variables, verbose=0)
    spent = perf_counter() - begun
    while spent < limit:
        begun = perf_counter()
        model.train(verbose=0)
        spent += perf_counter() - begun
        if error() <= wanted:
            return spent
    return inf

"""Derivatives of a network that is plain data, by autograd."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.module import SolutionModule
from pdebench.ann.storing.units import Layers, Waves
from pdebench.forms.form import Form, parts_of
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import Alpha
from pdebench.symbolic.program import Array

_TAPED = 1000  # points whose every unit autograd keeps at once
_TAPED_SUMS = 2**14  # the same, where it keeps only their sums


def _has_gradients(form: Form) -> bool:
    return isinstance(form, Waves) or (isinstance(form, Layers) and form.weights[-1].shape[1] == 1)


def _tangent(units: Layers | Waves, x: Tensor) -> Tensor:
    """f(a) + ∇f(a) · (x - a) at a = x, with ∇f in closed form. It has the values and the first derivatives of f."""
    gradients = units.gradients(x.detach())
    return gradients[:, :, 0] + (gradients[:, :, 1:] * (x - x.detach())[:, None]).sum(2)


def _linearised(field: str, part: Any) -> Any:
    if not isinstance(part, Form):
        return part
    return partial(_tangent, part) if isinstance(part, Layers | Waves) else part.mapped(_linearised)


def derivative_by_autograd(form: Form, problem: Problem, alpha: Alpha) -> Fields:
    function, taped = SolutionModule(form, problem).requires_grad_(False).function(), _TAPED
    if sum(alpha) == 1 and all(_has_gradients(part) for part in parts_of(form) if part.trained):
        function, taped = _linearised("", function), _TAPED_SUMS

    def of_column(u: Tensor, x: Tensor) -> Tensor:
        for order, d in enumerate(np.repeat(range(len(alpha)), alpha).tolist(), 1):
            if not u.requires_grad:  # it is constant
                return torch.zeros_like(u)
            (gradient,) = torch.autograd.grad(
                u.sum(), x, retain_graph=True, create_graph=order < sum(alpha), materialize_grads=True
            )
            u = gradient[:, d]
        return u.detach()

    def derivative(points: Array) -> Array:
        """In the order of time, so that each block meets few pieces of a march."""
        order, values = np.argsort(points[:, problem.time or 0]), np.empty((len(points), len(problem.unknowns)))
        with torch.inference_mode(False), torch.enable_grad():
            for rows in (order[start : start + taped] for start in range(0, len(order), taped)):
                x = torch.tensor(points[rows], requires_grad=True)
                values[rows] = torch.stack([of_column(u, x) for u in function(x).T], 1).numpy()
        return values

    return derivative

"""A network's solution as a `torch.nn.Module`."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pdebench.errors import Unsupported
from pdebench.forms.form import Form, NoForm, form_of
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.summary import misshapen
from pdebench.solving.ladder import Columns
from pdebench.solving.snapshots import Snapshot


@dataclass(frozen=True)
class _Slot:
    """Stands in a function for one of the module's tensors."""

    name: str


class SolutionModule(nn.Module):
    """From points of shape (..., axes) to values of shape (..., unknowns): the networks, in their trial functions.

    Its parameters are copies of their weights. It computes in their dtype, and answers in that of the points.
    """

    def __init__(self, form: Form, problem: Problem) -> None:
        super().__init__()
        self.coordinates, self.unknowns = problem.coordinates, problem.unknowns
        self._function = self._with_slots(form, {})

    def _with_slots(self, form: Form, slots: dict[int, str]) -> Form:
        def replaced(field: str, part: Any) -> Any:
            if isinstance(part, Form):
                return self._with_slots(part, slots)
            if not isinstance(part, np.ndarray):
                return part
            if id(part) not in slots:  # an array that several functions share is one tensor
                name = slots[id(part)] = f"{form.kind}_{field}_{len(slots)}"
                if field in form.trained:
                    self.register_parameter(name, nn.Parameter(torch.tensor(part)))
                else:
                    self.register_buffer(name, torch.tensor(part))
            return _Slot(slots[id(part)])

        if not form.takes_tensors:
            raise NoForm
        return form.mapped(replaced)

    def function(self) -> Form:
        """With the module's present tensors in it."""
        return self._function.mapped(self._filled)

    def _filled(self, field: str, part: Any) -> Any:
        if isinstance(part, Form):
            return part.mapped(self._filled)
        return getattr(self, part.name) if isinstance(part, _Slot) else part

    def forward(self, points: Tensor) -> Tensor:
        points, weight = torch.as_tensor(points), next(self.parameters())
        if points.shape[-1:] != (len(self.coordinates),):
            raise ValueError(misshapen(points.shape, self.coordinates))
        x = points.reshape(-1, points.shape[-1]).to(weight.dtype)
        values: Tensor = self.function()(x) if len(x) else x.new_zeros(0)
        values = values.reshape(*points.shape[:-1], len(self.unknowns))
        return values.to(points.dtype) if points.is_floating_point() else values

    def extra_repr(self) -> str:
        count = sum(weight.numel() for weight in self.parameters())
        return f"({', '.join(self.coordinates)}) -> ({', '.join(self.unknowns)}), {count} weights"


def module_of(fields: Fields, problem: Problem) -> nn.Module:
    if isinstance(fields, Columns) and isinstance(fields.fields, Snapshot):  # a plug-in's own, with no gauge round it
        own: nn.Module = deepcopy(fields.fields.network)
        return own.requires_grad_()
    try:
        return SolutionModule(form_of(fields), problem)
    except NoForm:
        raise Unsupported(
            "Only a network has a module, and this solution is none that pdebench can see into. Solve with 'ann'; "
            'or take derivatives as formulas, such as solution["u_x"].'
        ) from None

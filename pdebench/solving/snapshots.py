"""A plug-in may give its torch network itself as a rung's function."""

import sys
from copy import deepcopy
from typing import Any

from pdebench.forms.form import Form
from pdebench.solving.services import service
from pdebench.symbolic.program import Array


def is_network(function: object) -> bool:
    """Whoever holds one has imported torch, so others never wait for that."""
    return "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module)


class Snapshot:
    """A copy, which further training leaves alone, on numpy arrays."""

    def __init__(self, network: Any) -> None:
        self.network = deepcopy(network).eval().requires_grad_(False)

    def __call__(self, points: Array) -> Any:
        weight = next(self.network.parameters(), None)
        x = sys.modules["torch"].tensor(points) if weight is None else weight.new_tensor(points)
        return self.network(x).detach().cpu().numpy()

    def form(self) -> Form:
        form: Form = service("sequential")(self.network)
        return form

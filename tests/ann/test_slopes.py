"""First derivatives of stored units in closed form, against autograd."""

import numpy as np
import pytest
import torch

from pdebench.ann.storing.units import Layers, Waves

normal = np.random.default_rng(0).standard_normal
UNITS = [
    Waves(normal((2, 5)), normal((2, 5)), normal(5), normal(5)),
    Layers((normal((3, 5)), normal((6, 1))), "sin", 1.5, ((0, 1), (0, 0))),
    Layers((normal((3, 5)), normal((6, 4)), normal((5, 1))), "tanh", 1.0, ((0, 0), (1, 0))),
]


@pytest.mark.parametrize("units", UNITS)
def test_gradients_are_those_of_the_values(units):
    x = torch.linspace(-1, 1, 14, dtype=torch.float64).view(7, 2).requires_grad_()
    values = units(x)
    slopes = torch.stack([torch.autograd.grad(u.sum(), x, retain_graph=True)[0] for u in values.T], 1)
    torch.testing.assert_close(units.gradients(x.detach()), torch.cat([values[:, :, None], slopes], 2))

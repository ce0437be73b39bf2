"""The plain PINN."""

import pytest
import torch

import pdebench
from pdebench.ann.budget import Budget
from pdebench.ann.fitting.initial import initial_model
from pdebench.ann.networks.activation import Activation
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.batches import JointCollocation
from pdebench.ann.residuals.sampling import Sampler
from tests.helpers import SQUARE, error, manufactured, problem


def test_the_joint_gradient_is_that_of_the_jacobian():
    conditions = ["u(0, y) = y", "u(1, y) = 0", "u_y(x, 0) = u(x, 0)^2", "u_y(x, 1) = 0"]
    plate = problem(SQUARE, "diff(where(x < 0.4, 1, 3)*u_x, x) + u_yy = u^3", conditions)
    ansatz = Ansatz(plate, False, True, torch.device("cpu"))
    model = initial_model(ansatz, (4, 4), Activation("tanh"), 0)
    collocation = JointCollocation(ansatz, Sampler(20), 1.0, Budget(pdebench.Goal()))
    (r, jacobian), (loss, gradient) = collocation.jacobian(model), collocation.gradient(model)
    assert loss == pytest.approx(float(r @ r))
    torch.testing.assert_close(gradient, 2 * r @ jacobian)


@pytest.mark.slow
def test_in_six_dimensions_it_is_no_worse_than_a_textbook_pinn():
    """One of this size, with batches of 256 and a boundary weight of 100, is 0.15 off after 2,000 Adam steps."""
    box = "{" + ", ".join(f"{name}: [0, 1]" for name in "abcdfg") + "}"
    poisson = manufactured(box, "laplace(u) = 0", "sin(a + b + c + d + f + g) + a*b - c*d")
    assert error(pdebench.solve(poisson, "ann", optimizer="adam+lbfgs", constraints="penalty", steps=300)) < 0.15

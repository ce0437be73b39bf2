"""Networks that take a family's parameters as inputs."""

import numpy as np
import pytest
import torch

from pdebench.ann.families.trunk import Trunk
from tests.fdm.test_families import ENDS, LINE, assert_kept, solve
from tests.helpers import case, problem


def test_one_layer_takes_a_parameter_by_its_logarithm():
    family = problem(
        LINE, "u'' = log(k)", ["u(0) = 300", "u(1) = 300"], family="{k: [1e-3, 1e3]}", exact="300 + log(k)*x*(x - 1)/2"
    )
    assert_kept(solution := solve(family, "ann", optimizer="elm"))
    point = torch.tensor([[0.5, 10.0]], dtype=torch.float64, requires_grad=True)
    (slopes,) = torch.autograd.grad(solution.module()(point).sum(), point)
    assert float(slopes[0, 1]) == pytest.approx(-1 / 80, rel=1e-4)


def test_a_branch_and_trunk_take_members_with_a_free_constant():
    conditions, exact = ["u'(0) = 0", "u'(1) = 0"], "-cos(pi*x)/(pi^2*(1 + a))"
    family = problem(LINE, "(1 + a)*u'' = cos(pi*x)", conditions, family="{a: [0, 1]}", exact=exact)
    assert_kept(solution := solve(family, "ann"))
    assert solution.rung.scheme.startswith("polynomial branch")
    assert not solve(family, "ann", optimizer="lm").applies


def test_a_resonance_that_no_data_excite_is_found():
    solution = solve(problem(LINE, "u'' + k^2*u = sin(2*pi*x)", ENDS, family="{k: [1, 4]}"), "ann")
    assert solution.ill_posed


@pytest.mark.slow
def test_heat_for_any_diffusivity():
    solution = solve(case("fitting/family"), "ann")
    mu = np.array([0.1, 0.37, 1])
    assert solution.status == "converged"
    assert solution["u"](x=0.5, t=0.3, mu=mu) == pytest.approx(np.exp(-0.3 * np.pi**2 * mu), abs=3e-6)
    assert isinstance(solution.rung.evaluate.fields.basis, Trunk)

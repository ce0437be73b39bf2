"""What a plug-in gets from `problem.residual` and `problem.constraints`."""

import pickle

import numpy as np
import pytest
import torch

from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, case, manufactured, problem

PERIODIC = ["u(0, y) = u(1, y)", "u = w on rest"]
HOLED = {"region": '"not disc(0.5, 0.5, 0.2)"'}


def by_autograd(function):
    def candidate(unknown, alpha, x):
        u = function(x.requires_grad_())
        for axis, order in enumerate(alpha):
            for _ in range(order):
                u = torch.autograd.grad(u.sum(), x, create_graph=True)[0][:, axis]
        return u

    return candidate


def wave(x):
    return torch.sin(2 * torch.pi * x[:, 0]) * torch.exp(x[:, 1])


@pytest.mark.parametrize("keys", [{}, HOLED])
def test_periodic_conditions_are_rows(keys):
    """The added function is harmonic and vanishes on the box's other faces, but is not periodic."""
    p = manufactured(SQUARE, "laplace(u) = 0", "sin(2*pi*x)*exp(y)", PERIODIC, **keys)
    points = torch.rand(40, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert p.residual(by_autograd(wave), points).abs().max() < 1e-11
    spoilt = by_autograd(lambda x: wave(x) + torch.exp(torch.pi * x[:, 0]) * torch.sin(torch.pi * x[:, 1]))
    rows = {c.name: c.at(spoilt, points) for c in p.constraints}
    jump = (np.exp(np.pi) - 1) * torch.sin(torch.pi * points[:, 1])
    torch.testing.assert_close(rows["periodic in x"], jump)
    torch.testing.assert_close(rows["periodic in x #2"], torch.pi * jump)
    torch.testing.assert_close(torch.cat(list(rows.values())), p.residual(spoilt, points))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_gradient_reaches_the_weights(dtype):
    p = problem("{x: [0, 1]}", "u'' + u^2 = x", ["u(0) = 1", "u'(1) = 0"])
    a, x = torch.tensor(3.0, dtype=dtype, requires_grad=True), torch.tensor([[0.5]], dtype=dtype)
    r = p.residual(by_autograd(lambda x: a * x[:, 0] ** 2), x)
    assert r.dtype == dtype
    assert r.tolist() == [2 * 3 + 9 / 16 - 0.5, -1, 6]
    assert torch.autograd.grad(r.sum(), a)[0] == 2 + 2 * 3 / 16 + 2


def test_the_gradient_reaches_the_points_that_ask_for_it():
    p = problem(SQUARE, "laplace(u) = x^3", "u = y on boundary")
    x = torch.tensor([[0.5, 0.25]], dtype=torch.float64, requires_grad=True)
    candidate = by_autograd(lambda x: x[:, 0] ** 3 * x[:, 1] ** 2)
    equation, right = p.constraints[0], next(c for c in p.constraints[1:] if c.sample(1)[0, 0] == 1)
    assert torch.autograd.grad(equation.at(candidate, x), x)[0].tolist() == [[6 / 16 + 6 / 4 - 3 / 4, 12 / 8]]
    assert torch.autograd.grad(right.at(candidate, x), x)[0].tolist() == [[0, 2 / 4 - 1]]


def test_arrays_and_tensors_mix_and_columns_do_not_broadcast():
    p, a = problem("{x: [0, 1]}", "u' = x", "u(0) = 1"), torch.tensor(2.0, requires_grad=True)
    r = p.residual(lambda m, alpha, x: a if alpha[0] else a * torch.tensor(x), [[0.25], [0.5]])
    assert r.requires_grad
    assert r.tolist() == [1.75, 1.5, -1, -1]
    with pytest.raises(ValueError, match=r"Give them as \(n, 1\)"):
        p.residual(lambda m, alpha, x: x, np.ones(3))
    with pytest.raises(ValueError, match="one number for each point"):
        p.residual(lambda m, alpha, x: np.ones((3, 2)), np.ones((3, 1)))


def test_float32_points_still_see_both_sides_of_an_interface():
    p = case("two-materials")
    flux = next(c for c in p.constraints if c.name == "continuity at y = 0.5 #2")
    rows = [flux.at(lambda m, alpha, x: x[:, 0] * 0 + 1, x) for x in (flux.sample(3), torch.rand(3, 2))]
    assert np.abs(rows[0]).min() > 1
    np.testing.assert_allclose(rows[1], rows[0], rtol=1e-6)


def test_each_group_samples_its_own_region_and_the_problem_still_pickles():
    p = manufactured(SQUARE, "laplace(u) = 0", "x*y^3", ["u_n + u = -y^3 on x = 0", "u = w on rest"], **HOLED)
    assert len({c.name for c in p.constraints}) == len(p.constraints) == 6
    for c in p.constraints:
        points = c.sample(20, seed=3)
        assert points.shape == (20, 2)
        assert c.region.contains(points).all()
        rows = c.at(lambda m, alpha, x: evaluate([derivative(p.exact[m], alpha)], x)[:, 0], points)
        np.testing.assert_allclose(rows, 0, atol=1e-12)
    assert len(pickle.loads(pickle.dumps(p.blind())).constraints) == 6

"""A network's solution as a torch module."""

import copy

import numpy as np
import pytest
import torch

import pdebench
from pdebench import Unsupported, load_solution
from tests.storing.cases import CASES, FIXTURES, LINE, ROUND_OFF, solved, written

NETWORKS = [name for name, (_, method, _) in CASES.items() if method == "ann"] + ["plugin-network"]


@pytest.mark.parametrize("name", NETWORKS)
def test_a_module_has_the_values_and_their_slopes(name):
    solution = load_solution(FIXTURES / f"{name}.npz")
    points = solution.problem.interior.sample(6, seed=4).points
    x = torch.tensor(points, requires_grad=True)
    values = solution.module()(x)
    np.testing.assert_allclose(values.detach(), solution.evaluate(points), rtol=0, atol=ROUND_OFF.get(name, 1e-11))
    slopes = torch.autograd.grad(values[:, -1].sum(), x)[0]
    for d, h in enumerate(1e-5 * np.eye(points.shape[1])):
        differences = (solution.rung.evaluate(points + h) - solution.rung.evaluate(points - h))[:, -1] / 2e-5
        np.testing.assert_allclose(slopes[:, d], differences, rtol=1e-5, atol=ROUND_OFF.get(name, 1e-10) / 1e-5)


def test_slopes_are_right_on_the_boundary_and_at_the_start():
    """There the lift is clipped, and a march sits on a node."""
    problem = pdebench.load(written(LINE, "u'' = u", ["u(0) = 1", "u'(1) = e"]))
    module, x = pdebench.solve(problem, "ann", tol=1e-9).module(), torch.tensor([[0.0], [1.0]], requires_grad=True)
    u = module(x)
    assert u.dtype == torch.float32
    assert module(x[:0]).shape == (0, 1)
    for _ in range(2):
        u = torch.autograd.grad(u.sum(), x, create_graph=True)[0]
        torch.testing.assert_close(u, x.exp())
    wave, start = load_solution(FIXTURES / "marched-periodic.npz").module(), torch.zeros(2, dtype=torch.float64)
    expected = [[0, 0], [2 * np.pi, 4 * np.pi**2]]  # of exp(2πi x + 4π²i t)
    np.testing.assert_allclose(torch.autograd.functional.jacobian(wave, start), expected, atol=0.1)


def test_it_can_be_trained_on_and_copied_and_the_solution_stays():
    solution = solved("shallow")
    module, points = solution.module(), solution.problem.interior.sample(5).points
    x, before = torch.tensor(points), solution.evaluate(points)
    twin = copy.deepcopy(module)
    module(x).square().sum().backward()
    torch.optim.SGD(module.parameters(), 1e-3).step()
    assert module(x).square().sum() < twin(x).square().sum()
    assert (solution.evaluate(points) == before).all()
    twin.load_state_dict(module.state_dict())
    assert torch.equal(twin(x), module(x))
    torch.testing.assert_close(twin.float()(x.float()), module(x).float(), rtol=1e-3, atol=1e-3)


def test_function_transforms_apply():
    module = load_solution(FIXTURES / "local-units.npz").module()
    x = torch.tensor([[0.1, 0.2], [0.8, 0.6]], dtype=torch.float64)
    hessians = torch.func.vmap(torch.func.jacrev(torch.func.jacrev(module)))(x)[:, 0]
    assert (hessians.diagonal(dim1=1, dim2=2).sum(1).abs() < 0.05 * hessians.abs().max()).all()  # it is harmonic


@pytest.mark.parametrize("name", ["chebyshev", "backward", "patches", "cut", "plugin-series"])
def test_only_a_network_has_one(name):
    with pytest.raises(Unsupported, match="Solve with 'ann'"):
        solved(name).module()

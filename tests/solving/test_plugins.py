"""Solvers of the user's own."""

from importlib.metadata import EntryPoint

import numpy as np
import pytest
import torch
from numpy.polynomial import Chebyshev

import pdebench
from pdebench import Rung, Unsupported
from tests.helpers import error


class Series:
    """On numpy alone, as the first release showed it."""

    def rungs(self, problem, options, goal):
        if len(problem.axes) > 1 or len(problem.unknowns) > 1 or not problem.linear:
            raise Unsupported("This solver takes one linear ODE.")
        ends = problem.axes[0].lo, problem.axes[0].hi

        def residual(u, x):
            return problem.residual(lambda unknown, alpha, points: u.deriv(alpha[0])(points[:, 0]), x[:, None])

        for n in (4, 8, 16, 32, 64):
            x = np.linspace(*ends, 4 * n)
            r = residual(Chebyshev([0], ends), x)
            columns = [residual(Chebyshev.basis(k, ends), x) - r for k in range(n)]
            u = Chebyshev(np.linalg.lstsq(np.transpose(columns), -r)[0], ends)
            yield Rung(lambda points, u=u: u(points[:, 0]), size=n, scheme="Chebyshev series")


def test_a_plugin_works_as_an_entry_point(monkeypatch):
    monkeypatch.setattr(
        "importlib.metadata.entry_points", lambda group: [EntryPoint("series", f"{__name__}:Series", group)]
    )
    solution = pdebench.solve(pdebench.load("problem3"), "series", tol=1e-9)
    assert solution.status == "converged"
    assert error(solution) < 1e-9


def test_a_rung_keeps_its_own_copy_of_a_network():
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(network.weight, 2)
    rung = Rung(network, 1)
    torch.nn.init.constant_(network.weight, 3)
    assert rung.evaluate(np.array([[0.5]])) == 1
    assert network.weight.requires_grad

    class Given:
        def rungs(self, problem, options, goal):
            yield rung

    solution = pdebench.solve(pdebench.load("problem3"), Given(), points=5)
    assert solution.module()(torch.tensor([[0.5]])) == solution.evaluate([[0.5]]).item() == 1
    with pytest.raises(ValueError, match=r"Give them as \(n, 1\)"):
        solution.evaluate([0.5, 1])


def test_an_own_fit_holds_live_constants_and_only_the_stated_conditions():
    given = {"domain": {"x": [0, 1]}, "find": {"k": 1}, "equation": "u'' = k^2*u", "conditions": ["u(0) = k"]}
    problem = pdebench.load(given | {"exact": {"u": "2*exp(2*x)", "k": 2}, "data": {"from": "exact", "points": 9}})
    log_k = torch.zeros((), dtype=torch.float64, requires_grad=True)
    fit = pdebench.OwnFit(problem.blind(), {"k": log_k.exp})
    with torch.no_grad():
        log_k += np.log(3)
    rows = fit.problem.residual(lambda m, alpha, x: torch.ones(len(x)) * (alpha == (0,)), torch.ones(1, 1))
    assert rows.tolist() == pytest.approx([-9, 1 - 3])
    assert torch.autograd.grad(rows.sum(), log_k)[0].item() == pytest.approx(-18 - 3)

    class Exact:
        def fitted(self, problem, options, goal):
            for _ in range(4):
                yield pdebench.OwnFit(problem, {"k": 2.0}).rung(lambda x: 2 * np.exp(2 * x) + 0.01, 1)

        rungs = None

    solution = pdebench.solve(problem, Exact())
    assert (solution.status, solution.found["k"]) == ("stopped", 2)
    assert solution.fit.misfit["u"] == pytest.approx(0.01)
    assert np.isnan(solution.uncertainty["k"])

import numpy as np
import pytest
import torch

import pdebench
from benchmarks.manufactured import KINDS, generate
from pdebench.ann.budget import Budget
from pdebench.ann.fitting.elm import fixed_model
from pdebench.ann.fitting.initial import initial_model
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Batch
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler
from pdebench.geometry.box import sample_face
from pdebench.problem.structure import pure
from pdebench.reading.loader import loads
from pdebench.solving.options import PAPER_DECAY
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import evaluate
from tests.helpers import case, error

CPU = torch.device("cpu")
LAGARIS = {"hidden": 10, "activation": "sigmoid", "points": 10, "sampling": "uniform"}


def random_model(ansatz, layers, activation="tanh", seed=0):
    activation = Activation(activation, 1.3)
    if layers == "elm":
        model = fixed_model(ansatz, 5, np.ones(len(ansatz.problem.axes)), activation, seed)
    else:
        model = initial_model(ansatz, layers, activation, seed)
    return model.moved(torch.from_numpy(np.random.default_rng(seed).standard_normal(len(model.theta)) * 0.7))


@pytest.mark.parametrize("seed", [s for s in range(3 * len(KINDS)) if generate(s).smooth])
def test_trial_function_meets_its_conditions_for_any_weights(seed):
    p = loads(generate(seed).text)[0]
    ansatz = Ansatz(p, True, True, CPU)
    model = random_model(ansatz, (4,), seed=seed)
    carried = [c for c in p.conditions if c not in ansatz.cells[0].penalised]
    assert all("^3" in c.text for c in ansatz.cells[0].penalised)  # only the nonlinear ones
    for c in carried:
        points, variables = c.region.sample(9).points, fields_in(c.residual)
        values = ansatz.derivatives(model, variables, points)
        residual, moved = (
            evaluate([c.residual], points, dict(zip(variables, v, strict=True)))
            for v in (values, 1.001 * values + 1e-3)
        )
        assert np.abs(residual).max() < 1e-7 * np.abs(moved).max()
    for d, axis in enumerate(p.axes):
        variables = [pure(0, d, k, len(p.axes)) for k in range(p.orders[0][d] * axis.periodic)]
        if variables:
            lo, hi = (ansatz.derivatives(model, variables, sample_face(p.axes, {d: axis.end(s)}, 9)) for s in (0, 1))
            assert lo == pytest.approx(hi, rel=1e-9)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "sin"])
@pytest.mark.parametrize("layers", [(5,), (4, 3, 4), "elm"])
def test_input_derivatives_match_autograd(activation, layers):
    model = random_model(Ansatz(pdebench.load("problem5"), True, True, CPU), layers, activation)
    x = torch.rand(6, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).requires_grad_()
    sigma = {"sigmoid": torch.sigmoid, "tanh": torch.tanh, "sin": torch.sin}[activation]
    network, theta = model.networks[0], model.theta
    if layers == (4, 3, 4):
        *hidden, last = network.layers(theta)
    else:
        hidden = [network.hidden if layers == "elm" else theta.view(4, 5)[1:]]
        last = torch.cat([theta.new_zeros(1), theta[:5]])[:, None]
    h = x
    for layer in hidden:
        h = sigma(1.3 * (h @ layer[1:] + layer[0]))
    betas = [(0, 0), (1, 0), (0, 2), (1, 1), (2, 1), (4, 0), (2, 2)]
    for beta, jet in zip(betas, model.at(0, Batch(x.detach(), betas)).jets, strict=True):
        value = (h @ last[1:] + last[0])[:, 0]
        for d in [0] * beta[0] + [1] * beta[1]:
            value = torch.autograd.grad(value.sum(), x, create_graph=True)[0][:, d]
        torch.testing.assert_close(jet, value.detach(), rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("layers", [(3,), (3, 2), "elm"])
@pytest.mark.parametrize("name", ["problem8", "problem4", "plate", "two-materials", "cooling-slab"])
def test_jacobian_and_gradient_match_difference_quotients(layers, name):
    ansatz = Ansatz(pdebench.load(name) if name.startswith("problem") else case(name), True, True, CPU)
    model, collocation = random_model(ansatz, layers), Collocation(ansatz, Sampler(12), 3.0, Budget(pdebench.Goal()))
    r, jacobian = collocation.jacobian(model)
    steps = 1e-5 * torch.eye(len(model.theta), dtype=torch.float64)
    ahead, behind = (
        torch.stack([collocation.residual(model.moved(model.theta + s)) for s in h], 1) for h in (steps, -steps)
    )
    assert (jacobian - (ahead - behind) / 2e-5).abs().max() < 1e-7 * jacobian.abs().max()
    torch.testing.assert_close(collocation.gradient(model)[1], 2 * r @ jacobian)


@pytest.mark.parametrize(
    ("options", "bound"),
    [
        ({"optimizer": "lm", "tol": 1e-8}, 1e-8),
        ({"optimizer": "lm", "hidden": "6x6", "steps": 60}, 1e-5),
        ({"optimizer": "elm", "hidden": 100, "points": 16}, 1e-10),
        ({"optimizer": "elm", "activation": "tanh", "tol": 1e-8}, 1e-8),
        ({"optimizer": "elm", "constraints": "penalty", "sampling": "random", "tol": 1e-7}, 1e-7),
        ({"optimizer": "bfgs", "steps": 1500, **LAGARIS}, 5e-7),
        ({"optimizer": "lbfgs", "steps": 400}, 1e-5),
        ({"optimizer": "adam", "steps": 1000, "learning_rate": 0.01}, 1e-3),
        ({"optimizer": "adam+lbfgs", "constraints": "penalty", "steps": 500}, 5e-3),
    ],
)
def test_each_optimiser_learns_problem_5_and_repeats_itself(options, bound):
    first, second = (pdebench.solve(pdebench.load("problem5"), "ann", **options) for _ in range(2))
    assert error(first) == error(second) < bound
    assert len(first.rung.loss) == len(first.rung.dw) == first.rung.steps == options.get("steps", first.rung.steps)
    assert first.rung.scheme.startswith(options["optimizer"])
    assert first.status == ("stopped" if "steps" in options else "converged")


def test_seeds_differ():
    errors = {error(pdebench.solve(pdebench.load("problem5"), "ann", steps=3, hidden=6, seed=seed)) for seed in (0, 1)}
    assert len(errors) == 2


def test_the_papers_bound():
    def train(**options):
        return pdebench.solve(pdebench.load("problem8"), "ann", optimizer="paper", start="random", steps=30, **options)

    bounds = PAPER_DECAY ** np.arange(1, 31)
    scaled, free, strict = (np.array(train(bound=bound).rung.dw) for bound in ("scale", "none", "stop"))
    assert (scaled <= bounds * (1 + 1e-12)).all()
    assert (free > bounds).any()
    assert strict.tolist() == free[: (free > bounds).argmax()].tolist()
    assert train(bound="none", learning_rate=10).status == "failed"


def test_clashing_conditions_become_penalties_visibly():
    solution = pdebench.solve(case("hot-edge"), "ann", optimizer="elm", hidden=100)
    assert solution.rung.notes == ["Held by penalty, not exactly: u(0, y) = 1; u(x, 0) = 0; u(x, 1) = 0."]
    assert "outside 0.5%" in solution.message


def test_a_missing_gpu_is_named():
    with pytest.raises(pdebench.ProblemError, match="no such GPU"):
        pdebench.solve(pdebench.load("problem5"), "ann", device="cuda:99")

"""The network back end against jinns and DeepXDE."""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from math import inf
from statistics import median
from typing import Any

import numpy as np
import torch

import pdebench
from benchmarks.measure import Row, faster, seconds, time_to, typical
from pdebench.ann.budget import Budget
from pdebench.ann.fitting.elm import fit_outputs, fixed_model, natural_range
from pdebench.ann.fitting.initial import initial_model, projected
from pdebench.ann.fitting.optimisers import LevenbergMarquardt
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler
from pdebench.bench.truth import Truth, establish

SEEDS = range(5)
_UNITS = {5: {"elm": 28, "lm": 32}, 8: {"elm": 56, "lm": 56}}  # chosen for each problem, as those of jinns are


def _lagaris(number: int) -> tuple[pdebench.Problem, Truth]:
    problem = pdebench.load(f"problem{number}")
    return problem, establish(problem, 0)


def _load_and_solve(number: int, seed: int) -> None:
    pdebench.solve(pdebench.load(f"problem{number}"), "ann", tol=1e-7, seed=seed)


def against_jinns() -> Iterator[Row]:
    from benchmarks.jinns_peer import SETTINGS, times_to

    for number in (5, 8):
        problem, truth = _lagaris(number)
        whole = median(seconds(partial(_load_and_solve, number, s)) for s in SEEDS)
        points = SETTINGS[number][1] ** 2  # as many as jinns gets
        best, trained = (
            median(_training(problem, truth, seed, name, units, points) for seed in SEEDS)
            for name, units in _UNITS[number].items()
        )
        total, compiled = times_to(1e-7, number, truth, len(SEEDS))
        yield faster(f"Network, tol = 1e-7, problem {number}, everything included", whole, "jinns", total, 40)
        yield faster(f"Training to 1e-7, problem {number}, elm", best, "jinns, warm", compiled, 10)
        yield faster(f"Training to 1e-7, problem {number}, lm (all weights)", trained, "jinns, warm", compiled, 2)


def _training(problem: pdebench.Problem, truth: Truth, seed: int, optimizer: str, hidden: int, points: int) -> float:
    """The optimiser alone, on points that are already laid out, as jinns is timed after it has compiled."""
    ansatz, goal, sine = Ansatz(problem, True, True, torch.device("cpu")), pdebench.Goal(), Activation("sin")
    collocation = Collocation(ansatz, Sampler(points, seed=seed), 10.0, Budget(goal))
    layer = fixed_model(ansatz, hidden, np.full(2, 0.7 * natural_range(hidden, 2, sine)), sine, seed)
    network = initial_model(ansatz, [hidden], sine, seed)

    @torch.inference_mode()
    def train(steps: int) -> Model:
        if optimizer == "elm":
            return fit_outputs(collocation, layer.moved(layer.theta), None, steps).model
        start = projected(collocation, network)
        lm = LevenbergMarquardt(near=start is not None)
        return list(islice(lm(collocation, start or network), steps))[-1][0]

    for steps in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 50, 100, 200):
        if truth.errors(ansatz.fields(train(steps))(truth.points))[0] <= 1e-7:
            return seconds(partial(train, steps))
    return inf


def best_in_a_second() -> Iterator[Row]:
    for number, target in ((5, 1e-13), (8, 1e-11)):
        problem, truth = _lagaris(number)
        solutions = [pdebench.solve(problem, "ann", tol=1e-15, time_limit=1, seed=seed) for seed in SEEDS]
        error = median(truth.errors(s.evaluate(truth.points))[0] for s in solutions)
        yield Row(
            f"Best network error in 1 s, problem {number}", f"{error:.1e}", "", "", f"{target:g}", error <= target
        )


def against_deepxde() -> Iterator[Row]:
    from benchmarks.deepxde_adapter import DeepXDE

    problem, truth = _lagaris(8)
    pdebench.solve(problem, DeepXDE(), time_limit=0.1)
    settings, limit = {"hidden": "12x12", "side": 12}, 40  # these do better here than 16 sine units
    ours, theirs = (
        median(time_to(1e-5, truth, method, problem, seed=seed, time_limit=limit, **options) for seed in range(3))
        for method, options in (("ann", {}), (DeepXDE(), settings))
    )
    yield faster("Network to 1e-5, problem 8, set-up included", ours, "DeepXDE", theirs, 100, limit)


def shock_against_deepxde() -> Iterator[Row]:
    from benchmarks.deepxde_adapter import DeepXDE

    problem = pdebench.load("burgers-shock")
    truth, limit = establish(problem, 10), 120

    def timed(method: Any, **options: Any) -> float:
        seeds = count()
        return typical(
            lambda: time_to(1e-3, truth, method, problem, True, seed=next(seeds), time_limit=limit, **options)
        )

    marched, trained = timed("ann"), timed("ann", optimizer="lm")
    theirs = timed(DeepXDE(), hidden="20x20x20", scattered=2540, adam=1000, stride=100)
    for how, ours in (("marched", marched), ("lm (all weights)", trained)):
        yield faster(f"Network, Burgers shock to relative L2 1e-3, {how}", ours, "DeepXDE", theirs, 10, limit)

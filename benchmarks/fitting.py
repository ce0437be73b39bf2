"""Inverse problems: Burgers's two constants, ten times the readings, and how often an interval holds the truth."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

import pdebench
from benchmarks.measure import Row, seconds, show
from benchmarks.truths import VISCOSITY, burgers_shock

_TARGETS = {"fdm": (1e-6, 10), "ann": (1e-4, 60)}  # relative error, and seconds
_SEEDS, _HELD = 100, (90, 99)
_Z = 1.96

HEAT = {
    "domain": {"x": [0, 1], "t": [0, 1]},
    "find": {"D": 0.3},
    "equation": "u_t = D*u_xx",
    "conditions": ["u = 0 on boundary", "u(x, 0) = sin(pi*x)"],
    "exact": {"u": "exp(-D*pi^2*t)*sin(pi*x)", "D": 0.1},
}
_PLATE = {
    "domain": {"x": [-1, 1], "y": [-1, 1]},
    "shapes": {"hole": "disc(0, 0, 0.5)"},
    "region": "not hole",
    "find": {"h": 1, "q": 1},
    "equation": "laplace(T) = q",
    "conditions": ["T_n + h*T = 2 on hole", "T = x^2 + y^2 + 0.75 on rest"],
    "exact": {"T": "x^2 + y^2 + 0.75", "h": 3, "q": 4},
}


def _made(problem: dict[str, Any], points: int, noise: float, seed: int = 0) -> pdebench.Problem:
    return pdebench.load(problem | {"data": {"from": "exact", "points": points, "noise": noise, "seed": seed}})


def _logistic(seed: int) -> pdebench.Problem:
    """Neither the noise nor the initial value is given."""
    t = np.linspace(0, 10, 60)
    u = 2 / (1 + 9 * np.exp(-0.8 * t)) + 0.03 * np.random.default_rng(seed).standard_normal(len(t))
    keys = {"find": {"r": 0.5, "K": 1}, "equation": "u' = r*u*(1 - u/K)", "data": {"t": t, "u": u}}
    return pdebench.load({"domain": {"t": [0, 10]}, **keys})


def burgers(conditions: bool = True) -> pdebench.Problem:
    """2,000 exact readings at random points."""
    x, t = np.random.default_rng(0).uniform([-1, 0], [1, 1], (2000, 2)).T
    return pdebench.load(
        {
            "domain": {"x": [-1, 1], "t": [0, 1]},
            "find": {"a": 0.5, "nu": 0.02},
            "data": {"x": x, "t": t, "u": burgers_shock(x, t)},
            "equation": "u_t + a*u*u_x = nu*u_xx",
            "conditions": ["u = 0 on boundary", "u(x, 0) = -sin(pi*x)"] if conditions else None,
        }
    )


def constants_of_burgers() -> Iterator[Row]:
    for conditions in (True, False):
        for method, (error, limit) in _TARGETS.items():
            solution = pdebench.solve(burgers(conditions), method)
            errors = [abs(solution.found.get(name, np.inf) / x - 1) for name, x in (("a", 1), ("nu", VISCOSITY))]
            work = f"Burgers's constants by {method}" + ", no conditions" * (not conditions)
            result = f"{solution.status}, errors {errors[0]:.1e} and {errors[1]:.1e}"
            if conditions:
                met = max(errors) <= error and solution.seconds <= limit
                yield Row(work, show(solution.seconds), "", result, f"{error:g} in {limit} s", met)
            else:
                met = errors[0] < 9e-4 and errors[1] < 1e-3
                yield Row(work, show(solution.seconds), "Raissi: 9e-4 and 1e-3", result, "smaller errors", met)


def tenfold_readings() -> Iterator[Row]:
    """Both are past the size at which the solves outweigh the readings."""
    for method in _TARGETS:
        problems = (_made(HEAT, points, 0.01) for points in (20_000, 200_000))
        few, many = (seconds(lambda p=p, m=method: pdebench.solve(p, m), 3) for p in problems)
        work = f"20,000 to 200,000 readings, {method}"
        yield Row(work, f"{show(few)} to {show(many)}", "", f"{many / few:.1f}x time", "15x", many <= 15 * few)


def coverage(method: str) -> Iterator[Row]:
    """A fit that does not converge counts as a miss."""
    cases = [
        ("heat in 1D", lambda seed: _made(HEAT, 100, 0.02, seed), {"D": 0.1}),
        ("logistic growth", _logistic, {"r": 0.8, "K": 2}),
        ("plate with a hole", lambda seed: _made(_PLATE, 80, 0.003, seed), {"h": 3, "q": 4}),
    ]
    for name, problem, truth in cases:
        held, spent = Counter[str](), 0.0
        for seed in range(_SEEDS):
            solution = pdebench.solve(problem(seed), method)
            spent += solution.seconds / _SEEDS
            for key, x in truth.items() if solution.status == "converged" else ():
                held[key] += abs(solution.found[key] - x) <= _Z * solution.uncertainty[key]
        result = ", ".join(f"{key} {held[key]}" for key in truth)
        met = all(_HELD[0] <= held[key] <= _HELD[1] for key in truth)
        yield Row(f"95% intervals in {_SEEDS} seeds: {name}, {method}", show(spent), "", result, "90 to 99", met)

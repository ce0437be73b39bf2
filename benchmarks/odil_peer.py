"""ODIL's side of `inverse_peers`: python odil_peer.py READINGS.npz CASE ERROR prints its seconds and settings.

Its Newton solver differentiates with TensorFlow only, so this runs in an environment of its own, without pdebench.
"""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from math import inf
from statistics import median
from time import perf_counter
from typing import Any

os.environ.update(ODIL_BACKEND="tf", ODIL_DTYPE="float64")

import numpy as np
import odil

_CELLS = (8, 16, 32, 64, 128)  # along each axis
_MOST_STEPS, _REPEATS = 6, 5
_SMOOTHING = 1e-4  # the best of 1e-1 to 1e-4, judged by the truth
_SOLVER = Namespace(linsolver="direct", linsolver_maxiter=None, linsolver_damp=0, linsolver_dampdiag=0)

Setting = tuple[Any, Any, Callable[[], float]]
"""ODIL's problem, its starting state, and that state's present relative error."""


def _on_nodes(values: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """The readings' square grid is part of ODIL's: their values there, and 1 where there is one."""
    read, mask = np.zeros((2, cells + 1, cells + 1))
    step = cells // (len(values) - 1)
    read[::step, ::step], mask[::step, ::step] = values, 1
    return read, mask


def _edges(cells: int) -> np.ndarray:
    return np.pad(np.zeros((cells - 1,) * 2), 1, constant_values=1)


def constant(given: Any, cells: int) -> Setting:
    """u_t = D u_xx by Crank and Nicolson. D is a field held level, since ODIL takes the Jacobian of an `Array`
    row by row."""
    domain, h = odil.Domain((cells, cells), dimnames=("x", "t")), 1 / cells
    read, mask = _on_nodes(given["u"], cells)
    held, data = np.zeros((2, cells + 1, cells + 1))
    held[[0, -1]], held[:, 0], data[:, 0] = 1, 1, np.sin(np.pi * np.linspace(0, 1, cells + 1))

    def operator(ctx: Any) -> list[Any]:
        u = {(i, j): ctx.field("u", i, j) for i in (-1, 0, 1) for j in (-1, 0)}
        curvature = sum(u[-1, j] - 2 * u[0, j] + u[1, j] for j in (-1, 0)) / (2 * h**2)
        rate = ctx.field("D")
        equation = (u[0, 0] - u[0, -1]) / h - rate * curvature
        level = [cells * (rate - ctx.field("D", *shift)) for shift in ((1, 0), (0, 1))]
        return [(1 - held) * equation + cells * held * (u[0, 0] - data), mask * (u[0, 0] - read), *level]

    start = {"u": np.tile(data[:, :1], cells + 1), "D": np.full(read.shape, float(given["start"]))}
    state = domain.init_state(odil.State({key: odil.Field(value, loc="nn") for key, value in start.items()}))
    return odil.Problem(operator, domain), state, lambda: abs(np.mean(state.fields["D"].array) / given["truth"] - 1)


def function(given: Any, cells: int) -> Setting:
    """-(a u_x)_x - (a u_y)_y = f by five points, with a on the nodes, and its Laplacian as the smoothing."""
    domain, h, edges = odil.Domain((cells, cells)), 1 / cells, _edges(cells)
    read, mask = _on_nodes(given["u"], cells)
    step = (len(given["truth"]) - 1) // cells
    truth, source = (given[key][::step, ::step] for key in ("truth", "source"))
    shifts = (1, 0), (-1, 0), (0, 1), (0, -1)

    def operator(ctx: Any) -> list[Any]:
        u, a = ctx.field("u"), ctx.field("a")
        around = [(ctx.field("u", *shift), ctx.field("a", *shift)) for shift in shifts]
        flux = sum((a + b) / 2 * (v - u) for v, b in around) / h**2
        bend = sum(b - a for _, b in around) / h**2
        return [
            (1 - edges) * (flux + source) + cells * edges * u,
            cells * mask * (u - read),
            _SMOOTHING * (1 - edges) * bend + cells * edges * (a - 1),
        ]

    start = {"u": np.zeros(read.shape), "a": np.full(read.shape, float(given["start"]))}
    state = domain.init_state(odil.State({key: odil.Field(value, loc="nn") for key, value in start.items()}))

    def error() -> float:
        return float(np.linalg.norm(state.fields["a"].array - truth) / np.linalg.norm(truth))

    return odil.Problem(operator, domain), state, error


def _newton(setting: Setting, wanted: float) -> float:
    """The seconds of ODIL's Gauss–Newton steps from the start, until the error is met. The state is then put back."""
    problem, state, error = setting
    domain, spent = problem.domain, 0.0
    start = domain.pack_state(state)
    for _ in range(_MOST_STEPS):
        begun = perf_counter()
        vector, matrix = problem.linearize(state)
        domain.unpack_state(domain.pack_state(state) + odil.linsolver.solve(matrix, -vector, _SOLVER), state)
        spent += perf_counter() - begun
        if is_met := error() <= wanted:
            break
    domain.unpack_state(start, state)
    return spent if is_met else inf


def main() -> None:
    """The coarsest grid that gets there. The first run traces the operator, and later ones reuse that."""
    given, wanted = dict(np.load(sys.argv[1])), float(sys.argv[3])
    case = {"constant": constant, "function": function}[sys.argv[2]]
    for cells in (n for n in _CELLS if n >= len(given["u"]) - 1):
        setting = case(given, cells)
        if (first := _newton(setting, wanted)) < inf:
            warm = median(_newton(setting, wanted) for _ in range(_REPEATS))
            print(json.dumps({"seconds": warm, "first": first, "cells": cells}))
            return
    print(json.dumps({"seconds": inf, "first": inf, "cells": _CELLS[-1]}))


if __name__ == "__main__":
    main()

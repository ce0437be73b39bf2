"""One unknown constant and one unknown function, to equal errors of what is found: against DeepXDE and ODIL.

All get the same exact readings on a 9 by 9 grid, since ODIL takes them at its nodes. Each is timed until the first
iterate with the error, without imports. ODIL needs TensorFlow, so it runs under the Python that ODIL_PYTHON names:

    python -m venv ../odil && ../odil/bin/pip install odil tensorflow-cpu
    ODIL_PYTHON=../odil/bin/python make bench GROUPS=inverse
"""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import pdebench
from benchmarks.fitting import HEAT
from benchmarks.measure import Row, faster, show, typical
from pdebench.geometry.points import tensor
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import Expr, add
from pdebench.symbolic.program import evaluate

_READ, _NODES = 9, 129  # along each axis: of the readings, and of the grid on which a function is judged
_LIMIT, _SEEDS = 20, 3  # seconds and runs of DeepXDE
_TARGETS = {"DeepXDE": 50, "ODIL": 2}


@dataclass(frozen=True)
class _Case:
    kind: str  # the name of the peers' own functions for it
    work: str
    error: float
    entries: dict[str, Any]

    @cached_property
    def problem(self) -> pdebench.Problem:
        known = pdebench.load(self.entries | {"data": {"from": "exact", "points": _READ}})
        points = _grid(_READ)
        columns = dict(zip(known.coordinates, points.T, strict=True)) | {"u": evaluate(known.exact, points)[:, 0]}
        return pdebench.load(self.entries | {"data": columns})

    @cached_property
    def source(self) -> Expr | None:
        (u,), a = self.problem.exact, self.problem.true_values.get("a")
        return a and -add(*(differentiate(a * differentiate(u, d), d) for d in (0, 1)))

    @cached_property
    def given(self) -> dict[str, Any]:
        """What the peers need, as arrays."""
        readings, nodes = self.problem.inverse.readings, _grid(_NODES)
        given = {"points": readings.points, "u": readings.values.reshape(_READ, _READ), "nodes": nodes}
        (start,), (truth,) = self.entries["find"].values(), self.problem.true_values.values()
        if self.source is None:
            return given | {"start": start, "truth": truth.value}
        truth, source = evaluate([truth, self.source], nodes).T.reshape(2, _NODES, _NODES)
        return given | {"start": start, "truth": truth, "source": source}

    def ours(self, method: str) -> float:
        reached, truth = inf, np.ravel(self.given["truth"])

        def observe(rung: pdebench.Rung, spent: float) -> bool:
            nonlocal reached
            (found,) = rung.fit.found.values()
            values = found(*self.given["nodes"].T) if callable(found) else found
            if np.linalg.norm(values - truth) <= self.error * np.linalg.norm(truth):
                reached = spent
            return reached < inf

        pdebench.solve(self.problem, method, observe=observe)
        return reached

    def deepxde(self) -> float:
        from benchmarks.deepxde_inverse import time_to

        time_to(inf, self.kind, self.given, self.source, 0, _LIMIT)  # its first step loads much of torch
        return median(time_to(self.error, self.kind, self.given, self.source, seed, _LIMIT) for seed in range(_SEEDS))

    def odil(self, python: str) -> dict[str, float]:
        with TemporaryDirectory() as folder:
            np.savez(file := Path(folder) / "given.npz", **self.given)
            command = [python, Path(__file__).with_name("odil_peer.py"), file, self.kind, str(self.error)]
            return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def _grid(side: int) -> np.ndarray:
    return tensor([np.linspace(0, 1, side)] * 2)


_PLATE = {
    "domain": {"x": [0, 1], "y": [0, 1]},
    "find": {"a(x, y)": 1},
    "equation": "-diff(a*u_x, x) - diff(a*u_y, y) = 0",
    "source": "from exact",
    "conditions": ["u = 0 on boundary", "a = 1 on boundary"],
    "exact": {"u": "sin(pi*x)*sin(pi*y)", "a": "1 + 8*x*(1 - x)*y*(1 - y)*exp(x - y)"},
}
CASES = [
    _Case("constant", "A diffusivity to 1e-4", 1e-4, HEAT),
    _Case("function", "A conductivity a(x, y) to 1e-3", 1e-3, _PLATE),
]


def against_peers() -> Iterator[Row]:
    for case in CASES:
        peers = {"DeepXDE": ("DeepXDE", case.deepxde(), _LIMIT)}
        if python := os.environ.get("ODIL_PYTHON"):
            odil = case.odil(python)
            peers["ODIL"] = (
                f"ODIL, {odil['cells']}² cells, once traced ({show(odil['first'])} if not)",
                odil["seconds"],
                inf,
            )
        else:
            yield Row(case.work, "", "ODIL", "not run: ODIL_PYTHON is not set", f"{_TARGETS['ODIL']}x", False)
        for method in ("fdm", "ann"):
            ours = typical(lambda case=case, method=method: case.ours(method))
            for peer, (name, theirs, limit) in peers.items():
                yield faster(f"{case.work}, by {method}", ours, name, theirs, _TARGETS[peer], limit)

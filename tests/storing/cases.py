"""A small solution of each kind. `python -m tests.storing.cases NAME` keeps one as a fixture, once and for ever."""

import json
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

import pdebench
from pdebench import Rung
from tests.solving.test_plugins import Series

FIXTURES = Path(__file__).parent / "version1"
LINE, SQUARE, STRIP = {"x": [0, 1]}, {"x": [0, 1], "y": [0, 1]}, {"x": [0, 1], "t": [0, 0.1]}
FILES = {"plane.csv": "x,y,g\n0,0,0\n1,0,1\n0,1,2\n1,1,3\n0.3,0.6,1.5\n"}  # made up
FILES["readings.csv"] = "t,u\n0.2,0.67\n0.4,0.45\n0.6,0.30\n0.8,0.20\n1,0.14\n"  # likewise


def written(domain, equations, conditions, **keys):
    return {"domain": domain, "equations": equations, "conditions": conditions, **keys}


class Untrained:
    def rungs(self, problem, options, goal):
        torch.manual_seed(0)
        layers = torch.nn.Linear(2, 5), torch.nn.Tanh(), torch.nn.Linear(5, 1, bias=False)
        yield Rung(torch.nn.Sequential(*layers).double(), 20, steps="many", loss=None)


LAYERED = written(
    SQUARE,
    "diff(k*u_x, x) + diff(k*u_y, y) = 0",
    ["u(x, 0) = 293.15", "u_y(x, 1) = 1", "u_x(0, y) = 0", "u_x(1, y) = 0"],
    parameters={"k": "where(y < 0.5, 1, 4)"},
    outputs={"top": "mean(u(x, 1), x)"},
)
FLOATING = written(SQUARE, "laplace(u) = sin(2*pi*x)", ["u(0, y) = u(1, y)", "u_y(x, 0) = 0", "u_y(x, 1) = 0"])
WAVE = written(
    STRIP, "i*u_t = u_xx", ["u(0, t) = u(1, t)", "u(x, 0) = exp(2*pi*i*x)"], outputs={"mass": "integral(abs(u)^2)"}
)
INSULATED = ["u(x, 0) = cos(pi*x)", "u_x(0, t) = 0", "u_x(1, t) = 0", "p_x(0, t) = 0", "p_x(1, t) = 0"]
DRIVEN = written(STRIP, ["u_t = u_xx", "p_xx = u"], INSULATED, unknowns=["u", "p"])
PINNED = DRIVEN | {"conditions": [*INSULATED, "p(0.25, t) = t"]}
BACKWARD = written({"t": [0, 8]}, ["u' = v", "v' = -u"], ["u(8) = 0", "v(8) = 1"], unknowns=["u", "v"])
SHOCK = written(STRIP, "u_t + u*u_x = 0", ["u(x, 0) = where(x < 0.5, 1, 0)", "u(0, t) = 1"])
HOLE = written(
    SQUARE,
    "laplace(u) = 0",
    ["u = 1 on pipe", "u = 0 on rest"],
    shapes={"pipe": "disc(0.5, 0.5, 0.2)"},
    region="not pipe",
    outputs={"loss": "integral(u_n on pipe)"},
)
CORE = written(
    SQUARE,
    "diff(k*u_x, x) + diff(k*u_y, y) = 1",
    "u = 0 on boundary",
    parameters={"k": "where((x - 0.5)^2 + (y - 0.5)^2 < 0.09, 3, 1)"},
)
DISC = written(
    SQUARE | {"t": [0, 0.01]},
    "u_t = laplace(u) + t",
    ["u = 0 on boundary", "u(x, y, 0) = 0"],
    region="disc(0.5, 0.5, 0.4)",
)
KINKED = written(STRIP, "u_t = u_xx", ["u(x, 0) = abs(x - 0.5)", "u_x(0, t) = -1", "u(1, t) = 0.5"])
TABLES = written(
    SQUARE,
    "laplace(u) = 0",
    [
        "u(x, 0) = interp(x, [0, 1], [0, 1])",
        "u(x, 1) = 2 + x",
        'u(0, y) = interp(0.1*y*(1 - y), y, "plane.csv")',
        "u(1, y) = 1 + 2*y",
    ],
)
STOKES = written(
    SQUARE,
    ["laplace(u) = p_x", "laplace(v) = p_y", "u_x + v_y = 0"],
    ["u = 1 on y = 1", "v = 0 on y = 1", "u = 0 on rest", "v = 0 on rest"],
    unknowns=["p", "v", "u"],
)
WALL = written(LINE, "diff(interp(u, [0, 0.5, 1], [1, 2, 1.5])*u', x) = 0", ["u(0) = 0", "u(1) = 1"])
FAMILY = written(LINE, "u'' = a*u", ["u(0) = 0", "u(1) = 1"], family={"a": [1, 2]})
REDUCED = written(
    LINE,
    "diff((1 + a*x + b*x^2 + c*x^3)*u', x) = d",
    ["u(0) = 0", "u(1) = 1"],
    family={name: [0.1, 1] for name in "abcd"},
)
FIT = written(
    STRIP,
    "u_t = a",
    ["u(x, 0) = g(x)"],
    find={"a": 1, "g(x)": "x/2"},
    exact={"u": "x + 2*t", "a": 2, "g": "x"},
    data={"from": "exact", "points": 40, "noise": 1e-3},
    outputs={"mean": "mean(a*g(x)*u)"},
)
DECAY = written({"t": [0, 1]}, "u' = -k*u", ["u(0) = 1"], find={"k": 1}, data="readings.csv")
LOOSE = {"accuracy": 1e-3}
ROUND_OFF = {
    "local-units": 1e-7,
    "tiles": 1e-6,
}  # their weights cancel, so that another processor's digits differ as much

CASES = {
    "chebyshev": (LAYERED, "fdm", {}),
    "stencils": (FLOATING, "fdm", {"order": 4, "points": 12}),
    "fourier": (WAVE, "fdm", LOOSE),
    "zero-mean": (DRIVEN, "fdm", LOOSE),
    "pinned": (PINNED, "fdm", LOOSE),
    "backward": (BACKWARD, "fdm", {}),
    "front": (SHOCK, "fdm", {"points": 33}),
    "patches": (HOLE, "fdm", {"accuracy": 1e-2}),
    "marched-patches": (DISC, "fdm", {"accuracy": 0.1}),
    "cut": (CORE, "fdm", {"order": 2, "points": 17}),
    "marched-cut": (DISC, "fdm", {"order": 2, "points": 13}),
    "potential": (WALL, "fdm", LOOSE),
    "family": (FAMILY, "fdm", LOOSE),
    "reduced-basis": (REDUCED, "fdm", LOOSE),
    "fit": (DECAY, "fdm", {}),
    "elm": (LAYERED, "ann", {}),
    "deep": (FLOATING, "ann", {"optimizer": "adam", "hidden": "4x4", "steps": 3, "points": 6}),
    "shallow": (TABLES, "ann", {"optimizer": "lm", "hidden": "5", "steps": 3, "points": 6}),
    "windows": (BACKWARD, "ann", LOOSE),
    "local-units": (HOLE, "ann", {"accuracy": 1e-2}),
    "tiles": (STOKES, "ann", {"accuracy": 0.1}),
    "materials": (CORE, "ann", {"optimizer": "adam", "hidden": "4", "steps": 3}),
    "marched-periodic": (WAVE | {"domain": {"x": [0, 1], "t": [0, 1]}}, "ann", {"accuracy": 1e-2}),
    "marched-layer": (KINKED, "ann", {"accuracy": 1e-2}),
    "network-family": (FAMILY, "ann", LOOSE),
    "network-fit": (FIT, "ann", {"optimizer": "elm", "hidden": "20", "points": 8}),
    "plugin-series": (written(LINE, "u'' = u", ["u(0) = 0", "u(1) = 1"]), Series(), {}),
    "plugin-network": (FLOATING, Untrained(), {"points": 5}),
}


@cache
def solved(name):
    """The problem's own files are gone by the time it is saved."""
    given, method, options = CASES[name]
    with TemporaryDirectory() as folder:
        for file, content in {"problem.yaml": json.dumps({"name": name} | given), **FILES}.items():
            Path(folder, file).write_text(content, encoding="utf-8")
        problem = pdebench.load(Path(folder, "problem.yaml"))
    return pdebench.solve(problem, method, time_limit=1000, **options)


def points_of(problem):
    """Inside, and on each condition."""
    return np.concatenate([c.sample(8 if c is problem.constraints[0] else 1, seed=2) for c in problem.constraints])


def seen(solution, points):
    """What a user gets from it, as numbers by name."""
    u, x = solution.problem.unknowns[-1], solution.problem.coordinates[0]
    u = solution.problem.dependents[-1].part_of or u
    slope = f"re(diff({u}, {x}))"
    numbers = {"values": solution.evaluate(points), "slope": solution[slope](*points.T)}
    numbers["its error"] = solution.error(slope)(*points.T)
    errors = {f"error of {name}": error for name, error in solution.uncertainty.items()}
    for name, value in (solution.outputs | solution.found | errors).items():
        numbers[name] = value(0.05) if callable(value) else value
    return {name: np.ravel(value).tolist() for name, value in numbers.items()}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        solution, path = solved(name), FIXTURES / f"{name}.npz"
        assert not path.exists(), "a fixture is never replaced"
        solution.save(path)
        points = points_of(solution.problem)
        kept = {"status": solution.status, "points": points.tolist(), "values": solution.evaluate(points).tolist()}
        path.with_suffix(".json").write_text(json.dumps(kept) + "\n", encoding="utf-8")

from pathlib import Path

import numpy as np

from pdebench.geometry.points import tensor
from pdebench.reading.loader import load, loads
from pdebench.solving.probes import probe_points
from pdebench.symbolic.program import evaluate

TESTS = Path(__file__).parent
SQUARE = "{x: [0, 1], y: [0, 1]}"


def text(domain, equation, conditions="from exact", **keys):
    """A problem file. Lists become block lists, so that formulas may hold commas."""
    entries = {"domain": domain, **keys, "equations": equation, "conditions": conditions}
    return "".join(
        f"{key}:\n" + "".join(f"  - {item}\n" for item in value) if isinstance(value, list) else f"{key}: {value}\n"
        for key, value in entries.items()
    )


def problem(*args, **keys):
    return loads(text(*args, **keys))[0]


def manufactured(domain, equation, exact, conditions="from exact", **keys):
    """Conditions may use `w` for the exact solution of a single unknown."""
    if not exact.startswith("{"):
        keys["parameters"] = f'{{w: "{exact}"}}'
    return problem(domain, equation, conditions, exact=exact, source="from exact", **keys)


def case(name, **parameters):
    return load(TESTS / "cases" / f"{name}.yaml", {f"parameters.{key}": value for key, value in parameters.items()})


def error(solution, points=None):
    """The true maximum error, off the grid unless points are given."""
    points = probe_points(solution.problem, 1000, seed=77) if points is None else points
    exact = evaluate(solution.problem.exact, points)
    return np.abs(solution.evaluate(points) - exact)[np.isfinite(exact)].max()  # x log x is not a number at 0


def nodal_error(solution):
    return error(solution, tensor(solution.rung.nodes))

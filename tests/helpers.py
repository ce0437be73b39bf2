from pathlib import Path

import numpy as np
import yaml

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


def stated(name):
    """What the `#:` lines at the top of a case's file say of it. Only its options are numbers; the rest is text."""
    lines = (TESTS / "cases" / f"{name}.yaml").read_text("utf-8").splitlines()
    wanted = yaml.load("\n".join(line[3:] for line in lines if line.startswith("#: ")), yaml.BaseLoader)
    options = {key: int(x) if x.isdigit() else float(x) for key, x in wanted.get("options", {}).items()}
    return wanted | {"options": options}


def assert_stated_values(solution, name):
    """Each is at a point, or among the `outputs` or the `found`."""
    wanted = stated(name)
    for what, where, right, *within in wanted["values"]:
        if isinstance(where, str):
            value = getattr(solution, where)[what]
        else:
            value = solution[what](**{key: float(x) for key, x in where.items()})
        assert abs(value - complex(right)) <= float([*within, wanted.get("within")][0]), (what, where, value, right)


def error(solution, points=None):
    """The true maximum error, off the grid unless points are given."""
    points = probe_points(solution.problem, 1000, seed=77) if points is None else points
    exact = evaluate(solution.problem.exact, points)
    return np.abs(solution.evaluate(points) - exact)[np.isfinite(exact)].max()  # x log x is not a number at 0


def nodal_error(solution):
    return error(solution, tensor(solution.rung.nodes))

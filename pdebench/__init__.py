"""Does a neural network beat finite differences on your PDE?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pdebench.errors import ProblemError, SolveError, Unsupported

if TYPE_CHECKING:
    from pdebench.problem.model import Problem
    from pdebench.reading.loader import load, load_sweep
    from pdebench.report.verdict import Verdict, compare
    from pdebench.solving.goal import Goal
    from pdebench.solving.inverse.own import OwnFit
    from pdebench.solving.protocol import Method, Rung
    from pdebench.solving.solution import Solution
    from pdebench.solving.solve import solve
    from pdebench.storing.solutions import load_solution

__version__ = "0.2.0"
__all__ = [
    "Goal",
    "Method",
    "OwnFit",
    "Problem",
    "ProblemError",
    "Rung",
    "Solution",
    "SolveError",
    "Unsupported",
    "Verdict",
    "compare",
    "load",
    "load_solution",
    "load_sweep",
    "solve",
]

_HOMES = {
    **dict.fromkeys(["Method", "Rung"], "solving.protocol"),
    **dict.fromkeys(["Verdict", "compare"], "report.verdict"),
    "Goal": "solving.goal",
    **dict.fromkeys(["load", "load_sweep"], "reading.loader"),
    "load_solution": "storing.solutions",
    "OwnFit": "solving.inverse.own",
    "Problem": "problem.model",
    "Solution": "solving.solution",
    "solve": "solving.solve",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `pdebench --help` does not wait for numpy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'pdebench' has no attribute '{name}'")
    return getattr(import_module(f"pdebench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """For completion in a notebook."""
    return sorted({*globals(), *__all__})

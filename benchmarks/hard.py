"""Accuracy on the hard problems, with default options apart from `tol` and `time_limit`."""

from collections.abc import Iterator

import pdebench
from benchmarks.measure import Row, show
from pdebench.bench.truth import establish

# problem, method, the error to meet, whether it is relative L2, and the seconds allowed
CASES = [
    *((f"problem{n}", method, 1e-9, False, 1) for n in (1, 2, 3, 4) for method in ("fdm", "ann")),
    *((name, method, 1e-6, False, 20) for name in ("wave", "convection") for method in ("fdm", "ann")),
    ("poisson3d", "ann", 1e-8, False, 5),
    ("poisson5d", "ann", 1e-8, False, 5),
    ("burgers-shock", "fdm", 1e-6, True, 5),
    ("burgers-shock", "ann", 1e-4, True, 45),
    ("allen-cahn", "ann", 1e-3, True, 60),
    ("burgers-steady", "fdm", 1e-5, False, 60),
    ("burgers-steady", "ann", 1e-5, False, 60),
    ("burgers-unsteady", "fdm", 1e-6, False, 60),
    ("burgers-unsteady", "ann", 1e-3, False, 60),
]


def hard_problems() -> Iterator[Row]:
    for name, method, target, l2, limit in CASES:
        problem = pdebench.load(name)
        truth = establish(problem, 20)
        solution = pdebench.solve(problem, method, tol=target, time_limit=limit)
        error = truth.errors(solution.evaluate(truth.points))[l2]
        ours = f"{'relative L2 ' * l2}{error:.1e} in {show(solution.seconds)}"
        met = error <= target and solution.seconds < limit
        yield Row(f"{name}, {method}", ours, "", solution.status, f"{target:g} in {limit} s", met)

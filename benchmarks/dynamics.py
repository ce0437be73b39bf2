"""Standard evolutions at `accuracy=1e-4`, with all other options at their defaults."""

from collections.abc import Iterator
from math import inf

import pdebench
from benchmarks import truths
from benchmarks.measure import Row, show

TARGET = 1e-4

# name, truth, methods, and the seconds allowed
CASES = [
    ("Kuramoto–Sivashinsky", truths.kuramoto_sivashinsky, ("fdm", "ann"), 30),
    ("KdV", truths.korteweg_de_vries, ("fdm", "ann"), 30),
    ("Schrödinger", truths.schrodinger, ("fdm", "ann"), 30),
    ("Allen–Cahn", truths.allen_cahn, ("fdm", "ann"), 30),
    ("Heat2d-MS", truths.multiscale_heat, ("fdm", "ann"), 30),
    ("Gray–Scott", truths.gray_scott, ("fdm",), 10),
    ("Wave in 2D, varying speed", truths.varying_wave, ("fdm",), 30),
]


def standard_problems() -> Iterator[Row]:
    for name, truth, methods, limit in CASES:
        case = truth()
        for method in methods:
            solution = pdebench.solve(case.problem, method, accuracy=TARGET, time_limit=limit)
            error = case.errors(solution.evaluate(case.points))[1] if solution.rung else inf
            ours, met = f"relative L2 {error:.1e} in {show(solution.seconds)}", error <= TARGET
            yield Row(f"{name}, {method}", ours, "", solution.status, f"{TARGET:g} in {limit} s", met)

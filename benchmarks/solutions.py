"""What a solution costs once it is there: values, a derivative, saving and loading, for each kind.

python -m benchmarks.solutions
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

import pdebench
from pdebench.solving.resources import using_threads

VALUES, SLOPES = 500_000, 50_000  # points; the times are scaled to a million

FIVE = {"domain": {f"x{d}": [0, 1] for d in range(1, 6)}, "equation": "laplace(u) = 0"}
TANGLED = FIVE | {"exact": "exp(sin(x1*x2 + x3*x4*x5)) + 1/(3 + x1*x5 + x2*x4)", "source": "from exact"}
TANGLED["conditions"] = "from exact"
HOLE = {"domain": {"x": [0, 1], "y": [0, 1]}, "region": "not disc(0.5, 0.5, 0.2)", "equation": "laplace(u) = 1"}
HOLE["conditions"] = "u = 0 on boundary"

ROWS = {
    "spectral, 2D": ("problem5", "fdm", {}),
    "spectral, 5D": ("poisson5d", "fdm", {}),
    "spectral, 5D, no product of factors": (TANGLED, "fdm", {"order": "spectral", "points": 13}),
    "five-point, 513 x 513": ("problem5", "fdm", {"order": 2, "points": 513}),
    "marched": ("burgers-shock", "fdm", {}),
    "patches": (HOLE, "fdm", {}),
    "cut grid, 257 x 257": (HOLE, "fdm", {"order": 4, "points": 257}),
    "network": ("problem7", "ann", {}),
    "network with local units": (HOLE, "ann", {}),
    "marched network": ("wave", "ann", {}),
}


def seconds(function: Callable[..., object], *arguments: object) -> float:
    start = process_time()
    function(*arguments)
    return process_time() - start


def costs(solution: pdebench.Solution, path: Path) -> list[float]:
    problem = solution.problem
    points = problem.interior.sample(VALUES).points
    lattice = np.ix_(*(np.linspace(a.lo, a.hi, round(1e6 ** (1 / len(problem.axes)))) for a in problem.axes))
    return [
        seconds(solution.evaluate, points) * 1e6 / VALUES,
        seconds(solution["u"], *lattice) * 1e6 / np.broadcast(*lattice).size,
        seconds(solution[f"diff(u, {problem.coordinates[0]})"], *points[:SLOPES].T) * 1e6 / SLOPES,
        seconds(solution.save, path),
        seconds(pdebench.load_solution, path),
        path.stat().st_size / 1e6,
    ]


def main() -> None:
    print("| Solution | 10⁶ values, s | on a grid, s | 10⁶ slopes, s | Save, s | Load, s | File, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder, using_threads(1):
        for name, (source, method, options) in ROWS.items():
            solution = pdebench.solve(pdebench.load(source), method, **options)
            cells = (f"{cost:.2g}" for cost in costs(solution, Path(folder, "u.npz")))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""Ten times the unknowns, or the collocation points."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pdebench
from benchmarks.measure import Row, peak_bytes, seconds, show

CASES = [
    ("five-point, problem 5", "problem5", "fdm", {}, (649, 2049)),
    ("five-point, problem 8", "problem8", "fdm", {}, (325, 1025)),
    ("seven-point, Poisson in 3D", "poisson3d", "fdm", {}, (61, 129)),
    ("seven-point on a cut grid, hollow cube", "tests/cases/shapes/hollow-cube.yaml", "fdm", {}, (41, 89)),
    ("three-point, Burgers shock", "burgers-shock", "fdm", {}, (2001, 20001)),
    ("elm, 200 units, problem 8", "problem8", "ann", {"hidden": 200}, (100, 316)),
    ("lm, 20 units, problem 8", "problem8", "ann", {"hidden": 20, "steps": 10}, (100, 316)),
]


def _cost(name: str, method: str, options: dict[str, int], points: int) -> tuple[float, float]:
    problem = pdebench.load(name)
    pdebench.solve(problem, method, points=12, **options)

    def work() -> None:
        pdebench.solve(problem, method, points=points, **options)

    memory = peak_bytes(work)
    return seconds(work, 3), memory


def tenfold() -> Iterator[Row]:
    """Each size in a new process, whose memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for work, name, method, options, sizes in CASES:
            (t0, m0), (t1, m1) = (pool.submit(_cost, name, method, options, n).result() for n in sizes)
            ours = f"{show(t0)} to {show(t1)}, {m0 / 1e6:.0f} to {m1 / 1e6:.0f} MB"
            result = f"{t1 / t0:.1f}x time, {m1 / m0:.1f}x memory"
            yield Row(f"Ten times the size: {work}", ours, "", result, "15x, 12x", t1 <= 15 * t0 and m1 <= 12 * m0)

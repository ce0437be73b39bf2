"""Is `converged` true? Manufactured problems through both back ends: python -m benchmarks.reliability."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product

import pdebench
from benchmarks.manufactured import KINDS, generate
from pdebench.bench.truth import establish
from pdebench.reading.loader import loads
from pdebench.report.table import Table

TOL = 1e-6


@dataclass(frozen=True)
class Trial:
    seed: int
    method: str
    kind: str
    smooth: bool
    status: str
    error: float
    seconds: float
    message: str

    @property
    def met(self) -> bool:
        return self.error <= TOL

    @property
    def false(self) -> bool:
        return self.status == "converged" and not self.error <= 3 * TOL


def attempt(case: tuple[int, str], seconds: float) -> Trial:
    seed, method = case
    made = generate(seed)
    problem = loads(made.text)[0]
    solution, truth = pdebench.solve(problem, method, tol=TOL, time_limit=seconds), establish(problem, 0)
    errors = truth.errors(solution.evaluate(truth.points)) if solution.rung else None
    error = errors[0] if errors else float("inf")
    return Trial(seed, method, made.kind, made.smooth, solution.status, error, solution.seconds, solution.message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--seconds", type=float, default=10, help="the time limit of each solve")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--methods", nargs="+", default=["fdm", "ann"])
    arguments = parser.parse_args()
    cases = product(range(arguments.first, arguments.first + arguments.count), arguments.methods)
    trials = []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for trial in pool.map(partial(attempt, seconds=arguments.seconds), cases):
            trials.append(trial)
            if trial.false or not trial.met or trial.status != "converged":
                print("FALSE " * trial.false + str(trial), file=sys.stderr, flush=True)

    def row(name: str, chosen: list[Trial]) -> list[str]:
        cells = [name, str(len(chosen) // len(arguments.methods))]
        for method in arguments.methods:
            own = [t for t in chosen if t.method == method]
            counts = Counter(t.status for t in own)
            cells += map(str, (sum(t.met for t in own), counts["converged"], sum(t.false for t in own)))
        return cells

    rows = [row(kind, [t for t in trials if t.kind == kind]) for kind in KINDS]
    rows += [row("all smooth", [t for t in trials if t.smooth]), row("all", trials)]
    columns = ["kind", "problems", *(f"{m} {w}" for m in arguments.methods for w in ("met", "converged", "false"))]
    print(Table(f"tol = {TOL:g}, {arguments.seconds:g} s for each solve", columns, rows).markdown())
    sys.exit(any(trial.false for trial in trials))


if __name__ == "__main__":
    main()

"""Is `converged` true? Generated problems through both back ends: python -m benchmarks.reliability.

A `converged` is false if an unknown's true error exceeds 3 times its tolerance, or if there is no unique solution.
A seed alone decides a problem's kind and all else, so --seeds reruns any case, and --show prints its file.
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, product
from math import inf

import numpy as np

import pdebench
from benchmarks.manufactured import KINDS, generate
from benchmarks.traps import TRAPS
from benchmarks.traps.sketch import Trap
from pdebench.geometry.box import from_unit
from pdebench.problem.corners import judged
from pdebench.reading.loader import loads
from pdebench.report.table import Table
from pdebench.solving.probes import probe_points
from pdebench.solving.solution import Solution
from pdebench.symbolic.program import Array, Program

ALL_KINDS = [*KINDS, *TRAPS]
TOL = 1e-6  # for the manufactured kinds
SLACK = 3  # an estimate is no bound: the promise allows this many times the tolerance
_PROBES = 3000  # for a maximum
_EVEN = 20_000  # for a mean, of which a front that fills 0.1% of the box then still has 20 points
_SEED = 2020  # of those points; no solver draws with it


@dataclass(frozen=True)
class Case:
    kind: str
    smooth: bool
    text: str
    options: dict[str, float]
    trap: Trap | None = None


@dataclass(frozen=True)
class Trial:
    seed: int
    method: str
    kind: str
    smooth: bool
    status: str  # a solution's, or `refused` or `crashed`
    excess: float  # the true error over the tolerance, for the worst unknown
    seconds: float
    message: str

    @property
    def false(self) -> bool:
        return self.status == "converged" and not self.excess <= SLACK

    def __str__(self) -> str:
        return (
            f"{'FALSE ' * self.false}{self.status}: --seeds {self.seed} --methods {self.method} ({self.kind}; "
            f"error {self.excess:.2g} x tol; {self.seconds:.1f} s) {self.message}"
        )


def kind_of(seed: int) -> str:
    return ALL_KINDS[seed % len(ALL_KINDS)]


def make(seed: int) -> Case:
    kind, turn = kind_of(seed), seed // len(ALL_KINDS)
    if kind in TRAPS:
        trap = TRAPS[kind](seed)
        return Case(kind, False, trap.text, dict(trap.options), trap)
    made = generate(turn * len(KINDS) + list(KINDS).index(kind))
    return Case(kind, made.smooth, made.text, {"tol": TOL})


def excess(solution: Solution, case: Case) -> float:
    """A fixed size has no tolerance. It is wrong where no digit holds: where the error exceeds the unknown's range."""
    problem = solution.problem
    if solution.rung is None or (case.trap and not case.trap.truth):
        return inf
    if solution.norm == "mean":
        points = from_unit(problem.axes, np.random.default_rng(_SEED).random((_EVEN, len(problem.axes))))
    else:
        points = np.vstack([probe_points(problem, _PROBES, _SEED), *([case.trap.focus] if case.trap else [])])
    points = points[judged(problem, points)]
    if case.trap:
        truth = case.trap.truth(points)
    else:
        truth = problem.gauge.fixed(lambda x: Program(problem.exact).at(x).T, problem.interior)(points)
    known = np.isfinite(truth).all(axis=1)  # a formula may be 0/0 on a face
    errors: Array = np.nan_to_num(np.abs(solution.evaluate(points[known]) - truth[known]), nan=inf)
    worst = errors.mean(axis=0) if solution.norm == "mean" else errors.max(axis=0)
    tols = [solution.tols[name] for name in problem.unknowns] if solution.tols else np.ptp(truth[known], axis=0) / SLACK
    with np.errstate(all="ignore"):
        return float(np.where(worst > 0, worst / tols, 0).max())


def attempt(task: tuple[int, str], seconds: float, trap_seconds: float) -> Trial:
    seed, method = task
    case = make(seed)
    return tried(case, seed, method, trap_seconds if case.trap else seconds)


def tried(case: Case, seed: int, method: str, limit: float) -> Trial:
    trial = partial(Trial, seed, method, case.kind, case.smooth)
    try:
        solution = pdebench.solve(loads(case.text)[0], method, time_limit=limit, **case.options)
        return trial(solution.status, excess(solution, case), solution.seconds, f"{case.options} {solution.message}")
    except pdebench.ProblemError as error:
        return trial("refused", inf, 0, str(error))
    except Exception as error:  # it fails the run, but must not hide the other cases
        return trial("crashed", inf, 0, repr(error))


def common_parser(description: str, kinds: Iterable[str], problems: int) -> argparse.ArgumentParser:
    """The options of every generator of problems."""
    parser = argparse.ArgumentParser(description=description, epilog=f"Kinds: {', '.join(kinds)}.")
    parser.add_argument("--count", type=int, default=problems)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--seeds", type=int, nargs="+", help="just these")
    parser.add_argument("--methods", nargs="+", default=["fdm", "ann"])
    parser.add_argument("--seconds", type=float, default=10, help="the time limit of a problem")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--show", action="store_true", help="print the problem files, and solve nothing")
    return parser


def _arguments() -> argparse.Namespace:
    parser = common_parser(__doc__, ALL_KINDS, 1000)
    parser.add_argument("--kinds", nargs="+", default=[], help="parts of their names, or 'manufactured' or 'traps'")
    parser.add_argument("--trap-seconds", type=float, default=2, help="the time limit of a trap")
    arguments = parser.parse_args()
    if unmatched := [word for word in arguments.kinds if not _named(word)]:
        parser.error(f"no kind is named like '{unmatched[0]}'")
    return arguments


def _named(word: str) -> list[str]:
    groups = {"manufactured": list(KINDS), "traps": list(TRAPS)}
    return groups.get(word) or [kind for kind in ALL_KINDS if word.lower() in kind.lower()]


def gathered(
    run: Callable[[tuple[int, str]], Trial], seeds: Sequence[int], arguments: argparse.Namespace
) -> list[Trial]:
    """Each seed with each method. Those that fall short, or were asked for by seed, are printed as they end."""
    trials = []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for trial in pool.map(run, product(seeds, arguments.methods)):
            trials.append(trial)
            if trial.false or trial.status != "converged" or arguments.seeds:
                print(trial, file=sys.stderr, flush=True)
    return trials


def tally(title: str, groups: Mapping[str, Sequence[Trial]], methods: Sequence[str]) -> Table:
    counted = [f"{method} {word}" for method in methods for word in ("met", "converged", "false")]
    return Table(title, ["kind", "problems", *counted], list(_rows(groups, methods)))


def _rows(groups: Mapping[str, Sequence[Trial]], methods: Sequence[str]) -> Iterator[list[str]]:
    for name, chosen in groups.items():
        counts = [len(chosen) // len(methods)]
        for own in ([t for t in chosen if t.method == method] for method in methods):
            counts += (
                sum(t.excess <= 1 for t in own),
                sum(t.status == "converged" for t in own),
                sum(t.false for t in own),
            )
        if chosen:
            yield [name, *map(str, counts)]


def main() -> None:
    arguments = _arguments()
    kinds = {kind for word in arguments.kinds for kind in _named(word)} or set(ALL_KINDS)
    seeds = arguments.seeds or list(islice((s for s in count(arguments.first) if kind_of(s) in kinds), arguments.count))
    if arguments.show:
        print("---\n".join(f"# {case.kind}, {case.options}\n{case.text}" for case in map(make, seeds)), end="")
        return
    run = partial(attempt, seconds=arguments.seconds, trap_seconds=arguments.trap_seconds)
    trials = gathered(run, seeds, arguments)
    groups = {kind: [t for t in trials if t.kind == kind] for kind in ALL_KINDS}
    groups |= {"all smooth": [t for t in trials if t.smooth], "all traps": [t for t in trials if t.kind in TRAPS]}
    title = (
        f"{arguments.seconds:g} s for a manufactured problem, at tol = {TOL:g}; {arguments.trap_seconds:g} s for a trap"
    )
    print(tally(title, groups | {"all": trials}, arguments.methods).markdown())
    sys.exit(any(trial.false or trial.status == "crashed" for trial in trials))


if __name__ == "__main__":
    main()

"""What solutions are scored against: the exact solution, the user's data, or a reference by refinement."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdebench.bench.records import TruthSummary
from pdebench.geometry.points import tensor
from pdebench.problem.corners import judged
from pdebench.problem.gauge import Fields
from pdebench.problem.trial import trial_functions
from pdebench.reading.loaded import LoadedProblem
from pdebench.solving.probes import probe_points
from pdebench.solving.solve import solve
from pdebench.symbolic.program import Array, Program

TEST_POINTS = 4000
_TEST_SEED = 2020  # no solver draws points with this seed
_REFERENCE_ACCURACY = 1e-11


@dataclass(frozen=True)
class Truth:
    summary: TruthSummary
    points: Array  # the same for all methods, and on no grid
    values: Array | None
    evenly: int  # the first so many points are spread evenly, and give the L2 norm
    view: Array | None = None  # the values on `view_lines`

    def errors(self, values: Array) -> tuple[float, float] | None:
        """The maximum and the relative L2 error."""
        if self.values is None:
            return None
        difference = np.nan_to_num(values - self.values, nan=np.inf)
        with np.errstate(all="ignore"):
            l2 = np.linalg.norm(difference[: self.evenly]) / np.linalg.norm(self.values[: self.evenly])
        return float(np.abs(difference).max()), float(l2)


def view_lines(problem: LoadedProblem) -> list[Array]:
    """The grid on which fields are saved and drawn: a curve, a map, or three slices or snapshots."""
    names = problem.coordinates
    counts = [801] if len(names) == 1 else [129, 129] if len(names) == 2 else [65, 65, 3] + [1] * (len(names) - 3)
    order = sorted(range(len(names)), key=lambda d: names[d] == "t")
    if len(names) > 3 and "t" in names:
        order.insert(2, order.pop())
    lines = []
    for d, axis in enumerate(problem.axes):
        n = counts[order.index(d)]
        inside = n < 4 and axis.name != "t"
        lines.append(np.linspace(axis.lo, axis.hi, n + 2)[1:-1] if inside else np.linspace(axis.lo, axis.hi, n))
    return lines


def on_lines(fields: Fields, lines: Sequence[Array]) -> Array:
    """Of shape (unknowns, *grid)."""
    return fields(tensor(lines)).T.reshape(-1, *map(len, lines))


def exact_fields(problem: LoadedProblem) -> Fields | None:
    if problem.exact is None:
        return None
    program = Program(problem.exact)
    return problem.gauge.fixed(lambda points: program.at(points).T, problem.interior)


def establish(problem: LoadedProblem, seconds: float, memory: float | None = None) -> Truth:
    """`seconds` and `memory` bound the work on a reference."""
    points, evenly = probe_points(problem, TEST_POINTS, _TEST_SEED), TEST_POINTS // 2
    fields, values = exact_fields(problem), None
    summary = TruthSummary(kind="exact", description="the exact solution")
    if not fields and problem.reference:
        keep = judged(problem, problem.reference.points)
        points, values, evenly = problem.reference.points[keep], problem.reference.values[keep], int(keep.sum())
        description = f"the {evenly:,} points of {problem.reference.name}"
        summary = TruthSummary(kind="data", description=description, error=_rounding(values))
    elif not fields:
        fields, summary = _refined(problem, seconds, memory)
    if fields:
        values = fields(points)
        finite = np.isfinite(values).all(axis=1)  # an exact formula may be 0/0 on a face
        points, values = points[finite], values[finite]
    if values is None or not len(values):
        return Truth(summary.model_copy(update={"kind": "none"}), probe_points(problem, 64, _TEST_SEED), None, 0)
    truth = Truth(summary, points, values, evenly, on_lines(fields, view_lines(problem)) if fields else None)
    lift = Program([trial.lift for trial in trial_functions(problem)])
    summary.size = float(np.abs(values).max())
    lifted = problem.gauge.fixed(lambda points: lift.at(points).T, problem.interior)
    summary.lift_error, summary.lift_l2 = truth.errors(lifted(points)) or (None, None)
    return truth


def _refined(problem: LoadedProblem, seconds: float, memory: float | None) -> tuple[Fields | None, TruthSummary]:
    solution = solve(problem, "fdm", accuracy=_REFERENCE_ACCURACY, time_limit=seconds, memory=memory)
    size = np.abs(solution.evaluate(probe_points(problem, 256, 0))).max() if solution.rung else 0
    if solution.rung is None or solution.estimate is None or solution.estimate > 0.01 * size:
        return None, TruthSummary(kind="none", description=f"No reference could be built. {solution.message}")
    error = max(2 * solution.estimate, 1e-13 * size)
    description = f"a reference by refinement ({solution.rung.scheme}; {solution.rung.shape})"
    return solution.evaluate, TruthSummary(kind="refinement", description=description, error=error)


def _rounding(values: Array) -> float:
    """Half a unit of the last digit, for data that were saved with 4 to 12 digits."""
    size = np.abs(values).max(initial=0)
    short = values.ravel()[:1000].tolist()
    digits = next((n for n in range(1, 13) if all(float(f"{v:.{n}g}") == v for v in short)), 0)
    return float(0.5 * 10.0 ** (np.floor(np.log10(size)) + 1 - digits)) if digits > 3 else 0.0

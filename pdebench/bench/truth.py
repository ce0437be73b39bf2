"""What solutions are scored against: the exact solution, the user's data, or a reference by refinement."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pdebench.bench.findings import has_readings, set_true_values
from pdebench.bench.manifest import Rules, TruthSummary
from pdebench.bench.outputs import output_readings
from pdebench.bench.records import Norm, finite, named
from pdebench.bench.references import TEST_SEED, finest, l2_estimates, member_by_member, rounding_of, scored_points
from pdebench.bench.snapshots import named_fields, on_view
from pdebench.problem.corners import judged
from pdebench.problem.gauge import Fields, Gauge
from pdebench.problem.scaling import driven_ranges
from pdebench.problem.trial import trial_functions
from pdebench.reading.loaded import LoadedProblem, Reference
from pdebench.solving.agreement import root_mean_square
from pdebench.solving.goal import ROUND_OFF, Goal
from pdebench.solving.ladder import GROSS
from pdebench.solving.probes import probe_points
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.solving.solve import solve
from pdebench.symbolic.program import Array, Program

_UNSCORED_POINTS = 64  # with no truth, points serve only to tell solutions apart
_REFERENCE_ACCURACY = 1e-11  # well below the last target
_FRONT_REFERENCE_ACCURACY = 1e-4  # well below the first: at a front, errors fall no faster than the mesh width
_USEFUL_ACCURACY = 0.01  # on average: a reference that is coarser could only bound the errors of useless solutions
_FAMILY_MARGIN = 20  # below the last target: just enough to measure it, since there are many members to solve
_SAFETY = 2  # a reference's own error is stated as this many times its estimate


@dataclass(frozen=True)
class Truth:
    summary: TruthSummary
    points: Array  # the same for all methods, and on no grid
    values: Array | None = None
    evenly: int = 0  # the first so many points are spread evenly, and give the means
    view: Array | None = None  # the values on `view_lines`
    # For data, whose points may be uneven: their mean is not the domain's, so each difference loses its own.
    gauge: Gauge = field(default_factory=Gauge)

    def arrays(self, problem: LoadedProblem) -> dict[str, Array]:
        """What is stored of it."""
        assert self.values is not None
        test = {"test.points": self.points, "test.values": self.values, "test.evenly": np.array(self.evenly)}
        return named_fields(problem, self.view) | test

    @staticmethod
    def restored(problem: LoadedProblem, summary: TruthSummary, arrays: Mapping[str, Array]) -> Truth | None:
        if "test.values" not in arrays:
            return None
        view = np.array([arrays[name] for name in problem.unknowns]) if problem.unknowns[0] in arrays else None
        gauge = problem.gauge if summary.kind == "data" else Gauge()
        return Truth(summary, arrays["test.points"], arrays["test.values"], int(arrays["test.evenly"]), view, gauge)

    def difference(self, values: Array) -> Array:
        """Infinite where a value is not finite."""
        assert self.values is not None
        with np.errstate(all="ignore"):
            difference = self.gauge.centre((values - self.values).T).T
        return np.where(np.isfinite(difference), difference, np.inf)

    def by_unknown(self, values: Array, norm: Norm) -> Array:
        """Each unknown's absolute error: its maximum, mean, or root mean square."""
        sizes = np.abs(self.difference(values))
        if norm == "l2":
            return root_mean_square(sizes[: self.evenly])
        return np.asarray(sizes.max(axis=0) if norm == "max" else sizes[: self.evenly].mean(axis=0))

    def errors(self, values: Array) -> tuple[float, float] | None:
        """The maximum and the relative L2 error, over all unknowns."""
        if self.values is None:
            return None
        difference = self.difference(values)
        with np.errstate(all="ignore"):
            l2 = np.linalg.norm(difference[: self.evenly]) / np.linalg.norm(self.values[: self.evenly])
        return float(np.abs(difference).max()), float(l2)


def exact_fields(problem: LoadedProblem) -> Fields | None:
    if problem.exact is None:
        return None
    program = Program(problem.exact)
    if problem.family and problem.gauge:
        from pdebench.solving.families.afresh import gauged_by_member  # which other problems never load

        return gauged_by_member(problem, lambda points: program.at(points).T)
    return problem.gauge.fixed(lambda points: program.at(points).T, problem.interior)


def establish(problem: LoadedProblem, seconds: float, rules: Rules | None = None, racing: bool = False) -> Truth:
    """A reference gets `seconds`. A race also needs its outputs, and to rank fits, a reference fit."""
    rules = rules or Rules()
    truth, solution = _source(problem, seconds, rules, racing)
    if truth.values is not None and not len(truth.values):
        truth = no_truth(problem, f"No point of {truth.summary.description} can be judged.")
    summary = truth.summary
    summary.targets = rules.targets
    set_true_values(summary, problem, solution)
    if truth.values is None:
        return truth
    summary.size = float(np.abs(truth.values).max())
    # What an error is a share of: the range of the values, or in L2 the distance from 0 to their root mean square.
    span = np.outer([0, 1], root_mean_square(truth.values[: truth.evenly])) if summary.norm == "l2" else truth.values
    for target in rules.targets:
        allowed = _tolerances(problem, span, target)
        summary.tolerances[target] = dict(zip(problem.unknowns, allowed.tolist(), strict=True))
    if solution and racing:
        summary.outputs = output_readings(solution)
    if not problem.is_box or problem.inverse or problem.family:  # these have no one lift of their boundary data
        return truth
    lift = Program([trial.lift for trial in trial_functions(problem)])
    lifted = problem.gauge.fixed(lambda points: lift.at(points).T, problem.interior)(truth.points)
    summary.lift_error, summary.lift_l2 = map(finite, truth.errors(lifted) or (None, None))
    summary.lift_errors = named(problem.unknowns, truth.by_unknown(lifted, summary.norm))
    return truth


def _source(problem: LoadedProblem, seconds: float, rules: Rules, racing: bool) -> tuple[Truth, Solution | None]:
    """The truth at its points, and the solution that it comes from, if one does."""
    norm = _norm(rules, problem.has_fronts)
    if exact := exact_fields(problem):
        summary = TruthSummary(kind="exact", description="the exact solution", norm=norm)
        no_errors = dict.fromkeys(problem.unknowns, 0.0)
        solution = Solution(problem, "converged", "", 0.0, Rung(exact, size=0), estimates=no_errors)
        # The formulas of an inverse problem's outputs hold its starting values.
        return _sampled(problem, exact, summary, problem.has_fronts), None if problem.inverse else solution
    if has_readings(problem):
        needs_fit = racing and not problem.true_values
        fit = solve(problem, "fdm", time_limit=seconds, memory=rules.memory) if needs_fit else None
        cause = "A fit has no true solution but one under 'exact' or 'reference'."
        return _from_data(problem, problem.reference, norm) if problem.reference else no_truth(problem, cause), fit
    if problem.reference:
        return _from_data(problem, problem.reference, norm), None
    accuracy = _FRONT_REFERENCE_ACCURACY if problem.has_fronts else _REFERENCE_ACCURACY
    if problem.family:
        accuracy = max(accuracy, min(rules.targets[-1], _USEFUL_ACCURACY) / _FAMILY_MARGIN)
        return _refined(problem, member_by_member(problem, accuracy, seconds, rules.memory), rules), None
    solution = finest(problem, accuracy, seconds, rules.memory)
    return _refined(problem, solution, rules), solution


def no_truth(problem: LoadedProblem, cause: str) -> Truth:
    return Truth(TruthSummary(kind="none", description=cause), probe_points(problem, _UNSCORED_POINTS, TEST_SEED))


def _norm(rules: Rules, has_fronts: bool) -> Norm:
    return "mean" if has_fronts and rules.norm == "max" else rules.norm


def _tolerances(problem: LoadedProblem, values: Array, accuracy: float) -> Array:
    """As `solve` would set them for a solution with these values."""
    return Goal(relative=accuracy, driven=driven_ranges(problem)).tolerances(values.T)


def _sampled(problem: LoadedProblem, fields: Fields, summary: TruthSummary, has_fronts: bool) -> Truth:
    points, evenly = scored_points(problem, has_fronts)
    values = fields(points)
    keep = np.flatnonzero(np.isfinite(values).all(axis=1))  # an exact formula may be 0/0 on a face
    is_drawn = not (problem.family and summary.kind == "refinement")  # that would take many more members
    view = on_view(fields, problem) if is_drawn else None
    return Truth(summary, points[keep], values[keep], int((keep < evenly).sum()), view)


def _from_data(problem: LoadedProblem, data: Reference, norm: Norm) -> Truth:
    keep = judged(problem, data.points)
    values = data.values[keep]
    description = f"the {len(values):,} points of {data.name}"
    summary = TruthSummary(kind="data", description=description, norm=norm)
    if problem.gauge and len(values) < 2:
        return no_truth(problem, f"{data.name} has too few points: one would only fix the free constant.")
    truth = Truth(summary, data.points[keep], problem.gauge.centre(values.T).T, len(values), gauge=problem.gauge)
    rounding = np.array(list(map(rounding_of, values.T)))
    return _with_own_errors(truth, problem, rounding, rounding)


def _refined(problem: LoadedProblem, solution: Solution, rules: Rules) -> Truth:
    """`solve` gives estimates only for a solution that has passed the audit."""
    refusal = f"No reference could be built. {solution.message}"
    if solution.rung is None or solution.estimate is None:
        return no_truth(problem, refusal)
    description = f"a reference by refinement ({solution.rung.scheme}; {solution.rung.shape})"
    has_fronts = solution.norm == "mean"
    summary = TruthSummary(kind="refinement", description=description, norm=_norm(rules, has_fronts))
    truth = _sampled(problem, solution.rung.evaluate, summary, has_fronts)
    assert truth.values is not None
    if not truth.evenly:
        return no_truth(problem, refusal)
    estimates = np.array([solution.estimates[name] for name in problem.unknowns])
    in_l2 = l2_estimates(solution, truth.points, truth.values, truth.evenly)
    useful, gross = (_tolerances(problem, truth.values, share) for share in (_USEFUL_ACCURACY, GROSS))
    if ((estimates if has_fronts else in_l2) > useful).any() or (estimates > gross).any():
        return no_truth(problem, refusal)
    round_off = ROUND_OFF * np.abs(truth.values).max(axis=0)
    return _with_own_errors(truth, problem, *(np.maximum(_SAFETY * own, round_off) for own in (estimates, in_l2)))


def _with_own_errors(truth: Truth, problem: LoadedProblem, errors: Array, in_l2: Array) -> Truth:
    """By unknown: the maximum errors, or at fronts the mean ones; and the root mean squares."""
    assert truth.values is not None
    summary, size = truth.summary, np.linalg.norm(root_mean_square(truth.values[: truth.evenly]))
    summary.errors = dict(zip(problem.unknowns, (in_l2 if summary.norm == "l2" else errors).tolist(), strict=True))
    summary.error, summary.relative_l2 = float(errors.max()), float(np.linalg.norm(in_l2) / size) if size else 0.0
    return truth

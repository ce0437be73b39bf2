"""What a truth is made from: its points, the solves behind it, and their accuracy or that of saved data."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from pdebench.errors import IllPosed, ProblemError
from pdebench.reading.loaded import LoadedProblem
from pdebench.solving.agreement import root_mean_square
from pdebench.solving.probes import probe_points
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.solving.solve import solve
from pdebench.symbolic.program import Array

_TEST_POINTS, _FRONT_TEST_POINTS = 4000, 40_000  # a front's error lies in a thin strip, which must get its share
TEST_SEED = 2020  # no solver draws points with this seed
_MEMBER_SHARES = 3  # of a family's time for a reference, that one member may take: most need less than theirs
_TYPED_DIGITS, _MOST_DIGITS = 3, 12  # data with fewer digits are round numbers, and with more are unrounded
_DIGIT_SAMPLE = 1000  # values that are looked at to count the digits


def scored_points(problem: LoadedProblem, has_fronts: bool) -> tuple[Array, int]:
    """And how many of the first are spread evenly. Those of a family lie at a few values that no method saw."""
    count = _FRONT_TEST_POINTS if has_fronts else _TEST_POINTS
    if not problem.family:
        return probe_points(problem, count, TEST_SEED), count // 2
    from pdebench.solving.families.afresh import unseen_points  # which single problems never load

    try:
        return unseen_points(problem, count, TEST_SEED)
    except IllPosed as error:  # loading reads only a few members
        raise ProblemError(str(error), "Or narrow the range under 'family'.", problem.name) from None


def finest(problem: LoadedProblem, accuracy: float, seconds: float, memory: float | None) -> Solution:
    """The default accuracy comes first: on a hard problem, a climb that aims far beyond it may finish no rung."""
    first = solve(problem, "fdm", time_limit=seconds, memory=memory)
    left = seconds - first.seconds
    if first.out_of_time or first.out_of_memory or first.ill_posed or left < first.seconds:
        return first
    second = solve(problem, "fdm", accuracy=accuracy, time_limit=left, memory=memory)
    if second.ill_posed or (first.norm, second.norm) == ("max", "mean"):  # it has seen what the first did not
        return second
    return min(second, first, key=lambda solution: inf if solution.estimate is None else solution.estimate)


def l2_estimates(solution: Solution, points: Array, values: Array, evenly: int) -> Array:
    """Each unknown's root mean square error, which is far below the maximum where the error lies in thin layers."""
    assert solution.rung
    estimates = np.array([solution.estimates[name] for name in solution.problem.unknowns])
    if solution.norm == "mean":  # the mean of e² is at most max|e| mean|e|
        return np.asarray(np.sqrt(estimates * np.maximum(estimates, np.ptp(values, axis=0))))
    if solution.before is None or not solution.l2_estimates:
        return estimates
    # The test points are more than the ladder's, and may hit a layer that those missed.
    change = root_mean_square(values[:evenly] - solution.before.evaluate(points[:evenly]))
    own = [solution.l2_estimates[name] for name in solution.problem.unknowns]
    return np.asarray(np.minimum(np.maximum(own, change / solution.rung.gain), estimates))


def member_by_member(problem: LoadedProblem, accuracy: float, seconds: float, memory: float | None) -> Solution:
    """A family's reference: each member that is tested, solved by itself. Its estimates are the worst of theirs."""
    from pdebench.solving.families.afresh import Afresh  # which single problems never load

    assert problem.family
    tested = np.unique(problem.family.split(scored_points(problem, problem.has_fronts)[0])[1], axis=0)
    members = Afresh(problem, accuracy=accuracy, time_limit=_MEMBER_SHARES * seconds / len(tested), memory=memory)
    for values in tested:
        if not (last := members.at(values)).estimates:
            return replace(last, message=f"With {problem.family.in_words(values)}: {last.message}")
    estimates = {name: max(own.estimates[name] for _, own in members.solutions) for name in problem.unknowns}
    rung = Rung(members, size=0, scheme="each member by itself", shape=f"{len(tested)} members")
    norm: Any = "mean" if problem.has_fronts else "max"
    return Solution(
        problem, "converged", "", 0.0, rung, estimate=max(estimates.values()), estimates=estimates, norm=norm
    )


def rounding_of(values: Array) -> float:
    """Half a unit of the last digit, for data that were rounded on saving."""
    some = values[:_DIGIT_SAMPLE].tolist()
    digits = next((n for n in range(1, _MOST_DIGITS + 1) if all(float(f"{v:.{n}g}") == v for v in some)), 0)
    if digits <= _TYPED_DIGITS:
        return 0.0
    return float(0.5 * 10.0 ** (np.floor(np.log10(np.abs(values).max())) + 1 - digits))

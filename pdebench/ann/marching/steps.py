"""How long a step of any march may be, whatever its error."""

from pdebench.numerics.marching import March
from pdebench.numerics.radau import longest_under_growth
from pdebench.problem.model import Problem
from pdebench.problem.pieces import needed_spacing
from pdebench.problem.states import start_of, time_of


def longest_step(problem: Problem, march: March, span: tuple[float, float], share: float) -> float:
    """A step's nodes must see the data, and its length must not hide a growing mode. `share` is the error allowed."""
    longest = march.stepper.degree / 2 * needed_spacing(problem, time_of(problem), *sorted(span))
    start = start_of(problem)
    rate, elapsed = problem.modes.growth / start.coordinate.length, abs(march.t - start.position)
    return min(longest, longest_under_growth(rate, elapsed, share))

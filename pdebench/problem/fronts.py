"""Whether a solution will have shocks or free fronts, as far as the equations and the data tell."""

from pdebench.problem.model import Problem


def has_fronts(problem: Problem) -> bool:
    """A first-order evolution carries every jump in its data along."""
    first_order = max(map(max, problem.orders)) == 1 and len(problem.axes) > 1
    return bool(problem.evolution) and first_order and any(clash.jump for clash in problem.clashes)

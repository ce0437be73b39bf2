"""How large the terms of a constraint are, so that a residual can be read in the units of the solution."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from pdebench.geometry.box import lengths
from pdebench.problem.model import Problem
from pdebench.problem.structure import governing_equations
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, Program


def derivative_sizes(variables: Sequence[Expr], sizes: Array, wavenumbers: Array) -> Array:
    """|∂^α u| = U k^α for each variable, if its unknown is a wave of amplitude U with these wavenumbers."""
    return np.array([sizes[v.unknown] * (wavenumbers**v.alpha).prod() for v in variables])


def term_size(slopes: Iterable[Any], changes: Iterable[Any]) -> Any:
    """Σ |∂r/∂v| |δv|: the residual that changes of the variables leave if nothing cancels. Arrays broadcast."""
    return sum(abs(slope) * change for slope, change in zip(slopes, changes, strict=True))


def driven_ranges(problem: Problem) -> Callable[[Array, Array], Array]:
    """From each unknown's mean and range, to the range at which its terms in its own equation equal the others'."""

    @cache
    def slopes() -> list[tuple[list[Expr], Program]]:
        equations = [(fields_in(e), e) for e in governing_equations(problem)]
        return [(variables, Program([partial(e, v) for v in variables])) for variables, e in equations]

    def driven(means: Array, ranges: Array) -> Array:
        result, wavenumbers = np.zeros(len(means)), 1 / lengths(problem.axes)
        for m, (variables, program) in enumerate(slopes() if len(means) > 1 else ()):
            state = {v: np.float64(0 if v.order else means[v.unknown]) for v in variables}
            c = np.median(np.abs(program.at(problem.interior.sample(5).points, state)), axis=1)
            is_own = 1.0 * (np.arange(len(means)) == m)
            own, others = (c @ derivative_sizes(variables, U, wavenumbers) for U in (is_own, ranges * (1 - is_own)))
            result[m] = others / own if 0 < own < np.inf and others < np.inf else 0
        return result

    return driven

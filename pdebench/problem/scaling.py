"""How large the terms of a constraint are, so that a residual can be read in the units of the solution."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


def derivative_sizes(variables: Sequence[Expr], sizes: Array, wavenumbers: Array) -> Array:
    """|∂^α u| = U k^α for each variable, if its unknown is a wave of amplitude U with these wavenumbers."""
    return np.array([sizes[v.unknown] * np.prod(wavenumbers**v.alpha) for v in variables])


def term_size(slopes: Iterable[Any], changes: Iterable[Any]) -> Any:
    """Σ |∂r/∂v| |δv|: the residual that changes of the variables leave if nothing cancels. Arrays broadcast."""
    return sum(abs(slope) * change for slope, change in zip(slopes, changes, strict=True))

"""A plug-in's function, of which only values are known, as the Chebyshev interpolant that equals it to round-off."""

import numpy as np

from pdebench.errors import ProblemError
from pdebench.fdm.grids.grid import GridFunction, shape_of
from pdebench.fdm.grids.lines import Chebyshev
from pdebench.forms.form import Form, in_blocks
from pdebench.geometry.box import sample
from pdebench.geometry.points import tensor
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

_DOUBLE, _SINGLE = 1e-12, 2e-6  # of the largest value: round-off, in float64 and in a function that gives float32
_FIRST_NODES, _GROWTH = 6, 1.5  # on each piece of each axis
_MOST_ON_A_PIECE, _MOST_NODES = 1000, 2_000_000
_CHECKS = 2000
_CHUNK = 50_000  # points that the plug-in is given at once


def interpolated(fields: Fields, problem: Problem, rim: Array) -> Form:
    """It is held against the function in the region, and at the points `rim`."""
    points = np.concatenate([rim, sample(problem.axes, _CHECKS, seed=4)])
    points = points[problem.interior.contains(points)]
    values, n = fields(points), _FIRST_NODES
    allowed = (_SINGLE if (values.astype(np.float32) == values).all() else _DOUBLE) * np.abs(values).max(axis=0)
    while True:
        lines = [Chebyshev([a.lo, *a.breaks, a.hi], [n] * len(a.intervals)) for a in problem.axes]
        if n > _MOST_ON_A_PIECE or np.prod(shape_of(lines), dtype=float) > _MOST_NODES:
            raise ProblemError(
                "This plug-in's solution is code, which is never saved, and no polynomial equals it to round-off.",
                "Export its values as .csv or .vtu, or let its rungs be a torch.nn.Sequential of dense layers.",
            )
        at_nodes = in_blocks(fields, tensor([line.positions for line in lines]), _CHUNK)
        function = GridFunction(lines, np.ascontiguousarray(at_nodes.T).reshape(-1, *shape_of(lines)))
        if (np.abs(function(points) - values) <= allowed).all():
            return function.form()
        n = int(_GROWTH * n)

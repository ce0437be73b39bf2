"""Chebyshev nodes in time as well. For a short, smooth evolution one small solve replaces all the steps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.assembly.laws import Evolution
from pdebench.fdm.grids.meshes import Mesh, highest_modes
from pdebench.fdm.stage import Stage
from pdebench.fdm.steady import Steady
from pdebench.geometry.box import sample
from pdebench.problem.model import Problem
from pdebench.problem.structure import pure
from pdebench.solving.goal import Goal
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import evaluate

_FALL = 15  # of the highest modes from mesh to mesh, below which marching is the better way
_MOST_NODES = 20_000
_MOST_GROWTH = 5  # e-foldings; a few nodes in time would damp a mode that grows more


def stages(problem: Problem, evolution: Evolution, goal: Goal) -> Iterator[tuple[Mesh, Stage]]:
    """Ends as soon as the solution does not prove smooth."""
    rough = problem.clashes or problem.features or problem.singular_faces or any(a.breaks for a in problem.axes)
    if rough or not _growth(problem, evolution) < _MOST_GROWTH:
        return
    engine, mesh = Steady(problem, "auto", goal), Mesh.first(problem, None, None, [None] * len(problem.axes))
    allowed, resolved = 0.1, 0
    while mesh.nodes * len(problem.unknowns) <= _MOST_NODES:
        try:
            stage = engine.stage(mesh)
        except SolveError:
            return
        size = float(np.abs(stage.function.values).max()) or 1.0
        tail, negligible = highest_modes(stage.function), max(goal.tolerance(size) / 30, 1e-14 * size)
        if not tail <= max(allowed * size, negligible):
            return
        resolved += tail <= negligible
        yield mesh, replace(stage, doubt=None, last=resolved > 3)  # an evolution has no resonance
        mesh, allowed = mesh.finer(stage.function, negligible), tail / size / _FALL


def _growth(problem: Problem, evolution: Evolution) -> float:
    """The fastest rate at which a uniform disturbance of the initial state grows, times the duration."""
    n, laws = len(problem.axes), evolution.laws
    points = sample(problem.axes, 8)
    rates = [law.equation for law in laws]
    state = dict.fromkeys(fields_in(*rates), np.zeros(len(points)))
    state |= {pure(m, 0, 0, n): values for m, values in enumerate(evaluate(evolution.initial, points).T)}
    slopes = evaluate([partial(rate, pure(m, 0, 0, n)) for rate in rates for m in range(len(laws))], points, state)
    if not np.isfinite(slopes).all():
        return np.inf
    eigenvalues = np.linalg.eigvals(slopes.reshape(-1, len(laws), len(laws))) * (-1 if evolution.side else 1)
    return float(eigenvalues.real.max() * problem.axes[evolution.axis].length)

"""The rungs of the scheme for fronts: grids with twice the cells each time."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from math import ceil, prod

import numpy as np

from pdebench.errors import SolveError, Unsupported
from pdebench.fdm.fronts.cells import GHOSTS, Cells
from pdebench.fdm.fronts.system import System
from pdebench.fdm.fronts.waves import as_first_order
from pdebench.fdm.stage import OUTPUT_TIMES, TOO_FEW_POINTS
from pdebench.geometry.box import faces, from_unit
from pdebench.problem.fronts import is_wave, may_have_fronts
from pdebench.problem.inflow import inflow
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.options import Options
from pdebench.solving.protocol import Rung, below_given_size

_FIRST_CELLS = (64, 32, 16)  # along each axis, with one, two, or more coordinates of space
_SAMPLES = 60_000  # random ones: a lattice can run along a straight shock, and miss it
_FAILURES = 2  # a grid may be too coarse to keep its states admissible
_WORKING_ARRAYS = 24  # of a state's size, for each axis
_COST = 0.6  # of the growth in cells × steps: the least that a finer grid's time grows by
_STIFF = "The sources are too fast for the grid, so a front may move at the wrong speed."


def applies(problem: Problem) -> bool:
    """Whether the equations can have fronts, and are in a form that tells how these move."""
    if not may_have_fronts(problem):
        return False
    try:
        _system(problem)
    except Unsupported:
        return False
    return True


def rungs(problem: Problem, options: Options, goal: Goal) -> Generator[Rung, None, str]:
    """No rung claims less error than its mean distance from the one before, which first order cannot beat."""
    points = from_unit(problem.axes, np.random.default_rng(0).random((_SAMPLES * goal.refines, len(problem.axes))))
    last = None
    for rung in _grids(problem, options, goal):
        values = rung.evaluate(points)
        yield rung if last is None else replace(rung, floor=np.abs(values - last).mean(axis=0))
        last = values
    return TOO_FEW_POINTS


def _grids(problem: Problem, options: Options, goal: Goal) -> Iterator[Rung]:
    system = _system(problem)
    _check_inflows(system)
    points = [options.points_along(problem.coordinates)[d] for d in system.space]
    if most := max(n or 0 for n in points):
        counts = [max((n or most) - 1, GHOSTS) for n in points]
        for factor in (4, 2) if goal.refines else ():  # two coarser grids measure the error of the given one
            if min(counts) >= factor * GHOSTS:
                coarser = [ceil(count / factor) for count in counts]
                yield replace(_rung(problem, Cells(system, coarser), options, goal), doubt=below_given_size)
        yield _rung(problem, Cells(system, counts), options, goal)
        return
    counts, failures = [_FIRST_CELLS[min(len(points), len(_FIRST_CELLS)) - 1]] * len(points), 0
    while True:
        started = goal.elapsed()
        try:
            rung = _rung(problem, Cells(system, counts), options, goal)
        except SolveError as error:
            failures += 1
            if isinstance(error, Unsupported) or failures > _FAILURES:
                raise
        else:
            seconds = goal.elapsed() - started
            yield rung
            if counts[0] > _FIRST_CELLS[0]:  # the first grids' time is that of setting up and compiling
                goal.check_time(_COST * 2 ** (len(counts) + 1) * seconds)
        counts = [2 * count for count in counts]


def _system(problem: Problem) -> System:
    return System(as_first_order(problem) if is_wave(problem) else problem)


def _check_inflows(system: System) -> None:
    """The scheme would let waves in through a face without conditions, and so pick one solution of many."""
    problem = system.problem
    for face in (face for d in system.space if not problem.axes[d].periodic for face in faces(problem.axes, d)):
        if (waves := inflow(problem, face)) and (given := len(problem.conditions_on(face))) < waves.least:
            raise SolveError(
                f"There is no unique solution: {waves.least} wave(s) enter at {face.coordinate.name} = "
                f"{face.position:g}, which has {given} condition(s). Give each face one for each wave that enters."
            )


def _rung(problem: Problem, cells: Cells, options: Options, goal: Goal) -> Rung:
    from pdebench.fdm.fronts.marching import FrontStepper  # numba is slow to import

    system, shape = cells.system, "x".join(str(count + 1) for count in cells.counts)
    if (needed := 8 * _WORKING_ARRAYS * len(cells.axes) * len(system.values) * prod(cells.shape)) > goal.memory:
        raise MemoryError(f"A grid of {shape} nodes needs about {needed / 1e9:.3g} GB")
    goal.report(f"{shape} nodes")
    stepper = FrontStepper(cells, len(problem.unknowns), goal)
    fields = stepper.run().fields()
    counts = dict(zip(system.space, cells.counts, strict=True))
    times = options.points_along(problem.coordinates)[system.time] or OUTPUT_TIMES
    parts = ["WENO5, SSP-RK3"] * system.convects + ["flux-form diffusion, RKL2"] * system.diffuses
    return Rung(
        fields,
        size=prod(cells.counts) * len(system.values),
        scheme="; ".join(parts),
        shape=shape,
        steps=stepper.steps,
        spacing=1 / min(cells.counts),
        nodes=[np.linspace(a.lo, a.hi, counts.get(d, times - 1) + 1) for d, a in enumerate(problem.axes)],
        fronts=True,
        doubt=lambda tol: _STIFF if stepper.is_stiff else None,
    )

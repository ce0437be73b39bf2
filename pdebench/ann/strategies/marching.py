"""The ladder of marches: each allows a smaller error in space and in time than the one before."""

from collections.abc import Generator
from functools import partial
from math import inf, prod

import numpy as np

from pdebench.ann.marching.accuracy import Accuracy
from pdebench.ann.marching.layer import ACTIVATION
from pdebench.ann.marching.refinement import Refinement
from pdebench.ann.marching.run import Run, TooSteep
from pdebench.geometry.box import lengths
from pdebench.numerics.marching import Breakdown
from pdebench.problem.evolution import first_order
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung

SCHEME = "fixed layer in space, output weights marched"

_MOST_AXES = 3  # of space: the weights number the product of the layers' widths
_FEW_PERIODS = 6  # along an axis: a layer over space and time that holds more costs more than a march
_GAINING = 1.5  # the least by which a march must lower an error that it could not bring to what was allowed
_UNUSED = ("activation", "slope", "sampling", "device")
_NOTE = "The hidden layer is fixed, not trained. Its output weights are integrated in time, by Radau's method."


def suits(problem: Problem, options: AnnOptions) -> bool:
    """Not shocks and free fronts, at which a smooth layer would ring for ever. And a march has no penalties."""
    is_evolution = problem.evolution is not None and 1 <= len(problem.axes) - 1 <= _MOST_AXES
    return is_evolution and problem.is_box and not problem.has_fronts and options.constraints == "exact"


def may_be_smooth(problem: Problem) -> bool:
    """Whether the data leave hope for one small layer over space and time."""
    periods = np.maximum(problem.wavenumbers, problem.modes.wavenumbers) * lengths(problem.axes) / (2 * np.pi)
    is_rough = problem.clashes or problem.features or any(axis.breaks for axis in problem.axes)
    return not is_rough and periods.max() <= _FEW_PERIODS


class Marches:
    def __init__(self, problem: Problem, options: AnnOptions, goal: Goal) -> None:
        self.problem, self.goal, self.count, self.notes = problem, goal, 0, [_NOTE]
        if unused := [key for key in _UNUSED if key in options.given()]:
            self.notes.append(f"A march has no use for: {', '.join(unused)}.")

    def rungs(self) -> Generator[Rung, None, str]:
        """Returns why there are no more."""
        problem, form = self.problem, first_order(self.problem)
        if form is None:
            return "The equations do not give the highest time derivatives, so they cannot be marched."
        accuracy = Accuracy(form, len(problem.unknowns), problem.axes[form.time].length, self.goal)
        refinement = Refinement(problem, form)
        spacings, before = refinement.first(), inf
        while True:
            run = Run(problem, form, accuracy, refinement, self.goal)
            try:
                run.march(spacings)
            except (TooSteep, Breakdown) as error:
                return str(error)
            except np.linalg.LinAlgError:
                return "The conditions and the equations without a time derivative leave some output weights open."
            self.count += 1
            size = len(problem.unknowns) * prod(layer.size for layer in run.layers)
            shape, doubt = f"{run.shape} {ACTIVATION.name}", partial(_doubt, accuracy.meets_goal(run.unresolved))
            yield Rung(run.trajectory, size, SCHEME, shape, steps=run.steps, notes=self.notes, doubt=doubt)
            reached = run.unresolved * accuracy.relative
            if run.unresolved > 1 and reached > before / _GAINING:
                return "More units no longer lower the error at a jump or corner of the data. Raise 'tol'."
            before = reached
            if not accuracy.tighten():
                return "The layer has reached its round-off. Raise 'tol'."
            spacings = refinement.for_next_march(run.layers)


def _doubt(meets_goal: bool, tol: float) -> str | None:
    return None if meets_goal else "The marches agree, but their layers and steps were not held to 'tol'."

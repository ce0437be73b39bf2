"""The problem that one network solves for a whole family: its parameters are inputs, those over decades as logs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pdebench.forms.combining import Composed, Formulas, Shifted
from pdebench.problem.family import Family
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.offsets import find_offsets, shifted
from pdebench.symbolic.expression import call, coord, substitute


def in_inputs(problem: Problem, family: Family) -> tuple[Problem, Callable[[Fields], Fields]]:
    """The problem in the network's inputs and less its large constants, and the way back from its solution.

    Each input keeps its parameter's range, so that all regions stay as they are. So must a breakpoint.
    """
    own, offsets = len(problem.axes) - len(family.axes), find_offsets(problem)
    inputs, units = list(map(coord, range(len(problem.axes)))), family.scale.formulas(own)
    values = {}
    for d, (axis, unit) in enumerate(zip(family.axes, units, strict=True), own):
        if family.scale.logarithmic[d - own] and not axis.breaks:
            inputs[d], rate = axis.lo + axis.length * unit, float(np.log(axis.hi / axis.lo) / axis.length)
            values[coord(d)] = axis.lo * call("exp", rate * (coord(d) - axis.lo))

    def moved(constraints: tuple[Constraint[Any], ...]) -> tuple[Constraint[Any], ...]:
        return tuple(replace(c, residual=substitute(c.residual, values)) for c in constraints)

    problem = replace(
        problem,
        family=None,
        equations=moved(problem.equations),
        conditions=moved(problem.conditions),
        interfaces=moved(problem.interfaces),
        part_conditions=moved(problem.part_conditions),
        contacts=moved(problem.contacts),
        guess=problem.guess and tuple(substitute(formula, values) for formula in problem.guess),
    )
    return shifted(problem, offsets), lambda fields: Shifted(Composed(fields, Formulas(tuple(inputs))), offsets)

"""A small signal on a large constant, such as sound in air, is solved for without the constant."""

from dataclasses import replace
from typing import Any

import numpy as np

from pdebench.geometry.box import sample
from pdebench.problem.corners import robin_form
from pdebench.problem.model import Constraint, Problem
from pdebench.symbolic.expression import field, substitute
from pdebench.symbolic.program import Array, evaluate

_DOMINANT = 100  # times the data's range: such a constant costs two digits, and misleads relative tolerances


def find_offsets(problem: Problem) -> Array:
    """For each unknown, the constant that dominates its prescribed values; else 0."""
    offsets = np.zeros(len(problem.unknowns))
    if problem.has_fronts or (problem.evolution and len(problem.axes) == 1):  # these count on values near 0
        return offsets
    forms = [form for c in problem.conditions if (form := robin_form(c)) and form.is_value]
    values = evaluate([form.data for form in forms], sample(problem.axes, 32))
    for m in {form.unknown for form in forms}:
        own = values[:, [form.unknown == m for form in forms]]
        if np.abs(own).min() > _DOMINANT * np.ptp(own):
            terms = [term for form in forms if form.unknown == m for term in form.data.args if form.data.op == "add"]
            written = [t.value for t in terms if t.op == "const" and abs(t.value / own[0, 0] - 1) < 1 / _DOMINANT]
            offsets[m] = written[0] if written else own[0, 0]  # one that is written cancels exactly
    return offsets


def shifted(problem: Problem, offsets: Array) -> Problem:
    """The problem for u - offsets."""
    if not offsets.any():
        return problem
    values = [field(m, [0] * len(problem.axes)) for m in range(len(offsets))]
    sums = {u: u + float(offset) for u, offset in zip(values, offsets, strict=True)}

    def moved(constraints: tuple[Constraint[Any], ...]) -> tuple[Constraint[Any], ...]:
        return tuple(replace(c, residual=substitute(c.residual, sums)) for c in constraints)

    return replace(
        problem,
        equations=moved(problem.equations),
        conditions=moved(problem.conditions),
        interfaces=moved(problem.interfaces),
        part_conditions=moved(problem.part_conditions),
        contacts=moved(problem.contacts),
        pins=moved(problem.pins),
        guess=problem.guess and tuple(g - float(offset) for g, offset in zip(problem.guess, offsets, strict=True)),
    )

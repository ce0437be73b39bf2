"""A small signal on a large constant, such as sound in air, is solved for without the constant."""

from dataclasses import replace

import numpy as np

from pdebench.geometry.box import lengths, sample
from pdebench.problem.corners import robin_form
from pdebench.problem.model import Problem
from pdebench.problem.scaling import derivative_sizes, term_size
from pdebench.problem.states import prescribed, values_of
from pdebench.problem.structure import governing_equations
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_DOMINANT = 100  # times the data's range: such a constant costs two digits, and misleads relative tolerances


def find_offsets(problem: Problem) -> Array:
    """For each unknown, the constant that dominates its prescribed values; else 0."""
    offsets = np.zeros(len(problem.unknowns))
    if problem.has_fronts:  # these count on values near 0
        return offsets
    if not problem.is_box:
        return _on_shape(problem)
    forms = [form for c in problem.conditions if (form := robin_form(c)) and form.is_value]
    values = evaluate([form.data for form in forms], sample(problem.axes, 32))
    for m in {form.unknown for form in forms}:
        own = values[:, [form.unknown == m for form in forms]]
        if np.abs(own).min() > _DOMINANT * np.ptp(own):
            terms = [term for form in forms if form.unknown == m for term in form.data.args if form.data.op == "add"]
            written = [t.value for t in terms if t.op == "const" and abs(t.value / own[0, 0] - 1) < 1 / _DOMINANT]
            offsets[m] = written[0] if written else own[0, 0]  # one that is written cancels exactly
    return offsets * _stays_near(problem, offsets) if problem.evolution and len(problem.axes) == 1 else offsets


def _stays_near(problem: Problem, start: Array) -> Array:
    """For ODEs, whose data are one point: whether each unknown's equation is nearly at rest there.

    One that moves far may pass close to 0, where only its own digits, and not those of a difference, are enough.
    """
    near, points = np.zeros(len(start)), sample(problem.axes, 8)
    for m, equation in enumerate(governing_equations(problem)):
        state = {v: np.float64(0 if v.order else start[v.unknown]) for v in fields_in(equation)}
        own = [v for v in state if v.unknown == m]
        residual, *slopes = evaluate([equation, *(partial(equation, v) for v in own)], points, state).T
        scale = term_size(slopes, derivative_sizes(own, np.abs(start), 1 / lengths(problem.axes)))
        near[m] = (_DOMINANT * np.abs(residual) < scale).all()
    return near


def _on_shape(problem: Problem) -> Array:
    offsets, given = np.zeros(len(problem.unknowns)), [(c.region, prescribed([c])) for c in problem.all_conditions]
    for m, u in enumerate(values_of(problem)):
        if own := [evaluate([known[u]], region.sample(8).points) for region, known in given if u in known]:
            values = np.concatenate(own)
            offsets[m] = values[0, 0] if np.abs(values).min() > _DOMINANT * np.ptp(values) else 0
    return offsets


def shifted(problem: Problem, offsets: Array) -> Problem:
    """The problem for u - offsets."""
    if not offsets.any():
        return problem
    sums = {u: u + float(offset) for u, offset in zip(values_of(problem), offsets, strict=True)}
    guess = problem.guess and tuple(g - float(offset) for g, offset in zip(problem.guess, offsets, strict=True))
    return replace(problem.mapped(lambda residual: substitute(residual, sums)), guess=guess)

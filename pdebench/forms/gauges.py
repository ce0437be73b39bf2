"""Unknowns that are shifted onto a pin, or to a mean at each time, as plain data."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.polynomial import Chebyshev

from pdebench.forms.combining import Formulas, Polynomial, Shifted, at_position, column, pieces_along
from pdebench.forms.form import Form, Function, form_of
from pdebench.geometry.box import Box, Point
from pdebench.numerics.weights import chebyshev
from pdebench.symbolic.expression import ZERO, Expr, const, coord, fields_in, substitute


def less_at_point(fields: Function, shift: Expr, point: Point) -> Form:
    """`shift` is a formula in one unknown's value at the point, and is taken off that unknown."""
    form, dimension, (variable,) = form_of(fields), len(point.box), fields_in(shift)
    count, m = form.columns(dimension), variable.unknown
    shifts = at_position(Formulas((substitute(shift, {variable: column(m)}),), (form,)), point.fixed, dimension)
    if len(point.fixed) == dimension:
        return Shifted(form, np.where(np.arange(count) == m, -shifts(point.sample(1).points)[0], 0))
    return Formulas(tuple(column(k) - (column(count) if k == m else ZERO) for k in range(count)), (form, shifts))


def less_curves(fields: Function, curves: Mapping[int, Sequence[Chebyshev]], box: Box) -> Form:
    """Some unknowns less a function of time each, which is one curve between each two breakpoints."""
    form, time = form_of(fields), next(d for d, axis in enumerate(box) if axis.is_time)
    count = form.columns(len(box))
    means = [pieces_along(coord(time), box[time].breaks, [_curve(c, time) for c in own]) for own in curves.values()]
    shifts = {m: column(count + k) for k, m in enumerate(curves)}
    return Formulas(tuple(column(m) - shifts.get(m, ZERO) for m in range(count)), (form, *means))


def _curve(curve: Chebyshev, time: int) -> Form:
    nodes, (start, end) = chebyshev(max(2, len(curve)))[0], curve.domain.tolist()
    values = np.asarray(curve(start + (end - start) * nodes))
    return Polynomial(time, start, end, nodes, Formulas(tuple(map(const, values))))

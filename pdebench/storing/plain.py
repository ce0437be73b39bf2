"""A rung's function as plain data, which is held against the function itself before it is trusted."""

import numpy as np

from pdebench.errors import ProblemError
from pdebench.forms.form import Form, NoForm, form_of
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

_CHECKS = 200  # points of the region, and a quarter as many for each condition
_SAME = 1e-5  # of the range: a network in float32, or one whose weights cancel, has nearly that much round-off
_ROUND_OFF = 1e-11  # of the largest value, for a solution that is constant


def plain_form(fields: Fields, problem: Problem) -> Form:
    regions = dict.fromkeys(condition.region for condition in problem.all_conditions)
    samples = [problem.interior.sample(_CHECKS, seed=3), *(region.sample(_CHECKS // 4, seed=3) for region in regions)]
    points = np.concatenate([sample.points for sample in samples])
    values = fields(points)
    try:
        form = form_of(fields)
    except NoForm:
        from pdebench.fdm.storing.sampled import interpolated  # which the built-in methods never need

        form = interpolated(fields, problem, points)
    if not _agree(form(points), values):
        raise ProblemError("The plain data of this solution do not give its values.", "Export it as .csv or .vtu.")
    return form


def _agree(found: Array, values: Array) -> bool:
    finite = np.ma.masked_invalid(values)
    allowed = _SAME * finite.ptp(axis=0).max() + _ROUND_OFF * np.abs(finite).max()
    return np.allclose(found, values, rtol=0, atol=np.ma.filled(allowed, 0), equal_nan=True)

"""The coefficients of the highest derivatives. At 0 the problem changes its kind, so a fit nears that slowly."""

from pdebench.problem.gauge import Fields
from pdebench.problem.inverse import Values
from pdebench.problem.model import Problem
from pdebench.problem.series import series_in, with_series
from pdebench.problem.structure import governing_equations, pure
from pdebench.solving.probes import probe_points
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import evaluate

_FALL = 4  # the most by which one falls in a step
_POINTS = 128  # for each axis


class Leading:
    def __init__(self, problem: Problem) -> None:
        template = problem.inverse and problem.inverse.template
        slopes = [
            partial(equation, pure(m, d, order, len(problem.axes)))
            for m, equation in enumerate(governing_equations(template) if template else ())
            for d, order in enumerate(template.orders[m] if template else ())
            if order
        ]
        self.slopes = [slope for slope in slopes if series_in(slope) and not any(v.order for v in fields_in(slope))]
        self.points = probe_points(problem, _POINTS * len(problem.axes), seed=4)

    def allows(self, now: Values, then: Values, fields: Fields) -> bool:
        if not self.slopes:
            return True
        state = {v: fields(self.points)[:, v.unknown] for v in fields_in(*self.slopes)}
        before, after = (
            evaluate([with_series(slope, values) for slope in self.slopes], self.points, state)
            for values in (now, then)
        )
        return not (_FALL * after / before < 1).any()

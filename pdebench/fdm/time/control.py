"""The error that one march may make in each component, which tightens from rung to rung."""

import numpy as np

from pdebench.fdm.discretisation import Discretisation
from pdebench.geometry.box import lengths, sample
from pdebench.problem.corners import robin_form
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.features import around
from pdebench.problem.model import PartCondition, Problem
from pdebench.problem.scaling import derivative_sizes, term_size
from pdebench.problem.states import prescribed
from pdebench.solving.goal import Goal
from pdebench.solving.ranges import Ranges
from pdebench.symbolic.calculus import insert, partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array, evaluate

_FIRST_SHARE = 1e-4  # of the range: the first march is cheap, and tells the later ones the solution's size
_AIM = 0.03  # of a loose tolerance, for the first march: its error is a few shares, and must be under a quarter
_LOOSEST = 5e-4  # of the range: a looser march is no cheaper, as its iterations fail, and much less accurate
_USEFUL = 0.1  # of the tolerance: two marches from here down are expected to agree
_LEAP, _STEP = 1e-3, 0.05  # the most by which a march tightens on its way there, and by how much beyond
_TIGHTEST = 1e-13  # of max|u|: round-off in a panel's highest mode
_STENCIL_SHARE = 0.01  # times h^order: the error in time stays small beside that in space
_FIXED_SHARES = (1e-11, 1e-5)  # the tightest and the loosest for a mesh of a given size
_GUESSED = 1e-2  # the share of rate · duration that is trusted as a size, as stiff rates soon fall


class Control:
    def __init__(self, problem: Problem, form: FirstOrder, goal: Goal) -> None:
        self.problem, self.form, self.goal = problem, form, goal
        self.count = len(problem.unknowns)
        self.duration = problem.axes[form.time].length
        self.share = _FIRST_SHARE  # of the range
        self.is_first = True
        self.bounds = Ranges(form, self.duration)
        self.bounds.expected = self._expected_ranges()
        self._driven = np.zeros(len(form.components))
        self._fixed = False

    def _expected_ranges(self) -> Array:
        """What boundary values and sources will make of a solution that starts at rest."""
        problem, form = self.problem, self.form
        points = np.concatenate([sample(problem.axes, 32), around(problem.features, problem.axes, 32)])
        middles = [(lo + hi) / 2 for lo, hi in problem.axes[form.time].intervals]
        points = np.tile(points, (1 + len(middles) // len(points), 1))
        points[: len(middles), form.time] = middles
        values = [f for c in problem.conditions if (f := robin_form(c)) and f.is_value]
        rates = [insert(own.equation, form.initial) for own in form.governing]
        table = np.nan_to_num(evaluate([*rates, *(f.data for f in values)], points), posinf=0, neginf=0)
        ranges = _GUESSED * self.duration * np.abs(table[:, : len(rates)]).max(axis=0) * np.logical_not(form.algebraic)
        for m in {f.unknown for f in values}:
            ranges[m] = np.ptp(table[:, len(rates) :][:, [f.unknown == m for f in values]]) or ranges[m]
        for part in problem.parts:
            given = {v.unknown: data for v, data in prescribed(problem.conditions_on(part)).items() if not v.order}
            on_part = np.nan_to_num(evaluate(list(given.values()), part.sample(32).points), posinf=0, neginf=0)
            ranges[list(given)] = np.maximum(ranges[list(given)], np.ptp(on_part, axis=0))
            for condition in problem.conditions_on(part):
                ranges = np.maximum(ranges, self._driven_by_flux(condition))
        return self._with_multipliers(np.asarray(ranges))

    def _driven_by_flux(self, condition: PartCondition) -> Array:
        """By component: the change that would meet a condition on one unknown's slope, across a thin layer."""
        residual, form, changes = self.form.reduced(condition.residual), self.form, np.zeros(len(self.form.initial))
        variables = fields_in(residual)
        if len({v.unknown for v in variables}) == 1 and any(v.order for v in variables):
            formulas = [insert(f, form.initial) for f in (residual, *(partial(residual, v) for v in variables))]
            misfit, *slopes = np.abs(evaluate(formulas, condition.region.sample(32).points)).T
            sizes = derivative_sizes(variables, 1 + changes, 1 / (_GUESSED * lengths(self.problem.axes)))
            changes[variables[0].unknown] = np.nan_to_num(misfit / term_size(slopes, sizes), posinf=0).max()
        return changes

    def _with_multipliers(self, ranges: Array) -> Array:
        """What a constraint binds has one scale, from which its multiplier's follows; or the other way round."""
        own = ranges[: self.count]
        for m in self.form.multipliers:
            bound = [v.unknown for v in fields_in(self.form.governing[m].equation)]
            own[bound] = own[bound].max() or _GUESSED * self.goal.driven(0 * own, own)[bound].max()
            own[m] = max(own[m], _GUESSED * self.goal.driven(own, own)[m])
        return ranges

    def begin(self, mesh: Discretisation, fixed: bool) -> None:
        """Before a march. On stencils and at a fixed size, the share follows the mesh."""
        self._fixed = fixed or bool(mesh.spacing)
        if self._fixed:
            share = _STENCIL_SHARE * mesh.spacing**mesh.order if mesh.spacing and mesh.order else 0
            self.share = float(np.clip(share, *_FIXED_SHARES) if fixed else max(share, _TIGHTEST))
        self.bounds.forget()

    def aim(self) -> None:
        """Once the start is known: the first march is no tighter than a loose goal needs."""
        if self.is_first and not self._fixed:
            self.share = max(self.share, min(_AIM * self.wanted(), _LOOSEST))

    def wanted(self) -> float:
        """The tolerance as a share of the range, as far as that is known."""
        return self._wanted(np.zeros_like(self.ranges), self.ranges)

    def _wanted(self, least: Array, most: Array) -> float:
        """The tolerance of a solution within these bounds, as a share of the range, for the strictest unknown."""
        tolerances = self.goal.tolerances(np.array([least, most]).T[: self.count])
        return float(np.min(np.where(tolerances > 0, tolerances / self.ranges[: self.count], 1)))

    def observe(self, values: Array) -> None:
        self.bounds.observe(values)

    @property
    def ranges(self) -> Array:
        """An unknown that only cancels is not followed into its noise."""
        return self.bounds.known(_TIGHTEST / self.share * self._driven)

    def allowed(self) -> Array:
        """By component."""
        return np.maximum(self.share * self.ranges, _TIGHTEST * self.bounds.magnitudes)

    def loosen(self, factor: float) -> None:
        """The mesh can do no better, so finer steps would be wasted."""
        self.share *= factor

    def finish(self) -> Array:
        """After a march: the errors that it allowed in the unknowns. The next one starts from its ranges."""
        bounds, count, seen = self.bounds, self.count, self.bounds.seen
        allowed = self.allowed()[:count] * (
            seen[:count] > 0
        )  # what has not moved at all was allowed a share of a guess
        self._driven[:count] = self.goal.driven((bounds.most + bounds.least)[:count] / 2, seen[:count])
        bounds.expected, self.is_first = self._with_multipliers(seen), False
        return np.asarray(allowed * (not self._fixed))

    def tighten(self) -> bool:
        """False if round-off allows no more."""
        if self._fixed:
            return True
        is_round_off = self.share * self.ranges <= _TIGHTEST * self.bounds.magnitudes
        if is_round_off[: self.count].all() or self.share < _TIGHTEST / 1e3:
            return False
        useful = _USEFUL * self._wanted(self.bounds.least, self.bounds.most)
        self.share = min(_STEP * self.share, max(useful, _LEAP * self.share))
        return True

"""Constants that further conditions fix, without readings: what any method needs that solves for all at once."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pdebench.errors import IllPosed, ProblemError, SolveError
from pdebench.numerics.modes import nearest_mode
from pdebench.problem.model import Problem
from pdebench.problem.structure import is_homogeneous
from pdebench.solving.goal import Goal
from pdebench.solving.inverse.expansion import NOUGHT, Expansion
from pdebench.solving.inverse.fit import Fit
from pdebench.solving.inverse.functionals import Functionals, Jets
from pdebench.symbolic.expression import Expr, add, call, coord
from pdebench.symbolic.program import Array

_FIXED_SHARE = 1e-9  # stands for the tolerance at a fixed size
_QUADRATURE = 0.2  # of the tolerance
_SCALED = 0.03  # an amplitude that is right to this share is left to the method
_DEPENDENT = 1e-11  # the least singular value of the conditions' scaled slopes: below it, they are round-off
_RESCALINGS = 200  # Newton's method halves an amplitude that is far too large
_BALANCED = 100  # tolerances of source that may be left, as rungs are inexact
_SETTLED = 1e-2  # an imbalance that changes less from rung to rung is the problem's own
_OFFSET = 1e-3  # relative, of the shift from an eigenvalue: near enough for chord steps, and J stays regular
_SHIFTS, _ISOLATED = 6, 1e-4  # the most that are tried, and the residual at which a mode is left to Newton's method

LINEAR = 1e-9
"""The amplitude at which a nonlinear problem's modes are taken."""

SAMPLES = 500
"""Points at which modes are compared with the guess."""


class Constants:
    def __init__(self, problem: Problem, goal: Goal) -> None:
        assert problem.inverse and problem.inverse.template
        self.problem, self.inverse, self.goal = problem, problem.inverse, goal
        self.expansion = Expansion(self.inverse.sought)
        self.y = self.start = self.expansion.vector(self.inverse.start)  # of the last rung; and as given
        self.functionals = Functionals(problem, self.inverse.requirements)
        self.is_homogeneous = is_homogeneous(problem.inverse.template) or bool(self.inverse.imbalance)
        self.has_modes = self.is_homogeneous and len(self.y) == 1 and not self.inverse.imbalance
        self.share = (goal.relative or _FIXED_SHARE) if goal.tol is None else _FIXED_SHARE  # of the range
        self._rungs, self._unresolved = 0, False

    @cached_property
    def guess(self) -> tuple[Expr, ...]:
        """The user's. Without one, a homogeneous problem starts from a function that has a share of every mode."""
        if self.problem.guess or not self.is_homogeneous:
            return self.problem.guess or ()
        slanted = add(
            *((axis.lo - coord(d)) * ((1 + d / np.pi) / axis.length) for d, axis in enumerate(self.problem.axes))
        )
        return (call("exp", slanted),) * len(self.problem.unknowns)

    def posed(self, y: Array) -> Problem:
        """The forward problem, with the constants symbolic."""
        return self.inverse.symbolic(self.expansion.values(y), self.problem)

    def gaps(self, y: Array, jets: Jets, directions: int = 0, by_series: bool = False) -> Array:
        """As `Functionals`. With `by_series`, the first directions are those in which the constants change."""
        return self.functionals(self.expansion.values(y), jets, directions, self.expansion if by_series else None)

    def sizes(self, y: Array, solution: float) -> Array:
        """By which steps are measured. What is implied is data of the solution, or a source that ends as 0."""
        sizes = np.maximum(np.abs(y), NOUGHT * np.where(self.start, np.abs(self.start), 1))
        for own, part in zip(self.inverse.sought, self.expansion.slices, strict=True):
            if own.is_implied:
                sizes[part] = solution if own.arguments else np.inf
        return np.asarray(sizes)

    def step(self, slopes: Array, gaps: Array) -> Array:
        """δ with slopes · δ = -gaps. Raises `IllPosed` if the conditions leave a constant open."""
        columns = np.abs(slopes).max(axis=0)
        scaled = slopes / np.where(columns > 0, columns, 1)
        rows = np.abs(scaled).max(axis=1)
        rows[rows == 0] = 1
        _, singular, vectors = np.linalg.svd(scaled / rows[:, None])
        if singular[-1] < _DEPENDENT:
            owners = zip(self.inverse.sought, self.expansion.slices, strict=True)
            names = [own.name for own, part in owners if np.abs(vectors[-1, part]).max() > 0.1 and not own.is_implied]
            what = (
                f"cannot tell {' and '.join(names)} apart"
                if len(names) > 1
                else f"do not fix {''.join(names) or 'the solution'}"
            )
            raise IllPosed(f"The conditions {what}. Give other conditions, or other starting values and a 'guess'.")
        return np.asarray(np.linalg.solve(scaled / rows[:, None], -gaps / rows) / columns)

    def mode(
        self,
        value: float,
        shifted: Callable[[float], Callable[[Array], Array]],
        start: Array,
        sampled: Callable[[Array], Array],
        guessed: Array,
    ) -> tuple[Array, float]:
        """The mode that is most like the guess, or else whose constant is nearest to its start; and that constant.

        `shifted` gives the operator of `nearest_mode` for a shift, and `guessed` are the guess's samples.
        """
        for _ in range(_SHIFTS):
            shift = value + _OFFSET * (abs(value) or 1)
            wanted = guessed if self.problem.guess else self.start[0] - shift
            step, vector, residual = nearest_mode(shifted(shift), start, sampled, wanted)
            value = shift + step
            if residual < _ISOLATED and abs(step) < 10 * _OFFSET * (abs(shift) + _OFFSET):
                break
        return vector, value

    def amplitude(self, y: Array, jets: Jets) -> float:
        """The factor that makes a shape meet the conditions best. Both of the jets' columns hold that shape."""
        known: dict[tuple[Expr, bytes], Array] = {}
        factor = 1.0

        def scaled(variable: Expr, points: Array) -> Array:
            if (key := (variable, points.tobytes())) not in known:
                known[key] = jets(variable, points)
            return np.asarray(factor * known[key])

        for _ in range(_RESCALINGS):
            gaps, slopes = self.gaps(y, scaled, 1).T
            change = -(gaps @ slopes) / (slopes @ slopes)
            if not np.isfinite(change):
                break
            factor *= 1 + change
            if not factor:
                raise IllPosed("The problem is homogeneous, and so are its conditions: its only answer is 0.")
            if abs(change) < _SCALED:
                break
        return factor

    def sharpened(self, y: Array, jets: Jets) -> bool:
        """Take finer quadrature, if that moves a condition by more than scaling the solution within its tolerance
        would. Both of the jets' columns hold the solution."""
        gaps, slopes = self.gaps(y, jets, 1).T
        if (finer := self.functionals.finer) is None:
            return False
        moved = np.abs(finer(self.expansion.values(y), jets, 1)[:, 0] - gaps)
        self._unresolved = bool((moved > _QUADRATURE * self.share * np.abs(slopes).max()).any())
        if not (self._unresolved and finer.finer):  # the finest rule only checks the one before
            return False
        self.functionals = finer
        return True

    def found(self, y: Array, typical_source: Callable[[], float]) -> tuple[Fit, Callable[[], str | None]]:
        """A rung's fit, whose error is its change since the rung before; and a doubt for when the unknowns agree.

        `typical_source` gives the source in the first equation that would change the solution by its own size.
        """
        change, self.y, self._rungs = np.abs(y - self.y), y, self._rungs + 1
        values, errors = self.expansion.values(y), self.expansion.values(change if self._rungs > 1 else np.nan * y)
        try:
            member = self.inverse.member(values)
        except ProblemError as error:
            raise SolveError(f"With the values that were found: {error}") from None
        is_named = np.repeat(
            [not own.is_implied for own in self.inverse.sought], list(map(len, self.expansion.degrees))
        )

        def doubt() -> str | None:
            if self.inverse.imbalance and abs(y[-1]) > _BALANCED * self.share * typical_source():
                if change[-1] < _SETTLED * abs(y[-1]):
                    raise IllPosed(
                        "The problem is homogeneous, and its only answer is 0, which does not meet the further "
                        "condition. For an eigenvalue, name it under 'find'."
                    )
                return "The equation is met only with a source added."
            if (change > self.share * self.sizes(y, 0))[is_named].any():
                return "What is found still changes."
            return "The conditions' integrals are not resolved." if self._unresolved else None

        spreads = [error.coefficients[None] for error in errors]
        return Fit(self.inverse.sought, values, spreads, member, refines=True), doubt

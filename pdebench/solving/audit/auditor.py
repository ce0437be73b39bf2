"""The audit behind `converged`. Rungs that agree can share a mistake, so their agreement is not enough."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdebench.errors import IllPosed
from pdebench.geometry.box import lengths
from pdebench.geometry.regions import Region
from pdebench.problem.gauge import Fields
from pdebench.problem.kinks import can_be_lifted
from pdebench.problem.model import Constraint, Modes, Problem
from pdebench.problem.pieces import needed_spacing
from pdebench.problem.symbol import modes_about
from pdebench.solving.audit.fronts import front_fault
from pdebench.solving.audit.patches import NODES, Finding, WeakResiduals
from pdebench.solving.audit.pointwise import PointResiduals, stencil_for
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

Witness = Callable[[Problem, Fields, Modes], Solution]
"""Solves the problem by a second discretisation, starting from a candidate, on a grid that holds these modes."""

_SLACK = 1.5  # times the tolerance: `converged` promises 3, and a proof of less would only cost rungs
_STATES = 16  # points at which the operator is frozen


@dataclass(frozen=True)
class Verdict:
    fault: str | None = None  # why the candidate cannot be trusted
    distance: Array | float = 0.0  # of each unknown from a second discretisation, if one was asked


class Auditor:
    """Residuals prove errors that are made where they show. Where the operator can amplify a residual too small to
    show, or nothing else bounds its inverse, a second discretisation must agree."""

    def __init__(self, problem: Problem, probes: Array, witness: Witness | None) -> None:
        self.problem, self.probes, self.witness = problem, probes, witness
        self._testimony: Solution | None = None

    def __call__(self, rung: Rung, values: Array, tolerances: Array, fronts: bool, fixed: bool = False) -> Verdict:
        """`values` are the rung's at the probes. With `fixed`, no other rung has been compared with it."""
        tolerances = _SLACK * tolerances
        findings = self._at_start(rung, tolerances) if fronts else self._findings(rung, values, tolerances)
        if finding := next((finding for finding in findings if finding.excess > 1), None):
            near = ", ".join(
                f"{name} = {x:.4g}" for name, x in zip(self.problem.coordinates, finding.point, strict=True)
            )
            return Verdict(f"The solution does not satisfy '{finding.text}' near {near}.")
        if fault := front_fault(self.problem, rung.evaluate, tolerances):
            return Verdict(fault)
        if fronts or self.witness is None:
            return Verdict()
        modes = self._modes(rung.evaluate)
        if rung.holds and rung.holds(modes.wavenumbers):
            return Verdict()
        unseen = modes.amplifies or self.problem.has_curves
        unchecked = self._is_doubtful_size(rung) if fixed else rung.doubt is None
        if not (unseen or unchecked):
            return Verdict()
        if self._testimony is None:
            self._testimony = self.witness(self.problem, rung.evaluate, modes)
        required = not fixed and (self.problem.has_curves or (rung.doubt is None and (unseen or self._has_narrow_data)))
        return self._against(self._testimony, values, tolerances, bool(required))

    @property
    def _has_narrow_data(self) -> bool:
        """A candidate that carries a long table's kinks inward is too rough for its residuals to prove anything."""
        problem = self.problem
        return bool(problem.features) or not all(can_be_lifted(c.residual, problem) for c in problem.all_conditions)

    def _is_doubtful_size(self, rung: Rung) -> bool:
        """A single steady equation is stable on any grid that sees its data. Of all else, one size tells little."""
        problem = self.problem
        needed = [needed_spacing(problem, d, axis.lo, axis.hi) for d, axis in enumerate(problem.axes)]
        gaps = [np.diff(x).max(initial=0) for x in rung.nodes] if rung.nodes else lengths(problem.axes) / _STATES
        return bool(problem.evolution or len(problem.unknowns) > 1 or (2 * np.array(gaps) > needed).any())

    def screen(self, rung: Rung) -> None:
        """Raises `IllPosed` for a linear problem with no unique solution, before a method spends its time on it."""
        problem = self.problem
        is_suspect = problem.linear and not problem.evolution and (problem.modes.amplifies or problem.gauge)
        if is_suspect and self.witness and not (self._testimony or rung.holds):
            self._testimony = self.witness(problem, rung.evaluate, problem.modes)
            if self._testimony.ill_posed:
                raise IllPosed(self._testimony.message)

    def _findings(self, rung: Rung, values: Array, tolerances: Array) -> Iterator[Finding]:
        if self._weak:
            yield from self._weak.findings(rung.evaluate, tolerances, np.ptp(values, axis=0))
        yield from self._pointwise.findings(rung.evaluate, tolerances)

    def _at_start(self, rung: Rung, tolerances: Array) -> Iterator[Finding]:
        """Beside a front any residual may be large, and data on a face where the flow leaves need not hold."""
        time = self.problem.evolution.time if self.problem.evolution else None
        initial = [condition for condition in self.problem.conditions if time in condition.region.fixed]
        return PointResiduals(self.problem, initial).findings(rung.evaluate, tolerances, mean=True)

    @cached_property
    def _weak(self) -> WeakResiduals | None:
        return WeakResiduals(self.problem) if len(self.problem.axes) in NODES else None

    @cached_property
    def _pointwise(self) -> PointResiduals:
        problem = self.problem
        joins: list[Constraint[Region]] = [*problem.all_conditions, *problem.interfaces, *problem.contacts]
        return PointResiduals(problem, [*joins, *problem.equations * (not self._weak)])

    def _modes(self, fields: Fields) -> Modes:
        problem = self.problem
        if problem.linear:
            return problem.modes
        points = problem.interior.sample(_STATES, seed=3).points
        slopes = [partial(e.expanded, v) for e in problem.equations for v in fields_in(e.expanded)]
        if not (stencils := [stencil_for(problem, v, points) for v in fields_in(*slopes)]):
            return modes_about(problem, points, {})
        parts = [stencil.points for stencil in stencils]
        values = np.split(fields(np.concatenate(parts)), np.cumsum(list(map(len, parts))))
        exact = np.zeros(len(problem.unknowns))
        return modes_about(
            problem, points, {s.variable: s(u, exact)[0] for s, u in zip(stencils, values, strict=False)}
        )

    def _against(self, testimony: Solution, values: Array, tolerances: Array, required: bool) -> Verdict:
        if testimony.ill_posed:
            raise IllPosed(testimony.message)
        if not testimony.estimates or testimony.norm != "max":
            return Verdict("No second discretisation could confirm the solution." if required else None)
        distance = np.abs(testimony.evaluate(self.probes) - values).max(axis=0)
        own = 2 * np.array(list(testimony.estimates.values()))
        if (distance > tolerances + own).any():
            return Verdict(f"A second discretisation gives a solution that is {distance.max():.1e} away.")
        if required and (own > 2 * tolerances).any():
            return Verdict("No second discretisation was accurate enough to confirm the solution.")
        return Verdict(None, np.maximum(distance - own, 0))

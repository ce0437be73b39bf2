"""Solving on a mesh over all axes at once."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from pdebench.errors import SINGULAR, IllPosed, SolveError, Stagnation, Unsupported
from pdebench.fdm.conditioning import Solved
from pdebench.fdm.discretisation import Condensing, Cut, Discretisation, points_of
from pdebench.fdm.solvers.continuation import continued, lifted
from pdebench.fdm.solvers.linear import Krylov, Setting, Singular
from pdebench.fdm.solvers.relaxation import RELAXATIONS, Sweeps, textbook_reduction
from pdebench.fdm.solvers.roots import Root, find_root
from pdebench.fdm.stage import Stage
from pdebench.problem.governing import governing
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers
from pdebench.problem.trial import starting_guess
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

_ITERATION_SHARE = 2e-4  # of the predicted discretisation error, for the iteration's: five times below 0.1%
_NEWTON_SHARE = 0.03  # of the tolerance, for the same on patches
_PILOT_NODES = 1100  # a larger mesh is preceded by two of at most this size, which cost next to nothing
_ASYMPTOTIC = 0.05  # of the solution: pilots that differ by more do not predict an error
_NEGLIGIBLE = 1 / 30  # of the tolerance: a piece with a smaller tail is left as it is
_RESOLVED = 1 / 3  # of the tolerance: with a larger tail anywhere, agreement at the probes is not trusted
_ROUND_OFF = 2e-15  # of the solution, for tails
_CONFIRMATION, _MOST_CONFIRMATIONS = 1.15, 3  # the growth of a mesh that is already resolved, and how often
_BYTES = {"transform": 64, "matrix": 400, "line": 800}  # for each value, as measured with each kind of solver

# A response is the change that a forcing of the solution's own size causes: 1 or less for a Laplacian.
_SINGULAR = 1e8  # past this, the round-off of a spectral matrix decides the solution
_SUSPECT = 1e4  # past this, a solution that triples on each mesh is a resonance
_UNSETTLED = 2  # the growth of the response from mesh to mesh that withholds trust
_SETTLED = 1e-3  # an imbalance that changes less from mesh to mesh is the problem's own
_UNBALANCED = 100  # tolerances of source that a floating unknown may need added, as quadrature is inexact
_UNBOUNDED = 10  # times its size on an earlier mesh
_PEAKED = 0.1  # of its size: a pressure with such a tail has its largest values in one unresolved patch


class Steady:
    def __init__(self, problem: Problem, solver: str, goal: Goal, omega: float | None = None) -> None:
        self.problem, self.solver, self.goal, self.omega = problem, solver, goal, omega
        self._is_textbook = solver in RELAXATIONS and not goal.refines  # its sweeps are counted, so no pilot helps it
        self.governing = governing(problem)
        self.history: list[Solved] = []  # the last three
        self._confirmations = 0
        self._iterated = 0.0  # the seconds of the latest stage, if by GMRES, whose work is in proportion to the nodes
        self._least_sizes = np.full(len(self.governing), np.inf)  # on any mesh so far
        self._spurious: list[str] = []  # multipliers for which the mesh has no room

    def bytes_needed(self, mesh: Discretisation) -> float:
        kind = "transform" if self.solver in ("auto", "transform") and self.problem.linear else "matrix"
        return float(mesh.nodes * len(self.governing) * _BYTES[kind if mesh.dimension > 1 else "line"])

    def prepare(self, mesh: Discretisation) -> None:
        """Before a single large mesh, solve on two small ones: they give a start, and the size of its error."""
        if mesh.order is None or mesh.nodes < _PILOT_NODES or self._is_textbook:
            return
        if self.problem.linear and self._has_exact_solver(mesh):
            return
        small = min(0.5, (_PILOT_NODES / mesh.nodes) ** (1 / mesh.dimension))
        try:
            for factor in (small / 2, small):
                self._solve(mesh.scaled(factor), "auto")
        except SolveError:
            self.history = []

    def _has_exact_solver(self, mesh: Discretisation) -> bool:
        terms = (term for block in mesh.scaled(0).system(self.governing, None).blocks for term in block.terms)
        constant = not any(slope.axes for term in terms for slope in term.formula.slopes.roots)
        return self.solver == "direct" or (self.solver in ("auto", "transform") and constant and mesh.order == 2)

    def stage(self, mesh: Discretisation) -> Stage:
        started = self.goal.elapsed()
        root = self._solve(mesh, self.solver)
        latest = self.history[-1]
        sweeps = replace(latest.setting.sweeps)  # a copy, since the checks below may sweep on
        is_unchecked = not self.goal.refines and len(root.values) > 1  # no other rung would show spurious modes
        if self._blows_up() or ((is_unchecked or self.problem.modes.amplifies) and latest.response > _SINGULAR):
            raise self._singular()
        name = root.solver.name if self.problem.linear else f"Newton, {root.solver.name}"
        steps = None if self.problem.linear and root.solver.exact else root.steps
        stage = self._stage(name, steps)
        self._iterated = self.goal.elapsed() - started if isinstance(root.solver, Krylov) else 0.0
        return replace(stage, solved=root.solved, omega=sweeps.omega, residuals=sweeps.residuals)

    def _stage(self, solver: str, steps: int | None) -> Stage:
        """Of the latest root."""
        *earlier, latest = self.history
        mesh = latest.mesh
        tails = np.array([mesh.tail(values[None]) for values in latest.values])
        doubt = partial(self._doubt, latest, earlier[-1] if earlier else None, tails)
        fields, floor = mesh.interpolant(latest.values), tails * _RESOLVED
        return Stage(mesh, fields, solver, steps, floor=floor, doubt=doubt, end=self._unbounded(tails))

    def _unbounded(self, tails: Array) -> str | None:
        """Once all else is resolved: a multiplier that grows with the grading and is never resolved itself."""
        latest = self.history[-1]
        if not latest.multipliers:
            return None
        self._least_sizes = np.minimum(self._least_sizes, latest.sizes)
        grows = (latest.sizes > _UNBOUNDED * self._least_sizes) & (tails > _PEAKED * latest.sizes)
        names = [self.problem.unknowns[m] for m in latest.multipliers if grows[m]]
        if not names or np.delete(tails > _RESOLVED * self.goal.tolerances(latest.judged), latest.multipliers).any():
            return None
        return f"{names[0]} has no bound at a sharp corner, so no maximum error can be met. The others are resolved."

    def _blows_up(self) -> bool:
        """Whether the solution's size follows the mesh, as that of a singular problem does."""
        *earlier, latest = self.history
        triples = len(earlier) > 1 and latest.size > 3 * earlier[1].size > 9 * earlier[0].size
        if triples and latest.response > max(_SUSPECT, 3 * earlier[1].response):
            return True
        leaps = bool(earlier) and not 0.1 < latest.size / (earlier[-1].size or np.nan) < 10
        return leaps and latest.response > _SINGULAR

    def _singular(self) -> SolveError:
        if self._spurious:
            return Unsupported(
                f"{self._spurious[0]} acts as a pressure does, and has spurious modes on a tensor grid. In the plane, "
                "leave out 'order', 'points' and 'solver'; else use 'ann'."
            )
        return IllPosed(SINGULAR)

    def _doubt(self, latest: Solved, before: Solved | None, tails: Array) -> str | None:
        tolerances = self.goal.tolerances(latest.judged)
        if (tails > np.maximum(_RESOLVED * tolerances, _ROUND_OFF * latest.sizes)).any():
            return "The grid does not resolve the solution everywhere."  # a front can lie between the probes
        if (
            before
            and isinstance(latest.mesh, Condensing)
            and latest.mesh.degree == cast(Condensing, before.mesh).degree
        ):
            return "Some patches are the same as on the rung before."
        if latest.response > _SINGULAR:
            raise self._singular()
        if before and latest.response > _UNSETTLED * before.response:
            return "The operator looks singular: its inverse grows as the grid is refined."
        if self.problem.gauge and (latest.imbalances() > _UNBALANCED * tolerances).any():
            if before and np.allclose(before.imbalances(), latest.imbalances(), rtol=_SETTLED, atol=0):
                raise IllPosed("The source and the fluxes through the boundary do not balance: there is no solution.")
            return "The source and the fluxes through the boundary do not balance on the grid."
        return None

    def next_mesh(self) -> Discretisation | None:
        latest = self.history[-1]
        if self._iterated and isinstance(latest.mesh, Cut):
            return latest.mesh.finer_in_limits(self._iterated)
        negligible = np.maximum(_NEGLIGIBLE * self.goal.tolerances(latest.judged), _ROUND_OFF * latest.sizes)
        finer = latest.mesh.finer((latest.values.T / np.maximum(negligible, np.finfo(float).tiny)).T)
        if finer.nodes > latest.mesh.nodes:
            return finer
        self._confirmations += 1
        return latest.mesh.scaled(_CONFIRMATION) if self._confirmations <= _MOST_CONFIRMATIONS else None

    def _accuracy(self, mesh: Discretisation) -> float:
        """By Richardson's rule from the two meshes before; 0, which asks for round-off, where they tell nothing."""
        if self.history and isinstance(mesh, Condensing):  # each step is a factorisation
            before = self.history[-1]
            shares = self.goal.tolerances(before.judged) / np.maximum(before.sizes, np.finfo(float).tiny)
            tightest = min(
                np.delete(shares * before.sizes, before.multipliers).min(),
                shares.min() * np.delete(before.sizes, mesh.multipliers).max(),
            )
            return _NEWTON_SHARE * float(tightest)
        if mesh.order is None or len(self.history) < 2:
            return 0.0
        coarse, fine = self.history[-2:]
        gaps = self.problem.gauge.centre(fine.mesh.transferred(fine.values, coarse.mesh) - coarse.values)
        differences = np.abs(gaps).reshape(len(gaps), -1).max(axis=1)
        if differences.max() > _ASYMPTOTIC * fine.size and not (isinstance(mesh, Cut) and self.goal.refines):
            return 0.0  # on a cut grid that would be half the work of a rung that is far from its goal
        h, h_fine, h_coarse = ((m.spacing or 1) ** mesh.order for m in (mesh, fine.mesh, coarse.mesh))
        difference = min(differences.min(), _ASYMPTOTIC * fine.size)
        return float(_ITERATION_SHARE * difference * h / max(h_coarse - h_fine, h_fine))

    def _starts(self, setting: Setting) -> Iterator[Array | None]:
        """Where Newton's method begins, in the order in which they are tried."""
        mesh, before = setting.mesh, self.history[-1] if self.history else None
        if self.problem.linear:  # only an iteration on stencils gains from a start
            yield before.mesh.transferred(before.values, mesh) if before and mesh.order else None
            return
        if before:
            yield before.mesh.transferred(before.values, mesh)
        if self.goal.start:
            yield self.goal.start(points_of(mesh)).T.reshape(-1, *mesh.all_nodes().shape)
        if isinstance(mesh, Condensing | Cut):  # no formula lifts the data on a shape
            if self.problem.guess:
                yield np.nan_to_num(mesh.tabulate(self.problem.guess), posinf=0, neginf=0)
            for simpler in (continued,) if mesh.multipliers else (lifted, continued):
                with suppress(SolveError):
                    yield simpler(self.problem, self.governing, setting)
        guess = np.nan_to_num(mesh.tabulate(starting_guess(self.problem)), posinf=0, neginf=0)
        yield guess
        yield guess + 1  # off a degenerate 0, at which a coefficient such as u itself vanishes

    def _solve(self, mesh: Discretisation, solver: str) -> Root:
        problem, failures = self.problem, []
        sweeps = Sweeps(self.omega, textbook_reduction(mesh) if self._is_textbook else 0.0)
        setting = Setting(mesh, problem.gauge, self.goal, sweeps)
        self._spurious = [] if isinstance(mesh, Condensing) else [problem.unknowns[m] for m in multipliers(problem)]
        if self._spurious and mesh.order and _has_pressure(problem):  # central stencils never see it chequered
            raise self._singular()
        for solved in self.history[:-1] if mesh.nodes < _PILOT_NODES else self.history:
            solved.release()
        for start in self._starts(setting):
            system = mesh.system(self.governing, start)
            try:
                root = find_root(system, problem.linear, start, self._accuracy(mesh), solver, setting)
            except (Unsupported, Stagnation):
                raise
            except SolveError as error:
                failures.append(error)
                continue
            self.history = [*self.history[-2:], Solved(problem, system, root.values, setting, root.solver)]
            return root
        raise self._singular() if isinstance(failures[0], Singular) and self._spurious else failures[0]


def _has_pressure(problem: Problem) -> bool:
    """Whether an equation of first order along several axes binds the other unknowns, without any multiplier."""
    bound = multipliers(problem)
    rows = [fields_in(equation.expanded) for equation in problem.equations]
    free = [row for row in rows if all(v.order < 2 and v.unknown not in bound for v in row)]
    return any(len({v.alpha for v in row if v.order}) > 1 for row in free)

"""A reduced basis for a steady linear family: on each mesh, members are added where the error is largest."""

from collections.abc import Generator
from itertools import count

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.discretisation import Discretisation, points_of
from pdebench.fdm.families.joining import Together
from pdebench.fdm.families.space import Space
from pdebench.fdm.grids.meshes import Mesh
from pdebench.problem.affine import Affine
from pdebench.problem.corners import judged
from pdebench.problem.model import Problem
from pdebench.problem.posing import Posing
from pdebench.solving.families.reduced import Reduced
from pdebench.solving.goal import Goal
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

_CANDIDATES, _CORNERS = 100, 64  # values among which the next member is picked; they are new each time
_CONFIRMATIONS = 2  # members in a row that the basis must predict well enough
_WITHIN = 1 / 10  # of the tolerance, or of the mesh's own error if that is larger
_NEGLIGIBLE, _RESOLVED = 1 / 30, 1 / 3  # of the tolerance, for the highest modes: as for a single problem
_FAINT = 1e-3  # a small member is held to its own range, down to this share of the family's
_ROUND_OFF = 1e-12  # of the largest value: what a solve and a projection leave
_MOST_MEMBERS = 300  # the cost of a query grows with their cube
_STILL = 1.15  # the growth of a mesh that already resolves every member
_MOST_STILL = 3


class NotAffine(Exception):
    """The discrete equations are no sum of a few, though the problem's are."""


class Projection:
    def __init__(self, posing: Posing, affine: Affine, goal: Goal) -> None:
        self.posing, self.family, self.affine, self.goal = posing, posing.family, affine, goal
        self.anchors = [posing(values) for values in affine.values]
        self.members = [(self.family.typical, posing.typical)]
        self._seeds = count(100)
        self._extremes = np.empty((0, len(posing.typical.unknowns)))

    def rungs(self, mesh: Discretisation) -> Generator[Rung, None, str]:
        (values,), still = self.family.scale.judged(1, seed=8, corners=0), 0
        stranger = self.posing(values)
        while still <= _MOST_STILL:
            space = Space(mesh, self.affine, self.anchors, self.members[0][1], self.goal)
            if not space.is_exact(stranger, values):
                raise NotAffine
            basis = _Basis(self, space)
            yield basis.grown()
            if len(self.members) >= _MOST_MEMBERS:
                return f"A basis of {_MOST_MEMBERS} members is not enough. Narrow the ranges, or raise 'tol'."
            finer = mesh.finer(np.concatenate(basis.shares) / _NEGLIGIBLE)
            mesh, still = (finer, still) if finer.nodes > mesh.nodes else (mesh.scaled(_STILL), still + 1)
        return "Finer grids no longer change the solution."

    def candidates(self) -> Array:
        return self.family.judged(_CANDIDATES, next(self._seeds), _CORNERS)

    def tolerances(self, values: Array) -> Array:
        """For a member with these values of its unknowns, by which the family's range may grow."""
        extremes = np.vstack([self._extremes, values.min(axis=1), values.max(axis=1)])
        self._extremes = np.array([extremes.min(axis=0), extremes.max(axis=0)])
        whole = self.goal.tolerances(self._extremes.T)
        least = np.maximum(_ROUND_OFF * np.abs(values).max(axis=1), np.finfo(float).tiny ** 0.25)
        return np.asarray(np.maximum(np.clip(self.goal.tolerances(values), _FAINT * whole, whole), least))


class _Basis:
    """The members on one mesh."""

    def __init__(self, projection: Projection, space: Space) -> None:
        self.projection, self.space, self.mesh = projection, space, space.mesh
        self.judged = judged(projection.members[0][1], points_of(self.mesh))
        self.shares: list[Array] = []  # each member's values, in its tolerances
        self.tails = np.zeros(space.shape[0])  # the largest highest modes of each unknown
        self.coarseness = 0.0  # the same in tolerances
        self.solver = ""

    def grown(self) -> Rung:
        projection, space = self.projection, self.space
        solutions = [self._solved(*member)[0] for member in projection.members]
        sizes = np.max([np.abs(self._flat(u)).max(axis=1) for u in solutions], axis=0)
        space.units = np.maximum(sizes, projection.goal.driven(0 * sizes, sizes)) if len(sizes) > 1 else sizes
        space.units = np.where(space.units > 0, space.units, 1)
        for u in solutions:
            space.add(u)
        if not len(space.vectors):  # a typical member is 0, and so all are
            raise NotAffine
        errors: list[Array] = []
        while len(errors) < _CONFIRMATIONS and len(projection.members) < _MOST_MEMBERS:
            error, is_small = self._add_worst()
            errors = [*errors, error] if is_small else []
        members, name = len(space.vectors), "spectral" if isinstance(self.mesh, Mesh) else "spectral patches"
        return Rung(
            Reduced(len(projection.family.axes), space.weights(), Together(self.mesh, self._gauged()), members),
            size=space.vectors.size,
            scheme=f"{name}, {self.solver}, reduced basis",
            shape=f"{self.mesh.shape}, {members} members",
            floor=np.max([_RESOLVED * self.tails, *(errors or [error])], axis=0),
        )

    def _gauged(self) -> Array:
        """The vectors, with zero mean where a constant is free. So then has each solution, for the ladder to shift."""
        vectors, member = self.space.vectors.copy(), self.projection.members[0][1]
        for m in member.gauge.floating:
            points, weights = member.interior.quadrature()
            vectors[:, m] = (vectors[:, m].T - weights @ self.mesh.interpolant(vectors[:, m].copy())(points)).T
        return vectors

    def _flat(self, values: Array) -> Array:
        return values.reshape(len(values), -1)[:, self.judged]

    def _solved(self, values: Array, member: Problem) -> tuple[Array, Array]:
        """The member's solution, and its tolerances."""
        self.projection.goal.report(f"{self.mesh.shape} nodes, {len(self.shares) + 1} members")
        try:
            root = self.space.solve(member)
        except SolveError as error:
            raise SolveError(f"With {self.projection.family.in_words(values)}: {error}") from None
        u, self.solver = root.values, root.solver.name
        tolerances = self.projection.tolerances(self._flat(u))
        tails = np.array([self.mesh.tail(own[None]) for own in u])
        self.shares.append((u.T / tolerances).T)
        self.tails, self.coarseness = np.maximum(self.tails, tails), max(self.coarseness, (tails / tolerances).max())
        return u, tolerances

    def _add_worst(self) -> tuple[Array, bool]:
        """Solve where the basis does worst. Returns its error there, and whether that was small enough."""
        projection, candidates = self.projection, self.projection.candidates()
        weights, doubts = self.space.weights().solved(candidates)
        sizes = np.linalg.norm(weights, axis=1)
        worst = np.nan_to_num(doubts / np.maximum(sizes, _FAINT * sizes.max())).argmax()
        member = candidates[worst], projection.posing(candidates[worst])
        u, tolerances = self._solved(*member)
        error = np.abs(self._flat(u - np.tensordot(weights[worst], self.space.vectors, 1))).max(axis=1)
        is_small = bool((error <= _WITHIN * max(1, self.coarseness) * tolerances).all())
        if not is_small:
            projection.members.append(member)
            self.space.add(u)
        return error, is_small

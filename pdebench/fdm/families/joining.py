"""Members on one shared spectral mesh. A query then sums their values, and interpolates once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdebench.fdm.discretisation import Discretisation, points_of
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.solving.families.members import Member
from pdebench.solving.families.reduced import matches
from pdebench.symbolic.program import Array

FirstMesh = Callable[[Problem], Discretisation | None]

_MOST_NODES = 40_000  # the members' values on a larger mesh would cost more than solving them did
_MOST_REFINEMENTS = 12
_TAIL = 1 / 3  # of the error allowed, for the highest modes


@dataclass(frozen=True, eq=False)
class Together:
    mesh: Discretisation
    values: Array  # of shape (members, unknowns, *nodes)

    @cached_property
    def functions(self) -> tuple[Fields, ...]:
        return (self.mesh.interpolant(self.values.reshape(-1, *self.values.shape[2:])),)

    def combined(self, weights: Array, points: Array) -> Array:
        return self.mesh.interpolant(np.tensordot(weights, self.values, 1))(points)


def on_nodes(mesh: Discretisation, fields: Fields) -> Array:
    return fields(points_of(mesh)).T.reshape(-1, *mesh.all_nodes().shape)


def resolving(
    mesh: Discretisation, tabulate: Callable[[Discretisation], Array], allowed: Array
) -> tuple[Discretisation, Array] | None:
    """The mesh, refined until no function's highest modes are above what is `allowed` it, and their values there."""
    for _ in range(_MOST_REFINEMENTS):
        if mesh.nodes > _MOST_NODES:
            break
        values = tabulate(mesh)
        shares = (values.T / allowed).T
        if mesh.tail(shares) <= 1:
            return mesh, values
        mesh = mesh.finer(shares)
    return None


class Joining:
    """It keeps its mesh from rung to rung. Once that has grown too large, members stay apart."""

    def __init__(self, mesh: Discretisation) -> None:
        self.mesh: Discretisation | None = mesh
        self._tables: dict[tuple[Discretisation, Member], Array] = {}

    def __call__(self, members: Sequence[Member], probes: Array, allowed: Array) -> Together | None:
        found = self.mesh and resolving(self.mesh, lambda mesh: self._table(mesh, members), _TAIL * allowed.ravel())
        if not found:
            self.mesh, self._tables = None, {}
            return None
        self.mesh, values = found
        together = Together(self.mesh, values.reshape(len(members), -1, *values.shape[1:]))
        return together if matches(together, members, probes, allowed) else None

    def _table(self, mesh: Discretisation, members: Sequence[Member]) -> Array:
        known = {key: values for key, values in self._tables.items() if key[0] is mesh}
        self._tables = known | {(mesh, m): on_nodes(mesh, m.rung.evaluate) for m in members if (mesh, m) not in known}
        return np.concatenate([self._tables[mesh, member] for member in members])

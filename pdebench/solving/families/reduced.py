"""A family's solution as u(x, μ) = Σ_k c_k(μ) u_k(x): a few of its members, with piecewise polynomial weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np
from scipy import linalg

from pdebench.forms.combining import Composed, Formulas, pieces_along
from pdebench.forms.families import CHUNK, SparsePolynomial, WeightedSum
from pdebench.forms.form import Form, Integers, in_blocks
from pdebench.numerics import leja
from pdebench.problem.family import Scale
from pdebench.problem.gauge import Fields
from pdebench.solving.families.members import Member
from pdebench.symbolic.expression import const, coord, mul, step, where
from pdebench.symbolic.program import Array


class Basis(Protocol):
    """Members u_k, at points of their own coordinates."""

    @property
    def functions(self) -> tuple[Fields, ...]:
        """Their columns are all the unknowns of each member in turn."""

    def combined(self, weights: Array, points: Array) -> Array:
        """Σ_k weights[k] u_k."""


def each(basis: Basis, count: int, points: Array) -> Array:
    """Its `count` members, of shape (points, members, unknowns)."""
    return np.hstack([function(points) for function in basis.functions]).reshape(len(points), count, -1)


def matches(basis: Basis, members: Sequence[Member], probes: Array, allowed: Array) -> bool:
    """Whether it gives these members at the probes, to within what is allowed each of them in each unknown."""
    gaps = np.abs(each(basis, len(members), probes).swapaxes(0, 1) - [member.snapshot for member in members])
    return bool((gaps.max(axis=1) <= allowed).all())


@dataclass(frozen=True, eq=False)
class Apart:
    """Each member as it was solved. Their values at the last points are kept, as queries often share those."""

    functions: tuple[Fields, ...]
    _last: list[Array] = field(default_factory=list, init=False, repr=False)

    def combined(self, weights: Array, points: Array) -> Array:
        return np.asarray(in_blocks(partial(self._at, weights), points, CHUNK // len(weights)))

    def _at(self, weights: Array, points: Array) -> Array:
        last = self._last[:]
        if not (last and np.array_equal(last[0], points)):
            last = self._last[:] = [points.copy(), each(self, len(weights), points)]
        return weights @ last[1]


def polynomials(pieces: Sequence[tuple[Scale, Integers, Array]], whole: Scale) -> Form:
    """The weights c_k, from each piece's box, degrees and surpluses. A value belongs to the first box that holds it."""
    forms, key = [], const(len(pieces) - 1)
    for number, (scale, degrees, surpluses) in reversed(list(enumerate(pieces))):
        forms.append(Composed(SparsePolynomial(*leja.sequence(), degrees, surpluses), Formulas(scale.formulas())))
        above = (step(coord(d) - float(x), closed=True) for d, x in enumerate(scale.lo) if x > whole.lo[d])
        below = (step(float(x) - coord(d), closed=True) for d, x in enumerate(scale.hi) if x < whole.hi[d])
        key = where(mul(*above, *below), const(number), key)
    return pieces_along(key, range(1, len(pieces)), forms[::-1])


@dataclass(frozen=True, eq=False)
class Reduced:
    parameters: int
    weights: Fields  # of the parameters alone, with a column for each member
    basis: Basis
    count: int  # of members

    def __call__(self, points: Array) -> Array:
        own, values = points[:, : -self.parameters], points[:, -self.parameters :]
        if (values == values[0]).all():
            return self.basis.combined(self.weights(values[:1])[0], own)
        most = CHUNK // self.count
        return np.concatenate([self._mixed(own[k : k + most], values[k : k + most]) for k in range(0, len(own), most)])

    def _mixed(self, own: Array, values: Array) -> Array:
        """Each position and each value is worked on once, however often it is repeated."""
        (own, by_position), (values, by_value) = distinct_rows(own), distinct_rows(values)
        return np.asarray((self.weights(values)[by_value, None] @ each(self.basis, self.count, own)[by_position])[:, 0])

    def form(self) -> Form:
        return WeightedSum(self.parameters, self.weights, self.basis.functions).form()


def distinct_rows(rows: Array) -> tuple[Array, Integers]:
    """And each row's number among them. This is several times faster than `np.unique` along an axis."""
    order = np.lexsort(rows.T)
    is_new = np.append(True, (np.diff(rows[order], axis=0) != 0).any(axis=1))
    numbers = np.empty(len(rows), int)
    numbers[order] = np.cumsum(is_new) - 1
    return rows[order[is_new]], numbers


def skeleton(snapshots: Array, error: float) -> Integers:
    """The fewest rows whose combinations give all others to a root mean square `error`, by pivoted QR."""
    r, order = linalg.qr(snapshots.T, mode="r", pivoting=True, check_finite=False)
    return np.asarray(order[: max(1, int((np.abs(r.diagonal()) > error * np.sqrt(snapshots.shape[1])).sum()))])


def in_terms_of(rows: Array, vectors: Array) -> Array:
    """The weights of the rows that give each of the vectors best."""
    q, r = linalg.qr(rows.T, mode="economic", check_finite=False)
    if not r.diagonal().all():  # the solution is 0
        return np.zeros((len(vectors), len(rows)))
    return np.asarray(linalg.solve_triangular(r, (vectors @ q).T, check_finite=False).T)

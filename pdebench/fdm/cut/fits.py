"""Local polynomials, fitted to the nodes round an anchor by weighted least squares.

With the monomials V at those nodes and the weights W, the coefficients are c = (Vᵀ W V)⁻¹ Vᵀ W u. Nodes are gathered
along the grid's graph, so that none lies beyond a slit or an interface.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product
from math import comb, gamma

import numpy as np
from scipy import sparse

from pdebench.fdm.cut.nodes import CutNodes
from pdebench.geometry.regions import Flags
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

BROAD = 1.5
"""The breadth of a second fit, which stands in for the first or checks it."""

_DEPTH = 0.5  # cells beyond the degree: the radius of the half ball whose count of inner nodes is taken
_OVERSAMPLING = 4  # inner nodes for each monomial, past three dimensions: twice as many were no more accurate
_ON_SURFACES = 0.5  # nodes taken from the surfaces, for each inner one
_SPARE = 1.3  # the graph's neighbourhoods are diamonds, so this many times the nodes are gathered to choose from
_MOST_HOPS = 60  # along a cusp, to where it holds nodes
_CORE = 1.0  # cells within which weights stop growing
_DAMPING = 1e-5  # for each degree below the first that is left out: the price of a coefficient that no node fixes
_RIDGE = 1e-12  # of the diagonal of Vᵀ W V, which keeps it definite in spite of round-off
_CHUNK = 2**19  # entries of V that are held at once
_GATHERED = 2**18  # nodes for all the anchors of a batch. Each hop also costs a pass over the whole grid, so many.


@cache
def exponents(dimension: int, degree: int) -> list[tuple[int, ...]]:
    return sorted((alpha for alpha in product(range(degree + 1), repeat=dimension) if sum(alpha) <= degree), key=sum)


def monomials(offsets: Array, degree: int) -> Array:
    """From shape (..., axes) to (monomials, ...). Each is an earlier one times a coordinate."""
    alphas, along = exponents(offsets.shape[-1], degree), np.ascontiguousarray(np.moveaxis(offsets, -1, 0))
    table = np.empty((len(alphas), *offsets.shape[:-1]))
    table[0] = 1
    for i, alpha in enumerate(alphas[1:], 1):
        k = alpha.index(max(alpha))
        np.multiply(table[alphas.index((*alpha[:k], alpha[k] - 1, *alpha[k + 1 :]))], along[k], out=table[i])
    return table


class Fit:
    """`members` has shape (anchors, nodes); their `shares` of weight are 0 where too few were found."""

    def __init__(
        self, nodes: CutNodes, anchors: Indices, members: Indices, shares: Array, degree: int, core: float
    ) -> None:
        self.members, offsets = members, _offsets(nodes, anchors, members)
        squares = np.einsum("anj,anj->an", offsets, offsets)
        is_inner = (shares > 0) & (members < nodes.inner)
        # In a gap, the core reaches to the first inner node: else only the walls would count.
        cores = np.maximum(core**2, np.where(is_inner, squares, _MOST_HOPS**2).min(axis=1, keepdims=True))
        # The error of a Taylor polynomial grows with the power degree + 1 of the distance.
        self.weights = shares * (1 + squares / cores) ** -(degree + 1.0)
        self.distances = np.where(shares > 0, np.sqrt(squares), np.inf)
        self._table = monomials(offsets, degree).transpose(1, 0, 2)
        self._weighted = self._table * self.weights[:, None]
        degrees = np.array(exponents(offsets.shape[2], degree)).sum(axis=1)
        gram = self._weighted @ self._table.mT
        diagonal = np.einsum("aii->ai", gram)
        diagonal += _DAMPING ** (degree + 2.0 - degrees) + _RIDGE * diagonal
        self._root = np.linalg.inv(np.linalg.cholesky(gram))  # its leading blocks serve the lower degrees
        # Degree by degree, so that what the nodes leave open is an error in the highest terms alone; then once more.
        self._passes = [*np.searchsorted(degrees, range(degree + 1), side="right"), len(degrees)]

    def coefficients(self, values: Array) -> Array:
        """From shape (anchors, nodes, unknowns) to (anchors, monomials, unknowns)."""
        found = np.zeros((*self._table.shape[:2], values.shape[2]))
        for n in self._passes:
            root = self._root[:, :n, :n]
            step = root.mT @ (root @ (self._weighted[:, :n] @ values))
            found[:, :n] += step
            values = values - self._table[:, :n].mT @ step
        return found

    def misfits(self, values: Array) -> Array:
        return np.asarray(values - self._table.mT @ self.coefficients(values))

    def stencil(self, functional: Array) -> Array:
        """The weights on the values of a functional of the polynomial, given for each anchor and monomial."""
        weights = np.zeros((len(functional), 1, self._table.shape[2]))
        for n in reversed(self._passes):
            root, defect = self._root[:, :n, :n], functional[:, None, :n] - weights @ self._table[:, :n].mT
            weights += defect @ root.mT @ root @ self._weighted[:, :n]
        return weights[:, 0]


def inner_count(dimension: int, degree: int, breadth: float = 1) -> int:
    """The inner nodes that a fit takes: those of a half ball, which past three dimensions holds far too many."""
    count = int((np.sqrt(np.pi) * breadth * (degree + _DEPTH)) ** dimension / gamma(dimension / 2 + 1) / 2) + 1
    return count if dimension <= 3 else int(_OVERSAMPLING * breadth**2 * comb(dimension + degree, degree))


def fits(
    nodes: CutNodes, anchors: Indices, degree: int, is_usable: Flags, pull: float, breadth: float = 1
) -> Iterator[tuple[slice, Fit]]:
    """In chunks. Of the nodes on surfaces, a fit takes only the usable ones. `pull` scales its anchor's weight.

    With more `breadth` it takes more nodes and weighs them more evenly: it is less accurate, and less sensitive.
    """
    dimension = nodes.cells.shape[1]
    count = inner_count(dimension, degree, breadth)
    size = max(1, _CHUNK // (count * len(exponents(dimension, degree))))
    batch = max(size, _GATHERED // count)
    for first in range(0, len(anchors), batch):
        own = anchors[first : first + batch]
        near = _gathered(nodes, own, int(_SPARE * count))
        for rows in (slice(start, start + size) for start in range(0, len(own), size)):
            members, shares = _nearest(nodes, own[rows], near[rows], count, is_usable, pull)
            chunk = slice(first + rows.start, first + rows.start + len(members))
            yield chunk, Fit(nodes, own[rows], members, shares, degree, _CORE * breadth**4)


def _nearest(
    nodes: CutNodes, anchors: Indices, near: Indices, count: int, is_usable: Flags, pull: float
) -> tuple[Indices, Array]:
    """Each anchor, its `count` nearest inner nodes and some on surfaces; with their shares of weight."""
    offsets = _offsets(nodes, anchors, near)
    squares = np.einsum("anj,anj->an", offsets, offsets)
    is_other, is_inner = near != anchors[:, None], near < nodes.inner
    members, shares = [anchors[:, None]], [pull * (anchors[:, None] < nodes.count)]
    for is_kind, most in ((is_inner, count), (~is_inner & is_usable[near], int(_ON_SURFACES * count))):
        is_kind = is_kind & is_other
        nearest = np.argsort(np.where(is_kind, squares, np.inf), axis=1)[:, : min(most, is_kind.sum(axis=1).max())]
        members.append(np.take_along_axis(near, nearest, 1))
        shares.append(np.take_along_axis(is_kind, nearest, 1))
    return np.minimum(np.hstack(members), nodes.count - 1), np.hstack(shares)


def _offsets(nodes: CutNodes, anchors: Indices, members: Indices) -> Array:
    return np.asarray(nodes.cells.take(members, axis=0) - nodes.cells[anchors, None])


def _gathered(nodes: CutNodes, anchors: Indices, wanted: int) -> Indices:
    """The nodes within as many hops of each anchor as hold `wanted` inner ones, padded with the anchor."""
    rows, found = np.arange(len(anchors)), []
    reach = nodes.graph[anchors]
    for hop in range(_MOST_HOPS + 1):
        inner = np.add.reduceat(reach.indices < nodes.inner, reach.indptr[:-1], dtype=int)
        is_done = (inner >= wanted) | (hop == _MOST_HOPS)
        if is_done.any():
            found.append((rows[is_done], reach[is_done]))
            rows, reach = rows[~is_done], reach[~is_done]
        if not len(rows):
            break
        reach = reach @ nodes.graph
    reach = sparse.vstack([part for _, part in found], format="csr")
    rows, sizes = np.concatenate([own for own, _ in found]), np.diff(reach.indptr)
    near = np.repeat(anchors[:, None], sizes.max(), axis=1)
    near[rows.repeat(sizes), np.arange(reach.nnz) - reach.indptr[:-1].repeat(sizes)] = reach.indices
    return near

"""Derivatives where no line serves: D u = D P + S (u - P), with a local fit P of u and a short difference S.

The fit gives the order, as u - P is small. Alone it would be blind to a zigzag, or answer one with the wrong sign, and
so let it grow. S gives the sign that diffusion has.
"""

from collections.abc import Iterator
from math import factorial, prod

import numpy as np
from scipy.spatial import KDTree

from pdebench.fdm.cut.crossings import NONE
from pdebench.fdm.cut.fits import BROAD, exponents, fits, inner_count, monomials
from pdebench.fdm.cut.nodes import CutNodes
from pdebench.geometry.regions import Flags
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

Entries = tuple[Indices, Indices, Array]
"""Rows, with the columns and weights of each: of shapes (n,), (n, width) and (n, width)."""

# The most that the sizes of a fit's weights may sum to, by order, before a broader one is tried and then lower degrees.
_CALM = {2: 3, 4: 6, 6: 12}  # with such, no zigzag was seen to grow
_ORDINARY = {2: 15, 4: 60, 6: 250}  # what a fit on a smooth surface stays below
_CORNER_REACH = 3  # cells within which normals are compared
_CORNER, GAP = 0.3, -0.7  # the cosines between them below which there is a corner, and a gap
_FIT_SECONDS = 2e-8  # for each node and monomial of a fit, at least
_WEIGHT_BYTES = 50  # with its copies in the Jacobian
_SHALLOWEST = 1e-3  # cells: the least depth that a neighbour is taken to have, where a line grazes its surface


def corrected(nodes: CutNodes, at: Indices, alphas: list[tuple[int, ...]], order: int) -> Iterator[tuple[int, Entries]]:
    """By derivative, in chunks and in cells. The nodes are all inner ones, or all on surfaces."""
    is_inner, goal, dimension = bool(at[0] < nodes.inner), nodes.body.goal, len(alphas[0])
    size = len(at) * inner_count(dimension, order)
    seconds = _FIT_SECONDS * size * len(exponents(dimension, order))
    goal.afford("Fitting the boundary's stencils", _WEIGHT_BYTES * size * len(alphas), seconds)
    # A condition's row holds no node whose own condition has derivatives, so that it gives its node's value.
    is_usable = nodes.gives_values | (np.arange(len(nodes.cells)) < (nodes.count if is_inner else nodes.inner))
    attempts = [(order, 1), *((degree, BROAD) for degree in range(order, max(map(sum, alphas)) - 1, -1))]
    limits = np.full(len(at), _CALM[order] if is_inner else _ORDINARY[order])
    if not is_inner:  # a steady solution loses little by a zigzag that would grow in time, except in a gap
        limits[is_cornered(nodes, at, _CORNER if nodes.body.form else GAP)] = _CALM[order]
    is_open = np.ones((len(alphas), len(at)), bool)
    for degree, breadth in attempts:
        rest, powers = np.flatnonzero(is_open.any(axis=0)), exponents(dimension, degree)
        for chunk, fit in fits(nodes, at[rest], degree, is_usable, 1, breadth) if len(rest) else ():
            goal.check_time()
            rows = rest[chunk]
            for i, alpha in enumerate(alphas):
                columns, short = (_three_points if is_inner else _into_the_region)(nodes, at[rows], alpha)
                table = monomials(nodes.cells[columns] - nodes.cells[at[rows], None], degree)
                functional = -np.einsum("mnj,nj->nm", table, short)
                # Where a line grazes its surface, S is large on a tangential slope, and the fit must undo that.
                grazing = np.maximum(1, np.linalg.norm(functional[:, 1 : 1 + len(alpha)], axis=1))
                functional[:, powers.index(alpha)] += prod(map(factorial, alpha))
                fitted = fit.stencil(functional)
                is_calm = (np.abs(fitted).sum(axis=1) < grazing * limits[rows]) | ((degree, breadth) == attempts[-1])
                is_taken = is_open[i, rows] & is_calm
                is_open[i, rows[is_taken]] = False
                columns, weights = np.hstack([columns, fit.members])[is_taken], np.hstack([short, fitted])[is_taken]
                weights[:, 0] -= weights.sum(axis=1)  # constants have derivative 0 to the last bit
                yield i, (rows[is_taken], columns, weights)


def is_cornered(nodes: CutNodes, at: Indices, cosine: float) -> Flags:
    """For nodes on surfaces: whether a normal nearby has a smaller cosine with their own."""
    near = KDTree(nodes.cells[at]).sparse_distance_matrix(
        KDTree(nodes.cells[nodes.inner :]), nodes.lattice.reach(_CORNER_REACH), output_type="ndarray"
    )
    own, other = at[near["i"]], nodes.inner + near["j"]
    is_beyond = (nodes.twin[own] != NONE) & (nodes.surface[nodes.twin[own]] == nodes.surface[other])
    is_turned = (nodes.normals[own] * nodes.normals[other]).sum(axis=1) < cosine
    return np.isin(at, own[is_turned & ~is_beyond])


def _three_points(nodes: CutNodes, at: Indices, alpha: tuple[int, ...]) -> tuple[Indices, Array]:
    """S for a second derivative along an axis, with no flux toward a missing neighbour; 0 for any other derivative."""
    if 2 not in alpha:
        return at[:, None], np.zeros((len(at), 1))
    k = alpha.index(2)
    sides = nodes.links[k][:, at].T
    is_there = sides != NONE
    sides = np.where(is_there, sides, at[:, None])
    arms = np.where(is_there, np.abs(nodes.cells[sides, k] - nodes.cells[at, k, None]), 1)
    weights = 2 * is_there / (arms * arms.sum(axis=1, keepdims=True))
    return np.column_stack([at, sides]), np.column_stack([-weights.sum(axis=1), weights])


def _into_the_region(nodes: CutNodes, at: Indices, alpha: tuple[int, ...]) -> tuple[Indices, Array]:
    """S for a first derivative on a surface: the difference from the inner neighbour is taken to lie along the normal.

    A node with no such neighbour stands a cell from one at which u = P.
    """
    if sum(alpha) != 1:
        return at[:, None], np.zeros((len(at), 1))
    normals = nodes.normals[at][:, nodes.body.space] * nodes.lattice.widths
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    near = nodes.links[:, :, at].reshape(-1, len(at)).T
    depths = ((nodes.cells[at, None] - nodes.cells[near]) * normals[:, None]).sum(axis=2)
    depths = np.where((near != NONE) & (near < nodes.inner), np.maximum(depths, _SHALLOWEST), 0)
    depth = depths.max(axis=1)
    inner = np.where(depth > 0, near[np.arange(len(at)), depths.argmax(axis=1)], at)
    weights = normals[:, alpha.index(1)] / np.where(depth > 0, depth, 1)
    return np.column_stack([at, inner]), np.column_stack([weights, -weights * (depth > 0)])

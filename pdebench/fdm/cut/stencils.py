"""Derivative matrices on a cut grid.

Along a line, the weights are those of the polynomial through the nearest nodes, the boundary's among them. At order 2
that is the stencil of Shortley and Weller (1938). Where a line is too short, or there is none, a local fit stands in.
"""

from math import factorial

import numpy as np
from scipy import sparse

from pdebench.fdm.cut.corrections import Entries, corrected
from pdebench.fdm.cut.crossings import NONE
from pdebench.fdm.cut.nodes import CutNodes
from pdebench.geometry.regions import Flags
from pdebench.numerics.elimination import Indices, Matrix
from pdebench.numerics.weights import differentiation, uniform
from pdebench.symbolic.program import Array

_ALIGNED = 1 - 1e-9  # of a unit normal, along a line that meets its surface squarely


def derivative_matrices(nodes: CutNodes, at: Indices, alphas: list[tuple[int, ...]], order: int) -> list[Matrix]:
    """From the values at all nodes to some derivatives, by axis of space, at some nodes."""
    found = [_on_lines(nodes, at, alpha, order) for alpha in alphas]
    is_open = np.ones((len(alphas), len(at)), bool)
    for own, entries in zip(is_open, found, strict=True):
        for rows, _, _ in entries:
            own[rows] = False
    for is_inner in (True, False):
        rest = np.flatnonzero(is_open.any(axis=0) & ((at < nodes.inner) == is_inner))
        for i, (rows, columns, weights) in corrected(nodes, at[rest], alphas, order) if len(rest) else ():
            is_wanted = is_open[i, rest[rows]]
            found[i].append((rest[rows][is_wanted], columns[is_wanted], weights[is_wanted]))
    scales = [float(np.prod(nodes.lattice.widths ** -np.array(alpha))) for alpha in alphas]
    return [_matrix(entries, (len(at), nodes.count), scale) for entries, scale in zip(found, scales, strict=True)]


def _matrix(entries: list[Entries], shape: tuple[int, int], scale: float) -> Matrix:
    rows = np.concatenate([own.astype(np.int32).repeat(columns.shape[1]) for own, columns, _ in entries])
    columns = np.concatenate([columns.astype(np.int32).ravel() for _, columns, _ in entries])
    weights = np.concatenate([weights.ravel() for _, _, weights in entries])
    matrix = sparse.csr_array((scale * weights, (rows, columns)), shape=shape)
    matrix.eliminate_zeros()
    return matrix


def _on_lines(nodes: CutNodes, at: Indices, alpha: tuple[int, ...], order: int) -> list[Entries]:
    axes = [k for k, times in enumerate(alpha) if times]
    if not axes:
        return [(np.arange(len(at)), at[:, None], np.ones((len(at), 1)))]
    rows, columns, weights = _central(nodes, at, axes[0], alpha[axes[0]], order)
    if len(axes) == 1:
        rest = np.delete(np.arange(len(at)), rows)
        return [(rows, columns, weights), *_uneven(nodes, at, rest, axes[0], alpha[axes[0]], order)]
    for k in axes[1:]:  # a product of central differences, where all of them are there
        chains, is_even = _even_chains(nodes, columns.ravel(), k, order // 2)
        is_whole = is_even.reshape(columns.shape).all(axis=1)
        rows, columns = rows[is_whole], chains.reshape(len(columns), columns.shape[1] * (order + 1))[is_whole]
        weights = np.asarray(np.kron(weights[is_whole], _central_weights(alpha[k], order)))
    return [(rows, columns, weights)]


def _chains(nodes: CutNodes, at: Indices, k: int, reach: int) -> Indices:
    """Each node with `reach` neighbours before it and after it on its line, or NONE past an end."""
    chains = np.empty((2 * reach + 1, len(at)), np.int32)
    chains[reach] = at
    for step in range(reach):
        for links, sign in zip(nodes.links[k], (-1, 1), strict=True):
            last = chains[reach + sign * step]
            chains[reach + sign * (step + 1)] = np.where(last == NONE, NONE, links[last])
    return chains.T


def _even_chains(nodes: CutNodes, at: Indices, k: int, reach: int) -> tuple[Indices, Flags]:
    """The chains, and which are whole and a cell apart."""
    chains = _chains(nodes, at, k, reach)
    return chains, (chains != NONE).all(axis=1) & (np.diff(nodes.cells[:, k][chains], axis=1) == 1).all(axis=1)


def _central_weights(times: int, order: int) -> Array:
    return np.asarray(differentiation(*uniform(order + 1), times)[order // 2])


def _central(nodes: CutNodes, at: Indices, k: int, times: int, order: int) -> Entries:
    chains, is_even = _even_chains(nodes, at, k, order // 2)
    rows = np.flatnonzero(is_even)
    return rows, chains[rows], np.tile(_central_weights(times, order), (len(rows), 1))


def _uneven(nodes: CutNodes, at: Indices, rows: Indices, k: int, times: int, order: int) -> list[Entries]:
    """From order + 1 nodes, as central as the line allows. One-sided only square to a surface."""
    chains = _chains(nodes, at[rows], k, order)
    before, after = (chains[:, :order] != NONE).sum(axis=1), (chains[:, order + 1 :] != NONE).sum(axis=1)
    is_square = np.abs(nodes.normals[at[rows], nodes.body.space[k]]) > _ALIGNED
    is_served = (before + after >= order) & ((np.minimum(before, after) > 0) & (at[rows] < nodes.inner) | is_square)
    first = order - np.clip(order // 2, order - after, before)[is_served]
    columns = np.take_along_axis(chains[is_served], first[:, None] + np.arange(order + 1), 1)
    offsets = nodes.cells[columns, k] - nodes.cells[at[rows[is_served]], k, None]
    # The weights differentiate each power of the offset exactly.
    powers = offsets[:, None] ** np.arange(order + 1)[:, None]
    weights = np.linalg.solve(powers, factorial(times) * np.eye(order + 1)[times])
    weights[np.arange(len(first)), order - first] -= weights.sum(axis=1)
    return [(rows[is_served], columns, weights)]

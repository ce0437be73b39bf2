"""A coarser grid for the sensitivities of a function: they are many, and need less precision than the solution."""

from collections.abc import Callable

import numpy as np
from scipy.special import eval_legendre

from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.grids.meshes import Mesh
from pdebench.solving.inverse.expansion import Expansion
from pdebench.symbolic.program import Array

_FACTORS = 0.9 ** np.arange(9, 0, -1)  # on the intervals of each axis, coarsest first
_TAIL = 0.1  # of the precision: the highest polynomials' sensitivities are small, and lose ten times the tail


def coarsened(
    mesh: Discretisation, solution: Callable[[Discretisation], Array], expansion: Expansion, precision: float
) -> Discretisation:
    """A sensitivity is about as rough as the solution times its coefficient's polynomial, so the grid must hold that.

    `solution` gives it on a grid, in the shape (components, times, *nodes).
    """
    if not (isinstance(mesh, Mesh) and expansion.functions) or mesh.order or mesh.dimension < 2:
        return mesh
    arguments = [v for j in expansion.functions for v in expansion.sought[j].variables]
    if mesh.problem.features or any(v.op != "coord" or v.value >= len(mesh.grid) for v in arguments):
        return mesh  # a narrow term, or a function of an unknown, may be rougher than the solution shows
    for coarse in map(mesh.scaled, _FACTORS):
        rough = (1 + _in_units_of_range(solution(coarse))) * _highest_polynomial(coarse, expansion)
        if coarse.tail(rough.reshape(-1, *rough.shape[2:])) < _TAIL * precision:
            return coarse
    return mesh


def _in_units_of_range(u: Array) -> Array:
    """Each component runs from 0 to 1."""
    flat = u.reshape(len(u), -1)
    ranges = np.ptp(flat, axis=1, keepdims=True)
    return np.asarray((flat - flat.min(axis=1, keepdims=True)) / np.where(ranges > 0, ranges, 1)).reshape(u.shape)


def _highest_polynomial(mesh: Mesh, expansion: Expansion) -> Array:
    """On the nodes: the product of the Legendre polynomials of the highest degree along each axis of space."""
    highest = np.zeros(len(mesh.grid), int)
    for j in expansion.functions:
        np.maximum.at(highest, [v.value for v in expansion.sought[j].variables], expansion.degrees[j].max(axis=0))
    product = np.ones(mesh.all_nodes().shape)
    for d in mesh.space:
        axis = mesh.problem.axes[d]
        product *= eval_legendre(highest[d], 2 * (mesh.coordinates[d] - axis.lo) / axis.length - 1)
    return product

"""One unknown's basis on one axis: free functions T that meet the homogeneous conditions, then one C for each.

With u = T y + C z and C orthogonal to T, Galerkin's projection of u_t = F is y' = <T, F>, and the conditions give z.
So their data are never differentiated in time, and may jump. T need only meet the conditions' linear part.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import eigh, qr, solve_triangular

from pdebench.ann.marching.layer import GradedLayer
from pdebench.symbolic.program import Array

_DEPENDENT = 1e-12  # of its norm: what is left of a condition beside the others, if it says nothing new
_LIFT_TERMS = 4  # a cubic meets two conditions at each end


class Basis:
    def __init__(self, layer: GradedLayer, conditions: Array, order: int) -> None:
        """`conditions` holds each one's value on each mode. T diagonalises the derivative of an even `order`.

        Raises `LinAlgError` where the conditions are dependent.
        """
        self.layer, self.order, self.free = layer, order, layer.size - len(conditions)
        rotation, factor = qr(conditions.T) if len(conditions) else (np.eye(layer.size), np.empty((0, 0)))
        bound, free, factor = *np.split(rotation, [len(conditions)], axis=1), factor[: len(conditions)]
        if not (np.abs(factor.diagonal()) > _DEPENDENT * np.linalg.norm(conditions, axis=1)).all():
            raise np.linalg.LinAlgError("the conditions are dependent")
        stiffness = free.T @ (layer.projector @ layer.inside(order)) @ free
        free = free @ eigh(stiffness + stiffness.T, driver="evd")[1]
        # Each C meets its own condition with 1, and the others with 0.
        self.to_modes = np.hstack([free, solve_triangular(factor, bound.T).T if len(conditions) else bound])
        self.projector = np.vstack([free.T, conditions]) @ layer.projector  # from values at the quadrature points
        self.at_edges = layer.at_edges @ self.to_modes
        self.missed_at_edges = layer.at_edges @ layer.missed @ self.to_modes
        self._inside: dict[int, Array] = {}
        self._projected: dict[int, Array] = {}

    def diagonalises(self, order: int) -> bool:
        """Whether that derivative acts on each free function alone. On waves, all even ones do."""
        return order in (0, self.order) or (order % 2 == 0 and self.layer.is_circulant)

    @cached_property
    def fineness(self) -> Array:
        """Of each function: its rank by how fast it oscillates, from 0 to 1. It is 0 for those of the conditions."""
        ranks = np.abs(self.projected(self.order).diagonal()[: self.free]).argsort().argsort()
        return np.pad(ranks / max(1, self.free - 1), (0, self.layer.size - self.free))

    @cached_property
    def lift(self) -> Array:
        """From weights, to those of the free functions in a low polynomial that has the same values of the conditions.

        Each C is a spike at its end. So even a smooth function takes the finest free functions, by about so much.
        """
        points, matrix = self.layer.points, np.zeros((self.layer.size,) * 2)
        low = self.projector @ np.vander((points - points.mean()) / np.ptp(points), _LIFT_TERMS)
        matrix[: self.free, self.free :] = low[: self.free] @ np.linalg.pinv(low[self.free :])
        return matrix

    def at(self, x: Array, order: int = 0) -> Array:
        return np.asarray(self.layer.at(x, order) @ self.to_modes)

    def inside(self, order: int) -> Array:
        """That derivative at the quadrature points."""
        if order not in self._inside:
            self._inside[order] = self.layer.inside(order) @ self.to_modes
        return self._inside[order]

    def projected(self, order: int) -> Array:
        """That derivative as a matrix from weights to weights."""
        if order not in self._projected:
            self._projected[order] = self.projector @ self.inside(order)
        return self._projected[order]

"""One unknown's basis on one axis: free functions T that meet the homogeneous conditions, then one C for each.

With u = T y + C z and C orthogonal to T, Galerkin's projection of u_t = F is y' = <T, F>, and the conditions give z.
So their data are never differentiated in time, and may jump. T need only meet the conditions' linear part.
"""

import numpy as np
from scipy.linalg import eigh, qr, solve_triangular

from pdebench.ann.marching.layer import GradedLayer
from pdebench.symbolic.program import Array

_DEPENDENT = 1e-12  # of its norm: what is left of a condition beside the others, if it says nothing new


class Basis:
    def __init__(self, layer: GradedLayer, conditions: Array, order: int) -> None:
        """`conditions` holds each one's value on each mode. T diagonalises the derivative of an even `order`.

        Raises `LinAlgError` where the conditions are dependent.
        """
        self.layer, self.free = layer, layer.size - len(conditions)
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

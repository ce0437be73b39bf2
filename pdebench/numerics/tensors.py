"""Matrices that act along one axis of an array."""

from math import prod
from typing import Any

import numpy as np

from pdebench.symbolic.program import Array


def spread(vector: Any, axis: int, dimension: int) -> Any:
    """A vector shaped to broadcast along one axis."""
    return vector.reshape([-1 if d == axis else 1 for d in range(dimension)])


def along(matrix: Any, values: Array, axis: int) -> Array:
    """Apply a dense or sparse matrix along one axis."""
    shape = values.shape
    if values.dtype.kind == "c" != matrix.dtype.kind and prod(shape[axis + 1 :]) > 1:  # half the work as real pairs
        return along(matrix, np.ascontiguousarray(values).view(float), axis).copy(order="C").view(complex)
    if values.size == shape[axis]:  # a vector, which is the hot path of marching on one axis
        return np.asarray(matrix @ values.ravel()).reshape(*shape[:axis], -1, *shape[axis + 1 :])
    before, after = shape[:axis], shape[axis + 1 :]
    if prod(before) == 1:
        result = matrix @ values.reshape(shape[axis], -1)
    elif prod(after) == 1:
        rows = values.reshape(-1, shape[axis])
        result = rows @ matrix.T if isinstance(matrix, np.ndarray) else (matrix @ rows.T).T
    elif isinstance(matrix, np.ndarray):
        result = matrix @ values.reshape(prod(before), shape[axis], -1)
    else:
        return np.moveaxis(along(matrix, np.moveaxis(values, axis, 0), 0), 0, axis)
    return np.asarray(result.reshape(*before, -1, *after))

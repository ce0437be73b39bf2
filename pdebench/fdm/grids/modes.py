"""Diagonalisation of an operator on one axis.

`forward` takes values to the amplitudes of eigenvectors. Both directions may overwrite their input.
"""

import numpy as np
from scipy import fft, linalg, sparse

from pdebench.numerics.elimination import Matrix, as_dense
from pdebench.numerics.tensors import along
from pdebench.symbolic.program import Array

_SKEW = 10  # e-foldings of the scaling that makes a tridiagonal matrix symmetric, past which it costs too many digits
_SYMMETRIC = 1e-10  # relative: a smaller asymmetry is round-off
_DEPENDENT = 1e9  # the size of the eigenvectors' inverse, past which too few digits are left even to precondition


class Sines:
    """The eigenvectors of a symmetric tridiagonal Toeplitz matrix, by the fast sine transform."""

    def __init__(self, n: int, diagonal: float, off: float) -> None:
        self.eigenvalues = diagonal + 2 * off - 4 * off * np.sin(np.pi / 2 * np.arange(1, n + 1) / (n + 1)) ** 2

    def forward(self, values: Array, axis: int) -> Array:
        return np.asarray(fft.dst(values, 1, axis=axis, norm="ortho", overwrite_x=True))

    backward = forward


class Eigenvectors:
    def __init__(self, matrix: Matrix) -> None:
        band = bands(matrix)
        if band and (band[0] * band[2] > 0).all() and abs(np.log(band[2] / band[0]).cumsum()).max(initial=0) < _SKEW:
            lower, diagonal, upper = band  # a diagonal similarity makes it symmetric
            scale = np.sqrt(np.cumprod([1, *(lower / upper)]))
            self.eigenvalues, q = linalg.eigh_tridiagonal(diagonal, np.sign(upper) * np.sqrt(lower * upper))
            self.vectors, self.inverse = scale[:, None] * q, q.T / scale
            return
        matrix = as_dense(matrix)
        if np.allclose(matrix, matrix.T, rtol=_SYMMETRIC, atol=0):
            self.eigenvalues, self.vectors = np.linalg.eigh(matrix)
            self.inverse = self.vectors.T
            return
        self.eigenvalues, self.vectors = np.linalg.eig(matrix)
        self.inverse = np.linalg.inv(self.vectors)
        if np.abs(self.inverse).max() > _DEPENDENT:
            raise np.linalg.LinAlgError("the eigenvectors are nearly dependent")

    def forward(self, values: Array, axis: int) -> Array:
        return along(self.inverse, values, axis)

    def backward(self, values: Array, axis: int) -> Array:
        return along(self.vectors, values, axis)


def bands(matrix: Matrix) -> tuple[Array, Array, Array] | None:
    """The lower, main and upper diagonals of a matrix that has no others."""
    band = matrix.diagonal(-1), matrix.diagonal(), matrix.diagonal(1)
    count = matrix.count_nonzero() if sparse.issparse(matrix) else np.count_nonzero(matrix)
    return band if count == sum(map(np.count_nonzero, band)) and len(band[1]) > 2 else None


def sines(matrix: Matrix) -> Sines | None:
    band = bands(matrix)
    if band is None or not (np.all(band[1] == band[1][0]) and np.all(np.append(band[0], band[2]) == band[0][0])):
        return None
    return Sines(len(band[1]), band[1][0], band[0][0])

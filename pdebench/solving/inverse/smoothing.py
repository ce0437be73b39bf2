"""How much each sought function is smoothed: by generalised cross-validation (Craven and Wahba, 1979).

For |A y - b|² + |C y - c|² + Σ λ_j |L_j y|², where A has a row for each of N readings, the weights λ minimise

    V = (|A y - b|² + N floor²) / (N - 1.4 dof)²,

with dof the trace of the map from b to A y. The floor stands for the solver's own error, which is no signal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pdebench.symbolic.program import Array

_INFLATION = 1.4  # plain cross-validation now and then smooths far too little (Kim and Gu, 2004)
_WEIGHTS = 10.0 ** np.arange(-26, 12, 0.25)  # that are tried, as multiples of the one that balances A and L
_INDIFFERENT = 1.0  # over N: a smaller relative gain in V is chance, so the weight stays as it was
_SWEEPS = 2  # through the weights, at most: each step of the fit takes them up again
_RIDGE = 1e-13  # of the largest entry: it keeps the factors invertible where nothing fixes a coefficient


@dataclass(frozen=True)
class Reduced:
    """A and b after a QR factorisation, which leaves no more rows than coefficients."""

    matrix: Array
    target: Array
    rest: float  # the squared misfit that no coefficient can lower
    count: int  # N

    @staticmethod
    def of(matrix: Array, target: Array) -> "Reduced":
        triangle, size = np.asarray(np.linalg.qr(np.column_stack([matrix, target]), mode="r")), matrix.shape[1]
        return Reduced(triangle[:size, :size], triangle[:size, size], float((triangle[size:] ** 2).sum()), len(target))


def smoothing_weights(
    readings: Reduced, held: tuple[Array, Array], penalties: Sequence[Array], before: Sequence[float], floor: float
) -> list[float]:
    """`held` is C and c. Each weight is chosen in turn, with the others as they were `before`; 0 if there was none."""
    balances = [float(((readings.matrix * L.any(axis=0)) ** 2).sum() / (L**2).sum()) or 1.0 for L in penalties]
    weights = [weight or balance for weight, balance in zip(before, balances, strict=True)]
    standing = 0  # weights in a row that are the best for the others as they are
    for j in [*range(len(penalties))] * _SWEEPS:
        if standing == len(penalties):
            break
        others = [np.sqrt(weights[i]) * L for i, L in enumerate(penalties) if i != j]
        tried = np.append(_WEIGHTS, weights[j] / balances[j])
        scores = _scores(readings, held, others, np.sqrt(balances[j]) * penalties[j], tried, floor)
        if before[j] and scores[-1] <= scores.min() * (1 + _INDIFFERENT / readings.count):
            standing += 1
        else:
            standing = 1
            weights[j] = balances[j] * float(_WEIGHTS[::-1][scores[-2::-1].argmin()])  # the smoothest of equals
    return weights


def _scores(
    readings: Reduced, held: tuple[Array, Array], others: Sequence[Array], penalty: Array, weights: Array, floor: float
) -> Array:
    """V for all weights. The coefficients that the penalty leaves free are eliminated first, by a QR factorisation.
    Then one generalised SVD makes both the fixed rows and the penalty's orthogonal."""
    fixed, count = np.vstack([readings.matrix, held[0], *others]), len(readings.matrix)
    scales = np.linalg.norm(np.vstack([fixed, penalty]), axis=0)
    is_smoothed = penalty.any(axis=0)
    fixed = np.vstack([fixed, _RIDGE * np.diag(np.where(scales > 0, scales, 1))])
    basis, triangle = np.linalg.qr(np.hstack([fixed[:, ~is_smoothed], fixed[:, is_smoothed]]))
    free = int(np.count_nonzero(~is_smoothed))
    left, cosines, sines = _generalised_svd(triangle[free:, free:], penalty[:, is_smoothed])
    target = np.concatenate([readings.target, held[1]])
    left = np.hstack([basis[: len(target), :free], basis[: len(target), free:] @ left])
    filters = np.pad(cosines**2 / (cosines**2 + weights[:, None] * sines**2), ((0, 0), (free, 0)), constant_values=1)
    fitted = (filters * (target @ left)) @ left[:count].T
    misfit = ((fitted - readings.target) ** 2).sum(axis=1) + readings.rest + readings.count * floor**2
    freedom = readings.count - _INFLATION * filters @ (left[:count] ** 2).sum(axis=0)
    return np.where(freedom > 0, misfit / np.where(freedom > 0, freedom, 1) ** 2, np.inf)


def _generalised_svd(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """U, c and s, with first · X = U diag(c), and with orthogonal columns of the lengths s in second · X."""
    q = np.linalg.qr(np.vstack([first, second]))[0]
    try:
        left, cosines, right = linalg.svd(q[: len(first)])
    except np.linalg.LinAlgError:  # divide and conquer can fail where most of them are 1
        left, cosines, right = linalg.svd(q[: len(first)], lapack_driver="gesvd")
    return left, cosines, np.linalg.norm(q[len(first) :] @ right.T, axis=0)

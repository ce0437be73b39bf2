"""One eigenvector of a pencil, (J + δ B) v = 0, by Arnoldi's method on T = -J⁻¹ B, whose eigenvalues are 1/δ."""

from collections.abc import Callable

import numpy as np

from pdebench.errors import SolveError
from pdebench.symbolic.program import Array

_VECTORS = 24  # about half as many modes near the shift come out well
_INVARIANT = 1e-11  # of a new vector is left after orthogonalisation: the space holds all that the start had
_REAL = 1e-6  # the most of an eigenvalue that may be imaginary, or part two that count as one
_ROUGH = 0.1  # relative residual: a Ritz pair with more is no mode yet


def nearest_mode(
    apply: Callable[[Array], Array], start: Array, sampled: Callable[[Array], Array], wanted: Array | float
) -> tuple[float, Array, float]:
    """δ, v and the relative residual of the mode that is most like `wanted`: samples of a guess, or else a δ.

    `apply` is T on flat vectors, and `sampled` takes rows of those to rows of evenly spread samples. Of a multiple
    eigenvalue, v is the projection of `start`, and it has the sign of that.
    """
    first = apply(start)  # which meets the conditions, whether `start` does or not
    if not np.linalg.norm(first) > 0:
        raise SolveError("The constant has no effect on the guess. Give another 'guess' or starting value.")
    basis, hessenberg = [first / np.linalg.norm(first)], np.zeros((_VECTORS + 1, _VECTORS))
    for k in range(_VECTORS):
        w, earlier = apply(basis[k]), np.array(basis)
        length = np.linalg.norm(w)
        for _ in range(2):  # twice is enough (Kahan)
            hessenberg[: k + 1, k] += (shares := earlier @ w)
            w = w - shares @ earlier
        hessenberg[k + 1, k] = np.linalg.norm(w)
        if not hessenberg[k + 1, k] > _INVARIANT * length:
            break
        basis.append(w / hessenberg[k + 1, k])
    values, vectors = np.linalg.eig(hessenberg[: k + 1, : k + 1])
    residuals = hessenberg[k + 1, k] * np.abs(vectors[-1] / values)
    kept = np.flatnonzero(np.abs(values.imag) < _REAL * np.abs(values))
    if not len(kept):
        raise SolveError("No real eigenvalue was found near the starting value. Try another.")
    # Round-off brings in the other modes of a multiple eigenvalue. Together they make up the start's part in it.
    parts = vectors * np.linalg.lstsq(vectors, np.eye(k + 1)[0])[0]
    same = np.abs(values[kept, None] - values) < _REAL * np.abs(values)
    modes, steps = (same @ parts.T).real @ earlier, 1 / values[kept].real
    samples = sampled(np.vstack([start, modes]))
    if isinstance(wanted, np.ndarray):
        best = int(np.nan_to_num(np.abs(samples[1:] @ wanted) / np.linalg.norm(samples[1:], axis=1)).argmax())
    else:
        best = int(np.lexsort([np.abs(steps - wanted), residuals[kept] > _ROUGH])[0])
    return (
        float(steps[best]),
        modes[best] * np.copysign(1, samples[1 + best] @ samples[0]),
        float(residuals[kept[best]]),
    )

"""The compiled loops of the scheme, which do not depend on the formulas.

Arrays are flat, ghost cells included, and neighbours along an axis lie `stride` apart. So one loop without branches
serves every dimension. What it computes in ghost cells is never used.
"""

from numba import njit

from pdebench.symbolic.program import Array

_FLAT = 1e-26  # a squared slope below this, against the mean square of the values, is round-off
_NOTHING = 1e-280
_compiled = njit(cache=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc"})  # NaN still propagates


@njit(inline="always")
def _weno(a: float, b: float, c: float, d: float, e: float, unit: float) -> float:
    """From five successive averages, the value at the far edge of the middle one, to fifth order where smooth.

    Three parabolas are weighted by γ_k (1 + (τ/β_k)²), with Jiang and Shu's roughness β and τ = |β_0 − β_2| (WENO-Z,
    of Borges and others). The weights are brought to one denominator. `unit` is one over the values' mean square.
    """
    rough0 = _FLAT + unit * (13 / 12 * (a - 2 * b + c) ** 2 + (a - 4 * b + 3 * c) ** 2 / 4)
    rough1 = _FLAT + unit * (13 / 12 * (b - 2 * c + d) ** 2 + (b - d) ** 2 / 4)
    rough2 = _FLAT + unit * (13 / 12 * (c - 2 * d + e) ** 2 + (3 * c - 4 * d + e) ** 2 / 4)
    tau, square0, square1, square2 = (rough0 - rough2) ** 2, rough0**2, rough1**2, rough2**2
    w0 = (square0 + tau) * square1 * square2
    w1 = 6 * (square1 + tau) * square0 * square2
    w2 = 3 * (square2 + tau) * square0 * square1
    return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c + 2 * d - b) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2))


@_compiled
def reconstruct(values: Array, stride: int, before: Array, after: Array) -> None:
    """Add the values at the face between cells i and i + stride, as seen from either side, to index i.

    `values[0]` is seen from the cell before the face, and `values[1]` from the one after it.
    """
    count = values.shape[1] - 5 * stride
    for side, target in enumerate((before, after)):
        row, out = values[side], target[2 * stride :]
        square = 0.0
        for i in range(len(row)):
            square += row[i] ** 2
        if square < _NOTHING:  # as when every wave runs the other way
            continue
        unit = len(row) / square
        first, step = (0, stride) if side == 0 else (5 * stride, -stride)
        a, b, c = row[first:], row[first + step :], row[first + 2 * step :]
        d, e = row[first + 3 * step :], row[first + 4 * step :]
        for i in range(count):
            out[i] += _weno(a[i], b[i], c[i], d[i], e[i], unit)


@_compiled
def subtract_divergence(
    densities: Array, fluxes: Array, speed: float, stride: int, width: float, coarse: Array, rates: Array, work: Array
) -> None:
    """rates −= ∂F/∂x by Shu and Osher's conservative differences, with the splitting F± = (F ± speed · U) / 2.

    A face takes the first-order flux if the marks `coarse` of its two cells add up to 1.
    `work` is room for three rows.
    """
    size = densities.shape[1]
    split, at_faces = work[:2], work[2]
    for m in range(len(densities)):
        for i in range(size):
            split[0, i] = (fluxes[m, i] + speed * densities[m, i]) / 2
            split[1, i] = (fluxes[m, i] - speed * densities[m, i]) / 2
            at_faces[i] = 0
        reconstruct(split, stride, at_faces, at_faces)
        forward, backward, next_mark = split[0], split[1, stride:], coarse[stride:]
        for i in range(size - stride):
            if coarse[i] + next_mark[i] >= 1:
                at_faces[i] = forward[i] + backward[i]
        rate, ahead = rates[m, stride:], at_faces[stride:]
        for i in range(size - stride):
            rate[i] -= (ahead[i] - at_faces[i]) / width

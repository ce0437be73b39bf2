"""The compiled loops. They do not depend on the formulas, which they get as a table of instructions.

A grid is flat, ghost nodes included, and is worked through in blocks. All instructions run on one block before the
next is read, so their registers stay in the processor's cache. What is computed at ghost nodes is never used.
"""

from math import comb, factorial, pi
from typing import Any

import numpy as np
from numba import njit

from pdebench.numerics import weights
from pdebench.symbolic.program import Array

REACH = 5
"""Nodes on each side of a stencil, whose order is twice that."""

VALUE, DATUM, DIFFUSE, CARRY, AVERAGE, STORE, FUSED, INVERT, POWER, SIN, COS, EXP, LOG, TANH, SQRT = range(15)
"""An instruction is (code, target, a, b, c, component, axis, other). Target, a, b and c are registers. The other
is the number that holds a speed, or a second component."""

_BLOCK = 512  # nodes
_FIRST, _SECOND = (
    tuple(weights.differentiation(*weights.uniform(2 * REACH + 1), k)[REACH, REACH:].tolist()) for k in (1, 2)
)
# The highest difference, scaled so that it turns the central slope into the one that leans a node upwind.
_DAMPING = tuple(-((-1) ** k) * comb(2 * REACH, REACH + k) / (REACH * comb(2 * REACH, REACH)) for k in range(REACH + 1))
_SINE = tuple((-1) ** k / factorial(2 * k + 1) for k in reversed(range(10)))  # to round-off up to π/2
_compiled = njit(cache=True, error_model="numpy", fastmath={"contract"})


@njit(inline="always")
def _pair(u: Array, at: Any, k: int, stride: int) -> tuple[Any, Any]:
    """The values k nodes before and after. Unsigned indices need no test for wrapping, so loops take whole vectors."""
    return u[at - np.uintp(k * stride)], u[at + np.uintp(k * stride)]


@_compiled
def _diffuse(target: Array, a: Array, c: Array, u: Array, lo: int, stride: int, h: float) -> None:
    """target = a u'' + c, along the axis on which neighbours lie `stride` apart."""
    real = u.dtype.type
    for i in range(np.uintp(len(target))):
        at = np.uintp(lo) + i
        second = real(_SECOND[0]) * u[at]
        for k in range(1, REACH + 1):
            before, after = _pair(u, at, k, stride)
            second += real(_SECOND[k]) * (after + before)
        target[i] = a[i] * real(1 / h**2) * second + c[i]


@_compiled
def _carry(target: Array, a: Array, b: Array, c: Array, u: Array, lo: int, stride: int, h: float, speed: float) -> None:
    """target = a u'' + b u' + c, with the damping of an upwind stencil at this speed."""
    real = u.dtype.type
    for i in range(np.uintp(len(target))):
        at = np.uintp(lo) + i
        first, second, highest = real(0), real(_SECOND[0]) * u[at], real(_DAMPING[0]) * u[at]
        for k in range(1, REACH + 1):
            before, after = _pair(u, at, k, stride)
            first += real(_FIRST[k]) * (after - before)
            second += real(_SECOND[k]) * (after + before)
            highest += real(_DAMPING[k]) * (after + before)
        target[i] = (a[i] * real(1 / h) * second + b[i] * first + real(speed) * highest) * real(1 / h) + c[i]


@_compiled
def _average(target: Array, a: Array, c: Array, u: Array, v: Array, lo: int, stride: int, h: float) -> None:
    """target = a Σ_k w_k (v_k - v)(u_k - u) / 2 + c, for the weights w of a slope.

    Added to v u', it takes v halfway to each neighbour. That changes no order of accuracy, but u u' becomes
    (u²/2)', so a front that the grid barely holds still moves at the right speed.
    """
    real = u.dtype.type
    for i in range(np.uintp(len(target))):
        at, total = np.uintp(lo) + i, real(0)
        for k in range(1, REACH + 1):
            (u_before, u_after), (v_before, v_after) = _pair(u, at, k, stride), _pair(v, at, k, stride)
            products = (v_after - v[at]) * (u_after - u[at]) - (v_before - v[at]) * (u_before - u[at])
            total += real(_FIRST[k]) * products
        target[i] = a[i] * real(0.5 / h) * total + c[i]


@_compiled
def _sine(target: Array, angles: Array, turn: float) -> None:
    """sin(angle + π turn), by Taylor's series about the nearest zero. The library's takes one value at a time."""
    for i in range(len(target)):
        zero = np.rint(angles[i] * (1 / pi) + turn)
        x, series = angles[i] - (zero - turn) * pi, 0.0
        for coefficient in _SINE:
            series = series * (x * x) + coefficient
        target[i] = x * series * (1 - 4 * (zero / 2 - np.floor(zero / 2)))


@_compiled
def _pointwise(code: int, target: Array, a: Array, b: Array, c: Array) -> None:
    if code == FUSED:
        for i in range(len(target)):
            target[i] = a[i] * b[i] + c[i]
    elif code == INVERT:
        for i in range(len(target)):
            target[i] = 1 / a[i]
    elif code == SQRT:
        for i in range(len(target)):
            target[i] = np.sqrt(a[i])
    elif code in (SIN, COS):
        _sine(target, a, 0.5 * (code == COS))
    else:
        for i in range(len(target)):
            x = a[i]
            target[i] = (
                np.exp(x) if code == EXP else np.log(x) if code == LOG else np.tanh(x) if code == TANH else x ** b[i]
            )


@_compiled
def _add(target: Array, start: Array, factor: float, rate: Array) -> None:
    own = rate.dtype.type(factor)
    for i in range(len(target)):
        target[i] = start[i] + own * rate[i]


@_compiled
def _copy(target: Array, source: Array) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@_compiled
def euler_step(
    table: Any,
    numbers: Array,
    data: Array,
    spacings: Array,
    u: Array,
    h: float,
    out: Array,
    tally: Array,
    weight: float,
) -> None:
    """out = u + h f(u), and tally += weight f(u). The first registers hold `numbers`."""
    count, rows, width = u.shape
    flat, flat_out, flat_tally = u.reshape(count, -1), out.reshape(count, -1), tally.reshape(count, -1)
    registers = np.empty((len(numbers) + len(table), _BLOCK), u.dtype)
    for k in range(len(numbers)):
        registers[k] = numbers[k]
    for lo in range(REACH * width, (rows - REACH) * width, _BLOCK):
        n = min(_BLOCK, (rows - REACH) * width - lo)
        for row in range(len(table)):
            code, m, axis, target = table[row, 0], table[row, 5], table[row, 6], registers[table[row, 1], :n]
            a, b, c = registers[table[row, 2]], registers[table[row, 3]], registers[table[row, 4]]
            other, stride, spacing = table[row, 7], 1 if axis else width, spacings[axis]
            if code == VALUE:
                _copy(target, flat[m, lo:])
            elif code == DATUM:
                _copy(target, data[m, lo:])
            elif code == DIFFUSE:
                _diffuse(target, a, c, flat[m], lo, stride, spacing)
            elif code == CARRY:
                _carry(target, a, b, c, flat[m], lo, stride, spacing, numbers[other])
            elif code == AVERAGE:
                _average(target, a, c, flat[m], flat[other], lo, stride, spacing)
            elif code == STORE:
                _add(flat_out[m, lo : lo + n], flat[m, lo:], h, a)
                if weight:
                    for i in range(np.uintp(n)):
                        flat_tally[m, np.uintp(lo) + i] += u.dtype.type(weight) * a[i]
            else:
                _pointwise(code, target, a, b, c)


@_compiled
def blend(out: Array, start: Array, a: float, one: Array, b: float, other: Array) -> None:
    """out = start + a (one - start) + b (other - start), on flat arrays. A constant stays what it is."""
    first, second = out.dtype.type(a), out.dtype.type(b)
    for i in range(len(out)):
        out[i] = start[i] + first * (one[i] - start[i]) + second * (other[i] - start[i])

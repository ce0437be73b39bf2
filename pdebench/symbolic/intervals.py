"""Bounds of formulas over cells, by interval arithmetic (Moore, 1966). Samples can miss a peak; bounds cannot.

Rounding is not directed, so a bound may be off by round-off. One that is not a number becomes infinite.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from pdebench.symbolic.expression import Expr, walk
from pdebench.symbolic.functions import apply
from pdebench.symbolic.program import Array

Interval = tuple[Any, Any]
"""The least and the greatest value: numbers, or arrays with an entry for each cell."""

_EVEN = ("abs", "cosh", "sech")  # monotone in |z|. All others but sin, cos and tan are monotone in z.
_DOMAINS = {"log": (0, np.inf), "asin": (-1, 1), "acos": (-1, 1), "atanh": (-1, 1), "acosh": (1, np.inf)}


class Bounds:
    """Formulas without unknowns, compiled once."""

    def __init__(self, roots: Sequence[Expr]) -> None:
        self.roots, self._nodes = roots, walk(roots)

    def __call__(self, lo: Array, hi: Array) -> Array:
        """For cells with these corners, each of shape (cells, axes): an array of shape (formulas, 2, cells)."""
        known: dict[Expr, Interval] = {}
        with np.errstate(all="ignore"):
            for node in self._nodes:
                if node.op == "coord":
                    known[node] = lo[:, node.value], hi[:, node.value]
                else:
                    known[node] = _enclosure(node, [known[arg] for arg in node.args])
        result = np.empty((len(self.roots), 2, len(lo)))
        for row, root in zip(result, self.roots, strict=True):
            row[0], row[1] = known[root]
        return np.where(np.isnan(result), [[-np.inf], [np.inf]], result)


def magnitude(z: Interval) -> Interval:
    """Of |z|."""
    return np.maximum(np.maximum(z[0], -z[1]), 0), np.maximum(-z[0], z[1])


def _enclosure(node: Expr, args: Sequence[Interval]) -> Interval:
    match node.op:
        case "const":
            return node.value, node.value
        case "add":
            return sum(a for a, _ in args), sum(b for _, b in args)
        case "mul":
            return reduce(_product, args)
        case "pow" if node.args[1].op == "const":
            return _power(args[0], node.args[1].value)
        case "pow":
            return _call("exp", _product(args[1], _call("log", args[0])))
        case "call":
            return _call(node.value, args[0])
        case "given":
            least, most = node.value.bounds(*args)
            return least, most
        case "step":
            (a, b), closed = args[0], node.value
            return (1.0 * (a >= 0), 1.0 - (b < 0)) if closed else (1.0 * (a > 0), 1.0 - (b <= 0))
    (least, most), yes, no = args
    always, never = (least > 0) | (most < 0), (least == 0) & (most == 0)
    either = np.minimum(yes[0], no[0]), np.maximum(yes[1], no[1])
    lo, hi = (np.where(always, yes[i], np.where(never, no[i], either[i])) for i in (0, 1))
    return lo, hi


def _ordered(a: Any, b: Any) -> Interval:
    return np.minimum(a, b), np.maximum(a, b)


def _product(x: Interval, y: Interval) -> Interval:
    corners = [a * b for a in (x[:1] if x[0] is x[1] else x) for b in y]  # a number has one end
    return reduce(np.fmin, corners), reduce(np.fmax, corners)  # these pass over 0 · ∞


def _power(z: Interval, p: float) -> Interval:
    if p % 2 == 0:
        z = magnitude(z)
    elif p % 1:
        z = np.maximum(z[0], 0), np.maximum(z[1], 0)
    lo, hi = _ordered(np.power(z[0], p), np.power(z[1], p))
    pole = (p < 0) & (z[0] < 0) & (z[1] >= 0)
    return np.where(pole, -np.inf, lo), np.where(pole, np.inf, hi)


def _call(name: str, z: Interval) -> Interval:
    a, b = magnitude(z) if name in _EVEN else z
    if name in _DOMAINS:
        a, b = np.clip(a, *_DOMAINS[name]), np.clip(b, *_DOMAINS[name])
    lo, hi = _ordered(apply(np, name, a), apply(np, name, b))

    def passes(angle: float, period: float) -> Any:
        return ~(np.floor((a - angle) / period) == np.floor((b - angle) / period)) | ~np.isfinite(b - a)

    if name in ("sin", "cos"):
        crest = np.pi / 2 if name == "sin" else 0
        return np.where(passes(crest + np.pi, 2 * np.pi), -1, lo), np.where(passes(crest, 2 * np.pi), 1, hi)
    if name == "tan":
        pole = passes(np.pi / 2, np.pi)
        return np.where(pole, -np.inf, lo), np.where(pole, np.inf, hi)
    return lo, hi

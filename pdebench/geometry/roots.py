"""Where paths cross or touch level sets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pdebench.geometry.levels import TOUCH, Levels
from pdebench.symbolic.program import Array

Paths = Callable[[Any, Array], Array]
"""From the numbers of paths and positions s in [0, 1] along them, to points."""

_STEPS = 60  # of false position. It needs about eight, and halves the bracket at worst.
_NUDGE = 1e-6  # of s, for a path's direction by central differences


class Crossings(NamedTuple):
    path: Any  # by number
    level: Any
    s: Array


@np.errstate(all="ignore")
def bracketed(f: Callable[[Array], Array], a: Array, b: Array) -> Array:
    """Roots of f between a and b, where its signs differ, by the Illinois form of false position."""
    if not len(a):
        return a
    fa, fb = f(a), f(b)
    for _ in range(_STEPS):
        c = b - fb * (b - a) / (fb - fa)
        c = np.where((c - a) * (c - b) <= 0, c, (a + b) / 2)
        fc = f(c)
        if ((fc == 0) | (np.abs(c - b) <= 4 * np.spacing(np.maximum(np.abs(c), 1)))).all():
            break
        kept = (fc > 0) == (fb > 0)
        a, fa, b, fb = np.where(kept, a, b), np.where(kept, fa / 2, fb), c, fc
    return np.asarray(c)


def crossings(levels: Levels, paths: Paths, count: int, samples: int) -> Crossings:
    """Every zero of every level along `count` paths, given that no level turns twice between two samples.

    A level that turns toward zero is followed to its extreme, which finds tangents and close pairs of zeros.
    A path that runs along a level does not cross it.
    """
    if not (count and len(levels)):
        return Crossings(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    s = np.linspace(0, 1, samples)
    points = paths(np.repeat(np.arange(count), samples), np.tile(s, count))
    distances, normals = levels.linearised(points)
    distances, normals = distances.reshape(count, samples, -1), normals.reshape(count, samples, len(levels), -1)
    strides = np.gradient(points.reshape(count, samples, -1) / levels.lengths, axis=1)
    slopes = (normals * strides[:, :, None]).sum(axis=3)
    is_on = np.abs(distances) < TOUCH
    apart = ~(is_on.mean(axis=1, keepdims=True) > 0.5)
    above = distances > 0
    changes = above[:, 1:] != above[:, :-1]
    reach = np.linalg.norm(strides[:, 1:], axis=2)[..., None]
    close = np.minimum(np.abs(distances[:, 1:]), np.abs(distances[:, :-1])) < reach
    turns = (slopes[:, 1:] * slopes[:, :-1] <= 0) & (slopes[:, 1:] != slopes[:, :-1]) & close & apart

    path, i, level = np.nonzero(turns)
    extreme = bracketed(lambda x: _slopes(levels, paths, path, level, x), s[i], s[i + 1])
    at_extreme = levels.linearised(paths(path, extreme))[0][np.arange(len(path)), level]
    touches = np.abs(at_extreme) < TOUCH
    found = [Crossings(path[touches], level[touches], extreme[touches])]
    brackets = []
    for end in (i, i + 1):
        crossed = ~touches & (above[path, end, level] != (at_extreme > 0))
        brackets.append((path[crossed], level[crossed], s[end][crossed], extreme[crossed]))
    path, i, level = np.nonzero(changes & apart & ~turns)
    brackets.append((path, level, s[i], s[i + 1]))

    path, level, a, b = map(np.concatenate, zip(*brackets, strict=True))
    rows = np.arange(len(path))
    found.append(Crossings(path, level, bracketed(lambda x: levels.values(paths(path, x))[rows, level], a, b)))
    path, i, level = np.nonzero((is_on & apart)[:, :: samples - 1])  # at the ends, no change of sign need show
    found.append(Crossings(path, level, i.astype(float)))
    return Crossings(*map(np.concatenate, zip(*found, strict=True)))


def _slopes(levels: Levels, paths: Paths, path: Any, level: Any, s: Array) -> Array:
    directions = paths(path, s + _NUDGE) - paths(path, s - _NUDGE)
    return np.asarray((levels.gradients(paths(path, s))[np.arange(len(s)), level] * directions).sum(axis=1))


def segments(starts: Array, ends: Array) -> Paths:
    """Straight paths."""
    return lambda path, s: starts[path] + s[:, None] * (ends[path] - starts[path])

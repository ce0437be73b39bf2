"""Finding the parts of a boundary: from the outline in the plane, and by Newton's method in any dimension."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from pdebench.geometry.box import sample
from pdebench.geometry.levels import TOUCH, Levels, levels_in
from pdebench.geometry.outline import Outline
from pdebench.geometry.parts import BESIDE, Part
from pdebench.geometry.selection import either_side, selected
from pdebench.geometry.shape import Shape
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_STARTS = {1: 128, 2: 16, 3: 8}  # of Newton's method toward each level, edge and vertex
_MOST_STARTS = 20_000
_SEEN = 36  # points kept of each arc


def parts_of_outline(shape: Shape, selectors: Sequence[Expr], outline: Outline) -> tuple[list[Part], Outline]:
    """The parts, interfaces among them, and the outline with each boundary arc's own."""
    keys = [(arc.level, arc.selected, arc.is_interface) for arc in outline.arcs]
    parts = {}
    for key in dict.fromkeys(keys):
        level, chosen, is_interface = key
        curves = tuple(arc.curve for arc, own in zip(outline.arcs, keys, strict=True) if own == key)
        seen = np.concatenate([curve.at(np.linspace(0, 1, _SEEN)) for curve in curves])
        parts[key] = Part(shape, level, () if is_interface else tuple(selectors), chosen, seen, curves, is_interface)
    arcs = [arc if arc.is_interface else replace(arc, part=parts[k]) for arc, k in zip(outline.arcs, keys, strict=True)]
    return list(parts.values()), Outline(arcs, outline.corners)


def find_parts(shape: Shape, selectors: Sequence[Expr], data: Sequence[Expr] = ()) -> list[Part]:
    """In any dimension, with the interfaces at which the `data` switch.

    However small a part is, it has a whole level, an edge between two or a vertex between three. Newton's method
    goes to each of those, and the boundary is looked at on every side of them.
    """
    box, inner_levels = shape.box, levels_in(data, shape.box)
    own = list(dict.fromkeys([*shape.levels.formulas, *inner_levels]))
    levels = Levels(list(dict.fromkeys([*own, *levels_in(selectors, box)])), box)
    points, owners = _beside_edges(levels, len(own), len(shape.space))
    below, above = either_side(levels, points, owners)
    crossed = (levels.values(below) > 0) != (levels.values(above) > 0)
    in_below, in_above, chosen = shape.inside(below), shape.inside(above), selected(selectors, below, above)
    groups: dict[tuple[Expr, tuple[bool, ...], bool], list[int]] = {}
    is_first = crossed.any(axis=1) & (crossed.argmax(axis=1) == owners)  # where levels coincide, the first has the part
    for i in np.flatnonzero(is_first & (in_below | in_above)).tolist():
        level = own[owners[i]]
        if in_below[i] != in_above[i]:
            groups.setdefault((level if in_below[i] else -level, tuple(chosen[i].tolist()), False), []).append(i)
        elif level in inner_levels:
            groups.setdefault((level, (), True), []).append(i)
    return [
        Part(shape, level, () if is_interface else tuple(selectors), picks, points[rows], is_interface=is_interface)
        for (level, picks, is_interface), rows in groups.items()
    ]


def _beside_edges(levels: Levels, surfaces: int, dimension: int) -> tuple[Array, Array]:
    """Points on each of the first levels, anywhere and just beside others, with the number of the one they are on."""
    rng, found = np.random.default_rng(0), []
    for size in range(1, min(dimension, max(_STARTS)) + 1):
        groups = [(k, *others) for k in range(surfaces) for others in combinations(range(len(levels)), size - 1)]
        chosen = np.repeat([group for group in groups if len(set(group)) == size], _STARTS[size], axis=0)
        chosen = chosen[np.sort(rng.permutation(len(chosen))[:_MOST_STARTS])]
        offsets = BESIDE * rng.choice([-1, 1], chosen.shape) * (np.arange(size) > 0)
        points = levels.onto(sample(levels.box, len(chosen)), chosen, offsets)
        distances = levels.linearised(points)[0]
        is_met = np.abs(distances[np.arange(len(points)), chosen[:, 0]]) < TOUCH / 100
        is_met &= ((np.abs(distances) < TOUCH / 100) | (np.abs(distances) > BESIDE / 2)).all(axis=1)
        found.append((points[is_met], chosen[is_met, 0]))
    points, owners = map(np.concatenate, zip(*found, strict=True))
    return points, owners

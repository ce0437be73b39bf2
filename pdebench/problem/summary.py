"""A problem in a line or two, as a notebook shows it."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import shorten
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pdebench.problem.model import Problem

_WIDTH = 100  # characters of the equations, and of the domain


def signature(problem: Problem) -> str:
    """Such as `u, v (x, t)`."""
    names = dict.fromkeys(unknown.part_of or unknown.name for unknown in problem.dependents)
    return f"{', '.join(names)}{' ' * (len(names) > 1)}({', '.join(problem.coordinates)})"


def summary(problem: Problem, name: str = "") -> str:
    equations = brief("; ".join(equation.text for equation in problem.equations))
    box = brief(", ".join(f"{axis.name} in [{axis.lo:.6g}, {axis.hi:.6g}]" for axis in problem.axes))
    count = len({c.text for c in (*problem.all_conditions, *problem.pins)}) + sum(a.periodic for a in problem.axes)
    where = f"for {box}" if problem.is_box else f"on a shape within {box}"
    return f"<Problem{f' {brief(name)!r}' if name else ''}: {equations} {where}, {count} condition{'s' * (count != 1)}>"


def misshapen(shape: Sequence[int], coordinates: Sequence[str]) -> str:
    """A refusal of points."""
    wanted = f"(n, {len(coordinates)}), with the columns {', '.join(coordinates)}"
    return f"The points have shape {tuple(shape)}. Give them as {wanted}."


def brief(text: str) -> str:
    return shorten(text, _WIDTH, placeholder=" ...")

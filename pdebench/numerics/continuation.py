"""Natural continuation: a root is followed along a family of equations, from an easy one to the one wanted."""

from collections.abc import Callable
from typing import TypeVar

from pdebench.errors import SolveError

Root = TypeVar("Root")

_SHRINK, _GROWTH = 0.3, 2.0  # of the stride, after a failure and after a success
_MOST_FAILURES = 12
_FOLD = 0.02  # of the way so far: if strides must be shorter, the branch turns back


def follow(solve: Callable[[float, Root], Root], root: Root, stride: float = 1.0) -> Root:
    """From the root at θ = 0 to that at 1. `solve(θ, start)` raises `SolveError` if its start is too far off."""
    reached, failures = 0.0, 0
    while reached < 1:
        share = min(1.0, reached + stride)
        try:
            root = solve(share, root)
        except SolveError:
            stride, failures = _SHRINK * (share - reached), failures + 1
            if failures > _MOST_FAILURES or stride < _FOLD * reached:
                raise
            continue
        reached, stride = share, _GROWTH * (share - reached)
    return root

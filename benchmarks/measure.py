"""Timing and memory. Both sides of a row are timed by the same routine: `seconds`, or `time_to` for a climb."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np

import pdebench
from benchmarks.truths import Case
from pdebench.bench.truth import Truth

_ENOUGH = 5  # seconds of samples
_REPEATS = 9


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


def typical(measure: Callable[[], float], repeats: int = _REPEATS) -> float:
    """The median of some times. Work that takes seconds is repeated less."""
    samples = [measure()]
    while len(samples) < repeats and sum(samples) < _ENOUGH:
        samples.append(measure())
    return median(samples)


def seconds(work: Callable[[], object], repeats: int = _REPEATS) -> float:
    def once() -> float:
        start = perf_counter()
        work()
        return perf_counter() - start

    return typical(once, repeats)


def inner_call(work: Callable[[], object], owner: object, name: str) -> Callable[[], Any]:
    """The last call of `owner.name` that the work makes, to be repeated without what surrounds it."""
    function = getattr(owner, name)
    with patch.object(owner, name, autospec=True, side_effect=function) as spy:
        work()
    return partial(function, *spy.call_args.args, **spy.call_args.kwargs)


def peak_bytes(work: Callable[[], object]) -> float:
    """The rise of the resident memory at its peak (Linux)."""

    def status(key: str) -> int:
        return 1024 * int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    work()
    return status("VmHWM") - before


def time_to(
    error: float, truth: Truth | Case, method: Any, problem: pdebench.Problem, l2: bool = False, **options: Any
) -> float:
    """Seconds until a rung truly has this maximum (or relative L2) error; set-up and earlier rungs count."""
    reached = inf

    def observe(rung: pdebench.Rung, spent: float) -> bool:
        nonlocal reached
        if truth.errors(np.reshape(rung.evaluate(truth.points), truth.values.shape))[l2] <= error:
            reached = spent
        return reached < inf

    pdebench.solve(problem, method, observe=observe, **{"tol": error, **options})
    return reached


def show(time: float) -> str:
    return "not reached" if time == inf else f"{time:.3g} s" if time >= 0.1 else f"{1e3 * time:.3g} ms"


def faster(work: str, ours: float, name: str, theirs: float, target: float, limit: float = inf) -> Row:
    """A peer that did not get there within `limit` seconds gives a lower bound."""
    ratio = min(theirs, limit) / ours
    result = "over " * (theirs == inf) + (f"{ratio:.3g}x" if ratio < 1000 else f"{ratio:,.0f}x")
    peer = f"{name}: {show(theirs)}" + f" in {limit:g} s" * (theirs == inf)
    return Row(work, show(ours), peer, result, f"{target:g}x", target <= ratio < inf)


def within(work: str, ours: float, name: str, theirs: float, target: float) -> Row:
    ratio = ours / theirs
    return Row(
        work, show(ours), f"{name}: {show(theirs)}", f"{ratio:.2f}x its time", f"{target:g}x or less", ratio <= target
    )

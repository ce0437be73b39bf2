"""What the audit adds to the time of a solve with default options."""

from collections.abc import Iterator
from itertools import product
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import patch

import pdebench
from benchmarks.measure import Row, show
from pdebench.solving.audit.auditor import Auditor, Verdict

_MOST = 0.3  # of the time without it
_REPEATS = 21


def _times(problem: pdebench.Problem, method: str) -> tuple[float, float]:
    """Of one solve, and of the audits in it. An audit's own solves, and their audits, count once."""
    audit, spans = Auditor.__call__, {}

    def timed(*arguments: Any, **options: Any) -> Verdict:
        start = perf_counter()
        verdict = audit(*arguments, **options)
        for inner in [begun for begun in spans if begun > start]:
            del spans[inner]
        spans[start] = perf_counter() - start
        return verdict

    with patch.object(Auditor, "__call__", timed):
        start = perf_counter()
        pdebench.solve(problem, method)
        return perf_counter() - start, sum(spans.values())


def shares() -> Iterator[Row]:
    for number, method in product((5, 8), ("fdm", "ann")):
        problem = pdebench.load(f"problem{number}")
        whole, audit = map(median, zip(*(_times(problem, method) for _ in range(_REPEATS)), strict=True))
        added = audit / (whole - audit)
        ours, target = f"{show(audit)} of {show(whole)}", f"{_MOST:.0%} or less"
        yield Row(f"The audit, problem {number}, {method}", ours, "", f"adds {added:.0%}", target, added <= _MOST)

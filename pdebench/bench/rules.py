"""A study's rules, from what the user typed."""

import re
from collections.abc import Iterable

from pdebench.bench.manifest import TARGETS, Rules
from pdebench.errors import ProblemError
from pdebench.solving.goal import ROUND_OFF
from pdebench.solving.options import in_bytes

_MOST_TARGETS = 6  # each is a column


def read_rules(
    targets: str | Iterable[float] | float | None = None, norm: str = "max", memory: str | float | None = None
) -> Rules:
    if (name := norm.strip().lower()) not in ("max", "l2"):
        raise ProblemError(f"The norm cannot be '{norm}'.", "Give max or l2.")
    return Rules(
        targets=TARGETS if targets is None else _targets(targets),
        norm="l2" if name == "l2" else "max",
        memory=None if memory is None else in_bytes(memory),
    )


def _targets(given: str | Iterable[float] | float) -> tuple[float, ...]:
    remedy = (
        f"Give up to {_MOST_TARGETS} numbers from {ROUND_OFF:g} to below 1, such as 1e-1,1e-2, with decimal points."
    )
    listed = given if isinstance(given, Iterable) else [given]
    try:
        items = re.findall(r"[^\s,;\[\]]+", given.replace("−", "-")) if isinstance(given, str) else listed
        values = sorted(set(map(float, items)), reverse=True)
    except (TypeError, ValueError):
        values = []
    if not (0 < len(values) <= _MOST_TARGETS and all(ROUND_OFF <= value < 1 for value in values)):
        raise ProblemError(f"The targets cannot be '{given}'.", remedy)
    return tuple(values)

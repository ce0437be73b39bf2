"""A study's rules, from what the user typed."""

import re
from collections.abc import Iterable

from pydantic import ByteSize, TypeAdapter, ValidationError

from pdebench.bench.manifest import TARGETS, Rules
from pdebench.errors import ProblemError
from pdebench.numerals import decimal_point
from pdebench.solving.goal import ROUND_OFF

_MOST_TARGETS = 6  # each is a column
_LEAST_MEMORY = 1e6  # bytes: less must be a number that lacks its unit


def read_rules(
    targets: str | Iterable[float] | float | None = None, norm: str = "max", memory: str | float | None = None
) -> Rules:
    if (name := norm.strip().lower()) not in ("max", "l2"):
        raise ProblemError(f"The norm cannot be '{norm}'.", "Give max or l2.")
    return Rules(
        targets=TARGETS if targets is None else _targets(targets),
        norm="l2" if name == "l2" else "max",
        memory=None if memory is None else _bytes(memory),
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


def _bytes(given: str | float) -> float:
    text = decimal_point(given) if isinstance(given, str) else given
    try:
        count = float(text)
    except ValueError:
        try:
            count = TypeAdapter(ByteSize).validate_python(text)
        except ValidationError:
            count = 0
    if not _LEAST_MEMORY <= count < float("inf"):
        raise ProblemError(f"The memory cannot be '{given}'.", "Give it with a unit, such as 8GB or 500MB.")
    return float(count)

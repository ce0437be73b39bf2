"""The `methods` of a file, with overrides applied and sweeps expanded to one row each."""

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

from pdebench import limits
from pdebench.errors import ProblemError, located
from pdebench.problem.model import Problem
from pdebench.reading.document import Entry
from pdebench.reading.loaded import MethodSpec
from pdebench.solving.options import BUILT_IN, validate


def read_methods(
    entry: Entry | None, overrides: Mapping[str, Mapping[str, Entry]], problem: Problem
) -> tuple[MethodSpec, ...]:
    """`overrides` holds options by method, which replace those of each of its entries."""
    rows: list[MethodSpec] = []
    for item in entry.items() if entry and entry.value else [Entry(name) for name in BUILT_IN]:
        named = Entry({item.value: Entry("")}, item.line) if isinstance(item.value, str) else item
        for method, body in named.mapping("- fdm: {points: 33}", BUILT_IN).items():
            given = body.mapping("{tol: 1e-6}", BUILT_IN[method].model_fields) | dict(overrides.get(method, {}))
            with located(line=item.line):
                for options in (combinations := sweep(given, limits.SWEEP_ROWS, len(rows))):
                    checked = validate(BUILT_IN[method], options, problem).given()
                    rows.append(MethodSpec(method, checked, swept=len(combinations) > 1))
    return tuple(rows)


def sweep(entries: Mapping[str, Entry], most: int, earlier: int = 0) -> list[dict[str, Any]]:
    """The product of all lists."""
    choices = {key: [item.plain() for item in entry.items()] for key, entry in entries.items()}
    widths = choices.get("hidden", [])
    if len(widths) > 1 and len(set(map(str, widths))) < len(widths):
        raise ProblemError(
            "A list is a sweep, and this one repeats a value of 'hidden'.",
            f"Write layers as {'x'.join(map(str, widths))}.",
        )
    count = prod(map(len, choices.values()))
    if not count:
        raise ProblemError("A sweep has an empty list.", "Give at least one value.")
    limits.enforce(earlier + count, most, "The size of the sweep", "Split the study into several files.")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]

"""A problem as a Python dict. It is written out as YAML, so that it means what the same file would."""

import csv
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import StringIO
from numbers import Complex, Number
from typing import Any, ClassVar

import numpy as np
import yaml

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.reading.document import Entry, read

Plain = str | list["Plain"] | dict[str, "Plain"]

_NAME = "problem"  # as messages call a problem that has no file
_DATA = "data as columns.csv"
_NO_WRAP = 2**30  # characters of a line


class _Dumper(yaml.SafeDumper):
    """Files are read as text throughout, so a number needs no quotes."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


def as_yaml(problem: Mapping[Any, Any]) -> str:
    """Each entry has a line of its own."""
    plain = _plain(problem, _NAME, 0)
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NO_WRAP)


def detached(problem: Mapping[Any, Any]) -> tuple[dict[Any, Any], dict[str, bytes]]:
    """Readings that are given as columns, in a dict or a data frame, become a CSV file that the problem names."""
    data: Any = problem.get("data")
    if not hasattr(data, "keys") or "file" in data or "from" in data:
        return dict(problem), {}
    names = [name for name in data if name != "noise"]
    columns = [np.ravel(data[name].tolist() if hasattr(data[name], "tolist") else data[name]) for name in names]
    if len(lengths := {len(column) for column in columns}) != 1:
        cause = f"The columns must have one length, and have {sorted(lengths)}."
        raise ProblemError(cause, 'Write, for example, {"x": xs, "u": us}.', f"{_NAME}['data']")
    text = StringIO()
    cells = (["" if x != x else x for x in column.tolist()] for column in columns)  # NaN was not read
    csv.writer(text).writerows([names, *zip(*cells, strict=True)])
    return {**problem, "data": {"file": _DATA, "noise": data.get("noise")}}, {_DATA: text.getvalue().encode()}


def as_setting(key: str, value: object) -> str:
    """An override as it would be typed. Text is that already."""
    if isinstance(value, str) or value is None:
        return str(value)
    plain = _plain(value, key, 0)
    if isinstance(plain, str):
        return plain
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, default_flow_style=True, width=_NO_WRAP).strip()


def _plain(value: Any, place: str, depth: int) -> Plain:
    limits.enforce(depth, limits.NESTING, "The nesting of the dict", "Flatten it.")
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Mapping):
        given = ((str(key), item) for key, item in value.items() if item is not None)
        return {key: _plain(item, f"{place}[{key!r}]", depth + 1) for key, item in given}
    if isinstance(value, list | tuple | range):
        limits.enforce(len(value), limits.YAML_ENTRIES, f"The length of {place}", "Use fewer.")
        return [_plain(item, f"{place}[{k}]", depth + 1) for k, item in enumerate(value)]
    if hasattr(value, "tolist"):  # arrays, tensors and their scalars
        return _plain(value.tolist(), place, depth + 1)
    if isinstance(value, Complex) and value.imag:
        return f"{value.real!r} + {value.imag!r}*i".replace("+ -", "- ")
    if isinstance(value, Number) or hasattr(value, "free_symbols"):  # sympy prints what the reader takes
        return str(value.real if isinstance(value, complex) else value)
    remedy = (
        'Write it as a formula, such as "sin(pi*x)".' if callable(value) else "Give text, a number, a list or a dict."
    )
    raise ProblemError(f"A value of type {type(value).__name__} cannot stand here.", remedy, place)


@contextmanager
def placed_by_key(text: str) -> Iterator[None]:
    """An error names its entry, as in problem['conditions'][1], since the user has never seen the lines."""
    try:
        yield
    except ProblemError as error:
        if error.file != _NAME or not error.line:
            raise
        places = [place for place, line in _places(read(text)[0], _NAME) if line == error.line]
        place = _NAME if error.cause.startswith("The file has no") or not places else places[-1]
        raise ProblemError(error.cause, error.remedy, place) from None


def _places(entry: Entry, place: str) -> Iterator[tuple[str, int | None]]:
    yield place, entry.line
    if not isinstance(entry.value, str):
        for key, item in entry.value.items() if isinstance(entry.value, dict) else enumerate(entry.value):
            yield from _places(item, f"{place}[{key!r}]")

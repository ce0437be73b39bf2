"""What the rows of `pdebench run` are called, in tables and in figures."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from pdebench.bench.records import Record
from pdebench.solving.options import BUILT_IN

_IN_THE_SCHEME = {"order", "solver", "optimizer", "constraints"}
_IN_OTHER_COLUMNS = {"hidden", "activation", "points", "steps", "omega"}


def who(record: Record) -> str:
    """fdm, ann, or a plug-in's own name."""
    return record.method if record.method in BUILT_IN else record.label or record.method


def setting(key: str, value: Any) -> str:
    """With no space in it, so that it stays on one line."""
    text = ",".join(f"{k}:{v}" for k, v in value.items()) if isinstance(value, Mapping) else value
    return f"{key}={text}"


def varied(settings: Iterable[Mapping[str, Any]]) -> set[str]:
    """The keys that do not have one value in all."""
    first, *others = settings
    return {key for other in others for key in {*first, *other} if other.get(key) != first.get(key)}


def _grouped(records: Sequence[Record], by: Callable[[Record], Hashable]) -> dict[Hashable, list[dict[str, Any]]]:
    groups: dict[Hashable, list[dict[str, Any]]] = {}
    for record in records:
        groups.setdefault(by(record), []).append(record.options)
    return groups


def _names(records: Sequence[Record], hidden: set[str], also: Mapping[str, set[str]]) -> list[str]:
    """What really ran, and the options that tell a row from others that ran the same."""
    twins = {kind: varied(rows) for kind, rows in _grouped(records, lambda r: (r.method, r.scheme)).items()}

    def name(r: Record) -> str:
        shown = (twins[r.method, r.scheme] | also.get(r.method, set())) - (hidden if r.method in BUILT_IN else set())
        options = (setting(key, value) for key, value in r.options.items() if key in shown or not r.scheme)
        return " ".join(filter(None, [who(r), r.scheme, *options]))

    return list(map(name, records))


def method_names(records: Sequence[Record]) -> list[str]:
    """For the table, whose other columns give sizes and steps."""
    return _names(records, _IN_THE_SCHEME | _IN_OTHER_COLUMNS, {})


def numbered(records: Sequence[Record]) -> dict[str, Record]:
    """For figures: by the number of the row, and with each option that takes several values."""
    also = {
        str(method): {key for key in varied(rows) if len({str(row[key]) for row in rows if key in row}) > 1}
        for method, rows in _grouped(records, lambda r: r.method).items()
    }
    names = _names(records, _IN_THE_SCHEME, also)
    return {f"{i}: {name}": record for i, (record, name) in enumerate(zip(records, names, strict=True), 1)}

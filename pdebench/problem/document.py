"""A YAML file as text, lists and mappings that know their line."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from pdebench.errors import ProblemError, suggest


@dataclass(frozen=True)
class Entry:
    """Scalars stay text, so `NO`, `010` and `1e-6` mean what they look like."""

    value: str | list[Entry] | dict[str, Entry]
    line: int | None = None

    def error(self, cause: str, remedy: str) -> ProblemError:
        return ProblemError(cause, remedy, line=self.line)

    def text(self, what: str) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.error(
                f"Expected {what} here.", "Inside {} or [], put quotes round a formula with commas."
            )
        return self.value.strip()

    def items(self) -> list[Entry]:
        """The list's items; any other entry counts as a list of one."""
        return self.value if isinstance(self.value, list) else [self]

    def mapping(self, example: str, keys: Iterable[str] | None = None) -> dict[str, Entry]:
        """With `keys`, letter case is ignored and other keys are refused."""
        if self.value in ("", "null", "~"):
            return {}
        if not isinstance(self.value, dict):
            raise self.error("Expected names with values here.", f"Write, for example, {example}")
        if keys is None:
            return self.value
        found: dict[str, Entry] = {}
        for written, entry in self.value.items():
            key = written.lower().replace("-", "_").replace(" ", "_")
            if key not in keys:
                raise entry.error(f"Unknown key '{written}'.", suggest(written, keys))
            if key in found:
                raise entry.error(f"The key '{written}' is repeated.", "Keep one of the two.")
            found[key] = entry
        return found

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: entry.plain() for key, entry in self.value.items()}
        return self.value if isinstance(self.value, str) else [entry.plain() for entry in self.value]


def read(content: bytes | str) -> Entry:
    try:
        root = yaml.compose(content, Loader=yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ProblemError(
            f"This is not valid YAML: {getattr(error, 'problem', None) or error}.",
            "Indent with spaces, and put quotes round a formula with commas inside {} or [].",
            line=mark and mark.line + 1,
        ) from None
    return Entry("") if root is None else _entry(root, root.start_mark.line + 1)


def _entry(node: yaml.Node, line: int) -> Entry:
    if isinstance(node, yaml.SequenceNode):
        return Entry([_entry(item, item.start_mark.line + 1) for item in node.value], line)
    if isinstance(node, yaml.ScalarNode):
        return Entry(node.value, line)
    found: dict[str, Entry] = {}
    for key_node, value_node in node.value:
        at = key_node.start_mark.line + 1
        key = _entry(key_node, at).text("a name")
        if key in found:
            raise ProblemError(
                f"The key '{key}' is repeated.", f"Keep it or the one on line {found[key].line}.", line=at
            )
        found[key] = _entry(value_node, at)
    return Entry(found, line)

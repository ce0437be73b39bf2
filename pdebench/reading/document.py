"""A YAML file as text, lists and mappings that know their line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import yaml
from yaml._yaml import CParser

from pdebench import limits
from pdebench.errors import ProblemError, suggest
from pdebench.reading.spelling import excerpt, plain_name

_QUOTE = "Inside {} or [], put quotes round a formula with commas."


@dataclass(frozen=True)
class Entry:
    """Scalars stay text, so `NO`, `010` and `1e-6` mean what they look like."""

    value: str | list[Entry] | dict[str, Entry]
    line: int | None = None

    def error(self, cause: str, remedy: str) -> ProblemError:
        return ProblemError(cause, remedy, line=self.line)

    def text(self, what: str) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.error(f"Expected {what} here.", "Give one, as plain text.")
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


class _Loader(yaml.BaseLoader):
    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        self.buffer = self.buffer.replace("\xa0", " ")  # text pasted from a web page

    def fetch_more_tokens(self) -> None:
        limits.enforce(self.flow_level + len(self.indents), limits.NESTING, "The nesting of the YAML", "Flatten it.")
        super().fetch_more_tokens()


class _QuickLoader(yaml.composer.Composer, CParser, yaml.resolver.BaseResolver):
    """libyaml's scanner, five times as fast. Its own composer would overflow the C stack on deep nesting."""

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        yaml.composer.Composer.__init__(self)
        yaml.resolver.BaseResolver.__init__(self)


def _compose(content: bytes | str) -> tuple[yaml.Node | None, str]:
    """libyaml refuses some texts that PyYAML takes, such as {x:[0, 1]}, and its messages do not name the character."""
    loader = _Loader(content)
    text = loader.buffer.rstrip("\0")
    try:
        return _QuickLoader(text).get_single_node(), text
    except (yaml.YAMLError, RecursionError):
        return loader.get_single_node(), text


def read(content: bytes | str) -> tuple[Entry, str]:
    """The document, and its text as the YAML library decoded it."""
    limits.enforce(len(content), limits.FILE_BYTES, "The file's size in bytes", "Put data in a 'reference' file.")
    try:
        root, text = _compose(content)
    except ProblemError:
        raise
    except yaml.reader.ReaderError as error:
        raise ProblemError(
            f"The text cannot be read at byte {error.position}: {error.reason}.", "Save the file as UTF-8."
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        raise ProblemError(
            f"This is not valid YAML: {getattr(error, 'problem', None) or error}.",
            f"Indent with spaces, not tabs, and put a space after each colon. {_QUOTE}",
            line=mark and mark.line + 1,
        ) from None
    if root is None:
        return Entry(""), ""
    return _entry(root, root.start_mark.line + 1, 0, count(1)), text


def _entry(node: yaml.Node, line: int, depth: int, seen: Iterator[int]) -> Entry:
    limits.enforce(next(seen), limits.YAML_ENTRIES, "The number of entries, with aliases expanded,", "Use fewer.")
    limits.enforce(depth, limits.NESTING, "The nesting of the YAML", "Flatten it.")
    if isinstance(node, yaml.ScalarNode):
        return Entry(node.value.encode(errors="replace").decode(), line)  # an escape may be half a character
    if isinstance(node, yaml.CollectionNode) and node.flow_style:
        _check_commas(node)
    if isinstance(node, yaml.SequenceNode):
        return Entry([_entry(item, item.start_mark.line + 1, depth + 1, seen) for item in node.value], line)
    found: dict[str, Entry] = {}
    for key_node, value_node in node.value:
        at = key_node.start_mark.line + 1
        key = plain_name(_entry(key_node, at, depth + 1, seen).text("a name"))
        if key in found:
            raise ProblemError(f"The key '{key}' is repeated.", f"Keep it or that on line {found[key].line}.", line=at)
        found[key] = _entry(value_node, at, depth + 1, seen)
    return Entry(found, line)


def _check_commas(node: yaml.CollectionNode) -> None:
    """Inside {} or [], YAML cuts a formula or a decimal number at its comma."""
    for item in node.value:
        key, value = item if isinstance(item, tuple) else (None, item)
        if not isinstance(value, yaml.ScalarNode) or value.style:
            continue
        line = value.start_mark.line + 1
        if value.value.count("(") > value.value.count(")"):
            raise ProblemError(
                f"YAML cut '{excerpt(value.value)}' at a comma, or a bracket is open.", _QUOTE, line=line
            )
        if isinstance(key, yaml.ScalarNode) and not value.value and key.value[:1].isdigit():
            raise ProblemError(
                f"YAML cut a number at the comma before '{key.value}'.", "Use a decimal point.", line=line
            )

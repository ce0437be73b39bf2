"""The files that a problem file names. They are read once, and then travel with the problem."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pdebench import limits
from pdebench.errors import ProblemError, located


@dataclass(eq=False)
class Folder:
    path: Path = Path()
    stored: Mapping[str, bytes] | None = None  # with these, the disk is never touched
    contents: dict[str, bytes] = field(default_factory=dict)  # of all that was read, by the name as typed
    tables: dict[Any, Any] = field(default_factory=dict)  # made of them: a sweep reads its formulas many times
    trees: dict[Any, Any] = field(default_factory=dict)  # of its formulas, which each member or trial reads again

    def path_of(self, name: str) -> Path:
        return self.path / name.replace("\\", "/")

    def read(self, name: str, what: str) -> bytes:
        """`what` is the file's role, for a message."""
        if name in self.contents:
            return self.contents[name]
        path = self.path_of(name)
        if not (os.path.isfile(path) if self.stored is None else name in self.stored):
            raise ProblemError(f"There is no {what} file '{path}'.", "Give its path relative to the problem file.")
        self.contents[name] = read_bytes(path) if self.stored is None else self.stored[name]
        return self.contents[name]


def read_bytes(path: Path) -> bytes:
    with located(file=str(path)):
        try:
            limits.enforce(path.stat().st_size, limits.REFERENCE_BYTES, "The file's size in bytes", "Use fewer points.")
            return path.read_bytes()
        except OSError as error:
            raise ProblemError(f"Cannot read the file: {error.strerror}.", "Check its path and permissions.") from None

"""Output that survives mishaps: a reader that goes away, as `head` does, or a write that is cut short."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO


class Unbreakable:
    """A text stream that drops what it is given once its pipe is closed."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or open(os.devnull, "w")  # noqa: SIM115  # None: closed before Python started

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._guarded():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._guarded():
            self._stream.flush()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            with open(os.devnull, "w") as nowhere:  # so that Python's own last flush succeeds too
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write to, whose content takes the place of `path` only once it is complete and on the disk."""
    path = Path(os.path.realpath(path))  # a link stays one
    partial = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        yield partial
        with partial.open("rb+") as stream:
            os.fsync(stream.fileno())
        if path.is_file():
            partial.chmod(path.stat().st_mode)  # a private file stays private
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

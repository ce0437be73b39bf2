"""Output whose reader may go away, as `head` does, without ending the work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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

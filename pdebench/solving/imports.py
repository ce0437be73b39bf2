"""Acting on a library once it is imported, without importing it."""

import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class _Watcher:
    """A finder that leaves the finding to the others, and adds a call to the end of the import."""

    def __init__(self, names: Collection[str], act: Callable[[ModuleType], None]) -> None:
        self.awaited, self.act = set(names), act
        self.thread = threading.get_ident()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.awaited or threading.get_ident() != self.thread:
            return None
        self.awaited.remove(name)  # so that the search passes this finder by
        spec = find_spec(name)
        self.awaited.add(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                if module.__name__ in self.awaited:
                    self.act(module)

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


@contextmanager
def when_imported(names: Collection[str], act: Callable[[ModuleType], None]) -> Iterator[None]:
    """Call `act` on each of these modules: now if it is loaded, or else when this thread imports it in the block."""
    for name in names:
        if module := sys.modules.get(name):
            act(module)
    watcher = _Watcher(names, act)
    sys.meta_path.insert(0, watcher)
    try:
        yield
    finally:
        sys.meta_path.remove(watcher)
        watcher.awaited.clear()

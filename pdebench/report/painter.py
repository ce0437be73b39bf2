"""Further processes that draw a run's figures. They never work while a method is timed."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from ctypes import c_int
from itertools import count
from multiprocessing.connection import Connection, wait
from typing import TYPE_CHECKING, Any

from pdebench.importing import importing
from pdebench.solving.plugins import find_method
from pdebench.solving.resources import cores, environment, using_threads

if TYPE_CHECKING:
    from pdebench.bench.study import Results
    from pdebench.bench.tasks import Task
    from pdebench.report.render import Files

_SPAWN = multiprocessing.get_context("spawn")  # a process forked from the command would inherit locks from threads
_MANY_CASES = 6  # their figures take thrice as long as the painter's start
_MOST_HANDS = 4  # a run of one problem has few more figures


def _cores() -> int:
    """Those that drawing may take."""
    return min(cores(), _MOST_HANDS)


class Painter:
    """Its start takes a second, so it is used only if the command must wait for torch anyway, or has much to draw.

    On Linux it forks once it has loaded matplotlib, and so has a hand on each core. The command then need not draw.
    """

    def __init__(self) -> None:
        self._process: multiprocessing.process.BaseProcess | None = None
        self._pipes: list[Any] = []  # to each hand
        self._taken = c_int(0)  # how many drawings have been begun

    def prepare(self, tasks: Sequence["Task"]) -> None:
        """Before tasks that run in this process."""
        methods = dict.fromkeys(task.method for task in tasks)
        if "ann" in methods and "torch" not in sys.modules and _cores() > 1:
            # A method that cannot be loaded fails in its own row.
            with self.starting(_cores()), using_threads(tasks[0].threads), importing(), suppress(Exception):
                for method in methods:
                    find_method(method)

    @contextmanager
    def starting(self, hands: int) -> Iterator[None]:
        """It loads matplotlib during the block, which ends only when it is idle."""
        self._start(hands)
        yield
        for pipe in self._pipes:
            with suppress(EOFError, OSError):
                pipe.recv()

    def _start(self, hands: int) -> None:
        pairs = [_SPAWN.Pipe() for _ in range(hands if sys.platform == "linux" else 1)]
        self._pipes, other_ends = map(list, zip(*pairs, strict=True))
        self._taken = _SPAWN.RawValue(c_int, 0)
        self._process = _SPAWN.Process(target=_serve, args=(other_ends, self._taken), daemon=True)
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # which it inherits: Ctrl-C is for the command alone
        try:
            # No module of the working folder stands in for Python's own, and it has no threads when it forks.
            with environment({"PYTHONSAFEPATH": "1"}), using_threads(1):
                self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        for end in other_ends:
            end.close()

    def begin(self, results: "Results") -> None:
        """It draws while this process shows and writes the tables."""
        if not self._process and len(results.manifest.cases) >= _MANY_CASES and _cores() > 1:
            self._start(_cores() - 1)
        for pipe in self._pipes:
            with suppress(OSError):
                pipe.send(results)

    def files(self, results: "Results") -> Iterator["Files"]:
        """Those of each drawing in turn. What no hand delivers is drawn here."""
        has_free_core = 0 < len(self._pipes) < _cores()
        painted = dict(_share(results, self._taken)) if has_free_core else {}
        awaited = list(self._pipes)
        for number in count():
            while awaited and number not in painted:
                pipe: Any = wait(awaited)[0]
                try:
                    painted |= pipe.recv()
                except (EOFError, OSError):
                    awaited.remove(pipe)
            if number not in painted:
                painted |= _share(results, c_int(number))
            if (files := painted.pop(number)) is None:
                return
            yield files

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()  # which ends a forked hand
        if self._process:
            self._process.kill()  # it writes no file
            self._process.join()


def _share(results: "Results", taken: c_int) -> Iterator[tuple[int, "Files | None"]]:
    """Take the next drawing, until None marks the end. Without a lock, the worst is that two take the same."""
    with importing():
        from pdebench.report.render import drawings, paint

    every = drawings(results)
    while (number := taken.value) < len(every):
        taken.value = number + 1
        yield number, paint(every[number])
    yield len(every), None


def _serve(pipes: list[Connection], taken: c_int) -> None:
    with suppress(Exception):  # the command then draws the figures itself, and reports what is wrong
        with importing():
            from pdebench.report.render import warm_up

            warm_up()
        pipe = _one_each(pipes)
        pipe.send({})  # it is ready, and has drawn nothing
        for number, files in _share(pipe.recv(), taken):
            pipe.send({number: files})
    os._exit(0)  # unloading matplotlib would take time from the other hands


def _one_each(pipes: list[Connection]) -> Connection:
    """Fork until each process has one of the pipes."""
    own, *others = pipes
    if others and os.fork() == 0:
        own.close()
        return _one_each(others)
    for pipe in others:
        pipe.close()
    return own

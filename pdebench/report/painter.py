"""A second process that draws a share of a run's figures. It never works while a method is timed."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from ctypes import c_int
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from pdebench.solving.plugins import find_method
from pdebench.solving.resources import environment, using_threads

if TYPE_CHECKING:
    from pdebench.bench.study import Results
    from pdebench.bench.tasks import Task
    from pdebench.report.render import Painted

_SPAWN = multiprocessing.get_context("spawn")  # a forked process would inherit locks from threads
_READY = "ready"
_MANY_CASES = 6  # their figures take thrice as long as the painter's start


@contextmanager
def importing() -> Iterator[None]:
    """A library makes many objects and no garbage, so collecting meanwhile only adds a tenth to its import."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Painter:
    """Its start takes a second, so it is used only if the command must wait for torch anyway, or has much to draw."""

    def __init__(self) -> None:
        self._process: multiprocessing.process.BaseProcess | None = None

    def prepare(self, tasks: Sequence["Task"]) -> None:
        """Before tasks that run in this process."""
        methods = dict.fromkeys(task.method for task in tasks)
        if "ann" in methods and "torch" not in sys.modules and _cores() > 1:
            # A method that cannot be loaded fails in its own row.
            with self.starting(), using_threads(tasks[0].threads), importing(), suppress(Exception):
                for method in methods:
                    find_method(method)

    @contextmanager
    def starting(self) -> Iterator[None]:
        """It loads matplotlib during the block, which ends only when it is idle."""
        self._start()
        yield
        with suppress(EOFError, OSError):
            self._pipe.recv()

    def _start(self) -> None:
        self._pipe, other_end = _SPAWN.Pipe()
        self._taken = _SPAWN.RawValue(c_int, 0)
        self._process = _SPAWN.Process(target=_serve, args=(other_end, self._taken), daemon=True)
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # which it inherits: Ctrl-C is for the command alone
        try:
            with environment({"PYTHONSAFEPATH": "1"}):  # no module of the working folder stands in for Python's own
                self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        other_end.close()

    def begin(self, results: "Results") -> None:
        """It draws while this process loads matplotlib and writes the tables."""
        if self._process:
            with suppress(OSError):
                self._pipe.send(results)

    def paint(self, results: "Results") -> "Painted":
        """Draw beside it. What it fails to deliver is left out, for `write_run` to draw."""
        if not self._process:
            if len(results.manifest.cases) < _MANY_CASES or _cores() == 1:
                return {}
            self._start()
            self.begin(results)
        with closing(self):
            painted = _share(results, self._taken)
            with suppress(EOFError, OSError):
                while (theirs := self._pipe.recv()) == _READY:
                    pass
                painted |= theirs
        return painted

    def close(self) -> None:
        if self._process:
            self._process.kill()  # it writes no file
            self._process.join()


def _share(results: "Results", taken: c_int) -> "Painted":
    """Take the next drawing until none is left. Without a lock, the worst is that both take the same."""
    from pdebench.report.render import drawings, paint

    painted, every = {}, drawings(results)
    while (number := taken.value) < len(every):
        taken.value = number + 1
        painted[number] = paint(every[number])
    return painted


def _serve(pipe: Connection, taken: c_int) -> None:
    with suppress(Exception):  # the command then draws the figures itself, and reports what is wrong
        with importing():
            from pdebench.report.render import warm_up

            warm_up()
        pipe.send(_READY)
        pipe.send(_share(pipe.recv(), taken))

"""Warm processes that perform tasks. Pebble kills and replaces one that crashes or hangs."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache

from pebble import ProcessExpired, ProcessPool

from pdebench.bench.machine import versions
from pdebench.bench.tasks import Outcome, Task, code_of, perform
from pdebench.errors import ProblemError
from pdebench.solving.resources import environment
from pdebench.streams import Unbreakable

_ENVIRONMENT = {
    # A signal.py or random.py in the working folder must not stand in for Python's own while a worker starts.
    "PYTHONSAFEPATH": "1",
    # Dask's nanny sets this. Then each large temporary is mapped afresh, which slows the networks and not the grids.
    "MALLOC_TRIM_THRESHOLD_": None,
}


class Workers:
    """Until `close`, the environment of this process is the one that workers need, since they may start any time."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: ProcessPool | None = None
        self._waiting: set[Future[Outcome]] = set()
        self._cleanup = ExitStack()
        self._cleanup.enter_context(environment(_ENVIRONMENT))

    def submit(self, task: Task, source: str) -> "Future[Outcome]":
        """`source` is the digest of the code that the task was planned with."""
        if not (self._pool and self._pool.active):  # a pool breaks when a worker is killed between tasks
            self._give_up()
            # A forked process would inherit locks from threads, and whatever plug-in code was loaded.
            self._pool = ProcessPool(self._count, initializer=_prepare, context=multiprocessing.get_context("spawn"))
            self._cleanup.callback(self._pool.join)
            self._cleanup.callback(self._pool.stop)
        future = self._pool.schedule(_perform_checked, (task, source, task.code), timeout=task.patience)
        self._waiting.add(future)
        future.add_done_callback(self._waiting.discard)
        return future

    def watch(self) -> None:
        """A broken pool never answers for the tasks in its queue."""
        if self._pool and not self._pool.active:
            self._give_up()

    def close(self) -> None:
        self._give_up()
        self._cleanup.close()

    def _give_up(self) -> None:
        for future in list(self._waiting):
            future.cancel()


def outcome_of(task: Task, future: "Future[Outcome]") -> Outcome:
    """Wait for a task of `Workers`. A method that ends or blocks its process has failed."""
    try:
        return future.result()
    except TimeoutError:
        return task.failure(f"The method hung: it was killed after {task.patience:.0f} s.")
    except ProcessExpired as error:
        return task.failure(f"The method crashed: its process ended with status {error.exitcode}.")


def check_source(found: str, expected: str) -> None:
    if found != expected:
        cause = "A worker runs other pdebench code than this command."
        raise ProblemError(cause, "Install the same version everywhere, restart the workers, and add --resume.")


def _prepare() -> None:
    os.dup2(2, 1)  # what a method prints must not mix with the tables or the JSON
    sys.stdout, sys.stderr = Unbreakable(sys.stdout), Unbreakable(sys.stderr)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Also where the parent was killed while a method hangs."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


@cache
def _loaded_code(method: str) -> str:
    """A module is imported once, so what counts is its file at that time."""
    return code_of(method)


def _perform_checked(task: Task, source: str, code: str) -> Outcome:
    """A record's key names the code, so no other code may make it."""
    check_source(versions()["source"], source)
    if _loaded_code(task.method) != code:
        cause = f"A worker has other code for '{task.method}' than this command."
        raise ProblemError(cause, "Give each worker the same file, leave it unchanged, and add --resume.")
    return perform(task)

"""Tasks on a Dask cluster. Each thread of a Dask worker hands them to a process of its own, new for each command."""

import multiprocessing
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from time import monotonic

from pdebench.bench.machine import versions
from pdebench.bench.tasks import Outcome, Task
from pdebench.bench.workers import Workers, check_source, outcome_of
from pdebench.errors import ProblemError

_CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 30.0  # long enough for a nanny to restart its worker, or for an adaptive cluster to add one

_hosted: dict[int, tuple[str, Workers]] = {}
"""On a Dask worker: by thread, the command that it serves, and that command's process."""


class Cluster:
    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        try:
            from distributed import Client
        except ImportError:
            remedy = "Install the extra from a clone: pip install '.[dask]'."
            raise ProblemError("--scheduler needs Dask.", remedy) from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ProblemError(f"No Dask scheduler answers at {address}: {error}.", "Check the address.") from None
        self._executor = self._client.get_executor(pure=False)  # equal calls are separate samples
        self._address, self._say, self._command = address, say, uuid.uuid4().hex
        self._empty_since: float | None = None

    def check_workers(self) -> None:
        """Before any work. A worker that joins later checks itself at each task."""
        with self._connected():
            answers = self._client.run(versions, on_error="return")
        for found in answers.values():
            check_source(found["source"] if isinstance(found, dict) else "no pdebench", versions()["source"])

    def submit(self, task: Task, source: str) -> "Future[Outcome]":
        with self._connected():
            future: Future[Outcome] = self._executor.submit(_perform_hosted, task, source, self._command)
        return future

    def watch(self) -> None:
        """Dask would wait for a worker for ever, and in silence."""
        with self._connected():
            staffed = bool(self._client.nthreads())
        if staffed:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = monotonic()
            self._say(f"The cluster has no workers. Waiting up to {WORKER_WAIT_SECONDS:g} s for one.")
        elif monotonic() - self._empty_since > WORKER_WAIT_SECONDS:
            raise ProblemError(f"The Dask cluster at {self._address} has no workers.", "Start some, and add --resume.")

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask's errors for a closed connection have no common base
            cause = f"The Dask scheduler at {self._address} no longer answers ({error})."
            raise ProblemError(cause, "Start it again, and add --resume.") from None

    def close(self) -> None:
        with self._client, suppress(ProblemError), self._connected():  # the scheduler may be gone
            self._client.run(_dismiss, self._command, on_error="ignore")


def _perform_hosted(task: Task, source: str, command: str) -> Outcome:
    thread = threading.get_ident()
    if thread in _hosted and _hosted[thread][0] != command:
        _hosted.pop(thread)[1].close()
    if thread not in _hosted:
        # A daemon may have no children, lest they outlive it. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        _hosted[thread] = command, Workers(1)
    return outcome_of(task, _hosted[thread][1].submit(task, source))


def _dismiss(command: str) -> None:
    for thread in [thread for thread, (served, _) in list(_hosted.items()) if served == command]:
        _hosted.pop(thread)[1].close()

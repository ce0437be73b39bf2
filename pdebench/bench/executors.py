"""Where tasks run: in this process, in local worker processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass

from pdebench.bench.tasks import Outcome, Task, perform
from pdebench.bench.worker import perform_isolated, stop_workers
from pdebench.errors import ProblemError


@dataclass(frozen=True)
class Runner:
    executor: Executor | None = None  # None: in this process
    parallel: bool = False

    def outcomes(self, tasks: Sequence[Task], report: Callable[[str], None]) -> Iterator[Outcome]:
        """As they finish."""
        if self.executor is None:
            yield from (perform(task, report) for task in tasks)
            return
        futures = {self.executor.submit(perform_isolated, task): task for task in tasks}
        for future in as_completed(futures):
            task = futures.pop(future)
            try:
                outcome = future.result()
            except ProblemError:
                raise
            except Exception as error:  # the cluster gave the task up
                outcome = task.failure(f"The task was lost: {type(error).__name__}: {error}")
            outcome.record.key, outcome.record.parallel = task.key, self.parallel
            yield outcome


@contextmanager
def runner(jobs: int = 1, scheduler: str | None = None, isolated: bool = False) -> Iterator[Runner]:
    if scheduler:
        with _cluster(scheduler) as executor:
            yield Runner(executor, parallel=True)
    elif jobs > 1 or isolated:
        pool = ThreadPoolExecutor(jobs)
        try:
            yield Runner(pool, parallel=jobs > 1)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_workers()
    else:
        yield Runner()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise ProblemError(
            "--scheduler needs Dask.", "Install the extra from a clone: pip install '.[dask]'."
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ProblemError(f"No Dask scheduler answers at {address}: {error}.", "Check the address.") from None
    with client:
        yield client.get_executor(pure=False)  # equal calls are separate samples

"""Where tasks run: in this process, in local worker processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from pdebench.bench.cluster import Cluster
from pdebench.bench.machine import versions
from pdebench.bench.tasks import Outcome, Task, perform
from pdebench.bench.workers import Workers, outcome_of
from pdebench.errors import ProblemError
from pdebench.solving.resources import available_memory

_ATTEMPTS = 3  # at a lost task: a machine that fails is rare, and three in a row point at the cluster itself
_WATCH_SECONDS = 1.0  # between looks at the workers while nothing finishes


@dataclass(frozen=True)
class Runner:
    workers: Workers | Cluster | None = None  # None: in this process
    parallel: bool = False
    memory: float | None = None  # bytes for each task's rungs; None leaves it to the machine that does the task

    def outcomes(self, tasks: Sequence[Task], report: Callable[[str], None]) -> Iterator[Outcome]:
        """As they finish. A task that is lost on the way is sent again."""
        if self.workers is None:
            yield from (perform(task, report) for task in tasks)
            return
        for attempt in range(1, _ATTEMPTS + 1):
            lost = []
            for task, outcome in _distributed(self.workers, tasks):
                outcome.record.parallel = self.parallel
                if outcome.record.lost and attempt < _ATTEMPTS:
                    lost.append(task)
                else:
                    yield outcome
            tasks = lost


def _distributed(workers: Workers | Cluster, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
    futures = {workers.submit(task, versions()["source"]): task for task in tasks}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    while futures:
        try:
            future = finished.get(timeout=_WATCH_SECONDS)
        except Empty:
            workers.watch()
            continue
        task = futures.pop(future)
        try:
            outcome = future.result() if isinstance(workers, Cluster) else outcome_of(task, future)
        except ProblemError:
            raise
        except Exception as error:  # of the pool or the cluster: a method's own errors are in its record
            outcome = task.failure(f"The task was lost: {type(error).__name__}: {error}", lost=True)
        yield task, outcome


@contextmanager
def runner(
    jobs: int = 1,
    scheduler: str | None = None,
    isolated: bool = False,
    say: Callable[[str], None] = print,
    memory: float | None = None,
) -> Iterator[Runner]:
    """Unless `memory` is given, local jobs share what one would get."""
    if scheduler:
        with closing(Cluster(scheduler, say)) as cluster:
            cluster.check_workers()
            yield Runner(cluster, True, memory)
    elif jobs > 1 or isolated:
        with closing(Workers(jobs)) as workers:
            yield Runner(workers, jobs > 1, memory or available_memory() / jobs)
    else:
        yield Runner(memory=memory)

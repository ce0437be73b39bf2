"""A warm process that performs tasks, and that can be killed and replaced when one crashes or hangs."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from pdebench.bench.tasks import Outcome, Task, perform
from pdebench.errors import ProblemError

_local = threading.local()
_running: set["subprocess.Popen[bytes]"] = set()


def _relay(stream: IO[bytes], queue: "SimpleQueue[Any]") -> None:
    """Pass on each message, and None once the other side has gone."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            queue.put(pickle.load(stream))
    queue.put(None)


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        _running.add(self.process)
        self.replies: SimpleQueue[Outcome | ProblemError | None] = SimpleQueue()
        threading.Thread(target=_relay, args=(self.process.stdout, self.replies), daemon=True).start()

    def perform(self, task: Task) -> Outcome:
        assert self.process.stdin
        try:
            self.process.stdin.write(pickle.dumps(task))
            self.process.stdin.flush()
            reply = self.replies.get(timeout=task.patience)
        except Empty:
            self.process.kill()
            self.process.wait()
            return task.failure(f"The method hung: it was killed after {task.patience:.0f} s.")
        except BrokenPipeError:
            reply = None
        if isinstance(reply, ProblemError):
            raise reply
        return reply or task.failure(f"The method crashed: its process ended with status {self.process.wait()}.")


def perform_isolated(task: Task) -> Outcome:
    """In the calling thread's own worker process."""
    if not hasattr(_local, "worker") or _local.worker.process.poll() is not None:
        _local.worker = _Worker()
    outcome: Outcome = _local.worker.perform(task)
    return outcome


def stop_workers() -> None:
    while _running:
        process = _running.pop()
        process.kill()
        process.wait()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a method prints must not reach the parent's pipe
    tasks: SimpleQueue[Task] = SimpleQueue()

    def listen() -> None:
        _relay(sys.stdin.buffer, tasks)
        os._exit(0)  # the parent has gone, perhaps while a method hangs

    threading.Thread(target=listen, daemon=True).start()
    while task := tasks.get():
        reply: Outcome | ProblemError
        try:
            reply = perform(task)
        except ProblemError as error:
            reply = error
        replies.write(pickle.dumps(reply))
        replies.flush()
    threading.Event().wait()


if __name__ == "__main__":
    _serve()

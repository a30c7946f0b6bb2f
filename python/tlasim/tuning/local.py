"""Runs each configuration in a forked process of its own, and again if that dies.

A process that ran several would let one pass on what an earlier one had left in a shared output.
"""

from __future__ import annotations

import collections
import contextlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Mapping
from multiprocessing.connection import Connection, wait

from ..errors import TlaError
from .space import Configuration
from .trial import Job, Outcome

_ATTEMPTS = 3
# Forking lets `build` be a closure, or live in a notebook.
_PROCESSES = multiprocessing.get_context("fork")


def _work(job: Job, configuration: Configuration, own: Connection, parents: Connection) -> None:
    # Or a long outcome would wait for ever for a parent that has died.
    parents.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.pop("TLASIM_SUMMARY", None)  # or each configuration would print a table
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # OpenMP would wait for threads that a fork does not copy
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stderr(nowhere):
        outcome = job.run(configuration)
    with contextlib.suppress(AttributeError, OSError, ValueError):  # there may be no stdout
        sys.stdout.flush()
    with contextlib.suppress(ConnectionError):
        own.send(outcome)


class _Worker:
    def __init__(self, job: Job, index: int, configuration: Configuration) -> None:
        self.index = index
        self.connection, theirs = _PROCESSES.Pipe(duplex=False)
        self.process = _PROCESSES.Process(
            target=_work, args=(job, configuration, theirs, self.connection)
        )
        self.process.start()
        theirs.close()

    def end(self) -> str:
        """Says how it ended."""
        self.process.kill()
        self.process.join()
        self.connection.close()
        code = self.process.exitcode or 0
        return f"exit status {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"


def run_locally(
    job: Job, todo: Mapping[int, Configuration], worker_count: int
) -> Generator[tuple[int, Outcome], None, None]:
    """Each index of `todo` with its outcome, as they finish."""
    if multiprocessing.current_process().daemon:
        raise TlaError(
            "tlasim.tune: a daemonic process, such as a worker of multiprocessing.Pool, cannot "
            "start workers; call it from the main process"
        )
    waiting = collections.deque(todo)
    deaths: collections.Counter[int] = collections.Counter()
    workers: dict[Connection, _Worker] = {}
    try:
        while waiting or workers:
            while waiting and len(workers) < worker_count:
                index = waiting.popleft()
                worker = _Worker(job, index, todo[index])
                workers[worker.connection] = worker
            ready = wait(list(workers))
            for worker in [w for connection, w in workers.items() if connection in ready]:
                index, outcome = worker.index, None
                with contextlib.suppress(EOFError, OSError):
                    outcome = worker.connection.recv()
                cause = workers.pop(worker.connection).end()
                if outcome is not None:
                    yield index, outcome
                    continue
                deaths[index] += 1
                if deaths[index] < _ATTEMPTS:
                    waiting.append(index)
                else:
                    yield index, Outcome("crashed", f"{_ATTEMPTS} workers died on it: {cause}")
    finally:
        for worker in workers.values():
            worker.end()

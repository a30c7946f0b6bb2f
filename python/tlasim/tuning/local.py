"""Runs configurations on forked processes, and replaces any that dies."""

from __future__ import annotations

import collections
import contextlib
import multiprocessing
import os
import signal
from collections.abc import Generator, Mapping
from multiprocessing.connection import Connection, wait

from .trial import Configuration, Job, Outcome

_ATTEMPTS = 3
# Forking lets `build` be a closure, or live in a notebook.
_PROCESSES = multiprocessing.get_context("fork")


def _serve(
    job: Job, todo: Mapping[int, Configuration], own: Connection, others: list[Connection]
) -> None:
    # With the parent's ends closed here, its death ends each worker too.
    for connection in others:
        connection.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with (
        open(os.devnull, "w") as nowhere,
        contextlib.redirect_stderr(nowhere),
        contextlib.suppress(EOFError, ConnectionError),
    ):
        while True:
            own.send(job.run(todo[own.recv()]))


class _Worker:
    def __init__(self, job: Job, todo: Mapping[int, Configuration], others: list[Connection]):
        self.connection, theirs = _PROCESSES.Pipe()
        self.process = _PROCESSES.Process(
            target=_serve, args=(job, todo, theirs, [self.connection, *others])
        )
        self.process.start()
        theirs.close()
        self.index = -1

    def give(self, index: int) -> None:
        self.index = index
        # If it has died, the next wait tells.
        with contextlib.suppress(ConnectionError):
            self.connection.send(index)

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
    waiting = collections.deque(todo)
    deaths: collections.Counter[int] = collections.Counter()
    workers: dict[Connection, _Worker] = {}
    try:
        while waiting or workers:
            while waiting and len(workers) < worker_count:
                worker = _Worker(job, todo, list(workers))
                workers[worker.connection] = worker
                worker.give(waiting.popleft())
            ready = wait(list(workers))
            for worker in [w for connection, w in workers.items() if connection in ready]:
                index = worker.index
                try:
                    outcome = worker.connection.recv()
                except (EOFError, ConnectionError):
                    cause = workers.pop(worker.connection).end()
                    deaths[index] += 1
                    if deaths[index] < _ATTEMPTS:
                        waiting.append(index)
                    else:
                        yield index, Outcome("crashed", f"{_ATTEMPTS} workers died on it: {cause}")
                    continue
                if waiting:
                    worker.give(waiting.popleft())
                else:
                    workers.pop(worker.connection).end()
                yield index, outcome
    finally:
        for worker in workers.values():
            worker.end()

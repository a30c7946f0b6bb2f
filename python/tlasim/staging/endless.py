"""Stops compile-time Python that does not end: loops that unroll, and those that only spin."""

from __future__ import annotations

import contextlib
import itertools
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

from .trace import Trace, current_trace, refuse

MAX_UNROLLED_ROUNDS = 100_000
MAX_UNROLLED_OPERATIONS = 100_000
_LEAST_SECONDS = 1.0
_SECONDS_PER_LOOK = 0.25


class UnrolledLoop:
    """Counts what one run of a compile-time loop stages."""

    def __init__(self, keyword: str) -> None:
        self._keyword, self._trace = keyword, current_trace()
        self._operations_before = self._trace.operations
        self.rounds = 0

    def begin_round(self) -> None:
        """Refuses a round beyond the limits."""
        operations = self._trace.operations - self._operations_before
        if self.rounds >= MAX_UNROLLED_ROUNDS or operations > MAX_UNROLLED_OPERATIONS:
            refuse(
                f"this `{self._keyword}` has unrolled {self.rounds} iterations into {operations} "
                f"operations, and has not ended; the limits are {MAX_UNROLLED_ROUNDS} and "
                f"{MAX_UNROLLED_OPERATIONS}. tla.range would keep the kernel small"
            )
        self.rounds += 1


def unrolled(items: Iterable[Any]) -> Iterator[Any]:
    """The items of a `for` that unrolls."""
    loop = UnrolledLoop("for")
    for item in items:
        loop.begin_round()
        yield item


class Spinning(BaseException):
    """Raised inside Python code that has stopped staging. No `except Exception` swallows it."""


def seconds_allowed(budget: int) -> float:
    """For Python between two operations. A nanosecond counts as an instruction."""
    return max(budget * 1e-9, _LEAST_SECONDS)


def _raise_spinning_in(thread: int) -> None:
    import ctypes  # slow to import, and rarely needed

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Spinning))


def _use_up_spinning() -> None:
    """Catches one that may be pending. Taking it back would make Python 3.11 hang in any tracer."""
    with contextlib.suppress(Spinning):
        _raise_spinning_in(threading.get_ident())
        for _ in range(100):  # it arrives at the next call or jump back
            time.sleep(0)


@contextlib.contextmanager
def watched(trace: Trace, seconds: float) -> Iterator[None]:
    """Raises Spinning in this thread once it has used so much CPU time without an operation.

    Tracing each line would slow all staging, and a signal would reach only the main thread.
    """
    stager = threading.get_ident()
    clock = time.pthread_getcpuclockid(stager)
    over = threading.Event()
    strikes = itertools.count()

    def watch() -> None:
        operations, since = trace.operations, time.clock_gettime(clock)
        while not over.wait(_SECONDS_PER_LOOK):
            now = time.clock_gettime(clock)
            if trace.operations != operations:
                operations, since = trace.operations, now
            elif now - since > seconds:
                next(strikes)
                _raise_spinning_in(stager)

    watcher = threading.Thread(target=watch, name="tlasim-staging", daemon=True)
    with contextlib.suppress(RuntimeError):  # staging does not need the thread
        watcher.start()
    try:
        yield
    finally:
        over.set()
        if watcher.is_alive():
            watcher.join()
        if next(strikes):
            _use_up_spinning()

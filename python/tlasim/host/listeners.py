"""Who else learns of a launch: the tuner, and the pytest plugin."""

from __future__ import annotations

import contextlib
import contextvars
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from .. import _native, settings

if TYPE_CHECKING:
    from .comparison import Comparison
    from .result import TlaExecutionResult


class RunningTest(Protocol):
    """What the plugin has while a test runs."""

    def capture_folder(self, tensor_bytes: int) -> str | None:
        """Where to capture the launch that is about to start, if anywhere."""

    def launched(self, result: TlaExecutionResult, flags: list[str]) -> None:
        """Takes note of a launch that has ended, and of the flags that repeat it in tla-sim."""

    def compared(self, report: Comparison) -> None:
        """Takes note of what `result.compare` has found."""


_collected: contextvars.ContextVar[list[TlaExecutionResult] | None] = contextvars.ContextVar(
    "tlasim.launches", default=None
)


def _running_test() -> RunningTest | None:
    # The plugin never imports us, so that it costs nothing in other projects' tests.
    test: RunningTest | None = getattr(sys.modules.get("pytest_tlasim"), "running", None)
    return test if _collected.get() is None else None


@contextlib.contextmanager
def collecting() -> Iterator[list[TlaExecutionResult]]:
    """The results of the launches that this thread makes inside the block."""
    results: list[TlaExecutionResult] = []
    token = _collected.set(results)
    try:
        yield results
    finally:
        _collected.reset(token)


def capture_folder(tensor_bytes: int) -> str | None:
    """Where the running test wants the next launch captured."""
    test = _running_test()
    return None if test is None else test.capture_folder(tensor_bytes)


def _replay_flags() -> list[str]:
    """The options in force that decide a launch's findings, and that its case does not hold."""
    options = settings.current()
    given = {
        "--timing-only": options.timing_only,
        "--no-check": not options.check,
        "--strict": options.strict,
        "--unused-sync": options.unused_sync and options.check,
        "--check-values": options.check_values,
        f"--jitter={options.jitter}": options.jitter != 0,
        f"--budget={options.budget}": options.budget != _native.DEFAULT_BUDGET,
    }
    return [flag for flag, is_given in given.items() if is_given]


def announce_comparison(report: Comparison) -> None:
    if (test := _running_test()) is not None:
        test.compared(report)


def announce(result: TlaExecutionResult) -> None:
    """Tells whoever listens of a launch that has ended."""
    if (results := _collected.get()) is not None:
        results.append(result)
    if (test := _running_test()) is not None:
        test.launched(result, _replay_flags())

"""One configuration: how it is run, and what came of it."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .. import _native, settings
from ..errors import TlaError, TlaKernelCompileError
from ..host import listeners
from ..host.result import TlaExecutionResult

Configuration = Mapping[str, Any]
Status = Literal["ok", "does_not_fit", "error", "mismatch", "crashed"]


@dataclass(frozen=True)
class Outcome:
    """`reason` explains any status but "ok". `bound` is the cause that `tla-view` gives."""

    status: Status
    reason: str = ""
    time_us: float | None = None
    cycles: int | None = None
    bound: str = ""
    bound_at: str = ""
    warnings: int = 0
    # Of the binaries, so that a resumed search can tell whether it is the same one.
    cache_keys: str = ""


def _bound_of(result: TlaExecutionResult) -> tuple[str, str]:
    with tempfile.TemporaryDirectory(prefix="tlasim-") as folder:
        trace = os.path.join(folder, "trace.h5")
        result.save_trace(trace)
        bound = json.loads(_native.analyze(trace))["bound"]
    place = f"{os.path.basename(bound['file'])}:{bound['line']}" if bound["line"] else ""
    return bound["cause"], place


def _failure(error: Exception) -> Outcome:
    if isinstance(error, TlaKernelCompileError) and "does not fit" in str(error):
        return Outcome("does_not_fit", str(error))
    kind = "" if isinstance(error, TlaError) else f"{type(error).__name__}: "
    return Outcome("error", f"{kind}{error}")


@dataclass(frozen=True)
class Job:
    """What a worker needs to run any configuration."""

    build: Callable[..., object]
    reference: Any
    options: settings.Settings

    def run(self, configuration: Configuration) -> Outcome:
        """Whatever the user's functions raise is the configuration's failure."""
        try:
            # The search shows its own progress.
            with settings.restored(self.options._replace(progress=False)):
                return self._judge(self._launch(configuration), configuration)
        except Exception as error:
            return _failure(error)

    def _launch(self, configuration: Configuration) -> list[TlaExecutionResult]:
        with listeners.collecting() as results:
            built = self.build(**configuration)
            if not results:
                if not (isinstance(built, tuple) and len(built) == 3 and callable(built[0])):
                    raise TlaError(
                        "`build` must launch a kernel or return (compiled, arguments, block_num), "
                        f"but it returned {type(built).__name__}"
                    )
                compiled, arguments, block_num = built
                compiled(*arguments, block_num=block_num)
        return results

    def _judge(self, results: list[TlaExecutionResult], configuration: Configuration) -> Outcome:
        if self.reference is not None:
            given = self.reference
            comparison = results[-1].compare(given(**configuration) if callable(given) else given)
            if not comparison:
                return Outcome("mismatch", str(comparison))
        longest = max(results, key=lambda result: result.time_us)
        # A board gives a time, but no cycles and no trace.
        bound, bound_at = _bound_of(longest) if longest.cycles else ("", "")
        return Outcome(
            "ok",
            time_us=sum(result.time_us for result in results),
            cycles=sum(result.cycles for result in results),
            bound=bound,
            bound_at=bound_at,
            warnings=sum(len(result.findings) for result in results),
            cache_keys=" ".join(sorted({result.artifact.cache_key for result in results})),
        )

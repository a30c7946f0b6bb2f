"""One configuration: how it is run, and what came of it."""

from __future__ import annotations

import json
import os
import tempfile
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .. import _native, settings
from ..errors import TlaError, TlaKernelCompileError
from ..host import listeners
from ..host.comparison import Tolerance
from ..host.compiled import CompiledKernel
from ..host.kernel import TlaJitFunction
from ..host.result import TlaExecutionResult
from .space import Configuration, Receiver

Status = Literal["ok", "does_not_fit", "error", "mismatch", "crashed"]
_DECISIVE_OPTIONS = (
    *("device", "platform", "set", "l2", "jitter"),
    *("budget", "check", "strict", "unused_sync", "check_values"),
)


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


def _failure(error: BaseException) -> Outcome:
    if isinstance(error, TlaKernelCompileError) and "does not fit" in str(error):
        return Outcome("does_not_fit", str(error))
    if isinstance(error, TlaError):
        return Outcome("error", str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Outcome("error", f"{place.filename}:{place.lineno}: {type(error).__name__}: {error}")


def _launch_returned(built: object, earlier: list[TlaExecutionResult]) -> list[TlaExecutionResult]:
    """Makes the launches that `build` has left to us, if any."""
    with listeners.collecting() as results:
        match built:
            case [CompiledKernel() as compiled, *_] if any(r.artifact is compiled for r in earlier):
                pass
            case [launch, [*arguments]] if callable(launch):
                launch(*arguments)
            case [launch, [*arguments], Mapping() as keywords] if callable(launch):
                launch(*arguments, **keywords)
            case [launch, [*arguments], block_num] if callable(launch):
                launch(*arguments, block_num=block_num)
            case CompiledKernel() | TlaJitFunction():
                pass
            case TlaExecutionResult() if not earlier:  # another thread has launched it
                results.append(built)
            case _ if callable(built):
                built()
    return results


@dataclass(frozen=True)
class Job:
    """What a worker needs to run any configuration."""

    build: Receiver
    reference: Any
    tolerances: Mapping[str, Tolerance]
    options: settings.Settings

    @property
    def conditions(self) -> str:
        """What can change the outcome of some configurations, and leave that of others alone."""
        chip = self.options.chip
        options = {name: getattr(self.options, name) for name in _DECISIVE_OPTIONS}
        given = {"chip": chip and chip.name, **options, "reference": self.reference is not None}
        bounds = {name: str(bound) for name, bound in self.tolerances.items() if bound is not None}
        return json.dumps({name: value for name, value in given.items() if value} | bounds)

    def run(self, configuration: Configuration) -> Outcome:
        """Whatever the user's functions raise is the configuration's failure."""
        try:
            # The search shows its own progress.
            with settings.restored(self.options._replace(progress=False)):
                return self._judge(self._launch(configuration), configuration)
        except (Exception, SystemExit) as error:
            return _failure(error)

    def _launch(self, configuration: Configuration) -> list[TlaExecutionResult]:
        with listeners.collecting() as earlier:
            built = self.build(configuration)
        results = _launch_returned(built, earlier) or earlier
        if not results:
            raise TlaError(
                "`build` must launch a kernel, or return (compiled, (a, b, ...), block_num) or a "
                f"function that launches one, but it returned {type(built).__name__}"
            )
        if not all(result.timed for result in results):
            raise TlaError("a PTO tile kernel is not timed, so it cannot be ranked")
        return results

    def _judge(self, results: list[TlaExecutionResult], configuration: Configuration) -> Outcome:
        if (expected := self.reference) is not None:
            if isinstance(expected, Receiver):
                expected = expected(configuration)
            comparison = results[-1].compare(expected, **self.tolerances)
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

"""The exceptions and warnings of the package, under the vendor's names."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ParamSpec, TypeVar

if TYPE_CHECKING:
    from .host.result import Finding, TlaExecutionResult

_P = ParamSpec("_P")
_R = TypeVar("_R")


class TlaError(RuntimeError):
    """The base of every error that the package raises."""


class TlaCoreAPIError(TlaError):
    """A kernel breaks a rule of the language. The message names its file and line."""


class TlaIRNotExecutableError(TlaError):
    """An operation of the kernel language was called outside a kernel."""


class TlaExecutionError(TlaError):
    """A compilation or a launch failed. If the launch ran, it has `findings` and a `result`."""

    def __init__(
        self,
        message: str = "",
        findings: Sequence[Finding] = (),
        result: TlaExecutionResult | None = None,
    ) -> None:
        super().__init__(message)
        self.findings = list(findings)
        self.result = result

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the trace of the launch, as far as it ran."""
        if self.result is None:
            raise TlaError("there is no trace, since no kernel ran in this process")
        self.result.save_trace(path)

    def __reduce__(self) -> tuple[object, ...]:
        # A result cannot leave its process, but the error must, as from a worker of a pool.
        return type(self), self.args, {**self.__dict__, "result": None}


class TlaKernelCompileError(TlaExecutionError):
    """The compiler refused a kernel or an option, as for buffers that do not fit on chip."""


class TlaUnsupportedAbiError(TlaExecutionError):
    """The arguments of a compilation or a launch do not match the kernel."""


class TlaRuntimeUnavailableError(TlaExecutionError):
    """The device cannot be used as asked."""


class TlaBackendCompilerNotFoundError(TlaExecutionError):
    """The vendor's compiler is needed and missing. Simulation never needs it."""


class TlaCompilerBridgeUnavailableError(TlaExecutionError):
    """The vendor's name for a missing native module, kept for scripts that catch it."""


class RuntimeTensorError(TlaError):
    """A host tensor cannot be made or used as asked."""


class TlaNotSupportedError(TlaError, AttributeError):
    """A name is not supported yet. It is an AttributeError, so that `hasattr` can probe for it."""


class TlaOptionError(TlaError, ValueError):
    """An option of `tlasim.options`, or its environment variable, is unknown or has a bad value."""


class DSLOptimizationWarning(Warning):
    """A kernel unrolls a long loop."""


class TlaPortabilityWarning(UserWarning):
    """A form works here, but release 2.1 of the vendor's stack refuses or ignores it."""


def environment_switch(name: str, default: bool = False) -> bool:
    """Reads an on/off variable, for which an empty value is an absent one."""
    text = os.environ.get(name, "").strip().lower()
    if not text:
        return default
    if text in ("1", "true", "yes", "on", "y"):
        return True
    if text in ("0", "false", "no", "off", "n"):
        return False
    raise TlaOptionError(f"{name} must be 0 or 1, not {text!r}")


def verbose_errors() -> bool:
    """Whether errors keep the package's own frames."""
    return environment_switch("CATLASS_DSL_VERBOSE_ERRORS")


def entry_point(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Makes the traceback of a TlaError end at the user's call of this function."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except TlaError as error:
            if not verbose_errors():
                if error.__traceback__:  # Python 3.10 raises again with this one
                    error.__traceback__.tb_next = None
                error.__traceback__ = None
                error.__cause__ = None  # which also hides the context
            raise  # a bare raise adds no frame

    return call

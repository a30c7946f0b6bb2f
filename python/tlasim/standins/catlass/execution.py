"""The errors of launches, and the format of tensor prints that scripts compare against."""

from tlasim._native import format_tensor_print as _format_print_tensor_record
from tlasim.tla import (
    TlaBackendCompilerNotFoundError,
    TlaCompilerBridgeUnavailableError,
    TlaExecutionError,
    TlaExecutionResult,
    TlaKernelCompileError,
    TlaRuntimeUnavailableError,
    TlaUnsupportedAbiError,
)

__all__ = [
    "TlaBackendCompilerNotFoundError",
    "TlaCompilerBridgeUnavailableError",
    "TlaExecutionError",
    "TlaExecutionResult",
    "TlaKernelCompileError",
    "TlaRuntimeUnavailableError",
    "TlaUnsupportedAbiError",
    "_format_print_tensor_record",
]

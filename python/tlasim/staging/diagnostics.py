"""Turns whatever stops a kernel's compilation into one message at the user's line."""

from __future__ import annotations

import linecache
import re
from collections.abc import Sequence
from types import TracebackType
from typing import TYPE_CHECKING

from .._native import InputError, compiler
from ..errors import TlaError
from .source import from_likeliest_loop
from .trace import is_users

if TYPE_CHECKING:
    from .._native.compiler import Frame

_MAX_CALLERS = 8
# How Python words a call that does not fit a signature.
_BAD_CALL = re.compile(r"(\w+)\(\) (missing|takes|got) ")


def _source_text(frame: Frame, indent: str) -> list[str]:
    text = linecache.getline(frame[0], frame[1]).strip()
    return [indent + text] if text else []


def located(message: str, frames: Sequence[Frame], severity: str = "error") -> str:
    """The message, under its place and over the source line and the calls that led there."""
    if not frames:
        return f"{severity}: {message}"
    lines = [f"{frames[0][0]}:{frames[0][1]}: {severity}: {message}"]
    lines += _source_text(frames[0], "    ")
    for frame in frames[1 : 1 + _MAX_CALLERS]:
        lines.append(f"  called from {frame[0]}:{frame[1]}, in {frame[2]}")
        lines += _source_text(frame, "    ")
    return "\n".join(lines)


def _user_frames(traceback: TracebackType | None) -> list[Frame]:
    frames = []
    while traceback is not None:
        code = traceback.tb_frame.f_code
        if is_users(traceback.tb_frame):
            frames.append((code.co_filename, traceback.tb_lineno, code.co_name))
        traceback = traceback.tb_next
    return frames[::-1]


def _python_message(error: Exception) -> str:
    from .. import tla  # which imports this module

    call = _BAD_CALL.match(str(error)) if isinstance(error, TypeError) else None
    if call and call[1] in tla.__all__:
        return f"tla.{call[1]}: {str(error)[len(call[1]) + 3 :]}"
    return f"{type(error).__name__}: {error}"


def explain_spinning(error: BaseException, seconds: float) -> str:
    """The whole text for Python code that the watchdog of staging stopped."""
    return located(
        f"this Python code has run for {seconds:.3g} s while compiling, without adding to the "
        "kernel, and has not ended; tlasim.options(budget=N) allows it N nanoseconds",
        from_likeliest_loop(_user_frames(error.__traceback__)),
    )


def explain(error: Exception, fallback: Sequence[Frame] = ()) -> str:
    """The whole text for an exception that staging or the compiler raised."""
    frames = _user_frames(error.__traceback__)
    if isinstance(error, compiler.CompileError):
        message, place, notes = error.args
        parts = [located(message, place or frames or fallback)]
        return "\n".join(parts + [located(text, at, "note") for text, at in notes])
    own = isinstance(error, TlaError | InputError)
    return located(str(error) if own else _python_message(error), frames or fallback)

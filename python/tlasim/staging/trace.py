"""The kernel that this thread is staging, and the place that it has reached in the user's code."""

from __future__ import annotations

import contextlib
import contextvars
import enum
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType
from typing import TYPE_CHECKING, NoReturn

from .._native import compiler
from ..errors import TlaCoreAPIError, TlaIRNotExecutableError, TlaPortabilityWarning

if TYPE_CHECKING:
    from .._native.compiler import Attribute, Frame, Operand, Value
    from ..language.control import Block

# The one parameter of the lambdas that the rewrite makes, which are no calls of the user's.
LAZY_MARKER = "_tla_lazy"

MAX_OPERATIONS = 250_000

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_HIDDEN_FILES = (_PACKAGE, contextlib.__file__, "<frozen ")
_COMPREHENSIONS = frozenset({"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"})


class Generation(enum.Enum):
    """Which of the vendor's releases a kernel was written for, as its decorator tells."""

    AUGUST = "August 2026"
    RELEASE_2_1 = "2.1"


def is_users(frame: FrameType) -> bool:
    """Whether a frame is one that the user would expect in a call stack."""
    code = frame.f_code
    if code.co_filename.startswith(_HIDDEN_FILES):
        return False
    if code.co_name == "<lambda>":
        return code.co_varnames[:1] != (LAZY_MARKER,)
    return code.co_name not in _COMPREHENSIONS


def warn_at_user(message: str, category: type[Warning] = TlaPortabilityWarning) -> None:
    """Warns at the innermost line of the user's."""
    frame, level = sys._getframe(), 1
    while frame.f_back and not is_users(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


class Trace:
    """One staging of one kernel."""

    def __init__(self, builder: compiler.Builder, generation: Generation, root: FrameType) -> None:
        self.builder = builder
        self.generation = generation
        self.files: set[str] = set()
        # The hand-written functions that it calls, by symbol.
        self.natives: dict[str, object] = {}
        self.allocation_names: set[str] = set()
        # How often the builder was asked for, which is about once for each operation.
        self.operations = 0
        # How many run-time branches and loops are open.
        self.control_depth = 0
        self.region_depth = 0
        # The thread block of the SIMT function that is open.
        self.threads: tuple[int, ...] | None = None
        # The open `with` blocks, outermost first, and the threads that tla.Kernel gave.
        self.blocks: list[Block] = []
        self.frame_threads: tuple[int, ...] | None = None
        self.in_parallel = False
        # The @tla.jit helpers that are being staged.
        self.helpers: list[object] = []
        self._root = root
        self._frames: list[Frame] = []
        self._warned: set[tuple[Frame, str]] = set()

    def user_frames(self) -> list[Frame]:
        """The user's calls since the kernel's start, innermost first."""
        frames = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame is not self._root:
            if is_users(frame):
                frames.append((frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
            frame = frame.f_back
        return frames

    def here(self) -> compiler.Builder:
        """The builder, set to the user's current line."""
        self.operations += 1
        if self.operations > MAX_OPERATIONS:
            refuse(f"the kernel has more than {MAX_OPERATIONS} operations, which is the limit")
        frames = self.user_frames()
        if frames and frames != self._frames:
            self._frames = frames
            self.files.update([frame[0] for frame in frames])
            self.builder.set_location(frames)
        return self.builder

    def warn_once(self, message: str) -> None:
        """Warns once for each line, however often an unrolled loop passes it."""
        key = (self.user_frames()[0], message)
        if key not in self._warned:
            self._warned.add(key)
            warn_at_user(message)

    @contextlib.contextmanager
    def activated(self) -> Iterator[None]:
        """Makes this the trace that operations go to."""
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)


_active: contextvars.ContextVar[Trace | None] = contextvars.ContextVar("trace", default=None)


def active_trace() -> Trace | None:
    """The kernel that is being staged, if any."""
    return _active.get()


def current_trace(call: str = "this operation") -> Trace:
    """The kernel that is being staged, which `call` needs."""
    trace = _active.get()
    if trace is None:
        raise TlaIRNotExecutableError(f"{call} works only inside a @tla.kernel function")
    return trace


def emit(name: str, operands: Sequence[Operand] = (), /, **attributes: Attribute) -> list[Value]:
    """Appends an operation of the tla dialect at the user's line."""
    return emit_with(name, operands, attributes)


def emit_with(
    name: str, operands: Sequence[Operand], attributes: Mapping[str, Attribute]
) -> list[Value]:
    """As `emit`, for attributes that depend on the call."""
    return (_active.get() or current_trace("tla." + name)).here().op(name, operands, attributes)


def refuse(message: str) -> NoReturn:
    """Stops staging. The user's file and line are added on the way out."""
    raise TlaCoreAPIError(message)


def not_in_2_1(what: str) -> None:
    """Warns about a form that works here, if the kernel was written for a release without it."""
    trace = _active.get()
    if trace is not None and trace.generation is Generation.RELEASE_2_1:
        trace.warn_once(f"release 2.1 refuses {what}")

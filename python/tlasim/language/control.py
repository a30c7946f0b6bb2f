"""Regions, loop ranges and compile-time conditions."""

from __future__ import annotations

import builtins
import functools
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import DSLOptimizationWarning
from ..staging.trace import current_trace, emit, refuse, warn_at_user
from .handle import Handle, refuse_argument
from .layouts import Index
from .operands import known_int, signed_index, static_int
from .scalars import Bool, Int32, Int64, Integer, Numeric, UInt32, UInt64

if TYPE_CHECKING:
    from .._native.compiler import Operand
    from ..staging.endless import UnrolledLoop

_LONG_UNROLL = 64
_INDICES = builtins.range(-(1 << 31), 1 << 31)


class Block:
    """A `with` block of the kernel."""

    def __init__(self, name: str) -> None:
        self._trace = current_trace("tla." + name.replace("vec_", "vec."))
        self._name = name
        # Regions that a thread binding opened within it, and that end with it.
        self._implied: list[Region] = []

    def _begin(self) -> None:
        self._control_depth = self._trace.control_depth
        self._trace.blocks.append(self)

    def _end(self, error_type: object) -> None:
        while self._implied:
            self._implied.pop().__exit__(error_type)
        del self._trace.blocks[self._trace.blocks.index(self) :]


class Region(Block):
    """A `with` block that is a region of the tla dialect."""

    def __init__(
        self, name: str, operands: Sequence[Operand] = (), threads: tuple[int, ...] | None = None
    ) -> None:
        super().__init__(name)
        self._operands, self._threads = operands, threads
        self._scopes_names = name != "mutex_guard"

    def _is_implied(self) -> bool:
        implied = (region for block in self._trace.blocks for region in block._implied)
        return any((r._name, r._threads) == (self._name, self._threads) for r in implied)

    def __enter__(self) -> None:
        self._was_open = self._is_implied()
        if self._was_open:
            return
        attributes = {} if self._threads is None else {"threads": xyz(self._threads)}
        self._trace.here().begin_region(self._name, self._operands, attributes)
        self._begin()
        self._trace.region_depth += 1
        self._outer_threads = self._trace.threads
        self._trace.threads = self._threads or self._outer_threads

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._was_open:
            return
        self._end(error_type)
        self._trace.threads = self._outer_threads
        self._trace.region_depth -= 1
        if error_type is None:
            self._trace.here().end_region()


def xyz(extents: Sequence[Any]) -> tuple[Any, ...]:
    """Up to three extents, as three."""
    return (*extents, 1, 1)[:3]


class Range:
    """The bounds of a run-time loop."""

    def __init__(self, start: Operand, stop: Operand, step: Operand) -> None:
        self._operands = start, stop, step

    def _enter(self) -> tuple[Operand, Operand, Operand]:
        """The bounds, as the loop begins."""
        return self._operands

    def _target(self, index: Any) -> Any:
        """What the `for` statement binds."""
        return index

    def _leave(self) -> None:
        """Follows the end of the loop."""

    def __iter__(self) -> Iterator[Any]:
        refuse(
            "tla.range works only at the head of a `for` statement, in a @tla.kernel or @tla.jit "
            "function whose source can be read; to unroll, use tla.range_constexpr"
        )


def cube() -> Region:
    """The `with` block that cube cores run."""
    return Region("cube")


def vector() -> Region:
    """The `with` block that vector cores run. In a kernel with both, each block has two of them."""
    return Region("vector")


def func(*, mode: str = "simd", thread_block_dim: int | Sequence[int] | None = None) -> Region:
    """A vector function: a `with` block inside `vector()`, which the vector pipe runs as one piece.

    In mode "simd" it works on registers. In mode "simt" it runs once for each of
    `thread_block_dim` threads, a number or `(x, y, z)`; by default those of the `Kernel` around it.
    """
    call = "tla.vec.func"
    if str(mode).lower() not in ("simd", "simt"):
        refuse_argument(call, "mode", '"simd" or "simt"', mode)
    frame_threads = current_trace(call).frame_threads
    if mode.lower() == "simt" and thread_block_dim is None and frame_threads is not None:
        return Region("vec_func", threads=frame_threads)
    if (mode.lower() == "simt") != (thread_block_dim is not None):
        refuse(f'{call}: `thread_block_dim` and mode="simt" go together')
    if thread_block_dim is None:
        return Region("vec_func")
    dims = thread_block_dim if isinstance(thread_block_dim, Sequence) else (thread_block_dim, 1, 1)
    if len(dims) != 3:
        refuse_argument(call, "thread_block_dim", "a number or three", thread_block_dim)
    return Region("vec_func", threads=tuple(static_int(call, "thread_block_dim", d) for d in dims))


def _bounds(call: str, start: Any, end: Any, step: Any) -> dict[str, Any]:
    if end is None and step is not None:
        refuse(f"{call}: `step` needs `end`")
    if end is None:
        start, end = 0, start
    return {"start": start, "end": end, "step": 1 if step is None else step}


def _fits_index(bound: Integer) -> Bool:
    fits: Bool = (
        Int64(Int32(bound)) == bound if bound.signed else bound <= type(bound)(_INDICES[-1])
    )
    return fits


def _narrowed(bounds: Sequence[Any], wide: Sequence[Integer]) -> list[Operand]:
    """As Int32. If one does not fit, the loop has no round and a step of zero, which is a fault."""
    fits = functools.reduce(operator.and_, map(_fits_index, wide))._value
    return [emit("where", [fits, Int32(bound)._value, 0])[0] for bound in bounds]


def range(start: Index, end: Index | None = None, step: Index | None = None) -> Range:
    """A run-time loop with the bounds of Python's `range`. Its index is an Int32.

    The bounds may be of any integer type, but their values must fit an Int32.
    """
    call = "tla.range"
    current_trace(call)
    bounds = _bounds(call, start, end, step)
    operands = {name: signed_index(call, name, bound) for name, bound in bounds.items()}
    for name, operand in operands.items():
        if isinstance(operand, int) and operand not in _INDICES:
            refuse_argument(call, name, "in the range of the loop's Int32 index", operand)
    if known_int(bounds["step"]) == 0:
        refuse(f"{call}: `step` cannot be zero")
    wide = [
        bound
        for bound in bounds.values()
        if isinstance(bound, Int64 | UInt32 | UInt64) and bound._known is None
    ]
    return Range(*(_narrowed(list(bounds.values()), wide) if wide else operands.values()))


def range_constexpr(start: int, end: int | None = None, step: int | None = None) -> builtins.range:
    """A loop that unrolls while compiling, with an int index. It warns from 64 rounds."""
    call = "tla.range_constexpr"
    bounds = [static_int(call, n, bound) for n, bound in _bounds(call, start, end, step).items()]
    if bounds[2] == 0:
        refuse(f"{call}: `step` cannot be zero")
    rounds = builtins.range(*bounds)
    if rounds[_LONG_UNROLL - 1 :]:
        count = rounds.index(rounds[-1]) + 1  # len() ends at 2**63
        message = f"{call} unrolls {count} iterations; tla.range would keep the kernel small"
        warn_at_user(message, DSLOptimizationWarning)
    return rounds


def count_unrolled_round(loop: UnrolledLoop) -> None:
    """Sees each round of a `while const_expr(...)`, whose length is not known beforehand."""
    loop.begin_round()
    if (done := loop.rounds) == _LONG_UNROLL:
        message = f"this `while` unrolls {done} iterations or more; tla.range would keep it small"
        warn_at_user(message, DSLOptimizationWarning)


def const_expr(value: object) -> bool:
    """The truth of a value that must be known while compiling, for `if` or `while`."""
    if isinstance(value, Handle) and not (isinstance(value, Numeric) and value._known is not None):
        refuse_argument("tla.const_expr", "value", "known while compiling", value)
    return bool(value)

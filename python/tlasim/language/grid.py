"""The position of a block in a launch, and of a thread in a SIMT function."""

from __future__ import annotations

from ..staging.trace import current_trace, emit, refuse
from .control import xyz
from .scalars import Int32


def _number(name: str, **attributes: int) -> Int32:
    number: Int32 = Int32._of(emit(name, **attributes)[0])
    return number


def block_idx() -> Int32:
    """The number of this block, from 0. A cube core and its two vector cores share it."""
    return _number("block_idx")


def block_num() -> Int32:
    """How many blocks the launch has."""
    return _number("block_num")


def sub_block_idx() -> Int32:
    """Which of a mixed block's two vector cores this is."""
    return _number("sub_block_idx")


def thread_idx() -> tuple[Int32, Int32, Int32]:
    """This thread's `(x, y, z)` in a SIMT function."""
    x, y, z = (_number("thread_idx", axis=axis) for axis in range(3))
    return x, y, z


def thread_block_dim() -> tuple[Int32, Int32, Int32]:
    """The `(x, y, z)` extents of the SIMT function's threads."""
    call = "tla.arch.thread_block_dim"
    threads = current_trace(call).threads
    if threads is None:
        refuse(f'{call}: must stand inside tla.vec.func(mode="simt")')
    x, y, z = map(Int32, xyz(threads))
    return x, y, z


def sync_threads() -> None:
    """Holds each thread of a SIMT function until all have come here."""
    emit("sync_threads")

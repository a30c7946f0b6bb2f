"""Double buffering: one pipe fills a buffer while another uses the one before.

A `turn` counts the fills. Even turns take the first buffer and odd turns the second. These are
functions because release 2.1 refuses to call a method of ours in a run-time loop.
"""

from typing import Any, TypeVar

import tlasim.tla as tla
from tiles import Index

T = TypeVar("T")

# L0C needs no flags. With these unit flags, mmad and the copy out of L0C wait for each other,
# 512 bytes at a time.
MORE_TO_COME, COMPLETE = 2, 3
# Copies that share out a complete tile of L0C to the two vector cores.
HALF_THE_ROWS_EACH, HALF_THE_COLUMNS_EACH = (
    tla.params.CopyL0C2DstParams(unit_flag=COMPLETE, l0c2ub_mode=mode)
    for mode in (tla.params.L0C2UBMode.SPLIT_M, tla.params.L0C2UBMode.SPLIT_N)
)


@tla.jit
def pick(pair: tuple[T, T], turn: Index) -> T:
    """The pointer or flag of this turn."""
    return pair[0] if turn % 2 == 0 else pair[1]


def allocate_pair(
    shape: tuple[int, ...], dtype: type[tla.Numeric], memory: tla.AddressSpace
) -> tuple[tla.Pointer, tla.Pointer]:
    alignment = 32 if memory is tla.AddressSpace.ub else 1024
    return (
        tla.allocate(shape, dtype, memory, alignment),
        tla.allocate(shape, dtype, memory, alignment),
    )


class Handover:
    """The flags by which two pipes of a core take turns at a pair of buffers."""

    def __init__(self, name: str, filler: Any, user: Any) -> None:
        self.free = tla.flag(f"{name}_free0", user, filler), tla.flag(f"{name}_free1", user, filler)
        self.full = tla.flag(f"{name}_full0", filler, user), tla.flag(f"{name}_full1", filler, user)


def prime(*handovers: Handover) -> None:
    """Marks the buffers as free, before their first turns."""
    for handover in handovers:
        for flag in handover.free:
            tla.set_flag(flag)


def begin_fill(handover: Handover, turn: Index) -> None:
    tla.wait_flag(pick(handover.free, turn))


def end_fill(handover: Handover, turn: Index) -> None:
    tla.set_flag(pick(handover.full, turn))


def begin_use(handover: Handover, turn: Index) -> None:
    tla.wait_flag(pick(handover.full, turn))


def end_use(handover: Handover, turn: Index) -> None:
    tla.set_flag(pick(handover.free, turn))


def drain(*handovers: Handover) -> None:
    """Takes back the last turns' flags, since a kernel must leave none set."""
    for handover in handovers:
        for flag in handover.free:
            tla.wait_flag(flag)

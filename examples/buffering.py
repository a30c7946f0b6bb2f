"""Double buffering: one pipe fills a buffer while another uses the one before.

A `turn` counts the fills. Even turns take the first buffer and odd turns the second.
"""

from typing import Any, TypeVar

import tlasim.tla as tla

T = TypeVar("T")
Index = int | tla.Int32


def ceil_div(a: Index, b: int) -> Index:
    return (a + (b - 1)) // b


@tla.jit
def pick(pair: tuple[T, T], turn: Index) -> T:
    """The pointer or flag of this turn."""
    return pair[0] if turn % 2 == 0 else pair[1]


def allocate_pair(
    shape: tuple[int, ...], dtype: type[tla.Numeric], memory: tla.AddressSpace
) -> tuple[tla.Pointer, tla.Pointer]:
    return tla.allocate(shape, dtype, memory, 512), tla.allocate(shape, dtype, memory, 512)


class Handover:
    """The flags by which two pipes of a core take turns at a pair of buffers.

    Both buffers start free. `close` takes those flags back, since a kernel must leave none set.
    """

    def __init__(self, name: str, filler: Any, user: Any) -> None:
        self.free = tla.flag(f"{name}_free0", user, filler), tla.flag(f"{name}_free1", user, filler)
        self.full = tla.flag(f"{name}_full0", filler, user), tla.flag(f"{name}_full1", filler, user)
        for flag in self.free:
            tla.set_flag(flag)

    def begin_fill(self, turn: Index) -> None:
        tla.wait_flag(pick(self.free, turn))

    def end_fill(self, turn: Index) -> None:
        tla.set_flag(pick(self.full, turn))

    def begin_use(self, turn: Index) -> None:
        tla.wait_flag(pick(self.full, turn))

    def end_use(self, turn: Index) -> None:
        tla.set_flag(pick(self.free, turn))

    def close(self) -> None:
        for flag in self.free:
            tla.wait_flag(flag)

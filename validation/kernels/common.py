"""Views, buffers and hand-overs that the kernels share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import tlasim.tla as tla
from tlasim.language.enums import LayoutTag, Pipe

from ..workload import DType

# A Python int, or an Int32 that has its value when the kernel runs.
Int = Any
_T = TypeVar("_T")

LANES = 64
LOWEST = -3.4028235e38
UB, L1 = tla.AddressSpace.ub, tla.AddressSpace.l1
L0A, L0B, L0C = tla.AddressSpace.l0a, tla.AddressSpace.l0b, tla.AddressSpace.l0c
BROADCAST = tla.params.NormalLoadParams(tla.params.LoadDist.DIST_BRC_B32)
PACKED = tla.params.NormalStoreParams(tla.params.StoreDist.DIST_PACK_B32)


def ceil_div(a: Int, b: Int) -> Int:
    return (a + (b - 1)) // b


@tla.jit
def smaller(a: Int, b: Int) -> Int:
    return min(a, b)


def window(tensor: tla.Tensor, row: Int, column: Int, rows: Int, columns: Int) -> tla.Tensor:
    """The part of a matrix from an element on, cropped at the matrix's edge."""
    return tla.get_tile(tensor, tla.make_coord(row, column), tla.make_shape(rows, columns))


def packed(pointer: tla.Pointer, rows: Int, columns: Int, tag: LayoutTag) -> tla.Tensor:
    """A dense on-chip matrix."""
    return tla.make_tensor(pointer, tla.make_layout_with_tag((rows, columns), pointer.dtype, tag))


def transposed(matrix: tla.Tensor) -> tla.Tensor:
    """The transpose of a whole row-major matrix, over the same memory."""
    rows, columns = matrix.shape
    shape, stride = tla.make_shape(columns, rows), tla.make_stride(1, columns)
    layout = tla.make_layout(shape, stride, layoutTag=tla.arch.ColumnMajor)
    return tla.make_tensor(matrix.ptr, layout)


def at(pointer: tla.Pointer, offset: Int = 0, length: int = 0) -> tla.Tensor:
    """UB from an element on: one register's worth, unless `length` says otherwise."""
    shape = tla.make_shape(length or 2048 // pointer.dtype.width)
    return tla.make_tensor(pointer + offset, tla.make_layout(shape, tla.make_stride(1)))


def signal(name: str, source: Pipe, target: Pipe) -> None:
    """Holds `target` until `source` has finished its earlier work."""
    flag = tla.flag(name, source, target)
    tla.set_flag(flag)
    tla.wait_flag(flag)


def await_stores() -> None:
    """In a vector function, makes later loads see earlier stores."""
    tla.local_mem_bar(tla.params.MemType.VEC_STORE, tla.params.MemType.VEC_LOAD)


@tla.jit
def pick(items: Sequence[_T], index: Int) -> _T:
    """`items[index]`, for an index that may be known only at run time."""
    chosen = items[0]
    for i in tla.range_constexpr(1, len(items)):
        chosen = items[i] if index == i else chosen
    return chosen


class Slots:
    """Equal buffers that are used in turn: use number `turn` has buffer `turn % count`."""

    def __init__(self, space: tla.AddressSpace, dtype: DType, size: int, count: int) -> None:
        self.size, self.count = size, count
        self.base = tla.allocate(size * count, dtype, space, 32 if space in (UB, L1) else 1024)

    def slot(self, turn: Int) -> Int:
        return 0 if self.count == 1 else turn % self.count

    def __getitem__(self, turn: Int) -> tla.Pointer:
        pointer: tla.Pointer = self.base + self.slot(turn) * self.size
        return pointer


class Handover:
    """The flags by which one pipe fills `count` buffers in turn, and another empties them."""

    def __init__(self, name: str, count: int, producer: Pipe, consumer: Pipe) -> None:
        self._full = [tla.flag(f"{name}_full{i}", producer, consumer) for i in range(count)]
        self._free = [tla.flag(f"{name}_free{i}", consumer, producer) for i in range(count)]
        for flag in self._free:
            tla.set_flag(flag)

    def acquire(self, turn: Int) -> None:
        tla.wait_flag(pick(self._free, turn % len(self._free)))

    def publish(self, turn: Int) -> None:
        tla.set_flag(pick(self._full, turn % len(self._full)))

    def consume(self, turn: Int) -> None:
        tla.wait_flag(pick(self._full, turn % len(self._full)))

    def pass_on(self, turn: Int) -> None:
        full = pick(self._full, turn % len(self._full))
        tla.set_flag(full)
        tla.wait_flag(full)

    def release(self, turn: Int) -> None:
        tla.set_flag(pick(self._free, turn % len(self._free)))

    def drain(self) -> None:
        for flag in self._free:
            tla.wait_flag(flag)

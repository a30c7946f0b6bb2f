"""The named constants of the language."""

from __future__ import annotations

import enum


class _Named(enum.Enum):
    def __str__(self) -> str:
        return self.name


class AddressSpace(enum.IntEnum):
    """A memory: `gm` is global; `l1`, `l0a`, `l0b` and `l0c` are the cube's; `ub` the vector's."""

    generic = 0
    gm = 1
    l1 = 2
    l0a = 3
    l0b = 4
    l0c = 5
    ub = 6

    def __str__(self) -> str:
        return self.name


class LayoutTag(str, enum.Enum):
    """How a tensor's elements are arranged. A tag equals its name."""

    RowMajor = "RowMajor"
    ColumnMajor = "ColumnMajor"
    zN = "zN"
    nZ = "nZ"
    zZ = "zZ"
    nN = "nN"
    zNUnAlign = "zNUnAlign"
    L0Clayout = "L0Clayout"
    zZMxScale = "zZMxScale"
    nNMxScale = "nNMxScale"
    RowMajorMxScaleA = "RowMajorMxScaleA"
    ColMajorMxScaleA = "ColMajorMxScaleA"
    RowMajorMxScaleB = "RowMajorMxScaleB"
    ColMajorMxScaleB = "ColMajorMxScaleB"

    def __str__(self) -> str:
        return self.name

    @property
    def is_linear(self) -> bool:
        """Whether each axis has one stride, as opposed to a layout of fractals."""
        return self in (LayoutTag.RowMajor, LayoutTag.ColumnMajor)


class Pipe(_Named):
    """An in-order queue of a core. The value is the instruction set's name for it."""

    SCALAR = "S"
    VECTOR = "V"
    CUBE = "M"
    MTE1 = "MTE1"
    MTE2 = "MTE2"
    MTE3 = "MTE3"
    FIX = "FIX"
    ALL = "ALL"
    MTE4 = "MTE4"
    MTE5 = "MTE5"
    V2 = "V2"


class MaskPattern(_Named):
    """A fixed choice of lanes, for `create_mask`."""

    ALL = enum.auto()
    ALLF = enum.auto()
    VL1 = enum.auto()
    VL2 = enum.auto()
    VL3 = enum.auto()
    VL4 = enum.auto()
    VL8 = enum.auto()
    VL16 = enum.auto()
    VL32 = enum.auto()
    VL64 = enum.auto()
    VL128 = enum.auto()
    M3 = enum.auto()
    M4 = enum.auto()
    H = enum.auto()
    Q = enum.auto()


class ReductionOp(_Named):
    """How `reduce` combines a register's lanes."""

    ADD = "add"
    MAX = "max"
    MIN = "min"

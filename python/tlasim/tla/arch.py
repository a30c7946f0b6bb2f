"""The chip: a block's and a thread's position, layout tags, pipes and memory sizes."""

from typing import TYPE_CHECKING

from ..host.device import get_capacity_in_bytes
from ..language.enums import AddressSpace, LayoutTag, Pipe
from ..language.grid import (
    block_idx,
    block_num,
    sub_block_idx,
    sync_threads,
    thread_block_dim,
    thread_idx,
)
from ..language.later import missing_name
from ..language.memory import get_dyn_ub
from ..staging.trace import not_in_2_1

RowMajor = LayoutTag.RowMajor
ColumnMajor = LayoutTag.ColumnMajor
zN = LayoutTag.zN
nZ = LayoutTag.nZ
zNUnAlign = LayoutTag.zNUnAlign
L0Clayout = LayoutTag.L0Clayout
zZMxScale = LayoutTag.zZMxScale
nNMxScale = LayoutTag.nNMxScale
RowMajorMxScaleA = LayoutTag.RowMajorMxScaleA
ColMajorMxScaleA = LayoutTag.ColMajorMxScaleA
RowMajorMxScaleB = LayoutTag.RowMajorMxScaleB
ColMajorMxScaleB = LayoutTag.ColMajorMxScaleB

SCALAR = Pipe.SCALAR
VECTOR = Pipe.VECTOR
CUBE = Pipe.CUBE
MTE1 = Pipe.MTE1
MTE2 = Pipe.MTE2
MTE3 = Pipe.MTE3
FIX = Pipe.FIX

# Only the older generation has these, so each use passes through __getattr__ to be warned of.
zZ: LayoutTag
nN: LayoutTag
L1: AddressSpace
L0A: AddressSpace
L0B: AddressSpace
L0C: AddressSpace
UB: AddressSpace
_OLDER = {
    **{tag.name: tag for tag in (LayoutTag.zZ, LayoutTag.nN)},
    **{space.name.upper(): space for space in AddressSpace if space > AddressSpace.gm},
}

__all__ = [
    "CUBE",
    "FIX",
    "L0A",
    "L0B",
    "L0C",
    "L1",
    "MTE1",
    "MTE2",
    "MTE3",
    "SCALAR",
    "UB",
    "VECTOR",
    "ColMajorMxScaleA",
    "ColMajorMxScaleB",
    "ColumnMajor",
    "L0Clayout",
    "RowMajor",
    "RowMajorMxScaleA",
    "RowMajorMxScaleB",
    "block_idx",
    "block_num",
    "get_capacity_in_bytes",
    "get_dyn_ub",
    "nN",
    "nNMxScale",
    "nZ",
    "sub_block_idx",
    "sync_threads",
    "thread_block_dim",
    "thread_idx",
    "zN",
    "zNUnAlign",
    "zZ",
    "zZMxScale",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name in _OLDER:
            not_in_2_1(f"tla.arch.{name}")
            return _OLDER[name]
        missing_name("tla.arch", name, __all__)

"""The parameter objects of copies, loads, stores, casts and `mmad`."""

from typing import TYPE_CHECKING

from ..language.later import missing_name
from ..language.params import (
    AtomicMode,
    BlockLoadParams,
    BlockStoreParams,
    CastParams,
    ComputeOrder,
    CopyL0C2DstParams,
    CopyParams,
    CopyUbToGmParams,
    HF32Mode,
    L0C2UBMode,
    LoadDist,
    LoadParams,
    MaskLoadDist,
    MaskLoadParams,
    MaskStoreDist,
    MaskStoreParams,
    MemType,
    NormalLoadParams,
    NormalStoreParams,
    PostMode,
    QuantMode,
    RegSlot,
    RoundMode,
    SatMode,
    StoreDist,
    StoreParams,
    UnalignLoadParams,
    UnalignStoreParams,
)

__all__ = [
    "AtomicMode",
    "BlockLoadParams",
    "BlockStoreParams",
    "CastParams",
    "ComputeOrder",
    "CopyL0C2DstParams",
    "CopyParams",
    "CopyUbToGmParams",
    "HF32Mode",
    "L0C2UBMode",
    "LoadDist",
    "LoadParams",
    "MaskLoadDist",
    "MaskLoadParams",
    "MaskStoreDist",
    "MaskStoreParams",
    "MemType",
    "NormalLoadParams",
    "NormalStoreParams",
    "PostMode",
    "QuantMode",
    "RegSlot",
    "RoundMode",
    "SatMode",
    "StoreDist",
    "StoreParams",
    "UnalignLoadParams",
    "UnalignStoreParams",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        missing_name("tla.params", name, __all__)

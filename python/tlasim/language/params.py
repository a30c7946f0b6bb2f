"""The parameter objects of copies, loads, stores, casts and `mmad`."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from .later import missing_name

if TYPE_CHECKING:
    from .scalars import Float32
    from .tensor import Tensor


class _Choice(enum.IntEnum):
    def __str__(self) -> str:
        return self.name


class _Word(enum.Enum):
    def __str__(self) -> str:
        return str(self.value)


class _Params:
    # A run-time branch or loop cannot carry one.
    _compile_time: ClassVar[bool] = True


class QuantMode(_Choice):
    """Whether a copy out of L0C multiplies by a scale: none, one number, or one per column."""

    NO_QUANT = 0
    PER_TENSOR = 1
    PER_CHANNEL = 2


class L0C2UBMode(_Choice):
    """Which vector core receives an L0C tile: one of the two, or half each, by rows or columns."""

    NO_SPLIT_VEC_0 = 0
    NO_SPLIT_VEC_1 = 1
    SPLIT_M = 2
    SPLIT_N = 3


class ComputeOrder(_Choice):
    """The axis along which `mmad` produces its fractals first. The values are the same."""

    M_FIRST = 0
    N_FIRST = 1


class HF32Mode(_Choice):
    """Whether `mmad` first rounds Float32 operands to a shorter mantissa, and how ties go."""

    HF32_DISABLE = 0
    HF32_NEAREST_ZERO = 1
    HF32_NEAREST_EVEN = 2


class MemType(_Choice):
    """A class of UB accesses that `local_mem_bar` orders."""

    VEC_STORE = 0
    VEC_LOAD = 1
    SCALAR_STORE = 2
    SCALAR_LOAD = 3
    VEC_ALL = 4
    SCALAR_ALL = 5


class AtomicMode(_Word):
    """Whether a copy to global memory overwrites or adds."""

    NONE = "none"
    ADD = "add"


class RegSlot(_Word):
    """Which narrow lane within each wide lane a cast reads or writes."""

    ZERO = "zero"
    ONE = "one"
    TWO = "two"
    THREE = "three"


class SatMode(_Word):
    """Whether a cast clamps to the target's range. UNKNOWN does not."""

    UNKNOWN = "unknown"
    SAT = "sat"
    NOSAT = "nosat"


class _RoundModeType(enum.EnumMeta):
    if not TYPE_CHECKING:

        def __getattr__(cls, name):
            members = cls.__dict__.get("_member_map_", {})
            return members.get(name) or missing_name("tla.params.RoundMode", name, members)


class RoundMode(_Word, metaclass=_RoundModeType):
    """How a cast rounds: to nearest with ties away from zero, down, up, or toward zero."""

    CAST_ROUND = "cast_round"
    CAST_FLOOR = "cast_floor"
    CAST_CEIL = "cast_ceil"
    CAST_TRUNC = "cast_trunc"


class PostMode:
    """Whether a load or store advances its address. Only POST_MODE_NORMAL is supported."""

    POST_MODE_NORMAL = "norm"
    POST_MODE_UPDATE = "update"


class LoadDist:
    """How a load spreads elements over lanes. A suffix is the element's width in bits.

    BRC: one element in every lane. DINTLV: even and odd elements in two registers. US: each element
    twice. UNPACK: each widened with zeros. E2B: each of 8 over a 32-byte block. BLK: one block
    in all 8.
    """

    DIST_NORM = "norm"
    DIST_BRC_B16 = "brc_b16"
    DIST_BRC_B32 = "brc_b32"
    DIST_DINTLV_B32 = "dintlv_b32"
    DIST_US_B8 = "us_b8"
    DIST_US_B16 = "us_b16"
    DIST_UNPACK_B16 = "unpack_b16"
    DIST_E2B_B16 = "e2b_b16"
    DIST_E2B_B32 = "e2b_b32"
    DIST_BLK = "blk"


class StoreDist:
    """What a store writes: every lane, the low half of each (PACK), or lane 0 alone."""

    DIST_NORM = "norm"
    DIST_PACK_B16 = "pack_b16"
    DIST_PACK_B32 = "pack_b32"
    DIST_FIRST_ELEMENT_B8 = "first_element_b8"
    DIST_FIRST_ELEMENT_B16 = "first_element_b16"
    DIST_FIRST_ELEMENT_B32 = "first_element_b32"


class MaskLoadDist:
    """How a mask is loaded: as the mask register's own bits."""

    DIST_NORM = "norm"


class MaskStoreDist:
    """How a mask is stored: as the mask register's own bits."""

    DIST_NORM = "norm"


class CopyParams(_Params):
    """The base of the parameters of `copy`."""


class LoadParams(_Params):
    """The base of the parameters of `Tensor.load`."""


class StoreParams(_Params):
    """The base of the parameters of `Tensor.store`."""


@dataclass
class CopyUbToGmParams(CopyParams):
    """Makes a copy from UB add to global memory."""

    atomic_mode: AtomicMode = AtomicMode.NONE


@dataclass
class CopyL0C2DstParams(CopyParams):
    """What fixpipe does on the way out of L0C. `unit_flag=3` pairs with the same in `mmad`."""

    unit_flag: int = 0
    relu_enable: bool = False
    quant_mode: QuantMode = QuantMode.NO_QUANT
    quant_scale: float | Float32 | None = None
    quant_tensor: Tensor | None = None
    l0c2ub_mode: L0C2UBMode = L0C2UBMode.NO_SPLIT_VEC_0
    atomic_mode: AtomicMode = AtomicMode.NONE


@dataclass
class NormalLoadParams(LoadParams):
    """A load from an aligned address, with a `LoadDist`."""

    load_dist: str = LoadDist.DIST_NORM
    post_mode: str = PostMode.POST_MODE_NORMAL
    post_update_stride: int = 0


@dataclass
class UnalignLoadParams(LoadParams):
    """A load from an address that need not be a multiple of 32 bytes."""

    is_pre: bool = False
    post_mode: str = PostMode.POST_MODE_NORMAL
    post_update_stride: int = 0


@dataclass
class _BlockParams:
    block_stride: int = 0
    post_mode: str = PostMode.POST_MODE_NORMAL
    post_update_stride: int = 0
    # A later release's name for `post_update_stride`.
    repeat_stride: int = 0


@dataclass
class BlockLoadParams(_BlockParams, LoadParams):
    """A load of 8 blocks of 32 bytes, `block_stride` apart, from `post_update_stride` blocks on."""


@dataclass
class MaskLoadParams(LoadParams):
    """Makes a load give a mask."""

    load_dist: str = MaskLoadDist.DIST_NORM


@dataclass
class NormalStoreParams(StoreParams):
    """A store to an aligned address, with a `StoreDist`."""

    store_dist: str = StoreDist.DIST_NORM
    post_mode: str = PostMode.POST_MODE_NORMAL
    post_update_stride: int = 0


@dataclass
class UnalignStoreParams(StoreParams):
    """A store to an address that need not be a multiple of 32 bytes."""

    post_mode: str = PostMode.POST_MODE_NORMAL
    post_update_stride: int = 0


@dataclass
class BlockStoreParams(_BlockParams, StoreParams):
    """A store of a register's 8 blocks of 32 bytes, `block_stride` blocks apart."""


@dataclass
class MaskStoreParams(StoreParams):
    """Makes a store take a mask as its value."""

    store_dist: str = MaskStoreDist.DIST_NORM


@dataclass(frozen=True)
class CastParams(_Params):
    """The slot, saturation and rounding of a register's `to`."""

    reg_slot: RegSlot = RegSlot.ZERO
    sat_mode: SatMode = SatMode.NOSAT
    round_mode: RoundMode = RoundMode.CAST_ROUND

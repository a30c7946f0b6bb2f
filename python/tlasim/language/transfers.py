"""What `Tensor.load` and `Tensor.store` do with their parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..staging.trace import emit, emit_with, not_in_2_1, refuse
from . import params as p
from .handle import operand, refuse_argument, wrap
from .operands import index, known_int
from .registers import MaskSSA, VectorSSA, mask_operand
from .scalars import TYPES

if TYPE_CHECKING:
    from .._native.compiler import Attribute, Operand, Value

# The attributes that each distribution becomes.
_LOADS: dict[str, dict[str, Attribute]] = {
    p.LoadDist.DIST_NORM: {},
    p.LoadDist.DIST_BRC_B16: {"dist": "broadcast", "bits": 16},
    p.LoadDist.DIST_BRC_B32: {"dist": "broadcast", "bits": 32},
    p.LoadDist.DIST_DINTLV_B32: {"bits": 32},
    p.LoadDist.DIST_US_B8: {"dist": "upsample", "bits": 8},
    p.LoadDist.DIST_US_B16: {"dist": "upsample", "bits": 16},
    p.LoadDist.DIST_UNPACK_B16: {"dist": "unpack", "bits": 16},
    p.LoadDist.DIST_E2B_B16: {"dist": "element_to_block", "bits": 16},
    p.LoadDist.DIST_E2B_B32: {"dist": "element_to_block", "bits": 32},
    p.LoadDist.DIST_BLK: {"dist": "block"},
}
_STORES: dict[str, dict[str, Attribute]] = {
    p.StoreDist.DIST_NORM: {},
    p.StoreDist.DIST_PACK_B16: {"dist": "pack_b16"},
    p.StoreDist.DIST_PACK_B32: {"dist": "pack_b32"},
    p.StoreDist.DIST_FIRST_ELEMENT_B8: {"dist": "first_element", "bits": 8},
    p.StoreDist.DIST_FIRST_ELEMENT_B16: {"dist": "first_element", "bits": 16},
    p.StoreDist.DIST_FIRST_ELEMENT_B32: {"dist": "first_element", "bits": 32},
}
_LOAD, _STORE = "Tensor.load", "Tensor.store"


def _refuse_post_update(call: str, params: object) -> None:
    if getattr(params, "post_mode", None) not in (None, p.PostMode.POST_MODE_NORMAL):
        refuse(f"{call}: a `post_mode` other than POST_MODE_NORMAL is not supported")
    if getattr(params, "is_pre", False):
        refuse(f"{call}: `is_pre` is not supported")
    if isinstance(params, p.BlockLoadParams):
        return
    for name in ("post_update_stride", "repeat_stride"):
        if known_int(getattr(params, name, 0)) != 0:
            refuse(f"{call}: `{name}` is supported only in BlockLoadParams")


def _distribution(call: str, name: str, value: object, table: dict[str, Any]) -> Any:
    if not isinstance(value, str) or value not in table:
        refuse_argument(call, name, f"one of {', '.join(table)}", value)
    return table[value]


def _block_skip(params: p.BlockLoadParams) -> Operand:
    if known_int(params.repeat_stride) == 0:
        return index(_LOAD, "post_update_stride", params.post_update_stride)
    if known_int(params.post_update_stride) != 0:
        refuse(f"{_LOAD}: `repeat_stride` is another name for `post_update_stride`; give one")
    not_in_2_1("`repeat_stride`, which it calls `post_update_stride`")
    return index(_LOAD, "repeat_stride", params.repeat_stride)


def load(tensor: Value, params: object) -> Any:
    """Loads a register, a pair of them or a mask."""
    if params is None:
        return VectorSSA._of(emit("load", [tensor])[0])
    _refuse_post_update(_LOAD, params)
    if isinstance(params, p.NormalLoadParams):
        attributes = _distribution(_LOAD, "load_dist", params.load_dist, _LOADS)
        if params.load_dist != p.LoadDist.DIST_DINTLV_B32:
            return wrap(emit_with("load", [tensor], attributes)[0])
        pair = emit_with("load_pair", [tensor], attributes)
        if tensor.type.dtype != "f32":
            not_in_2_1(f"DIST_DINTLV_B32 with {TYPES[tensor.type.dtype].__name__}")
        return tuple(map(wrap, pair))
    if isinstance(params, p.UnalignLoadParams):
        return wrap(emit("load", [tensor], dist="unaligned")[0])
    if isinstance(params, p.BlockLoadParams):
        stride = index(_LOAD, "block_stride", params.block_stride)
        skip = _block_skip(params)
        (result,) = emit("load_blocks", [tensor, stride, skip])
        if TYPES[tensor.type.dtype].width not in (16, 32):
            not_in_2_1(f"BlockLoadParams with {TYPES[tensor.type.dtype].__name__}")
        if not isinstance(stride, int) or not isinstance(skip, int):
            not_in_2_1("a run-time stride in BlockLoadParams")
        return wrap(result)
    if isinstance(params, p.MaskLoadParams):
        _distribution(_LOAD, "load_dist", params.load_dist, {p.MaskLoadDist.DIST_NORM: {}})
        return wrap(emit("load_mask", [tensor])[0])
    refuse_argument(_LOAD, "params", "one of the LoadParams of tla.params", params)


def store(tensor: Value, value: object, params: object, mask: object) -> None:
    """Stores a register or a mask."""
    _refuse_post_update(_STORE, params)
    if isinstance(params, p.MaskStoreParams):
        _distribution(_STORE, "store_dist", params.store_dist, {p.MaskStoreDist.DIST_NORM: {}})
        if mask is not None:
            refuse(f"{_STORE}: the store of a mask takes no `mask`")
        emit("store_mask", [tensor, operand(_STORE, "value", value, MaskSSA)])
        return
    if isinstance(value, MaskSSA):
        refuse(f"{_STORE}: the store of a mask needs tla.params.MaskStoreParams()")
    operands = [tensor, operand(_STORE, "value", value, VectorSSA)]
    masks = mask_operand(_STORE, mask)
    if params is None:
        emit("store", operands + masks)
    elif isinstance(params, p.NormalStoreParams):
        attributes = _distribution(_STORE, "store_dist", params.store_dist, _STORES)
        emit_with("store", operands + masks, attributes)
    elif isinstance(params, p.UnalignStoreParams):
        emit("store", operands + masks, dist="unaligned")
    elif isinstance(params, p.BlockStoreParams):
        emit(
            "store_blocks", [*operands, index(_STORE, "block_stride", params.block_stride), *masks]
        )
    else:
        refuse_argument(_STORE, "params", "one of the StoreParams of tla.params", params)

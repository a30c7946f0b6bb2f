"""Allocations, the tensors over them, tiles and copies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..staging import source
from ..staging.trace import current_trace, emit, emit_with, not_in_2_1, refuse
from .enums import AddressSpace, LayoutTag
from .handle import expect, operand, refuse_argument
from .layouts import (
    Coord,
    Index,
    IndexTree,
    Layout,
    Shape,
    element_count,
    flatten,
    numbers_argument,
    operands_of,
    tag_argument,
)
from .operands import index, scalar_as, static_int
from .params import (
    AtomicMode,
    CopyL0C2DstParams,
    CopyParams,
    CopyUbToGmParams,
    L0C2UBMode,
    QuantMode,
)
from .registers import MaskSSA, VectorSSA, mask_operand
from .scalars import Int8, Numeric, element_type
from .tensor import Pointer, Tensor

if TYPE_CHECKING:
    from .._native.compiler import Attribute, Value

_UB_TARGETS = {
    L0C2UBMode.NO_SPLIT_VEC_0: "aiv0",
    L0C2UBMode.NO_SPLIT_VEC_1: "aiv1",
    L0C2UBMode.SPLIT_M: "split_m",
    L0C2UBMode.SPLIT_N: "split_n",
}
# The layouts that release 2.1 copies to from L0C, by memory.
_FIXPIPE_LAYOUTS_IN_2_1 = {"gm": ("RowMajor",), "ub": ("RowMajor", "ColumnMajor"), "l1": ("zN",)}


def memory_argument(call: str, name: str, space: object) -> str:
    """The dialect's name for an AddressSpace. A generic pointer is one to global memory."""
    member = expect(call, name, space, AddressSpace, "a tla.AddressSpace")
    return "gm" if member is AddressSpace.generic else member.name


def allocation_name(call: str, default: str) -> str:
    """The variable that receives the allocation, numbered if an earlier one has that name."""
    trace = current_trace(call)
    targets = source.assigned_names(trace.user_frames()) or [default]
    name = next((t for t in targets if t not in trace.allocation_names), targets[-1])
    number = 1
    while name in trace.allocation_names:
        number += 1
        name = f"{targets[-1]}#{number}"
    trace.allocation_names.add(name)
    return name


def _allocate(call: str, dtype: str, memory: str, count: int, alignment: object) -> Pointer:
    (pointer,) = emit(
        "allocate",
        name=allocation_name(call, f"{memory}_buffer"),
        dtype=dtype,
        memory=memory,
        count=count,
        alignment=static_int(call, "byte_alignment", alignment),
        sized_at_launch=count == 0,
    )
    return Pointer._of(pointer)


def allocate(
    shape: IndexTree, dtype: type[Numeric], mem_scope: AddressSpace, byte_alignment: int
) -> Pointer:
    """Reserves on-chip memory for the whole kernel. Reports name it after its variable."""
    call = "tla.allocate"
    memory = memory_argument(call, "mem_scope", mem_scope)
    count = element_count(call, shape)
    return _allocate(call, element_type(call, dtype).dtype, memory, count, byte_alignment)


def get_dyn_ub(dtype: type[Numeric], byte_alignment: int | None = None) -> Pointer:
    """The UB above all allocations, whose size each launch gives as `ub=`."""
    call = "tla.arch.get_dyn_ub"
    element = element_type(call, dtype)
    alignment = max(1, element.width // 8) if byte_alignment is None else byte_alignment
    return _allocate(call, element.dtype, "ub", 0, alignment)


def make_ptr(
    dtype: type[Numeric] | None,
    value: Index,
    mem_space: AddressSpace = AddressSpace.gm,
    *,
    assumed_align: int | None = None,
) -> Pointer:
    """A pointer from a byte address. Without a `dtype` it points to Int8."""
    call = "tla.make_ptr"
    if assumed_align is not None:
        alignment = static_int(call, "assumed_align", assumed_align)
        if alignment <= 0 or alignment & (alignment - 1):
            refuse_argument(call, "assumed_align", "a power of two", alignment)
    token = element_type(call, Int8 if dtype is None else dtype).dtype
    memory = memory_argument(call, "mem_space", mem_space)
    return Pointer._of(
        emit("make_ptr", [index(call, "value", value)], dtype=token, memory=memory)[0]
    )


def recast_ptr(ptr: Pointer, *, dtype: type[Numeric]) -> Pointer:
    """The same address, with another element type."""
    call = "tla.recast_ptr"
    pointer = operand(call, "ptr", ptr, Pointer)
    return Pointer._of(emit("recast_ptr", [pointer], dtype=element_type(call, dtype).dtype)[0])


def make_tensor(ptr: Pointer, layout: Layout, coord: Coord | None = None) -> Tensor:
    """A tensor over a pointer. Its first element lies at `coord`, by default at the pointer."""
    call = "tla.make_tensor"
    pointer = operand(call, "ptr", ptr, Pointer)
    expect(call, "layout", layout, Layout, "made by tla.make_layout or tla.make_layout_with_tag")
    origin, tag = layout.origin_shape, layout.layout_tag.name
    start = (
        Coord([0] * len(origin)) if coord is None else numbers_argument(call, "coord", coord, Coord)
    )
    if len(flatten(start)) != len(origin):
        refuse(f"{call}: `coord` must be {len(origin)} numbers, not {tuple(start)}")
    if len(origin) > 2:
        not_in_2_1(f"more than two axes in {call}")
    if layout.packed_for is not None:
        operands = [pointer, *operands_of(origin, start)]
        (result,) = emit("make_layout_with_tag", operands, tag=tag, dtype=layout.packed_for.dtype)
    else:
        numbers = operands_of(layout.shape or (), layout.stride or (), origin, start)
        (result,) = emit("make_tensor", [pointer, *numbers], tag=tag)
    return Tensor._of(result)


def make_tensor_like(
    ptr: Pointer,
    like: Tensor,
    layoutTag: LayoutTag | None = None,
    dst_dtype: type[Numeric] | None = None,
) -> Tensor:
    """A packed on-chip tensor with the extent of `like`. Linear rows start on 32-byte boundaries.

    The tag defaults to zN in L0A, nZ in L0B and L0Clayout in L0C. In L1 it is zN for a RowMajor or
    zN `like`, and nZ for a ColumnMajor or nZ one. UB has no default.
    """
    call = "tla.make_tensor_like"
    expect(call, "ptr", ptr, Pointer)
    if dst_dtype is not None:
        not_in_2_1(f"`dst_dtype` in {call}; use tla.recast_ptr")
        ptr = recast_ptr(ptr, dtype=element_type(call, dst_dtype, "dst_dtype"))
    tag = {} if layoutTag is None else {"tag": tag_argument(call, layoutTag).name}
    operands = [ptr._value, operand(call, "like", like, Tensor)]
    return Tensor._of(emit_with("make_tensor_like", operands, tag)[0])


def _tile(name: str, parameter: str, tensor: Tensor, shape: Shape, coord: Coord) -> Tensor:
    call = "tla." + name
    value = operand(call, parameter, tensor, Tensor)
    extent = operands_of(numbers_argument(call, "shape", shape, Shape))
    position = operands_of(numbers_argument(call, "coord", coord, Coord))
    if len(extent) != len(position):
        refuse(f"{call}: `shape` has {len(extent)} numbers, but `coord` has {len(position)}")
    return Tensor._of(emit(name, [value, *extent, *position])[0])


def tile_view(source: Tensor, shape: Shape, coord: Coord) -> Tensor:
    """The tile at `coord`, counted in tiles of `shape`. Its `origin_shape` stops at the edge."""
    return _tile("tile_view", "source", source, shape, coord)


def get_tile(tensor: Tensor, coord: Coord, shape: Shape) -> Tensor:
    """The tile of `shape` at `coord`, counted in elements. Its `origin_shape` stops at the edge."""
    return _tile("get_tile", "tensor", tensor, shape, coord)


def _quant_scale(call: str, params: CopyL0C2DstParams) -> list[Value]:
    mode = expect(call, "quant_mode", params.quant_mode, QuantMode)
    if mode is QuantMode.NO_QUANT:
        return []
    not_in_2_1(f"quantisation in {call}")
    if mode is QuantMode.PER_TENSOR:
        return [scalar_as(call, "quant_scale", params.quant_scale, "f32")]
    return [operand(call, "quant_tensor", params.quant_tensor, Tensor)]


def _fixpipe_attributes(call: str, params: CopyL0C2DstParams) -> dict[str, Attribute]:
    if expect(call, "relu_enable", params.relu_enable, bool, "True or False"):
        not_in_2_1(f"`relu_enable` in {call}")
    return {
        "unit_flag": static_int(call, "unit_flag", params.unit_flag),
        "relu": params.relu_enable,
        "target": _UB_TARGETS[expect(call, "l0c2ub_mode", params.l0c2ub_mode, L0C2UBMode)],
    }


def copy(
    dst: Tensor, src: Tensor, params: CopyParams | None = None, *, scale: Tensor | None = None
) -> None:
    """Copies a tile's data, on the pipe and with the change of layout that the two tensors imply.

    A cube core copies GM to L1, L1 to L0A or L0B, and L0C to GM, UB or L1. A vector core copies
    between GM and UB, and UB to L1. `scale` is the L1 tile of an MX operand's scales.
    """
    call = "tla.copy"
    operands = [operand(call, "dst", dst, Tensor), operand(call, "src", src, Tensor)]
    from_l0c = src.addrspace == "l0c"
    attributes: dict[str, Attribute] = {}
    if scale is not None:
        if from_l0c:
            refuse(f"{call}: `scale` goes with a copy from L1 to L0A or L0B")
        operands.append(operand(call, "scale", scale, Tensor))
    if isinstance(params, CopyL0C2DstParams) and from_l0c:
        operands += _quant_scale(call, params)
        attributes = _fixpipe_attributes(call, params)
    elif params is not None and (from_l0c or not isinstance(params, CopyUbToGmParams)):
        wanted = "CopyL0C2DstParams" if from_l0c else "CopyUbToGmParams"
        refuse_argument(call, "params", f"a {wanted} for a copy from {src.addrspace}", params)
    if params is not None:
        mode: Any = getattr(params, "atomic_mode", None)
        attributes["atomic"] = expect(call, "atomic_mode", mode, AtomicMode).value
    emit_with("copy", operands, attributes)
    if from_l0c and dst.layout_tag not in _FIXPIPE_LAYOUTS_IN_2_1.get(dst.addrspace, ()):
        not_in_2_1(f"a copy from l0c to a {dst.layout_tag} tensor in {dst.addrspace}")


def gather(x: Tensor, y: VectorSSA, *, mask: MaskSSA | None = None) -> VectorSSA:
    """A register of the elements of the UB tile `x` at the indices in `y`."""
    call = "tla.gather"
    operands = [operand(call, "x", x, Tensor), operand(call, "y", y, VectorSSA)]
    return VectorSSA._of(emit("gather", operands + mask_operand(call, mask))[0])

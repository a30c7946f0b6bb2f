"""Rings that hand tiles between a cube core and its vector cores."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from ..staging.trace import current_trace, emit, refuse
from . import grid
from .enums import LayoutTag
from .handle import expect, refuse_argument
from .layouts import Index, make_coord, make_layout, make_shape, make_stride
from .memory import allocation_name, copy, get_tile, make_tensor
from .operands import index, known_int, maximum, minimum, static_int
from .params import CopyL0C2DstParams, L0C2UBMode
from .scalars import Int32, Numeric, element_type
from .tensor import Tensor

_SPLITS = {"rows": L0C2UBMode.SPLIT_M, "columns": L0C2UBMode.SPLIT_N}
_KEEP_FULL = 2  # the unit flag of a copy that another follows
_FRACTAL_ROWS, _BLOCK_BITS = 16, 256


def _tile(tensor: Tensor, start: Sequence[Any], extent: Sequence[Any]) -> Tensor:
    return get_tile(tensor, make_coord(*start), make_shape(*extent))


def _ends_in_odd_fractal(columns: Any) -> bool:
    return type(columns) is int and -(-columns // _FRACTAL_ROWS) % 2 == 1


class CrossCoreSlot:
    """What `cross_core_slot` gives. One kind of core pushes, and the other pops as often."""

    def __init__(
        self, shape: Sequence[int], dtype: type[Numeric], slot_num: int, split: str | None
    ) -> None:
        call = "tla.cross_core_slot"
        if not isinstance(shape, tuple | list) or len(shape) != 2:
            refuse_argument(call, "shape", "two extents", shape)
        if split is not None and (not isinstance(split, str) or split not in _SPLITS):
            refuse_argument(call, "split", '"rows", "columns" or None', split)
        self._shape = [static_int(call, "shape", extent) for extent in shape]
        self._dtype, self._split = element_type(call, dtype), split
        (self._ring,) = emit(
            "cross_core_slot",
            name=allocation_name(call, "ring"),
            dtype=self._dtype.dtype,
            rows=self._shape[0],
            columns=self._shape[1],
            slot_num=static_int(call, "slot_num", slot_num),
            split=split or "none",
        )

    def push(
        self,
        tile: Tensor,
        params: CopyL0C2DstParams | None = None,
        *,
        shape: Sequence[Index] | None = None,
    ) -> None:
        """Copies a tile into the next slot, once that is free, and hands it over.

        A cube core pushes a tile of L0C, with the `params` of `copy`. Each vector core pushes its
        part from UB; `shape` is then the extent of the whole, if that is less than the ring's.
        The copy runs on FIX or MTE3, and is ordered after what made the tile as any copy is.
        """
        call = "CrossCoreSlot.push"
        memory = expect(call, "tile", tile, Tensor).addrspace
        if memory not in ("l0c", "ub") or len(tile.origin_shape) != 2:
            refuse_argument(call, "tile", "a matrix in l0c or ub", tile)
        if (shape if memory == "l0c" else params) is not None:
            unwanted = "shape" if memory == "l0c" else "params"
            refuse(f"{call}: a tile in {memory} takes no `{unwanted}`")
        slot = Tensor._of(emit("push", [self._ring])[0])
        if (memory == "l0c") != (slot.addrspace == "ub"):
            refuse(f"{call}: a cube core pushes from l0c, and a vector core from ub")
        if memory == "l0c":
            self._push_result(call, slot, tile, params or CopyL0C2DstParams())
        else:
            self._push_operand(call, slot, tile, self._extent(call, shape))

    def pop(self, shape: Sequence[Index] | None = None) -> Tensor:
        """The oldest tile, once it has arrived: all of it as zN in L1, or this core's part in UB.

        `shape` is the extent of the whole tile, if that is less than the ring's. The slot is freed
        after the tile's last use, which must lie in the same branch or round of a loop.
        """
        extent = self._extent("CrossCoreSlot.pop", shape)
        slot = Tensor._of(emit("pop", [self._ring])[0])
        return _tile(slot, (0, 0), extent if slot.addrspace == "l1" else self._share(extent)[1])

    def part(self, tile: Tensor) -> Tensor:
        """This vector core's part of any tensor that has the extent of the whole tile."""
        call = "CrossCoreSlot.part"
        current_trace(call)
        extent = self._extent(call, expect(call, "tile", tile, Tensor).origin_shape, "tile")
        return _tile(tile, *self._share(extent))

    def _extent(self, call: str, shape: Sequence[Index] | None, name: str = "shape") -> list[Any]:
        if shape is None:
            return self._shape
        if not isinstance(shape, tuple | list) or len(shape) != 2:
            refuse_argument(call, name, "of two axes", shape)
        extent: list[Any] = []
        for number, most in zip(shape, self._shape, strict=True):
            index(call, name, number)
            known = known_int(number)
            if known is not None and not 0 <= known <= most:
                refuse(f"{call}: an extent of {known} does not fit slots of {tuple(self._shape)}")
            extent.append(Int32(number) if known is None else known)
        return extent

    def _share(self, extent: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Where this vector core's part starts, and its extent. The halves are fixpipe's."""
        start: list[Any] = [0, 0]
        part = list(extent)
        if self._split is not None:
            axis = int(self._split == "columns")
            unit = max(_FRACTAL_ROWS, _BLOCK_BITS // self._dtype.width) if axis else 1
            half = (extent[axis] + (2 * unit - 1)) // (2 * unit) * unit
            start[axis] = grid.sub_block_idx() * half
            is_even = type(half) is int and 2 * half == extent[axis]
            part[axis] = half if is_even else maximum(minimum(half, extent[axis] - start[axis]), 0)
        return start, part

    def _push_result(
        self, call: str, slot: Tensor, tile: Tensor, params: CopyL0C2DstParams
    ) -> None:
        expect(call, "params", params, CopyL0C2DstParams)
        extent = self._extent(call, tile.origin_shape, "tile")
        layout = make_layout(make_shape(*extent), make_stride(*slot.stride))
        target = make_tensor(slot.ptr, layout)
        if self._split is None:
            first = dataclasses.replace(params, unit_flag=min(params.unit_flag, _KEEP_FULL))
            copy(target, tile, dataclasses.replace(first, l0c2ub_mode=L0C2UBMode.NO_SPLIT_VEC_0))
            copy(target, tile, dataclasses.replace(params, l0c2ub_mode=L0C2UBMode.NO_SPLIT_VEC_1))
        elif tile.dtype != slot.dtype:
            refuse(
                f"{call}: fixpipe cannot split a tile and convert it from {tile.dtype} to "
                f"{slot.dtype}; give the ring the tile's type, or split=None"
            )
        elif self._split == "columns" and params.unit_flag and _ends_in_odd_fractal(extent[1]):
            refuse(
                f"{call}: a split by columns reads pairs of fractals, so under the unit flag it "
                f"would wait for ever past {extent[1]} columns; split by rows, or use flags"
            )
        else:
            copy(target, tile, dataclasses.replace(params, l0c2ub_mode=_SPLITS[self._split]))

    def _push_operand(self, call: str, slot: Tensor, tile: Tensor, extent: list[Any]) -> None:
        if tile.layout_tag not in (LayoutTag.RowMajor, LayoutTag.zN, LayoutTag.zNUnAlign):
            refuse_argument(call, "tile", "RowMajor, zN or zNUnAlign", tile)
        start, part = self._share(extent)
        for own, most in zip(tile.origin_shape, self._share(self._shape)[1], strict=True):
            if type(own) is type(most) is int and own > most:
                refuse(f"{call}: an extent of {own} is more than one vector core's {most}")
        if self._split is None:
            part[0] = part[0] * (1 - grid.sub_block_idx())
        copy(_tile(slot, start, part), _tile(tile, (0, 0), part))


def cross_core_slot(
    shape: Sequence[int], dtype: type[Numeric], slot_num: int = 2, *, split: str | None = "rows"
) -> CrossCoreSlot:
    """A ring of `slot_num` tiles, from a cube core to its vector cores or back.

    The compiler writes its buffers and flags. `shape` is the whole tile's. Each vector core has
    half of its "rows" or "columns". With `split=None` both pop all of it, and the first one's push
    counts.
    """
    return CrossCoreSlot(shape, dtype, slot_num, split)

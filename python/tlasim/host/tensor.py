"""Tensors as the host has them: a layout over bytes of host memory, or over nothing."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, cast

from .. import _native, settings
from ..addresses import owner_of
from ..errors import RuntimeTensorError, entry_point
from ..language.enums import AddressSpace, LayoutTag
from ..language.layouts import flatten, nest, tag_argument
from ..language.memory import memory_argument
from ..language.operands import known_int
from ..language.scalars import Numeric, element_type
from ..language.tensor import Field, Tensor
from ..staging.trace import refuse
from . import board, kept_l2

if TYPE_CHECKING:
    from .arrays import HostArray

_FIELDS: tuple[Field, ...] = ("shape", "stride", "origin", "coord")
# Tilings and lengths are worth keeping in kernel.bin; data is not.
_MAX_SAMPLE_BYTES = 4096
_LAUNCH_FIELD_RANK = 4


def integers(call: str, name: str, tree: object) -> list[int]:
    """The flat numbers of a shape, a stride or a coordinate on the host."""
    numbers = [known_int(leaf) for leaf in flatten(tree)]
    if not numbers or any(n is None or not 0 <= n < 1 << 62 for n in numbers):
        raise RuntimeTensorError(f"{call}: `{name}` must hold integers from 0 up, not {tree!r}")
    return cast("list[int]", numbers)


def packed_layout(call: str, tag: LayoutTag, dtype: str, origin: Sequence[int]) -> _native.Layout:
    """The densest layout of this logical extent."""
    if not tag.is_linear and len(origin) != 2:
        raise RuntimeTensorError(
            f"{call}: a {tag} tensor has two axes, not the shape {tuple(origin)}; "
            "give its logical `origin_shape`"
        )
    try:
        if not tag.is_linear or _native.bits_of(dtype) >= 8:
            return _native.packed_layout(tag.name, dtype, origin)
        # A line of 4-bit elements starts on a byte, so an odd one is followed by a gap.
        padded = list(origin)
        inner = -1 if tag is LayoutTag.RowMajor else 0
        padded[inner] += padded[inner] % 2
        stride = _native.packed_layout(tag.name, dtype, padded).stride
        return _native.Layout(tag.name, origin, stride, origin, [0] * len(origin))
    except _native.InputError as error:
        raise RuntimeTensorError(f"{call}: {error}") from error


def _given_layout(
    tag: LayoutTag, dtype: str, shape: Any, stride: Any, origin: Any, coord: Any
) -> _native.Layout:
    call = "tla.Tensor"
    extents = integers(call, "shape", shape)
    if origin is not None:
        logical = integers(call, "origin_shape", origin)
    elif tag.is_linear or len(extents) != 4:
        logical = extents
    else:
        logical = [extents[0] * extents[1], extents[2] * extents[3]]
    if stride is not None:
        strides = integers(call, "stride", stride)
    else:
        packed = packed_layout(call, tag, dtype, extents if tag.is_linear else logical)
        extents, strides = cast("tuple[list[int], list[int]]", (packed.shape, packed.stride))
    start = [0] * len(logical) if coord is None else integers(call, "coord", coord)
    try:
        layout = _native.Layout(tag.name, extents, strides, logical, start)
        layout.span_bytes(dtype)
    except _native.InputError as error:
        raise RuntimeTensorError(
            f"{call}: shape {extents}, stride {strides}, origin {logical}, coord {start}: {error}"
        ) from error
    return layout


class HostTensor(Tensor):
    """What `tla.Tensor(...)`, `from_dlpack` and `make_fake_tensor` give."""

    @entry_point
    def __init__(
        self,
        shape: Any,
        dtype: type[Numeric] | str,
        *,
        addrspace: AddressSpace = AddressSpace.gm,
        data_ptr: int | None = 0,
        origin_shape: Any = None,
        coord: Any = None,
        stride: Any = None,
        layout_tag: LayoutTag | None = None,
    ) -> None:
        self._dtype = element_type("tla.Tensor", dtype).dtype
        self._memory = memory_argument("tla.Tensor", "addrspace", addrspace)
        tag = tag_argument("tla.Tensor", layout_tag, "layout_tag")
        self._layout = _given_layout(tag, self._dtype, shape, stride, origin_shape, coord)
        self._dynamic: set[tuple[Field, int]] = set()
        self._array: HostArray | None = None
        (self.data_ptr,) = integers("tla.Tensor", "data_ptr", data_ptr or 0)
        self._owner = owner_of(self.data_ptr)
        # Scripts for the older generation set this themselves.
        self._external_binding = self.data_ptr != 0

    @property
    def _value(self) -> NoReturn:  # type: ignore[override]
        refuse("a host tensor has no operations; a kernel must receive it as an argument")

    def _describe(self) -> str:
        return "a host tensor"

    def _flat(self, field: Field) -> list[int]:
        numbers: list[int] = getattr(self._layout, field)
        return numbers

    def _numbers(self, field: Field) -> tuple[Any, ...]:
        return nest(self._flat(field), len(self._layout.origin))

    @property
    def dtype(self) -> str:
        """The short name of the element type."""
        return self._dtype

    @property
    def addrspace(self) -> str:
        """The name of the memory."""
        return self._memory

    @property
    def layout_tag(self) -> LayoutTag:
        """The kind of layout."""
        return LayoutTag(self._layout.tag)

    def __repr__(self) -> str:
        return (
            f"Tensor(shape={self.shape}, dtype={self.dtype!r}, stride={self.stride}, "
            f"origin_shape={self.origin_shape}, layout_tag={self.layout_tag.name!r})"
        )

    def _require_root(self, call: str) -> None:
        if any(self._flat("coord")):
            raise RuntimeTensorError(f"{call}: `coord` must be all zeros, not {self.coord}")

    def _mode(self, call: str, name: str, mode: object) -> int:
        number, rank = known_int(mode), len(self._flat("shape"))
        if number is None or not 0 <= number < rank:
            raise RuntimeTensorError(f"{call}: `{name}` must be from 0 to {rank - 1}, not {mode!r}")
        return number

    def _mark(self, extents: Iterable[int], strides: Iterable[int]) -> HostTensor:
        for mode in extents:
            axis = mode if self.layout_tag.is_linear else mode // 2
            self._dynamic |= {("shape", mode), ("origin", axis)}
        self._dynamic |= {("stride", mode) for mode in strides}
        return self

    def _varying_strides(self) -> list[int]:
        """The modes whose stride can change: not a broadcast, nor a step within a fractal."""
        strides = self._flat("stride")
        modes = range(len(strides)) if self.layout_tag.is_linear else (1, 3)
        empty = 0 in self._flat("origin")
        return [mode for mode in modes if strides[mode] != 0 or empty]

    @entry_point
    def mark_layout_dynamic(self, leading_dim: int | None = None) -> HostTensor:
        """See `Tensor.mark_layout_dynamic`."""
        call, strides = "Tensor.mark_layout_dynamic", self._flat("stride")
        self._require_root(call)
        if leading_dim is None and self.layout_tag.is_linear:
            leading_dim = len(strides) - 1 if self.layout_tag is LayoutTag.RowMajor else 0
        if leading_dim is not None and strides[self._mode(call, "leading_dim", leading_dim)] != 1:
            raise RuntimeTensorError(
                f"{call}: the leading axis {leading_dim} has stride {strides[leading_dim]}, not 1"
            )
        varying = [mode for mode in self._varying_strides() if mode != leading_dim]
        return self._mark(range(len(strides)), varying)

    def _stride_order(self) -> list[int]:
        strides = self._flat("stride")
        modes = list(range(len(strides)))
        # Equal strides, which an extent of 1 makes, keep the layout's own order.
        if self.layout_tag in (LayoutTag.ColumnMajor, LayoutTag.zN, LayoutTag.L0Clayout):
            modes.reverse()
        return sorted(modes, key=lambda mode: -strides[mode])

    @entry_point
    def mark_compact_shape_dynamic(
        self, mode: int, stride_order: tuple[int, ...] | None = None
    ) -> HostTensor:
        """See `Tensor.mark_compact_shape_dynamic`."""
        call = "Tensor.mark_compact_shape_dynamic"
        self._require_root(call)
        mode = self._mode(call, "mode", mode)
        order = self._stride_order()
        if stride_order is not None:
            given = integers(call, "stride_order", stride_order)
            if sorted(given) != sorted(order):
                raise RuntimeTensorError(
                    f"{call}: `stride_order` must be a permutation of 0 to {len(order) - 1}, "
                    f"not {stride_order!r}"
                )
            order = given
        outer = order[: order.index(mode)]
        # The extent within a fractal is fixed, so there a mode stands for its whole axis.
        modes = [mode] if self.layout_tag.is_linear else {mode, mode | 1}
        return self._mark(modes, [m for m in self._varying_strides() if m in outer])

    def _declared_numbers(self) -> list[list[int | None]]:
        """The layout's four lists as a compilation sees them."""
        return [
            [None if (field, i) in self._dynamic else n for i, n in enumerate(self._flat(field))]
            for field in _FIELDS
        ]

    def _is_bound(self) -> bool:
        return self._array is not None or (self._external_binding and self.data_ptr != 0)

    def _array_shape(self) -> Sequence[int]:
        """The shape of the array that holds exactly this tensor's elements; empty if none does."""
        array = self._array
        if array is not None:
            whole = array.is_contiguous and array.size == self._layout.span_bytes(self._dtype)
            return array.shape if whole and array.element_bits == self.element_type.width else ()
        origin = self._flat("origin")
        packed = _native.packed_layout(self._layout.tag, self._dtype, origin)
        if (
            self.layout_tag.is_linear
            and packed.stride == self._layout.stride
            and not any(self.coord)
        ):
            return origin if self.layout_tag is LayoutTag.RowMajor else origin[::-1]
        return ()

    def _sample_data(self) -> bytes:
        # A raw address is not read before a launch: it may be a placeholder.
        size = self._layout.span_bytes(self._dtype)
        if self._array is None or self.element_type.is_float or size > _MAX_SAMPLE_BYTES:
            return b""
        if self._array.npu is not None:
            return b""
        return ctypes.string_at(self._array.address, size)

    def _launch_argument(self) -> _native.TensorArgument:
        if self._array is None or self._array.address != self.data_ptr:
            size, read_only = self._layout.span_bytes(self._dtype), False
            owner = self._owner
            on_device = board.has_bare_addresses()
        else:
            size, read_only = self._array.size, self._array.read_only
            owner, on_device = self._array.source, self._array.npu is not None
            if self._array.npu is not None:
                board.check_npu(self._array.npu)
        if settings.option("l2") == "keep":
            kept_l2.watch(owner, self.data_ptr, size)
        return _native.TensorArgument(
            self._dtype,
            self.data_ptr,
            size,
            self._layout,
            read_only,
            self._array_shape(),
            on_device,
            self,
        )

    @entry_point
    def build_memref_launch_fields(self) -> tuple[int, ...]:
        """The address twice, an offset, four extents, four strides and two logical extents."""
        if not self._is_bound():
            raise RuntimeTensorError("this tensor has no memory; make it with tla.from_dlpack")
        shape, stride, origin = (self._flat(field) for field in _FIELDS[:3])
        if len(shape) > _LAUNCH_FIELD_RANK:
            raise RuntimeTensorError(f"launch fields hold {_LAUNCH_FIELD_RANK} axes at most")
        padding = [1] * (_LAUNCH_FIELD_RANK - len(shape))
        numbers = [*shape, *padding, *stride, *padding, *[*origin, 1][:2]]
        return (self.data_ptr, self.data_ptr, 0, *numbers)


def from_launch_fields(fields: object, dtype: str, declared: _native.Layout) -> HostTensor:
    """The tensor that another object's `build_memref_launch_fields()` describes."""
    call = "build_memref_launch_fields()"
    numbers = integers(call, "its result", fields)
    if len(numbers) != 5 + 2 * _LAUNCH_FIELD_RANK:
        raise RuntimeTensorError(f"{call} must give 13 integers, not {len(numbers)}")
    leaves, rank = len(declared.shape), len(declared.origin)
    shape, stride = numbers[3 : 3 + leaves], numbers[7 : 7 + leaves]
    return HostTensor(
        shape,
        dtype,
        data_ptr=numbers[1] and numbers[1] + numbers[2] * _native.bits_of(dtype) // 8,
        origin_shape=[*numbers[11:], *shape[2:]][:rank],
        coord=[number or 0 for number in declared.coord],
        stride=stride,
        layout_tag=LayoutTag(declared.tag),
    )


@entry_point
def make_fake_tensor(*args: Any, assumed_align: int | None = None, **kwargs: Any) -> Tensor:
    """A tensor without memory, to compile with: `make_fake_tensor(dtype, shape, stride)`.

    It takes the keywords `layout_tag`, `addrspace`, `origin_shape` and `coord`. The older order
    `(shape, dtype)` works too.
    """
    dtype_first = bool(args) and isinstance(args[0], type | str)
    names = ("dtype", "shape", "stride") if dtype_first else ("shape", "dtype")
    given = dict(zip(names, args, strict=False))
    if len(args) > len(names) or given.keys() & kwargs or {"dtype", "shape"} - {*given, *kwargs}:
        raise RuntimeTensorError("tla.make_fake_tensor: expects `dtype`, `shape` and `stride`")
    return HostTensor(**given, **kwargs)

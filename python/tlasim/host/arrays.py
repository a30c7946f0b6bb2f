"""Binds NumPy and DLPack arrays as tensors, without a copy."""

from __future__ import annotations

import sys
from typing import Any

from .. import _native
from ..errors import RuntimeTensorError, entry_point
from ..language import scalars
from ..language.enums import LayoutTag
from ..language.layouts import tag_argument
from ..language.tensor import Tensor
from ..staging.trace import warn_at_user
from .tensor import HostTensor, integers, packed_layout

_CALL = "tla.from_dlpack"
_NUMPY_TYPES = {
    "bool": "i1",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    "float16": "f16",
    "float32": "f32",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3fn",
    "float8_e5m2": "f8e5m2",
    "float8_e8m0fnu": "f8e8m0",
}


class HostArray:
    """An array, which this keeps alive. Strides count its own elements."""

    dtype: str
    address: int
    read_only: bool
    shape: list[int]
    strides: list[int]
    element_bits: int
    size: int
    is_contiguous: bool
    # The board that holds it, if the host does not.
    npu: int | None = None

    def __init__(self, source: Any) -> None:
        self.source = source
        numpy = sys.modules.get("numpy")
        if numpy is not None and isinstance(source, numpy.ndarray):
            self._from_numpy(source)
        else:
            self._from_dlpack(source)
        self.shape, self.strides = self.shape or [1], self.strides or [1]
        self.element_bits = max(8, _native.bits_of(self.dtype))
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        self.size = 0 if 0 in self.shape else (last + 1) * self.element_bits // 8
        packed = _native.packed_layout("RowMajor", self.dtype, self.shape).stride
        self.is_contiguous = self.has_strides(packed)

    def has_strides(self, strides: list[Any]) -> bool:
        """Whether these strides reach the same elements as the array's own."""
        axes = zip(self.shape, self.strides, strides, strict=True)
        return 0 in self.shape or all(n == 1 or own == other for n, own, other in axes)

    def _from_numpy(self, array: Any) -> None:
        # DLPack cannot carry ml_dtypes, and older NumPy does not export read-only arrays.
        if array.dtype.name not in _NUMPY_TYPES or not array.dtype.isnative:
            raise RuntimeTensorError(
                f"{_CALL}: the chip has no element type {array.dtype}; convert it with astype"
            )
        if not array.flags.aligned or any(stride % array.itemsize for stride in array.strides):
            raise RuntimeTensorError(f"{_CALL}: the array's elements are not aligned; copy it")
        self.dtype = _NUMPY_TYPES[array.dtype.name]
        self.address = array.ctypes.data
        self.read_only = not array.flags.writeable
        self.shape = list(array.shape)
        self.strides = [stride // array.itemsize for stride in array.strides]

    def _from_dlpack(self, source: Any) -> None:
        try:
            view = _native.DlpackTensor(source)
        except (_native.InputError, BufferError, TypeError, RuntimeError) as error:
            raise RuntimeTensorError(f"{_CALL}: {error}") from error
        self.dtype, self.address, self.read_only = view.dtype, view.address, view.read_only
        self.shape, self.strides, self.npu = view.shape, view.strides, view.npu
        self._view = view


def _warn_if_left_on_cpu(source: object) -> None:
    stand_in = "standins" in (getattr(sys.modules.get("torch_npu"), "__file__", None) or "")
    device = getattr(source, "device", "cpu" if hasattr(source, "__dlpack__") else None)
    if stand_in and getattr(device, "type", device) == "cpu":
        warn_at_user(f"{_CALL}: this tensor is on the CPU, which a board refuses; use .npu()")


def _element_type(array: HostArray, override: object) -> str:
    if override is None:
        return array.dtype
    dtype = scalars.element_type(_CALL, override, "element_type").dtype
    bits = _native.bits_of(dtype)
    if bits > array.element_bits:
        raise RuntimeTensorError(
            f"{_CALL}: `element_type` {scalars.TYPES[dtype].__name__} has {bits} bits, "
            f"but the array's elements have {array.element_bits}"
        )
    return dtype


def _own_extent(array: HostArray, tag: LayoutTag) -> list[int]:
    extent = list(array.shape)
    extent[-1] *= array.element_bits // _native.bits_of(array.dtype)
    return extent[::-1] if tag is LayoutTag.ColumnMajor and len(extent) == 2 else extent


def _strided(array: HostArray, layout: _native.Layout, tag: LayoutTag, exact: bool) -> list[Any]:
    """The strides of an array that is not contiguous, if it can be taken as it is."""
    inner = -1 if tag is LayoutTag.RowMajor else 0
    if exact and tag.is_linear and layout.origin == array.shape:
        if array.has_strides(layout.stride):
            return layout.stride
        if array.strides[inner] == 1 and min(array.strides) > 0:
            warn_at_user(f"{_CALL}: a board would read this strided array as if it were contiguous")
            return array.strides
    remedy = "x.permute(1, 0).contiguous()" if tag is LayoutTag.ColumnMajor else "x.contiguous()"
    raise RuntimeTensorError(
        f"{_CALL}: a {tag} tensor needs a contiguous array, not one of shape {tuple(array.shape)} "
        f"with strides {tuple(array.strides)}; pass {remedy}, or use numpy.ascontiguousarray"
    )


@entry_point
def from_dlpack(
    tensor_dlpack: object,
    *,
    layout_tag: LayoutTag,
    origin_shape: tuple[int, ...] | int | None = None,
    assumed_align: int | None = None,
    stream: int | None = -1,
    element_type: type[scalars.Numeric] | None = None,
) -> Tensor:
    """A tensor over a contiguous NumPy array or torch tensor, which it shares and keeps alive.

    With ColumnMajor, an `(N, M)` array is the logical `(M, N)` matrix. `origin_shape` gives the
    logical extent instead, and `element_type` another type for the same bytes, such as fp8 or fp4.
    A kernel cannot write a read-only array. `assumed_align` and `stream` have no effect.
    """
    if layout_tag is None:
        raise RuntimeTensorError(f"{_CALL}: `layout_tag` is needed, such as tla.arch.RowMajor")
    tag = tag_argument(_CALL, layout_tag, "layout_tag")
    array = HostArray(tensor_dlpack)
    _warn_if_left_on_cpu(tensor_dlpack)
    dtype = _element_type(array, element_type)
    given = None if origin_shape is None else integers(_CALL, "origin_shape", origin_shape)
    layout = packed_layout(_CALL, tag, dtype, given or _own_extent(array, tag))
    stride = layout.stride
    if not array.is_contiguous:
        exact = given is not None and _native.bits_of(dtype) == array.element_bits
        stride = _strided(array, layout, tag, exact)
    tensor = HostTensor(
        layout.shape,
        dtype,
        data_ptr=array.address,
        origin_shape=layout.origin,
        stride=stride,
        layout_tag=tag,
    )
    if (needed := tensor._layout.span_bytes(dtype)) > array.size:
        raise RuntimeTensorError(
            f"{_CALL}: a {tag} tensor of {tensor.origin_shape} {tensor.element_type.__name__} "
            f"takes {needed} bytes, but the array has {array.size}"
        )
    tensor._array = array
    return tensor

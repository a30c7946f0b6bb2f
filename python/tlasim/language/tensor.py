"""Pointers and tensors, as a kernel sees them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, NamedTuple, NoReturn, TypeVar

from ..staging.trace import emit, not_in_2_1, refuse
from . import transfers
from .enums import AddressSpace, LayoutTag
from .handle import Handle, refuse_argument, wrap
from .layouts import Index, nest
from .operands import index, scalar_as, signed_index
from .params import LoadParams, StoreParams
from .registers import MaskSSA, VectorSSA
from .scalars import TYPES, Number, Numeric, element_type, python_number

if TYPE_CHECKING:
    from .._native.compiler import Operand

_T = TypeVar("_T")
Field = Literal["shape", "stride", "origin", "coord"]


class TypedPointer(NamedTuple):
    """`Pointer[dtype, space]`, which annotates a parameter of a `tla.extern` function."""

    dtype: type[Numeric]
    space: AddressSpace


class Pointer(Handle, kind="pointer", noun="a pointer"):
    """An address in one memory, with an element type. `pointer + n` counts elements."""

    def __class_getitem__(cls, parts: object) -> TypedPointer:
        dtype, space = parts if isinstance(parts, tuple) and len(parts) == 2 else (None, None)
        if not isinstance(space, AddressSpace) or space is AddressSpace.generic:
            refuse(f"tla.Pointer takes [dtype, a tla.AddressSpace but generic], not {parts!r}")
        return TypedPointer(element_type("tla.Pointer", dtype), space)

    @property
    def dtype(self) -> type[Numeric]:
        """The type of the elements."""
        return TYPES[self._value.type.dtype]

    @property
    def memspace(self) -> AddressSpace:
        """The memory that it points into."""
        return AddressSpace[self._value.type.memory]

    addrspace = memspace

    def __add__(self, elements: Index) -> Pointer:
        offset = index("Pointer + offset", "offset", elements)
        return Pointer._of(emit("ptr_add", [self._value, offset])[0])

    __radd__ = __add__

    def _describe(self) -> str:
        return f"a pointer to {self.dtype.__name__} in {self.memspace}"


class Tensor(Handle, kind="tensor", noun="a tensor"):
    """A pointer with a layout. Its numbers are Python ints where they are known, else Int32.

    On the host, `from_dlpack` and `make_fake_tensor` make one. So does
    `Tensor(shape, dtype, origin_shape=, coord=, stride=, layout_tag=, data_ptr=)`, over a raw
    address whose memory the caller keeps alive.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Tensor:
        from ..host.tensor import HostTensor  # which derives from this class

        tensor: Tensor = object.__new__(HostTensor)
        return tensor

    def __class_getitem__(cls, item: object) -> type[Tensor]:
        return cls

    def _numbers(self, field: Field) -> tuple[Any, ...]:
        kind = self._value.type
        numbers = [
            wrap(emit("extent", [self._value], field=field, index=i)[0]) if known is None else known
            for i, known in enumerate(kind.numbers(field))
        ]
        return nest(numbers, len(numbers) if self.layout_tag.is_linear else 2)

    @property
    def shape(self) -> tuple[Any, ...]:
        """The extent in memory: a number for each axis, or a pair in a layout of fractals."""
        return self._numbers("shape")

    @property
    def stride(self) -> tuple[Any, ...]:
        """The strides in elements, nested like `shape`."""
        return self._numbers("stride")

    @property
    def origin_shape(self) -> tuple[Any, ...]:
        """The extent that holds data, which for a tile at an edge is less than `shape`."""
        return self._numbers("origin")

    @property
    def coord(self) -> tuple[Any, ...]:
        """The position of the first element, counted from `ptr`."""
        return self._numbers("coord")

    @property
    def dtype(self) -> str:
        """The short name of the element type, such as "f16"."""
        return self._value.type.dtype

    @property
    def element_type(self) -> type[Numeric]:
        """The element type, such as `tla.Float16`."""
        return TYPES[self.dtype]

    @property
    def addrspace(self) -> str:
        """The name of the memory, such as "gm"."""
        return self._value.type.memory

    @property
    def layout_tag(self) -> LayoutTag:
        """The kind of layout."""
        return LayoutTag(self._value.type.tag)

    @property
    def ptr(self) -> Pointer:
        """The pointer that `coord` counts from."""
        return Pointer._of(emit("tensor_ptr", [self._value])[0])

    def load(self, params: LoadParams | None = None) -> Any:
        """Loads a register from the start of this UB tile; with `params`, two or a mask."""
        return transfers.load(self._value, params)

    def store(
        self,
        value: VectorSSA | MaskSSA,
        params: StoreParams | None = None,
        *,
        mask: MaskSSA | None = None,
    ) -> None:
        """Stores a register at the start of this UB tile; without a mask, only its extent."""
        transfers.store(self._value, value, params, mask)

    def fill(self, value: Number) -> None:
        """Fills the whole 32-byte blocks of this L1 tile, which is zN or nZ, with one value."""
        number = value._known if isinstance(value, Numeric) else python_number(value)
        if number is None:
            refuse_argument("Tensor.fill", "value", "a number that is known while compiling", value)
        emit("fill", [self._value], bits=self.element_type(number)._bits())
        if number != 0 or self.dtype not in ("f8e4m3fn", "f8e5m2", "f4e2m1", "f4e1m2"):
            not_in_2_1("Tensor.fill with anything but zeros of an fp8 or fp4 operand")

    def _indices(self, crd: object) -> list[Operand]:
        return [
            signed_index("Tensor[...]", "index", i)
            for i in (crd if isinstance(crd, tuple) else [crd])
        ]

    def _check_portable_indexing(self) -> None:
        if not self.layout_tag.is_linear:
            not_in_2_1(f"scalar indexing of a {self.layout_tag} tensor")

    def __getitem__(self, crd: Index | tuple[Index, ...]) -> Any:
        """Loads one element of a tensor in global memory or UB."""
        (result,) = emit("scalar_load", [self._value, *self._indices(crd)])
        self._check_portable_indexing()
        return wrap(result)

    def __setitem__(self, crd: Index | tuple[Index, ...], data: Number | Numeric) -> None:
        """Stores one element. A literal takes the tensor's type; a scalar must have it."""
        tensor = self._value
        if isinstance(data, Numeric):
            value = data._value
        else:
            value = scalar_as("Tensor[...] = value", "value", data, self.dtype)
        emit("scalar_store", [tensor, value, *self._indices(crd)])
        self._check_portable_indexing()

    def __iter__(self) -> NoReturn:
        refuse("a tensor cannot be iterated or unpacked; index it in a loop over tla.range")

    def mark_layout_dynamic(self, leading_dim: int | None = None) -> Tensor:
        """Lets one compilation serve any extents and strides of this host tensor; returns it.

        The stride of `leading_dim`, by default the layout's innermost axis, stays 1.
        """
        refuse("Tensor.mark_layout_dynamic works on the host, before the kernel is compiled")

    def mark_compact_shape_dynamic(
        self, mode: int, stride_order: tuple[int, ...] | None = None
    ) -> Tensor:
        """Makes one extent of this host tensor dynamic, with the strides that depend on it.

        `mode` counts the flat shape, and `stride_order` lists its modes, outermost first.
        """
        refuse("Tensor.mark_compact_shape_dynamic works on the host, before the kernel is compiled")

    def _describe(self) -> str:
        return f"a {self.layout_tag} tensor of {self.element_type.__name__} in {self.addrspace}"


class TypedTensor:
    """An annotation for a tensor parameter. The type in its brackets is documentation."""

    def __class_getitem__(cls, item: object) -> type[Tensor]:
        return Tensor


if TYPE_CHECKING:
    # To a type checker, a `Constexpr[int]` is an int.
    Constexpr = Annotated[_T, "Constexpr"]
else:

    class Constexpr(Generic[_T]):
        """Annotates a parameter or a field that is fixed by compiling, and omitted at launch."""

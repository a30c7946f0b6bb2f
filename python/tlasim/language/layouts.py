"""Shapes, strides, coordinates and layouts, which hold numbers until a tensor needs them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ..staging.trace import not_in_2_1, refuse
from .enums import LayoutTag
from .handle import expect, refuse_argument
from .operands import known_int, signed_index
from .scalars import Integer, Numeric, element_type

if TYPE_CHECKING:
    from .._native.compiler import Operand

Index = int | Integer
IndexTree = Index | tuple["IndexTree", ...]
_T = TypeVar("_T", bound="_Numbers")


class _Numbers(tuple[Any, ...]):
    _maker: ClassVar[str]


class Shape(_Numbers):
    """Extents, as `make_shape` gives them."""

    _maker = "tla.make_shape"


class Stride(_Numbers):
    """Strides in elements, as `make_stride` gives them."""

    _maker = "tla.make_stride"


class Coord(_Numbers):
    """A position, as `make_coord` gives it."""

    _maker = "tla.make_coord"


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a tensor's elements lie. One from `make_layout_with_tag` is packed for a type."""

    origin_shape: Shape
    layout_tag: LayoutTag
    shape: Shape | None = None
    stride: Stride | None = None
    packed_for: type[Numeric] | None = None


def flatten(tree: Any) -> list[Any]:
    """The leaves of nested tuples."""
    if not isinstance(tree, tuple | list):
        return [tree]
    return [leaf for branch in tree for leaf in flatten(branch)]


def nest(numbers: Sequence[Any], rank: int) -> tuple[Any, ...]:
    """Flat numbers as the user sees them: a pair for each axis of a layout of fractals."""
    if len(numbers) == rank:
        return tuple(numbers)
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def _checked(call: str, name: str, components: Iterable[Any]) -> list[Any]:
    result: list[Any] = []
    for component in components:
        if isinstance(component, tuple):
            result.append(tuple(_checked(call, name, component)))
        else:
            number = signed_index(call, name, component)
            result.append(number if isinstance(number, int) else component)
    return result


def _make(kind: type[_T], components: Sequence[Any]) -> _T:
    if not components:
        refuse(f"{kind._maker}: expects at least one number")
    numbers = kind(_checked(kind._maker, "components", components))
    least = 0 if kind is Coord else 1
    if any(isinstance(number, int) and number < least for number in flatten(numbers)):
        not_in_2_1(f"a number below {least} in {kind._maker}")
    return numbers


def make_shape(*components: IndexTree) -> Shape:
    """Extents: one for each axis, or for fractals `((rows, down), (columns, across))`."""
    return _make(Shape, components)


def make_stride(*components: IndexTree) -> Stride:
    """Strides in elements, nested like the shape that they go with."""
    return _make(Stride, components)


def make_coord(*components: IndexTree) -> Coord:
    """A position: one number for each axis."""
    return _make(Coord, components)


def numbers_argument(call: str, name: str, value: object, kind: type[_T]) -> _T:
    """An argument that should come from `make_shape` or its kin."""
    if isinstance(value, kind):
        return value
    if not isinstance(value, tuple) or isinstance(value, _Numbers) or not value:
        refuse_argument(call, name, f"made by {kind._maker}", value)
    not_in_2_1(f"a plain tuple as `{name}` of {call}; use {kind._maker}")
    return kind(_checked(call, name, value))


def operands_of(*trees: tuple[Any, ...]) -> list[Operand]:
    """The flat numbers of checked shapes, strides and coordinates."""
    return [leaf if isinstance(leaf, int) else leaf._value for leaf in flatten(trees)]


def tag_argument(call: str, tag: object, name: str = "layoutTag") -> LayoutTag:
    """A layout tag, which is RowMajor if none is given."""
    if tag is None:
        return LayoutTag.RowMajor
    if isinstance(tag, str) and tag in LayoutTag.__members__:
        if not isinstance(tag, LayoutTag):
            not_in_2_1(f"a string as `{name}` of {call}; write tla.arch.{tag}")
        return LayoutTag(tag)
    return expect(call, name, tag, LayoutTag, "a layout tag such as tla.arch.RowMajor")


def _structure(tree: Any) -> Any:
    return [_structure(branch) for branch in tree] if isinstance(tree, tuple) else None


def make_layout(
    shape: Shape,
    stride: Stride,
    *,
    origin_shape: Shape | None = None,
    layoutTag: LayoutTag | None = None,
) -> Layout:
    """A layout from its numbers. `origin_shape`, the extent of the data, defaults to all of it."""
    call = "tla.make_layout"
    shape = numbers_argument(call, "shape", shape, Shape)
    stride = numbers_argument(call, "stride", stride, Stride)
    tag = tag_argument(call, layoutTag)
    wanted: list[Any] = [None] * len(shape) if tag.is_linear else [[None, None], [None, None]]
    if _structure(shape) != wanted:
        form = "one number for each axis" if tag.is_linear else "((m0, m1), (n0, n1))"
        refuse(f"{call}: the shape of a {tag} layout is {form}, not {tuple(shape)}")
    if _structure(stride) != wanted:
        refuse(f"{call}: the stride {tuple(stride)} must be nested like the shape {tuple(shape)}")
    if origin_shape is not None:
        origin = numbers_argument(call, "origin_shape", origin_shape, Shape)
    else:
        origin = shape if tag.is_linear else Shape(inner * outer for inner, outer in shape)
    if _structure(origin) != [None] * len(shape):
        refuse(f"{call}: `origin_shape` must be {len(shape)} numbers, not {tuple(origin)}")
    return Layout(origin, tag, shape, stride)


def make_layout_with_tag(
    shape: tuple[Index, Index], dtype: type[Numeric], layoutTag: LayoutTag | None = None
) -> Layout:
    """The packed on-chip layout of `(rows, columns)` elements of this type."""
    call = "tla.make_layout_with_tag"
    if not isinstance(shape, tuple) or _structure(shape) != [None, None]:
        refuse_argument(call, "shape", "a tuple of rows and columns", shape)
    origin = Shape(_checked(call, "shape", shape))
    return Layout(origin, tag_argument(call, layoutTag), packed_for=element_type(call, dtype))


def element_count(call: str, shape: object) -> int:
    """The size of a shape that must be known while compiling."""
    count = 1
    for leaf in flatten(shape):
        extent = known_int(leaf)
        if extent is None or extent <= 0:
            refuse_argument(call, "shape", "positive and known while compiling", leaf)
        count *= extent
    if count >= 1 << 48:
        refuse(f"{call}: {count} elements cannot fit on chip")
    return count

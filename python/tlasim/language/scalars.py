"""Scalar types. Each is an element type, as `tla.Float16`, and a class of values, as `Int32(5)`."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from .. import _native
from ..staging.trace import active_trace, current_trace, emit, not_in_2_1, refuse
from .handle import Handle, describe, refuse_argument

if TYPE_CHECKING:
    from .._native.compiler import Value

Number = bool | int | float
_N = TypeVar("_N", bound="Numeric")
TYPES: dict[str, type[Numeric]] = {}

# The operation of the dialect behind each operator, and what the host computes for it.
_OPERATORS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "+": ("add", operator.add),
    "-": ("sub", operator.sub),
    "*": ("mul", operator.mul),
    "/": ("div", operator.truediv),
    "//": ("div", operator.floordiv),
    "%": ("rem", operator.mod),
    "**": ("pow", operator.pow),
    "&": ("bitwise_and", operator.and_),
    "|": ("bitwise_or", operator.or_),
    "^": ("bitwise_xor", operator.xor),
    "<<": ("shift_left", operator.lshift),
    ">>": ("shift_right", operator.rshift),
    "min": ("min", min),
    "max": ("max", max),
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_FLOAT_ONLY = frozenset({"/", "**"})
_INTEGER_ONLY = frozenset({"//", "%", "&", "|", "^", "<<", ">>"})


def python_number(value: object) -> Number | None:
    """A Python or NumPy number as the former; None for anything else, our enumerations too."""
    kind = type(value)
    if kind is int or kind is float or kind is bool:
        return value  # type: ignore[return-value]
    if kind.__module__ in ("numpy", "ml_dtypes") and getattr(value, "shape", None) == ():
        item = value.item()  # type: ignore[attr-defined]
        return item if isinstance(item, Number) else None
    if isinstance(value, int) and not kind.__module__.startswith("tlasim."):
        return int(value)
    return None


def _without_ties(integer: int) -> float:
    """A double that rounds to a narrower float as the integer does: lost bits set its last one."""
    magnitude = abs(integer)
    lost = max(0, magnitude.bit_length() - sys.float_info.mant_dig)
    kept = magnitude >> lost | (magnitude % (1 << lost) != 0)
    return math.ldexp(-kept if integer < 0 else kept, lost)


def _operator(symbol: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Numeric, other: Any) -> Any:
        if not isinstance(other, Numeric) and python_number(other) is None:
            return NotImplemented
        return scalar_binary(symbol, *((other, self) if reflected else (self, other)))

    return method


class Numeric(Handle, kind="scalar", noun="a scalar"):
    """A typed scalar. Nothing promotes: both operands of an operator have one type.

    A Python `int` counts as Int32, or Int64 if it is too large, and a `float` as Float32.
    In a kernel `//` and `%` truncate toward zero.
    """

    dtype: ClassVar[str] = ""
    width: ClassVar[int] = 0
    signed: ClassVar[bool] = True
    is_integer: ClassVar[bool] = False
    is_float: ClassVar[bool] = False

    # The number, if it is known while compiling; else `_staged` stands for it.
    _known: Number | None = None
    _staged: Value

    def __init_subclass__(cls, dtype: str = "") -> None:
        if dtype:
            cls.dtype, cls.signed = dtype, dtype[0] != "u" and dtype != "i1"
            cls.width = 1 if dtype == "i1" else _native.bits_of(dtype)
            TYPES[dtype] = cls

    def __init__(self, value: Number | Numeric) -> None:
        call = f"tla.{type(self).__name__}"
        if not self.dtype:
            refuse(f"{call} is a family of types; use one of them, such as Int32 or Float32")
        if not isinstance(value, Numeric):
            self._known = self._from_literal(call, value)
        elif value._known is not None:
            self._known = self._converted(value._held())
        elif type(value) is type(self):
            self._staged = value._staged
        else:
            (self._staged,) = emit("convert", [value._staged], dtype=self.dtype)

    def _from_literal(self, call: str, value: object) -> Number:
        number = python_number(value)
        if number is None:
            refuse_argument(call, "value", "a number", value)
        if self.is_float:
            return self._converted(number)
        # A pattern of bits may be written signed or unsigned.
        fits = number % 1 == 0 and -(1 << self.width - 1) <= number < 1 << self.width
        if not fits and self.dtype != "i1":
            refuse(f"{number!r} is no value of {type(self).__name__}")
        return self._converted(number if self.dtype == "i1" else int(number))

    def _converted(self, number: Number) -> Number:
        """A known number in this type, as the scalar unit would convert it."""
        if self.is_float:
            return number if isinstance(number, float) else _without_ties(number)
        if self.dtype == "i1":
            return bool(number)
        if isinstance(number, float):
            lowest = -(1 << self.width - 1) if self.signed else 0
            highest = lowest + (1 << self.width) - 1
            number = 0 if math.isnan(number) else min(max(number, lowest), highest)
        return self._from_bits(int(number))

    @classmethod
    def _from_bits(cls, bits: int) -> Number:
        if cls.is_float:
            return _native.decode_float(cls.dtype, bits)
        return _native.to_register(cls.dtype, bits) if cls.signed else bits % (1 << cls.width)

    def _bits(self) -> int:
        """A known number, as a register holds it."""
        assert self._known is not None
        if self.is_float:
            return _native.encode_float(self.dtype, self._known)
        return _native.to_register(self.dtype, int(self._known))

    def _held(self) -> Number:
        """A known number, rounded to its type."""
        return self._from_bits(self._bits())

    @classmethod
    def _of(cls, value: Value) -> Any:
        scalar = object.__new__(TYPES[value.type.dtype])
        scalar._staged = value
        return scalar

    @property
    def _value(self) -> Value:  # type: ignore[override]
        if self._known is None:
            return self._staged
        return current_trace().builder.constant(self.dtype, self._bits())

    def _describe(self) -> str:
        name = type(self).__name__
        return f"an {name}" if name[0] == "I" else f"a {name}"

    @property
    def value(self) -> Number:
        """The Python number, if it is known while compiling."""
        return self._python("a Python number")

    def _python(self, use: str, remedy: str = "") -> Number:
        if self._known is None:
            refuse(f"{self._describe()} that is known only at run time cannot be {use}{remedy}")
        return self._known

    def to(self, dtype: type[Any]) -> Any:
        """Converts to another scalar type. A float truncates on its way to an integer."""
        if dtype in (int, float, bool):
            return dtype(self)
        return element_type("Numeric.to", dtype)(self)

    def bitcast(self, dtype: type[_N]) -> _N:
        """The same bits, as another type of the same width."""
        target = element_type("Numeric.bitcast", dtype)
        if self._known is not None and active_trace() is None and target.width == self.width:
            return dtype(target._from_bits(self._bits() % (1 << self.width)))
        return dtype._of(emit("bitcast", [self._value], dtype=target.dtype)[0])  # type: ignore[no-any-return]

    def __bool__(self) -> bool:
        remedy = (
            "; run-time branches work in `if`, `while`, `and`, `or` and `not`, in a @tla.kernel or "
            "@tla.jit function whose source can be read, and not in `assert` or `in`"
        )
        return bool(self._python("a Python bool", remedy))

    def __int__(self) -> int:
        return int(self._python("a Python int", "; convert it with .to(tla.Int32)"))

    def __float__(self) -> float:
        return float(self._python("a Python float", "; convert it with .to(tla.Float32)"))

    def __hash__(self) -> int:
        return hash(self._python("a key of a dict or a set"))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'?' if self._known is None else self._known})"

    def _unary(self: _N, name: str, on_host: Callable[[Any], Number]) -> _N:
        if self._known is not None:
            return type(self)(self._converted(on_host(self._known)))
        return self._of(emit(name, [self._staged])[0])  # type: ignore[no-any-return]

    def __neg__(self: _N) -> _N:
        return self._unary("neg", operator.neg)

    def __pos__(self: _N) -> _N:
        return self

    def __abs__(self: _N) -> _N:
        return self._unary("abs", abs)

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __pow__, __rpow__ = _operator("**"), _operator("**", True)
    __and__, __rand__ = _operator("&"), _operator("&", True)
    __or__, __ror__ = _operator("|"), _operator("|", True)
    __xor__, __rxor__ = _operator("^"), _operator("^", True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", True)
    __eq__, __ne__ = _operator("=="), _operator("!=")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")


class Integer(Numeric):
    """The family of integer types. They wrap, and `>>` keeps the sign of a signed one."""

    is_integer = True

    def __index__(self) -> int:
        remedy = "; to index a Python list by a loop's index, loop over tla.range_constexpr"
        return int(self._python("a Python index or size", remedy))

    def __invert__(self: _N) -> _N:
        return self._unary("bitwise_not", operator.not_ if self.dtype == "i1" else operator.invert)


class Float(Numeric):
    """The family of floating-point types. Every comparison with NaN is false, `!=` too."""

    is_float = True


class Bool(Integer, dtype="i1"):
    """A truth value, as comparisons give and run-time conditions need."""


class Int8(Integer, dtype="i8"):
    """A signed 8-bit integer."""


class Int16(Integer, dtype="i16"):
    """A signed 16-bit integer."""


class Int32(Integer, dtype="i32"):
    """A signed 32-bit integer: the type of loop indices and of run-time extents."""


class Int64(Integer, dtype="i64"):
    """A signed 64-bit integer."""


class UInt8(Integer, dtype="u8"):
    """An unsigned 8-bit integer."""


class UInt16(Integer, dtype="u16"):
    """An unsigned 16-bit integer."""


class UInt32(Integer, dtype="u32"):
    """An unsigned 32-bit integer."""


class UInt64(Integer, dtype="u64"):
    """An unsigned 64-bit integer."""


class Float16(Float, dtype="f16"):
    """An IEEE half: 5 bits of exponent and 10 of mantissa."""


class BFloat16(Float, dtype="bf16"):
    """The upper half of a Float32: 8 bits of exponent and 7 of mantissa."""


class Float32(Float, dtype="f32"):
    """An IEEE single."""


class Float8E4M3FN(Float, dtype="f8e4m3fn"):
    """An 8-bit operand of the cube, with 4 bits of exponent and no infinity."""


class Float8E5M2(Float, dtype="f8e5m2"):
    """An 8-bit operand of the cube, with 5 bits of exponent."""


class Float8E8M0(Float, dtype="f8e8m0"):
    """A power of two: the scale that 32 elements of an MX operand share."""


class Float4E2M1(Float, dtype="f4e2m1"):
    """A 4-bit MX operand with 2 bits of exponent, packed two to a byte."""


class Float4E1M2(Float, dtype="f4e1m2"):
    """A 4-bit MX operand with 1 bit of exponent, packed two to a byte."""


def as_numeric(obj: Number | Numeric) -> Numeric:
    """A Python number as a Bool, an Int32 (Int64 if it is too large) or a Float32."""
    if isinstance(obj, Numeric):
        return obj
    number = python_number(obj)
    if isinstance(number, bool):
        return Bool(number)
    if isinstance(number, float):
        return Float32(number)
    if number is None:
        refuse_argument("tla.as_numeric", "obj", "a number", obj)
    return Int32(number) if -(1 << 31) <= number < 1 << 31 else Int64(number)


def cast(obj: Number | Numeric, type_: type[_N]) -> _N:
    """Converts a scalar to a type, as `type_(obj)`. A family such as `Integer` only checks it."""
    if isinstance(type_, type) and isinstance(obj, type_) and issubclass(type_, Numeric):
        return obj
    element_type("tla.cast", type_, "type_")
    return type_(obj)


def element_type(call: str, dtype: object, name: str = "dtype") -> type[Numeric]:
    """The scalar type that an argument names: the class, or a tensor's `dtype` string."""
    if isinstance(dtype, type) and issubclass(dtype, Numeric) and dtype.dtype:
        return dtype
    if isinstance(dtype, str) and dtype in TYPES:
        if call != "tla.make_layout_with_tag":
            not_in_2_1(f"a string as `{name}` of {call}; a tensor's type is its `element_type`")
        return TYPES[dtype]
    refuse_argument(call, name, "an element type such as tla.Float32", dtype)


def scalar_binary(symbol: str, left: Any, right: Any) -> Any:
    """An operator, `min` or `max` over two scalars."""
    a, b = as_numeric(left), as_numeric(right)
    kind = type(a)
    if kind is not type(b):
        literal = next((v for v in (left, right) if not isinstance(v, Numeric)), None)
        other = type(left if isinstance(left, Numeric) else right).__name__
        remedy = "use .to(...)" if literal is None else f"write tla.{other}({literal!r})"
        refuse(f"`{symbol}` needs one type, not {describe(a)} and {describe(b)}; {remedy}")
    if symbol in (_INTEGER_ONLY if kind.is_float else _FLOAT_ONLY):
        family = "integers" if kind.is_float else "floats"
        refuse(f"`{symbol}` works on {family}, not on {describe(a)}; `/` and `//` each divide one")
    on_host = active_trace() is None and a._known is not None and b._known is not None
    if test := _COMPARISONS.get(symbol):
        if on_host:
            return Bool(getattr(operator, test)(a._known, b._known))
        return Bool._of(emit("cmp", [a._value, b._value], test=test)[0])
    name, function = _OPERATORS[symbol]
    if on_host:
        return kind(a._converted(function(a._known, b._known)))
    return kind._of(emit(name, [a._value, b._value])[0])

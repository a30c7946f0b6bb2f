"""Turns the numbers that a call receives into operands and attributes."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any

from ..staging.trace import not_in_2_1
from .handle import refuse_argument
from .scalars import TYPES, Bool, Integer, Numeric, python_number, scalar_binary

if TYPE_CHECKING:
    from .._native.compiler import Operand, Value


def scalar_as(call: str, name: str, value: object, dtype: str) -> Value:
    """A literal or a scalar, converted to the element type that it is used with."""
    number = value._known if isinstance(value, Numeric) else python_number(value)
    if number is None and not isinstance(value, Numeric):
        refuse_argument(call, name, "a scalar", value)
    target = TYPES[dtype]
    if number is not None and target.is_integer and number % 1 != 0:
        refuse_argument(call, name, f"an integer, to go with {target.__name__}", number)
    return target(value)._value  # type: ignore[arg-type]


def known_int(value: object) -> int | None:
    """The value of an integer that is known while compiling, which a bool is not."""
    if type(value) is int:
        return value
    if isinstance(value, Numeric):
        value = value._known
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return int(value)
    return None


def static_int(call: str, name: str, value: object) -> int:
    """An argument that must be an integer known while compiling."""
    number = known_int(value)
    if number is None or not -(1 << 63) <= number < 1 << 63:
        refuse_argument(call, name, "an integer that is known while compiling", value)
    return number


def index(call: str, name: str, value: object) -> Operand:
    """An argument that must be an integer."""
    if isinstance(value, Integer) and value._known is None and not isinstance(value, Bool):
        return value._staged
    if known_int(value) is None:
        refuse_argument(call, name, "an integer", value)
    return static_int(call, name, value)


def signed_index(call: str, name: str, value: object) -> Operand:
    """An integer argument that release 2.1 takes only with a sign."""
    operand = index(call, name, value)
    if isinstance(value, Integer) and not value.signed:
        not_in_2_1(f"a {type(value).__name__} in {call}; convert it with .to(tla.Int32)")
    return operand


def minimum(a: Any, b: Any) -> Any:
    """Of two integers; a Python int if both are."""
    return min(a, b) if type(a) is type(b) is int else scalar_binary("min", a, b)


def maximum(a: Any, b: Any) -> Any:
    """Of two integers; a Python int if both are."""
    return max(a, b) if type(a) is type(b) is int else scalar_binary("max", a, b)

"""`tla.print`."""

from __future__ import annotations

import re
from typing import Any

from ..staging.trace import emit, not_in_2_1, refuse
from .handle import refuse_argument
from .operands import index
from .scalars import Numeric, as_numeric, python_number
from .tensor import Tensor

_CALL = "tla.print"
_TYPES_IN_2_1 = ("f16", "f32", "i8", "i16", "i32", "u8", "u16", "u32")
_FIELDS_IN_2_1 = 8
# What an f-string makes of a run-time scalar.
_FORMATTED_SCALAR = re.compile(r"(Bool|(Int|Float)\d+)\(\?\)")


def _check_portable(element: type[Numeric]) -> None:
    if element.dtype not in _TYPES_IN_2_1:
        not_in_2_1(f"{_CALL} with {element.__name__}")


def _scalar(value: Any) -> Numeric:
    if not isinstance(value, Numeric) and python_number(value) is None:
        refuse_argument(_CALL, "args", "a scalar, a tensor, or a format with scalars", value)
    scalar = as_numeric(value)
    _check_portable(type(scalar))
    return scalar


def print(*args: object) -> None:
    """Prints when the kernel runs, inside `cube()` or `vector()`.

    It takes one scalar; or a format with a `{}` for each scalar after it; or a tensor, and
    optionally how many of its first elements to show.
    """
    if not args:
        refuse(f"{_CALL}: expects a scalar, a tensor or a format")
    first, *rest = args
    if isinstance(first, str):
        if _FORMATTED_SCALAR.search(first):
            refuse(
                f"{_CALL}: a scalar has no value yet when Python formats it; write "
                'tla.print("x={}", x)'
            )
        emit("print", [_scalar(value)._value for value in rest], format=first)
        if not first.isascii() or len(rest) > _FIELDS_IN_2_1:
            not_in_2_1(f"a format that is not ASCII, or has more than {_FIELDS_IN_2_1} fields")
    elif isinstance(first, Tensor):
        if len(rest) > 1:
            refuse(f"{_CALL}: a tensor takes one more argument, its length, not {len(rest)}")
        emit("print_tensor", [first._value, *(index(_CALL, "length", n) for n in rest)])
        _check_portable(first.element_type)
    elif rest:
        refuse(f'{_CALL}: several scalars need a format first, as in "{{}} {{}}"')
    else:
        scalar = _scalar(first)
        emit("print", [scalar._value], format="v={}" if scalar.is_float else "x={}")

"""Operations lane by lane. In a SIMT function the arithmetic ones take scalars too."""

from __future__ import annotations

from typing import Any, TypeVar

from ..staging.trace import current_trace, emit, not_in_2_1, refuse
from .handle import Handle, describe, operand, refuse_argument, wrap
from .operands import index, scalar_as
from .registers import (
    Lanes,
    MaskSSA,
    VectorSSA,
    check_portable_type,
    lane_operand,
    lanewise,
    mask_operand,
)
from .scalars import Bool, Numeric, as_numeric, python_number

_Bits = TypeVar("_Bits", VectorSSA, MaskSSA)
_TESTS = ("lt", "le", "gt", "ge", "eq", "ne")
# Of the scalar forms, release 2.1 has these, and only in a SIMT function.
_SIMT_IN_2_1 = frozenset({"min", "max", "abs", "exp", "log", "sqrt", "where"})


def _is_scalar(value: object) -> bool:
    return isinstance(value, Numeric) or python_number(value) is not None


def _check_portable_scalars(name: str, kind: type[Numeric], values: list[Any]) -> None:
    call = "tla." + name
    if current_trace(call).threads is None or name not in _SIMT_IN_2_1:
        not_in_2_1(f"{call} on scalars" + (" outside a SIMT function" * (name in _SIMT_IN_2_1)))
    elif (name == "abs" and kind.is_integer) or (name in ("min", "max") and not kind.signed):
        not_in_2_1(f"{call} on scalars of {kind.__name__}")
    elif any(type(as_numeric(value)) is not kind for value in values):
        not_in_2_1(f"a literal of another type in {call}; write tla.{kind.__name__}(...)")


def _on_scalars(name: str, values: list[Any], mask: object, *leading: Handle) -> Any:
    call = "tla." + name
    if mask is not None:
        refuse(f"{call}: `mask` works on registers, not on scalars")
    typed = next((value for value in values if isinstance(value, Numeric)), as_numeric(values[0]))
    operands = [
        value._value if isinstance(value, Numeric) else scalar_as(call, "rhs", value, typed.dtype)
        for value in values
    ]
    (result,) = emit(name, [*(handle._value for handle in leading), *operands])
    _check_portable_scalars(name, type(typed), values)
    return wrap(result)


def _binary(name: str, lhs: object, rhs: object, mask: object) -> Any:
    if _is_scalar(lhs) and _is_scalar(rhs):
        return _on_scalars(name, [lhs, rhs], mask)
    return lanewise(name, lhs, rhs, mask)


def _unary(name: str, value: object, mask: object) -> Any:
    if _is_scalar(value):
        return _on_scalars(name, [value], mask)
    call = "tla." + name
    (result,) = emit(name, [operand(call, "operand", value, VectorSSA), *mask_operand(call, mask)])
    check_portable_type(call, result.type.dtype)
    return wrap(result)


def _bitwise(name: str, mask: object, **registers: object) -> Any:
    call, operands = "tla." + name, []
    for parameter, value in registers.items():
        if not isinstance(value, VectorSSA | MaskSSA):
            refuse_argument(call, parameter, "a register or a mask", value)
        operands.append(value._value)
    (result,) = emit(name, [*operands, *mask_operand(call, mask)])
    if result.type.kind == "vector":
        check_portable_type(call, result.type.dtype)
    return wrap(result)


def _shift(name: str, source: object, shift: object, mask: object) -> VectorSSA:
    call = "tla." + name
    value = operand(call, "source", source, VectorSSA)
    count = shift._value if isinstance(shift, VectorSSA) else index(call, "shift", shift)
    if isinstance(count, int) and count < 0:
        refuse_argument(call, "shift", "zero or more", count)
    (result,) = emit(name, [value, count, *mask_operand(call, mask)])
    check_portable_type(call, value.type.dtype)
    return VectorSSA._of(result)


def add(lhs: Lanes, rhs: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """`lhs + rhs` in each lane. A scalar takes the register's type."""
    return _binary("add", lhs, rhs, mask)


def sub(lhs: Lanes, rhs: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """`lhs - rhs` in each lane."""
    return _binary("sub", lhs, rhs, mask)


def mul(lhs: Lanes, rhs: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """`lhs * rhs` in each lane."""
    return _binary("mul", lhs, rhs, mask)


def div(lhs: Lanes, rhs: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """`lhs / rhs` in each lane. Integers truncate."""
    return _binary("div", lhs, rhs, mask)


def max(lhs: Lanes, rhs: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """The larger of the two in each lane."""
    return _binary("max", lhs, rhs, mask)


def min(lhs: Lanes, rhs: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """The smaller of the two in each lane."""
    return _binary("min", lhs, rhs, mask)


def exp(operand: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """e to the power of each lane."""
    return _unary("exp", operand, mask)


def log(operand: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """The natural logarithm of each lane."""
    return _unary("log", operand, mask)


def sqrt(operand: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """The square root of each lane."""
    return _unary("sqrt", operand, mask)


def abs(operand: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """The magnitude of each lane."""
    return _unary("abs", operand, mask)


def neg(operand: Lanes, *, mask: MaskSSA | None = None) -> Any:
    """Each lane with the opposite sign."""
    return _unary("neg", operand, mask)


def bitwise_not(operand: _Bits, *, mask: MaskSSA | None = None) -> _Bits:
    """Inverts the bits of a register, or the lanes of a mask."""
    result: _Bits = _bitwise("bitwise_not", mask, operand=operand)
    return result


def bitwise_and(src0_reg: _Bits, src1_reg: _Bits, *, mask: MaskSSA | None = None) -> _Bits:
    """The bits set in both of two registers or masks."""
    result: _Bits = _bitwise("bitwise_and", mask, src0_reg=src0_reg, src1_reg=src1_reg)
    return result


def bitwise_or(src0_reg: _Bits, src1_reg: _Bits, *, mask: MaskSSA | None = None) -> _Bits:
    """The bits set in either of two registers or masks."""
    result: _Bits = _bitwise("bitwise_or", mask, src0_reg=src0_reg, src1_reg=src1_reg)
    return result


def bitwise_xor(src0_reg: _Bits, src1_reg: _Bits, *, mask: MaskSSA | None = None) -> _Bits:
    """The bits set in just one of two registers or masks."""
    result: _Bits = _bitwise("bitwise_xor", mask, src0_reg=src0_reg, src1_reg=src1_reg)
    return result


def shift_left(source: VectorSSA, shift: Lanes, *, mask: MaskSSA | None = None) -> VectorSSA:
    """Shifts each lane left, by a scalar or by the same lane of a register."""
    return _shift("shift_left", source, shift, mask)


def shift_right(source: VectorSSA, shift: Lanes, *, mask: MaskSSA | None = None) -> VectorSSA:
    """Shifts each lane right, keeping the sign of a signed type."""
    return _shift("shift_right", source, shift, mask)


def cmp(lhs: VectorSSA, rhs: Lanes, mode: str, *, mask: MaskSSA | None = None) -> MaskSSA:
    """The mask of the lanes where `mode` holds: "lt", "le", "gt", "ge", "eq" or "ne"."""
    call = "tla.cmp"
    if str(mode).lower() not in _TESTS:
        refuse_argument(call, "mode", f"one of {', '.join(_TESTS)}", mode)
    a = operand(call, "lhs", lhs, VectorSSA)
    b = lane_operand(call, "rhs", rhs, a.type.dtype)
    (result,) = emit("cmp", [a, b, *mask_operand(call, mask)], test=mode.lower())
    if not isinstance(rhs, VectorSSA):
        check_portable_type(call, a.type.dtype)
    return MaskSSA._of(result)


def where(mask: MaskSSA | Bool | bool, x: Lanes, y: Lanes) -> Any:
    """`x` in the mask's lanes and `y` in the others; or one of two scalars, by a Bool."""
    call = "tla.where"
    if isinstance(mask, Bool | bool):
        if not (_is_scalar(x) and _is_scalar(y)):
            refuse(f"{call}: a Bool chooses between scalars, not {describe(x)} and {describe(y)}")
        return _on_scalars("where", [x, y], None, Bool(mask))
    operands = [operand(call, "mask", mask, MaskSSA)]
    operands += [operand(call, "x", x, VectorSSA), operand(call, "y", y, VectorSSA)]
    return VectorSSA._of(emit("where", operands)[0])

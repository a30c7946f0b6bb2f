"""Vector registers and masks, and the operations that make or rearrange them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from ..staging.trace import emit, not_in_2_1, refuse
from .enums import MaskPattern, ReductionOp
from .handle import Handle, expect, operand, refuse_argument
from .layouts import Index
from .operands import scalar_as, signed_index
from .params import CastParams, RegSlot, RoundMode, SatMode
from .scalars import TYPES, Float32, Int32, Number, Numeric, element_type, python_number

if TYPE_CHECKING:
    from .._native.compiler import Value

_SIGNED = ("i8", "i16", "i32", "i64")
# The element types that release 2.1 takes, for the operations where the chip takes more.
_TYPES_IN_2_1: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("tla.exp", "tla.log", "tla.sqrt"), ("f16", "f32")),
    **dict.fromkeys(("tla.abs", "tla.neg", "tla.bitwise_not"), (*_SIGNED[:3], "f16", "f32")),
    **dict.fromkeys(("tla.interleave", "tla.deinterleave"), (*_SIGNED, "f16", "bf16", "f32")),
    "VectorSSA.to": (*_SIGNED, "f16", "bf16", "f32"),
    "VectorSSA.reduce": ("f16", "f32", "i16", "i32", "u16", "u32"),
    "tla.full": (*_SIGNED, "f16", "bf16", "f32"),
    "tla.arange": _SIGNED,
    "tla.cmp": ("f16", "f32", "i32", "u32"),
    "tla.shift_left": _SIGNED[:3],
    "tla.shift_right": _SIGNED[:3],
}
_COMMUTATIVE = frozenset({"add", "mul", "min", "max"})


def check_portable_type(call: str, dtype: str) -> None:
    """Warns if release 2.1 lacks this operation for this type."""
    if dtype not in _TYPES_IN_2_1.get(call, (dtype,)):
        not_in_2_1(f"{call} with {TYPES[dtype].__name__}")


class _Register(Handle):
    def __bool__(self) -> NoReturn:
        refuse(f"{self._describe()} cannot be a condition; choose between lanes with tla.where")

    def __eq__(self, other: object) -> NoReturn:
        refuse("registers are compared with tla.cmp")

    __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__
    __hash__ = Handle.__hash__


class MaskSSA(_Register, kind="mask", noun="a mask"):
    """One bit for each lane of a register. Operations give zero in the lanes that are off."""

    def _describe(self) -> str:
        return f"a mask of {self._value.type.lanes} lanes"


class VectorSSA(_Register, kind="vector", noun="a register"):
    """A 256-byte vector register. `+ - * /` take another register or a scalar."""

    def _describe(self) -> str:
        return f"a register of {TYPES[self._value.type.dtype].__name__}"

    def __add__(self, other: Lanes) -> VectorSSA:
        return lanewise("add", self, other)

    def __radd__(self, other: Lanes) -> VectorSSA:
        return lanewise("add", other, self)

    def __sub__(self, other: Lanes) -> VectorSSA:
        return lanewise("sub", self, other)

    def __rsub__(self, other: Lanes) -> VectorSSA:
        return lanewise("sub", other, self)

    def __mul__(self, other: Lanes) -> VectorSSA:
        return lanewise("mul", self, other)

    def __rmul__(self, other: Lanes) -> VectorSSA:
        return lanewise("mul", other, self)

    def __truediv__(self, other: Lanes) -> VectorSSA:
        return lanewise("div", self, other)

    def __rtruediv__(self, other: Lanes) -> VectorSSA:
        return lanewise("div", other, self)

    def __neg__(self) -> VectorSSA:
        not_in_2_1("`-` before a register; use tla.neg")
        return VectorSSA._of(emit("neg", [self._value])[0])

    def reduce(
        self,
        kind: ReductionOp,
        *,
        mask: MaskSSA | None = None,
        init_value: None = None,
        reduction_profile: None = None,
    ) -> VectorSSA:
        """Combines the lanes that the mask selects, into lane 0."""
        call = "VectorSSA.reduce"
        expect(call, "kind", kind, ReductionOp, "a tla.ReductionOp")
        if init_value is not None or reduction_profile is not None:
            refuse(f"{call}: `init_value` and `reduction_profile` are not supported")
        (result,) = emit("reduce", [self._value, *mask_operand(call, mask)], kind=kind.value)
        if mask is None:
            not_in_2_1(f"{call} without `mask`")
        check_portable_type(call, self._value.type.dtype)
        return VectorSSA._of(result)

    def to(
        self, dst_type: type[Numeric], params: CastParams | None = None, mask: MaskSSA | None = None
    ) -> VectorSSA:
        """Converts each lane. Between widths, `params.reg_slot` picks the narrow lanes."""
        call = "VectorSSA.to"
        dtype = element_type(call, dst_type, "dst_type").dtype
        if params is None:
            not_in_2_1(f"{call} without `params`")
        given = expect(call, "params", CastParams() if params is None else params, CastParams)
        rounding = expect(call, "round_mode", given.round_mode, RoundMode)
        (result,) = emit(
            "cast",
            [self._value, *mask_operand(call, mask)],
            dtype=dtype,
            rounding=rounding.value.removeprefix("cast_"),
            saturate=expect(call, "sat_mode", given.sat_mode, SatMode) is SatMode.SAT,
            slot=list(RegSlot).index(expect(call, "reg_slot", given.reg_slot, RegSlot)),
        )
        check_portable_type(call, dtype)
        check_portable_type(call, self._value.type.dtype)
        return VectorSSA._of(result)


Lanes = VectorSSA | Numeric | Number


def mask_operand(call: str, mask: object) -> list[Value]:
    """The operand for an optional `mask=`."""
    if mask is None:
        return []
    return [
        expect(call, "mask", mask, MaskSSA, "a mask from create_mask, update_mask or cmp")._value
    ]


def lane_operand(call: str, name: str, value: object, dtype: str) -> Value:
    """A register, or a scalar converted to the type of the register that it meets."""
    if isinstance(value, VectorSSA):
        return value._value
    if not isinstance(value, Numeric) and python_number(value) is None:
        refuse_argument(call, name, "a register or a scalar", value)
    return scalar_as(call, name, value, dtype)


def lanewise(name: str, lhs: object, rhs: object, mask: object = None) -> VectorSSA:
    """An arithmetic operation of which at least one side is a register."""
    call = "tla." + name
    register = expect(call, "lhs", rhs if isinstance(rhs, VectorSSA) else lhs, VectorSSA)
    dtype = register._value.type.dtype
    a, b = lane_operand(call, "lhs", lhs, dtype), lane_operand(call, "rhs", rhs, dtype)
    if not isinstance(lhs, VectorSSA):
        if name in _COMMUTATIVE:
            a, b = b, a
        else:
            not_in_2_1(f"a scalar on the left of {call}; make a register of it with tla.full")
            (a,) = emit("full", [a])
    return VectorSSA._of(emit(name, [a, b, *mask_operand(call, mask)])[0])


def full(value: Lanes, dtype: type[Numeric], *, mask: MaskSSA | None = None) -> VectorSSA:
    """A register with a scalar in every lane, or with lane 0 of a reduction's result."""
    call = "tla.full"
    token = element_type(call, dtype).dtype
    source = lane_operand(call, "value", value, token)
    if source.type.dtype != token:
        refuse_argument(call, "value", f"of {TYPES[token].__name__}, as `dtype` says", value)
    (result,) = emit("full", [source, *mask_operand(call, mask)])
    if isinstance(value, Numeric) and value._known is None:
        not_in_2_1("a run-time scalar in tla.full; add it to a register of zeros")
    check_portable_type(call, token)
    return VectorSSA._of(result)


def arange(
    base: Number | Numeric = 0, *, order: str = "increase", dtype: type[Numeric]
) -> VectorSSA:
    """A register of `base`, `base + 1` and so on; `order="decrease"` has them in reverse."""
    call = "tla.arange"
    token = element_type(call, dtype).dtype
    if str(order).lower() not in ("increase", "decrease"):
        refuse_argument(call, "order", '"increase" or "decrease"', order)
    descending = order.lower() == "decrease"
    (result,) = emit("arange", [scalar_as(call, "base", base, token)], descending=descending)
    check_portable_type(call, token)
    return VectorSSA._of(result)


def create_mask(
    *, pattern: MaskPattern | str | None = None, dtype: type[Numeric] = Float32
) -> MaskSSA:
    """A mask with a pattern of `tla.mask`, for registers of this type."""
    call = "tla.create_mask"
    if isinstance(pattern, str):
        pattern = MaskPattern.__members__.get(pattern, pattern)
    name = expect(call, "pattern", pattern, MaskPattern, "a pattern such as tla.mask.ALL").name
    return MaskSSA._of(emit("create_mask", dtype=element_type(call, dtype).dtype, pattern=name)[0])


def update_mask(true_shape: Index, dtype: type[Numeric] = Float32) -> tuple[MaskSSA, Int32]:
    """The mask of the first `true_shape` lanes, and how many elements remain after it."""
    call = "tla.update_mask"
    count = signed_index(call, "true_shape", true_shape)
    mask, rest = emit("update_mask", [count], dtype=element_type(call, dtype).dtype)
    return MaskSSA._of(mask), Int32._of(rest)


def squeeze(src: VectorSSA, mask: MaskSSA) -> VectorSSA:
    """Moves the selected lanes to the front, in order."""
    call = "tla.squeeze"
    operands = [operand(call, "src", src, VectorSSA), operand(call, "mask", mask, MaskSSA)]
    return VectorSSA._of(emit("squeeze", operands)[0])


def _pair(name: str, src0: Any, src1: Any) -> tuple[VectorSSA, VectorSSA]:
    call = "tla." + name
    operands = [operand(call, "src0", src0, VectorSSA), operand(call, "src1", src1, VectorSSA)]
    first, second = emit(name, operands)
    check_portable_type(call, first.type.dtype)
    return VectorSSA._of(first), VectorSSA._of(second)


def interleave(src0: VectorSSA, src1: VectorSSA) -> tuple[VectorSSA, VectorSSA]:
    """The lanes of two registers taken in turns, as a low and a high register."""
    return _pair("interleave", src0, src1)


def deinterleave(src0: VectorSSA, src1: VectorSSA) -> tuple[VectorSSA, VectorSSA]:
    """The even and the odd lanes of two registers laid end to end."""
    return _pair("deinterleave", src0, src1)

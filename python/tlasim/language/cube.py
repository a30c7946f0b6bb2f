"""Matrix multiplication on the cube."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..staging.trace import emit, not_in_2_1
from .handle import expect, operand, refuse_argument
from .layouts import Index
from .operands import index
from .params import ComputeOrder, HF32Mode
from .scalars import Bool, Numeric
from .tensor import Tensor

if TYPE_CHECKING:
    from .._native.compiler import Operand

_HF32 = {
    HF32Mode.HF32_DISABLE: "off",
    HF32Mode.HF32_NEAREST_ZERO: "ties_away",
    HF32Mode.HF32_NEAREST_EVEN: "ties_even",
}


def _operands(
    call: str, acc: Tensor, lhs: Tensor, rhs: Tensor, init_c: object, unit_flag: object
) -> list[Operand]:
    if init_c is not None and not isinstance(init_c, bool | Bool):
        refuse_argument(call, "init_c", "a bool or a Bool", init_c)
    return [
        operand(call, "acc", acc, Tensor),
        operand(call, "lhs", lhs, Tensor),
        operand(call, "rhs", rhs, Tensor),
        Bool(False if init_c is None else init_c)._value,
        index(call, "unit_flag", 0 if unit_flag is None else unit_flag),
    ]


def _n_first(call: str, order: object) -> bool:
    return expect(call, "compute_order", order, ComputeOrder) is ComputeOrder.N_FIRST


def mmad(
    acc: Tensor,
    lhs: Tensor,
    rhs: Tensor,
    init_c: bool | Bool | None = None,
    unit_flag: Index | None = None,
    compute_order: ComputeOrder = ComputeOrder.M_FIRST,
    hf32_mode: HF32Mode = HF32Mode.HF32_DISABLE,
    *,
    acc_type: type[Numeric] | None = None,
) -> None:
    """`acc += lhs @ rhs` over tiles in L0C, L0A and L0B, or `acc = lhs @ rhs` with `init_c`.

    `unit_flag` is 0 for none, 2 while more products follow, and 3 for the last, which lets a copy
    with the same flag read `acc` without another flag. `acc_type` is an old keyword without effect.
    """
    call = "tla.mmad"
    order: object = compute_order
    # The older generation has `acc_type` in the sixth place.
    if order is None or (isinstance(order, type) and issubclass(order, Numeric)):
        acc_type, order = order or Numeric, ComputeOrder.M_FIRST
    if acc_type is not None:
        not_in_2_1(f"`acc_type` in {call}")
    hf32 = _HF32[expect(call, "hf32_mode", hf32_mode, HF32Mode)]
    operands = _operands(call, acc, lhs, rhs, init_c, unit_flag)
    emit("mmad", operands, n_first=_n_first(call, order), hf32=hf32)


def mmad_mx(
    acc: Tensor,
    lhs: Tensor,
    rhs: Tensor,
    init_c: bool | Bool | None = None,
    unit_flag: Index | None = None,
    compute_order: ComputeOrder = ComputeOrder.M_FIRST,
) -> None:
    """As `mmad`, for fp8 or fp4 operands that `copy(..., scale=)` loaded with their scales."""
    call = "tla.mmad_mx"
    operands = _operands(call, acc, lhs, rhs, init_c, unit_flag)
    emit("mmad_mx", operands, n_first=_n_first(call, compute_order))

"""A last register reaches past its allocation. Those lanes must not matter."""

import numpy as np
import pytest

import tlasim.tla as tla

from .support import BF16, TYPES, assert_same, on_chip, run, staged, tile
from .test_casts import SLOTS

COUNT = 5
UNALIGNED_LOAD, UNALIGNED_STORE = tla.params.UnalignLoadParams(), tla.params.UnalignStoreParams()


def widened_and_back(x, dtype):
    wide = tla.Int64 if np.dtype(dtype).itemsize >= 4 else tla.Int32
    slots = SLOTS[: wide.width // TYPES[dtype].width]
    return sum(
        x.to(wide, cast).to(TYPES[dtype], cast) for cast in map(tla.params.CastParams, slots)
    )


def first(values):
    return np.pad(values, (0, COUNT - len(values)))


# What a kernel makes of two registers and their tail mask, and NumPy of the valid lanes.
CASES = {
    "product": (lambda x, y, tail, t: x * y + x, lambda a, b: a * b + a),
    "quotient": (lambda x, y, tail, t: x * y / y, lambda a, b: a),
    "extremes": (lambda x, y, tail, t: tla.max(x, y) - tla.min(x, y), lambda a, b: abs(a - b)),
    "choice": (lambda x, y, tail, t: tla.where(tla.cmp(x, y, "lt"), x, y), np.minimum),
    "masked": (
        lambda x, y, tail, t: tla.add(x, y, mask=tla.cmp(x, y, "lt")),
        lambda a, b: np.where(a < b, a + b, 0),
    ),
    "squeeze": (
        lambda x, y, tail, t: tla.squeeze(x, tla.cmp(x, y, "lt", mask=tail)),
        lambda a, b: first(a[a < b]),
    ),
    "sum": (
        lambda x, y, tail, t: x.reduce(tla.ReductionOp.ADD, mask=tail),
        lambda a, b: first([a.sum()]),
    ),
    "greatest": (
        lambda x, y, tail, t: tla.full(x.reduce(tla.ReductionOp.MAX, mask=tail), TYPES[t]),
        lambda a, b: a.max(),
    ),
    "interleave": (
        lambda x, y, tail, t: tla.interleave(x, y)[0],
        lambda a, b: np.stack([a, b], 1).ravel()[:COUNT],
    ),
    "deinterleave": (
        lambda x, y, tail, t: tla.deinterleave(*tla.interleave(x, y))[1],
        lambda a, b: b,
    ),
    "casts": (lambda x, y, tail, t: widened_and_back(x, t), lambda a, b: a),
}
DTYPES = [np.int8, np.int16, np.int32, np.int64, np.float16, BF16, np.float32]


@tla.kernel(auto_sync="v0")
def on_tail(out, a, b, count, body: tla.Constexpr):
    with tla.vector():
        x, y, result = staged(a, size=64), staged(b, size=64), on_chip(out, size=64)
        with tla.vec.func(mode="simd"):
            body(result, x, y, tla.update_mask(count, out.element_type)[0])
        tla.copy(out, result)


def operands(dtype):
    return np.array([3, 9, 1, 7, 7], dtype), np.array([4, 2, 8, 7, 9], dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("case", CASES)
def test_an_operation(case, dtype):
    operation, reference = CASES[case]

    def body(result, x, y, tail):
        result.store(operation(x.load(), y.load(), tail, dtype), mask=tail)

    (a, b), out = operands(dtype), np.zeros(COUNT, dtype)
    run(on_tail, out, a, b, COUNT, body)
    assert_same(out, reference(a.astype(int), b.astype(int)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_unaligned_accesses_and_a_mask_from_data(dtype):
    def body(result, x, y, tail):
        result.store(x.load(), mask=tail)
        tla.local_mem_bar(tla.params.MemType.VEC_ALL, tla.params.MemType.VEC_ALL)
        result.store(y.load(), mask=tla.cmp(x.load(), y.load(), "lt", mask=tail))
        tla.local_mem_bar(tla.params.MemType.VEC_ALL, tla.params.MemType.VEC_ALL)
        tile(result, 1, 1).store(tile(y, 2, 3).load(UNALIGNED_LOAD), UNALIGNED_STORE)

    (a, b), out = operands(dtype), np.zeros(COUNT, dtype)
    run(on_tail, out, a, b, COUNT, body)
    assert_same(out, [4, 8, 8, 7, 9])

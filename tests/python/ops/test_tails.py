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


@tla.kernel
def beside_a_copy(out, a, b, count, body: tla.Constexpr):
    """Nothing orders the function and the copy into the bytes after its tile."""
    with tla.vector():
        both, result = on_chip(b, size=1024), on_chip(out, size=256)
        tla.copy(tile(both, 0, a.shape[0]), a)
        tla.pipe_barrier(tla.pipes.ALL)
        tla.copy(tile(both, a.shape[0], a.shape[0]), a)
        with tla.vec.func(mode="simd"):
            value = body(both)
            result.store(value, mask=tla.update_mask(count, out.element_type)[0])
        tla.pipe_barrier(tla.pipes.ALL)
        tla.copy(out, result)


def lesser_of_itself_and_double(x):
    value = x.load()
    return tla.where(tla.cmp(value, value + value, "lt"), value, value + value)


CHAINS = {
    "arithmetic": (
        lambda x: tla.max(x.load() * x.load() + x.load(), x.load()),
        lambda a: a * a + a,
    ),
    "choice": (lesser_of_itself_and_double, lambda a: np.minimum(a, 2 * a)),
    "unaligned": (lambda x: x.load(UNALIGNED_LOAD) * x.load() + x.load(), lambda a: a * a + a),
    "casts": (lambda x: widened_and_back(x.load(), NUMPY_TYPES[x.element_type]), lambda a: a),
}
NUMPY_TYPES = {TYPES[dtype]: dtype for dtype in DTYPES}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("chain", CHAINS)
def test_lanes_that_only_the_store_masks_race_with_nothing(chain, dtype):
    body, reference = CHAINS[chain]
    count = 96 // np.dtype(dtype).itemsize
    a, out = (np.arange(count) % 9).astype(dtype), np.zeros(count, dtype)
    spare = np.zeros(3 * count, dtype)
    run(beside_a_copy, out, a, spare, count, body)
    assert_same(out, reference(a.astype(int)))
    with pytest.raises(tla.TlaExecutionError, match=r"\[race\]"):
        run(beside_a_copy, np.zeros(count + 1, dtype), a, spare, count + 1, body)

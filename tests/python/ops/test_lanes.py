"""Arithmetic, logic, masks, reductions and rearrangements of registers."""

import operator

import lane_reference as reference
import ml_dtypes
import numpy as np
import pytest
from lane_reference import bits_of, is_integer, lanes_of

import tlasim.tla as tla

from .support import (
    ARITHMETIC,
    ASCEND_950,
    FLOATS,
    INTEGERS,
    TYPES,
    WIDTHS,
    as_rows,
    assert_same,
    every_value,
    lanes_on,
    noise,
    on_registers,
    on_tiles,
    operand_pairs,
    small,
)

PATTERNS = [tla.mask.ALL, tla.mask.ALLF, tla.mask.M3, tla.mask.M4, tla.mask.H, tla.mask.Q]
PATTERNS += [tla.mask.VL1, tla.mask.VL2, tla.mask.VL3, tla.mask.VL4, tla.mask.VL8]
PATTERNS += [tla.mask.VL16, tla.mask.VL32, tla.mask.VL64, tla.mask.VL128]


def flushed(values, chip):
    """As division, `exp`, `log` and `sqrt` see and give them: only the 910B keeps subnormals."""
    if is_integer(values.dtype) or chip != ASCEND_950:
        return values
    tiny = np.abs(values) < ml_dtypes.finfo(values.dtype).smallest_normal
    return np.where(tiny, np.copysign(np.zeros_like(values), values), values)


def quotient(a, b):
    if not is_integer(a.dtype):
        return a / b
    return np.where(b == 0, ~np.zeros_like(a), (a - np.fmod(a, b)) // b)


BINARY = {
    tla.add: np.add,
    tla.sub: np.subtract,
    tla.mul: np.multiply,
    tla.div: quotient,
    tla.min: lambda a, b: reference.extreme("min", a, b),
    tla.max: lambda a, b: reference.extreme("max", a, b),
}
BITWISE = {tla.bitwise_and: operator.and_, tla.bitwise_or: operator.or_}
BITWISE[tla.bitwise_xor] = operator.xor


def result_of(operation, a, b, chip):
    if operation is tla.div:
        return flushed(quotient(flushed(a, chip), flushed(b, chip)), chip)
    return BINARY[operation](a, b)


def thirds(dtype):
    return tla.create_mask(pattern=tla.mask.M3, dtype=TYPES[dtype])


def only_thirds(rows):
    return np.where(reference.pattern("M3", rows.shape[1]), rows, rows.dtype.type(0))


def check_with_and_without_mask(operation, inputs, expected):
    dtype = expected.dtype.type
    plain, masked = on_registers(
        lambda *v: [operation(*v, mask=None), operation(*v, mask=thirds(dtype))],
        inputs,
        [dtype] * 2,
    )
    assert_same(plain, as_rows(expected), "all lanes")
    assert_same(masked, only_thirds(as_rows(expected)), "masked")


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("operation", BINARY)
def test_arithmetic(operation, dtype, chip):
    a, b = operand_pairs(dtype)
    check_with_and_without_mask(operation, [a, b], result_of(operation, a, b, chip))


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_a_scalar_on_either_side(dtype, chip):
    a, _ = operand_pairs(dtype)
    three = np.full_like(a, 3)
    results = on_registers(
        lambda v: [r for f in BINARY for r in (f(v, 3), f(3, v, mask=thirds(dtype)))],
        [a],
        [dtype] * 2 * len(BINARY),
    )
    for f, right, left in zip(BINARY, results[::2], results[1::2], strict=True):
        assert_same(right, as_rows(result_of(f, a, three, chip)), f.__name__)
        assert_same(left, only_thirds(as_rows(result_of(f, three, a, chip))), f.__name__)


def test_operators():
    a, b = small((2, 64), np.float32) + 5

    def formula(x, y):
        return (1 + x) * y - (2 - x) / (3 * y) + 8 / -x

    (got,) = on_registers(lambda x, y: [formula(x, y)], [a, b], [np.float32])
    assert_same(got, formula(a, b))


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_sign_operations(dtype):
    a, _ = operand_pairs(dtype)
    check_with_and_without_mask(tla.neg, [a], -a)
    check_with_and_without_mask(tla.abs, [a], np.abs(a))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("operation", [tla.exp, tla.log, tla.sqrt])
def test_functions_are_within_one_ulp(operation, dtype, chip):
    a = operand_pairs(dtype, 8192)[0] if dtype is np.float32 else every_value(dtype)
    exact = getattr(np, operation.__name__)(flushed(a, chip).astype(np.float64))
    want = flushed(exact.astype(dtype), chip)
    got, masked = on_registers(
        lambda v: [operation(v), operation(v, mask=thirds(dtype))], [a], [dtype] * 2
    )
    assert_same(masked, only_thirds(got))
    got = got.ravel()
    distance = np.abs(bits_of(got).astype(np.int64) - bits_of(want))
    close = (distance <= (operation is not tla.sqrt)) & np.isfinite(want) & (want != 0)
    assert_same(got[~close], want[~close])


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_bitwise(dtype):
    a, b = noise((2, 512), dtype)
    for operation, function in BITWISE.items():
        check_with_and_without_mask(operation, [a, b], function(bits_of(a), bits_of(b)).view(dtype))
    check_with_and_without_mask(tla.bitwise_not, [a], (~bits_of(a)).view(dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(
    ("operation", "function"), [(tla.shift_left, np.left_shift), (tla.shift_right, np.right_shift)]
)
def test_shifts(operation, function, dtype):
    a = noise(512, dtype)
    counts = (np.arange(512) % 72 - 2).astype(dtype)
    check_with_and_without_mask(operation, [a, counts], function(a, counts))
    check_with_and_without_mask(lambda v, mask: operation(v, 5, mask=mask), [a], function(a, 5))
    check_with_and_without_mask(lambda v, mask: operation(v, 256, mask=mask), [a], function(a, 99))


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("test", ["lt", "le", "gt", "ge", "eq", "ne"])
def test_compare_and_select(test, dtype):
    a, b = map(as_rows, operand_pairs(dtype))
    chosen, against_one = on_registers(
        lambda x, y: [
            tla.where(tla.cmp(x, y, test), x, y),
            lanes_on(tla.cmp(x, 1, test, mask=thirds(dtype)), dtype),
        ],
        [a, b],
        [dtype] * 2,
    )
    holds = getattr(operator, test)
    assert_same(chosen, np.where(holds(a, b), a, b))
    assert_same(against_one, only_thirds(holds(a, 1)))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_mask_patterns(dtype):
    results = on_registers(
        lambda _: [
            lanes_on(tla.create_mask(pattern=p, dtype=TYPES[dtype]), dtype) for p in PATTERNS
        ],
        [np.zeros(256, np.uint8)],
        [dtype] * len(PATTERNS),
    )
    for pattern, got in zip(PATTERNS, results, strict=True):
        assert_same(got, reference.pattern(pattern.name, lanes_of(dtype)), pattern)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_logic_on_masks(dtype):
    a, b = map(as_rows, small((2, 512), dtype, limit=1))

    def body(x, y):
        p, q = tla.cmp(x, 0, "eq"), tla.cmp(y, 0, "eq")
        assert isinstance(p, tla.MaskSSA) and isinstance(x, tla.VectorSSA)
        masks = [f(p, q, mask=thirds(dtype)) for f in BITWISE] + [tla.bitwise_not(p)]
        return [lanes_on(mask, dtype) for mask in masks]

    *results, inverted = on_registers(body, [a, b], [dtype] * 4)
    for function, got in zip(BITWISE.values(), results, strict=True):
        assert_same(got, only_thirds(function(a == 0, b == 0)))
    assert_same(inverted, a != 0)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("count", [-3, 0, 1, 63, 64, 65, 300])
def test_update_mask(count, dtype):
    def body(on, left, n):
        mask, rest = tla.update_mask(n, TYPES[dtype])
        on.store(lanes_on(mask, dtype))
        left.store(tla.full(rest, tla.Int32))

    on, left = np.full(lanes_of(dtype), 9, dtype), np.full(1, 9, np.int32)
    on_tiles(body, on, left, numbers=(count,))
    assert_same(on, np.arange(len(on)) < count)
    assert left[0] == max(count - len(on), 0)


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_full_and_arange(dtype):
    def body(same, up, down, n):
        same.store(tla.full(n.to(TYPES[dtype]), TYPES[dtype]))
        up.store(tla.arange(n, dtype=TYPES[dtype]))
        down.store(tla.arange(3, order="decrease", dtype=TYPES[dtype]))

    same, up, down = np.zeros((3, lanes_of(dtype)), dtype)
    on_tiles(body, same, up, down, numbers=(100,))
    assert_same(same, 100)
    assert_same(up, np.arange(len(up)) + 100)
    assert_same(down, np.arange(len(up))[::-1] + 3)


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_a_sum_is_a_tree_over_adjacent_pairs(dtype):
    a = as_rows(noise(1024, dtype) if is_integer(dtype) else (small(1024, "f", 0, 999) / 7))
    a = as_rows(a.astype(dtype))
    widens = is_integer(dtype) and a.itemsize == 2
    wide = np.dtype(f"{a.dtype.kind}4") if widens else dtype
    results = on_registers(
        lambda v: [v.reduce(tla.ReductionOp.ADD, mask=m) for m in (None, thirds(dtype))],
        [a],
        [dtype] * 2,
    )
    for got, summed in zip(results, [a, only_thirds(a)], strict=True):
        assert_same(got.view(wide)[:, 0], reference.tree_sum(summed.astype(wide)))
        assert_same(got.view(wide)[:, 1:], 0)


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("kind", [tla.ReductionOp.MAX, tla.ReductionOp.MIN])
def test_an_extreme_comes_with_its_first_index(kind, dtype):
    a = as_rows(small(1024, dtype, limit=30))
    if not is_integer(dtype):
        a[0, 9] = a[1, 10] = np.nan

    def body(v):
        result = v.reduce(kind, mask=thirds(dtype))
        return result, tla.full(result, TYPES[dtype])

    got, spread = on_registers(body, [a], [dtype] * 2)
    selected = a[:, ::3] if is_integer(dtype) else a[:, ::3].astype(np.float32)
    assert_same(spread, getattr(np, kind.value)(selected, axis=1)[:, None])
    assert_same(bits_of(got)[:, 1], getattr(np, "arg" + kind.value)(selected, axis=1) * 3)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_rearrangements(dtype):
    a, b = map(as_rows, small((2, 512), dtype, limit=50))
    low, high, even, odd, squeezed = on_registers(
        lambda x, y: [
            *tla.interleave(x, y),
            *tla.deinterleave(x, y),
            tla.squeeze(x, tla.cmp(x, y, "lt")),
        ],
        [a, b],
        [dtype] * 5,
    )
    assert_same(np.hstack([low, high]), np.stack([a, b], 2).reshape(len(a), -1))
    assert_same(even, np.hstack([a, b])[:, ::2])
    assert_same(odd, np.hstack([a, b])[:, 1::2])
    for got, x, y in zip(squeezed, a, b, strict=True):
        assert_same(got, np.pad(x[x < y], (0, (x >= y).sum())))


def test_more_registers_and_masks_than_the_chip_has_go_round_a_loop():
    @tla.jit
    def body(x):
        values = tuple([x * k for k in range(1, 46)])
        masks = tuple([tla.cmp(x, k, "gt") for k in range(-6, 6)])
        for turn in tla.range(5):
            values = tuple([tla.where(masks[k % 12], values[k - 1], values[k]) for k in range(45)])
            masks = (*masks[1:], tla.cmp(values[0], turn, "lt"))
        return [*values, *[lanes_on(mask, np.int32) for mask in masks]]

    x = small(64, np.int32, limit=8)
    values, masks = [x * k for k in range(1, 46)], [x > k for k in range(-6, 6)]
    for turn in range(5):
        values = [np.where(masks[k % 12], values[k - 1], values[k]) for k in range(45)]
        masks = [*masks[1:], values[0] < turn]
    assert_same(np.vstack(on_registers(body, [x], [np.int32] * 57)), np.array(values + masks))

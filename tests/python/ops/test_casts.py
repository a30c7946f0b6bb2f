"""Register casts between all types, whether the chip has them or they expand into steps."""

import itertools

import lane_reference as reference
import numpy as np
import pytest

import tlasim.tla as tla

from .support import (
    ARITHMETIC,
    BF16,
    E4M3,
    E5M2,
    E8M0,
    INTEGERS,
    TYPES,
    as_rows,
    assert_same,
    edge_values,
    every_value,
    noise,
    on_registers,
    the_910b_has_no,
)

SLOTS = [
    tla.params.RegSlot.ZERO,
    tla.params.RegSlot.ONE,
    tla.params.RegSlot.TWO,
    tla.params.RegSlot.THREE,
]
ROUNDINGS = [
    tla.params.RoundMode.CAST_ROUND,
    tla.params.RoundMode.CAST_FLOOR,
    tla.params.RoundMode.CAST_CEIL,
    tla.params.RoundMode.CAST_TRUNC,
]
SAT, NOSAT = tla.params.SatMode.SAT, tla.params.SatMode.NOSAT
FP8 = (E4M3, E5M2)
NUMBERS = [*ARITHMETIC, *FP8]
PAIRS = [
    (source, target)
    for source, target in itertools.product(NUMBERS, NUMBERS)
    if np.uint64 not in (source, target) or all(map(reference.is_integer, (source, target)))
]


def integer_between(source, target):
    """The integer that a float passes through, whose extreme an infinity becomes on the way."""
    if reference.is_integer(source) or target not in INTEGERS or target in (np.int32, np.int64):
        return None
    if target is np.int16 or (source is np.float16 and target in (np.int8, np.uint8)):
        return None
    return np.int64 if target is np.uint32 else np.int32


def samples(dtype):
    """Every value of up to 16 bits. Otherwise, those around each power of two and its ties."""
    if np.dtype(dtype).itemsize <= 2:
        return every_value(dtype)
    if dtype is np.float32:
        low = np.array([0, 1, 0x0FFF, 0x1000, 0x1001, 0x7FFF, 0x8000, 0x8001], np.uint32)
        high = np.arange(0, 1 << 16, 8, dtype=np.uint32)[:, None] << 16
        special = (high + low[np.arange(len(high))[:, None] * [1, 3] // 5 % 8]).view(np.float32)
    else:
        powers = np.uint64(1) << np.arange(np.iinfo(dtype).bits, dtype=np.uint64)
        ties = [powers + (powers >> np.uint64(bits)) for bits in (4, 8, 11, 24, 63)]
        special = np.array([tie + np.uint64(step) for tie in ties for step in (0, 1, 2**64 - 1)])
        special = np.array([special, -special]).astype(dtype)
    values = np.concatenate([edge_values(dtype), special.ravel(), noise(512, dtype)])
    return values[: len(values) // 64 * 64]


def expected_lanes(values, target, rounding, saturation):
    if values.dtype == target:
        return values
    mode = "EVEN" if target in FP8 else rounding.name
    return reference.convert(values, target, mode, saturation is SAT)


def slots_of(source, target):
    sizes = sorted(np.dtype(dtype).itemsize for dtype in (source, target))
    return range(min(sizes[1] // sizes[0], len(SLOTS)))


def cast_each_way(values, target, ways, mask_of=lambda: None):
    def body(register):
        mask = mask_of()
        return [
            register.to(TYPES[target], tla.params.CastParams(SLOTS[slot], *modes), mask)
            for slot, *modes in ways
        ]

    return on_registers(body, [values], [target] * len(ways))


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_every_rounding_and_saturation(source, target):
    values = samples(source)
    integers = reference.is_integer(source) and reference.is_integer(target)
    roundings = ROUNDINGS[:1] if target in FP8 or integers else ROUNDINGS
    # A widening cast reads only the lanes of its slot, so each value is put there.
    spread = np.repeat(values, max(1, np.dtype(target).itemsize // values.itemsize))
    ways = list(itertools.product([0], [SAT, NOSAT], roundings))
    for (_, saturation, rounding), got in zip(
        ways, cast_each_way(spread, target, ways), strict=True
    ):
        want = expected_lanes(values, target, rounding, saturation)
        if saturation is NOSAT and (middle := integer_between(source, target)):
            stepped = reference.convert(values, middle, rounding.name, False).astype(target)
            want = np.where(np.isinf(values), stepped, want)
        assert_same(got.ravel()[:: got.size // want.size], want, f"{saturation} {rounding}")


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_every_slot_under_a_mask(source, target):
    values = as_rows((np.arange(256) % 101 + 1).astype(np.float32).astype(source))
    ways = [(slot, SAT, ROUNDINGS[0]) for slot in slots_of(source, target)]
    results = cast_each_way(
        values, target, ways, lambda: tla.create_mask(pattern=tla.mask.M3, dtype=TYPES[source])
    )
    converted = expected_lanes(values, target, ROUNDINGS[0], SAT).copy()
    converted[:, ~reference.pattern("M3", values.shape[1])] = 0
    for slot, got in enumerate(results):
        assert_same(got, reference.place(converted, target, slot), f"slot {slot}")


@pytest.mark.parametrize("source", [np.float16, BF16])
@pytest.mark.parametrize("target", FP8)
def test_fp8_agrees_with_ml_dtypes(source, target):
    values = every_value(source)
    (got,) = cast_each_way(values, target, [(0, tla.params.SatMode.UNKNOWN, ROUNDINGS[0])])
    assert_same(got.ravel()[::2], values.astype(np.float32).astype(target))


def test_the_default_rounds_ties_away_from_zero():
    values = np.resize(np.float32([0.5, 1.5, 2.5, -0.5, -2.5, 2.49]), 64)
    (got,) = on_registers(lambda v: [v.to(tla.Int32)], [values], [np.int32])
    assert_same(got.ravel(), np.resize([1, 2, 3, -1, -3, 2], 64))


@pytest.mark.parametrize("target", [BF16, np.float32])
@the_910b_has_no("MX types")
def test_a_scale_widens_to_its_power_of_two(target):
    values = every_value(E8M0)
    spread = np.repeat(values, np.dtype(target).itemsize)
    for got in cast_each_way(spread, target, [(1, mode, ROUNDINGS[0]) for mode in (SAT, NOSAT)]):
        assert_same(got.ravel(), values.astype(np.float32))


@pytest.mark.parametrize("source", [BF16, np.float16, np.float32])
@the_910b_has_no("MX types")
def test_a_scale_keeps_only_the_exponent(source):
    values = samples(source)
    want = values.astype(np.float32).view(np.uint32) >> 23 & 0xFF
    want[np.isinf(values)] = 0xFE
    for got in cast_each_way(values, E8M0, [(0, SAT, ROUNDINGS[0]), (0, NOSAT, ROUNDINGS[2])]):
        assert_same(got.view(np.uint8).ravel()[:: values.itemsize], want)

"""Probes of the 950's vector registers and masks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .probe import Array, Probe, array_of, bits, in_function, sample, type_of, unwritten
from .scalar import rounded

LANE = np.arange(64, dtype="i4")
A, B = sample("i4", 64, 1) * 99991, sample("i4", 64, 2)
X, Z = sample("f4", 64, 3), sample("f4", 64, 4) + np.float32(0.1)
POSITIVE = np.abs(Z) / 3
THIRD, HALF = LANE % 3 == 0, LANE < 32
ONE_AND_A_HALF = hex(bits(array_of("f4", [1.5]))[0])
MASKS = "pset p0, i32, M3\npset p1, i32, H\n"
SHOW_MASK = "\nvdup v2, i32, 1, p2"


def _lanes(name: str, lines: str, expected: Array, *operands: Array, **fields: Any) -> Probe:
    """The operands arrive in v0 and v1, and v2 is the result, followed by v3 if that is longer."""
    inputs = dict(zip("ab", operands, strict=False))
    loads = [f"vload v{i}, {type_of(inputs[n])}, norm, ${n}" for i, n in enumerate(inputs)]
    store = f"vstore {type_of(expected)}, norm"
    stores = [f"{store}, $y, v2"]
    if expected.nbytes > 256:
        stores += ["add r10, i64, $y, 256", f"{store}, r10, v3"]
    return in_function(name, "\n".join([*loads, lines, *stores]), inputs, expected, **fields)


def _first(dtype: str, *values: Any) -> Array:
    """A register that holds these values, and then zeros."""
    register = np.zeros(256 // np.dtype(dtype).itemsize, dtype)
    register[: len(values)] = values
    return register


def _under(mask: Array, values: Array) -> Array:
    return np.where(mask, values, values.dtype.type(0))


def _arithmetic() -> Iterator[Probe]:
    for name, expected, a, b in (
        ("vadd", X + Z, X, Z),
        ("vsub", X - Z, X, Z),
        ("vmul", X * Z, X, Z),
        ("vmin", np.minimum(X, Z), X, Z),
        ("vmax", np.maximum(X, Z), X, Z),
        ("vand", A & B, A, B),
        ("vor", A | B, A, B),
        ("vxor", A ^ B, A, B),
        ("vshl", A << LANE // 2, A, LANE // 2),
        ("vshr", A >> LANE // 2, A, LANE // 2),
    ):
        line = f"ptail p0, i32, 60\n{name} v2, {type_of(a)}, v0, v1, p0"
        yield _lanes(name, line, _under(LANE < 60, expected), a, b)
    yield _lanes("vdiv", "vdiv v2, f32, v0, v1", X / Z, X, Z, ulp=1)
    for name, function in (
        ("vadds", np.add),
        ("vmuls", np.multiply),
        ("vmins", np.minimum),
        ("vmaxs", np.maximum),
    ):
        yield _lanes(name, f"{name} v2, f32, v0, {ONE_AND_A_HALF}", function(Z, np.float32(1.5)), Z)
    yield _lanes("vshls", "vshls v2, i32, v0, 11", A << 11, A)
    yield _lanes("vshrs", "vshrs v2, i32, v0, 11", A >> 11, A)
    for name, expected, a in (("vneg", -Z, Z), ("vabs", np.abs(Z), Z), ("vnot", ~A, A)):
        yield _lanes(name, f"{name} v2, {type_of(a)}, v0", expected, a)
    for name, exact in (("vexp", np.exp), ("vlog", np.log), ("vsqrt", np.sqrt)):
        yield _lanes(name, f"{name} v2, f32, v0", rounded(exact, POSITIVE), POSITIVE, ulp=2)
    halves = np.stack([np.zeros(64, "f2"), Z.astype("f2")], 1).ravel()
    yield _lanes("vcast", "vcast v2, f16, f32, v0, all, rint, 0, 1", halves, Z)


def _across_lanes() -> Iterator[Probe]:
    yield _lanes("vreduce_add", "vreduce_add v2, f32, v0", _first("f4", X.sum()), X)
    yield _lanes("vreduce_max", "vreduce_max v2, i32, v0", _first("i4", A.max(), A.argmax()), A)
    yield _lanes("vreduce_min", "vreduce_min v2, i32, v0", _first("i4", A.min(), A.argmin()), A)
    yield _lanes("vbroadcast", "vbroadcast v2, i32, v0", np.full_like(A, A[0]), A)
    yield _lanes("vsqueeze", MASKS + "vsqueeze v2, i32, v0, p0", _first("i4", *A[THIRD]), A)
    zipped, joined = np.stack([A, B], 1).ravel(), np.concatenate([A, B])
    yield _lanes("vinterleave", "vinterleave v2, v3, i32, v0, v1", zipped, A, B)
    parted = joined.reshape(-1, 2).T.ravel()
    yield _lanes("vdeinterleave", "vdeinterleave v2, v3, i32, v0, v1", parted, A, B)
    yield _lanes("vmov", "vmov v2, v0", A, A, instructions=("vmov", "vload", "vstore", "call_simd"))
    yield _lanes("vdup", "vdup v2, i32, -9", np.full_like(A, -9))
    yield _lanes("varange", "varange v2, i32, 5, 1", 68 - LANE)
    yield _lanes("vselect", MASKS + "vselect v2, i32, v0, v1, p0", np.where(THIRD, A, B), A, B)
    yield _lanes("vspill", "vspill 0, v0\nvreload v2, 0", A, A, instructions=("vspill", "vreload"))


def _masks() -> Iterator[Probe]:
    for names, lines, mask in (
        ("vcmp", "vcmp p2, f32, lt, v0, v1", np.less(X, Z)),
        ("vcmps", f"vcmps p2, f32, ge, v0, {ONE_AND_A_HALF}", X >= 1.5),
        ("pset", "pset p2, i32, M4", LANE % 4 == 0),
        ("ptail", "ptail p2, i32, 13", LANE < 13),
        ("pand", MASKS + "pand p2, p0, p1", THIRD & HALF),
        ("por", MASKS + "por p2, p0, p1", THIRD | HALF),
        ("pxor", MASKS + "pxor p2, p0, p1", THIRD ^ HALF),
        ("pnot", MASKS + "pnot p2, p0", ~THIRD),
        ("pmov", MASKS + "pmov p2, p0", THIRD),
        ("pspill preload", MASKS + "pspill 0, p0\npreload p2, 0", THIRD),
    ):
        probed = tuple(names.split())
        yield _lanes(probed[0], lines + SHOW_MASK, mask.astype("i4"), X, Z, instructions=probed)
    packed = sample("u1", 32, 5)
    by_lane = np.unpackbits(packed, bitorder="little")[::4].astype("i4")
    load = f"pload p2, $a{SHOW_MASK}\nvstore i32, norm, $y, v2"
    yield in_function("pload", load, {"a": packed}, by_lane)
    stored = np.packbits(np.arange(256) < 100, bitorder="little")
    yield in_function("pstore", "ptail p0, i8, 100\npstore $y, p0", {}, stored)


def _loads_and_stores() -> Iterator[Probe]:
    long = sample("i4", 128, 6)
    store = "\nvstore i32, norm, $y, v2"
    for name, lines, expected in (
        ("vload_pair", "vload_pair v3, v2, i32, $a", long[1::2]),
        ("vload_blocks", "vload_blocks v2, $a, 64", long.reshape(8, 16)[:, :8].ravel()),
        ("vgather", "varange v0, i32, 9, 1\nvgather v2, i32, $a, v0", long[72 - LANE]),
    ):
        yield in_function(name, lines + store, {"a": long}, expected)
    spread = unwritten(long).reshape(8, 16)
    spread[:, :8] = A.reshape(8, 8)
    load = "vload v0, i32, norm, $a\n"
    yield in_function("vstore_blocks", load + "vstore_blocks i32, $y, 64, v0", {"a": A}, spread)
    again = "vstore i32, norm, $y, v0\nmem_bar vec_store, vec_load\nvload v1, i32, norm, $y\n"
    yield in_function("mem_bar", load + again + "vadd v2, i32, v1, v1" + store, {"a": A}, A + A)


def _guesses() -> Iterator[Probe]:
    def guess(name: str, text: str, lines: str, expected: Array, *operands: Array) -> Probe:
        return _lanes(name, lines, bits(expected), *operands, guess=text)

    lowest, nan = np.iinfo("i4").min, 0x7FFFFFFF
    yield guess(
        "registers_start_as_zeros",
        "Registers and masks are zero at the start of each vector function",
        "vadds v2, i32, v9, 1\nvdup v3, i32, 1, p5",
        array_of("i4", [1] * 64 + [0] * 64),
    )
    yield guess(
        "nan_of_lanes",
        "Every NaN that arithmetic gives has all bits set but the sign, from neg and abs too",
        "vsub v2, f32, v0, v0\nvneg v3, f32, v1",
        array_of("u4", nan, 128),
        array_of("f4", [np.inf, np.nan], 64),
        array_of("u4", [0x7FC00001, 0xFFC00000], 64).view("f4"),
    )
    normal = 2.0**-14
    yield guess(
        "f16_flushes",
        "f16 flushes below its own smallest normal number, and a result after it is rounded",
        "vdiv v2, f16, v0, v1",
        array_of("f2", [normal, 0, 0, 0], 128),
        array_of("f2", [normal, normal / 2, normal, normal], 128),
        array_of("f2", [1, 0.25, 2, 1 + 2.0**-10], 128),
    )
    yield guess(
        "integer_division",
        "Integer division by zero sets every bit, and the lowest value divided by -1 is itself",
        "vdiv v2, i32, v0, v1",
        array_of("i4", [-1, -1, -1, lowest], 64),
        array_of("i4", [7, -7, 0, lowest], 64),
        array_of("i4", [0, 0, 0, -1], 64),
    )
    yield guess(
        "wide_shifts",
        "A shift count outside the lane's width shifts every bit out",
        "vshl v2, i32, v0, v1\nvshr v3, i32, v0, v1",
        np.concatenate([0 * A, A >> 31]),
        A,
        array_of("i4", [32, 33, 64, 1000, -1], 64),
    )
    yield guess(
        "extremes_of_nothing",
        "The maximum of no lanes is -inf, the minimum the highest integer, and the index 0",
        "pset p0, i32, ALLF\nvreduce_max v2, f32, v0, p0\nvreduce_min v3, i32, v0, p0",
        np.concatenate([bits(_first("f4", -np.inf)), bits(_first("i4", ~lowest))]),
        X,
    )
    base = array_of("f2", [2047.0])
    yield guess(
        "float_arange",
        "A float arange adds the lane's number to the base with one rounding",
        f"varange v2, f16, {hex(bits(base)[0])}",
        (2047.0 + np.arange(128)).astype("f2"),
    )
    yield _lanes(
        "empty_store",
        "pset p0, i32, ALLF\nadd r11, i64, $y, 0x100000\n"
        "vstore i32, norm, r11, v0, p0\nvmov v2, v0",
        A,
        A,
        guess="A store under an empty mask may point anywhere",
        is_risky=True,
    )


def probes() -> Iterator[Probe]:
    for group in (_arithmetic, _across_lanes, _masks, _loads_and_stores, _guesses):
        yield from group()

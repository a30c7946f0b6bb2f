"""Probes of the 910B's instructions from UB to UB, and of its cube core."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .cube import SQUARE_A, SQUARE_B, A, drain, mmad, on_cube, product, to_l1
from .probe import Array, Probe, array_of, bits, in_ub, sample, type_of, unwritten
from .registers import ONE_AND_A_HALF
from .scalar import rounded

# Two repeats of each type.
X, Z = sample("f4", 128, 3), sample("f4", 128, 4) + np.float32(0.1)
POSITIVE = np.abs(Z) / 3
SHORT_A, SHORT_B = sample("i2", 256, 1) * 301, sample("i2", 256, 2)
WORDS = sample("i4", 128, 5) * 99991
CHOICE = sample("u1", 32, 6)
CHOSEN = np.tile(np.unpackbits(CHOICE[:8], bitorder="little").astype(bool), 2)


def _twice(
    name: str, expected: Array, *operands: Array, more: str = "", dtype: str = "", **fields: Any
) -> Probe:
    """Two repeats over dense operands. `more` adds operands, or overrides them."""
    inputs = dict(zip("abc", operands, strict=False))
    line = f"{name} $y, {dtype or type_of(operands[0])}, 2, -1, -1, 32, 256"
    for side, operand in inputs.items():
        if operand.nbytes == 512 and f"${side}" not in more:
            line += f", {side}=${side}, {side}Block=32, {side}Repeat=256"
    return in_ub(name, f"{line}, {more}" if more else line, inputs, expected, **fields)


def _arithmetic() -> Iterator[Probe]:
    for name, function in (
        ("add", np.add),
        ("sub", np.subtract),
        ("mul", np.multiply),
        ("min", np.minimum),
        ("max", np.maximum),
    ):
        masked = np.where(np.arange(128) % 64 < 60, function(X, Z), unwritten(X))
        yield _twice(f"ub_{name}", masked, X, Z, more=f"maskLow={2**60 - 1}, maskHigh=0")
        if name != "sub":
            yield _twice(f"ub_{name}s", function(Z, np.float32(1.5)), Z, more=f"b={ONE_AND_A_HALF}")
    yield _twice("ub_div", X / Z, X, Z, ulp=1)
    yield _twice("ub_and", SHORT_A & SHORT_B, SHORT_A, SHORT_B)
    yield _twice("ub_or", SHORT_A | SHORT_B, SHORT_A, SHORT_B)
    yield _twice("ub_not", ~SHORT_A, SHORT_A)
    yield _twice("ub_shls", WORDS << 11, WORDS, more="b=11")
    yield _twice("ub_shrs", WORDS >> 11, WORDS, more="b=11")
    yield _twice("ub_abs", np.abs(Z), Z)
    for name, exact in (("ub_exp", np.exp), ("ub_log", np.log), ("ub_sqrt", np.sqrt)):
        yield _twice(name, rounded(exact, POSITIVE), POSITIVE, ulp=2)
    yield _twice("ub_cast", Z.astype("f2"), Z, more="dstRepeat=128, from=f32", dtype="f16")


def _across_lanes() -> Iterator[Probe]:
    yield _twice("ub_copy", WORDS, WORDS)
    yield _twice("ub_dup", np.full_like(WORDS, -9), more="value=-9", dtype="i32")
    less, large = np.less(X, Z), X >= 1.5
    yield _twice("ub_cmp", np.packbits(less, bitorder="little"), X, Z, more="test=lt")
    test = f"b={ONE_AND_A_HALF}, test=ge"
    yield _twice("ub_cmps", np.packbits(large, bitorder="little"), X, more=test)
    yield _twice("ub_select", np.where(CHOSEN, X, Z), X, Z, CHOICE, more="bits=$c")
    rows = X.reshape(2, 64)
    yield _twice("ub_reduce_add", rows.sum(1), X, more="dstRepeat=4")
    for name, values, places in (
        ("ub_reduce_max", rows.max(1), rows.argmax(1)),
        ("ub_reduce_min", rows.min(1), rows.argmin(1)),
    ):
        yield _twice(name, np.stack([bits(values), places.astype("u4")], 1), X, more="dstRepeat=8")
    words = bits(WORDS)
    yield _twice("ub_brcb", np.repeat(words[:16], 8), words, more="a=$a")
    offsets = (4 * np.arange(128)[::-1]).astype("u4")
    yield _twice("ub_gather", words[::-1].copy(), words, offsets, more="a=$a, offsets=$b")
    yield _twice("ub_compress", words[1::2].copy(), words, more="kept=odd")


def _load(side: str, matrix: Array) -> str:
    return f"load_l0{side} $l0{side}, $l1_{side}, {matrix.nbytes // 512}, 512, 512"


def _product(
    name: str, fetch: list[str], a: Array, b: Array, y: Array, layout: str = "zZ", **fields: Any
) -> Probe:
    """`fetch` brings two squares to L0A and L0B."""
    steps = [*fetch, mmad(b, b, f"init=1, aLayout={layout}"), drain(y)]
    return on_cube(name, steps, {"a": a, "b": b}, y, **fields)


def _cube() -> Iterator[Probe]:
    a, b, y = SQUARE_A, SQUARE_B, product(SQUARE_A, SQUARE_B)
    fetch_a, fetch_b, loads = to_l1("a", a), to_l1("b", b), [_load("a", a), _load("b", b)]
    names = ("mmad", "copy_gm2l1_nd2nz", "load_l0a", "load_l0b", "copy_l0c2gm")
    yield _product("mmad", [fetch_a, fetch_b, *loads], a, b, y, instructions=names)
    rows = "copy_gm2l1 $l1_a, $a, 16, 32, 96, 32"
    yield _product("copy_gm2l1", [rows, fetch_b, *loads], A, b, y)
    filled = np.where(np.arange(16)[:, None] % 2 == 0, np.float16(1), a)
    fill = "fill_l1 $l1_a, 8, 32, 64, 0x3C003C00"
    yield _product("fill_l1", [fetch_a, fill, fetch_b, *loads], a, b, product(filled, b))
    first = product(np.sign(a), b).astype("f2")
    again = [fetch_a, fetch_b, *loads, mmad(a, b, "init=1, aLayout=zZ")]
    again += [drain(first, "nz", "l1 $l1_a"), loads[0]]
    yield _product("copy_l0c2l1", again, np.sign(a), b, product(first, b))

    for form, dtype, operands, layout in (
        ("trans", "f2", "1, 512, 512, f16", "zZ"),
        ("3d", "f4", "16, 16, 512", "zZ_k16"),
    ):
        turned = a.T.astype(dtype, order="C"), b.T.astype(dtype, order="C")
        names_of_form = (f"load_l0a_{form}", f"load_l0b_{form}")
        fetch = [to_l1(side, matrix) for side, matrix in zip("ab", turned, strict=True)]
        fetch += [f"load_l0{side}_{form} $l0{side}, $l1_{side}, {operands}" for side in "ab"]
        yield _product(f"load_l0_{form}", fetch, *turned, y, layout, instructions=names_of_form)

    halves = unwritten(np.zeros((2, 16), "i4"))
    halves[:, 0] = array_of("i4", [0, 1])
    vector = [
        "sub_block_idx r20\nstore i32, ub, $ub, r20",
        "mul r20, i64, r20, 64\nadd r20, i64, $y, r20\ncopy_ub2gm r20, $ub, 1, 4, type=u8",
    ]
    yield on_cube("sub_block_idx", ["mov r20, 0"], {}, halves, vector)


def probes() -> Iterator[Probe]:
    for group in (_arithmetic, _across_lanes, _cube):
        yield from group()

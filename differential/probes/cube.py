"""Probes of the cube core: its copies, mmad and fixpipe."""

from __future__ import annotations

import string
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .probe import BARRIER, Array, Probe, array_of, bits, sample, type_of, unwritten

BUFFERS = {"l1_a": 0, "l1_b": 32768, "l1_s": 65536, "l0a": 0, "l0b": 0, "l0c": 0, "ub": 0}
A, B = sample("f2", (32, 48), 1, 20), sample("f2", (32, 48), 2, 20)
SQUARE_A, SQUARE_B = A[:16, :16].copy(), B[:16, :16].copy()
E4M3_ONE, E8M0_ONE = 0x38, 127


def product(a: Array, b: Array) -> Array:
    """`b` has one row for each column of the result, as L0B does."""
    return np.asarray(a.astype("f4") @ b.astype("f4").T)


def program(kind: str, steps: list[str], tensors: Mapping[str, Array]) -> str:
    """Runs the steps one after the other. `$name` is the address of a tensor or a buffer."""
    places = {name: f"r{i}" for i, name in enumerate([*{**tensors, "y": None}, *BUFFERS])}
    start = [
        f"addr ${name}, {name}" if name in BUFFERS else f"arg ${name}, {name}, value"
        for name in places
        if any(f"${name}" in step for step in steps)
    ]
    text = "\n".join([f".function {kind}_main kind={kind}", *start, f"\n{BARRIER}\n".join(steps)])
    return string.Template(text).substitute(places)


def on_cube(
    name: str,
    steps: list[str],
    inputs: Mapping[str, Array],
    expected: Array,
    vector: list[str] | None = None,
    **fields: Any,
) -> Probe:
    """With `vector` it is a mixed kernel. Registers from r20 are free."""
    lines = [
        f".allocation {buffer} memory={buffer.split('_')[0]} address={address} bytes=32768"
        for buffer, address in BUFFERS.items()
    ]
    lines.append(program("cube", steps, inputs))
    if vector:
        lines.append(program("vector", vector, inputs))
    return Probe(name, "\n".join(lines), inputs, expected, **fields)


def _padded(rows: int) -> int:
    return -(-rows // 16) * 16


def to_l1(side: str, matrix: Array) -> str:
    rows, columns = matrix.shape
    return (
        f"copy_gm2l1_nd2nz $l1_{side}, ${side}, {type_of(matrix)}, {rows}, {columns}, "
        f"{matrix[0].nbytes}, {32 * _padded(rows)}"
    )


def to_l0(side: str, matrix: Array) -> str:
    rows, blocks = _padded(len(matrix)), -(-matrix[0].nbytes // 32)
    return (
        f"copy_l12l0{side} $l0{side}, $l1_{side}, {type_of(matrix)}, {rows // 16}, {blocks}, "
        f"{32 * rows}, {32 * rows}"
    )


def load(a: Array, b: Array) -> list[str]:
    return [to_l1("a", a), to_l1("b", b), to_l0("a", a), to_l0("b", b)]


def mmad(a: Array, b: Array, more: str = "init=1", name: str = "mmad", dtype: str = "") -> str:
    dtype = dtype or type_of(a)
    return f"{name} $l0c, $l0a, $l0b, {dtype}, {dtype}, {len(a)}, {a.shape[1]}, {len(b)}, {more}"


def drain(result: Array, more: str = "", to: str = "gm $y", source: str = "f32") -> str:
    (rows, columns), (memory, place) = result.shape, to.split()
    return (
        f"copy_l0c2{memory} {place}, $l0c, {type_of(result)}, {source}, {rows}, {columns}, "
        f"{64 * _padded(rows)}, {result[0].nbytes}, {more or 'nd'}"
    )


def _multiply(name: str, a: Array, b: Array, y: Array, more: str = "", **fields: Any) -> Probe:
    """A whole product. For a guess, the bits of the result count."""
    steps = [*load(a, b), mmad(a, b), drain(y, more)]
    return on_cube(name, steps, {"a": a, "b": b}, bits(y) if "guess" in fields else y, **fields)


def _square(name: str, fetch: list[str], a: Array, expected: Array, **fields: Any) -> Probe:
    """`fetch` brings a square into `l1_a` in a way of its own."""
    steps = [*fetch, *load(SQUARE_A, SQUARE_B)[1:], mmad(SQUARE_A, SQUARE_B), drain(expected)]
    return on_cube(name, steps, {"a": a, "b": SQUARE_B}, expected, **fields)


def _scaled(name: str, a: Array, a_scales: Array, y: Array, **fields: Any) -> Probe:
    """fp8 rows times rows of ones, of which the second 32 are scaled by 2."""
    b = np.full_like(a, E4M3_ONE)
    inputs = {"a": a, "b": b, "s": np.stack([a_scales, array_of("u1", [127, 128] * 16)])}
    scales = [
        "copy_gm2l1 $l1_s, $s, 1, 64",
        "copy_l12l0a_mx $l0a, $l1_s, 1, 1, 32",
        "add r20, i64, $l1_s, 32\ncopy_l12l0b_mx $l0b, r20, 1, 1, 32",
    ]
    steps = [*load(a, b), *scales, mmad(a, b, name="mmad_mx", dtype="f8e4m3fn"), drain(y)]
    return on_cube(name, steps, inputs, y, **fields)


def _by_row(values: Any) -> Array:
    return np.repeat(array_of("f4", values, 16)[:, None], 16, 1)


def _halves_of_ub(half: Array) -> list[str]:
    """Each vector core waits for the cube, and writes what it got to its half of y."""
    return [
        "cross_wait MTE3, 2, 0",
        f"sub_block_idx r20\nmul r20, i64, r20, {half.nbytes}\nadd r20, i64, $y, r20\n"
        f"copy_ub2gm r20, $ub, 1, {half.nbytes}, type=u8",
    ]


def _instructions() -> Iterator[Probe]:
    names = ("mmad", "copy_gm2l1_nd2nz", "copy_l12l0a", "copy_l12l0b", "copy_l0c2gm")
    yield _multiply("mmad", A, B, product(A, B), instructions=names)
    square = product(SQUARE_A, SQUARE_B)
    yield _square("copy_gm2l1", ["copy_gm2l1 $l1_a, $a, 16, 32, 96, 32"], A, square)
    transposed = ["copy_gm2l1_dn2nz $l1_a, $a, f16, 16, 16, 32, 512"]
    yield _square("copy_gm2l1_dn2nz", transposed, SQUARE_A.T.copy(), square)
    filled = np.where(np.arange(16)[:, None] % 2 == 0, np.float16(1), SQUARE_A)
    fill = [to_l1("a", SQUARE_A), "fill_l1 $l1_a, 8, 32, 64, 0x3C003C00"]
    yield _square("fill_l1", fill, SQUARE_A, product(filled, SQUARE_B))

    small = np.sign(SQUARE_A)
    first = product(small, SQUARE_B).astype("f2")
    again = [*load(small, SQUARE_B), mmad(small, SQUARE_B), drain(first, "nz", "l1 $l1_a")]
    yield _square("copy_l0c2l1", again, small, product(first, SQUARE_B))
    upload = [
        "sub_block_idx r20\nif r20\nelse\ncopy_gm2ub $ub, $a, 1, 512, type=u8",
        "copy_ub2l1 $l1_a, $ub, 1, 512\nend\ncross_set MTE3, 2, 0",
    ]
    yield _square("copy_ub2l1", ["cross_wait MTE1, 2, 0"], SQUARE_A, square, vector=upload)
    y = product(A, B)
    split = drain(y, "nd, target=split_m", "ub $ub") + "\ncross_set FIX, 2, 0"
    yield on_cube(
        "copy_l0c2ub",
        [*load(A, B), mmad(A, B), split],
        {"a": A, "b": B},
        y,
        _halves_of_ub(y[:16]),
        instructions=("copy_l0c2ub", "sub_block_idx"),
    )
    exponents = np.arange(32).reshape(16, 2) % 5
    yield _scaled(
        "mmad_mx",
        np.full((16, 64), E4M3_ONE, "u1"),
        (E8M0_ONE + exponents).astype("u1").ravel(),
        _by_row(32 * 2.0 ** exponents[:, 0] + 64 * 2.0 ** exponents[:, 1]),
        instructions=("mmad_mx", "copy_l12l0a_mx", "copy_l12l0b_mx"),
    )


def _guesses_of_sums() -> Iterator[Probe]:
    rng = np.random.default_rng(3)
    a, b = (rng.standard_normal((16, 256)).astype("f2") for _ in "ab")
    terms = a.astype("f4")[:, None] * b.astype("f4")[None]
    yield _multiply(
        "order_of_mmad",
        a,
        b,
        np.cumsum(terms, 2, "f4")[..., -1].copy(),
        guess="A float mmad is one f32 fused multiply-add per element, in ascending k",
    )
    tiny = np.full((16, 8), 2.0**-70, "f4")
    yield _multiply(
        "subnormals_of_mmad", tiny, tiny, _by_row(2.0**-137), guess="An mmad keeps subnormals"
    )
    # After 127 rounds the sum is 2^24 short of overflow. The last round passes that, and returns.
    low = np.full((16, 1024), -128, "i1")
    last = np.concatenate([low, np.full((16, 64), 127, "i1")], 1)
    ones = np.full_like(last, -128)
    y = np.full((16, 16), 2**31 - 1 - 64 * 127 * 128, "i4")
    rounds = f"for r20, 0, 126, 1\n{mmad(low, low, 'init=0')}\npipe_barrier M\nend"
    yield on_cube(
        "saturation_of_mmad",
        [
            *load(last, ones),
            mmad(low, low),
            rounds,
            mmad(last, ones, "init=0"),
            drain(y, source="i32"),
        ],
        {"a": last, "b": ones},
        y,
        guess="An integer mmad's sum saturates after each 64 elements along k",
    )
    y = product(SQUARE_A, SQUARE_B)
    y[:5, :7] = product(SQUARE_A[:5, :9], SQUARE_B[:7, :9])
    part = mmad(SQUARE_A[:5, :9], SQUARE_B[:7, :9])
    yield on_cube(
        "part_of_a_fractal",
        [*load(SQUARE_A, SQUARE_B), mmad(SQUARE_A, SQUARE_B), part, drain(y)],
        {"a": SQUARE_A, "b": SQUARE_B},
        y,
        guess="An mmad reads m x k and k x n elements, and the rest of L0C keeps its old bytes",
    )
    yield _scaled(
        "extreme_scales",
        np.full((16, 32), 0x40, "u1"),  # 2.0
        array_of("u1", [E8M0_ONE, 0, 254, 0, 255, 0], 32),
        _by_row([64, np.inf, np.nan]),
        guess="MX scales each operand in f32, scale 0xFF is NaN, and k may be 32",
    )


def _guesses_of_fixpipe() -> Iterator[Probe]:
    infinite, zeros = np.full((16, 16), np.inf, "f2"), np.zeros((16, 16), "f2")
    nan = np.full((16, 16), 0x7FFFFFFF, "u4").view("f4")
    text = "A NaN of the cube has every bit set but the sign, and ReLU keeps it"
    yield _multiply("nan_of_mmad", infinite, zeros, nan, "nd, relu=1", guess=text)
    text, scale = "Fixpipe turns a NaN into the integer 0", "nd, quant=tensor, scale=0x3F800000"
    yield _multiply(
        "nan_to_integer", infinite, zeros, np.zeros((16, 32), "i1")[:, :16], scale, guess=text
    )

    # 2049 rounds to 2048, and so does 2048 + 1; an unrounded 2049 + 1 would stay 2050.
    a, b = zeros.copy(), np.ones((16, 16), "f2")
    a[:, :2] = 2048, 1
    y = np.full((16, 16), 2048, "f2")
    yield on_cube(
        "fixpipe_adds_after_converting",
        [*load(a, b), mmad(a, b), drain(y, "nd, atomic=add")],
        {"a": a, "b": b, "y": b},
        y,
        guess="Fixpipe converts to the destination's type before an atomic add",
    )
    y = np.maximum(product(A, B), 0).astype("f2")
    split = drain(y, "nd, relu=1, target=split_m", "ub $ub") + "\ncross_set FIX, 2, 0"
    yield on_cube(
        "fixpipe_to_two_cores",
        [*load(A, B), mmad(A, B), split],
        {"a": A, "b": B},
        y,
        _halves_of_ub(y[:16]),
        guess="Conversion and ReLU apply for two vector cores as they do for one",
    )
    rows = product(SQUARE_A[:5], SQUARE_B)
    y = unwritten(np.zeros((16, 16), "f4"))
    y[:5] = rows
    both = mmad(SQUARE_A[:5], SQUARE_B, "init=1, unitFlag=3") + "\n" + drain(rows, "nd, unitFlag=3")
    yield on_cube(
        "unit_flag_of_whole_fractals",
        [*load(SQUARE_A, SQUARE_B), f"{both}\n{both}"],
        {"a": SQUARE_A, "b": SQUARE_B},
        y,
        guess="Unit flags start clear, and copying only a tile's true rows leaves no block full",
        is_risky=True,
    )


def probes() -> Iterator[Probe]:
    """Those of the 950."""
    for group in (_instructions, _guesses_of_sums, _guesses_of_fixpipe):
        yield from group()

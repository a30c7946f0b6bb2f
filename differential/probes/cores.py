"""Probes of a vector core's copies, of synchronisation, and of how blocks get their cores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .probe import BARRIER, Array, Probe, array_of, in_ub, sample, unwritten

LONG = sample("i4", 2048, 1)
_START = """.allocation tile memory=ub address=0 bytes=8192
.allocation spare memory=ub address=8192 bytes=65536
.function main kind=vector
addr r0, tile
arg r1, y, value
block_idx r2
mul r3, i64, r2, 64
add r3, i64, r1, r3
"""
_PUBLISH = "copy_ub2gm r3, r0, 1, 4, type=u8"
_SEND = "copy_ub2gm r1, r0, 1, 8192, type=u8"
# Behind eight other copies, so that it comes late.
_FETCH = """addr r8, spare
for r9, 0, 8, 1
copy_gm2ub r8, r4, 1, 8192, type=u8
add r8, i64, r8, 8192
end
copy_gm2ub r0, r4, 1, 8192, type=u8"""


def _blocks(name: str, lines: list[str], firsts: Any, **fields: Any) -> Probe:
    """r0 is a tile of UB, r1 is y, r2 the block and r3 its row of y, which starts with `firsts`."""
    expected = unwritten(np.zeros((len(firsts), 16), "i4"))
    expected[:, 0] = firsts
    return Probe(name, _START + "\n".join(lines), {}, expected, blocks=len(firsts), **fields)


def _relay(name: str, lines: list[str], expected: Array = LONG, **fields: Any) -> Probe:
    """r4 is `a`. Unless the pipes are ordered, the copy out overtakes the copy in."""
    code = _START + "\n".join(["arg r4, a, value", *lines])
    return Probe(name, code, {"a": LONG}, expected, **fields)


def _exchange(name: str, signals: list[str], count: int, **fields: Any) -> Probe:
    """Blocks publish their numbers, odd ones late, and after the signals take their neighbour's."""
    lines = [
        "and r5, i32, r2, 1\nmul r5, i32, r5, 200",
        f"for r6, 0, r5, 1\n{BARRIER}\nstore i32, ub, r0, r6\nend",
        f"store i32, ub, r0, r2\n{BARRIER}\nadd r5, i64, r3, 32\ncopy_ub2gm r5, r0, 1, 4, type=u8",
        *signals,
        "xor r5, i64, r2, 1\nmul r5, i64, r5, 64\nadd r5, i64, r5, 32\nadd r5, i64, r1, r5",
        f"copy_gm2ub r0, r5, 1, 4, type=u8\n{BARRIER}\n{_PUBLISH}",
    ]
    probe = _blocks(name, lines, np.arange(count) ^ 1, **fields)
    probe.expected[:, 8] = np.arange(count)
    return probe


def _copies() -> Iterator[Probe]:
    a = LONG[:48].reshape(3, 16)
    padded = np.concatenate([a[:, :5], a[:, [0, 0, 0]]], 1)
    yield in_ub("copy_gm2ub", "copy_gm2ub $y, $gm_a, 3, 20, 64, 32, i32", {"a": a}, padded)
    y = unwritten(np.zeros((3, 7), "i4"))
    y[:, :5] = a[:, :5]
    yield _relay("copy_ub2gm", [_FETCH, BARRIER, "copy_ub2gm r1, r0, 3, 20, 64, 28, i32"], y)
    early = "prefetch r5, r4, 2, 4096, 4096\nprefetch_wait r5"
    names = ("prefetch", "prefetch_wait")
    yield _relay("prefetch", [early, _FETCH, BARRIER, _SEND], instructions=names)
    yield _relay(
        "overlapping_rows",
        [_FETCH, BARRIER, "copy_ub2gm r1, r0, 2, 32, 32, 16, i32"],
        np.concatenate([LONG[:4], LONG[8:16]]),
        guess="A copy goes in ascending rows, so of two that overlap the later stays",
    )
    for name, guess, start, addend in (
        ("atomic_integers", "An atomic add of integers wraps", *array_of("i4", [[2**31 - 1], [5]])),
        (
            "atomic_floats",
            "An atomic add of floats rounds to nearest even",
            *array_of("f4", [[2**24, 2**24 + 2], [1, 1]]),
        ),
    ):
        add = f"copy_ub2gm r1, r0, 1, {start.nbytes}, type={start.dtype.kind}32, atomic=add"
        fetch = f"arg r4, a, value\ncopy_gm2ub r0, r4, 1, {start.nbytes}, type=u8"
        code = f"{_START}{fetch}\n{BARRIER}\n{add}"
        yield Probe(name, code, {"a": addend, "y": start}, start + addend, guess=guess)


def _synchronisation(cores: int) -> Iterator[Probe]:
    signal, wait = "set_flag MTE2, MTE3, 0", "wait_flag MTE3, MTE2, 0"
    yield _relay("set_flag", [_FETCH, signal, wait, _SEND], instructions=("set_flag", "wait_flag"))
    yield _relay("pipe_barrier", [_FETCH, BARRIER, _SEND])
    meet = ["cross_set MTE3, 0, 3", "cross_wait MTE2, 0, 3"]
    yield _exchange("cross_set", meet, 4, instructions=("cross_set", "cross_wait"))
    every_id = [f"{signal[:-1]}{n}\n{wait[:-1]}{n}" for n in range(6)]
    yield _relay("flags_start_clear", [_FETCH, *every_id, _SEND], guess="Flags start clear")
    yield _relay(
        "each_wait_takes_one_set",
        [_FETCH, signal, signal, wait, wait, _SEND],
        guess="Each wait takes one set, even if the next has already arrived",
        is_risky=True,
    )
    yield _exchange(
        "rounds_of_cross_flags",
        [meet[0], *meet, meet[1]],
        4,
        guess="A cross-core flag counts each participant's sets, and fires once for each round",
        is_risky=True,
    )
    yield _exchange(
        "pairs_of_vector_cores",
        ["cross_set MTE3, 1, 3", "cross_wait MTE2, 1, 3"],
        4,
        guess="Vector cores 2i and 2i + 1 form a cluster",
        is_risky=True,
    )
    yield _blocks(
        "more_blocks_than_cores_meet",
        meet,
        [0] * (cores + 1),
        guess="Mode 0 waits for every block, so with more blocks than cores it deadlocks",
        hangs=True,
    )


def _placement(cores: int) -> Iterator[Probe]:
    note = ["store i32, ub, r0, r5", BARRIER, _PUBLISH]
    count = ["block_num r5", "mul r5, i32, r5, 100", "add r5, i32, r5, r2"]
    numbers = ("block_idx", "block_num")
    yield _blocks("block_idx", count + note, 300 + np.arange(3), instructions=numbers)
    framed = _blocks("grid", count + note, 600 + np.arange(6))
    yield replace(framed, code=framed.code.replace("addr r0", "grid 3, 2, 1\naddr r0"))
    inherit = [
        "mov r5, r2",
        f"cmp r6, i32, ge, r2, {cores}",
        "if r6",
        "load r5, i32, ub, r0",
        "end",
    ]
    yield _blocks(
        "blocks_inherit_their_core",
        inherit + note,
        np.arange(3 * cores) % cores,
        guess="Block b runs on core b modulo the number of cores, and inherits its memories",
    )
    slow = ["for r7, 0, 20, 1", _PUBLISH, "end"]
    yield _blocks(
        "blocks_end_with_a_barrier",
        ["store i32, ub, r0, r2", BARRIER, *slow],
        np.arange(3 * cores),
        guess="A block ends with a barrier on all pipes",
    )
    yield _relay(
        "memories_start_as_zeros", [_SEND], 0 * LONG, guess="On-chip memories start as zeros"
    )
    stored = _blocks(
        "scalar_stores_reach_memory",
        [
            "add r5, i64, r3, 32\nstore i32, gm, r5, 7",
            f"{BARRIER}\ncopy_gm2ub r0, r5, 1, 4, type=u8\n{BARRIER}\n{_PUBLISH}",
        ],
        [7],
        guess="A scalar store reaches memory at once, past the data cache",
    )
    stored.expected[0, 8] = 7
    yield stored


def probes(vector_cores: int) -> Iterator[Probe]:
    """Those of both chips."""
    yield from _copies()
    yield from _synchronisation(vector_cores)
    yield from _placement(vector_cores)


def mutex_probes() -> Iterator[Probe]:
    lines = ["lock MTE2, 0", _FETCH, "unlock MTE2, 0", "lock MTE3, 0", _SEND, "unlock MTE3, 0"]
    yield _relay("lock", lines, instructions=("lock", "unlock"))

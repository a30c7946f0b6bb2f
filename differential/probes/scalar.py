"""Probes of the scalar unit, of control flow and of SIMT threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .probe import Array, Probe, array_of, bits, in_function, in_ub, sample, type_of

COUNT = 32
A, B = sample("i4", COUNT, 1) * 99991, sample("i4", COUNT, 2) | 1
SHIFTS = np.arange(COUNT, dtype="i4")
X, POSITIVE = sample("f4", COUNT, 3), np.abs(sample("f4", COUNT, 4)) / 3 + 0.25


def quotient(a: Array, b: Array) -> Array:
    return np.asarray(np.trunc(a / b).astype(a.dtype))


def rounded(function: Callable[..., Any], *arrays: Array) -> Array:
    """The function in double precision, rounded once."""
    return np.asarray(function(*(array.astype("f8") for array in arrays)).astype(arrays[0].dtype))


def _element(line: str, inputs: dict[str, Array], result: Array) -> str:
    """Element r10 of each input goes to r20, r21 and so on, and r19 to that of y."""
    lines = ["mul r11, i64, r10, 4"]
    for number, (name, array) in enumerate(inputs.items()):
        lines += [f"add r12, i64, ${name}, r11", f"load r{20 + number}, {type_of(array)}, ub, r12"]
    store = ["add r12, i64, $y, r11", f"store {type_of(result)}, ub, r12, r19"]
    return "\n".join([*lines, line, *store])


def _each(name: str, line: str, expected: Array, *operands: Array, **fields: Any) -> Probe:
    inputs = dict(zip("ab", operands, strict=False))
    body = f"for r10, 0, {COUNT}, 1\n{_element(line, inputs, expected)}\nend"
    return in_ub(name, body, inputs, expected, **fields)


def _each_thread(name: str, line: str, expected: Array, *operands: Array, **fields: Any) -> Probe:
    inputs = dict(zip("ab", operands, strict=False))
    body = f"thread_idx r10, 0\n{_element(line, inputs, expected)}"
    return in_function(name, body, inputs, expected, COUNT, **fields)


def _arithmetic() -> Iterator[Probe]:
    for name, expected, b in (
        ("add", A + B, B),
        ("sub", A - B, B),
        ("mul", A * A, A),
        ("div", quotient(A, B), B),
        ("rem", np.fmod(A, B), B),
        ("min", np.minimum(A, B), B),
        ("max", np.maximum(A, B), B),
        ("and", A & B, B),
        ("or", A | B, B),
        ("xor", A ^ B, B),
        ("shl", A << SHIFTS, SHIFTS),
        ("shr", A >> SHIFTS, SHIFTS),
    ):
        yield _each(name, f"{name} r19, i32, r20, r21", expected, A, b)
    for name, expected in (("neg", -A), ("abs", np.abs(A)), ("not", ~A)):
        yield _each(name, f"{name} r19, i32, r20", expected, A)
    yield _each("sqrt", "sqrt r19, f32, r20", np.sqrt(POSITIVE), POSITIVE)
    yield _each("bitcast", "bitcast r19, i8, r20", A.astype("i1").astype("i4"), A)
    yield _each("convert", "convert r19, i32, f32, r20", X.astype("i4"), X)
    yield _each("cmp", "cmp r19, i32, lt, r20, r21", np.less(A, B).astype("i4"), A, B)
    yield _each("select", "select r19, r21, r20, 7", np.where(B & 2, A, np.int32(7)), A, B & 2)
    yield _each("mov", "mov r19, r20", A, A, instructions=("mov", "load", "store", "addr", "arg"))


def _control() -> Iterator[Probe]:
    total = "mov r19, 0\nfor r13, r20, 0, -3\nadd r19, i32, r19, r13\nend"
    sums = array_of("i4", [sum(range(n, 0, -3)) for n in range(COUNT)])
    yield _each("for", total, sums, SHIFTS, instructions=("for", "end"))
    halve = "mov r19, 0\nloop\nwhile r20\nshr r20, i32, r20, 1\nadd r19, i32, r19, 1\nend"
    lengths = array_of("i4", [n.bit_length() for n in range(COUNT)])
    yield _each("loop", halve, lengths, SHIFTS, instructions=("loop", "while"))
    branch = "if r20\nmov r19, 3\nelse\nmov r19, 5\nend"
    yield _each("if", branch, 5 - 2 * (SHIFTS & 1), SHIFTS & 1, instructions=("if", "else"))


def _printing() -> Iterator[Probe]:
    """What a board prints is not compared; these show that the calls build and do no harm."""
    shown = f"a is {A[5]}"
    yield _each("print", 'print "a is {i32}", r20\nmov r19, r20', A, A, prints=(shown,))
    dump = "print_tensor i32, ub, $a, 8, 1, 8\nstore i32, ub, $y, 1"
    one = array_of("i4", [1])
    yield in_ub("print_tensor", dump, {"a": SHIFTS}, one, prints=("0, 1, 2, 3",))


def probes() -> Iterator[Probe]:
    """Those of both chips."""
    yield from _arithmetic()
    yield from _control()
    yield from _printing()


def simt_probes() -> Iterator[Probe]:
    for name, function in (("exp", np.exp), ("log", np.log)):
        expected = rounded(function, POSITIVE)
        yield _each_thread(name, f"{name} r19, f32, r20", expected, POSITIVE, ulp=2)
    power = rounded(np.power, POSITIVE, X / 8)
    yield _each_thread("pow", "pow r19, f32, r20, r21", power, POSITIVE, X / 8, ulp=4)
    yield _each_thread(
        "thread_idx",
        "add r19, i32, r20, r10",
        A + SHIFTS,
        A,
        instructions=("thread_idx", "call_simt"),
    )

    threads = np.arange(256, dtype="i4")
    place = "thread_idx r10, 0\nmul r11, i64, r10, 4\nadd r12, i64, $y, r11\n"
    # Each thread writes its number, and then takes that of the thread 128 places on.
    swap = (
        "store i32, ub, r12, r10\nsync_threads\nxor r13, i64, r11, 512\nadd r13, i64, $y, r13\n"
        "load r14, i32, ub, r13\nsync_threads\nstore i32, ub, r12, r14"
    )
    yield in_function("sync_threads", place + swap, {}, threads ^ 128, 256)
    yield in_function(
        "threads_take_turns",
        "thread_idx r10, 0\nstore i32, ub, $y, r10",
        {},
        array_of("i4", [255]),
        256,
        guess="SIMT threads take turns in index order, so the last one's store stays",
    )
    split = place + "store i32, ub, r12, r10\ncmp r13, i32, lt, r10, 128\nif r13\nsync_threads\n"
    yield in_function(
        "ended_threads_arrive",
        split + "end",
        {},
        threads,
        256,
        guess="A thread that has ended counts as arrived at sync_threads",
        is_risky=True,
    )
    yield in_function(
        "threads_at_different_barriers",
        split + "else\nsync_threads\nend",
        {},
        bits(threads),
        256,
        guess="Threads that wait at different sync_threads are a deadlock",
        hangs=True,
    )

"""One small assembly kernel for each rule. A line that takes part ends in a mark such as `; a`."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tla_sim_support

from tlasim import _native

HEADER = """.argument x type=i32 origin=[1024] read_only=1
.argument y type=i32 origin=[1024]
.allocation a memory=ub address=0 bytes=200
.allocation b memory=ub address=224 bytes=1000
.allocation c memory=ub address=1280 bytes=100
.allocation d memory=ub address=1380 bytes=4
"""
# r0 is x, r1 is y, r2 the block, and r3 to r5 are a to c.
PROLOGUE = "arg r0, x\narg r1, y\nblock_idx r2\naddr r3, a\naddr r4, b\naddr r5, c\n"
VECTOR, CUBE = (f"\n.function {kind} kind={kind}\n{PROLOGUE}" for kind in ("vector", "cube"))
LOAD, STORE = "copy_gm2ub r3, r0, 1, 64, type=i32", "copy_ub2gm r1, r3, 1, 64, type=i32"
ALL = "pipe_barrier ALL"
# Leaves the elements of x from 16 times the block on in a.
LOAD_OWN = f"mul r6, i64, r2, 64\nadd r0, i64, r0, r6\n{LOAD}\n{ALL}"
OPERANDS = f"""fill_l1 0, 1, 8192, 0, 0x3C003C00
{ALL}
copy_l12l0a 0, 0, f16, 4, 2, 2048, 2048
copy_l12l0b 0, 0, f16, 4, 2, 2048, 2048
{ALL}"""
# A small process in between, since a child's peak starts from its parent's.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def signal(source, target, number=0):
    return f"set_flag {source}, {target}, {number}\nwait_flag {target}, {source}, {number}"


def mmad(unit_flag=0, size=16):
    return f"mmad 0, 0, 0, f16, f16, {size}, 16, {size}, 1, {unit_flag}"


def fixpipe(unit_flag=0):
    return f"copy_l0c2gm r1, 0, f32, f32, 16, 16, 1024, 64, nd, {unit_flag}"


def report(lines, blocks=1, aliased=False, **options):
    y = np.zeros(1024, np.int32)
    x = y if aliased else np.arange(1, 1025, dtype=np.int32)
    kernel = _native.Kernel.assemble(HEADER + "\n".join(lines))
    arguments = [tla_sim_support.tensor(x), tla_sim_support.tensor(y)]
    return _native.launch(kernel, arguments, block_num=blocks, **options).findings


def summary(findings):
    """Such as "error race b a", with the marks of the finding's lines."""
    return sorted(
        " ".join(
            [f["severity"], f["kind"]]
            + [place["text"].split("; ")[1] for place in f["locations"] if "; " in place["text"]]
        )
        for f in findings
    )


def drawn(*lines, **options):
    """What the kernel draws, which must not depend on delays, on threads or on computing values."""
    found = summary(report(lines, **options))
    for more in ({"jitter": 1}, {"jitter": 2, "threads": 1}, {"timing_only": True}):
        assert summary(report(lines, **options, **more)) == found, more
    return found


def test_copies_of_one_pipe_need_a_barrier_even_under_a_mutex():
    other = "copy_gm2ub r3, r1, 1, 32, type=i32 ; b"
    assert drawn(VECTOR, LOAD + " ; a", other) == ["error race b a"]
    assert "tla.pipe_barrier(tla.pipes.MTE2)" in report([VECTOR, LOAD, other])[0]["fix"]
    assert drawn(VECTOR, LOAD, "pipe_barrier MTE2", other) == []
    sections = "lock MTE2, 0", LOAD + " ; a", "unlock MTE2, 0", "lock MTE2, 0", other
    assert drawn(VECTOR, *sections, "unlock MTE2, 0") == ["error race b a"]


def test_a_set_does_not_hold_back_its_own_pipe():
    other = "copy_gm2ub r3, r1, 1, 32, type=i32 ; b"
    assert drawn(VECTOR, LOAD + " ; a", signal("MTE2", "V"), other) == ["error race b a"]
    assert drawn(VECTOR, LOAD, signal("MTE2", "V"), signal("V", "MTE2"), other) == []


def test_dispatch_orders_what_the_scalar_unit_has_read_or_awaited_but_not_its_stores():
    assert drawn(VECTOR, LOAD, signal("MTE2", "S"), STORE, "load r6, i32, ub, r3") == []
    assert drawn(VECTOR, "load r6, i32, ub, r3", LOAD) == []
    store = f"{LOAD}\n{ALL}\nstore i32, ub, r3, 5 ; a"
    assert drawn(VECTOR, store, STORE + " ; b") == ["error race b a"]
    assert drawn(VECTOR, store, signal("S", "MTE3"), STORE) == []


def test_a_loop_of_scalar_stores_keeps_each_iteration_apart():
    loop = "for r6, 0, 40, 4", "add r7, i64, r3, r6", "store i32, ub, r7, 5"
    read = "add r3, i64, r3, 32\ncopy_ub2gm r1, r3, 1, 4, type=i32"
    (race,) = report([VECTOR, *loop, "end", read])
    assert (race["bytes"], race["locations"][1]["iterations"]) == ([32, 36], [8])
    for last, races in ((32, 0), (28, 1)):
        flag = f"cmp r8, i64, eq, r6, {last}", "if r8", signal("S", "MTE3"), "end"
        assert len(drawn(VECTOR, *loop, *flag, "end", read)) == races


def test_only_a_large_mmad_orders_the_next():
    assert drawn(CUBE, OPERANDS, mmad(size=64), mmad(size=64)) == []
    small = mmad(size=48) + " ; a", "mmad 0, 0, 0, f16, f16, 48, 16, 48, 0, 0 ; b"
    assert set(drawn(CUBE, OPERANDS, *small)) == {"error race b a"}


def test_the_unit_flag_orders_l0c_but_not_what_fixpipe_writes():
    tile = mmad(3), "pipe_barrier M"
    assert drawn(CUBE, OPERANDS, *tile, fixpipe(3)) == []
    twice = *tile, fixpipe(3) + " ; a", *tile, fixpipe(3) + " ; b"
    assert drawn(CUBE, OPERANDS, *twice) == ["warning race b a"]
    assert drawn(CUBE, OPERANDS, mmad(3) + " ; a", fixpipe(2)) == ["error flag a"]


def test_strided_rows_race_only_where_they_share_a_byte():
    def rows(offset, size, stride):
        return f"add r6, i64, r1, {offset}\ncopy_ub2gm r6, r4, 4, {size}, 32, {stride}, i32"

    start = VECTOR, "copy_gm2ub r4, r0, 1, 256, type=i32", ALL, rows(0, 8, 64)
    assert drawn(*start, rows(8, 32, 64)) == drawn(*start, rows(8, 4, 48)) == []
    (race,) = report([*start, rows(36, 4, 48)])
    assert (race["buffer"], race["bytes"]) == ("y", [132, 136])


@pytest.mark.parametrize(("lanes", "expected"), [(16, []), (17, ["error race b a"])])
def test_a_register_load_touches_only_the_lanes_that_are_used(lanes, expected):
    function = f""".function f kind=simd
        addr r0, b
        addr r1, a
        ptail p0, i32, {lanes}
        vload v0, i32, norm, r0 ; b
        vstore i32, norm, r1, v0, p0"""
    behind = "add r6, i64, r4, 64\ncopy_gm2ub r6, r0, 1, 64, type=i32 ; a"
    assert drawn(VECTOR, behind, "call_simd f", function) == expected


def test_identical_writes_are_a_warning_and_atomic_adds_commute():
    assert drawn(VECTOR, LOAD, ALL, STORE + " ; a", blocks=3) == ["warning race a a"]
    assert drawn(VECTOR, LOAD_OWN, STORE + " ; a", blocks=3) == ["error race a a"]
    add = STORE + ", atomic=add ; b"
    assert drawn(VECTOR, LOAD_OWN, add, add, blocks=60) == []
    assert drawn(VECTOR, LOAD_OWN, STORE + " ; a", add) == ["error race b a"]


@pytest.mark.parametrize(("value", "severity"), [("7", "warning"), ("r1", "error")])
def test_identical_writes_of_simt_functions(value, severity):
    function = f".function f kind=simt parameters=2\nstore i32, gm, r0, {value} ; a"
    found = drawn(VECTOR, "call_simt f, 1, 1, 1, r1, r2", function, blocks=2)
    assert found == [f"{severity} race a a"]


def test_tensors_that_alias_race():
    lines = VECTOR, LOAD, ALL, STORE + " ; a", "copy_gm2ub r4, r0, 1, 4, type=i32 ; b"
    assert drawn(*lines) == []
    assert drawn(*lines, aliased=True) == ["error race b a"]


def test_memory_does_not_grow_with_iterations(tmp_path):
    def peak_kib(iterations):
        stores = "for r7, 0, 64, 4\nadd r8, i64, r4, r7\nstore i32, ub, r8, 1\nend"
        body = LOAD, signal("MTE2", "MTE3"), STORE, stores, signal("MTE3", "MTE2")
        text = HEADER + "\n".join([VECTOR, f"for r6, 0, {iterations}, 1", *body, "end"])
        tla_sim_support.build(text, tmp_path / "kernel.bin")
        line = [tla_sim_support.TLA_SIM, tmp_path / "kernel.bin", "--timing-only"]
        done = subprocess.run([sys.executable, "-c", PEAK, *line], check=True, capture_output=True)
        return int(done.stdout.split()[-1])

    assert peak_kib(40_000) - peak_kib(400) < 2048


def test_a_comment_silences_one_kind_on_one_line():
    assert drawn(VECTOR, LOAD + " ; tlasim: ignore[race]", LOAD) == []
    assert len(drawn(VECTOR, LOAD + " ; tlasim: ignore[flag]", LOAD)) == 1


def test_a_flag_is_one_bit():
    first, second, wait = (
        "set_flag MTE2, V, 0 ; a",
        "set_flag MTE2, V, 0 ; b",
        "wait_flag V, MTE2, 0",
    )
    assert drawn(VECTOR, first, second, wait, wait) == ["error flag b a"]
    assert drawn(VECTOR, first, blocks=65) == ["error flag a"]
    assert drawn(VECTOR, first, wait, second, wait) == []
    held_up = STORE.replace("1, 64", "0, 0"), signal("MTE3", "V"), first, wait + " ; c"
    assert drawn(VECTOR, *held_up, second, wait) == ["warning flag b c a"]
    assert drawn(VECTOR, *held_up, signal("V", "MTE2"), second, wait) == []


def test_mutexes_are_taken_in_pairs():
    assert drawn(VECTOR, "lock V, 0 ; a") == drawn(VECTOR, "unlock V, 0 ; a") == ["error flag a"]
    assert drawn(VECTOR, "lock V, 0 ; a", "unlock MTE2, 0 ; b") == ["error flag b a"]
    assert drawn(VECTOR, "lock V, 0 ; a", "lock MTE2, 0 ; b", "unlock MTE2, 0") == [
        "error flag b a"
    ]


@pytest.mark.parametrize(("lead", "expected"), [(15, []), (16, ["error flag a"])])
def test_a_producer_may_lead_by_fifteen(lead, expected):
    loop = f"for r6, 0, 3, 1\nfor r7, 0, {lead}, 1"
    producer = CUBE, loop, "cross_set FIX, 2, 0 ; a", "end", "cross_wait FIX, 2, 1", "end"
    consumer = VECTOR, loop, "cross_wait V, 2, 0", "end", "cross_set V, 2, 1", "end"
    assert drawn(*producer, *consumer) == expected


def test_sets_of_one_cross_core_flag_from_two_pipes_need_an_order():
    waits = CUBE, "cross_wait FIX, 2, 0", "cross_wait FIX, 2, 0"
    first, second = "cross_set MTE2, 2, 0 ; a", "cross_set V, 2, 0 ; b"
    assert drawn(*waits, VECTOR, LOAD, first, second) == ["warning flag b a"]
    assert drawn(*waits, VECTOR, LOAD, first, signal("MTE2", "V"), second) == []
    assert drawn(*waits, VECTOR, first, second) == []


def test_rows_of_one_copy_that_overlap_are_a_warning():
    assert drawn(VECTOR, "copy_gm2ub r4, r0, 2, 40, 64, 32, i32 ; a") == ["warning race a"]
    assert drawn(VECTOR, "copy_gm2ub r4, r0, 2, 40, 0, 64, i32") == []


def test_a_counter_that_is_left_set_is_a_warning():
    assert drawn(CUBE, "cross_set FIX, 2, 0 ; a", VECTOR) == ["warning flag a"]
    assert drawn(VECTOR, "if r2", "cross_set V, 0, 0 ; a", "end", blocks=3) == ["warning flag a"]


@pytest.mark.parametrize(("threads", "expected"), [(4, []), (5, ["warning deadlock a"])])
def test_a_thread_that_ends_before_a_barrier_is_a_warning(threads, expected):
    body = "thread_idx r0, 0", "cmp r0, i32, lt, r0, 4", "if r0", "sync_threads ; a", "end"
    call = f"call_simt f, {threads}, 1, 1"
    assert drawn(VECTOR, call, ".function f kind=simt", *body) == expected


def test_a_scalar_load_keeps_its_line():
    early, late = "load r6, i32, gm, r1 ; a", "add r7, i64, r1, 60\nload r6, i32, gm, r7 ; c"
    write = LOAD, ALL, STORE + " ; b", ALL
    assert drawn(VECTOR, early, *write, late) == ["error cache c b a"]
    assert drawn(VECTOR, *write, early, late) == []
    assert drawn(VECTOR, early, "store i32, gm, r1, 3", early) == []


def test_a_scalar_store_may_undo_a_copy_into_its_line():
    copy, store = "copy_ub2gm r1, r3, 1, 32, type=i32 ; a", "store i32, gm, r7, 1 ; b"
    start = VECTOR, LOAD, ALL, "add r7, i64, r1, 32", copy
    assert drawn(*start, store) == ["warning cache b a"]
    assert drawn(*start, ALL, store) == []


def test_an_access_stays_in_its_allocation_but_for_harmless_padding():
    assert drawn(VECTOR, "copy_gm2ub r3, r0, 1, 200, type=i32") == []
    assert drawn(VECTOR, "copy_gm2ub r3, r0, 1, 204, type=i32 ; a") == ["error out_of_bounds a"]
    (padding,) = report([VECTOR, "copy_gm2ub r5, r0, 1, 100, type=i32"])
    assert "its padding reaches into 'd'" in padding["message"]
    before = "sub r6, i64, r4, 4\nstore i32, ub, r6, 0 ; a"
    assert drawn(VECTOR, before) == ["error out_of_bounds a"]


def test_the_run_goes_on_after_a_bad_address():
    outside = "add r6, i64, r0, 4090\ncopy_gm2ub r3, r6, 1, 64, type=i32 ; a"
    misaligned = "copy_gm2ub 4, r0, 1, 64, type=i32 ; b"
    lines = VECTOR, outside, misaligned, ALL, STORE, "set_flag V, MTE2, 0 ; c"
    assert drawn(*lines) == ["error flag c", "error misaligned b", "error out_of_bounds a"]
    assert summary(report(lines, check=False)) == ["error out_of_bounds a"]
    for rounds, later in (9_999, ["error flag c"]), (10_000, []):
        repeated = f"for r7, 0, {rounds}, 1", misaligned, "end", "set_flag V, MTE2, 0 ; c"
        assert summary(report([VECTOR, *repeated])) == [*later, "error misaligned b"]
    astray = "loop", "load r7, i32, ub, r3", "cmp r7, i32, eq, r7, 0", "while r7", "end"
    assert drawn(VECTOR, outside, ALL, *astray) == ["error out_of_bounds a"]


def test_unused_synchronisation_is_reported_on_request():
    idle = "set_flag MTE2, S, 0 ; b\nwait_flag S, MTE2, 0 ; c"
    body = (
        "wait_flag MTE2, MTE3, 1",
        idle,
        LOAD,
        signal("MTE2", "MTE3"),
        "pipe_barrier V ; a",
        STORE,
    )
    loop = "for r6, 0, 2, 1", *body, "add r1, i64, r1, 64", "set_flag MTE3, MTE2, 1", "end"
    lines = VECTOR, "set_flag MTE3, MTE2, 1", *loop, "wait_flag MTE2, MTE3, 1"
    assert drawn(*lines) == []
    assert drawn(*lines, unused_sync=True) == ["warning unused_sync a", "warning unused_sync c b"]


def test_the_command_has_the_same_options(tmp_path):
    kernel = tmp_path / "kernel.bin"
    tla_sim_support.build(HEADER + "\n".join([VECTOR, *[LOAD, ALL] * 20, ALL, STORE]), kernel)
    cycles = [tla_sim_support.report(kernel, "--jitter", seed)["cycles"] for seed in (0, 1, 1, 2)]
    assert cycles[0] < cycles[1] == cycles[2] != cycles[3]
    done = tla_sim_support.run(kernel, "--unused-sync", "--json")
    assert [f["kind"] for f in json.loads(done.stdout)["findings"]] == ["unused_sync"] * 2
    assert "--no-check" in tla_sim_support.refusal(kernel, "--unused-sync", "--no-check")
    assert "--jitter" in tla_sim_support.refusal(kernel, "--jitter=-1")


def test_scalar_accesses_of_a_simd_function_follow_queued_copies():
    function = """.function f kind=simd parameters=1
        load r1, i32, gm, r0
        add r0, i64, r0, 256
        store i32, gm, r0, r1"""
    first = "if r2\nelse", LOAD, ALL, STORE, "end"
    meet = "cross_set MTE3, 0, 0", "cross_wait V, 0, 0", "cmp r6, i64, eq, r2, 5"
    text = HEADER + "\n".join([VECTOR, *first, *meet, "if r6\ncall_simd f, r1\nend", function])
    x, y = np.full(1024, 9, np.int32), np.zeros(1024, np.int32)
    arguments = [tla_sim_support.tensor(x), tla_sim_support.tensor(y)]
    assert _native.launch(_native.Kernel.assemble(text), arguments, block_num=6).findings == []
    assert y[64] == 9


@pytest.mark.parametrize(
    "reader", [STORE, "load r6, i32, ub, r3 ; b\nstore i32, gm, r1, r6"], ids=["copy", "scalar"]
)
def test_a_read_that_overtakes_its_write_is_a_race_and_nothing_else(reader):
    slow = "copy_gm2ub r4, r0, 1, 960, type=i32\npipe_barrier MTE2"
    reader += "" if "; b" in reader else " ; b"
    assert drawn(VECTOR, slow, LOAD + " ; a", reader) == ["error race b a"]
    assert drawn(VECTOR, slow, LOAD + " ; tlasim: ignore[race]", reader) == []
    assert [found["kind"] for found in report([VECTOR, slow, reader])] == ["uninitialized"]


@pytest.mark.parametrize("seed", range(4))
def test_what_later_windows_leave_of_an_earlier_one_still_races(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        rows, width, pitch = int(rng.integers(1, 5)), int(rng.integers(1, 9)), 12
        first, second = map(int, rng.integers(0, 30, 2))
        window = (np.arange(rows)[:, None] * pitch + np.arange(width)).ravel()
        written = {*(first + window), *(second + window)}
        probe = int(rng.integers(0, 70))
        lines = [
            VECTOR,
            "copy_gm2ub r4, r0, 1, 960, type=i32",
            ALL,
            "for r6, 0, 2, 1",
            f"mul r7, i64, r6, {4 * (second - first)}\nadd r7, i64, r7, {4 * first}",
            "add r7, i64, r1, r7",
            "pipe_barrier MTE3",
            f"copy_ub2gm r7, r4, {rows}, {4 * width}, 32, {4 * pitch}, type=i32 ; a",
            "end",
            f"add r7, i64, r1, {4 * probe}",
            "copy_gm2ub r3, r7, 1, 4, type=i32 ; b",
        ]
        found = report(lines)
        assert summary(found) == ["error race b a"] * (probe in written)
        assert all(f"bytes {4 * probe} to {4 * probe + 3} " in f["message"] for f in found)


def test_every_bad_address_has_a_fix():
    before = "add r4, i64, r4, -4\nstore i32, ub, r4, 1"
    for fault in before, "copy_gm2ub r4, r0, 2, 32, 32, 36, type=i32":
        (found,) = report([VECTOR, fault])
        assert "offset" in found["fix"]

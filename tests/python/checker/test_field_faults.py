"""Faults that kernel authors have met on boards, each with its repair."""

import numpy as np
import pytest
from kernel_helpers import launch
from ops.support import on_chip, tile

import tlasim.tla as tla

from .support import PIPES, findings, lines, marked, order, ramp, row, the_finding


def product_in_l0c(a):
    """Gives a tile of L0C, and the operands of a @ a in L0A and L0B."""
    l1 = on_chip(a, "l1")
    tla.copy(l1, a)
    order(PIPES.MTE2, PIPES.MTE1)
    left, right = on_chip(l1, "l0a"), on_chip(l1, "l0b")
    tla.copy(left, l1)
    tla.copy(right, l1)
    order(PIPES.MTE1, PIPES.CUBE)
    return on_chip(a, "l0c"), left, right


def square(matrix, index):
    return tile(matrix, (16 * index, 0), (16, 16))


@tla.kernel
def ring(out, slots, a, repaired: tla.Constexpr):
    full, free = tla.cross_flag("full"), tla.cross_flag("free")
    count = out.shape[0] // 16
    with tla.cube():
        total, left, right = product_in_l0c(a)
        tla.mmad(total, left, right, init_c=True)
        order(PIPES.CUBE, PIPES.FIX)
        for i in tla.range(count):
            if repaired and i >= 2:
                tla.cross_core_wait_flag(free, PIPES.FIX)
            tla.copy(square(slots, i % 2), total)  # write
            tla.cross_core_set_flag(full, PIPES.FIX)  # set
    with tla.vector():
        half = 8 * tla.arch.sub_block_idx()
        local = on_chip(tile(a, (0, 0), (8, 16)))
        for i in tla.range(count):
            tla.cross_core_wait_flag(full, PIPES.MTE2)
            tla.copy(local, tile(slots, (i % 2 * 16 + half, 0), (8, 16)))  # read
            if repaired and i + 2 < count:
                tla.cross_core_set_flag(free, PIPES.MTE2)
            order(PIPES.MTE2, PIPES.MTE3)
            tla.copy(tile(out, (i * 16 + half, 0), (8, 16)), local)
            order(PIPES.MTE3, PIPES.MTE2)


@pytest.mark.parametrize("count", [3, 15, 16])
def test_a_ring_between_cores_with_nothing_flowing_back(count):
    out, slots, a = ramp(16 * count, 16), ramp(32, 16), ramp(16, 16) % 5
    found = findings(ring, out, slots, a, False)
    race = the_finding(found, "race")
    assert lines(race) == marked(ring, "write", "read")
    assert race.buffer == "slots"
    assert "cross-core flag from MTE2 to FIX" in race.fix
    overflows = [lines(finding) for finding in found if finding.kind == "flag"]
    assert overflows == ([marked(ring, "set")] if count > 15 else [])
    assert findings(ring, out, slots, a, True) == []
    assert (out == np.tile(a @ a, (count, 1))).all()


@tla.kernel
def tiles(out, a, repaired: tla.Constexpr):
    drained = tla.flag("drained", PIPES.FIX, PIPES.CUBE)
    with tla.cube():
        total, left, right = product_in_l0c(a)
        for i in tla.range(2):
            if repaired and i > 0:
                tla.wait_flag(drained)
            tla.mmad(total, left, right, init_c=True)  # write
            order(PIPES.CUBE, PIPES.FIX)
            tla.copy(square(out, i), total)  # read
            tla.set_flag(drained)  # set
        tla.wait_flag(drained)


def test_l0c_is_reused_without_a_wait():
    found = findings(tiles, ramp(32, 16), ramp(16, 16), False)
    race = the_finding(found, "race")
    write, read, again = marked(tiles, "write", "read", "set")
    assert lines(race) == [write, read]
    assert [(at.pipe, at.iterations) for at in race.locations] == [("M", (1,)), ("FIX", (0,))]
    assert "from FIX to M" in race.fix
    assert f"set it after line {read}, and wait for it before line {write}" in race.fix
    assert [lines(finding) for finding in found if "set twice" in finding.message] == [[again] * 2]
    assert findings(tiles, ramp(32, 16), ramp(16, 16), True) == []


@tla.kernel
def skipped_set(x, n, repaired: tla.Constexpr):
    free = tla.flag("free", PIPES.VECTOR, PIPES.MTE2)
    with tla.vector():
        tla.set_flag(free)
        for i in tla.range(5):
            tla.wait_flag(free)  # wait
            if repaired or i < n:
                order(PIPES.MTE2, PIPES.VECTOR)
                tla.set_flag(free)  # set
        tla.wait_flag(free)


def test_a_set_inside_a_branch():
    (deadlock,) = findings(skipped_set, ramp(1, 8), 2, False)
    assert deadlock.kind == "deadlock"
    assert lines(deadlock) == marked(skipped_set, "wait", "set")
    assert [at.iterations for at in deadlock.locations] == [(3,), (1,)]
    assert "'free'" in deadlock.message
    assert "set 3 times, and waited for 4 times" in deadlock.message
    assert findings(skipped_set, ramp(1, 8), 2, True) == []


@tla.kernel
def no_first_token(y, x, repaired: tla.Constexpr):
    stored = tla.flag("stored", PIPES.MTE3, PIPES.MTE2)
    loaded = tla.flag("loaded", PIPES.MTE2, PIPES.VECTOR)
    computed = tla.flag("computed", PIPES.VECTOR, PIPES.MTE3)
    with tla.vector():
        local = on_chip(row(x, 0))
        if tla.const_expr(repaired):
            tla.set_flag(stored)
        for i in tla.range(x.shape[0]):
            tla.wait_flag(stored)  # first
            tla.copy(local, row(x, i))
            tla.set_flag(loaded)
            tla.wait_flag(loaded)  # third
            with tla.vec.func(mode="simd"):
                local.store(local.load() * 2)
            tla.set_flag(computed)
            tla.wait_flag(computed)  # second
            tla.copy(row(y, i), local)
            tla.set_flag(stored)
        if tla.const_expr(repaired):
            tla.wait_flag(stored)


@pytest.mark.parametrize("rows", [1, 100])
def test_a_loop_without_its_first_token(rows):
    y, x = ramp(rows, 64), ramp(rows, 64)
    (deadlock,) = findings(no_first_token, y, x, False)
    path = marked(no_first_token, "first", "second", "third")
    assert (deadlock.kind, lines(deadlock)) == ("deadlock", path)
    assert "MTE2 (line {}) -> MTE3 (line {}) -> V (line {}) -> MTE2".format(*path) in str(deadlock)
    assert "once before the loop" in deadlock.fix
    assert findings(no_first_token, y, x, True) == []
    assert (y == 2 * x).all()


@tla.kernel
def uneven_barrier(x, repaired: tla.Constexpr):
    everyone = tla.cross_flag("everyone", mode=0)
    with tla.vector():
        for _ in tla.range(20 if repaired or tla.arch.block_idx() < 3 else 2):
            tla.cross_core_set_flag(everyone, PIPES.MTE3)
            tla.cross_core_wait_flag(everyone, PIPES.MTE2)  # wait


def test_a_barrier_that_some_cores_reach_less_often():
    deadlock = the_finding(findings(uneven_barrier, ramp(1, 8), False, block_num=5), "deadlock")
    assert lines(deadlock)[:1] == marked(uneven_barrier, "wait")
    assert "times by AIV 0 to AIV 2, 2 times by AIV 3 to AIV 4" in deadlock.message
    assert findings(uneven_barrier, ramp(1, 8), True, block_num=5) == []


@tla.kernel
def fill_then_write(out, x, repaired: tla.Constexpr):
    everyone = tla.cross_flag("everyone", mode=0)
    with tla.vector():
        local = on_chip(row(x, 0))
        tla.copy(local, row(x, tla.arch.block_idx()))
        order(PIPES.MTE2, PIPES.MTE3)
        if tla.arch.block_idx() == 0:
            tla.copy(out, local)  # fill
        if tla.const_expr(repaired):
            tla.cross_core_set_flag(everyone, PIPES.MTE3)
            tla.cross_core_wait_flag(everyone, PIPES.MTE3)
        if tla.arch.block_idx() == tla.arch.block_num() - 1:
            tla.copy(out, local)  # write


@pytest.mark.parametrize("blocks", [2, 40])
def test_two_blocks_write_one_row(blocks):
    out, x = ramp(1, 64), ramp(blocks, 64)
    (race,) = findings(fill_then_write, out, x, False, block_num=blocks)
    assert (race.kind, race.severity, race.buffer) == ("race", "error", "out")
    assert (lines(race), race.bytes) == (marked(fill_then_write, "write", "fill"), range(256))
    assert "mode 0" in race.fix
    assert findings(fill_then_write, out, x, True, block_num=blocks) == []
    assert (out == x[-1]).all()


def test_a_block_races_with_an_earlier_one_of_its_own_core():
    (race,) = findings(fill_then_write, ramp(1, 64), ramp(65, 64), False, block_num=65)
    assert [(at.core, at.block) for at in race.locations] == [("AIV 0", 64), ("AIV 0", 0)]


@tla.kernel
def scalar_index(out, indices, repaired: tla.Constexpr):
    with tla.vector():
        local = on_chip(indices)
        tla.copy(local, indices)  # write
        if tla.const_expr(repaired):
            order(PIPES.MTE2, PIPES.SCALAR)
        out[0, 0] = local[0, 3]  # read


def test_the_scalar_unit_is_a_pipe_too():
    out, indices = ramp(1, 1, dtype=np.int32), ramp(1, 8, dtype=np.int32)
    race = the_finding(findings(scalar_index, out, indices, False), "race")
    assert (lines(race), race.bytes) == (marked(scalar_index, "read", "write"), range(12, 16))
    assert "tla.pipes.MTE2, tla.pipes.SCALAR" in race.fix
    assert findings(scalar_index, out, indices, True) == []
    assert out[0, 0] == 3


@tla.kernel
def store_then_load(y, repaired: tla.Constexpr):
    kinds = tla.params.MemType
    with tla.vector():
        first, second = on_chip(y), on_chip(y)
        with tla.vec.func(mode="simd"):
            first.store(tla.full(1.0, tla.Float32))  # write
            if tla.const_expr(repaired):
                tla.local_mem_bar(kinds.VEC_STORE, kinds.VEC_LOAD)
            second.store(first.load())  # read
        order(PIPES.VECTOR, PIPES.MTE3)
        tla.copy(y, second)


def test_a_load_follows_a_store_in_one_vector_function():
    race = the_finding(findings(store_then_load, ramp(1, 64), False), "race", "warning")
    assert lines(race) == marked(store_then_load, "read", "write")
    assert "local_mem_bar" in race.fix
    assert findings(store_then_load, ramp(1, 64), True) == []


@tla.kernel
def scalar_results(out):
    with tla.vector():
        out[tla.arch.block_idx(), 0] = tla.arch.block_idx()  # store


def test_scalar_stores_of_several_cores_share_a_line():
    (cache,) = findings(scalar_results, ramp(4, 8, dtype=np.int32), block_num=4)
    assert (cache.kind, cache.severity) == ("cache", "error")
    assert lines(cache) == marked(scalar_results, "store", "store")
    assert findings(scalar_results, ramp(4, 16, dtype=np.int32), block_num=4) == []


@tla.kernel
def last_chunk(y, x, repaired: tla.Constexpr):
    with tla.vector():
        for i in tla.range(2):
            source, target = tile(x, 64 * i, 64), tile(y, 64 * i, 64)
            if tla.const_expr(not repaired):
                whole = tla.make_layout(tla.make_shape(64), tla.make_stride(1))
                source = tla.make_tensor(x.ptr + 64 * i, whole)
            local = on_chip(source)
            tla.copy(local, source)  # read
            order(PIPES.MTE2, PIPES.VECTOR)
            with tla.vec.func(mode="simd"):
                local.store(local.load() * 2)
            order(PIPES.VECTOR, PIPES.MTE3)
            tla.copy(target, local)
            order(PIPES.MTE3, PIPES.MTE2)


def test_a_full_tile_for_a_partial_last_chunk():
    y, x = ramp(100), ramp(100)
    (fault,) = findings(last_chunk, y, x, False)
    assert (fault.kind, lines(fault)) == ("out_of_bounds", marked(last_chunk, "read"))
    assert (fault.buffer, fault.bytes) == ("x", range(256, 512))
    assert findings(last_chunk, y, x, True) == []
    assert (y == 2 * x).all()


@tla.kernel
def two_buffers(x, count: tla.Constexpr):
    first = tla.allocate(count, tla.Float32, tla.AddressSpace.ub, 32)  # first
    second = tla.allocate(count, tla.Float32, tla.AddressSpace.ub, 32)  # second
    with tla.vector():
        tla.copy(tla.make_tensor_like(first, x, tla.arch.RowMajor), x)
        tla.copy(tla.make_tensor_like(second, x, tla.arch.RowMajor), x)


def test_allocations_that_exceed_ub():
    with pytest.raises(tla.TlaKernelCompileError) as refusal:
        launch(two_buffers, ramp(1, 8), 40_000)
    for part in ("first", "second", "160000", *marked(two_buffers, "first", "second")):
        assert str(part) in str(refusal.value)
    assert findings(two_buffers, ramp(1, 8), 20_000) == []


@tla.kernel
def placed_at_run_time(x, offset, pitch):
    buffer = tla.allocate(256, tla.Float32, tla.AddressSpace.ub, 32)
    layout = tla.make_layout(tla.make_shape(2, 8), tla.make_stride(pitch, 1))
    with tla.vector():
        tla.copy(tla.make_tensor(buffer + offset, layout), x)  # copy


@pytest.mark.parametrize(("offset", "pitch"), [(4, 8), (8, 12)])
def test_an_address_or_pitch_that_is_no_multiple_of_32_bytes(offset, pitch):
    (fault,) = findings(placed_at_run_time, ramp(2, 8), offset, pitch)
    assert (fault.kind, lines(fault)) == ("misaligned", marked(placed_at_run_time, "copy"))
    assert findings(placed_at_run_time, ramp(2, 8), 8, 16) == []

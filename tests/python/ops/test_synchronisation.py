"""Kernels whose values depend on flags, mutexes, barriers and auto_sync, and SIMT functions."""

import numpy as np
import pytest

import tlasim.tla as tla

from .cube_support import multiply, product, to_l1
from .support import assert_same, on_chip, run, small, staged, the_910b_has_no, tile


def double(result, source):
    with tla.vec.func(mode="simd"):
        result.store(source.load() * 2)


def row_of(matrix, row):
    return tile(matrix, (row, 0), (1, 64))


def buffers(like, count):
    return [on_chip(row_of(like, 0), size=256) for _ in range(count)]


@tla.kernel
def with_flags(y, x):
    loaded = tla.flag("loaded", tla.pipes.MTE2, tla.pipes.VECTOR)
    doubled = tla.flag("doubled", tla.arch.VECTOR, tla.arch.MTE3)
    stored = tla.flag("stored", tla.pipes.MTE3, tla.arch.MTE2)
    (local,) = buffers(x, 1)
    with tla.vector():
        for row in tla.range(x.shape[0]):
            tla.copy(local, row_of(x, row))
            tla.set_flag(loaded)
            tla.wait_flag(loaded)
            double(local, local)
            tla.set_flag(doubled)
            tla.wait_flag(doubled)
            tla.copy(row_of(y, row), local)
            tla.set_flag(stored)
            tla.wait_flag(stored)


@tla.kernel
def with_mutexes(y, x):
    pairs = [(local, tla.mutex(f"buffer {i}")) for i, local in enumerate(buffers(x, 2))]
    with tla.vector():
        for row in tla.range(x.shape[0]):
            local, mutex = pairs[0] if row % 2 == 0 else pairs[1]
            mutex.lock(pipe=tla.pipes.MTE2)
            tla.copy(local, row_of(x, row))
            mutex.unlock(pipe=tla.pipes.MTE2)
            tla.mutex_lock(mutex, pipe=tla.pipes.VECTOR)
            double(local, local)
            tla.mutex_unlock(mutex, pipe=tla.pipes.VECTOR)
            with tla.mutex_guard(mutex):
                tla.copy(row_of(y, row), local)


@tla.kernel
def with_guards(y, x):
    source, result = buffers(x, 2)
    reading, writing = tla.mutex("source", id=7), tla.mutex("result")
    with tla.vector():
        for row in tla.range(x.shape[0]):
            with tla.mutex_guard(reading):
                tla.copy(source, row_of(x, row))
            with tla.mutex_guard(reading, writing):
                double(result, source)
            with tla.mutex_guard(writing):
                tla.copy(row_of(y, row), result)


@tla.kernel
def with_barriers(y, x):
    (local,) = buffers(x, 1)
    with tla.vector():
        for row in tla.range(x.shape[0]):
            tla.copy(local, row_of(x, row))
            tla.pipe_barrier(tla.pipes.ALL)
            double(local, local)
            tla.pipe_barrier(tla.pipes.ALL)
            tla.copy(row_of(y, row), local)
            tla.pipe_barrier(tla.pipes.ALL)


@tla.kernel(auto_sync="v0")
def with_chosen_pointers(y, x):
    ping, pong, result = buffers(x, 3)
    with tla.vector():
        for row in tla.range(x.shape[0]):
            pointer = ping.ptr if row % 2 == 0 else pong.ptr
            source = tla.make_tensor_like(pointer, row_of(x, row), tla.arch.RowMajor)
            tla.copy(source, row_of(x, row))
            double(result, source)
            tla.copy(row_of(y, row), result)


@tla.kernel(auto_sync="v0")
def with_carried_tiles(y, x):
    current, following, result = buffers(x, 3)
    with tla.vector():
        tla.copy(current, row_of(x, 0))
        for row in tla.range(x.shape[0]):
            if row + 1 < x.shape[0]:
                tla.copy(following, row_of(x, row + 1))
            double(result, current)
            tla.copy(row_of(y, row), result)
            current, following, result = following, result, current


@tla.kernel(auto_sync="v0")
def with_more_buffers_than_mutexes(y, x):
    ring = buffers(x, 40)
    with tla.vector():
        for row in tla.range_constexpr(x.shape[0]):
            tla.copy(ring[row], row_of(x, row))
            double(ring[row + 31], ring[row])
            tla.copy(row_of(y, row), ring[row + 31])


@tla.kernel(auto_sync="v0")
def with_overwrites_and_a_detour_through_gm(y, x):
    first, second = buffers(x, 2)
    with tla.vector():
        for row in tla.range(x.shape[0]):
            tla.copy(first, row_of(x, 0))
            tla.copy(first, row_of(x, row))
            tla.copy(row_of(y, row), first)
            tla.copy(second, row_of(y, row))
            kept = second[0, 5]
            double(second, second)
            second[0, 5] = kept + kept
            tla.copy(row_of(y, row), first)
            tla.copy(row_of(y, row), second)


@pytest.mark.parametrize(
    "kernel",
    [
        with_flags,
        with_mutexes,
        with_guards,
        with_barriers,
        with_chosen_pointers,
        with_carried_tiles,
        with_more_buffers_than_mutexes,
        with_overwrites_and_a_detour_through_gm,
    ],
)
def test_each_way_to_order_a_pipeline(kernel):
    x, y = small((2, 9, 64), np.float32, limit=99)
    run(kernel, y, x)
    assert_same(y, 2 * x)


def test_flags_order_the_pipes_of_the_cube():
    def then(earlier, later):
        flag = tla.flag(f"{earlier} to {later}", earlier, later)
        tla.set_flag(flag)
        tla.wait_flag(flag)

    @tla.kernel
    def kernel(c, a, b):
        def local(like, memory):
            pointer = tla.allocate(1024, like.element_type, memory, 1024)
            return tla.make_tensor_like(pointer, like)

        a1, b1 = local(a, tla.AddressSpace.l1), local(b, tla.arch.L1)
        a0, b0, total = local(a, tla.arch.L0A), local(b, tla.arch.L0B), local(c, tla.arch.L0C)
        with tla.cube():
            tla.copy(a1, a)
            tla.copy(b1, b)
            then(tla.pipes.MTE2, tla.pipes.MTE1)
            tla.copy(a0, a1)
            tla.copy(b0, b1)
            then(tla.arch.MTE1, tla.pipes.CUBE)
            tla.mmad(total, a0, b0, init_c=True)
            tla.mmad(total, a0, b0)
            then(tla.arch.CUBE, tla.pipes.FIX)
            tla.copy(c, total)

    a, b = small((2, 32, 32), np.float16)
    c = np.zeros((32, 32), np.float32)
    run(kernel, c, a, b)
    assert_same(c, 2 * product(a, b))


def test_flags_order_the_scalar_unit():
    @tla.kernel
    def kernel(y, x):
        loaded = tla.flag("loaded", tla.pipes.MTE2, tla.pipes.SCALAR)
        changed = tla.flag("changed", tla.arch.SCALAR, tla.pipes.MTE3)
        with tla.vector():
            local = staged(x)
            tla.set_flag(loaded)
            tla.wait_flag(loaded)
            local[0] = local[62] + local[63]
            tla.set_flag(changed)
            tla.wait_flag(changed)
            tla.copy(y, local)

    x, y = np.arange(64, dtype=np.int32), np.zeros(64, np.int32)
    run(kernel, y, x)
    assert_same(y, [125, *x[1:]])


@pytest.mark.parametrize("pipe", [tla.pipes.MTE4, tla.pipes.MTE5, tla.pipes.V2])
def test_a_pipe_that_this_chip_lacks_is_refused(pipe):
    @tla.kernel
    def kernel():
        with tla.vector():
            tla.pipe_barrier(pipe)

    with pytest.raises(tla.TlaCoreAPIError, match=f"no pipe {pipe}"):
        run(kernel)


@pytest.mark.parametrize("mode", [0, 1])
def test_vector_cores_exchange_rows_across_a_flag(mode):
    @tla.kernel(auto_sync="v0")
    def exchange(y, shared, x):
        written = tla.cross_flag("written", mode=mode)
        with tla.cube():
            tla.pipe_barrier(tla.pipes.ALL)
        with tla.vector():
            core = tla.arch.block_idx() * 2 + tla.arch.sub_block_idx()
            other = core ^ 1 if mode == 1 else (core + 3) % (tla.arch.block_num() * 2)
            local = staged(row_of(x, core))
            for _ in tla.range(core * 20 + 1):  # so that the cores arrive at different times
                tla.copy(row_of(shared, core), local)
            tla.cross_core_set_flag(written, tla.pipes.MTE3)
            tla.cross_core_wait_flag(written, tla.pipes.MTE2)
            tla.copy(row_of(y, core), staged(row_of(shared, other)))

    x, shared, y = small((3, 6, 64), np.float32, limit=99)
    run(exchange, y, shared, x, block_num=3)
    assert_same(y, x[np.arange(6) ^ 1 if mode == 1 else (np.arange(6) + 3) % 6])


def test_cube_cores_exchange_products_across_a_flag():
    @tla.kernel(auto_sync="v0")
    def exchange(y, shared, a, b):
        written = tla.cross_flag("written", mode=0)
        block = tla.arch.block_idx()
        with tla.cube():
            mine, theirs = (block * 16, 0), ((block + 1) % 3 * 16, 0)
            b0, a0, total = staged(to_l1(b), "l0b"), on_chip(b, "l0a"), on_chip(b, "l0c")
            for target, source, corner in [(shared, a, mine), (y, shared, theirs)]:
                tla.copy(a0, to_l1(tile(source, corner, (16, 16))))
                tla.mmad(total, a0, b0, init_c=True)
                tla.copy(tile(target, mine, (16, 16)), total)
                if target is shared:
                    tla.cross_core_set_flag(written, tla.pipes.FIX)
                    tla.cross_core_wait_flag(written, tla.pipes.MTE2)

    (a, shared, y), b = small((3, 48, 16), np.float32), small((16, 16), np.float32, 1)
    run(exchange, y, shared, a, b, block_num=3)
    assert_same(y, product(np.roll(product(a, b), -16, 0), b))


@pytest.mark.parametrize("mode", [2, 4])
@the_910b_has_no("cross-core flags of mode 4", lambda mode, **_: mode == 4)
def test_a_cube_core_and_its_vector_cores_take_turns(mode):
    def for_both(action, flag, pipe):
        for core in [None] if mode == 2 else [0, 1]:
            action(flag, pipe, core)

    @tla.kernel(auto_sync="v0")
    def turns(x, scratch, b):
        ready, doubled = (tla.cross_flag(name, mode=mode) for name in ("ready", "doubled"))
        with tla.cube():
            for _ in tla.range(3):
                tla.copy(scratch, multiply(to_l1(x), to_l1(b), scratch))
                for_both(tla.cross_core_set_flag, ready, tla.pipes.FIX)
                for_both(tla.cross_core_wait_flag, doubled, tla.pipes.MTE2)
        with tla.vector():
            for _ in tla.range(3):
                for_both(tla.cross_core_wait_flag, ready, tla.pipes.MTE2)
                local = staged(row_of(scratch, tla.arch.sub_block_idx()))
                double(local, local)
                tla.copy(row_of(x, tla.arch.sub_block_idx()), local)
                for_both(tla.cross_core_set_flag, doubled, tla.pipes.MTE3)

    x, b = small((2, 64), np.float32), small((64, 64), np.float32, 1, limit=1)
    want = 8 * product(x, np.linalg.matrix_power(b, 3))
    run(turns, x, np.zeros_like(x), b)
    assert_same(x, want)


@the_910b_has_no("SIMT")
def test_threads_scan_in_ub_between_barriers():
    @tla.kernel(auto_sync="v0")
    def scan(x):
        with tla.vector():
            local = staged(x)
            with tla.vec.func(mode="simt", thread_block_dim=100):
                i, reach = tla.arch.thread_idx()[0], tla.Int32(1)
                while reach < tla.arch.thread_block_dim()[0]:
                    before = local[i - reach] if i >= reach else 0
                    tla.arch.sync_threads()
                    local[i] = local[i] + before
                    tla.arch.sync_threads()
                    reach *= 2
            tla.copy(x, local)

    x = small(100, np.int32, limit=999)
    want = np.cumsum(x)
    run(scan, x)
    assert_same(x, want)


@the_910b_has_no("SIMT")
def test_threads_know_their_place_and_may_diverge():
    @tla.kernel
    def number(out):
        with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=(5, 3, 2)):
            x, y, z = tla.arch.thread_idx()
            total = tla.arch.block_idx() * 1000 + z * 100
            for _ in tla.range(x):
                total += y + 1
            out[tla.arch.block_idx(), z, y, x] = total

    out = np.zeros((2, 2, 3, 5), np.int32)
    run(number, out, block_num=2)
    assert_same(
        out, np.fromfunction(lambda b, z, y, x: b * 1000 + z * 100 + x * (y + 1), out.shape)
    )

"""Kernels that rely on where the 950 puts bytes. The 910B must follow it, or say that it cannot."""

import numpy as np
import pytest
from kernel_helpers import launch, marked_line
from ops.cube_support import accumulator, multiply, product, to_l1
from ops.support import (
    ASCEND_910B,
    ASCEND_950,
    Stored,
    assert_same,
    on_chip,
    run,
    small,
    staged,
    tile,
)

import tlasim
import tlasim.tla as tla

ROWS, COLUMNS = tla.arch.RowMajor, tla.arch.ColumnMajor
OPERANDS = [(dtype, tag) for dtype in (np.int8, np.float16, np.float32) for tag in (ROWS, COLUMNS)]
TO_FIRST = tla.params.CopyL0C2DstParams(l0c2ub_mode=tla.params.L0C2UBMode.NO_SPLIT_VEC_0)

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")


def zeros_for(a, b):
    return np.zeros((len(a), b.shape[1]), np.int32 if a.dtype == np.int8 else np.float32)


def on_both(attempt):
    for chip in (ASCEND_950, ASCEND_910B):
        with tlasim.options(chip=chip):
            attempt()


def only_the_910b_finds(kind, message, kernel, marks, attempt):
    """The 950 must pass `attempt`. The 910B must fail it with a finding on the marked lines."""
    attempt()
    with tlasim.options(chip=ASCEND_910B), pytest.raises(tla.TlaExecutionError) as failure:
        attempt()
    (finding,) = [f for f in failure.value.findings if message in f.message]
    assert (finding.kind, finding.severity) == (kind, "error")
    assert [at.line for at in finding.locations] == [marked_line(kernel.fn, m)[0] for m in marks]


@tla.kernel(auto_sync="v0")
def shorter_product(c, a, b, k):
    with tla.cube():
        a0 = staged(to_l1(a), "l0a", size=32768)
        b0, total = staged(to_l1(tile(b, (0, 0), (k, b.shape[1]))), "l0b"), accumulator(c, a)
        shorter = tla.make_tensor_like(a0.ptr, tile(a, (0, 0), (a.origin_shape[0], k)))
        tla.mmad(total, shorter, b0, init_c=True, unit_flag=3)
        tla.copy(c, total, tla.params.CopyL0C2DstParams(unit_flag=3))


@pytest.mark.parametrize(("dtype", "tag"), OPERANDS)
@pytest.mark.parametrize(("m", "k", "n"), [(48, 41, 64), (21, 64, 19), (1, 70, 33), (60, 5, 7)])
def test_an_mmad_may_take_less_of_k_than_was_copied(m, k, n, dtype, tag):
    a, b = small((m, 80), dtype), small((80, n), dtype, 1)
    operand = Stored(a, tag)
    operand.tensor.mark_layout_dynamic()

    def attempt():
        c = zeros_for(a, b)
        run(shorter_product, c, operand, b, k)
        assert_same(c, product(a[:, :k], b[:k]))

    on_both(attempt)


@tla.kernel(auto_sync="v0")
def in_parts(c, a, b, copied: tla.Constexpr[int], multiplied: tla.Constexpr[int]):
    (m, depth), n = a.origin_shape, b.origin_shape[1]
    with tla.cube():
        a1, b1 = to_l1(a), to_l1(b)
        a0, b0, total = on_chip(a, "l0a", size=32768), staged(b1, "l0b"), accumulator(c, a)
        for k in tla.range(0, depth, copied):
            tla.copy(tile(a0, (0, k), (m, copied)), tile(a1, (0, k), (m, copied)))
        for k in tla.range(0, depth, multiplied):
            left, right = tile(a0, (0, k), (m, multiplied)), tile(b0, (k, 0), (multiplied, n))
            tla.mmad(total, left, right, init_c=k == 0)  # here
        tla.copy(c, total)


@pytest.mark.parametrize(("dtype", "tag"), OPERANDS)
@pytest.mark.parametrize(("copied", "multiplied"), [(128, 32), (32, 128), (64, 32)])
def test_a_tile_of_l0a_is_copied_and_multiplied_in_parts(copied, multiplied, dtype, tag):
    # Sums that round show the order of the additions.
    a, b = (small(shape, np.float32, limit=99) for shape in [(45, 100), (100, 30)])
    a, b = (x.astype(dtype) if dtype is np.int8 else (x / 7).astype(dtype) for x in (a, b))
    results = []

    def attempt():
        results.append(zeros_for(a, b))
        run(in_parts, results[-1], Stored(a, tag), b, copied, multiplied)
        np.testing.assert_allclose(results[-1], product(a, b), rtol=0, atol=0.01)

    on_both(attempt)
    assert_same(*results)


def test_a_part_inside_a_pair_of_transposed_f32_columns_is_refused():
    a, b = small((32, 24), np.float32), small((24, 16), np.float32, 1)
    c = zeros_for(a, b)
    run(in_parts, c, Stored(a, COLUMNS), b, 32, 8)
    assert_same(c, product(a, b))
    with (
        tlasim.options(chip=ASCEND_910B),
        pytest.raises(tla.TlaKernelCompileError, match="part of a transposed f32") as refusal,
    ):
        run(in_parts, c, Stored(a, COLUMNS), b, 32, 8)
    assert marked_line(in_parts.fn)[1] in str(refusal.value)


@tla.kernel(auto_sync="v0")
def loads_ahead(c, a, b):
    """The next tile of A goes to the other half of one allocation before this one is multiplied."""
    (m, depth), n = a.origin_shape, b.origin_shape[1]
    with tla.cube():
        a1, b1, total = to_l1(a), to_l1(b), accumulator(c, a)
        halves = on_chip(a, "l0a").ptr

        def left(k):
            return tla.make_tensor_like(halves + k // 32 % 2 * 2048, tile(a1, (0, k), (m, 32)))

        tla.copy(left(0), tile(a1, (0, 0), (m, 32)))
        for k in tla.range(0, depth, 32):
            if k + 32 < depth:
                tla.copy(left(k + 32), tile(a1, (0, k + 32), (m, 32)))
            tla.mmad(total, left(k), staged(tile(b1, (k, 0), (32, n)), "l0b"), init_c=k == 0)
        tla.copy(c, total)


@pytest.mark.parametrize(("dtype", "tag"), OPERANDS)
def test_the_next_tile_may_be_loaded_ahead(dtype, tag):
    a, b = small((40, 105), dtype), small((105, 50), dtype, 1)

    def attempt():
        c = zeros_for(a, b)
        run(loads_ahead, c, Stored(a, tag), b)
        assert_same(c, product(a, b))

    on_both(attempt)


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
@pytest.mark.parametrize("init", [False, True])
def test_a_product_of_one_row_leaves_the_other_rows_alone(init, dtype):
    @tla.kernel(auto_sync="v0")
    def patch_first_row(c, a, row, b, m):
        with tla.cube():
            b1 = to_l1(b)
            total = multiply(to_l1(a), b1, c)
            a0 = staged(to_l1(row), "l0a", size=8192)
            first = tile(a0, (0, 0), (m, a.shape[1]))
            tla.mmad(tile(total, (0, 0), (m, b.shape[1])), first, staged(b1, "l0b"), init_c=init)
            tla.copy(c, total)

    (a, row), b = small((2, 9, 70), dtype), small((70, 40), dtype, 1)
    want = product(a, b)
    want[0] = product(row[:1], b) + (0 if init else want[0])

    def attempt():
        c = zeros_for(a, b)
        run(patch_first_row, c, a, row, b, 1)
        assert_same(c, want)

    on_both(attempt)


@tla.kernel(auto_sync="v0")
def right_in_parts(c, a, b, parts: tla.Constexpr):
    with tla.cube():
        b1, b0, total = to_l1(b), on_chip(b, "l0b"), accumulator(c, a)
        for corner, extent in parts:
            tla.copy(tile(b0, corner, extent), tile(b1, corner, extent))  # copy
        tla.mmad(total, staged(to_l1(a), "l0a"), b0, init_c=True)  # mmad
        tla.copy(c, total)


ROWS_DOWNWARDS = ((0, 0), (32, 48)), ((32, 0), (32, 48))
ROWS_UPWARDS = ROWS_DOWNWARDS[::-1]
BY_COLUMNS = ((0, 0), (64, 32)), ((0, 32), (64, 32))


@pytest.mark.parametrize(("dtype", "tag"), OPERANDS)
@pytest.mark.parametrize("parts", [ROWS_DOWNWARDS, ROWS_UPWARDS, BY_COLUMNS])
def test_a_tile_of_l0b_is_copied_in_parts(parts, dtype, tag):
    a, b = small((20, 64), dtype), small((64, 64 if parts is BY_COLUMNS else 48), dtype, 1)

    def attempt():
        c = zeros_for(a, b)
        run(right_in_parts, c, a, Stored(b, tag), parts)
        assert_same(c, product(a, b))

    message = {
        (np.int8, ROWS, ROWS_UPWARDS): "padding of another copy",
        (np.float32, ROWS, BY_COLUMNS): "a tile of another width",
    }.get((dtype, tag, parts))
    if message:
        only_the_910b_finds("operand", message, right_in_parts, ["# mmad", "# copy"], attempt)
    else:
        on_both(attempt)


@tla.kernel(auto_sync="v0")
def into_fractals(c, a, b):
    with tla.cube():
        whole = c
        if c.layout_tag is ROWS:
            layout = tla.make_layout_with_tag((20, 64), tla.Float32, tla.arch.zN)
            whole = tla.make_tensor(c.ptr, layout)
        part = tile(whole, (0, 16), (20, b.shape[1]))
        tla.copy(part, multiply(to_l1(a), to_l1(b), part))  # drain


@pytest.mark.parametrize("columns", [45, 46])
def test_f32_fractals_may_end_in_an_odd_block_only_at_the_edge(columns):
    def attempt():
        a, b = small((20, 16), np.float16), small((16, 29), np.float16, 1)
        want = np.full((20, columns), 5, np.float32)
        c = Stored(want, tla.arch.zN)
        run(into_fractals, c, a, b)
        want[:, 16:45] = product(a, b)
        assert_same(c.read(), want)

    if columns == 45:
        on_both(attempt)
    else:
        message = "29 columns also overwrites the next 3"
        only_the_910b_finds("out_of_bounds", message, into_fractals, ["# drain"], attempt)


def test_such_an_end_in_a_workspace_is_a_warning():
    a, b = small((20, 16), np.float16), small((16, 29), np.float16, 1)
    with tlasim.options(chip=ASCEND_910B):
        (finding,) = launch(into_fractals, np.zeros(32 * 64, np.float32), a, b).findings
    assert (finding.kind, finding.severity) == ("out_of_bounds", "warning")
    assert "may not be padding" in finding.message


@pytest.mark.parametrize(
    ("source", "target"), [(np.float16, np.float32), (np.float16, np.float16), (np.int8, np.int32)]
)
@pytest.mark.parametrize("tag", [ROWS, tla.arch.zN])
@pytest.mark.parametrize("n", [3, 32, 37])
def test_a_copy_from_l0c_to_ub_writes_nothing_past_its_rows(n, tag, source, target):
    @tla.kernel(auto_sync="v0")
    def into_corner(c, a, b, width):
        filled, sent = tla.cross_flag("filled", mode=2), tla.cross_flag("sent", mode=2)
        local = on_chip(c, tag=tag)
        for _ in tla.range(5):
            with tla.vector():
                if tla.arch.sub_block_idx() == 0:
                    tla.copy(local, c)
                tla.cross_core_set_flag(filled, tla.pipes.MTE2)
            with tla.cube():
                corner = tile(local, (0, 0), (20, width))
                total = multiply(to_l1(a), to_l1(tile(b, (0, 0), (16, width))), corner)
                tla.cross_core_wait_flag(filled, tla.pipes.FIX)
                tla.copy(corner, total, TO_FIRST)
                tla.cross_core_set_flag(sent, tla.pipes.FIX)
            with tla.vector():
                tla.cross_core_wait_flag(sent, tla.pipes.MTE3)
                if tla.arch.sub_block_idx() == 0:
                    tla.copy(c, local)

    a, b = small((20, 16), source), small((16, 48), source, 1)
    before = small((32, 48), target, 2, limit=99)
    want = before.copy()
    want[:20, :n] = product(a, b[:, :n])

    def attempt():
        c = Stored(before, tag)
        run(into_corner, c, a, b, n)
        assert_same(c.read(), want)

    on_both(attempt)


@pytest.mark.parametrize("rounds", [2, 700])
def test_a_destination_written_twice_before_its_flag_is_found(rounds):
    @tla.kernel(auto_sync="v0")
    def running_sum(c, a, b, count):
        sent, local = tla.cross_flag("sent", mode=2), on_chip(c, size=1024)
        with tla.cube():
            a0, b0, total = staged(to_l1(a), "l0a"), staged(to_l1(b), "l0b"), accumulator(c, a)
            for i in tla.range(count):
                tla.mmad(total, a0, b0, init_c=i == 0)
                tla.copy(local, total, TO_FIRST)  # copy
            tla.cross_core_set_flag(sent, tla.pipes.FIX)
        with tla.vector():
            tla.cross_core_wait_flag(sent, tla.pipes.MTE3)
            if tla.arch.sub_block_idx() == 0:
                tla.copy(c, local)

    a, b = small((2, 16, 16), np.float16)

    def attempt():
        c = zeros_for(a, b)
        run(running_sum, c, a, b, rounds)
        assert_same(c, rounds * product(a, b))

    only_the_910b_finds("race", "written again before", running_sum, ["# copy"] * 2, attempt)


def test_data_that_is_announced_by_a_flag_for_free_buffers_is_found():
    @tla.kernel
    def detour(c, a, b):
        early, late = tla.cross_flag("early", mode=2), tla.cross_flag("late", mode=2)
        passed_on, local = tla.flag("passed_on", tla.pipes.FIX, tla.pipes.MTE1), on_chip(c)
        with tla.cube():
            a1, b1 = to_l1(a), to_l1(b)
            tla.pipe_barrier(tla.pipes.ALL)
            a0, b0, total = staged(a1, "l0a"), staged(b1, "l0b"), accumulator(c, a)
            tla.pipe_barrier(tla.pipes.ALL)
            tla.mmad(total, a0, b0, init_c=True)
            tla.pipe_barrier(tla.pipes.ALL)
            tla.copy(local, total, TO_FIRST)  # send
            tla.set_flag(passed_on)
            tla.wait_flag(passed_on)
            tla.cross_core_set_flag(early, tla.pipes.MTE1)
            tla.cross_core_set_flag(late, tla.pipes.FIX)
        with tla.vector():
            tla.cross_core_wait_flag(early, tla.pipes.MTE3)
            if tla.arch.sub_block_idx() == 0:
                tla.copy(c, local)  # use
            tla.pipe_barrier(tla.pipes.ALL)
            tla.cross_core_wait_flag(late, tla.pipes.MTE3)

    a, b = small((2, 16, 16), np.float16)

    def attempt():
        c = zeros_for(a, b)
        run(detour, c, a, b)
        assert_same(c, product(a, b))

    only_the_910b_finds("race", "used before", detour, ["# use", "# send"], attempt)


@tla.kernel
def through_raw_address(x, address):
    with tla.vector():
        data = staged(x)
        raw = tla.make_tensor_like(tla.make_ptr(tla.Float32, address, tla.arch.UB), data, ROWS)
        tla.pipe_barrier(tla.pipes.ALL)
        with tla.vec.func(mode="simd"):  # function
            raw.store(data.load() + 1.0)
            tla.local_mem_bar(tla.params.MemType.VEC_STORE, tla.params.MemType.VEC_LOAD)
            data.store(data.load() * 3.0 + 1.0)
        tla.pipe_barrier(tla.pipes.ALL)
        x[0] = raw[0]  # read


@pytest.mark.parametrize("address", [64 * 1024, 192 * 1024 - 256])
def test_a_raw_address_must_stay_below_the_temporaries(address):
    def attempt():
        x = np.full(64, 5, np.float32)
        launch(through_raw_address, x, address)
        assert x[0] == 6

    if address == 64 * 1024:
        on_both(attempt)
    else:
        marks = ["# read", "# function"]
        only_the_910b_finds("out_of_bounds", "reads bytes", through_raw_address, marks, attempt)

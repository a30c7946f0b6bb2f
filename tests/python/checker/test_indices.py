"""The warnings about indices that wrap Int32, and about tiles outside their tensor."""

from pathlib import Path

import numpy as np
import pytest
import tla_sim_support
from kernel_helpers import launch, marked_line, tensor
from ops.cube_support import multiply, to_l1
from ops.support import on_chip, staged, tile

import tlasim
import tlasim.tla as tla
from tlasim import _native

BIG = 65536

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")


@pytest.fixture(params=["Ascend950PR_9589", "Ascend910B2"])
def each_chip(request):
    with tlasim.options(chip=request.param):
        yield


def only(result, kind, kernel, *marks):
    """The one finding, which is a warning of this kind on the marked lines."""
    (found,) = result.findings
    assert (found.kind, found.severity) == (kind, "warning")
    assert [place.line for place in found.locations] == [marked_line(kernel, m)[0] for m in marks]
    return found


def view(source, shape, coord):
    return tla.tile_view(source, tla.make_shape(*shape), tla.make_coord(*coord))


def arrays(*shape):
    return np.zeros(shape, np.float32), np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@tla.kernel(auto_sync="v0")
def strided(out, x, pitch):
    with tla.vector():
        for i in tla.range(3):
            start = i * pitch * BIG  # wraps
            source = tile(x, start + 64, 64)
            buffer = on_chip(source)
            tla.copy(buffer, source)  # uses
            tla.copy(tile(out, i * 64, 64), buffer)


@pytest.mark.parametrize("timing_only", [False, True])
def test_a_wrap_names_both_lines_and_its_operands(each_chip, timing_only):
    with tlasim.options(timing_only=timing_only):
        result = launch(strided, *arrays(192), BIG)
        with tlasim.options(check=False):
            unchecked = launch(strided, *arrays(192), BIG)
    found = only(result, "index_wrap", strided, "# wraps", "# uses")
    assert found.message.startswith("65536 * 65536 wraps Int32 to 0")
    assert (found.count, found.locations[1].iterations) == (2, (1,))
    assert (unchecked.findings, unchecked.cycles) == ([], result.cycles)
    assert launch(strided, *arrays(192), 0).findings == []


def test_a_wrap_explains_the_access_that_leaves_its_tensor():
    with pytest.raises(tla.TlaExecutionError) as failure:
        launch(strided, *arrays(192), BIG - 1)
    assert [found.kind for found in failure.value.findings] == ["out_of_bounds", "index_wrap"]


FORMS = {
    "2147483647 + 2147483647 wraps Int32 to -2": lambda n: (n + n) + 2,
    "-2147483647 - 2147483647 wraps Int32 to 2": lambda n: (-n - n) - 2,
    "2147483647 << 1 wraps Int32 to -2": lambda n: (n << 1) + 2,
    "converting 4294967296 wraps Int32 to 0": lambda n: (
        n.to(tla.Int64) * tla.Int64(2) + tla.Int64(2)
    ).to(tla.Int32),
}


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("text", FORMS)
def test_each_form_at_run_time_and_among_constants(text, folded):
    @tla.kernel
    def pick(out, given):
        with tla.vector():
            index = FORMS[text](tla.Int32(2**31 - 2) + 1 if folded else given)
            for _ in tla.range(2):
                index = index + 1
            out[index] = 1.0  # uses

    out = np.zeros(4, np.float32)
    (found,) = launch(pick, out, 2**31 - 1).findings
    assert found.message.startswith(text) and out.tolist() == [0, 0, 1, 0]
    assert found.locations[1].line == marked_line(pick, "# uses")[0]


def test_a_folded_wrap_costs_no_cycle_and_stays_in_the_binary(each_chip):
    @tla.kernel(auto_sync="v0")
    def shifted(out, x, factor: tla.Constexpr, runs):
        with tla.vector():
            start = tla.Int32(BIG) * factor  # wraps
            if runs > 0:
                tla.copy(tile(out, start, 64), staged(x))  # uses

    result = launch(shifted, *arrays(64), BIG, 1)
    only(result, "index_wrap", shifted, "# wraps", "# uses")
    assert result.cycles == launch(shifted, *arrays(64), 0, 1).cycles
    assert launch(shifted, *arrays(64), BIG, 0).findings == []
    result.artifact.save("kernel.bin")
    done = tla_sim_support.run("kernel.bin", "--strict")
    assert done.returncode == 1 and "65536 * 65536 wraps Int32 to 0" in done.stderr
    kernel = _native.Kernel.from_bytes(Path("kernel.bin").read_bytes())
    assert _native.Kernel.assemble(kernel.disassemble()).disassemble() == kernel.disassemble()


@pytest.mark.parametrize("turns", [0, 2])
def test_what_is_folded_inside_a_loop_and_a_branch_counts_if_it_runs(each_chip, turns):
    @tla.kernel(auto_sync="v0")
    def nested(out, x, turns):
        with tla.vector():
            for turn in tla.range(turns):
                out[tla.Int32(BIG) * BIG] = 1.0  # wraps
                if turn > 0:
                    staged(tile(x, 64, 64))

    found = launch(nested, *arrays(64), turns).findings
    assert [each.kind for each in found] == ["index_wrap", "empty_copy"][:turns]


@pytest.mark.parametrize("folded", [False, True])
def test_an_extent_is_no_address(folded):
    @tla.kernel(auto_sync="v0")
    def sized(out, x, given):
        with tla.vector():
            tla.copy(out, staged(tile(x, 0, (tla.Int32(BIG) if folded else given) * BIG + 64)))

    assert launch(sized, *arrays(64), BIG).findings == []


def test_a_wrap_that_reaches_no_address_is_silent(each_chip):
    @tla.kernel
    def hashes(out, seed):
        with tla.vector():
            state = seed + tla.Int32(BIG + 1) * BIG
            for i in tla.range(4):
                state = state * 1664525 + 1013904223
                far = i * BIG * BIG
                out[tla.where(i < 9, i, far) + tla.where(state == 12345, 1, 0)] = state

    out, state = np.zeros(4, np.int32), 7 + BIG
    assert launch(hashes, out, 7).findings == []
    for got in out.view(np.uint32):
        state = (state * 1664525 + 1013904223) % 2**32
        assert got == state


def test_the_arithmetic_of_layouts_has_64_bits():
    @tla.kernel
    def far_and_back(out, pitch):
        with tla.vector():
            back = out.ptr + pitch.to(tla.Int64) * tla.Int64(-BIG)
            layout = tla.make_layout(tla.make_shape(BIG + 1, 4), tla.make_stride(pitch, 1))
            tla.make_tensor(back, layout)[BIG, 2] = 1.0

    out = np.zeros(4, np.float32)
    assert launch(far_and_back, out, BIG).findings == [] and out[2] == 1


@pytest.mark.parametrize("inside", [False, True])
def test_in_a_vector_function(each_chip, inside):
    @tla.kernel(auto_sync="v0")
    def double(out, x, pitch):
        with tla.vector():
            buffer = staged(x)
            for turn in tla.range(2):
                outer = turn * pitch * BIG  # outer
                with tla.vec.func(mode="simd"):
                    for row in tla.range(2):
                        inner = row * pitch * BIG  # inner
                        part = tile(buffer, (inner if inside else outer) + row * 64, 64)
                        part.store(part.load() * 2.0)  # uses
            tla.copy(out, buffer)

    out, x = arrays(128)
    result = launch(double, out, x, BIG)
    only(result, "index_wrap", double, "# inner" if inside else "# outer", "# uses")
    assert np.array_equal(out, 4 * x)


def test_in_the_indices_of_a_gather():
    @tla.kernel(auto_sync="v0")
    def spread(out, x, pitch, count):
        with tla.vector():
            source, result = staged(x), on_chip(out)
            with tla.vec.func(mode="simd"):
                indices = tla.arange(0, dtype=tla.Int32) * pitch * BIG  # wraps
                mask = tla.update_mask(count, tla.Float32)[0]
                result.store(tla.gather(source, indices + 1, mask=mask))  # uses
            tla.copy(out, result)

    found = only(launch(spread, *arrays(64), BIG, 2), "index_wrap", spread, "# wraps", "# uses")
    assert found.message.startswith("65536 * 65536 wraps")
    assert launch(spread, *arrays(64), BIG, 1).findings == []


def test_in_a_simt_thread():
    @tla.kernel
    def threads(out, x, pitch):
        with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=(32, 1, 1)):
            thread = tla.arch.thread_idx()[0]
            start = thread // 20 * pitch * BIG  # wraps
            out[thread] = x[start + thread]  # uses

    found = only(launch(threads, *arrays(32), BIG), "index_wrap", threads, "# wraps", "# uses")
    assert found.count == 12 and "in thread 20" in found.locations[1].note


@tla.kernel(auto_sync="v0")
def by_tiles(out, x, down, across):
    with tla.vector():
        for i in tla.range(down):
            for j in tla.range(across):
                source = view(x, (8, 16), (i, j))
                buffer = on_chip(source)
                tla.copy(buffer, source)  # copies
                tla.copy(view(out, (8, 16), (i, j)), buffer)  # tlasim: ignore[empty_copy]


@pytest.mark.parametrize(
    ("shape", "counts", "where"),
    [
        ((16, 32), (3, 2), "16 of an axis of 16"),
        ((13, 32), (3, 2), "16 of an axis of 13"),
        ((16, 32), (2, 3), "32 of an axis of 32"),
    ],
)
def test_a_tile_past_either_edge(each_chip, shape, counts, where):
    out, x = arrays(*shape)
    assert launch(by_tiles, out, x, 2, 2).findings == []
    (found,) = launch(by_tiles, out, x, *counts).findings
    assert (found.kind, found.buffer, found.count) == ("empty_copy", "x", 2)
    assert found.message.startswith("a copy from 'x' moves nothing")
    assert found.message.endswith(f"starts at index {where}")
    assert found.locations[0].line == marked_line(by_tiles, "# copies")[0]
    assert "tla.tile_view" in found.locations[1].text
    with tlasim.options(strict=True), pytest.raises(tla.TlaExecutionError, match="empty_copy"):
        launch(by_tiles, out, x, *counts)


@pytest.mark.parametrize("folded", [False, True])
def test_a_tile_of_the_cube_with_run_time_and_constant_coordinates(each_chip, folded):
    @tla.kernel(auto_sync="v0")
    def misplaced(c, a, given):
        with tla.cube():
            total = multiply(to_l1(a), to_l1(a), c)
            coord = tla.make_coord(0, 16 if folded else given)
            target = tla.tile_view(c, tla.make_shape(16, 16), coord)  # cuts
            tla.copy(target, total)  # copies

    result = launch(misplaced, *arrays(16, 16), 16)
    found = only(result, "empty_copy", misplaced, "# copies", "# cuts")
    assert "to 'c'" in found.message and found.message.endswith("index 256 of an axis of 16")


def test_a_tile_with_a_constant_start_and_a_run_time_extent(each_chip):
    @tla.kernel(auto_sync="v0")
    def rest(out, x, count):
        with tla.vector():
            tla.copy(tile(out, 64, count), staged(x))

    (found,) = launch(rest, *arrays(64), 8).findings
    assert found.kind == "empty_copy" and found.message.endswith("index 64 of an axis of 64")


def test_tiles_that_may_well_be_empty_are_silent(each_chip):
    @tla.kernel(auto_sync="v0")
    def tails(out, x, nothing):
        def move(part):
            tla.copy(part(out), staged(part(x)))

        with tla.cube():
            tla.pipe_barrier(tla.pipes.ALL)
        with tla.vector():
            core = tla.arch.sub_block_idx()
            move(lambda t: view(t, ((t.origin_shape[0] + 1) // 2, 8), (core, 0)))
            move(lambda t: view(t, (64, 8), (core, 1)))
            if core == 0:
                for i in tla.range(4):
                    move(lambda t, i=i: view(view(t, (64, 8), (0, 2)), (16, 8), (i, 0)))
                move(lambda t: tile(t, (t.origin_shape[0], 0), (nothing, 8)))

    out, x = arrays(1, 24)
    dynamic = [tensor(array).mark_layout_dynamic() for array in (out, x)]
    assert launch(tails, *dynamic, 0).findings == []
    assert np.array_equal(out, x)


@pytest.mark.parametrize("unrolled", [False, True])
@pytest.mark.parametrize("dynamic", [False, True])
def test_the_parts_of_a_tail_are_silent_whenever_it_is_cut(each_chip, dynamic, unrolled):
    @tla.kernel(auto_sync="v0")
    def quarters(out, x):
        def move(i):
            target = view(view(out, (128,), (0,)), (32,), (i,))
            tla.copy(target, staged(view(view(x, (128,), (0,)), (32,), (i,))))

        with tla.vector():
            if tla.const_expr(unrolled):
                for i in tla.range_constexpr(4):
                    move(i)
            else:
                for i in tla.range(4):
                    move(i)

    out, x = arrays(72)
    given = [tensor(a).mark_layout_dynamic() if dynamic else a for a in (out, x)]
    result = launch(quarters, *given)
    assert result.findings == [] and np.array_equal(out, x)
    kernel = result.artifact._kernel
    assert _native.Kernel.assemble(kernel.disassemble()).disassemble() == kernel.disassemble()


def test_a_comment_on_either_line_silences_a_wrap():
    @tla.kernel
    def meant(out, n):
        with tla.vector():
            slot = n * 1664525 & 3  # tlasim: ignore[index_wrap]
            out[slot] = 1.0
            out[n * 1664527 & 3] = 1.0  # tlasim: ignore[index_wrap]

    assert launch(meant, np.zeros(4, np.float32), BIG + 1).findings == []

"""tla.Kernel and what goes with it."""

import math

import h5py
import numpy as np
import pytest
import tla_sim_support
from kernel_helpers import marked_line, tensor

import tlasim.tla as tla
from tlasim import _native

pytestmark = pytest.mark.filterwarnings("error")


def dynamic(array):
    return tensor(array).mark_layout_dynamic()


@tla.kernel
def double(x: tla.Tensor, y: tla.Tensor):
    n = x.shape[0]
    with tla.Kernel(tla.ceildiv(n, 128), threads=128) as bx:
        for i in tla.Parallel(128):
            if bx * 128 + i < n:
                y[bx * 128 + i] = x[bx * 128 + i] * 2


def test_one_compilation_takes_its_block_count_from_each_shape():
    sample = dynamic(np.zeros(1, np.int32))
    compiled = tla.compile(double, sample, sample)
    for n in (1, 128, 129, 10_000):
        x, y = np.arange(n, dtype=np.int32), np.zeros(n, np.int32)
        assert compiled(dynamic(x), dynamic(y)).findings == []
        np.testing.assert_array_equal(y, 2 * x)


@tla.jit
def number_threads(out, bx, by):
    tx, ty = tla.get_thread_bindings()
    out[by * 2 + ty, bx * 64 + tx] = (by * 2 + ty) * 1000 + bx * 64 + tla.get_thread_binding()


@pytest.mark.parametrize("regions", ["none", "vector", "both", "both, after a binding"])
def test_a_grid_and_threads_of_two_axes(regions):
    @tla.kernel
    def kernel(out, grid_x, grid_y):
        with tla.Kernel(grid_x, grid_y, threads=(64, 2)) as (bx, by):
            if regions == "none":
                number_threads(out, bx, by)
            elif regions == "vector":
                with tla.vector():
                    number_threads(out, bx, by)
            else:
                if regions != "both":
                    tla.get_thread_binding(1)
                with tla.vector(), tla.vec.func(mode="simt"):
                    number_threads(out, bx, by)

    out = np.zeros((10, 192), np.int32)
    assert kernel(tensor(out), 3, 5)().findings == []
    np.testing.assert_array_equal(out, np.add.outer(1000 * np.arange(10), np.arange(192)))


def test_parallel_spreads_the_last_index_over_neighbouring_threads():
    @tla.kernel
    def kernel(out, rows):
        with tla.Kernel(1):
            for i, j in tla.Parallel(rows, 50):
                out[i, j] = tla.get_thread_binding() + 1000 * tla.arch.thread_block_dim()[0]

    out = np.zeros((7, 50), np.int32)
    kernel(tensor(out), 7)()
    np.testing.assert_array_equal(out.ravel(), 128_000 + np.arange(350) % 128)
    kernel(tensor(out), -7)()


@pytest.mark.parametrize("extents", [(65536, 65536, 1), (2**30, 2**30, 16)])
def test_more_rounds_than_an_index_holds_are_a_fault(extents):
    @tla.kernel
    def kernel(out, a, b, c):
        with tla.Kernel(1):
            for i, j, k in tla.Parallel(a, b, c):  # here
                out[i + j + k] = 1

    with pytest.raises(tla.TlaExecutionError, match="Int32") as caught:
        kernel(tensor(np.zeros(4, np.int32)), *extents)()
    assert caught.value.findings[0].locations[0].line == marked_line(kernel.fn)[0]


def test_parallel_loops_pass_data_through_ub():
    @tla.kernel
    def reverse(x, y):
        with tla.Kernel(1, threads=(4, 3, 2)):
            pointer = tla.allocate(100, tla.Int32, tla.AddressSpace.ub, 32)
            shared = tla.make_tensor_like(pointer, x, tla.arch.RowMajor)
            for i in tla.Parallel(100):
                shared[i] = x[i]
            for j in tla.Parallel(100):
                y[j] = shared[99 - j]

    x, y = np.arange(100, dtype=np.int32), np.zeros(100, np.int32)
    assert reverse(tensor(x), tensor(y))().findings == []
    np.testing.assert_array_equal(y, x[::-1])


@tla.kernel
def places(out, gx, gy, gz, cluster: tla.Constexpr[object]):
    """Blocks take very different times, and write their numbers at their positions."""
    with tla.ClusterKernel(gx, gy, gz, cluster_dims=cluster, threads=1) as (x, y, z):
        number = tla.arch.block_idx()
        for _ in tla.Parallel(1 + number * 37 % 11 * 100):
            out[((z * gy + y) * gx + x) * 32] = number


def launch_places(grid, cluster, **keywords):
    out = np.full(math.prod(grid) * 32, -1, np.int32)
    result = tla.compile(places, dynamic(out), 1, 1, 1, cluster)(dynamic(out), *grid, **keywords)
    return out[::32].reshape(grid[::-1]), result


def test_the_blocks_of_a_cluster_are_neighbours_and_resident_together():
    numbers, result = launch_places((6, 10, 3), (3, 2))
    assert sorted(numbers.ravel()) == list(range(180))
    clusters = numbers.reshape(3, 5, 2, 2, 3) // 6
    assert (clusters == clusters[:, :, :1, :, :1]).all()
    result.save_trace("trace.h5")
    with h5py.File("trace.h5") as trace:
        block, start, end = (trace["events"][name][()] for name in ("block", "issue", "end"))
    for first in range(0, 180, 6):
        members = [block == number for number in range(first, first + 6)]
        assert max(start[m].min() for m in members) < min(end[m].max() for m in members)


@pytest.mark.parametrize(
    ("grid", "cluster", "keywords", "message"),
    [
        ((130, 1, 1), 65, {}, "a cluster of 65 blocks cannot be resident together: .* runs 64"),
        ((3, 2, 1), 2, {}, "the grid is 3 x 2 x 1, which is no whole number of clusters of 2 x 1"),
        ((4, 0, 1), 1, {}, "the grid is 4 x 0 x 1, but must have 1 to 65535 blocks"),
        ((256, 256, 1), 1, {}, "must have 1 to 65535 blocks"),
        ((4, 1, 1), 1, {"block_num": 3}, "grid has 4 blocks, so the block count cannot be 3"),
    ],
)
def test_a_launch_that_cannot_hold_is_refused(grid, cluster, keywords, message):
    with pytest.raises((tla.TlaExecutionError, tla.TlaUnsupportedAbiError), match=message):
        launch_places(grid, cluster, **keywords)


def test_tla_sim_takes_the_block_count_from_the_kernel():
    sample = dynamic(np.zeros(300, np.int32))
    tla.compile(double, sample, sample).save("kernel.bin")
    done = tla_sim_support.run("kernel.bin")
    assert "3 blocks" in done.stdout and "block count" not in done.stderr
    np.save("x.npy", np.arange(1000, dtype=np.int32))
    flags = "kernel.bin", "--arg", "x=x.npy", "--arg", "y=x.npy"
    assert tla_sim_support.report(*flags)["block_num"] == 8
    np.testing.assert_array_equal(tla_sim_support.outputs(*flags)["y"], 2 * np.arange(1000))
    assert "grid has 8 blocks" in tla_sim_support.refusal(*flags, "--block-num", 2)


def test_the_grid_is_known_though_work_comes_before_the_frame():
    @tla.kernel
    def kernel(out, a, b):
        count = out[0] // out[1]
        with tla.Kernel(a // b if a > 0 else 1):
            if tla.arch.block_idx() == 0:
                out[32] = count * tla.arch.block_num()

    out = np.full(64, 7, np.int32)
    kernel(tensor(out), 10, 2)()
    assert out[32] == 5
    with pytest.raises(tla.TlaExecutionError, match=r"grid cannot be worked out: .* by zero"):
        kernel(tensor(out), 10, 0)()


PRELUDE = '#include <cstdint>\n// "quoted", {braced} and \\ kept\n#define ANSWER 42'


def test_the_prelude_goes_before_the_ascend_c_as_it_is():
    @tla.kernel
    def kernel(out):
        with tla.Kernel(1, prelude=PRELUDE, cluster_dims=1):
            out[0] = 1

    compiled = tla.compile(kernel, tensor(np.zeros(1, np.int32)), options="--verify roundtrip")
    compiled.save("kernel.bin")
    source = tla_sim_support.objdump("kernel.bin", "--ascendc")
    assert -1 < source.find(PRELUDE + "\n") < source.find("c_api/asc_simd.h")
    text = compiled._kernel.disassemble()
    assert _native.Kernel.assemble(text).to_bytes() == compiled._kernel.to_bytes()


@pytest.mark.parametrize("kind", [tla.Int32, tla.Int64])
def test_ceildiv(kind):
    @tla.kernel
    def kernel(out, a, b):
        out[0] = tla.ceildiv(a, b)
        out[1] = tla.ceildiv(a, 4)

    out = np.zeros(2, kind.__name__.lower())
    compiled = tla.compile(kernel, tensor(out), kind(0), kind(1))
    for a, b in [(7, 2), (8, 2), (0, 3), (-7, 2), (7, -2), (-7, -2), (2**31 - 1, 1000)]:
        compiled(tensor(out), kind(a), kind(b))
        assert out.tolist() == [math.ceil(a / b), math.ceil(a / 4)]
        assert tla.ceildiv(a, b) == math.ceil(a / b)


def from_data(out):
    with tla.Kernel(out[0]):  # here
        pass


def twice(out):
    with tla.Kernel(1), tla.Kernel(2):  # here
        pass


def in_a_loop(out):
    for _ in tla.range(2):
        with tla.Kernel(1):  # here
            pass


def no_frame(out):
    tla.get_thread_binding()  # here


def nested(out):
    with tla.Kernel(1):
        for _ in tla.Parallel(4):
            for _ in tla.Parallel(4):  # here
                pass


def binding_in_a_branch(out):
    with tla.Kernel(2) as bx:
        if bx == 0:
            tla.get_thread_bindings()  # here


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (from_data, "can depend only on scalar arguments"),
        (twice, "a kernel has one launch frame"),
        (in_a_loop, "cannot stand in a run-time branch or loop"),
        (no_frame, "must stand inside"),
        (nested, "cannot stand in another"),
        (binding_in_a_branch, "under a run-time branch or loop"),
    ],
)
def test_a_misplaced_call_is_refused_at_its_line(function, message):
    with pytest.raises(tla.TlaCoreAPIError, match=message) as caught:
        tla.compile(tla.kernel(function), tensor(np.zeros(4, np.int32)))
    assert f":{marked_line(function)[0]}" in str(caught.value)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (lambda: tla.Kernel(), "one to three extents, not 0"),
        (lambda: tla.Kernel(1, 1, 1, 1), "one to three extents, not 4"),
        (lambda: tla.Kernel(0), "from 1 to 65535, not 0"),
        (lambda: tla.Kernel(1.5), "an integer, not 1.5"),
        (lambda: tla.Kernel(1, threads=(64, 64)), "at most 2048"),
        (lambda: tla.Kernel(1, threads=0), "positive extents"),
        (lambda: tla.Kernel(1, prelude=3), "`prelude` must be text"),
        (lambda: tla.Kernel(1, cluster_dims=(1, 1, 1, 1)), "one to three positive"),
        (lambda: tla.ClusterKernel(1), "`cluster_dims` is required"),
    ],
)
def test_a_wrong_frame_is_refused(frame, message):
    @tla.kernel
    def kernel():
        with frame():
            pass

    with pytest.raises(tla.TlaCoreAPIError, match=message):
        tla.compile(kernel)

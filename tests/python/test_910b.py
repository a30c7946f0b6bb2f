"""The Ascend 910B: the examples from the same source, and what its passes must get right."""

import importlib
import json
import re
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
import tla_sim_support
from kernel_helpers import launch, marked_line, tensor
from ops.cube_support import multiply, to_l1
from ops.support import E4M3, on_chip, on_registers, on_tiles, run, small, staged, tile
from random_kernels import check, generate
from test_examples import CASES, ONLY_ON_950

import flash_attention
import matmul
import matmul_epilogue
import tlasim
import tlasim.tla as tla

UB = tla.AddressSpace.ub

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")


@pytest.fixture(autouse=True)
def on_the_910b():
    with tlasim.options(chip="Ascend910B2"):
        yield


def operations(result, tmp_path):
    """How often each instruction ran."""
    result.save_trace(tmp_path / "trace.h5")
    with h5py.File(tmp_path / "trace.h5") as file:
        names = json.loads(file["run"][()].tobytes())["operations"]
        return Counter(names[i] for i in file["events/operation"][()])


@pytest.mark.parametrize(("name", "parameters"), CASES, ids=str)
def test_an_example_agrees_with_numpy_or_is_refused_by_name(name, parameters):
    prepare = importlib.import_module(name).prepare
    if name in ONLY_ON_950:
        with pytest.raises(tla.TlaKernelCompileError, match=ONLY_ON_950[name]) as refusal:
            prepare(**parameters)
        assert re.search(rf"{name}\.py\W+(line )?\d+", str(refusal.value))
    else:
        result = prepare(**parameters).run()
        assert (result.chip, result.findings) == ("Ascend910B2", [])


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8"])
@pytest.mark.parametrize("layouts", range(4))
def test_every_load_into_l0(dtype, layouts):
    problem = matmul.prepare(
        *(65, 44, 104),
        dtype=dtype,
        out_dtype="int32" if dtype == "int8" else "float32",
        column_major_a=bool(layouts & 1),
        column_major_b=bool(layouts & 2),
        tile_m=64,
        tile_n=64,
        blocks=1,
    )
    assert problem.run().findings == []


@pytest.mark.parametrize("seed", range(30))
def test_a_random_kernel_agrees_with_numpy(seed):
    assert check(generate(seed), "--npu-arch 2201") == []


def test_a_mixed_launch_replays_without_its_pipe_buffer(tmp_path):
    problem = flash_attention.prepare(heads=1, length=200, depth=32, blocks=2)
    with tlasim.options(capture="runs"):
        result = problem.run()
    (folder,) = (tmp_path / "runs").glob("0-*")
    report = tla_sim_support.report(folder / "kernel.bin", "--case", folder / "case.h5")
    assert (report["chip"], report["cycles"]) == ("Ascend910B2", result.cycles)
    assert tla_sim_support.report(folder / "kernel.bin", "--timing-only")["findings"] == []
    notes = tla_sim_support.run(folder / "kernel.bin").stderr
    assert "compile-time samples" in notes and "invented data decided" not in notes


@tla.kernel(auto_sync="v0")
def shifted_sum(x, length, shift):
    """x[i + shift] = x[i] + 1 for rising i, a register at a time."""
    with tla.vector():
        data = staged(x, size=65536)
        with tla.vec.func(mode="simd"):
            left = length
            for i in tla.range(0, length, 64):
                mask, left = tla.update_mask(left, tla.Float32)
                tile(data, i + shift, 64).store(tile(data, i, 64).load() + 1.0, mask=mask)
                tla.local_mem_bar(tla.params.MemType.VEC_ALL, tla.params.MemType.VEC_ALL)
        tla.copy(x, data)


@pytest.mark.parametrize(("shift", "most_additions"), [(0, 2), (8192, 2), (64, 101), (640, 101)])
def test_a_loop_becomes_repeats_unless_its_turns_depend(shift, most_additions, tmp_path):
    x, length = small(16384, np.float32), 6405
    expected = x.copy()
    for i in range(0, length, 64):
        count = min(64, length - i)
        expected[i + shift : i + shift + count] = expected[i : i + count] + 1
    result = run(shifted_sum, x, length, shift)
    np.testing.assert_array_equal(x, expected)
    assert 1 <= operations(result, tmp_path)["ub_adds"] <= most_additions


def test_a_folded_sum_adds_in_the_order_of_the_loop():
    x = np.random.default_rng(0).standard_normal((60, 64), np.float32)
    total = np.zeros((1, 64), np.float32)

    @tla.jit
    def body(rows, out):
        lanes = tla.full(0.0, tla.Float32)
        for row in tla.range(60):
            lanes = lanes + tile(rows, (row, 0), (1, 64)).load()
        out.store(lanes)

    on_tiles(body, x, total)
    np.testing.assert_array_equal(total[0], np.add.accumulate(x)[-1])


def test_subnormals_are_kept():
    x = np.full(64, 2.0**-140, np.float32)
    outputs = on_registers(
        lambda v: (v / tla.full(2.0, tla.Float32), tla.sqrt(v), tla.log(v), tla.exp(v - 95.0)),
        [x],
        [np.float32] * 4,
    )
    expected = 2.0**-141, 2.0**-70, -140 * np.log(2), np.float32(np.exp(-95.0))
    np.testing.assert_allclose([out[0, 0] for out in outputs], expected, rtol=1e-6)


@tla.kernel(auto_sync="v0")
def rectify(x, y, valid, written):
    with tla.vector():
        data, result = on_chip(x), on_chip(y)
        tla.copy(data, tile(x, 0, 56))
        for i in tla.range(56, valid):
            data[i] = x[i]
        with tla.vec.func(mode="simd"):
            v = data.load()
            result.store(tla.where(tla.cmp(v, 0.0, "gt"), v, tla.full(0.0, tla.Float32)))
        tla.copy(tile(y, 0, written), result)


def test_a_mask_from_data_is_undefined_lane_by_lane():
    x, y = small(64, np.float32), np.zeros(64, np.float32)
    run(rectify, x, y, 61, 61)
    np.testing.assert_array_equal(y[:61], np.maximum(x[:61], 0))
    (finding,) = launch(rectify, x, y, 61, 62).findings
    assert finding.kind == "uninitialized"
    assert "bytes 244 to 247" in finding.message


@tla.kernel(auto_sync="v0")
def stream(x, y, buffers: tla.Constexpr[int]):
    pointers = [tla.allocate(4096, tla.Float32, UB, 32) for _ in range(4)]
    with tla.vector():
        for i in tla.range(x.shape[0] // 4096):
            first = i % buffers == 0
            source, target = tile(x, i * 4096, 4096), tile(y, i * 4096, 4096)
            a = tla.make_tensor_like(pointers[0] if first else pointers[1], source, "RowMajor")
            b = tla.make_tensor_like(pointers[2] if first else pointers[3], source, "RowMajor")
            tla.copy(a, source)
            with tla.vec.func(mode="simd"):
                for j in tla.range(0, 4096, 64):
                    v = tile(a, j, 64).load()
                    tile(b, j, 64).store(tla.sqrt(v * v))
            tla.copy(target, b)


def test_auto_sync_lets_double_buffers_overlap():
    x, cycles = small(64 * 4096, np.float32), []
    for buffers in (1, 2):
        y = np.zeros_like(x)
        cycles.append(run(stream, x, y, buffers).cycles)
        np.testing.assert_array_equal(y, np.abs(x))
    assert cycles[1] < 0.75 * cycles[0]


@tla.kernel(auto_sync="v0")
def many_buffers(x, y):
    """Thirteen buffers of 16 KiB, one after the other, and a function that needs temporaries."""
    with tla.vector():
        for i in tla.range_constexpr(13):
            data = staged(tile(x, i * 64, 64))
            with tla.vec.func(mode="simd"):
                data.store(data.load() * 2.0 + data.load())
            tla.copy(tile(y, i * 64, 64), data)


@pytest.mark.parametrize("planner", ["reuse", "packed"])
def test_a_planner_leaves_room_for_temporaries(planner):
    x, y = small(13 * 64, np.float32), np.zeros(13 * 64, np.float32)
    options = f"--planner {planner} --verify roundtrip"
    assert many_buffers(tensor(x), tensor(y), options=options)().findings == []
    np.testing.assert_array_equal(y, 3 * x)


@pytest.mark.parametrize("planner", ["linear", "reuse"])
def test_dumps_keep_their_tiles_and_have_no_address_under_linear(planner, tmp_path, monkeypatch):
    monkeypatch.setenv("CATLASS_DSL_PRINT_IR", "1")
    monkeypatch.setenv("CATLASS_DSL_DUMP_DIR", str(tmp_path))
    monkeypatch.setattr(tla, "compile", partial(tla.compile, options=f"--planner {planner}"))
    matmul_epilogue.prepare(m=64, n=64, k=64)
    (path,) = tmp_path.rglob("*.passes.mlir")
    dumps = path.read_text()
    assert '"vector temporaries"' in dumps
    assert ("address =" in dumps) == (planner != "linear")
    for mnemonic in ("load_l0a", "load_l0b_trans", "mmad", "copy_l0c2gm", r"ub_\w+"):
        assert re.search(rf"ascend.do {mnemonic} .*valid_shape", dumps.split("910b-mutexes")[-1])


def test_ascend_c_has_the_calls_of_this_chip():
    flash_attention.prepare(heads=1, length=200, depth=32).compiled.save("kernel.bin")
    objdump = Path(tla_sim_support.TLA_SIM).with_name("tla-objdump")
    source = subprocess.check_output([objdump, "kernel.bin", "--ascendc"], text=True)
    calls = set(re.findall(r"asc_\w+", source))
    assert {"asc_exp", "asc_brcb", "asc_copy_l12l0a_trans", "asc_sync_block_wait"} <= calls
    assert not {"asc_copy_l0c2ub", "asc_copy_ub2l1", "asc_loadalign", "asc_lock"} & calls


@tla.kernel(auto_sync="v0")
def two_layers(out, x, first, second, split: tla.Constexpr):
    """relu(x @ first) @ second, with no flag and no block count."""
    m, n = x.shape[0], first.shape[1]
    with tla.ClusterKernel(tla.ceildiv(m, 96), cluster_dims=3) as block:
        up = tla.cross_core_slot((48, 64), tla.Float32, split=split)
        down = tla.cross_core_slot((48, 64), tla.Float32, split=split)
        with tla.vector():
            tla.prefetch.async_prefetch(second, tla.prefetch.make_context())
        for row in tla.range(block * 96, min(m, block * 96 + 96), 48):
            extent = min(48, m - row), n
            with tla.cube():
                a, b = staged(to_l1(tile(x, (row, 0), (48, 64))), "l0a"), to_l1(first)
                layout = tla.make_layout_with_tag(extent, tla.Float32, tla.arch.L0Clayout)
                hidden = tla.make_tensor(on_chip(a, "l0c").ptr, layout)
                tla.mmad(hidden, a, staged(b, "l0b"), init_c=True)
                up.push(hidden)
            with tla.vector():
                own = up.pop(extent)
                with tla.vec.func(mode="simd"):
                    for i in tla.range(own.origin_shape[0]):
                        line = tile(own, (i, 0), (1, 64))
                        line.store(tla.max(line.load(), 0.0))
                down.push(own, shape=extent)
            with tla.cube():
                target = tile(out, (row, 0), (48, 64))
                tla.copy(target, multiply(down.pop(extent), to_l1(second), target))


@pytest.mark.parametrize("platform", ["a5sim", "a2a3sim"])
@pytest.mark.parametrize("split", ["rows", "columns", None])
def test_a_frame_rings_and_a_prefetch_work_together(split, platform):
    x, first, second = (small(shape, np.float32) for shape in [(241, 50), (50, 37), (37, 21)])
    out = np.zeros((241, 21), np.float32)
    tensors = [tensor(array).mark_layout_dynamic() for array in (out, x, first, second)]
    with tlasim.options(chip=None, platform=platform):
        run(two_layers, *tensors, split)
    np.testing.assert_array_equal(out, np.maximum(x @ first, 0) @ second)


def test_the_temporaries_of_a_mixed_kernel_leave_the_vendor_its_256_bytes():
    flash_attention.prepare(heads=1, length=200, depth=32).compiled.save("kernel.bin")
    listing = tla_sim_support.objdump("kernel.bin", "--memory-map")
    (place,) = re.findall(r"^ub +(\d+) +(\d+) +vector temporaries", listing, re.MULTILINE)
    assert sum(map(int, place)) == 192 * 1024 - 256


@tla.kernel
def mode_four(x):
    ready = tla.cross_flag("ready", mode=4)
    with tla.cube():
        tla.cross_core_set_flag(ready, tla.pipes.FIX, aiv_id=0)  # here
    with tla.vector():
        tla.cross_core_wait_flag(ready, tla.pipes.VECTOR, aiv_id=0)


@tla.kernel
def copies_in(x):
    with tla.vector():
        tla.copy(on_chip(x), x)  # here


@tla.kernel
def rounds_a_scalar(x):
    with tla.vector():
        x[0] = x[1].to(tla.Float8E5M2).to(tla.Float32)  # here


@tla.kernel
def spreads_a_loop(x):
    with tla.Kernel(1):
        for i in tla.Parallel(64):  # here
            x[i] = 1.0


@tla.kernel
def fills_ub(x):
    tla.allocate(192 * 1024 - 16384, tla.Int8, UB, 32)
    with tla.vector():
        data = staged(x)
        with tla.vec.func(mode="simd"):  # here
            data.store(tla.exp(data.load()) + data.load())


@pytest.mark.parametrize(
    ("kernel", "dtype", "message"),
    [
        (mode_four, np.float32, "no cross-core flags of mode 4"),
        (copies_in, E4M3, "no fp8 types, such as f8e4m3fn"),
        (rounds_a_scalar, np.float32, "no fp8 types, such as f8e5m2"),
        (spreads_a_loop, np.float32, "no SIMT"),
        (fills_ub, np.float32, "needs 256 bytes for its values, and the allocations leave 0"),
    ],
)
def test_what_the_chip_lacks_is_refused_with_its_line(kernel, dtype, message):
    x = tensor(np.zeros(64, dtype))
    tla.compile(kernel, x, options="--npu-arch 3510")
    with pytest.raises(tla.TlaKernelCompileError, match=message) as refusal:
        tla.compile(kernel, x)
    assert marked_line(kernel.fn)[1] in str(refusal.value)


@tla.kernel
def sizes(out):
    with tla.vector():
        out[0] = tla.arch.get_capacity_in_bytes(UB)
        out[1] = tla.arch.get_capacity_in_bytes(tla.AddressSpace.l0c)


@pytest.mark.parametrize(
    ("arch", "chip", "kib"),
    [("3510", "Ascend950PR_9589", [256, 256]), ("dav-2201", "Ascend910B2", [192, 128])],
)
def test_capacities_and_the_default_chip_follow_the_target(arch, chip, kib):
    out = np.zeros(2, np.int32)
    with tlasim.options(chip=None):
        assert sizes(tensor(out), options=f"--npu-arch={arch}")().chip == chip
    assert list(out // 1024) == kib

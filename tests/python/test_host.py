"""Binding arrays, compiling, launching, and the options of a launch."""

import gc
import threading
import weakref

import ml_dtypes
import numpy as np
import pytest
from kernel_helpers import launch, marked_line, tensor

import tlasim
import tlasim.tla as tla
from tlasim import settings

ROW, COLUMN = tla.arch.RowMajor, tla.arch.ColumnMajor


@tla.kernel
def copy_elements(dst, src):
    rows, columns = src.origin_shape
    for i in tla.range(tla.arch.block_idx(), rows, tla.arch.block_num()):
        for j in tla.range(columns):
            dst[i, j] = src[i, j]  # here


@tla.kernel
def put(out, value):
    out[0] = value


def matrix(rows, columns, dtype=np.int32):
    return np.arange(rows * columns).reshape(rows, columns).astype(dtype)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("CATLASS_DSL_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, np.float16, ml_dtypes.bfloat16])
def test_numpy_arrays_are_shared(dtype):
    src, dst = matrix(3, 5, dtype), np.zeros((3, 5), dtype)
    result = launch(copy_elements, dst, src)
    np.testing.assert_array_equal(dst, src)
    assert result.cycles > 0 and result.time_us > 0 and result.findings == []


def test_torch_tensors_are_shared():
    torch = pytest.importorskip("torch")
    src, dst = torch.rand(4, 3).bfloat16()[1:], torch.zeros(3, 3).bfloat16()
    copy_elements(tensor(dst), tensor(src))()
    assert torch.equal(dst, src)


def test_column_major_takes_the_transposed_array():
    src, dst = matrix(5, 3), np.zeros((3, 5), np.int32)
    launch(copy_elements, dst, tensor(src, COLUMN))
    np.testing.assert_array_equal(dst, src.T)


@pytest.mark.parametrize("view", [np.s_[:, :3], np.s_[::2], np.s_[::-1], np.s_[:, ::2]])
def test_an_array_that_is_not_contiguous_is_refused(view):
    with pytest.raises(tla.RuntimeTensorError, match="contiguous"):
        tensor(matrix(4, 6)[view])


def test_an_explicit_extent_keeps_the_arrays_strides():
    src, dst = matrix(4, 6)[1:, 2:5], np.zeros((3, 3), np.int32)
    with pytest.warns(tla.TlaPortabilityWarning, match="strided"):
        strided = tla.from_dlpack(src, layout_tag=ROW, origin_shape=(3, 3))
    launch(copy_elements, dst, strided)
    np.testing.assert_array_equal(dst, src)
    with pytest.raises(tla.RuntimeTensorError, match="contiguous"):
        tla.from_dlpack(matrix(3, 3).T, layout_tag=ROW, origin_shape=(3, 3))


@pytest.mark.parametrize(
    ("array", "keywords", "message"),
    [
        (np.zeros(4), {}, "no element type float64"),
        (np.zeros(4, ">i4"), {}, "no element type"),
        (np.zeros(4, np.int32), {"origin_shape": (2, 4)}, "takes 32 bytes"),
        (np.zeros(4, np.int8), {"element_type": tla.Float16}, "16 bits"),
        ([1, 2], {}, "tla.from_dlpack"),
    ],
)
def test_bad_arrays_are_refused(array, keywords, message):
    with pytest.raises(tla.RuntimeTensorError, match=message):
        tla.from_dlpack(array, layout_tag=ROW, **keywords)


def test_a_tensor_keeps_its_array_alive_and_a_compiled_kernel_does_not():
    array = np.zeros(1, np.int32)
    alive, bound = weakref.ref(array), tensor(array)
    del array
    compiled = tla.compile(put, bound, 1)
    compiled(bound, 7)
    assert alive()[0] == 7
    del bound
    gc.collect()
    assert alive() is None


def test_a_read_only_array_is_not_written():
    dst = np.zeros((2, 2), np.int32)
    dst.flags.writeable = False
    with pytest.raises(tlasim.errors.TlaError):
        launch(copy_elements, dst, matrix(2, 2))
    assert not dst.any()


def test_one_compilation_serves_dynamic_extents():
    def fake():
        return tla.make_fake_tensor(tla.Int32, (2, 16), (16, 1))

    any_shape = tla.compile(copy_elements, *(fake().mark_layout_dynamic() for _ in "ab"))
    any_rows = tla.compile(copy_elements, *(fake().mark_compact_shape_dynamic(0) for _ in "ab"))
    for compiled, shape in [(any_shape, (7, 3)), (any_shape, (1, 9)), (any_rows, (5, 16))]:
        src, dst = matrix(*shape), np.zeros(shape, np.int32)
        compiled.launch(args=(tensor(dst), tensor(src)))
        np.testing.assert_array_equal(dst, src)
    with pytest.raises(tla.TlaUnsupportedAbiError, match="dst"):
        any_rows(tensor(matrix(5, 8)), tensor(matrix(5, 16)))
    with pytest.raises(tla.TlaUnsupportedAbiError, match="`dst` has no memory"):
        any_rows(fake(), fake())


def test_raw_addresses_and_launch_fields():
    class Foreign:
        def build_memref_launch_fields(self):
            return (src.ctypes.data,) * 2 + (6, 3, 4, 1, 1, 6, 1, 1, 1, 3, 4)

    src, dst = matrix(4, 6), np.zeros((3, 4), np.int32)
    raw = tla.Tensor(tla.make_shape(3, 4), tla.Int32, data_ptr=dst.ctypes.data)
    tla.compile(copy_elements, raw, tensor(dst).mark_layout_dynamic())(raw, Foreign())
    np.testing.assert_array_equal(dst, src[1:, :4])
    assert raw.build_memref_launch_fields()[2:] == (0, 3, 4, 1, 1, 4, 1, 1, 1, 3, 4)


@pytest.mark.parametrize(
    ("value", "keywords", "message"),
    [
        ([], {}, "value"),
        ([1.5], {}, "`value` must be an Int32"),
        ([tla.Int64(1)], {}, "`value` must be an Int32"),
        ([1 << 31], {}, "`value` must be in the range of Int32"),
        ([1], {"block_num": 1.0}, "block_num"),
        ([1], {"block_num": 0}, "block"),
        ([1], {"args": (1,)}, "not both"),
    ],
)
def test_a_launch_that_does_not_match_is_refused_by_name(value, keywords, message):
    out = tensor(np.zeros(1, np.int32))
    with pytest.raises(tla.TlaUnsupportedAbiError, match=message):
        tla.compile(put, out, 0)(out, *value, **keywords)


def test_unknown_keywords_warn():
    out = np.zeros(1, np.int32)
    with pytest.warns(tla.TlaPortabilityWarning, match="`block`.*block_num"):
        put(tensor(out), 4)(block=8)
    assert out[0] == 4


def test_a_launcher_compiles_once_for_each_type():
    out = np.zeros(1, np.int32)
    launcher = put(options="--npu-arch 3510")
    first, second = (launcher.launch(args=(tensor(out), n)) for n in (1, 2))
    assert first.artifact is second.artifact and out[0] == 2
    halves = np.zeros(1, np.float32)
    launcher(tensor(halves), 0.5)
    assert halves[0] == 0.5


def test_bad_compile_options_are_refused():
    with pytest.raises(tla.TlaKernelCompileError, match="9999"):
        tla.compile(put, tensor(np.zeros(1, np.int32)), 0, options="--npu-arch 9999")


def test_the_binary_is_a_file_with_or_without_the_cache(tmp_path):
    samples = tensor(np.zeros(1, np.int32)), 0
    cached, plain = tla.compile(put, *samples), tla.compile(put, *samples, cache=False)
    assert cached.kernel_binary_path.is_relative_to(tmp_path / "cache")
    plain.save(tmp_path / "kernel.bin")
    binary = (tmp_path / "kernel.bin").read_bytes()
    assert cached.kernel_binary_path.read_bytes() == plain.kernel_binary_path.read_bytes() == binary
    cached.kernel_binary_path.write_bytes(binary[:20])
    assert tla.compile(put, *samples).kernel_binary_path.read_bytes() == binary


def test_dumps_go_to_the_folder_that_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("CATLASS_DSL_KEEP", "ir")
    monkeypatch.setenv("CATLASS_DSL_DUMP_DIR", str(tmp_path))
    samples = tensor(np.zeros(1, np.int32)), 0
    tla.compile(put, *samples)
    assert (tmp_path / "put.mlir").read_text() == put.dump_mlir(type_args=samples)


def test_a_failed_launch_has_findings_and_still_prints(capfd):
    @tla.kernel
    def kernel(out, n):
        with tla.vector():
            tla.print("n is {}", n)
            tla.pipe_barrier(tla.pipes.ALL)
            out[n] = 1  # here

    with pytest.raises(tla.TlaExecutionError) as caught:
        launch(kernel, np.zeros(4, np.int32), 400)
    (finding,) = caught.value.findings
    assert (finding.kind, finding.severity) == ("out_of_bounds", "error")
    place = finding.locations[0]
    assert (place.file, place.line) == (__file__, marked_line(kernel)[0])
    assert "block=0 n is 400\n" in capfd.readouterr().out


def test_timing_only_leaves_the_tensors():
    out = np.zeros(1, np.int32)
    with tlasim.options(timing_only=True):
        timed = launch(put, out, 5)
    assert out[0] == 0
    assert launch(put, out, 5).cycles == timed.cycles


def test_options_nest_over_the_environment_in_one_thread(monkeypatch):
    monkeypatch.setenv("TLASIM_THREADS", "3")
    elsewhere = []
    with tlasim.options(strict=True, threads=1), tlasim.options(threads=2):
        assert (settings.current().strict, settings.current().threads) == (True, 2)
        thread = threading.Thread(target=lambda: elsewhere.append(settings.current().threads))
        thread.start()
        thread.join()
    assert elsewhere == [3]
    assert (settings.current().strict, settings.current().threads) == (False, 3)


def test_the_chip_option_changes_the_core_count():
    with tlasim.options(chip="Ascend950PR_9579"):
        assert (tla.get_aicore_num(), tla.get_vector_core_num()) == (28, 56)
    assert tla.arch.get_capacity_in_bytes(tla.AddressSpace.ub) == 256 * 1024
    assert tla.utils.LocalmemAllocator().capacity_in_bytes(tla.AddressSpace.ub) == 248 * 1024


@pytest.mark.parametrize("option", [{"thread": 1}, {"threads": -1}, {"check": 1}, {"chip": "none"}])
def test_bad_options_are_refused_by_name(option):
    with pytest.raises(tlasim.errors.TlaOptionError, match=f"`{next(iter(option))}`"):
        tlasim.options(**option)

"""The objects between a kernel and its result, and the older generation's device calls."""

import numpy as np
import pytest
from kernel_helpers import tensor

import tlasim.tla as tla


@tla.kernel
def triple(x: tla.TypedTensor["i32"]):  # noqa: F821
    with tla.vector():
        x[0] = x[0] * 3


def test_each_step_has_the_class_that_the_vendor_names(tmp_path):
    x = np.int32([5])
    launcher = triple(tensor(x), cache_dir=tmp_path)
    result = launcher()
    result.artifact(tensor(x))
    assert x[0] == 45
    assert isinstance(triple, tla.TlaJitFunction)
    assert isinstance(launcher, tla.KernelLauncher)
    assert isinstance(result, tla.TlaExecutionResult)
    names = [tla.CompiledKernel, tla.JitCompiledFunction, tla.TlaJitExecutor, tla.TlaKernelArtifact]
    assert all(isinstance(result.artifact, name) for name in names)


def test_a_compiled_kernel_describes_itself(tmp_path):
    first, again, longer = (
        tla.compile(triple, tensor(np.zeros(n, np.int32)), cache_dir=tmp_path) for n in (1, 1, 2)
    )
    assert first.entrypoint == "triple"
    assert first.cache_key == again.cache_key != longer.cache_key
    assert first.cache_dir.is_relative_to(tmp_path)
    assert first.artifacts.BINARY.parent == first.cache_dir
    assert triple.mlir == longer.artifacts.MLIR != first.tlair_mlir
    assert "tla.mul" in first.tlair_mlir
    assert "ascend.do mul" in first.lowered_llvm


def test_a_device_is_chosen_until_it_is_finalized():
    tla.initialize("npu:3")
    try:
        assert (tla.current_device_id(), tla.current_stream()) == (3, 0)
        assert triple(tensor(np.int32([1])), cache=False)().device == tla.runtime_state().device_id
        with pytest.raises(tla.TlaRuntimeUnavailableError, match="twice"):
            tla.initialize()
    finally:
        tla.finalize()
    assert (tla.current_device_id(), tla.current_stream()) == (None, None)


@pytest.mark.parametrize(
    "error", [tla.TlaBackendCompilerNotFoundError, tla.TlaCompilerBridgeUnavailableError]
)
def test_errors_of_the_vendors_tools_are_execution_errors(error):
    assert issubclass(error, tla.TlaExecutionError)


@tla.kernel
def regions(x, cube: tla.Constexpr, vector: tla.Constexpr):
    if cube:
        with tla.cube():
            x[0] = 1
    if vector:
        with tla.vector():
            x[64] = 1


@pytest.mark.parametrize(("used", "mode"), [((1, 0), "aic"), ((0, 1), "aiv"), ((1, 1), "mix")])
def test_the_mode_names_the_cores(used, mode):
    x = tensor(np.zeros(128, np.int32))
    compiled = tla.compile(regions, x, *used, cache=False)
    assert compiled.artifact.kernel_mode == mode
    assert (compiled.get_kernel_ub_size(), compiled.max_ub_bytes) == (0, 0)
    with pytest.warns(tla.TlaPortabilityWarning, match="`ub=`"):
        compiled(x, ub=32)


@tla.kernel
def static_and_dynamic_ub(x, simt: tla.Constexpr):
    with tla.vector():
        for pointer in (
            tla.allocate(24, tla.Int32, tla.AddressSpace.ub, 32),
            tla.arch.get_dyn_ub(tla.Int32, 256),
        ):
            tla.make_tensor_like(pointer, x, tla.arch.RowMajor)[0] = 1
        if simt:
            with tla.vec.func(mode="simt", thread_block_dim=1):
                x[0] = 1


@pytest.mark.parametrize(
    ("simt", "options", "usable_kib"),
    [
        (False, "", 248),
        (False, "--cce-disable-asc-reserved-ubuf", 250),
        (False, "--cce-disable-vf-stack-reserved-ubuf", 254),
        (True, "", 224),
    ],
)
def test_a_launch_takes_ub_up_to_the_reserves(simt, options, usable_kib):
    x = tensor(np.zeros(8, np.int32))
    compiled = tla.compile(static_and_dynamic_ub, x, simt, options=options, cache=False)
    assert compiled.get_kernel_ub_size() == 96
    assert compiled.max_ub_bytes == usable_kib * 1024 - 256
    assert not compiled(x, ub=compiled.max_ub_bytes).findings
    with pytest.raises(tla.TlaExecutionError, match="max_ub_bytes"):
        compiled(x, ub=compiled.max_ub_bytes + 1)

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

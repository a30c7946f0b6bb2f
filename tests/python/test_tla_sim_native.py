"""The run half of the native module."""

import gc
import signal
import struct
import threading
import weakref

import numpy as np
import pytest
from tla_sim_support import ENDLESS, SHIFT, idle, launch_shift, tensor

from tlasim import _native


def test_scalar_arithmetic_is_the_chips():
    assert _native.evaluate("div", ["i32", -7, 2]) == -3
    assert _native.evaluate("div", ["i32", 1, 0]) is None
    assert _native.evaluate("add", ["i8", 127, 1]) == -128
    assert _native.evaluate("cmp", ["u64", "lt", 1, 2**64 - 1]) == 1
    assert _native.to_register("i16", 2**70 + 0xFFFF) == -1
    assert _native.encode_float("f16", 0.1) == np.float16(0.1).view(np.uint16)
    assert _native.decode_float("bf16", 0xC020) == -2.5
    for mnemonic, operands in [("load", []), ("add", ["i32", 1]), ("exp", ["i32", 1])]:
        with pytest.raises(_native.InputError, match=mnemonic):
            _native.evaluate(mnemonic, operands)


def test_layouts():
    layout = _native.packed_layout("zN", "f16", [20, 40])
    assert (layout.shape, layout.stride) == ([16, 2, 16, 3], [16, 256, 1, 512])
    assert layout.span_bytes("f16") == 32 * 48 * 2
    assert _native.Layout("RowMajor", [None], [1], [None], [0]).origin == [None]
    for tag, origin in [("zN", [4]), ("RowMajor", [-1]), ("RowMajor", [2**40] * 2), ("zz", [1])]:
        with pytest.raises(_native.InputError):
            _native.packed_layout(tag, "f16", origin)


def test_a_kernel_returns_from_its_bytes():
    data = _native.Kernel.assemble(SHIFT).to_bytes()
    kernel = _native.Kernel.from_bytes(data)
    assert [(each.name, each.layout is None) for each in kernel.arguments] == [
        ("x", False),
        ("y", False),
        ("offset", True),
    ]
    with pytest.raises(_native.InputError, match=r"^cut\.bin: "):
        _native.Kernel.from_bytes(data[:-1], "cut.bin")


def test_dlpack_describes_a_view_and_keeps_it_alive():
    array = np.zeros((4, 6), np.float16)[1:, ::2]
    view, alive = _native.DlpackTensor(array), weakref.ref(array)
    assert (view.address, view.dtype) == (array.ctypes.data, "f16")
    assert (view.shape, view.strides, view.read_only) == ([3, 3], [6, 2], False)
    del array
    gc.collect()
    assert alive() is not None
    del view
    assert alive() is None


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs DLPack 1.0")
def test_dlpack_tells_read_only_arrays():
    assert _native.DlpackTensor(np.frombuffer(bytes(4), np.int8)).read_only


def test_dlpack_refusals():
    capsule = np.zeros((2, 3), np.int8).__dlpack__()
    assert _native.DlpackTensor(capsule).strides == [3, 1]
    for source, cause in [(capsule, "used"), (np.zeros(1), "float64"), ([1], "got list")]:
        with pytest.raises(_native.InputError, match=cause):
            _native.DlpackTensor(source)


def test_a_mismatch_has_its_own_exception():
    x = np.zeros(64, np.int32)
    with pytest.raises(_native.ArgumentError, match="argument 'y': expected a tensor of i32"):
        launch_shift(x, x.view(np.uint32), 0)
    for blocks in (0, 2**70, 1.5):
        with pytest.raises(_native.ArgumentError, match="block count"):
            launch_shift(x, x, 0, block_num=blocks)


def test_a_protected_tensor_is_never_written():
    x, y = np.ones(1, np.int32), np.zeros(1, np.int32)
    arguments = [tensor(x), tensor(y, write_protected=True), _native.ScalarArgument("i32", 1)]
    (finding,) = _native.launch(_native.Kernel.assemble(SHIFT), arguments).findings
    assert finding["severity"] == "error" and y[0] == 0
    assert finding["locations"][0]["text"] == "store i32, gm, r2, r5"


def test_prints_are_marked_by_their_stream():
    prints = '  arg r0, t, value\n  print "{{{i32}}}", -3\n  print_tensor f16, gm, r0, 2, 2, 1, 2\n'
    kernel = _native.Kernel.assemble(idle("t type=f16 origin=[1,2]") + prints)
    values = np.float16([[1, -2.5]])
    scalar, printed = _native.launch(kernel, [tensor(values)]).printed
    assert scalar[0] == "scalar" and scalar[1].endswith(" block=0 {-3}")
    line = "tla.print dtype=f16 subblock=0 shape=[1,2] count=2 values=[1.0, -2.5]"
    assert printed == ("tensor", line)


def test_floats_print_as_python_prints_them():
    values = list(struct.unpack("2000f", np.random.default_rng(0).bytes(8000)))
    values += [0.0, -0.0, 1e15, 1e16, 1e-4, 1e-5, 100.0, float("inf"), -float("nan")]
    line = _native.format_tensor_print(values, shape=[9], call=1, block=2, position="UB")
    head = "tla.print call=1 block=2 dtype=float32 position=UB shape=[9]"
    assert line == f"{head} count={len(values)} values={values}"


def test_ctrl_c_ends_a_launch_during_which_other_threads_run():
    kernel = _native.Kernel.assemble(ENDLESS)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        _native.launch(kernel, [])
    assert _native.launch(_native.Kernel.assemble(idle()), []).cycles > 0

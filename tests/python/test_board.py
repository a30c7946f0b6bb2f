"""The path to a board, against the doubles of cann_double."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import h5py
import numpy as np
import pytest
from cann_double import Machine, without_cann
from tla_sim_support import SHIFT, build, idle, launch_shift, shifted, tensor

import tlasim
import tlasim.tla as tla
from tlasim import _native, settings
from tlasim.errors import TlaOptionError

SHIFT_BODY = "((int32_t *)y)[16 * block] = ((int32_t *)x)[block] + offset;"
REPLAY = ("0-shift/kernel.bin", "--case", "0-shift/case.h5")
X, Y = np.arange(10, 14, dtype=np.int32), np.full(64, -1, np.int32)

SCALE = """
import numpy as np
import tlasim
import tlasim.tla as tla

@tla.kernel
def scale(x: tla.Tensor, y: tla.Tensor, factor: tla.Float32) -> None:
    with tla.vector():
        for i in tla.range(x.origin_shape[0]):
            y[i] = x[i] * factor

def tensor(array):
    return tla.from_dlpack(array, layout_tag=tla.arch.RowMajor).mark_layout_dynamic()
"""
SCALE_BODY = """float f; memcpy(&f, &factor, 4);
    for (int i = 0; i < x_origin0; ++i) ((float *)y)[i] = ((float *)x)[i] * f;"""

# As much of torch and torch_npu as a launch uses. They own the runtime, as the real ones do.
TORCH_NPU = """
import atexit, ctypes, os, types
import numpy as np
import torch

acl = ctypes.CDLL(os.environ["ASCEND_HOME_PATH"] + "/lib64/libascendcl.so")
stream = ctypes.c_void_p()
assert acl.aclInit(None) == acl.aclrtSetDevice(1) == 0
assert acl.aclrtCreateStream(ctypes.byref(stream)) == 0
atexit.register(acl.aclFinalize)
atexit.register(acl.aclrtResetDevice, 1)
atexit.register(acl.aclrtDestroyStream, stream)
torch.npu = types.SimpleNamespace(
    current_device=lambda: 1,
    current_stream=lambda device: types.SimpleNamespace(npu_stream=stream.value),
)

class Tensor:
    def __init__(self, array, device=1):
        self.like, self.device, self.address = array, device, ctypes.c_void_p()
        self.size = ctypes.c_size_t(array.nbytes)
        acl.aclrtMalloc(ctypes.byref(self.address), self.size, 0)
        atexit.register(acl.aclrtFree, self.address)
        acl.aclrtMemcpy(self.address, self.size, ctypes.c_void_p(array.ctypes.data), self.size, 1)

    def cpu(self):
        array = np.empty_like(self.like)
        acl.aclrtMemcpy(ctypes.c_void_p(array.ctypes.data), self.size, self.address, self.size, 2)
        return array

    def __dlpack__(self):
        capsule = self.like.__dlpack__()
        get = ctypes.pythonapi.PyCapsule_GetPointer
        get.restype, get.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
        fields = get(capsule, b"dltensor")
        ctypes.c_void_p.from_address(fields).value = self.address.value
        (ctypes.c_int32 * 2).from_address(fields + 8)[:] = [15, self.device]
        return capsule
"""


@pytest.fixture(autouse=True)
def captured_shift(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CATLASS_DSL_CACHE_DIR", str(tmp_path / "cache"))
    launch_shift(X, Y.copy(), -7, block_num=4, capture_dir=".")


def script(text):
    Path("script.py").write_text(SCALE + textwrap.dedent(text))
    return "script.py"


def succeeded(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_calls_of_a_launch_come_in_the_documented_order():
    machine = Machine(body=SHIFT_BODY)
    report = json.loads(succeeded(machine.run("tla-diff", *REPLAY, "--runs", 1, "--json")))
    assert (report["ok"], report["device"]) == (True, "Ascend950PR_9589")
    assert [tensor["elements"] for tensor in report["tensors"]] == [4, 64]
    assert " ".join(name.removeprefix("aclrt") for name in machine.calls()) == (
        "aclInit GetDeviceCount GetDevice SetDevice GetSocName GetDeviceInfo GetDevice "
        "CreateStream Malloc Malloc CreateEventWithFlag CreateEventWithFlag Memcpy Memcpy "
        "RecordEvent launch RecordEvent SynchronizeStreamWithTimeout EventElapsedTime "
        "Memcpy Memcpy DestroyEvent DestroyEvent Free Free DestroyStream ResetDevice aclFinalize"
    )
    assert sorted(map(int, machine.values("bytes"))) == [X.nbytes, Y.nbytes]
    assert (machine.values("blocks"), machine.values("timeout")) == (["4"], ["60000"])
    assert machine.values("bisheng") == ["-shared -fPIC -o --npu-arch=dav-3510 --cce-auto-sync=off"]


def test_each_call_that_fails_is_named_and_nothing_leaks():
    machine = Machine(body=SHIFT_BODY)
    succeeded(machine.run("tla-diff", *REPLAY, "--runs", 1))
    for number, name in enumerate(machine.calls(), 1):
        done = machine.run("tla-diff", *REPLAY, "--runs", 1, fail=number)
        assert (done.returncode, done.stdout) == (3, ""), name
        (line,) = done.stderr.splitlines()
        assert name in line
        assert name == "aclrtGetSocName" or line.endswith("ACL error 507899: EE9999: made to fail")


def test_the_double_notices_a_leak_and_a_broken_order():
    start = f"import ctypes; acl = ctypes.CDLL('{Machine().home}/lib64/libascendcl.so'); "
    for calls, complaint in (("acl.aclInit(None)", "LEAK"), ("acl.aclrtSetDevice(0)", "BROKEN")):
        with pytest.raises(AssertionError, match=complaint):
            Machine().run(sys.executable, "-S", "-c", start + calls)


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (507046, "did not end within 0.25 s"),
        (507014, "did not end within the board's own time limit"),
        (507035, "faulted on a vector core"),
    ],
)
def test_a_kernel_that_hangs_or_faults_is_stopped_before_its_memory_is_freed(status, cause):
    machine = Machine(kernel=status)
    done = machine.run("tla-diff", *REPLAY, "--timeout", 0.25)
    assert done.returncode == 1
    assert f"kernel 'shift' {cause} (ACL error {status})" in done.stderr
    assert machine.values("timeout") == ["250"]
    assert {"aclrtStreamAbort", "aclrtDestroyStreamForce"} <= set(machine.calls())


def test_a_failed_build_shows_the_compilers_words():
    done = Machine(bisheng="k.py:7: error: no such call").run("tla-diff", *REPLAY)
    assert done.returncode == 1
    assert "bisheng exited with status 1 on kernel 'shift'" in done.stderr
    assert "k.py:7: error: no such call" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        ("tla-diff", *REPLAY),
        ("tla-diff", *REPLAY, "--record", "board.h5"),
        ("tla-sim", *REPLAY, "--platform", "a5"),
        ("tla-run", "--device", "hardware", "script.py"),
        ("tla-run", "--platform", "a2a3", "script.py"),
        ("tla-run", "script.py"),
    ],
    ids=" ".join,
)
def test_without_cann_the_status_is_3_and_all_that_is_missing_is_named(command):
    script("""
        with tlasim.options(device="hardware"):
            tla.get_aicore_num()
    """)
    done = subprocess.run(command, env=without_cann(), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "")
    (line,) = done.stderr.splitlines()
    assert "libascendcl.so" in line
    assert "bisheng" in line


@pytest.mark.parametrize(
    ("machine", "flags", "cause"),
    [
        ({"devices": 0}, (), "no Ascend board was found"),
        ({}, ("--device-id", 2), "there is no device 2: CANN counts 2"),
        ({"soc": "Ascend310P3"}, (), "the board is an 'Ascend310P3'"),
        ({"soc": "Ascend910B2"}, (), "is for the Ascend 950 (--npu-arch 3510), but the board"),
    ],
)
def test_a_board_that_does_not_suit_is_missing_too(machine, flags, cause):
    done = Machine(**machine).run("tla-diff", *REPLAY, *flags)
    assert done.returncode == 3
    assert cause in done.stderr


def test_a_wrong_element_of_the_board_is_located():
    body = SHIFT_BODY + "if (block == 2) ((int32_t *)y)[32] ^= 1;"
    done = Machine(body=body).run("tla-diff", *REPLAY)
    assert done.returncode == 1
    assert "y[32]: simulated 5, board 4" in done.stdout
    assert f"kernel.s:{SHIFT.count(chr(10))} on S of AIV 2, in block 2" in done.stdout


def test_a_recording_is_compared_on_a_machine_without_cann():
    succeeded(Machine(body=SHIFT_BODY).run("tla-diff", *REPLAY, "--record", "board.h5"))
    with h5py.File("board.h5") as file:
        assert file["y"][()].tolist() == shifted(X, Y, -7).tolist()

    def compare(*flags):
        command = ["tla-diff", *REPLAY, "--against", "board.h5", "--json", *flags]
        return subprocess.run(command, env=without_cann(), capture_output=True, text=True)

    report = json.loads(succeeded(compare()))
    (time,) = report["times"]
    assert (report["ok"], report["device"], time["measured_us"]) == (True, "Ascend950PR_9589", 12.5)
    assert time["error"] == pytest.approx(report["time_us"] / 12.5 - 1)
    other = compare("--arg", "offset=1")
    assert other.returncode == 2
    assert "board.h5: was recorded with other inputs" in other.stderr


def test_overlapping_tensors_share_memory_and_each_run_starts_from_the_inputs():
    memory = np.arange(70, dtype=np.int32)
    launch_shift(memory[6:7], memory[6:], 100, capture_dir="alias")
    machine = Machine(body=SHIFT_BODY)
    succeeded(
        machine.run("tla-diff", "alias/0-shift/kernel.bin", "--case", "alias/0-shift/case.h5")
    )
    assert (machine.values("bytes"), machine.calls().count("launch")) == (["256"], 3)


def test_a_launch_asks_for_its_ub_and_an_empty_tensor_takes_no_memory():
    source = idle("x type=f32 origin=[0]") + ".allocation fixed memory=ub address=0 bytes=1024\n"
    kernel = build(source + ".allocation rest memory=ub address=1024 sized_at_launch=1\n")
    _native.launch(kernel, [tensor(np.zeros(0, "f4"))], dynamic_ub_bytes=96, capture_dir="ub")
    machine = Machine()
    flags = ("--case", "ub/0-idle/case.h5", "--runs", 1)
    succeeded(machine.run("tla-diff", "kernel.bin", *flags))
    assert (machine.values("ub"), machine.values("bytes")) == (["1120"], [])


def test_a_kernel_with_errors_is_kept_from_the_board():
    machine = Machine()
    done = machine.run("tla-diff", *REPLAY, "--block-num", 5)
    assert done.returncode == 1
    assert "[out_of_bounds]" in done.stderr
    assert "launch" not in machine.calls()


def test_cpp_in_a_kernel_is_built_only_on_request():
    build(idle().replace(".kernel idle", '.kernel idle prelude="int spare;"'))
    machine = Machine()
    done = machine.run("tla-diff", "kernel.bin")
    assert (done.returncode, machine.log) == (2, [])
    assert "--allow-native" in done.stderr
    succeeded(machine.run("tla-diff", "kernel.bin", "--allow-native"))


def test_python_launches_host_arrays_on_the_board_from_any_thread():
    machine = Machine(body=SCALE_BODY, soc="Ascend950PR_new", cubes=7)
    text = """
        from concurrent.futures import ThreadPoolExecutor

        def run(count):
            x, y = np.arange(count, dtype=np.float32), np.zeros(count, np.float32)
            with tlasim.options(platform="a5", timeout=2):
                result = compiled(tensor(x), tensor(y), 1.5)
                assert tla.get_aicore_num() == 7
            assert y.tolist() == (1.5 * x).tolist()
            assert result.compare(y=1.5 * x) and result.compare(y=x).mismatches == count - 1
            return result

        sample = tensor(np.zeros(3, np.float32))
        compiled = tla.compile(scale, sample, sample, 1.0)
        print(run(5), ThreadPoolExecutor().submit(run, 9).result())
    """
    printed = succeeded(machine.run(sys.executable, script(text)))
    assert "time_us=40.000" in printed
    assert "time_us=12.500, cycles=0, chip='Ascend950PR_new'" in printed
    assert (len(machine.values("bisheng")), machine.values("timeout")) == (1, ["2000"] * 2)
    assert machine.calls().count("aclrtMemcpy") == 6  # an input is not copied back


def test_tensors_of_a_real_torch_npu_are_used_in_place_on_its_stream():
    Path("site").mkdir()
    Path("site/torch.py").write_text("class Tensor: pass")
    Path("site/torch_npu.py").write_text(TORCH_NPU)
    text = """
        import torch_npu
        from catlass import tla as also_ours

        values = np.arange(6, dtype=np.float32)
        x, y = torch_npu.Tensor(values), torch_npu.Tensor(np.zeros(6, np.float32))
        compiled = tla.compile(scale, tensor(x), tensor(y), 1.0)
        result = compiled(tensor(x), tensor(y), -2.0)
        assert y.cpu().tolist() == (-2 * values).tolist()
        assert result.device == 1 and result.compare(out=-2 * values)
        print(torch_npu.stream.value)
        for device, other in (("simulator", x), ("hardware", torch_npu.Tensor(values, device=0))):
            try:
                with tlasim.options(device=device):
                    compiled(tensor(other), tensor(y), 1.0)
            except tla.TlaExecutionError as error:
                print(error)
    """
    machine = Machine(body=SCALE_BODY)
    command = ("tla-run", "--device", "hardware", "--capture", "runs", script(text))
    done = machine.run(*command, variables={"PYTHONPATH": os.path.abspath("site")})
    stream, in_simulator, elsewhere = succeeded(done).splitlines()
    assert machine.values("stream") == [stream]
    assert machine.calls().count("aclrtMalloc") == 3  # the script's own
    assert "the simulator needs host memory" in in_simulator
    assert "a tensor is on npu:0, but the current device is npu:1" in elsewhere
    with h5py.File("runs/0-scale/case.h5") as case:
        assert case["buffers/0"][()].view(np.float32).tolist() == list(range(6))


def test_a_platform_chooses_the_device_and_the_generation():
    for platform, device in (("a5sim", "simulator"), ("a5", "hardware"), ("a2a3", "hardware")):
        with tlasim.options(platform=platform):
            assert settings.option("device") == device
    with tlasim.options(platform="a5"), tlasim.options(device="simulator"):
        assert settings.current_chip().arch == "3510"
    for values, cause in (
        ({"platform": "a4"}, "one of a5sim, a5, a2a3sim, a2a3"),
        ({"platform": "a5sim", "device": "hardware"}, "a5sim is the simulator"),
        ({"device": "npu"}, "simulator or hardware"),
        ({"timeout": 0}, "seconds above 0"),
    ):
        with pytest.raises(TlaOptionError, match=cause), tlasim.options(**values):
            pass


def test_a_kernel_of_another_generation_than_the_platform_is_refused():
    text = """
        x = tensor(np.zeros(3, np.float32))
        compiled = tla.compile(scale, x, x, 1.0, options="--npu-arch=2201")
        print(compiled(x, x, 1.0).chip)
        with tlasim.options(platform="a2a3sim"):
            compiled(x, x, 1.0)
    """
    machine = Machine()
    done = machine.run("tla-run", "--platform", "a5sim", script(text))
    assert (done.returncode, done.stdout) == (1, "Ascend950PR_9589\n")
    assert "compiled for --npu-arch 3510, which the platform a2a3sim does not run" in done.stderr
    done = machine.run("tla-sim", *REPLAY, "--platform", "a2a3sim")
    assert done.returncode == 2
    assert "is for the Ascend 950, but the platform a2a3sim is an Ascend 910B" in done.stderr


def test_the_compiler_takes_a_platform_in_place_of_an_architecture():
    sample = tla.from_dlpack(X.copy(), layout_tag=tla.arch.RowMajor)

    @tla.kernel
    def clear(x: tla.Tensor) -> None:
        with tla.vector():
            x[0] = 0

    assert tla.compile(clear, sample, options="--platform a5")(sample).chip == "Ascend950PR_9589"
    with pytest.raises(tla.TlaKernelCompileError, match="unknown platform 'a4'"):
        tla.compile(clear, sample, options="--platform a4")

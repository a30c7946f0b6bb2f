"""Past each limit of docs/limits.md the refusal is clear, also under a cap on memory."""

import os
import resource
import shutil
import subprocess
import threading
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from kernel_helpers import outputs
from process_support import limited, run, start
from tla_sim_support import SAMPLES, SHIFT, build, report

import add
import tlasim
import tlasim.tla as tla

MIB = 1 << 20
CAPPED = limited(resource.RLIMIT_AS, 400 * MIB)
DIFF = "tla-diff", "kernel.bin"
# Each with the name of its file, and its limit.
READERS = [
    (("tla-sim", "{}"), "k.bin", 256 * MIB),
    (("tla-objdump", "{}"), "k.bin", 256 * MIB),
    (("tla-compile", "{}", "-o", "new.bin"), "k.s", 256 * MIB),
    (("tla-compile", "{}", "-o", "new.bin"), "k.mlir", 256 * MIB),
    (("tla-sim", "kernel.bin", "--chip", "{}"), "chip.toml", MIB),
    ((*DIFF, "--profile", "{}"), "times.csv", 256 * MIB),
    (("tla-sim", "kernel.bin", "--arg", "x={}"), "x.npy", None),
    (("tla-sim", "kernel.bin", "--case", "{}"), "case.h5", None),
    ((*DIFF, "--against", "{}"), "y.npz", None),
    (("tla-view", "{}"), "trace.h5", None),
]


def refusal(*words):
    done = run(*words, preexec_fn=CAPPED)
    assert done.returncode == 2, done.stderr
    return done.stderr.splitlines()[-1]


def filled(command, name):
    return [word.format(name) for word in command]


@pytest.mark.parametrize(("command", "name", "limit"), READERS, ids=str)
def test_a_huge_file_a_device_and_a_folder_are_refused(command, name, limit):
    build(SHIFT)
    with open(name, "wb") as file:
        file.truncate((limit or 64 << 30) + 1)
    assert f"{name}: " in (line := refusal(*filled(command, name)))
    assert limit is None or f"larger than the limit of {limit} bytes" in line
    os.remove(name)
    os.symlink("/dev/zero", name)
    assert "not a regular file" in refusal(*filled(command, name))
    os.remove(name)
    os.mkdir(name)
    assert f"{name}: " in refusal(*filled(command, name))


def test_a_pipe_that_nothing_writes_to_is_refused():
    build(SHIFT)
    for name in {name for _, name, _ in READERS}:
        os.mkfifo(name)
    processes = [
        (name, start(*filled(command, name), stderr=subprocess.PIPE, text=True))
        for command, name, _ in READERS
    ]
    for name, process in processes:
        assert f"{name}: cannot read: " in process.communicate(timeout=60)[1]
        assert process.returncode == 2


def test_a_pipe_with_a_writer_is_read():
    content = build(SHIFT).to_bytes()
    os.mkfifo("pipe")
    threading.Timer(0.2, Path("pipe").write_bytes, [content]).start()
    assert report("pipe")["cycles"] == report("kernel.bin")["cycles"]


def test_sizes_that_a_small_file_claims_are_refused():
    build(SHIFT)
    with open("x.npy", "wb") as file:
        header = {"descr": "<i4", "fortran_order": False, "shape": (1 << 40,)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "x.npy: truncated" in refusal("tla-sim", "kernel.bin", "--arg", "x=x.npy")

    with h5py.File("y.h5", "w") as file:
        file.create_dataset("y", (1 << 31,), np.int32, chunks=(1 << 20,))
    assert f"y: claims {4 << 31} bytes" in refusal(*DIFF, "--against", "y.h5")

    with (
        zipfile.ZipFile("y.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("y.npy", "w") as member,
    ):
        for _ in range(257):
            member.write(bytes(MIB))
    assert f"y.npy: claims {257 * MIB} bytes" in refusal(*DIFF, "--against", "y.npz")

    shutil.copy(SAMPLES / "trace-v1.h5", "trace.h5")
    with h5py.File("trace.h5", "r+") as file:
        file["events/core"].resize((1 << 40,))
    assert f"claims {1 << 40} rows" in refusal("tla-view", "trace.h5")


def nested_assembly(depth):
    return ".kernel k\n.function main kind=vector\n" + "if 1\n" * depth + "end\n" * depth


DEEP = 100_000
ALIASES = "".join(f"#l{i + 1} = loc(callsite(#l{i} at #l{i}))\n" for i in range(100))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("k.s", nested_assembly(257), "nested more than 256 deep"),
        ("k.mlir", "module {\n" * DEEP, "k.mlir:513: nested more than 512 deep"),
        ("k.mlir", "#a = " + "[" * DEEP, "nested more than 512 deep"),
        ("k.mlir", "!a = " + "tuple<() -> " * DEEP, "nested more than 512 deep"),
        ("k.mlir", "#a = affine_map<(d) -> (" + "- " * DEEP, "nested more than 512 deep"),
        ("k.mlir", '#l0 = loc("a":1:1)\n' + ALIASES, "expands to more than 4096 parts"),
    ],
    ids=["assembly", "regions", "arrays", "types", "signs", "aliases"],
)
def test_deep_nesting_is_refused(name, text, cause):
    Path(name).write_text(text)
    for command in ["tla-compile", "tla-opt"] if name == "k.mlir" else ["tla-compile"]:
        done = run(command, name, "-o", "new")
        assert done.returncode in (1, 2) and cause in done.stderr
    if name == "k.mlir":
        done = run("tla-opt", input=text)
        assert done.returncode == 2 and cause.replace(name, "<stdin>") in done.stderr


@pytest.mark.parametrize("value", ["[" * DEEP, "{a=" * DEEP, "{" + "a." * DEEP + "a=1}"], ids=len)
def test_a_deeply_nested_chip_file_is_refused(value):
    build(SHIFT)
    Path("chip.toml").write_text(f"format = 1\nx = {value}")
    assert "not a chip file" in refusal("tla-sim", "kernel.bin", "--chip", "chip.toml")


@tla.jit
def descend(out, n, depth):
    if tla.const_expr(depth == 0):
        out[0] = n
    elif n > depth:
        descend(out, n, depth - 1)


@tla.kernel
def nested(out: tla.Tensor, n: tla.Int32, depth: tla.Constexpr[int]):
    descend(out, n, depth)


@pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")
def test_a_kernel_may_nest_up_to_the_limit():
    assert outputs(nested, 1, 1000, 256) == [1000]
    with pytest.raises(tla.TlaCoreAPIError, match=r"test_limits.py:\d+: .* more than 256 deep"):
        outputs(nested, 1, 1000, 257)


def test_a_kernel_has_a_limit_of_operations(monkeypatch):
    monkeypatch.setattr("tlasim.staging.trace.MAX_OPERATIONS", 30)
    with pytest.raises(tla.TlaCoreAPIError, match=r"\.py:\d+: .* more than 30 operations"):
        add.prepare()


def sweep(command, step):
    """Raises the cap from the least under which the command starts, until it succeeds."""
    refused = 0
    for cap in range(step, 1000 * MIB, step):
        capped = limited(resource.RLIMIT_AS, cap)
        if refused == 0 and run(command[0], "--version", preexec_fn=capped).returncode != 0:
            continue
        done = run(*command, preexec_fn=capped)
        if done.returncode == 0:
            return refused
        assert done.returncode == 2 and "memory" in done.stderr, (cap, done)
        refused += 1
    raise AssertionError("no cap was large enough")


def test_commands_run_out_of_memory_cleanly():
    problem = add.prepare(length=1 << 22, chunk=128)
    with tlasim.options(capture=".", timing_only=True):
        problem.launch()
    given = "0-add/kernel.bin", "--case", "0-add/case.h5", "--threads", 8
    assert sweep(("tla-sim", *given, "--out", "out.h5", "--trace", "trace.h5"), 8 * MIB) > 0
    assert sweep(("tla-diff", *given, "--against", "out.h5"), 16 * MIB) > 0
    assert sweep(("tla-view", "trace.h5"), 16 * MIB) > 0
    assert sorted(os.listdir()) == ["0-add", "out.h5", "trace.h5"]


CAPPED_PYTHON = """
import pathlib, re, resource
import add, tlasim

problem, successes = add.prepare(length=1 << 21), 0
for room in [*range(0, 64, 2), 200, 400]:
    used = int(re.search(r"VmSize:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_AS, (used * 1024 + (room << 20), resource.RLIM_INFINITY))
    try:
        with tlasim.options(threads=8):
            problem.launch().save_trace("trace.h5")
        add.prepare(length=128, chunk=128 * (room + 1) % 8192 + 128)
        successes += 1
    except MemoryError:
        pass
    except tlasim.errors.TlaError as error:
        assert "memory" in str(error).lower(), error
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
assert 0 < successes < 34
problem.run()
"""


def test_python_runs_out_of_memory_cleanly_and_goes_on():
    done = run("python", "-c", CAPPED_PYTHON)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_launch_does_without_threads_that_cannot_start():
    script = "import add, tlasim\nwith tlasim.options(threads=8): add.prepare(length=1 << 22).run()"
    # No thread can get a stack of this size.
    huge_stacks = limited(resource.RLIMIT_STACK, 1 << 45)
    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the stack has a hard limit")
    done = run("python", "-c", script, preexec_fn=huge_stacks)
    assert (done.returncode, done.stderr) == (0, "")

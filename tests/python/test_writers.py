"""A full disk, a read-only folder or a kill leaves no half file, and spoils no old one."""

import glob
import os
import resource
import signal
import stat
import subprocess
import threading
import time
from pathlib import Path

import pytest
from process_support import await_writing, limited, obeying_permissions, run, start
from tla_sim_support import SHIFT, build, idle

import add
import tlasim
from tlasim import _native
from tlasim.files import write_whole

BUSY = ".kernel busy\n.function main kind=vector\nfor r0, 0, 1000000000, 1\npipe_barrier V\nend\n"
SIM = "tla-sim", "kernel.bin", "--block-num", 2
COMMANDS = {
    "kernel": ("tla-compile", "kernel.s", "-o"),
    "outputs": (*SIM, "--out"),
    "trace": (*SIM, "--trace"),
    "accesses": (*SIM, "--accesses"),
    "page": ("tla-view", "trace.h5", "-o"),
    "perfetto": ("tla-view", "trace.h5", "--format", "perfetto", "-o"),
    "msprof": ("tla-view", "trace.h5", "--format", "msprof", "-o"),
    "picture": ("tla-diff", "kernel.bin", "--against", "out.h5", "--picture"),
}


@pytest.fixture
def inputs():
    Path("kernel.s").write_text(SHIFT)
    build(SHIFT)
    assert run(*SIM, "--out", "out.h5", "--trace", "trace.h5").returncode == 0


def contents(folder):
    return {p: p.is_dir() or p.read_bytes() for p in Path(folder).rglob("*")}


@pytest.mark.parametrize("writer", COMMANDS)
@pytest.mark.usefixtures("inputs")
def test_a_command_that_cannot_write_changes_nothing(writer):
    command = *COMMANDS[writer], "folder/file"
    os.mkdir("folder")
    run(*command)
    size = max(len(data) for data in contents("folder").values() if data is not True)
    if writer == "msprof":
        os.rename("folder/file", "folder/other")
    else:
        Path("folder/file").write_text("old")
    before = contents("folder")
    for room in (0, size // 2, size - 1):
        done = run(*command, preexec_fn=limited(resource.RLIMIT_FSIZE, room))
        assert done.returncode == 2 and "cannot write: File too large" in done.stderr
        assert contents("folder") == before
    os.chmod("folder", 0o555)
    done = run(*command, preexec_fn=obeying_permissions)
    assert done.returncode == 2 and "folder/file: cannot write: Permission denied" in done.stderr
    assert contents("folder") == before


def test_tla_opt_keeps_the_old_file_unless_it_succeeds():
    Path("good.mlir").write_text(add.prepare(length=128).compiled.tlair_mlir)
    Path("bad.mlir").write_text("nonsense")
    Path("file").write_text("old")
    full = limited(resource.RLIMIT_FSIZE, 100)
    assert run("tla-opt", "bad.mlir", "-o", "file").returncode == 1
    done = run("tla-opt", "good.mlir", "-o", "file", preexec_fn=full)
    assert (done.returncode, done.stderr) == (
        2,
        "tla-opt: error: file: cannot write: File too large\n",
    )
    assert Path("file").read_text() == "old" and len(os.listdir()) == 3
    assert run("tla-opt", "good.mlir", "-o", "file").returncode == 0
    assert Path("file").read_text() == run("tla-opt", "good.mlir").stdout


FULL_DISK = """
import os, pathlib, resource, sys
import add, tlasim
from tlasim.errors import TlaError

def fails(room, write):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        write()
    except TlaError as error:
        assert "cannot write" in str(error) and "File too large" in str(error), error
        return True
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    return False

def capture():
    with tlasim.options(capture="runs"):
        problem.run()

os.environ["CATLASS_DSL_CACHE_DIR"] = "cache"
assert not fails(100, lambda: add.prepare(length=5000).run()), "it needs no cache"
os.environ.update(CATLASS_DSL_KEEP="all", CATLASS_DSL_DUMP_DIR="dumps")
assert fails(100, lambda: add.prepare(length=5000))
assert not any(path.is_file() for path in pathlib.Path().rglob("*"))
del os.environ["CATLASS_DSL_KEEP"]

problem = add.prepare(length=5000)
result = problem.run()
tuning = tlasim.tune(lambda n: problem.run(), {"n": [1]}, progress=False)
for write in result.save_trace, problem.compiled.save, tuning.save_csv, tuning.save_plot:
    write("file")
    whole, descriptors = pathlib.Path("file").read_bytes(), len(os.listdir("/proc/self/fd"))
    for room in range(0, len(whole), len(whole) // 40):
        assert fails(room, lambda: write("file"))
        assert pathlib.Path("file").read_bytes() == whole
    assert len(os.listdir("/proc/self/fd")) == descriptors
    write("file")
    assert pathlib.Path("file").read_bytes() == whole
for room in 100, 20_000:
    assert fails(room, capture)
    assert os.listdir("runs") == []
capture()
assert sorted(os.listdir("runs/0-add")) == ["case.h5", "kernel.bin", "trace.h5"]
assert not list(pathlib.Path().rglob(".*"))
"""


def test_python_goes_on_after_any_number_of_failed_writes():
    done = run("python", "-c", FULL_DISK)
    assert (done.returncode, done.stderr) == (0, "")


def has_nameless_files():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize("flag", ["--out", "--trace", "--accesses"])
def test_a_kill_in_mid_write_leaves_the_old_file_and_nothing_else(flag):
    large = idle(f"t type=i8 origin=[{2**29}] sample_array=[{2**29}]")
    build(large if flag == "--out" else BUSY)
    Path("file").write_text("old")
    with start("tla-sim", "kernel.bin", flag, "file") as process:
        await_writing(process)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert Path("file").read_text() == "old"
    left = [name for name in os.listdir() if has_nameless_files() or name[0] != "."]
    assert sorted(left) == ["file", "kernel.bin"]


CAPTURE = """
import add, tlasim
with tlasim.options(capture="runs"):
    add.prepare(length=int(input())).launch()
"""


def test_a_kill_in_mid_capture_leaves_no_numbered_folder():
    with start("python", "-c", CAPTURE, stdin=subprocess.PIPE) as process:
        os.write(process.stdin.fileno(), b"10000000\n")
        while process.poll() is None and not glob.glob("runs/.*/kernel.bin"):
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    for folder in glob.glob("runs/*"):  # if the kill came late
        assert {"kernel.bin", "case.h5"} <= set(os.listdir(folder))
    assert run("python", "-c", CAPTURE, input="128").returncode == 0
    assert sorted(os.listdir(max(glob.glob("runs/*")))) == ["case.h5", "kernel.bin", "trace.h5"]


@pytest.mark.parametrize(
    "command",
    [
        SIM,
        (*SIM, "--json", "--out", "new.h5"),
        ("tla-objdump", "kernel.bin"),
        ("tla-view", "trace.h5"),
        ("tla-diff", "kernel.bin", "--against", "out.h5"),
        ("tla-compile", "--help"),
        ("tla-opt", "empty.mlir"),
        ("tla-run", "--version"),
    ],
    ids=lambda command: command[0],
)
@pytest.mark.usefixtures("inputs")
def test_a_full_or_closed_stdout_is_an_error(command):
    Path("empty.mlir").touch()
    with open("/dev/full", "w") as full:
        runs = run(*command, stdout=full), run(*command, preexec_fn=lambda: os.close(1))
    for done in runs:
        assert done.returncode == 2 and "cannot write to standard output" in done.stderr


def test_a_file_keeps_its_links_and_permissions():
    Path("real").write_text("old")
    os.chmod("real", 0o600)
    os.symlink("real", "link")
    write_whole(Path("link"), b"new")
    assert Path("link").is_symlink() and Path("real").read_text() == "new"
    assert stat.S_IMODE(os.stat("real").st_mode) == 0o600


def test_a_pipe_is_written_to_and_never_replaced():
    os.mkfifo("pipe")
    problem, received = add.prepare(length=128), []
    with pytest.raises(tlasim.errors.TlaError, match="pipe: cannot write: not a regular file"):
        problem.run().save_trace("pipe")
    with pytest.raises(OSError, match="nothing reads from it"):
        write_whole(Path("pipe"), b"text")

    Path("kernel.s").write_text(SHIFT)
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_bytes()))
    reader.start()
    assert run("tla-compile", "kernel.s", "-o", "pipe").returncode == 0
    reader.join()
    assert received[0] == _native.Kernel.assemble(SHIFT).to_bytes()
    assert Path("pipe").is_fifo()

"""Threads, forks, many launches, Ctrl-C and the progress bar."""

import contextlib
import os
import pty
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from process_support import run, start
from tla_sim_support import ENDLESS, build

import add
import matmul
import softmax
import tlasim

ERASE = "\r\x1b[K"


def test_threads_compile_launch_and_trace_at_once(monkeypatch):
    monkeypatch.setenv("CATLASS_DSL_CACHE", "0")
    makers = [
        lambda: add.prepare(length=300_000),
        lambda: matmul.prepare(m=200, n=130, k=270),
        lambda: softmax.prepare(rows=75),
    ]

    def work(number):
        with tlasim.options(capture="runs", threads=1 + number % 2):
            return makers[number % 3]().run().cycles

    with ThreadPoolExecutor(6) as pool:
        cycles = list(pool.map(work, range(12)))
    assert cycles == [make().run().cycles for make in makers] * 4
    assert len(os.listdir("runs")) == 12


FORKS = """
import os, pathlib, signal, sys, threading, warnings
import numpy as np
import add, harness, tlasim, tlasim.tla as tla

warnings.simplefilter("ignore")
os.environ["CATLASS_DSL_CACHE"] = "0"
source = pathlib.Path("k.cpp").resolve()
source.write_text('''#include "tensor.h"
extern "C" __aicore__ void kernel_entry(__gm__ int64_t *args) {
  auto *x = reinterpret_cast<__gm__ int *>(((__gm__ ChipTensor *)args[0])->buffer.addr);
  for (volatile int i = 0; i < x[1]; i = i + 1) pipe_barrier(PIPE_V);
  x[0] = 7;
}''')

@tla.kernel(external_source=source, core_type="aiv")
def in_cpp(x: tla.Tensor): ...

def python_kernel(is_child):
    with tlasim.options(capture=f"runs{os.getpid()}", threads=2):
        add.prepare(length=1000 if is_child else 1 << 20).run()

def cpp_kernel(is_child):
    x = np.array([0, 1 if is_child else 100_000], np.int32)
    compiled(harness.tensor(x))
    assert x[0] == 7

work, over = globals()[sys.argv[1]], threading.Event()
if work is cpp_kernel:
    compiled = tla.compile(in_cpp, harness.tensor(np.zeros(2, np.int32)))
else:
    import numpy.random  # a child cannot finish another thread's import

def keep_busy():
    while not over.is_set():
        work(False)

busy = threading.Thread(target=keep_busy)
busy.start()
try:
    for _ in range(10):
        over.wait(0.02)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            work(True)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
finally:
    over.set()
"""


@pytest.mark.parametrize("work", ["python_kernel", "cpp_kernel"])
def test_a_child_works_though_another_thread_was_busy_at_the_fork(work, tmp_path):
    (tmp_path / "forks.py").write_text(FORKS)
    done = run("python", "forks.py", work)
    assert (done.returncode, done.stderr) == (0, "")


MANY = """
import os, pathlib, re
import add

def usage():
    status = pathlib.Path("/proc/self/status").read_text()
    numbers = [int(re.search(name + r":\\s*(\\d+)", status)[1]) for name in ("VmRSS", "Threads")]
    return *numbers, len(os.listdir("/proc/self/fd"))

problem = add.prepare(length=256, chunk=128, blocks=2)
for count in 500, 10_000:
    for _ in range(count):
        problem.launch()
    print(*usage())
problem.check()
"""


def test_ten_thousand_launches_do_not_grow_the_process():
    done = run("python", "-c", MANY)
    assert done.returncode == 0, done.stderr
    before, after = (np.array(line.split(), int) for line in done.stdout.splitlines())
    kib, threads, descriptors = after - before
    assert kib < 500 and (threads, descriptors) == (0, 0)


INTERRUPTED = """
import pathlib, signal, sys
import numpy as np
import tlasim, tlasim.tla as tla

pathlib.Path("slow").write_text("#!/bin/sh\\nexec sleep 1000")
pathlib.Path("slow").chmod(0o755)
pathlib.Path("k.cpp").write_text('extern "C" void kernel_entry(__gm__ int64_t *args) {}')

@tla.kernel
def staging(x: tla.Tensor):
    (lambda: [0 for _ in iter(int, 1) if False])()

@tla.kernel(external_source=pathlib.Path("k.cpp").resolve(), core_type="aiv")
def building(x: tla.Tensor): ...

@tla.kernel
def scalar(x: tla.Tensor):
    for i in tla.range(2**31 - 1):
        for j in tla.range(i):
            x[0] = j

@tla.kernel
def simt(x: tla.Tensor):
    with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=2048):
        for i in tla.range(2**31 - 1):
            tla.arch.sync_threads()

x = tla.from_dlpack(np.zeros(1, np.int32), layout_tag=tla.arch.RowMajor)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for kernel in staging, building, scalar, simt:
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with tlasim.options(budget=2**63 - 1):
            kernel(x)()
    except KeyboardInterrupt:
        print(kernel.__name__)
"""


def test_ctrl_c_ends_each_stage_that_would_take_for_ever(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(tmp_path / "slow"))
    (tmp_path / "script.py").write_text(INTERRUPTED)
    done = run("python", "script.py", timeout=60)
    assert done.stdout.split() == ["staging", "building", "scalar", "simt"], done.stderr


@contextlib.contextmanager
def on_terminal(*words):
    """The process, and a function that gives its terminal's text up to a pattern or the end."""
    screen, terminal = pty.openpty()
    shown = bytearray()

    def read(until=None):
        with contextlib.suppress(OSError):  # once the process has gone
            while not (until and re.search(until, shown.decode())):
                shown.extend(os.read(screen, 4096))
        return shown.decode()

    with start(*words, stderr=terminal, stdout=subprocess.DEVNULL) as process:
        os.close(terminal)
        try:
            yield process, read
        finally:
            process.kill()
            os.close(screen)


@pytest.fixture(autouse=True)
def capable_terminal_and_ample_budget(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TLASIM_BUDGET", str(10**12))


# Half of its blocks end at once.
HALF = ENDLESS.replace("  loop", "  block_idx r1\n  if r1\n  loop") + "  end\n"
BAR = r"\[#{12} {12}\]  50% +(\d+) s  endless"
LAUNCH = """
import signal, sys, time
import numpy as np
import tlasim, tlasim.tla as tla

@tla.kernel
def endless(x: tla.Tensor):
    for i in tla.range(2):
        while i > 0 and x[0] != 0:
            x[0] = x[0] + 1

def launch(n=0):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, float(sys.argv[2]))
    try:
        endless(tla.from_dlpack(np.ones(1, np.int32), layout_tag=tla.arch.RowMajor))()
    except KeyboardInterrupt:
        raise RuntimeError("stopped") from None

if sys.argv[1] == "tune":
    tlasim.tune(launch, {"n": [1]})
try:
    sys.argv[1] == "tune" or launch()
except RuntimeError:
    print("stopped", file=sys.stderr)
"""


@pytest.mark.parametrize("command", [("tla-sim",), ("tla-diff", "--against", "x.npy")], ids=str)
def test_a_long_command_shows_a_bar_after_a_second(command):
    build(HALF.replace(".function", ".argument x type=i32 origin=[1]\n.function"))
    np.save("x.npy", np.zeros(1, np.int32))
    with on_terminal(*command, "kernel.bin", "--block-num", 2) as (_, read):
        assert int(re.search(BAR, read(until=BAR))[1]) >= 1


def test_a_bar_is_erased_when_the_launch_ends(tmp_path):
    (tmp_path / "launch.py").write_text(LAUNCH)
    with on_terminal("python", "launch.py", "alone", 100) as (process, read):
        read(until=BAR)
        process.send_signal(signal.SIGINT)
        assert re.search(BAR + re.escape(ERASE) + "stopped\r\n$", read())


def test_no_bar_is_shown_early_or_in_a_file_or_under_the_tuner(tmp_path):
    (tmp_path / "launch.py").write_text(LAUNCH)
    with (
        on_terminal("python", "launch.py", "alone", 0.5) as (_, read_short),
        on_terminal("python", "launch.py", "tune", 2) as (_, read_tuner),
    ):
        piped = run("python", "launch.py", "alone", 2).stderr
        assert piped.endswith("stopped\n") and "%" not in piped
        assert "stopped" in (short := read_short()) and "%" not in short
        assert "1 of 1 done" in (tuned := read_tuner()) and "%" not in tuned

"""Measures tla-sim against NumPy on this machine. docs/speed.md gives the method."""

import argparse
import contextlib
import functools
import io
import json
import multiprocessing
import os
import platform
import re
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tlasim

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TLA_SIM = Path(sysconfig.get_path("scripts")) / "tla-sim"
sys.path.insert(0, str(EXAMPLES))

import add  # noqa: E402
import flash_attention  # noqa: E402
import harness  # noqa: E402
import matmul  # noqa: E402
import softmax  # noqa: E402

# OpenBLAS's threads spin for about this long after a product, and would slow what comes next.
SETTLE_SECONDS = 0.2
MEMORY_TARGET_MB = 300
CHECKING_TARGETS = {"matmul": 1.25, "softmax": 2, "attention": 2}


def matmul_problem(tiny):
    size = 300 if tiny else 4096
    return matmul.prepare(size, size, size, tile_m=256, tile_n=256, tile_k=128, l0_k=64, blocks=32)


def add_problem(tiny):
    return add.prepare(length=1 << (16 if tiny else 26), chunk=1 << 14, blocks=64)


def softmax_problem(tiny):
    return softmax.prepare(rows=64 if tiny else 16384, columns=1000, blocks=64)


def attention_problem(tiny):
    return flash_attention.prepare(heads=8, length=128 if tiny else 4096, depth=128, blocks=32)


class Seconds(NamedTuple):
    wall: float
    cpu: float


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(work):
    wall, cpu = time.perf_counter(), cpu_seconds()
    value = work()
    return Seconds(time.perf_counter() - wall, cpu_seconds() - cpu), value


def print_line(name, *cells):
    print(f"{name:<24}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def report(name, ours, theirs, target):
    """Prints the least of each side's times, and their ratios."""
    ours, theirs = (Seconds(*map(min, zip(*times, strict=True))) for times in (ours, theirs))
    ratios = [f"{a / b:.2f}x" for a, b in zip(ours, theirs, strict=True)]
    print_line(name, *(f"{1000 * t:.1f}" for t in (*ours, *theirs)), *ratios, f"{target}x")


def compare_launches(make_problem, target, variants, name, settings):
    """Times NumPy and each variant of the launch in turns, and checks every launch."""
    problem = make_problem(settings.tiny)
    inputs = problem.float_inputs()
    cycles = problem.launch().cycles
    theirs, ours = [], {label: [] for label in variants}
    for _ in range(settings.repeats):
        seconds, expected = timed(lambda: problem.reference(*inputs))
        theirs.append(seconds)
        time.sleep(0 if settings.tiny else SETTLE_SECONDS)
        for label, options in variants.items():
            problem.output.fill(np.nan)
            with tlasim.options(**options):
                seconds, result = timed(problem.launch)
            ours[label].append(seconds)
            if result.findings or result.cycles != cycles:
                raise harness.Mismatch(f"expected {cycles} cycles and no finding, not {result}")
            if not options.get("timing_only"):
                problem.check(expected)
    for label, times in ours.items():
        report(name + label, times, theirs, target)
    if name in CHECKING_TARGETS:
        report(name + " / no check", ours[""], ours[" --no-check"], CHECKING_TARGETS[name])


def compare_process(name, command, target, settings):
    """Times a whole process against one that imports NumPy."""
    commands = [sys.executable, "-c", "import numpy"], command
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed package has its bytecode, so the untimed first run makes it for both sides.
        variables = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
        run = functools.partial(
            subprocess.run, check=True, capture_output=True, env=os.environ | variables
        )
        rounds = [
            [timed(functools.partial(run, line))[0] for line in commands]
            for _ in range(1 + (1 if settings.tiny else 3 * settings.repeats))
        ]
    theirs, ours = zip(*rounds[1:], strict=True)
    report(name, ours, theirs, target)


def process(name, settings):
    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder) / "kernel.bin"
        problem = add.prepare(length=128)
        problem.run()
        problem.compiled.save(kernel)
        compare_process(name, [TLA_SIM, kernel], 0.5, settings)


COMPILE = """
import os, sys
os.environ["CATLASS_DSL_CACHE"] = "0"
sys.path.insert(0, sys.argv[1])
import flash_attention, harness, tlasim.tla as tla
sample = harness.tensor(harness.unwritten((128, 128), "float16"))
tla.compile(flash_attention.flash_attention, *[sample] * 4, 128, 128, False).save(sys.argv[2])
"""


def compile_time(name, settings):
    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder) / "kernel.bin"
        compare_process(name, [sys.executable, "-c", COMPILE, EXAMPLES, kernel], 2, settings)
        subprocess.run([TLA_SIM, kernel], check=True, capture_output=True)


def bytes_beyond_tensors(tiny):
    problem = matmul_problem(tiny)
    problem.launch()
    peak = peak_kib()
    problem.check()
    return 1024 * peak - sum(array.nbytes for array in (*problem.inputs, problem.output))


def memory(name, settings):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        megabytes = fresh.submit(bytes_beyond_tensors, settings.tiny).result() / 1e6
    print(f"{name:<24}{megabytes:.0f} MB beyond the matmul's tensors; at most {MEMORY_TARGET_MB}")


def trace(name, settings):
    """Times tla-sim on the matmul with a trace against the same without."""
    problem = matmul_problem(settings.tiny)
    with tempfile.TemporaryDirectory() as folder:
        with tlasim.options(capture=folder, timing_only=True):
            problem.launch()
        (run,) = Path(folder).iterdir()
        plain = [TLA_SIM, run / "kernel.bin", "--case", run / "case.h5"]
        traced, untraced = [], []
        for _ in range(settings.repeats):
            for times, line in ((untraced, plain), (traced, [*plain, "--trace", run / "trace.h5"])):
                start = functools.partial(subprocess.run, line, check=True, capture_output=True)
                times.append(timed(start)[0])
        report(name + " / no trace", traced, untraced, 1.2)
        events, size = events_in(run / "trace.h5"), (run / "trace.h5").stat().st_size
    print(
        f"{name + ' on disk':<24}{size / events:.1f} bytes for each of {events} events; at most 20"
    )


def events_in(trace_file):
    line = [TLA_SIM.with_name("tla-view"), trace_file, "--json"]
    return json.loads(subprocess.run(line, check=True, capture_output=True).stdout)["events"]


def peak_kib():
    """Unlike getrusage's figure, this one does not inherit the parent's peak."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def kib_to_trace(length, chunk, trace_file):
    result = add.prepare(length=length, chunk=chunk).launch()
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak anew
    before = peak_kib()
    result.save_trace(trace_file)
    return peak_kib() - before


def trace_memory(name, settings):
    length, chunks = 1 << (16 if settings.tiny else 24), (1280, 128)
    cells = []
    with tempfile.TemporaryDirectory() as folder:
        trace_file = Path(folder) / "trace.h5"
        for chunk in chunks:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                kib = fresh.submit(kib_to_trace, length, chunk, trace_file).result()
            cells.append(f"{kib / 1024:.1f} MiB more for {events_in(trace_file)} events")
    print(f"{name:<24}{'; '.join(cells)}")


def kib_to_check(k):
    problem = matmul.prepare(64, 64, k, tile_m=16, tile_n=16, tile_k=16, l0_k=16, blocks=2)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_kib()
    with tlasim.options(timing_only=True):
        problem.launch()
    return peak_kib() - before


def check_memory(name, settings):
    cells = []
    for k in (160, 1600) if settings.tiny else (16_000, 160_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            kib = fresh.submit(kib_to_check, k).result()
        cells.append(f"{kib / 1024:.1f} MiB more for {k} iterations")
    print(f"{name:<24}{'; '.join(cells)}")


def check_values(name, settings):
    """CPU time with the option, over that without: on good inputs, with one NaN, and with all."""
    for kind in ("add", "matmul", "attention"):
        problem = scaled_problem(kind, 1, settings.tiny)

        def least(problem=problem, **options):
            with tlasim.options(**options), contextlib.redirect_stderr(io.StringIO()):
                return min(timed(problem.launch)[0].cpu for _ in range(settings.repeats))

        plain, ratios = max(least(), 1e-6), []
        for spoilt in (slice(0), slice(1), slice(None)):
            problem.inputs[0].reshape(-1)[spoilt] = np.nan
            ratios.append(least(check_values=True) / plain)
        cells = "{:.1f}x if clean, {:.0f}x with one NaN, {:.0f}x with nothing else".format(*ratios)
        print(f"{f'{name} {kind}':<24}{cells}")


def scaled_problem(kind, times, tiny):
    """Even at one times the work, the tensors are larger than the host's caches for each core."""
    if kind == "matmul":
        side = 64 if tiny else 2048
        tiles = {"tile_m": 256, "tile_n": 256, "tile_k": 128, "l0_k": 64}
        return matmul.prepare(times * side // 2, side, side, blocks=32, **tiles)
    if kind == "add":
        return add.prepare(length=times << (10 if tiny else 23), chunk=1 << 14, blocks=64)
    if kind == "softmax":
        return softmax.prepare(rows=times * (2 if tiny else 3072), columns=1000, blocks=64)
    return flash_attention.prepare(heads=2 * times, length=16 if tiny else 2048, blocks=32)


def cost_at_scale(kind, times, settings):
    """The least CPU time of a launch, and how far launches raise the peak resident size."""
    problem = scaled_problem(kind, times, settings.tiny)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_kib()
    seconds = min(timed(problem.launch)[0].cpu for _ in range(settings.repeats))
    kib = peak_kib() - before
    problem.check()
    return seconds, kib / 1024


def scale(name, settings):
    costs = []
    for times in (1, 10):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            kind = name.removeprefix("scale-")
            costs.append(fresh.submit(cost_at_scale, kind, times, settings).result())
    (seconds, mib), (more_seconds, more_mib) = costs
    print(
        f"{name:<24}{1000 * seconds:.0f} and {1000 * more_seconds:.0f} CPU ms: "
        f"{more_seconds / max(seconds, 1e-6):.1f}x, at most 12x; "
        f"{mib:.0f} and {more_mib:.0f} MiB beyond the tensors"
    )


CHECKS_ON_AND_OFF = {"": {"check": True}, " --no-check": {"check": False}}
TIMING_ONLY = {" --no-check": {"check": False, "timing_only": True}}
ROWS = {
    "matmul": functools.partial(compare_launches, matmul_problem, 1.5, CHECKS_ON_AND_OFF),
    "timing-only": functools.partial(compare_launches, matmul_problem, 0.25, TIMING_ONLY),
    "add": functools.partial(compare_launches, add_problem, 3, CHECKS_ON_AND_OFF),
    "softmax": functools.partial(compare_launches, softmax_problem, 3, CHECKS_ON_AND_OFF),
    "attention": functools.partial(compare_launches, attention_problem, 3, CHECKS_ON_AND_OFF),
    "process": process,
    "compile": compile_time,
    "memory": memory,
    "check-memory": check_memory,
    "check-values": check_values,
    "trace": trace,
    "trace-memory": trace_memory,
    **{f"scale-{kind}": scale for kind in ("matmul", "add", "softmax", "attention")},
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--repeats", type=int, default=3, help="how often to time each [3]")
    parser.add_argument("--tiny", action="store_true", help="small sizes, to test this script")
    settings = parser.parse_args()
    if unknown := [name for name in settings.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(ROWS)}")
    if settings.repeats < 1:
        parser.error("--repeats must be at least 1")
    return settings


def main():
    settings = parse_arguments()
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(f"NumPy {np.__version__}, {cores} {platform.machine()} cores, load {load:.1f}")
    for variable in os.environ:
        if variable.startswith(("OPENBLAS_", "OMP_NUM_THREADS", "TLASIM_THREADS")):
            print(f"note: {variable} is set, which may skew the ratios")
    print_line("", *["tla-sim"] * 2, *["NumPy"] * 2, *["ratio"] * 2)
    print_line("", *["wall ms", "CPU ms"] * 2, "wall", "CPU", "at most")
    for name in settings.rows or ROWS:
        try:
            ROWS[name](name, settings)
        except harness.Mismatch as error:
            sys.exit(f"{name}: {error}")


if __name__ == "__main__":
    main()

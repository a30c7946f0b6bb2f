"""The examples, through their `prepare` functions and their command lines."""

import functools
import importlib
import random
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tla_sim_support

import add
import flash_attention
import harness
import matmul
import softmax
import tlasim
import tlasim.tla as tla

EXAMPLES = Path(harness.__file__).parent
NAMES = sorted(path.stem for path in EXAMPLES.glob("*.py") if "def prepare(" in path.read_text())
# Few blocks, so that each reuses its buffers; and sizes that leave tails.
CASES = [
    ("add", dict(length=20_001, chunk=256, blocks=3)),
    ("matmul", dict(m=300, n=130, k=270, blocks=2)),
    ("matmul", dict(m=200, n=130, k=270, buffers=1, blocks=1)),
    ("softmax", dict(rows=75, columns=1000, blocks=2)),
    ("softmax", dict(rows=1, columns=1)),
    ("softmax", dict(rows=9, columns=128, batch=1, blocks=1)),
    ("rms_norm", dict(rows=43, columns=777, blocks=2)),
    ("rms_norm", dict(rows=7, columns=64, dtype="float32", batch=2, blocks=1)),
    ("rms_norm", dict(rows=1, columns=3, dtype="bfloat16")),
    ("matmul_epilogue", dict(m=257, n=300, k=150, blocks=2)),
    ("matmul_epilogue", dict(m=75, n=99, k=5, dtype="float32", tile_m=32, tile_n=48, blocks=1)),
    ("matmul_epilogue", dict(m=1, n=1, k=1, dtype="bfloat16")),
    ("mx_matmul", dict(m=130, n=257, k=320, blocks=2)),
    ("mx_matmul", dict(m=17, n=150, k=192, dtype="fp4", blocks=1)),
    ("flash_attention", dict(heads=2, length=530, blocks=3)),
    ("flash_attention", dict(heads=3, length=333, depth=64, causal=True, blocks=2)),
    ("flash_attention", dict(heads=2, length=256, depth=72, dtype="bfloat16", blocks=1)),
    ("flash_attention", dict(heads=3, length=1, depth=5, causal=True, blocks=1)),
    ("ring_attention", dict(heads=2, length=530, blocks=3)),
    ("ring_attention", dict(heads=3, length=333, depth=72, causal=True, blocks=2)),
    ("ring_attention", dict(heads=3, length=1, depth=5, dtype="bfloat16", blocks=1)),
    ("prefetch", dict(rows=43, columns=128, rounds=3, blocks=20)),
    ("prefetch", dict(rows=75, columns=64, rounds=3, blocks=2)),
    ("simt_spmv", dict(rows=150, columns=99, blocks=2)),
]
ONLY_ON_950 = {"mx_matmul": "no MX", "simt_spmv": "no SIMT"}

pytestmark = pytest.mark.filterwarnings("error")


def run_cleanly(problem):
    result = problem.run()
    assert result.findings == []
    assert result.cycles > 0


def command(name, *flags):
    line = [sys.executable, EXAMPLES / f"{name}.py", *flags]
    return subprocess.run(line, capture_output=True, text=True, timeout=120)


def test_every_example_has_a_case():
    assert sorted({name for name, _ in CASES}) == NAMES


@pytest.mark.parametrize(("name", "parameters"), CASES, ids=str)
def test_agrees_with_numpy_and_draws_no_finding(name, parameters):
    run_cleanly(importlib.import_module(name).prepare(**parameters))


@pytest.mark.parametrize("name", NAMES)
def test_command_line_with_defaults(name):
    done = command(name)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.fullmatch(r"Agrees with NumPy\. Predicted time on \w+: [\d.]+ us\n", done.stdout)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--m", "0"], 2, "--m must be at least 1"),
        (["--dtype", "float17"], 2, "unknown type 'float17'"),
        (["--l0-k", "48"], 2, "k one of l0_k"),
        (["--save", "missing/kernel.bin"], 2, "missing/kernel.bin"),
        (["--tile-m", "512", "--tile-n", "512"], 1, "a_l0"),
    ],
)
def test_command_line_refuses(flags, status, message):
    done = command("matmul", *flags)
    assert done.returncode == status
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("fault", [np.nan, 0.1])
def test_the_check_notices_one_wrong_element(fault):
    problem = add.prepare(length=1000)
    problem.run()
    problem.output[-1] += fault
    with pytest.raises(harness.Mismatch):
        problem.check()


def random_size(rng, tile):
    """Often just beside a multiple of the tile or of a fractal."""
    edge = rng.choice([16, tile]) * rng.randint(0, 3) + rng.randint(-1, 1)
    return max(1, rng.choice([edge, rng.randint(1, 4 * tile)]))


@pytest.mark.parametrize("seed", range(48))
def test_random_matmul(seed):
    rng = random.Random(seed)
    dtype = ["float16", "bfloat16", "float32", "int8"][seed // 4 % 4]
    unit = 32 if dtype == "int8" else 16
    tile_m, tile_n, l0_k = (unit * rng.randint(1, most // unit) for most in (128, 128, 64))
    tile_k = l0_k * rng.randint(1, 3)
    problem = matmul.prepare(
        *(random_size(rng, tile) for tile in (tile_m, tile_n, tile_k)),
        dtype=dtype,
        out_dtype="int32" if dtype == "int8" else rng.choice(["float32", dtype]),
        column_major_a=bool(seed & 1),
        column_major_b=bool(seed & 2),
        tile_m=tile_m,
        tile_n=tile_n,
        tile_k=tile_k,
        l0_k=l0_k,
        blocks=rng.choice([1, 2, 3, 7, 50]),
        seed=seed,
    )
    run_cleanly(problem)


@pytest.mark.parametrize("seed", range(24))
def test_random_add(seed):
    rng = random.Random(seed)
    dtype = ["float16", "bfloat16", "float32", "int8", "int16", "int32"][seed % 6]
    chunk = 256 * rng.randint(1, 16)
    length = random_size(rng, chunk * rng.choice([1, 10]))
    run_cleanly(add.prepare(length, dtype, chunk, rng.choice([1, 2, 5, 100]), seed))


REPLAYED = {
    "cube": lambda: matmul.prepare(m=300, n=400, k=200, blocks=5),
    "vector": lambda: softmax.prepare(rows=200, columns=300, blocks=7),
    "mixed": lambda: flash_attention.prepare(heads=2, length=300, causal=True, blocks=4),
}


@pytest.mark.parametrize(("kind", "output"), [("cube", "c"), ("vector", "y"), ("mixed", "o")])
def test_a_captured_launch_replays_exactly(kind, output, tmp_path):
    problem = REPLAYED[kind]()
    with tlasim.options(capture="runs"):
        result = problem.run()
    (folder,) = (tmp_path / "runs").glob("0-*")
    for threads in (1, 2, 5):
        flags = "--case", folder / "case.h5", "--threads", threads, "--out", "out.h5"
        assert tla_sim_support.report(folder / "kernel.bin", *flags)["cycles"] == result.cycles
        with h5py.File("out.h5") as file:
            assert file[output][()].tobytes() == problem.output.tobytes()


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_kernel_runs_alone(name):
    importlib.import_module(name).prepare(**dict(reversed(CASES))[name]).compiled.save("kernel.bin")
    report = tla_sim_support.report("kernel.bin")
    assert report["cycles"] > 0
    assert report["findings"] == []


@pytest.mark.parametrize(
    ("name", "arch"),
    [(name, 3510) for name in NAMES] + [(name, 2201) for name in NAMES if name not in ONLY_ON_950],
)
def test_every_dump_parses_again_and_shared_bytes_change_nothing(name, arch, monkeypatch):
    def prepare(flags):
        options = f"--npu-arch {arch} {flags}"
        with monkeypatch.context() as patch:
            patch.setattr(tla, "compile", functools.partial(tla.compile, options=options))
            return importlib.import_module(name).prepare(**dict(reversed(CASES))[name])

    checked, unchecked = prepare("--verify roundtrip"), prepare("--verify none")
    assert checked.compiled._kernel.to_bytes() == unchecked.compiled._kernel.to_bytes()
    shared = prepare("--verify roundtrip --planner reuse")
    for problem in (checked, shared):
        run_cleanly(problem)
    assert shared.output.tobytes() == checked.output.tobytes()


def test_benchmarks_run_at_a_tiny_size():
    script = EXAMPLES.parent / "tests" / "benchmarks" / "speed.py"
    line = [sys.executable, script, "--tiny", "--repeats", "1"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    for row in (
        "matmul",
        "timing-only",
        "add",
        "softmax",
        "attention",
        "process",
        "compile",
        "memory",
        "trace",
        "trace-memory",
        "scale-attention",
    ):
        assert re.search(rf"^{row} .*\d", done.stdout, re.MULTILINE)

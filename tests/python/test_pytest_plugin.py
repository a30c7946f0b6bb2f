"""The pytest plugin, in pytest runs of its own."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from tla_sim_support import SAMPLES
from trace_support import run_tool

import add
import harness

TESTS = """
import os
import add, pytest

def test_passes():
    add.prepare(length=int(os.environ.get("LENGTH", 4096)), blocks=1).run()

@pytest.mark.parametrize("name", ["a/../b $(x)"])
def test_fails(name):
    for length in (100, 300):
        add.prepare(length=length).run()
    assert False
"""

WARNS = """
import numpy as np
import tlasim.tla as tla

@tla.kernel
def same_bytes(x: tla.Tensor) -> None:
    loaded = tla.flag("loaded", tla.arch.MTE2, tla.arch.MTE3)
    buffer = tla.allocate(64, tla.Float32, tla.AddressSpace.ub, 256)
    tile = tla.make_tensor_like(buffer, y(x, 0), tla.arch.RowMajor)
    with tla.vector():
        tla.copy(tile, y(x, 0))
        tla.set_flag(loaded)
        tla.wait_flag(loaded)
        tla.copy(y(x, 64), tile)

def y(x, at):
    return tla.get_tile(x, tla.make_coord(at), tla.make_shape(64))

def test_warns():
    x = tla.from_dlpack(np.ones(128, np.float32), layout_tag=tla.arch.RowMajor)
    tla.compile(same_bytes, x)(x, block_num=2)
"""


def run_pytest(source, *flags, **variables):
    Path("test_own.py").write_text(source)
    Path("scratch").mkdir(exist_ok=True)
    variables |= {
        "PYTHONPATH": str(Path(harness.__file__).parent),
        "TMPDIR": f"{Path.cwd()}/scratch",
    }
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_own.py", *flags],
        capture_output=True,
        text=True,
        env=os.environ | variables,
    )
    assert list(Path("scratch").glob("tlasim-*")) == []
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_a_failing_test_keeps_its_launches_and_they_replay(flags):
    status, output = run_pytest(TESTS, *flags, "--show-capture=no", "--tlasim-dir", "it's kept")
    assert status == 1 and "1 failed, 1 passed" in output
    (folder,) = Path("it's kept").iterdir()
    assert len(list(folder.glob("*/trace.h5"))) == 2
    first, second = re.findall(r"^tla-sim .*", output, re.MULTILINE)
    assert "/0-" in first
    assert run_tool(*shlex.split(second), "--out", "out.h5").returncode == 0
    with h5py.File("out.h5") as file:
        outputs = [dataset[()] for dataset in file.values()]
    x, y = add.prepare(length=300).inputs
    assert any(np.array_equal(output.ravel(), x + y) for output in outputs)


MISMATCHES = """
import add, numpy as np, tlasim

def test_compares():
    problem = add.prepare(length=300)
    problem.inputs[0][7] = np.inf
    problem.launch()
    with tlasim.options(check_values=True, budget=99_999):
        result = problem.launch()
    assert result.compare(out=np.nan_to_num(problem.inputs[0] + problem.inputs[1]))
"""


def test_a_mismatch_is_shown_in_full_and_a_replay_has_the_options_of_its_launch():
    _, output = run_pytest(MISMATCHES, "--tlasim-strict")
    assert re.search(
        r"^z: f16 .* 1 of 300 elements differ.*\n +first +z\[7\]", output, re.MULTILINE
    )
    (picture,) = Path("tlasim-failures").glob("*/mismatches.svg")
    assert str(picture) in output
    commands = re.findall(r"^tla-sim .*", output, re.MULTILINE)
    assert ["--budget=99999" in command for command in commands] == [False, True]
    plain, checked = (run_tool(*shlex.split(command)) for command in commands)
    assert (plain.returncode, checked.returncode) == (0, 1)
    assert "came in with the input 'x' at [7]" in checked.stderr


def test_a_launch_beyond_the_budget_keeps_its_binary_and_trace():
    _, output = run_pytest(TESTS, "--tlasim-keep-mib", "0.3", "--tlasim-dir", "kept")
    assert "1 more had no room" in output and output.count("\ntla-sim ") == 1
    assert sorted(path.name for path in Path("kept").glob("*/last/*")) == ["kernel.bin", "trace.h5"]


def test_warnings_fail_only_on_request():
    assert run_pytest(WARNS)[0] == 0
    status, output = run_pytest(WARNS, "--tlasim-strict")
    assert status == 1 and "[race]" in output and "\ntla-sim " in output


def test_cycles_are_held_to_a_baseline():
    flags = ["-k", "passes", "--tlasim-baseline", "cycles.json"]
    assert "no such file" in run_pytest(TESTS, *flags)[1]
    assert run_pytest(TESTS, *flags, "--tlasim-update-baseline", "-n", "2")[0] == 0
    cycles = add.prepare(length=4096, blocks=1).launch().cycles
    stored = json.loads(Path("cycles.json").read_text())["cycles"]
    assert stored == {"test_own.py::test_passes": {"add": cycles}}
    assert run_pytest(TESTS, *flags, LENGTH="1024")[0] == 0
    status, output = run_pytest(TESTS, *flags, LENGTH="8192")
    assert status == 1 and f"against {cycles} in cycles.json" in output
    assert run_pytest(TESTS, *flags, "--tlasim-tolerance", "100", LENGTH="8192")[0] == 0


def test_the_sample_baseline_is_read_and_outlives_a_failed_update():
    sample = (SAMPLES / "baseline-v1.json").read_text()
    Path("cycles.json").write_text(sample)
    flags = ["-k", "passes", "--tlasim-baseline", "cycles.json"]
    status, output = run_pytest(TESTS, *flags)
    assert status == 1 and "against 1 in cycles.json" in output
    full_disk = """
def teardown_module():
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
"""
    quiet = ["--capture=no", "-p", "no:cacheprovider"]
    status, output = run_pytest(TESTS + full_disk, *flags, *quiet, "--tlasim-update-baseline")
    assert status == 2 and "cannot write the baseline: File too large" in output
    assert "stored the cycles" not in output
    assert Path("cycles.json").read_text() == sample


FIXTURES = """
import add, pytest

@pytest.fixture(scope="module")
def shared():
    add.prepare(length=100, blocks=1).run()

@pytest.fixture
def own():
    add.prepare(length=4096, blocks=1).run()

@pytest.mark.parametrize("turn", [0, 1])
def test_uses(shared, own, turn):
    pass
"""


def test_no_test_pays_for_a_fixture_that_it_shares():
    assert run_pytest(FIXTURES, "--tlasim-baseline=c.json", "--tlasim-update-baseline")[0] == 0
    cycles = add.prepare(length=4096, blocks=1).launch().cycles
    assert list(json.loads(Path("c.json").read_text())["cycles"].values()) == [{"add": cycles}] * 2


def test_it_does_nothing_in_other_projects():
    source = "import sys\ndef test_fails():\n    assert 'tlasim' in sys.modules\n"
    status, output = run_pytest(source)
    assert status == 1 and "tla-sim" not in output
    assert not Path("tlasim-failures").exists()

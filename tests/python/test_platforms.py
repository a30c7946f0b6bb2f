"""The four platforms through Python and each command, the boards against cann_double."""

import json
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from cann_double import Machine
from kernel_helpers import launch
from test_board import script, succeeded
from test_hand_written import vector_kernel

import matmul_epilogue
import tlasim

CHIPS = {"a5": "Ascend950PR_9589", "a2a3": "Ascend910B2"}
FLAGS = {
    "a5": "--npu-arch=dav-3510 --cce-auto-sync=off",
    "a2a3": "--npu-arch=dav-2201 --cce-auto-sync=off --cce-disable-asc-reserved-ubuf",
}
SCALE_SCRIPT = """
    import sys
    x, y = np.arange(5, dtype=np.float32), np.zeros(5, np.float32)
    with tlasim.options(**({"platform": sys.argv[1]} if sys.argv[1:] else {})):
        compiled = tla.compile(scale, tensor(x), tensor(y), 1.0, options="--npu-arch 3510")
        result = compiled(tensor(x), tensor(y), 1.5)
    assert y.tolist() == (1.5 * x).tolist()
    print(result.chip, result.cycles > 0)
"""


def board_of(generation, **settings):
    return Machine(soc=CHIPS[generation], cubes={"a5": 32, "a2a3": 24}[generation], **settings)


def replay(name):
    return f"runs/0-{name}/kernel.bin", "--case", f"runs/0-{name}/case.h5"


@pytest.mark.parametrize("platform", ["a5sim", "a2a3sim", "a5", "a2a3"])
def test_a_platform_runs_from_python_and_each_command(platform):
    generation, is_simulated = platform.removesuffix("sim"), platform.endswith("sim")
    machine, chosen = board_of(generation), ("--platform", platform)

    def run(*command):
        printed = succeeded(machine.run(*command))
        built = [] if is_simulated else [f"-shared -fPIC -o {FLAGS[generation]}"]
        assert machine.values("bisheng") == built
        return printed

    expected = f"{CHIPS[generation]} {is_simulated}\n"
    assert run(sys.executable, script(SCALE_SCRIPT), platform) == expected
    assert run("tla-run", *chosen, "--capture", "runs", "script.py") == expected

    report = json.loads(run("tla-sim", *replay("scale"), *chosen, "--out", "out.h5", "--json"))
    assert (report["chip"], report["time_us"] > 0) == (CHIPS[generation], True)
    with h5py.File("out.h5") as out:
        assert out["y"][()].tolist() == [0, 1.5, 3, 4.5, 6]
    against = ("--against", "out.h5") if is_simulated else ()
    report = json.loads(run("tla-diff", *replay("scale"), *chosen, *against, "--json"))
    assert (report["ok"], report["chip"]) == (True, CHIPS[generation])
    assert report["device"] == (None if is_simulated else CHIPS[generation])


@pytest.mark.parametrize(("wanted", "present"), [("a5", "a2a3"), ("a2a3", "a5")])
def test_a_board_of_the_other_generation_is_refused(wanted, present):
    machine, chosen = board_of(present), ("--platform", wanted)
    capture = "--capture", "runs", script(SCALE_SCRIPT)
    succeeded(machine.run("tla-run", "--platform", f"{wanted}sim", *capture))
    for command in (
        ("tla-run", *chosen, "script.py"),
        ("tla-sim", *replay("scale"), *chosen),
        ("tla-diff", *replay("scale"), *chosen),
    ):
        done = machine.run(*command)
        assert (done.returncode, done.stdout, machine.values("bisheng")) == (3, "", []), done.stderr
        (line,) = done.stderr.splitlines()
        assert {"a5": "Ascend 950", "a2a3": "Ascend 910B"}[wanted] in line
        assert CHIPS[present] in line


@pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")
@pytest.mark.parametrize("generation", CHIPS)
def test_only_the_910b_gets_a_pipe_buffer_and_a_sync_address(generation):
    with tlasim.options(platform=f"{generation}sim", capture="runs"):
        problem = matmul_epilogue.prepare(m=75, n=99, k=50, blocks=2)
        problem.run()
    (capture,) = Path("runs").iterdir()
    flags = capture / "kernel.bin", "--case", capture / "case.h5", "--platform", generation
    machine = board_of(generation)
    refused = machine.run("tla-sim", *flags, "--accesses", "accesses.jsonl")
    assert (refused.returncode, "--accesses needs the simulator" in refused.stderr) == (2, True)
    listing = succeeded(machine.run("tla-objdump", flags[0]))
    each = [int(word[16:]) for word in listing.split() if word.startswith("bytes_per_block=")]
    assert len(each) == (generation == "a2a3")

    succeeded(machine.run("tla-sim", *flags))
    passed = [array.nbytes for array in (*problem.inputs, problem.output)]
    assert sorted(map(int, machine.values("bytes"))) == sorted(passed + [2 * n for n in each])
    assert machine.values("sync") == ["set", "set"] * len(each)
    if generation == "a2a3":
        assert int(*machine.values("ub")) <= 192 * 1024 - 256
        number = machine.calls().index("aclrtGetHardwareSyncAddr") + 1
        done = machine.run("tla-sim", *flags, fail=number)
        assert (done.returncode, "aclrtGetHardwareSyncAddr failed" in done.stderr) == (3, True)


@pytest.mark.parametrize("generation", CHIPS)
def test_a_hand_written_kernel_finds_its_arguments_on_a_board(generation):
    body = """auto *x = reinterpret_cast<__gm__ ChipTensor *>(args[0]);
      const int block = get_block_idx(args);
      data<int32_t>(args, 1)[16 * block] =
          data<int32_t>(args, 0)[block] * args[2] + 10 * x->shapes[0] + get_block_num(args);"""
    Path("headers").mkdir()
    kernel, _ = vector_kernel(body, include_dirs=Path("headers").resolve())
    with tlasim.options(platform=f"{generation}sim", capture="runs"):
        launch(kernel, np.arange(5, dtype=np.int32), -1000, np.zeros(48, np.int32), block_num=3)
    machine = board_of(generation)
    flags = *replay("kernel"), "--platform", generation
    assert machine.run("tla-sim", *flags).returncode == 2
    assert json.loads(succeeded(machine.run("tla-diff", *flags, "--allow-native", "--json")))["ok"]
    succeeded(machine.run("tla-sim", *flags, "--allow-native", "--out", "out.h5"))
    with h5py.File("out.h5") as out:
        assert out["y"][::16].tolist() == [53, -947, -1947]
    # Its own calls may need the UB that bisheng keeps for them.
    (built,) = machine.values("bisheng")
    assert built.endswith(f"--cce-auto-sync=off -I{Path('headers').resolve()}")

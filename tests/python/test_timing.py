"""Chip overrides, the states of L2 and simulated time, as users reach them."""

import gc
import subprocess
import sys
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from tla_sim_support import refusal, report

import tlasim
import tlasim.tla as tla
from tlasim.errors import TlaOptionError

TLA_RUN = Path(sys.executable).with_name("tla-run")
ELEMENTS = 4096
HBM_LATENCY = {"hbm.latency_cycles": 1000, "dma.requests_in_flight": 10000, "launch.cold_ns": 0}


@tla.kernel
def read(x: tla.Tensor) -> None:
    buffer = tla.allocate(ELEMENTS, tla.Float32, tla.AddressSpace.ub, 256)
    with tla.vector():
        tla.copy(tla.make_tensor_like(buffer, x, tla.arch.RowMajor), x)


def launch(array):
    x = tla.from_dlpack(array, layout_tag=tla.arch.RowMajor)
    return tla.compile(read, x)(x)


def ones(pieces=1):
    return np.ones(pieces * ELEMENTS, np.float32)


@pytest.fixture(autouse=True)
def own_folder_and_empty_l2(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    launch(ones())


def test_l2_is_cold_warm_or_kept():
    array = ones(2)
    front, back = array[:ELEMENTS], array[ELEMENTS:]
    with tlasim.options(set=HBM_LATENCY):
        cold = launch(front).cycles
        with tlasim.options(l2="warm"):
            assert launch(front).cycles == cold - 1000
        with tlasim.options(l2="keep"):
            saved = [
                cold - launch(part).cycles for part in (front, back, front, array[128:][:ELEMENTS])
            ]
        assert saved == [0, 0, 1000, 1000]
        assert launch(front).cycles == cold


def test_a_new_array_at_a_freed_address_is_not_in_l2():
    memory = bytearray(4 * ELEMENTS)
    with tlasim.options(set=HBM_LATENCY):
        cold = launch(ones()).cycles
    with tlasim.options(set=HBM_LATENCY, l2="keep"):
        for _ in range(2):
            assert launch(np.frombuffer(memory, np.float32)).cycles == cold
            gc.collect()


def test_only_the_first_of_a_chain_of_launches_starts_cold():
    array = ones()
    with tlasim.options(set=HBM_LATENCY | {"launch.cold_ns": 5000, "clock_mhz": 1000}, l2="keep"):
        first, other, again = (launch(each).cycles for each in (array, ones(), array))
    assert (first - other, other - again) == (5000, 1000)


def test_a_case_replays_with_its_l2_and_its_overrides():
    array = ones()
    with tlasim.options(l2="keep", set=HBM_LATENCY, capture="runs"):
        results = [launch(each) for each in (array, ones(), array)]
    for number, result in enumerate(results):
        replay = (f"runs/{number}-read/kernel.bin", "--case", f"runs/{number}-read/case.h5")
        assert report(*replay)["cycles"] == result.cycles
    assert report(*replay)["l2_hit_bytes"] == array.nbytes
    cold = report(*replay, "--l2", "cold", "--set", "hbm.latency_cycles=70")
    assert (cold["cycles"], cold["l2_miss_bytes"]) == (result.cycles + 70, array.nbytes)
    assert "--l2 is 'hot'" in refusal(*replay, "--l2", "hot")
    assert "--set: unknown key 'l2.size'" in refusal(*replay, "--set", "l2.size=1")

    with h5py.File(replay[-1], "r+") as case:
        contents = case["l2/contents"]
        contents[:8] = np.int64([5]).view(np.uint8)
        contents.attrs["crc32"] = zlib.crc32(contents[()])
    assert "contents of L2" in refusal(*replay)


def test_overrides_nest_and_reach_the_core_count():
    with tlasim.options(set={"clusters": 3}), tlasim.options(set={"clock_mhz": 1000}):
        result = launch(ones())
        assert (tla.get_aicore_num(), result.time_us) == (3, result.cycles / 1000)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"l2": "hot"}, "cold, warm, keep"),
        ({"set": "l2.mib=1"}, "a dict"),
        ({"set": {"l2.size": 1}}, "'l2.size'"),
        ({"set": {"l2.mib": 0}}, "'l2.mib' is 0"),
        ({"set": {"l2.mib": True}}, "must be a number"),
    ],
)
def test_a_bad_option_is_named(options, named):
    with pytest.raises(TlaOptionError, match=named), tlasim.options(**options):
        pass


def test_events_and_the_summary_give_simulated_time():
    Path("bench.py").write_text(
        f"""
import sys, torch
sys.path.insert(0, {str(Path(__file__).parent)!r})
from test_timing import ELEMENTS, launch
x = torch.ones(ELEMENTS, device="npu")
first = launch(x)
start, end = (torch.npu.Event(enable_timing=True) for _ in range(2))
start.record()
again = [launch(x.view(-1)) for _ in range(3)]
end.record()
print(first.time_us, again[0].time_us, start.elapsed_time(end))
"""
    )
    command = [TLA_RUN, "--summary", "--l2", "keep", "--set", "clock_mhz=1000"]
    command += [f"--set={key}={value}" for key, value in HBM_LATENCY.items()]
    done = subprocess.run([*command, "bench.py"], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    cold_us, kept_us, elapsed_ms = map(float, done.stdout.split())
    assert (cold_us - kept_us, elapsed_ms) == pytest.approx((1, 3 * kept_us / 1000))
    rows = [line.split() for line in done.stderr.splitlines()[-5:]]
    assert rows[0] == ["0", "read", "1", f"{cold_us:.3f}", f"{cold_us * 1000:.0f}", "keep", "0.0%"]
    assert rows[3][-1] == "100.0%"
    assert rows[4] == ["total", f"{cold_us + 3 * kept_us:.3f}"]

    done = subprocess.run(
        [TLA_RUN, "--set", "l2.mib=x", "bench.py"], capture_output=True, text=True
    )
    assert (done.returncode, "'l2.mib'" in done.stderr) == (2, True)

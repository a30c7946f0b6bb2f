"""Captured launches, replayed by tla-sim."""

import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import h5py
import numpy as np
import pytest
from tla_sim_support import (
    SAMPLES,
    SHIFT,
    build,
    idle,
    launch_shift,
    outputs,
    refusal,
    report,
    run,
    shifted,
)

from tlasim import _native

CASE = "0-shift/case.h5"
REPLAY = ("0-shift/kernel.bin", "--case", CASE)


def capture(blocks=4, **options):
    x, y = np.arange(4, dtype=np.int32), np.zeros(64, np.int32)
    return launch_shift(x, y, 1, block_num=blocks, capture_dir=".", **options)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_replay_gives_the_same_bits_and_cycles(threads):
    x = np.random.default_rng(0).integers(-99, 99, 200, np.int32)
    y = np.ones(3200, np.int32)
    expected = shifted(x, y, -5)
    result = launch_shift(x, y, -5, block_num=200, capture_dir=".")
    np.testing.assert_array_equal(y, expected)
    np.testing.assert_array_equal(outputs(*REPLAY, "--threads", threads)["y"], expected)
    assert report(*REPLAY, "--threads", threads)["cycles"] == result.cycles


def test_overlapping_views_are_kept_as_they_were_before_the_launch():
    whole = np.arange(40, dtype=np.int32)
    launch_shift(whole[2:10], whole[5:], 100, capture_dir=".")
    assert outputs(*REPLAY)["x"].tolist() == [2, 3, 4, 102, 6, 7, 8, 9]
    with h5py.File(CASE) as case:
        assert case["buffers/0"][()].view(np.int32).tolist() == list(range(2, 40))
        assert case["arguments/1"].attrs["offset"] == 12


def test_a_users_chip_travels_in_the_case():
    Path("slow.toml").write_text('format = 1\nbase = "Ascend950PR_9579"\nclock_mhz = 123.4\n')
    result = capture(chip=_native.Chip("slow.toml"))
    os.remove("slow.toml")
    replay = report(*REPLAY)
    assert (replay["chip"], replay["cycles"]) == ("slow", result.cycles)
    assert replay["time_us"] == pytest.approx(result.cycles / 123.4)
    assert report(*REPLAY, "--chip", "Ascend950PR_9579")["chip"] == "Ascend950PR_9579"


def test_flags_override_the_case():
    capture()
    found = outputs(*REPLAY, "--arg", "offset=10", "--block-num", 2)
    assert found["y"][::16].tolist() == [10, 11, 0, 0]


def test_a_failing_launch_is_captured():
    (finding,) = capture(blocks=5).findings
    done = run(*REPLAY)
    assert (done.returncode, done.stderr) == (1, finding["text"] + "\n")


def capture_many(name):
    kernel = _native.Kernel.assemble(idle().replace("idle", name))
    for _ in range(20):
        _native.launch(kernel, [], capture_dir="captures")


def test_processes_never_share_a_number():
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        list(pool.map(capture_many, ["a", "b", '"../c d"']))
    numbers, names = zip(*(name.split("-") for name in os.listdir("captures")), strict=True)
    assert sorted(map(int, numbers)) == list(range(60))
    assert set(names) == {"a", "b", "___c_d"}


def test_an_edited_case_runs_once_its_checksum_is_renewed():
    capture()
    with h5py.File(CASE, "r+") as case:
        case["buffers/0"][0] = 50
    assert "/buffers/0 does not match its checksum" in refusal(*REPLAY)
    with h5py.File(CASE, "r+") as case:
        case["buffers/0"].attrs["crc32"] = zlib.crc32(case["buffers/0"][()])
    assert outputs(*REPLAY)["y"][0] == 51


def test_contents_of_l2_that_end_inside_a_run_are_refused():
    capture()
    with h5py.File(CASE, "r+") as case:
        case["l2/contents"] = np.int64([0, 0, 16]).view(np.uint8)
        case["l2/contents"].attrs["crc32"] = zlib.crc32(case["l2/contents"][()])
        case["l2"].attrs["state"] = "keep"
    assert "the contents of L2 end inside a run" in refusal(*REPLAY)


@pytest.mark.parametrize(
    ("place", "name", "value", "cause"),
    [
        ("/", "version", 2, "newer than this release"),
        ("/", "format", "tla-sim outputs", "not a tla-sim case file"),
        ("/", "format", None, "not a tla-sim case file"),
        ("/", "block_num", 0, "block count"),
        ("/", "block_num", "many", "must hold integers"),
        ("/", "chip", "../other.toml", "unknown to this release"),
        ("arguments/0", "name", "z", "holds the arguments (z, y, offset)"),
        ("arguments/0", "dtype", "f32", "expected a tensor of i32, got a tensor of f32"),
        ("arguments/0", "dtype", "f64", "not a known dtype"),
        ("arguments/0", "origin", [5], "expected 20 bytes"),
        ("arguments/0", "stride", [1, 1], "expected stride (1,)"),
        ("arguments/0", "offset", -4, "outside its buffer"),
        ("arguments/0", "bytes", 2**62, "outside its buffer"),
        ("arguments/2", "bits", None, "/arguments/2/bits is missing"),
    ],
)
def test_a_wrong_case_names_the_file_and_the_cause(place, name, value, cause):
    capture()
    with h5py.File(CASE, "r+") as case:
        del case[place].attrs[name]
        if value is not None:
            case[place].attrs[name] = value
    message = refusal(*REPLAY)
    assert f"{CASE}: " in message and cause in message


def test_a_header_that_claims_a_terabyte():
    capture()
    with h5py.File(CASE, "r+") as case:
        del case["buffers/0"]
        case.create_dataset("buffers/0", (2**40,), np.uint8)
    assert f"claims {2**40} bytes" in refusal(*REPLAY)


def test_damage_gives_one_line():
    capture()
    whole = Path(CASE).read_bytes()
    Path(CASE).write_bytes(whole[:-1])
    assert f"{CASE}: truncated" in refusal(*REPLAY)
    Path(CASE).write_bytes(whole.replace(b"RowMajor", b"RowMinor"))
    assert f"{CASE}: damaged or altered" in refusal(*REPLAY)


def test_the_sample_of_version_1_still_replays():
    build(SHIFT)
    flags = ("kernel.bin", "--case", SAMPLES / "case-v1.h5")
    assert report(*flags)["chip"] == "slow"
    assert outputs(*flags)["x"].tolist() == [2, 3, 4, 102, 6, 7, 8, 9]

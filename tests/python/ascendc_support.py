"""Runs a kernel.bin as it is and as Ascend C built for the host, and compares the two."""

import collections
import json
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import tla_sim_support

TLA_SIM = Path(sys.executable).with_name("tla-sim")
OFFSET = (1 << 48) - 1
# Of the others, the bytes that they touch are compared: a copy may move fp8 as uint8_t, and a call
# names a function that only one side has.
COMPARED_BY_OPERANDS = re.compile(r"mmad.*|.*_flag|cross_.*|(un)?lock|pipe_barrier")


def covered(accesses):
    """For each memory and direction, its bytes as ranges that do not touch."""
    runs = collections.defaultdict(set)
    for access in accesses:
        (count, stride), (outer, outer_stride) = access["axes"]
        offsets = (i * stride + j * outer_stride for i in range(count) for j in range(outer))
        tensor = access["owner"] if access["memory"] == "gm" else None
        runs[access["kind"], access["memory"], access["slot"], tensor].update(
            (access["start"] + offset, access["start"] + offset + access["bytes"])
            for offset in offsets
        )
    merged = {}
    for what, ranges in runs.items():
        merged[what] = []
        for first, end in sorted(ranges):
            if merged[what] and first <= merged[what][-1][1]:
                merged[what][-1][1] = max(merged[what][-1][1], end)
            else:
                merged[what].append([first, end])
    return merged


def instructions(listing):
    """What each core issued, in its program order."""
    issued = collections.defaultdict(list)
    for line in listing.read_text().splitlines()[1:]:  # after the heading
        entry = json.loads(line)
        # Ascend C has no grid, and skips a call from UB to UB that has no repeats.
        if entry["name"] != "grid" and (entry["accesses"] or not entry["name"].startswith("ub_")):
            issued[entry["cluster"], entry["slot"]].append(entry)
    return {core: sorted(all_, key=lambda e: e["sequence"]) for core, all_ in issued.items()}


def without_barriers_of_selects(issued):
    """The 910B's select takes its bits by a call of their own, and a barrier must follow that."""
    barriers = {i - 1 for i, entry in enumerate(issued) if entry["name"] == "ub_select"}
    assert all(issued[i]["name"] == "pipe_barrier" for i in barriers)
    return [entry for i, entry in enumerate(issued) if i not in barriers]


def assert_same_instruction(ours, wanted):
    for key in ("block", "pipe", "name", "line"):
        assert ours[key] == wanted[key], (ours, wanted)
    if COMPARED_BY_OPERANDS.fullmatch(wanted["name"]):
        offsets = ([operand & OFFSET for operand in one["operands"]] for one in (ours, wanted))
        assert next(offsets) == next(offsets), (ours, wanted)
    if ours["accesses"] != wanted["accesses"]:
        assert covered(ours["accesses"]) == covered(wanted["accesses"]), (ours, wanted)


def run(folder, name, command):
    out, listing = folder / f"{name}.h5", folder / f"{name}.jsonl"
    done = subprocess.run(
        [*command, "--no-check", "--threads", "1", "--out", out, "--accesses", listing],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    with h5py.File(out) as outputs:
        tensors = {key: outputs[key][()].tobytes() for key in outputs}
    prints = sorted(line for line in done.stdout.splitlines() if line.startswith("TLA printf"))
    return tensors, prints, instructions(listing)


def assert_same_outputs(*flags):
    """Of kernel.bin in this folder, run both ways. Gives them."""
    flags = ["kernel.bin", "--no-check", *flags]
    wanted, got = (tla_sim_support.outputs(*flags, *more) for more in ([], ["--ascendc"]))
    for name, values in wanted.items():
        np.testing.assert_array_equal(got[name], values, name)
    return got


def assert_same_as_ascendc(capture, folder, tla_sim=TLA_SIM):
    """Gives the number of instructions that were compared."""
    command = [tla_sim, capture / "kernel.bin", "--case", capture / "case.h5"]
    tensors, prints, expected = run(folder, "binary", command)
    host_tensors, host_prints, issued = run(folder, "host", [*command, "--ascendc"])
    assert issued.keys() == expected.keys()
    for core, theirs in expected.items():
        for ours, wanted in zip(without_barriers_of_selects(issued[core]), theirs, strict=True):
            assert_same_instruction(ours, wanted)
    assert [key for key in tensors if host_tensors[key] != tensors[key]] == []
    assert host_prints == prints, (host_prints, prints)
    return sum(map(len, expected.values()))

"""The differential suite: its probes in the simulator, and its report with and without a board."""

import dataclasses
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from cann_double import Machine, without_cann

from differential.probes import probed_instructions, probes_for
from tlasim import _native

ROOT = Path(__file__).parents[2]
FOLDERS = {"PYTHONPATH": f"{ROOT}:{ROOT / 'examples'}:{ROOT / 'tests/python'}"}
SUITE = (sys.executable, "-m", "differential")
# One of each generation that has a chip file.
CHIPS = list({chip.arch: chip for chip in map(_native.default_chip, ("3510", "2201"))}.values())
PROBES = [(chip, probe) for chip in CHIPS for probe in probes_for(chip)]
# The first stands for the user's own C++. A board has the others only in SIMT functions.
UNPROBED = {"3510": {"call_extern"}, "2201": {"call_extern", "exp", "log", "pow"}}
# Without the first a probe never ends, and the others change no value.
KEPT = {"while", "grid", "prefetch", "prefetch_wait"}


def label(value):
    return getattr(value, "arch", value.name)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CATLASS_DSL_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.parametrize("chip", CHIPS, ids=label)
def test_every_instruction_has_a_probe(chip):
    probes = probes_for(chip)
    probed = {name for probe in probes for name in probed_instructions(probe)}
    assert probed == set(_native.mnemonics(chip.arch)) - UNPROBED[chip.arch]
    assert len({probe.name for probe in probes}) == len(probes)


@pytest.mark.parametrize(("chip", "probe"), PROBES, ids=label)
def test_a_probe_gives_what_numpy_does_and_depends_on_its_instructions(chip, probe):
    assert probe.simulate(chip) == []
    for name in probed_instructions(probe):
        code = re.sub(rf"(?m)^{name}\b.*$", "", probe.code)
        assert code != probe.code
        try:
            problems = name in KEPT or dataclasses.replace(probe, code=code).simulate(chip)
        except _native.InputError as refusal:
            problems = str(refusal)
        assert problems, f"the probe passes without `{name}`"


def outcomes():
    report = json.loads(Path("board-report.json").read_text())
    assert (
        report.keys()
        >= json.loads((ROOT / "tests/samples/board-report-v1.json").read_text()).keys()
    )
    return {item["name"]: item for item in report["items"]}


def test_without_a_board_the_hardware_half_is_not_run():
    words = ["instruction/vadds", "nan_of_mmad", "example/simt_spmv", "random/", "--seeds", "1"]
    done = subprocess.run([*SUITE, *words], env=without_cann() | FOLDERS, capture_output=True)
    assert done.returncode == 3, done.stderr
    assert b"hardware: 4 not run\nThe hardware half was not run: running on a board" in done.stdout
    found = {name: (item["simulator"], item["hardware"]) for name, item in outcomes().items()}
    assert found == dict.fromkeys(["vadds", "nan_of_mmad", "simt_spmv", "0"], ("agrees", "not run"))


def test_the_report_tells_which_probes_a_board_passes():
    # This board's every kernel is vdup's.
    machine = Machine(body="for (int i = 0; i < 64; ++i) ((int32_t *)y)[i] = -9;", cubes=3)
    words = ["instruction/vdup", "instruction/varange", "more_blocks_than_cores"]
    assert machine.run(*SUITE, *words, variables=FOLDERS).returncode == 1
    vdup, varange, hang = outcomes().values()
    assert [item["hardware"] for item in (vdup, varange, hang)] == ["agrees", "differs", "not run"]
    assert [varange["tensors"][0]["first"][0][side] for side in ("got", "expected")] == [68, -9]

    done = machine.run(*SUITE, *words[1:], "--with-hangs", variables=FOLDERS, kernel=507046)
    varange, hang = outcomes().values()
    assert (done.returncode, varange["hardware"], hang["hardware"]) == (1, "failed", "agrees")
    assert "did not end within 10 s" in varange["reason"]
    assert machine.values("blocks") == ["1", "7"]

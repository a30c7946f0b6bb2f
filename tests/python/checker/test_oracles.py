"""The checker against the slow one, on random streams and on the examples less a flag."""

import importlib

import pytest
from test_examples import ONLY_ON_950
from tla_sim_support import SAMPLES

import tlasim

from . import deletion, slow, streams

# Each block reuses all of its buffers.
EXAMPLES = {
    "add": dict(length=1300, chunk=128, blocks=2),
    "matmul": dict(m=40, n=48, k=100, tile_m=32, tile_n=32, tile_k=32, l0_k=16, blocks=2),
    "softmax": dict(rows=11, columns=100, batch=1, blocks=2),
    "rms_norm": dict(rows=11, columns=100, batch=1, blocks=2),
    "matmul_epilogue": dict(m=70, n=48, k=50, tile_m=32, tile_n=32, tile_k=32, l0_k=16, blocks=1),
    "mx_matmul": dict(m=130, n=140, k=320, blocks=1),
    "flash_attention": dict(heads=1, length=390, depth=16, blocks=1),
    "simt_spmv": dict(rows=150, columns=99, blocks=2),
}


def test_the_slow_checker_finds_the_race_in_a_list_of_version_1():
    copy, store = sorted(slow.read_list(SAMPLES / "accesses-v1.jsonl"), key=lambda s: s.line)[1:]
    assert slow.bytes_of(copy.accesses[0]) == 0xFF | 0xFF << 64
    assert slow.races([copy, store]) == {frozenset({4, 5})}


def test_random_streams_have_the_same_races_for_both_checkers_and_under_delays(tmp_path):
    counts = []
    for seed in range(120):
        expected, found, delayed = streams.compare(seed, tmp_path)
        assert expected == found == delayed, f"seed {seed}"
        counts.append(len(expected))
    assert counts.count(0) > 3
    assert sum(counts) > 500


@pytest.mark.parametrize(
    ("name", "chip"),
    [(name, "Ascend950PR_9589") for name in EXAMPLES]
    + [(name, "Ascend910B2") for name in EXAMPLES if name not in ONLY_ON_950],
)
def test_each_deletion_from_an_example_is_reported_or_harmless(name, chip, tmp_path):
    with tlasim.options(chip=chip, capture=tmp_path / "runs"):
        problem = importlib.import_module(name).prepare(**EXAMPLES[name])
        assert problem.run().findings == []
    (capture,) = (tmp_path / "runs").iterdir()
    counts = deletion.campaign(capture, tmp_path)
    print(name, dict(counts))
    assert counts["missed"] == 0
    assert counts["error"] > 0 or name == "simt_spmv"

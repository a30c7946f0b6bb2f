"""Whole examples give the same bits and cycles on every Highway target and thread count."""

import importlib
import itertools

import pytest
from test_examples import CASES

import tlasim
from tlasim import _native

# Enough work for helper threads to start.
LARGE = [
    ("add", dict(length=1_000_001, blocks=7)),
    ("matmul", dict(m=520, n=500, k=530, blocks=7)),
    ("softmax", dict(rows=500, columns=1000, blocks=7)),
    ("flash_attention", dict(heads=4, length=400, causal=True, blocks=5)),
]


@pytest.fixture
def targets():
    yield _native.host_targets()
    _native.use_host_target("")


def test_a_portable_target_is_among_them(targets):
    assert targets[-1].lower() in ("emu128", "scalar", "neon", "neon_without_aes", "sse2")
    with pytest.raises(_native.InputError, match="no target 'abacus'"):
        _native.use_host_target("abacus")


@pytest.mark.parametrize(("name", "parameters"), CASES + LARGE, ids=str)
def test_an_example_gives_the_same_bits(name, parameters, targets):
    problem = importlib.import_module(name).prepare(**parameters)
    unwritten = problem.output.copy()
    with tlasim.options(threads=1):
        expected = problem.run().cycles, problem.output.tobytes()
    for target, threads in itertools.product(targets, (2, 7)):
        _native.use_host_target(target)
        problem.output[...] = unwritten
        with tlasim.options(threads=threads):
            cycles = problem.launch().cycles
        assert (cycles, problem.output.tobytes()) == expected, (target, threads)

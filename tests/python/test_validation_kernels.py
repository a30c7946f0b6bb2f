"""The kernels of the silicon experiments compute what they claim, and draw no finding."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import tlasim
import tlasim.tla as tla
from validation.experiments import EXPERIMENTS
from validation.kernels.attention import Attention, Version
from validation.kernels.common import L1, UB
from validation.kernels.dequant import Dequant
from validation.kernels.elementwise import GELU, Chain, ScalarAdd, VectorAdd
from validation.kernels.matmul import Matmul, Route
from validation.kernels.reads import Reads
from validation.kernels.split_k import SplitK
from validation.kernels.stream import Stream
from validation.kernels.tile_orders import Blocks, Runs, Shares, SlidingWindow, Swizzle


def run(workload, *inputs, arch="3510"):
    """The output for these inputs, which are given as they lie in memory."""
    arrays = [operand.zeros() for operand in workload.operands()]
    for array, values in zip(arrays, inputs, strict=False):
        array[...] = values
    result = workload.launch(arrays, arch)
    assert result.findings == []
    with tlasim.options(timing_only=True, check=False):
        assert workload.launch(arrays, arch).cycles == result.cycles
    return arrays[len(inputs)].astype(np.float64)


def small_integers(*shape, seed=0):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float64)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def workload_of(row):
    return EXPERIMENTS[row].runs[0].workload


@pytest.mark.parametrize(("columns", "slices"), [(127, 1), (256, 2)])
def test_reads_to_ub_cover_the_matrix(columns, slices):
    x = small_integers(16, columns)
    reads = Reads(x.shape, (4, 64), UB, cores=2, passes=2, slices=slices, echo=True)
    np.testing.assert_array_equal(run(reads, x), x)


def test_reads_to_l1_cover_the_matrix():
    x = small_integers(64, 64)
    tiles = x.reshape(2, 32, 2, 32)
    expected = np.einsum("aibk,ajbk->aibj", tiles, tiles).reshape(64, 64)
    np.testing.assert_array_equal(run(Reads(x.shape, (32, 32), L1, 2, echo=True), x), expected)


@pytest.mark.parametrize(
    ("body", "buffers"), [(VectorAdd(), 1), (VectorAdd(), 2), (ScalarAdd(), 1)]
)
def test_add(body, buffers):
    x, y = small_integers(2, 2, 1024)
    tile = (1, 384 if isinstance(body, VectorAdd) else 256)
    stream = Stream(body, tla.Float16, x.shape, (1, 1024), tile, buffers)
    np.testing.assert_array_equal(run(stream, x, y), x + y)


@pytest.mark.parametrize("number", range(1, 8))
def test_gelu(number):
    x = np.random.default_rng(0).normal(size=(12, 512)).astype(np.float32)
    stream = replace(workload_of(f"gelu-{number:02}"), shape=x.shape, share=(6, 256), tile=(2, 256))
    expected = gelu(x) if number <= 3 else np.exp(2 - (gelu(x) + 1) ** 2 / 2)
    np.testing.assert_allclose(run(stream, x), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("number", range(1, 15))
def test_softmax(number):
    x = np.random.default_rng(0).normal(size=(24, 256)).astype(np.float32)
    stream = workload_of(f"softmax-{number:02}")
    stream = replace(stream, shape=x.shape, share=(12, 256), tile=(4, 256))
    np.testing.assert_allclose(run(stream, x), softmax(x), rtol=1e-5)


BASE = Matmul((128, 128, 160), (32, 32, 32), 2, Blocks(32, 64), cores=4, result=tla.Float32)
RAGGED = replace(BASE, shape=(151, 77, 79), order=SlidingWindow(), cores=12)


@pytest.mark.parametrize(
    "matmul",
    [
        BASE,
        replace(BASE, steps=1, l1_buffers=1, unit_flag=False, order=Blocks(64, 64, True)),
        replace(BASE, route=Route.GM, epilogue=Chain((GELU,))),
        replace(BASE, route=Route.UB, epilogue=Chain((GELU,))),
        RAGGED,
        replace(RAGGED, route=Route.UB),
        replace(RAGGED, order=Swizzle(), b_layout=tla.arch.RowMajor),
        replace(RAGGED, order=Swizzle(), shape=(77, 151, 79)),
    ],
)
def test_matmul(matmul):
    m, n, k = matmul.shape
    a, b = small_integers(m, k) / 8, small_integers(k, n, seed=1) / 8
    c = run(matmul, a, b if matmul.b_layout is tla.arch.RowMajor else b.T)
    np.testing.assert_allclose(c, gelu(a @ b) if matmul.epilogue else a @ b, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "matmul",
    [
        replace(BASE, shape=(128, 77, 160), order=Shares(32, 43), a_chunks=2),
        replace(
            BASE,
            shape=(128, 96, 160),
            order=Shares(64, 64),
            route=Route.GM,
            epilogue=Chain((GELU,)),
        ),
        replace(BASE, order=Swizzle(of_rows=True), b_layout=tla.arch.zN),
    ],
)
def test_matmul_on_the_910b(matmul):
    m, n, k = matmul.shape
    a, b = small_integers(m, k) / 8, small_integers(k, n, seed=1) / 8
    stored = b.T
    if matmul.b_layout is tla.arch.zN:
        stored = b.reshape(k, n // 16, 16).swapaxes(0, 1).reshape(k, n)
    c = run(matmul, a, stored, arch="2201")
    np.testing.assert_allclose(c, gelu(a @ b) if matmul.epilogue else a @ b, rtol=1e-4, atol=1e-5)


DEQUANT = Dequant((192, 256, 160), (64, 128, 32), 2, Swizzle(), cores=2)


@pytest.mark.parametrize(
    "matmul",
    [
        DEQUANT,
        replace(DEQUANT, order=Runs(Swizzle(1, of_rows=True)), a_chunks=3, keeps_a=True),
        SplitK(DEQUANT.shape, DEQUANT.tile, 2, Swizzle(), cores=13),
    ],
)
def test_dequantised_matmul(matmul):
    a, b = small_integers(192, 160), small_integers(256, 160, seed=1)
    by_row, by_column = small_integers(192, seed=2) / 4, small_integers(256, seed=3) / 2
    c = run(matmul, a, b, by_row, by_column, arch="2201")
    np.testing.assert_array_equal(c, a @ b.T * np.outer(by_row, by_column))


@pytest.mark.parametrize("dtype", [tla.Float8E5M2, tla.Float4E2M1])
def test_matmul_with_scales(dtype):
    matmul = replace(BASE, shape=(64, 64, 768), tile=(32, 32, 64), order=Blocks(32, 64), cores=2)
    a, b = values = small_integers(2, 64, 768)
    exponents = small_integers(2, 64, 768 // 32, seed=1) // 2
    if dtype is tla.Float8E5M2:
        stored = values.astype(ml_dtypes.float8_e5m2).view(np.uint8)
    else:
        nibbles = values.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
        stored = nibbles[..., ::2] | nibbles[..., 1::2] << 4
    a, b = values * np.repeat(2**exponents, 32, axis=2)
    c = run(replace(matmul, dtype=dtype, scale_chunks=2), *stored, *(exponents + 127))
    np.testing.assert_array_equal(c, a @ b.T)


@pytest.mark.parametrize("version", Version)
def test_attention(version):
    q, k, v = small_integers(384, 128) / 2, *small_integers(2, 640, 128, seed=1)
    out = run(Attention(version, queries=384, keys=640, cores=2), q, k, v)
    np.testing.assert_allclose(out, softmax(q @ k.T / np.sqrt(128)) @ v, atol=0.03)

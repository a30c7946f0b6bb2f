"""The routes out of L0C, with conversion, ReLU, quantisation and atomic add."""

import numpy as np
import pytest

import tlasim.tla as tla

from .cube_support import matmul, multiply, product, to_l1
from .support import BF16, E4M3, Stored, assert_same, on_chip, run, small, the_910b_has_no, tile

CONVERSIONS = [(np.float16, t) for t in (np.float32, np.float16, BF16)] + [(np.int8, np.int32)]
QUANTISATIONS = [
    (s, t) for s in (np.float16, np.int8) for t in (np.int8, np.uint8, np.float16, BF16)
]
QUANTISATIONS += [(np.float16, np.float32), (np.float16, E4M3)]
needs_rows_on_910b = the_910b_has_no(
    "copy from l0c to ColumnMajor", lambda tag, **_: tag is tla.arch.ColumnMajor
)


def operands(dtype, m=37, n=45):
    return small((m, 40), dtype, limit=30), small((40, n), dtype, 1, limit=30)


def quantised(exact, scale, dtype):
    scale = (np.float32(scale).view(np.uint32) & ~np.uint32(0x1FFF)).view(np.float32)
    scaled = exact.astype(np.float32) * scale
    if np.dtype(dtype).kind in "iu":
        scaled = np.clip(np.rint(scaled), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return scaled.astype(dtype)


@pytest.mark.parametrize(("source", "target"), CONVERSIONS)
@pytest.mark.parametrize("tag", [tla.arch.RowMajor, tla.arch.ColumnMajor, tla.arch.zN])
@pytest.mark.parametrize("relu", [False, True])
@the_910b_has_no(
    "copy from l0c to (ColumnMajor|zN of i32)",
    lambda tag, target, **_: tag is tla.arch.ColumnMajor
    or (tag, target) == (tla.arch.zN, np.int32),
)
def test_a_result_lands_in_its_tile_of_global_memory(relu, tag, source, target):
    @tla.kernel(auto_sync="v0")
    def into_tile(c, a, b, row):
        params = tla.params.CopyL0C2DstParams(
            relu_enable=relu, quant_mode=tla.params.QuantMode.NO_QUANT
        )
        part = tile(c, (row, 16), (37, 39))
        with tla.cube():
            tla.copy(part, multiply(to_l1(a), to_l1(b), part), params)

    a, b = operands(source, n=39)
    want = np.full((60, 70), 5, target)
    c = Stored(want, tag)
    run(into_tile, c, a, b, 3)
    want[3:40, 16:55] = np.maximum(product(a, b), 0 if relu else -np.inf).astype(np.float32)
    assert_same(c.read(), want)


@pytest.mark.parametrize("target", [np.float16, np.float32, np.int8])
def test_fractals_of_a_run_time_width_leave_their_neighbours_alone(target):
    @tla.kernel(auto_sync="v0")
    def into_corner(c, a, b, scales, n):
        quantises = {"quant_mode": tla.params.QuantMode.PER_CHANNEL, "quant_tensor": scales}
        params = tla.params.CopyL0C2DstParams(3, **(quantises if target is np.int8 else {}))
        part = tile(c, (0, 0), (37, n))
        with tla.cube():
            right = to_l1(tile(b, (0, 0), (40, n)))
            tla.copy(part, multiply(to_l1(a), right, part, unit_flag=3), params)

    a, b = operands(np.float16, n=70)
    scales = np.linspace(0.01, 0.07, 70, dtype=np.float32)
    exact = quantised(product(a, b), scales if target is np.int8 else 1, target)
    for n in (1, 8, 16, 23, 48, 55, 70):
        want = np.full((37, 70), 5, target)
        c = Stored(want, tla.arch.zN)
        run(into_corner, c, a, b, scales, n)
        want[:, :n] = exact[:, :n]
        assert_same(c.memory, Stored(want, tla.arch.zN).memory)


@pytest.mark.parametrize(("source", "target"), CONVERSIONS)
def test_blocks_add_atomically_under_the_unit_flag(source, target):
    a, b = small((20, 8), source, limit=2), small((8, 19), source, 1, limit=2)
    c = np.ones((20, 19), target)
    params = tla.params.CopyL0C2DstParams(unit_flag=3, atomic_mode=tla.params.AtomicMode.ADD)
    run(matmul, c, a, b, {"unit_flag": 3}, params, block_num=3)
    assert_same(c, 1 + 3 * product(a, b))


@pytest.mark.parametrize(("source", "target"), QUANTISATIONS)
@pytest.mark.parametrize("scale_in", ["scalar", "gm", "l1"])
@the_910b_has_no(
    "quantisation",
    lambda source, target, **_: target not in (np.int8, np.uint8)
    and (source, target) != (np.int8, np.float16),
)
def test_quantisation(scale_in, source, target):
    @tla.kernel(auto_sync="v0")
    def quantise(c, a, b, scale, scales):
        with tla.cube():
            per_channel = tla.params.QuantMode.PER_CHANNEL
            params = tla.params.CopyL0C2DstParams(
                relu_enable=scale_in == "l1",
                quant_mode=tla.params.QuantMode.PER_TENSOR if scale_in == "scalar" else per_channel,
                quant_scale=scale,
                quant_tensor=to_l1(scales, tla.arch.RowMajor) if scale_in == "l1" else scales,
            )
            tla.copy(c, multiply(to_l1(a), to_l1(b), c), params)

    a, b = operands(source)
    c, scales = np.zeros((37, 45), target), np.linspace(0.01, 0.07, 45, dtype=np.float32)
    run(quantise, c, a, b, 0.0371, scales)
    exact = np.maximum(product(a, b), 0 if scale_in == "l1" else -np.inf)
    assert_same(c, quantised(exact, 0.0371 if scale_in == "scalar" else scales, target))


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float32, np.int8])
def test_a_result_in_l1_feeds_the_next_product(dtype):
    @tla.kernel(auto_sync="v0")
    def chain(out, a, b, c):
        params = tla.params.CopyL0C2DstParams(relu_enable=True)
        if dtype is np.int8:
            params = tla.params.CopyL0C2DstParams(0, True, tla.params.QuantMode.PER_TENSOR, 1.0)
        with tla.cube():
            middle = on_chip(a, "l1")
            left, right = on_chip(a, "l0a"), on_chip(b, "l0b")
            total = on_chip(out, "l0c")
            for first, second, target in [(to_l1(a), b, middle), (middle, c, out)]:
                tla.copy(left, first)
                tla.copy(right, to_l1(second))
                tla.mmad(total, left, right, init_c=True)
                tla.copy(target, total, params if target is middle else None)

    a, (b, c) = small((37, 45), dtype, limit=1), small((2, 45, 45), dtype, 1, limit=2)
    out = np.zeros((37, 45), np.int32 if dtype is np.int8 else np.float32)
    run(chain, out, a, b, c)
    assert_same(out, product(np.maximum(product(a, b), 0), c))


@tla.kernel(auto_sync="v0")
def via_ub(c, a, b, params: tla.Constexpr, half: tla.Constexpr):
    ready = tla.cross_flag("ready", mode=2)
    shape = half or c.origin_shape
    local = on_chip(tile(c, (0, 0), shape), tag=c.layout_tag)
    with tla.cube():
        # A split is given the whole extent, over the strides of one half.
        whole = tla.make_shape(*c.origin_shape)
        layout = tla.make_layout(whole, tla.make_stride(*local.stride), layoutTag=c.layout_tag)
        tla.copy(tla.make_tensor(local.ptr, layout), multiply(to_l1(a), to_l1(b), c), params)
        tla.cross_core_set_flag(ready, tla.arch.FIX)
    with tla.vector():
        tla.cross_core_wait_flag(ready, tla.pipes.MTE3)
        core = tla.arch.sub_block_idx()
        if half:
            down = params.l0c2ub_mode is tla.params.L0C2UBMode.SPLIT_M
            place = tla.make_coord(core, 0) if down else tla.make_coord(0, core)
            tla.copy(tla.tile_view(c, tla.make_shape(*half), place), local)
        elif core == int(params.l0c2ub_mode):
            tla.copy(c, local)


@pytest.mark.parametrize(("source", "target"), CONVERSIONS)
@pytest.mark.parametrize("tag", [tla.arch.RowMajor, tla.arch.ColumnMajor])
@pytest.mark.parametrize(
    "mode", [tla.params.L0C2UBMode.NO_SPLIT_VEC_0, tla.params.L0C2UBMode.NO_SPLIT_VEC_1]
)
@needs_rows_on_910b
def test_a_result_goes_to_one_vector_core(mode, tag, source, target):
    a, b = operands(source)
    c = Stored(np.zeros((37, 45), target), tag)
    run(via_ub, c, a, b, tla.params.CopyL0C2DstParams(relu_enable=True, l0c2ub_mode=mode), None)
    assert_same(c.read(), np.maximum(product(a, b), 0).astype(np.float32))


@pytest.mark.parametrize(("source", "target"), [(np.float16, np.float32), (np.int8, np.int32)])
@pytest.mark.parametrize(
    ("mode", "shape", "half"),
    [
        (tla.params.L0C2UBMode.SPLIT_M, (32, 48), (16, 48)),
        (tla.params.L0C2UBMode.SPLIT_M, (37, 45), (19, 45)),
        (tla.params.L0C2UBMode.SPLIT_N, (32, 64), (32, 32)),
        (tla.params.L0C2UBMode.SPLIT_N, (37, 55), (37, 32)),
    ],
)
def test_a_result_is_split_between_the_vector_cores(mode, shape, half, source, target):
    a, b = operands(source, *shape)
    c = np.zeros(shape, target)
    run(via_ub, c, a, b, tla.params.CopyL0C2DstParams(l0c2ub_mode=mode), half)
    assert_same(c, product(a, b))

"""The routes into the cube, and its products of every type."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import tlasim.tla as tla

from .cube_support import accumulator, matmul, multiply, product, to_l1
from .support import (
    ASCEND_950,
    BF16,
    E4M3,
    E5M2,
    E8M0,
    Stored,
    assert_same,
    on_chip,
    run,
    small,
    staged,
    the_910b_has_no,
    tile,
)

ROWS, COLUMNS, ZN, NZ = tla.arch.RowMajor, tla.arch.ColumnMajor, tla.arch.zN, tla.arch.nZ
SHAPES = [(32, 64, 32), (1, 5, 1), (37, 45, 19), (7, 100, 70)]
# The layout in global memory, and the one in L1.
ROUTES = [*itertools.product([ROWS, COLUMNS], [ZN, NZ]), (ZN, ZN), (NZ, NZ)]
ROUTES += [(tla.arch.zNUnAlign, ZN)]
TRANSPOSING = "copy to l1 that transposes"
FP4_VALUES = {
    tla.Float4E2M1: np.arange(16, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn).astype(float),
    tla.Float4E1M2: np.concatenate([np.arange(8), -np.arange(8)]) / 4,
}


def result_for(a, b):
    return np.zeros((len(a), b.shape[1]), np.int32 if a.dtype == np.int8 else np.float32)


@tla.kernel(auto_sync="v0")
def multiply_tiles(c, a, b, corner, k, l1_tag: tla.Constexpr):
    m, n = c.origin_shape
    with tla.cube():
        a1, b1 = to_l1(tile(a, corner, (m, k)), l1_tag), to_l1(tile(b, corner, (k, n)), l1_tag)
        tla.copy(c, multiply(a1, b1, c))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
@pytest.mark.parametrize(("tag", "l1_tag"), ROUTES)
@pytest.mark.parametrize(("m", "k", "n"), SHAPES)
@the_910b_has_no(TRANSPOSING, lambda tag, l1_tag, **_: (tag, l1_tag) in [(ROWS, NZ), (COLUMNS, ZN)])
def test_each_route_of_the_operands(m, k, n, tag, l1_tag, dtype):
    row, column = (3, 5) if tag.is_linear else (32, 64)
    a, b = small((2, 140, 170), dtype, limit=9)
    want = product(a[row:, column:][:m, :k], b[row:, column:][:k, :n])
    c = result_for(a[:m], b[:, :n])
    run(multiply_tiles, c, Stored(a, tag), Stored(b, tag), (row, column), k, l1_tag)
    assert_same(c, want)


@tla.kernel(auto_sync="v0")
def multiply_in_steps(c, a, b, order: tla.Constexpr):
    with tla.cube():
        a1, b1 = to_l1(a), to_l1(b)
        for row in tla.range(0, c.origin_shape[0], 32):
            for column in tla.range(0, c.origin_shape[1], 32):
                part = tile(c, (row, column), (32, 32))
                total = accumulator(part, a)
                for k in tla.range(0, a.origin_shape[1], 64):
                    a0 = staged(tile(a1, (row, k), (32, 64)), "l0a")
                    b0 = staged(tile(b1, (k, column), (64, 32)), "l0b")
                    tla.mmad(total, a0, b0, init_c=k == 0, compute_order=order)
                tla.copy(part, total)


@pytest.mark.parametrize(
    ("a_type", "b_type"),
    [(t, t) for t in (np.int8, np.float16, BF16, np.float32)]
    + list(itertools.product([E4M3, E5M2], repeat=2)),
)
@pytest.mark.parametrize(
    ("tag", "order"),
    [(ROWS, tla.params.ComputeOrder.M_FIRST), (COLUMNS, tla.params.ComputeOrder.N_FIRST)],
)
def test_each_type_accumulates_over_tiles_of_l1(tag, order, a_type, b_type):
    a, b = small((71, 150), a_type), small((150, 41), b_type, 1)
    c = result_for(a, b)
    run(multiply_in_steps, c, Stored(a, tag), Stored(b, tag), order)
    assert_same(c, product(a, b))


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float32])
def test_special_values_reach_only_their_own_row(dtype):
    a, b = small((20, 24), dtype), np.abs(small((24, 18), dtype, 1))
    a[3, 5], a[4, 23], a[6], a[6, 0] = np.nan, np.inf, 0, ml_dtypes.finfo(dtype).smallest_subnormal
    c = result_for(a, b)
    run(matmul, c, a, b, {}, None)
    assert_same(c, (a.astype(float)[:, :, None] * b.astype(float)).sum(1))


@pytest.mark.parametrize(
    ("mode", "steps"),
    [
        (tla.params.HF32Mode.HF32_DISABLE, [0.25, 0.5, 0.75, 1.5, 2.5]),
        (tla.params.HF32Mode.HF32_NEAREST_EVEN, [0, 0, 1, 2, 2]),
        (tla.params.HF32Mode.HF32_NEAREST_ZERO, [0, 1, 1, 2, 3]),
    ],
)
def test_hf32_rounds_both_operands_to_ten_bits_or_eleven(mode, steps, chip):
    ulp = 2.0 ** (-10 if chip == ASCEND_950 else -11)
    given, rounded = (1 + np.float32([s]) * ulp for s in ([0.25, 0.5, 0.75, 1.5, 2.5], steps))
    c = np.zeros((5, 5), np.float32)
    run(matmul, c, -given.T.copy(), given, {"hf32_mode": mode}, None)
    assert_same(c, product(-rounded.T, rounded))


@pytest.mark.parametrize("dtype", [np.int8, E4M3, np.float16, np.float32])
@pytest.mark.parametrize("tag", [ZN, NZ])
@the_910b_has_no(TRANSPOSING, lambda tag, **_: tag is NZ)
def test_fill_replaces_a_part_of_l1(tag, dtype):
    @tla.kernel(auto_sync="v0")
    def fill_then_multiply(c, a, b, start):
        with tla.cube():
            a1 = to_l1(a, tag)
            tile(a1, (32, start), (32, 32)).fill(3)
            tla.copy(c, multiply(a1, to_l1(b), c))

    a, b = small((70, 100), dtype), small((100, 20), dtype, 1)
    c = result_for(a, b)
    run(fill_then_multiply, c, a, b, 64)
    a[32:64, 64:96] = 3
    assert_same(c, product(a, b))


def to_padded_l1(source):
    """The chip wants k to be a multiple of 64 for MX, so kernels follow the data with zeros."""
    padded = tuple(-(-extent // 64) * 64 for extent in source.origin_shape)
    tag = ZN if source.layout_tag is ROWS else NZ
    layout = tla.make_layout_with_tag(padded, source.element_type, tag)
    whole = tla.make_tensor(on_chip(source, "l1", size=65536).ptr, layout)
    whole.fill(0)
    part = tile(whole, (0, 0), source.origin_shape)
    tla.copy(part, source)
    return part


@tla.kernel(auto_sync="v0")
def multiply_scaled(c, a, b, a_scales, b_scales):
    (m, depth), n = a.origin_shape, b.origin_shape[1]
    with tla.cube():
        a1, b1, total = to_padded_l1(a), to_padded_l1(b), accumulator(c, a)
        sa, sb = to_l1(a_scales, tla.arch.zZMxScale), to_l1(b_scales, tla.arch.nNMxScale)
        for k in tla.range(0, depth, 128):
            left, right = tile(a1, (0, k), (m, 128)), tile(b1, (k, 0), (128, n))
            a0, b0 = on_chip(left, "l0a"), on_chip(right, "l0b")
            tla.copy(a0, left, scale=tile(sa, (0, k // 32), (m, 4)))
            tla.copy(b0, right, scale=tile(sb, (k // 32, 0), (4, n)))
            tla.mmad_mx(total, a0, b0, init_c=k == 0)
        tla.copy(c, total)


def mx_operand(shape, kind, tag, seed):
    """The values of a random matrix, and its tensor."""
    if kind not in FP4_VALUES:
        values = small(shape, kind, seed)
        return values.astype(float), Stored(values, tag)
    codes = np.random.default_rng(seed).integers(0, 16, shape, np.uint8)
    lines = codes if tag is ROWS else codes.T
    pairs = np.pad(lines, [(0, 0), (0, lines.shape[1] % 2)], constant_values=7).reshape(-1, 2)
    packed = pairs[:, 0] | pairs[:, 1] << 4
    bound = tla.from_dlpack(packed, layout_tag=tag, origin_shape=shape, element_type=kind)
    return FP4_VALUES[kind][codes], bound


@pytest.mark.parametrize(
    "kinds",
    [(E4M3, E5M2), (E5M2, E4M3), tuple(FP4_VALUES), tuple(FP4_VALUES)[::-1]],
    ids=lambda kinds: kinds[0].__name__,
)
@pytest.mark.parametrize("tags", list(itertools.product([ROWS, COLUMNS], repeat=2)), ids=str)
@pytest.mark.parametrize(
    "scale_tags",
    [
        (tla.arch.RowMajorMxScaleA, tla.arch.ColMajorMxScaleB),
        (tla.arch.ColMajorMxScaleA, tla.arch.RowMajorMxScaleB),
        (tla.arch.zZMxScale, tla.arch.nNMxScale),
    ],
    ids=lambda tags: tags[0].name,
)
@pytest.mark.parametrize(("m", "k", "n"), [(64, 128, 64), (38, 320, 70), (17, 195, 33)])
@the_910b_has_no("MX multiplication")
def test_mx_scales_each_32_elements(m, k, n, scale_tags, tags, kinds):
    a, a_tensor = mx_operand((m, k), kinds[0], tags[0], 1)
    b, b_tensor = mx_operand((k, n), kinds[1], tags[1], 2)
    groups = -(-k // 32)
    sa, sb = (2.0 ** small(shape, int, 3, limit=1) for shape in [(m, groups), (groups, n)])
    scales = [Stored(s.astype(E8M0), tag) for s, tag in zip((sa, sb), scale_tags, strict=True)]
    c = np.zeros((m, n), np.float32)
    run(multiply_scaled, c, a_tensor, b_tensor, *scales)
    assert_same(c, product(a * sa.repeat(32, 1)[:, :k], b * sb.repeat(32, 0)[:k]))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
@pytest.mark.parametrize(("tag", "ub_tag"), [(ROWS, ROWS), (COLUMNS, COLUMNS), (ZN, ZN)])
def test_each_vector_core_sends_half_an_operand_from_ub_to_l1(tag, ub_tag, dtype):
    @tla.kernel(auto_sync="v0")
    def via_ub(c, a, b):
        sent = tla.cross_flag("sent", mode=2)
        a1 = on_chip(a, "l1")
        with tla.vector():
            corner = (tla.arch.sub_block_idx() * 32, 0)
            tla.copy(tile(a1, corner, (32, 64)), staged(tile(a, corner, (32, 64)), tag=ub_tag))
            tla.cross_core_set_flag(sent, tla.arch.MTE3)
        with tla.cube():
            tla.cross_core_wait_flag(sent, tla.arch.MTE1)
            tla.copy(c, multiply(a1, to_l1(b), c))

    a, b = small((51, 45), dtype), small((45, 20), dtype, 1)
    c = result_for(a, b)
    run(via_ub, c, Stored(a, tag), b)
    assert_same(c, product(a, b))

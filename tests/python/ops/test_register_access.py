"""Loads and stores of registers and masks, with every distribution."""

import numpy as np
import pytest
from lane_reference import lanes_of

import tlasim.tla as tla

from .support import TYPES, WIDTHS, assert_same, lanes_on, on_tiles, tile

DISTRIBUTIONS = [
    *[(tla.params.LoadDist.DIST_NORM, dtype, lambda x: x) for dtype in WIDTHS],
    (tla.params.LoadDist.DIST_BRC_B16, np.float16, lambda x: np.repeat(x, 128)),
    (tla.params.LoadDist.DIST_BRC_B32, np.float32, lambda x: np.repeat(x, 64)),
    (tla.params.LoadDist.DIST_US_B8, np.int8, lambda x: np.repeat(x, 2)),
    (tla.params.LoadDist.DIST_US_B16, np.float16, lambda x: np.repeat(x, 2)),
    (tla.params.LoadDist.DIST_UNPACK_B16, np.int16, lambda x: np.stack([x, 0 * x], 1).ravel()),
    (tla.params.LoadDist.DIST_E2B_B16, np.int16, lambda x: np.repeat(x, 16)),
    (tla.params.LoadDist.DIST_E2B_B32, np.int32, lambda x: np.repeat(x, 8)),
    (tla.params.LoadDist.DIST_BLK, np.float32, lambda x: np.tile(x[:8], 8)),
    (tla.params.LoadDist.DIST_BLK, np.uint8, lambda x: np.tile(x[:32], 8)),
]


def source_and_target(dtype):
    return (np.arange(1024) % 251 - 100).astype(dtype), np.full(1024, 77, dtype)


@pytest.mark.parametrize(("distribution", "dtype", "spread"), DISTRIBUTIONS)
def test_load_distributions(distribution, dtype, spread):
    x, y = source_and_target(dtype)
    start = 35 if "brc" in distribution else 32
    params = tla.params.NormalLoadParams(distribution, tla.params.PostMode.POST_MODE_NORMAL)
    assert isinstance(params, tla.params.LoadParams)
    on_tiles(lambda x, y, at: y.store(tile(x, at, 256).load(params)), x, y, numbers=(start,))
    assert_same(y[: lanes_of(dtype)], spread(x[start:])[: lanes_of(dtype)])
    assert_same(y[lanes_of(dtype) :], 77)


def test_a_deinterleaving_load_gives_two_registers():
    def body(x, y):
        even, odd = x.load(tla.params.NormalLoadParams(tla.params.LoadDist.DIST_DINTLV_B32))
        y.store(even)
        tile(y, 64, 64).store(odd)

    x, y = source_and_target(np.float32)
    on_tiles(body, x, y)
    assert_same(y[:128], np.concatenate([x[:128:2], x[1:128:2]]))


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("count", [0, 5, 31, 300])
def test_unaligned_accesses_and_a_store_of_the_tiles_extent(count, dtype):
    def body(x, y, n):
        value = tile(x, 3, 256).load(tla.params.UnalignLoadParams())
        tile(y, 7, n).store(value, tla.params.UnalignStoreParams())
        tile(y, 512, n).store(value, tla.params.NormalStoreParams(tla.params.StoreDist.DIST_NORM))

    x, y = source_and_target(dtype)
    want, stored = y.copy(), min(count, lanes_of(dtype))
    want[7 : 7 + stored] = want[512 : 512 + stored] = x[3 : 3 + stored]
    on_tiles(body, x, y, numbers=(count,))
    assert_same(y, want)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("stride", [0, 1, 3])
def test_blocks(stride, dtype):
    def body(x, y):
        value = x.load(tla.params.BlockLoadParams(block_stride=stride, post_update_stride=2))
        mask = tla.create_mask(pattern=tla.mask.M3, dtype=TYPES[dtype])
        params = tla.params.BlockStoreParams(block_stride=2)
        assert isinstance(params, tla.params.StoreParams)
        y.store(value, params, mask=mask)

    x, y = source_and_target(dtype)
    block, want = 32 // x.itemsize, y.copy()
    which, within = np.divmod(np.arange(0, 8 * block, 3), block)
    want[2 * which * block + within] = x[(2 + stride * which) * block + within]
    on_tiles(body, x, y)
    assert_same(y, want)


@pytest.mark.parametrize(
    ("distribution", "wide", "narrow"),
    [
        (tla.params.StoreDist.DIST_PACK_B32, np.float32, np.float16),
        (tla.params.StoreDist.DIST_PACK_B32, np.int32, np.int16),
        (tla.params.StoreDist.DIST_PACK_B16, np.float16, np.int8),
    ],
)
@pytest.mark.parametrize("count", [1, 21, 64, 128])
def test_a_packing_store_undoes_the_gaps_of_a_cast(count, distribution, wide, narrow):
    def body(x, y, n):
        value = x.load().to(TYPES[narrow], tla.params.CastParams())
        mask = tla.update_mask(2 * n, TYPES[narrow])[0]
        tile(y, 0, n).store(value, tla.params.NormalStoreParams(distribution), mask=mask)

    x, y = source_and_target(wide)[0], source_and_target(narrow)[1]
    want, stored = y.copy(), min(count, lanes_of(wide))
    want[:stored] = x[:stored]
    on_tiles(body, x, y, numbers=(count,))
    assert_same(y, want)


@pytest.mark.parametrize(("dtype", "stored"), [(np.int32, 21), (np.int16, 11)])
def test_a_packing_store_counts_the_tiles_extent_in_the_registers_lanes(dtype, stored):
    x, y = source_and_target(dtype)[0], source_and_target(np.int16)[1]
    params = tla.params.NormalStoreParams(tla.params.StoreDist.DIST_PACK_B32)
    on_tiles(lambda x, y: tile(y, 0, 21).store(x.load(), params), x, y)
    assert_same(y[:stored], x.view(np.int16)[: 2 * stored : 2])
    assert_same(y[stored:], 77)


@pytest.mark.parametrize(
    ("distribution", "dtype"),
    [
        (tla.params.StoreDist.DIST_FIRST_ELEMENT_B8, np.int8),
        (tla.params.StoreDist.DIST_FIRST_ELEMENT_B16, np.float16),
        (tla.params.StoreDist.DIST_FIRST_ELEMENT_B32, np.float32),
    ],
)
def test_a_store_of_the_first_element(distribution, dtype):
    x, y = source_and_target(dtype)
    params = tla.params.NormalStoreParams(distribution)
    on_tiles(lambda x, y: tile(y, 5, 64).store(x.load(), params), x, y)
    assert_same(y, np.where(np.arange(1024) == 5, x[0], 77))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
def test_a_mask_in_memory_has_a_bit_for_each_byte(dtype):
    def body(x, bits, y):
        params = tla.params.MaskStoreParams(tla.params.MaskStoreDist.DIST_NORM)
        bits.store(tla.cmp(x.load(), 3, "lt"), params)
        tla.local_mem_bar(tla.params.MemType.VEC_STORE, tla.params.MemType.VEC_LOAD)
        mask = bits.load(tla.params.MaskLoadParams(tla.params.MaskLoadDist.DIST_NORM))
        y.store(lanes_on(mask, dtype))

    x = (np.arange(lanes_of(dtype)) % 7).astype(dtype)
    bits, y = np.zeros((2, len(x)), dtype)
    on_tiles(body, x, bits, y)
    assert_same(y, x < 3)
    assert_same(np.unpackbits(bits.view(np.uint8), bitorder="little")[: 256 : x.itemsize], x < 3)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.float16])
def test_gather_reads_only_under_its_mask(dtype):
    def body(x, indices, y):
        mask = tla.create_mask(pattern=tla.mask.VL32, dtype=TYPES[dtype])
        y.store(tla.gather(tile(x, 64, 900), indices.load(), mask=mask))

    x, y = source_and_target(dtype)
    indices = np.int32([i * 37 % 900 if i < 32 else 1 << 28 for i in range(64)])
    on_tiles(body, x, indices, y)
    assert_same(y[:64], np.pad(x[64 + indices[:32]], (0, 32)))


@pytest.mark.parametrize("whole_classes", [False, True])
def test_barriers_order_scalar_and_register_accesses(whole_classes):
    kinds = tla.params.MemType

    def order(earlier, later):
        if whole_classes:
            pair = (kinds.VEC_ALL, kinds.SCALAR_ALL)
            earlier, later = pair if earlier is kinds.VEC_STORE else pair[::-1]
        tla.local_mem_bar(earlier, later)

    def body(x, y, z):
        y.store(x.load() * 2)
        order(kinds.VEC_STORE, kinds.SCALAR_LOAD)
        x[70] = y[9] + 1
        order(kinds.SCALAR_STORE, kinds.VEC_LOAD)
        z.store(tile(x, 64, 64).load())

    x, (y, z) = np.arange(128, dtype=np.int32), np.zeros((2, 64), np.int32)
    on_tiles(body, x, y, z)
    assert_same(z, np.where(np.arange(64) == 6, 19, np.arange(64, 128)))


def test_a_load_that_advances_its_address_is_refused():
    params = tla.params.NormalLoadParams(post_mode=tla.params.PostMode.POST_MODE_UPDATE)
    with pytest.raises(tla.TlaCoreAPIError, match=r"post_mode.* not supported"):
        on_tiles(lambda x: x.load(params), np.zeros(64, np.float32))

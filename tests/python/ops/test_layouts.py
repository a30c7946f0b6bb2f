"""Layouts, pointers and tiles, and the copies of a vector core."""

import numpy as np
import pytest
from kernel_helpers import launch

import tlasim.tla as tla

from .support import (
    BF16,
    E8M0,
    TYPES,
    WIDTHS,
    Stored,
    assert_same,
    noise,
    offsets,
    on_chip,
    run,
    small,
    staged,
    tile,
)

LINEAR = [tla.arch.RowMajor, tla.arch.ColumnMajor]
FRACTAL = [tla.arch.zN, tla.arch.nZ, tla.arch.zZ, tla.arch.nN, tla.arch.zNUnAlign]
SCALES = [tla.arch.zZMxScale, tla.arch.nNMxScale, tla.arch.RowMajorMxScaleA]
SCALES += [tla.arch.ColMajorMxScaleA, tla.arch.RowMajorMxScaleB, tla.arch.ColMajorMxScaleB]
LAYOUTS = [(tag, dtype) for tag in LINEAR + FRACTAL for dtype in (np.int8, BF16, np.float32)]
LAYOUTS += [(tla.arch.L0Clayout, np.float32), *[(tag, np.uint8) for tag in SCALES]]


@tla.jit
def copy_elements(dst, src):
    for row in tla.range(src.origin_shape[0]):
        for column in tla.range(src.origin_shape[1]):
            dst[row, column] = src[row, column]


@tla.kernel
def copy_a_tile_by_elements(dst, src, row, column):
    with tla.vector():
        copy_elements(tile(dst, (1, 2), (99, 99)), tile(src, (row, column), (20, 99)))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(("tag", "dtype"), LAYOUTS)
def test_scalar_accesses_follow_each_layout(tag, dtype, dynamic):
    matrix, want = noise((38, 42), dtype), np.zeros((23, 41), dtype)
    source, target = Stored(matrix, tag), Stored(want, tag)
    if dynamic:
        source.tensor.mark_layout_dynamic()
    run(copy_a_tile_by_elements, target, source, 15, 5)
    want[1:21, 2:39] = matrix[15:35, 5:]
    assert_same(target.memory, Stored(want, tag).memory)


@pytest.mark.parametrize(("tag", "dtype"), LAYOUTS)
def test_packed_layouts_on_chip(tag, dtype):
    @tla.kernel(auto_sync="v0")
    def pack(raw, matrix, rows):
        with tla.vector():
            memory = staged(raw)
            layout = tla.make_layout_with_tag((rows, 42), TYPES[dtype], tag)
            copy_elements(tla.make_tensor(memory.ptr, layout), matrix)
            tla.copy(raw, memory)

    raw, matrix = np.zeros(4096, dtype), noise((38, 42), dtype)
    # On chip, the lines of a linear layout start on 32-byte boundaries.
    block = 32 // matrix.itemsize if tag in LINEAR else 1
    padded = [-(-extent // block) * block for extent in matrix.shape]
    want = raw.copy()
    want[offsets(tag, *padded, dtype)[:38, :42]] = matrix
    run(pack, raw, matrix, 38)
    assert_same(raw, want)


def test_make_tensor_takes_strides_and_a_coordinate():
    @tla.kernel
    def view(out, folded, x, pitch):
        with tla.vector():
            layout = tla.make_layout(tla.make_shape(3, 4), tla.make_stride(pitch, 1))
            copy_elements(out, tla.make_tensor(x.ptr + 5, layout, tla.make_coord(2, 1)))
            layout = tla.make_layout(
                tla.make_shape((16, 2), (8, 2)),
                tla.make_stride((8, 128), (1, 400)),
                origin_shape=tla.make_shape(18, 11),
                layoutTag=tla.arch.zN,
            )
            copy_elements(folded, tla.make_tensor(x.ptr, layout))

    out, folded = np.zeros((3, 4), np.int32), np.zeros((18, 11), np.int32)
    run(view, out, folded, np.arange(800, dtype=np.int32), 10)
    assert_same(out, np.fromfunction(lambda r, c: 5 + (r + 2) * 10 + c + 1, out.shape))
    assert_same(folded, np.fromfunction(lambda r, c: c // 8 * 400 + r * 8 + c % 8, folded.shape))


def test_three_axes():
    @tla.kernel
    def pick(out, x, i):
        with tla.vector():
            out[0] = tile(x, (1, i, 2), (2, 2, 2))[1, 0, 1]

    out, x = np.zeros(1, np.int32), noise((4, 5, 6), np.int32)
    run(pick, out, x, 3)
    assert out[0] == x[2, 3, 3]


def test_tiles_of_tiles_know_their_place_and_stop_at_the_edge():
    @tla.kernel
    def describe(out, x, i):
        with tla.vector():
            outer = tla.tile_view(x, tla.make_shape(16, 20), tla.make_coord(i, 1))
            inner = tile(outer, (2, i), (8, 30))
            numbers = [*outer.shape, *outer.origin_shape, *outer.coord, *outer.stride]
            for at, number in enumerate([*numbers, *inner.origin_shape, *inner.coord]):
                out[at] = number
            assert isinstance(x.ptr, tla.Pointer) and x.ptr.dtype is tla.Int8
            assert x.ptr.memspace is tla.AddressSpace.gm
            assert (x.addrspace, x.dtype, x.layout_tag) == ("gm", "i8", tla.arch.RowMajor)

    out = np.zeros(12, np.int32)
    run(describe, out, np.zeros((37, 33), np.int8), 2)
    assert out.tolist() == [16, 20, 5, 13, 32, 20, 33, 1, 3, 11, 34, 22]


def flat(pointer, count):
    return tla.make_tensor(pointer, tla.make_layout(tla.make_shape(count), tla.make_stride(1)))


def test_recast_ptr_and_offsets_in_each_type():
    @tla.kernel(auto_sync="v0")
    def reinterpret(out, x, skip):
        with tla.vector():
            words = staged(flat(tla.recast_ptr(x.ptr + skip, dtype=tla.UInt32) + 1, 30))
            tla.copy(out, flat(tla.recast_ptr(words.ptr + 8, dtype=tla.UInt8) + 32, 50))

    out, x = np.zeros(50, np.uint8), noise(100, np.float16)
    run(reinterpret, out, x, 6)
    assert_same(out, x.view(np.uint8)[12 + 4 + 32 + 32 :][:50])


def test_make_ptr_reaches_an_allocation_by_its_address():
    @tla.kernel
    def alias(out, x, address):
        with tla.vector():
            staged(x)
            tla.pipe_barrier(tla.pipes.ALL)
            tla.copy(out, flat(tla.make_ptr(tla.Int16, address, tla.AddressSpace.ub), 20))

    out, x = np.zeros(20, np.int16), noise(100, np.int16)
    run(alias, out, x, 64)
    assert_same(out, x[32:52])


def test_dynamic_ub_lies_above_the_allocations():
    @tla.kernel(auto_sync="v0")
    def swap(x, y):
        with tla.vector():
            dynamic = tla.make_tensor_like(
                tla.arch.get_dyn_ub(tla.Float32, 32), x, tla.arch.RowMajor
            )
            raw = tla.utils.LocalmemAllocator().allocate(400, 32, tla.arch.UB)
            fixed = flat(tla.recast_ptr(raw, dtype=tla.Float32), 100)
            for dst, src in [(dynamic, x), (fixed, y), (y, dynamic), (x, fixed)]:
                tla.copy(dst, src)

    both = noise((2, 100), np.float32)
    x, y = both.copy()
    run(swap, x, y, ub=416)
    assert_same(np.array([y, x]), both)


@tla.kernel(auto_sync="v0")
def through_ub(dst, src, corner, extent, params: tla.Constexpr):
    with tla.vector():
        part = tile(src, corner, extent)
        local = staged(part, tag=src.layout_tag)
        tla.copy(tile(dst, corner, extent), local, params)


@pytest.mark.parametrize("dtype", [*WIDTHS, E8M0])
@pytest.mark.parametrize("tag", LINEAR)
@pytest.mark.parametrize(
    ("corner", "extent"),
    [((0, 0), (32, 32)), ((3, 5), (7, 33)), ((30, 40), (16, 16)), ((36, 44), (1, 1))],
)
def test_a_tile_goes_through_ub_and_touches_nothing_else(corner, extent, tag, dtype):
    matrix, want = noise((37, 45), dtype), noise((37, 45), dtype, 1)
    target = Stored(want, tag)
    run(through_ub, target, Stored(matrix, tag), corner, extent, None)
    part = tuple(slice(start, start + size) for start, size in zip(corner, extent, strict=True))
    want[part] = matrix[part]
    assert_same(target.memory, Stored(want, tag).memory)


@pytest.mark.parametrize("corner", [(37, 0), (0, 45), (50, 50)])
def test_a_tile_past_the_edge_moves_nothing(corner):
    target = np.ones((37, 45), np.float32)
    result = launch(through_ub, target, np.zeros_like(target), corner, (8, 8), None)
    assert [finding.kind for finding in result.findings] == ["empty_copy"] * 2
    assert_same(target, 1)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("tag", FRACTAL)
def test_fractals_go_through_ub(tag, dtype):
    matrix, want = noise((75, 96), dtype), np.zeros((75, 96), dtype)
    target = Stored(want, tag)
    run(through_ub, target, Stored(matrix, tag), (32, 32), (32, 64), None)
    want[32:64, 32:] = matrix[32:64, 32:]
    assert_same(target.read(), want)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.float16, BF16, np.float32])
@pytest.mark.parametrize("mode", [tla.params.AtomicMode.NONE, tla.params.AtomicMode.ADD])
def test_atomic_add_from_ub(mode, dtype):
    x, total = small((2, 9, 21), dtype, limit=100)
    want = total.copy()
    want[2:, 3:] = (x + total if mode is tla.params.AtomicMode.ADD else x)[2:, 3:]
    params = tla.params.CopyUbToGmParams(mode)
    assert isinstance(params, tla.params.CopyParams)
    run(through_ub, total, x, (2, 3), (16, 32), params)
    assert_same(total, want)


def test_a_row_is_padded_with_its_first_element():
    @tla.kernel(auto_sync="v0")
    def dump(out, x):
        with tla.vector():
            tla.copy(out, tla.make_tensor_like(staged(x).ptr, out, tla.arch.RowMajor))

    out, x = np.zeros((3, 16), np.int32), noise((3, 11), np.int32)
    run(dump, out, x)
    assert_same(out, np.hstack([x, x[:, [0] * 5]]))


def test_a_matrix_and_a_flat_buffer_hold_the_same_rows():
    @tla.kernel(auto_sync="v0")
    def flatten(out, back, x):
        with tla.vector():
            local = on_chip(out)
            tla.copy(local, tile(x, (1, 2), (4, 16)))
            tla.copy(out, local)
            tla.copy(back, local)

    out, back, x = np.zeros(64, np.int32), np.zeros((4, 16), np.int32), noise((6, 21), np.int32)
    run(flatten, out, back, x)
    assert_same(out, x[1:5, 2:18].ravel())
    assert_same(back, x[1:5, 2:18])


@pytest.mark.parametrize("space", [tla.AddressSpace.gm, tla.AddressSpace.generic])
def test_a_raw_pointer_is_global_by_either_name(space):
    @tla.kernel
    def measure(out):
        with tla.vector():
            out[0] = int(tla.make_ptr(tla.Int8, 0, space).addrspace)

    out = np.zeros(1, np.int32)
    run(measure, out)
    assert out[0] == tla.AddressSpace.gm

"""Short ways to cut tiles, and to move them between UB and registers of Float32."""

import tlasim.tla as tla

Index = int | tla.Int32
LANES = 64  # of Float32 in a register


def ceil_div(a: Index, b: int) -> Index:
    return (a + (b - 1)) // b


def whole_registers(count: int) -> int:
    """The count, rounded up to a multiple of LANES."""
    return -(-count // LANES) * LANES


def part(matrix: tla.Tensor, row: Index, column: Index, rows: Index, columns: Index) -> tla.Tensor:
    """The tile that starts at this row and column. Its `origin_shape` stops at the edge."""
    return tla.get_tile(matrix, tla.make_coord(row, column), tla.make_shape(rows, columns))


def copy_to(pointer: tla.Pointer, source: tla.Tensor) -> tla.Tensor:
    """Copies a tile to L1, L0A or L0B, in the layout that the cube needs there."""
    target = tla.make_tensor_like(pointer, source)
    tla.copy(target, source)
    return target


def rows_at(pointer: tla.Pointer, rows: Index, columns: Index, pitch: int) -> tla.Tensor:
    """A row-major tile whose rows start `pitch` elements apart."""
    layout = tla.make_layout(tla.make_shape(rows, columns), tla.make_stride(pitch, 1))
    return tla.make_tensor(pointer, layout)


def all_lanes(dtype: type[tla.Numeric] = tla.Float32) -> tla.MaskSSA:
    return tla.create_mask(pattern=tla.mask.ALL, dtype=dtype)


def first_lanes(count: Index) -> tla.MaskSSA:
    return tla.update_mask(count, tla.Float32)[0]


def load(tile: tla.Tensor, row: Index = 0, column: Index = 0) -> tla.VectorSSA:
    """LANES elements of a row in UB, as Float32."""
    source = part(tile, row, column, 1, LANES)
    if tile.ptr.dtype is tla.Float32:
        value: tla.VectorSSA = source.load()
        return value
    value = source.load(tla.params.NormalLoadParams(tla.params.LoadDist.DIST_UNPACK_B16))
    return value.to(tla.Float32, tla.params.CastParams(), all_lanes(tile.ptr.dtype))


def load_one(tile: tla.Tensor, row: Index, column: Index) -> tla.VectorSSA:
    """One Float32 element in every lane."""
    broadcast = tla.params.NormalLoadParams(tla.params.LoadDist.DIST_BRC_B32)
    value: tla.VectorSSA = part(tile, row, column, 1, 1).load(broadcast)
    return value


def store(value: tla.VectorSSA, tile: tla.Tensor, row: Index = 0, column: Index = 0) -> None:
    """Stores all LANES in the tile's type, so the tile's pitch must be whole registers."""
    target, dtype = part(tile, row, column, 1, LANES), tile.ptr.dtype
    if dtype is tla.Float32:
        target.store(value, mask=all_lanes())
    else:
        narrow = value.to(dtype, tla.params.CastParams(), all_lanes())
        packed = tla.params.NormalStoreParams(tla.params.StoreDist.DIST_PACK_B32)
        target.store(narrow, packed, mask=all_lanes(dtype))


def across_lanes(value: tla.VectorSSA, kind: tla.ReductionOp) -> tla.VectorSSA:
    """The sum, maximum or minimum of the lanes, in every lane."""
    return tla.full(value.reduce(kind, mask=all_lanes()), tla.Float32)

"""c = a @ b on the cube cores, for matrices of any size.

Blocks share out the tiles of c. For each, slices of a and b go from global memory to L1, and in
thinner slices on to L0A and L0B. Both hops are double buffered, so they overlap the products.
"""

from dataclasses import dataclass

import numpy as np

import buffering as buf
import harness
import tlasim.tla as tla
from tiles import Index, ceil_div, copy_to, part


@dataclass(frozen=True)
class Tiling:
    m: int
    n: int
    k: int  # the depth of a slice in L1
    l0_k: int  # and in L0
    buffers: int = 2  # for each hop; with 1, filling and using take turns

    def __post_init__(self) -> None:
        if self.m % 16 or self.n % 16 or self.l0_k % 16 or self.k % self.l0_k:
            raise ValueError(f"{self}: all must be multiples of 16, and k one of l0_k")
        if self.buffers not in (1, 2):
            raise ValueError(f"{self}: buffers must be 1 or 2")


class CubeBuffers:
    """A cube core's buffers and flags for computing one tile of a product after another."""

    def __init__(self, tile: Tiling, dtype: type[tla.Numeric]) -> None:
        self.tile = tile
        self.a_l1 = buf.allocate_pair((tile.m, tile.k), dtype, tla.AddressSpace.l1)
        self.b_l1 = buf.allocate_pair((tile.k, tile.n), dtype, tla.AddressSpace.l1)
        self.a_l0 = buf.allocate_pair((tile.m, tile.l0_k), dtype, tla.AddressSpace.l0a)
        self.b_l0 = buf.allocate_pair((tile.l0_k, tile.n), dtype, tla.AddressSpace.l0b)
        sum_type = tla.Int32 if dtype is tla.Int8 else tla.Float32
        self.c_l0 = tla.allocate((tile.m, tile.n), sum_type, tla.AddressSpace.l0c, 1024)
        self.l1 = buf.Handover("l1", tla.pipes.MTE2, tla.pipes.MTE1)
        self.l0 = buf.Handover("l0", tla.pipes.MTE1, tla.pipes.CUBE)


@tla.jit
def multiply(
    cube: CubeBuffers, total: tla.Tensor, a: tla.Tensor, b: tla.Tensor, done: Index
) -> None:
    """total = a @ b, for a tile's rows of a and columns of b, after `done` earlier tiles."""
    tile, k = cube.tile, a.origin_shape[1]
    for k1 in tla.range(0, k, tile.k):
        turn = (done * ceil_div(k, tile.k) + k1 // tile.k) % tile.buffers
        a_gm, b_gm = part(a, 0, k1, tile.m, tile.k), part(b, k1, 0, tile.k, tile.n)
        buf.begin_fill(cube.l1, turn)
        a1, b1 = copy_to(buf.pick(cube.a_l1, turn), a_gm), copy_to(buf.pick(cube.b_l1, turn), b_gm)
        buf.end_fill(cube.l1, turn)

        buf.begin_use(cube.l1, turn)
        for k0 in tla.range(0, a1.origin_shape[1], tile.l0_k):
            step = (done * ceil_div(k, tile.l0_k) + (k1 + k0) // tile.l0_k) % tile.buffers
            buf.begin_fill(cube.l0, step)
            a0 = copy_to(buf.pick(cube.a_l0, step), part(a1, 0, k0, tile.m, tile.l0_k))
            b0 = copy_to(buf.pick(cube.b_l0, step), part(b1, k0, 0, tile.l0_k, tile.n))
            buf.end_fill(cube.l0, step)

            buf.begin_use(cube.l0, step)
            progress = buf.COMPLETE if k1 + k0 + tile.l0_k >= k else buf.MORE_TO_COME
            tla.mmad(total, a0, b0, init_c=k1 + k0 == 0, unit_flag=progress)
            buf.end_use(cube.l0, step)
        buf.end_use(cube.l1, turn)


@tla.kernel
def matmul(a: tla.Tensor, b: tla.Tensor, c: tla.Tensor, tile: tla.Constexpr[Tiling]) -> None:
    cube = CubeBuffers(tile, a.ptr.dtype)
    (m, k), n = a.origin_shape, b.origin_shape[1]
    across = ceil_div(n, tile.n)
    blocks = tla.arch.block_num()

    with tla.cube():
        buf.prime(cube.l1, cube.l0)
        for t in tla.range(tla.arch.block_idx(), ceil_div(m, tile.m) * across, blocks):
            row, column = t // across * tile.m, t % across * tile.n
            c_gm = part(c, row, column, tile.m, tile.n)
            total = tla.make_tensor_like(cube.c_l0, c_gm)
            multiply(
                cube, total, part(a, row, 0, tile.m, k), part(b, 0, column, k, tile.n), t // blocks
            )
            tla.copy(c_gm, total, tla.params.CopyL0C2DstParams(unit_flag=buf.COMPLETE))
        buf.drain(cube.l1, cube.l0)


def prepare(
    m: int = 500,
    n: int = 600,
    k: int = 700,
    dtype: str = "float16",
    out_dtype: str = "float32",
    column_major_a: bool = False,
    column_major_b: bool = False,
    tile_m: int = 128,
    tile_n: int = 128,
    tile_k: int = 128,
    l0_k: int = 64,
    buffers: int = 2,
    blocks: int = 20,
    seed: int = 0,
) -> harness.Problem:
    if dtype == "int8" and (tile_m % 32 or tile_n % 32 or l0_k % 32):
        raise ValueError("tiles of int8 must be multiples of 32")
    rng = np.random.default_rng(seed)
    a, b = harness.random_array(rng, (m, k), dtype), harness.random_array(rng, (k, n), dtype)
    c = harness.unwritten((m, n), out_dtype)
    tensors = (
        harness.tensor(a, column_major_a),
        harness.tensor(b, column_major_b),
        harness.tensor(c),
    )
    tiling = Tiling(tile_m, tile_n, tile_k, l0_k, buffers)
    compiled = tla.compile(matmul, *tensors, tiling)
    tolerance = harness.rounding_error(out_dtype)
    return harness.Problem(compiled, tensors, blocks, (a, b), c, np.matmul, tolerance)


if __name__ == "__main__":
    harness.main(prepare)

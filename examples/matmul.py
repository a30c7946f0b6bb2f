"""c = a @ b on the cube cores, for matrices of any size.

Blocks share out the tiles of c. For each, slices of a and b go from global memory to L1, and in
thinner slices on to L0A and L0B. Both hops are double buffered, so they overlap the products.
"""

from dataclasses import dataclass

import numpy as np

import harness
import tlasim.tla as tla
from buffering import Handover, allocate_pair, ceil_div, pick

# With these unit flags, mmad and the copy out of L0C wait for each other, 512 bytes at a time.
MORE_TO_COME, COMPLETE = 2, 3


@dataclass(frozen=True)
class Tiling:
    m: int
    n: int
    k: int  # the depth of a slice in L1
    l0_k: int  # and in L0


@tla.kernel
def matmul(a: tla.Tensor, b: tla.Tensor, c: tla.Tensor, tile: tla.Constexpr[Tiling]) -> None:
    sum_type = tla.Int32 if a.element_type is tla.Int8 else tla.Float32
    a_l1 = allocate_pair((tile.m, tile.k), a.element_type, tla.AddressSpace.l1)
    b_l1 = allocate_pair((tile.k, tile.n), b.element_type, tla.AddressSpace.l1)
    a_l0 = allocate_pair((tile.m, tile.l0_k), a.element_type, tla.AddressSpace.l0a)
    b_l0 = allocate_pair((tile.l0_k, tile.n), b.element_type, tla.AddressSpace.l0b)
    c_l0 = tla.allocate((tile.m, tile.n), sum_type, tla.AddressSpace.l0c, 1024)

    with tla.cube():
        l1 = Handover("l1", tla.pipes.MTE2, tla.pipes.MTE1)
        l0 = Handover("l0", tla.pipes.MTE1, tla.pipes.CUBE)
        l1_turn, l0_turn = tla.Int32(0), tla.Int32(0)
        (m, k), n = a.origin_shape, b.origin_shape[1]
        across = ceil_div(n, tile.n)

        for t in tla.range(
            tla.arch.block_idx(), ceil_div(m, tile.m) * across, tla.arch.block_num()
        ):
            row, column = t // across * tile.m, t % across * tile.n
            c_tile = tla.get_tile(c, tla.make_coord(row, column), tla.make_shape(tile.m, tile.n))
            total = tla.make_tensor_like(c_l0, c_tile)

            for k1 in tla.range(0, k, tile.k):
                a_tile = tla.get_tile(a, tla.make_coord(row, k1), tla.make_shape(tile.m, tile.k))
                b_tile = tla.get_tile(b, tla.make_coord(k1, column), tla.make_shape(tile.k, tile.n))
                a1 = tla.make_tensor_like(pick(a_l1, l1_turn), a_tile)
                b1 = tla.make_tensor_like(pick(b_l1, l1_turn), b_tile)
                l1.begin_fill(l1_turn)
                tla.copy(a1, a_tile)
                tla.copy(b1, b_tile)
                l1.end_fill(l1_turn)

                l1.begin_use(l1_turn)
                for k0 in tla.range(0, a_tile.origin_shape[1], tile.l0_k):
                    left = tla.get_tile(
                        a1, tla.make_coord(0, k0), tla.make_shape(tile.m, tile.l0_k)
                    )
                    right = tla.get_tile(
                        b1, tla.make_coord(k0, 0), tla.make_shape(tile.l0_k, tile.n)
                    )
                    a0 = tla.make_tensor_like(pick(a_l0, l0_turn), left)
                    b0 = tla.make_tensor_like(pick(b_l0, l0_turn), right)
                    l0.begin_fill(l0_turn)
                    tla.copy(a0, left)
                    tla.copy(b0, right)
                    l0.end_fill(l0_turn)

                    l0.begin_use(l0_turn)
                    progress = COMPLETE if k1 + k0 + tile.l0_k >= k else MORE_TO_COME
                    tla.mmad(total, a0, b0, init_c=k1 + k0 == 0, unit_flag=progress)
                    l0.end_use(l0_turn)
                    l0_turn += 1
                l1.end_use(l1_turn)
                l1_turn += 1

            tla.copy(c_tile, total, tla.params.CopyL0C2DstParams(unit_flag=COMPLETE))
        l1.close()
        l0.close()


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
    blocks: int = 20,
    seed: int = 0,
) -> harness.Problem:
    if tile_k % l0_k != 0:
        raise ValueError(f"tile_k, {tile_k}, must be a multiple of l0_k, {l0_k}")
    rng = np.random.default_rng(seed)
    a, b = harness.random_array(rng, (m, k), dtype), harness.random_array(rng, (k, n), dtype)
    c = harness.unwritten((m, n), out_dtype)
    tensors = (
        harness.tensor(a, column_major_a),
        harness.tensor(b, column_major_b),
        harness.tensor(c),
    )
    tiling = Tiling(tile_m, tile_n, tile_k, l0_k)
    compiled = tla.compile(matmul, *tensors, tiling)
    tolerance = harness.rounding_error(out_dtype)
    return harness.Problem(compiled, tensors, blocks, (a, b), c, np.matmul, tolerance)


if __name__ == "__main__":
    harness.main(prepare)

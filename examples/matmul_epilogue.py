"""c = silu(a @ b + bias): a matmul whose epilogue runs on the vector cores.

The cube core computes tiles as in matmul.py, and sends half of each tile's rows to the UB of each
of its two vector cores. They finish that tile while it computes the next.
"""

import numpy as np

import buffering as buf
import harness
import tlasim.tla as tla
from matmul import CubeBuffers, Tiling, multiply
from tiles import LANES, ceil_div, load, part, rows_at, store, whole_registers


@tla.jit
def add_bias_and_activate(c: tla.Tensor, product: tla.Tensor, bias: tla.Tensor) -> None:
    rows, columns = c.origin_shape
    with tla.vec.func(mode="simd"):
        for column in tla.range(0, columns, LANES):
            offset = load(bias, 0, column)
            for row in tla.range(rows):
                x = load(product, row, column) + offset
                store(x / (tla.exp(tla.neg(x)) + 1.0), c, row, column)


@tla.kernel
def matmul_epilogue(
    a: tla.Tensor, b: tla.Tensor, bias: tla.Tensor, c: tla.Tensor, tile: tla.Constexpr[Tiling]
) -> None:
    cube = CubeBuffers(tile, a.ptr.dtype)
    pitch = whole_registers(tile.n)
    products = buf.allocate_pair((tile.m // 2, pitch), tla.Float32, tla.AddressSpace.ub)
    bias_buffers = buf.allocate_pair((pitch,), bias.ptr.dtype, tla.AddressSpace.ub)
    c_buffers = buf.allocate_pair((tile.m // 2, pitch), c.ptr.dtype, tla.AddressSpace.ub)
    # Cross-core flags count, so one serves both buffers of a pair.
    product_full, product_free = tla.cross_flag("product_full"), tla.cross_flag("product_free")
    (m, k), n = a.origin_shape, b.origin_shape[1]
    across = ceil_div(n, tile.n)
    tiles, blocks = ceil_div(m, tile.m) * across, tla.arch.block_num()
    biases = buf.Handover("biases", tla.pipes.MTE2, tla.pipes.VECTOR)
    outputs = buf.Handover("outputs", tla.pipes.VECTOR, tla.pipes.MTE3)

    with tla.cube():
        buf.prime(cube.l1, cube.l0)
        for t in tla.range(tla.arch.block_idx(), tiles, blocks):
            turn, row, column = t // blocks, t // across * tile.m, t % across * tile.n
            total = tla.make_tensor_like(cube.c_l0, part(c, row, column, tile.m, tile.n))
            multiply(cube, total, part(a, row, 0, tile.m, k), part(b, 0, column, k, tile.n), turn)
            rows, columns = total.origin_shape
            if turn >= 2:
                tla.cross_core_wait_flag(product_free, tla.pipes.FIX)
            tla.copy(
                rows_at(buf.pick(products, turn), rows, columns, pitch),
                total,
                buf.HALF_THE_ROWS_EACH,
            )
            tla.cross_core_set_flag(product_full, tla.pipes.FIX)
        buf.drain(cube.l1, cube.l0)

    with tla.vector():
        buf.prime(biases, outputs)
        for t in tla.range(tla.arch.block_idx(), tiles, blocks):
            turn, row, column = t // blocks, t // across * tile.m, t % across * tile.n
            whole = part(c, row, column, tile.m, tile.n)
            half = ceil_div(whole.origin_shape[0], 2)
            c_gm = part(whole, tla.arch.sub_block_idx() * half, 0, half, tile.n)
            rows, columns = c_gm.origin_shape
            c_ub = rows_at(buf.pick(c_buffers, turn), rows, columns, pitch)
            bias_ub = rows_at(buf.pick(bias_buffers, turn), 1, columns, pitch)

            buf.begin_fill(biases, turn)
            tla.copy(bias_ub, part(bias, 0, column, 1, tile.n))
            buf.end_fill(biases, turn)

            buf.begin_use(biases, turn)
            buf.begin_fill(outputs, turn)
            tla.cross_core_wait_flag(product_full, tla.pipes.VECTOR)
            add_bias_and_activate(
                c_ub, rows_at(buf.pick(products, turn), rows, columns, pitch), bias_ub
            )
            if t + 2 * blocks < tiles:
                tla.cross_core_set_flag(product_free, tla.pipes.VECTOR)
            buf.end_use(biases, turn)
            buf.end_fill(outputs, turn)

            buf.begin_use(outputs, turn)
            if rows > 0:
                tla.copy(c_gm, c_ub)
            buf.end_use(outputs, turn)
        buf.drain(biases, outputs)


def reference(a: harness.Array, b: harness.Array, bias: harness.Array) -> harness.Array:
    x = a @ b + bias
    c: harness.Array = x * np.exp(-np.logaddexp(0, -x))
    return c


def prepare(
    m: int = 1000,
    n: int = 900,
    k: int = 300,
    dtype: str = "float16",
    tile_m: int = 128,
    tile_n: int = 128,
    tile_k: int = 128,
    l0_k: int = 64,
    blocks: int = 20,
    seed: int = 0,
) -> harness.Problem:
    rng = np.random.default_rng(seed)
    inputs = tuple(harness.random_array(rng, shape, dtype) for shape in ((m, k), (k, n), (1, n)))
    c = harness.unwritten((m, n), dtype)
    tensors = tuple(map(harness.tensor, (*inputs, c)))
    compiled = tla.compile(matmul_epilogue, *tensors, Tiling(tile_m, tile_n, tile_k, l0_k))
    tolerance = harness.rounding_error(dtype)
    return harness.Problem(compiled, tensors, blocks, inputs, c, reference, tolerance)


if __name__ == "__main__":
    harness.main(prepare)

"""z = x + y on the vector cores, for vectors of any length. Start here.

Blocks share out the chunks. While the vector pipe adds one, MTE2 fetches the next from global
memory and MTE3 writes the last one back. Pipes run on their own, so flags must order them.
"""

import numpy as np

import buffering as buf
import harness
import tlasim.tla as tla
from tiles import Index, ceil_div

REGISTER_BITS = 2048


def piece(vector: tla.Tensor, index: Index, size: int) -> tla.Tensor:
    """One of the vector's pieces of this size. The last may be shorter."""
    return tla.tile_view(vector, tla.make_shape(size), tla.make_coord(index))


@tla.kernel
def add(x: tla.Tensor, y: tla.Tensor, z: tla.Tensor, chunk: tla.Constexpr[int]) -> None:
    dtype = x.ptr.dtype
    lanes = REGISTER_BITS // dtype.width
    x_buffers = buf.allocate_pair((chunk,), dtype, tla.AddressSpace.ub)
    y_buffers = buf.allocate_pair((chunk,), dtype, tla.AddressSpace.ub)
    z_buffers = buf.allocate_pair((chunk,), dtype, tla.AddressSpace.ub)
    blocks = tla.arch.block_num()
    inputs = buf.Handover("inputs", tla.pipes.MTE2, tla.pipes.VECTOR)
    sums = buf.Handover("sums", tla.pipes.VECTOR, tla.pipes.MTE3)

    with tla.vector():
        buf.prime(inputs, sums)
        for i in tla.range(tla.arch.block_idx(), ceil_div(z.origin_shape[0], chunk), blocks):
            turn = i // blocks
            z_gm = piece(z, i, chunk)
            x_ub = tla.make_tensor_like(buf.pick(x_buffers, turn), z_gm, tla.arch.RowMajor)
            y_ub = tla.make_tensor_like(buf.pick(y_buffers, turn), z_gm, tla.arch.RowMajor)
            z_ub = tla.make_tensor_like(buf.pick(z_buffers, turn), z_gm, tla.arch.RowMajor)

            buf.begin_fill(inputs, turn)
            tla.copy(x_ub, piece(x, i, chunk))
            tla.copy(y_ub, piece(y, i, chunk))
            buf.end_fill(inputs, turn)

            buf.begin_use(inputs, turn)
            buf.begin_fill(sums, turn)
            registers = ceil_div(z_gm.origin_shape[0], lanes)
            with tla.vec.func(mode="simd"):
                for r in tla.range(registers):
                    total = piece(x_ub, r, lanes).load() + piece(y_ub, r, lanes).load()
                    piece(z_ub, r, lanes).store(total)
            buf.end_use(inputs, turn)
            buf.end_fill(sums, turn)

            buf.begin_use(sums, turn)
            tla.copy(z_gm, z_ub)
            buf.end_use(sums, turn)
        buf.drain(inputs, sums)


def prepare(
    length: int = 1_000_000,
    dtype: str = "float16",
    chunk: int = 4096,
    blocks: int = 40,
    seed: int = 0,
) -> harness.Problem:
    if chunk * harness.numpy_type(dtype).itemsize * 8 % REGISTER_BITS:
        raise ValueError(f"a chunk must be whole registers of {REGISTER_BITS // 8} bytes")
    rng = np.random.default_rng(seed)
    x, y = (harness.random_array(rng, (length,), dtype) for _ in range(2))
    z = harness.unwritten((length,), dtype)
    tensors = harness.tensor(x), harness.tensor(y), harness.tensor(z)
    compiled = tla.compile(add, *tensors, chunk)
    tolerance = harness.rounding_error(dtype)
    return harness.Problem(compiled, tensors, blocks, (x, y), z, np.add, tolerance)


if __name__ == "__main__":
    harness.main(prepare)

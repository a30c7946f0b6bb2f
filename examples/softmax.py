"""y = softmax(x) along each row of a float32 matrix, on the vector cores.

Blocks share out batches of rows. A vector function passes over each row three times: for its
maximum, for the exponentials and their sum, and to divide. A mask cuts off the row's end.
"""

import math

import numpy as np

import buffering as buf
import harness
import tlasim.tla as tla
from tiles import (
    LANES,
    across_lanes,
    ceil_div,
    first_lanes,
    load,
    part,
    rows_at,
    store,
    whole_registers,
)


@tla.jit
def softmax_rows(y: tla.Tensor, x: tla.Tensor) -> None:
    rows, columns = x.origin_shape
    with tla.vec.func(mode="simd"):
        lowest = tla.full(-math.inf, tla.Float32)
        for row in tla.range(rows):
            peak = lowest
            for i in tla.range(0, columns, LANES):
                peak = tla.max(peak, tla.where(first_lanes(columns - i), load(x, row, i), lowest))
            peak = across_lanes(peak, tla.ReductionOp.MAX)

            total = tla.full(0.0, tla.Float32)
            for j in tla.range(0, columns, LANES):
                power = tla.exp(load(x, row, j) - peak, mask=first_lanes(columns - j))
                total = total + power
                store(power, y, row, j)
            factor = tla.full(1.0, tla.Float32) / across_lanes(total, tla.ReductionOp.ADD)

            # Without this, a load could overtake the store to the same address.
            tla.local_mem_bar(tla.params.MemType.VEC_STORE, tla.params.MemType.VEC_LOAD)
            for k in tla.range(0, columns, LANES):
                store(load(y, row, k) * factor, y, row, k)


@tla.kernel
def softmax(
    x: tla.Tensor, y: tla.Tensor, batch: tla.Constexpr[int], pitch: tla.Constexpr[int]
) -> None:
    """Takes `batch` rows at a time, of at most `pitch` columns."""
    x_buffers = buf.allocate_pair((batch, pitch), tla.Float32, tla.AddressSpace.ub)
    y_buffers = buf.allocate_pair((batch, pitch), tla.Float32, tla.AddressSpace.ub)
    rows, columns = x.origin_shape
    blocks = tla.arch.block_num()
    inputs = buf.Handover("inputs", tla.pipes.MTE2, tla.pipes.VECTOR)
    outputs = buf.Handover("outputs", tla.pipes.VECTOR, tla.pipes.MTE3)

    with tla.vector():
        buf.prime(inputs, outputs)
        for i in tla.range(tla.arch.block_idx(), ceil_div(rows, batch), blocks):
            turn = i // blocks
            x_gm = part(x, i * batch, 0, batch, columns)
            x_ub = rows_at(buf.pick(x_buffers, turn), x_gm.origin_shape[0], columns, pitch)
            y_ub = rows_at(buf.pick(y_buffers, turn), x_gm.origin_shape[0], columns, pitch)

            buf.begin_fill(inputs, turn)
            tla.copy(x_ub, x_gm)
            buf.end_fill(inputs, turn)

            buf.begin_use(inputs, turn)
            buf.begin_fill(outputs, turn)
            softmax_rows(y_ub, x_ub)
            buf.end_use(inputs, turn)
            buf.end_fill(outputs, turn)

            buf.begin_use(outputs, turn)
            tla.copy(part(y, i * batch, 0, batch, columns), y_ub)
            buf.end_use(outputs, turn)
        buf.drain(inputs, outputs)


def reference(x: harness.Array) -> harness.Array:
    y: harness.Array = x - x.max(axis=-1, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(axis=-1, keepdims=True)
    return y


def prepare(
    rows: int = 1000, columns: int = 1000, batch: int = 8, blocks: int = 40, seed: int = 0
) -> harness.Problem:
    x = harness.random_array(np.random.default_rng(seed), (rows, columns), "float32")
    y = harness.unwritten((rows, columns), "float32")
    tensors = harness.tensor(x), harness.tensor(y)
    compiled = tla.compile(softmax, *tensors, batch, whole_registers(columns))
    tolerance = harness.rounding_error("float32")
    return harness.Problem(compiled, tensors, blocks, (x,), y, reference, tolerance)


if __name__ == "__main__":
    harness.main(prepare)

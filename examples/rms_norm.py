"""y = x / sqrt(mean(x * x) + epsilon) * weight along each row, on the vector cores.

The rows may be float16, bfloat16 or float32; the arithmetic is float32. Each block fetches the
weights once, and then streams batches of rows.
"""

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

EPSILON = 1e-6


@tla.jit
def normalise_rows(y: tla.Tensor, x: tla.Tensor, weight: tla.Tensor) -> None:
    rows, columns = x.origin_shape
    share = 1.0 / columns.to(tla.Float32)
    with tla.vec.func(mode="simd"):
        for row in tla.range(rows):
            squares = tla.full(0.0, tla.Float32)
            for i in tla.range(0, columns, LANES):
                value = load(x, row, i)
                squares = squares + tla.mul(value, value, mask=first_lanes(columns - i))
            mean = across_lanes(squares, tla.ReductionOp.ADD) * share
            factor = tla.full(1.0, tla.Float32) / tla.sqrt(mean + EPSILON)

            for j in tla.range(0, columns, LANES):
                store(load(x, row, j) * factor * load(weight, 0, j), y, row, j)


@tla.kernel
def rms_norm(
    x: tla.Tensor,
    weight: tla.Tensor,
    y: tla.Tensor,
    batch: tla.Constexpr[int],
    pitch: tla.Constexpr[int],
) -> None:
    """Takes `batch` rows at a time, of at most `pitch` columns."""
    x_buffers = buf.allocate_pair((batch, pitch), x.ptr.dtype, tla.AddressSpace.ub)
    y_buffers = buf.allocate_pair((batch, pitch), y.ptr.dtype, tla.AddressSpace.ub)
    weight_buffer = tla.allocate(pitch, weight.ptr.dtype, tla.AddressSpace.ub, 32)
    rows, columns = x.origin_shape
    blocks = tla.arch.block_num()
    inputs = buf.Handover("inputs", tla.pipes.MTE2, tla.pipes.VECTOR)
    outputs = buf.Handover("outputs", tla.pipes.VECTOR, tla.pipes.MTE3)

    with tla.vector():
        # The flag that announces the first rows covers this earlier copy on the same pipe.
        weight_ub = rows_at(weight_buffer, 1, columns, pitch)
        tla.copy(weight_ub, weight)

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
            normalise_rows(y_ub, x_ub, weight_ub)
            buf.end_use(inputs, turn)
            buf.end_fill(outputs, turn)

            buf.begin_use(outputs, turn)
            tla.copy(part(y, i * batch, 0, batch, columns), y_ub)
            buf.end_use(outputs, turn)
        buf.drain(inputs, outputs)


def reference(x: harness.Array, weight: harness.Array) -> harness.Array:
    y: harness.Array = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + EPSILON) * weight
    return y


def prepare(
    rows: int = 500,
    columns: int = 2000,
    dtype: str = "float16",
    batch: int = 4,
    blocks: int = 40,
    seed: int = 0,
) -> harness.Problem:
    rng = np.random.default_rng(seed)
    x = harness.random_array(rng, (rows, columns), dtype)
    weight = harness.random_array(rng, (1, columns), dtype)
    y = harness.unwritten((rows, columns), dtype)
    tensors = harness.tensor(x), harness.tensor(weight), harness.tensor(y)
    compiled = tla.compile(rms_norm, *tensors, batch, whole_registers(columns))
    tolerance = harness.rounding_error(dtype)
    return harness.Problem(compiled, tensors, blocks, (x, weight), y, reference, tolerance)


if __name__ == "__main__":
    harness.main(prepare)

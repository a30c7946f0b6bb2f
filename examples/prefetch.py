"""y = w @ v, where v * exp(v) = x: a long calculation, and then a pass over a large matrix.

While the vector pipes iterate towards v, global memory has nothing to do. So each core first asks
for its rows of w to be brought into L2, and later reads them from there. Compare `--no-prefetch`.
"""

import numpy as np

import buffering as buf
import harness
import tlasim.tla as tla
from tiles import LANES, across_lanes, load, part, rows_at, store

BATCH = 8  # rows of w in one copy


@tla.jit
def solve(v: tla.Tensor, x: tla.Tensor, rounds: int) -> None:
    with tla.vec.func(mode="simd"):
        for column in tla.range(0, x.origin_shape[1], LANES):
            target = load(x, 0, column)
            guess = target
            for _ in tla.range(rounds):
                guess = target * tla.exp(tla.neg(guess))
            store(guess, v, 0, column)


@tla.jit
def multiply(y: tla.Tensor, w: tla.Tensor, v: tla.Tensor) -> None:
    one_element = tla.params.NormalStoreParams(tla.params.StoreDist.DIST_FIRST_ELEMENT_B32)
    with tla.vec.func(mode="simd"):
        for row in tla.range(w.origin_shape[0]):
            total = tla.full(0.0, tla.Float32)
            for column in tla.range(0, v.origin_shape[1], LANES):
                total = total + load(w, row, column) * load(v, 0, column)
            part(y, 0, row, 1, 1).store(across_lanes(total, tla.ReductionOp.ADD), one_element)


@tla.kernel(auto_sync="v0")
def solve_and_multiply(
    w: tla.Tensor,
    x: tla.Tensor,
    y: tla.Tensor,
    columns: tla.Constexpr[int],
    rounds: tla.Constexpr[int],
    prefetch: tla.Constexpr[bool],
) -> None:
    ub = tla.AddressSpace.ub
    x_ub = rows_at(tla.allocate(columns, tla.Float32, ub, 32), 1, columns, columns)
    v_ub = rows_at(tla.allocate(columns, tla.Float32, ub, 32), 1, columns, columns)
    w_buffers = buf.allocate_pair((BATCH, columns), tla.Float32, ub)
    y_buffers = buf.allocate_pair((BATCH,), tla.Float32, ub)
    share = tla.ceildiv(w.origin_shape[0], tla.arch.block_num())
    first = tla.arch.block_idx() * share
    mine = part(w, first, 0, share, columns)

    with tla.vector():
        tla.copy(x_ub, x)
        if prefetch:
            tla.prefetch.async_prefetch(mine, tla.prefetch.make_context())
        solve(v_ub, x_ub, rounds)
        for row in tla.range(0, mine.origin_shape[0], BATCH):
            batch = part(mine, row, 0, BATCH, columns)
            rows = batch.origin_shape[0]
            w_ub = rows_at(buf.pick(w_buffers, row // BATCH), rows, columns, columns)
            y_ub = rows_at(buf.pick(y_buffers, row // BATCH), 1, rows, BATCH)
            tla.copy(w_ub, batch)
            multiply(y_ub, w_ub, v_ub)
            tla.copy(part(y, 0, first + row, 1, rows), y_ub)


def prepare(
    rows: int = 4096,
    columns: int = 1024,
    rounds: int = 60,
    no_prefetch: bool = False,
    blocks: int = 48,
    seed: int = 0,
) -> harness.Problem:
    if columns % LANES:
        raise ValueError(f"the columns must be a multiple of {LANES}")
    rng = np.random.default_rng(seed)
    w = harness.random_array(rng, (rows, columns), "float32")
    x = rng.random((1, columns), np.float32)
    y = harness.unwritten((1, rows), "float32")

    def reference(w: harness.Array, x: harness.Array) -> harness.Array:
        v = x
        for _ in range(rounds):
            v = x * np.exp(-v)
        return v @ w.T

    tensors = harness.tensor(w), harness.tensor(x), harness.tensor(y)
    compiled = tla.compile(solve_and_multiply, *tensors, columns, rounds, not no_prefetch)
    tolerance = harness.rounding_error("float32")
    return harness.Problem(compiled, tensors, blocks, (w, x), y, reference, tolerance)


if __name__ == "__main__":
    harness.main(prepare)

"""y = A @ x for a sparse A in compressed rows, as a SIMT kernel of the Ascend 950.

Threads suit work whose addresses and loop counts come from the data. Here a team of threads
shares each row, and adds up its partial sums through UB.
"""

import numpy as np

import harness
import tlasim.tla as tla
from tiles import ceil_div, rows_at

TEAM, TEAMS = 8, 32


@tla.kernel
def simt_spmv(
    starts: tla.Tensor, columns: tla.Tensor, values: tla.Tensor, x: tla.Tensor, y: tla.Tensor
) -> None:
    """Row r has the entries from `starts[r]` up to `starts[r + 1]`."""
    sums = rows_at(
        tla.allocate((TEAMS, TEAM), tla.Float32, tla.AddressSpace.ub, 32), TEAMS, TEAM, TEAM
    )
    rows = y.origin_shape[0]

    with tla.vector():
        for batch in tla.range(tla.arch.block_idx(), ceil_div(rows, TEAMS), tla.arch.block_num()):
            with tla.vec.func(mode="simt", thread_block_dim=(TEAM, TEAMS, 1)):
                member, team, _ = tla.arch.thread_idx()
                row = batch * TEAMS + team
                partial = tla.Float32(0.0)
                if row < rows:
                    for entry in tla.range(starts[row] + member, starts[row + 1], TEAM):
                        partial = partial + values[entry] * x[columns[entry]]
                sums[team, member] = partial

                # Every thread must come here, so this stands outside the branches.
                tla.arch.sync_threads()
                if row < rows and member == 0:
                    for other in tla.range_constexpr(1, TEAM):
                        partial = partial + sums[team, other]
                    y[row] = partial


def prepare(
    rows: int = 1000, columns: int = 2000, longest_row: int = 60, blocks: int = 16, seed: int = 0
) -> harness.Problem:
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, longest_row, rows, endpoint=True)
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    indices = rng.integers(0, columns, starts[-1], np.int32)
    values = harness.random_array(rng, indices.shape, "float32")
    x = harness.random_array(rng, (columns,), "float32")
    y = harness.unwritten((rows,), "float32")

    def reference(values: harness.Array, x: harness.Array) -> harness.Array:
        return np.add.reduceat(values * x[indices], starts[:-1])

    tensors = tuple(map(harness.tensor, (starts, indices, values, x, y)))
    compiled = tla.compile(simt_spmv, *tensors)
    tolerance = harness.rounding_error("float32")
    return harness.Problem(compiled, tensors, blocks, (values, x), y, reference, tolerance)


if __name__ == "__main__":
    harness.main(prepare)

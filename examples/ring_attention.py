"""flash_attention.py again, with rings in place of its cross-core buffers and flags.

A ring hands tiles from the cube core to its vector cores, or back. `push` waits for a free slot and
`pop` for a full one, and the compiler frees a slot after the last use of its tile.
"""

import buffering as buf
import flash_attention as stages
import harness
import tlasim.tla as tla
from flash_attention import TILE
from tiles import LANES, Index, ceil_div, copy_to, part

DRAINS_L0C = tla.params.CopyL0C2DstParams(unit_flag=buf.COMPLETE)


@tla.kernel
def ring_attention(
    q: tla.Tensor,
    k: tla.Tensor,
    v: tla.Tensor,
    o: tla.Tensor,
    length: tla.Int32,
    depth: tla.Constexpr[int],
    causal: tla.Constexpr[bool],
) -> None:
    """Each tensor is a matrix of `depth` columns, with `length` rows for each head."""
    chip = stages.OwnBuffers(q.ptr.dtype, depth)
    scores = tla.cross_core_slot((TILE, TILE), tla.Float32, split="columns")
    weights = tla.cross_core_slot((TILE, TILE), q.ptr.dtype, split="columns")
    updates = tla.cross_core_slot((TILE, chip.pitch), tla.Float32, slot_num=1)
    heads, tiles = q.origin_shape[0] // length, ceil_div(length, TILE)

    def tile_of(tensor: tla.Tensor, head: Index, index: Index) -> tla.Tensor:
        return part(part(tensor, head * length, 0, length, depth), index * TILE, 0, TILE, depth)

    def send_update(values: tla.Tensor, step: Index) -> None:
        v0 = stages.fetch_values(chip, values, step)
        by_query = stages.transposed(weights.pop().ptr, TILE, TILE)
        w0 = copy_to(chip.weights_l0, part(by_query, 0, 0, TILE, values.origin_shape[0]))
        updates.push(stages.weigh_values(chip, w0, v0), DRAINS_L0C)

    def send_weights(keys: Index, step: Index, on_diagonal: bool) -> None:
        extent = keys, TILE
        weights.push(stages.exponentiate(chip, scores.pop(extent), step, on_diagonal), shape=extent)

    with tla.cube():
        buf.prime(chip.keys, chip.values, chip.l0)
        for task in tla.range(tla.arch.block_idx(), heads * tiles, tla.arch.block_num()):
            head, index = task % heads, task // heads
            steps = index + 1 if causal else tiles
            for step in tla.range(steps + 1):
                if step < steps:
                    total = stages.score(
                        chip, tile_of(q, head, index), tile_of(k, head, step), step
                    )
                    scores.push(total, DRAINS_L0C)
                if step > 0:
                    send_update(tile_of(v, head, step - 1), step - 1)
        buf.drain(chip.keys, chip.values, chip.l0)

    with tla.vector():
        for task in tla.range(tla.arch.block_idx(), heads * tiles, tla.arch.block_num()):
            head, index = task % heads, task // heads
            steps = index + 1 if causal else tiles
            stages.reset(chip)
            for step in tla.range(steps + 1):
                keys = min(length - step * TILE, TILE)
                if causal and step == index:
                    send_weights(keys, step, on_diagonal=True)
                elif step < steps:
                    send_weights(keys, step, on_diagonal=False)
                if step > 0:
                    stages.accumulate(chip, updates.pop(), step - 1)
            if index * TILE + tla.arch.sub_block_idx() * LANES < length:
                stages.write(chip, tile_of(o, head, index))


def prepare(
    heads: int = 4,
    length: int = 600,
    depth: int = 128,
    dtype: str = "float16",
    causal: bool = False,
    blocks: int = 20,
    seed: int = 0,
) -> harness.Problem:
    return stages.problem_for(ring_attention, (heads, length, depth), dtype, causal, blocks, seed)


if __name__ == "__main__":
    harness.main(prepare)

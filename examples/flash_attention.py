"""o = softmax(q @ k.T / sqrt(depth)) @ v for several heads, without storing the scores.

Blocks share out tiles of 128 queries, and take the keys 128 at a time, in four stages:

    1. cube     scores = k @ q.T
    2. vector   weights = exp(scores - the maximum so far)
    3. cube     update = weights.T @ v
    4. vector   total = total * (what a new maximum took off the old weights) + update

Stages 1 and 2 run one step ahead of 3 and 4, so that both kinds of core stay busy. The scores are
transposed: each vector core has 64 queries, one to a lane, and never reduces across lanes. In a
short last tile the spare lanes compute rubbish, which is not written out.
"""

import functools
import math

import numpy as np

import buffering as buf
import harness
import softmax
import tlasim.tla as tla
from tiles import (
    LANES,
    Index,
    ceil_div,
    copy_to,
    load,
    load_one,
    part,
    rows_at,
    store,
    whole_registers,
)

TILE = 2 * LANES
UB, L1, L0C = tla.AddressSpace.ub, tla.AddressSpace.l1, tla.AddressSpace.l0c
SCORING, UPDATING = 0, 1  # the two products take turns at L0


def fractals(pointer: tla.Pointer, rows: Index, columns: Index) -> tla.Tensor:
    layout = tla.make_layout_with_tag((rows, columns), pointer.dtype, tla.arch.zN)
    return tla.make_tensor(pointer, layout)


def transposed(pointer: tla.Pointer, rows: Index, columns: Index) -> tla.Tensor:
    """The transpose of `fractals` with the same arguments: the same bytes, read as nZ."""
    layout = tla.make_layout_with_tag((columns, rows), pointer.dtype, tla.arch.nZ)
    return tla.make_tensor(pointer, layout)


class OwnBuffers:
    """The buffers and flags that each core keeps to itself."""

    def __init__(self, dtype: type[tla.Numeric], depth: int) -> None:
        pitch = whole_registers(depth)
        self.depth, self.pitch = depth, pitch

        # The cube core's own
        self.q_l1 = tla.allocate((TILE, pitch), dtype, L1, 1024)
        self.k_l1 = buf.allocate_pair((TILE, pitch), dtype, L1)
        self.v_l1 = buf.allocate_pair((TILE, pitch), dtype, L1)
        self.k_l0, self.weights_l0 = buf.allocate_pair((TILE, TILE), dtype, tla.AddressSpace.l0a)
        self.q_l0, self.v_l0 = buf.allocate_pair((TILE, TILE), dtype, tla.AddressSpace.l0b)
        self.scores_l0, self.update_l0 = buf.allocate_pair((TILE, TILE), tla.Float32, L0C)
        self.keys = buf.Handover("keys", tla.pipes.MTE2, tla.pipes.MTE1)
        self.values = buf.Handover("values", tla.pipes.MTE2, tla.pipes.MTE1)
        self.l0 = buf.Handover("l0", tla.pipes.MTE1, tla.pipes.CUBE)

        # Each vector core's own
        self.weights = buf.allocate_pair((TILE, LANES), dtype, UB)
        self.decays = buf.allocate_pair((LANES,), tla.Float32, UB)
        self.peak = rows_at(tla.allocate(LANES, tla.Float32, UB, 32), 1, LANES, LANES)
        self.weight_sum = rows_at(tla.allocate(LANES, tla.Float32, UB, 32), 1, LANES, LANES)
        self.total = rows_at(tla.allocate((LANES, pitch), tla.Float32, UB, 32), LANES, pitch, pitch)
        self.o = rows_at(tla.allocate((LANES, pitch), dtype, UB, 32), LANES, pitch, pitch)
        to_mte3 = tla.pipes.VECTOR, tla.pipes.MTE3
        self.weights_ready = tla.flag("weights0", *to_mte3), tla.flag("weights1", *to_mte3)
        self.o_ready = tla.flag("o_ready", *to_mte3)


class OnChip(OwnBuffers):
    """With those between the cores. ring_attention.py leaves them to the compiler."""

    def __init__(self, dtype: type[tla.Numeric], depth: int) -> None:
        super().__init__(dtype, depth)
        # Scores and weights need no flag to free them: what refills a buffer has already waited
        # for a result that was computed from it.
        self.scores = buf.allocate_pair((TILE, LANES), tla.Float32, UB)
        self.weights_l1 = buf.allocate_pair((TILE, TILE), dtype, L1)
        self.update = tla.allocate((LANES, self.pitch), tla.Float32, UB, 32)
        self.scores_full = tla.cross_flag("scores_full")
        self.weights_full = tla.cross_flag("weights_full")
        self.update_full = tla.cross_flag("update_full")
        self.update_free = tla.cross_flag("update_free")


@tla.jit
def score(chip: OwnBuffers, q: tla.Tensor, k: tla.Tensor, step: Index) -> tla.Tensor:
    """Stage 1. The queries travel with the first keys, and then stay in L0B."""
    q1 = transposed(chip.q_l1, TILE, chip.depth)
    q0 = tla.make_tensor_like(chip.q_l0, q1)
    buf.begin_fill(chip.keys, step)
    if step == 0:
        tla.copy(fractals(chip.q_l1, TILE, chip.depth), q)
    k1 = copy_to(buf.pick(chip.k_l1, step), k)
    buf.end_fill(chip.keys, step)

    buf.begin_use(chip.keys, step)
    buf.begin_fill(chip.l0, SCORING)
    if step == 0:
        tla.copy(q0, q1)
    k0 = copy_to(chip.k_l0, k1)
    buf.end_use(chip.keys, step)
    buf.end_fill(chip.l0, SCORING)

    return multiply(chip, chip.scores_l0, k0, q0, SCORING)


def fetch_values(chip: OwnBuffers, v: tla.Tensor, step: Index) -> tla.Tensor:
    """The part of stage 3 that need not wait for the weights."""
    buf.begin_fill(chip.values, step)
    v1 = copy_to(buf.pick(chip.v_l1, step), v)
    buf.end_fill(chip.values, step)

    buf.begin_use(chip.values, step)
    buf.begin_fill(chip.l0, UPDATING)
    v0 = copy_to(chip.v_l0, v1)
    buf.end_use(chip.values, step)
    return v0


def weigh_values(chip: OwnBuffers, w0: tla.Tensor, v0: tla.Tensor) -> tla.Tensor:
    """The rest of stage 3, once the weights are on their way to L0A."""
    buf.end_fill(chip.l0, UPDATING)
    return multiply(chip, chip.update_l0, w0, v0, UPDATING)


def multiply(
    chip: OwnBuffers, pointer: tla.Pointer, a: tla.Tensor, b: tla.Tensor, turn: int
) -> tla.Tensor:
    extent = a.origin_shape[0], b.origin_shape[1]
    layout = tla.make_layout_with_tag(extent, tla.Float32, tla.arch.L0Clayout)
    total = tla.make_tensor(pointer, layout)
    buf.begin_use(chip.l0, turn)
    tla.mmad(total, a, b, init_c=True, unit_flag=buf.COMPLETE)
    buf.end_use(chip.l0, turn)
    return total


@tla.jit
def reset(chip: OwnBuffers) -> None:
    with tla.vec.func(mode="simd"):
        zero = tla.full(0.0, tla.Float32)
        store(tla.full(-math.inf, tla.Float32), chip.peak)
        store(zero, chip.weight_sum)
        for row in tla.range(LANES):
            for column in tla.range_constexpr(0, chip.pitch, LANES):
                store(zero, chip.total, row, column)


@tla.jit
def exponentiate(
    chip: OwnBuffers, scores: tla.Tensor, step: Index, on_diagonal: bool
) -> tla.Tensor:
    """Stage 2. On the diagonal of a causal mask, a query sees no key after its own."""
    scale, keys = chip.depth**-0.5, scores.origin_shape[0]
    weights = rows_at(buf.pick(chip.weights, step), keys, LANES, LANES)
    decay = rows_at(buf.pick(chip.decays, step), 1, LANES, LANES)
    first_query = tla.arch.sub_block_idx() * LANES

    def visible(key: Index) -> tla.VectorSSA:
        value = load(scores, key)
        if on_diagonal:
            sees = tla.cmp(tla.arange(first_query, dtype=tla.Int32), key, "ge")
            value = tla.where(sees, value, tla.full(-math.inf, tla.Float32))
        return value

    with tla.vec.func(mode="simd"):
        old_peak = load(chip.peak)
        peak = old_peak
        for i in tla.range(keys):
            peak = tla.max(peak, visible(i))
        factor = tla.exp((old_peak - peak) * scale)
        weight_sum = load(chip.weight_sum) * factor
        for key in tla.range(keys):
            weight = tla.exp((visible(key) - peak) * scale)
            weight_sum = weight_sum + weight
            store(weight, weights, key)
        store(peak, chip.peak)
        store(weight_sum, chip.weight_sum)
        store(factor, decay)

    tla.set_flag(buf.pick(chip.weights_ready, step))
    tla.wait_flag(buf.pick(chip.weights_ready, step))
    return weights


@tla.jit
def accumulate(chip: OwnBuffers, update: tla.Tensor, step: Index) -> None:
    """Stage 4."""
    decay = rows_at(buf.pick(chip.decays, step), 1, LANES, LANES)
    with tla.vec.func(mode="simd"):
        for row in tla.range(LANES):
            factor = load_one(decay, 0, row)
            for column in tla.range_constexpr(0, chip.pitch, LANES):
                kept = load(chip.total, row, column) * factor
                store(kept + load(update, row, column), chip.total, row, column)


@tla.jit
def write(chip: OwnBuffers, o: tla.Tensor) -> None:
    """Divides by the sum of the weights, and writes this core's rows of the tile."""
    with tla.vec.func(mode="simd"):
        for row in tla.range(LANES):
            divisor = load_one(chip.weight_sum, 0, row)
            for column in tla.range_constexpr(0, chip.pitch, LANES):
                store(load(chip.total, row, column) / divisor, chip.o, row, column)
    tla.set_flag(chip.o_ready)
    tla.wait_flag(chip.o_ready)
    tla.copy(part(o, tla.arch.sub_block_idx() * LANES, 0, LANES, chip.depth), chip.o)


def send_scores(chip: OnChip, q: tla.Tensor, k: tla.Tensor, step: Index) -> None:
    total = score(chip, q, k, step)
    scores = rows_at(buf.pick(chip.scores, step), k.origin_shape[0], TILE, LANES)
    tla.copy(scores, total, buf.HALF_THE_COLUMNS_EACH)
    tla.cross_core_set_flag(chip.scores_full, tla.pipes.FIX)


def send_weights(chip: OnChip, keys: Index, step: Index, on_diagonal: bool) -> None:
    scores = rows_at(buf.pick(chip.scores, step), keys, LANES, LANES)
    tla.cross_core_wait_flag(chip.scores_full, tla.pipes.VECTOR)
    weights = exponentiate(chip, scores, step, on_diagonal)
    both_halves = fractals(buf.pick(chip.weights_l1, step), keys, TILE)
    tla.copy(part(both_halves, 0, tla.arch.sub_block_idx() * LANES, keys, LANES), weights)
    tla.cross_core_set_flag(chip.weights_full, tla.pipes.MTE3)


def send_update(chip: OnChip, v: tla.Tensor, step: Index) -> None:
    v0 = fetch_values(chip, v, step)
    tla.cross_core_wait_flag(chip.weights_full, tla.pipes.MTE1)
    weights = transposed(buf.pick(chip.weights_l1, step), v.origin_shape[0], TILE)
    total = weigh_values(chip, copy_to(chip.weights_l0, weights), v0)
    tla.cross_core_wait_flag(chip.update_free, tla.pipes.FIX)
    tla.copy(rows_at(chip.update, TILE, chip.depth, chip.pitch), total, buf.HALF_THE_ROWS_EACH)
    tla.cross_core_set_flag(chip.update_full, tla.pipes.FIX)


def take_update(chip: OnChip, step: Index) -> None:
    tla.cross_core_wait_flag(chip.update_full, tla.pipes.VECTOR)
    accumulate(chip, rows_at(chip.update, LANES, chip.pitch, chip.pitch), step)
    tla.cross_core_set_flag(chip.update_free, tla.pipes.VECTOR)


@tla.kernel
def flash_attention(
    q: tla.Tensor,
    k: tla.Tensor,
    v: tla.Tensor,
    o: tla.Tensor,
    length: tla.Int32,
    depth: tla.Constexpr[int],
    causal: tla.Constexpr[bool],
) -> None:
    """Each tensor is a matrix of `depth` columns, with `length` rows for each head."""
    chip = OnChip(q.ptr.dtype, depth)
    heads, tiles = q.origin_shape[0] // length, ceil_div(length, TILE)

    def tile_of(tensor: tla.Tensor, head: Index, index: Index) -> tla.Tensor:
        return part(part(tensor, head * length, 0, length, depth), index * TILE, 0, TILE, depth)

    with tla.cube():
        buf.prime(chip.keys, chip.values, chip.l0)
        for task in tla.range(tla.arch.block_idx(), heads * tiles, tla.arch.block_num()):
            head, index = task % heads, task // heads
            steps = index + 1 if causal else tiles
            for step in tla.range(steps + 1):
                if step < steps:
                    send_scores(chip, tile_of(q, head, index), tile_of(k, head, step), step)
                if step > 0:
                    send_update(chip, tile_of(v, head, step - 1), step - 1)
        buf.drain(chip.keys, chip.values, chip.l0)
        tla.cross_core_wait_flag(chip.update_free, tla.pipes.FIX)

    with tla.vector():
        tla.cross_core_set_flag(chip.update_free, tla.pipes.VECTOR)
        for task in tla.range(tla.arch.block_idx(), heads * tiles, tla.arch.block_num()):
            head, index = task % heads, task // heads
            steps = index + 1 if causal else tiles
            reset(chip)
            for step in tla.range(steps + 1):
                keys = min(length - step * TILE, TILE)
                if causal and step == index:
                    send_weights(chip, keys, step, on_diagonal=True)
                elif step < steps:
                    send_weights(chip, keys, step, on_diagonal=False)
                if step > 0:
                    take_update(chip, step - 1)
            if index * TILE + tla.arch.sub_block_idx() * LANES < length:
                write(chip, tile_of(o, head, index))


def reference(q: harness.Array, k: harness.Array, v: harness.Array, causal: bool) -> harness.Array:
    heads, length, depth = q.shape
    o = np.empty_like(q)
    for head in range(heads):
        scores = (q[head] * depth**-0.5) @ k[head].T
        if causal:
            scores[~np.tri(length, dtype=bool)] = -np.inf
        o[head] = softmax.reference(scores) @ v[head]
    return o


def problem_for(
    kernel: tla.TlaJitFunction,
    shape: tuple[int, int, int],
    dtype: str,
    causal: bool,
    blocks: int,
    seed: int,
) -> harness.Problem:
    _, length, depth = shape
    if depth > TILE or dtype not in ("float16", "bfloat16"):
        raise ValueError(f"the depth must be at most {TILE}, and the type float16 or bfloat16")
    rng = np.random.default_rng(seed)
    inputs = tuple(harness.random_array(rng, shape, dtype) for _ in "qkv")
    o = harness.unwritten(shape, dtype)
    arguments = *(harness.tensor(array.reshape(-1, depth)) for array in (*inputs, o)), length
    compiled = tla.compile(kernel, *arguments, depth, causal)
    expected = functools.partial(reference, causal=causal)
    # The weights are rounded too.
    tolerance = 2 * harness.rounding_error(dtype)
    return harness.Problem(compiled, arguments, blocks, inputs, o, expected, tolerance)


def prepare(
    heads: int = 4,
    length: int = 600,
    depth: int = 128,
    dtype: str = "float16",
    causal: bool = False,
    blocks: int = 20,
    seed: int = 0,
) -> harness.Problem:
    return problem_for(flash_attention, (heads, length, depth), dtype, causal, blocks, seed)


if __name__ == "__main__":
    harness.main(prepare)

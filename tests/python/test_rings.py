"""tla.cross_core_slot, in both directions."""

import inspect

import numpy as np
import pytest
from kernel_helpers import marked_line, tensor

import flash_attention
import ring_attention
import tlasim
import tlasim.tla as tla
from tiles import copy_to, part

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")

SIDE, TILES = 64, 5
SPACE = tla.AddressSpace


def buffer(memory, dtype=tla.Float16):
    return tla.allocate((SIDE, SIDE), dtype, memory, 512)


def product(a1, b):
    """Of a tile in L1 and one in global memory."""
    a0, b0 = (
        copy_to(buffer(SPACE.l0a), a1),
        copy_to(buffer(SPACE.l0b), copy_to(buffer(SPACE.l1), b)),
    )
    extent = a0.origin_shape[0], b0.origin_shape[1]
    layout = tla.make_layout_with_tag(extent, tla.Float32, tla.arch.L0Clayout)
    total = tla.make_tensor(buffer(SPACE.l0c, tla.Float32), layout)
    tla.mmad(total, a0, b0, init_c=True)
    return total


@tla.kernel(auto_sync="v0")
def there_and_back(a, b, c, m, n, slots: tla.Constexpr[int], split: tla.Constexpr[object]):
    """c = a @ b + 1 in tiles of m x n, whose a goes to the cube by way of the vector cores.

    The regions stand inside the loop, and both V and MTE3 use each popped tile.
    """
    inward = tla.cross_core_slot((SIDE, SIDE), tla.Float16, slots, split=split)
    outward = tla.cross_core_slot((SIDE, SIDE), tla.Float32, slots, split=split)
    staging = buffer(SPACE.ub)
    for t in tla.range(tla.arch.block_idx(), TILES, tla.arch.block_num()):
        with tla.vector():
            mine = inward.part(part(a, t * m, 0, m, n))
            tile = tla.make_tensor_like(staging, mine, tla.arch.RowMajor)
            tla.copy(tile, mine)
            inward.push(tile, shape=(m, n))
        with tla.cube():
            outward.push(product(inward.pop((m, n)), b))
        with tla.vector():
            result = outward.pop((m, n))
            with tla.vec.func(mode="simd"):
                for row in tla.range(result.origin_shape[0]):
                    line = part(result, row, 0, 1, SIDE)
                    line.store(line.load() + 1.0)
            if split is not None or tla.arch.sub_block_idx() == t % 2:
                tla.copy(outward.part(part(c, t * m, 0, m, n)), result)


@pytest.fixture(params=["3510", "2201"])
def on_both_chips(request, monkeypatch):
    monkeypatch.setenv("CATLASS_NPU_ARCH", request.param)


@pytest.mark.usefixtures("on_both_chips")
@pytest.mark.parametrize(("slots", "split"), [(1, "rows"), (2, "columns"), (3, None), (3, "rows")])
def test_tiles_of_any_extent_go_there_and_back(slots, split):
    rng, compiled = np.random.default_rng(0), None
    for m, n, blocks in [(64, 64, 1), (37, 50, 2), (1, 5, 1), (16, 33, 7)]:
        a = rng.integers(-4, 4, (TILES * m, n)).astype(np.float16)
        b = rng.integers(-4, 4, (n, n)).astype(np.float16)
        c = np.zeros(a.shape, np.float32)
        tensors = [tensor(array).mark_layout_dynamic() for array in (a, b, c)]
        compiled = compiled or tla.compile(
            there_and_back, *tensors, m, n, slots, split, cache=False
        )
        assert compiled(*tensors, m, n, block_num=blocks).findings == []
        np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32) + 1)


@pytest.mark.usefixtures("on_both_chips")
@pytest.mark.parametrize("planner", ["linear", "reuse"])
def test_two_tiles_can_be_held_and_used_in_either_order(planner):
    @tla.kernel(auto_sync="v0")
    def kernel(a, c):
        ring = tla.cross_core_slot((SIDE, SIDE), tla.Float32)
        assert isinstance(ring, tla.CrossCoreSlot)
        with tla.cube():
            for i in tla.range(6):
                square = part(a, i * SIDE, 0, SIDE, SIDE)
                ring.push(product(copy_to(buffer(SPACE.l1), square), square))
        with tla.vector():
            for i in tla.range(0, 6, 2):
                first, second = ring.pop(), ring.pop()
                tla.copy(ring.part(part(c, (i + 1) * SIDE, 0, SIDE, SIDE)), second)
                tla.copy(ring.part(part(c, i * SIDE, 0, SIDE, SIDE)), first)

    a = np.random.default_rng(0).integers(-4, 4, (6, SIDE, SIDE)).astype(np.float16)
    c = np.zeros(a.shape, np.float32)
    tensors = tensor(a.reshape(-1, SIDE)), tensor(c.reshape(-1, SIDE))
    assert kernel(*tensors, options=f"--planner {planner}", cache=False)().findings == []
    np.testing.assert_array_equal(c, a.astype(np.float32) @ a.astype(np.float32))


@tla.kernel(auto_sync="v0")
def corners(
    a, out, n: tla.Constexpr[int], split: tla.Constexpr[object], dtype: tla.Constexpr[type]
):
    """Pushes a @ a under the unit flag, and pops it on the scalar unit."""
    ring = tla.cross_core_slot((SIDE, SIDE), dtype, split=split)
    with tla.cube():
        for _ in tla.range(TILES):
            square = copy_to(buffer(SPACE.l1), part(a, 0, 0, n, n))
            operands = copy_to(buffer(SPACE.l0a), square), copy_to(buffer(SPACE.l0b), square)
            total = tla.make_tensor_like(buffer(SPACE.l0c, tla.Float32), square)
            tla.mmad(total, *operands, init_c=True, unit_flag=3)
            ring.push(total, tla.params.CopyL0C2DstParams(unit_flag=3))
    with tla.vector():
        for i in tla.range(TILES):
            out[i * 2 + tla.arch.sub_block_idx(), 0] = ring.pop((n, n))[0, 0].to(tla.Float32)


@pytest.mark.parametrize(
    ("n", "split", "dtype", "second"),
    [(47, "rows", tla.Float32, (24, 0)), (40, None, tla.Float16, (0, 0))],
)
def test_the_unit_flag_a_conversion_and_scalar_reads(n, split, dtype, second):
    a = np.random.default_rng(0).integers(-4, 4, (SIDE, SIDE)).astype(np.float16)
    out = np.zeros((2 * TILES, 16), np.float32)
    assert corners(tensor(a), tensor(out), n, split, dtype)().findings == []
    square = a[:n, :n].astype(np.float32) @ a[:n, :n].astype(np.float32)
    assert out[:, 0].tolist() == [square[0, 0], square[second]] * TILES
    with pytest.raises(tla.TlaCoreAPIError, match="reads pairs of fractals"):
        tla.compile(corners, tensor(a), tensor(out), n, "columns", tla.Float32)


@pytest.mark.usefixtures("on_both_chips")
def test_attention_with_rings_is_as_fast_as_with_flags():
    assert "cross_core_set_flag" not in inspect.getsource(ring_attention)
    problems = [m.prepare(length=1024) for m in (flash_attention, ring_attention)]
    with tlasim.options(timing_only=True):
        by_hand, with_rings = (problem.launch().time_us for problem in problems)
    assert with_rings == pytest.approx(by_hand, rel=0.05)
    names = problems[1].compiled._kernel.disassemble().splitlines()
    flags = [line for line in names if "kind=cross_flag" in line]
    assert len(flags) == 6 and all(".full" in line or ".free" in line for line in flags)


def accumulator():
    layout = tla.make_layout_with_tag((SIDE, SIDE), tla.Float32, tla.arch.L0Clayout)
    return tla.make_tensor(buffer(SPACE.l0c, tla.Float32), layout)


def only_pushed(out, ring):
    ring = tla.cross_core_slot((SIDE, SIDE), tla.Float32)  # here
    with tla.cube():
        ring.push(accumulator())


def both_ends_on_one_core(out, ring):
    with tla.cube():
        ring.pop()  # here


def kept_for_the_next_round(out, ring):
    with tla.vector():
        tile = ring.pop()
        tla.copy(out, tile)
        tile = tla.make_tensor_like(buffer(SPACE.ub, tla.Float32), tile, tla.arch.RowMajor)
        for _ in tla.range(2):
            tla.copy(out, tile)
            tile = ring.pop()  # here


def more_than_its_slots(out, ring):
    with tla.vector():
        tiles = [ring.pop(), ring.pop()]
        ring.pop()  # here
        tla.copy(out, tiles[0])


def out_of_order(out, ring):
    with tla.vector():
        outer = ring.pop()
        for _ in tla.range(2):
            ring.pop()  # here
        tla.copy(out, outer)


def too_large(out, ring):
    with tla.vector():
        ring.pop((SIDE + 1, SIDE))  # here


def too_deep(out, ring):
    tla.cross_core_slot((SIDE, SIDE), tla.Float32, slot_num=16)  # here


def split_and_converted(out, ring):
    with tla.cube():
        tla.cross_core_slot((SIDE, SIDE), tla.Float16).push(accumulator())  # here


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (only_pushed, "is pushed but never popped"),
        (both_ends_on_one_core, "has one direction, and 'ring' goes from cube to vector"),
        (kept_for_the_next_round, "its tile cannot be used after that"),
        (more_than_its_slots, "all 2 slots are still in use"),
        (out_of_order, "slots go back in order"),
        (too_large, "an extent of 65 does not fit"),
        (too_deep, "slot_num must be from 1 to 15"),
        (split_and_converted, "cannot split a tile and convert it"),
    ],
)
def test_a_misuse_is_refused_at_its_line(function, message):
    @tla.kernel
    def kernel(out):
        ring = tla.cross_core_slot((SIDE, SIDE), tla.Float32)
        with tla.cube():
            ring.push(accumulator())
        with tla.vector():
            ring.pop()
        tla.jit(function)(out, ring)

    with pytest.raises(tlasim.errors.TlaError, match=message) as caught:
        tla.compile(kernel, tensor(np.zeros((SIDE // 2, SIDE), np.float32)), cache=False)
    assert f":{marked_line(function)[0]}" in str(caught.value)


def test_a_pop_without_its_push_is_a_deadlock_that_names_the_ring():
    @tla.kernel
    def kernel(pushes):
        results = tla.cross_core_slot((SIDE, SIDE), tla.Float32)
        with tla.cube():
            for _ in tla.range(pushes):
                results.push(accumulator())
        with tla.vector():
            results.pop()

    with pytest.raises(tla.TlaExecutionError, match=r"results\.full") as caught:
        kernel(0, cache=False)()
    assert caught.value.findings[0].kind == "deadlock"

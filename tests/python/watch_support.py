"""Kernels whose lines the tests watch. A comment at the end of a line is its mark."""

import re
from pathlib import Path

import numpy as np
from kernel_helpers import tensor

import tlasim.tla as tla
from tiles import LANES, copy_to, first_lanes, load, part, rows_at, store

UB, L1 = tla.AddressSpace.ub, tla.AddressSpace.l1
CHIPS = ["Ascend950PR_9589", "Ascend910B2"]


def line_of(piece, file=__file__):
    """The only line of the file that holds this text, as `watch` takes it."""
    lines = Path(file).read_text().splitlines()
    (number,) = [i + 1 for i, line in enumerate(lines) if piece in line]
    return f"{Path(file).name}:{number}"


def marked(*marks):
    return [line_of(f"  # {mark}!") for mark in marks]


def number_of(line):
    return int(re.search(r":(\d+)", line)[1])


def product_in(pointer, a, b):
    extent = a.origin_shape[0], b.origin_shape[1]
    dtype = tla.Int32 if a.ptr.dtype is tla.Int8 else tla.Float32
    return tla.make_tensor(pointer, tla.make_layout_with_tag(extent, dtype, tla.arch.L0Clayout))


@tla.kernel(auto_sync="v0")
def product(a: tla.Tensor, b: tla.Tensor, c: tla.Tensor, depth: tla.Constexpr[int]) -> None:
    """Multiplies `depth` of K at a time, from a left operand that lies whole in L0A."""
    dtype, room = a.ptr.dtype, 96 * 96
    m, k, n = a.origin_shape[0], a.origin_shape[1], b.origin_shape[1]
    in_l1 = [tla.allocate(room, dtype, L1, 512) for _ in "ab"]
    left = tla.allocate(room, dtype, tla.AddressSpace.l0a, 512)
    right = tla.allocate(room, dtype, tla.AddressSpace.l0b, 512)
    sums = tla.allocate(room, c.ptr.dtype, tla.AddressSpace.l0c, 1024)
    with tla.cube():
        a1 = copy_to(in_l1[0], a)  # a1!
        b1 = copy_to(in_l1[1], b)  # b1!
        a0 = tla.make_tensor_like(left, a1)  # view!
        tla.copy(a0, a1)  # a0!
        total = product_in(sums, a, b)
        for start in tla.range_constexpr(0, k, depth):
            b0 = copy_to(right, part(b1, start, 0, depth, n))  # b0!
            lhs = a0 if depth >= k else part(a0, 0, start, m, depth)
            tla.mmad(total, lhs, b0, init_c=start == 0)  # mmad!
        tla.copy(c, total)  # out!


@tla.kernel(auto_sync="v0")
def shifted(x: tla.Tensor, y: tla.Tensor, rows: tla.Int32) -> None:
    """Each block takes `rows` rows, and gives exp(2 * x - 1) where x > 0, else log(x)."""
    width = x.origin_shape[1]
    source = tla.allocate((8, LANES), tla.Float32, UB, 32)
    target = tla.allocate((8, LANES), tla.Float32, UB, 32)
    with tla.vector():
        first = tla.arch.block_idx() * rows  # first!
        mine = part(x, first, 0, rows, width)  # mine!
        count = mine.origin_shape[0]
        tile = rows_at(source, count, width, LANES)
        out = rows_at(target, count, width, LANES)
        tla.copy(tile, mine)  # tile!
        # comment!
        with tla.vec.func(mode="simd"):
            for row in tla.range(count):  # row!
                tail, left = tla.update_mask(width, tla.Float32)  # pair!
                value = load(tile, row)  # value!
                positive = tla.cmp(value, 0.0, "gt", mask=tail)  # positive!
                unused = value * 3.0  # noqa: F841  # unused!
                grown = tla.exp(
                    value * 2.0  # inside!
                    - 1.0
                )
                total = value
                for _ in tla.range_constexpr(3):
                    total = total * 2.0 + 1.0  # unrolled!
                if row + left == 1:  # condition!
                    store(value, tile, row)
                    tla.local_mem_bar(tla.params.MemType.VEC_ALL, tla.params.MemType.VEC_ALL)
                result = tla.where(positive, grown, tla.log(value))  # result!
                part(out, row, 0, 1, width).store(result, mask=first_lanes(width))  # store!
        tla.copy(part(y, first, 0, rows, width), out)  # leave!


def shifted_problem(rows=7, width=50):
    x = np.random.default_rng(1).normal(size=(rows, width)).astype(np.float32)
    y = np.zeros_like(x)
    arguments = tensor(x), tensor(y), 4
    compiled = tla.compile(shifted, *arguments)
    return x, y, lambda blocks=2: compiled(*arguments, block_num=blocks), compiled


@tla.kernel
def overrun(x: tla.Tensor, y: tla.Tensor) -> None:
    """Loads ever further, until it leaves UB."""
    tile = rows_at(tla.allocate(LANES, tla.Float32, UB, 32), 1, LANES, LANES)
    loaded = tla.flag("loaded", tla.arch.MTE2, tla.arch.VECTOR)
    with tla.vector():
        tla.copy(tile, x)
        tla.set_flag(loaded)  # flag!
        tla.wait_flag(loaded)
        with tla.vec.func(mode="simd"):
            for turn in tla.range(3):
                far = rows_at(tile.ptr + turn // 2 * (1 << 24), 1, LANES, LANES)
                doubled = far.load() * 2.0  # doubled!
                store(doubled, tile)


@tla.kernel(auto_sync="v0")
def just_past_ub(x: tla.Tensor, y: tla.Tensor) -> None:
    tile = rows_at(tla.allocate(LANES, tla.Float32, UB, 32) + (1 << 17), 1, LANES, LANES)
    with tla.vector():
        tla.copy(tile, x)  # past!
        tla.copy(y, tile)


@tla.kernel
def relay(x: tla.Tensor, y: tla.Tensor) -> None:
    """Writes y, and reads it back."""
    tile = rows_at(tla.allocate((4, LANES), tla.Float32, UB, 32), 4, LANES, LANES)
    loaded = tla.flag("loaded", tla.arch.MTE2, tla.arch.MTE3)
    stored = tla.flag("stored", tla.arch.MTE3, tla.arch.MTE2)
    with tla.vector():
        for flag, target, source in (loaded, tile, x), (stored, y, tile):
            tla.copy(target, source)
            tla.set_flag(flag)
            tla.wait_flag(flag)
        written = part(y, 0, 0, 4, LANES)  # relayed!
        tla.copy(tile, written)

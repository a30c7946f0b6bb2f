"""Random kernels under auto_sync, which must leave no race within a core."""

import random

import numpy as np
import pytest
from ops.support import on_chip, tile

import tlasim.tla as tla

from .support import findings, ramp


def vector_step(rng, tensors, buffers):
    first, second = rng.choice(buffers), rng.choice(buffers)
    part = tile(rng.choice(tensors), (16 * rng.randrange(2), 0), (1, 16))
    choice = rng.randrange(7)
    if choice < 2:
        tla.copy(first, part)
    elif choice < 4:
        tla.copy(part, first)
    elif choice == 4:
        add_one(first, second)
    elif choice == 5:
        first[0, 1] = second[0, 2]
    else:
        part[0, 1] = first[0, 2]


def add_one(result, source):
    with tla.vec.func(mode="simd"):
        result.store(source.load() + 1)


def cube_step(rng, tensors, buffers):
    l1, left, right, total = (rng.choice(buffers[i::4]) for i in range(4))
    part = tile(rng.choice(tensors), (16 * rng.randrange(2), 0), (16, 16))
    if rng.random() < 0.2:
        tla.mmad(total, left, right, init_c=rng.random() < 0.5)
    else:
        tla.copy(*rng.choice([(l1, part), (left, l1), (right, l1), (part, total)]))


@tla.jit
def steps(rng, step, tensors, buffers, count, depth):
    for _ in tla.range_constexpr(rng.randint(1, 6)):
        form = rng.randrange(6) if depth < 2 else 2
        if tla.const_expr(form == 0):
            for _i in tla.range(count):
                steps(rng, step, tensors, buffers, count, depth + 1)
        elif tla.const_expr(form == 1):
            if count > rng.choice([0, 5]):
                steps(rng, step, tensors, buffers, count, depth + 1)
        else:
            step(rng, tensors, buffers)


@tla.kernel(auto_sync="v0")
def random_work(x, y, count, seed: tla.Constexpr):
    rng, square = random.Random(seed), tile(x, (0, 0), (16, 16))
    # Some kernels have more buffers than the chip has mutexes.
    many = seed % 6 < 2
    if tla.const_expr(seed % 2):
        buffers = [on_chip(tile(x, (0, 0), (1, 16)), size=256) for _ in range(36 if many else 3)]
        chosen = buffers[:2] + buffers[-6:] if many else buffers
        for _ in tla.range_constexpr(3):
            with tla.vector():
                steps(rng, vector_step, (x, y), chosen, count, 0)
    else:
        buffers = []
        for _ in tla.range_constexpr(9 if many else 2):
            l1 = on_chip(square, "l1", size=1024)
            buffers += [l1, on_chip(l1, "l0a", size=1024), on_chip(l1, "l0b", size=1024)]
            buffers += [on_chip(square, "l0c", size=1024)]
        for _ in tla.range_constexpr(3):
            with tla.cube():
                steps(rng, cube_step, (x, y), buffers[:4] + buffers[-8:], count, 0)


@pytest.mark.filterwarnings("ignore::tlasim.tla.TlaPortabilityWarning")
@pytest.mark.parametrize("seed", range(60))
def test_auto_sync_leaves_no_race(seed):
    found = findings(random_work, ramp(32, 16), np.ones((32, 16), np.float32), 3, seed)
    assert [str(f) for f in found if f.kind not in ("uninitialized", "cache")] == []

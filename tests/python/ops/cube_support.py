"""The steps of a product on the cube, for kernels with auto_sync."""

import numpy as np

import tlasim.tla as tla

from .support import on_chip, staged


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def to_l1(source, tag=None):
    return staged(source, "l1", tag, size=65536)


def accumulator(like, operand):
    dtype = tla.Int32 if operand.element_type is tla.Int8 else tla.Float32
    return on_chip(like, "l0c", dtype=dtype, size=65536)


def multiply(a1, b1, like, **options):
    """The product of two tiles in L1, in a new tile of L0C."""
    total = accumulator(like, a1)
    a0, b0 = staged(a1, "l0a", size=40960), staged(b1, "l0b", size=40960)
    tla.mmad(total, a0, b0, init_c=True, **options)
    return total


@tla.kernel(auto_sync="v0")
def matmul(c, a, b, options: tla.Constexpr, params: tla.Constexpr):
    with tla.cube():
        tla.copy(c, multiply(to_l1(a), to_l1(b), c, **options), params)

"""The experiments on the Ascend 910B. README.md lists what is assumed where a source is silent."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

import tlasim.tla as tla

from .experiment import LIBRARY, Experiment, extrapolated, whole
from .kernels.common import L1, UB
from .kernels.dequant import Dequant
from .kernels.elementwise import GELU, Chain, ScalarAdd, VectorAdd
from .kernels.matmul import Matmul, Route
from .kernels.reads import Reads
from .kernels.split_k import SplitK
from .kernels.stream import Body, Stream
from .kernels.tile_orders import Blocks, Runs, Shares, Swizzle

_TILE, _INT8_TILE = (128, 256, 64), (128, 256, 128)
# The defaults of CATLASS's examples, whose shape each experiment replaces.
_BASIC = Matmul((0, 0, 0), _TILE, 4, Swizzle(of_rows=True), 24, b_layout=tla.arch.RowMajor)


def _on(chip: str, experiments: dict[str, Experiment]) -> dict[str, Experiment]:
    return {name: replace(each, chip=chip) for name, each in experiments.items()}


def _copies() -> dict[str, Experiment]:
    size = 12288
    to_ub, to_l1 = Reads((size, size), (64, 1024), UB, 48), Reads((size, size), (64, 256), L1, 24)
    return {
        "copy-02": whole(replace(to_ub, tile=(64, 64))),
        "copy-03": whole(to_ub),
        "copy-07": whole(replace(to_l1, tile=(64, 64))),
        "copy-08": whole(to_l1),
        "copy-11": whole(replace(to_ub, shape=(size, size - 1))),
        "copy-13": whole(replace(to_l1, shape=(size, size - 1))),
        "copy-15": whole(replace(to_ub, passes=4)),
        "copy-16": whole(replace(to_ub, passes=4, slices=4)),
    }


def _sums() -> dict[str, Experiment]:
    total = 8192 * 8192

    def one_core(body: Body, small: int, tile: int = 4096) -> Experiment:
        def of_tiles(n: int) -> Stream:
            return Stream(body, tla.Float16, (1, n * tile), (1, n * tile), (1, tile), 1)

        return extrapolated(of_tiles, small, 2 * small, total // tile)

    # Equal shares that start on a 512-byte line, and together exceed the total by 0.012%.
    each = -(-total // (48 * 256)) * 256
    spread = Stream(VectorAdd(), tla.Float16, (48, each), (1, each), (1, 16384), 1)
    return {
        "add-01": one_core(ScalarAdd(), 2),
        "add-02": one_core(VectorAdd(), 64),
        "add-04": whole(spread),
        "add-05": whole(replace(spread, buffers=2)),
    }


def _large_matmuls() -> dict[str, Experiment]:
    size = 8192
    tuned = Matmul((size, size, size), _TILE, 4, Shares(2048, 1536), 24, a_chunks=2)
    banded = replace(tuned, order=Shares(1024, 1536))
    plain = replace(tuned, steps=1, a_chunks=1, l1_buffers=1, unit_flag=False)

    def one_core(tile: tuple[int, int, int]) -> Experiment:
        def of_tiles(limit: int) -> Matmul:
            return replace(plain, tile=tile, order=Blocks(size, size, limit=limit), cores=1)

        column = size // tile[0]
        return extrapolated(of_tiles, column, 2 * column, column * (size // tile[1]), LIBRARY)

    return {
        "mm-01": whole(tuned),
        "mm-02": whole(banded),
        "mm-05": one_core((64, 64, 64)),
        "mm-06": one_core(_TILE),
        "mm-07": whole(replace(plain, order=Shares(4096, 683)), LIBRARY),
        "mm-08": whole(plain, LIBRARY),
        "mm-09": whole(replace(plain, steps=2, l1_buffers=2), LIBRARY),
        "mm-10": whole(replace(tuned, unit_flag=False), LIBRARY),
        "mm-11": whole(replace(banded, unit_flag=False), LIBRARY),
        "mm-12": whole(replace(banded, unit_flag=False), LIBRARY),
        "mm-13": whole(banded, LIBRARY),
        "mm-24": whole(replace(tuned, result=tla.Float32, route=Route.GM, epilogue=Chain((GELU,)))),
    }


def _gemms() -> dict[str, Experiment]:
    def square(size: int) -> Matmul:
        order = Blocks(size // 4, size // 6, across_first=True)
        return Matmul((size, size, size), _TILE, 4, order, 24, result=tla.Float32, unit_flag=False)

    return {"pto-01": whole(square(1536)), "pto-03": whole(square(6144))}


def _one_row() -> dict[str, Experiment]:
    row = replace(_BASIC, shape=(1, 768, 5120), b_layout=tla.arch.ColumnMajor)
    row = replace(row, dtype=tla.Float32, result=tla.Float32)
    return {
        "catlass-31": whole(replace(row, tile=(128, 128, 64))),
        "catlass-32": whole(replace(row, tile=(16, 32, 256))),
    }


def _few_rows() -> dict[str, Experiment]:
    fractal = replace(_BASIC, shape=(20, 6144, 16384), cores=20, b_layout=tla.arch.zN)
    linear, balanced = replace(fractal, b_layout=tla.arch.RowMajor), (32, 320, 32)
    uneven = replace(fractal, shape=(160, 6144, 2048))
    return {
        "catlass-29": whole(fractal),
        "catlass-30": whole(replace(fractal, tile=balanced)),
        "catlass-33": whole(linear),
        "catlass-34": whole(replace(linear, tile=balanced)),
        "catlass-35": whole(replace(uneven, order=Swizzle(3))),
        "catlass-36": whole(replace(uneven, order=Swizzle(4))),
    }


def _in_pairs(first: int, pairs: list[tuple[Matmul, Matmul]]) -> dict[str, Experiment]:
    """The rows of a page that compares two kernels on a list of shapes."""
    return {f"catlass-{i}": whole(each) for i, each in enumerate(chain(*pairs), start=first)}


def _wide_dequants() -> dict[str, Experiment]:
    def pair(m: int, n: int, k: int) -> tuple[Matmul, Matmul]:
        plain = Dequant((m, n, k), _INT8_TILE, 4, Swizzle(), 24, b_layout=tla.arch.RowMajor)
        order = Runs(Swizzle(1, of_rows=True)) if m > _INT8_TILE[0] else Swizzle(of_rows=True)
        return plain, replace(plain, order=order, a_chunks=k // 512, keeps_a=True)

    shapes = [(512, 4096, 1024), (128, 16384, 1024), (1024, 4096, 1024), (512, 8192, 1024)]
    return _in_pairs(37, [pair(*shape) for shape in (*shapes, (128, 16384, 2048))])


def _deep_dequants() -> dict[str, Experiment]:
    def pair(shape: tuple[int, int, int]) -> tuple[Matmul, Matmul]:
        plain = Dequant(shape, _INT8_TILE, 4, Swizzle(), 20)
        return plain, SplitK(shape, _INT8_TILE, 4, Swizzle(of_rows=True), 20)

    shapes = [(128, 256, k) for k in (1024, 2048, 4096, 8192, 16384)]
    return _in_pairs(47, [pair(each) for each in (*shapes, (256, 512, 16384), (256, 1024, 16384))])


def _long_k() -> dict[str, Experiment]:
    def of_rounds(limit: int) -> Matmul:
        return replace(_BASIC, shape=(4096, 4096, 40000), order=Swizzle(3, True, limit))

    return {
        "catlass-61": whole(replace(_BASIC, shape=(2048, 4096, 4000))),
        # 512 tiles are 22 rounds of 24 cores.
        "catlass-65": extrapolated(of_rounds, 1, 3, 22),
    }


EXPERIMENTS = {
    **_on("Ascend910B1", {**_copies(), **_sums(), **_large_matmuls(), **_one_row()}),
    **_on("Ascend910B1", _wide_dequants()),
    **_on("Ascend910B2", _long_k()),
    **_on("Ascend910B3", {**_few_rows(), **_deep_dequants()}),
    **_on("Ascend910_9392", _gemms()),
}

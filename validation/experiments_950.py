"""The experiments on the Ascend 950. README.md lists what is assumed where a source is silent."""

from __future__ import annotations

from dataclasses import replace

import tlasim.tla as tla

from .experiment import LIBRARY, Experiment, extrapolated, whole
from .kernels import softmax
from .kernels.attention import Attention, Version
from .kernels.common import L1, UB
from .kernels.elementwise import BELL, GELU, Chain, ScalarAdd, VectorAdd
from .kernels.matmul import Matmul, Route
from .kernels.online_softmax import TILE
from .kernels.reads import Reads
from .kernels.stream import Body, Stream
from .kernels.tile_orders import Blocks, SlidingWindow, Swizzle
from .workload import DType

_CHIPS = {32: "Ascend950PR_9589", 28: "Ascend950PR_9579"}
# The original uses fused instructions that are two instructions here.
_UNFUSED = "unfused"


def _copies() -> dict[str, Experiment]:
    size = 12288
    to_ub, to_l1 = Reads((size, size), (64, 1024), UB, 64), Reads((size, size), (64, 256), L1, 32)
    return {
        "copy-04": extrapolated(
            lambda rows: replace(to_ub, shape=(rows, size), tile=(1, 64)), 64, 192, size
        ),
        "copy-05": whole(replace(to_ub, tile=(64, 64))),
        "copy-06": whole(to_ub),
        "copy-09": whole(replace(to_l1, tile=(64, 64))),
        "copy-10": whole(to_l1),
        "copy-12": whole(replace(to_ub, shape=(size, size - 1))),
        "copy-14": whole(replace(to_l1, shape=(size, size - 1))),
        "copy-17": whole(replace(to_ub, passes=4)),
        "copy-18": whole(replace(to_ub, passes=4, slices=4)),
    }


def _sums() -> dict[str, Experiment]:
    total, tile = 8192 * 8192, 4096

    def add(body: Body, dtype: DType, cores: int, each: int, tile: int, buffers: int = 1) -> Stream:
        return Stream(body, dtype, (cores, each), (1, each), (1, tile), buffers)

    def in_tiles(body: Body, dtype: DType, cores: int, small: int) -> Experiment:
        full = -(-total // tile // cores)
        return extrapolated(
            lambda n: add(body, dtype, cores, n * tile, tile), small, 2 * small, full
        )

    return {
        "add-08": in_tiles(ScalarAdd(), tla.Float16, 1, 2),
        "add-09": in_tiles(VectorAdd(), tla.Float16, 1, 64),
        "add-10": whole(add(VectorAdd(), tla.Float16, 64, total // 64, tile)),
        "add-11": whole(add(VectorAdd(), tla.Float16, 64, total // 64, 21760)),
        "add-12": whole(add(VectorAdd(), tla.Float16, 64, total // 64, 21760, buffers=2)),
        "tladsl-01": replace(in_tiles(ScalarAdd(), tla.Float32, 56, 1), chip=_CHIPS[28]),
    }


def _gelus() -> dict[str, Experiment]:
    def gelu(chain: Chain, *labels: str) -> Experiment:
        return whole(Stream(chain, tla.Float32, (8192, 8192), (256, 4096), (2, 4096)), *labels)

    return {
        "gelu-01": gelu(Chain(tuple((step,) for step in GELU), separate=True), LIBRARY),
        "gelu-02": gelu(Chain((GELU,))),
        "gelu-03": gelu(Chain((GELU,), unroll=6)),
        "gelu-04": gelu(Chain((GELU + BELL,), lanes=32)),
        "gelu-05": gelu(Chain((GELU + BELL,))),
        "gelu-06": gelu(Chain((GELU, BELL))),
        "gelu-07": gelu(Chain((GELU, BELL), unroll=6)),
    }


def _softmaxes() -> dict[str, Experiment]:
    def short(body: Body, *labels: str) -> Experiment:
        stream = Stream(body, tla.Float32, (128, 128), (128, 128), (128, 128), buffers=1)
        return whole(stream, *labels)

    def long(body: Body, rows: int = 2, prefetch: bool = False) -> Stream:
        return Stream(body, tla.Float32, (256, 2048), (8, 2048), (rows, 2048), prefetch=prefetch)

    two_rows = softmax.ThreePasses("calls", together=2)
    return {
        "softmax-01": short(softmax.Unfused(separate=True), LIBRARY),
        "softmax-02": short(softmax.Unfused(separate=False)),
        "softmax-03": short(softmax.TwoSweeps(1, masked=True), _UNFUSED),
        "softmax-04": short(softmax.TwoSweeps(2, masked=True), _UNFUSED),
        "softmax-05": short(softmax.TwoSweeps(1, masked=False), _UNFUSED),
        "softmax-06": short(softmax.TwoSweeps(2, masked=False), _UNFUSED),
        "softmax-07": whole(long(softmax.ThroughScalars()), LIBRARY),
        "softmax-08": whole(long(softmax.ThreePasses("calls"))),
        "softmax-09": whole(long(softmax.ThreePasses("calls", chains=2))),
        "softmax-10": whole(long(two_rows)),
        "softmax-11": whole(long(two_rows, prefetch=True)),
        "softmax-12": whole(long(two_rows, rows=4)),
        "softmax-13": whole(long(softmax.ThreePasses("recompute", together=2), rows=4)),
        "softmax-14": whole(long(softmax.ThreePasses("reload", together=2), rows=4)),
    }


def _small_matmuls() -> dict[str, Experiment]:
    """Two pages that each compare two kernels on a list of shapes."""
    orders = [(1024, 1024, 1024), (2048, 2048, 256), (2208, 2048, 512), (2208, 2048, 1024)]
    orders += [(1024, 2368, 512), (1024, 2368, 1024), (1024, 2368, 2048)]
    exits = [(567, 488, 399), (1226, 1557, 399), (2058, 2038, 256), (2048, 2048, 256)]
    exits += [(2058, 2048, 256), (2048, 2038, 256)]
    matmuls: list[Matmul] = []
    for shape in orders + exits:
        sliding = Matmul(shape, (256, 256, 64), 2, SlidingWindow(), result=tla.Float32)
        if len(matmuls) < 2 * len(orders):
            # This example launches no more blocks than it has tiles, which leaves none to cut for.
            cores = min(sliding.cores, Swizzle().jobs(sliding.grid))
            sliding = replace(sliding, b_layout=tla.arch.RowMajor, cores=cores)
            matmuls += [replace(sliding, order=Swizzle()), sliding]
        else:
            matmuls += [sliding, replace(sliding, route=Route.UB)]
    return {f"catlass-{i:02}": whole(matmul) for i, matmul in enumerate(matmuls, start=1)}


def _large_matmuls() -> dict[str, Experiment]:
    size = 8192
    tuned = Matmul((size, size, size), (256, 256, 64), 4, Blocks(2048, 1024))
    banded = replace(tuned, order=Blocks(1024, 1024))
    unflagged = replace(tuned, unit_flag=False)
    plain = replace(unflagged, steps=1, l1_buffers=1)
    with_gelu = replace(tuned, result=tla.Float32, epilogue=Chain((GELU,)))
    fp4 = replace(tuned, dtype=tla.Float4E2M1, result=tla.BFloat16, unit_flag=False)

    def one_core(edge: int) -> Experiment:
        def of_tiles(limit: int) -> Matmul:
            order = Blocks(size, size, limit=limit)
            return replace(plain, tile=(edge, edge, 64), order=order, cores=1)

        column = size // edge
        return extrapolated(of_tiles, column, 2 * column, column * column, LIBRARY)

    return {
        "mm-03": whole(tuned),
        "mm-04": whole(banded),
        "mm-14": one_core(64),
        "mm-15": one_core(256),
        "mm-16": whole(plain, LIBRARY),
        "mm-17": whole(replace(plain, order=Blocks(4096, 512)), LIBRARY),
        "mm-18": whole(replace(unflagged, steps=2), LIBRARY),
        "mm-19": whole(unflagged, LIBRARY),
        "mm-20": whole(replace(banded, unit_flag=False), LIBRARY),
        "mm-21": whole(replace(banded, unit_flag=False), LIBRARY),
        "mm-22": whole(banded, LIBRARY),
        "mm-23": whole(replace(fp4, tile=(256, 256, 256), steps=2, scale_chunks=4)),
        "mm-25": whole(replace(with_gelu, route=Route.GM)),
        "mm-26": whole(replace(with_gelu, route=Route.UB)),
    }


def _mxfp8_matmuls() -> dict[str, Experiment]:
    def square(size: int) -> Experiment:
        order = Blocks(size // 4, size // 8, across_first=True)
        matmul = Matmul((size, size, size), (128, 256, 128), 4, order, unit_flag=False)
        return whole(replace(matmul, dtype=tla.Float8E5M2, result=tla.BFloat16, scale_chunks=8))

    return {f"pto-{5 + i:02}": square(size) for i, size in enumerate((2048, 4096, 6144, 8192))}


def _attentions() -> dict[str, Experiment]:
    def attention(version: Version, length: int = 131072, cores: int = 32) -> Experiment:
        tiles = length // TILE
        steps = -(-tiles // cores) * tiles
        line = extrapolated(
            lambda n: Attention(version, cores * TILE, n * TILE, cores), 16, 48, steps, _UNFUSED
        )
        # K and V fit in L2, so every task but a core's first finds them there.
        return replace(line, chip=_CHIPS[cores], l2="warm")

    return {
        "fa-01": attention(Version.THROUGH_GM, 32768, 28),
        "fa-02": attention(Version.THROUGH_GM),
        "fa-03": attention(Version.RESULTS_TO_UB, 32768, 28),
        "fa-04": attention(Version.RESULTS_TO_UB),
        "fa-05": attention(Version.ON_CHIP),
        "fa-06": attention(Version.TWO_SLOTS),
        "fa-07": attention(Version.DOUBLE_L0),
        "fa-08": attention(Version.PREFETCH),
        "fa-09": attention(Version.ROLLING),
    }


EXPERIMENTS = {
    **_copies(),
    **_sums(),
    **_gelus(),
    **_softmaxes(),
    **_small_matmuls(),
    **_large_matmuls(),
    **_mxfp8_matmuls(),
    **_attentions(),
}

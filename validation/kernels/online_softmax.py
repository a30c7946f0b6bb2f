"""The vector functions of flash attention, for one vector core's 64 queries.

Our instruction set has no fused exp(a - b) or multiply-add, so each is two instructions here.
"""

from __future__ import annotations

import functools
from typing import Any

import tlasim.tla as tla

from .common import BROADCAST, LANES, LOWEST, PACKED, UB, Int, at

TILE = 128
HALF = TILE // 2
_SCALE = TILE**-0.5
_BLOCK = 16  # BFloat16 elements in 32 bytes


def fractals(pointer: tla.Pointer) -> tla.Tensor:
    """Weights as L1 wants them, with a spare block after each column against bank conflicts."""
    shape = tla.make_shape((TILE, 1), (_BLOCK, HALF // _BLOCK))
    stride = tla.make_stride((_BLOCK, TILE * _BLOCK), (1, (TILE + 1) * _BLOCK))
    return tla.make_tensor(pointer, tla.make_layout(shape, stride, layoutTag=tla.arch.zNUnAlign))


def _to_bfloat16(value: Any) -> Any:
    return value.to(tla.BFloat16, tla.params.CastParams())


def _store_fractal_row(pointer: tla.Pointer, key: Int, value: Any, lower_half: Any) -> None:
    sparse = _to_bfloat16(value)
    dense, _ = tla.deinterleave(sparse, sparse)
    params = tla.params.BlockStoreParams(block_stride=TILE + 1)
    at(pointer, key * _BLOCK).store(dense, params, mask=lower_half)


def _lower_half() -> Any:
    return tla.create_mask(pattern=tla.mask.H, dtype=tla.BFloat16)


@tla.jit
def narrow(weights: tla.Pointer, scores: tla.Pointer, as_fractals: bool) -> None:
    """Rounds Float32 weights to BFloat16."""
    with tla.vec.func(mode="simd"):
        lower_half = _lower_half()
        for key in tla.range(TILE):
            value = at(scores, key * HALF).load()
            if as_fractals:
                _store_fractal_row(weights, key, value, lower_half)
            else:
                at(weights, key * HALF).store(_to_bfloat16(value), PACKED)


class State:
    """Each query's greatest score, sum of weights and weighted sum of values so far.

    The loops keep `chains` independent registers going.
    """

    def __init__(self, chains: int) -> None:
        self.chains = chains
        self.peak = tla.allocate(HALF, tla.Float32, UB, 256)
        self.total = tla.allocate(HALF, tla.Float32, UB, 256)
        self.output = tla.allocate(HALF * TILE, tla.Float32, UB, 256)

    @tla.jit
    def clear(self) -> None:
        with tla.vec.func(mode="simd"):
            zero = tla.full(0.0, tla.Float32)
            at(self.peak).store(tla.full(LOWEST, tla.Float32))
            at(self.total).store(zero)
            for offset in tla.range(0, HALF * TILE, LANES):
                at(self.output, offset).store(zero)

    def _scaled(self, scores: tla.Pointer, key: Int) -> list[Any]:
        loaded = [at(scores, (key + i) * HALF).load() for i in range(self.chains)]
        return [value * _SCALE for value in loaded]

    @tla.jit
    def weigh(self, scores: tla.Pointer, decay: tla.Pointer, weights: tla.Pointer | None) -> None:
        """Turns scores into weights: in place, or as BFloat16 fractals in `weights`.

        `decay` receives the factor by which the earlier tiles' weights shrink.
        """
        with tla.vec.func(mode="simd"):
            peaks = tuple(tla.full(LOWEST, tla.Float32) for _ in range(self.chains))
            for key in tla.range(0, TILE, self.chains):
                peaks = tuple(map(tla.max, peaks, self._scaled(scores, key)))
            old_peak = at(self.peak).load()
            peak = functools.reduce(tla.max, (*peaks, old_peak))
            factor = tla.exp(old_peak - peak)
            at(decay).store(factor)
            at(self.peak).store(peak)
            sums = tuple(tla.full(0.0, tla.Float32) for _ in range(self.chains))
            lower_half = _lower_half()
            for key in tla.range(0, TILE, self.chains):
                powers = [tla.exp(value - peak) for value in self._scaled(scores, key)]
                sums = tuple(map(tla.add, sums, powers))
                for i, power in enumerate(powers):
                    if weights is None:
                        at(scores, (key + i) * HALF).store(power)
                    else:
                        _store_fractal_row(weights, key + i, power, lower_half)
            at(self.total).store(at(self.total).load() * factor + functools.reduce(tla.add, sums))

    @tla.jit
    def accumulate(self, product: tla.Pointer, decay: tla.Pointer) -> None:
        together = max(1, self.chains * LANES // TILE)
        with tla.vec.func(mode="simd"):
            for first in tla.range(0, HALF, together):
                for i in tla.range_constexpr(together):
                    factor = at(decay, first + i).load(BROADCAST)
                    for column in tla.range_constexpr(0, TILE, LANES):
                        offset = (first + i) * TILE + column
                        kept = at(self.output, offset).load() * factor
                        at(self.output, offset).store(kept + at(product, offset).load())

    @tla.jit
    def normalise(self, target: tla.Pointer) -> None:
        with tla.vec.func(mode="simd"):
            for query in tla.range(HALF):
                total = at(self.total, query).load(BROADCAST)
                for column in tla.range_constexpr(0, TILE, LANES):
                    value = at(self.output, query * TILE + column).load() / total
                    at(target, query * TILE + column).store(_to_bfloat16(value), PACKED)

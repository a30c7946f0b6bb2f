"""A dequantising matmul that deals each tile's k out to several cube cores."""

from __future__ import annotations

from dataclasses import dataclass

import tlasim.tla as tla

from ..workload import Operand
from .common import LANES, UB, at, await_stores, ceil_div, signal, window
from .dequant import Dequant, Scaler
from .matmul import Cube


@dataclass(frozen=True)
class SplitK(Dequant):
    """The parts meet in global memory. All vector cores add them up, and then scale the sums.

    There must be no more tiles than cores.
    """

    unit_flag: bool = True

    @property
    def _chunks(self) -> int:
        return int(ceil_div(self.shape[2], self.tile[2] * self.steps))

    @property
    def _splits(self) -> int:
        return min(self.cores // self.order.jobs(self.grid), self._chunks)

    def operands(self) -> list[Operand]:
        m, n, _ = self.shape
        parts, sums = Operand((self._splits * m, n), tla.Int32), Operand((m, n), tla.Int32)
        return [*super().operands()[:-1], parts, sums]

    @tla.jit
    def stage(self, *tensors: tla.Tensor) -> None:
        tiles, core = self.order.jobs(self.grid), tla.arch.block_idx()
        parts, sums = tensors[-2:]
        ready, everyone = tla.cross_flag("part_ready"), tla.cross_flag("everyone", mode=0)
        with tla.cube():
            cube, split = Cube(self, tensors[:2]), core // tiles
            if split < self._splits:
                each, longer = self._chunks // self._splits, self._chunks % self._splits
                span = (
                    split * each + min(split, longer),
                    (split + 1) * each + min(split + 1, longer),
                )
                place = self.order.place(self.grid, core % tiles)
                target = window(parts, split * self.shape[0] + place.top, *place[1:])
                params = tla.params.CopyL0C2DstParams(unit_flag=3)
                tla.copy(target, cube.multiply(place, 0, span), params)
            tla.cross_core_set_flag(ready, tla.pipes.FIX)
            cube.drain()
        with tla.vector():
            tla.cross_core_wait_flag(ready, tla.pipes.MTE2)
            tla.cross_core_set_flag(everyone, tla.pipes.MTE2)
            tla.cross_core_wait_flag(everyone, tla.pipes.MTE2)
            self._add_up(parts, sums)
            tla.cross_core_set_flag(everyone, tla.pipes.MTE3)
            tla.cross_core_wait_flag(everyone, tla.pipes.MTE2)
            scaler = Scaler(self.tile, *tensors[2:5])
            if core < tiles:
                place = self.order.place(self.grid, core)
                scaler.scale(window(sums, *place), place, 0)
            scaler.drain()

    @tla.jit
    def _add_up(self, parts: tla.Tensor, sums: tla.Tensor) -> None:
        """Each vector core takes an equal run of the elements, in whole registers."""
        count, splits = self.shape[0] * self.shape[1], self._splits
        run = ceil_div(count, 2 * self.cores * LANES) * LANES
        first = (2 * tla.arch.block_idx() + tla.arch.sub_block_idx()) * run
        held = tla.allocate(splits * run, tla.Int32, UB, 256)
        if first < count:
            source = window(_reshaped(parts.ptr, splits, count), 0, first, splits, run)
            tla.copy(
                window(_reshaped(held, splits, run), 0, 0, splits, min(run, count - first)), source
            )
            signal("parts_loaded", tla.pipes.MTE2, tla.pipes.VECTOR)
            with tla.vec.func(mode="simd"):
                for split in tla.range(1, splits):
                    for i in tla.range(0, run, LANES):
                        at(held, i).store(at(held, i).load() + at(held, split * run + i).load())
                    await_stores()
            signal("parts_added", tla.pipes.VECTOR, tla.pipes.MTE3)
            target = window(_reshaped(sums.ptr, 1, count), 0, first, 1, run)
            tla.copy(target, tla.make_tensor_like(held, target, tla.arch.RowMajor))


def _reshaped(pointer: tla.Pointer, rows: int, columns: int) -> tla.Tensor:
    layout = tla.make_layout(tla.make_shape(rows, columns), tla.make_stride(columns, 1))
    return tla.make_tensor(pointer, layout)

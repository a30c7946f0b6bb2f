"""An Int8 matmul whose vector cores scale each result by its column's and its row's factor."""

from __future__ import annotations

from dataclasses import dataclass

import tlasim.tla as tla

from ..workload import DType, Operand
from .common import BROADCAST, LANES, PACKED, UB, Handover, Int, Slots, at, window
from .matmul import Cube, Matmul
from .tile_orders import Place

# The tiles that a cube core may be ahead, and the rows that a vector core scales at a time.
_STAGES, _ROWS = 2, 32


@dataclass(frozen=True)
class Dequant(Matmul):
    """The Int32 tiles pass through a ring in global memory. The tile must divide the result."""

    dtype: DType = tla.Int8
    unit_flag: bool = False

    @property
    def blocks(self) -> int:
        return self.cores

    def operands(self) -> list[Operand]:
        a, b, c = super().operands()
        factors = [Operand((1, length), tla.Float32) for length in c.shape]
        ring = Operand((self.cores * _STAGES * self.tile[0], self.tile[1]), tla.Int32)
        return [a, b, *factors, c, ring]

    def _slot(self, ring: tla.Tensor, job: Int) -> tla.Tensor:
        rows, columns, _ = self.tile
        return window(ring, job % (self.cores * _STAGES) * rows, 0, rows, columns)

    @tla.jit
    def _needs_a(self, job: Int, place: Place) -> Int:
        if tla.const_expr(not self.keeps_a):
            return True
        before = self.order.place(self.grid, max(job - self.cores, job % self.cores))
        return job < self.cores or before.top != place.top

    @tla.jit
    def stage(self, *tensors: tla.Tensor) -> None:
        jobs, ahead, ring = self.order.jobs(self.grid), _STAGES * self.cores, tensors[-1]
        ready, free = tla.cross_flag("tile_ready"), tla.cross_flag("slot_free")
        with tla.cube():
            cube = Cube(self, tensors[:2])
            for job in tla.range(tla.arch.block_idx(), jobs, self.cores):
                place = self.order.place(self.grid, job)
                result = cube.multiply(place, job // self.cores, new_a=self._needs_a(job, place))
                if job >= ahead:
                    tla.cross_core_wait_flag(free, tla.pipes.FIX)
                tla.copy(self._slot(ring, job), result)
                tla.cross_core_set_flag(ready, tla.pipes.FIX)
                cube.release_result()
            cube.drain()
        with tla.vector():
            scaler = Scaler(self.tile, *tensors[2:5])
            for job in tla.range(tla.arch.block_idx(), jobs, self.cores):
                place, slot = self.order.place(self.grid, job), self._slot(ring, job)
                tla.cross_core_wait_flag(ready, tla.pipes.MTE2)
                scaler.scale(slot, place, job // self.cores)
                if job + ahead < jobs:
                    tla.cross_core_set_flag(free, tla.pipes.MTE3)
            scaler.drain()


class Scaler:
    """A vector core's double buffers, and its work on every second band of rows of a tile."""

    def __init__(
        self, tile: tuple[int, ...], by_row: tla.Tensor, by_column: tla.Tensor, c: tla.Tensor
    ):
        self.bands, width = tile[0] // _ROWS, tile[1]
        self.width, self.by_row, self.by_column, self.c = width, by_row, by_column, c
        self.sums = Slots(UB, tla.Int32, _ROWS * width, 2)
        self.row_factors = Slots(UB, tla.Float32, _ROWS, 2)
        self.column_factors = Slots(UB, tla.Float32, width, 2)
        self.out = Slots(UB, tla.Float16, _ROWS * width, 2)
        self.loads = Handover("loads", 2, tla.pipes.MTE2, tla.pipes.VECTOR)
        self.stores = Handover("stores", 2, tla.pipes.VECTOR, tla.pipes.MTE3)

    @tla.jit
    def scale(self, slot: tla.Tensor, place: Place, turn: Int) -> None:
        for band in tla.range(tla.arch.sub_block_idx(), self.bands, 2):
            self._band(slot, place, band * _ROWS, (turn * self.bands + band) // 2)

    def _band(self, slot: tla.Tensor, place: Place, row: Int, turn: Int) -> None:
        self.loads.acquire(turn)
        for slots, source in (
            (self.sums, window(slot, row, 0, _ROWS, self.width)),
            (self.row_factors, window(self.by_row, 0, place.top + row, 1, _ROWS)),
            (self.column_factors, window(self.by_column, 0, place.left, 1, self.width)),
        ):
            tla.copy(tla.make_tensor_like(slots[turn], source, tla.arch.RowMajor), source)
        self.loads.pass_on(turn)
        self.stores.acquire(turn)
        self._multiply(turn)
        self.loads.release(turn)
        self.stores.pass_on(turn)
        target = window(self.c, place.top + row, place.left, _ROWS, self.width)
        tla.copy(target, tla.make_tensor_like(self.out[turn], target, tla.arch.RowMajor))
        self.stores.release(turn)

    @tla.jit
    def _multiply(self, turn: Int) -> None:
        sums, out, cast = self.sums[turn], self.out[turn], tla.params.CastParams()
        by_row, by_column = self.row_factors[turn], self.column_factors[turn]
        with tla.vec.func(mode="simd"):
            for column in tla.range_constexpr(0, self.width, LANES):
                factors = at(by_column, column).load()
                for row in tla.range(_ROWS):
                    value = at(sums, row * self.width + column).load().to(tla.Float32, cast)
                    value = value * factors * at(by_row, row).load(BROADCAST)
                    at(out, row * self.width + column).store(value.to(tla.Float16, cast), PACKED)

    def drain(self) -> None:
        self.loads.drain()
        self.stores.drain()

"""The frame of the vector kernels: tiles go from global memory through UB and back."""

from __future__ import annotations

import abc
from dataclasses import dataclass
from typing import ClassVar

import tlasim.tla as tla
from tlasim.language.enums import Pipe

from ..workload import DType, Operand, Workload
from .common import UB, Handover, Int, Slots, ceil_div, window


class Body(abc.ABC):
    """What a stream computes on each tile."""

    inputs: ClassVar[int] = 1
    pipe: ClassVar[Pipe] = tla.pipes.VECTOR

    @abc.abstractmethod
    def compute(self, out: tla.Pointer, ins: list[tla.Pointer], rows: int, columns: Int) -> None:
        """Fills `out` from `ins`, which are dense tiles in UB. It may overwrite them."""


@dataclass(frozen=True)
class Stream(Workload):
    """Each core takes one `share` of the matrices, down the rows first, and walks it in tiles.

    A tile is as wide as the share, or else one row high. With `prefetch`, a tile's loads are issued
    before the work on the tile before it.
    """

    body: Body
    dtype: DType
    shape: tuple[int, int]
    share: tuple[int, int]
    tile: tuple[int, int]
    buffers: int = 2
    prefetch: bool = False

    @property
    def blocks(self) -> int:
        return self.shape[0] // self.share[0] * (self.shape[1] // self.share[1])

    def operands(self) -> list[Operand]:
        return [Operand(self.shape, self.dtype)] * (self.body.inputs + 1)

    def _tile(self, matrix: tla.Tensor, turn: Int) -> tla.Tensor:
        down, core = self.shape[0] // self.share[0], tla.arch.block_idx()
        top, left = core % down * self.share[0], core // down * self.share[1]
        rows, columns = self.tile
        if columns == self.share[1]:
            return window(matrix, top + turn * rows, left, rows, columns)
        return window(window(matrix, top, left, *self.share), 0, turn * columns, rows, columns)

    def _load(self, loads: Handover, pairs: list[tuple[Slots, tla.Tensor]], turn: Int) -> None:
        loads.acquire(turn)
        for slots, matrix in pairs:
            source = self._tile(matrix, turn)
            tla.copy(tla.make_tensor_like(slots[turn], source, tla.arch.RowMajor), source)
        loads.publish(turn)

    @tla.jit
    def stage(self, *tensors: tla.Tensor) -> None:
        rows, columns = self.tile
        tiles = self.share[0] // rows * ceil_div(self.share[1], columns)
        *ins, out = [Slots(UB, self.dtype, rows * columns, self.buffers) for _ in tensors]
        pairs = list(zip(ins, tensors, strict=False))
        with tla.vector():
            loads = Handover("loads", self.buffers, tla.pipes.MTE2, self.body.pipe)
            stores = Handover("stores", self.buffers, self.body.pipe, tla.pipes.MTE3)
            if self.prefetch:
                self._load(loads, pairs, 0)
            for turn in tla.range(tiles):
                if not self.prefetch:
                    self._load(loads, pairs, turn)
                elif turn + 1 < tiles:
                    self._load(loads, pairs, turn + 1)
                target = self._tile(tensors[-1], turn)
                width = columns if self.share[1] % columns == 0 else target.origin_shape[1]
                loads.consume(turn)
                stores.acquire(turn)
                self.body.compute(out[turn], [slots[turn] for slots in ins], rows, width)
                loads.release(turn)
                stores.pass_on(turn)
                tla.copy(target, tla.make_tensor_like(out[turn], target, tla.arch.RowMajor))
                stores.release(turn)
            loads.drain()
            stores.drain()

"""A kernel that only reads a matrix, tile by tile, into one buffer of UB or L1."""

from __future__ import annotations

from dataclasses import dataclass

import tlasim.tla as tla

from ..workload import Operand, Workload
from .common import L0A, L0B, L0C, UB, packed, window


@dataclass(frozen=True)
class Reads(Workload):
    """Each core takes a band of rows, and reads each of its column slices `passes` times.

    As in the experiment, nothing orders the copies, which overwrite each other. With `echo` each
    tile goes out again, so that a test can see what was read: from UB as it is, and from L1, which
    has no way out but the cube, as the product of a square tile and its transpose.
    """

    shape: tuple[int, int]
    tile: tuple[int, int]
    space: tla.AddressSpace
    cores: int
    passes: int = 1
    slices: int = 1
    echo: bool = False

    @property
    def blocks(self) -> int:
        return self.cores

    def operands(self) -> list[Operand]:
        return [Operand(self.shape, tla.Float16)] * (1 + self.echo)

    @tla.jit
    def stage(self, *tensors: tla.Tensor) -> None:
        rows, columns = self.tile
        band, width = self.shape[0] // self.cores, self.shape[1] // self.slices
        buffer = tla.allocate(rows * columns, tla.Float16, self.space, 512)
        tag = tla.arch.RowMajor if self.space is UB else tla.arch.zN
        with tla.vector() if self.space is UB else tla.cube():
            top = tla.arch.block_idx() * band
            for sweep in tla.range(self.slices * self.passes):
                left = sweep // self.passes * width
                for row in tla.range(top, top + band, rows):
                    for column in tla.range(left, left + width, columns):
                        source = window(tensors[0], row, column, rows, columns)
                        tile = tla.make_tensor_like(buffer, source, tag)
                        tla.copy(tile, source)
                        if self.echo:
                            self._echo(window(tensors[1], row, column, rows, columns), tile)

    def _echo(self, target: tla.Tensor, tile: tla.Tensor) -> None:
        tla.pipe_barrier(tla.pipes.ALL)
        tla.copy(target, tile if self.space is UB else self._times_transpose(tile))
        tla.pipe_barrier(tla.pipes.ALL)

    def _times_transpose(self, tile: tla.Tensor) -> tla.Tensor:
        n = self.tile[0]
        left = packed(tla.allocate(n * n, tla.Float16, L0A, 512), n, n, tla.arch.zN)
        right = packed(tla.allocate(n * n, tla.Float16, L0B, 512), n, n, tla.arch.nZ)
        product = packed(tla.allocate(n * n, tla.Float32, L0C, 1024), n, n, tla.arch.L0Clayout)
        tla.copy(left, tile)
        tla.copy(right, packed(tile.ptr, n, n, tla.arch.nZ))
        tla.pipe_barrier(tla.pipes.ALL)
        tla.mmad(product, left, right, init_c=True)
        tla.pipe_barrier(tla.pipes.ALL)
        return product

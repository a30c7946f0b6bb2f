"""Which tiles of a matmul's result each core computes, and in what order."""

from __future__ import annotations

import abc
from dataclasses import dataclass
from typing import NamedTuple

import tlasim.tla as tla

from .common import Int, ceil_div, smaller


class Grid(NamedTuple):
    """An `m` by `n` result, cut into tiles for `cores` cores."""

    m: int
    n: int
    tile_m: int
    tile_n: int
    cores: int

    @property
    def down(self) -> int:
        return int(ceil_div(self.m, self.tile_m))

    @property
    def across(self) -> int:
        return int(ceil_div(self.n, self.tile_n))

    def place(self, down: Int, across: Int) -> Place:
        top, left = down * self.tile_m, across * self.tile_n
        rows = smaller(self.m - top, self.tile_m) if self.m % self.tile_m else self.tile_m
        columns = smaller(self.n - left, self.tile_n) if self.n % self.tile_n else self.tile_n
        return Place(top, left, rows, columns)


class Place(NamedTuple):
    """A tile of the result, in elements."""

    top: Int
    left: Int
    rows: Int
    columns: Int


class TileOrder(abc.ABC):
    """Deals numbered jobs to the cores in turn."""

    def jobs(self, grid: Grid) -> int:
        return grid.down * grid.across

    def end(self, grid: Grid) -> Int:
        """The job number at which the running core stops."""
        return self.jobs(grid)

    @abc.abstractmethod
    def place(self, grid: Grid, job: Int) -> Place: ...


@dataclass(frozen=True)
class Blocks(TileOrder):
    """Each core takes a block of `rows` by `columns` elements, and walks down it first.

    With more blocks than cores, the cores finish a band of the result before they start the next.
    `limit` stops each core after so many tiles.
    """

    rows: int
    columns: int
    across_first: bool = False
    limit: int | None = None

    def jobs(self, grid: Grid) -> int:
        return self.limit * grid.cores if self.limit else super().jobs(grid)

    def place(self, grid: Grid, job: Int) -> Place:
        high, wide = self.rows // grid.tile_m, self.columns // grid.tile_n
        band = grid.cores // (grid.n // self.columns)
        core, turn = job % grid.cores, job // grid.cores
        top = (turn // (high * wide) * band + core % band) * high
        left, inner = core // band * wide, turn % (high * wide)
        if self.across_first:
            return grid.place(top + inner // wide, left + inner % wide)
        return grid.place(top + inner % high, left + inner // high)


@dataclass(frozen=True)
class Shares(TileOrder):
    """As `Blocks`, for a width that divides neither the result nor into tiles.

    The last cores get what is left of the columns, and so finish early.
    """

    rows: int
    columns: int

    def _band(self, grid: Grid) -> int:
        return int(grid.cores // ceil_div(grid.n, self.columns))

    def _span(self, grid: Grid, core: Int) -> tuple[Int, Int]:
        """A core's first column, and how many it has."""
        left = core // self._band(grid) * self.columns
        return left, smaller(grid.n - left, self.columns)

    def end(self, grid: Grid) -> Int:
        _, width = self._span(grid, tla.arch.block_idx())
        return grid.down // self._band(grid) * ceil_div(width, grid.tile_n) * grid.cores

    def place(self, grid: Grid, job: Int) -> Place:
        core, turn, band = job % grid.cores, job // grid.cores, self._band(grid)
        left, width = self._span(grid, core)
        high, wide = self.rows // grid.tile_m, ceil_div(width, grid.tile_n)
        inner = turn % (high * wide)
        down = (turn // (high * wide) * band + core % band) * high + inner % high
        done, columns = inner // high * grid.tile_n, grid.tile_n
        if self.columns % columns or grid.n % columns:
            columns = smaller(width - done, columns)
        return Place(down * grid.tile_m, left + done, grid.tile_m, columns)


@tla.jit
def _snake(
    job: Int, strip: Int, width: int, last_width: int, strips: int, length: int
) -> tuple[Int, Int]:
    """Crosses strips of `width` tiles first, and runs along every second one backwards."""
    inner = job - strip * (width * length)
    own = last_width if strip == strips - 1 else width
    along = inner // own
    return strip * width + inner % own, length - 1 - along if strip % 2 == 1 else along


@dataclass(frozen=True)
class Swizzle(TileOrder):
    """Snakes along strips of `width` tile rows if `of_rows`, or else columns.

    By default the strips lie across the longer side. `limit` stops each core after so many tiles.
    """

    width: int = 3
    of_rows: bool | None = None
    limit: int | None = None

    def jobs(self, grid: Grid) -> int:
        return self.limit * grid.cores if self.limit else super().jobs(grid)

    def place(self, grid: Grid, job: Int) -> Place:
        tall = grid.m > grid.n if self.of_rows is None else self.of_rows
        cut, length = (grid.down, grid.across) if tall else (grid.across, grid.down)
        strips = ceil_div(cut, self.width)
        last = cut - (strips - 1) * self.width
        crosswise, along = _snake(
            job, job // (self.width * length), self.width, last, strips, length
        )
        return grid.place(crosswise, along) if tall else grid.place(along, crosswise)


@dataclass(frozen=True)
class SlidingWindow(TileOrder):
    """Snakes along strips of four tile rows, and cuts up the last round's tiles for idle cores."""

    width: int = 4

    @staticmethod
    def _cuts(grid: Grid) -> tuple[int, int, int]:
        """How many tiles stay whole, and into how many rows and columns each other one is cut."""
        tiles = grid.down * grid.across
        last_round = (tiles - 1) % grid.cores + 1
        spare = grid.cores // last_round
        high = wide = spare
        while high * wide > spare:
            high, wide = (high - 1, wide) if high >= wide else (high, wide - 1)
        return tiles - last_round, high, wide

    def jobs(self, grid: Grid) -> int:
        whole, high, wide = self._cuts(grid)
        return whole + (super().jobs(grid) - whole) * high * wide

    def _tile(self, grid: Grid, number: Int) -> Place:
        width = min(self.width, grid.down)
        strips = grid.down // width
        strip = smaller(number // (width * grid.across), strips - 1)
        last = grid.down - (strips - 1) * width
        return grid.place(*_snake(number, strip, width, last, strips, grid.across))

    @tla.jit
    def place(self, grid: Grid, job: Int) -> Place:
        whole, high, wide = self._cuts(grid)
        if high * wide == 1:
            return self._tile(grid, job)
        is_cut, part = job >= whole, (job - whole) % (high * wide)
        tile = self._tile(grid, whole + (job - whole) // (high * wide) if is_cut else job)
        rows = ceil_div(tile.rows, high) if is_cut else tile.rows
        columns = ceil_div(tile.columns, wide) if is_cut else tile.columns
        top = part % high * rows if is_cut else 0
        left = part // high * columns if is_cut else 0
        rows, columns = min(rows, tile.rows - top), min(columns, tile.columns - left)
        return Place(tile.top + top, tile.left + left, rows, columns)


@dataclass(frozen=True)
class Runs(TileOrder):
    """Each core takes consecutive tiles of another order, and the first cores one more."""

    inner: TileOrder

    def place(self, grid: Grid, job: Int) -> Place:
        each, longer = divmod(self.jobs(grid), grid.cores)
        core, turn = job % grid.cores, job // grid.cores
        return self.inner.place(grid, core * each + smaller(core, longer) + turn)

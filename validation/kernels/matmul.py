"""A matmul through L1 and L0, with block scales or a vector epilogue if wanted."""

from __future__ import annotations

import enum
from dataclasses import dataclass

import tlasim.tla as tla
from tlasim.language.enums import LayoutTag

from ..workload import DType, Operand, Workload
from .common import L0A, L0B, L0C, L1, UB, Handover, Int, Slots, ceil_div, packed, signal, window
from .stream import Body
from .tile_orders import Grid, Place, TileOrder

_SCALED = 32  # elements along k that share one scale


class Route(enum.Enum):
    """How a finished tile leaves L0C."""

    DIRECT = enum.auto()
    # Half of it goes to each vector core, which writes it out after any epilogue.
    UB = enum.auto()
    # It is written out; each vector core reads half back for the epilogue, and writes it again.
    GM = enum.auto()


@dataclass(frozen=True)
class Matmul(Workload):
    """C = A B, for an `(m, n, k)` shape and an `(m, n, k)` tile in L0.

    One copy to L1 brings `steps` tiles along k. With `scale_chunks`, the operands have MX scales,
    and one copy brings the scales for that many copies of data. Without them, one copy of A may
    serve `a_chunks` copies of B. With `keeps_a`, that is all of k, and A has a single buffer.
    """

    shape: tuple[int, int, int]
    tile: tuple[int, int, int]
    steps: int
    order: TileOrder
    cores: int = 32
    dtype: DType = tla.Float16
    result: DType = tla.Float16
    b_layout: LayoutTag = tla.arch.ColumnMajor
    l1_buffers: int = 2
    unit_flag: bool = True
    scale_chunks: int = 0
    a_chunks: int = 1
    keeps_a: bool = False
    route: Route = Route.DIRECT
    epilogue: Body | None = None

    @property
    def grid(self) -> Grid:
        return Grid(*self.shape[:2], *self.tile[:2], self.cores)

    @property
    def blocks(self) -> int:
        return min(self.cores, self.order.jobs(self.grid))

    def operands(self) -> list[Operand]:
        m, n, k = self.shape
        scales = [
            Operand((m, k // _SCALED), tla.Float8E8M0, tla.arch.RowMajorMxScaleA),
            Operand((k // _SCALED, n), tla.Float8E8M0, tla.arch.ColMajorMxScaleB),
        ]
        return [
            Operand((m, k), self.dtype),
            Operand((k, n), self.dtype, self.b_layout),
            *(scales if self.scale_chunks else []),
            Operand((m, n), self.result),
        ]

    @tla.jit
    def stage(self, *tensors: tla.Tensor) -> None:
        exit_ = _Exit(self, tensors[-1])
        with tla.cube():
            cube = Cube(self, tensors[:-1])
            for job in tla.range(tla.arch.block_idx(), self.order.end(self.grid), self.cores):
                place = self.order.place(self.grid, job)
                exit_.send(cube.multiply(place, job // self.cores), place)
                cube.release_result()
            cube.drain()
            exit_.drain()
        if self.route is not Route.DIRECT:
            with tla.vector():
                exit_.offer()
                for job in tla.range(tla.arch.block_idx(), self.order.end(self.grid), self.cores):
                    exit_.receive(self.order.place(self.grid, job))


class _Panel:
    """The L1 buffers of A, B or the scales of one, each of which holds `depth` along k."""

    def __init__(
        self, name: str, matrix: tla.Tensor, is_left: bool, width: int, depth: int, buffers: int
    ) -> None:
        self.matrix, self.is_left, self.depth = matrix, is_left, depth
        self.chunks = ceil_div(matrix.origin_shape[is_left], depth)
        self.slots = Slots(L1, matrix.element_type, width * depth, buffers)
        self.flags = Handover(name, buffers, tla.pipes.MTE2, tla.pipes.MTE1)

    def _views(self, place: Place, turn: Int, chunk: Int) -> tuple[tla.Tensor, tla.Tensor]:
        if self.is_left:
            source = window(self.matrix, place.top, chunk * self.depth, place.rows, self.depth)
        else:
            source = window(self.matrix, chunk * self.depth, place.left, self.depth, place.columns)
        tag = None
        if self.matrix.element_type is tla.Float8E8M0:
            tag = tla.arch.zZMxScale if self.is_left else tla.arch.nNMxScale
        return tla.make_tensor_like(self.slots[turn * self.chunks + chunk], source, tag), source

    @tla.jit
    def load(self, place: Place, turn: Int, chunk: Int, is_new: Int = True) -> None:
        self.flags.acquire(turn * self.chunks + chunk)
        if is_new:
            tla.copy(*self._views(place, turn, chunk))
        self.flags.pass_on(turn * self.chunks + chunk)

    def release(self, turn: Int, chunk: Int) -> None:
        self.flags.release(turn * self.chunks + chunk)

    def held(self, place: Place, turn: Int, chunk: Int) -> tla.Tensor:
        return self._views(place, turn, chunk)[0]

    def part(self, held: tla.Tensor, place: Place, start: Int, length: int) -> tla.Tensor:
        if self.is_left:
            return window(held, 0, start, place.rows, length)
        return window(held, start, 0, length, place.columns)


class Cube:
    """The cube core's buffers, and its loop over k for one tile."""

    def __init__(self, config: Matmul, inputs: tuple[tla.Tensor, ...]) -> None:
        m, n, k = config.tile
        depth, buffers = k * config.steps, config.l1_buffers
        self.config = config
        self.data = [
            _Panel(
                "a", inputs[0], True, m, depth * config.a_chunks, 1 if config.keeps_a else buffers
            ),
            _Panel("b", inputs[1], False, n, depth, buffers),
        ]
        self.scales = []
        if config.scale_chunks:
            depth = depth * config.scale_chunks // _SCALED
            self.scales = [
                _Panel("a_scales", inputs[2], True, m, depth, buffers),
                _Panel("b_scales", inputs[3], False, n, depth, buffers),
            ]
        # The outer panels are loaded once for a group of the inner ones' chunks.
        self.outer, self.inner, self.group = self.scales, self.data, config.scale_chunks
        if config.a_chunks > 1:
            self.outer, self.inner, self.group = self.data[:1], self.data[1:], config.a_chunks
        self.l0 = [Slots(L0A, config.dtype, m * k, 2), Slots(L0B, config.dtype, k * n, 2)]
        self.l0_flags = Handover("l0", 2, tla.pipes.MTE1, tla.pipes.CUBE)
        total = tla.Int32 if config.dtype is tla.Int8 else tla.Float32
        self.l0c = tla.allocate(m * n, total, L0C, 1024)
        self.l0c_flags = None
        if not config.unit_flag:
            self.l0c_flags = Handover("l0c", 1, tla.pipes.CUBE, tla.pipes.FIX)

    @tla.jit
    def multiply(
        self, place: Place, turn: Int, span: tuple[Int, Int] | None = None, new_a: Int = True
    ) -> tla.Tensor:
        """Computes the core's tile number `turn`, and hands it to the fixpipe.

        `span` gives the first chunk along k and the end, if not all count.
        """
        result = packed(self.l0c, place.rows, place.columns, tla.arch.L0Clayout)
        begin, end = span or (0, self.data[1].chunks)
        group = self.group or self.data[1].chunks
        if self.l0c_flags:
            self.l0c_flags.acquire(0)
        for first in tla.range(begin, end, group):
            for panel in self.outer:
                panel.load(place, turn, first // group, new_a)
            for chunk in tla.range(first, min(first + group, end)):
                self._chunk(result, place, turn, chunk, (begin, end))
            for panel in self.outer:
                panel.release(turn, first // group)
        if self.l0c_flags:
            self.l0c_flags.pass_on(0)
        return result

    @tla.jit
    def _chunk(
        self, result: tla.Tensor, place: Place, turn: Int, chunk: Int, span: tuple[Int, Int]
    ) -> None:
        config, k = self.config, self.config.tile[2]
        total, first = ceil_div(config.shape[2], k), chunk * config.steps
        opening, closing = span[0] * config.steps, min(span[1] * config.steps, total) - 1
        for panel in self.inner:
            panel.load(place, turn, chunk)
        of_a = chunk if config.a_chunks == 1 else chunk // config.a_chunks
        held = [self.data[0].held(place, turn, of_a), self.data[1].held(place, turn, chunk)]
        for step in tla.range(first, min(first + config.steps, total)):
            use = turn * total + step
            self.l0_flags.acquire(use)
            operands = [self._to_l0(side, held[side], place, turn, step, use) for side in (0, 1)]
            self.l0_flags.pass_on(use)
            unit_flag = (3 if step == closing else 2) if config.unit_flag else 0
            mmad = tla.mmad_mx if self.scales else tla.mmad
            mmad(result, operands[0], operands[1], step == opening, unit_flag)
            self.l0_flags.release(use)
        for panel in self.inner:
            panel.release(turn, chunk)

    def _to_l0(
        self, side: int, held: tla.Tensor, place: Place, turn: Int, step: Int, use: Int
    ) -> tla.Tensor:
        k, steps = self.config.tile[2], self.config.steps
        source = self.data[side].part(held, place, step % (self.data[side].depth // k) * k, k)
        target, scale = tla.make_tensor_like(self.l0[side][use], source), None
        if self.scales:
            panel, span, length = self.scales[side], steps * self.config.scale_chunks, k // _SCALED
            scales = panel.held(place, turn, step // span)
            scale = panel.part(scales, place, step % span * length, length)
        tla.copy(target, source, scale=scale)
        return target

    def release_result(self) -> None:
        if self.l0c_flags:
            self.l0c_flags.release(0)

    def drain(self) -> None:
        for flags in (*(p.flags for p in self.data + self.scales), self.l0_flags, self.l0c_flags):
            if flags:
                flags.drain()


class _Exit:
    """A finished tile's way from L0C to global memory."""

    def __init__(self, config: Matmul, c: tla.Tensor) -> None:
        self.config, self.c, self.route = config, c, config.route
        if self.route is not Route.DIRECT:
            self.half = tla.allocate(config.tile[0] // 2 * config.tile[1], config.result, UB, 256)
            self.ready, self.free = tla.cross_flag("tile_ready"), tla.cross_flag("ub_free")

    def _in_ub(self, rows: Int, columns: Int) -> tla.Tensor:
        stride = tla.make_stride(ceil_div(columns, 8) * 8, 1)
        return tla.make_tensor(self.half, tla.make_layout(tla.make_shape(rows, columns), stride))

    def send(self, result: tla.Tensor, place: Place) -> None:
        params = tla.params.CopyL0C2DstParams(unit_flag=3 * self.config.unit_flag)
        if self.route is Route.UB:
            params.l0c2ub_mode = tla.params.L0C2UBMode.SPLIT_M
            tla.cross_core_wait_flag(self.free, tla.pipes.FIX)
            tla.copy(self._in_ub(place.rows, place.columns), result, params)
        else:
            tla.copy(window(self.c, *place), result, params)
        if self.route is not Route.DIRECT:
            tla.cross_core_set_flag(self.ready, tla.pipes.FIX)

    def offer(self) -> None:
        if self.route is Route.UB:
            tla.cross_core_set_flag(self.free, tla.pipes.MTE3)

    def drain(self) -> None:
        if self.route is Route.UB:
            tla.cross_core_wait_flag(self.free, tla.pipes.FIX)

    def receive(self, place: Place) -> None:
        upper, side = ceil_div(place.rows, 2), tla.arch.sub_block_idx()
        rows = upper - side * (place.rows % 2)
        target = window(self.c, place.top + side * upper, place.left, rows, place.columns)
        half, epilogue = self._in_ub(rows, place.columns), self.config.epilogue
        if self.route is Route.GM:
            tla.cross_core_wait_flag(self.ready, tla.pipes.MTE2)
            signal("written", tla.pipes.MTE3, tla.pipes.MTE2)
            tla.copy(half, target)
            signal("read_back", tla.pipes.MTE2, tla.pipes.VECTOR)
        else:
            tla.cross_core_wait_flag(self.ready, tla.pipes.VECTOR if epilogue else tla.pipes.MTE3)
        if epilogue:
            epilogue.compute(self.half, [self.half], upper, place.columns)
            signal("computed", tla.pipes.VECTOR, tla.pipes.MTE3)
        tla.copy(target, half)
        self.offer()

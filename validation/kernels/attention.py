"""Flash attention for one head of 128, from serial stages to a rolling pipeline.

Each tile of keys passes four stages: scores on the cube, their softmax on the vector cores, the
product with the values on the cube, and the update of the output on the vector cores. Scores are
kept as keys by queries, so that a register holds one score of each of a vector core's 64 queries.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass

import tlasim.tla as tla
from tlasim.language.sync import Mutex

from ..workload import DType, Operand, Workload
from . import online_softmax
from .common import L0A, L0B, L0C, L1, UB, Int, Slots, packed, pick, signal, transposed, window
from .online_softmax import HALF, TILE

_FIX, _VECTOR = tla.pipes.FIX, tla.pipes.VECTOR
_MTE1, _MTE2, _MTE3 = tla.pipes.MTE1, tla.pipes.MTE2, tla.pipes.MTE3
_AREA = TILE * TILE


class Version(enum.IntEnum):
    """Each version keeps the gains of those before it."""

    THROUGH_GM = 0
    RESULTS_TO_UB = 1
    ON_CHIP = 2
    TWO_SLOTS = 3
    DOUBLE_L0 = 4
    PREFETCH = 5
    ROLLING = 8


@dataclass(frozen=True)
class Attention(Workload):
    version: Version
    queries: int
    keys: int
    cores: int

    @property
    def blocks(self) -> int:
        return self.cores

    @property
    def in_flight(self) -> int:
        """How many tiles of keys may be between their first stage and their last."""
        return 4 if self.version is Version.ROLLING else 1 + (self.version >= Version.TWO_SLOTS)

    def operands(self) -> list[Operand]:
        """Q, K, V and the output; then room for each task's weights, scores and products."""
        by_query = Operand((self.queries, TILE), tla.BFloat16)
        by_key = Operand((self.keys, TILE), tla.BFloat16)
        wide = Operand((self.queries, TILE), tla.Float32)
        scratch = {Version.THROUGH_GM: [by_query, wide, wide], Version.RESULTS_TO_UB: [by_query]}
        return [by_query, by_key, by_key, by_query, *scratch.get(self.version, [])]

    @tla.jit
    def stage(self, *tensors: tla.Tensor) -> None:
        shared = _Shared(self, tensors)
        with tla.cube():
            cube = _Cube(shared)
            for task in tla.range(tla.arch.block_idx() * TILE, self.queries, self.cores * TILE):
                cube.begin(task)
                self._schedule(task, cube.scores, cube.product)
            cube.drain()
        with tla.vector():
            vector = _Vector(shared)
            for task in tla.range(tla.arch.block_idx() * TILE, self.queries, self.cores * TILE):
                vector.begin()
                self._schedule(task, vector.softmax, vector.update)
                vector.finish(task)

    @tla.jit
    def _schedule(
        self, task: Int, first: Callable[[Int, Int], None], second: Callable[[Int, Int], None]
    ) -> None:
        tiles, depth = self.keys // TILE, self.in_flight
        if self.version is Version.ROLLING:
            for j in tla.range(tiles + depth - 1):
                if j < tiles:
                    first(task, j)
                if j >= depth - 1:
                    second(task, j - (depth - 1))
        else:
            for group in tla.range(0, tiles, depth):
                for j in tla.range(group, min(group + depth, tiles)):
                    first(task, j)
                for j in tla.range(group, min(group + depth, tiles)):
                    second(task, j)


class _Guarded(Slots):
    """Slots that the pipes of one core take turns at."""

    def __init__(
        self, name: str, space: tla.AddressSpace, dtype: DType, size: int, count: int
    ) -> None:
        super().__init__(space, dtype, size, count)
        self._mutexes = [tla.mutex(f"{name}{i}") for i in range(count)]

    def mutex(self, turn: Int) -> Mutex:
        return pick(self._mutexes, self.slot(turn))


class _Shared:
    """What the cube core and the vector cores both know."""

    def __init__(self, config: Attention, tensors: tuple[tla.Tensor, ...]) -> None:
        self.version, self.in_flight = config.version, config.in_flight
        self.q, self.k, self.v, self.out, *self.scratch = tensors
        self.pair = min(2, self.in_flight)
        self.weights = Slots(L1, tla.BFloat16, _AREA, self.in_flight)
        self.scores = Slots(UB, tla.Float32, TILE * HALF, self.pair)
        self.products = Slots(UB, tla.Float32, HALF * TILE, self.pair)
        self.scores_ready = tla.cross_flag("scores_ready")
        self.scores_free = tla.cross_flag("scores_free")
        self.weights_ready = tla.cross_flag("weights_ready")
        self.values_due = tla.cross_flag("values_due")
        self.product_ready = tla.cross_flag("product_ready")
        self.product_free = tla.cross_flag("product_free")


class _Cube:
    def __init__(self, shared: _Shared) -> None:
        self.shared, self.version = shared, shared.version
        double = 1 + (self.version >= Version.DOUBLE_L0)
        self.q = _Guarded("q", L1, tla.BFloat16, _AREA, 1)
        self.k = _Guarded("k", L1, tla.BFloat16, _AREA, shared.pair)
        self.v = _Guarded("v", L1, tla.BFloat16, _AREA, shared.in_flight)
        self.l0a = _Guarded("l0", L0A, tla.BFloat16, _AREA, double)
        self.l0b = Slots(L0B, tla.BFloat16, _AREA, double)
        results = 4 if self.version is Version.ROLLING else double
        self.l0c = _Guarded("l0c", L0C, tla.Float32, _AREA, results)
        # The pipe that the serial versions hold until the vector cores have finished a tile.
        self.gate = _MTE1 if self.version >= Version.ON_CHIP else _MTE2

    def _turn(self, j: Int, stage: int) -> Int:
        return 2 * j + stage if self.version is Version.ROLLING else j

    def _fetch(self, target: tla.Pointer, source: tla.Tensor, mutex: Mutex) -> None:
        mutex.lock(pipe=_MTE2)
        tla.copy(tla.make_tensor_like(target, source), source)
        mutex.unlock(pipe=_MTE2)

    def _to_l0(self, target: tla.Pointer, source: tla.Tensor, mutex: Mutex | None) -> None:
        if mutex:
            mutex.lock(pipe=_MTE1)
        tla.copy(tla.make_tensor_like(target, source), source)
        if mutex:
            mutex.unlock(pipe=_MTE1)

    @tla.jit
    def _multiply(self, turn: Int) -> tla.Tensor:
        result = packed(self.l0c[turn], TILE, TILE, tla.arch.L0Clayout)
        left = packed(self.l0a[turn], TILE, TILE, tla.arch.zN)
        right = packed(self.l0b[turn], TILE, TILE, tla.arch.nZ)
        with tla.mutex_guard(self.l0a.mutex(turn), self.l0c.mutex(turn)):
            tla.mmad(result, left, right, init_c=True)
        return result

    def _send(self, task: Int, j: Int, stage: int) -> None:
        """Multiplies what is in L0, and passes the scores (stage 0) or the product (1) on."""
        shared, turn = self.shared, self._turn(j, stage)
        result, mutex = self._multiply(turn), self.l0c.mutex(turn)
        mutex.lock(pipe=_FIX)
        if self.version is Version.ROLLING:
            tla.cross_core_wait_flag((shared.scores_free, shared.product_free)[stage], _FIX)
        if self.version is Version.THROUGH_GM:
            tla.copy(window(shared.scratch[1 + stage], task, 0, TILE, TILE), result)
        else:
            mode = (tla.params.L0C2UBMode.SPLIT_N, tla.params.L0C2UBMode.SPLIT_M)[stage]
            half = _half((shared.scores, shared.products)[stage][j], stage)
            # The target of a split copy has the whole tile's extent, and the strides of a half.
            layout = tla.make_layout(tla.make_shape(TILE, TILE), tla.make_stride(*half.stride))
            target = tla.make_tensor(half.ptr, layout)
            tla.copy(target, result, tla.params.CopyL0C2DstParams(l0c2ub_mode=mode))
        tla.cross_core_set_flag((shared.scores_ready, shared.product_ready)[stage], _FIX)
        mutex.unlock(pipe=_FIX)
        if self.version is Version.TWO_SLOTS:
            signal("stage_done", _FIX, tla.pipes.SCALAR)

    def begin(self, task: Int) -> None:
        source = window(transposed(self.shared.q), 0, task, TILE, TILE)
        self._fetch(self.q[0], source, self.q.mutex(0))

    def _key_mutex(self, j: Int) -> Mutex:
        # One version frees a slot's keys only together with its values.
        return (self.v if self.version is Version.PREFETCH else self.k).mutex(j)

    def scores(self, task: Int, j: Int) -> None:
        shared, turn = self.shared, self._turn(j, 0)
        if shared.in_flight == 1:
            tla.cross_core_wait_flag(shared.product_free, self.gate)
        self._fetch(self.k[j], window(shared.k, j * TILE, 0, TILE, TILE), self._key_mutex(j))
        if self.version >= Version.PREFETCH:
            self._fetch_values(j)
        l0 = self.l0a.mutex(turn)
        l0.lock(pipe=_MTE1)
        loads = [
            (self.l0a[turn], packed(self.k[j], TILE, TILE, tla.arch.zN), self._key_mutex(j)),
            (self.l0b[turn], packed(self.q[0], TILE, TILE, tla.arch.nZ), self.q.mutex(0)),
        ]
        for load in reversed(loads) if self.version >= Version.DOUBLE_L0 else loads:
            self._to_l0(*load)
        l0.unlock(pipe=_MTE1)
        self._send(task, j, 0)

    def _fetch_values(self, j: Int) -> None:
        self._fetch(self.v[j], window(self.shared.v, j * TILE, 0, TILE, TILE), self.v.mutex(j))

    def product(self, task: Int, j: Int) -> None:
        shared, turn = self.shared, self._turn(j, 1)
        tla.cross_core_wait_flag(shared.weights_ready, self.gate)
        if self.version < Version.ON_CHIP:
            source = window(transposed(shared.scratch[0]), 0, task, TILE, TILE)
            self._fetch(shared.weights[j], source, self.v.mutex(j))
        l0 = self.l0a.mutex(turn)
        l0.lock(pipe=_MTE1)
        # Holding the values' mutex here makes their fetch wait until the weights are in L0.
        first = self.v.mutex(j) if self.version < Version.DOUBLE_L0 else None
        self._to_l0(self.l0a[turn], packed(shared.weights[j], TILE, TILE, tla.arch.nZ), first)
        if self.version is Version.DOUBLE_L0:
            tla.cross_core_wait_flag(shared.values_due, _MTE2)
        if self.version < Version.PREFETCH:
            self._fetch_values(j)
        self._to_l0(self.l0b[turn], packed(self.v[j], TILE, TILE, tla.arch.zN), self.v.mutex(j))
        l0.unlock(pipe=_MTE1)
        self._send(task, j, 1)

    def drain(self) -> None:
        if self.shared.in_flight == 1:
            tla.cross_core_wait_flag(self.shared.product_free, self.gate)
        if self.version is Version.ROLLING:
            for flag in (self.shared.scores_free, self.shared.product_free) * 2:
                tla.cross_core_wait_flag(flag, _FIX)


def _half(pointer: tla.Pointer, stage: int) -> tla.Tensor:
    """A vector core's half of the scores (stage 0) or of the product (1)."""
    rows, columns = (HALF, TILE) if stage else (TILE, HALF)
    layout = tla.make_layout(tla.make_shape(rows, columns), tla.make_stride(columns, 1))
    return tla.make_tensor(pointer, layout)


class _Vector:
    def __init__(self, shared: _Shared) -> None:
        self.shared, self.version = shared, shared.version
        self.rolling = self.version is Version.ROLLING
        self.first_query = tla.arch.sub_block_idx() * HALF
        self.state = online_softmax.State(chains=4 if self.rolling else 1)
        self.weights = _Guarded("weights", UB, tla.BFloat16, (TILE + 1) * HALF, shared.pair)
        self.decay = Slots(UB, tla.Float32, HALF, shared.in_flight)
        if shared.in_flight == 1:
            tla.cross_core_set_flag(shared.product_free, _VECTOR)
        if self.rolling:
            for flag in (shared.scores_free, shared.product_free) * 2:
                tla.cross_core_set_flag(flag, _VECTOR)

    def begin(self) -> None:
        self.state.clear()

    def _receive(self, task: Int, j: Int, stage: int) -> tla.Pointer:
        shared = self.shared
        ready = (shared.scores_ready, shared.product_ready)[stage]
        pointer = (shared.scores, shared.products)[stage][j]
        if self.version is not Version.THROUGH_GM:
            tla.cross_core_wait_flag(ready, _VECTOR)
            return pointer
        half = _half(pointer, stage)
        top, left = (task + self.first_query, 0) if stage else (task, self.first_query)
        tla.cross_core_wait_flag(ready, _MTE2)
        tla.copy(half, window(shared.scratch[1 + stage], top, left, *half.shape))
        signal("read_back", _MTE2, _VECTOR)
        return pointer

    def softmax(self, task: Int, j: Int) -> None:
        shared, mutex, on_chip = self.shared, self.weights.mutex(j), self.version >= Version.ON_CHIP
        scores = self._receive(task, j, 0)
        mutex.lock(pipe=_VECTOR)
        if self.rolling:
            self.state.weigh(scores, self.decay[j], self.weights[j])
            tla.cross_core_set_flag(shared.scores_free, _VECTOR)
        else:
            self.state.weigh(scores, self.decay[j], None)
            online_softmax.narrow(self.weights[j], scores, as_fractals=on_chip)
        mutex.unlock(pipe=_VECTOR)
        mutex.lock(pipe=_MTE3)
        if on_chip:
            whole = packed(shared.weights[j], TILE, TILE, tla.arch.zN)
            target = window(whole, 0, self.first_query, TILE, HALF)
            tla.copy(target, online_softmax.fractals(self.weights[j]))
        else:
            target = window(shared.scratch[0], task, self.first_query, TILE, HALF)
            tla.copy(target, _half(self.weights[j], 0))
        mutex.unlock(pipe=_MTE3)
        tla.cross_core_set_flag(shared.weights_ready, _MTE3)
        if self.version is Version.DOUBLE_L0:
            tla.cross_core_set_flag(shared.values_due, _MTE3)

    def update(self, task: Int, j: Int) -> None:
        self.state.accumulate(self._receive(task, j, 1), self.decay[j])
        if self.rolling or self.shared.in_flight == 1:
            tla.cross_core_set_flag(self.shared.product_free, _VECTOR)

    def finish(self, task: Int) -> None:
        mutex = self.weights.mutex(0)
        mutex.lock(pipe=_VECTOR)
        self.state.normalise(self.weights[0])
        mutex.unlock(pipe=_VECTOR)
        mutex.lock(pipe=_MTE3)
        target = window(self.shared.out, task + self.first_query, 0, HALF, TILE)
        tla.copy(target, _half(self.weights[0], 1))
        mutex.unlock(pipe=_MTE3)

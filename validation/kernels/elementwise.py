"""Stream bodies that treat each element alone: sums, GELU and a longer chain after it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import tlasim.tla as tla

from .common import LANES, Int, at, await_stores, ceil_div
from .stream import Body


class Step(NamedTuple):
    """One instruction on the value so far and, if it is binary, on `other`."""

    operation: Callable[..., Any]
    other: float | Literal["input", "itself"] | None = None

    def apply(self, value: Any, source: Any) -> Any:
        if self.other is None:
            return self.operation(value)
        if self.other == "input":
            return self.operation(source, value)
        return self.operation(value, value if self.other == "itself" else self.other)


# x / (1 + exp(-1.595769 * (x + 0.044715 * x^3)))
GELU = (
    Step(tla.mul, "itself"),
    Step(tla.mul, "input"),
    Step(tla.mul, 0.044715),
    Step(tla.add, "input"),
    Step(tla.mul, -1.595769),
    Step(tla.exp),
    Step(tla.add, 1.0),
    Step(tla.div, "input"),
)
# exp(2 - (x + 1)^2 / 2)
BELL = (
    Step(tla.add, 1.0),
    Step(tla.mul, "itself"),
    Step(tla.mul, -0.5),
    Step(tla.add, 2.0),
    Step(tla.exp),
)


@dataclass(frozen=True)
class VectorAdd(Body):
    inputs = 2

    @tla.jit
    def compute(self, out: tla.Pointer, ins: list[tla.Pointer], rows: int, columns: Int) -> None:
        lanes, count = 2048 // out.dtype.width, rows * columns
        with tla.vec.func(mode="simd"):
            for i in tla.range(0, count, lanes):
                mask, _ = tla.update_mask(count - i, out.dtype)
                at(out, i).store(at(ins[0], i).load() + at(ins[1], i).load(), mask=mask)


@dataclass(frozen=True)
class ScalarAdd(Body):
    """Adds on the scalar unit, in Float32."""

    inputs = 2
    pipe = tla.pipes.SCALAR

    @tla.jit
    def compute(self, out: tla.Pointer, ins: list[tla.Pointer], rows: int, columns: Int) -> None:
        x, y, z = (at(pointer, 0, rows * columns) for pointer in (*ins, out))
        for i in tla.range(rows * columns):
            z[i] = (x[i].to(tla.Float32) + y[i].to(tla.Float32)).to(out.dtype)


@dataclass(frozen=True)
class Chain(Body):
    """Runs each of `loops` over the whole tile, on `lanes` Float32 elements at a time.

    The loops share one vector function, unless `separate` gives each its own.
    """

    loops: tuple[tuple[Step, ...], ...]
    separate: bool = False
    lanes: int = LANES
    unroll: int = 1

    @tla.jit
    def compute(self, out: tla.Pointer, ins: list[tla.Pointer], rows: int, columns: Int) -> None:
        numbers = list(range(len(self.loops)))
        for function in [[n] for n in numbers] if self.separate else [numbers]:
            with tla.vec.func(mode="simd"):
                for n in function:
                    if n > function[0]:
                        await_stores()
                    self._loop(n, out, ins[0], ceil_div(rows * columns, self.lanes))

    @tla.jit
    def _loop(self, number: int, out: tla.Pointer, source: tla.Pointer, trips: int) -> None:
        unrolled = trips - trips % self.unroll
        for i in tla.range(0, unrolled, self.unroll):
            for u in tla.range_constexpr(self.unroll):
                self._trip(number, out, source, (i + u) * self.lanes)
        for rest in tla.range_constexpr(unrolled, trips):
            self._trip(number, out, source, rest * self.lanes)

    def _trip(self, number: int, out: tla.Pointer, source: tla.Pointer, offset: Int) -> None:
        steps = self.loops[number]
        value = original = at(out if number else source, offset, self.lanes).load()
        if number and any(step.other == "input" for step in steps):
            original = at(source, offset, self.lanes).load()
        for step in steps:
            value = step.apply(value, original)
        at(out, offset, self.lanes).store(value)

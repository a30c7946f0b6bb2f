"""Stream bodies for the softmax of each row, from one call per operation to one fused function.

Our instruction set has no fused exp(a - b), so that is two instructions here.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import tlasim.tla as tla

from .common import BROADCAST, LANES, LOWEST, UB, Int, at, await_stores, signal
from .stream import Body

# Gives the register at an offset into the row with the given number, and may store it too.
Source = Callable[[int, Int], Any]

_FIRST = tla.params.NormalStoreParams(tla.params.StoreDist.DIST_FIRST_ELEMENT_B32)
_MAX = (LOWEST, tla.max, tla.ReductionOp.MAX)
_SUM = (0.0, tla.add, tla.ReductionOp.ADD)


def _merging(combine: Callable[..., Any], old: Any, value: Any, mask: Any) -> Any:
    """Keeps `old` outside the mask, which takes a second instruction, as in the originals."""
    new = combine(old, value, mask=mask)
    return new if mask is None else tla.where(mask, new, old)


@dataclass(frozen=True)
class _Rows:
    """Loops over `count` rows at once. A reduction keeps `chains` partial results for each row."""

    columns: int
    count: int = 1
    chains: int = 1
    masked: bool = True

    def _mask(self, offset: Int) -> Any:
        return tla.update_mask(self.columns - offset)[0] if self.masked else None

    def of(self, pointer: tla.Pointer) -> Source:
        return lambda row, offset: at(pointer, row * self.columns + offset).load()

    def keeping(self, pointer: tla.Pointer, source: Source) -> Source:
        def stored(row: int, offset: Int) -> Any:
            value = source(row, offset)
            at(pointer, row * self.columns + offset).store(value)
            return value

        return stored

    @tla.jit
    def write(self, pointer: tla.Pointer, source: Source) -> None:
        for offset in tla.range(0, self.columns, LANES):
            mask = self._mask(offset)
            values = [source(row, offset) for row in range(self.count)]
            for row, value in enumerate(values):
                at(pointer, row * self.columns + offset).store(value, mask=mask)

    @tla.jit
    def reduce(self, how: tuple[Any, Any, Any], source: Source) -> list[Any]:
        """Each row's result, in lane 0 of a register."""
        start, combine, kind = how
        places = [(row, c * LANES) for row in range(self.count) for c in range(self.chains)]
        partial = tuple(tla.full(start, tla.Float32) for _ in places)
        for offset in tla.range(0, self.columns, LANES * self.chains):
            mask = self._mask(offset)
            values = [source(row, offset + skip) for row, skip in places]
            pairs = zip(partial, values, strict=True)
            partial = tuple(_merging(combine, old, value, mask) for old, value in pairs)
        whole = tla.create_mask(pattern=tla.mask.ALL)
        return [
            functools.reduce(combine, partial[i : i + self.chains]).reduce(kind, mask=whole)
            for i in range(0, len(places), self.chains)
        ]

    def spread(self, how: tuple[Any, Any, Any], source: Source) -> list[Any]:
        """Each row's result, in every lane of a register."""
        return [tla.full(result, tla.Float32) for result in self.reduce(how, source)]

    def save(self, pointer: tla.Pointer, how: tuple[Any, Any, Any], source: Source) -> None:
        for row, result in enumerate(self.reduce(how, source)):
            at(pointer, row).store(result, _FIRST)

    def saved(self, pointer: tla.Pointer) -> list[Any]:
        return [at(pointer, row).load(BROADCAST) for row in range(self.count)]


def _exp_less(source: Source, peaks: Sequence[Any]) -> Source:
    return lambda row, offset: tla.exp(source(row, offset) - peaks[row])


def _over(source: Source, sums: Sequence[Any]) -> Source:
    return lambda row, offset: source(row, offset) / sums[row]


def _scratch(count: int) -> tla.Pointer:
    return tla.allocate(count, tla.Float32, UB, 256)


@tla.jit
def _call(work: Callable[[], None]) -> None:
    with tla.vec.func(mode="simd"):
        work()


@dataclass(frozen=True)
class Unfused(Body):
    """Seven operations on each row, all through UB, in one function or in a call each."""

    separate: bool

    @tla.jit
    def compute(self, out: tla.Pointer, ins: list[tla.Pointer], rows: int, columns: Int) -> None:
        work, total = _scratch(rows * columns), _scratch(LANES)
        if self.separate:
            for row in tla.range(0, rows * columns, columns):
                for step in self._steps(out + row, ins[0] + row, work + row, total, columns):
                    _call(step)
        else:
            with tla.vec.func(mode="simd"):
                for row in tla.range(0, rows * columns, columns):
                    for step in self._steps(out + row, ins[0] + row, work + row, total, columns):
                        step()
                        tla.local_mem_bar(tla.params.MemType.VEC_ALL, tla.params.MemType.VEC_ALL)

    @staticmethod
    def _steps(
        y: tla.Pointer, x: tla.Pointer, work: tla.Pointer, total: tla.Pointer, columns: int
    ) -> list[Callable[[], None]]:
        r = _Rows(columns)

        def spread(target: tla.Pointer) -> None:
            value = tla.full(r.saved(total)[0], tla.Float32)
            r.write(target, lambda *place: value)

        return [
            lambda: r.save(total, _MAX, r.of(x)),
            lambda: spread(work),
            lambda: r.write(work, lambda *place: r.of(x)(*place) - r.of(work)(*place)),
            lambda: r.write(work, lambda *place: tla.exp(r.of(work)(*place))),
            lambda: r.save(total, _SUM, r.of(work)),
            lambda: spread(y),
            lambda: r.write(y, lambda *place: r.of(work)(*place) / r.of(y)(*place)),
        ]


@dataclass(frozen=True)
class TwoSweeps(Body):
    """One function: the exponentials of all rows, then their quotients, `together` at a time."""

    together: int
    masked: bool

    @tla.jit
    def compute(self, out: tla.Pointer, ins: list[tla.Pointer], rows: int, columns: Int) -> None:
        r, work = _Rows(columns, self.together, masked=self.masked), _scratch(rows * columns)
        with tla.vec.func(mode="simd"):
            for row in tla.range(0, rows * columns, self.together * columns):
                x = r.of(ins[0] + row)
                r.write(work + row, _exp_less(x, r.spread(_MAX, x)))
            await_stores()
            for row in tla.range(0, rows * columns, self.together * columns):
                powers = r.of(work + row)
                r.write(out + row, _over(powers, r.spread(_SUM, powers)))


@dataclass(frozen=True)
class ThroughScalars(Body):
    """Five calls for each row, with the scalar unit reading back its maximum and its sum."""

    @tla.jit
    def compute(self, out: tla.Pointer, ins: list[tla.Pointer], rows: int, columns: Int) -> None:
        total = _scratch(LANES)
        for row in tla.range(0, rows * columns, columns):
            self._row(_Rows(columns), out + row, ins[0] + row, total)

    @staticmethod
    def _row(r: _Rows, y: tla.Pointer, x: tla.Pointer, total: tla.Pointer) -> None:
        def read_back(how: tuple[Any, Any, Any], source: tla.Pointer) -> Any:
            _call(lambda: r.save(total, how, r.of(source)))
            signal("reduced", tla.pipes.VECTOR, tla.pipes.SCALAR)
            return at(total)[0]

        shift = -read_back(_MAX, x)
        _call(lambda: r.write(x, lambda *place: r.of(x)(*place) + shift))
        _call(lambda: r.write(y, lambda *place: tla.exp(r.of(x)(*place))))
        scale = 1.0 / read_back(_SUM, y)
        _call(lambda: r.write(y, lambda *place: r.of(y)(*place) * scale))


@dataclass(frozen=True)
class ThreePasses(Body):
    """The maximum, the exponentials with their sum, and the quotients, of `together` rows.

    The passes are three `calls`, or one function that will `recompute` or `reload` the
    exponentials for the last pass.
    """

    form: Literal["calls", "recompute", "reload"]
    together: int = 1
    chains: int = 1

    @tla.jit
    def compute(self, out: tla.Pointer, ins: list[tla.Pointer], rows: int, columns: Int) -> None:
        r, total = _Rows(columns, self.together, self.chains), _scratch(2 * LANES)
        for row in tla.range(0, rows * columns, self.together * columns):
            if self.form == "calls":
                self._calls(r, out + row, ins[0] + row, total, total + LANES)
            else:
                with tla.vec.func(mode="simd"):
                    self._merged(r, out + row, ins[0] + row)

    @staticmethod
    def _calls(
        r: _Rows, y: tla.Pointer, x: tla.Pointer, peaks: tla.Pointer, sums: tla.Pointer
    ) -> None:
        _call(lambda: r.save(peaks, _MAX, r.of(x)))
        _call(lambda: r.save(sums, _SUM, r.keeping(y, _exp_less(r.of(x), r.saved(peaks)))))
        _call(lambda: r.write(y, _over(r.of(y), r.saved(sums))))

    def _merged(self, r: _Rows, y: tla.Pointer, x: tla.Pointer) -> None:
        powers = _exp_less(r.of(x), r.spread(_MAX, r.of(x)))
        if self.form == "recompute":
            r.write(y, _over(powers, r.spread(_SUM, powers)))
            return
        sums = r.spread(_SUM, r.keeping(y, powers))
        await_stores()
        r.write(y, _over(r.of(y), sums))

"""Control flow in kernels gives what the same Python gives."""

import dataclasses
import enum
import functools
import linecache
import sys
from typing import NamedTuple

import numpy as np
import pytest
from kernel_helpers import launch, outputs, tensor

import tlasim.tla as tla
from tlasim.host.kernel import define_kernel
from tlasim.staging.trace import Generation

FACTOR = 3


@pytest.mark.parametrize("bounds", [(0, 10, 1), (3, 20, 4), (9, -3, -2), (5, 5, 1), (7, 2, 1)])
def test_a_loop_follows_pythons_range(bounds):
    @tla.kernel
    def kernel(out, start, stop, step):
        total, rounds = tla.Int32(0), tla.Int32(0)
        for i in tla.range(start, stop, step):
            total = total * 3 + i
            rounds += 1
        out[0], out[1] = total, rounds

    total = functools.reduce(lambda total, i: total * 3 + i, range(*bounds), 0)
    assert outputs(kernel, 2, *bounds) == [total, len(range(*bounds))]


@pytest.mark.parametrize("start", [1, 6, 27])
def test_while_with_branches(start):
    @tla.jit
    def collatz(n):
        steps, peak = n * 0, n
        while n != 1:
            if n % 2 == 0:
                n //= 2
            else:
                n = 3 * n + 1
            peak = max(peak, n)
            steps += 1
        return steps, peak

    @tla.kernel
    def kernel(out, n):
        out[0], out[1] = collatz(n)

    assert outputs(kernel, 2, start) == list(collatz(start))


@pytest.mark.parametrize("x", [-3, 0, 2, 7, 50])
def test_conditions_short_circuit(x):
    @tla.jit
    def tests(x):
        return [
            x != 0 and 12 // x > 2,
            x == 0 or 12 // x > 2,
            0 < x <= 12 // x,
            not x > 2,
            12 // x > 1 if x != 0 else x < 1,
            any([x > 40, x < 0]),
            all([x > 0, x < 10, True]),
            bool(x),
            min(x, 5, 9) == abs(x),
        ]

    @tla.kernel
    def kernel(out, x):
        for i, test in enumerate(tests(x)):
            out[i] = 1 if test else 0

    assert outputs(kernel, 9, x) == [int(test) for test in tests(x)]


def test_scalars_truncate_and_python_ints_floor():
    @tla.kernel
    def kernel(out, x, f):
        out[0], out[1], out[2] = x // 2, x % 2, x >> 1
        out[3], out[4] = tla.Int32(-7) // 2, -7 // 2
        out[5] = f.to(tla.Int32)
        out[6] = tla.Float32(1.0).bitcast(tla.Int32)
        out[7] = (x.to(tla.Int64) * tla.Int64(1 << 33) >> tla.Int64(32)).to(tla.Int32)

    assert outputs(kernel, 8, -7, -2.9) == [-3, -1, -4, -3, -4, -2, 0x3F800000, -14]


def test_numpy_numbers_and_enumerations_are_literals():
    class Mode(enum.IntEnum):
        FAST = 2

    @tla.kernel
    def kernel(out, mode):
        out[0] = Mode.FAST if mode == Mode.FAST else 0
        out[1] = np.int64(3) * mode

    assert outputs(kernel, 2, np.int32(2)) == [2, 6]


def test_containers_are_carried():
    @dataclasses.dataclass(frozen=True)
    class State:
        scale: tla.Constexpr[int]
        pair: tuple

    @tla.kernel
    def kernel(out, n):
        state = State(2, (tla.Int32(0), tla.Int32(1)))
        for _ in tla.range(n):
            a, b = state.pair
            state = State(2, (b, a + b))
        for i in tla.range_constexpr(state.scale):
            out[i] = state.pair[i]

    assert outputs(kernel, 2, 10) == [55, 89]


@pytest.mark.parametrize("which", [0, 1])
def test_tensors_and_pointers_are_selected(which):
    @tla.kernel
    def kernel(out, a, b, which):
        chosen = a
        if which == 1:
            chosen = b
        out[0] = chosen[1]
        pointer = (a.ptr if which == 0 else b.ptr) + 2
        out[1] = tla.make_tensor(pointer, tla.make_layout(tla.make_shape(2), tla.make_stride(1)))[0]

    data = np.arange(8, dtype=np.int32).reshape(2, 4)
    assert outputs(kernel, 2, data[0], data[1], which) == data[which, 1:3].tolist()


def test_compile_time_control_may_jump():
    @tla.jit
    def first_even(items, x):
        for item in items:
            if item % 2 == 0:
                return x + item
        return x

    @tla.kernel
    def kernel(out, n):
        total = tla.Int32(0)
        for i in tla.range(n):
            for k in tla.range_constexpr(9):
                if k == 1:
                    continue
                if k == 4:
                    break
                total += i * k
            total = first_even([1, 6, 8], total)
        out[0] = total
        size = 1
        while tla.const_expr(size < 100):
            size *= 3
        out[1] = [0, size][1]

    assert outputs(kernel, 2, 4) == [sum(i * 5 + 6 for i in range(4)), 243]


def test_the_decorator_tells_what_range_means():
    seen = []

    def body(out):
        for i in range(3):
            seen.append(type(i))
            out[i] = sum(k for k in range(4)) + i

    assert outputs(tla.kernel(body), 3) == [6, 7, 8]
    assert outputs(define_kernel(body, Generation.AUGUST, None, {}), 3) == [6, 7, 8]
    assert seen == [tla.Int32, int, int, int]


def test_globals_and_closures_are_read_at_each_compilation(monkeypatch):
    offset = 1

    @tla.kernel
    def kernel(out):
        out[0] = FACTOR * 10 + offset

    assert outputs(kernel, 1) == [31]
    monkeypatch.setattr(sys.modules[__name__], "FACTOR", 5)
    offset = 2
    assert outputs(kernel, 1) == [52]


@pytest.mark.filterwarnings("ignore:.*calls itself")
def test_helpers_may_be_nested_wrapped_recursive_or_methods():
    def doubled(function):
        @functools.wraps(function)
        def wrapper(x):
            return function(x) * 2

        return wrapper

    @tla.jit
    @doubled
    def magnitude(x):
        return -x if x < 0 else x

    @tla.jit
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    class Clamp:
        __limit = 4

        @tla.jit
        def apply(self, x):
            return x if x > self.__limit else self.__limit

    @tla.kernel
    def kernel(out, x):
        @tla.jit
        def sign(y=x):
            return 1 if y > 0 else -1

        out[0], out[1], out[2], out[3] = magnitude(x), power(x, 3), Clamp().apply(x), sign()

    assert outputs(kernel, 4, -5) == [10, -125, 4, -1]


def test_source_comes_from_linecache_as_in_a_notebook(monkeypatch):
    text = "@tla.kernel\ndef kernel(out, n):\n    for i in tla.range(n):\n        out[i] = i * i\n"
    monkeypatch.setitem(
        linecache.cache, "<cell>", (len(text), None, text.splitlines(True), "<cell>")
    )
    scope = {"tla": tla}
    exec(compile(text, "<cell>", "exec"), scope)
    assert outputs(scope["kernel"], 3, 3) == [0, 1, 4]


def test_arguments_flatten_and_constexpr_ones_are_omitted_at_launch():
    class Span(NamedTuple):
        first: int
        weight: float

    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Tiling:
        count: "tla.Constexpr[int]"
        span: Span
        out: tla.Tensor

    @tla.kernel
    def kernel(tiling, step: tla.Constexpr, bias, wide: tla.Int64):
        assert bias is None
        for i in tla.range_constexpr(tiling.count):
            number = step(tiling.span.first + i) + (wide >> tla.Int64(40)).to(tla.Int32)
            tiling.out[i] = number.to(tla.Float32) * tiling.span.weight

    out = np.zeros(3, np.float32)
    tiling = Tiling(count=3, span=Span(0, 0.0), out=tensor(out))
    compiled = tla.compile(kernel, tiling, lambda x: x * x, None, 0, cache=False)
    compiled(dataclasses.replace(tiling, span=Span(2, 0.5)), None, 1 << 40)
    assert out.tolist() == [2.5, 5.0, 8.5]


def test_allocations_that_share_a_line_keep_their_names():
    def buffer():
        return tla.allocate(64, tla.Float32, tla.AddressSpace.ub, 32)

    @tla.kernel
    def kernel(x):
        left = buffer()
        right = buffer()  # fmt: skip
        with tla.vector():
            for pointer in left, right:
                tla.copy(tla.make_tensor_like(pointer, x, tla.arch.RowMajor), x)

    staged = launch(kernel, np.zeros(64, np.float32)).artifact.tlair_mlir
    assert staged.index('"left"') < staged.index('"right"')


def test_registers_are_carried_and_allocations_named():
    @tla.kernel
    def kernel(x, rounds):
        loaded = tla.flag("loaded", tla.arch.MTE2, tla.arch.VECTOR)
        done = tla.flag("done", tla.arch.VECTOR, tla.arch.MTE3)
        scratch = tla.allocate(64, tla.Float32, tla.AddressSpace.ub, 32)
        tile = tla.make_tensor_like(scratch, x, tla.arch.RowMajor)
        with tla.vector():
            tla.copy(tile, x)
            tla.set_flag(loaded)
            tla.wait_flag(loaded)
            with tla.vec.func():
                value = tile.load()
                for _ in tla.range(rounds):
                    value = 2 * value + 1.0
                tile.store(value)
            tla.set_flag(done)
            tla.wait_flag(done)
            tla.copy(x, tile)

    x = np.arange(64, dtype=np.float32)
    result = launch(kernel, x, 3)
    np.testing.assert_array_equal(x, np.arange(64) * 8 + 7)
    assert '"scratch"' in result.artifact.tlair_mlir


@pytest.mark.parametrize("rounds", [0, 3])
def test_values_outlive_a_guard_and_vector_loops_nest_in_branches(rounds):
    @tla.kernel
    def kernel(x, rounds):
        lock = tla.mutex("tile")
        scratch = tla.allocate(64, tla.Int32, tla.AddressSpace.ub, 32)
        with tla.vector():
            with tla.mutex_guard(lock):
                tile = tla.make_tensor_like(scratch, x, tla.arch.RowMajor)
                step = rounds + 1 if rounds > 1 else rounds
                tla.copy(tile, x)
            if rounds > 0:
                with tla.mutex_guard(lock), tla.vec.func():
                    value = tile.load()
                    for _ in tla.range(rounds):
                        value = value + step
                    tile.store(value)
            with tla.mutex_guard(lock):
                tla.copy(x, tile)

    x = np.arange(64, dtype=np.int32)
    launch(kernel, x, rounds)
    np.testing.assert_array_equal(x, np.arange(64) + rounds * (rounds + 1))


def test_a_long_unrolling_warns():
    @tla.kernel
    def kernel(out, count: tla.Constexpr[int]):
        for i in tla.range_constexpr(count):
            out[i] = i

    with pytest.warns(tla.DSLOptimizationWarning, match="64 iterations") as caught:
        assert outputs(kernel, 64, 64) == list(range(64))
    assert caught[0].filename == __file__


def test_an_index_may_shadow_an_earlier_name():
    @tla.kernel
    def kernel(out, n):
        with tla.vector():
            for i in tla.range_constexpr(2):
                _ = out
                out[i] = 0
            for j in tla.range(n):
                _ = j
                for i in tla.range(2):
                    out[i] = out[i] + i + j

    assert outputs(kernel, 2, 4) == [6, 10]

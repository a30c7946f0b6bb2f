"""The scalar unit: operators, conversions and bit casts of every type, at run time and folded."""

import operator

import lane_reference as reference
import numpy as np
import pytest
from lane_reference import bits_of, is_integer

import tlasim.tla as tla

from .support import (
    ARITHMETIC,
    ASCEND_950,
    FLOATS,
    INTEGERS,
    TYPES,
    assert_same,
    every_value,
    operand_pairs,
    run,
    small,
)

TESTS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
COMMON = {
    **{f: f for f in (operator.add, operator.sub, operator.mul)},
    tla.min: lambda a, b: reference.extreme("min", a, b),
    tla.max: lambda a, b: reference.extreme("max", a, b),
    (lambda a, _: -a): lambda a, _: -a,
    (lambda a, _: abs(a)): lambda a, _: np.abs(a),
}
ON_INTEGERS = {
    **{f: f for f in (operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift)},
    operator.floordiv: lambda a, b: (a - np.fmod(a, b)) // b,
    operator.mod: np.fmod,
    (lambda a, _: ~a): lambda a, _: ~a,
}


@tla.kernel
def each_element(body: tla.Constexpr, inputs, outputs):
    with tla.vector():
        for i in tla.range(inputs[0].shape[0]):
            for output, value in zip(outputs, body(*[x[i] for x in inputs]), strict=True):
                output[i] = value


@tla.kernel
def each_constant(body: tla.Constexpr, rows: tla.Constexpr, outputs):
    with tla.vector():
        for i, row in enumerate(rows()):
            for output, value in zip(outputs, body(*row), strict=True):
                output[i] = value


def on_scalars(body, inputs, dtypes, folded=False):
    """Applies `body` to the elements of the inputs, as loaded values or as typed constants."""
    outputs = tuple(np.zeros(len(inputs[0]), dtype) for dtype in dtypes)
    if folded:
        columns = [list(map(TYPES[x.dtype.type], x.tolist())) for x in inputs]
        run(each_constant, body, lambda: zip(*columns, strict=True), outputs)
    else:
        run(each_element, body, tuple(inputs), outputs)
    return outputs


def pairs(dtype, folded):
    return [x[:: 23 if folded else 1].copy() for x in operand_pairs(dtype, 640)]


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_operators(dtype, folded):
    a, b = pairs(dtype, folded)
    table = COMMON | (ON_INTEGERS if is_integer(dtype) else {operator.truediv: np.divide})
    if is_integer(dtype):
        b[b == 0] = 3
    results = on_scalars(
        lambda x, y: [f(x, y) for f in table], [a, b], [dtype] * len(table), folded
    )
    for (f, function), got in zip(table.items(), results, strict=True):
        assert_same(got, function(a, b), f.__name__)


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_comparisons_are_all_false_of_nan(dtype, folded):
    a, b = pairs(dtype, folded)
    *results, chosen = on_scalars(
        lambda x, y: [*(test(x, y) for test in TESTS), tla.where(x < y, x, y)],
        [a, b],
        [*[np.bool_] * len(TESTS), dtype],
        folded,
    )
    for test, got in zip(TESTS, results, strict=True):
        assert_same(got, test(a, b) & (a == a) & (b == b), test.__name__)
    assert_same(chosen, np.where(a < b, a, b))


def converted(values, target):
    if not is_integer(target):
        return reference.convert(values, target, "EVEN", False)
    if is_integer(values.dtype):
        return values.astype(target)
    return reference.convert(values, target, "CAST_TRUNC", True)


# Both chips get the same scalar code, and this is the slowest test of it.
@pytest.mark.parametrize("chip", [ASCEND_950], indirect=True, ids=["950"])
@pytest.mark.parametrize("source", ARITHMETIC)
def test_conversions(source):
    values = every_value(source) if np.dtype(source).itemsize <= 2 else pairs(source, False)[0]
    *results, truth = on_scalars(
        lambda x: [*(x.to(kind) for kind in ARITHMETIC.values()), tla.Bool(x)],
        [values],
        [*ARITHMETIC, np.bool_],
    )
    for target, got in zip(ARITHMETIC, results, strict=True):
        assert_same(got, converted(values, target), target.__name__)
    assert_same(truth, values != 0)


@pytest.mark.parametrize("source", ARITHMETIC)
def test_a_constant_converts_as_a_loaded_value_does(source):
    values = pairs(source, True)[0]
    if source is np.int64:
        values[0] = 2**60 + 2**36 + 1  # which a detour through a double would round twice
    results = on_scalars(
        lambda x: [tla.cast(x, kind) for kind in ARITHMETIC.values()], [values], ARITHMETIC, True
    )
    for target, got in zip(ARITHMETIC, results, strict=True):
        assert_same(got, converted(values, target), target.__name__)


@pytest.mark.parametrize("source", ARITHMETIC)
def test_bitcast(source):
    values = pairs(source, False)[0]
    targets = [dtype for dtype in ARITHMETIC if np.dtype(dtype).itemsize == values.itemsize]
    results = on_scalars(lambda x: [x.bitcast(TYPES[t]) for t in targets], [values], targets)
    for got in results:
        assert_same(bits_of(got), bits_of(values))


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions(dtype):
    a, b = ((small((2, 64), "f", limit=40) + 41) / 32).astype(dtype)
    results = on_scalars(
        lambda x, y: [tla.exp(x), tla.log(x), tla.sqrt(x), x**y], [a, b], [dtype] * 4
    )
    a, b = a.astype(float), b.astype(float)
    for got, want in zip(results, [np.exp(a), np.log(a), np.sqrt(a), a**b], strict=True):
        assert np.abs(bits_of(got).astype(int) - bits_of(want.astype(dtype))).max() <= 1


def test_logic_on_bools():
    p, q = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], bool)
    results = on_scalars(
        lambda x, y: [x & y, x | y, x ^ y, ~x, x == y, x.to(tla.Float32), x.to(tla.Int8)],
        [p, q],
        [*[np.bool_] * 5, np.float32, np.int8],
    )
    for got, want in zip(results, [p & q, p | q, p ^ q, ~p, p == q, p, p], strict=True):
        assert_same(got, want)


def test_builtin_extremes_take_constants():
    @tla.jit
    def body(x):
        return min(tla.Int32(7), tla.Int32(-2)), max(tla.Int32(7), 9, x)

    least, most = on_scalars(body, [np.int32([4, 40])], [np.int32] * 2)
    assert (least.tolist(), most.tolist()) == ([-2, -2], [9, 40])


def test_python_numbers_take_a_type_of_their_family():
    numbers = [tla.as_numeric(n) for n in (True, -5, 1 << 40, 0.5)]
    assert [type(n) for n in numbers] == [tla.Bool, tla.Int32, tla.Int64, tla.Float32]
    assert [n.value for n in numbers] == [True, -5, 1 << 40, 0.5]
    for dtype, kind in TYPES.items():
        assert issubclass(kind, tla.Integer if dtype in INTEGERS else tla.Float)
        assert issubclass(kind, tla.Numeric) and kind.width == 8 * np.dtype(dtype).itemsize

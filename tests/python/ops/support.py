"""Sample data, layout formulas and the kernels that carry data to and from a test's own code."""

import ml_dtypes
import numpy as np
from kernel_helpers import tensor
from lane_reference import differences, is_integer, lanes_of

import tlasim.tla as tla

ASCEND_950, ASCEND_910B = "Ascend950PR_9589", "Ascend910B2"
BF16, E8M0 = ml_dtypes.bfloat16, ml_dtypes.float8_e8m0fnu
E4M3, E5M2 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
INTEGERS = {
    np.int8: tla.Int8,
    np.int16: tla.Int16,
    np.int32: tla.Int32,
    np.int64: tla.Int64,
    np.uint8: tla.UInt8,
    np.uint16: tla.UInt16,
    np.uint32: tla.UInt32,
    np.uint64: tla.UInt64,
}
FLOATS = {np.float16: tla.Float16, BF16: tla.BFloat16, np.float32: tla.Float32}
ARITHMETIC = INTEGERS | FLOATS
TYPES = ARITHMETIC | {E4M3: tla.Float8E4M3FN, E5M2: tla.Float8E5M2, E8M0: tla.Float8E8M0}
WIDTHS = [np.uint8, np.float16, np.float32, np.int64]
_ROWS_AT_ONCE = 8
_MEMORIES = {
    "ub": tla.AddressSpace.ub,
    "l1": tla.AddressSpace.l1,
    "l0a": tla.AddressSpace.l0a,
    "l0b": tla.AddressSpace.l0b,
    "l0c": tla.AddressSpace.l0c,
}


def the_910b_has_no(feature, when=lambda **_: True):
    """For a test that this chip must refuse, `when` its parameters are such."""

    def mark(test):
        test.lacking = feature, when
        return test

    return mark


def assert_same(got, expected, label=""):
    """The bits are equal, except that any two NaN agree."""
    expected = np.ascontiguousarray(np.broadcast_to(expected, got.shape), got.dtype)
    wrong = np.argwhere(differences(np.ascontiguousarray(got), expected))
    shown = [f"{at} is {got[at]}, not {expected[at]}" for at in map(tuple, wrong[:4].tolist())]
    assert not shown, f"{label}: {len(wrong)} of {got.size} differ: {'; '.join(shown)}"


def small(shape, dtype, seed=0, limit=4):
    """Whole numbers whose sums and products are exact in any order."""
    return np.random.default_rng(seed).integers(-limit, limit + 1, shape).astype(dtype)


def noise(shape, dtype, seed=0):
    """Random bits."""
    count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.random.default_rng(seed).integers(0, 256, count, np.uint8).view(dtype).reshape(shape)


def every_value(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size).astype(f"u{size}").view(dtype)


def edge_values(dtype):
    if is_integer(dtype):
        limits = np.iinfo(dtype)
        near_zero = np.array([0, 1, 2, 7, -1, -7]).astype(dtype)
        return np.append(near_zero, np.array([limits.min, limits.max], dtype))
    limits = ml_dtypes.finfo(dtype)
    sizes = [0, 1, 2.5, np.inf, limits.max, limits.smallest_normal, limits.smallest_subnormal]
    return np.array([np.nan, *(sign * float(s) for s in sizes for sign in (1, -1))]).astype(dtype)


def operand_pairs(dtype, count=1024):
    """Two arrays that hold every pair of edge values, then ordinary numbers, then random bits."""
    pairs = np.meshgrid(edge_values(dtype), edge_values(dtype))
    ordinary = (small((2, 256), np.float32, 1, 900) / 7).astype(
        np.int64 if is_integer(dtype) else "f"
    )
    rest = noise((2, count), dtype)
    return [
        np.concatenate([pairs[i].ravel(), ordinary[i].astype(dtype), rest[i]])[:count]
        for i in range(2)
    ]


def as_rows(values):
    return values.reshape(-1, lanes_of(values.dtype))


def offsets(tag, rows, columns, dtype):
    """Where each element of a packed matrix lies, by the vendor's formulas."""
    r, c = np.indices((rows, columns))
    c0 = 32 // np.dtype(dtype).itemsize

    def up(extent, unit):
        return -(-extent // unit) * unit

    return {
        "RowMajor": r * columns + c,
        "ColumnMajor": c * rows + r,
        "zN": c // c0 * up(rows, 16) * c0 + r * c0 + c % c0,
        "zNUnAlign": c // c0 * rows * c0 + r * c0 + c % c0,
        "nZ": r // c0 * up(columns, 16) * c0 + c * c0 + r % c0,
        "zZ": r // 16 * 16 * up(columns, c0) + c // c0 * 16 * c0 + r % 16 * c0 + c % c0,
        "nN": c // 16 * 16 * up(rows, c0) + r // c0 * 16 * c0 + c % 16 * c0 + r % c0,
        "L0Clayout": c // 16 * up(rows, 16) * 16 + r * 16 + c % 16,
        "zZMxScale": r // 16 * 16 * up(columns, 2) + c // 2 * 32 + r % 16 * 2 + c % 2,
        "nNMxScale": c // 16 * 16 * up(rows, 2) + r // 2 * 32 + c % 16 * 2 + r % 2,
        "RowMajorMxScaleA": r * up(columns, 2) + c,
        "ColMajorMxScaleA": c // 2 * rows * 2 + r * 2 + c % 2,
        "RowMajorMxScaleB": r // 2 * columns * 2 + c * 2 + r % 2,
        "ColMajorMxScaleB": c * up(rows, 2) + r,
    }[tag.name]


class Stored:
    """A matrix in global memory, in any layout."""

    def __init__(self, matrix, tag=tla.arch.RowMajor):
        self.offsets = offsets(tag, *matrix.shape, matrix.dtype)
        self.memory = np.zeros((self.offsets.max() // 512 + 2) * 512, matrix.dtype)
        self.memory[self.offsets] = matrix
        self.tensor = tla.from_dlpack(self.memory, layout_tag=tag, origin_shape=matrix.shape)

    def read(self):
        return self.memory[self.offsets]


def _bind(value):
    if type(value) is tuple:
        return tuple(map(_bind, value))
    if isinstance(value, np.ndarray):
        return tensor(value)
    return value.tensor if isinstance(value, Stored) else value


def run(kernel, *arguments, **launch_options):
    """Compiles and launches a kernel that must draw no finding, not even a warning."""
    result = kernel(*map(_bind, arguments), cache=False)(**launch_options)
    assert not result.findings, "\n".join(map(str, result.findings))
    return result


def tile(source, coord, shape):
    """`get_tile` with plain numbers."""
    coord, shape = (n if isinstance(n, tuple) else (n,) for n in (coord, shape))
    return tla.get_tile(source, tla.make_coord(*coord), tla.make_shape(*shape))


def on_chip(like, memory="ub", tag=None, dtype=None, size=16384):
    """A new tile with the extent of `like`, in `size` bytes. In UB it is RowMajor by default."""
    dtype = dtype or like.element_type
    pointer = tla.allocate(size * 8 // dtype.width, dtype, _MEMORIES[memory], 1024)
    return tla.make_tensor_like(
        pointer, like, tag or (tla.arch.RowMajor if memory == "ub" else None)
    )


def staged(source, memory="ub", tag=None, size=16384):
    """A new tile that holds a copy of `source`."""
    result = on_chip(source, memory, tag, size=size)
    tla.copy(result, source)
    return result


@tla.kernel(auto_sync="v0")
def _over_rows(body: tla.Constexpr, inputs, outputs):
    with tla.vector():
        for first in tla.range(0, inputs[0].shape[0], _ROWS_AT_ONCE):
            parts = [tile(t, (first, 0), (_ROWS_AT_ONCE, t.shape[1])) for t in inputs + outputs]
            sources = [staged(part, size=256 * _ROWS_AT_ONCE) for part in parts[: len(inputs)]]
            results = [on_chip(part, size=256 * _ROWS_AT_ONCE) for part in parts[len(inputs) :]]
            with tla.vec.func(mode="simd"):
                for row in tla.range(parts[0].origin_shape[0]):
                    rows = [tile(t, (row, 0), (1, 2048 // t.element_type.width)) for t in sources]
                    values = body(*(source.load() for source in rows))
                    for result, value in zip(results, values, strict=True):
                        tile(result, (row, 0), (1, 2048 // result.element_type.width)).store(value)
            for part, result in zip(parts[len(inputs) :], results, strict=True):
                tla.copy(part, result)


def on_registers(body, inputs, dtypes):
    """Gives `body` a register of each input, row after row, and collects those that it returns."""
    inputs = tuple(map(as_rows, inputs))
    outputs = tuple(noise((len(inputs[0]), lanes_of(dtype)), dtype).copy() for dtype in dtypes)
    run(_over_rows, body, inputs, outputs)
    return outputs


@tla.kernel(auto_sync="v0")
def _over_tiles(body: tla.Constexpr, arrays, numbers):
    with tla.vector():
        tiles = [staged(array) for array in arrays]
        with tla.vec.func(mode="simd"):
            body(*tiles, *numbers)
        for array, result in zip(arrays, tiles, strict=True):
            tla.copy(array, result)


def on_tiles(body, *arrays, numbers=()):
    """Runs `body` in a vector function over the arrays in UB, and copies them all back."""
    run(_over_tiles, body, arrays, numbers)


def lanes_on(mask, dtype):
    """A register with 1 in the lanes of a mask."""
    return tla.full(1, TYPES[dtype], mask=mask)

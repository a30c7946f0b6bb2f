"""What the lanes of a register compute, in NumPy, from the rules of docs/numerics.md."""

import ml_dtypes
import numpy as np

_BF16 = ml_dtypes.bfloat16
_ROUNDINGS = {
    "CAST_ROUND": lambda x: np.trunc(x) + np.copysign(np.abs(x - np.trunc(x)) >= 0.5, x),
    "CAST_FLOOR": np.floor,
    "CAST_CEIL": np.ceil,
    "CAST_TRUNC": np.trunc,
    "EVEN": np.rint,
}


def is_integer(dtype):
    return np.dtype(dtype).kind in "iub"


def lanes_of(dtype):
    return 256 // np.dtype(dtype).itemsize


def bits_of(array):
    return array.view(f"u{array.itemsize}")


def differences(got, expected):
    """Where the bits differ. Any two NaN agree."""
    differs = bits_of(got) != bits_of(expected)
    return differs if is_integer(got.dtype) else differs & ~(np.isnan(got) & np.isnan(expected))


def extreme(name, a, b):
    """The "min" or "max" of each lane: NaN wins, and -0 is below +0."""
    result = {"min": np.minimum, "max": np.maximum}[name](a, b)
    if is_integer(a.dtype):
        return result
    return np.where(a == b, np.where(np.signbit(a) == (name == "min"), a, b), result)


def tree_sum(lanes):
    """The sum over adjacent pairs, level by level, along the last axis."""
    while lanes.shape[-1] > 1:
        lanes = lanes[..., 0::2] + lanes[..., 1::2]
    return lanes[..., 0]


def _to_integer(exact, dtype, rounding, saturate):
    limits = np.iinfo(dtype)
    whole = np.where(np.isinf(exact), exact, _ROUNDINGS[rounding](exact))
    whole = np.where(np.isnan(exact), 0, whole)
    whole = np.where(np.isinf(whole) | saturate, np.clip(whole, limits.min, limits.max), whole)
    low = np.fmod(whole, np.longdouble(2) ** 64)
    magnitude = np.abs(low).astype(np.uint64)
    return np.where(low < 0, -magnitude, magnitude).astype(dtype)


def _to_float(exact, dtype, rounding, saturate):
    limits = ml_dtypes.finfo(dtype)
    largest = float(limits.max)
    exponent = np.maximum(np.frexp(exact)[1] - 1, limits.minexp) - limits.nmant
    near = np.ldexp(_ROUNDINGS[rounding](np.ldexp(exact, -exponent)), exponent)
    inward = {"CAST_TRUNC": True, "CAST_FLOOR": exact > 0, "CAST_CEIL": exact < 0}.get(rounding, 0)
    near = np.where(np.abs(near) > largest, np.where(inward, largest, np.inf), near)
    near = np.copysign(np.where(np.isinf(exact), exact, near), exact)
    if saturate:
        near = np.where(np.isnan(near), 0, np.clip(near, -largest, largest))
    return near.astype(np.float32).astype(dtype)


def convert(values, dtype, rounding, saturate):
    """Each value in another type, rounded once. A long double holds every 64-bit integer."""
    with np.errstate(all="ignore"):
        exact = values if is_integer(values.dtype) else values.astype(np.float32)
        exact = exact.astype(np.longdouble)
        if not is_integer(dtype):
            # Where the range does not shrink, the chip has no saturation to switch on.
            holds_all = dtype == np.float32 or (values.dtype, dtype) == (np.float16, _BF16)
            return _to_float(exact, dtype, rounding, saturate and not holds_all)
        widens = is_integer(values.dtype) and np.dtype(dtype).itemsize > values.itemsize
        return _to_integer(exact, dtype, rounding, saturate or widens)


def place(converted, dtype, slot):
    """The result of a cast, from the converted values of all of the source's lanes."""
    ratio = converted.shape[-1] // lanes_of(dtype)
    if ratio >= 1:
        return converted[..., slot % ratio :: ratio].copy()
    result = np.zeros((*converted.shape[:-1], lanes_of(dtype)), dtype)
    result[..., slot :: lanes_of(dtype) // converted.shape[-1]] = converted
    return result


def pattern(name, lanes):
    """The lanes of a pattern of `tla.mask`."""
    lane = np.arange(lanes)
    if name.startswith("M"):
        return lane % int(name[1]) == 0
    first = {"ALL": lanes, "ALLF": 0, "H": lanes // 2, "Q": lanes // 4}
    return lane < (first[name] if name in first else int(name[2:]))

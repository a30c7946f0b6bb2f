"""The part of `tla` that random kernels use, on NumPy. Python itself runs their control flow."""

import builtins
import contextlib
import operator
from types import SimpleNamespace

import lane_reference as lanes
import numpy as np


class _Names:
    """Constants that stand for their own name."""

    def __getattr__(self, name):
        return name


class _Type:
    def __init__(self, dtype):
        self.dtype = np.dtype(dtype)

    def __call__(self, value):
        return Scalar(self.dtype.type(value))


DTYPES = {
    name: np.dtype(name.lower())
    for name in ("Int8", "Int16", "Int32", "Int64", "UInt8", "UInt32", "Float16", "Float32")
}
globals().update({name: _Type(dtype) for name, dtype in DTYPES.items()})
AddressSpace = arch = mask = ReductionOp = _Names()
params = SimpleNamespace(
    CastParams=lambda *fields: fields,
    **dict.fromkeys(["RegSlot", "SatMode", "RoundMode", "MemType"], _Names()),
)
vector = contextlib.nullcontext
vec = SimpleNamespace(func=lambda mode: contextlib.nullcontext())


def _truncating_quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


class Scalar:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return int(self.value)

    def to(self, kind):
        return Scalar(self.value.astype(kind.dtype))

    def _wrapped(self, number):
        return Scalar(np.uint64(number % 2**64).astype(self.value.dtype))


def _scalar_operator(function, wraps):
    def method(self, other):
        result = function(int(self), int(other))
        return self._wrapped(result) if wraps else result

    return method


_ARITHMETIC = {
    **{
        name: getattr(operator, f"__{name}__") for name in ("add", "sub", "mul", "and", "or", "xor")
    },
    "lshift": operator.lshift,
    "rshift": operator.rshift,
    "floordiv": _truncating_quotient,
    "mod": lambda a, b: a - b * _truncating_quotient(a, b),
}
for _name, _function in _ARITHMETIC.items():
    setattr(Scalar, f"__{_name}__", _scalar_operator(_function, True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Scalar, f"__{_name}__", _scalar_operator(getattr(operator, _name), False))


def _under(mask, values):
    return values if mask is None else np.where(mask, values, values.dtype.type(0))


class Register:
    def __init__(self, values, mask=None):
        self.values = _under(mask, values)

    def to(self, kind, params, mask=None):
        slot, saturation, rounding = params
        converted = lanes.convert(self.values, kind.dtype, rounding, saturation == "SAT")
        return Register(lanes.place(_under(mask, converted), kind.dtype, int(slot == "ONE")))

    def reduce(self, kind, mask):
        assert kind == "ADD"
        result = np.zeros_like(self.values)
        result[0] = lanes.tree_sum(_under(mask, self.values))
        return Register(result)


def _operand(value, dtype):
    if isinstance(value, Register):
        return value.values
    number = value.value if isinstance(value, Scalar) else value
    return np.full(lanes.lanes_of(dtype), number).astype(dtype)


def _lanewise(function):
    def operation(first, *rest, mask=None):
        if not isinstance(first, Register):
            return _under(mask, function(first, *rest))
        others = [_operand(value, first.values.dtype) for value in rest]
        return Register(function(first.values, *others), mask)

    return operation


add, sub, mul, neg = map(_lanewise, (np.add, np.subtract, np.multiply, np.negative))
bitwise_and, bitwise_or = map(_lanewise, (np.bitwise_and, np.bitwise_or))
bitwise_xor, bitwise_not = map(_lanewise, (np.bitwise_xor, np.invert))
shift_left, shift_right = map(_lanewise, (np.left_shift, np.right_shift))
min = _lanewise(lambda a, b: lanes.extreme("min", a, b))
max = _lanewise(lambda a, b: lanes.extreme("max", a, b))


def cmp(a, b, test, mask=None):
    return _under(mask, getattr(operator, test)(a.values, _operand(b, a.values.dtype)))


def where(mask, a, b):
    return Register(np.where(mask, a.values, b.values))


def full(value, kind):
    return Register(_operand(value.values[0] if isinstance(value, Register) else value, kind.dtype))


def arange(base, dtype):
    return add(Register(np.arange(lanes.lanes_of(dtype.dtype)).astype(dtype.dtype)), base)


def squeeze(source, mask):
    return Register(np.pad(source.values[mask], (0, (~mask).sum())))


def interleave(a, b):
    return tuple(map(Register, np.stack([a.values, b.values], 1).reshape(2, -1)))


def deinterleave(a, b):
    return tuple(map(Register, np.concatenate([a.values, b.values]).reshape(-1, 2).T))


def create_mask(pattern, dtype):
    return lanes.pattern(pattern, lanes.lanes_of(dtype.dtype))


def update_mask(count, dtype):
    size = lanes.lanes_of(dtype.dtype)
    return np.arange(size) < int(count), Scalar(np.int32(builtins.max(int(count) - size, 0)))


class Tensor:
    def __init__(self, elements):
        self.elements = elements

    def __setitem__(self, at, scalar):
        self.elements[at] = scalar.value

    def __getitem__(self, at):
        return Scalar(self.elements[at])

    def load(self):
        return Register(self.elements.copy())

    def store(self, register, mask=True):
        np.copyto(self.elements, register.values[: len(self.elements)], where=mask)


def argument(value):
    return Tensor(value) if isinstance(value, np.ndarray) else Scalar(np.int32(value))


def kernel(auto_sync):
    return lambda function: function


def range(start, stop, step):
    return map(argument, builtins.range(start, stop, step))


def allocate(count, kind, memory, alignment):
    return np.zeros(count, kind.dtype)


def make_tensor_like(pointer, like, tag):
    return Tensor(pointer)


make_shape = make_coord = int


def get_tile(tensor, start, count):
    return Tensor(tensor.elements[start : start + count])


def copy(destination, source):
    destination.elements[:] = source.elements


def local_mem_bar(earlier, later):
    """Accesses happen in program order here."""

"""The scalar types."""

from typing import Any

from tlasim.errors import RuntimeTensorError as RuntimeTensorError
from tlasim.language import scalars as _scalars


def dtype_size_bits(dtype: str) -> int:
    """The bits that an element of a type such as "f16" takes in memory; 0 for an unknown one."""
    kind = _scalars.TYPES.get(dtype.strip().lower())
    return 0 if kind is None else 8 if kind is _scalars.Bool else kind.width


def dtype_size_bytes(dtype: str) -> int:
    """The whole bytes of an element type such as "f16"; 0 for a packed or an unknown one."""
    return dtype_size_bits(dtype) // 8


def __getattr__(name: str) -> Any:
    kind = getattr(_scalars, name, None)
    if isinstance(kind, type) and issubclass(kind, _scalars.Numeric):
        return kind
    raise AttributeError(f"catlass.types has no `{name}`")

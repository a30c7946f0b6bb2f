"""The annotations of tensors."""

from tlasim.tla import Tensor, TypedTensor

__all__ = ["Tensor", "TypedTensor"]

"""Host tensors."""

from tlasim.host.tensor import HostTensor as _Tensor
from tlasim.tla import RuntimeTensorError, from_dlpack, make_fake_tensor

__all__ = ["RuntimeTensorError", "_Tensor", "from_dlpack", "make_fake_tensor"]

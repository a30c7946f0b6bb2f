"""Stands in for `torch_npu` under `tla-run`: its "npu" tensors live in host memory."""

import sys
from importlib.util import find_spec
from typing import NoReturn

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "torch_npu needs torch, which is not installed. A CPU build is enough: conda-forge's "
        "pytorch-cpu, Debian's python3-torch, or the CPU wheel from pytorch.org",
        name="torch",
    )

import torch

from tlasim.run.npu import install

install()
npu = sys.modules[f"{__name__}.npu"] = sys.modules["torch.npu"]
__version__ = str(torch.__version__)

_FORMAT_ND = 2


def get_npu_format(tensor: torch.Tensor) -> int:
    """Returns the tensor's storage format, which here is always ND."""
    if tensor.device.type != "npu":
        raise RuntimeError(f"get_npu_format expects an npu tensor, got one on {tensor.device}")
    return _FORMAT_ND


def _autoload() -> None:
    """The entry point that torch calls on import when the real package is installed too."""


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"torch_npu.{name} is not supported by tla-run's stand-in")

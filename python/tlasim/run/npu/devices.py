"""Names of npu devices, and which one is current."""

import re
import threading
from typing import Any

import torch

# As many as the largest servers have, so that a script's device number needs no edit.
DEVICE_COUNT = 16

# Before version 2, torch cannot be taught a new device name.
TORCH_NAMES_DEVICES = hasattr(torch.utils, "rename_privateuse1_backend")

_TorchDevice = torch.device
_NAME = re.compile(r"npu(?::(\d+))?")


class _Current(threading.local):
    index = 0


current = _Current()


class LegacyDevice(str):
    """A torch.device for torch 1. Being a string gets it past torch's argument parser."""

    type = "npu"

    @property
    def index(self) -> int | None:  # type: ignore[override]
        return int(self[4:]) if len(self) > 3 else None

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type='npu'{index})"


def npu_device(index: int | None) -> Any:
    name = "npu" if index is None else f"npu:{index}"
    return _TorchDevice(name) if TORCH_NAMES_DEVICES else LegacyDevice(name)


def legacy_device(type: Any, index: int | None = None) -> Any:
    """The constructor of torch.device, for torch 1."""
    if isinstance(type, str) and _NAME.fullmatch(type):
        return LegacyDevice(type) if index is None else npu_device(index)
    return _TorchDevice(type) if index is None else _TorchDevice(type, index)


def npu_index(device: object) -> int | None:
    """Returns the number of the npu that a `device=` argument names, or None for anything else."""
    if isinstance(device, str):
        name = _NAME.fullmatch(device)
        if name is None:
            return None
        index = int(name[1]) if name[1] else None
    elif isinstance(device, _TorchDevice) and device.type == "npu":
        index = device.index
    elif type(device) is int:
        index = device
    else:
        return None
    if index is None:
        return current.index
    if not 0 <= index < DEVICE_COUNT:
        raise RuntimeError(f"invalid device npu:{index}: there are {DEVICE_COUNT} devices")
    return index


def required_npu_index(device: object) -> int:
    """As npu_index, where only an npu will do and None means the current one."""
    index = current.index if device is None else npu_index(device)
    if index is None:
        raise ValueError(f"expected an npu device, got {device!r}")
    return index

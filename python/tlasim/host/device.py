"""The device, as the older generation's scripts set it up, and the facts of its chip."""

from __future__ import annotations

import os
from dataclasses import dataclass

from ..errors import TlaRuntimeUnavailableError, entry_point
from ..language.enums import AddressSpace
from ..language.handle import refuse_argument
from ..settings import current_chip

_DEVICES = 8


@dataclass(frozen=True)
class TlaRuntimeState:
    """The device and stream that `initialize` chose; None before it."""

    device_id: int | None = None
    stream: int | None = None


_state = TlaRuntimeState()


def vendor_variable(name: str) -> str:
    """The name under which CATLASS_DSL_<name> is set, which was once TLA_DSL_<name>."""
    current, older = "CATLASS_DSL_" + name, "TLA_DSL_" + name
    return older if os.environ.get(older) and not os.environ.get(current) else current


def _device_number(device: object) -> int:
    text = "0" if device is None else str(device).strip().removeprefix("npu:")
    if not text.isdecimal() or int(text) >= _DEVICES:
        raise TlaRuntimeUnavailableError(
            f'a device is a number from 0 to {_DEVICES - 1}, or such as "npu:0", not {device!r}'
        )
    return int(text)


def launch_device() -> int:
    """The number of the device that a launch uses. In the simulator all are the same chip."""
    if _state.device_id is not None:
        return _state.device_id
    return _device_number(os.environ.get(vendor_variable("NPU_DEVICE")) or None)


@entry_point
def initialize(device: int | str | None = None) -> TlaRuntimeState:
    """Chooses a device, as scripts for the older generation must. Launches here do not need it."""
    global _state
    if _state.device_id is not None:
        raise TlaRuntimeUnavailableError("tla.initialize was called twice without tla.finalize")
    _state = TlaRuntimeState(_device_number(device), stream=0)
    return _state


@entry_point
def finalize() -> None:
    """Undoes `initialize`."""
    global _state
    if _state.device_id is None:
        raise TlaRuntimeUnavailableError("tla.finalize was called without tla.initialize")
    _state = TlaRuntimeState()


def runtime_state() -> TlaRuntimeState:
    """What `initialize` chose."""
    return _state


def current_device_id() -> int | None:
    """The device that `initialize` chose, or None."""
    return _state.device_id


def current_stream() -> int | None:
    """The stream of `initialize`, or None. Launches finish before they return, on any stream."""
    return _state.stream


@entry_point
def get_aicore_num(device: int | str | None = None) -> int:
    """The number of cube cores of the simulated chip, or of the board."""
    _device_number(device)
    return current_chip().clusters


@entry_point
def get_vector_core_num(device: int | str | None = None) -> int:
    """The number of vector cores of the simulated chip, or of the board."""
    return 2 * get_aicore_num(device)


def get_capacity_in_bytes(mem_scope: AddressSpace) -> int:
    """The size of an on-chip memory, on the host or in a kernel. Not all of UB can be allocated."""
    if not isinstance(mem_scope, AddressSpace) or mem_scope <= AddressSpace.gm:
        wanted = "an on-chip tla.AddressSpace: l1, l0a, l0b, l0c or ub"
        refuse_argument("tla.arch.get_capacity_in_bytes", "mem_scope", wanted, mem_scope)
    return current_chip().capacity(mem_scope.name)

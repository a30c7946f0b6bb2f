"""Launches on a real board, with the device and the stream that the caller is using."""

from __future__ import annotations

import atexit
import contextlib
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import _native
from ..errors import TlaOptionError, TlaRuntimeUnavailableError, TlaUnsupportedAbiError
from ..language.operands import known_int
from ..settings import Settings, option
from .device import launch_device

_STAND_IN = "tlasim.run.npu"
_lock = threading.Lock()
_board: _native.Board | None = None


class Place(NamedTuple):
    """Where a launch runs. Without a stream it makes its own."""

    device: int
    stream: int | None


@contextlib.contextmanager
def _device_errors() -> Iterator[None]:
    try:
        yield
    except _native.DeviceError as error:
        raise TlaRuntimeUnavailableError(str(error)) from error


def _real_npu() -> Any:
    """`torch.npu`, if the program has loaded the vendor's torch_npu and not our stand-in."""
    if "torch_npu" not in sys.modules or _STAND_IN in sys.modules:
        return None
    return getattr(sys.modules.get("torch"), "npu", None)


def _current_device() -> int:
    npu = _real_npu()
    return launch_device() if npu is None else int(npu.current_device())


def _close(opened: _native.Board) -> None:
    try:
        opened.close()
    except _native.DeviceError as error:
        print(f"tlasim: warning: while releasing the board: {error}", file=sys.stderr)


def board() -> _native.Board:
    """The process's hold on CANN, which lasts until it exits."""
    global _board
    with _lock, _device_errors():
        if _board is None:
            _board = _native.Board(_current_device())
            atexit.register(_close, _board)
        return _board


def probe() -> None:
    """Raises TlaRuntimeUnavailableError unless the board can be used, and lets go of it again."""
    with _device_errors():
        _native.Board(_current_device()).close()


def board_chip() -> _native.Chip:
    """The model of the board's part, or of its generation with as many cores."""
    found = board()
    with contextlib.suppress(_native.InputError):
        chip = _native.Chip(found.name)
        if chip.clusters == found.cube_cores:
            return chip
    return _native.default_chip(found.arch).with_values([f"clusters={found.cube_cores}"])


def has_bare_addresses() -> bool:
    """Whether a `data_ptr` without an array is the board's, as it is to the vendor's stack."""
    return option("device") == "hardware" and _STAND_IN not in sys.modules


def is_on_device(argument: object) -> bool:
    """Whether a launch argument is a tensor in a board's memory."""
    return isinstance(argument, _native.TensorArgument) and argument.on_device


def place_of(arguments: Sequence[object], stream: Any) -> Place:
    """Tensors on the device may have work queued, so their kernel joins the caller's stream."""
    device = _current_device()
    if not any(map(is_on_device, arguments)):
        return Place(device, None)
    if stream is None:
        npu = _real_npu()
        stream = 0 if npu is None else npu.current_stream(device)
    handle = known_int(getattr(stream, "npu_stream", stream))
    if handle is None or not 0 <= handle < 1 << 64:
        raise TlaUnsupportedAbiError(f"`stream` must be a stream or its handle, not {stream!r}")
    return Place(device, handle)


def check_npu(npu: int) -> None:
    """Refuses a tensor of another device than the current one."""
    if npu != (device := _current_device()):
        raise TlaUnsupportedAbiError(
            f"a tensor is on npu:{npu}, but the current device is npu:{device}"
        )


def launch(
    kernel: _native.Kernel,
    arguments: Sequence[_native.ScalarArgument | _native.TensorArgument],
    blocks: int,
    dynamic_ub_bytes: int,
    options: Settings,
    place: Place,
) -> _native.Result:
    """Runs the kernel to its end."""
    if options.timing_only:
        raise TlaOptionError("`timing_only` needs the simulator, but the device is the hardware")
    with _device_errors():
        return board().launch(
            kernel,
            arguments,
            block_num=blocks,
            dynamic_ub_bytes=dynamic_ub_bytes,
            device=place.device,
            stream=place.stream,
            timeout=options.timeout,
            chip=options.chip_for(kernel.arch) if options.capture else None,
            capture_dir=options.capture,
        )


def to_host(tensor: _native.TensorArgument, device: int) -> _native.TensorArgument:
    """The tensor itself, or if it is on the device a copy."""
    if not tensor.on_device:
        return tensor
    with _device_errors():
        return board().copy_to_host(tensor, device, place_of([tensor], None).stream)

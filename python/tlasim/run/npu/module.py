"""`torch.npu`. A launch ends before it returns, so there is never anything to wait for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

from . import devices as _devices
from .random import get_rng_state, initial_seed, manual_seed, set_rng_state

__all__ = ["get_rng_state", "initial_seed", "manual_seed", "set_rng_state"]

manual_seed_all = manual_seed


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def is_bf16_supported() -> bool:
    return True


def init() -> None:
    """Does nothing: the device is always ready."""


def device_count() -> int:
    return _devices.DEVICE_COUNT


def current_device() -> int:
    return _devices.current.index


def set_device(device: object) -> None:
    _devices.current.index = _devices.required_npu_index(device)


@contextmanager
def device(device: object) -> Iterator[None]:
    """Makes a device the current one for a `with` block."""
    previous = current_device()
    set_device(device)
    try:
        yield
    finally:
        set_device(previous)


def synchronize(device: object = None) -> None:
    _devices.required_npu_index(device)


def empty_cache() -> None:
    """Does nothing: a tensor's memory is freed with it."""


@dataclass(frozen=True)
class DeviceProperties:
    name: str
    cube_core_num: int
    vector_core_num: int


def get_device_properties(device: object = None) -> DeviceProperties:
    """Describes the chip that a launch would now run on."""
    from ...settings import current_chip

    _devices.required_npu_index(device)
    chip = current_chip()
    return DeviceProperties(chip.name, chip.clusters, vector_core_num=2 * chip.clusters)


def get_device_name(device: object = None) -> str:
    return get_device_properties(device).name


class Stream:
    """Work runs in the order in which it is issued, whatever its stream."""

    def __init__(self, device: object = None, priority: int = 0) -> None:
        self.device = _devices.npu_device(_devices.required_npu_index(device))
        self.npu_stream = id(self)

    def synchronize(self) -> None:
        """Returns at once."""

    def wait_stream(self, stream: "Stream") -> None:
        """Returns at once."""

    def wait_event(self, event: "Event") -> None:
        """Returns at once."""

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record(self)
        return event

    def query(self) -> bool:
        return True


_default_streams: dict[int, Stream] = {}
_chosen_streams: dict[int, Stream] = {}


def default_stream(device: object = None) -> Stream:
    index = _devices.required_npu_index(device)
    return _default_streams.setdefault(index, Stream(index))


def current_stream(device: object = None) -> Stream:
    return _chosen_streams.get(_devices.required_npu_index(device)) or default_stream(device)


def set_stream(stream: Stream) -> None:
    _chosen_streams[stream.device.index] = stream


@contextmanager
def stream(stream: Stream | None) -> Iterator[None]:
    """Makes a stream the current one for a `with` block."""
    previous = current_stream(stream and stream.device)
    set_stream(stream or previous)
    try:
        yield
    finally:
        set_stream(previous)


class Event:
    """A point in simulated time, which passes only in kernel launches."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        self._enable_timing = enable_timing
        self._time_us: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        from ...host.timeline import now_us

        self._time_us = now_us()

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds."""
        if not (self._enable_timing and end_event._enable_timing):
            raise RuntimeError("elapsed_time needs two events made with enable_timing=True")
        if self._time_us is None or end_event._time_us is None:
            raise RuntimeError("elapsed_time needs two events that have been recorded")
        return (end_event._time_us - self._time_us) / 1000

    def synchronize(self) -> None:
        """Returns at once."""

    def wait(self, stream: Stream | None = None) -> None:
        """Returns at once."""

    def query(self) -> bool:
        return True


def _is_in_bad_fork() -> bool:
    """torch.manual_seed asks this before it seeds a device."""
    return False


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"torch.npu.{name} is not supported by tla-run's stand-in")

"""The options of launches: `tlasim.options`, over the TLASIM_* variables."""

from __future__ import annotations

import contextlib
import contextvars
import os
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from . import _native, watch_lines
from .errors import TlaOptionError, entry_point, environment_switch


class Settings(NamedTuple):
    """Every option, as it stands for one launch."""

    chip: _native.Chip | None
    timing_only: bool
    check: bool
    strict: bool
    threads: int
    capture: str | None
    l2: str
    set: tuple[str, ...]
    unused_sync: bool
    check_values: bool
    jitter: int
    budget: int
    progress: bool
    watch: watch_lines.WatchLines | None
    watch_mib: float
    device: str
    platform: str | None
    timeout: float

    def chip_for(self, arch: str | None = None) -> _native.Chip:
        """The chip, else the board's, else the default one for `arch`; with the values of `set`."""
        chip = self.chip
        if chip is None and self.device == "hardware":
            from .host.board import board_chip  # which imports this module

            chip = board_chip()
        chip = chip or _native.default_chip(arch or platform_arch(self.platform) or "3510")
        try:
            return chip.with_values(self.set) if self.set else chip
        except _native.InputError as error:
            raise TlaOptionError(f"cannot set a value of {chip.name}: {error}") from error


_MAX_THREADS = _native.MAX_THREADS
_L2_STATES = ("cold", "warm", "keep")
DEVICES = ("simulator", "hardware")
_overrides: contextvars.ContextVar[Mapping[str, Any]] = contextvars.ContextVar(
    "tlasim.options", default=MappingProxyType({})
)
_target: contextvars.ContextVar[str | None] = contextvars.ContextVar("tlasim.target", default=None)


def _path(name: str, value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, str | os.PathLike) and os.fspath(value):
        return os.fsdecode(value)
    raise TlaOptionError(f"{name} must be a name or a path, not {value!r}")


class _LoadedChip(_native.Chip):
    """Remembers its name or file, so that options can go to another process."""

    def __init__(self, name_or_path: str) -> None:
        super().__init__(name_or_path)
        is_file = os.path.isfile(name_or_path)
        self._source = os.path.abspath(name_or_path) if is_file else name_or_path

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._source,)


def _chip(name: str, value: object) -> _native.Chip | None:
    path = _path(name, value)
    try:
        return None if path is None else _LoadedChip(path)
    except _native.InputError as error:
        raise TlaOptionError(f"{name}: {error}") from error


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise TlaOptionError(f"{name} must be True or False, not {value!r}")
    return value


def _threads(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value <= _MAX_THREADS:
        raise TlaOptionError(
            f"{name} must be from 1 to {_MAX_THREADS}, or 0 for one per core, not {value!r}"
        )
    return value


def _seed(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value < 2**63:
        raise TlaOptionError(f"{name} must be a seed from 1, or 0 for no delays, not {value!r}")
    return value


def _budget(name: str, value: object) -> int:
    if isinstance(value, float) and value.is_integer():  # such as 1e11
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value < 2**63:
        raise TlaOptionError(
            f"{name} must be a number of instructions from 1 to 2**63 - 1, not {value!r}"
        )
    return value


def _l2(name: str, value: object) -> str:
    if not isinstance(value, str) or value not in _L2_STATES:
        raise TlaOptionError(f"{name} must be one of {', '.join(_L2_STATES)}, not {value!r}")
    return value


def _device(name: str, value: object) -> str:
    if not isinstance(value, str) or value not in DEVICES:
        raise TlaOptionError(f"{name} must be {' or '.join(DEVICES)}, not {value!r}")
    return value


def _platform(name: str, value: object) -> str | None:
    if value is None or (isinstance(value, str) and value in _native.PLATFORMS):
        return value
    raise TlaOptionError(f"{name} must be one of {', '.join(_native.PLATFORMS)}, not {value!r}")


def platform_arch(platform: str | None) -> str | None:
    """The `--npu-arch` that a platform stands for."""
    return None if platform is None else _native.PLATFORMS[platform][0]


def device_of(platform: str | None, device: str | None) -> str:
    """The device of a platform, which must be `device` if both are given."""
    if platform is None:
        return device or "simulator"
    own = "hardware" if _native.PLATFORMS[platform][1] else "simulator"
    if device not in (None, own):
        raise TlaOptionError(
            f"the platform {platform} is the {own}, but the device is the {device}"
        )
    return own


def _seconds(name: str, value: object) -> float:
    with contextlib.suppress(ValueError):
        if isinstance(value, int | float | str) and value is not True and float(value) > 0:
            return float(value)
    raise TlaOptionError(f"{name} must be a number of seconds above 0, not {value!r}")


def _mib(name: str, value: object) -> float:
    most = _native.MAX_WATCH_MIB
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(value, int | float | str) and value is not True and 0 < float(value) <= most:
            return float(value)
    raise TlaOptionError(f"{name} must be a size in MiB above 0, up to {most:g}, not {value!r}")


def _values(name: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, Mapping):
        raise TlaOptionError(f'{name} must be a dict such as {{"l2.mib": 64}}, not {value!r}')
    return tuple(f"{key}={number}" for key, number in value.items())


_CHECKS = {
    "chip": _chip,
    "timing_only": _switch,
    "check": _switch,
    "strict": _switch,
    "threads": _threads,
    "capture": _path,
    "l2": _l2,
    "set": _values,
    "unused_sync": _switch,
    "check_values": _switch,
    "jitter": _seed,
    "budget": _budget,
    "progress": _switch,
    "watch": watch_lines.checked,
    "watch_mib": _mib,
    "device": _device,
    "platform": _platform,
    "timeout": _seconds,
}


def _from_environment(option: str) -> Any:
    variable = "TLASIM_" + option.upper()
    if _CHECKS[option] is _switch:
        return environment_switch(variable, default=option in ("check", "progress"))
    text = os.environ.get(variable, "")
    if option in ("threads", "jitter"):
        return _CHECKS[option](variable, int(text) if text.isdecimal() else text or 0)
    if option == "budget":
        return _budget(variable, int(text) if text.isdecimal() else text or _native.DEFAULT_BUDGET)
    if option == "watch":
        return watch_lines.from_variable(variable, text) if text else None
    if option == "watch_mib":
        return _mib(variable, text) if text else _native.DEFAULT_WATCH_MIB
    if option == "l2":
        return _l2(variable, text or "cold")
    if option == "device":
        return device_of(_from_environment("platform"), _device(variable, text) if text else None)
    if option == "timeout":
        return _seconds(variable, text or _native.DEFAULT_TIMEOUT)
    if option == "set":
        return tuple(text.split(",")) if text else ()
    return _CHECKS[option](variable, text or None)


def option(name: str) -> Any:
    """One of the options in force in this thread."""
    given = _overrides.get()
    return given[name] if name in given else _from_environment(name)


def current() -> Settings:
    """The options in force in this thread."""
    return Settings(*map(option, Settings._fields))


def current_chip() -> _native.Chip:
    """The chip that a launch would run on; inside a kernel, a launch of that kernel."""
    settings, arch = current(), _target.get()
    if arch is None:
        return settings.chip_for()
    chip = settings.chip_for(arch)
    return chip if chip.arch == arch else _native.default_chip(arch)


@contextlib.contextmanager
def targeting(arch: str | None) -> Iterator[None]:
    """Marks the staging of a kernel for this `--npu-arch`."""
    token = _target.set(arch)
    try:
        yield
    finally:
        _target.reset(token)


@contextlib.contextmanager
def restored(settings: Settings) -> Iterator[None]:
    """Puts exactly these options in force, as `current` gave them in any process."""
    token = _overrides.set(settings._asdict())
    try:
        yield
    finally:
        _overrides.reset(token)


@contextlib.contextmanager
def _overriding(values: Mapping[str, Any]) -> Iterator[None]:
    if "set" in values:
        values = {**values, "set": option("set") + values["set"]}
    if values.get("platform"):
        values = {**values, "device": device_of(values["platform"], values.get("device"))}
    with contextlib.ExitStack() as stack:
        if values.get("watch"):
            watch = stack.enter_context(watch_lines.accounted_for(values["watch"]))
            values = {**values, "watch": watch}
        stack.callback(_overrides.reset, _overrides.set({**_overrides.get(), **values}))
        if "set" in values:
            current_chip()  # refuses a bad key here, and not at a launch
        yield


@entry_point
def options(**values: object) -> contextlib.AbstractContextManager[None]:
    """Sets options for the launches that this thread makes inside a `with` block.

    Blocks nest. An option that none sets comes from its variable, such as TLASIM_TIMING_ONLY.

    - `device`: "simulator", the default, or "hardware", a board.
    - `platform`: "a5sim" or "a2a3sim", the simulator, or "a5" or "a2a3", a board. It sets `device`,
      and the `--npu-arch` of kernels that are compiled inside the block.
    - `timeout`: the seconds after which a kernel on a board counts as hung; 60 by default.
    - `chip`: a part name or a chip file.
    - `set`: numbers of the chip to override, such as `{"l2.mib": 64}`. Nested blocks add to them.
    - `l2`: what L2 holds at the start: nothing ("cold", the default), the launch's tensors
      ("warm"), or what the "keep" launches just before it left ("keep").
    - `timing_only`: predict the time and leave the tensors as they are.
    - `check`: look for races and other faults; on by default.
    - `strict`: make every finding an error.
    - `unused_sync`: with `check`, also report flags, mutexes and barriers that order nothing.
    - `check_values`: also report the line that made each NaN or infinity of an output, and the
      parts of an output that were never written.
    - `jitter`: the seed of random delays before instructions; 0, the default, is none.
    - `budget`: the most instructions that a launch may run; 8,000,000,000 by default.
    - `progress`: show a bar on a terminal during a long launch; on by default.
    - `threads`: host threads for data work; 0, the default, is one per core.
    - `watch`: lines such as `["fa.py:708"]`, whose tiles, registers, masks and scalars go to
      `result.watched`. It is an error if no kernel that the block launches has one of them.
    - `watch_mib`: the size at which a launch stops watching; 64 by default.
    - `capture`: a folder that receives each launch, for `tla-sim` to replay.
    """
    for name in values:
        if name not in _CHECKS:
            raise TlaOptionError(
                f"tlasim.options: unknown option `{name}`; the options are {', '.join(_CHECKS)}"
            )
    return _overriding({n: _CHECKS[n](f"tlasim.options: `{n}`", v) for n, v in values.items()})

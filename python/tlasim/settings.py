"""The options of simulated launches: `tlasim.options`, over the TLASIM_* variables."""

from __future__ import annotations

import contextlib
import contextvars
import os
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from . import _native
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
    jitter: int

    def chip_for(self, arch: str = "3510") -> _native.Chip:
        """The chip, or else the default one for `arch`, with the values of `set`."""
        chip = self.chip or _native.default_chip(arch)
        try:
            return chip.with_values(self.set) if self.set else chip
        except _native.InputError as error:
            raise TlaOptionError(f"cannot set a value of {chip.name}: {error}") from error


_MAX_THREADS = 1024
_L2_STATES = ("cold", "warm", "keep")
_overrides: contextvars.ContextVar[Mapping[str, Any]] = contextvars.ContextVar(
    "tlasim.options", default=MappingProxyType({})
)


def _path(name: str, value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, str | os.PathLike) and os.fspath(value):
        return os.fsdecode(value)
    raise TlaOptionError(f"{name} must be a name or a path, not {value!r}")


def _chip(name: str, value: object) -> _native.Chip | None:
    path = _path(name, value)
    try:
        return None if path is None else _native.Chip(path)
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


def _l2(name: str, value: object) -> str:
    if not isinstance(value, str) or value not in _L2_STATES:
        raise TlaOptionError(f"{name} must be one of {', '.join(_L2_STATES)}, not {value!r}")
    return value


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
    "jitter": _seed,
}


def _from_environment(option: str) -> Any:
    variable = "TLASIM_" + option.upper()
    if _CHECKS[option] is _switch:
        return environment_switch(variable, default=option == "check")
    text = os.environ.get(variable, "")
    if option in ("threads", "jitter"):
        return _CHECKS[option](variable, int(text) if text.isdecimal() else text or 0)
    if option == "l2":
        return _l2(variable, text or "cold")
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
    """The chip that a launch would run on."""
    return current().chip_for()


@contextlib.contextmanager
def _overriding(values: Mapping[str, Any]) -> Iterator[None]:
    if "set" in values:
        values = {**values, "set": option("set") + values["set"]}
    token = _overrides.set({**_overrides.get(), **values})
    try:
        if "set" in values:
            current_chip()  # refuses a bad key here, and not at a launch
        yield
    finally:
        _overrides.reset(token)


@entry_point
def options(**values: object) -> contextlib.AbstractContextManager[None]:
    """Sets options for the launches that this thread makes inside a `with` block.

    Blocks nest. An option that none sets comes from its variable, such as TLASIM_TIMING_ONLY.

    - `chip`: a part name or a chip file.
    - `set`: numbers of the chip to override, such as `{"l2.mib": 64}`. Nested blocks add to them.
    - `l2`: what L2 holds at the start: nothing ("cold", the default), the launch's tensors
      ("warm"), or what the "keep" launches just before it left ("keep").
    - `timing_only`: predict the time and leave the tensors as they are.
    - `check`: look for races and other faults; on by default.
    - `strict`: make every finding an error.
    - `unused_sync`: with `check`, also report flags, mutexes and barriers that order nothing.
    - `jitter`: the seed of random delays before instructions; 0, the default, is none.
    - `threads`: host threads for data work; 0, the default, is one per core.
    - `capture`: a folder that receives each launch, for `tla-sim` to replay.
    """
    for name in values:
        if name not in _CHECKS:
            raise TlaOptionError(
                f"tlasim.options: unknown option `{name}`; the options are {', '.join(_CHECKS)}"
            )
    return _overriding({n: _CHECKS[n](f"tlasim.options: `{n}`", v) for n, v in values.items()})

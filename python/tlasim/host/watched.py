"""What the watched lines of a launch produced."""

from __future__ import annotations

import functools
import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

from .. import _native
from ..errors import TlaError, entry_point

if TYPE_CHECKING:
    import numpy.typing as npt

_FIELDS = ("line", "kind", "dtype", "memory", "block", "core", "sub_block", "thread", "iteration")


@dataclass(frozen=True, eq=False)
class WatchedValue:
    """A tile, register, mask or scalar, as one run of a line left it. `array` is in logical order.

    `iteration` counts the values of this name on its core or thread in its block, from 0, and
    `loops` has the variables of the run-time loops around it.
    """

    name: str
    file: str = field(repr=False)
    line: int
    kind: str
    dtype: str
    memory: str | None
    block: int
    core: str
    sub_block: int = field(repr=False)
    thread: int | None
    iteration: int
    loops: Mapping[str, int]
    array: npt.NDArray[Any]
    _index: int = field(repr=False)


def _read(watch: _native.Watch) -> list[WatchedValue]:
    import numpy as np

    data = np.array(memoryview(watch), np.uint8)
    variables, values = watch.variables(), []
    for index, entry in enumerate(watch.values()):
        variable, block, core, sub_block, thread, iteration, indices, shape, offset = entry
        name, file, line, kind, dtype, array_type, memory, loops = variables[variable]
        array = np.frombuffer(data, array_type, math.prod(shape), offset).reshape(shape)
        what = name, file, line, kind, dtype, memory or None
        where = block, core, sub_block, None if thread < 0 else thread, iteration
        values.append(
            WatchedValue(*what, *where, dict(zip(loops, indices, strict=True)), array, index)
        )
    return values


def _is_among(value: object, wanted: object) -> bool:
    if isinstance(wanted, Container) and not isinstance(wanted, str):
        return value in wanted
    return bool(value == wanted)


def _coordinates(value: WatchedValue) -> dict[str, Any]:
    return {**value.loops, "name": value.name, **{key: getattr(value, key) for key in _FIELDS}}


class Watched(Sequence[WatchedValue]):
    """`result.watched`: values by line, block, core, thread and program order.

    `notes` says what was left out. `str` gives a summary.
    """

    def __init__(
        self, watch: _native.Watch | None, chosen: list[WatchedValue] | None = None
    ) -> None:
        self._watch = watch
        self._chosen = chosen
        self.notes: list[str] = watch.notes() if watch else []

    @property
    def _values(self) -> list[WatchedValue]:
        if self._chosen is None:
            self._chosen = _read(self._watch) if self._watch else []
        return self._chosen

    @property
    def names(self) -> list[str]:
        """Those of the values, each once."""
        return list(dict.fromkeys(value.name for value in self))

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[WatchedValue]:
        return iter(self._values)

    @overload
    def __getitem__(self, index: int) -> WatchedValue: ...
    @overload
    def __getitem__(self, index: slice | str) -> Watched: ...
    def __getitem__(self, index: int | slice | str) -> WatchedValue | Watched:
        if isinstance(index, str):
            return self.select(index) if index in self.names else self.select(line=index)
        if isinstance(index, slice):
            return Watched(self._watch, self._values[index])
        return self._values[index]

    @entry_point
    def select(self, name: str | None = None, /, **wanted: Any) -> Watched:
        """Those with this name, and with these attributes or variables of loops.

        Each is a value, or a list or range of them. `line` may also be such as "fa.py:708".
        """
        values = self._values
        if name is not None:
            wanted["name"] = name
        known = {"name", *_FIELDS, *(loop for value in values for loop in value.loops)}
        if unknown := [key for key in wanted if key not in known and values]:
            raise TlaError(
                f"watched values have no `{unknown[0]}`; choose by {', '.join(sorted(known))}"
            )
        if isinstance(wanted.get("line"), str):
            try:
                file, wanted["line"] = _native.parse_watched_line(wanted["line"])
            except _native.InputError:
                raise TlaError(
                    f"{wanted['line']!r} is neither a line such as 'fa.py:708' nor among the "
                    f"watched names: {', '.join(self.names) or 'there are none'}"
                ) from None
            is_in_file = functools.cache(functools.partial(_native.is_watched_file, file))
            values = [value for value in values if is_in_file(value.file)]
        for key, choice in wanted.items():
            is_field = key == "name" or key in _FIELDS
            values = [
                value
                for value in values
                if _is_among(getattr(value, key) if is_field else value.loops.get(key), choice)
            ]
        return Watched(self._watch, values)

    def _some(self, name: str | None, wanted: Mapping[str, Any]) -> Watched:
        if chosen := self.select(name, **wanted):
            return chosen
        asked = [repr(name)] * (name is not None) + [f"{k}={v!r}" for k, v in wanted.items()]
        there = f"there are\n{self}" if self or self.notes else "this launch had no watched line"
        raise TlaError(f"no watched value has {', '.join(asked) or 'been recorded'}; {there}")

    @entry_point
    def one(self, name: str | None = None, /, **wanted: Any) -> npt.NDArray[Any]:
        """The array of the only value that `select` gives."""
        chosen = self._some(name, wanted)
        if len(chosen) > 1:
            first, *others = map(_coordinates, chosen)
            differ = [key for key in first if any(o.get(key) != first[key] for o in others)]
            raise TlaError(
                f"{len(chosen)} watched values match; they differ in {', '.join(differ)}"
            )
        return chosen[0].array

    @entry_point
    def stack(self, name: str | None = None, /, **wanted: Any) -> npt.NDArray[Any]:
        """The arrays of all that `select` gives, along a new first axis."""
        import numpy as np

        chosen = self._some(name, wanted)
        forms = dict.fromkeys(f"{v.name}: {v.dtype} {v.array.shape}" for v in chosen)
        if len(forms) > 1:
            raise TlaError(f"cannot stack watched values that differ: {', '.join(forms)}")
        return np.stack([value.array for value in chosen])

    def __str__(self) -> str:
        if self._watch is None:
            return "no line was watched"
        chosen = None if self._chosen is None else [value._index for value in self._chosen]
        return self._watch.summary(chosen).rstrip("\n")

    def __repr__(self) -> str:
        return f"Watched({len(self)} values of {', '.join(self.names) or 'nothing'})"

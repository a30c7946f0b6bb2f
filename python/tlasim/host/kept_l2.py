"""What stays in L2 from one launch with `l2="keep"` to the next."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

from .. import _native

_kept = _native.KeptL2()
_watched: set[tuple[int, int, int]] = set()
_freed: list[tuple[int, int]] = []


def _memory_owner(array: Any) -> object:
    """What lives as long as the array's memory does, which a view does not."""
    if hasattr(array, "untyped_storage"):
        return array.untyped_storage()
    while hasattr(getattr(array, "base", None), "__array_interface__"):
        array = array.base
    return array


def _note_freed(key: tuple[int, int, int]) -> None:
    _watched.discard(key)
    _freed.append(key[1:])


def watch(array: object, address: int, size: int) -> None:
    """Sees to it that a later array which happens to get this address is not found in L2."""
    owner = _memory_owner(array)
    key = (id(owner), address, size)
    if key not in _watched:
        with contextlib.suppress(TypeError):  # a bare capsule or address cannot be watched
            weakref.finalize(owner, _note_freed, key).atexit = False  # type: ignore[misc]
            _watched.add(key)


def current() -> _native.KeptL2:
    """For the launch that is about to run. One that does not keep L2 empties it."""
    with contextlib.suppress(IndexError):  # another thread took the last
        while _freed:
            _kept.forget(*_freed.pop())
    return _kept

"""Files that are written whole or not at all."""

from __future__ import annotations

import errno
from pathlib import Path

from . import _native


def write_whole(path: Path, data: bytes) -> None:
    """Replaces the file, or raises OSError and leaves it as it was. Makes its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        _native.write_file(path, data)
    except _native.InputError as error:
        cause = str(error).rpartition("cannot write: ")[2]
        raise OSError(errno.EIO, cause, str(path)) from None

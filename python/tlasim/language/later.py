"""Names of the vendor's that are not supported yet, and what a module says about a missing name."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import NoReturn

from ..errors import TlaNotSupportedError

# By module; a trailing * stands for any ending.
_LATER = {
    "tla": "ceil_div pack unpack scatter histograms addc subc mull sync_all data_sync_barrier "
    "prof_* experimental ReduceMode Float64 HiFloat8 Int4x2 CopyPadParams CachePolicy",
    "tla.arch": "sub_block_num VectorLayout dcci_* shuffle_sync*",
    "tla.params": "CopyPadParams CachePolicy ReduceMode",
    "tla.params.RoundMode": "CAST_NONE CAST_RINT CAST_ODD",
}


def refuse_later(what: str) -> NoReturn:
    """Refuses something that came after release 2.1."""
    raise TlaNotSupportedError(f"{what} is from a release after 2.1, and is not supported yet")


def missing_name(module: str, name: str, known: Iterable[str]) -> NoReturn:
    """Raises the AttributeError for a name that a module lacks."""
    for pattern in _LATER.get(module, "").split():
        if name == pattern or (pattern[-1] == "*" and name.startswith(pattern[:-1])):
            refuse_later(f"{module}.{name}")
    close = [] if name.startswith("_") else difflib.get_close_matches(name, known, n=1)
    hint = f"; did you mean `{close[0]}`?" if close else ""
    raise AttributeError(f"{module} has no `{name}`{hint}")

"""The host API, which the vendor also offers under this name."""

from contextlib import nullcontext
from typing import Any

import tlasim.tla

# The vendor's `make_shape` and its kin need this context on the host; ours work anywhere.
_eager_capture = nullcontext


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(tlasim.tla, name)

"""The parameter objects of copies, loads, stores, casts and `mmad`."""

from typing import Any

from tlasim.tla import params as _params
from tlasim.tla.params import *  # noqa: F403

__all__ = list(_params.__all__)


def __getattr__(name: str) -> Any:
    return getattr(_params, name)

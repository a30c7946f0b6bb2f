"""`tlasim.tla`, under the name that scripts for release 2.1 import."""

from typing import Any

import tlasim.tla
from tlasim.tla import *  # noqa: F403

from .. import core_api
from .. import types as types
from . import runtime as runtime

core = core_api
__version__ = tlasim.__version__
__all__ = list(tlasim.tla.__all__)


def __getattr__(name: str) -> Any:
    return getattr(tlasim.tla, name)

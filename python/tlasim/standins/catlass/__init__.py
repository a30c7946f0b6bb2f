"""Stands in for the vendor's package under tla-run.

The older generation's scripts write `import catlass as tla`, and later ones use `catlass.tla`.
"""

from typing import Any

import tlasim.tla
from tlasim.errors import entry_point
from tlasim.host.kernel import define_kernel
from tlasim.staging.trace import Generation

from . import core_api
from . import dsl as dsl
from . import params as params
from . import runtime as runtime
from . import tla as tla
from . import types as types

core = core_api
__version__ = tlasim.__version__
__all__ = list(tlasim.tla.__all__)


@entry_point
def kernel(fn: Any = None, /, *, auto_sync: str | None = None, **keywords: Any) -> Any:
    """Makes a function a kernel of the older generation, in which the builtin `range` unrolls."""
    return define_kernel(fn, Generation.AUGUST, auto_sync, keywords)


def __getattr__(name: str) -> Any:
    return getattr(tlasim.tla, name)


def __dir__() -> list[str]:
    return __all__

"""A reference compiler and simulator for TLA kernels. The language is in `tlasim.tla`."""

from . import errors
from ._native import __version__
from .settings import options
from .tuning import tune

__all__ = ["__version__", "errors", "options", "tune"]

"""Vector functions."""

from typing import TYPE_CHECKING

from ..language.control import func
from ..language.later import missing_name

__all__ = [
    "func",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        missing_name("tla.vec", name, __all__)

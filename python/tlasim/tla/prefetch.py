"""Asynchronous prefetch from global memory to L2."""

from typing import TYPE_CHECKING

from ..language.later import missing_name
from ..language.prefetch import async_prefetch, make_context, session, wait

__all__ = [
    "async_prefetch",
    "make_context",
    "session",
    "wait",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        missing_name("tla.prefetch", name, __all__)

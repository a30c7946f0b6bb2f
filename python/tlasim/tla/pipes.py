"""The pipes of a core. `ALL` is for `pipe_barrier`; this chip lacks MTE4, MTE5 and V2."""

from typing import TYPE_CHECKING

from ..language.enums import Pipe
from ..language.later import missing_name

SCALAR = Pipe.SCALAR
VECTOR = Pipe.VECTOR
CUBE = Pipe.CUBE
MTE1 = Pipe.MTE1
MTE2 = Pipe.MTE2
MTE3 = Pipe.MTE3
FIX = Pipe.FIX
ALL = Pipe.ALL
MTE4 = Pipe.MTE4
MTE5 = Pipe.MTE5
V2 = Pipe.V2

__all__ = [
    "ALL",
    "CUBE",
    "FIX",
    "MTE1",
    "MTE2",
    "MTE3",
    "MTE4",
    "MTE5",
    "SCALAR",
    "V2",
    "VECTOR",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        missing_name("tla.pipes", name, __all__)

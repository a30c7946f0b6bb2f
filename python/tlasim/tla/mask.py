"""The patterns of `create_mask`.

ALL and ALLF are every lane and none; VLn the first n; M3 and M4 every third and fourth; H and Q the
first half and quarter.
"""

from typing import TYPE_CHECKING

from ..language.enums import MaskPattern
from ..language.later import missing_name

ALL = MaskPattern.ALL
ALLF = MaskPattern.ALLF
VL1 = MaskPattern.VL1
VL2 = MaskPattern.VL2
VL3 = MaskPattern.VL3
VL4 = MaskPattern.VL4
VL8 = MaskPattern.VL8
VL16 = MaskPattern.VL16
VL32 = MaskPattern.VL32
VL64 = MaskPattern.VL64
VL128 = MaskPattern.VL128
M3 = MaskPattern.M3
M4 = MaskPattern.M4
H = MaskPattern.H
Q = MaskPattern.Q

__all__ = [
    "ALL",
    "ALLF",
    "M3",
    "M4",
    "VL1",
    "VL2",
    "VL3",
    "VL4",
    "VL8",
    "VL16",
    "VL32",
    "VL64",
    "VL128",
    "H",
    "Q",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        missing_name("tla.mask", name, __all__)

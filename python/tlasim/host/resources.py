"""What a binary takes of a chip: its kinds of core, and its part of UB."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .. import _native

_QUOTED = re.compile(r'"(?:\\.|[^"\\])*"')


def _directives(assembly: str, name: str) -> list[dict[str, str]]:
    """The unquoted fields of each such directive. A field that is zero may be absent."""
    lines = re.findall(rf"^\.{name} (.*)", assembly, re.MULTILINE)
    return [dict(re.findall(r"(\w+)=(\S*)", _QUOTED.sub("", line))) for line in lines]


class Resources:
    """Read from a kernel's assembly, with the flags that it was compiled with."""

    def __init__(self, kernel: _native.Kernel, flags: Sequence[str]) -> None:
        assembly = kernel.disassemble()
        self._flags = flags
        self._kinds = {function.get("kind") for function in _directives(assembly, "function")}
        self.static_ub_bytes = 0
        self.dynamic_ub_address: int | None = None
        for allocation in _directives(assembly, "allocation"):
            address, size = (int(allocation.get(field, "0")) for field in ("address", "bytes"))
            if allocation.get("sized_at_launch") == "1":
                self.dynamic_ub_address = address
            elif allocation.get("memory") == "ub":
                self.static_ub_bytes = max(self.static_ub_bytes, address + size)

    @property
    def mode(self) -> str:
        """The vendor's name for the kinds of core."""
        if "cube" not in self._kinds:
            return "aiv"
        return "mix" if "vector" in self._kinds else "aic"

    def most_dynamic_ub_bytes(self, chip: _native.Chip) -> int:
        """What lies between the start of the launch-sized region and the chip's reserves."""
        if self.dynamic_ub_address is None:
            return 0
        reserves = {
            "--cce-disable-asc-reserved-ubuf": chip.ub_runtime_reserve,
            "--cce-disable-vf-stack-reserved-ubuf": chip.ub_stack_reserve,
        }
        reserved = sum(size for flag, size in reserves.items() if flag not in self._flags)
        reserved = max(reserved, chip.ub_simt_reserve if "simt" in self._kinds else 0)
        return max(0, chip.capacity("ub") - reserved - self.dynamic_ub_address)

"""The older generation's allocator."""

from __future__ import annotations

from ..host.device import get_capacity_in_bytes
from ..language.enums import AddressSpace
from ..language.memory import allocate
from ..language.scalars import Int8
from ..language.tensor import Pointer
from ..settings import current_chip
from ..staging.trace import not_in_2_1

__all__ = ["LocalmemAllocator"]


class LocalmemAllocator:
    """Allocates on-chip memory by the byte. Newer kernels use `tla.allocate`."""

    def allocate(self, size_bytes: int, byte_alignment: int, mem_scope: AddressSpace) -> Pointer:
        """Reserves bytes, and gives a pointer to Int8."""
        not_in_2_1("tla.utils.LocalmemAllocator; use tla.allocate")
        return allocate(size_bytes, Int8, mem_scope, byte_alignment)

    @staticmethod
    def capacity_in_bytes(mem_scope: AddressSpace = AddressSpace.l1) -> int:
        """How many bytes of a memory can be allocated."""
        chip = current_chip()
        reserved = chip.ub_runtime_reserve + chip.ub_stack_reserve
        return get_capacity_in_bytes(mem_scope) - (reserved if mem_scope is AddressSpace.ub else 0)

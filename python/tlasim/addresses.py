"""Finds the npu tensor behind a raw address.

A board's allocator keeps freed memory mapped, and scripts rely on that: they pass
`x.npu().data_ptr()` and drop the tensor. Here a `tla.Tensor` over the address keeps it instead.
"""

import collections
import weakref
from typing import Any

_owners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
# A temporary must outlive the expression that asked for its address.
_latest: collections.deque[Any] = collections.deque(maxlen=1)


def lend(address: int, owner: Any) -> int:
    """Notes whose address this is, and gives it back."""
    _owners[address] = owner
    _latest.append(owner)
    return address


def owner_of(address: int) -> Any:
    """The tensor that lent the address, if it is still alive."""
    return _owners.get(address)

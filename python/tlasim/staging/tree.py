"""Takes apart and rebuilds the containers that arguments and carried values come in."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any


def children(value: Any) -> dict[str, Any] | None:
    """The members, each under what follows the container's name to reach it; None for a leaf."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {f".{name}": item for name, item in zip(value._fields, value, strict=True)}
    if isinstance(value, tuple | list):
        return {f"[{index}]": item for index, item in enumerate(value)}
    if isinstance(value, dict):
        return {f"[{key!r}]": item for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f".{field.name}": getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def rebuild(like: Any, items: Sequence[Any]) -> Any:
    """A container like this one, with other members."""
    if isinstance(like, tuple) and hasattr(like, "_make"):
        return like._make(items)
    if isinstance(like, tuple | list):
        return type(like)(items)
    if isinstance(like, dict):
        return dict(zip(like, items, strict=True))
    # No constructor runs: a __post_init__ was written for the host's values.
    result = copy.copy(like)
    for field, item in zip(dataclasses.fields(like), items, strict=True):
        object.__setattr__(result, field.name, item)
    return result


def is_constexpr(annotation: object) -> bool:
    """Whether an annotation is `Constexpr`, also when it is still a string."""
    text = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(text, str):
        return text.strip("'\"").partition("[")[0].rpartition(".")[2].strip() == "Constexpr"
    return getattr(getattr(annotation, "__origin__", annotation), "__name__", "") == "Constexpr"


def member_annotations(container: Any) -> dict[str, Any]:
    """The annotations of a dataclass or a named tuple, keyed as `children` has them."""
    if dataclasses.is_dataclass(container):
        return {f".{field.name}": field.type for field in dataclasses.fields(container)}
    return {f".{name}": a for name, a in getattr(type(container), "__annotations__", {}).items()}


def constexpr_members(container: Any) -> set[str]:
    """The keys of the members that are fixed at compile time."""
    return {key for key, a in member_annotations(container).items() if is_constexpr(a)}

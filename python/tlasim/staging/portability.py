"""What rewritten code calls to warn of Python forms that release 2.1 does not stage."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Any

from ..language.tensor import Tensor
from .trace import not_in_2_1 as not_in_2_1
from .tree import children

# The builtin functions that release 2.1 lets a kernel call.
_BUILTINS_IN_2_1 = ("abs", "all", "any", "isinstance", "len", "max", "min", "sorted", "sum")


def _is_users_class(kind: type) -> bool:
    return kind.__module__.partition(".")[0] not in ("builtins", "tlasim")


def _holds_tensor(value: object) -> bool:
    return isinstance(value, Tensor) or any(map(_holds_tensor, (children(value) or {}).values()))


def _is_opaque(function: Any) -> bool:
    """Whether it is a callable without Python source, other than a class, a method or ours."""
    if isinstance(function, type) or inspect.isfunction(inspect.unwrap(function)):
        return False
    owner = getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or ""
    if module.startswith("tlasim.") or not (owner is None or inspect.ismodule(owner)):
        return False
    return module != "builtins" or function.__name__ not in _BUILTINS_IN_2_1


def outer_callee(function: Any) -> Any:
    """Sees what is called by a name from outside the function."""
    if callable(function) and not inspect.isfunction(function) and _is_opaque(function):
        name = getattr(function, "__name__", type(function).__name__)
        not_in_2_1(f"a call of `{name}` here; call it outside the kernel, or in a plain function")
    return function


def callee(function: Any) -> Any:
    """As `outer_callee`, inside a branch, a loop or a `with`."""
    is_class = isinstance(function, type)
    if is_class and _is_users_class(function) and not dataclasses.is_dataclass(function):
        not_in_2_1(
            f"making a `{function.__name__}` inside `if`, a loop or `with`; make it before, "
            "or make the class a dataclass"
        )
    return outer_callee(function)


def inside(form: str, *constructs: Any) -> None:
    """Sees syntax that these constructs hold, whether or not it ran."""
    if any(construct.staged for construct in constructs):
        not_in_2_1(f"{form} inside a region, or a run-time branch or loop")


def method(function: Any, owner: object, *constructs: Any) -> Any:
    """Sees a call through `owner`, a variable that was bound before these constructs."""
    if (
        inspect.ismethod(function)
        and any(construct.staged for construct in constructs)
        and _is_users_class(type(owner))
        and not _holds_tensor(owner)
    ):
        not_in_2_1(
            f"calling a method of a `{type(owner).__name__}` under run-time control; "
            "pass the object to a function"
        )
    return function


def reused(construct: Any, names: Sequence[str]) -> None:
    """Sees the names that a construct assigns, and later ones in its block assign and read."""
    for name in names:
        if construct.staged and name not in construct._before:
            not_in_2_1(
                f"a second use of the name `{name}`, which ends with this {construct.what}; "
                "give each its own name"
            )

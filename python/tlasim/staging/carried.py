"""Values that pass through a run-time branch or loop, and names that must not."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..language.handle import Handle, Unbound, describe, wrap
from ..language.layouts import Coord, Layout, Shape, Stride
from ..language.scalars import as_numeric, python_number
from . import tree
from .trace import refuse

if TYPE_CHECKING:
    from .._native.compiler import Value


def _promoted(value: Any) -> Any:
    """A Python number as the scalar that carries it."""
    number = python_number(value)
    return value if number is None else as_numeric(number)


def holds_python_number(value: Any) -> bool:
    """Whether a value is a Python number, or a container of nothing but compile-time values."""
    if isinstance(value, Shape | Stride | Coord | Layout):
        return False
    leaves = list(_leaves(value))
    return not any(isinstance(leaf, Handle) for leaf in leaves) and any(
        python_number(leaf) is not None for leaf in leaves
    )


def _members(value: Any) -> dict[str, Any] | None:
    # Parameter objects hold numbers that must stay known at compile time.
    return None if getattr(type(value), "_compile_time", False) else tree.children(value)


def _leaves(value: Any) -> Iterator[Any]:
    members = _members(value)
    if members is None:
        yield value
    else:
        for member in members.values():
            yield from _leaves(member)


def _same_constant(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and (a == b) is True)


class Merger:
    """Pairs the run-time leaves of two versions of some values, which must have one structure."""

    def __init__(self, first_place: str, second_place: str, keep_unchanged: bool) -> None:
        self.firsts: list[Value] = []
        self.seconds: list[Value] = []
        self._places = first_place, second_place
        self._keep_unchanged = keep_unchanged
        self._results: Iterator[Value] = iter(())

    def add(self, name: str, a: Any, b: Any) -> Callable[[], Any]:
        """Gives a function that builds the merged value; call these in order, after `resolve`."""
        members, others = _members(a), _members(b)
        if members is None or others is None:
            return self._add_leaf(name, _promoted(a), _promoted(b))
        if type(a) is not type(b) or list(members) != list(others):
            self._refuse(name, a, b)
        fixed = tree.constexpr_members(a)
        parts = [
            self._add_constant(name + key, member, others[key])
            if key in fixed
            else self.add(name + key, member, others[key])
            for key, member in members.items()
        ]
        return lambda: tree.rebuild(a, [part() for part in parts])

    def resolve(self, results: Sequence[Value]) -> None:
        """Takes the values that stand for the pairs."""
        self._results = iter(results)

    def _add_leaf(self, name: str, a: Any, b: Any) -> Callable[[], Any]:
        if not isinstance(a, Handle) or not isinstance(b, Handle):
            return self._add_constant(name, a, b)
        if a is b and self._keep_unchanged:
            return lambda: a
        if not a._merges_with(b):
            self._refuse(name, a, b)
        self.firsts.append(a._value)
        self.seconds.append(b._value)
        return lambda: wrap(next(self._results))

    def _add_constant(self, name: str, a: Any, b: Any) -> Callable[[], Any]:
        if not _same_constant(a, b):
            self._refuse(name, a, b)
        return lambda: a

    def _refuse(self, name: str, a: Any, b: Any) -> None:
        for value in (a, b):
            if isinstance(value, Unbound):
                value._refuse()
        subject = f"`{name}`" if name[:1].isidentifier() else "the value" + name
        first, second = self._places
        if describe(a) == describe(b):
            refuse(f"{subject} is {describe(a)}, which cannot change under run-time control")
        refuse(
            f"{subject} is {describe(a)} {first} and {describe(b)} {second}; "
            "under run-time control a value keeps its type"
        )

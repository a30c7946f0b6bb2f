"""What rewritten statements call: `if`, `for`, `while` and `with`, and the rules under them.

The methods that rebind names read the caller's frame, and give the names' new values in order.
"""

from __future__ import annotations

import builtins
import functools
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NoReturn

from ..language import control as language
from ..language.handle import Handle, Unbound, wrap
from ..language.scalars import Numeric
from ..language.tensor import Tensor
from .carried import Merger, holds_python_number
from .endless import UnrolledLoop, unrolled
from .logic import condition_of
from .trace import Generation, active_trace, current_trace, not_in_2_1, refuse

Names = Sequence[str]


class _PythonIf:
    staged = False

    def __init__(self, holds: bool) -> None:
        self.takes_then, self.takes_else = holds, not holds


class _PythonLoop:
    staged = False

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = items


_TAKEN, _SKIPPED = _PythonIf(True), _PythonIf(False)


def _is_bound(name: str, scope: Mapping[str, Any]) -> bool:
    """Whether a name has a value worth keeping, which the throwaway `_` has not."""
    return name != "_" and name in scope and not isinstance(scope[name], Unbound)


class _Construct:
    """A piece of the kernel's own control flow, with the names that it assigns."""

    staged = True
    what: ClassVar[str]

    def __init__(self, names: Names, scope: Mapping[str, Any], line: int) -> None:
        self._trace = current_trace()
        self._names = names
        self._line = line
        self._before = {name: scope[name] for name in names if _is_bound(name, scope)}

    def _warn_of_promotion(self, top_level: Names) -> None:
        for name in top_level:
            if name in self._before and holds_python_number(self._before[name]):
                not_in_2_1(
                    f"a change to `{name}` inside a {self.what}, since the function's top level "
                    f"binds it to a Python value; write `{name} = tla.as_numeric(...)` there"
                )

    def _unbound(self, name: str) -> Unbound:
        return Unbound(
            f"`{name}` is bound only inside the {self.what} at line {self._line}; "
            "to use it elsewhere, bind it before that line"
        )

    def _in_order(self, values: Mapping[str, Any]) -> list[Any]:
        return [values[name] if name in values else self._unbound(name) for name in self._names]

    def _now(self, scope: Mapping[str, Any]) -> dict[str, Any]:
        for name in self._before:
            if name not in scope:
                refuse(f"`{name}` cannot be deleted inside a {self.what}")
        return {name: scope[name] for name in self._before}


class _Branch(_Construct):
    what = "run-time `if`"
    takes_then = takes_else = True

    def begin(self, condition: Handle) -> _Branch:
        self._trace.here().begin_if(condition._value)
        self._trace.control_depth += 1
        return self

    def begin_else(self) -> list[Any]:
        self._then = self._now(sys._getframe(1).f_locals)
        self._trace.here().begin_else()
        return self._in_order(self._before)

    def finish(self) -> list[Any]:
        otherwise = self._now(sys._getframe(1).f_locals)
        merger = Merger("if the condition holds", "if not", keep_unchanged=True)
        builders = {name: merger.add(name, self._then[name], otherwise[name]) for name in otherwise}
        merger.resolve(self._trace.here().end_if(merger.firsts, merger.seconds))
        self._trace.control_depth -= 1
        return self._in_order({name: build() for name, build in builders.items()})


class _Loop(_Construct):
    what = "run-time loop"

    def _merge(self, last: Mapping[str, Any]) -> Merger:
        merger = Merger("before the loop", "at the end of its body", keep_unchanged=False)
        self._builders = {n: merger.add(n, first, last[n]) for n, first in self._before.items()}
        return merger

    def _built(self) -> list[Any]:
        return self._in_order({name: build() for name, build in self._builders.items()})

    def begin_body(self) -> list[Any]:
        self._trace.control_depth += 1
        return self._built()

    def _finish(self, scope: Mapping[str, Any]) -> list[Any]:
        merger = self._merge(self._now(scope))
        merger.resolve(self._trace.here().end_loop(merger.seconds))
        self._trace.control_depth -= 1
        return self._built()


class _ForLoop(_Loop):
    def begin(self, bounds: language.Range, indices: Names, scope: Mapping[str, Any]) -> _ForLoop:
        merger = self._merge(self._before)
        self._bounds = bounds
        operands = bounds._enter()
        index, *carried = self._trace.here().begin_for(*operands, merger.firsts)
        merger.resolve(carried)
        self.items = [bounds._target(wrap(index))]
        why = f"is the index of the run-time loop at line {self._line}, and ends with it"
        self._shadowed = [
            scope[name] if _is_bound(name, scope) else Unbound(f"`{name}` {why}")
            for name in indices
        ]
        return self

    def finish(self) -> list[Any]:
        values = self._finish(sys._getframe(1).f_locals)
        self._bounds._leave()
        return values + self._shadowed


class WhileLoop(_Loop):
    """A `while` whose condition is no `const_expr`."""

    def __init__(self, names: Names, top_level: Names) -> None:
        caller = sys._getframe(1)
        super().__init__(names, caller.f_locals, caller.f_lineno)
        self._warn_of_promotion(top_level)
        if any(block._name == "vec_func" for block in self._trace.blocks):
            not_in_2_1("a run-time `while` inside tla.vec.func(); use tla.range")
        merger = self._merge(self._before)
        merger.resolve(self._trace.here().begin_loop(merger.firsts))

    def rounds(self, test: object) -> list[WhileLoop]:
        """The one round in which the body is staged."""
        condition = condition_of(test)
        if condition is True:
            refuse(
                "this run-time `while` never ends, since its condition is a Python value that is "
                "true; to loop while compiling, write `while tla.const_expr(...)`"
            )
        builder = self._trace.here()
        builder.loop_while(builder.constant("i1", 0) if condition is False else condition._value)
        return [self]

    def finish(self) -> list[Any]:
        """Closes the loop."""
        return self._finish(sys._getframe(1).f_locals)


class WithScope(_Construct):
    """A `with`. Names first bound in a `cube`, `vector` or `vec.func` end with it."""

    what = "`with` block"
    staged = False

    def __init__(self, names: Names, top_level: Names) -> None:
        caller = sys._getframe(1)
        super().__init__(names, caller.f_locals, caller.f_lineno)
        self._top_level = top_level

    def enter(self, manager: Any) -> Any:
        """Sees each context manager of the statement."""
        if isinstance(manager, language.Region) and manager._scopes_names:
            self.staged = True
            self._warn_of_promotion(self._top_level)
        return manager

    def finish(self) -> list[Any]:
        """Keeps the new values of the names that were bound before."""
        return self._in_order(self._now(sys._getframe(1).f_locals))


def begin_if(test: object, names: Names, top_level: Names) -> _PythonIf | _Branch:
    """Begins an `if`, which is Python's own unless the test is a run-time value."""
    condition = condition_of(test)
    if isinstance(condition, bool):
        return _TAKEN if condition else _SKIPPED
    caller = sys._getframe(1)
    branch = _Branch(names, caller.f_locals, caller.f_lineno)
    branch._warn_of_promotion(top_level)
    return branch.begin(condition)


def begin_for(items: Any, indices: Names, names: Names, top_level: Names) -> _PythonLoop | _ForLoop:
    """Begins a `for`, which unrolls unless it runs over a `tla.range`."""
    if not isinstance(items, language.Range):
        return _PythonLoop(unrolled(items))
    caller = sys._getframe(1)
    loop = _ForLoop(names, caller.f_locals, caller.f_lineno)
    loop._warn_of_promotion(top_level)
    return loop.begin(items, indices, caller.f_locals)


def begin_unrolled_while() -> Callable[[], None]:
    """Gives what each round of a `while const_expr(...)` calls."""
    return functools.partial(language.count_unrolled_round, UnrolledLoop("while"))


def _unrolled_if_known(*bounds: Any) -> Any:
    if any(isinstance(bound, Numeric) and bound._known is None for bound in bounds):
        return language.range(*bounds)
    return range(*bounds)


def loop_range(function: Any) -> Any:
    """What `range` means at the head of a `for`, which the generations disagree on."""
    if function is not builtins.range:
        return function
    return _unrolled_if_known if current_trace().generation is Generation.AUGUST else language.range


def guard(what: str, *constructs: Any) -> None:
    """Refuses a statement that cannot depend on a run-time value."""
    for construct in constructs:
        if construct.staged:
            refuse(f"{what} is not allowed in the {construct.what} at line {construct._line}")


def store_target(target: Any, *constructs: Any) -> Any:
    """Refuses a change to a Python object, which would happen once whatever the kernel does."""
    if not isinstance(target, Tensor | Unbound):
        guard(f"a store into a Python {type(target).__name__}", *constructs)
    return target


def check_in_place(target: Any, *constructs: Any) -> None:
    """Refuses `+=` and its kin where they would change a container that both paths share."""
    if isinstance(target, list | dict | set):
        sharing = [
            c for c in constructs if c.staged and any(target is v for v in c._before.values())
        ]
        store_target(target, *sharing)


def check_nonlocal() -> None:
    """Refuses a change that the enclosing function's branch or loop would not carry."""
    trace = active_trace()
    if trace is not None and trace.control_depth:
        refuse("`nonlocal` is not allowed under run-time control; return the new value instead")


def refuse_global() -> NoReturn:
    """A kernel reads globals, but its compilation must not change them."""
    refuse("`global` is not allowed in a kernel")

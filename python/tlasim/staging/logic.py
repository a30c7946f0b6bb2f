"""What rewritten expressions call: short circuits, and builtins over run-time values."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..language.handle import Handle, describe
from ..language.scalars import Bool, Numeric, scalar_binary
from .carried import Merger
from .trace import current_trace, not_in_2_1, refuse

Lazy = Callable[[], Any]

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": lambda item, items: item in items,
    "NotIn": lambda item, items: item not in items,
}


def _is_run_time(value: object) -> bool:
    return isinstance(value, Numeric) and value._known is None


def condition_of(test: object) -> bool | Bool:
    """A Python bool if the test is known while compiling."""
    if not _is_run_time(test):
        return bool(test)
    if not isinstance(test, Bool):
        refuse(
            f"a run-time condition must be a Bool, not {describe(test)}; compare it, as `x != 0`"
        )
    return test


def choose(test: object, then: Lazy, otherwise: Lazy) -> Any:
    """`then() if test else otherwise()`, of which only the chosen side runs."""
    condition = condition_of(test)
    if isinstance(condition, bool):
        return then() if condition else otherwise()
    trace = current_trace()
    trace.here().begin_if(condition._value)
    trace.control_depth += 1
    first = then()
    trace.here().begin_else()
    merger = Merger("if the condition holds", "if not", keep_unchanged=True)
    build = merger.add("", first, otherwise())
    merger.resolve(trace.here().end_if(merger.firsts, merger.seconds))
    trace.control_depth -= 1
    return build()


def logical_and(first: Any, *rest: Lazy) -> Any:
    """`first and ...`"""
    if not rest:
        return first
    if not _is_run_time(first):
        return first and logical_and(rest[0](), *rest[1:])
    return choose(first, lambda: condition_of(logical_and(rest[0](), *rest[1:])), lambda: False)


def logical_or(first: Any, *rest: Lazy) -> Any:
    """`first or ...`"""
    if not rest:
        return first
    if not _is_run_time(first):
        return first or logical_or(rest[0](), *rest[1:])
    return choose(first, lambda: True, lambda: condition_of(logical_or(rest[0](), *rest[1:])))


def logical_not(value: object) -> bool | Bool:
    """`not value`"""
    truth = _truth(value)
    return not truth if isinstance(truth, bool) else truth ^ True


def compare_chain(tests: Sequence[str], left: Any, *rights: Lazy) -> Any:
    """`left < a <= b ...`, which evaluates each operand at most once."""
    right = rights[0]()
    result = _COMPARISONS[tests[0]](left, right)
    if len(tests) == 1:
        return result
    return logical_and(result, lambda: compare_chain(tests[1:], right, *rights[1:]))


def _truth(value: Any = False) -> Any:
    if not _is_run_time(value):
        return bool(value)
    return value if isinstance(value, Bool) else value != type(value)(0)


def _extreme(function: Callable[..., Any]) -> Callable[..., Any]:
    def staged(*arguments: Any, **keywords: Any) -> Any:
        values = list(arguments[0]) if len(arguments) == 1 else arguments
        if keywords or not any(isinstance(value, Handle) for value in values):
            return function(values, **keywords)
        name = function.__name__
        if any(isinstance(v, Handle) and not isinstance(v, Numeric) for v in values):
            refuse(f"the builtin `{name}` takes scalars; for registers use tla.{name}")
        result = values[0]
        for value in values[1:]:
            result = scalar_binary(name, result, value)
        return result

    return staged


def _quantifier(decisive: bool, combine: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def staged(values: Iterable[Any]) -> Any:
        result: Any = not decisive
        for truth in map(_truth, values):
            if truth is decisive:
                return decisive
            if not isinstance(truth, bool):
                result = truth if isinstance(result, bool) else combine(result, truth)
        return result

    return staged


def _print(*values: object, **keywords: Any) -> None:
    not_in_2_1("the builtin `print`, which runs while compiling; tla.print runs in the kernel")
    print(*values, **keywords)


_BUILTINS: dict[int, Callable[..., Any]] = {
    id(min): _extreme(min),
    id(max): _extreme(max),
    id(any): _quantifier(True, operator.or_),
    id(all): _quantifier(False, operator.and_),
    id(bool): _truth,
    id(print): _print,
}


def builtin(function: Any) -> Any:
    """The version of a builtin that takes run-time values; a user's own function stays."""
    return _BUILTINS.get(id(function), function)

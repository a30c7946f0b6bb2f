"""The base of all run-time values, and the checks of an argument's kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

from ..staging.trace import refuse

if TYPE_CHECKING:
    from .._native.compiler import Value

_T = TypeVar("_T")
_H = TypeVar("_H", bound="Handle")
_makers: dict[str, Callable[[Value], Any]] = {}


class Handle:
    """Stands for a value that exists when the kernel runs."""

    _value: Value
    _noun: ClassVar[str] = "a run-time value"
    # Keeps NumPy from treating a value as an array of objects in `np.int32(2) * value`.
    __array_ufunc__ = None

    def __init_subclass__(cls, kind: str = "", noun: str = "") -> None:
        if kind:
            _makers[kind] = cls._of
            cls._noun = noun

    @classmethod
    def _of(cls: type[_H], value: Value) -> _H:
        handle = object.__new__(cls)
        handle._value = value
        return handle

    def _describe(self) -> str:
        return self._noun

    def _merges_with(self, other: Handle) -> bool:
        """Whether one variable may hold both. The dialect has the last word."""
        return self._describe() == other._describe()

    def __repr__(self) -> str:
        return f"<{self._describe()}>"


class Unbound:
    """Takes the place of a name that has no value here, and says why when it is used."""

    def __init__(self, reason: str) -> None:
        self.__dict__["_reason"] = reason

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        refuse(self.__dict__["_reason"])

    __getattr__ = __setattr__ = _refuse


_ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
_OTHER_USES = "bool int float index neg pos abs invert eq ne lt le gt ge hash str format call len"
for _use in f"{_ARITHMETIC} {_OTHER_USES} iter contains getitem setitem enter exit".split():
    setattr(Unbound, f"__{_use}__", Unbound._refuse)
for _use in _ARITHMETIC.split():
    setattr(Unbound, f"__r{_use}__", Unbound._refuse)


def wrap(value: Value) -> Any:
    """The Python object for a value of the dialect."""
    return _makers[value.type.kind](value)


def describe(value: object) -> str:
    """Names what the user passed, for a message. An unbound name gives its own."""
    if isinstance(value, Unbound):
        value._refuse()
    if isinstance(value, Handle):
        return value._describe()
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)
    if isinstance(value, type):
        return f"the type {value.__name__}"
    if isinstance(value, tuple | list) and type(value) in (tuple, list):
        return f"a {type(value).__name__} of {len(value)}"
    return f"a {type(value).__name__}"


def refuse_argument(call: str, name: str, wanted: str, value: object) -> NoReturn:
    """The one wording for an argument of the wrong kind."""
    refuse(f"{call}: `{name}` must be {wanted}, not {describe(value)}")


def expect(call: str, name: str, value: object, kind: type[_T], wanted: str = "") -> _T:
    """The argument, if it is of this kind."""
    if not isinstance(value, kind):
        noun = wanted or getattr(kind, "_noun", f"a {kind.__name__}")
        refuse_argument(call, name, noun, value)
    return value


def operand(call: str, name: str, value: object, kind: type[Handle]) -> Value:
    """The dialect's value of an argument of this kind."""
    return expect(call, name, value, kind)._value

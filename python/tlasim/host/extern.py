"""`tla.extern`: a C function that a kernel calls."""

from __future__ import annotations

import functools
import inspect
import re
import typing
import zlib
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from .._native.compiler import Value
from ..errors import TlaCoreAPIError, entry_point
from ..language.handle import refuse_argument
from ..language.operands import scalar_as
from ..language.scalars import TYPES, Numeric
from ..language.tensor import Pointer, TypedPointer
from ..staging.trace import current_trace, emit, refuse
from .native import Declaration, NativeCode

_Parameter = TypedPointer | type[Numeric]
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class ExternFunction:
    """What `tla.extern` gives. A kernel calls it inside `cube()` or `vector()`."""

    def __init__(self, code: NativeCode, parameters: dict[str, _Parameter]) -> None:
        self._code, self._parameters = code, parameters
        self.symbol, self.source = code.symbol, code.text

    def _operand(self, name: str, value: object) -> Value:
        wanted = self._parameters[name]
        if isinstance(wanted, TypedPointer):
            if not isinstance(value, Pointer) or (value.dtype, value.memspace) != wanted:
                what = f"a pointer to {wanted.dtype.__name__} in {wanted.space}, such as tensor.ptr"
                refuse_argument(self.symbol, name, what, value)
            return value._value
        if isinstance(value, Numeric) and type(value) is not wanted:
            refuse_argument(self.symbol, name, f"a scalar of {wanted.__name__}", value)
        return scalar_as(self.symbol, name, value, wanted.dtype)

    def __call__(self, *args: object) -> None:
        trace = current_trace(self.symbol)
        if len(args) != len(self._parameters):
            refuse(f"{self.symbol}: expects {len(self._parameters)} arguments, got {len(args)}")
        if trace.natives.setdefault(self.symbol, self._code) != self._code:
            refuse(f"{self.symbol}: the kernel already calls another function of this name")
        emit("call_extern", list(map(self._operand, self._parameters, args)), symbol=self.symbol)


def _parameters(declared: Declaration, fn: Callable[..., Any]) -> dict[str, _Parameter]:
    try:
        hints = inspect.get_annotations(fn, eval_str=True)
    except NameError as error:
        declared.refuse(f"cannot read the annotations: {error}")
    if hints.get("return") not in (None, type(None)):
        declared.refuse("the function returns nothing; it writes its results through pointers")
    parameters = {}
    for name, parameter in inspect.signature(fn).parameters.items():
        if parameter.kind not in _POSITIONAL or parameter.default is not parameter.empty:
            declared.refuse(f"`{name}` must be positional, without a default")
        hint = hints.get(name)
        if not isinstance(hint, TypedPointer) and hint not in TYPES.values():
            declared.refuse(f"annotate `{name}` with tla.Pointer[dtype, space] or a scalar type")
        parameters[name] = typing.cast("_Parameter", hint)
    return parameters


def _declare(fn: Any, source: str, name: object, include_dirs: object) -> ExternFunction:
    declared = Declaration("tla.extern", fn)
    symbol = fn.__name__ if name is None else name
    if not isinstance(symbol, str) or not re.fullmatch(r"[A-Za-z_]\w*", symbol, re.ASCII):
        declared.refuse(f"the name must be a C identifier, not {symbol!r}")
    parameters = _parameters(declared, fn)
    kinds = (p.space.name if isinstance(p, TypedPointer) else p.dtype for p in parameters.values())
    # Functions that share a source share its name, so that it is included once.
    digest = zlib.crc32(source.encode(errors="replace"))
    code = NativeCode(
        str(declared.folder / f"<tla.extern {digest:08x}>"),
        source,
        symbol,
        include_dirs=declared.include_dirs(include_dirs),
        parameters=tuple(kinds),
    )
    return ExternFunction(code, parameters)


@entry_point
def extern(
    *,
    source: str,
    name: str | None = None,
    include_dirs: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
) -> Callable[[Callable[..., None]], ExternFunction]:
    """Declares a function that the Ascend C text `source` defines, under `name` or its own.

    Each parameter is annotated with a scalar type or `tla.Pointer[dtype, space]`. The body never
    runs. `include_dirs` are relative to the declaring file.
    """
    if not isinstance(source, str) or not source.strip():
        raise TlaCoreAPIError(f"tla.extern: `source` must be the text of C++, not {source!r}")
    return entry_point(
        functools.partial(_declare, source=source, name=name, include_dirs=include_dirs)
    )

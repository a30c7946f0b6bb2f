"""Makes the staged twin of a kernel or of a @tla.jit helper."""

from __future__ import annotations
import __future__

import ast
import inspect
import re
import weakref
from collections.abc import Callable
from types import CellType, CodeType, FunctionType
from typing import Any

from ..errors import TlaCoreAPIError
from . import control, logic, portability, source
from .rewrite import CONTROL, LOGIC, PORTABILITY, rewrite

_NOT_PLAIN = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_GENERATOR
_RUNTIME_CELLS = {
    CONTROL: CellType(control),
    LOGIC: CellType(logic),
    PORTABILITY: CellType(portability),
}

# By the identity of the code, since code objects from different files can be equal.
_rewritten: dict[int, CodeType | None] = {}


def _inner_code(code: CodeType) -> CodeType:
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))


def _class_name(qualified: str) -> str:
    """The innermost class around a function, by which Python mangles its private names."""
    classes = re.findall(r"(?:^|(?<=\.))(\w+)\.(?!<locals>)", qualified)
    return classes[-1] if classes else "_"  # which mangles nothing


def _compile(tree: ast.FunctionDef, original: CodeType, owner: str) -> CodeType:
    """Compiles the function inside a method, whose parameters stand for its closure."""
    signature = tree.args
    parameters = [*signature.posonlyargs, *signature.args, *signature.kwonlyargs]
    parameters += filter(None, [signature.vararg, signature.kwarg])
    for parameter in parameters:
        parameter.annotation = None
    signature.defaults, signature.kw_defaults = [], [None] * len(signature.kwonlyargs)
    tree.name, tree.returns = "_tla_function", None
    rewrite(tree, [parameter.arg for parameter in parameters])

    closure = ", ".join([*original.co_freevars, *_RUNTIME_CELLS])
    module: Any = source.parse(f"class {owner}:\n def outer({closure}): pass")
    module.body[0].body[0].body = [tree]
    flags = original.co_flags & __future__.annotations.compiler_flag
    code = compile(module, original.co_filename, "exec", flags, dont_inherit=True)
    return _inner_code(_inner_code(_inner_code(code))).replace(co_name=original.co_name)


def _rewritten_code(function: FunctionType, lines: list[str]) -> CodeType | None:
    code, owner = function.__code__, _class_name(function.__qualname__)
    if id(code) not in _rewritten:
        tree = source.parse_function(code, lines)
        _rewritten[id(code)] = None if tree is None else _compile(tree, code, owner)
        weakref.finalize(code, _rewritten.pop, id(code), None)
    return _rewritten[id(code)]


def _holds(cell: CellType, value: object) -> bool:
    try:
        return cell.cell_contents is value
    except ValueError:
        return False


class StagedFunction:
    """Calls a function with its control flow rewritten, over its live globals and closure.

    A function without source runs as it is, which works until it branches at run time.
    """

    def __init__(self, function: Callable[..., Any], decorator: str) -> None:
        if not isinstance(function, FunctionType):
            raise TlaCoreAPIError(f"{decorator} expects a function, not {type(function).__name__}")
        if function.__code__.co_flags & _NOT_PLAIN:
            raise TlaCoreAPIError(
                f"{decorator}: `{function.__name__}` cannot be an `async def` or a generator"
            )
        self._function = function
        self._lines = source.lines_of(function)
        inner = getattr(function, "__wrapped__", None)
        self._inner = StagedFunction(inner, decorator) if isinstance(inner, FunctionType) else None
        self._twin: FunctionType | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_twin": None}

    @property
    def line(self) -> int:
        """The line of the `def`, below its decorators."""
        if self._inner is not None:
            return self._inner.line
        first = self._function.__code__.co_firstlineno
        following = enumerate(self._lines[first - 1 :], first)
        return next((n for n, text in following if text.lstrip().startswith("def ")), first)

    def twin(self) -> FunctionType:
        """The rewritten function."""
        if self._twin is None:
            self._twin = self._make_twin()
        return self._twin

    def _make_twin(self) -> FunctionType:
        function = self._function
        code = _rewritten_code(function, self._lines) or function.__code__
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if self._inner is not None:
            # Another decorator stands in between: its wrapper must call the inner twin.
            for name, cell in cells.items():
                if _holds(cell, self._inner._function):
                    cells[name] = CellType(self._inner.twin())
        cells.update(_RUNTIME_CELLS)
        closure = tuple(cells[name] for name in code.co_freevars)
        twin = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
        twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
        return twin

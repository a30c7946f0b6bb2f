"""The C++ of hand-written kernels and functions, as their decorators declare it."""

from __future__ import annotations

import ast
import contextlib
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any, NoReturn

from .. import _native, settings
from ..errors import TlaCoreAPIError
from ..staging import source
from ..staging.diagnostics import located

EXTERNAL_KEYWORDS = (
    "external_source",
    "core_type",
    "aic_source",
    "aiv_source",
    "include_dirs",
    "dual_aiv_dispatch",
)
_CORES = {"aic": "cube", "aiv": "vector"}


@dataclass(frozen=True)
class NativeCode:
    """A function, or without a symbol the program of a core. Without a text, `path` holds it."""

    path: str
    text: str | None = None
    symbol: str = ""
    core: str = "vector"
    include_dirs: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    first_sub_block_only: bool = False


class Declaration:
    """A decorated function that stands for C++, and the folder that its paths start from."""

    def __init__(self, decorator: str, fn: Callable[..., Any]) -> None:
        function = inspect.unwrap(fn)
        if not isinstance(function, FunctionType):
            raise TlaCoreAPIError(f"{decorator} expects a function, not {type(fn).__name__}")
        self._decorator, self._function = decorator, function
        self.file, self.line = function.__code__.co_filename, function.__code__.co_firstlineno
        self.folder = Path(self.file).resolve().parent if os.path.isfile(self.file) else Path.cwd()

    def refuse(self, message: str, line: int | None = None) -> NoReturn:
        """Raises with the declaration's file and line."""
        place = [(self.file, line or self.line, self._function.__name__)]
        raise TlaCoreAPIError(located(f"{self._decorator}: {message}", place))

    def path(self, keyword: str, value: object) -> Path:
        """The absolute form of a path that a keyword gave."""
        if not isinstance(value, str | os.PathLike) or "\0" in os.fsdecode(value):
            self.refuse(f"`{keyword}` must be a path, not {value!r}")
        return (self.folder / Path(os.fsdecode(value)).expanduser()).resolve()

    def include_dirs(self, given: object) -> tuple[str, ...]:
        """One folder or several, which must exist."""
        several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        values: Any = () if given is None else given if several else [given]
        folders = []
        for folder in (self.path("include_dirs", value) for value in values):
            if not folder.is_dir():
                self.refuse(f"`include_dirs` names {folder}, which is no folder")
            folders.append(str(folder))
            if (folder / "include/pto/pto-inst.hpp").is_file():  # a checkout of pto-isa
                folders.append(str(folder / "include"))
        return tuple(folders)

    def require_empty_body(self) -> None:
        """A docstring may come before the `...`."""
        code = self._function.__code__
        tree = source.parse_function(code, source.lines_of(self._function))
        if tree is None:
            if code.co_names or code.co_nlocals > len(inspect.signature(self._function).parameters):
                self.refuse("the body of a hand-written kernel must be `...`")
            return
        for statement in tree.body[0 if ast.get_docstring(tree) is None else 1 :]:
            value = statement.value if isinstance(statement, ast.Expr) else None
            if not (isinstance(value, ast.Constant) and value.value is ...):
                self.refuse("the body of a hand-written kernel must be `...`", statement.lineno)


def _sources(declared: Declaration, keywords: Mapping[str, Any]) -> dict[str, str]:
    """The keyword that names each core's source."""
    kind = keywords.get("core_type")
    if kind not in ("aic", "aiv", "mixed"):
        declared.refuse(f'`core_type` must be "aic", "aiv" or "mixed", not {kind!r}')
    mixed = {core: f"{core}_source" for core in _CORES}
    wanted = mixed if kind == "mixed" else {kind: "external_source"}
    for keyword in ("external_source", *mixed.values()):
        if (keywords.get(keyword) is None) == (keyword in wanted.values()):
            names = " and ".join(f"`{name}`" for name in wanted.values())
            declared.refuse(f'with core_type="{kind}", give {names} and no other source')
    return wanted


def external_programs(declared: Declaration, keywords: Mapping[str, Any]) -> list[NativeCode]:
    """What the keywords of `tla.kernel` say that each kind of core runs."""
    sources = _sources(declared, keywords)
    dual = keywords.get("dual_aiv_dispatch", False)
    if not isinstance(dual, bool):
        declared.refuse(f"`dual_aiv_dispatch` must be True or False, not {dual!r}")
    if dual and len(sources) == 1:
        declared.refuse('`dual_aiv_dispatch` needs core_type="mixed"')
    folders = declared.include_dirs(keywords.get("include_dirs"))
    programs = [
        NativeCode(
            str(declared.path(keyword, keywords[keyword])),
            core=_CORES[core],
            include_dirs=folders,
            first_sub_block_only=keyword == "aiv_source" and not dual,
        )
        for core, keyword in sources.items()
    ]
    for program in programs:
        if not os.path.isfile(program.path):
            declared.refuse(f"the source {program.path} is missing")
    declared.require_empty_body()
    return programs


def check_builds(kernel: _native.Kernel) -> None:
    """Reports errors in the C++ when it is compiled, unless only a board is to run it."""
    if settings.option("device") != "hardware":
        with contextlib.suppress(_native.NoHostCompiler):  # saving it needs none
            _native.compiler.build_for_host(kernel)

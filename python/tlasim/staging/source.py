"""Finds the source of functions, through linecache so that notebooks work too."""

from __future__ import annotations

import ast
import functools
import linecache
import os
import threading
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._native.compiler import Frame


# Before 3.11.5, Python's parser fails if a second thread enters it, as it can during a collection.
_parser_lock = threading.RLock()
os.register_at_fork(
    before=_parser_lock.acquire,
    after_in_parent=_parser_lock.release,
    after_in_child=_parser_lock.release,
)


def parse(text: str, file: str = "<unknown>") -> ast.Module:
    """As `ast.parse`, from any thread."""
    with _parser_lock:
        return ast.parse(text, file)


def text_of_file(file: str) -> str:
    """The file as Python last read it; empty if there is none."""
    return "".join(linecache.getlines(file))


def lines_of(function: FunctionType) -> list[str]:
    """The lines of a function's file. Taken when it is defined, they outlive later edits."""
    file = function.__code__.co_filename
    linecache.checkcache(file)
    return linecache.getlines(file, function.__globals__)


def _statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in body:
        yield node
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from _statements(getattr(node, field, ()))


def _target_names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for item in target.elts for name in _target_names(item)]
    return [ast.unparse(target)]


class _FileIndex:
    """Where a file's functions and assignments stand."""

    def __init__(self, text: str) -> None:
        self.functions: dict[tuple[str, int], tuple[int, int]] = {}
        self.targets: dict[int, list[ast.expr]] = {}
        self.loops: list[ast.For | ast.While] = []
        try:
            body = parse(text).body
        except (SyntaxError, ValueError):
            return
        for node in _statements(body):
            if isinstance(node, ast.FunctionDef):
                first = min([node.lineno, *(d.lineno for d in node.decorator_list)])
                self.functions[node.name, first] = (node.lineno, node.end_lineno or node.lineno)
            elif isinstance(node, ast.For | ast.While):
                self.loops.append(node)
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                    self.targets.setdefault(line, []).append(target)


_index = functools.lru_cache(maxsize=32)(_FileIndex)


def parse_function(code: CodeType, lines: list[str]) -> ast.FunctionDef | None:
    """A fresh tree of the function, with its own line numbers and no decorators."""
    span = _index("".join(lines)).functions.get((code.co_name, code.co_firstlineno))
    if span is None:
        return None
    first, last = span
    text = "".join(lines[first - 1 : last])
    head = "\n" * (first - 2) + "if 1:\n" if text[0] in " \t" else "\n" * (first - 1)
    tree = parse(head + text, code.co_filename)
    return next(node for node in _statements(tree.body) if isinstance(node, ast.FunctionDef))


def from_likeliest_loop(frames: list[Frame]) -> list[Frame]:
    """The calls from the innermost `while` around them on, or else from the innermost `for`."""
    for kind in (ast.While, ast.For):
        for depth, (file, line, function) in enumerate(frames):
            for loop in reversed(_index(text_of_file(file)).loops):
                if isinstance(loop, kind) and loop.lineno <= line <= (loop.end_lineno or 0):
                    return [(file, loop.lineno, function), *frames[depth + 1 :]]
    return frames


def assigned_names(frames: Iterable[Frame]) -> list[str]:
    """The targets of the assignments on the innermost of these lines that has any."""
    for file, line, _ in frames:
        if targets := _index(text_of_file(file)).targets.get(line):
            return [name for target in targets for name in _target_names(target)]
    return []

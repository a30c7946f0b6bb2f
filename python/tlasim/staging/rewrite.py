"""Rewrites a function's control flow into calls of `staging.control` and `staging.logic`.

Bodies stay in their frame and on their lines. Each construct gets a variable, whose object says at
staging time whether it is Python's or the kernel's; only the kernel's rebind names:

    _tla_1 = _tla.begin_if(condition, ("x",), ...)
    if _tla_1.takes_then: <body>
    if _tla_1.staged: (x,) = _tla_1.begin_else()
    if _tla_1.takes_else: <orelse>
    if _tla_1.staged: (x,) = _tla_1.finish()
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from . import forms
from .trace import LAZY_MARKER

CONTROL, LOGIC, PORTABILITY = "_tla_control", "_tla_logic", "_tla_portability"
STAGED_BUILTINS = frozenset({"min", "max", "any", "all", "bool", "print"})

_Node = TypeVar("_Node", bound=ast.AST)


def _is_const_expr(test: ast.expr) -> bool:
    if not isinstance(test, ast.Call):
        return False
    return "const_expr" in (getattr(test.func, "attr", None), getattr(test.func, "id", None))


def _has_walrus(node: ast.AST) -> bool:
    return any(isinstance(child, ast.NamedExpr) for child in ast.walk(node))


class _Maker:
    """Makes nodes that stand on the first line of a given one."""

    def __init__(self, node: ast.stmt | ast.expr) -> None:
        self._place = dict.fromkeys(("lineno", "end_lineno"), node.lineno)
        self._place |= dict.fromkeys(("col_offset", "end_col_offset"), node.col_offset)

    def __call__(self, kind: type[_Node], *fields: Any) -> _Node:
        return kind(*fields, **self._place)

    def name(self, name: str) -> ast.expr:
        return self(ast.Name, name, ast.Load())

    def member(self, owner: str, name: str) -> ast.expr:
        return self(ast.Attribute, self.name(owner), name, ast.Load())

    def call(
        self, owner: str, method: str, *arguments: ast.expr | str | tuple[str, ...]
    ) -> ast.expr:
        nodes = [a if isinstance(a, ast.expr) else self(ast.Constant, a) for a in arguments]
        return self(ast.Call, self.member(owner, method), nodes, [])

    def assign(self, name: str, value: ast.expr) -> ast.stmt:
        return self(ast.Assign, [self(ast.Name, name, ast.Store())], value)

    def when(self, construct: str, switch: str, body: list[ast.stmt]) -> ast.stmt:
        return self(ast.If, self.member(construct, switch), body, [])

    def rebind(self, construct: str, method: str, names: Sequence[str]) -> ast.stmt:
        targets = self(ast.Tuple, [self(ast.Name, n, ast.Store()) for n in names], ast.Store())
        return self.when(
            construct, "staged", [self(ast.Assign, [targets], self.call(construct, method))]
        )

    def lazy(self, value: ast.expr) -> ast.expr:
        marker = [self(ast.arg, LAZY_MARKER)]
        parameters = ast.arguments([], marker, None, [], [], None, [self(ast.Constant, None)])
        return self(ast.Lambda, parameters, value)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, parameters: Iterable[str]) -> None:
        self._count = 0
        # The open constructs, outermost first, each with the keyword that began it.
        self._open: list[tuple[str, str]] = []
        # The names that the function and each open construct assign.
        self._assigned: list[dict[str, None]] = [dict.fromkeys(parameters)]
        self._top_level = set(parameters)
        self._nesting = 0
        # The last line on which each name was read, and on which it was assigned.
        self._read_on: dict[str, int] = {}
        self._assigned_on: dict[str, int] = {}
        # The names that each finished `if` and `for` assigns, with its construct.
        self._finished: dict[ast.stmt, tuple[str, tuple[str, ...]]] = {}
        # What release 2.1 refuses in a staged construct: within the function and each open one,
        # and the checks of it that follow each statement.
        self._unportable: list[list[tuple[_Maker, str]]] = [[]]
        self._checks: list[ast.stmt] = []

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for statement, visited in [(old, self._statement(old)) for old in statements]:
            result.extend(visited)
            if statement in self._finished:
                result.extend(self._check_reuse(statement))
        return result

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        """The rewritten statement, between the checks of its portability."""
        before: list[ast.stmt] = []
        if form := forms.refused_anywhere(node):
            make = _Maker(node)
            before.append(make(ast.Expr, make.call(PORTABILITY, "not_in_2_1", form)))
        if self._open and (form := forms.refused_in_a_block(node)):
            make = _Maker(node)
            self._unportable[-1].append((make, form))
            if isinstance(node, ast.Return):  # which skips the checks after its `with`
                regions = [make.name(name) for keyword, name in self._open if keyword == "with"]
                before.append(make(ast.Expr, make.call(PORTABILITY, "inside", form, *regions)))
        visited = self.visit(node)
        after, self._checks = self._checks, []
        return [*before, *(visited if isinstance(visited, list) else [visited]), *after]

    def _check_reuse(self, node: ast.stmt) -> list[ast.stmt]:
        """For an `if` or `for`, once the rest of its block has been visited."""
        (construct, names), make = self._finished[node], _Maker(node)
        end = node.end_lineno or node.lineno
        reused = tuple(
            name
            for name in names
            if min(self._read_on.get(name, 0), self._assigned_on.get(name, 0)) > end
        )
        check = make.call(PORTABILITY, "reused", make.name(construct), reused)
        return [make(ast.Expr, check)] if reused else []

    def _bind(self, name: str | None) -> None:
        if name is None:
            return
        if self._nesting == 0:
            self._top_level.add(name)
        self._assigned[-1][name] = None

    def _begin(self, keyword: str) -> str:
        self._count += 1
        construct = f"_tla_{self._count}"
        self._open.append((keyword, construct))
        self._assigned.append({})
        self._unportable.append([])
        self._nesting += 1
        return construct

    def _end(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names that the construct assigns, and those of them bound at the top level."""
        _, construct = self._open.pop()
        self._nesting -= 1
        found = self._unportable.pop()
        self._unportable[-1] += found
        self._checks = [
            make(ast.Expr, make.call(PORTABILITY, "inside", form, make.name(construct)))
            for make, form in found
        ]
        names = self._assigned.pop()
        self._assigned[-1].update(names)
        return tuple(names), tuple(name for name in names if name in self._top_level)

    # Names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            self._read_on[node.id] = node.lineno
        else:
            self._assigned_on[node.id] = node.lineno
            self._bind(node.id)
        return node

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        self._unportable[-1].append((_Maker(node), "`:=`"))
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def visit_alias(self, node: ast.alias) -> ast.alias:
        self._bind(node.asname or node.name.partition(".")[0])
        return node

    def visit_MatchAs(self, node: ast.MatchAs | ast.MatchStar) -> ast.AST:
        self._bind(node.name)
        return self.generic_visit(node)

    visit_MatchStar = visit_MatchAs

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        node.iter = self.visit(node.iter)
        node.ifs = [self.visit(test) for test in node.ifs]
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        return node

    def visit_FunctionDef(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> ast.stmt:
        """A nested function stays plain Python, unless it has a @tla.jit of its own."""
        self._bind(node.name)
        node.body = [new for old in node.body for new in self._guard_nonlocal(old)]
        return node

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef

    def _guard_nonlocal(self, node: ast.stmt) -> list[ast.stmt]:
        if not isinstance(node, ast.Nonlocal):
            return [node]
        make = _Maker(node)
        return [node, make(ast.Expr, make.call(CONTROL, "check_nonlocal"))]

    visit_Nonlocal = _guard_nonlocal

    def visit_Global(self, node: ast.Global) -> list[ast.stmt]:
        make = _Maker(node)
        return [node, make(ast.Expr, make.call(CONTROL, "refuse_global"))]

    # Statements

    def visit_If(self, node: ast.If) -> ast.stmt | list[ast.stmt]:
        node.test = self.visit(node.test)
        if _is_const_expr(node.test):
            node.body, node.orelse = self.block(node.body), self.block(node.orelse)
            return node
        make, branch = _Maker(node), self._begin("if")
        body, orelse = self.block(node.body), self.block(node.orelse)
        names, top_level = self._end()
        self._finished[node] = branch, names
        return [
            make.assign(branch, make.call(CONTROL, "begin_if", node.test, names, top_level)),
            make.when(branch, "takes_then", body),
            make.rebind(branch, "begin_else", names),
            *([make.when(branch, "takes_else", orelse)] if orelse else []),
            make.rebind(branch, "finish", names),
        ]

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        make, items = _Maker(node), self.visit(node.iter)
        if isinstance(items, ast.Call) and getattr(items.func, "id", None) == "range":
            items.func = make.call(CONTROL, "loop_range", items.func)
        loop = self._begin("loop")
        node.target = self.visit(node.target)
        indices = tuple(self._assigned[-1])
        body = self.block(node.body)
        names, top_level = self._end()
        self._finished[node] = loop, names
        carried = [name for name in names if name not in indices]
        node.iter = make.member(loop, "items")
        node.body = [make.rebind(loop, "begin_body", carried), *body]
        if node.orelse:
            guard = make(ast.Expr, make.call(CONTROL, "guard", "`else`", make.name(loop)))
            node.orelse = [guard, *self.block(node.orelse)]
        begin = make.call(CONTROL, "begin_for", items, indices, tuple(carried), top_level)
        return [make.assign(loop, begin), node, make.rebind(loop, "finish", [*carried, *indices])]

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        make = _Maker(node)
        if _is_const_expr(node.test):
            self._open.append(("loop", ""))
            node.test, node.body = self.visit(node.test), self.block(node.body)
            self._open.pop()
            node.orelse = self.block(node.orelse)
            self._count += 1
            counter = f"_tla_{self._count}"
            node.body.insert(0, make(ast.Expr, make(ast.Call, make.name(counter), [], [])))
            return [make.assign(counter, make.call(CONTROL, "begin_unrolled_while")), node]
        loop = self._begin("loop")
        test, body = self.visit(node.test), self.block(node.body)
        names, top_level = self._end()
        orelse = [make(ast.Expr, make.call(CONTROL, "guard", "`else`", make.name(loop)))]
        once = make.call(loop, "rounds", test)
        return [
            make.assign(loop, make.call(CONTROL, "WhileLoop", names, top_level)),
            make.rebind(loop, "begin_body", names),
            make(ast.For, make(ast.Name, loop, ast.Store()), once, body, node.orelse and orelse),
            make.rebind(loop, "finish", names),
        ]

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        make, scope = _Maker(node), self._begin("with")
        for item in node.items:
            self.generic_visit(item)
            item.context_expr = make.call(scope, "enter", item.context_expr)
        node.body = self.block(node.body)
        names, top_level = self._end()
        begin = make.assign(scope, make.call(CONTROL, "WithScope", names, top_level))
        return [begin, node, make.rebind(scope, "finish", names)]

    def visit_Try(self, node: Any) -> Any:
        for part in ("body", "orelse", "finalbody"):
            setattr(node, part, self.block(getattr(node, part)))
        node.handlers = [self.visit(handler) for handler in node.handlers]
        return node

    visit_TryStar = visit_Try

    def visit_ExceptHandler(self, node: ast.ExceptHandler | ast.match_case) -> ast.AST:
        body, node.body = node.body, []
        self.generic_visit(node)
        node.body = self.block(body)
        return node

    visit_match_case = visit_ExceptHandler

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        make, target = _Maker(node), node.target
        constructs = self._enclosing(make)
        self.generic_visit(node)
        if not constructs or not isinstance(target, ast.Name):
            return [node]
        check = make.call(CONTROL, "check_in_place", make.name(target.id), *constructs)
        return [make(ast.Expr, check), node]

    def _enclosing(self, make: _Maker, up_to_loop: bool = False) -> list[ast.expr]:
        constructs = []
        for keyword, construct in reversed(self._open):
            if construct and keyword != "with":
                constructs.append(make.name(construct))
            if up_to_loop and keyword == "loop":
                break
        return constructs

    def visit_Break(
        self, node: ast.Break | ast.Continue | ast.Return | ast.Raise
    ) -> list[ast.stmt]:
        self.generic_visit(node)
        make = _Maker(node)
        constructs = self._enclosing(make, up_to_loop=isinstance(node, ast.Break | ast.Continue))
        if not constructs:
            return [node]
        what = f"`{type(node).__name__.lower()}`"
        return [make(ast.Expr, make.call(CONTROL, "guard", what, *constructs)), node]

    visit_Continue = visit_Return = visit_Raise = visit_Break

    # Expressions

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            make = _Maker(node)
            if constructs := self._enclosing(make):
                node.value = make.call(CONTROL, "store_target", node.value, *constructs)
        return node

    visit_Subscript = visit_Attribute

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in STAGED_BUILTINS:
            node.func = _Maker(node).call(LOGIC, "builtin", node.func)
        else:
            node.func = self._watched(node.func)
        return node

    def _watched(self, function: ast.expr) -> ast.expr:
        """The callee, passed through the check that its spelling calls for."""
        owner, make = function, _Maker(function)
        while isinstance(owner, ast.Attribute):
            owner = owner.value
        if not isinstance(owner, ast.Name) or owner.id in ("tla", "range"):
            return function
        depths = [depth for depth, names in enumerate(self._assigned) if owner.id in names]
        if not depths:
            in_block = any(construct for _, construct in self._open)
            return make.call(PORTABILITY, "callee" if in_block else "outer_callee", function)
        inner = [opened for opened in self._open if opened[1]][depths[-1] :]
        constructs = [make.name(construct) for keyword, construct in inner if keyword != "with"]
        if owner is function or not constructs:
            return function
        return make.call(PORTABILITY, "method", function, make.name(owner.id), *constructs)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not):
            return _Maker(node).call(LOGIC, "logical_not", node.operand)
        return node

    def _short_circuit(
        self, node: ast.expr, function: str, eager: list[Any], lazy: list[ast.expr]
    ) -> ast.expr:
        # In a lambda, an assignment expression would bind the lambda's own name.
        if any(map(_has_walrus, lazy)):
            return node
        make = _Maker(node)
        return make.call(LOGIC, function, *eager, *map(make.lazy, lazy))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        function = "logical_and" if isinstance(node.op, ast.And) else "logical_or"
        return self._short_circuit(node, function, node.values[:1], node.values[1:])

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return self._short_circuit(node, "choose", [node.test], [node.body, node.orelse])

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) == 1:
            return node
        tests = tuple(type(test).__name__ for test in node.ops)
        return self._short_circuit(node, "compare_chain", [tests, node.left], node.comparators)


def rewrite(function: ast.FunctionDef, parameters: Iterable[str]) -> None:
    """Rewrites the body in place. It then needs the variables CONTROL, LOGIC and PORTABILITY."""
    function.body = _Rewriter(parameters).block(function.body)

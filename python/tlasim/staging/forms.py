"""Python syntax that is staged here, and that release 2.1 refuses without running it."""

from __future__ import annotations

import ast

_IN_A_BLOCK = {
    "Delete": "`del`",
    "Try": "`try`",
    "TryStar": "`try`",
    "Match": "`match`",
    "Raise": "`raise`",
    "Return": "`return`",
}
_IN_A_CONDITION = {
    ast.NamedExpr: "`:=`",
    ast.Lambda: "a lambda",
    ast.GeneratorExp: "a generator expression",
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp), "a comprehension"),
}


def refused_anywhere(node: ast.stmt) -> str | None:
    """What is wrong with a statement itself, wherever in the function it stands."""
    if isinstance(node, ast.ClassDef):
        return "a class defined in a kernel or a @tla.jit helper"
    if isinstance(node, ast.Nonlocal):
        return "`nonlocal` in a kernel or a @tla.jit helper"
    if isinstance(node, ast.If | ast.While):
        for part in ast.walk(node.test):
            if form := _IN_A_CONDITION.get(type(part)):
                return f"{form} in a condition; assign the condition to a name first"
    return None


def _is_plain(target: ast.expr) -> bool:
    names = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
    return all(isinstance(name, ast.Name) for name in names)


def refused_in_a_block(node: ast.stmt) -> str | None:
    """What is wrong with a statement itself inside a region, or a run-time branch or loop."""
    if isinstance(node, ast.Assign):
        targets = node.targets
    elif isinstance(node, ast.AugAssign | ast.AnnAssign | ast.For):
        targets = [node.target]
    else:
        return _IN_A_BLOCK.get(type(node).__name__)
    if any(isinstance(target, ast.Subscript) for target in targets):
        if isinstance(node, ast.Assign) and len(targets) == 1:
            return None
        return "any store to an element but a plain `x[i] = ...`"
    if all(map(_is_plain, targets)):
        return None
    return "an assignment to anything but a name, a flat tuple of names or one element"

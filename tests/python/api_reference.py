"""Walks the public names of `tlasim.tla`, and writes docs/api.md from their docstrings."""

import dataclasses
import enum
import functools
import inspect

import tlasim.tla as tla

_HEAD = """\
# API reference

Every public name of `tlasim.tla`. [The kernel language](language.md) gives the rules of staging,
and [Numerics](numerics.md) the values. This page is generated from the docstrings by
`TLASIM_UPDATE_DOCS=1 .venv/bin/pytest tests/python/test_public_names.py`.
"""
# The sections of `tla` itself, by the module that defines a name.
_TOPICS = {
    "Kernels and the host": ["host"],
    "Regions and loops": ["language.control", "language.printing"],
    "The launch frame": ["language.launch"],
    "Scalars": ["language.scalars"],
    "Layouts": ["language.layouts"],
    "Memory and tensors": ["language.memory", "language.tensor", "language.enums"],
    "Cube": ["language.cube"],
    "Registers": ["language.registers", "language.elementwise"],
    "Synchronisation": ["language.sync"],
    "Rings": ["language.ring"],
    "Prefetch handles": ["language.prefetch"],
    "Errors and warnings": ["errors"],
}


class _Verbatim(str):
    def __repr__(self):
        return str(self)


def public_names(module=tla, prefix="tla"):
    """Each dotted name and its object, those of submodules included."""
    for name in module.__all__:
        value = getattr(module, name)
        yield f"{prefix}.{name}", value
        if inspect.ismodule(value):
            yield from public_names(value, f"{prefix}.{name}")


def constants_of(kind):
    """The members of an enumeration, or of a class that only names strings."""
    if issubclass(kind, enum.Enum):
        return list(kind.__members__)
    return [name for name in vars(kind) if name.isupper()]


def members_of(kind):
    """The public methods and properties that a class defines, and its documented operators."""
    for name, member in vars(kind).items():
        member = member.__func__ if isinstance(member, staticmethod | classmethod) else member
        is_code = inspect.isfunction(member) or isinstance(
            member, property | functools.cached_property
        )
        is_operator = name.endswith("__") and member.__doc__ and name not in ("__init__", "__new__")
        if is_code and (name[0] != "_" or is_operator) and not issubclass(kind, enum.Enum):
            yield name, member


def _default(value):
    if isinstance(value, enum.Enum):
        return _Verbatim(f"{type(value).__name__}.{value.name}")
    is_type = isinstance(value, type) and value is not inspect.Parameter.empty
    return _Verbatim(value.__name__) if is_type else value


def _signature(function):
    def text(annotation):
        return annotation if annotation is inspect.Parameter.empty else _Verbatim(annotation)

    signature = inspect.signature(function)
    parameters = [
        p.replace(annotation=text(p.annotation), default=_default(p.default))
        for p in signature.parameters.values()
        if p.name not in ("self", "cls")
    ]
    result = signature.empty if isinstance(function, type) else text(signature.return_annotation)
    return str(signature.replace(parameters=parameters, return_annotation=result))


def _docstring(name, value):
    assert value.__doc__, f"{name} has no docstring"
    return inspect.cleandoc(value.__doc__)


def _entry(name, value, level):
    yield f"{'#' * level} `{name}`"
    if inspect.isfunction(value) or dataclasses.is_dataclass(value):
        yield f"```python\n{name.rpartition('.')[2]}{_signature(value)}\n```"
    yield _docstring(name, value)
    if isinstance(value, type):
        if constants := constants_of(value):
            yield "Members: " + ", ".join(f"`{constant}`" for constant in constants) + "."
        for member_name, member in members_of(value):
            yield from _entries([(f"{value.__name__}.{member_name}", member)], level + 1)


def _entries(names, level=3):
    for name, value in names:
        if callable(value) and not name.endswith("." + value.__name__):
            yield f"{'#' * level} `{name}`\n\nAnother name for `{value.__name__}`."
        else:
            yield from _entry(name, value, level)


def _constants(names):
    groups = {}
    for name, value in names:
        if isinstance(value, enum.Enum):
            groups.setdefault(type(value), []).append(f"`{name.rpartition('.')[2]}`")
    for kind, members in groups.items():
        yield f"- {kind.__name__}: {', '.join(members)}"


def _topic(name, value):
    for topic, modules in _TOPICS.items():
        if value.__module__.removeprefix("tlasim.").startswith(tuple(modules)):
            return topic
    raise AssertionError(f"{name} belongs to no section of the reference")


def render():
    """The text of docs/api.md."""
    own = [(f"tla.{name}", getattr(tla, name)) for name in tla.__all__]
    modules = [(name, value) for name, value in own if inspect.ismodule(value)]
    own = [entry for entry in own if entry not in modules]
    parts = [_HEAD.rstrip()]
    for topic in _TOPICS:
        parts += [f"## {topic}", *_entries(entry for entry in own if _topic(*entry) == topic)]
    for name, module in modules:
        names = list(public_names(module, name))
        parts += [f"## `{name}`", _docstring(name, module), "\n".join(_constants(names))]
        parts += _entries(entry for entry in names if not isinstance(entry[1], enum.Enum))
    return "\n\n".join(filter(None, parts)) + "\n"

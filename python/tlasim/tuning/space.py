"""The configurations of a search, and how the user's functions receive one."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import TlaOptionError

MAX_CONFIGURATIONS = 1_000_000

Configuration = Mapping[str, Any]

_Parameter = inspect.Parameter
_POSITIONAL = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)


def _signature(function: Callable[..., object]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # as for some functions written in C
        return inspect.Signature([_Parameter("keywords", _Parameter.VAR_KEYWORD)])


def _objection(signature: inspect.Signature, /, *values: object, **named: object) -> str | None:
    try:
        signature.bind(*values, **named)
    except TypeError as error:
        return str(error)
    return None


@dataclass(frozen=True)
class Receiver:
    """One of the user's functions. It gets a configuration as keywords, or else as one dict."""

    role: str
    function: Callable[..., object]
    may_ignore_names: bool = False

    def arguments(self, configuration: Configuration) -> tuple[list[object], Configuration]:
        """Raises TlaOptionError if the function can take it in neither way."""
        signature = _signature(self.function)
        parameters = signature.parameters
        objection = _objection(signature, **configuration)
        if objection is None:
            return [], configuration
        known = {name: value for name, value in configuration.items() if name in parameters}
        if self.may_ignore_names and _objection(signature, **known) is None:
            return [], known
        first = next(iter(parameters.values()), None)
        is_required = first and first.kind in _POSITIONAL and first.default is first.empty
        if is_required and not known and _objection(signature, configuration) is None:
            return [dict(configuration)], {}
        raise TlaOptionError(
            f"tlasim.tune: `{self.role}` must take the configuration, as in "
            f"`def {self.role}({', '.join(configuration)})` or as one dict, but it takes "
            f"({', '.join(parameters)}): {objection}"
        )

    def __call__(self, configuration: Configuration) -> object:
        values, named = self.arguments(configuration)
        return self.function(*values, **named)


def _at_most_the_limit(name: str, values: object) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TlaOptionError(f"tlasim.tune: {name} must be a list of choices, not {values!r}")
    taken = list(itertools.islice(values, MAX_CONFIGURATIONS + 1))
    if not 0 < len(taken) <= MAX_CONFIGURATIONS:
        raise TlaOptionError(f"tlasim.tune: {name} must have 1 to {MAX_CONFIGURATIONS} choices")
    return taken


def _named(entry: object, signature: inspect.Signature) -> Configuration:
    """A value or a tuple takes the names of the parameters, if it fits them in only one way."""
    if isinstance(entry, Mapping):
        if all(isinstance(name, str) for name in entry):
            return dict(entry)
    else:
        names = [name for name, p in signature.parameters.items() if p.kind in _POSITIONAL]
        readings = [[entry], entry] if isinstance(entry, tuple) and len(entry) > 1 else [[entry]]
        fitting = [r for r in readings if len(r) <= len(names) and not _objection(signature, *r)]
        if len(fitting) == 1:
            return dict(zip(names, fitting[0], strict=False))
    raise TlaOptionError(f"tlasim.tune: a configuration is a dict of names, not {entry!r}")


def configurations_of(space: object, build: Callable[..., object]) -> list[Configuration]:
    """In order, with the last name of a dict of choices changing fastest."""
    if isinstance(space, Mapping):
        names = list(space)
        if not names:
            raise TlaOptionError('tlasim.tune: `space` is empty; write it as {"tile": [64, 128]}')
        choices = [_at_most_the_limit(f"`{name}`", space[name]) for name in names]
        space = (dict(zip(names, chosen, strict=True)) for chosen in itertools.product(*choices))
    signature = _signature(build)
    return [_named(entry, signature) for entry in _at_most_the_limit("`space`", space)]

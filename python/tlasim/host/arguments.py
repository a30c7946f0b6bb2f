"""A kernel's arguments: what compiling fixes of each sample, and what a launch must then give."""

from __future__ import annotations

import abc
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

from .. import _native
from .._native import compiler
from ..errors import RuntimeTensorError, TlaError, TlaUnsupportedAbiError
from ..language.handle import describe, wrap
from ..language.scalars import TYPES, Numeric, as_numeric, python_number
from ..staging import tree
from .tensor import HostTensor, from_launch_fields

LaunchArgument = _native.ScalarArgument | _native.TensorArgument
_ANNOTATED_TYPES = {kind.__name__: kind for kind in TYPES.values()} | {"float": TYPES["f32"]}
_PYTHON_SAMPLES = {"int": 0, "bool": False}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def _annotation_name(annotation: object) -> str:
    text = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
    return text.rpartition(".")[2]


class _Argument(abc.ABC):
    def __init__(self, name: str) -> None:
        self.name = name

    @abc.abstractmethod
    def declare(self, builder: compiler.Builder) -> Any:
        """Adds it to the kernel, and gives what the kernel's Python receives."""

    @abc.abstractmethod
    def bind(self, value: Any) -> Iterator[LaunchArgument]:
        """What a launch passes for it."""

    @abc.abstractmethod
    def key(self) -> object:
        """Equal for samples that one compilation serves."""

    def refuse(self, wanted: str, value: object) -> NoReturn:
        raise TlaUnsupportedAbiError(
            f"argument `{self.name}` must be {wanted}, not {describe(value)}"
        )


class _Tensor(_Argument):
    def __init__(self, name: str, sample: HostTensor) -> None:
        super().__init__(name)
        self._sample: HostTensor | None = sample
        self._dtype, self._numbers = sample.dtype, sample._declared_numbers()
        self._layout = _native.Layout(sample.layout_tag.name, *self._numbers)

    def declare(self, builder: compiler.Builder) -> Any:
        # A compiled kernel must not keep its samples' memory alive.
        sample, self._sample = self._sample, None
        assert sample is not None
        about = sample._layout, sample._array_shape(), sample._sample_data()
        return wrap(
            builder.add_tensor_argument(
                self.name, self._dtype, sample.addrspace, self._layout, *about
            )
        )

    def bind(self, value: Any) -> Iterator[LaunchArgument]:
        if not isinstance(value, HostTensor):
            if not hasattr(value, "build_memref_launch_fields"):
                self.refuse("a tensor from tla.from_dlpack", value)
            try:
                fields = value.build_memref_launch_fields()
                value = from_launch_fields(fields, self._dtype, self._layout)
            except RuntimeTensorError as error:
                raise TlaUnsupportedAbiError(f"argument `{self.name}`: {error}") from error
        if not value._is_bound():
            raise TlaUnsupportedAbiError(
                f"argument `{self.name}` has no memory: a fake tensor serves only to compile, "
                "and a launch needs one from tla.from_dlpack"
            )
        yield value._launch_argument()

    def key(self) -> object:
        return self._dtype, self._layout.tag, self._numbers


class _Scalar(_Argument):
    def __init__(self, name: str, sample: Any, annotation: object) -> None:
        super().__init__(name)
        annotated = _ANNOTATED_TYPES.get(_annotation_name(annotation))
        try:
            own = type(as_numeric(sample))
        except TlaError:
            self.refuse("a number of at most 64 bits", sample)
        self._type = own if isinstance(sample, Numeric) else annotated or own
        self._sample_bits = self._bits(sample)

    def _bits(self, value: Any) -> int:
        kind, number = self._type, python_number(value)
        if type(value) is kind and value._known is not None:
            return kind(value)._bits()
        if number is None or (kind.is_integer and isinstance(number, float)):
            self.refuse(describe(kind(0)), value)
        lowest = -(1 << kind.width - 1) if kind.signed else 0
        if kind.is_integer and not lowest <= number < lowest + (1 << kind.width):
            self.refuse(f"in the range of {kind.__name__}", value)
        return kind(number)._bits()

    def declare(self, builder: compiler.Builder) -> Any:
        return wrap(builder.add_scalar_argument(self.name, self._type.dtype, self._sample_bits))

    def bind(self, value: Any) -> Iterator[LaunchArgument]:
        yield _native.ScalarArgument(self._type.dtype, self._bits(value))

    def key(self) -> object:
        return self._type


class _Constant(_Argument):
    def __init__(self, name: str, value: object) -> None:
        super().__init__(name)
        self._constant = value

    def declare(self, builder: compiler.Builder) -> Any:
        return self._constant

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constant) and self._holds(other._constant)

    def _holds(self, value: object) -> bool:
        if value is self._constant:
            return True
        same = type(value) is type(self._constant) and value == self._constant
        return bool(getattr(same, "all", lambda: same)())

    def bind(self, value: Any) -> Iterator[LaunchArgument]:
        if not self._holds(value):
            self.refuse(f"{self._constant!r}, which it was compiled with", value)
        return iter(())

    def key(self) -> object:
        return self


class _Group(_Argument):
    def __init__(self, name: str, sample: Any, members: Mapping[str, Any]) -> None:
        super().__init__(name)
        annotations = tree.member_annotations(sample)
        self._members = {k: _argument(name + k, v, annotations.get(k)) for k, v in members.items()}
        self._like = tree.rebuild(sample, [None] * len(members))

    def declare(self, builder: compiler.Builder) -> Any:
        return tree.rebuild(self._like, [m.declare(builder) for m in self._members.values()])

    def bind(self, value: Any) -> Iterator[LaunchArgument]:
        members = tree.children(value)
        if members is None or members.keys() != self._members.keys():
            self.refuse(f"{describe(self._like)}, as it was compiled with", value)
        for key, member in self._members.items():
            yield from member.bind(members[key])

    def key(self) -> object:
        return type(self._like), {key: member.key() for key, member in self._members.items()}


def _argument(name: str, sample: Any, annotation: object) -> _Argument:
    if sample is None or tree.is_constexpr(annotation):
        return _Constant(name, sample)
    if isinstance(sample, HostTensor):
        return _Tensor(name, sample)
    if isinstance(sample, Numeric) or python_number(sample) is not None:
        return _Scalar(name, sample, annotation)
    if (members := tree.children(sample)) is not None:
        return _Group(name, sample, members)
    is_array = hasattr(sample, "__dlpack__")
    remedy = "wrap it with tla.from_dlpack" if is_array else "annotate it as tla.Constexpr"
    raise TlaUnsupportedAbiError(
        f"argument `{name}` must be a tensor, a scalar, or a dataclass or tuple of them, "
        f"not {describe(sample)}; {remedy}"
    )


def _stand_in_samples(signature: inspect.Signature) -> dict[str, Any]:
    """Samples for scalar parameters, of which the annotation says enough."""
    samples: dict[str, Any] = {}
    for name, parameter in signature.parameters.items():
        annotation = _annotation_name(parameter.annotation)
        if parameter.default is parameter.empty and parameter.kind not in _VARIADIC:
            if annotation in _ANNOTATED_TYPES:
                samples[name] = _ANNOTATED_TYPES[annotation](0)
            elif annotation in _PYTHON_SAMPLES:
                samples[name] = _PYTHON_SAMPLES[annotation]
    return samples


class Arguments:
    """The parameters of one compilation of a kernel."""

    def __init__(
        self, signature: inspect.Signature, samples: Sequence[Any] | None, named: Mapping[str, Any]
    ) -> None:
        if samples is None:
            named = {**_stand_in_samples(signature), **named}
        bound = self._match(signature, samples or (), named)
        parameters = signature.parameters
        self._signature = signature
        self.names = frozenset(parameters)
        self._arguments = {n: _argument(n, v, parameters[n].annotation) for n, v in bound.items()}
        staying = [p for p in parameters.values() if not tree.is_constexpr(p.annotation)]
        self._launch_signature = signature.replace(parameters=staying)

    @staticmethod
    def _match(
        signature: inspect.Signature, values: Sequence[Any], named: Mapping[str, Any]
    ) -> dict[str, Any]:
        try:
            bound = signature.bind(*values, **named)
        except TypeError as error:
            names = ", ".join(signature.parameters) or "none"
            raise TlaUnsupportedAbiError(
                f"{error}; it got {len(values) + len(named)}, and its arguments are: {names}"
            ) from error
        bound.apply_defaults()
        return bound.arguments

    def key(self) -> object:
        """Equal for samples that one compilation serves."""
        return [argument.key() for argument in self._arguments.values()]

    def declare(self, builder: compiler.Builder) -> inspect.BoundArguments:
        """Adds the arguments to the kernel, and gives the call of its Python."""
        call = self._signature.bind_partial()
        call.arguments.update({n: a.declare(builder) for n, a in self._arguments.items()})
        return call

    def bind(
        self, values: Sequence[Any], named: Mapping[str, Any], complete: bool = False
    ) -> list[LaunchArgument]:
        """A launch's arguments. Constexpr ones are left out, or else all repeated."""
        parameters = self._signature.parameters.values()
        if not any(parameter.kind in _VARIADIC for parameter in parameters):
            complete = complete or len(values) + len(named) == len(parameters)
        bound = self._match(self._signature if complete else self._launch_signature, values, named)
        return [flat for name, value in bound.items() for flat in self._arguments[name].bind(value)]

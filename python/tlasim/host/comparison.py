"""`result.compare`: a launch's outputs against the user's own arrays."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _native
from ..errors import TlaError

Tolerance = float | Mapping[str, float] | None


class Comparison:
    """The report of `result.compare`. It is true if all elements agree, and `str` gives its text.

    `tensors` has, by name, what `tla-diff --json` gives for a tensor.
    """

    def __init__(self, native: _native.Comparison) -> None:
        self._native = native
        self.mismatches: int = native.mismatches
        self.ok: bool = self.mismatches == 0

    @functools.cached_property
    def tensors(self) -> dict[str, dict[str, Any]]:
        """The figures, and the mismatches by tile, line, row, column and lane."""
        return {tensor["name"]: tensor for tensor in self._native.tensors()}

    def save_picture(self, path: str | os.PathLike[str]) -> None:
        """Draws where the mismatches lie, as SVG."""
        try:
            self._native.save_picture(path)
        except _native.InputError as error:
            raise TlaError(str(error)) from error

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self._native.text().rstrip("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        import html  # slow to import, and seldom needed

        return f"{self._native.svg()}<pre>{html.escape(str(self))}</pre>"


def _as_numpy(name: str, reference: Any) -> Any:
    """A C-ordered array of a type that NumPy itself has. float32 holds bf16 and fp8 exactly."""
    import numpy as np

    torch = sys.modules.get("torch")
    try:
        if torch is not None and isinstance(reference, torch.Tensor):
            tensor = reference.detach().cpu().resolve_neg()
            is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
            reference = (tensor.float() if is_narrow else tensor).numpy()
        array = np.asarray(reference)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TlaError(f"result.compare: `{name}` is not an array: {error}") from error
    kind, size = array.dtype.kind, array.dtype.itemsize
    if array.dtype.name.startswith(("bfloat", "float8", "float4")):
        return array.astype(np.float32, order="C")
    if kind not in "biufV" or array.dtype.names or (kind == "V" and size > 2):
        raise TlaError(
            f"result.compare: `{name}` must be a NumPy array or a torch tensor of real numbers, "
            f"not {type(reference).__name__} of {array.dtype}"
        )
    return np.asarray(array, np.float64 if size > 8 else array.dtype.newbyteorder("="), order="C")


def _argument_index(kernel: _native.Kernel, outputs: Mapping[int, object], name: str) -> int:
    names = [argument.name for argument in kernel.arguments]
    if name in names and names.index(name) in outputs:
        return names.index(name)
    if name == "out" and name not in names and len(outputs) == 1:
        return next(iter(outputs))
    cause = "never writes" if name in names else "has no argument"
    listed = ", ".join(names[index] for index in outputs) or "none"
    raise TlaError(f"result.compare: `{kernel.name}` {cause} `{name}`; its outputs are: {listed}")


def _bounds(tolerances: Mapping[str, Tolerance]) -> list[tuple[str, str]]:
    bounds = []
    for bound, value in tolerances.items():
        if isinstance(value, Mapping):
            bounds += [(bound, f"{dtype}={number}") for dtype, number in value.items()]
        elif value is not None:
            bounds.append((bound, str(value)))
    return bounds


def compare(
    kernel: _native.Kernel,
    run: _native.Result,
    outputs: Mapping[int, _native.TensorArgument],
    to_host: Callable[[_native.TensorArgument], _native.TensorArgument],
    references: Sequence[tuple[str, Any]],
    tolerances: Mapping[str, Tolerance],
) -> Comparison:
    """`outputs` holds the tensors that the kernel may write, by their place among its arguments."""
    if not references:
        raise TlaError("result.compare needs an expected array, as in compare(out=expected)")
    arrays: dict[int, Any] = {}
    for name, reference in references:
        index = _argument_index(kernel, outputs, name)
        if index in arrays:
            raise TlaError(f"result.compare: `{kernel.arguments[index].name}` is given twice")
        arrays[index] = _as_numpy(name, reference)
    expected = [
        (index, to_host(outputs[index]), a.dtype.kind, a.itemsize, a.shape, a.ctypes.data)
        for index, a in arrays.items()
    ]
    try:
        return Comparison(_native.compare(kernel, run, expected, _bounds(tolerances)))
    except _native.InputError as error:
        raise TlaError(f"result.compare: {error}") from error

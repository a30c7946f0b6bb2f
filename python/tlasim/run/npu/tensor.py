"""The class of npu tensors: how it passes through operations, and transfers to and from it."""

import re
from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from typing import Any, Literal

import torch
from torch import Tensor

from ..._native import apply_to_floats
from ...addresses import lend
from .devices import npu_device, npu_index
from .random import RANDOM_FUNCTIONS, npu_random_numbers

Function = Callable[..., Any]

# Inside this context torch treats npu tensors as the CPU tensors that they are.
as_cpu_tensors: Any = (
    getattr(torch._C, "DisableTorchFunctionSubclass", None) or torch._C.DisableTorchFunction
)

_torch_to = Tensor.to
_HALVES = (torch.float16, torch.bfloat16)
_PRODUCTS = frozenset({"matmul", "__matmul__", "mm", "bmm", "addmm", "baddbmm", "linear", "einsum"})
# These take only a shape from their second argument.
_SHAPED_AS = frozenset({"view_as", "expand_as", "reshape_as"})


class NpuTensor(Tensor):
    """Each device has its own subclass, so marking a result costs one assignment."""

    _npu_index: int

    @classmethod
    def __torch_function__(
        cls, func: Function, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if name == "__get__":
            name = func.__self__.__name__  # type: ignore[attr-defined]
        with as_cpu_tensors():
            if name in _SPECIAL:
                return _SPECIAL[name](*args, **kwargs)
            index: int | None = cls._npu_index
            if kwargs.get("device") is not None:
                index = npu_index(kwargs["device"])
            elif name in _SHAPED_AS:
                index = index_of(args[0])
            return call_on(index, func, name, args, kwargs)

    def __repr__(self, *, tensor_contents: Any = None) -> str:
        text = repr(host_view(self))
        # The device is the first of the `name=value` suffixes.
        suffix = re.search(r",\s+\w+=|\)$", text)
        assert suffix is not None
        return f"{text[: suffix.start()]}, device='{self.device}'{text[suffix.start() :]}"

    def __format__(self, format_spec: str) -> str:
        return format(self.item() if self.dim() == 0 else str(self), format_spec)

    def __reduce_ex__(self, protocol: Any) -> Any:
        # As a CPU tensor, so that a saved file opens outside tla-run.
        return host_view(self).__reduce_ex__(protocol)

    def __copy__(self) -> Tensor:
        return self.detach().requires_grad_(self.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        view = host_view(self)
        view.__dict__.update(self.__dict__)
        return mark(deepcopy(view, memo), self._npu_index)


@cache
def _class_for(index: int) -> type[NpuTensor]:
    return type("Tensor", (NpuTensor,), {"_npu_index": index, "__module__": "torch"})


def index_of(value: object) -> int | None:
    """Returns the npu that a tensor is on, or None for anything else."""
    return value._npu_index if isinstance(value, NpuTensor) else None


def host_view(tensor: Tensor) -> Tensor:
    """Returns a CPU tensor over the same memory."""
    with as_cpu_tensors():
        return tensor.detach().requires_grad_(tensor.requires_grad)


def mark(result: Any, index: int, inputs: Any = ()) -> Any:
    """Puts the tensors of a result on an npu, in place, except those that were passed in."""
    if type(result) is Tensor:
        if not any(result is given for given in inputs):
            result.__class__ = _class_for(index)
    elif isinstance(result, tuple | list) and result and isinstance(result[0], Tensor):
        for item in result:
            mark(item, index, inputs)
    return result


def call_on(index: int | None, func: Function, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    """Calls a torch function as if on npu `index`. None leaves its result where it is."""
    if index is None:
        return func(*args, **kwargs)
    if "device" in kwargs:
        kwargs = {**kwargs, "device": "cpu"}
    with as_cpu_tensors():
        if name.rstrip("_") in RANDOM_FUNCTIONS:
            with npu_random_numbers():
                result = func(*args, **kwargs)
        else:
            result = _compute(func, name, args, kwargs)
    return mark(result, index, (*args, *kwargs.values()))


def _compute(func: Function, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    # On most CPUs torch multiplies 16-bit matrices very slowly, and it lacks some operations.
    if name in _PRODUCTS and (half := _sole_half_type(args, kwargs)):
        return _compute_in_float32(func, half, args, kwargs)
    if name in _LIKE_THE_CHIP and len(args) == 1 and not kwargs and _is_float32_data(args[0]):
        return _LIKE_THE_CHIP[name](args[0])
    try:
        return func(*args, **kwargs)
    except RuntimeError as error:
        in_place = (name.endswith("_") and not name.endswith("__")) or name.startswith("__i")
        half = _sole_half_type(args, kwargs)
        if half is None or "not implemented for" not in str(error):
            raise
    result = _compute_in_float32(func, half, args, kwargs)
    return args[0].copy_(result) if in_place else result


def _is_float32_data(tensor: Tensor) -> bool:
    return bool(tensor.dtype == torch.float32 and tensor.numel() > 1 and not tensor.is_sparse)


def _tree_sum(tensor: Tensor) -> Tensor:
    """Adds adjacent pairs, level by level."""
    level = tensor.reshape(-1)
    while (count := level.numel()) > 1:
        pairs = level[0 : count - 1 : 2] + level[1::2]
        level = torch.cat([pairs, level[-1:]]) if count % 2 else pairs
    return level.reshape(())


def _on_vector_unit(function: Literal["exp", "log"], tensor: Tensor) -> Tensor:
    if tensor.requires_grad:
        return getattr(tensor, function)()
    result = host_view(tensor).clone()  # dense, in some order of its axes
    apply_to_floats(function, result.data_ptr(), result.numel())
    return result


# On a board torch and a kernel share these instructions, so scripts compare the two almost bit for
# bit. The CPU's own order of sums, and its last bits, vary with the processor.
_LIKE_THE_CHIP: dict[str, Function] = {
    "sum": _tree_sum,
    "exp": partial(_on_vector_unit, "exp"),
    "log": partial(_on_vector_unit, "log"),
}


def _sole_half_type(args: Any, kwargs: dict[str, Any]) -> torch.dtype | None:
    """Returns the 16-bit type that all float arguments have, if it is also the result's."""
    if any(isinstance(value, Tensor | torch.dtype) for value in kwargs.values()):
        return None
    types = {arg.dtype for arg in args if isinstance(arg, Tensor) and arg.is_floating_point()}
    if any(isinstance(arg, torch.dtype) for arg in args):
        return None
    return types.pop() if len(types) == 1 and types.issubset(_HALVES) else None


def _compute_in_float32(func: Function, half: torch.dtype, args: Any, kwargs: Any) -> Any:
    def convert(value: Any, source: torch.dtype, target: torch.dtype) -> Any:
        if isinstance(value, tuple) and not isinstance(value, torch.Size):
            return type(value)([convert(item, source, target) for item in value])
        is_source = isinstance(value, Tensor) and value.dtype == source
        return _torch_to(value, target) if is_source else value

    return convert(func(*convert(tuple(args), half, torch.float32), **kwargs), torch.float32, half)


def to(tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Tensor.to for every tensor. A change of device copies."""
    source = target = index_of(tensor)
    if args and isinstance(args[0], Tensor):
        target = index_of(args[0])
    elif args and args[0] is not None and not isinstance(args[0], torch.dtype):
        target = npu_index(args[0])
        args = args if target is None else ("cpu", *args[1:])
    elif kwargs.get("device") is not None:
        target = npu_index(kwargs["device"])
        kwargs = kwargs if target is None else {**kwargs, "device": "cpu"}
    if source is None and target is None:
        return _torch_to(tensor, *args, **kwargs)
    with as_cpu_tensors():
        result = _torch_to(tensor, *args, **kwargs)
        if result is tensor and source != target:
            result = tensor.clone()
    return result if target is None else mark(result, target)


def _type(tensor: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return tensor.type().replace("torch.", "torch.npu.")
    if isinstance(dtype, torch.dtype):
        return to(tensor, dtype)
    return to(tensor, "cpu").type(dtype)


def _refuse_numpy(tensor: NpuTensor, *args: Any, force: bool = False, **kwargs: Any) -> Any:
    if force:
        return to(tensor, "cpu").detach().numpy()
    raise TypeError(
        f"can't convert npu:{tensor._npu_index} device type tensor to numpy. "
        "Use Tensor.cpu() to copy the tensor to host memory first."
    )


# What does not simply run on the CPU and have its result marked, by name.
_SPECIAL: dict[str, Function] = {
    "device": lambda tensor: npu_device(tensor._npu_index),
    "data_ptr": lambda tensor: lend(tensor.data_ptr(), tensor),
    "is_cpu": lambda tensor: False,
    "get_device": lambda tensor: tensor._npu_index,
    "cpu": lambda tensor, **kwargs: to(tensor, "cpu", **kwargs),
    "type_as": lambda tensor, other: to(tensor, other),
    "type": _type,
    "numpy": _refuse_numpy,
    "__array__": _refuse_numpy,
    # Saying no makes a module that changes device replace its parameters, not just their data.
    "_has_compatible_shallow_copy_type": lambda one, other: index_of(one) == index_of(other),
}

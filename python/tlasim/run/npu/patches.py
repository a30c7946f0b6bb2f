"""Teaches the device to the parts of torch that can be called without any npu tensor."""

import copy
import functools
import sys
from typing import Any

import torch

from . import devices, module, random
from .devices import npu_index, required_npu_index
from .tensor import Function, as_cpu_tensors, call_on, index_of, mark, to

_FACTORIES = (
    *("empty", "zeros", "ones", "full", "eye", "arange", "range", "linspace", "logspace", "rand"),
    *("randn", "randint", "randperm", "empty_strided", "scalar_tensor", "tril_indices"),
    *("triu_indices", "bartlett_window", "blackman_window", "hamming_window", "hann_window"),
    "kaiser_window",
)
_LIKE_FACTORIES = ("empty", "zeros", "ones", "full", "rand", "randn", "randint")
_NEW_METHODS = ("empty", "empty_strided", "zeros", "ones", "full", "tensor")
_CONVERTERS = ("tensor", "as_tensor", "asarray", "from_dlpack")


def _requested_device(kwargs: dict[str, Any]) -> Any:
    """The `device=` argument, or else the choice of set_default_device or `with device`."""
    if kwargs.get("device") is not None:
        return kwargs["device"]
    if devices.TORCH_NAMES_DEVICES and torch._C._len_torch_function_stack():
        for mode in reversed(torch.overrides._get_current_function_mode_stack()):
            if isinstance(mode, torch.utils._device.DeviceContext):
                return mode.device
    return None


def _factory(original: Function) -> Function:
    # The others follow their tensor argument rather than the default device.
    from_nothing = original.__name__ in _FACTORIES

    def create(*args: Any, **kwargs: Any) -> Any:
        kwargs.pop("pin_memory", None)
        index = npu_index(_requested_device(kwargs) if from_nothing else kwargs.get("device"))
        if index is None:
            return original(*args, **kwargs)
        return call_on(index, original, original.__name__, args, {**kwargs, "device": "cpu"})

    return create


def _converter(original: Function) -> Function:
    """These may share their argument's memory, but only on the same device."""

    def convert(*args: Any, **kwargs: Any) -> Any:
        kwargs.pop("pin_memory", None)
        if len(args) == 3:
            kwargs["device"] = args[2]
            args = args[:2]
        source = index_of(args[0] if args else kwargs.get("data"))
        device = _requested_device(kwargs)
        target = source if device is None else npu_index(device)
        if source is None and target is None:
            return original(*args, **kwargs)
        if device is not None and target is not None:
            kwargs = {**kwargs, "device": "cpu"}
        with as_cpu_tensors():
            result = original(*args, **kwargs)
            if source != target and original.__name__ != "tensor":
                result = result.clone()
        return result if target is None else mark(result, target)

    return convert


def _move_loaded(value: Any, device: Any) -> Any:
    if isinstance(value, torch.Tensor | torch.nn.Module):
        return value.to(device)
    if isinstance(value, dict):
        moved = copy.copy(value)
        moved.update({key: _move_loaded(item, device) for key, item in value.items()})
        return moved
    if type(value) in (list, tuple):
        return type(value)(_move_loaded(item, device) for item in value)
    return value


def _loader(original: Function) -> Function:
    def load(f: Any, map_location: Any = None, *args: Any, **kwargs: Any) -> Any:
        if npu_index(map_location) is None:
            return original(f, map_location, *args, **kwargs)
        return _move_loaded(original(f, "cpu", *args, **kwargs), map_location)

    return load


def _wrap(owner: Any, name: str, wrapper: Function) -> None:
    original = getattr(owner, name)
    replacement = functools.wraps(original)(wrapper(original))
    setattr(owner, name, replacement)
    # TorchScript knows torch's functions by identity.
    if operator := torch.jit._builtins._find_builtin(original):
        torch.jit._builtins._register_builtin(replacement, operator)


def _replace_constructor(name: str, construct: Function) -> None:
    """Replaces a class of torch with one that has the same instances."""
    original = getattr(torch, name)

    class Meta(type):
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return construct(*args, **kwargs)

        def __instancecheck__(cls, value: object) -> bool:
            is_legacy_device = name == "device" and isinstance(value, devices.LegacyDevice)
            return is_legacy_device or isinstance(value, original)

        def __getattr__(cls, attribute: str) -> Any:
            return getattr(original, attribute)

    setattr(torch, name, Meta(name, (), {"__module__": "torch", "__doc__": original.__doc__}))


def _name_the_device() -> None:
    if devices.TORCH_NAMES_DEVICES:
        from torch.utils import _device

        # This caches what `with torch.device(...)` affects, and must see the originals.
        _device._device_constructors()
        torch.utils.rename_privateuse1_backend("npu")
    else:
        _replace_constructor("device", devices.legacy_device)
        _wrap(torch, "manual_seed", _seed_both)
        _wrap(torch._C._nn, "_parse_to", _parse_legacy_device)
    torch.npu = sys.modules["torch.npu"] = module


def _seed_both(original: Function) -> Function:
    def manual_seed(seed: int) -> Any:
        random.manual_seed(seed)
        return original(seed)

    return manual_seed


def _parse_legacy_device(original: Function) -> Function:
    """Serves Module.to."""

    def parse(*args: Any, **kwargs: Any) -> Any:
        index = npu_index(args[0] if args else kwargs.get("device"))
        if index is None:
            return original(*args, **kwargs)
        kwargs.pop("device", None)
        return devices.npu_device(index), *original("cpu", *args[1:], **kwargs)[1:]

    return parse


def _tensor_npu(tensor: torch.Tensor, device: object = None, *args: Any, **kwargs: Any) -> Any:
    index = index_of(tensor) if device is None else None
    index = required_npu_index(device) if index is None else index
    return to(tensor, f"npu:{index}", None, *args, **kwargs)


def patch_torch() -> None:
    _name_the_device()
    for name in (*_FACTORIES, "normal", *(f"{name}_like" for name in _LIKE_FACTORIES)):
        _wrap(torch, name, _factory)
    for name in _NEW_METHODS:
        _wrap(torch.Tensor, f"new_{name}", _factory)
    for name in _CONVERTERS:
        _wrap(torch, name, _converter)
    _wrap(torch, "load", _loader)
    _replace_constructor("Generator", random.make_generator)

    tensor: Any = torch.Tensor
    tensor.to = to
    # The device reads any host memory, so pinning is only the copy.
    tensor.pin_memory = lambda self, device=None: self.clone()
    tensor.npu = _tensor_npu
    tensor.is_npu = property(lambda self: index_of(self) is not None)
    layer: Any = torch.nn.Module
    layer.npu = lambda self, device=None: self._apply(lambda each: each.npu(device))

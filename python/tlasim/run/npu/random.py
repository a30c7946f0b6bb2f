"""The npu's random numbers, which as on a board neither follow nor disturb the CPU's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from .devices import npu_device, npu_index

# Names of the torch functions and methods that draw numbers, less any trailing underscore.
RANDOM_FUNCTIONS = frozenset(
    {"rand", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like", "random"}
    | {"uniform", "normal", "log_normal", "bernoulli", "multinomial", "poisson", "exponential"}
    | {"cauchy", "geometric", "dropout", "kaiming_uniform"}
)

# Without it, equal seeds would fill a CPU tensor and an npu tensor with the same values.
_SEED_MASK = 0x6E7075

_TorchGenerator = torch.Generator
_stream = _TorchGenerator()


class NpuGenerator(torch.Generator):
    index = 0

    @property
    def device(self) -> Any:
        return npu_device(self.index)


def make_generator(device: Any = "cpu") -> Any:
    """The constructor of torch.Generator."""
    index = npu_index(device)
    if index is None:
        return _TorchGenerator(device)
    generator = NpuGenerator()
    generator.index = index
    return generator


def manual_seed(seed: int) -> None:
    """Seeds the random numbers of all npu devices."""
    _stream.manual_seed(int(seed) ^ _SEED_MASK)


def initial_seed() -> int:
    return int(_stream.initial_seed()) ^ _SEED_MASK


def get_rng_state(device: object = None) -> torch.Tensor:
    return _stream.get_state()


def set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
    _stream.set_state(new_state)


@contextmanager
def npu_random_numbers() -> Iterator[None]:
    """Lends the npu's state to the default generator: not every function takes `generator=`."""
    cpu_state = torch.default_generator.get_state()
    torch.default_generator.set_state(_stream.get_state())
    try:
        yield
    finally:
        _stream.set_state(torch.default_generator.get_state())
        torch.default_generator.set_state(cpu_state)

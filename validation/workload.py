"""A kernel with its sizes and tiling, ready to be compiled and launched."""

from __future__ import annotations

import abc
import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import tlasim.tla as tla
from tlasim.errors import TlaPortabilityWarning
from tlasim.host.compiled import CompiledKernel
from tlasim.host.result import TlaExecutionResult
from tlasim.language.enums import LayoutTag

from .targets import DEFAULT_ARCH

Array = NDArray[Any]
DType = type[tla.Numeric]

# Some of the originals fill UB to its end.
_WHOLE_UB = "--cce-disable-asc-reserved-ubuf --cce-disable-vf-stack-reserved-ubuf"
_STORAGE: dict[DType, Any] = {
    tla.Float32: np.float32,
    tla.Int8: np.int8,
    tla.Int32: np.int32,
    tla.Float16: np.float16,
    tla.BFloat16: ml_dtypes.bfloat16,
}


@dataclass(frozen=True)
class Operand:
    """A matrix in global memory. Floats of 8 bits and fewer are held as bytes."""

    shape: tuple[int, int]
    dtype: DType
    layout: LayoutTag = tla.arch.RowMajor

    def zeros(self) -> Array:
        """Its memory, whose pages cost nothing until they are touched."""
        by_column = self.layout in (tla.arch.ColumnMajor, tla.arch.ColMajorMxScaleB)
        outer, inner = reversed(self.shape) if by_column else self.shape
        if self.dtype in _STORAGE:
            return np.zeros((outer, inner), _STORAGE[self.dtype])
        return np.zeros((outer, inner * self.dtype.width // 8), np.uint8)

    def tensor(self, array: Array) -> tla.Tensor:
        return tla.from_dlpack(
            array, layout_tag=self.layout, origin_shape=self.shape, element_type=self.dtype
        )


class Workload(abc.ABC):
    """The base of frozen dataclasses, so that equal workloads are compiled and timed once."""

    @property
    @abc.abstractmethod
    def blocks(self) -> int:
        """The number of blocks to launch."""

    @abc.abstractmethod
    def operands(self) -> Sequence[Operand]:
        """The inputs, then the output, then any scratch memory."""

    @abc.abstractmethod
    def stage(self, *tensors: tla.Tensor) -> None:
        """The kernel's body, given a tensor for each operand."""

    def launch(
        self, arrays: Sequence[Array] | None = None, arch: str = DEFAULT_ARCH
    ) -> TlaExecutionResult:
        """Runs under the current `tlasim.options`, by default on zeros."""
        return _compile(self, arch)(self._tensors(arrays), block_num=self.blocks)

    def _tensors(self, arrays: Sequence[Array] | None = None) -> tuple[tla.Tensor, ...]:
        operands = self.operands()
        arrays = arrays or [operand.zeros() for operand in operands]
        return tuple(o.tensor(array) for o, array in zip(operands, arrays, strict=True))


@tla.kernel
def experiment(tensors: tuple[tla.Tensor, ...], workload: tla.Constexpr[Any]) -> None:
    workload.stage(*tensors)


@functools.cache
def _compile(workload: Workload, arch: str) -> CompiledKernel:
    with warnings.catch_warnings():
        # The kernels share code through classes, which the vendor's compiler does not stage.
        warnings.simplefilter("ignore", TlaPortabilityWarning)
        options = f"--npu-arch {arch} {_WHOLE_UB}"
        return tla.compile(experiment, workload._tensors(), workload, options=options)

"""What the examples share on the host: random data, the check against NumPy, the command line.

Each example has a `prepare(...)` that compiles its kernel and gives a `Problem`:

    result = matmul.prepare(m=100, n=200, k=300).run()
"""

from __future__ import annotations

import argparse
import contextlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

import tlasim.tla as tla
from tlasim.errors import TlaError

Array = npt.NDArray[Any]


class Mismatch(Exception):
    """A kernel's output is not NumPy's."""


@dataclass
class Problem:
    """A compiled kernel with its arguments, and NumPy's way to the same result."""

    compiled: tla.CompiledKernel
    arguments: tuple[Any, ...]
    block_num: int
    inputs: tuple[Array, ...]
    output: Array
    # Takes the inputs as float32.
    reference: Callable[..., Array]
    # The error allowed, as a part of the largest expected value.
    tolerance: float

    def launch(self) -> tla.TlaExecutionResult:
        return self.compiled(*self.arguments, block_num=self.block_num)

    def float_inputs(self) -> list[Array]:
        return [array.astype(np.float32, copy=False) for array in self.inputs]

    def check(self, expected: Array | None = None) -> None:
        """Raises Mismatch unless the output is as expected, by default by the reference."""
        if expected is None:
            expected = self.reference(*self.float_inputs())
        error = np.abs(self.output.astype(np.float32, copy=False) - expected).max()
        allowed = self.tolerance * np.abs(expected).max()
        if not error <= allowed:
            raise Mismatch(f"differs from NumPy by {error:.3g}; allowed: {allowed:.3g}")

    def run(self) -> tla.TlaExecutionResult:
        """Launches the kernel and checks its output."""
        result = self.launch()
        self.check()
        return result


def numpy_type(name: str) -> np.dtype[Any]:
    """The type of this name. NumPy knows bfloat16 and the fp8 types through ml_dtypes."""
    if not hasattr(np, name):
        with contextlib.suppress(ImportError):
            import ml_dtypes  # noqa: F401
    try:
        return np.dtype(name)
    except TypeError:
        raise ValueError(f"unknown type {name!r}; bfloat16 and fp8 need ml_dtypes") from None


def rounding_error(dtype: str) -> float:
    """A tolerance for a result that is computed in float32 and stored in this type."""
    if numpy_type(dtype).kind == "i":
        return 0.0
    return {"float16": 2**-10, "bfloat16": 2**-7}.get(dtype, 1e-5)


def random_array(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Array:
    """Normally distributed floats, or small integers."""
    if numpy_type(dtype).kind == "i":
        return rng.integers(-8, 8, shape).astype(dtype)
    return rng.standard_normal(shape, np.float32).astype(dtype, copy=False)


def unwritten(shape: tuple[int, ...], dtype: str) -> Array:
    """An output in which an element that the kernel misses will fail the check."""
    return np.full(shape, np.iinfo(dtype).max if numpy_type(dtype).kind == "i" else np.nan, dtype)


def tensor(array: Array, column_major: bool = False) -> tla.Tensor:
    """The array as an argument of any extent. In column-major order it is a copy."""
    if column_major:
        view = tla.from_dlpack(np.ascontiguousarray(array.T), layout_tag=tla.arch.ColumnMajor)
    else:
        view = tla.from_dlpack(array, layout_tag=tla.arch.RowMajor)
    return view.mark_layout_dynamic()


def _parser(prepare: Callable[..., Problem]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=sys.modules[prepare.__module__].__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    for name, parameter in inspect.signature(prepare).parameters.items():
        flag, default = "--" + name.replace("_", "-"), parameter.default
        if default is False:
            parser.add_argument(flag, action="store_true")
        else:
            parser.add_argument(flag, type=type(default), default=default, help=f"[{default}]")
    parser.add_argument("--save", metavar="FILE", help="write the kernel for tla-sim")
    return parser


def main(prepare: Callable[..., Problem]) -> None:
    """Runs an example, with a command-line flag for each parameter of its `prepare`."""
    parser = _parser(prepare)
    parameters = vars(parser.parse_args())
    save = parameters.pop("save")
    for name, value in parameters.items():
        if type(value) is int and value < 1 and name != "seed":
            parser.error(f"--{name.replace('_', '-')} must be at least 1")
    try:
        problem = prepare(**parameters)
        if save is not None:
            problem.compiled.save(save, problem.block_num)
        result = problem.run()
    except (tla.TlaCoreAPIError, tla.TlaExecutionError, Mismatch) as error:
        sys.exit(f"{parser.prog}: {error}")
    except (TlaError, ValueError) as error:
        parser.error(str(error))
    source = "Predicted" if result.cycles else "Measured"  # a board counts no cycles
    print(f"Agrees with NumPy. {source} time on {result.chip}: {result.time_us:.2f} us")

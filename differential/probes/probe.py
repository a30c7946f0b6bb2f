"""A probe, and the frames of assembly text that most probes share."""

from __future__ import annotations

import string
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from tlasim import _native

Array = npt.NDArray[Any]
BARRIER = "pipe_barrier ALL"


@dataclass(frozen=True)
class Probe:
    """A small kernel whose output `y` shows what an instruction does, or whether a guess holds.

    `expected` is worked out with NumPy. Unless `inputs` has a `y`, that starts as a pattern.
    """

    name: str
    code: str
    inputs: Mapping[str, Array]
    expected: Array
    # What it is the probe of; the name, if this is empty.
    instructions: tuple[str, ...] = ()
    # What the simulator assumes where the vendor's documents are silent.
    guess: str = ""
    blocks: int = 1
    ulp: int = 0
    # It may stall a board until the timeout, or fault, if the guess is wrong; or it must stall.
    is_risky: bool = False
    hangs: bool = False
    prints: tuple[str, ...] = ()

    def arrays(self) -> dict[str, Array]:
        """Fresh arguments."""
        arrays = {name: array.copy() for name, array in self.inputs.items()}
        return {**arrays, "y": arrays.get("y", unwritten(self.expected))}

    def source(self, arch: str) -> str:
        lines = [f'.kernel "{self.name}" arch=dav{arch}']
        for name, array in self.arrays().items():
            fields = f"type={type_of(array)} origin=[{array.size}] read_only={int(name != 'y')}"
            lines.append(f".argument {name} {fields}")
        return "\n".join([*lines, self.code, ""])

    def simulate(self, chip: _native.Chip, capture: Path | None = None) -> list[str]:
        """Runs it, and lists where the simulator is at odds with NumPy."""
        arrays = self.arrays()
        kernel = _native.Kernel.assemble(self.source(chip.arch), f"{self.name}.s")
        run = _native.launch(
            kernel,
            [_argument(array) for array in arrays.values()],
            block_num=self.blocks,
            chip=chip,
            check=not self.guess,  # a guess is often about what the checker forbids
            threads=1,
            capture_dir=capture,
        )
        if self.hangs:
            return [] if [f["kind"] for f in run.findings] == ["deadlock"] else ["it did not hang"]
        problems = [f["text"] for f in run.findings]
        printed = "\n".join(line for _, line in run.printed)
        problems += [f"{text!r} is not printed" for text in self.prints if text not in printed]
        got, expected = arrays["y"].ravel(), self.expected.ravel()
        if (wrong := np.flatnonzero(~_agree(got, expected, self.ulp))).size:
            problems.append(f"y[{wrong[0]}] is {got[wrong[0]]}, not {expected[wrong[0]]}")
        return problems


def _agree(got: Array, expected: Array, ulp: int) -> Array:
    if got.dtype.kind != "f":
        return np.asarray(got == expected)
    with np.errstate(invalid="ignore"):
        is_near = np.abs(got - expected) <= ulp * np.spacing(np.abs(expected))
    return np.asarray(is_near | (got == expected) | (np.isnan(got) & np.isnan(expected)))


def _argument(array: Array) -> _native.TensorArgument:
    layout = _native.packed_layout("RowMajor", type_of(array), [array.size])
    return _native.TensorArgument(
        type_of(array), array.ctypes.data, array.nbytes, layout, array_shape=array.shape
    )


def type_of(array: Array) -> str:
    return f"{array.dtype.kind}{8 * array.itemsize}"


def bits(array: Array) -> Array:
    """The encodings, which are compared exactly, so that NaNs and the sign of zero count."""
    return np.ascontiguousarray(array).view(f"u{array.itemsize}")


def array_of(dtype: str, values: Any, count: int | None = None) -> Array:
    """The values, repeated up to `count`."""
    array = np.array(values, dtype)
    return array if count is None else np.resize(array, count)


def unwritten(like: Array) -> Array:
    return np.full(like.nbytes, 0x55, np.uint8).view(like.dtype).reshape(like.shape)


def sample(dtype: str, shape: int | tuple[int, ...], seed: int, limit: int = 100) -> Array:
    """Small numbers, so that sums of their products are exact in any order."""
    whole = np.random.default_rng(seed).integers(-limit, limit, shape)
    return np.asarray((whole / 4 if dtype[0] == "f" else whole).astype(dtype))


def in_ub(
    name: str,
    body: str,
    inputs: Mapping[str, Array],
    expected: Array,
    functions: str = "",
    **fields: Any,
) -> Probe:
    """A vector program that runs `body` between copies of each tensor to UB, and of `y` back.

    `$a` is the address of `a` in UB, and `$gm_a` in global memory. Registers from r10 are free.
    """
    arrays = {**inputs, "y": inputs.get("y", expected)}
    head, start = [], []
    places: dict[str, str] = {}
    for number, (tensor, array) in enumerate(arrays.items()):
        head.append(f".allocation {tensor} memory=ub address={8192 * number} bytes=8192")
        places |= {tensor: f"r{number}", f"gm_{tensor}": f"r{5 + number}"}
        start.append(f"addr ${tensor}, {tensor}\narg $gm_{tensor}, {tensor}, value")
        start.append(f"copy_gm2ub ${tensor}, $gm_{tensor}, 1, {array.nbytes}, type=u8")
    finish = f"copy_ub2gm $gm_y, $y, 1, {expected.nbytes}, type=u8"
    main = [".function main kind=vector", *start, BARRIER, body, BARRIER, finish]
    code = string.Template("\n".join([*head, *main, functions])).substitute(places)
    return Probe(name, code, inputs, expected, **fields)


def in_function(
    name: str, body: str, inputs: Mapping[str, Array], expected: Array, threads: int = 0, **f: Any
) -> Probe:
    """As `in_ub`, with `body` in a SIMD function, or with `threads` in a SIMT one."""
    names = ", ".join(f"${tensor}" for tensor in {**inputs, "y": None})
    call = f"call_simt f, {threads}, 1, 1, {names}" if threads else f"call_simd f, {names}"
    kind = "simt" if threads else "simd spill_slots=1"
    function = f".function f kind={kind} parameters={names.count('$')}\n{body}"
    return in_ub(name, call, inputs, expected, function, **f)

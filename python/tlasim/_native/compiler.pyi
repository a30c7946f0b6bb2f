"""The compiler: builds a kernel in the tla dialect, and turns it into a kernel.bin."""

from collections.abc import Mapping, Sequence
from typing import Literal

from . import Kernel, Layout

Frame = tuple[str, int, str]
"""A file, a line and a function."""

Attribute = bool | int | str | Sequence[int]

class CompileError(Exception):
    """A fault of the kernel. Its arguments are `message`, `frames` and `notes`.

    `frames` is the place, innermost call first; each note is a message with its own frames.
    """

class Type:
    @property
    def kind(
        self,
    ) -> Literal[
        "scalar", "pointer", "tensor", "vector", "mask", "flag", "cross_flag", "mutex"
    ]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def memory(self) -> str: ...
    @property
    def lanes(self) -> int: ...
    @property
    def tag(self) -> str: ...
    def numbers(self, field: Literal["shape", "stride", "origin", "coord"]) -> list[int | None]:
        """A tensor's flat numbers, with None for those known only at run time."""

class Value:
    @property
    def type(self) -> Type: ...
    @property
    def constant(self) -> int | None:
        """What the register holds, if this is a `tla.constant`."""

Operand = Value | int
"""A Python int becomes an Int32 constant, or an Int64 if it is too large."""

class Builder:
    """Appends operations to one kernel, and checks each at once. Any call may raise CompileError,
    also for a value whose region has been closed."""

    def __init__(self, name: str, auto_sync: bool, frames: Sequence[Frame]) -> None: ...
    def set_location(self, frames: Sequence[Frame]) -> None:
        """The place of the operations to come, innermost call first."""

    def add_tensor_argument(
        self,
        name: str,
        dtype: str,
        memory: str,
        layout: Layout,
        sample_layout: Layout,
        sample_shape: Sequence[int],
        sample_data: bytes,
    ) -> Value: ...
    def add_scalar_argument(self, name: str, dtype: str, sample_bits: int) -> Value: ...
    def constant(self, dtype: str, bits: int) -> Value:
        """Usable anywhere in the kernel, whichever region is open."""

    def op(
        self, name: str, operands: Sequence[Operand] = (), attributes: Mapping[str, Attribute] = ...
    ) -> list[Value]:
        """An operation of compiler/lib/dialect/tla.td, named without the dialect."""

    def begin_region(
        self, name: str, operands: Sequence[Operand] = (), attributes: Mapping[str, Attribute] = ...
    ) -> None:
        """Opens a `cube`, `vector`, `vec_func` or `mutex_guard`."""

    def end_region(self) -> None: ...
    def begin_if(self, condition: Value) -> None: ...
    def begin_else(self) -> None: ...
    def end_if(self, then_values: Sequence[Value], else_values: Sequence[Value]) -> list[Value]:
        """Two tensors may differ in their numbers; the result keeps those that agree."""

    def begin_for(
        self, start: Operand, stop: Operand, step: Operand, initial: Sequence[Value]
    ) -> list[Value]:
        """Gives the index, and then the carried values."""

    def begin_loop(self, initial: Sequence[Value]) -> list[Value]:
        """Opens a `while` loop, and gives the carried values."""

    def loop_while(self, condition: Value) -> None:
        """Leaves the loop, with the values that this round began with, unless this holds."""

    def end_loop(self, carried: Sequence[Value]) -> list[Value]:
        """Closes either kind of loop."""

    def text(self) -> str:
        """The finished kernel as MLIR, with its source lines."""

    def compile(
        self,
        options: Sequence[str],
        sources: Mapping[str, str],
        cache_dir: str | None = None,
        natives: Sequence[object] = (),
    ) -> Compiled:
        """`options` are tla-compile's flags, and `sources` the text of the files that frames name.

        With `cache_dir`, a valid entry there is used and a missing or damaged one written, unless
        `options` has --force-recompile, which only writes. The kernel carries the C++ of `natives`,
        which are the NativeCode of host/native.py.
        """

class Compiled:
    kernel: Kernel
    cache_key: str
    path: str | None
    """The cache entry's kernel.bin; None without a cache, or if it cannot be written."""
    from_cache: bool
    def lowered_text(self) -> str:
        """The kernel in the ascend dialect."""

    def with_recipe(self) -> Kernel:
        """A copy of the kernel that also carries its TLA and options."""

    def pass_dumps(self) -> list[tuple[str, str]]:
        """Each pass's name, with the MLIR after it."""

def check_options(options: Sequence[str]) -> None:
    """Raises the module's input error for a flag or a value that tla-compile does not take."""

def build_for_host(kernel: Kernel) -> None:
    """Builds the kernel's C++ as a launch would. Raises NativeBuildError or NoHostCompiler."""

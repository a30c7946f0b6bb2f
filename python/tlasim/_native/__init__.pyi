"""The C++ half of the package: kernels, layouts, the chip's arithmetic, and launches.

Enumerations are strings, spelled as in isa/include/isa: element types such as "f16", layout tags
such as "RowMajor", memories such as "ub". An unknown spelling raises InputError.
"""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

from . import compiler as compiler

__version__: str

class InputError(Exception):
    """Bad usage, or a file that cannot be read or written. The message is meant for the user."""

class NativeBuildError(InputError):
    """A kernel's C++ does not compile."""

class NoHostCompiler(InputError):
    """There is no C++ compiler to build it with."""

class ArgumentError(InputError):
    """A launch's arguments or block count do not match the kernel."""

class DeviceError(InputError):
    """CANN or the board is missing, or failed."""

# Numbers. `bits` is an element's encoding, or a scalar as a register holds it: a signed 64-bit
# number, sign-extended for signed types. Any Python int is taken, by its low 64 bits.

def bits_of(dtype: str) -> int:
    """The width in memory: 8 for "i1", 4 for fp4."""

def to_register(dtype: str, bits: int) -> int:
    """Wraps to the type's width."""

def encode_float(dtype: str, value: float) -> int:
    """Rounds to nearest, ties to even."""

def decode_float(dtype: str, bits: int) -> float: ...
def evaluate(mnemonic: str, operands: Sequence[int | str]) -> int | None:
    """A scalar instruction of instructions.def, given its operands after the result.

    Such as `evaluate("cmp", ["f32", "lt", a, b])`. None for an integer division by zero.
    """

def apply_to_floats(function: Literal["exp", "log"], address: int, count: int) -> None:
    """Replaces `count` f32 values at `address` with what the vector unit gives for them."""

class Layout:
    """Where a tensor's elements lie, as isa/layout.h has it. None is a dynamic number."""

    def __init__(
        self,
        tag: str,
        shape: Sequence[int | None],
        stride: Sequence[int | None],
        origin: Sequence[int | None],
        coord: Sequence[int | None],
    ) -> None: ...
    @property
    def tag(self) -> str: ...
    @property
    def shape(self) -> list[int | None]: ...
    @property
    def stride(self) -> list[int | None]: ...
    @property
    def origin(self) -> list[int | None]: ...
    @property
    def coord(self) -> list[int | None]: ...
    def span_bytes(self, dtype: str) -> int:
        """From the pointer to the end of the last element. No number may be dynamic."""

def packed_layout(tag: str, dtype: str, origin: Sequence[int], align_pitch: bool = False) -> Layout:
    """The densest layout of this logical extent."""

class Parameter:
    """An argument as the kernel declares it."""

    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> str: ...
    @property
    def layout(self) -> Layout | None:
        """None for a scalar."""

class Kernel:
    """The content of a kernel.bin."""

    @staticmethod
    def from_bytes(data: bytes, file_name: str = "kernel.bin") -> Kernel: ...
    @staticmethod
    def assemble(text: str, file_name: str = "kernel.s") -> Kernel: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: str | PathLike[str], block_num: int | None = None) -> None:
        """`block_num` is kept in the file, for `tla-sim kernel.bin` alone."""

    def disassemble(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def arch(self) -> str:
        """As --npu-arch takes it, such as "3510"."""

    @property
    def arguments(self) -> list[Parameter]: ...

class Chip:
    def __init__(self, name_or_path: str) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def arch(self) -> str: ...
    @property
    def clusters(self) -> int:
        """Each has one cube core and two vector cores."""

    @property
    def ub_runtime_reserve(self) -> int: ...
    @property
    def ub_stack_reserve(self) -> int: ...
    @property
    def ub_simt_reserve(self) -> int: ...
    def capacity(self, memory: str) -> int:
        """In bytes, with nothing reserved."""

    def with_values(self, settings: Sequence[str]) -> Chip:
        """A copy with settings such as "l2.mib=64". Raises InputError, which names the key."""

class KeptL2:
    """What launches with `l2="keep"` have left in L2."""

    def forget(self, address: int, size: int) -> None:
        """The host has freed these bytes, so no later tensor finds them in L2."""

def default_chip(arch: str = "3510") -> Chip: ...

class DlpackTensor:
    """A view of an array in the memory of the host or a board, which it keeps alive.

    `source` has `__dlpack__`, or is a capsule. Raises InputError for memory on another device,
    an element type that the chip lacks, and a used capsule; the source's own errors pass through.
    """

    def __init__(self, source: object) -> None: ...
    @property
    def address(self) -> int: ...
    @property
    def dtype(self) -> str:
        """For fp4, `shape` and `strides` count bytes, each of two elements."""

    @property
    def shape(self) -> list[int]: ...
    @property
    def strides(self) -> list[int]:
        """In elements."""

    @property
    def read_only(self) -> bool: ...
    @property
    def npu(self) -> int | None:
        """The board that holds it, or None for host memory."""

class ScalarArgument:
    def __init__(self, dtype: str, bits: int) -> None: ...

class TensorArgument:
    """`size` bytes at `address`, which the caller or `owner` keeps alive during the launch.

    `array_shape` is the shape of the array that holds them, if that is C-contiguous. It only
    shapes the tensor's dataset in the out.h5 of a replay.
    """

    def __init__(
        self,
        dtype: str,
        address: int,
        size: int,
        layout: Layout,
        write_protected: bool = False,
        array_shape: Sequence[int] = (),
        on_device: bool = False,
        owner: object = None,
    ) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def on_device(self) -> bool:
        """Whether `address` is a board's."""

class SourceLine(TypedDict):
    file: str
    line: int
    function: str
    text: str

class _Occasion(TypedDict, total=False):
    core: str
    pipe: str
    block: int
    iterations: list[int]

class _Buffer(TypedDict, total=False):
    buffer: str
    bytes: list[int]

class FindingLocation(SourceLine, _Occasion):
    note: str
    callers: list[SourceLine]

class Finding(_Buffer):
    """As `tla-sim --json` gives it, and `text` as it prints it."""

    kind: str
    severity: Literal["warning", "error"]
    message: str
    locations: list[FindingLocation]
    fix: str
    count: int
    text: str

class PipeActivity(TypedDict):
    """One pipe, over the cores of one kind that ran. Shares are of the kernel's cycles."""

    core: Literal["cube", "vector"]
    pipe: str
    cores: int
    busy_cycles: int
    mean_share: float
    max_share: float

class Result:
    @property
    def chip(self) -> str: ...
    @property
    def values_only(self) -> bool: ...
    @property
    def cycles(self) -> int: ...
    @property
    def time_us(self) -> float: ...
    @property
    def l2_hit_bytes(self) -> int: ...
    @property
    def l2_miss_bytes(self) -> int: ...
    @property
    def findings(self) -> list[Finding]: ...
    @property
    def pipes(self) -> list[PipeActivity]: ...
    @property
    def printed(self) -> list[tuple[Literal["scalar", "tensor"], str]]:
        """The kernel's prints in simulated order, without line breaks at their ends."""
    def save_trace(self, kernel: Kernel, path: str | PathLike[str]) -> None:
        """Repeats the timing of this launch of `kernel`, without its tensors, into a trace.h5."""

def make_page(trace: str | PathLike[str], max_events: int) -> str:
    """The page of `tla-view`."""

def analyze(trace: str | PathLike[str]) -> str:
    """What `tla-view --json` prints."""

def write_file(path: str | PathLike[str], content: bytes) -> None:
    """Whole or not at all."""

def host_targets() -> list[str]:
    """The Highway targets that data work can use here, best first."""

def use_host_target(name: str) -> None:
    """For tests, between launches. An empty name is the best."""

DEFAULT_WATCH_MIB: float
MAX_WATCH_MIB: float

def parse_watched_line(text: str | bytes) -> tuple[str, int]: ...
def is_watched_file(file: str, path: str) -> bool: ...
def compile_twin(
    kernel: Kernel, lines: Sequence[str]
) -> tuple[Kernel | None, list[tuple[str, bool]]]:
    """With, for each line, why it has no probe and whether another kernel might have one."""

class Watch:
    """What `launch` fills with the values of a twin's probes. As a buffer, it is their elements."""

    def __init__(self, twin: Kernel, lines: Sequence[str], max_mib: float) -> None: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def variables(self) -> list[tuple[str, str, int, str, str, str, str, list[str]]]:
        """Name, file, line, kind, dtype, NumPy's dtype, memory, and the variables of loops."""

    def values(self) -> list[tuple[int, int, str, int, int, int, list[int], list[int], int]]:
        """Variable, block, core, sub-block, thread or -1, iteration, loops, shape and offset."""

    def notes(self) -> list[str]: ...
    def summary(self, chosen: Sequence[int] | None) -> str: ...
    def add_to_trace(self, trace: str | PathLike[str]) -> None: ...

def launch(
    kernel: Kernel,
    arguments: Sequence[ScalarArgument | TensorArgument],
    *,
    block_num: int = 1,
    dynamic_ub_bytes: int = 0,
    chip: Chip | None = None,
    timing_only: bool = False,
    check: bool = True,
    strict: bool = False,
    threads: int = 0,
    capture_dir: str | PathLike[str] | None = None,
    l2: str = "cold",
    kept_l2: KeptL2 | None = None,
    unused_sync: bool = False,
    jitter: int = 0,
    budget: int = ...,
    progress: bool = False,
    check_values: bool = False,
    watch: Watch | None = None,
) -> Result:
    """Runs the kernel without the GIL; Ctrl-C raises KeyboardInterrupt. It prints nothing.

    The kernel's faults come back as findings, which `strict` all makes errors. `threads=0` is
    one per host core. With `capture_dir`, `<n>-<kernel>/{kernel.bin,case.h5}` are written first,
    and trace.h5 beside them as it runs.
    """

MAX_THREADS: int
MAX_BLOCKS: int
MAX_SIMT_THREADS: int
DEFAULT_BUDGET: int
DEFAULT_TIMEOUT: float
# By name: the architecture, and whether it is a board.
PLATFORMS: dict[str, tuple[str, bool]]

def mnemonics(arch: str) -> list[str]:
    """The instructions of a chip."""

class Board:
    """A hold on CANN, as runtime/board.h has it. Every call may raise DeviceError."""

    def __init__(self, device: int) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def arch(self) -> str: ...
    @property
    def cube_cores(self) -> int: ...
    def close(self) -> None: ...
    def copy_to_host(
        self, tensor: TensorArgument, device: int, stream: int | None
    ) -> TensorArgument: ...
    def launch(
        self,
        kernel: Kernel,
        arguments: Sequence[ScalarArgument | TensorArgument],
        *,
        block_num: int,
        dynamic_ub_bytes: int,
        device: int,
        stream: int | None,
        timeout: float,
        chip: Chip | None,
        capture_dir: str | PathLike[str] | None,
    ) -> Result:
        """A kernel that does not build, hangs or faults raises InputError. `chip` is captured."""

class Comparison:
    @property
    def mismatches(self) -> int: ...
    def text(self) -> str: ...
    def svg(self) -> str: ...
    def save_picture(self, path: str | PathLike[str]) -> None: ...
    def tensors(self) -> list[dict[str, Any]]: ...

def output_indices(kernel: Kernel) -> list[int]:
    """The arguments that are tensors which the kernel may write."""

def compare(
    kernel: Kernel,
    result: Result,
    expected: Sequence[tuple[int, TensorArgument, str, int, Sequence[int], int]],
    bounds: Sequence[tuple[str, str]],
) -> Comparison:
    """Each of `expected` is an argument's index, its tensor on the host, and the kind, item size,
    shape and address of a C-ordered NumPy array. `bounds` are such as ("rtol", "f16=1e-3").
    """

def blocks_of_grid(
    kernel: Kernel, arguments: Sequence[ScalarArgument | TensorArgument]
) -> int | None:
    """The block count that the kernel's launch frame gives, if it has one. Raises InputError."""

def format_tensor_print(
    values: Sequence[float],
    *,
    shape: Sequence[int],
    dtype: str = "f32",
    call: int | None = None,
    block: int | None = None,
    position: str | None = None,
    subblock: int | None = None,
) -> str:
    """The line that `tla.print` gives for a tensor of these numbers."""

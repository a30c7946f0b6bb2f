"""A compiled kernel, and its launches."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from .. import _native, settings
from .._native import compiler
from ..errors import (
    TlaError,
    TlaExecutionError,
    TlaOptionError,
    TlaRuntimeUnavailableError,
    TlaUnsupportedAbiError,
    entry_point,
)
from ..language.operands import known_int
from ..staging.trace import Generation, warn_at_user
from . import board, kept_l2, listeners, timeline
from .arguments import Arguments, LaunchArgument
from .compile_options import LAUNCH_KEYWORDS, is_compile_keyword, warn_of_ignored
from .resources import Resources
from .result import TlaExecutionResult, write_prints
from .twin import Twins


class Artifacts:
    """What a compilation left, under the names of release 2.1."""

    hivmc_path = None

    def __init__(self, kernel: CompiledKernel) -> None:
        self.MLIR = kernel.tlair_mlir
        self.LLVM = kernel.lowered_llvm
        self.BINARY = kernel.kernel_binary_path
        self.cache_dir = kernel.cache_dir
        self.cache_key = kernel.cache_key


def _count(name: str, value: object, default: int) -> int:
    number = default if value is None else known_int(value)
    if number is None or not 0 <= number < 1 << 62:
        raise TlaUnsupportedAbiError(f"`{name}` must be a positive int, not {value!r}")
    return number


def launch_values(values: Sequence[Any], args: Sequence[Any] | None) -> Sequence[Any]:
    """The arguments of a launch, which come either by position or as `args=`."""
    if args is not None and not isinstance(args, Sequence):
        raise TlaUnsupportedAbiError(f"`args` must be a tuple or a list, not {args!r}")
    if values and args:
        raise TlaUnsupportedAbiError("give a launch's arguments by position or as `args`, not both")
    return values or args or ()


class CompiledKernel:
    """What `tla.compile` gives. Calling it launches the kernel."""

    def __init__(
        self,
        builder: compiler.Builder,
        compiled: compiler.Compiled,
        arguments: Arguments,
        generation: Generation,
        flags: Sequence[str],
    ) -> None:
        self._builder = builder
        self._compiled = compiled
        self._kernel = compiled.kernel
        self._arguments = arguments
        self._generation = generation
        self._known_resources: Resources | None = None
        self._flags = flags
        self._twins = Twins(compiled)

    @property
    def entrypoint(self) -> str:
        """The kernel's name."""
        return self._kernel.name

    @property
    def cache_key(self) -> str:
        """A digest of everything that the binary depends on."""
        return self._compiled.cache_key

    @functools.cached_property
    def kernel_binary_path(self) -> Path:
        """A kernel.bin of this kernel: the cache's, or else one in a new temporary folder."""
        if self._compiled.path is not None:
            # Compiling leaves the recipe out, to save time. A cache may be read-only.
            with contextlib.suppress(_native.InputError):
                self._twins.with_recipe.save(self._compiled.path)
            return Path(self._compiled.path)
        import tempfile  # slow to import, and seldom needed

        path = Path(tempfile.mkdtemp(prefix="tlasim-"), "kernel.bin")
        self.save(path)
        return path

    @property
    def cache_dir(self) -> Path:
        """The folder of `kernel_binary_path`."""
        return self.kernel_binary_path.parent

    @property
    def tlair_mlir(self) -> str:
        """The kernel as it was staged, in the tla dialect."""
        return self._builder.text()

    @property
    def lowered_llvm(self) -> str:
        """The kernel after lowering, which here is in the ascend dialect."""
        return self._compiled.lowered_text()

    @property
    def artifacts(self) -> Artifacts:
        """`MLIR`, `LLVM`, `BINARY` and `cache_dir`, as release 2.1 names them."""
        return Artifacts(self)

    @property
    def artifact(self) -> CompiledKernel:
        """This object, which the older generation keeps apart from its executor."""
        return self

    # Before Python 3.12 a cached_property holds a lock, which a forked child could inherit.
    @property
    def _resources(self) -> Resources:
        if self._known_resources is None:
            self._known_resources = Resources(self._kernel, self._flags)
        return self._known_resources

    @property
    def kernel_mode(self) -> str:
        """Which cores run it: "aic" for cube cores, "aiv" for vector cores, "mix" for both."""
        return self._resources.mode

    def get_kernel_ub_size(self) -> int:
        """The bytes of UB up to the end of its last allocation, without `arch.get_dyn_ub`'s."""
        return self._resources.static_ub_bytes

    @property
    def max_ub_bytes(self) -> int:
        """The largest `ub=` that a launch may give; 0 without `arch.get_dyn_ub`."""
        return self._resources.most_dynamic_ub_bytes(settings.current().chip_for(self._kernel.arch))

    @entry_point
    def save(self, path: str | os.PathLike[str], block_num: int | None = None) -> None:
        """Writes kernel.bin, with `block_num` as the block count for `tla-sim` if it is given."""
        try:
            self._twins.with_recipe.save(
                path, None if block_num is None else _count("block_num", block_num, 1)
            )
        except _native.InputError as error:
            raise TlaError(str(error)) from error

    @entry_point
    def launch(
        self,
        *launch_args: Any,
        block_num: int | None = None,
        args: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> TlaExecutionResult:
        """Runs the kernel to its end on `block_num` blocks, under `tlasim.options`.

        The default is the grid of its `tla.Kernel`, or else one block.
        Constexpr arguments are left out. `ub=` is the size in bytes of `arch.get_dyn_ub`'s memory.
        Warnings go to stderr; errors raise a TlaExecutionError that has them as `findings`.
        """
        return self._launch(launch_values(launch_args, args), {**kwargs, "block_num": block_num})

    __call__ = launch

    def _block_count(self, keywords: Mapping[str, Any], default: int) -> int:
        block_num, block_dim = keywords.get("block_num"), keywords.get("block_dim")
        if block_dim is None:
            return _count("block_num", block_num, default)
        if block_num not in (None, block_dim):
            raise TlaUnsupportedAbiError("`block_dim` is the older name of `block_num`; give one")
        if self._generation is Generation.RELEASE_2_1 and block_num is None:
            warn_at_user("release 2.1 ignores `block_dim` and runs one block; write `block_num`")
        return _count("block_dim", block_dim, 1)

    def _launch(
        self, values: Sequence[Any], keywords: Mapping[str, Any], complete: bool = False
    ) -> TlaExecutionResult:
        others = {k: v for k, v in keywords.items() if k not in LAUNCH_KEYWORDS}
        named = {k: v for k, v in others.items() if k in self._arguments.names}
        warn_of_ignored(
            "a launch", [k for k in others if not (k in named or is_compile_keyword(k))]
        )
        try:
            arguments = self._arguments.bind(values, named, complete)
            place = board.place_of(arguments, keywords.get("stream"))
            options = settings.current()
            watch = self._twins.watch_for(options)
            run = self._run(arguments, keywords, place, options, watch)
        except (TlaUnsupportedAbiError, _native.ArgumentError) as error:
            raise TlaUnsupportedAbiError(f"cannot launch `{self.entrypoint}`: {error}") from error
        except _native.NoHostCompiler as error:
            raise TlaRuntimeUnavailableError(
                f"cannot launch `{self.entrypoint}`: {error}"
            ) from error
        except _native.InputError as error:
            raise TlaExecutionError(f"cannot launch `{self.entrypoint}`: {error}") from error
        result = TlaExecutionResult(run, self, place.device, self._outputs(arguments), watch)
        if watch and options.watch and options.watch.prints:
            print(f"watched in `{self.entrypoint}`:\n{result.watched}", file=sys.stderr)
        elif watch:
            for note in result.watched.notes:
                print(f"watch: note: {note}", file=sys.stderr)
        return self._report(result)

    def _outputs(self, arguments: list[LaunchArgument]) -> dict[int, _native.TensorArgument] | None:
        if settings.option("timing_only"):
            return None
        written = _native.output_indices(self._kernel)
        return {index: cast("_native.TensorArgument", arguments[index]) for index in written}

    def _check_target(self, arguments: list[LaunchArgument], options: settings.Settings) -> None:
        if settings.platform_arch(options.platform) not in (None, self._kernel.arch):
            raise TlaUnsupportedAbiError(
                f"it was compiled for --npu-arch {self._kernel.arch}, which the platform "
                f"{options.platform} does not run; compile it under the same options"
            )
        if options.check_values and (options.timing_only or options.device == "hardware"):
            cause = "`timing_only` is set" if options.timing_only else "the device is the hardware"
            raise TlaOptionError(f"`check_values` needs the simulator's values, but {cause}")
        if options.device != "hardware" and any(map(board.is_on_device, arguments)):
            raise TlaUnsupportedAbiError(
                "a tensor is on a board, but the simulator needs host memory; pass x.cpu(), or set "
                'tlasim.options(device="hardware")'
            )

    def _check_dynamic_ub(self, size: int) -> None:
        if self._resources.dynamic_ub_address is None:
            warn_at_user("release 2.1 refuses `ub=` for a kernel without tla.arch.get_dyn_ub")
        elif size > self.max_ub_bytes:
            raise TlaUnsupportedAbiError(
                f"`ub={size}` does not fit: its `max_ub_bytes` is {self.max_ub_bytes}"
            )

    def _run(
        self,
        arguments: list[LaunchArgument],
        keywords: Mapping[str, Any],
        place: board.Place,
        options: settings.Settings,
        watch: _native.Watch | None,
    ) -> _native.Result:
        blocks = self._block_count(keywords, _native.blocks_of_grid(self._kernel, arguments) or 1)
        ub_bytes = _count("ub", keywords.get("ub"), 0)
        self._check_target(arguments, options)
        if ub_bytes:
            self._check_dynamic_ub(ub_bytes)
        if options.device == "hardware":
            run = board.launch(self._kernel, arguments, blocks, ub_bytes, options, place)
            timeline.record(self.entrypoint, blocks, "-", run)
            return run
        size = sum(a.size for a in arguments if isinstance(a, _native.TensorArgument))
        capture = options.capture or listeners.capture_folder(size)
        run = _native.launch(
            self._twins.with_recipe if capture else self._kernel,
            arguments,
            block_num=blocks,
            dynamic_ub_bytes=ub_bytes,
            chip=options.chip_for(self._kernel.arch),
            timing_only=options.timing_only,
            check=options.check,
            strict=options.strict,
            threads=options.threads,
            capture_dir=capture,
            watch=watch,
            l2=options.l2,
            kept_l2=kept_l2.current(),
            unused_sync=options.unused_sync,
            jitter=options.jitter,
            budget=options.budget,
            progress=options.progress and sys.stderr is sys.__stderr__,
            check_values=options.check_values,
        )
        timeline.record(self.entrypoint, blocks, options.l2, run)
        return run

    def _report(self, result: TlaExecutionResult) -> TlaExecutionResult:
        listeners.announce(result)
        write_prints(result._run)
        errors = [str(finding) for finding in result.findings if finding.severity == "error"]
        for finding in result.findings:
            if finding.severity != "error":
                print(finding, file=sys.stderr)
        if errors:
            report = "\n".join([f"the launch of `{self.entrypoint}` failed", *errors])
            raise TlaExecutionError(report, result.findings, result)
        return result

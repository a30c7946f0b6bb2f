"""The decorators, and the ways from a decorated function to a launch."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast, overload

from .._native import InputError, compiler
from ..errors import (
    TlaCoreAPIError,
    TlaKernelCompileError,
    TlaUnsupportedAbiError,
    entry_point,
)
from ..language.later import refuse_later
from ..settings import option, targeting
from ..staging import endless, source
from ..staging.diagnostics import explain, explain_spinning, located
from ..staging.function import StagedFunction
from ..staging.trace import Generation, Trace, active_trace, not_in_2_1, refuse
from .arguments import Arguments
from .compile_options import CompileOptions, compile_options, is_compile_keyword, warn_of_ignored
from .compiled import CompiledKernel, launch_values
from .dumps import write_dumps
from .native import EXTERNAL_KEYWORDS, Declaration, NativeCode, check_builds, external_programs
from .result import TlaExecutionResult

_F = TypeVar("_F", bound=Callable[..., Any])


class TlaJitFunction:
    """A `@tla.kernel` function. `fn` is the function as it was written."""

    def __init__(self, fn: Callable[..., Any], generation: Generation, auto_sync: bool) -> None:
        self._staged = StagedFunction(fn, "tla.kernel")
        functools.update_wrapper(self, fn, updated=())
        self.fn = fn
        self._name = fn.__name__
        self._generation = generation
        self._auto_sync = auto_sync
        self._signature = inspect.signature(fn)
        code = inspect.unwrap(fn).__code__
        self._place = [(code.co_filename, self._staged.line, self._name)]
        self._last: compiler.Builder | None = None
        # What each kind of core runs, if the kernel is hand-written.
        self._programs: list[NativeCode] = []

    def __getstate__(self) -> dict[str, Any]:
        # A kernel of a script goes to a Dask worker by value, which its last staging cannot.
        return {**self.__dict__, "_last": None}

    def __get__(self, instance: object, owner: object = None) -> TlaJitFunction:
        if instance is not None:
            refuse_later("a kernel as a method")
        return self

    def _arguments(self, samples: Sequence[Any] | None, named: Mapping[str, Any]) -> Arguments:
        try:
            return Arguments(self._signature, samples, named)
        except TlaUnsupportedAbiError as error:
            message = located(f"cannot compile `{self._name}`: {error}", self._place)
            raise TlaUnsupportedAbiError(message) from error

    def _stage(self, arguments: Arguments) -> Trace:
        builder = compiler.Builder(self._name, self._auto_sync, self._place)
        trace = Trace(builder, self._generation, sys._getframe())
        trace.files.add(self._place[0][0])
        seconds = endless.seconds_allowed(option("budget"))
        try:
            with trace.activated(), endless.watched(trace, seconds):
                call = arguments.declare(builder)
                if self._staged.twin()(*call.args, **call.kwargs) is not None:
                    refuse("a kernel returns nothing; it writes its results into tensors")
        except endless.Spinning as error:
            raise TlaCoreAPIError(explain_spinning(error, seconds)) from None
        except Warning:
            raise
        except Exception as error:
            raise TlaCoreAPIError(explain(error, self._place)) from error
        self._last = builder
        return trace

    def _compile(self, arguments: Arguments, options: CompileOptions) -> CompiledKernel:
        with targeting(options.arch):
            trace = self._stage(arguments)
        sources = {file: source.text_of_file(file) for file in sorted(trace.files)}
        natives = [*self._programs, *trace.natives.values()]
        try:
            compiled = trace.builder.compile(options.flags, sources, options.cache_dir, natives)
            if natives:
                check_builds(compiled.kernel)
        except (compiler.CompileError, InputError) as error:
            raise TlaKernelCompileError(explain(error, self._place)) from error
        kernel = CompiledKernel(trace.builder, compiled, arguments, self._generation, options.flags)
        write_dumps(kernel, options.print_ir)
        return kernel

    def _named(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        parameters = self._signature.parameters
        return {k: v for k, v in keywords.items() if k in parameters and not is_compile_keyword(k)}

    @entry_point
    def compile(self, *, type_args: Sequence[Any] | None = None, **kwargs: Any) -> CompiledKernel:
        """The same as `tla.compile(self, *type_args, **kwargs)`."""
        named = self._named(kwargs)
        ignored = [name for name in kwargs if name not in named and not is_compile_keyword(name)]
        warn_of_ignored("tla.compile", ignored)
        return self._compile(self._arguments(type_args, named), compile_options(kwargs))

    @entry_point
    def dump_mlir(self, *, type_args: Sequence[Any] | None = None) -> str:
        """The kernel in the tla dialect, as `tla-compile` reads it, for these sample arguments."""
        builder = self._stage(self._arguments(type_args, {})).builder
        try:
            return builder.text()
        except compiler.CompileError as error:
            raise TlaCoreAPIError(explain(error, self._place)) from error

    @property
    def mlir(self) -> str:
        """The text of the latest staging, or else of one without sample arguments."""
        return self.dump_mlir() if self._last is None else self._last.text()

    def __call__(self, *args: Any, **kwargs: Any) -> KernelLauncher:
        """Gives a launcher that holds these arguments and keywords. Nothing runs yet."""
        if active_trace() is not None:
            refuse(f"a kernel cannot call the kernel `{self._name}`; make that a @tla.jit helper")
        return KernelLauncher(self, args, kwargs)


class KernelLauncher:
    """What calling a kernel gives: `kernel(a, b, options=...)(block_num=4)` compiles and runs."""

    def __init__(
        self, kernel: TlaJitFunction, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> None:
        self._kernel, self._args, self._keywords = kernel, args, keywords
        self._compiled: tuple[object, CompiledKernel] | None = None

    @entry_point
    def launch(
        self,
        *launch_args: Any,
        type_args: Sequence[Any] | None = None,
        args: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> TlaExecutionResult:
        """Launches, after compiling unless the types and options are those of the last time.

        It takes the keywords of `tla.compile` and of a launch, over those of the first call.
        """
        keywords = {**self._keywords, **{k: v for k, v in kwargs.items() if v is not None}}
        values = launch_values(launch_args, keywords.pop("args", None) if args is None else args)
        if values and self._args:
            raise TlaUnsupportedAbiError(
                "this launcher already has its `args`, from the first call"
            )
        values = values or self._args
        samples = keywords.pop("type_args", None) if type_args is None else type_args
        arguments = self._kernel._arguments(samples or values, self._kernel._named(keywords))
        options = compile_options(keywords)
        key = arguments.key(), options
        if self._compiled is None or self._compiled[0] != key:
            self._compiled = key, self._kernel._compile(arguments, options)
        return self._compiled[1]._launch(values, keywords, complete=not samples)

    __call__ = launch


def define_kernel(
    fn: Callable[..., Any] | None,
    generation: Generation,
    auto_sync: object,
    keywords: Mapping[str, Any],
) -> Any:
    """The decorator of either generation, with or without parentheses."""
    external = {name: keywords[name] for name in EXTERNAL_KEYWORDS if name in keywords}
    for name in keywords:
        if name in external:
            continue
        if name == "core_ratio":
            refuse_later("tla.kernel(core_ratio=)")
        raise TlaCoreAPIError(
            f"tla.kernel: unknown keyword `{name}`; it takes `auto_sync`, and for a hand-written "
            f"kernel {', '.join(EXTERNAL_KEYWORDS)}"
        )
    if auto_sync not in (None, "v0"):
        raise TlaCoreAPIError(f'tla.kernel: `auto_sync` must be "v0" or None, not {auto_sync!r}')

    def decorate(function: Callable[..., Any]) -> TlaJitFunction:
        defined = TlaJitFunction(function, generation, bool(auto_sync))
        if external:
            declared = Declaration("tla.kernel", function)
            if auto_sync:
                declared.refuse("`auto_sync` cannot order a hand-written kernel")
            defined._programs = external_programs(declared, external)
        return defined

    return entry_point(decorate) if fn is None else decorate(fn)


@overload
def kernel(fn: Callable[..., Any], /) -> TlaJitFunction: ...
@overload
def kernel(
    *, auto_sync: str | None = None, **keywords: Any
) -> Callable[[Callable[..., Any]], TlaJitFunction]: ...
@entry_point
def kernel(fn: Any = None, /, *, auto_sync: str | None = None, **keywords: Any) -> Any:
    """Makes a function a kernel, in the spelling of release 2.1.

    With `auto_sync="v0"`, the compiler orders the pipes of each core by itself. A kernel
    written in C++ has the body `...`, and `external_source=` with `core_type="aic"` or `"aiv"`, or
    `core_type="mixed"` with `aic_source=` and `aiv_source=`; also `include_dirs=` and
    `dual_aiv_dispatch=`.
    """
    return define_kernel(fn, Generation.RELEASE_2_1, auto_sync, keywords)


@entry_point
def jit(fn: _F | None = None) -> _F:
    """Makes a function a helper that kernels inline, and that may branch and loop at run time."""
    if fn is None:
        return cast("_F", jit)
    staged = StagedFunction(fn, "tla.jit")

    @functools.wraps(fn)
    def helper(*args: Any, **kwargs: Any) -> Any:
        trace = active_trace()
        if trace is None:
            return fn(*args, **kwargs)
        if staged in trace.helpers:
            not_in_2_1("a @tla.jit helper that calls itself")
        trace.helpers.append(staged)
        try:
            return staged.twin()(*args, **kwargs)
        finally:
            trace.helpers.pop()

    return cast("_F", helper)


@entry_point
def compile(func: TlaJitFunction, *args: Any, **kwargs: Any) -> CompiledKernel:
    """Compiles a kernel for the types of these sample arguments, and the values of Constexpr ones.

    `options` is a string of `tla-compile`'s flags. `cache`, `cache_dir` and `force_recompile` steer
    the cache. Unknown keywords draw a warning.
    """
    if not isinstance(func, TlaJitFunction):
        name = getattr(func, "__name__", type(func).__name__)
        raise TlaCoreAPIError(f"tla.compile: `{name}` is no kernel; decorate it with @tla.kernel")
    type_args = kwargs.pop("type_args", None)
    if args and type_args:
        raise TlaUnsupportedAbiError("tla.compile: give samples by position or as `type_args`")
    return func.compile(type_args=args or type_args, **kwargs)

"""The keywords and environment variables that steer a compilation."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._native import InputError, compiler
from ..errors import TlaKernelCompileError, environment_switch
from ..settings import option, platform_arch
from ..staging.trace import warn_at_user
from .device import vendor_variable

COMPILE_KEYWORDS = frozenset({"options", "arch_scope", "cache", "cache_dir", "force_recompile"})
LAUNCH_KEYWORDS = frozenset({"block_num", "block_dim", "args", "stream", "ub"})
_PRINT_IR = "mlir_print_ir_"
_ARCH_SCOPES = ("aic.c310", "aiv.c310")


class CompileOptions(NamedTuple):
    """What the keywords and the environment come to."""

    flags: tuple[str, ...]
    cache_dir: str | None
    print_ir: bool

    @property
    def arch(self) -> str | None:
        """The target as a number such as "2201", if the flags name one."""
        words = [word for flag in self.flags for word in flag.split("=", 1)]
        if "--platform" in words:
            return platform_arch(words[words.index("--platform") + 1])
        if "--npu-arch" not in words:
            return None
        return words[words.index("--npu-arch") + 1].removeprefix("dav-")


def is_compile_keyword(name: str) -> bool:
    """Whether either generation's `compile` takes this keyword."""
    return name in COMPILE_KEYWORDS or name.startswith(_PRINT_IR)


def warn_of_ignored(call: str, keywords: Iterable[str]) -> None:
    """The vendor ignores unknown keywords, and scripts that pass on its boards rely on that."""
    for name in keywords:
        hint = "; the number of blocks is `block_num`, at launch" if "block" in name else ""
        warn_at_user(f"{call} ignores the keyword `{name}`{hint}")


def _without_arch(flags: list[str]) -> list[str]:
    """A platform wins over the `--npu-arch` that every script for the vendor's stack has."""
    pairs = zip(["", *flags], flags, strict=False)
    return [f for before, f in pairs if "--npu-arch" not in (before, f.partition("=")[0])]


def _flags(keywords: Mapping[str, Any]) -> list[str]:
    text = keywords.get("options") or ""
    if not isinstance(text, str):
        raise InputError(f'expected a string such as "--npu-arch 3510", not {text!r}')
    flags = shlex.split(text)
    chip = option("chip")
    arch = os.environ.get("CATLASS_NPU_ARCH") or (chip and chip.arch)
    if arch and not any(flag.startswith(("--npu-arch", "--platform")) for flag in flags):
        flags += ["--npu-arch", arch]
    if arch := platform_arch(option("platform")):
        flags = [*_without_arch(flags), "--npu-arch", arch]
    compiler.check_options(flags)
    return flags


def _switch(keywords: Mapping[str, Any], name: str, default: bool) -> bool:
    if keywords.get(name) is not None:
        return bool(keywords[name])
    return environment_switch(vendor_variable(name.upper()), default)


def _cache_dir(keywords: Mapping[str, Any]) -> str | None:
    if not _switch(keywords, "cache", True):
        return None
    folder = keywords.get("cache_dir") or os.environ.get(vendor_variable("CACHE_DIR"))
    folder = folder or os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "tlasim")
    return os.path.abspath(os.path.expanduser(folder))


def compile_options(keywords: Mapping[str, Any]) -> CompileOptions:
    """Checks the keywords, which win over the environment."""
    try:
        flags = _flags(keywords)
    except (InputError, ValueError) as error:
        raise TlaKernelCompileError(f"tla.compile: `options`: {error}") from error
    if keywords.get("arch_scope") not in (None, *_ARCH_SCOPES):
        raise TlaKernelCompileError(
            f"tla.compile: `arch_scope` must be {' or '.join(_ARCH_SCOPES)}, "
            f"not {keywords['arch_scope']!r}"
        )
    if _switch(keywords, "force_recompile", False) and "--force-recompile" not in flags:
        flags.append("--force-recompile")
    asked = any(value for name, value in keywords.items() if name.startswith(_PRINT_IR))
    print_ir = asked or environment_switch("CATLASS_DSL_PRINT_IR")
    return CompileOptions(tuple(flags), _cache_dir(keywords), print_ir)
